"""What stands out in the graph as a whole."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from flink_lineage.analysis.centrality import betweenness
from flink_lineage.analysis.communities import communities
from flink_lineage.analysis.names import label
from flink_lineage.model.dataset import DatasetId
from flink_lineage.model.job import JobId
from flink_lineage.store.records import DatasetRecord, JobRecord, Link
from flink_lineage.store.snapshot import STALE_AFTER, Snapshot

_RANKED = 20


@dataclass(frozen=True)
class Ranked:
    dataset: DatasetId
    score: float


@dataclass(frozen=True)
class Cluster:
    datasets: tuple[DatasetId, ...]
    """The best connected first."""
    owner: str | None
    """Who owns most of those that have an owner."""
    unowned: int


@dataclass(frozen=True)
class CoverageGap:
    job: JobId | None
    kind: str
    message: str


@dataclass(frozen=True)
class Insights:
    most_used: tuple[Ranked, ...]
    """By the number of jobs that read it."""
    most_central: tuple[Ranked, ...]
    """By betweenness: the number of shortest paths between other datasets that pass through it."""
    centrality_estimated: bool
    clusters: tuple[Cluster, ...]
    unread: tuple[DatasetId, ...]
    unowned: tuple[DatasetId, ...]
    gaps: tuple[CoverageGap, ...]


def insights(snapshot: Snapshot) -> Insights:
    datasets = [d for d in snapshot.datasets() if not d.id.is_job_local and not d.dropped]
    links = snapshot.links()
    number = {dataset.id: n for n, dataset in enumerate(datasets)}
    pairs = dict.fromkeys((number.get(link.source), number.get(link.target)) for link in links)
    edges = [(a, b) for a, b in pairs if a is not None and b is not None and a != b]
    successors: list[list[int]] = [[] for _ in datasets]
    for source, target in edges:
        successors[source].append(target)
    central, estimated = betweenness(successors)
    return Insights(
        most_used=_top(datasets, [len(dataset.readers) for dataset in datasets]),
        most_central=_top(datasets, central),
        centrality_estimated=estimated,
        clusters=tuple(_clusters(datasets, edges)),
        unread=tuple(d.id for d in datasets if d.writers and not d.readers),
        unowned=tuple(d.id for d in datasets if not d.owners),
        gaps=tuple(coverage_gaps(snapshot, snapshot.jobs(), links)),
    )


def _top(datasets: Sequence[DatasetRecord], scores: Sequence[float]) -> tuple[Ranked, ...]:
    best = heapq.nlargest(_RANKED, range(len(scores)), key=scores.__getitem__)
    return tuple(Ranked(datasets[n].id, round(scores[n], 1)) for n in best if scores[n])


def _clusters(datasets: Sequence[DatasetRecord], edges: list[tuple[int, int]]) -> Iterator[Cluster]:
    degrees = Counter(itertools.chain.from_iterable(edges))
    groups = communities(len(datasets), edges)
    for group in sorted(groups, key=lambda nodes: (-len(nodes), min(nodes))):
        members = [datasets[n] for n in sorted(group, key=lambda n: (-degrees[n], n))]
        owners = Counter(owner for member in members for owner in member.owners)
        if len(members) > 1:
            yield Cluster(
                tuple(member.id for member in members),
                owners.most_common(1)[0][0] if owners else None,
                unowned=sum(not member.owners for member in members),
            )


def coverage_gaps(
    snapshot: Snapshot, jobs: Sequence[JobRecord], links: Sequence[Link]
) -> Iterator[CoverageGap]:
    """What the jobs say that they could not see, and what their events leave unsaid."""
    links_of = defaultdict(list)
    for link in links:
        links_of[link.job].append(link)
    latest = snapshot.latest_runs(job.id for job in jobs) if snapshot.stored.forgotten_runs else {}
    for job in jobs:
        yield from (CoverageGap(job.id, gap.kind, gap.message) for gap in job.gaps)
        own = links_of[job.id]
        untraced = sorted({label(link.target) for link in own if link.columns is None})
        if untraced and not any("column" in gap.kind for gap in job.gaps):
            yield CoverageGap(job.id, "columns", f"no column lineage for {', '.join(untraced)}")
        if any(link.basis == "assumed" for link in own):
            yield CoverageGap(job.id, "flows", "does not say which input feeds which output")
        if job.stale:
            yield CoverageGap(job.id, "stale", f"nothing heard for over {STALE_AFTER.days} days")
        if job.id in latest and latest[job.id].state == "UNKNOWN":
            yield CoverageGap(job.id, "run state", "nobody can say how its last run ended")
    waiting, rejected = snapshot.undelivered()
    counts = {"undelivered": waiting, "rejected": rejected, "unreadable": snapshot.unreadable()}
    for kind, count in counts.items():
        if count:
            yield CoverageGap(None, kind, f"{kind} events in the store: {count:,}")
