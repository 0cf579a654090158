"""One job, run or dataset in full."""

from dataclasses import dataclass

from flink_lineage.analysis.names import NameNotFound, matches, resolve
from flink_lineage.model.dataset import DatasetId, Field
from flink_lineage.model.job import JobId
from flink_lineage.model.run import Event
from flink_lineage.store.records import DatasetRecord, JobRecord, RunRecord
from flink_lineage.store.snapshot import Snapshot

_RECENT_RUNS = 5
_SHORTEST_RUN_ID = 6


@dataclass(frozen=True)
class JobDetails:
    event: Event
    """The job, with the run that was asked for or else its latest."""
    stale: bool
    runs: tuple[RunRecord, ...]
    """The most recent, newest first."""


@dataclass(frozen=True)
class DatasetDetails:
    dataset: DatasetRecord
    fields: tuple[Field, ...]
    jobs: tuple[JobRecord, ...]
    """Those that read or write it."""


def describe(snapshot: Snapshot, name: str | None = None) -> JobDetails | DatasetDetails:
    """A job or dataset by part of its name, or a run by part of its id. None is the latest run."""
    if name is None:
        if not (runs := snapshot.runs(limit=1)):
            raise NameNotFound("no run is recorded", ["flink-lineage run JOB.py"])
        return describe_job(snapshot, runs[0].job, runs[0])
    jobs = snapshot.job_ids()
    everything: list[JobId | DatasetId] = [*jobs, *snapshot.dataset_ids()]
    aliases: dict[JobId | DatasetId, JobId | DatasetId] = dict(snapshot.aliases.items())
    # JobId and DatasetId are tuples, so they are told apart by type, never by equality.
    narrowed = matches(name, [*everything, *aliases], partial=False) or matches(name, jobs)
    try:
        if narrowed:
            aliases = {one: aliases[one] for one in narrowed if one in aliases}
        found = resolve(name, narrowed or everything, "job or dataset", aliases=aliases)
    except NameNotFound:
        runs = snapshot.runs_by_id(name.lower(), limit=20) if len(name) >= _SHORTEST_RUN_ID else []
        if len(runs) == 1:
            return describe_job(snapshot, runs[0].job, runs[0])
        if runs:
            problem = f"{name!r} fits more than one run"
            raise NameNotFound(problem, [run.id for run in runs], ambiguous=True) from None
        raise
    if isinstance(found, JobId):
        return describe_job(snapshot, found)
    return describe_dataset(snapshot, found)


def describe_job(snapshot: Snapshot, job: JobId, run: RunRecord | None = None) -> JobDetails:
    (record,) = snapshot.jobs([job])
    recent = snapshot.runs([job], limit=_RECENT_RUNS)
    shown = run or next(iter(recent), None)
    event = snapshot.event(shown) if shown else Event(record.last_heard, snapshot.job(job))
    return JobDetails(event, record.stale, tuple(recent))


def describe_dataset(snapshot: Snapshot, dataset: DatasetId) -> DatasetDetails:
    if not (records := snapshot.datasets([dataset])):
        raise NameNotFound(f"no version of any job uses {str(dataset)!r}")
    jobs = snapshot.jobs({*records[0].writers, *records[0].readers})
    return DatasetDetails(
        records[0], dict(snapshot.fields([dataset])).get(dataset, ()), tuple(jobs)
    )
