"""Reads Flink's tables, and what their catalog knows of where they live."""

import re
from collections.abc import Mapping

from flink_lineage.flink.jvm.java import (
    Java,
    array,
    class_name,
    has_method,
    optional,
    plain,
    simple_class_name,
    static,
    working_folder,
)
from flink_lineage.flink.tables.schema import read_schema
from flink_lineage.model.dataset import Endpoint, TableName

_ANONYMOUS = re.compile(r"\*anonymous_(.+)\$\d+\*")
_IN_MEMORY = "org.apache.flink.table.catalog.GenericInMemoryCatalog"


def read_table(j_tenv: Java, j_table: Java, hints: Mapping[str, str] | None = None) -> Endpoint:
    """Describe a `ContextResolvedTable`."""
    j_resolved = j_table.getResolvedTable()
    fields = read_schema(j_resolved.getResolvedSchema())
    j_identifier = j_table.getIdentifier()
    anonymous = _ANONYMOUS.fullmatch(j_identifier.getObjectName())
    # The tables behind SELECT and from_data_stream throw when asked for their options.
    if simple_class_name(j_resolved.getOrigin()) == "ExternalCatalogTable":
        return Endpoint(anonymous[1] if anonymous else "datastream_source", fields=fields)
    options = {**plain(j_resolved.getOptions()), **(hints or {})}
    name = None if anonymous else table_name(j_identifier)
    j_catalog = optional(j_table.getCatalog())
    return Endpoint(
        connector=options.get("connector") or options.get("connector.type"),
        options=options,
        fields=fields,
        table=name,
        working_folder=working_folder(),
        anonymous_id=anonymous[0] if anonymous else None,
        comment=j_resolved.getComment() or None,
        catalog_options=_catalog_options(j_tenv, j_catalog, name) if name and j_catalog else {},
    )


def table_name(j_identifier: Java) -> TableName:
    return TableName(*plain(j_identifier.toList()))


def identifier(name: TableName) -> Java:
    return static("org.apache.flink.table.catalog.ObjectIdentifier", "of")(*name)


def find_table(j_tenv: Java, name: TableName) -> Endpoint | None:
    j_table = optional(j_tenv.getCatalogManager().getTable(identifier(name)))
    if j_table is None or j_table.getResolvedTable().getTableKind().name() == "VIEW":
        return None
    return read_table(j_tenv, j_table)


def is_persistent(j_catalog: Java) -> bool:
    # By its text, which a proxy around such a catalog shares.
    return j_catalog is not None and not str(j_catalog).startswith(f"{_IN_MEMORY}@")


def _catalog_options(j_tenv: Java, j_catalog: Java, name: TableName) -> dict[str, str]:
    if name.catalog == "default_catalog" and not is_persistent(j_catalog):
        return {}
    package = class_name(j_catalog).lower()
    known = (kind for kind in ("iceberg", "paimon", "hudi", "hive", "jdbc") if kind in package)
    options = {"type": next(known, simple_class_name(j_catalog))}
    j_descriptor = optional(j_tenv.getCatalogManager().getCatalogDescriptor(name.catalog))
    if j_descriptor is not None:  # a catalog that was registered as an object has none
        options |= plain(j_descriptor.getConfiguration().toMap())
    if not is_persistent(j_catalog):  # it can stand in for the catalog that a script describes
        return {} if j_descriptor is None or options["type"] == "generic_in_memory" else options
    if has_method(j_catalog, "getHiveConf"):
        options["uri"] = j_catalog.getHiveConf().get("hive.metastore.uris") or ""
    j_path = identifier(name).toObjectPath()
    if options["type"] == "iceberg" and j_catalog.tableExists(j_path):
        parameters = array("java.lang.Class", j_path.getClass())
        j_load = j_catalog.getClass().getDeclaredMethod("loadIcebergTable", parameters)
        j_load.setAccessible(True)
        options["location"] = j_load.invoke(j_catalog, array("java.lang.Object", j_path)).location()
    return options
