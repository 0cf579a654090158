"""Patches PyFlink's ways of submitting a job, to tell the tap what each call is about."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from pyflink.datastream import DataStream, StreamExecutionEnvironment
from pyflink.table import StatementSet, StreamTableEnvironment, Table, TableEnvironment

from flink_lineage.flink import call_sites, patches
from flink_lineage.flink.hook.environments import java_environment, tap_of
from flink_lineage.flink.jvm.java import Java, read_field, simple_class_name
from flink_lineage.flink.patches import Steps
from flink_lineage.flink.tables import catalog_changes, parses
from flink_lineage.flink.tables.table_context import Statement

on_creation: Callable[[Any], None] | None = None
"""Called with each new environment."""

_installed = threading.Lock()


def install() -> None:
    """Patch PyFlink, once. The patches do nothing for an environment without a tap."""
    if not _installed.acquire(blocking=False):
        return
    call_sites.install()
    for environment in StreamExecutionEnvironment, TableEnvironment:
        patches.after(environment, "__init__", _created)
    for name in "execute", "execute_async":
        patches.around(StreamExecutionEnvironment, name, _execute_streams)
    patches.around(DataStream, "execute_and_collect", _execute_streams)
    patches.around(TableEnvironment, "execute_sql", _execute_sql)
    patches.after(TableEnvironment, "sql_query", _note_query)
    for name in "execute", "to_pandas":
        patches.around(Table, name, _collect_table)
    patches.around(Table, "execute_insert", _execute_insert)
    patches.after(StatementSet, "add_insert_sql", _note_insert)
    patches.around(StatementSet, "execute", _execute_set)
    patches.around(StatementSet, "attach_as_datastream", _attach_set)
    for name in "to_data_stream", "to_changelog_stream", "to_append_stream", "to_retract_stream":
        patches.after(StreamTableEnvironment, name, _note_conversion)
    if hasattr(Table, "insert_into"):
        from pyflink.table.table_pipeline import TablePipeline

        patches.around(TablePipeline, "execute", _execute_pipeline)


def _created(_: None, environment: Any, *args: Any, **kwargs: Any) -> None:
    if on_creation:
        on_creation(environment)


def _sql_of(value: Any) -> tuple[str, ...]:
    return tuple(vars(value).get("_flink_lineage_sql", ()))


def _note_query(table: Table, _: Any, query: str) -> None:
    table._flink_lineage_sql = (query,)


def _note_insert(_: Any, statement_set: StatementSet, stmt: str) -> None:
    statement_set._flink_lineage_sql = (*_sql_of(statement_set), stmt)


def _execute_streams(owner: Any, *args: Any, **kwargs: Any) -> Steps:
    if tap := tap_of(owner):
        with tap.calling(None):
            yield


def _execute_tables(
    t_env: Any, operations: Callable[[], Sequence[Java]], sql: tuple[str, ...] = ()
) -> Steps:
    if tap := tap_of(t_env):
        with tap.calling(Statement(t_env._j_tenv, operations, sql)):
            yield


def _execute_sql(t_env: Any, stmt: str) -> Steps:
    if tap := tap_of(t_env):
        statement = Statement(t_env._j_tenv, sql=(stmt,))
        # In this order, so that threads take turns at the parser too.
        with tap.calling(statement), parses.overhearing(t_env, stmt) as statement.operations:
            change = yield from catalog_changes.follow(t_env._j_tenv, stmt)
        if change:
            tap.listener.table_changed(tap, change)


def _collect_table(table: Any) -> Steps:
    yield from _execute_tables(
        table._t_env, lambda: [table._j_table.getQueryOperation()], _sql_of(table)
    )


def _execute_insert(table: Any, table_path_or_descriptor: Any, overwrite: bool = False) -> Steps:
    def operations() -> list[Java]:
        target = getattr(table_path_or_descriptor, "_j_table_descriptor", table_path_or_descriptor)
        return [read_field(table._j_table.insertInto(target, overwrite), "operation")]

    yield from _execute_tables(table._t_env, operations, _sql_of(table))


def _execute_pipeline(pipeline: Any) -> Steps:
    yield from _execute_tables(
        pipeline._t_env, lambda: [read_field(pipeline._j_table_pipeline, "operation")]
    )


def _execute_set(statement_set: Any) -> Steps:
    j_operations = list(statement_set._j_statement_set.getOperations())
    try:
        yield from _execute_tables(
            statement_set._t_env, lambda: j_operations, _sql_of(statement_set)
        )
    finally:
        _forget_sql_if_cleared(statement_set)


def _attach_set(statement_set: Any) -> Steps:
    t_env = statement_set._t_env
    if not (tap := tap_of(t_env)):
        return
    j_operations, sql = list(statement_set._j_statement_set.getOperations()), _sql_of(statement_set)
    j_added = java_environment(t_env).getTransformations()
    before = j_added.size()
    yield
    _forget_sql_if_cleared(statement_set)
    # Connectors add their sinks as they are planned; Flink then adds them all again, in order.
    added = reversed(j_added.subList(before, j_added.size()).toArray())
    sinks = {j.getId(): j for j in added if simple_class_name(j).endswith("SinkTransformation")}
    if sinks:
        j_roots = list(reversed(sinks.values()))
        tap.remember(Statement(t_env._j_tenv, lambda: j_operations, sql, j_roots))


def _forget_sql_if_cleared(statement_set: Any) -> None:
    if statement_set._j_statement_set.getOperations().isEmpty():
        statement_set._flink_lineage_sql = ()


def _note_conversion(stream: Any, t_env: Any, table: Any, *args: Any, **kwargs: Any) -> None:
    if tap := tap_of(t_env):
        j_operations = [table._j_table.getQueryOperation()]
        j_roots = [stream._j_data_stream.getTransformation()]
        statement = Statement(t_env._j_tenv, lambda: j_operations, _sql_of(table), j_roots)
        tap.remember(statement, to_stream=True)
