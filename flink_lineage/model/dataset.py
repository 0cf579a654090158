"""Datasets, and the connector settings that they are named from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

JOB_LOCAL = "inmemory://"
"""The namespace of what lives and dies with one job, such as print or datagen."""


class DatasetId(NamedTuple):
    """A dataset's identity, by the OpenLineage naming rules."""

    namespace: str
    name: str

    @property
    def is_job_local(self) -> bool:
        return self.namespace == JOB_LOCAL

    def __str__(self) -> str:
        if self.namespace == "file":
            return f"file:{self.name}"
        separator = "" if self.is_job_local or self.name.startswith("/") else "/"
        return f"{self.namespace}{separator}{self.name}"


@dataclass(frozen=True)
class Field:
    name: str
    type: str | None = None
    description: str | None = None
    fields: tuple["Field", ...] = ()
    """The fields of a nested row."""


@dataclass(frozen=True)
class Tag:
    key: str
    value: str = "true"
    column: str | None = None


@dataclass(frozen=True)
class Annotations:
    """What people say about a dataset or a job."""

    owners: tuple[str, ...] = ()
    description: str | None = None
    tags: tuple[Tag, ...] = ()
    facets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def merge(self, later: "Annotations") -> "Annotations":
        return Annotations(
            owners=tuple(dict.fromkeys(self.owners + later.owners)),
            description=later.description or self.description,
            tags=tuple(dict.fromkeys(self.tags + later.tags)),
            facets={**self.facets, **later.facets},
        )


@dataclass(frozen=True)
class Dataset:
    id: DatasetId
    fields: tuple[Field, ...] = ()
    connector: str | None = None
    format: str | None = None
    """A table's, such as csv or json."""
    tables: tuple[str, ...] = ()
    """The Flink tables through which the job reaches it."""
    declared: bool = False
    """The user said so with `declare`; no plan showed it."""
    matched_by: str | None = None
    """The pattern by which the job reads this topic. Only a run can know that, not `inspect`."""
    lifecycle: str | None = None
    """CREATE, ALTER, DROP, RENAME, OVERWRITE or TRUNCATE."""
    previous_id: DatasetId | None = None
    annotations: Annotations = field(default_factory=Annotations)


class TableName(NamedTuple):
    catalog: str
    database: str
    table: str

    def __str__(self) -> str:
        return ".".join(self)


@dataclass(frozen=True)
class Endpoint:
    """A source or sink as Flink describes it. Its options hold secrets and are never published.

    DataStream connectors are described with the option names of their SQL twins.
    """

    connector: str | None
    options: Mapping[str, str] = field(default_factory=dict, repr=False)
    fields: tuple[Field, ...] = ()
    table: TableName | None = None
    """None for a DataStream connector or an anonymous table."""
    anonymous_id: str | None = field(default=None, compare=False)
    """What the plan calls an anonymous table."""
    comment: str | None = None
    catalog_options: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Set where a catalog other than Flink's in-memory one holds the table."""
    working_folder: str = ""
    """Flink's, against which a relative path counts. Python's may since have changed."""
    reported: tuple[DatasetId, ...] = ()
    """What the connector itself says through Flink's `LineageVertexProvider`."""
