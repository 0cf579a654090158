"""The two kinds of JSON line that tracing writes. A field that has its default is left out."""

from dataclasses import dataclass, fields
from typing import Literal, get_args

VERSION = 1
SPAN, COUNTS = "flink_lineage_span", "flink_lineage_counts"
"""A line's first key. Its value is the format's version."""

UNNAMED = "?"
"""Stands for the keys of a map that may be data rather than field names."""

Outcome = Literal["emitted", "side_output", "dropped", "held", "late", "raised"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
Trigger = Literal["record", "other_record", "timer", "window", "timeout", "row"]


@dataclass(frozen=True, kw_only=True)
class Shape:
    """What is said of a record."""

    type: str
    size: int | None = None
    """Its fields, items, characters or bytes."""
    fields: tuple[str, ...] = ()
    digest: str | None = None
    """A keyed hash of its contents, where it enters or leaves a fused chain."""
    value: str | None = None
    """JSON text, only where values were asked for."""


@dataclass(frozen=True, kw_only=True)
class Output(Shape):
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
    side_output: str | None = None
    trace: str | None = None
    """Where it has another key than the span, that key's trace."""
    keyless: bool = False
    """Nothing in it lets a later operator know it."""
    to: tuple[str, ...] = ()
    """The datasets that it can reach without passing another traced operator."""


@dataclass(frozen=True, kw_only=True)
class Error:
    type: str
    file: str | None = None
    line: int | None = None
    message: str | None = None
    """Only where values were asked for."""


@dataclass(frozen=True, kw_only=True)
class Place:
    """One attempt of one subtask of an operator, at one time."""

    job: str
    run: str
    operator: str
    name: str
    kind: str
    function: str | None = None
    file: str | None = None
    line: int | None = None
    subtask: int
    attempt: int
    secret: str
    """Tells secrets apart: traces join only under the same one."""
    time: float
    """Milliseconds since 1970, by the worker's clock."""


@dataclass(frozen=True, kw_only=True)
class Span(Place):
    """What one operator did with one record, or when a timer or a window fired."""

    id: str
    trace: str
    outcome: Outcome
    trigger: Trigger = "record"
    took_ms: float | None = None
    """In the function itself. None where the record was known only once it had come out."""
    parent: str | None = None
    """The span that handed it the record, within a fused chain."""
    after: tuple[str, ...] = ()
    """The traced operators that feed this one."""
    reads: tuple[str, ...] = ()
    """The datasets that feed it without passing another traced operator."""
    input: Shape | None = None
    emitted: int = 0
    """Side outputs included."""
    outputs: tuple[Output, ...] = ()
    """The first few."""
    error: Error | None = None
    text_digest: str | None = None
    """Of a text that raised: a keyed hash, by which it is found in the input even without a key."""
    number: int | None = None
    """Of a record that raised: it was the subtask's nth in this attempt."""
    held_in: tuple[str, ...] = ()
    releases: tuple[str, ...] = ()
    """A firing concerns the earlier spans that have one of these in `held_in`."""
    shared: bool = False
    """It is the firing as a whole, and part of the trace of each record that it releases."""
    window: tuple[int, int] | None = None
    change: str | None = None
    """A SQL row's change kind, such as +I or -U."""
    truncated: bool = False
    """Details were left out to keep it within the size budget."""
    relayed: bool = False
    """It left the job as a side output."""


@dataclass(frozen=True, kw_only=True)
class Totals:
    records_in: int = 0
    records_out: int = 0
    dropped: int = 0
    held: int = 0
    late: int = 0
    failed: int = 0
    spans_cut: int = 0
    """By the budget."""
    spans_lost: int = 0
    """By a sink that was too slow or failed. They went to the log instead."""


TOTALS = tuple(field.name for field in fields(Totals))


@dataclass(frozen=True, kw_only=True)
class Counts(Totals, Place):
    """Exact totals since the attempt began, over all records, sampled or not."""

    key: tuple[str, ...] = ()
    """The names by which the key is read."""
    keyless: bool = False
    """No record in this worker has had a key yet."""
    rate: float | None = None
    always: tuple[str, ...] = ()
    """The traces of the named keys. Where these are too many to list, `rate` is left out too."""
    incomplete: tuple[str, ...] = ()
    """The traces that have lost a span since the last such line."""
    unlisted: int = 0
    """How many of the missing spans belong to traces that no such line names."""
