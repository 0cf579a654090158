"""Traced records for the page. Their values and error messages are left out."""

from collections import defaultdict
from pathlib import Path

from flink_lineage import settings
from flink_lineage.analysis.spans.span_index import open_spans
from flink_lineage.analysis.spans.trace_tree import Hop
from flink_lineage.analysis.spans.traces import find_trace, list_traces
from flink_lineage.events.facets import Json
from flink_lineage.span_format.records import Outcome

_SOUGHT: dict[Outcome | None, int] = {"raised": 20, "dropped": 20, None: 60}
_MOST_SPANS = 200


def recent_traces(home: Path) -> dict[str, list[Json]]:
    """By job: the latest traces that failed, that were dropped, and of any kind."""
    by_job = defaultdict(list)
    configured = settings.load({"home": home})
    with open_spans(home) as index:
        listed = (list_traces(index, outcome=kind, limit=most) for kind, most in _SOUGHT.items())
        for trace_id in dict.fromkeys(one.trace for found in listed for one in found):
            trace = find_trace(index, configured, trace_id, _MOST_SPANS)
            hops = defaultdict(list)
            for hop in sorted(trace.hops(), key=lambda hop: hop.span.time):
                hops[hop.span.job].append(_hop(hop))
            for job, own in hops.items():
                by_job[job].append({"id": trace.id, "incomplete": trace.incomplete, "hops": own})
    return dict(by_job)


def _hop(hop: Hop) -> Json:
    span = hop.span
    changes = (
        sign + field
        for output in span.outputs
        for sign, fields in (("+", output.added), ("-", output.removed), ("~", output.changed))
        for field in fields
    )
    return {
        **{key: getattr(span, key) for key in ("operator", "name", "outcome", "time", "took_ms")},
        "error": span.error and span.error.type,
        "changes": list(dict.fromkeys(changes)),
    }
