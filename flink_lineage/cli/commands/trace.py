import enum
from collections.abc import Iterable
from typing import Annotated

import typer

from flink_lineage import settings
from flink_lineage.analysis.spans import span_totals, traces
from flink_lineage.analysis.spans.candidates import Match, match_lines
from flink_lineage.analysis.spans.span_index import SpanIndex
from flink_lineage.cli import tracing
from flink_lineage.cli.asking import AsJson, print_json
from flink_lineage.cli.errors import CommandError
from flink_lineage.cli.span_places import Places, reading_spans, why_no_spans
from flink_lineage.cli.text import FAINT, JOB, Line, printable, section, show, some, span, table
from flink_lineage.guard import say
from flink_lineage.span_format.keys import secret_id
from flink_lineage.span_format.records import OUTCOMES, Span
from flink_lineage.span_format.secret import VARIABLE

app = typer.Typer()
trace = typer.Typer(help="Follow sampled records through their operators.", no_args_is_help=True)
app.add_typer(trace, name="trace")

_MOST = 10**6

Matches = dict[str, list[Match]]
Outcome = enum.Enum("Outcome", {name: name for name in OUTCOMES})  # type: ignore[misc]
JobName = Annotated[str, typer.Option(help="Part of the job's name.", show_default=False)]
Among = Annotated[
    typer.FileText | None,
    typer.Option(
        metavar="FILE",
        help="Find the records in this file (- for a pipe): JSON Lines, CSV, or a key a line.",
        encoding="utf-8-sig",
        errors="replace",
    ),
]


@trace.command("list")
def list_(
    job: JobName = "",
    operator: Annotated[
        str, typer.Option(help="Part of an operator's or a function's name.", show_default=False)
    ] = "",
    outcome: Annotated[Outcome | None, typer.Option(help="What became of the record.")] = None,
    slowest: Annotated[
        bool, typer.Option("--slowest", help="By the slowest span, not the latest.")
    ] = False,
    limit: Annotated[int, typer.Option(min=0, max=_MOST, help="How many traces; 0 is all.")] = 20,
    among: Among = None,
    places: Places = None,
    as_json: AsJson = False,
) -> None:
    """List traces, each with its latest span of those that match."""
    with reading_spans(places) as index:
        found = traces.list_traces(
            index,
            job=job,
            operator=operator,
            outcome=outcome.value if outcome else None,
            slowest=slowest,
            limit=limit,
        )
        jobs = list(span_totals.latest_runs(index))
        spans = [each.span for each in found]
        matches = _match(index, spans, among)
    if as_json:
        listed = [vars(each) | {"matches": matches.get(each.trace, [])} for each in found]
        print_json({"traces": listed, "skipped_lines": index.skipped})
        return
    rows = (
        [
            span(each.trace[:12]),
            span(each.spans),
            span(tracing.clock(each.span.time), FAINT),
            span(each.span.job, JOB),
            tracing.operator(each.span),
            span(None if each.span.took_ms is None else tracing.milliseconds(each.span.took_ms)),
            tracing.outcome(each.span),
        ]
        for each in found
    )
    header = ["trace", "spans", "time", "job", "operator", "took", "outcome"]
    show(table(rows, header, right={1, 5}) + tracing.draw_matches(matches))
    if not among:
        _say_how_to_name(spans)
    if not found:
        _say_why_none(jobs, places)


@trace.command("show")
def show_(
    key: Annotated[str, typer.Argument(help="A record's key, or the start of a trace's id.")],
    limit: Annotated[
        int, typer.Option(min=1, max=_MOST, help="The last so many spans.")
    ] = traces.MOST_SPANS,
    among: Among = None,
    places: Places = None,
    as_json: AsJson = False,
) -> None:
    """Show a record's path across jobs, with changed fields and the time of each hop."""
    with reading_spans(places) as index:
        if not span_totals.latest_runs(index):
            raise CommandError(why_no_spans(places))
        found = traces.find_trace(index, settings.load(), key, limit)
        spans = [hop.span for hop in found.hops()]
        matches = _match(index, [each for each in spans if each.trace == found.id], among)
    if not as_json:
        show(tracing.draw_trace(found) + tracing.draw_matches(matches))
        if not among and found.id.startswith(key):  # else the key is known
            _say_how_to_name(spans)
        return
    # Flat, since a long path would nest deeper than JSON readers go.
    hops = [vars(hop) | {"next": [each.span.id for each in hop.next]} for hop in found.hops()]
    roots = [hop.span.id for hop in found.roots]
    details = {"matches": matches.get(found.id, []), "roots": roots, "hops": hops}
    print_json(vars(found) | details | {"skipped_lines": index.skipped})


@trace.command("drops")
def drops(job: JobName = "", places: Places = None, as_json: AsJson = False) -> None:
    """Show which operators lose what share of their records, in each job's latest run."""
    with reading_spans(places) as index:
        totals = span_totals.drops(index, job)
        jobs = list(span_totals.latest_runs(index))
    if as_json:
        operators = [vars(each) | {"lost_share": each.lost_share} for each in totals]
        print_json({"operators": operators, "skipped_lines": index.skipped})
        return
    lines: list[Line] = []
    for name in dict.fromkeys(each.job for each in totals):
        own = [each for each in totals if each.job == name]
        header = ["operator", "lost", "in", "out", "dropped", "late", "raised", "held"]
        as_of = f"as of {tracing.clock(max(each.time for each in own))}"
        lines += section(name, table(map(_row, own), [*header, ""], right=range(1, 8)), as_of)
    show(lines)
    if not totals:
        _say_why_none(jobs, places)


def _say_why_none(jobs: list[str], places: list[str] | None) -> None:
    known = f"no spans match; the traced jobs are {printable(some(jobs))}"
    say(known if jobs else why_no_spans(places))


def _match(index: SpanIndex, spans: list[Span], among: Iterable[str] | None) -> Matches:
    if not (among and spans):
        return {}
    secrets = traces.known_secrets(settings.load())
    if {span.secret for span in spans}.isdisjoint(map(secret_id, secrets)):
        raise CommandError(f"--among needs the secret that the job used; set {VARIABLE} to it")
    if not (matches := match_lines(index, secrets, spans, among)):
        say("no line of --among has the key of such a record, or its text")
    return matches


def _say_how_to_name(spans: list[Span]) -> None:
    """Whoever looks at a record that raised wants to know which it was."""
    if any(each.error and each.input and not each.input.value for each in spans):
        say(
            "spans hold no keys or values. To see which record raised, add --among FILE with the "
            "job's input or its keys, or run the job again with --trace-values"
        )


def _row(totals: span_totals.OperatorTotals) -> list[Line]:
    share = totals.lost_share
    lost = "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"
    fates = totals.dropped, totals.late, totals.failed, totals.held
    return [
        tracing.operator(totals),
        span(lost, "red" if share else FAINT),
        *(span(f"{number:,}") for number in (totals.records_in, totals.records_out)),
        *(span(f"{number:,}" if number else None) for number in fates),
        span(None if totals.exact else "sampled records only", FAINT),
    ]
