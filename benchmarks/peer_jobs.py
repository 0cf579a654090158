"""The jobs on which flink-lineage and OpenLineage's Flink listener are compared.

`peer_jobs.py NAME` runs one. The variable BENCH holds its servers and Flink options, as JSON.
"""

import contextlib
import json
import os
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

from pyflink.common import Configuration, Encoder, JobStatus, SimpleStringSchema, Types
from pyflink.common import WatermarkStrategy as Watermarks
from pyflink.datastream import StreamExecutionEnvironment
from pyflink.datastream.connectors import kafka
from pyflink.datastream.connectors.file_system import FileSink, FileSource, StreamFormat
from pyflink.table import StreamTableEnvironment

BENCH = json.loads(os.environ.get("BENCH", "{}"))
ORDER = "id INT, amount INT"


class Case(NamedTuple):
    build: Callable
    edges: list[tuple[str, str]]
    last_state: str


CASES: dict[str, Case] = {}


def case(edges, last_state="COMPLETE"):
    """Registers a job with what is true of it."""

    def register(build):
        pairs = [tuple(edge.split(" > ")) for edge in edges.split(", ")]
        CASES[build.__name__] = Case(build, pairs, last_state)

    return register


def copy_topics(env, subscribe, target, function=str.upper):
    source = subscribe(kafka.KafkaSource.builder().set_bootstrap_servers(BENCH["kafka"]))
    source.set_value_only_deserializer(SimpleStringSchema())
    source.set_bounded(kafka.KafkaOffsetsInitializer.latest())
    records = kafka.KafkaRecordSerializationSchema.builder().set_topic(target)
    records.set_value_serialization_schema(SimpleStringSchema())
    sink = kafka.KafkaSink.builder().set_bootstrap_servers(BENCH["kafka"])
    lines = env.from_source(source.build(), Watermarks.no_watermarks(), "in")
    lines.map(function, Types.STRING()).sink_to(sink.set_record_serializer(records.build()).build())
    env.execute()


def topic(name, *, bounded=True):
    return {
        "connector": "kafka",
        "topic": name,
        "properties.bootstrap.servers": BENCH["kafka"],
        "format": "json",
        "scan.startup.mode": "earliest-offset",
        "scan.bounded.mode": "latest-offset" if bounded else "unbounded",
    }


def file(name):
    return {"connector": "filesystem", "path": f"{BENCH['folder']}/{name}", "format": "json"}


def database(name):
    return {"connector": "jdbc", "table-name": name, **BENCH["jdbc"]}


def tables(env, **definitions):
    t_env = StreamTableEnvironment.create(env)
    for name, (columns, options) in definitions.items():
        listed = ", ".join(f"'{key}' = '{value}'" for key, value in options.items())
        t_env.execute_sql(f"CREATE TABLE {name} ({columns}) WITH ({listed})")
    return t_env


@case("orders.json > upper")
def datastream_files(env):
    lines = StreamFormat.text_line_format()
    source = FileSource.for_record_stream_format(lines, file("orders.json")["path"]).build()
    sink = FileSink.for_row_format(file("upper")["path"], Encoder.simple_string_encoder()).build()
    stream = env.from_source(source, Watermarks.no_watermarks(), "in")
    stream.map(str.upper, Types.STRING()).sink_to(sink)
    env.execute()


@case("orders > copies")
def datastream_kafka(env):
    copy_topics(env, lambda source: source.set_topics("orders"), "copies")


@case("orders > copies, orders-eu > copies")
def topic_pattern(env):
    copy_topics(env, lambda source: source.set_topic_pattern("orders.*"), "copies")


@case("orders.json > doubled")
def sql_files(env):
    t_env = tables(env, a=(ORDER, file("orders.json")), b=(ORDER, file("doubled")))
    t_env.execute_sql("INSERT INTO b SELECT id, 2 * amount FROM a").wait()


@case("orders > totals")
def kafka_to_jdbc(env):
    keyed = f"{ORDER}, PRIMARY KEY (id) NOT ENFORCED"
    t_env = tables(env, a=(ORDER, topic("orders")), b=(keyed, database("totals")))
    t_env.execute_sql("INSERT INTO b SELECT id, SUM(amount) FROM a GROUP BY id").wait()


@case("orders > named, customers > named")
def lookup_join(env):
    t_env = tables(
        env,
        a=(f"{ORDER}, seen AS PROCTIME()", topic("orders")),
        b=("id INT, name STRING", database("customers")),
        c=("name STRING, amount INT", topic("named")),
    )
    lookup = "JOIN b FOR SYSTEM_TIME AS OF a.seen ON a.id = b.id"
    t_env.execute_sql(f"INSERT INTO c SELECT name, amount FROM a {lookup}").wait()


@case("orders > copies, refunds > refunded")
def statement_set(env):
    names = "orders", "copies", "refunds", "refunded"
    both = tables(env, **{name: (ORDER, topic(name)) for name in names}).create_statement_set()
    both.add_insert_sql("INSERT INTO copies SELECT * FROM orders")
    both.add_insert_sql("INSERT INTO refunded SELECT * FROM refunds")
    both.execute().wait()


@case("orders > copies")
def table_and_stream(env):
    t_env = tables(env, a=(ORDER, topic("orders")), b=(ORDER, topic("copies")))
    large = t_env.to_data_stream(t_env.from_path("a")).filter(lambda row: row.amount > 1)
    t_env.from_data_stream(large).execute_insert("b").wait()


@case("orders > copies", "FAIL")
def failure(env):
    with contextlib.suppress(Exception):
        copy_topics(env, lambda source: source.set_topics("orders"), "copies", int)


@case("orders > copies", "ABORT")
def cancel(env):
    t_env = tables(env, a=(ORDER, topic("orders", bounded=False)), b=(ORDER, topic("copies")))
    client = t_env.execute_sql("INSERT INTO b SELECT * FROM a").get_job_client()
    while client.get_job_status().result() != JobStatus.RUNNING:
        time.sleep(0.02)
    client.cancel().result()
    with contextlib.suppress(Exception):
        client.get_job_execution_result().result()


@case("orders > copies")
def detached(env):
    t_env = tables(env, a=(ORDER, topic("orders")), b=(ORDER, topic("copies")))
    t_env.execute_sql("INSERT INTO b SELECT * FROM a")


if __name__ == "__main__":
    options = Configuration()
    for key, value in {"pipeline.name": sys.argv[1], **BENCH["options"]}.items():
        options.set_string(key, value)
    if BENCH["wrap"]:
        import flink_lineage

        made = flink_lineage.wrap(StreamExecutionEnvironment.get_execution_environment(options))
    else:
        made = StreamExecutionEnvironment.get_execution_environment(options)
    CASES[sys.argv[1]].build(made)
