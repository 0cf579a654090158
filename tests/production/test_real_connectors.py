"""Flink's real Kafka and JDBC connectors. One physical dataset has one name in all of them."""

import pytest
from pyflink.common import Row, SimpleStringSchema, Types, WatermarkStrategy
from pyflink.datastream.connectors import Sink, jdbc, pulsar
from pyflink.datastream.connectors import kafka as connector
from pyflink.datastream.functions import SinkFunction
from pyflink.java_gateway import get_gateway
from pyflink.table import StreamTableEnvironment
from pyflink.util.java_utils import to_jarray

import flink_lineage
from flink_lineage.connectors.registry import name_datasets
from flink_lineage.flink.graph import stream_connectors
from flink_lineage.model.job import JobId
from tests.support import jars
from tests.support import postgres as database
from tests.support.flink import (
    FLINK,
    completed_jobs,
    ended_runs,
    eventually,
    flows,
    stored_documents,
    stored_runs,
    stream_env,
)
from tests.support.processes import free_port

pytestmark = pytest.mark.core


@pytest.fixture
def env():
    made = flink_lineage.wrap(stream_env())
    made.add_jars(*jars.urls(jars.KAFKA_CONNECTOR, jars.JDBC_CONNECTOR).split(";"))
    return made


def read(env, builder):
    builder.set_value_only_deserializer(SimpleStringSchema())
    builder.set_starting_offsets(connector.KafkaOffsetsInitializer.earliest())
    builder.set_bounded(connector.KafkaOffsetsInitializer.latest())
    return env.from_source(builder.build(), WatermarkStrategy.no_watermarks(), "in")


def write(stream, brokers, choose_topic):
    serializer = connector.KafkaRecordSerializationSchema.builder()
    serializer = choose_topic(serializer.set_value_serialization_schema(SimpleStringSchema()))
    sink = connector.KafkaSink.builder().set_bootstrap_servers(brokers)
    stream.sink_to(sink.set_record_serializer(serializer.build()).build())


def test_kafka(home, env, kafka):
    a, b, c, d = (kafka.topic(name) for name in "abcd")
    kafka.produce(a, ["one"])
    kafka.produce(b, ["two"])
    respelled = f"PLAINTEXT://{kafka.address.replace('127.0.0.1', 'localhost')}, {kafka.address}"

    def source():
        return connector.KafkaSource.builder().set_bootstrap_servers(respelled)

    write(read(env, source().set_topics(a, b)), kafka.address, lambda s: s.set_topic(c))
    by_pattern = read(env, source().set_topic_pattern(f"{a}.*"))
    write(by_pattern, kafka.address, lambda s: s.set_topic_selector(lambda record: b))
    if (
        FLINK == "1.20"
    ):  # PyFlink's partitions need the shaded jar, and these tests have the plain one
        read(env, source().set_topics(b)).print()
    else:
        read(env, source().set_partitions({connector.KafkaTopicPartition(b, 0)})).print()
    env.execute("streams")

    t_env = StreamTableEnvironment.create(env)
    servers = f"'properties.bootstrap.servers' = '{kafka.address}'"
    t_env.execute_sql(f"""
        CREATE TABLE words (word STRING) WITH (
            'connector' = 'kafka', {servers}, 'topic' = '{a};{c}', 'format' = 'raw',
            'scan.startup.mode' = 'earliest-offset', 'scan.bounded.mode' = 'latest-offset')
    """)
    t_env.execute_sql(f"""
        CREATE TABLE counts (word STRING PRIMARY KEY NOT ENFORCED, n BIGINT) WITH (
            'connector' = 'upsert-kafka', {servers}, 'topic' = '{d}',
            'key.format' = 'raw', 'value.format' = 'json')
    """)
    t_env.execute_sql("INSERT INTO counts SELECT word, COUNT(*) FROM words GROUP BY word").wait()
    t_env.execute_sql("DROP TABLE words")  # only a definition: no event

    streams, tables = (run[-1].job for run in ended_runs(home, 2))
    assert flows(streams) == [
        f"{a} > {c}",
        f"{a} > kafka",
        f"{a}.* > kafka",
        f"{b} > {c}",
        f"{b} > print",
    ]
    assert flows(tables) == [f"{a} > {d}", f"{c} > {d}"]
    named = [x.id for x in streams.inputs + streams.outputs[:1] + tables.inputs + tables.outputs]
    assert {dataset.namespace for dataset in named} - {"inmemory://", "unknown://kafka"} == {
        f"kafka://{kafka.address}"
    }
    gaps = {gap.kind: gap.message for gap in streams.gaps}
    assert "topic_pattern" in gaps
    assert "chosen for each record" in gaps["unknown_dataset"]
    assert len(kafka.records(d)) >= 3


