"""A traced exactly-once job beside its plain twin, while all around them is killed in turn.

SOAK_MINUTES sets how long it runs. With `-s` it prints what it measured.
"""

import contextlib
import itertools
import json
import os
import statistics
import sys
import threading
import time
from collections import Counter, defaultdict

import psutil
import pytest
from kafka import KafkaProducer
from kafka.errors import KafkaError

from flink_lineage.events.decode import decode, event_time
from tests.support import jars
from tests.support.cluster import FLINK_HOME, Cluster
from tests.support.flink import eventually
from tests.support.kafka import Broker
from tests.support.processes import Server, command, write_script

SECONDS = 60 * float(os.environ.get("SOAK_MINUTES", 1))
HEARTBEAT = 2

JOB = """
    import json, sys
    from pyflink.common import SimpleStringSchema, Types, WatermarkStrategy
    from pyflink.datastream import KeyedProcessFunction, StreamExecutionEnvironment
    from pyflink.datastream.connectors import DeliveryGuarantee, kafka
    from pyflink.datastream.state import ValueStateDescriptor

    class Total(KeyedProcessFunction):  # PyFlink's reduce() loses its state at every restart
        def open(self, context):
            self.total = context.get_state(ValueStateDescriptor("total", Types.LONG()))

        def process_element(self, order, context):
            self.total.update((self.total.value() or 0) + order["amount"])
            yield {**order, "amount": self.total.value()}

    name, brokers, orders, totals = sys.argv[1:]
    env = StreamExecutionEnvironment.get_execution_environment()
    if name == "traced":
        import flink_lineage
        sink = f"kafka://{brokers}/spans"
        flink_lineage.wrap(env, tracing=flink_lineage.Tracing(rate=0.02, key="id", sink=sink))

    source = kafka.KafkaSource.builder().set_bootstrap_servers(brokers).set_topics(orders)
    source.set_value_only_deserializer(SimpleStringSchema())
    records = kafka.KafkaRecordSerializationSchema.builder().set_topic(totals)
    records.set_value_serialization_schema(SimpleStringSchema())
    sink = kafka.KafkaSink.builder().set_bootstrap_servers(brokers)
    sink.set_record_serializer(records.build()).set_transactional_id_prefix(name)
    sink.set_delivery_guarantee(DeliveryGuarantee.EXACTLY_ONCE)
    sink.set_property("transaction.timeout.ms", "600000")
    (
        env.from_source(source.build(), WatermarkStrategy.no_watermarks(), "orders")
        .map(json.loads)
        .filter(lambda order: order["id"] % 5)
        .key_by(lambda order: order["id"] % 100)
        .process(Total())
        .map(json.dumps, Types.STRING())
        .sink_to(sink.build())
    )
    env.execute(name)
"""
OPTIONS = {
    "execution.checkpointing.interval": "2s",
    "restart-strategy.type": "fixed-delay",
    "restart-strategy.fixed-delay.attempts": 1000,
    "heartbeat.interval": "1s",
}


def running_totals(orders):
    sums = Counter()
    for order in map(json.loads, orders):
        if order["id"] % 5:
            sums[order["id"] % 100] += order["amount"]
            yield json.dumps({**order, "amount": sums[order["id"] % 100]})


def values(broker, topic):
    return [record.value.decode() for record in broker.records(topic)]


@contextlib.contextmanager
def feeding(broker, topic):
    """Some 200 orders a second, whenever the broker is there."""
    numbers, done = itertools.count(), threading.Event()

    def feed():
        while not done.wait(0.5):
            orders = [{"id": n, "amount": n % 7} for n in itertools.islice(numbers, 100)]
            with contextlib.suppress(KafkaError):
                producer = KafkaProducer(bootstrap_servers=broker.address, max_block_ms=2000)
                with contextlib.closing(producer):
                    for order in orders:
                        producer.send(topic, json.dumps(order).encode())

    thread = threading.Thread(target=feed)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def python_processes(server):
    root = psutil.Process(server.process.pid)
    return [p for p in [root, *root.children(recursive=True)] if p.name().startswith("python")]


def sample(samples, servers):
    for name, server in servers.items():
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in python_processes(server):
                megabytes = process.memory_info().rss / 2**20
                samples[name, process.pid].append((megabytes, process.num_threads()))


