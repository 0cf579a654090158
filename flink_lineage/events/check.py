"""Checks another producer's event: all that `decode` reads must have the type that it expects.

This asks less than the specification does. Real producers leave out `schemaURL` and send run ids
that are no UUIDs, and their lineage is still worth having.
"""

from datetime import timezone
from typing import Annotated, Literal

import msgspec
import orjson

from flink_lineage.events.decode import event_time
from flink_lineage.events.facets import Json

MAX_EVENT_BYTES = 10_000_000
MAX_NESTING = 254
"""orjson's own limit."""
MAX_FLOWS = 250_000

TOO_LARGE = f"the event is larger than {MAX_EVENT_BYTES // 1_000_000} MB"
TOO_DEEP = f"the event is nested more than {MAX_NESTING} levels deep"


class BadEvent(ValueError):
    """The message says what is wrong and where, and quotes nothing of the event."""


_Name = Annotated[str, msgspec.Meta(min_length=1)]
_Text = str | None


class _Part(msgspec.Struct, rename="camel", gc=False):
    pass


class _Id(_Part):
    namespace: str
    name: _Name


class _Field(_Part):
    name: str
    type: _Text = None
    description: _Text = None
    fields: "list[_Field] | None" = None


class _Schema(_Part):
    fields: list[_Field] | None = None


class _Transformation(_Part):
    type: str
    subtype: _Text = None
    masking: bool | None = None
    path: tuple[str, ...] = ()
    upper_bound: bool = False


class _InputField(_Id):
    field: str
    transformations: list[_Transformation] | None = None


class _OutputField(_Part):
    input_fields: list[_InputField]


class _ColumnLineage(_Part):
    fields: dict[str, _OutputField] | None = None
    dataset: list[_InputField] | None = None


class _LineageEnd(_Part):
    type: Literal["DATASET", "JOB"]
    namespace: _Text = None
    name: _Text = None
    field: _Text = None
    declared: bool = False
    transformations: list[_Transformation] | None = None
    inputs: "list[_LineageEnd] | None" = None
    fields: "dict[str, _LineageField] | None" = None

    def __post_init__(self) -> None:
        if self.type == "DATASET" and (self.namespace is None or not self.name):
            raise ValueError("a dataset needs a namespace and a name")


class _LineageField(_Part):
    inputs: list[_LineageEnd]


class _Lineage(_Part):
    entries: list[_LineageEnd] | None = None


class _Owner(_Part):
    name: str


class _Ownership(_Part):
    owners: list[_Owner] | None = None


class _Tag(_Part):
    key: str
    value: str
    field: _Text = None


class _Tags(_Part):
    tags: list[_Tag] | None = None


class _Texts(_Part):
    """Any of the standard facets from which only text is read."""

    description: _Text = None
    query: _Text = None
    url: _Text = None
    path: _Text = None
    repo_url: _Text = None
    version: _Text = None
    message: _Text = None
    programming_language: _Text = None
    external_query_id: _Text = None
    lifecycle_state_change: _Text = None
    previous_identifier: _Id | None = None


class _Function(_Part):
    name: str
    file: str
    line: int


class _Operator(_Part):
    id: str
    name: str
    kind: str
    flink_id: _Text = None
    uid: _Text = None
    parallelism: int | None = None
    chain: _Text = None
    keyed: bool = False
    stateful: bool = False
    description: _Text = None
    metric_name: _Text = None
    function: _Function | None = None
    reads: tuple[_Id, ...] = ()
    writes: tuple[_Id, ...] = ()


class _Edge(_Part):
    source: str
    target: str
    partitioner: str
    side_output: _Text = None


class _Gap(_Part):
    kind: str
    message: str
    operator: _Text = None
    dataset: _Id | msgspec.UnsetType = msgspec.UNSET


class _Failure(_Part):
    type: str
    operator: _Text = None
    file: _Text = None
    line: int | None = None
    message: _Text = None