def read_by_pattern(env, pattern, properties):
    options = "".join(f", 'properties.{key}' = '{value}'" for key, value in properties.items())
    t_env = StreamTableEnvironment.create(env)
    t_env.execute_sql(
        f"CREATE TABLE a (word STRING) WITH ('connector' = 'kafka', 'topic-pattern' = '{pattern}', "
        f"'format' = 'raw', 'scan.startup.mode' = 'earliest-offset' {options})"
    )
    t_env.execute_sql("CREATE TABLE b (word STRING) WITH ('connector' = 'blackhole')")
    return t_env.execute_sql("INSERT INTO b SELECT * FROM a").get_job_client()


def test_the_topics_of_a_pattern_are_inputs_as_they_appear(home, env, kafka):
    def matched():
        job = stored_runs(home)[0][-1].job if stored_documents(home) else None
        return job and {d.id.name for d in job.inputs if d.matched_by == "region-.*"}

    first, _ = kafka.topic("region"), kafka.topic("not-region")
    flink_lineage.wrap(env, heartbeat=1, owners="growth")
    client = read_by_pattern(env, "region-.*", {"bootstrap.servers": kafka.address})
    eventually(lambda: matched() == {first})
    second = kafka.topic("region")
    eventually(lambda: matched() == {first, second})
    client.cancel()

    job = ended_runs(home)[0][-1].job
    assert {edge.source.name for edge in job.columns} == {"region-.*", first, second}
    assert flows(job) == sorted(f"{topic} > b" for topic in ("region-.*", first, second))
    assert ({d.format for d in job.inputs}, job.annotations.owners) == ({"raw"}, ("growth",))


def test_a_pattern_stays_a_gap_where_no_broker_answers(home, env):
    read_by_pattern(env, "a.*", {"bootstrap.servers": f"127.0.0.1:{free_port()}"}).cancel()

    job = ended_runs(home)[0][-1].job
    assert [dataset.id.name for dataset in job.inputs] == ["a.*"]
    assert ["unknown" in gap.message for gap in job.gaps] == [True]


def test_the_legacy_kafka_consumer_and_producer(home, env, kafka):
    """Flink 2 has dropped them, so there `KafkaSource` stands in."""
    a, b = kafka.topic("a"), kafka.topic("b")
    properties = {"bootstrap.servers": kafka.address, "group.id": "g"}
    if FLINK == "1.20":
        stream = env.add_source(connector.FlinkKafkaConsumer(a, SimpleStringSchema(), properties))
        stream.add_sink(connector.FlinkKafkaProducer(b, SimpleStringSchema(), properties))
        env.execute_async().cancel()
    else:
        source = connector.KafkaSource.builder().set_properties(properties).set_topics(a)
        write(read(env, source), kafka.address, lambda s: s.set_topic(b))
        env.execute()

    ((start, _),) = ended_runs(home)
    assert [(*f.source, *f.target) for f in start.job.flows] == [
        (f"kafka://{kafka.address}", a, f"kafka://{kafka.address}", b)
    ]


