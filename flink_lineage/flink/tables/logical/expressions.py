"""Calcite's `RexNode`s and `AggregateCall`s → expressions.

A node's whole list of expressions crosses py4j as one JSON text. Calcite's own JSON would not
do: it drops subqueries and an aggregate's FILTER, and throws on MATCH_RECOGNIZE.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from flink_lineage.flink.jvm.fields import FieldCopier
from flink_lineage.flink.jvm.java import Java, read_field
from flink_lineage.model.plan import (
    Aggregation,
    Call,
    Column,
    Expression,
    FieldOf,
    OuterRow,
    Subquery,
)

_Path = tuple[str | int, ...]
"""The fields and list places that lead to an object."""

_TIME_ATTRIBUTE = re.compile(r" \*(?:ROW|PROC)TIME\*")
_ROW_TYPE = re.compile(r"RecordType.*\)", re.DOTALL)
_CHAINING = {"+", "-", "*", "/", "||"}
_SUBQUERY_KINDS = {"$SCALAR_QUERY": "SCALAR", "EXISTS": "EXISTS"}


_copier: FieldCopier | None = None


def planner_copier(j_tenv: Java) -> FieldCopier:
    """The planner's classes are visible only to its own class loader, of which a JVM has one."""
    global _copier
    _copier = _copier or _new_copier(j_tenv.getPlanner().getClass().getClassLoader())
    return _copier


def _new_copier(j_loader: Java) -> FieldCopier:
    def calcite(name: str) -> Java:
        return j_loader.loadClass(f"org.apache.calcite.{name}")

    def function(name: str) -> Java:
        return j_loader.loadClass(f"org.apache.flink.table.planner.functions.{name}")

    return FieldCopier(
        as_text=map(
            calcite,
            (
                "rel.RelCollation",
                "rel.core.CorrelationId",
                "rel.type.RelDataType",
                "sql.SqlOperator",
                "util.ImmutableBitSet",
            ),
        ),
        as_none=[
            *map(calcite, ("rel.RelNode", "rex.RexLiteral", "rex.RexWindowBound")),
            # Nameless, so that a user's function called `first` is not taken for SQL's.
            function("bridging.BridgingSqlFunction"),
            function("bridging.BridgingSqlAggFunction"),
            function("utils.ScalarSqlFunction"),
            function("utils.TableSqlFunction"),
            function("utils.AggSqlFunction"),
        ],
        without=[
            # `normalized` repeats the operands, which would double the text at every level.
            (calcite("rex.RexCall"), ("digest", "hash", "nodeCount", "normalized")),
            (calcite("rex.RexInputRef"), ("digest", "name")),
        ],
    )


def indexes(text: str) -> list[int]:
    """The numbers in a printed bit set or collation, such as `{0, 2}` or `[1 DESC]`."""
    return [int(number) for number in re.findall(r"\d+", text)]


def conjuncts(condition: Expression) -> Iterator[Expression]:
    if isinstance(condition, Call) and condition.function == "AND":
        for operand in condition.operands:
            yield from conjuncts(operand)
    else:
        yield condition


@dataclass
class ExpressionReader:
    """Reads the expressions of one node."""

    copy: FieldCopier
    read_subquery: Callable[[Java], int]
    outer_rows: dict[str, str] = field(default_factory=dict)
    """The variables met so far, with their row types."""
    subqueries: list[int] = field(default_factory=list)

    def one(self, j_expression: Java) -> Expression:
        return _Decoder(self, j_expression).decode(self.copy(j_expression), ())

    def each(self, j_list: Java) -> tuple[Expression, ...]:
        return _Decoder(self, j_list).decode_all(self.copy(j_list), ())

    def by_name(self, j_map: Java) -> dict[str, Expression]:
        """The measures or the definitions of a MATCH_RECOGNIZE."""
        return {
            name: _Decoder(self, j_map.get(name), in_pattern=True).decode(rex, ())
            for name, rex in self.copy(j_map).items()
        }

    def aggregations(self, j_calls: Java) -> tuple[Aggregation, ...]:
        return tuple(
            Aggregation(
                call["aggFunction"],
                tuple(map(Column, call["argList"])),
                condition=Column(call["filterArg"]) if call["filterArg"] >= 0 else None,
                window_keys=tuple(map(Column, indexes(call["collation"]))),
            )
            for call in self.copy(j_calls)
        )


@dataclass(frozen=True)
class _Decoder:
    reader: ExpressionReader
    j_root: Java
    in_pattern: bool = False
    """There, an aggregate is a call like any other."""

    def decode_all(self, copied: list[Any], path: _Path) -> tuple[Expression, ...]:
        return tuple([self.decode(rex, (*path, place)) for place, rex in enumerate(copied)])

    def decode(self, rex: Any, path: _Path) -> Expression:
        if rex is None:
            return Call()
        if "operands" in rex:
            return self._call(rex, path)
        if "expr" in rex:
            return FieldOf(self.decode(rex["expr"], (*path, "expr")), rex["field"]["index"])
        if "id" in rex:
            self.reader.outer_rows[rex["id"]] = rex["type"]
            return OuterRow(rex["id"])
        return Column(rex["index"])

    def _call(self, rex: Any, path: _Path) -> Expression:
        function = rex["op"]
        if function in _CHAINING:
            return Call(function, self._chained(rex, path))
        operands = self.decode_all(rex["operands"], (*path, "operands"))
        if "rel" in rex:
            node = self.reader.read_subquery(self._locate((*path, "rel")))
            self.reader.subqueries.append(node)
            return Subquery(_SUBQUERY_KINDS.get(function, "COMPARISON"), node, operands)
        if window := rex.get("window"):
            keys = self.decode_all(window["partitionKeys"], (*path, "window", "partitionKeys"))
            for place, key in enumerate(window["orderKeys"]):
                keys += (self.decode(key["left"], (*path, "window", "orderKeys", place, "left")),)
            return Aggregation(function, operands, window_keys=keys)
        if self.in_pattern and self._locate((*path, "op")).isAggregator():
            return Aggregation(function, operands)
        if function == "CAST" and _type(rex) == _type(rex["operands"][0]):
            return operands[0]
        if function == "ITEM" and _ROW_TYPE.fullmatch(_type(rex["operands"][0]) or ""):
            return Call(None, operands)  # a row's field by a literal, not a collection's element
        return Call(function, operands)

    def _chained(self, rex: Any, path: _Path) -> tuple[Expression, ...]:
        """The terms of `a + b - c …`, which can be nested deeper than Python may recurse."""
        terms, pending = [], [(rex, path)]
        while pending:
            rex, path = pending.pop()
            if rex and rex.get("op") in _CHAINING:
                pending += [(o, (*path, "operands", at)) for at, o in enumerate(rex["operands"])]
            else:
                terms.append(self.decode(rex, path))
        return tuple(reversed(terms))

    def _locate(self, path: _Path) -> Java:
        """The Java object that a part of the copy was made from."""
        j_value = self.j_root
        for step in path:
            j_value = read_field(j_value, step) if isinstance(step, str) else j_value.get(step)
        return j_value


def _type(rex: Any) -> str | None:
    """Without nullability and time attributes, which a cast can change while it copies."""
    return rex and _TIME_ATTRIBUTE.sub("", rex.get("field", rex)["type"])
