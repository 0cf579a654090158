"""Reads what Kafka holds now. It joins no group and commits no offset."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from flink_lineage.kafka_client import TIMEOUT_MS


class TopicError(Exception):
    """The message is the cause, and quotes no credential."""


class Partition:
    def __init__(self, consumer: Any, partition: Any) -> None:
        self._consumer, self._partition = consumer, partition
        self._start: int = consumer.beginning_offsets([partition])[partition]
        self.end: int = consumer.end_offsets([partition])[partition]
        self.number: int = partition.partition

    def read(self, offset: int = 0) -> Iterator[tuple[list[bytes], int]]:
        """Batches of values from `offset` on, each with the offset that follows it."""
        consumer, partition = self._consumer, self._partition
        consumer.assign([partition])
        consumer.seek(partition, offset := max(offset, self._start))
        while offset < self.end:
            records = consumer.poll(timeout_ms=TIMEOUT_MS).get(partition, [])
            if consumer.position(partition) == offset:
                raise TopicError("it stopped answering")
            offset = consumer.position(partition)
            yield [record.value or b"" for record in records], offset


@contextlib.contextmanager
def partitions(topic: str, arguments: Mapping[str, Any]) -> Iterator[list[Partition]]:
    """Empty where there is no such topic. `arguments` are from `client_arguments`."""
    from kafka import TopicPartition

    with _consumer(arguments) as consumer:
        numbers = sorted(consumer.partitions_for_topic(topic) or ())
        yield [Partition(consumer, TopicPartition(topic, number)) for number in numbers]


def topic_names(arguments: Mapping[str, Any]) -> set[str]:
    with _consumer(arguments) as consumer:
        return set(consumer.topics())


@contextlib.contextmanager
def _consumer(arguments: Mapping[str, Any]) -> Iterator[Any]:
    from kafka import KafkaConsumer
    from kafka.errors import KafkaError

    options = {"allow_auto_create_topics": False, "max_poll_records": 10_000}
    try:
        with contextlib.closing(KafkaConsumer(**arguments, **options)) as consumer:
            yield consumer
    except KafkaError as error:
        raise TopicError(type(error).__name__) from error
