"""Elasticsearch, OpenSearch, MongoDB and Cassandra."""

import re
from collections.abc import Iterator

from flink_lineage.connectors.hosts import UnknownName, required, server, split_parameters
from flink_lineage.model.dataset import DatasetId, Endpoint
from flink_lineage.model.job import Gap


def search_index(endpoint: Endpoint) -> Iterator[DatasetId | Gap]:
    scheme = (endpoint.connector or "").partition("-")[0]
    namespace = f"{scheme}://{server(required(endpoint.options, 'hosts'), 9200)}"
    index = endpoint.options.get("index")
    if not index or endpoint.options.get("index-is-a-field") == "True":
        raise UnknownName(f"its index on {namespace} is chosen for each record")
    dataset = DatasetId(namespace, index)
    yield dataset
    if "{" in index:
        yield Gap("index_pattern", "the index is chosen for each record", dataset=dataset)


def mongodb(endpoint: Endpoint) -> Iterator[DatasetId]:
    options = endpoint.options
    uri = required(options, "uri", "hosts")
    by_dns = uri.startswith("mongodb+srv") or options.get("scheme") == "mongodb+srv"
    hosts = split_parameters(uri)[0].split("://", 1)[-1].partition("/")[0]
    name = f"{required(options, 'database')}.{required(options, 'collection')}"
    yield DatasetId(f"mongodb://{server(hosts, None if by_dns else 27017)}", name)


def cassandra(endpoint: Endpoint) -> Iterator[DatasetId]:
    options = endpoint.options
    written = re.match(
        r'\s*(?:INSERT\s+INTO|UPDATE)\s+([\w"]+\.[\w"]+)', options.get("query", ""), re.I
    )
    if written:
        name = written[1].replace('"', "")
    else:
        name = f"{required(options, 'keyspace')}.{required(options, 'table')}"
    port = re.fullmatch(r"\d{1,5}", options.get("port", "9042"))
    hosts = server(required(options, "hosts", "host"), int(port[0]) if port else None)
    yield DatasetId(f"cassandra://{hosts}", name)
