"""Tables of jobs, runs and datasets."""

from collections.abc import Collection, Iterable, Mapping

from flink_lineage.analysis.names import label
from flink_lineage.analysis.search import tag_text
from flink_lineage.analysis.walk import Place
from flink_lineage.cli.text import (
    DATASET,
    FAINT,
    JOB,
    TAG,
    WARNING,
    Line,
    count,
    duration,
    joined,
    moment,
    span,
    state,
    table,
)
from flink_lineage.model.job import JobId
from flink_lineage.store.records import DatasetRecord, JobRecord, RunRecord


def staleness(job: JobRecord) -> Line:
    return span(f"stale: last heard {job.last_heard:%Y-%m-%d}", WARNING) if job.stale else []


def dataset_marks(dataset: DatasetRecord) -> Line:
    marks = {"declared": dataset.declared, "dropped": dataset.dropped}
    return joined(span(word, WARNING) for word, applies in marks.items() if applies)


def places_text(places: Collection[Place]) -> str:
    datasets = count(len({place.dataset for place in places}), "dataset")
    columns = sum(place.column is not None for place in places)
    return f"{count(columns, 'column')} of {datasets}" if columns == len(places) else datasets


def job_table(jobs: Iterable[JobRecord], latest: Mapping[JobId, RunRecord]) -> list[Line]:
    rows = (
        [
            span(job.id, JOB),
            span("streaming" if job.streaming else "batch"),
            state(latest[job.id].state if job.id in latest else None),
            span(", ".join(job.owners)),
            joined([span(count(len(job.gaps), "gap") if job.gaps else "", FAINT), staleness(job)]),
        ]
        for job in jobs
    )
    return table(rows, ["name", "type", "last run", "owners", ""])


def run_table(runs: Iterable[RunRecord], *, with_job: bool = True) -> list[Line]:
    rows: list[list[Line]] = []
    for run in runs:
        rows.append(
            [
                # A UUIDv7 begins with the time, so its end is what tells two runs apart.
                span(f"…{run.id[-8:]}", FAINT),
                state(run.state),
                span(moment(run.started)),
                span(run.ended and duration(run.ended - run.started)),
                span(run.job if with_job else None),
            ]
        )
        if run.failure:
            rows.append([[], span(run.failure.partition("\n")[0][:200], "red")])
    return table(rows, ["id", "state", "started", "took", "job"], right={3})


def dataset_table(datasets: Iterable[DatasetRecord]) -> list[Line]:
    rows = (
        [
            span(label(dataset.id), DATASET),
            span(len(dataset.writers)),
            span(len(dataset.readers)),
            span(", ".join(dataset.owners)),
            span(" ".join(sorted({f"#{tag_text(tag)}" for tag in dataset.tags})), TAG),
            dataset_marks(dataset),
        ]
        for dataset in datasets
    )
    return table(rows, ["name", "writers", "readers", "owners", "tags", ""], right={1, 2})
