"""Keeps what Flink makes of a SQL statement, which would cost as much again to parse ourselves."""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any

from flink_lineage.flink.jvm.intercept import Observer, intercept
from flink_lineage.flink.jvm.java import Java, declared_field

_MAY_BE_A_JOB = re.compile(r"\b(?:INSERT|SELECT|UPDATE|DELETE)\b", re.I)


@contextlib.contextmanager
def overhearing(t_env: Any, sql: str) -> Iterator[Callable[[], list[Java]]]:
    """Gives a function for the operations of `sql`, which the block has Flink execute."""
    heard: list[Java] = []

    def operations() -> list[Java]:
        j_operations = heard[0] if heard else t_env._j_tenv.getParser().parse(sql)
        return [j_operations.get(0)]

    if not _MAY_BE_A_JOB.search(sql):
        yield operations
        return
    if "_flink_lineage_parser" not in vars(t_env):
        t_env._flink_lineage_parser = _Parser(t_env._j_tenv.getPlanner())
    with t_env._flink_lineage_parser.listening(sql, heard):
        yield operations


class _Parser(Observer):
    """Stands in the planner for its parser, for one call: a parse makes many more of its own."""

    task = "follow a statement"

    def __init__(self, j_planner: Java) -> None:
        self._j_planner = j_planner
        self._j_field = declared_field(j_planner.getClass(), "parser")
        self._j_real: Java = None
        self._j_proxy: Java = None
        self._sql: str | None = None
        self._heard: list[Java] = []
        self._is_ours = False

    @contextlib.contextmanager
    def listening(self, sql: str, heard: list[Java]) -> Iterator[None]:
        j_real = self._j_planner.getParser()
        if not j_real.equals(self._j_real):  # each SQL dialect has its own
            self._j_real, self._j_proxy = j_real, intercept(j_real, self)
        self._sql, self._heard = sql, heard
        self._j_field.set(self._j_planner, self._j_proxy)
        try:
            yield
        finally:
            self._step_aside()

    def before(self, method: str, arguments: Java) -> None:
        # Another thread may have come first.
        self._is_ours = method == "parse" and arguments[0] == self._sql
        self._step_aside()

    def after(self, result: Java) -> None:
        if self._is_ours:
            self._heard.append(result)

    def _step_aside(self) -> None:
        if self._sql is not None:
            self._sql = None
            self._j_field.set(self._j_planner, self._j_real)
