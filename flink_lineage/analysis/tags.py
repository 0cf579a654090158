"""Where tagged data, such as personal data, flows."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import NamedTuple

from flink_lineage.analysis.impact import Reach, reach
from flink_lineage.analysis.names import NameNotFound, similar
from flink_lineage.analysis.search import tag_text
from flink_lineage.analysis.walk import Exposure, Place, Step, strength, walk
from flink_lineage.model.dataset import DatasetId, Tag
from flink_lineage.model.job import JobId
from flink_lineage.store.snapshot import Snapshot

HOW_TO_TAG = "Tag columns as in `flink-lineage tags pii --add '*mail*'`, or import a CSV file."


@dataclass(frozen=True)
class TagUse:
    tag: str
    datasets: int
    columns: int


class Reading(NamedTuple):
    dataset: DatasetId
    job: JobId


@dataclass(frozen=True)
class TagFlow(Reach):
    dead_ends: tuple[Reading, ...]
    """Jobs that can read the data, and write it nowhere that is known."""
    earlier: tuple[Step, ...]
    """Columns to which only earlier versions of jobs copied it. It may still be there."""


def has_tag(tag: Tag, wanted: str) -> bool:
    """`wanted` is a key or key=value, in any case. pii=false does not count as pii."""
    key, has_value, value = wanted.casefold().removeprefix("#").partition("=")
    if wanted.casefold() == tag.key.casefold():  # which can hold any character
        key, has_value = wanted.casefold(), ""
    if tag.key.casefold() != key:
        return False
    given = tag.value.casefold()
    return given == value if has_value else given not in ("false", "no")


def tags_in_use(snapshot: Snapshot) -> list[TagUse]:
    places: dict[str, set[Place]] = {}
    for dataset in snapshot.tagged_datasets():
        for tag in dataset.tags:
            places.setdefault(tag_text(tag), set()).add(Place(dataset.id, tag.column))
    return [
        TagUse(tag, len({p.dataset for p in found}), sum(p.column is not None for p in found))
        for tag, found in sorted(places.items())
    ]


def tag_flow(snapshot: Snapshot, wanted: str) -> TagFlow:
    """The steps from every column and dataset that has the tag."""
    tagged = snapshot.tagged_datasets()
    if snapshot.at:  # a column that is tagged today held such data before anyone said so
        known = set(snapshot.dataset_ids())
        tagged += [one for one in Snapshot(snapshot.store).tagged_datasets() if one.id in known]
    origins = dict.fromkeys(
        Place(dataset.id, tag.column)
        for dataset in tagged
        for tag in dataset.tags
        if has_tag(tag, wanted)
    )
    if not origins:
        used = {use.tag: use.tag for use in tags_in_use(snapshot)}
        suggestions = similar(wanted, used) or list(used)
        problem = f"nothing {'recorded by then ' if snapshot.at else ''}is tagged {wanted!r}"
        raise NameNotFound(problem, suggestions, otherwise=HOW_TO_TAG)
    steps = walk(snapshot, origins, columns=True)
    holding = {step.dataset for step in steps if step.exposure is not Exposure.INDIRECT}
    dead_ends = tuple(map(Reading._make, snapshot.readers_without_flows(holding)))
    has_history = not snapshot.since and not holding.isdisjoint(snapshot.formerly_read())
    earlier = _earlier(snapshot, steps) if has_history else ()
    return TagFlow(**vars(reach(snapshot, steps)), dead_ends=dead_ends, earlier=earlier)


def _earlier(snapshot: Snapshot, steps: list[Step]) -> tuple[Step, ...]:
    history = Snapshot(snapshot.store, snapshot.at, datetime.min.replace(tzinfo=timezone.utc))
    ever = walk(history, [step.place for step in steps if step.parent is None], columns=True)
    now = {step.place: strength(step)[0] for step in sorted(steps, key=strength, reverse=True)}
    return tuple(
        step._replace(parent=None, repeat=False)
        for step in arrivals(ever)
        if step.exposure is not Exposure.INDIRECT
        and (step.place not in now or strength(step)[0] < now[step.place])
    )


def arrivals(steps: Iterable[Step]) -> list[Step]:
    """For each column that the tag flows into, the step that exposes it most. Worst first."""
    worst: dict[tuple[object, ...], Step] = {}
    for step in sorted(steps, key=lambda step: (strength(step), step.dataset)):
        if step.parent is not None:
            worst.setdefault(step[:2], step)
    return list(worst.values())


def destinations(flow: Reach) -> list[Step]:
    """For each dataset that the tag flows into, the step that exposes it most."""
    worst: dict[DatasetId, Step] = {}
    for step in arrivals(flow.steps):
        worst.setdefault(step.dataset, step)
    return list(worst.values())