def quarters(series):
    """Median memory and threads in the second quarter and in the last. The first is warm-up."""
    size = len(series) // 4
    parts = series[size : 2 * size], series[-size:]
    return [[statistics.median(column) for column in zip(*part, strict=True)] for part in parts]


def in_order_once(events):
    return list(dict.fromkeys((e["eventType"], e["eventTime"]) for e in events))


@pytest.mark.timeout(SECONDS + 600)
def test_output_and_events_survive_and_nothing_grows(tmp_path, backend):
    script, logged = write_script(tmp_path / "job.py", JOB), tmp_path / "events.jsonl"
    cluster = Cluster(tmp_path, {**OPTIONS, "execution.checkpointing.dir": tmp_path.as_uri()})
    with contextlib.ExitStack() as stack:
        broker = stack.enter_context(Broker(tmp_path))
        worker = stack.enter_context(cluster.task_manager())
        stack.enter_context(cluster.job_manager())
        orders, events, *totals = map(broker.topic, ["orders", "events", "plain", "traced"])
        transports = [
            {"type": "file", "log_file_path": str(logged), "append": True},  # which never fails
            {"type": "http", "url": backend.url},
            {"type": "kafka", "topic": events, "config": {"bootstrap.servers": broker.address}},
        ]
        env = {
            "OPENLINEAGE__TRANSPORT": json.dumps({"type": "composite", "transports": transports}),
            "FLINK_LINEAGE_HEARTBEAT": str(HEARTBEAT),
        }
        job = [f"-C{jars.urls(jars.KAFKA_CONNECTOR)}", "-py", script]
        attached = ["bash", FLINK_HOME / "bin" / "flink", "run", *job, "traced", broker.address]
        driver = Server(
            [*attached, orders, totals[1]], tmp_path / "driver.log", env=cluster.env | env
        )
        stack.enter_context(driver)
        cluster.submit("-d", *job, "plain", broker.address, orders, totals[0])
        watch = [sys.executable, "-m", "flink_lineage", "watch", cluster.address, "--interval", 2]
        watcher = stack.enter_context(Server(watch, tmp_path / "watch.log", env=env))

        samples = defaultdict(list)

        def pass_time(seconds):
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                sample(samples, {"driver": driver, "watch": watcher, "worker": worker})
                time.sleep(0.5)

        with feeding(broker, orders):
            eventually(lambda: all(values(broker, topic) for topic in totals), 180)
            victims = [worker, broker, backend] * max(1, round(SECONDS / 600))
            for victim in victims:
                victim.stop()
                pass_time(0.15 * SECONDS / len(victims))
                victim.start()
                pass_time(0.35 * SECONDS / len(victims))
            pass_time(0.5 * SECONDS)

        expected = list(running_totals(values(broker, orders)))
        eventually(lambda: all(len(values(broker, t)) >= len(expected) for t in totals), 240)
        assert [values(broker, topic) for topic in totals] == [expected, expected]

        watcher.stop()
        cluster.cancel(decode(backend.events[0]).run.flink_job_id)
        driver.process.wait(60)
        assert command("flush", "--wait", 30, env=env).returncode == 0
        made = [json.loads(line) for line in logged.read_text().splitlines()]
        assert in_order_once(backend.events) == in_order_once(made)
        assert in_order_once(map(json.loads, values(broker, events))) == in_order_once(made)
        spans = len(values(broker, "spans"))

    states = [event["eventType"] for event in made]
    assert states == ["START", *["RUNNING"] * (len(made) - 2), "ABORT"]
    pauses = [b - a for a, b in itertools.pairwise(map(event_time, made))]
    assert 0 < min(pauses).total_seconds() <= max(pauses).total_seconds() < 30
    assert any(run.progress and run.progress.restarts for run in (decode(e).run for e in made))
    assert spans > 0.02 * len(expected)
    print(f"\n{len(expected):,} records, {len(made):,} events, {spans:,} spans")
    lasting = {
        key: quarters(series) for key, series in samples.items() if len(series) > SECONDS / 2
    }
    assert {name for name, _ in lasting} == {"driver", "watch", "worker"}
    for (name, _), ((memory, threads), (last_memory, last_threads)) in lasting.items():
        print(f"{name}: {memory:.0f} to {last_memory:.0f} MB, {threads} to {last_threads} threads")
        assert last_memory < memory + 10
        assert last_threads <= threads + 2
    for server in driver, watcher, worker:
        assert "flink-lineage: internal error" not in server.log.read_text()
