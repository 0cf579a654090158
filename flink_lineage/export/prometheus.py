"""Lineage and tracing as Prometheus metrics. No label holds a key, a value or a run's id."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.samples import Exemplar
from prometheus_client.utils import floatToGoString

from flink_lineage.analysis.spans.span_index import BUCKETS_MS, SpanIndex
from flink_lineage.analysis.spans.span_totals import exact_totals
from flink_lineage.store.records import RunRecord
from flink_lineage.store.snapshot import Snapshot

MOST_OPERATORS, MOST_JOBS = 1_000, 500
"""Past these, the ones that were heard from longest ago are left out."""

_LONGEST_LABEL = 120
_STATES = ("RUNNING", "COMPLETE", "FAIL", "ABORT", "UNKNOWN")
# Prometheus keeps `job` for the target that it scrapes.
_JOB = "flink_job"
_OPERATOR = (_JOB, "operator", "operator_id")
_COUNTERS = {
    "records_in": ("records_in", "Records that a Python function was given."),
    "records_out": ("records_out", "Records that it emitted, side outputs included."),
    "dropped": ("records_dropped", "Records for which it emitted nothing, and cannot have kept."),
    "late": ("records_late", "Records that came too late for their window."),
    "failed": ("records_failed", "Calls that raised."),
    "spans_cut": ("spans_cut", "Spans that the budget left out."),
    "spans_lost": (
        "spans_lost",
        "Spans that went to the log, since their sink was slow or failed.",
    ),
}


def _labels(job: object, name: str, operator: str) -> list[str]:
    return [str(job), name[:_LONGEST_LABEL], operator]


def _gauge(name: str, help: str, value: float) -> Metric:
    return GaugeMetricFamily(f"flink_lineage_{name}", help, value)


def span_metrics(index: SpanIndex) -> Iterator[Metric]:
    totals = exact_totals(index)
    for total, (name, help) in _COUNTERS.items():
        counter = CounterMetricFamily(f"flink_lineage_{name}", help, labels=_OPERATOR)
        for each in totals[:MOST_OPERATORS]:
            counter.add_metric(_labels(each.job, each.name, each.operator), getattr(each, total))
        yield counter
    yield _latency(index)
    omitted = max(len(totals) - MOST_OPERATORS, 0)
    yield _gauge("operators_omitted", "Operators left out to bound the labels.", omitted)
    yield _gauge("span_lines_skipped", "Lines that are torn or damaged.", index.skipped)


def _latency(index: SpanIndex) -> Metric:
    histogram = HistogramMetricFamily(
        "flink_lineage_latency_seconds",
        "Time in a function, for sampled records. An exemplar's trace_id is for `trace show`.",
        labels=_OPERATOR,
    )
    counts: dict[tuple[str, str, str], dict[int, tuple[int, float, Exemplar]]] = defaultdict(dict)
    query = "SELECT job, name, operator, bucket, count, total, time, trace, took FROM latency"
    for *operator, bucket, count, total, time, trace, took in index.query(
        f"{query} ORDER BY time DESC"
    ):
        exemplar = Exemplar({"trace_id": trace[:64]}, took / 1_000, time / 1_000)
        counts[tuple(operator)][bucket] = count, total, exemplar
    bounds = [*(floatToGoString(bound / 1_000) for bound in BUCKETS_MS), "+Inf"]  # type: ignore[no-untyped-call]
    for names, found in itertools.islice(counts.items(), MOST_OPERATORS):
        cells = [found.get(bucket, (0, 0.0, None)) for bucket in range(len(bounds))]
        so_far = itertools.accumulate(count for count, _, _ in cells)
        buckets = list(zip(bounds, so_far, (exemplar for _, _, exemplar in cells), strict=True))
        histogram.add_metric(_labels(*names), buckets, sum(cell[1] for cell in cells) / 1_000)  # type: ignore[arg-type]
    return histogram


def lineage_metrics(snapshot: Snapshot) -> Iterator[Metric]:
    latest = sorted(snapshot.latest_runs().values(), key=lambda run: run.last_heard, reverse=True)
    runs = latest[:MOST_JOBS]
    states = GaugeMetricFamily(
        "flink_lineage_run_state", "1 for the state of a job's latest run.", labels=[_JOB, "state"]
    )
    heard = GaugeMetricFamily(
        "flink_lineage_run_last_event_timestamp_seconds", "Its last event's time.", labels=[_JOB]
    )
    for run in runs:
        heard.add_metric([str(run.job)], run.last_heard.timestamp())
        for state in _STATES:
            states.add_metric([str(run.job), state], run.state == state)
    yield from (states, heard, _flinks_counts(snapshot, runs))
    waiting, rejected = snapshot.undelivered()
    yield _gauge("events_undelivered", "Lineage events that wait for a destination.", waiting)
    yield _gauge("events_rejected", "Lineage events that a destination refused.", rejected)
    yield _gauge("jobs_omitted", "Jobs left out to bound the labels.", len(latest) - len(runs))


def _flinks_counts(snapshot: Snapshot, runs: list[RunRecord]) -> Metric:
    """These cover SQL operators, sources and sinks too, and need no tracing."""
    counter = CounterMetricFamily(
        "flink_lineage_flink_records",
        "Flink's own counts for a running job's operators, as of its last heartbeat.",
        labels=[*_OPERATOR, "direction"],
    )
    events = (snapshot.event(run) for run in runs if run.state == "RUNNING")
    counted = (
        (_labels(event.job.id, operator.name, operator.id), counts)
        for event in events
        if event.run and event.run.progress
        for operator in event.job.operators
        if (counts := event.run.progress.counts.get(operator.id))
    )
    for labels, counts in itertools.islice(counted, MOST_OPERATORS):
        for direction, count in ("in", counts.records_in), ("out", counts.records_out):
            if count is not None:
                counter.add_metric([*labels, direction], count)
    return counter
