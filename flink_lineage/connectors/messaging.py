"""Kafka, Pulsar and Kinesis."""

import re
from collections.abc import Iterator

from flink_lineage.connectors.hosts import UnknownName, required, server, split_list
from flink_lineage.model.dataset import DatasetId, Endpoint
from flink_lineage.model.job import Gap


def _pattern(namespace: str, pattern: str) -> Iterator[DatasetId | Gap]:
    dataset = DatasetId(namespace, pattern)
    yield dataset
    yield Gap(
        "topic_pattern", "this is a pattern; the topics that match it are unknown", dataset=dataset
    )


def kafka(endpoint: Endpoint) -> Iterator[DatasetId | Gap]:
    options = endpoint.options
    namespace = "kafka://" + server(required(options, "properties.bootstrap.servers"), 9092)
    if pattern := options.get("topic-pattern"):
        yield from _pattern(namespace, pattern)
        return
    partitions = split_list(options.get("topic-partitions", ""))
    topics = split_list(options.get("topic", "")) or [p.rpartition("-")[0] for p in partitions]
    if not topics:
        raise UnknownName(f"its topic on {namespace} is chosen for each record")
    yield from (DatasetId(namespace, topic) for topic in sorted(set(topics)))


def pulsar(endpoint: Endpoint) -> Iterator[DatasetId | Gap]:
    options = endpoint.options
    url = required(options, "service-url", "pulsar.client.serviceUrl")
    namespace = "pulsar://" + server(url, 6651 if url.lower().startswith("pulsar+ssl") else 6650)
    if pattern := options.get("topic-pattern"):
        yield from _pattern(namespace, pattern)
        return
    topics = split_list(";".join(options.get(key, "") for key in ("topics", "topic", "partitions")))
    if not topics:
        raise UnknownName(f"its topic on {namespace} is chosen for each record")
    for topic in topics:
        kind, _, name = topic.rpartition("://")
        name = re.sub(r"-partition-\d+$", "", name if "/" in name else f"public/default/{name}")
        yield DatasetId(namespace, f"{kind or 'persistent'}://{name}")


def kinesis(endpoint: Endpoint) -> Iterator[DatasetId]:
    """Named by the service's host, as OpenLineage's Spark integration does."""
    options = endpoint.options
    service = "firehose" if endpoint.connector == "firehose" else "kinesis"
    for stream in split_list(required(options, "stream.arn", "stream", "delivery-stream")):
        arn = re.fullmatch(r"arn:[\w-]+:\w+:([\w-]+):\d+:\w+/(.+)", stream)
        if address := options.get("aws.endpoint"):
            host = server(address)
        else:
            region = arn[1] if arn else required(options, "aws.region")
            host = f"{service}.{region.lower()}.amazonaws.com"
        yield DatasetId(f"{service}://{host}", arn[2] if arn else stream)
