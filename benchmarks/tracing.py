"""What record tracing costs."""

import contextlib
import json
import logging
import os
import pickle
import random
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import orjson
from pyflink.common import Row, Types, WatermarkStrategy
from pyflink.datastream import MapFunction
from pyflink.datastream.connectors.base import Sink
from pyflink.datastream.connectors.number_seq import NumberSequenceSource
from pyflink.java_gateway import get_gateway

import flink_lineage
from benchmarks.measure import Table, alternate, ratios, rounds, seconds, spread
from flink_lineage import Tracing
from flink_lineage.span_format.keys import trace_id
from tests.support.flink import stream_env, table_env

SAMPLED = Tracing(rate=0.001, key="id")
WARM_UP = 10_000
NOTES = {}
"""A local job's functions run in this process, so they can leave their readings here."""


@contextlib.contextmanager
def own_home():
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:  # a worker may linger
        os.environ["FLINK_LINEAGE_HOME"] = home
        yield Path(home)


class Clock(MapFunction):
    """The last function of each job. It leaves out the job's start and end."""

    def __init__(self, last):
        self.last, self.seen = last, 0

    def map(self, record):
        self.seen += 1
        if self.seen == WARM_UP or self.seen == self.last:
            NOTES[self.seen == self.last] = time.perf_counter(), time.process_time()
        return record


class Counted(MapFunction):
    def __init__(self, function):
        self.function = function

    def open(self, context):
        self.counters = [context.get_metrics_group().counter(name) for name in ("in", "out")]

    def map(self, record):
        self.counters[0].inc()
        result = self.function(record)
        self.counters[1].inc()
        return result


def logged(function, record):
    logging.getLogger("records").info("%s", record)
    return function(record)


def discard(stream):
    sinks = get_gateway().jvm.org.apache.flink.streaming.api.functions.sink.v2
    stream.sink_to(Sink(sinks.DiscardingSink()))


def numbers(env, count):
    source = NumberSequenceSource(1, count)
    return env.from_source(source, WatermarkStrategy.no_watermarks(), "numbers", Types.LONG())


def order(number):
    return {"id": number, "shop": number % 100, "amount": number % 977}


