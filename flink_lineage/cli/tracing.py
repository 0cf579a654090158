"""How spans and traces are drawn."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timezone

from flink_lineage.analysis.spans.candidates import Match
from flink_lineage.analysis.spans.span_totals import OperatorTotals
from flink_lineage.analysis.spans.trace_tree import Hop
from flink_lineage.analysis.spans.traces import Trace
from flink_lineage.cli.text import DATASET, FAINT, JOB, WARNING, Line, count, joined, section, table
from flink_lineage.cli.text import span as text
from flink_lineage.span_format.records import Output, Span

_LONGEST_LINE = 500
_STYLES = {"dropped": "red", "late": "red", "raised": "bold red", "held": WARNING}
_TRIGGERS = {"timer": "timer fired", "other_record": "on another record", "timeout": "timed out"}


def milliseconds(length: float) -> str:
    if length < 1:
        return f"{length * 1_000:.0f} µs"
    return f"{length:.1f} ms" if length < 1_000 else f"{length / 1_000:,.1f} s"


def clock(time_ms: float) -> str:
    try:
        time = datetime.fromtimestamp(time_ms / 1_000, timezone.utc)
    except (ValueError, OverflowError, OSError):  # a global window's end, say
        return str(time_ms)
    return f"{time:%Y-%m-%d %H:%M:%S.%f}"[:-3] + "Z"


def operator(place: Span | OperatorTotals) -> Line:
    function = place.function if place.function not in (place.name, "<lambda>") else None
    where = f"{place.file}:{place.line}" if place.file else None
    return joined([text(place.name, "bold"), text(function), text(where, FAINT)], " ")


def outcome(span: Span) -> Line:
    said: str = span.outcome.replace("_", " ")
    if error := span.error:
        said += f" {error.type}" + (f" at {error.file}:{error.line}" if error.file else "")
        said += f": {error.message}" if error.message else ""
    elif span.outcome == "emitted":
        said += f" {span.change or span.emitted}"
    return text(said, _STYLES.get(span.outcome))


def draw_matches(matches: Mapping[str, list[Match]]) -> list[Line]:
    rows = (
        [
            text(trace[:12]),
            text(each.key, "bold"),
            text(each.number),
            text(each.line[:_LONGEST_LINE]),
        ]
        for trace, found in matches.items()
        for each in found
    )
    return section("Records", table(rows, ["trace", "key", "line", "text"], right={2}))


def draw_trace(trace: Trace) -> list[Line]:
    lines = [joined([text(f"trace {trace.id}", "bold"), text(_size(trace), FAINT)], "  ")]
    lines += [text(f"incomplete: {reason}", WARNING) for reason in trace.incomplete]
    for root in trace.roots:
        lines += [[], *_draw(root, None)]
    return lines


def _size(trace: Trace) -> str:
    return count(sum(1 for _ in trace.hops()), "span")


def _draw(hop: Hop, parent: Hop | None) -> list[Line]:
    """A path without branches is one column, however long."""
    lines: list[Line] = []
    while True:
        if not parent or parent.span.run != hop.span.run:
            lines.append(_heading(hop.span))
        rail = text("│   " if hop.next else "    ", FAINT)
        lines += [text("○ " if hop.inferred else "● ") + _summary(hop)]
        lines += [rail + detail for detail in _details(hop, parent)]
        if len(hop.next) != 1:
            break
        hop, parent = hop.next[0], hop
    for child in hop.next:
        first, rest = ("└─", "  ") if child is hop.next[-1] else ("├─", "│ ")
        branch = _draw(child, hop)
        lines += [text(rest if n else first, FAINT) + line for n, line in enumerate(branch)]
    return lines


def _heading(span: Span) -> Line:
    source = text(f"from {', '.join(span.reads)}" if span.reads else None, DATASET)
    when = text(f"run …{span.run[-8:]} · {clock(span.time)}", FAINT)
    return joined([text(span.job, JOB), when, source])


def _summary(hop: Hop) -> Line:
    span = hop.span
    trigger = _TRIGGERS.get(span.trigger)
    if span.trigger == "window":
        bounds = f" for {' to '.join(map(clock, span.window))}" if span.window else ""
        trigger = f"fired{bounds}"
    facts = [
        None if hop.wait_ms is None else f"+{milliseconds(hop.wait_ms)}",
        None if span.took_ms is None else f"took {milliseconds(span.took_ms)}",
        f"record {span.number:,} of subtask {span.subtask}"
        if span.number
        else f"subtask {span.subtask}",
    ]
    replay = text(f"attempt {span.attempt + 1}" if span.attempt else None, WARNING)
    result = joined([text(trigger), outcome(span)], ", ")
    return joined([operator(span), result, joined(text(f, FAINT) for f in facts), replay], "  ")


def _details(hop: Hop, parent: Hop | None) -> Iterator[Line]:
    span = hop.span
    if span.input and (not parent or span.error or (span.input.value and hop.inferred)):
        shape = span.input.value or f"{span.input.type}({', '.join(span.input.fields)})"
        yield text(f"in: {shape.removesuffix('()')}", FAINT)
    yield from filter(None, (_output(output, span, parent) for output in span.outputs))
    if span.emitted > len(span.outputs):
        yield text(f"and {span.emitted - len(span.outputs):,} more", FAINT)
    if hop.ends_for_lack_of_key:
        yield text("the trace ends here: the output has no key to know it by", WARNING)
    if span.outcome == "held" and span.trigger == "record" and not hop.next:
        fate = "with a later record, below" if hop.released_by else None
        yield text(f"released {fate}" if fate else "not seen to leave; it may be in state", FAINT)


def _output(output: Output, span: Span, parent: Hop | None) -> Line:
    added, removed = output.added, output.removed
    if span.trigger == "row" and parent and parent.span.outputs:  # a tap sees no input
        before = parent.span.outputs[0].fields
        added = tuple(name for name in output.fields if name not in before)
        removed = tuple(name for name in before if name not in output.fields)
    retyped = span.input and span.input.type != output.type
    changes = [
        *(text(f"+{name}", "green") for name in added),
        *(text(f"-{name}", "red") for name in removed),
        *(text(f"~{name}", WARNING) for name in output.changed),
    ]
    return joined(
        [
            text(f"{span.input.type} → {output.type}" if span.input and retyped else None, FAINT),
            joined(changes, " "),
            text(output.value),
            text(output.side_output and f"to side output {output.side_output}"),
            text(output.trace and f"under another key: trace {output.trace[:12]}"),
            text(f"towards {', '.join(output.to)}" if output.to else None, DATASET),
        ]
    )
