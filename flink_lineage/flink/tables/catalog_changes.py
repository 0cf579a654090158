"""Statements that create, alter or drop a table without running a job."""

import contextlib
import re
from collections.abc import Generator
from dataclasses import dataclass

from py4j.protocol import Py4JJavaError
from pyflink.util.exceptions import JavaException

from flink_lineage.flink.jvm.java import Java, read_field, simple_class_name
from flink_lineage.flink.tables.catalog import find_table, table_name
from flink_lineage.model.dataset import TableName
from flink_lineage.model.submission import TableChange

_MAY_CHANGE_A_TABLE = re.compile(
    r"\b(?:(CREATE|ALTER|DROP)\s+TABLE|TRUNCATE\s+TABLE|DELETE\s+FROM)\b", re.I
)
_LIFECYCLES = {
    "CreateTableOperation": "CREATE",
    "DropTableOperation": "DROP",
    "TruncateTableOperation": "TRUNCATE",
    "DeleteFromFilterOperation": "DELETE",  # the connector deletes the rows, with no job
    "AlterTableRenameOperation": "RENAME",
    "AlterTableChangeOperation": "ALTER",
    "AlterTableOptionsOperation": "ALTER",
    "AlterTableSchemaOperation": "ALTER",
    "AddPartitionsOperation": "ALTER",
    "DropPartitionsOperation": "ALTER",
}


@dataclass(frozen=True)
class Intent:
    lifecycle: str
    table: TableName
    new_name: TableName


def parse(j_tenv: Java, sql: str) -> Java:
    """The statement's operation. None where Flink is about to refuse it, in its own words."""
    with contextlib.suppress(Py4JJavaError, JavaException):
        j_operations = j_tenv.getParser().parse(sql)
        return j_operations[0] if len(j_operations) == 1 else None
    return None


def intent_of(j_operation: Java) -> Intent | None:
    lifecycle = _LIFECYCLES.get(simple_class_name(j_operation))
    if not lifecycle or read_field(j_operation, "isTemporary"):
        return None
    path = "contextResolvedTable.objectIdentifier" if lifecycle == "DELETE" else "tableIdentifier"
    table = table_name(read_field(j_operation, path))
    return Intent(lifecycle, table, new_name(j_operation) if lifecycle == "RENAME" else table)


def new_name(j_rename: Java) -> TableName:
    """Flink puts the new name in the current database, but renames the table within its own."""
    name = j_rename.getNewTableIdentifier().getObjectName()
    return table_name(j_rename.getTableIdentifier())._replace(table=name)


def follow(j_tenv: Java, sql: str) -> Generator[None, bool, TableChange | None]:
    """Yields once, around the statement, to be told whether it succeeded."""
    match = _MAY_CHANGE_A_TABLE.search(sql)
    # The built-in catalog holds definitions only, so most jobs are spared a second parse.
    worth_parsing = match and (not match[1] or j_tenv.getCatalogManager().listCatalogs().size() > 1)
    j_operation = parse(j_tenv, sql) if worth_parsing else None
    intent = None if j_operation is None else intent_of(j_operation)
    before = find_table(j_tenv, intent.table) if intent else None
    if not (yield) or not intent:
        return None
    after = find_table(j_tenv, intent.new_name)
    table = after or before
    did_nothing = before and after and intent.lifecycle in {"CREATE", "DROP"}  # IF NOT EXISTS
    if not table or did_nothing:
        return None
    return TableChange(
        intent.lifecycle, table, sql, before if intent.lifecycle == "RENAME" else None
    )
