"""During an inspection, holds back whatever would change a persistent catalog or a table's data."""

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pyflink.table import StatementSet, TableEnvironment, TableResult
from pyflink.table.catalog import Catalog

from flink_lineage.flink.inspecting import stand_in_catalogs
from flink_lineage.flink.inspecting.refusals import JAVA_ERRORS, is_not_installed
from flink_lineage.flink.inspecting.shadows import Shadows, use_unmade_database
from flink_lineage.flink.jvm.java import Java, java_class, optional, read_field, simple_class_name
from flink_lineage.flink.tables import catalog_changes
from flink_lineage.flink.tables.catalog import find_table, is_persistent, read_table
from flink_lineage.flink.tables.statements import planned_table, read_writes
from flink_lineage.model.submission import Submission, TableChange

Held = Submission | TableChange | str
"""What a statement would have done; just its kind where that touches no dataset."""

# Anything else is held back, so that a statement from a later Flink is safe too.
_HARMLESS = re.compile(
    r"(Show|Describe|Use|Explain|Set|Reset|Nop|AddJar|ExecutePlan|LoadModule|UnloadModule)\w*"
    r"|\w*QueryOperation|SinkModifyOperation|(Create|Drop)(Catalog|TempSystemFunction)Operation"
)
# These need no parse of ours, which takes as long as Flink's.
_ONLY_A_JOB = re.compile(r"\s*(INSERT|SELECT|WITH)\s", re.I)
_DEFINITION = re.compile(
    r"(Create|Drop|Alter|Replace)(Table|MaterializedTable|View|Database|CatalogFunction|Model)\w*"
)
_IDENTIFIERS = (
    *("tableIdentifier", "viewIdentifier", "functionIdentifier", "modelIdentifier"),
    "createTableOperation.tableIdentifier",
)
_CHANGES = ("create_", "drop_", "alter_", "rename_")
_TEMPORARY_TWINS = {
    "create_table": "create_temporary_table",
    "create_view": "create_temporary_view",
    "create_java_function": "create_java_temporary_function",
}


