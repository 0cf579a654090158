import json
import logging
import random

import pytest
from pyflink.common import Duration, Row, Time, Types, WatermarkStrategy
from pyflink.datastream import MapFunction
from pyflink.datastream.connectors.file_system import FileSource, StreamFormat
from pyflink.datastream.state import ValueStateDescriptor
from pyflink.table import StreamTableEnvironment

import flink_lineage
from flink_lineage import Tracing
from flink_lineage.flink.jvm.java import static
from flink_lineage.flink.probes.operator_ids import uid_with_hash
from flink_lineage.span_format.destinations import Topic
from tests.support import jars
from tests.support import postgres as database
from tests.support.flink import ended_runs, eventually, stream_env
from tests.support.processes import command
from tests.tracing.support import (
    by_value,
    discard,
    kafka_sink,
    path,
    stop_with_savepoint,
    totals,
    trace,
)

by_value(__name__)


def test_a_uid_is_found_for_any_operator_id():
    flinks_hash = static(
        "org.apache.flink.streaming.api.graph.StreamGraphHasherV2", "generateUserSpecifiedHash"
    )
    generator = random.Random(3)
    for wanted in [bytes(16), b"\xff" * 16, *(generator.randbytes(16) for _ in range(20))]:
        assert flinks_hash(uid_with_hash(wanted.hex())) == wanted


def test_only_a_python_function_has_spans():
    source = flink_lineage.wrap(stream_env()).from_collection([1])
    with pytest.raises(ValueError, match="takes the stream that a Python function makes"):
        flink_lineage.spans(source)
    with pytest.raises(TypeError, match="takes a DataStream, not str"):
        flink_lineage.spans("parse")


@pytest.mark.parametrize("mode", ["process", "thread"])
def test_spans_leave_a_fused_chain_and_only_as_spans(mode):
    env = stream_env({"python.execution-mode": mode})
    flink_lineage.wrap(env, tracing=Tracing(1, "id", sink="none", exclude="b"))
    first = env.from_collection([{"id": 1}, {"id": 2}]).filter(lambda r: r["id"] == 1).name("a")
    window = first.map(dict).name("b").key_by(lambda r: r["id"]).count_window(1).reduce(max)
    last = window.name("c").map(json.dumps, Types.STRING()).name("d")
    everything = last.union(*map(flink_lineage.spans, (first, window, last)))
    results = [json.loads(text) for text in everything.execute_and_collect()]
    assert [each for each in results if "outcome" not in each] == [{"id": 1}]
    assert {(each["name"], each["outcome"]) for each in results if "outcome" in each} == {
        *(("a", "emitted"), ("a", "dropped"), ("c", "held"), ("c", "emitted"), ("d", "emitted"))
    }


def test_spans_that_no_side_output_can_carry_go_to_the_log(caplog, capsys):
    import pyflink.datastream as api

    class LookUp(api.AsyncFunction):
        async def async_invoke(self, record):
            return [record]

    env = flink_lineage.wrap(stream_env(), tracing=Tracing(1, "id", sink="none"))
    looked_up = api.AsyncDataStream.unordered_wait(
        env.from_collection([{"id": 0}]), LookUp(), Time.seconds(9)
    )
    divided = looked_up.name("look up").rebalance().map(lambda r: 1 / r["id"]).name("divide")
    discard(flink_lineage.spans(looked_up).union(flink_lineage.spans(divided)))
    logging.getLogger("flink_lineage.spans").addHandler(caplog.handler)  # PyFlink clears the root's
    with pytest.raises(Exception, match="ZeroDivisionError"):
        env.execute()
    logging.getLogger("flink_lineage.spans").removeHandler(caplog.handler)
    spans = [json.loads(each) for each in caplog.messages if '"outcome"' in each]
    assert {(each["name"], each["outcome"]) for each in spans} == {
        *(("look up", "emitted"), ("divide", "raised"))
    }
    assert "its spans go to the TaskManagers' logs" in capsys.readouterr().err


