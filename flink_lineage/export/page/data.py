"""What the page knows: an overview, and details in parts that it opens when needed."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial

import orjson

from flink_lineage.analysis.names import label
from flink_lineage.analysis.search import tag_text
from flink_lineage.events.facets import Json
from flink_lineage.export.page.traces import recent_traces
from flink_lineage.export.selection import Selection
from flink_lineage.model.job import JobId, Operator
from flink_lineage.model.run import Run
from flink_lineage.store.records import DatasetRecord

_PART_SIZE = 20
_RUNS_SHOWN = 25


class PageData:
    """Datasets and jobs refer to each other by their places in the overview."""

    def __init__(self, selection: Selection) -> None:
        self._selection, self._snapshot = selection, selection.snapshot
        self._datasets = {dataset.id: n for n, dataset in enumerate(selection.datasets)}
        self._jobs = {job.id: n for n, job in enumerate(selection.jobs)}
        self._parts: dict[str, Callable[[], object]] = {"columns": self._columns}
        for n, start in enumerate(range(0, len(self._datasets), _PART_SIZE)):
            datasets = selection.datasets[start : start + _PART_SIZE]
            self._parts[f"datasets-{n}"] = partial(self._dataset_details, datasets)
        for n, start in enumerate(range(0, len(self._jobs), _PART_SIZE)):
            jobs = [job.id for job in selection.jobs[start : start + _PART_SIZE]]
            self._parts[f"jobs-{n}"] = partial(self._job_details, jobs)

    @property
    def part_names(self) -> list[str]:
        return list(self._parts)

    def part(self, name: str) -> bytes:
        return orjson.dumps(self._parts[name](), default=list)

    @cached_property
    def overview(self) -> bytes:
        """Rows, not objects: an estate has tens of thousands. `estate.js` names their cells."""
        selection, place, job_place = self._selection, self._datasets, self._jobs
        latest = self._snapshot.latest_runs(job_place)
        datasets = [
            [
                *(str(d.id), d.id.namespace, label(d.id) if d.id.is_job_local else d.id.name),
                *(d.owners, [(tag_text(tag), tag.column) for tag in d.tags]),
                "dropped" if d.dropped else "declared" if d.declared else None,
                [job_place[job] for job in d.writers if job in job_place],
                [job_place[job] for job in d.readers if job in job_place],
                [str(name) for name in d.other_names],
            ]
            for d in selection.datasets
        ]
        jobs = [
            [
                *(*job.id, job.owners, [tag_text(tag) for tag in job.tags], job.streaming),
                *(latest[job.id].state if job.id in latest else None, job.stale, len(job.gaps)),
            ]
            for job in selection.jobs
        ]
        processes = [
            [job_place[job], basis, [place[d] for d in inputs], [place[d] for d in outputs]]
            for job, basis, inputs, outputs in selection.processes()
        ]
        return orjson.dumps(
            {
                "partSize": _PART_SIZE,
                "asOf": self._snapshot.last_event_time(),
                "undelivered": sum(self._snapshot.undelivered()),
                "datasets": datasets,
                "jobs": jobs,
                "processes": processes,
            }
        )

    @cached_property
    def _traces(self) -> dict[str, list[Json]]:
        home = self._selection.traces_from
        return recent_traces(home) if home else {}

    def _columns(self) -> dict[str, list[int]]:
        datasets = defaultdict(list)
        for dataset, fields in self._snapshot.field_rows(self._datasets):
            place = self._datasets[dataset]
            for field in fields:
                datasets[field[0]].append(place)
        return {name: sorted(datasets[name]) for name in sorted(datasets)}

    def _dataset_details(self, datasets: Sequence[DatasetRecord]) -> list[Json]:
        ids = [dataset.id for dataset in datasets]
        fields, into = dict(self._snapshot.field_rows(ids)), defaultdict(list)
        links = self._snapshot.links(ids, into=True, columns=True)
        for link in filter(self._selection.includes, links):
            source, job = self._datasets[link.source], self._jobs[link.job]
            about = {"source": source, "job": job, "unsure": link.is_unsure}
            into[link.target].append({**about, "columns": link.columns})
        return [
            {"description": d.description, "fields": fields.get(d.id, ()), "links": into[d.id]}
            for d in datasets
        ]

    def _job_details(self, jobs: Sequence[JobId]) -> list[Json]:
        snapshot, details = self._snapshot, []
        for job_id in jobs:
            runs = snapshot.runs([job_id], limit=_RUNS_SHOWN)
            version = runs[0].version if runs else snapshot.newest_version(job_id)
            job = snapshot.version(version, with_datasets=False)
            run = snapshot.stored.run(runs[0].id) if runs and job.operators else None
            details.append(
                {
                    "description": job.annotations.description,
                    "code": job.source_code,
                    "sql": job.sql,
                    "gaps": [gap.message for gap in job.gaps],
                    "operators": [self._operator(operator, run) for operator in job.operators],
                    "edges": job.edges,
                    "runs": runs,
                    "traces": self._traces.get(str(job_id), ()),
                }
            )
        return details

    def _operator(self, operator: Operator, run: Run | None) -> Json:
        datasets = map(self._snapshot.main_name, operator.reads + operator.writes)
        return {
            **{
                key: getattr(operator, key)
                for key in ("id", "name", "kind", "function", "description")
            },
            **{key: getattr(operator, key) for key in ("parallelism", "keyed", "stateful")},
            "datasets": [self._datasets[d] for d in datasets if d in self._datasets],
            "counts": run.progress.counts.get(operator.id) if run and run.progress else None,
        }
