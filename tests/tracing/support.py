"""Reading what tracing wrote, and running probes without Flink."""

import json
import pickle
import sys
import threading
import uuid
from dataclasses import replace
from types import SimpleNamespace

import cloudpickle
from pyflink.common import Duration, WatermarkStrategy
from pyflink.common.serialization import SimpleStringSchema
from pyflink.common.watermark_strategy import TimestampAssigner
from pyflink.datastream.connectors.base import Sink
from pyflink.datastream.connectors.kafka import KafkaRecordSerializationSchema, KafkaSink
from pyflink.java_gateway import get_gateway

from flink_lineage import settings
from flink_lineage.analysis.spans.span_index import open_spans
from flink_lineage.analysis.spans.span_totals import drops
from flink_lineage.analysis.spans.traces import find_trace
from flink_lineage.span_format import secret
from flink_lineage.span_format.records import COUNTS, SPAN
from flink_lineage.tracing.plan import Plan, Site
from flink_lineage.tracing.shipping import with_probe

SECRET = b"a secret for the tests"


def by_value(module_name):
    """Workers in thread mode and on a cluster cannot import the tests."""
    cloudpickle.register_pickle_by_value(sys.modules[module_name])


by_value(__name__)


class Timestamp(TimestampAssigner):
    def extract_timestamp(self, record, _):
        return record["ts"]


def timestamped(stream):
    """No record is late: the only watermark that matters is the last."""
    strategy = WatermarkStrategy.for_bounded_out_of_orderness(Duration.of_days(1))
    return stream.assign_timestamps_and_watermarks(strategy.with_timestamp_assigner(Timestamp()))


def discard(stream):
    sinks = get_gateway().jvm.org.apache.flink.streaming.api.functions.sink.v2
    stream.sink_to(Sink(sinks.DiscardingSink()))


def kafka_sink(broker, topic):
    as_text = KafkaRecordSerializationSchema.builder().set_topic(topic)
    as_text.set_value_serialization_schema(SimpleStringSchema())
    sink = KafkaSink.builder().set_bootstrap_servers(broker.address)
    return sink.set_record_serializer(as_text.build()).build()


def keep_secret(home):
    """Not in a variable: a JVM that starts now would hand that on to later tests' workers."""
    home.mkdir(exist_ok=True)
    (home / secret.FILE_NAME).write_bytes(SECRET)


def text_of(folder):
    return "".join(file.read_text() for file in sorted(folder.glob("*.jsonl")))


def lines(folder, kind=SPAN):
    return [line for line in map(json.loads, text_of(folder).splitlines()) if kind in line]


def last_counts(folder):
    return max(lines(folder, COUNTS), key=lambda counts: counts["time"])


def trace(home, key, *locations):
    with open_spans(home, locations) as index:
        return find_trace(index, settings.load({"home": home}), str(key))


def totals(home, *locations):
    with open_spans(home, locations) as index:
        return {each.name: each for each in drops(index)}


def label(span):
    trigger = "" if span.trigger == "record" else f"({span.trigger})"
    return f"{span.name}{trigger} {span.outcome}"


def path(found):
    return [label(hop.span) for hop in found.hops()]


PLAN = Plan(
    job="shop/orders",
    run="",
    secret=SECRET,
    rate=1,
    key=("id",),
    always=frozenset(),
    values=False,
    field_names=frozenset({"id", "amount", "tax"}),
    personal=frozenset(),
    spans_per_second=1_000_000,
    max_span_bytes=4_096,
    max_folder_bytes=10**9,
    kafka={},
)
CONTEXT = SimpleNamespace(
    get_index_of_this_subtask=int, get_attempt_number=int, get_metrics_group=lambda: None
)


def run_probe(sink, function, records, *, wait=True, **plan):
    """What `function(record)` emits for each record, from behind a probe that was shipped."""
    site = Site({"operator": "op", "name": "step", "kind": "process"}, sink)
    plain = cloudpickle.dumps(SimpleNamespace(process_element=lambda record, _: function(record)))
    probed = pickle.loads(with_probe(plain, replace(PLAN, run=str(uuid.uuid4()), **plan), site))
    before = set(threading.enumerate())
    probed.open(CONTEXT)
    writers = [t for t in set(threading.enumerate()) - before if t.name == "flink-lineage-spans"]
    try:
        return [output for record in records for output in probed.process_element(record, None)]
    finally:
        probed.close()
        for thread in writers if wait else ():  # a task that ends does not wait for its sink
            thread.join()


def stop_with_savepoint(client, folder):
    formats = get_gateway().jvm.org.apache.flink.core.execution.SavepointFormatType
    return client._j_job_client.stopWithSavepoint(False, str(folder), formats.CANONICAL).get()
