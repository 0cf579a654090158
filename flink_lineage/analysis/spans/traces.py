"""Questions over spans: one record's path, and the latest or slowest traces."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from flink_lineage.analysis.spans.span_index import SpanIndex
from flink_lineage.analysis.spans.span_lines import decode_span
from flink_lineage.analysis.spans.span_totals import counts_of, latest_runs
from flink_lineage.analysis.spans.trace_tree import Hop, build_trees
from flink_lineage.settings import Settings
from flink_lineage.span_format import secret
from flink_lineage.span_format.keys import Sample, secret_id, trace_id
from flink_lineage.span_format.records import Counts, Outcome, Place, Span

MOST_SPANS = 1_000

_MOST_JOBS_NAMED = 3
_EACH = "(SELECT value FROM json_each(?))"
_TRACE_ID = re.compile(r"[0-9a-f]{12,24}")


class TraceNotFound(LookupError):
    """The message says what may be the reason."""


@dataclass(frozen=True)
class Trace:
    id: str
    roots: list[Hop]
    incomplete: list[str]
    """Why spans are or may be missing."""

    def hops(self) -> Iterator[Hop]:
        waiting = self.roots[::-1]
        while waiting:
            yield (hop := waiting.pop())
            waiting += reversed(hop.next)


@dataclass(frozen=True)
class Listed:
    trace: str
    spans: int
    span: Span
    """Of those that match, the latest or the slowest."""


def known_secrets(settings: Settings) -> list[bytes]:
    shared = secret.shared_secret(settings.trace_secret_file)
    own = [secret.own_secret(settings.home)] if (settings.home / secret.FILE_NAME).exists() else []
    return [shared, *own] if shared else own


def find_trace(index: SpanIndex, settings: Settings, key: str, limit: int = MOST_SPANS) -> Trace:
    """By a record's key, or else by the start of a trace's id. It has the last `limit` spans."""
    ids = {secret_id(each): trace_id(each, key) for each in known_secrets(settings)}
    for prefix in *ids.values(), *([key] if _TRACE_ID.fullmatch(key) else []):
        known = "SELECT trace FROM {} WHERE trace >= ?1 AND trace < ?1 || 'g'"
        query = f"{known.format('spans')} UNION {known.format('incomplete')} LIMIT 2"
        if len(found := index.column(query, prefix)) == 1:
            return _trace(index, found[0], limit)
    reasons = [
        f"{job} {_why_not(key, ids.get(used), counts_of(index, [run]))}"
        for job, run in list(latest_runs(index).items())[:_MOST_JOBS_NAMED]
        for used in index.column("SELECT secret FROM sites WHERE run = ? LIMIT 1", run)
    ]
    raise TraceNotFound(f"no trace of {key!r}: {'. '.join(reasons)}")


def _why_not(key: str, trace: str | None, counts: list[Counts]) -> str:
    """Why a run has no span of the key, whose trace in that run would be `trace`."""
    if not trace:
        return f"used a secret that is not here; set {secret.VARIABLE} to it"
    if counts and all(each.keyless for each in counts):
        sought = " or ".join(map(repr, counts[0].key)) or "a key"
        return f"found {sought} in none of its records; give --trace-key a field that they have"
    told = next((each for each in counts if each.rate is not None), None)
    if told is None or told.rate is None:
        return "did not see it, or did not sample it; --trace-always KEY samples it"
    if trace not in told.always and not Sample(told.rate).has(key):
        return f"samples {told.rate * 100:g}% of keys and not this one; add --trace-always KEY"
    if any(each.unlisted for each in counts):
        return "samples it, but cut or lost many spans; lower the rate"
    return "samples it, so it did not reach a traced function, or its spans are not among these"


def _trace(index: SpanIndex, trace: str, limit: int) -> Trace:
    def query(sql: str, among: Iterable[str], *more: object) -> list[str]:
        return index.column(sql, json.dumps(list(among)), *more)

    def spans_of(traces: Iterable[str]) -> list[Span]:
        rows = f"SELECT row, time FROM spans WHERE trace IN {_EACH} ORDER BY +time DESC LIMIT ?"
        sql = f"SELECT body FROM ({rows}) JOIN bodies USING (row) ORDER BY time DESC"
        return list(map(decode_span, query(sql, traces, limit + 1)))

    spans = spans_of([trace])
    panes = {pane for span in spans for pane in span.held_in}
    firings = set(query(f"SELECT trace FROM firings WHERE pane IN {_EACH}", panes)) - {trace}
    joined = spans_of(firings)
    # Where the record itself came out of a firing, that says more than the firing as a whole.
    released = {_moment(span) for span in spans if span.releases}
    passed_over = {span.trace for span in joined if span.shared and _moment(span) in released}
    kept = spans[:limit] + [span for span in joined[:limit] if span.trace not in passed_over]

    names = query(f"SELECT DISTINCT name FROM incomplete WHERE trace IN {_EACH}", {trace, *firings})
    incomplete = [f"spans were cut or lost at {name}" for name in names]
    counts = counts_of(index, {span.run for span in kept})
    unlisted = {each.name for each in counts if each.unlisted}
    incomplete += [
        f"{name} cut or lost spans of too many traces to list, and this may be one"
        for name in sorted(unlisted - set(names))
    ]
    if incomplete and any(each.spans_lost for each in counts):
        incomplete.append("what a sink did not take is in the TaskManager's log")
    if max(len(spans), len(joined)) > limit:
        incomplete.append(f"only the last {limit:,} spans are shown")
    return Trace(trace, build_trees(kept), incomplete)


def _moment(place: Place) -> tuple[object, ...]:
    return place.run, place.operator, place.subtask, place.time


def list_traces(
    index: SpanIndex,
    *,
    job: str = "",
    operator: str = "",
    outcome: Outcome | None = None,
    slowest: bool = False,
    limit: int = 20,
) -> list[Listed]:
    """The traces that have such a span. `job` and `operator` are parts of names."""
    sites = [
        site
        for site, its_job, *names in index.query(
            "SELECT site, job, name, function, operator FROM sites"
        )
        if job.lower() in its_job.lower()
        and operator.lower() in " ".join(filter(None, names)).lower()
    ]
    query = f"""SELECT row, trace FROM spans WHERE site IN {_EACH}
    AND outcome = coalesce(?, outcome) ORDER BY {"took" if slowest else "time"} DESC LIMIT ?"""
    most_rows = 100 * limit or -1  # with a limit, SQLite need not sort them all
    chosen: dict[str, int] = {}
    while sites:
        rows = index.query(query, json.dumps(sites), outcome, most_rows)
        for row, trace in rows:
            chosen.setdefault(trace, row)
        if len(rows) != most_rows or len(chosen) >= limit:
            break
        most_rows *= 30
    details = "SELECT body, (SELECT count(*) FROM spans WHERE trace = ?) FROM bodies WHERE row = ?"
    return [
        Listed(trace, count, decode_span(body))
        for trace, row in list(chosen.items())[: limit or None]
        for body, count in index.query(details, trace, row)
    ]


def jobs_known_by_side_output_alone(index: SpanIndex) -> list[str]:
    relayed = index.column("SELECT run FROM sites GROUP BY run HAVING min(relayed)")
    return [job for job, run in latest_runs(index).items() if run in relayed]
