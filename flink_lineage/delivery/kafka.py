"""OpenLineage's `kafka` transport, on kafka-python. The stock one needs a C library."""

import contextlib
import json
from collections.abc import Iterator

from kafka import KafkaProducer
from kafka import errors as kafka_errors

from flink_lineage.delivery.destination import (
    ConfigurationError,
    Rejected,
    Unavailable,
    mute_libraries,
)
from flink_lineage.events.encode import to_text
from flink_lineage.events.facets import Json
from flink_lineage.kafka_client import TIMEOUT_MS, client_arguments
from flink_lineage.kafka_topic import TopicError, partitions, topic_names

_REJECTIONS = (
    kafka_errors.MessageSizeTooLargeError,
    kafka_errors.RecordListTooLargeError,
    kafka_errors.InvalidRecordError,
)


def topics_on(properties: Json) -> set[str]:
    """Asks the brokers that a job's own connection properties name."""
    mute_libraries()
    try:
        arguments = client_arguments(properties)
        # The other mechanisms would look for credentials that the job did not name.
        if not arguments.get("sasl_mechanism", "PLAIN").startswith(("PLAIN", "SCRAM")):
            raise ValueError("this SASL mechanism is not supported")
        return topic_names(arguments)
    except (TopicError, ValueError) as error:
        raise Unavailable(str(error)) from error


class Kafka:
    def __init__(self, config: Json) -> None:
        try:
            self.arguments = client_arguments(
                config.get("config") or config.get("properties") or {}
            )
        except ValueError as error:
            raise ConfigurationError(str(error)) from None
        if not (topic := config.get("topic") or config.get("topicName")):
            raise ConfigurationError("the kafka transport needs a topic")
        self._topic = str(topic)
        self._key = config.get("messageKey") or config.get("message_key")
        self._producer: KafkaProducer | None = None
        self._offsets: dict[int, int] = {}
        self.name = f"kafka://{self.arguments['bootstrap_servers'][0]}/{self._topic}"

    def send(self, document: Json) -> None:
        # OpenLineage's own key. It keeps a run's events in one partition, and so in order.
        parent = document["run"]["facets"].get("parent", {})
        job = parent.get("root", parent).get("job", document["job"])
        key = str(self._key or f"run:{job['namespace']}/{job['name']}")
        try:
            self._producer = self._producer or self._connect()
            sent = self._producer.send(self._topic, to_text(document).encode(), key.encode())
            sent.get(timeout=3 * TIMEOUT_MS / 1000)
        except Exception as error:
            self._disconnect()  # a producer that has failed once fails later records too
            kind = Rejected if isinstance(error, _REJECTIONS) else Unavailable
            raise kind(type(error).__name__) from error

    def _connect(self) -> KafkaProducer:
        producer = KafkaProducer(
            **self.arguments,
            max_block_ms=TIMEOUT_MS,
            request_timeout_ms=TIMEOUT_MS,
            delivery_timeout_ms=2 * TIMEOUT_MS,
            max_request_size=100_000_000,  # the broker knows its own limit
        )
        producer._unregister_cleanup()  # its exit hook would add a second to the job's exit
        return producer

    def _disconnect(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            with contextlib.suppress(kafka_errors.KafkaError):
                producer.close(timeout=1)

    def read_new(self) -> Iterator[Json]:
        """The events in the topic that this object has not yet given."""
        try:
            with partitions(self._topic, self.arguments) as found:
                for partition in found:
                    for values, offset in partition.read(self._offsets.get(partition.number, 0)):
                        for value in values:
                            with contextlib.suppress(ValueError):  # others may write anything there
                                yield json.loads(value)
                        self._offsets[partition.number] = offset
        except TopicError as error:
            raise Unavailable(str(error)) from error