def test_spans_reach_kafka_and_postgresql_through_flinks_own_sinks(home, kafka, postgres):
    topic = kafka.topic("spans")
    postgres.sql("CREATE TABLE spans (id TEXT, body TEXT)")
    env = stream_env()
    env.add_jars(*jars.urls(jars.KAFKA_CONNECTOR, jars.JDBC_CONNECTOR).split(";"))
    flink_lineage.wrap(env, tracing=Tracing(1, "id", sink="none"))
    parsed = env.from_collection(['{"id": 1}', '{"id": 2}']).map(json.loads).name("parse")
    odd = parsed.filter(lambda record: record["id"] % 2).name("odd")
    discard(odd.map(json.dumps).name("dump"))

    flink_lineage.spans(odd).sink_to(kafka_sink(kafka, topic))

    t_env = StreamTableEnvironment.create(env)
    t_env.execute_sql(f"""CREATE TABLE spans (id STRING, body STRING) WITH (
        'connector' = 'jdbc', 'url' = '{postgres.jdbc_url()}', 'table-name' = 'spans',
        'username' = '{database.USER}', 'password' = '{database.PASSWORD}')""")
    rows = flink_lineage.spans(parsed).map(
        lambda line: Row(json.loads(line)["id"], line), Types.ROW([Types.STRING()] * 2)
    )
    inserts = t_env.create_statement_set().add_insert("spans", t_env.from_data_stream(rows))
    inserts.attach_as_datastream()
    env.execute()

    in_kafka = Topic(kafka.address, topic)
    assert [path(trace(home, key, in_kafka)) for key in (1, 2)] == [
        ["odd emitted"],
        ["odd dropped"],
    ]
    told = command("trace", "list", "--from", in_kafka).stderr
    assert "a side output has no spans of records that raised" in told
    odd_totals = totals(home, in_kafka)["odd"]
    assert (odd_totals.lost_share, odd_totals.exact) == (0.5, False)
    query = "SELECT body::jsonb ->> 'name', count(*) FROM spans GROUP BY 1"
    assert postgres.sql(query) == [("parse", 2)]
    operators = ended_runs(home)[0][0].job.operators
    assert len({o.flink_id for o in operators if o.name in ("parse", "odd", "dump")}) == 1


class Count(MapFunction):
    def __init__(self, file):
        self.file = file

    def open(self, context):
        self.count = context.get_state(ValueStateDescriptor("count", Types.INT()))

    def map(self, record):
        self.count.update((self.count.value() or 0) + 1)
        with open(self.file, "a") as file:
            file.write(str(self.count.value()))
        return record


@pytest.mark.core
def test_savepoints_restore_both_ways_without_any_uid(home, tmp_path):
    inbox, counts = tmp_path / "in", tmp_path / "counts"
    inbox.mkdir()
    counts.touch()

    def run(number, savepoint, tracing=None):
        (inbox / str(number)).write_text(f'{{"id": {number}}}\n')
        restore = {"execution.state-recovery.path": savepoint} if savepoint else {}
        env = stream_env({"python.execution-mode": "thread", **restore})
        flink_lineage.wrap(env, tracing=tracing, job_name="count")
        files = FileSource.for_record_stream_format(StreamFormat.text_line_format(), str(inbox))
        source = files.monitor_continuously(Duration.of_millis(200)).build()
        parsed = env.from_source(source, WatermarkStrategy.no_watermarks(), "in").map(json.loads)
        if tracing:
            discard(flink_lineage.spans(parsed).map(len))
        discard(parsed.rebalance().map(dict).key_by(lambda _: 0).map(Count(counts)))
        client = env.execute_async()
        eventually(lambda: len(counts.read_text()) >= number)
        return stop_with_savepoint(client, tmp_path)

    run(3, run(2, run(1, None), Tracing(1, "id")))
    assert counts.read_text() == "123"
    assert path(trace(home, 2)) == ["Map emitted"] * 3
    plain, traced, _ = ({o.flink_id for o in run[0].job.operators} for run in ended_runs(home, 3))
    assert plain < traced
