"""A job with shuffles, state, timers and windows, against a model that knows nothing of probes."""

import itertools
import json
import random
from collections import Counter

import pytest
from pyflink.common import Time, Types
from pyflink.datastream import KeyedProcessFunction, OutputTag, ProcessWindowFunction
from pyflink.datastream.state import ListStateDescriptor
from pyflink.datastream.window import TumblingEventTimeWindows

import flink_lineage
from flink_lineage import Tracing, settings
from flink_lineage.analysis.spans.span_index import open_spans
from flink_lineage.analysis.spans.traces import TraceNotFound, find_trace
from flink_lineage.span_format.keys import Sample
from tests.support.flink import completed_jobs, line_sink, stream_env, written_lines
from tests.tracing.support import by_value, label, timestamped, totals

by_value(__name__)

_random = random.Random(5)
ORDERS = [
    {"id": n, "user": f"u{_random.randrange(9)}", "amount": _random.randrange(60), "ts": n * 6}
    for n in range(150)
]


def split(order):
    return [{**order, "part": part} for part in range(order["amount"] % 3)]


class Review(KeyedProcessFunction):
    def open(self, context):
        self.waiting = context.get_list_state(ListStateDescriptor("w", Types.PICKLED_BYTE_ARRAY()))

    def process_element(self, order, context):
        if order["amount"] >= 50:
            yield OutputTag("large"), order
        elif order["amount"] >= 35:
            self.waiting.add(order)
            context.timer_service().register_event_time_timer(999)
        else:
            order["amount"] += 100
            yield order

    def on_timer(self, timestamp, context):
        yield from self.waiting.get()


class Total(ProcessWindowFunction):
    def process(self, user, context, orders):
        yield {"user": user, "total": sum(order["amount"] for order in orders)}


def run(folder, tracing, mode):
    options = {"parallelism.default": "4", "python.execution-mode": mode}
    env = flink_lineage.wrap(
        stream_env(options), tracing=tracing, disabled=not tracing, job_name="orders"
    )
    texts = env.from_collection([json.dumps(order) for order in ORDERS], Types.STRING())
    orders = timestamped(texts.map(json.loads).name("parse"))
    parts = orders.filter(lambda order: order["amount"] % 7).name("valid").flat_map(split)
    reviewed = parts.name("split").key_by(lambda o: o["user"]).process(Review()).name("review")
    windows = reviewed.key_by(lambda order: order["user"], Types.STRING()).window(
        TumblingEventTimeWindows.of(Time.milliseconds(500))
    )
    sums = windows.process(Total()).name("total").map(json.dumps, Types.STRING()).name("dump")
    large = reviewed.get_side_output(OutputTag("large")).map(json.dumps, Types.STRING())
    sums.union(large.name("alert")).sink_to(line_sink(folder))
    env.execute()
    return written_lines(folder)


def model(order):
    """The order's spans, and which follows which."""
    parts, amount = order["amount"] % 3, order["amount"]
    steps = [("parse emitted", 1)]
    if amount % 7 == 0:
        steps += [("valid dropped", 1)]
    elif not parts:
        steps += [("valid emitted", 1), ("split dropped", 1)]
    else:
        steps += [("valid emitted", 1), ("split emitted +part", 1)]
        if amount >= 50:
            steps += [("review side_output", parts), ("alert emitted", parts)]
        else:
            waits = [("review held", parts), ("review(timer) emitted", 1)]
            steps += waits if amount >= 35 else [("review emitted ~amount", parts)]
            steps += [("total held", parts), ("total(window) emitted", 1), ("dump emitted", 1)]
    names = [name for name, _ in steps]
    return Counter(dict(steps)), set(itertools.pairwise(names))


def window_of(order):
    return (500, 1_000) if order["amount"] >= 35 or order["ts"] >= 500 else (0, 500)


def described(span):
    changes = {f" +{name}" for output in span.outputs for name in output.added}
    changes |= {f" ~{name}" for output in span.outputs for name in output.changed}
    return label(span) + "".join(sorted(changes))


def traced_keys(home):
    """The orders that have a trace, once each trace has been checked against the model."""
    found = set()
    with open_spans(home) as index:
        for order in ORDERS:
            try:
                trace = find_trace(index, settings.load({"home": home}), str(order["id"]))
            except TraceNotFound:
                continue
            hops = list(trace.hops())
            spans = Counter(described(hop.span) for hop in hops)
            links = {(described(a.span), described(b.span)) for a in hops for b in a.next}
            assert (spans, links) == model(order), order
            assert (len(trace.roots), trace.incomplete) == (1, [])
            assert not any(hop.inferred for hop in hops)
            assert all(hop.released_by for hop in hops if hop.span.outcome == "held")
            assert {hop.span.window for hop in hops} <= {None, window_of(order)}
            found.add(order["id"])
    return found


@pytest.fixture(scope="module")
def plain_output(tmp_path_factory):
    return run(tmp_path_factory.mktemp("plain"), None, "thread")


@pytest.mark.parametrize("mode", ["process", "thread"])
def test_at_rate_one_every_trace_equals_the_models(home, tmp_path, plain_output, mode):
    assert run(tmp_path / "out", Tracing(1, "id"), mode) == plain_output
    assert traced_keys(home) == {order["id"] for order in ORDERS}
    (job,) = completed_jobs(home)
    with open_spans(home) as index:
        places = index.query("SELECT DISTINCT operator, name FROM sites")
    assert set(places) == {(o.id, o.name) for o in job.operators if o.function}


@pytest.mark.core
def test_at_a_lower_rate_sampled_traces_are_whole_and_counts_exact(home, tmp_path, plain_output):
    assert run(tmp_path / "out", Tracing(0.2, "id", always=[1]), "thread") == plain_output
    sampled = {order["id"] for order in ORDERS if Sample(0.2).has(str(order["id"]))}
    assert 20 < len(sampled) < 40
    assert traced_keys(home) == sampled | {1}
    everything, counted = sum((model(order)[0] for order in ORDERS), Counter()), totals(home)
    assert counted["parse"].records_in == counted["parse"].records_out == len(ORDERS)
    assert counted["valid"].dropped == everything["valid dropped"]
    assert counted["split"].dropped == everything["split dropped"]
    assert counted["review"].held == everything["review held"]
    assert counted["total"].records_in == everything["total held"]
    assert counted["dump"].records_out + counted["alert"].records_out == len(plain_output)
