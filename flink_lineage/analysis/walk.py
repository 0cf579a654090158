"""Follows datasets or columns across jobs, along true edges only."""

import enum
import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from flink_lineage.model.dataset import DatasetId
from flink_lineage.model.job import JobId
from flink_lineage.store.records import ColumnLink, Link


class Graph(Protocol):
    def links(
        self, datasets: Iterable[DatasetId], /, *, into: bool, columns: bool
    ) -> Iterable[Link]: ...


class Place(NamedTuple):
    dataset: DatasetId
    column: str | None = None
    """None is the dataset as a whole: any of its columns, or which rows it has."""


class Exposure(enum.Enum):
    """How much of a value is left at the end of a path."""

    CLEAR = "clear"
    MASKED = "masked"
    INDIRECT = "indirect"
    """It decided something, as in a filter or a join, but was not copied."""


class Step(NamedTuple):
    """The end of one path. `exposure` and `upper_bound` speak of the whole path."""

    dataset: DatasetId
    column: str | None = None
    parent: int | None = None
    """The index of the step before, which for an origin is None."""
    job: JobId | None = None
    version: str | None = None
    how: str | None = None
    """For a column, OpenLineage's subtype, such as AGGREGATION or FILTER."""
    declared: bool = False
    exposure: Exposure = Exposure.CLEAR
    upper_bound: bool = False
    """The path may exist: a job on it does not say which of its inputs goes where."""
    repeat: bool = False
    """The walk goes on from another step to the same place. This is how a cycle ends."""

    @property
    def place(self) -> Place:
        return Place(self.dataset, self.column)

    @property
    def part(self) -> str:
        """The column, or words for the dataset as a whole."""
        return self.column or ("which rows" if self.exposure is Exposure.INDIRECT else "any column")


_FADING = tuple(Exposure)


def path(steps: Sequence[Step], step: Step) -> list[Step]:
    """From the origin to `step`."""
    found = [step]
    while (parent := found[-1].parent) is not None:
        found.append(steps[parent])
    return found[::-1]


def hops(steps: Sequence[Step]) -> list[tuple[Step, Step]]:
    """Each step but the origins, after the one before it."""
    return [(steps[step.parent], step) for step in steps if step.parent is not None]


def walk(
    graph: Graph,
    origins: Iterable[Place],
    *,
    upstream: bool = False,
    columns: bool = False,
    depth: int | None = None,
) -> list[Step]:
    """The origins, then a step for every edge that leads on from them, nearest first."""
    steps = [Step(*origin) for origin in origins]
    known = {_state(step): [(0, False)] for step in steps}
    frontier, distance = list(range(len(steps))), 0
    while frontier and distance != depth:
        arrivals = defaultdict(list)
        for n in frontier:
            arrivals[steps[n].dataset].append((n, steps[n]))
        reached: list[Step] = []
        for link in graph.links(arrivals, into=upstream, columns=columns):
            starts = arrivals[link.target if upstream else link.source]
            if columns:
                reached += _cross_columns(starts, link, upstream)
            else:
                reached += [_cross(here, n, link, upstream) for n, here in starts]
        frontier, distance = [], distance + 1
        for step in sorted(reached, key=lambda step: (strength(step), step.parent)):
            # A place is walked again only for a path that is clearer or more certain.
            fading, upper_bound = strength(step)
            before = known.setdefault(_state(step), [])
            if before and any(f <= fading and u <= upper_bound for f, u in before):
                steps.append(Step(*step[:-1], True))
            else:
                before.append((fading, upper_bound))
                frontier.append(len(steps))
                steps.append(step)
    return steps


def strength(step: Step) -> tuple[int, bool]:
    return _FADING.index(step.exposure), step.upper_bound


def _state(step: Step) -> tuple[DatasetId, str | None, bool]:
    """Which rows a dataset has is not among its columns: it bears on every reader."""
    return step.dataset, step.column, step.column is None and step.exposure is Exposure.INDIRECT


def _cross(
    here: Step,
    index: int,
    link: Link,
    upstream: bool,
    edge: ColumnLink | None = None,
) -> Step:
    """To the dataset at the link's far end, or along `edge` to a column of it."""
    there, declared = link.source if upstream else link.target, link.basis == "declared"
    unsure = here.upper_bound or link.is_unsure
    column, how, exposure = None, None, here.exposure
    if edge:
        column, how = edge.source if upstream else edge.target, edge.subtype
        unsure |= edge.upper_bound
        if edge.type == "INDIRECT":
            exposure = Exposure.INDIRECT
        elif edge.masking and exposure is Exposure.CLEAR:
            exposure = Exposure.MASKED
    return Step(there, column, index, link.job, link.version, how, declared, exposure, unsure)


def _cross_columns(starts: list[tuple[int, Step]], link: Link, upstream: bool) -> Iterator[Step]:
    near = ColumnLink._fields.index("target" if upstream else "source")
    # Trying each column on each edge would take a million tries for a table of 1,000.
    edges: dict[str | None, list[ColumnLink]] = {_top(here.column): [] for _, here in starts}
    edges[None] = []
    for edge in [edge for edge in link.columns or () if _top(edge[near]) in edges]:
        edges[_top(edge[near])].append(edge)
    for index, here in starts:
        if here.column is None and here.exposure is Exposure.INDIRECT:
            yield _cross(here, index, link, upstream)
        elif link.columns is None:
            yield _cross(here, index, link, upstream)._replace(upper_bound=True)
        elif here.column is None and not link.columns:  # as with COUNT(*)
            yield _cross(here, index, link, upstream)._replace(exposure=Exposure.INDIRECT)
        else:
            best: dict[str | None, Step] = {}
            top = _top(here.column)
            for edge in link.columns if top is None else edges[top] + edges[None]:
                if overlap(here.column, edge.target if upstream else edge.source):
                    step = _cross(here, index, link, upstream, edge)
                    if step.column not in best or strength(step) < strength(best[step.column]):
                        best[step.column] = step
            yield from best.values()


@functools.lru_cache(100_000)
def _top(column: str | None) -> str | None:
    return column and column.partition(".")[0].casefold()


def overlap(one: str | None, other: str | None) -> bool:
    """Whether two columns share data. Databases differ in case, so case does not part them."""
    if one == other or one is None or other is None:
        return True
    one, other = f"{one.casefold()}.", f"{other.casefold()}."
    return one.startswith(other) or other.startswith(one)