class _Counts(_Part):
    records_in: int | None = None
    records_out: int | None = None


class _Progress(_Part):
    status: _Text = None
    checkpoints_completed: int | None = None
    checkpoints_failed: int | None = None
    restarts: int | None = None
    operators: dict[str, _Counts] = msgspec.field(default_factory=dict)


class _Ours(_Part):
    """Any of our own facets."""

    operators: tuple[_Operator, ...] = ()
    edges: tuple[_Edge, ...] = ()
    gaps: tuple[_Gap, ...] = ()
    tables: tuple[str, ...] = ()
    connector: _Text = None
    format: _Text = None
    matched_by: _Text = None
    target: _Text = None
    cluster: _Text = None
    savepoint: _Text = None
    declared: bool = False
    failure: _Failure | None = None
    progress: _Progress | msgspec.UnsetType = msgspec.UNSET


class _RunId(_Part):
    run_id: _Name


class _Parent(_Part):
    run: _RunId
    job: _Id
    root: "_Parent | None" = None


def _our_name(name: str) -> str:
    return name.replace("ours_", "flinkLineage_")


class _Facets(msgspec.Struct, rename=_our_name, gc=False):
    schema: _Schema | None = None
    columnLineage: _ColumnLineage | None = None
    lineage: _Lineage | None = None
    ownership: _Ownership | None = None
    tags: _Tags | None = None
    parent: _Parent | None = None
    documentation: _Texts | None = None
    lifecycleStateChange: _Texts | None = None
    jobType: _Texts | None = None
    sql: _Texts | None = None
    sourceCodeLocation: _Texts | None = None
    errorMessage: _Texts | None = None
    externalQuery: _Texts | None = None
    processing_engine: _Texts | None = None
    ours_operators: _Ours | None = None
    ours_gaps: _Ours | None = None
    ours_dataset: _Ours | None = None
    ours_run: _Ours | None = None


class _Entity(_Id):
    facets: _Facets | None = None
    output_facets: _Facets | None = None


class _Run(_RunId):
    facets: _Facets | None = None


class _Event(_Part):
    event_time: str
    event_type: Literal["START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER"] | None = None
    producer: _Text = None
    run: _Run | None = None
    job: _Entity | None = None
    dataset: _Entity | None = None
    inputs: list[_Entity] | None = None
    outputs: list[_Entity] | None = None


def _pairs(event: _Event) -> int:
    """In the lineage facet, an output that names the job is fed by all that the job reads."""
    lineage = event.job and event.job.facets and event.job.facets.lineage
    entries = (lineage.entries if lineage else None) or []
    into_job = sum(len(entry.inputs or ()) for entry in entries if entry.type == "JOB")
    from_job = sum(end.type == "JOB" for entry in entries for end in entry.inputs or ())
    return max(len(event.inputs or ()) * len(event.outputs or ()), into_job * from_job)


def check(document: Json) -> bytes:
    """The event as compact JSON with sorted keys, or `BadEvent`."""
    try:
        text = orjson.dumps(document, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError as error:
        reason = str(error)
        reason = "the event is not valid UTF-8" if "UTF-8" in reason else reason
        raise BadEvent(TOO_DEEP if "ecursion" in reason else reason) from None
    if len(text) > MAX_EVENT_BYTES:
        raise BadEvent(TOO_LARGE)
    try:
        event = msgspec.convert(document, _Event)
    except msgspec.ValidationError as error:
        raise BadEvent(f"not an OpenLineage event: {error}") from None
    if not event.job and (event.run or not event.dataset):
        raise BadEvent("not an OpenLineage event: it names no job")
    if _pairs(event) > MAX_FLOWS:
        raise BadEvent(f"the event has more than {MAX_FLOWS:,} pairs of an input and an output")
    try:
        event_time(document).astimezone(timezone.utc)
    except (ValueError, OverflowError):
        raise BadEvent("its eventTime is not an ISO 8601 time") from None
    return text
