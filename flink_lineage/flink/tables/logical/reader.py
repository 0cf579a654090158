"""Walks a query's tree, and numbers its nodes and its tables."""

import functools
import re
from dataclasses import replace

from flink_lineage.flink.jvm.java import Java, plain, simple_class_name
from flink_lineage.flink.tables import catalog
from flink_lineage.flink.tables.logical.expressions import ExpressionReader, planner_copier
from flink_lineage.flink.tables.logical.nodes import RULES, Context, column_names, width
from flink_lineage.guard import guarded
from flink_lineage.model.dataset import Endpoint, Field, TableName
from flink_lineage.model.plan import Node, Opaque, Scan, Step

# Asking takes three round trips, and these are nearly all of a plan.
_INPUT_COUNTS = {
    "LogicalAggregate": 1,
    "LogicalFilter": 1,
    "LogicalJoin": 2,
    "LogicalProject": 1,
    "LogicalTableScan": 0,
    "LogicalWatermarkAssigner": 1,
}


class _Rel:
    def __init__(self, j_rel: Java) -> None:
        self.java = j_rel
        self.id: int = j_rel.getId()

    @functools.cached_property
    def kind(self) -> str:
        return str(self.java.getRelTypeName())

    @functools.cached_property
    def inputs(self) -> list["_Rel"]:
        count = _INPUT_COUNTS.get(self.kind)
        places = range(self.java.getInputs().size() if count is None else count)
        return [_Rel(self.java.getInput(place)) for place in places]

    @functools.cached_property
    def variables(self) -> list[str]:
        return re.findall(r"\$cor\d+", self.java.getVariablesSet().toString())


def _fits(node: Node, rel: _Rel) -> bool:
    """A rule that miscounts a node's columns would shift every one after them."""
    is_counted = rel.kind not in {"LogicalProject", "LogicalTableModify"}
    if is_counted and isinstance(node, Step) and node.columns is not None:
        return len(node.columns) == width(rel.java)
    return True


class PlanReader:
    """Collects the `plan` and the `sources` of one write."""

    def __init__(self, j_tenv: Java) -> None:
        self.plan: list[Node] = []
        self.sources: list[Endpoint] = []
        self._j_tenv = j_tenv
        self._places: dict[int, int] = {}
        self._unfinished: list[_Rel] = []
        self._outer_rows: dict[str, str] = {}

    def tree_of(self, j_query: Java) -> Java:
        """The `RelNode` of a `QueryOperation`."""
        if simple_class_name(j_query) == "PlannerQueryOperation":
            return j_query.getCalciteTree()
        return self._j_tenv.getPlanner().createRelBuilder().queryOperation(j_query).build()

    def read(self, j_root: Java) -> int:
        """Add a tree, and give its root's place. A long chain of views is too deep to recurse."""
        root, stack = _Rel(j_root), self._unfinished
        floor = len(stack)
        stack.append(root)
        while len(stack) > floor:
            rel = stack[-1]
            if rel.id in self._places:
                stack.pop()
            elif unread := [below for below in rel.inputs if below.id not in self._places]:
                stack.extend(reversed(unread))
            else:
                self.plan.append(self._node(rel))
                self._places[rel.id] = len(self.plan) - 1
        return self._places[root.id]

    def _node(self, rel: _Rel) -> Node:
        if rel.kind == "LogicalTableScan":
            names = tuple(column_names(rel.java))
            return Scan(self._source(rel.java.getTable(), names), names)
        inputs = tuple(self._places[below.id] for below in rel.inputs)
        expressions = ExpressionReader(planner_copier(self._j_tenv), self.read)
        node = None
        if rule := RULES.get(rel.kind):
            with guarded(f"read a {rel.kind}"):
                node = rule(Context(rel.java, inputs, expressions, self.plan, self._read_query))
        self._outer_rows.update(expressions.outer_rows)
        if node is None or not _fits(node, rel):
            inputs += tuple(expressions.subqueries)
            return Opaque(rel.kind, inputs, width(rel.java), tuple(expressions.outer_rows))
        if expressions.subqueries and isinstance(node, Step):
            return replace(node, variables=tuple(rel.variables or self._undeclared(rel)))
        return node

    def _read_query(self, j_query: Java) -> int:
        return self.read(self.tree_of(j_query))

    def _undeclared(self, rel: _Rel) -> list[str]:
        """A join, and on Flink 1.20 a projection, does not say which variables are its row."""
        row_owner = rel if rel.kind == "LogicalJoin" else rel.inputs[0]
        row_type = row_owner.java.getRowType().toString()
        return [
            variable
            for variable, its_type in self._outer_rows.items()
            if its_type == row_type
            and not any(variable in enclosing.variables for enclosing in self._unfinished)
        ]

    def _source(self, j_table: Java, columns: tuple[str, ...]) -> int | None:
        """The table's place in `sources`. None for a DataStream."""
        kind = simple_class_name(j_table)
        if kind == "DataStreamTable":
            return None
        if kind == "TableSourceTable":
            source = catalog.read_table(self._j_tenv, j_table.contextResolvedTable())
            if source.connector == "datastream_source":
                return None
        else:  # `connector.type`, or a TableSource object
            name = plain(j_table.getNames())
            found = len(name) == 3 and catalog.find_table(self._j_tenv, TableName(*name))
            # `from_pandas` on Flink 1.20, which Flink 2 gives this connector.
            is_frame = simple_class_name(j_table.tableSource()) == "ArrowTableSource"
            connector = "python-arrow-source" if is_frame else None
            source = found or Endpoint(connector, fields=tuple(map(Field, columns)))
        if source not in self.sources:
            self.sources.append(source)
        return self.sources.index(source)
