"""Temporary objects that show later statements what a held-back one would have done."""

from collections.abc import Mapping

from flink_lineage.flink.jvm.java import (
    Java,
    declared_field,
    optional,
    read_field,
    simple_class_name,
    static,
)
from flink_lineage.flink.tables.catalog import identifier, is_persistent, read_table, table_name
from flink_lineage.flink.tables.catalog_changes import new_name
from flink_lineage.flink.tables.statements import planned_table
from flink_lineage.model.dataset import TableName


class Shadows:
    def __init__(self) -> None:
        self.catalog_options: dict[TableName, Mapping[str, str]] = {}
        """A temporary table has no catalog, which the table that it stands for is named by."""
        self._dropped: set[TableName] = set()

    def exists(self, j_tenv: Java, name: TableName) -> bool:
        is_listed = j_tenv.getCatalogManager().getTable(identifier(name)).isPresent()
        return is_listed and name not in self._dropped

    def pretend(self, j_tenv: Java, j_operation: Java, j_name: Java) -> None:
        """`j_name` identifies what the operation is about."""
        j_catalogs = j_tenv.getCatalogManager()
        j_create = read_field(j_operation, "createTableOperation") or j_operation
        match simple_class_name(j_create):
            case "CreateTableOperation":
                if not (j_create.isIgnoreIfExists() and self.exists(j_tenv, table_name(j_name))):
                    self._add_table(j_tenv, j_name, j_create.getCatalogTable())
            case "AlterTableChangeOperation":
                self._add_table(j_tenv, j_name, j_create.getNewTable())
            case "AlterTableRenameOperation":
                if j_table := optional(j_catalogs.getTable(j_name)):
                    self._add_table(j_tenv, identifier(new_name(j_create)), j_table.getTable())
                    self._dropped.add(table_name(j_name))
            case "DropTableOperation":
                j_catalogs.dropTemporaryTable(j_name, True)
                self._dropped.add(table_name(j_name))
            case "CreateViewOperation":
                j_catalogs.dropTemporaryView(j_name, True)
                j_catalogs.createTemporaryTable(j_create.getCatalogView(), j_name, False)
            case "CreateCatalogFunctionOperation":
                j_path = static("org.apache.flink.table.catalog.UnresolvedIdentifier", "of")(
                    j_name.toList()
                )
                read_field(j_tenv, "functionCatalog").registerTemporaryCatalogFunction(
                    j_path, j_create.getCatalogFunction(), True
                )

    def _add_table(self, j_tenv: Java, j_name: Java, j_definition: Java) -> None:
        name, j_catalogs = table_name(j_name), j_tenv.getCatalogManager()
        table = read_table(j_tenv, planned_table(j_tenv, j_name, j_definition))
        self.catalog_options[name] = table.catalog_options
        self._dropped.discard(name)
        j_catalogs.dropTemporaryTable(j_name, True)
        j_catalogs.createTemporaryTable(j_definition, j_name, False)


def use_unmade_database(j_tenv: Java, catalog: str, database: str) -> bool:
    """Make current a database whose creation was held back. False where it is no such one."""
    j_catalogs = j_tenv.getCatalogManager()
    j_catalog = optional(j_catalogs.getCatalog(catalog))
    if not is_persistent(j_catalog) or j_catalog.databaseExists(database):
        return False
    j_catalogs.setCurrentCatalog(catalog)
    declared_field(j_catalogs.getClass(), "currentDatabaseName").set(j_catalogs, database)
    return True
