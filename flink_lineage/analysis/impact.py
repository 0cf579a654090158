"""Where a dataset or a column comes from, and what breaks when it does."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from flink_lineage.analysis.names import NameNotFound, matches, resolve, similar
from flink_lineage.analysis.ordering import in_order
from flink_lineage.analysis.search import search
from flink_lineage.analysis.walk import Place, Step, hops, overlap, walk
from flink_lineage.model.dataset import DatasetId
from flink_lineage.model.job import JobId
from flink_lineage.store.records import RunRecord
from flink_lineage.store.snapshot import Snapshot


@dataclass(frozen=True)
class Reach:
    steps: tuple[Step, ...]
    """The origins, then one step for each edge."""
    stale: tuple[JobId, ...]
    """The jobs on the way that have long been silent."""
    dropped: tuple[DatasetId, ...]


@dataclass(frozen=True)
class Owner:
    name: str
    datasets: tuple[DatasetId, ...]
    jobs: tuple[JobId, ...]


@dataclass(frozen=True)
class Taint:
    dataset: DatasetId
    since: datetime
    """The earliest that bad data can have reached it."""


@dataclass(frozen=True)
class Impact(Reach):
    owners: tuple[Owner, ...]
    unowned: tuple[DatasetId, ...]
    rerun: tuple[tuple[JobId, ...], ...]
    """In order. Jobs that feed each other share a place."""
    tainted_datasets: tuple[Taint, ...] | None
    tainted_runs: tuple[RunRecord, ...] | None
    """Both are None unless the time when the data went bad was given."""


def find_place(snapshot: Snapshot, dataset: str, column: str | None = None) -> Place:
    """Without `column`, `dataset` can be `DATASET.COLUMN`."""
    recorded = snapshot.dataset_ids()
    try:
        found = resolve(dataset, recorded, "dataset", aliases=snapshot.aliases)
    except NameNotFound as error:
        if column is not None or error.ambiguous:
            raise
        table, _, last = dataset.rpartition(".")
        tables = matches(table, recorded, partial=False)
        if len(tables) == 1 and last.casefold() in _column_names(snapshot, tables[0]):
            return Place(tables[0], last)
        if columns := search(snapshot, dataset, 20).columns:
            suggestions = [f"{one.dataset} {one.name}" for one in columns]
            raise NameNotFound(f"no dataset is named {dataset!r}", suggestions) from None
        raise
    if column is not None:
        check_column(snapshot, found, column)
    return Place(found, column)


def _column_names(snapshot: Snapshot, dataset: DatasetId) -> dict[str, str]:
    fields = (field for _, fields in snapshot.fields([dataset]) for field in fields)
    return {field.name.casefold(): field.name for field in fields}


def check_column(snapshot: Snapshot, dataset: DatasetId, column: str) -> None:
    """A misspelt column would seem to go nowhere. Where no schema is known, any name will do."""
    names = list(_column_names(snapshot, dataset).values())
    if not names or any(overlap(column, name) for name in names):
        return
    read = (e.source for k in snapshot.links([dataset], columns=True) for e in k.columns or ())
    links = snapshot.links([dataset], into=True, columns=True)
    written = (edge.target for link in links for edge in link.columns or () if edge.target)
    if not any(overlap(column, name) for name in (*read, *written)):
        problem = f"{str(dataset)!r} has no column {column!r}"
        raise NameNotFound(problem, similar(column, {name: name for name in names}) or names)


def reach(snapshot: Snapshot, steps: Sequence[Step]) -> Reach:
    stale = snapshot.stale_jobs({step.job for step in steps if step.job})
    dropped = snapshot.dropped_datasets({step.dataset for step in steps})
    return Reach(tuple(steps), tuple(stale), tuple(dropped))


def upstream(snapshot: Snapshot, origin: Place, depth: int | None = None) -> Reach:
    by_column = origin.column is not None
    return reach(snapshot, walk(snapshot, [origin], upstream=True, columns=by_column, depth=depth))


def downstream(snapshot: Snapshot, origin: Place, depth: int | None = None) -> Impact:
    """Where `snapshot` has a `since`, that is when the data went bad."""
    steps = walk(snapshot, [origin], columns=origin.column is not None, depth=depth)
    edges = hops(steps)
    taints = runs = None
    if snapshot.since:
        edges, taints, runs = _tainted(snapshot, origin, snapshot.since, edges)
    datasets = sorted({step.dataset for _, step in edges if not step.dataset.is_job_local})
    # A job whose only effect is inside a function has no edge, but it reads bad data too.
    dead_ends = [] if origin.column or depth or snapshot.since else [origin.dataset, *datasets]
    order = _rerun_order(edges, snapshot.readers_without_flows(dead_ends))
    owners, unowned = _owners(snapshot, datasets, sorted(itertools.chain(*order)))
    return Impact(
        **vars(reach(snapshot, steps)),
        owners=owners,
        unowned=unowned,
        rerun=order,
        tainted_datasets=taints,
        tainted_runs=runs,
    )


_Edges = list[tuple[Step, Step]]


def _tainted(
    snapshot: Snapshot, origin: Place, since: datetime, edges: _Edges
) -> tuple[_Edges, tuple[Taint, ...], tuple[RunRecord, ...]]:
    """A run that was still going once its input was bad taints its output from then on."""
    runs: dict[tuple[JobId | None, str | None], list[RunRecord]] = defaultdict(list)
    for run in snapshot.runs_under_way({step.job for _, step in edges if step.job}):
        runs[run.job, run.version].append(run)
    leaving = defaultdict(list)
    for edge in edges:
        leaving[edge[0].place].append(edge)

    bad_edges, settled = [], set()
    bad_runs: dict[str, RunRecord] = {}
    bad_since: dict[DatasetId, datetime] = {}
    tie_breaker = itertools.count()
    queue = [(since, next(tie_breaker), origin)]
    while queue:
        time, _, place = heapq.heappop(queue)
        if place in settled:
            continue
        settled.add(place)
        bad_since.setdefault(place.dataset, time)
        for before, step in leaving[place]:
            reading = [r for r in runs[step.job, step.version] if not r.ended or r.ended >= time]
            if reading:
                bad_edges.append((before, step))
                bad_runs |= {run.id: run for run in reading}
                first = max(time, min(run.started for run in reading))
                heapq.heappush(queue, (first, next(tie_breaker), step.place))
    return (
        bad_edges,
        tuple(Taint(dataset, time) for dataset, time in bad_since.items()),
        tuple(sorted(bad_runs.values(), key=lambda run: (run.started, run.id))),
    )


def _rerun_order(
    edges: _Edges, dead_ends: Iterable[tuple[DatasetId, JobId]]
) -> tuple[tuple[JobId, ...], ...]:
    # Nodes are numbers, which hash quickly. Those of jobs are negative.
    datasets: dict[DatasetId, int] = defaultdict(itertools.count().__next__)
    jobs: dict[JobId, int] = defaultdict(itertools.count(-1, -1).__next__)
    after = defaultdict(list)
    for before, step in edges:
        if step.job:
            after[datasets[before.dataset]].append(jobs[step.job])
            after[jobs[step.job]].append(datasets[step.dataset])
    for dataset, job in dead_ends:
        after[datasets[dataset]].append(jobs[job])
    names = {node: job for job, node in jobs.items()}
    groups = ([names[node] for node in group if node < 0] for group in in_order(list(after), after))
    return tuple(tuple(sorted(group)) for group in groups if group)


def _owners(
    snapshot: Snapshot, datasets: Sequence[DatasetId], jobs: Sequence[JobId]
) -> tuple[tuple[Owner, ...], tuple[DatasetId, ...]]:
    owned: dict[str, tuple[list[DatasetId], list[JobId]]] = defaultdict(lambda: ([], []))
    of_datasets = snapshot.owners(datasets)
    for dataset in datasets:
        for name in of_datasets.get(dataset, ()):
            owned[name][0].append(dataset)
    of_jobs = snapshot.job_owners(jobs)
    for job in jobs:
        for name in of_jobs[job]:
            owned[name][1].append(job)
    return (
        tuple(Owner(name, tuple(owned[name][0]), tuple(owned[name][1])) for name in sorted(owned)),
        tuple(dataset for dataset in datasets if not of_datasets.get(dataset)),
    )
