"""A job with lineage is the same job."""

import pytest
from pyflink.common import Duration, Types, WatermarkStrategy
from pyflink.datastream import KeyedProcessFunction
from pyflink.datastream.connectors.file_system import FileSource, StreamFormat
from pyflink.datastream.state import ValueStateDescriptor
from pyflink.java_gateway import get_gateway
from pyflink.table import StreamTableEnvironment

import flink_lineage
from flink_lineage.flink.hook.tap import Tap
from tests.support.flink import (
    FLINK,
    completed_jobs,
    create_file_table,
    eventually,
    line_sink,
    stream_env,
    table_env,
)

pytestmark = pytest.mark.core


class Count(KeyedProcessFunction):
    def __init__(self, log):
        self.log = log

    def open(self, runtime_context):
        self.seen = runtime_context.get_state(ValueStateDescriptor("seen", Types.INT()))

    def process_element(self, value, ctx):
        self.seen.update((self.seen.value() or 0) + 1)
        with open(self.log, "a") as log:
            print(self.seen.value(), file=log)
        yield value


def test_a_savepoint_restores_both_ways(tmp_path):
    (tmp_path / "in").mkdir()
    log = tmp_path / "log"
    log.touch()
    savepoint = {}
    for number, wrapped in enumerate([False, True, False], 1):
        env = stream_env({**savepoint, "python.fn-execution.bundle.time": "50"})
        if wrapped:
            flink_lineage.wrap(env)
        source = FileSource.for_record_stream_format(
            StreamFormat.text_line_format(), str(tmp_path / "in")
        )
        source = source.monitor_continuously(Duration.of_millis(100)).build()
        lines = env.from_source(source, WatermarkStrategy.no_watermarks(), "in", Types.STRING())
        lines.map(str.upper).key_by(lambda line: line).process(Count(str(log))).print()  # no uids
        (tmp_path / "in" / str(number)).write_text("same key\n")
        client = env.execute_async()
        eventually(lambda: len(log.read_text().split()) == number)  # noqa: B023
        # PyFlink's own stop_with_savepoint calls a method that Flink 2 has dropped.
        form = get_gateway().jvm.org.apache.flink.core.execution.SavepointFormatType.CANONICAL
        path = client._j_job_client.stopWithSavepoint(False, tmp_path.as_uri(), form).get()
        savepoint = {"execution.state-recovery.path": path}

    assert log.read_text().split() == ["1", "2", "3"]


def test_reading_leaves_the_graph_as_it_was(home, tmp_path, monkeypatch):
    def snapshot(j_graph):
        if FLINK == "1.20":  # only Flink 2 sends the graph itself
            return j_graph.getStreamingPlanAsJSON()
        serialize = get_gateway().jvm.org.apache.flink.util.InstantiationUtil.serializeObject
        factories = [serialize(j.getOperatorFactory()) for j in j_graph.getStreamNodes().toArray()]
        return len(serialize(j_graph)), factories  # an emptied map remembers its capacity

    def compare(tap, j_graph, j_configuration):
        before = snapshot(j_graph)
        follower = submitting(tap, j_graph, j_configuration)
        same.append(snapshot(j_graph) == before)
        return follower

    same, submitting = [], Tap.submitting
    monkeypatch.setattr(Tap, "submitting", compare)
    (tmp_path / "a").write_text("1,ada\n")
    env = flink_lineage.wrap(stream_env())
    t_env = StreamTableEnvironment.create(env)
    create_file_table(t_env, "people", tmp_path / "a")
    names = t_env.to_data_stream(t_env.sql_query("SELECT name FROM people"))
    names.map(str, Types.STRING()).sink_to(line_sink(tmp_path / "b"))
    env.execute()

    assert same == [True]


def test_the_users_calls_stay_on_their_java_thread(home, tmp_path):
    """`add_jars` and Flink's planner both keep state on that one thread."""
    (tmp_path / "a").write_text("1,ada\n")
    current_thread = get_gateway().jvm.java.lang.Thread.currentThread
    threads = {current_thread().getName()}
    t_env = flink_lineage.wrap(table_env(), heartbeat=1)
    create_file_table(t_env, "people", tmp_path / "a")
    create_file_table(t_env, "copy", tmp_path / "b")
    client = t_env.execute_sql("INSERT INTO `copy` SELECT * FROM people").get_job_client()
    result = client.get_job_execution_result()
    while not result.done():
        threads.add(current_thread().getName())

    assert len(threads) == 1


@pytest.mark.guarded_errors
@pytest.mark.parametrize(
    ("broken", "job_name"),
    [
        ("flink.graph.stream_graph.StreamGraph.read", "kept"),
        ("flink.tables.table_context.read_writes", "kept"),
        ("runtime.describing.describe.add_columns", "kept"),
        ("runtime.describing.describe.user_operators", "undescribed"),
    ],
)
def test_our_own_crash_costs_only_detail(home, tmp_path, monkeypatch, capfd, broken, job_name):
    def crash(*_):
        raise RuntimeError("password=hunter2")

    (tmp_path / "a").write_text("1,ada\n")
    t_env = flink_lineage.wrap(table_env(), job_name="kept")
    monkeypatch.setattr(f"flink_lineage.{broken}", crash)
    create_file_table(t_env, "people", tmp_path / "a")
    for _ in range(2):
        assert [tuple(row) for row in t_env.execute_sql("SELECT * FROM people").collect()] == [
            (1, "ada")
        ]

    for job in completed_jobs(home, 2):
        assert job.id.name.endswith(job_name)
        assert "internal_error" in [gap.kind for gap in job.gaps]
    said = capfd.readouterr().err
    assert said.count("internal error") == 1
    assert "hunter2" not in said
