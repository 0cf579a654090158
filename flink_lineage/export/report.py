"""A report for an auditor to print."""

import html
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from importlib import resources

from flink_lineage.analysis.insights import coverage_gaps
from flink_lineage.analysis.names import label
from flink_lineage.analysis.search import tag_text
from flink_lineage.analysis.tags import TagFlow, arrivals
from flink_lineage.analysis.walk import Step
from flink_lineage.export.selection import Selection
from flink_lineage.model.job import SourceCode
from flink_lineage.store.snapshot import STALE_AFTER

_WORDS = {
    "tagged here": "Someone gave the tag to this column or dataset. The flows start from it.",
    "clear": "The value, or something computed from it, is there to be read.",
    "masked": "A job on the way obscures the value, as a hash or a count does.",
    "indirect": "The value decides something, as in a filter or a join, but is not copied.",
    "upper bound": "The flow may not exist: a job on its path does not say exactly what goes where,"
    " or knows a folder or a column by another name.",
    "declared": "The job's author says so; no plan showed it.",
    "stale": f"Nothing was heard of the job for {STALE_AFTER.days} days.",
}
_FILES = {
    "lineage.html": "The graph. It opens in any browser, with no network.",
    "*.csv": "Tags and their flows, datasets, and the edges between datasets and between columns.",
    "events.jsonl": "The OpenLineage events from which all else was made.",
    "SHA256SUMS": "Checksums of the other files. Verify them with: sha256sum -c SHA256SUMS",
}


def report(selection: Selection) -> Iterator[str]:
    style = (resources.files(__package__) / "report.css").read_text(encoding="utf-8")
    yield (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta http-equiv="Content-Security-Policy"'
        " content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        f"<title>Lineage report</title>\n<style>\n{style}</style>\n<h1>Lineage report</h1>\n"
        f"<p>{html.escape(_scope(selection))}</p>\n"
    )
    for tag, flow in selection.tag_flows.items():
        hops = selection.hops(flow)
        header = ["Dataset", "Column", "Form", "Certainty", "Owners"]
        yield from _table(f"Where data tagged {tag} is", header, _places(selection, flow))
        rows = ([_place(a), b.job, _place(b), b.exposure.value, _certainty(b)] for a, b in hops)
        header = ["From", "Through", "To", "Arrives", "Certainty"]
        yield from _table(f"How data tagged {tag} gets there", header, rows)
    yield from _table("Gaps", ["Job", "What is not known"], _gaps(selection))
    yield from _table(
        "Jobs",
        ["Job", "Type", "Owners", "Code", "Last heard"],
        (
            [
                job.id,
                "streaming" if job.streaming else "batch",
                ", ".join(job.owners) or "no owner",
                _code(job.source_code),
                _time(job.last_heard) + (" (stale)" if job.stale else ""),
            ]
            for job in selection.jobs
        ),
    )
    yield from _table(
        "Datasets",
        ["Dataset", "Owners", "Tags"],
        (
            [
                str(d.id) + " (declared)" * d.declared + " (dropped)" * d.dropped,
                ", ".join(d.owners) or "no owner",
                ", ".join(tag_text(t) + (f" ({t.column})" if t.column else "") for t in d.tags),
            ]
            for d in selection.datasets
            if not d.id.is_job_local
        ),
    )
    yield from _table(
        "Runs",
        ["Job", "Run", "State", "Started", "Ended", "Code", "Failure"],
        (
            [
                r.job,
                r.id,
                r.state,
                _time(r.started),
                _time(r.ended),
                _code(r.source_code),
                r.failure,
            ]
            for r in selection.runs()
        ),
    )
    yield from _table("Terms", ["Term", "Meaning"], _WORDS.items())
    yield from _table("Files beside this report", ["File", "Content"], _FILES.items())


def _scope(selection: Selection) -> str:
    snapshot = selection.snapshot
    since = f" from {_time(snapshot.since)}" if snapshot.since else ""
    end = _time(snapshot.at or snapshot.last_event_time())
    filters = [f"{kind} {', '.join(names)}" for kind, names in selection.filters.items() if names]
    return (
        f"Lineage recorded{since}{end and ' up to '}{end}, for {'; '.join(filters) or 'every job'}."
        " A job that ran without reporting its lineage is not in it. Times are in UTC."
    )


def _places(selection: Selection, flow: TagFlow) -> Iterator[list[object]]:
    selected = {dataset.id for dataset in selection.datasets}
    places = [
        *((s, "tagged here") for s in flow.steps if s.parent is None and s.dataset in selected),
        *((s, s.exposure.value) for s in arrivals(step for _, step in selection.hops(flow))),
        *((s, f"{s.exposure.value}, from an earlier version of {s.job}") for s in flow.earlier),
    ]
    owners = selection.snapshot.owners({step.dataset for step, _ in places})
    for step, form in places:
        owner = ", ".join(owners.get(step.dataset, ())) or "no owner"
        yield [label(step.dataset), step.part, form, step.job and _certainty(step), owner]


def _gaps(selection: Selection) -> Iterator[list[object]]:
    snapshot, jobs = selection.snapshot, {job.id for job in selection.jobs}
    for dataset, job in snapshot.readers_without_flows(d.id for d in selection.datasets):
        if job in jobs:
            yield [job, f"it reads {label(dataset)} into no known output"]
    for gap in coverage_gaps(snapshot, selection.jobs, selection.links):
        yield [gap.job, gap.message]


def _certainty(step: Step) -> str:
    return ("upper bound" if step.upper_bound else "exact") + ", declared" * step.declared


def _place(step: Step) -> str:
    return f"{label(step.dataset)} ({step.part})"


def _code(code: SourceCode | None) -> str:
    return f"{code.path or code.url} {code.commit or '(no commit)'}" if code else "unknown"


def _time(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S}" if time else ""


def _table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    def row(tag: str, cells: Sequence[object]) -> str:
        texts = (html.escape(str(cell or "")) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>\n"

    yield f"<h2>{html.escape(title)}</h2>\n"
    if body := "".join(row("td", cells) for cells in rows):
        yield f"<table>\n<thead>{row('th', header)}</thead>\n{body}</table>\n"
    else:
        yield "<p>None.</p>\n"
