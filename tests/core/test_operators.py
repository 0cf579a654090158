"""The operator graph, checked against Flink's own job graph."""

import inspect

import pytest
from pyflink import datastream
from pyflink.common import Time, Types, WatermarkStrategy
from pyflink.common.watermark_strategy import TimestampAssigner
from pyflink.datastream import CoMapFunction, OutputTag, ProcessFunction
from pyflink.datastream.window import TumblingEventTimeWindows

import flink_lineage
from flink_lineage.runtime.session import Session
from tests.support.flink import FLINK, completed_jobs, create_file_table, stream_env, table_env

pytestmark = pytest.mark.core

ODD = OutputTag("odd", Types.INT())


class Split(ProcessFunction):
    def process_element(self, value, ctx):
        yield (ODD, value) if value % 2 else value


class ByValue(TimestampAssigner):
    def extract_timestamp(self, value, record_timestamp):
        return value


class Either(CoMapFunction):
    def map1(self, value):
        return value

    map2 = map1


def double(value):
    return value * 2


def build(env):
    numbers = env.from_collection([1, 2, 3, 4], Types.INT()).name("numbers")
    timed = numbers.assign_timestamps_and_watermarks(
        WatermarkStrategy.for_monotonous_timestamps().with_timestamp_assigner(ByValue())
    )
    split = timed.process(Split(), Types.INT()).name("split").uid("split")
    doubled = split.map(double, Types.INT()).name("twice, really").uid("head")
    kept = doubled.filter(lambda n: n > 0).uid("inner")
    windows = kept.key_by(lambda n: n % 2).window(TumblingEventTimeWindows.of(Time.seconds(1)))
    sums = windows.reduce(max, output_type=Types.INT()).name("largest").set_parallelism(2)
    both = sums.connect(split.get_side_output(ODD).rebalance()).map(Either(), Types.INT())
    both.name("either").print().name("out")


def flink_ids(j_graph):
    """Each operator's id with its task's, as Flink itself assigns them."""
    return {
        str(j_pair.getGeneratedOperatorID()): str(j_vertex.getID())
        for j_vertex in j_graph.getJobGraph().getVerticesAsArray()
        for j_pair in j_vertex.getOperatorIDs()
    }


@pytest.mark.parametrize("mode", ["process", "thread"])
def test_the_users_operators(home, mode):
    plain = stream_env({"python.execution-mode": mode})
    build(plain)
    expected_ids = flink_ids(plain._generate_stream_graph(clear_transformations=True))
    env = flink_lineage.wrap(stream_env({"python.execution-mode": mode}))
    build(env)
    env.execute()

    (job,) = completed_jobs(home)
    by_name = {operator.name: operator for operator in job.operators}
    assert [(o.name, o.kind, o.uid, o.parallelism, o.keyed) for o in job.operators] == [
        ("numbers", "source", None, 1, False),
        ("Timestamps/Watermarks", "watermarks", None, 1, False),
        ("split", "process", "split", 1, False),
        ("twice, really", "map", "head", 1, False),
        ("Filter", "filter", "inner", 1, False),
        ("largest", "window", None, 2, True),
        ("either", "co_map", None, 1, False),
        ("out", "sink", None, 1, False),
    ]
    label = {operator.id: operator.name for operator in job.operators}
    assert {
        (label[e.source], label[e.target], e.partitioner, e.side_output) for e in job.edges
    } == {
        ("numbers", "Timestamps/Watermarks", "FORWARD", None),
        ("Timestamps/Watermarks", "split", "FORWARD", None),
        ("split", "twice, really", "FORWARD", None),
        ("twice, really", "Filter", "FORWARD", None),
        ("Filter", "largest", "HASH", None),
        ("largest", "either", "REBALANCE", None),
        ("split", "either", "REBALANCE", "odd"),
        ("either", "out", "FORWARD", None),
    }
    assert all(expected_ids[o.flink_id] == o.chain for o in job.operators)
    assert by_name["twice, really"].flink_id == by_name["Filter"].flink_id

    source, first_line = inspect.getsourcelines(build)
    line_of = {
        word: first_line + n
        for n, text in enumerate(source)
        for word in ("n > 0", "reduce(max")
        if word in text
    }
    functions = {name: operator.function for name, operator in by_name.items() if operator.function}
    assert {name: (function.name, function.line) for name, function in functions.items()} == {
        "split": ("Split", Split.process_element.__code__.co_firstlineno),
        "twice, really": ("double", double.__code__.co_firstlineno),
        "Filter": ("<lambda>", line_of["n > 0"]),
        "largest": ("max", line_of["reduce(max"]),
        "either": ("Either", Either.map1.__code__.co_firstlineno),
    }
    assert {function.file for function in functions.values()} == {__file__}


@pytest.mark.parametrize("mode", ["streaming", "batch"])
def test_sql_operators(home, tmp_path, mode, monkeypatch):
    graphs, submitting = [], Session.submitting
    monkeypatch.setattr(
        Session, "submitting", lambda *given: graphs.append(given[-1]) or submitting(*given)
    )
    (tmp_path / "a").write_text("1,ada\n")
    t_env = flink_lineage.wrap(table_env(mode))
    create_file_table(t_env, "people", tmp_path / "a")
    t_env.execute_sql(
        "CREATE TABLE counts (name STRING, n BIGINT) WITH ('connector' = 'blackhole')"
    )
    t_env.execute_sql(
        "INSERT INTO counts SELECT name, COUNT(*) FROM people WHERE name <> 'O''Neil' GROUP BY name"
    ).wait()

    (job,) = completed_jobs(home)
    assert [(o.name, o.kind) for o in (job.operators[0], job.operators[-1])] == [
        ("people", "source"),
        ("counts", "sink"),
    ]
    assert "Calc(select=[name], where=[(name <> '***')])" in [o.description for o in job.operators]
    assert [o.kind for o in job.operators if o.keyed] == (
        ["group_aggregate"] if mode == "streaming" else []
    )
    assert "HASH" in [edge.partitioner for edge in job.edges]
    expected_ids = flink_ids(graphs[0])
    assert all(expected_ids[o.flink_id] == o.chain for o in job.operators)


def test_an_async_function(home):
    if not hasattr(datastream, "AsyncDataStream"):
        assert FLINK == "1.20"
        return

    class LookUp(datastream.AsyncFunction):
        async def async_invoke(self, value):
            return [value]

    numbers = flink_lineage.wrap(stream_env()).from_collection([1], Types.INT())
    datastream.AsyncDataStream.unordered_wait(numbers, LookUp(), Time.seconds(9)).print()
    numbers.get_execution_environment().execute()

    (job,) = completed_jobs(home)
    (found,) = (operator for operator in job.operators if operator.function)
    assert (found.kind, found.function.name, found.stateful) == ("async", "LookUp", True)
