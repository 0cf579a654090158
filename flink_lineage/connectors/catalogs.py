"""Tables that a catalog keeps: Iceberg, Paimon, Hudi and Hive."""

from collections.abc import Iterator

from flink_lineage.connectors.files import file_dataset
from flink_lineage.connectors.hosts import UnknownName, required, server
from flink_lineage.model.dataset import DatasetId, Endpoint, TableName
from flink_lineage.model.job import Gap


def is_owned(endpoint: Endpoint) -> bool:
    """Whether its catalog keeps the table's data, and not just a definition of it."""
    kind = endpoint.catalog_options.get("type")
    return kind is not None and endpoint.connector in {None, kind}


def _table(endpoint: Endpoint) -> TableName:
    if endpoint.table is None:
        raise UnknownName("it is an anonymous table")
    return endpoint.table


def iceberg(endpoint: Endpoint) -> Iterator[DatasetId | Gap]:
    """Named by location, as OpenLineage's Spark and Flink integrations do."""
    options = {**endpoint.catalog_options, **endpoint.options}
    database = options.get("catalog-database") or _table(endpoint).database
    table = options.get("catalog-table") or _table(endpoint).table
    if location := endpoint.catalog_options.get("location") or options.get("location"):
        yield file_dataset(location, endpoint.working_folder)
    elif options.get("catalog-type") == "hadoop":
        yield file_dataset(
            f"{required(options, 'warehouse')}/{database}/{table}", endpoint.working_folder
        )
    else:
        is_hive = options.get("catalog-type", "hive") == "hive"
        host = server(required(options, "uri"), 9083 if is_hive else None)
        dataset = DatasetId(f"{'hive' if is_hive else 'iceberg'}://{host}", f"{database}.{table}")
        yield dataset
        yield Gap(
            "unknown_location",
            "named by its catalog; other tools may name it by its location",
            dataset=dataset,
        )


def lake_table(endpoint: Endpoint) -> Iterator[DatasetId]:
    """Paimon and Hudi, by location."""
    path = endpoint.options.get("path")
    if not path:  # the catalog has yet to create it
        table = _table(endpoint)
        warehouse = required(endpoint.catalog_options, "warehouse", "catalog.path")
        suffix = ".db" if endpoint.catalog_options.get("type") == "paimon" else ""
        path = f"{warehouse}/{table.database}{suffix}/{table.table}"
    yield file_dataset(path, endpoint.working_folder)


def hive(endpoint: Endpoint) -> Iterator[DatasetId]:
    table, host = _table(endpoint), server(required(endpoint.catalog_options, "uri"), 9083)
    yield DatasetId(f"hive://{host}", f"{table.database}.{table.table}".lower())