def taxed(record):
    return {**record, "tax": record["amount"] // 5}


def same(record):
    return record


def chain(env, count, *, each=same, after_each=same, make=order, change=taxed):
    """Six trivial functions, which PyFlink fuses."""
    stream = numbers(env, count)
    for function in make, None, change, same, change:
        stream = stream.map(each(function)) if function else stream.filter(bool)
        after_each(stream)
    discard(stream.map(Clock(count)))


def first_as_side_output(env, count):
    streams = []
    chain(env, count, after_each=streams.append)
    discard(flink_lineage.spans(streams[0]))


def keyed(env, count):
    by_shop = numbers(env, count).map(order).key_by(lambda record: record["shop"], Types.INT())
    discard(by_shop.reduce(lambda total, record: record).map(Clock(count)))


def windowed(env, count):
    clock = Clock(count - count // 100)  # a window's first record is not reduced
    by_shop = numbers(env, count).map(order).key_by(lambda record: record["shop"], Types.INT())
    discard(by_shop.count_window(100).reduce(lambda total, record: clock.map(record)))


def run(job, count, tracing=None):
    """Microseconds for each record: by the clock, and of the Python worker's CPU."""
    env = flink_lineage.wrap(stream_env(), tracing=tracing)
    job(env, count)
    env.execute("benchmark")
    return [
        (end - start) * 1e6 / (count - WARM_UP)
        for start, end in zip(NOTES[0], NOTES[1], strict=True)
    ]


def compare(count, variants):
    """A row for each variant after the first, against the first in the same round."""
    figures = alternate(count, variants)
    plain = figures.pop(next(iter(variants)))
    for name, runs in figures.items():
        costs = (ratios([r[n] for r in runs], [p[n] for p in plain]) for n in (0, 1))
        yield name, count, spread([p[0] for p in plain], ".1f", " µs"), *map(spread, costs)


COMPARISON = "job", "rounds", "plain, a record", "wall time", "worker CPU"


@own_home()
def fused() -> Table:
    on_rows = partial(chain, make=lambda number: Row(**order(number)), change=same)
    on_texts = partial(chain, make=lambda number: json.dumps(order(number)), change=str.lower)
    run(chain, 5 * WARM_UP, SAMPLED)
    groups = [
        {"": (chain, None), "dicts": (chain, SAMPLED)}
        | {"dicts, with a side output": (first_as_side_output, SAMPLED)},
        {"": (on_rows, None), "Rows": (on_rows, SAMPLED)},
        {"": (on_texts, None), "JSON strings": (on_texts, SAMPLED)},
    ]
    rows = []
    for group in groups:
        variants = {name: partial(run, job, 70_000, how) for name, (job, how) in group.items()}
        rows += compare(rounds(5), variants)
    return Table(COMPARISON, rows)


@own_home()
def stateful() -> Table:
    run(keyed, 2 * WARM_UP, SAMPLED)
    rows = []
    for job in keyed, windowed:
        plain = partial(run, job, 30_000)
        rows += compare(rounds(3), {"": plain, job.__name__: partial(plain, SAMPLED)})
    return Table(COMPARISON, rows)


def usual_ways() -> Table:
    jobs = {
        "": chain,
        "Flink counters, in and out": partial(chain, each=Counted),
        "a sink on each operator": partial(chain, after_each=discard),
        "logging each record": partial(chain, each=lambda function: partial(logged, function)),
    }
    with own_home() as home:
        logger = logging.getLogger("records")
        logger.addHandler(logging.FileHandler(home / "records.log"))
        logger.setLevel(logging.INFO)
        logger.propagate = False
        run(chain, 2 * WARM_UP)
        variants = {name: partial(run, job, 30_000) for name, job in jobs.items()}
        return Table(COMPARISON, list(compare(rounds(3), variants)))


def worker_functions(build, tracing):
    """A job's functions as a worker has them, head first, without running the job."""
    from flink_lineage.flink.probes import python_functions

    pickles = []

    def note(j_operator, wraps, original=python_functions.wrap_functions):
        def noting(wrap, plain):
            pickles.append(wrap(plain) if tracing else plain)
            return plain

        original(j_operator, {n: partial(noting, wrap) for n, wrap in wraps.items()})

    env = flink_lineage.wrap(stream_env(), tracing=tracing or SAMPLED)
    discard(build(numbers(env, 1)))
    original, python_functions.wrap_functions = python_functions.wrap_functions, note
    env.execute("benchmark")
    python_functions.wrap_functions = original
    context = SimpleNamespace(
        get_index_of_this_subtask=int, get_attempt_number=int, get_metrics_group=lambda: None
    )
    functions = [pickle.loads(each) for each in pickles]
    for function in functions:
        function.open(context)
    return [function.process_element for function in functions]


@own_home()
def probes() -> Table:
    def nanoseconds(process, records):
        start = time.perf_counter()
        for record in records:
            for _ in process(record, None):
                pass
        return (time.perf_counter() - start) * 1e9 / len(records)

    def three(stream):
        return stream.map(same).filter(bool).flat_map(lambda record: [record])

    plain, traced = (worker_functions(three, tracing) for tracing in (None, Tracing(0, "id")))
    everything = worker_functions(three, Tracing(1, "id", spans_per_second=10**9, sink="none"))
    known, fresh = [order(7)] * 50_000, [order(number) for number in range(50_000)]
    named = [{"id": f"A-{number}"} for number in range(50_000)]
    as_rows, texts = [Row(**each) for each in fresh], list(map(json.dumps, fresh))
    cases = {
        "map, on a dict whose key the function before it has read": (0, traced, known),
        "filter, the same": (1, traced, known),
        "flat_map, the same": (2, traced, known),
        "map, the same on a Row": (0, traced, as_rows[-1:] * 50_000),
        "map, the same on a JSON string": (0, traced, texts[-1:] * 50_000),
        "map, reading and hashing a number in a dict": (0, traced, fresh),
        "map, the same for a text in a dict": (0, traced, named),
        "map, the same for a number in a Row": (0, traced, as_rows),
        "map, the same for a number in a JSON string": (0, traced, texts),
        "map, on a sampled record": (0, everything, fresh[:2_000]),
    }
    rows = []
    for name, (n, probed, records) in cases.items():
        pair = {"plain": plain[n], "probed": probed[n]}
        times = alternate(
            rounds(15), {k: partial(nanoseconds, f, records) for k, f in pair.items()}
        )
        added = [with_probe - without for without, with_probe in zip(*times.values(), strict=True)]
        rows.append([name, spread(added, "+,.0f", " ns")])
    return Table(["one function", "added to a call"], rows)


@own_home()
def sql() -> Table:
    count = 5_000_000

    def job(taps):
        t_env = flink_lineage.wrap(table_env(), tracing=Tracing(0.001, "id", sql=taps))
        t_env.execute_sql("CREATE TABLE sink (id BIGINT, n BIGINT) WITH ('connector'='blackhole')")
        t_env.execute_sql(
            "CREATE TABLE source (id BIGINT) WITH ('connector' = 'datagen', "
            f"'number-of-rows' = '{count}', 'rows-per-second' = '1000000000')"
        )
        result = t_env.execute_sql("INSERT INTO sink SELECT id, id / 2 FROM source WHERE id <> 0")
        return seconds(result.wait)

    job("*")
    times = alternate(rounds(3), {"plain": partial(job, ()), "tapped": partial(job, "*")})
    added = [
        (tapped - plain) * 1e9 / count / 2 for plain, tapped in zip(*times.values(), strict=True)
    ]
    row = [f"{count:,} rows, two taps", *(spread(t, ".1f", " s") for t in times.values())]
    row.append(spread(added, ".0f", " ns"))
    return Table(["job", "plain", "tapped", "a row at a tap"], [row])


def note_peak(number):
    if number % 1_000_000 == 0:
        NOTES[number] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return order(number)


@own_home()
def memory() -> Table:
    env = flink_lineage.wrap(stream_env(), tracing=SAMPLED)
    discard(numbers(env, 10_000_000).map(note_peak).filter(lambda record: record["shop"] == 0))
    env.execute("benchmark")
    rows = [[f"{n:,}", f"{NOTES[n]:.1f} MiB"] for n in (1_000_000, 5_000_000, 10_000_000)]
    return Table(["records", "the worker's peak memory"], rows)


def write_spans(path, spans, count, secret):
    """A real trace's spans, copied under other keys and times."""
    with path.open("wb") as file:
        for key in range(count // len(spans) + 1):
            trace = trace_id(secret.encode(), str(key))
            ids = {span["id"]: os.urandom(8).hex() for span in spans}
            for span in spans:
                own = {"trace": trace, "id": ids[span["id"]], "parent": ids.get(span.get("parent"))}
                own |= {"time": span["time"] + key, "took_ms": random.expovariate(100)}
                file.write(orjson.dumps(span | own) + b"\n")


def commands() -> Table:
    def command(question, path):
        line = [sys.executable, "-m", "flink_lineage", *question.split(), "--from", path]
        return seconds(partial(subprocess.run, line, check=True, capture_output=True))

    questions = ["trace show 42", "trace list", "trace list --slowest"]
    questions += ["trace list --outcome raised", "trace drops", "metrics --once"]
    os.environ["FLINK_LINEAGE_TRACE_SECRET"] = secret = "the benchmark's own secret"
    with own_home() as home:
        run(chain, 2 * WARM_UP, Tracing(0, "id", always=1, sink=home / "one"))
        lines = [
            line for file in (home / "one").iterdir() for line in file.read_text().splitlines()
        ]
        spans = [span for span in map(json.loads, lines) if "trace" in span]
        columns = []
        for count in 1_000, 1_000_000:
            write_spans(path := home / f"{count}.jsonl", spans, count, secret)
            first = command("trace list", path)
            times = alternate(rounds(3), {each: partial(command, each, path) for each in questions})
            columns.append([f"{first:.2f} s", *(spread(t, ".2f", " s") for t in times.values())])
    names = ["the first command, which indexes", *(f"`{each}`" for each in questions)]
    return Table(
        ["command", "1,000 spans", "1,000,000 spans"], list(zip(names, *columns, strict=True))
    )
