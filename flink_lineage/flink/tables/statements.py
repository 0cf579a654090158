"""What a table statement reads and writes."""

from flink_lineage.flink.jvm.java import Java, is_instance, plain, simple_class_name, static
from flink_lineage.flink.tables.catalog import read_table
from flink_lineage.flink.tables.logical.nodes import updated_columns, width
from flink_lineage.flink.tables.logical.reader import PlanReader
from flink_lineage.flink.tables.schema import read_schema
from flink_lineage.model.dataset import Endpoint
from flink_lineage.model.plan import Write

_OPERATIONS = "org.apache.flink.table.operations"
_CREATES = {"CreateTableASOperation": "CREATE", "ReplaceTableAsOperation": "OVERWRITE"}


def read_writes(j_tenv: Java, j_operation: Java) -> tuple[Write, ...]:
    """One `Write` for each of an operation's sinks, in order. None for DDL and the like."""
    kind = simple_class_name(j_operation)
    if kind == "StatementSetOperation":
        j_parts = j_operation.getOperations().toArray()
        return tuple(write for j_part in j_parts for write in read_writes(j_tenv, j_part))
    if kind == "DeleteFromFilterOperation":  # the connector deletes by itself, with no query
        return ()
    if kind in _CREATES:
        j_create = j_operation.getCreateTableOperation()
        j_table = planned_table(j_tenv, j_create.getTableIdentifier(), j_create.getCatalogTable())
        target = read_table(j_tenv, j_table)
        return (_write(j_tenv, j_operation.getChild(), target, j_table, _CREATES[kind]),)
    if is_instance(j_operation, f"{_OPERATIONS}.SinkModifyOperation"):
        j_table = j_operation.getContextResolvedTable()
        target = read_table(j_tenv, j_table, plain(j_operation.getDynamicOptions()))
        lifecycle = "OVERWRITE" if j_operation.isOverwrite() else None
        return (_write(j_tenv, j_operation.getChild(), target, j_table, lifecycle),)
    if is_instance(j_operation, f"{_OPERATIONS}.QueryOperation"):
        target = Endpoint("collect", fields=read_schema(j_operation.getResolvedSchema()))
        return (_write(j_tenv, j_operation, target),)
    return ()


def planned_table(j_tenv: Java, j_identifier: Java, j_definition: Java) -> Java:
    """The `ContextResolvedTable` of a definition, whether or not its catalog has it yet."""
    j_catalogs = j_tenv.getCatalogManager()
    return static("org.apache.flink.table.catalog.ContextResolvedTable", "permanent")(
        j_identifier,
        j_catalogs.getCatalog(j_identifier.getCatalogName()).get(),
        j_catalogs.resolveCatalogTable(j_definition),
    )


def _write(
    j_tenv: Java,
    j_query: Java,
    target: Endpoint,
    j_table: Java = None,
    lifecycle: str | None = None,
) -> Write:
    reader = PlanReader(j_tenv)
    j_root = reader.tree_of(j_query)
    reader.read(j_root)
    # Flink has already padded and reordered the query to fit the stored columns.
    if j_root.getRelTypeName() == "LogicalTableModify":
        columns = updated_columns(j_root)
    elif width(j_root) == len(target.fields):
        columns = [field.name for field in target.fields]
    else:  # virtual metadata columns are not written
        j_row = j_table.getResolvedSchema().toSinkRowDataType()
        columns = plain(j_row.getLogicalType().getFieldNames())
    return Write(target, tuple(reader.sources), lifecycle, tuple(columns), tuple(reader.plan))
