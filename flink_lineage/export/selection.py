"""The part of the recorded lineage that is exported."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from flink_lineage.analysis.impact import find_place
from flink_lineage.analysis.names import resolve
from flink_lineage.analysis.tags import TagFlow, has_tag, tag_flow
from flink_lineage.analysis.walk import Step, hops, walk
from flink_lineage.model.dataset import DatasetId
from flink_lineage.model.job import JobId
from flink_lineage.store.records import DatasetRecord, JobRecord, Link, RunRecord
from flink_lineage.store.snapshot import Snapshot
from flink_lineage.store.stored_events import StoredEvent

_Edge = tuple[DatasetId, DatasetId, JobId | None]


class Process(NamedTuple):
    """A part of a job in which every input feeds every output."""

    job: JobId
    basis: str
    inputs: tuple[DatasetId, ...]
    outputs: tuple[DatasetId, ...]


class Selection:
    """Everything, or what fits each kind of filter that is given.

    A dataset stands for all that is upstream or downstream of it, and a tag for where it flows.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        jobs: Sequence[str] = (),
        datasets: Sequence[str] = (),
        tags: Sequence[str] = (),
        *,
        traces_from: Path | None = None,
    ) -> None:
        self.snapshot, self.traces_from = snapshot, traces_from
        self.filters = {"job": jobs, "dataset": datasets, "tag": tags}
        self._named_jobs = {resolve(name, snapshot.job_ids(), "job") for name in jobs}
        self._named_flows = {tag: tag_flow(snapshot, tag) for tag in tags}
        self._origins: set[DatasetId] = set()
        self._paths: list[set[_Edge]] = []
        if places := [find_place(snapshot, name) for name in datasets]:
            upstream = _edges(walk(snapshot, places, upstream=True))
            turned = ((source, target, job) for target, source, job in upstream)
            self._paths.append({*_edges(walk(snapshot, places)), *turned})
            self._origins |= {place.dataset for place in places}
        if flows := self._named_flows.values():
            self._paths.append({edge for flow in flows for edge in _edges(flow.steps)})
            self._origins |= {s.dataset for flow in flows for s in flow.steps if s.parent is None}

    @property
    def is_whole(self) -> bool:
        return not any(self.filters.values())

    def includes(self, link: Link) -> bool:
        of_job = not self._named_jobs or link.job in self._named_jobs
        return of_job and all(link[:3] in edges for edges in self._paths)

    @cached_property
    def links(self) -> list[Link]:
        """Without their columns."""
        return list(filter(self.includes, self.snapshot.links()))

    def links_with_columns(self) -> Iterator[Link]:
        sources = sorted({link.source for link in self.links})
        for start in range(0, len(sources), 500):
            links = self.snapshot.links(sources[start : start + 500], columns=True)
            yield from filter(self.includes, links)

    @cached_property
    def datasets(self) -> list[DatasetRecord]:
        if self.is_whole:
            return self.snapshot.datasets()
        chosen = {end for link in self.links for end in (link.source, link.target)}
        if not self._paths:
            jobs = [self.snapshot.job(job) for job in self._named_jobs]
            chosen |= {dataset.id for job in jobs for dataset in (*job.inputs, *job.outputs)}
        return self.snapshot.datasets(chosen if self._named_jobs else chosen | self._origins)

    @cached_property
    def jobs(self) -> list[JobRecord]:
        if self.is_whole:
            return self.snapshot.jobs()
        if not self._paths:
            return self.snapshot.jobs(self._named_jobs)
        # A job that reads the data into no known output is one that an auditor must hear of.
        dead_ends = self.snapshot.readers_without_flows(dataset.id for dataset in self.datasets)
        readers = {job for _, job in dead_ends if not self._named_jobs or job in self._named_jobs}
        return self.snapshot.jobs({link.job for link in self.links} | readers)

    @cached_property
    def tag_flows(self) -> dict[str, TagFlow]:
        """Of each tag that was named, or else of every tag."""
        tags = (tag for dataset in self.datasets for tag in dataset.tags if has_tag(tag, tag.key))
        keys = sorted({tag.key.casefold() for tag in tags})
        return self._named_flows or {key: tag_flow(self.snapshot, key) for key in keys}

    def hops(self, flow: TagFlow) -> list[tuple[Step, Step]]:
        """Those that are selected."""
        return [(a, b) for a, b in hops(flow.steps) if (a.dataset, b.dataset, b.job) in self._edges]

    @cached_property
    def _edges(self) -> set[_Edge]:
        return {link[:3] for link in self.links}

    def runs(self) -> list[RunRecord]:
        jobs = [job.id for job in self.jobs]
        return (self.snapshot.runs_under_way if self.snapshot.since else self.snapshot.runs)(jobs)

    def events(self) -> Iterator[StoredEvent]:
        """Those behind its jobs and datasets, oldest first."""
        snapshot, whole = self.snapshot, self.is_whole
        jobs = None if whole else {job.id for job in self.jobs}
        datasets = set() if whole else {dataset.id for dataset in self.datasets}
        runs = {run.id for run in snapshot.runs_under_way(jobs)} if snapshot.since else None

        def is_wanted(job: JobId | None, run: str | None) -> bool:
            in_time = run is None or runs is None or run in runs
            return in_time and (job is None or jobs is None or job in jobs)

        for job, event in snapshot.stored.oldest_first(is_wanted):
            if job or whole or snapshot.main_name(event.dataset) in datasets:
                yield event

    def processes(self) -> list[Process]:
        """A job with flows A → C and B → D is two processes, so that nothing suggests A → D."""
        inputs: dict[tuple[JobId, str, DatasetId], dict[DatasetId, None]] = defaultdict(dict)
        for link in self.links:
            inputs[link.job, link.basis, link.target][link.source] = None
        outputs = defaultdict(list)
        for (job, basis, target), sources in inputs.items():
            outputs[job, basis, tuple(sources)].append(target)
        return sorted(Process(*key, tuple(targets)) for key, targets in outputs.items())


def _edges(steps: Sequence[Step]) -> Iterable[_Edge]:
    return ((before.dataset, step.dataset, step.job) for before, step in hops(steps))
