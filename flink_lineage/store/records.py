"""What the index answers with."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

import orjson

from flink_lineage.model.dataset import DatasetId, Field, Tag
from flink_lineage.model.job import Gap, JobId, SourceCode

Basis = Literal["observed", "declared", "assumed", "overlapping"]


class ColumnLink(NamedTuple):
    source: str
    """With dots, where only a nested field is read."""
    target: str | None
    """None where the whole dataset is influenced, as by a filter."""
    type: str
    subtype: str
    masking: bool
    upper_bound: bool


class Link(NamedTuple):
    """Records flow from `source` through `job` into `target`."""

    source: DatasetId
    target: DatasetId
    job: JobId
    basis: Basis
    """Assumed where a producer lists several inputs and outputs, but not which feeds which.

    Overlapping where the job reads a folder around `source` or inside it, or a pattern that
    `source` fits.
    """
    version: str
    """Names the version of the job that has this link."""
    columns: tuple[ColumnLink, ...] | None
    """None where column lineage is not known. Otherwise empty unless it was asked for."""

    @property
    def is_unsure(self) -> bool:
        return self.basis in ("assumed", "overlapping")


@dataclass(frozen=True)
class RunRecord:
    id: str
    job: JobId
    state: str
    """RUNNING, COMPLETE, FAIL, ABORT, or UNKNOWN where nobody can say how it ended."""
    started: datetime
    ended: datetime | None
    last_heard: datetime
    failure: str | None
    version: str
    source_code: SourceCode | None


@dataclass(frozen=True)
class JobRecord:
    id: JobId
    streaming: bool
    owners: tuple[str, ...]
    tags: tuple[Tag, ...]
    source_code: SourceCode | None
    gaps: tuple[Gap, ...]
    last_heard: datetime
    stale: bool


@dataclass(frozen=True)
class DatasetRecord:
    id: DatasetId
    owners: tuple[str, ...]
    tags: tuple[Tag, ...]
    description: str | None
    writers: tuple[JobId, ...]
    readers: tuple[JobId, ...]
    declared: bool
    """Only `declare` speaks of it; no plan showed it."""
    dropped: bool
    other_names: tuple[DatasetId, ...] = ()
    """Under which other producers report it, or that their symlinks give."""


def with_nested(fields: Iterable[Field], prefix: str = "") -> Iterator[tuple[str, Field]]:
    """Each field by its full name, as in `customer.email`."""
    for field in fields:
        yield prefix + field.name, field
        if field.fields:
            yield from with_nested(field.fields, f"{prefix}{field.name}.")


def tags_from(texts: Iterable[str]) -> tuple[Tag, ...]:
    """The index keeps tags as JSON."""
    tags = {Tag(*tag) for text in texts if text != "[]" for tag in orjson.loads(text)}
    return tuple(sorted(tags, key=lambda tag: (tag.column or "", tag.key, tag.value)))
