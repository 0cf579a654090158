"""Takes statements as Flink's SQL client would. It is for inspection alone."""

import re
from collections.abc import Sequence

from pyflink.common import Configuration
from pyflink.datastream import StreamExecutionEnvironment
from pyflink.table import EnvironmentSettings, StreamTableEnvironment, TableEnvironment

from flink_lineage.flink.inspecting import materialized_tables, stand_in_catalogs, stubs
from flink_lineage.flink.jvm.java import (
    Java,
    java_class,
    optional,
    plain,
    read_field,
    simple_class_name,
    static,
)
from flink_lineage.guard import say

_TABLE = "org.apache.flink.table"
_IMPLEMENTATION = f"{_TABLE}.api.bridge.java.internal.StreamTableEnvironmentImpl"
_MODE = "execution.runtime-mode"

_ONLY_CHECKED = {"SHOW", "DESC", "DESCRIBE", "EXPLAIN", "HELP", "CLEAR", "REMOVE", "STOP"}
_MATERIALIZED = re.compile(r"(CREATE|CREATE OR ALTER|ALTER|DROP) MATERIALIZED TABLE")


class SqlSession:
    def __init__(self) -> None:
        # Flink's own configuration may name a store of real catalogs.
        configuration = Configuration().set_string("table.catalog-store.kind", "generic_in_memory")
        settings = EnvironmentSettings.new_instance().with_configuration(configuration).build()
        self._t_env = TableEnvironment.create(settings)
        self._initial = self._settings()
        restart_plan_numbers(self._t_env._j_tenv)

    def has_stand_in_catalogs(self) -> bool:
        return stand_in_catalogs.any_in(self._t_env._j_tenv)

    def execute(self, sql: str, words: Sequence[str]) -> None:
        keyword = words[0]
        if keyword in _ONLY_CHECKED:
            self._parse(sql)
        elif keyword in {"SET", "RESET"}:
            self._configure(self._parse(sql))
        elif keyword == "CALL":
            say("not executed: CALL")
        elif _MATERIALIZED.match(" ".join(words[:5])):
            if refresh := materialized_tables.apply(self._t_env._j_tenv, self._parse(sql)):
                self._execute_in(refresh.sql, "streaming" if refresh.is_continuous else "batch")
        else:
            self._t_env.execute_sql(sql)
            if keyword == "USE":
                stubs.keep_in_use(self._t_env._j_tenv)

    def _execute_in(self, sql: str, mode: str) -> None:
        usual = self._settings().get(_MODE, "streaming")
        self._switch_to(mode)
        self._t_env.execute_sql(sql)
        self._switch_to(usual)

    def _switch_to(self, mode: str) -> None:
        self._t_env.get_config().set(_MODE, mode)
        self._renew_environment()

    def _parse(self, sql: str) -> Java:
        return self._t_env._j_tenv.getParser().parse(sql)[0]

    def _settings(self) -> dict[str, str]:
        return dict(plain(self._t_env._j_tenv.getConfig().getConfiguration().toMap()))

    def _configure(self, j_operation: Java) -> None:
        key, config = optional(j_operation.getKey()), self._t_env.get_config()
        if simple_class_name(j_operation) == "ResetOperation":
            for name in [key] if key else self._settings():
                config._j_table_config.getConfiguration().removeKey(name)
                if name in self._initial:
                    config.set(name, self._initial[name])
        elif key and key != "execution.target":  # YARN's executor, say, need not be installed
            config.set(key, optional(j_operation.getValue()))
        self._renew_environment()

    def _renew_environment(self) -> None:
        """As in the SQL client: an environment cannot change its mode, or forget a setting."""
        j_old, mode = self._t_env._j_tenv, self._settings().get(_MODE, "streaming")
        environment = StreamExecutionEnvironment.get_execution_environment(
            Configuration().set_string(_MODE, mode)
        )
        j_env, j_config = environment._j_stream_execution_environment, j_old.getConfig()
        j_modules, j_functions, j_resources = (
            read_field(j_old, name)
            for name in ("moduleManager", "functionCatalog", "resourceManager")
        )
        j_catalogs, j_loader = j_old.getCatalogManager(), j_resources.getUserClassLoader()
        j_executor = static(_IMPLEMENTATION, "lookupExecutor")(j_loader, j_env)
        j_config.setRootConfiguration(j_executor.getConfiguration())
        j_planner = static(f"{_TABLE}.factories.PlannerFactoryUtil", "createPlanner")(
            j_executor, j_config, j_loader, j_modules, j_catalogs, j_functions
        )
        self._t_env = StreamTableEnvironment(
            java_class(_IMPLEMENTATION)(
                *(j_catalogs, j_modules, j_resources, j_functions, j_config),
                *(j_env, j_planner, j_executor, mode.lower() != "batch"),
            )
        )


def restart_plan_numbers(j_tenv: Java) -> None:
    """Generated uids hold a number that Flink counts across the JVM. A real run starts at 1."""
    j_loader = j_tenv.getPlanner().getClass().getClassLoader()
    j_class = j_loader.loadClass(f"{_TABLE}.planner.plan.nodes.exec.ExecNodeContext")
    j_class.getMethod("resetIdCounter", None).invoke(None, None)
