"""Reads where a DataStream source or sink points, from its private fields."""

from collections.abc import Iterator, Mapping

from py4j.java_collections import JavaArray, JavaList, JavaMap, JavaSet

from flink_lineage.flink.jvm.java import (
    Java,
    class_name,
    has_method,
    read_field,
    simple_class_name,
    working_folder,
)
from flink_lineage.model.dataset import DatasetId, Endpoint

_Fields = Mapping[str, str]
"""Option name → dotted field paths, separated by `|`. Releases of a connector differ."""

_FILE_SINK: _Fields = {"path": "bucketsBuilder.basePath"}
_JDBC_OUTPUT: _Fields = {
    "url": "connectionProvider.jdbcOptions.url|outputFormat.connectionProvider.jdbcOptions.url",
    "query": "queryStatement.query|outputFormat.statementExecutorFactory.arg$1",
}
_SEARCH_SINK: _Fields = {
    "hosts": "hosts",
    "index": "emitter.index",
    "index-is-a-field": "emitter.isDynamicIndex",
}
_MONGODB: _Fields = {
    name: f"connectionOptions.{name}" for name in ("uri", "database", "collection")
}
# `setHost` makes an anonymous builder, which keeps its arguments in these fields.
_CASSANDRA: _Fields = {
    "query": "insertQuery",
    "host": "builder.val$host",
    "port": "builder.val$port",
}

_KNOWN: dict[str, tuple[str, _Fields]] = {
    "ContinuousFileMonitoringFunction": ("filesystem", {"path": "path"}),
    "FileSink": ("filesystem", _FILE_SINK),
    "StreamingFileSink": ("filesystem", _FILE_SINK),
    "KafkaSource": (
        "kafka",
        {
            "properties.": "props",
            "topic": "subscriber.topics",
            "topic-partitions": "subscriber.subscribedPartitions",
            "topic-pattern": "subscriber.topicPattern",
        },
    ),
    "KafkaSink": (
        "kafka",
        {
            "properties.": "kafkaProducerConfig",
            "topic": "recordSerializer.topicSelector.topic"
            "|recordSerializer.topicSelector.topicSelector.arg$1",
        },
    ),
    "FlinkKafkaConsumer": (
        "kafka",
        {
            "properties.": "properties",
            "topic": "topicsDescriptor.fixedTopics",
            "topic-pattern": "topicsDescriptor.topicPattern",
        },
    ),
    "FlinkKafkaProducer": ("kafka", {"properties.": "producerConfig", "topic": "defaultTopicId"}),
    "GenericJdbcSinkFunction": ("jdbc", _JDBC_OUTPUT),
    "JdbcSink": ("jdbc", _JDBC_OUTPUT),
    "KinesisStreamsSource": ("kinesis", {"": "sourceConfig.confData", "stream.arn": "streamArn"}),
    "KinesisStreamsSink": (
        "kinesis",
        {"": "kinesisClientProperties", "stream.arn": "streamArn", "stream": "streamName"},
    ),
    "FlinkKinesisConsumer": ("kinesis", {"": "configProps", "stream": "streams"}),
    "KinesisFirehoseSink": (
        "firehose",
        {"": "firehoseClientProperties", "delivery-stream": "deliveryStreamName"},
    ),
    "PulsarSource": (
        "pulsar",
        {
            "": "sourceConfiguration.confData",
            "topics": "subscriber.fullTopicNames",
            "partitions": "subscriber.partitions",
            "topic-pattern": "subscriber.shortenedPattern",
        },
    ),
    "PulsarSink": (
        "pulsar",
        {
            "": "sinkConfiguration.confData",
            "topics": "metadataListener.topics",
            "partitions": "metadataListener.partitions",
        },
    ),
    "ElasticsearchSink": ("elasticsearch", _SEARCH_SINK),
    "OpensearchSink": ("opensearch", _SEARCH_SINK),
    "MongoSource": ("mongodb", _MONGODB),
    "MongoSink": ("mongodb", _MONGODB),
    "CassandraRowSink": ("cassandra", _CASSANDRA),
    "CassandraTupleSink": ("cassandra", _CASSANDRA),
    "NumberSequenceSource": ("sequence", {}),
    "DataGeneratorSource": ("datagen", {}),
    "PrintSink": ("print", {}),
    "PrintSinkFunction": ("print", {}),
    "DiscardingSink": ("blackhole", {}),
    "CollectSinkFunction": ("collect", {}),
    "CollectSinkOperatorFactory": ("collect", {}),
}

NAMED_BY_OPTIONS = {connector for connector, _ in _KNOWN.values()} | {"upsert-kafka"}
"""These need not be asked for their own lineage."""

# Records that are part of the program, such as those of from_collection.
_INLINE = {
    "CollectionInputFormat",
    "FromElementsFunction",
    "ValuesInputFormat",
    "ArrowSourceFunction",
}


def connector_object(j_factory: Java) -> Java:
    """The source, sink, function or format that an operator factory runs."""
    for name in "source", "sink":
        if (j_connector := read_field(j_factory, name)) is not None:
            return j_connector
    j_innermost = j_factory
    for name in "operator", "userFunction", "format":
        if (j_inner := read_field(j_innermost, name)) is None:
            break
        j_innermost = j_inner
    return j_innermost


def endpoints(j_connector: Java) -> Iterator[Endpoint]:
    name = simple_class_name(j_connector)
    if name == "HybridSource":
        for j_entry in read_field(j_connector, "sources"):
            j_source = read_field(j_entry, "factory.source")
            yield from [Endpoint(name)] if j_source is None else endpoints(j_source)
    elif name == "FileSource":
        for j_path in read_field(j_connector, "inputPaths"):
            yield Endpoint("filesystem", {"path": str(j_path)}, working_folder=working_folder())
    elif name in _KNOWN:
        connector, fields = _KNOWN[name]
        options = dict(_options(j_connector, fields))
        yield Endpoint(connector, options, working_folder=working_folder())
    elif name not in _INLINE:
        yield Endpoint(class_name(j_connector), reported=reported_datasets(j_connector))


def reported_datasets(j_connector: Java) -> tuple[DatasetId, ...]:
    """What a `LineageVertexProvider` says of itself."""
    j_vertex = (
        j_connector.getLineageVertex() if has_method(j_connector, "getLineageVertex") else None
    )
    j_datasets = [] if j_vertex is None else j_vertex.datasets() or []
    ids = (DatasetId(j_dataset.namespace(), j_dataset.name()) for j_dataset in j_datasets)
    return tuple(dataset_id for dataset_id in ids if all(dataset_id))


def _options(j_connector: Java, fields: _Fields) -> Iterator[tuple[str, str]]:
    for option, paths in fields.items():
        values = (read_field(j_connector, path) for path in paths.split("|"))
        value = next((value for value in values if value is not None), None)
        if isinstance(value, JavaMap):
            yield from ((option + str(key), str(value[key])) for key in value)
        elif isinstance(value, JavaArray | JavaList | JavaSet):
            yield option, ";".join(map(str, value))
        elif value is not None and _is_value(value):
            yield option, str(value)


def _is_value(value: Java) -> bool:
    """A lambda's first captured argument can be any object, whose text would name nothing."""
    return isinstance(value, str | int) or not str(value).startswith(f"{class_name(value)}@")
