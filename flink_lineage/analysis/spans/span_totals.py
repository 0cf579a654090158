"""How many records each operator took in, passed on and lost."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from flink_lineage.analysis.spans.span_index import SpanIndex
from flink_lineage.analysis.spans.span_lines import decode_counts, decode_span
from flink_lineage.span_format.records import TOTALS, Counts, Place, Totals


@dataclass(frozen=True)
class OperatorTotals(Totals):
    job: str
    operator: str
    name: str
    function: str | None
    file: str | None
    line: int | None
    time: float
    """When it was last heard from."""
    exact: bool
    """False where there are only spans to count, as in a side output."""

    @property
    def lost_share(self) -> float:
        return (self.dropped + self.late + self.failed) / max(self.records_in, 1)


def latest_runs(index: SpanIndex) -> dict[str, str]:
    """By job, the latest heard first."""
    rows = index.query("SELECT job, run, max(latest) FROM sites GROUP BY job ORDER BY 3 DESC")
    return {job: run for job, run, _ in rows}


def counts_of(index: SpanIndex, runs: Iterable[str] | None = None) -> list[Counts]:
    """The last line of each attempt of each subtask, the latest first."""
    bodies = index.column(
        "SELECT body FROM counts WHERE ?1 IS NULL OR run IN (SELECT value FROM json_each(?1))"
        " ORDER BY time DESC",
        None if runs is None else json.dumps(list(runs)),
    )
    return list(map(decode_counts, bodies))


def exact_totals(index: SpanIndex, runs: Iterable[str] | None = None) -> list[OperatorTotals]:
    """Over subtasks and attempts, so a replayed record counts again. The latest heard first."""
    groups: dict[tuple[str, ...], list[Counts]] = defaultdict(list)
    for counts in counts_of(index, runs):
        groups[counts.job, counts.operator, counts.name].append(counts)
    return [
        _totals(group[0], {n: sum(getattr(c, n) for c in group) for n in TOTALS}, exact=True)
        for group in groups.values()
    ]


def drops(index: SpanIndex, job: str = "") -> list[OperatorTotals]:
    """For each job's latest run, its operators: those that lose the greatest share first."""
    runs = [run for name, run in latest_runs(index).items() if job.lower() in name.lower()]
    totals = exact_totals(index, runs) + _sampled_totals(index, runs)
    counted = [each for each in totals if each.records_in]
    return sorted(counted, key=lambda each: (each.job, -each.lost_share, each.name))


def _sampled_totals(index: SpanIndex, runs: list[str]) -> list[OperatorTotals]:
    """For the operators of which there are no counts."""
    uncounted = index.column(
        "SELECT site FROM sites WHERE run IN (SELECT value FROM json_each(?))"
        " AND (run, operator) NOT IN (SELECT run, operator FROM counts)",
        json.dumps(runs),
    )
    if not uncounted:
        return []
    tallies, last_rows = defaultdict[int, Counter[str]](Counter), dict[int, int]()
    for site, outcome, count, emitted, row in index.query(
        "SELECT site, outcome, count(*), total(emitted), max(row) FROM spans"
        " WHERE is_record AND site IN (SELECT value FROM json_each(?)) GROUP BY 1, 2",
        json.dumps(uncounted),
    ):
        tallies[site].update(records_in=count, records_out=int(emitted))
        tallies[site]["failed" if outcome == "raised" else outcome] += count
        last_rows[site] = max(row, last_rows.get(site, 0))
    return [
        _totals(decode_span(body), tallies[site], exact=False)
        for site, row in last_rows.items()
        for body in index.column("SELECT body FROM bodies WHERE row = ?", row)
    ]


def _totals(place: Place, sums: Mapping[str, int], *, exact: bool) -> OperatorTotals:
    totals = {name: sums[name] for name in TOTALS}
    return OperatorTotals(
        place.job,
        place.operator,
        place.name,
        place.function,
        place.file,
        place.line,
        place.time,
        exact,
        **totals,
    )