def jdbc_sink(sql, url):
    """PyFlink's own JdbcSink.sink calls classes that the connector has since moved."""
    jvm = get_gateway().jvm
    package = jvm.org.apache.flink.connector.jdbc
    options = jdbc.JdbcConnectionOptions.JdbcConnectionOptionsBuilder().with_url(url)
    options = options.with_driver_name("org.postgresql.Driver").with_user_name(database.USER)
    j_options = options.with_password(database.PASSWORD).build()._j_jdbc_connection_options
    j_types = to_jarray(jvm.int, [jvm.java.sql.Types.VARCHAR])
    make = package.internal.RowJdbcOutputFormat._java_lang_class.getDeclaredMethod(
        "createRowJdbcStatementBuilder", to_jarray(jvm.Class, [j_types.getClass()])
    )
    make.setAccessible(True)
    j_statement = make.invoke(None, to_jarray(jvm.Object, [j_types]))
    if FLINK == "1.20":
        return lambda stream: stream.add_sink(
            SinkFunction(package.JdbcSink.sink(sql, j_statement, j_options))
        )
    j_builder = package.core.datastream.sink.JdbcSink.builder().withQueryStatement(sql, j_statement)
    return lambda stream: stream.sink_to(Sink(j_builder.buildAtLeastOnce(j_options)))


def test_jdbc(home, env, postgres):
    postgres.sql(
        "CREATE SCHEMA eu; CREATE TABLE eu.names (name text); CREATE TABLE copies (name text)"
    )
    row = Types.ROW_NAMED(["name"], [Types.STRING()])
    attach = jdbc_sink("INSERT INTO eu.Names (name) VALUES (?)", postgres.jdbc_url())
    attach(env.from_collection([Row("ada")], row))
    env.execute()

    t_env = StreamTableEnvironment.create(env)
    for table, url in (
        ("names", f"{postgres.jdbc_url()}?currentSchema=eu"),
        ("copies", postgres.jdbc_url()),
    ):
        t_env.execute_sql(f"""
            CREATE TABLE {table}_table (name STRING) WITH (
                'connector' = 'jdbc', 'url' = '{url}', 'table-name' = '{table}',
                'username' = '{database.USER}', 'password' = '{database.PASSWORD}')
        """)
    t_env.execute_sql("INSERT INTO copies_table SELECT * FROM names_table").wait()

    stream, table = completed_jobs(home, 2)
    assert postgres.sql("SELECT * FROM copies") == [("ada",)]
    server = f"postgres://127.0.0.1:{postgres.port}"
    assert stream.outputs[0].id == table.inputs[0].id == (server, "postgres.eu.names")
    assert table.outputs[0].id == (server, "postgres.public.copies")


def test_a_connector_that_reports_its_own_lineage(home, env, kafka, monkeypatch):
    monkeypatch.delitem(stream_connectors._KNOWN, "KafkaSource")
    topic = kafka.topic("a")
    read(
        env, connector.KafkaSource.builder().set_bootstrap_servers(kafka.address).set_topics(topic)
    ).print()
    env.execute()

    (job,) = completed_jobs(home)
    assert [dataset.id for dataset in job.inputs] == [(f"kafka://{kafka.address}", topic)]
    assert not job.gaps


if FLINK == "1.20":  # there is no Pulsar connector for Flink 2

    def test_pulsar(env):
        """The connector's objects are read; no job is run."""

        def names(builder):
            j_connector = (
                builder.set_service_url("pulsar://127.0.0.1:1").build().get_java_function()
            )
            (endpoint,) = stream_connectors.endpoints(j_connector)
            return list(map(str, name_datasets(endpoint, JobId("a", "b"), {}).ids))

        env.add_jars(*(jar.as_uri() for jar in jars.fetch(jars.PULSAR_CONNECTOR, transitive=True)))
        source = pulsar.PulsarSource.builder().set_subscription_name("s")
        source.set_topics(["a", "t/n/b-partition-0"]).set_deserialization_schema(
            SimpleStringSchema()
        )
        topics = "pulsar://127.0.0.1:1/persistent://"
        assert names(source) == [f"{topics}public/default/a", f"{topics}t/n/b"]
        sink = pulsar.PulsarSink.builder().set_serialization_schema(SimpleStringSchema())
        assert names(sink.set_topics("c")) == [f"{topics}public/default/c"]
