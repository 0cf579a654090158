"""The jobs that Flink's SQL gateway starts for materialized tables. PyFlink itself starts none."""

from dataclasses import dataclass

from flink_lineage.flink.inspecting import stand_in_catalogs
from flink_lineage.flink.jvm.java import Java, has_method, simple_class_name
from flink_lineage.guard import say

_NEW_QUERY = {"AlterMaterializedTableAsQueryOperation", "FullAlterMaterializedTableOperation"}


@dataclass(frozen=True)
class Refresh:
    sql: str
    is_continuous: bool


def apply(j_tenv: Java, j_operation: Java) -> Refresh | None:
    """Change the session's catalog, which is in memory. Gives the job that would follow."""
    kind, j_name = simple_class_name(j_operation), j_operation.getTableIdentifier()
    if kind == "DropMaterializedTableOperation":
        j_tenv.executeInternal(j_operation)
        return None
    if kind == "CreateMaterializedTableOperation":
        stand_in_catalogs.assume_database(j_tenv, j_name.getCatalogName(), j_name.getDatabaseName())
        j_table = j_operation.getCatalogMaterializedTable()
        j_tenv.executeInternal(j_operation)
    elif kind in _NEW_QUERY:
        j_table = _renamed_in_2_3(j_operation, "getCatalogMaterializedTable", "getNewTable")
        j_tenv.getCatalogManager().alterTable(j_table, j_name, False)
    else:
        say("not executed: ALTER MATERIALIZED TABLE")
        return None
    query = _renamed_in_2_3(j_table, "getDefinitionQuery", "getExpandedQuery")
    is_continuous = j_table.getRefreshMode().name() == "CONTINUOUS"
    verb = "INTO" if is_continuous else "OVERWRITE"
    return Refresh(f"INSERT {verb} {j_name.asSerializableString()}\n{query}", is_continuous)


def _renamed_in_2_3(j_owner: Java, old: str, new: str) -> Java:
    return getattr(j_owner, new if has_method(j_owner, new) else old)()
