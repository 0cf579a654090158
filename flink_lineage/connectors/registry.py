"""Finds the function that names a connector's datasets."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from flink_lineage.connectors import catalogs, databases, document_stores, files, messaging
from flink_lineage.connectors.hosts import UnknownName, aliased, server, split_parameters
from flink_lineage.guard import guarded
from flink_lineage.model.dataset import JOB_LOCAL, DatasetId, Endpoint
from flink_lineage.model.job import Gap, JobId

Namer = Callable[[Endpoint], Iterable[tuple[str, str] | Gap]]

namers: dict[str, Namer] = {
    "filesystem": files.filesystem,
    "kafka": messaging.kafka,
    "upsert-kafka": messaging.kafka,
    "pulsar": messaging.pulsar,
    "upsert-pulsar": messaging.pulsar,
    "kinesis": messaging.kinesis,
    "kinesis-legacy": messaging.kinesis,
    "firehose": messaging.kinesis,
    "jdbc": databases.jdbc,
    "postgres-cdc": databases.change_data_capture,
    "mysql-cdc": databases.change_data_capture,
    "sqlserver-cdc": databases.change_data_capture,
    "oracle-cdc": databases.change_data_capture,
    "elasticsearch": document_stores.search_index,
    "elasticsearch-6": document_stores.search_index,
    "elasticsearch-7": document_stores.search_index,
    "elasticsearch-8": document_stores.search_index,
    "opensearch": document_stores.search_index,
    "opensearch-2": document_stores.search_index,
    "mongodb": document_stores.mongodb,
    "mongodb-cdc": document_stores.mongodb,
    "cassandra": document_stores.cassandra,
    "iceberg": catalogs.iceberg,
    "paimon": catalogs.lake_table,
    "hudi": catalogs.lake_table,
    "hive": catalogs.hive,
}

_JOB_LOCAL = {"print", "blackhole", "datagen", "faker", "collect", "sequence"}
# from_elements and from_pandas pass the program's own records through temporary files.
_INLINE = {"python-input-format", "python-arrow-source", "datastream_source"}
_UNKNOWN = "unknown://"


@dataclass(frozen=True)
class Named:
    ids: tuple[DatasetId, ...] = ()
    gaps: tuple[Gap, ...] = ()


def connector_of(endpoint: Endpoint) -> str | None:
    return endpoint.connector or endpoint.catalog_options.get("type")


def is_placeholder(dataset: DatasetId) -> bool:
    """Whether the name is one job's own, and so says nothing about where data lives."""
    return dataset.is_job_local or dataset.namespace.startswith(_UNKNOWN)


def name_datasets(endpoint: Endpoint, job: JobId, aliases: Mapping[str, str]) -> Named:
    """What cannot be named is named after `job`, so that it joins no unrelated job."""
    connector = connector_of(endpoint) or "table"
    short_name = connector.rpartition(".")[2]
    label = endpoint.table.table if endpoint.table else short_name
    if connector in _INLINE:
        return Named()
    if connector in _JOB_LOCAL:
        return Named((DatasetId(JOB_LOCAL, f"{job}/{label}"),))

    reason = "flink-lineage does not know this connector"
    for similar in difflib.get_close_matches(connector, [*namers, *_JOB_LOCAL], 1, 0.8):
        reason += f". Did you mean {similar}?"
    own = namers.get(connector) or namers.get(short_name)
    for namer in filter(None, [own, _as_reported if endpoint.reported else None]):
        reason = "the function that names it failed"
        with guarded(f"name a dataset of the connector {connector}"):
            try:
                return _gather(namer(endpoint), aliases)
            except UnknownName as error:
                reason = str(error)

    kind = re.sub(r"[^\w.-]", "_", connector, flags=re.A)
    if catalogs.is_owned(endpoint) and endpoint.table:  # it is the same table in every job
        namespace = f"{kind.lower()}://{_catalog_host(endpoint)}"
        dataset = DatasetId(namespace, ".".join(endpoint.table[1:]))
    else:
        dataset = DatasetId(_UNKNOWN + kind, f"{job}/{label}")
    gap = Gap("unknown_dataset", f"not identified: {reason}", dataset=dataset)
    return Named((dataset,), (gap,))


def _gather(found: Iterable[tuple[str, str] | Gap], aliases: Mapping[str, str]) -> Named:
    ids, gaps = [], []
    for item in found:
        if isinstance(item, Gap):
            gaps.append(replace(item, dataset=item.dataset and aliased(item.dataset, aliases)))
        elif isinstance(item, tuple) and all(isinstance(part, str) and part for part in item):
            ids.append(aliased(DatasetId(*item), aliases))
    if not ids:
        raise UnknownName("the function that names it gave no (namespace, name) pair")
    return Named(tuple(ids), tuple(gaps))


def _as_reported(endpoint: Endpoint) -> Iterator[DatasetId]:
    """A connector can report its whole connection string as its namespace."""
    for namespace, name in endpoint.reported:
        yield DatasetId(split_parameters(namespace)[0].partition(";")[0], name)


def _catalog_host(endpoint: Endpoint) -> str:
    options = endpoint.catalog_options
    try:
        return server(options.get("uri") or options.get("bootstrap.servers") or "")
    except UnknownName:
        return re.sub(r"[^\w.-]", "_", endpoint.table.catalog if endpoint.table else "", flags=re.A)