class Gate:
    """Stands before each of PyFlink's methods that can change a catalog or data without a job.

    `report` is given the table environment, if any, and what was held back.
    Without `real_catalogs`, every catalog that a statement creates is a stand-in.
    """

    def __init__(self, report: Callable[[Any, Held], None], *, real_catalogs: bool) -> None:
        self.shadows = Shadows()
        self._report, self._real_catalogs = report, real_catalogs
        _replace(TableEnvironment, "execute_sql", self._execute_sql)
        _replace(TableEnvironment, "use_database", _use_database)
        _replace(StatementSet, "execute", self._execute_set)
        for name in filter(lambda name: name.startswith(_CHANGES), dir(Catalog)):
            _replace(Catalog, name, self._change_catalog)
        for name in dir(TableEnvironment):
            if re.fullmatch(r"(create|drop)_(table|view|model|(java_)?function)", name):
                _replace(TableEnvironment, name, self._change_by_path)

    def _execute_sql(self, original: Callable[..., Any], t_env: Any, stmt: str) -> Any:
        if _ONLY_A_JOB.match(stmt):
            return original(t_env, stmt)
        t_env._before_execute()
        j_tenv = t_env._j_tenv
        j_operation = catalog_changes.parse(j_tenv, stmt)
        if j_operation is None:
            if not (self.shadows.catalog_options and re.match(r"\s*ALTER\s+TABLE", stmt, re.I)):
                return original(t_env, stmt)
            self._report(t_env, "ALTER TABLE")  # Flink refuses to alter a shadow
        elif simple_class_name(j_operation) == "CreateCatalogOperation":
            self._create_catalog(j_tenv, j_operation, lambda: original(t_env, stmt))
        elif not _is_harmless(j_tenv, j_operation):
            self._hold(t_env, [j_operation], (stmt,))
        elif not _do_without(j_tenv, j_operation):
            return original(t_env, stmt)
        return _nothing()

    def _execute_set(self, original: Callable[..., Any], statement_set: Any) -> Any:
        """A set can hold CREATE or REPLACE … AS."""
        t_env, j_operations = statement_set._t_env, statement_set._j_statement_set.getOperations()
        if all(_is_harmless(t_env._j_tenv, j_operation) for j_operation in j_operations):
            return original(statement_set)
        self._hold(t_env, list(j_operations), ())
        j_operations.retainAll([])  # py4j's own clear() fails
        return _nothing()

    def _create_catalog(self, j_tenv: Java, j_create: Java, create: Callable[[], Any]) -> None:
        if self._real_catalogs or not stand_in_catalogs.is_needed_for(j_create):
            try:
                create()
                return
            except JAVA_ERRORS as error:
                if not is_not_installed(error):
                    raise
        stand_in_catalogs.add(j_tenv, j_create)

    def _change_catalog(self, original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if not is_persistent(args[0]._j_catalog):
            return original(*args, **kwargs)
        self._report(None, f"Catalog.{original.__name__}")
        return None

    def _change_by_path(
        self, original: Callable[..., Any], t_env: Any, *args: Any, **kwargs: Any
    ) -> Any:
        path, *details = inspect.signature(original).bind(t_env, *args, **kwargs).args[1:]
        j_tenv = t_env._j_tenv
        j_name = j_tenv.getCatalogManager().qualifyIdentifier(
            j_tenv.getParser().parseIdentifier(path)
        )
        if not _is_persistent(j_tenv, j_name.getCatalogName()):
            return original(t_env, *args, **kwargs)
        self._report(None, f"TableEnvironment.{original.__name__}")
        if twin := _TEMPORARY_TWINS.get(original.__name__):
            getattr(t_env, twin)(path, details[0])
        return None

    def _hold(self, t_env: Any, j_operations: Sequence[Java], sql: tuple[str, ...]) -> None:
        j_tenv = t_env._j_tenv
        j_parts = [j_part for j_operation in j_operations for j_part in _parts(j_operation)]
        if writes := tuple(write for j_part in j_parts for write in read_writes(j_tenv, j_part)):
            streaming = bool(read_field(j_tenv, "isStreamingMode"))
            self._report(t_env, Submission(streaming=streaming, writes=writes, sql=sql))
        else:
            self._report(t_env, self._describe(j_tenv, j_parts[0], sql[0]))
        for j_part in j_parts:
            self.shadows.pretend(j_tenv, j_part, _identifier(j_part))

    def _describe(self, j_tenv: Java, j_operation: Java, sql: str) -> Held:
        if intent := catalog_changes.intent_of(j_operation):
            exists, j_name = self.shadows.exists(j_tenv, intent.table), _identifier(j_operation)
            if intent.lifecycle == "CREATE":
                if not (exists and j_operation.isIgnoreIfExists()):
                    j_table = planned_table(j_tenv, j_name, j_operation.getCatalogTable())
                    return TableChange("CREATE", read_table(j_tenv, j_table), sql)
            elif exists and (table := find_table(j_tenv, intent.table)):
                if intent.lifecycle != "RENAME":
                    return TableChange(intent.lifecycle, table, sql)
                return TableChange("RENAME", replace(table, table=intent.new_name), sql, table)
        kind = simple_class_name(j_operation).removeprefix("Planner").removesuffix("Operation")
        return " ".join(re.findall("[A-Z][a-z]*", kind)).upper()


def _replace(owner: Any, name: str, replacement: Callable[..., Any]) -> None:
    """`replacement` is given the original method before its arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        return replacement(original, *args, **kwargs)

    setattr(owner, name, method)


def _nothing() -> TableResult:
    results = java_class("org.apache.flink.table.api.internal.TableResultImpl")
    return TableResult(results.TABLE_RESULT_OK)


def _parts(j_operation: Java) -> list[Java]:
    kind = simple_class_name(j_operation)
    if kind == "CompileAndExecutePlanOperation":
        return _parts(j_operation.getOperation())
    return list(j_operation.getOperations()) if kind == "StatementSetOperation" else [j_operation]


def _identifier(j_operation: Java) -> Java:
    found = (read_field(j_operation, path) for path in _IDENTIFIERS)
    return next((j_identifier for j_identifier in found if j_identifier is not None), None)


def _is_persistent(j_tenv: Java, catalog: str) -> bool:
    return is_persistent(optional(j_tenv.getCatalogManager().getCatalog(catalog)))


def _is_harmless(j_tenv: Java, j_operation: Java) -> bool:
    kind = simple_class_name(j_operation)
    if kind == "StatementSetOperation":
        return all(_is_harmless(j_tenv, j_part) for j_part in j_operation.getOperations())
    if _HARMLESS.fullmatch(kind) or read_field(j_operation, "isTemporary"):
        return True
    if not _DEFINITION.fullmatch(kind):
        return False
    return not _is_persistent(j_tenv, (_identifier(j_operation) or j_operation).getCatalogName())


def _do_without(j_tenv: Java, j_operation: Java) -> bool:
    """Make up for a jar or a database that is not there. True where nothing is left to execute."""
    kind = simple_class_name(j_operation)
    if kind == "AddJarOperation":
        return not Path(j_operation.getPath().removeprefix("file:")).is_file()
    if kind == "UseDatabaseOperation":
        return _enter_database(j_tenv, j_operation.getCatalogName(), j_operation.getDatabaseName())
    if j_name := _identifier(j_operation):
        stand_in_catalogs.assume_database(j_tenv, j_name.getCatalogName(), j_name.getDatabaseName())
    return False


def _enter_database(j_tenv: Java, catalog: str, database: str) -> bool:
    stand_in_catalogs.assume_database(j_tenv, catalog, database)
    return use_unmade_database(j_tenv, catalog, database)


def _use_database(original: Callable[..., Any], t_env: Any, database_name: str) -> None:
    if not _enter_database(t_env._j_tenv, t_env.get_current_catalog(), database_name):
        original(t_env, database_name)
