"""One rule for each kind of Calcite's `RelNode` that has inputs or makes rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from flink_lineage.flink.jvm.java import Java, plain, read_field, simple_class_name
from flink_lineage.flink.tables.logical.expressions import ExpressionReader, conjuncts, indexes
from flink_lineage.model.plan import (
    Call,
    Column,
    Expression,
    FieldOf,
    Node,
    OuterRow,
    SetOperation,
    Step,
)

LEFT_ROW = "$left"
"""The Table API's lateral calls name no variable. They mean the nearest lateral join's."""

_TABLE_WINDOWS = ("TUMBLE", "HOP", "CUMULATE", "SESSION")
_GROUP_WINDOWS = ("$TUMBLE", "$HOP", "$SESSION")


@dataclass(frozen=True)
class Context:
    j_rel: Java
    inputs: tuple[int, ...]
    expressions: ExpressionReader
    plan: list[Node]
    read_query: Callable[[Java], int]
    """Adds a `QueryOperation` to the plan, and gives its place."""

    def step(
        self, columns: Iterable[Expression] | None = None, **keys: Iterable[Expression]
    ) -> Step:
        return Step(
            self.inputs,
            None if columns is None else tuple(columns),
            tuple((kind, key) for kind, of_kind in keys.items() for key in of_kind),
        )


def width(j_rel: Java) -> int:
    return int(j_rel.getRowType().getFieldCount())


def column_names(j_rel: Java) -> list[str]:
    return list(plain(j_rel.getRowType().getFieldNames()))


def _columns(j_indexes: Java) -> list[Column]:
    return [Column(index) for index in indexes(j_indexes.toString())]


def _pass_on(node: Context) -> Step:
    return node.step()


def _values(node: Context) -> Step:
    return node.step([Call()] * width(node.j_rel))


def _project(node: Context) -> Step:
    return node.step(node.expressions.each(node.j_rel.getProjects()))


def _filter(node: Context) -> Step:
    return node.step(FILTER=conjuncts(node.expressions.one(node.j_rel.getCondition())))


def _join(node: Context) -> Step:
    return node.step(JOIN=[node.expressions.one(node.j_rel.getCondition())])


def _correlate(node: Context) -> Step:
    return Step(node.inputs, variables=(node.j_rel.getCorrelVariable(), LEFT_ROW))


def _snapshot(node: Context) -> Step:
    """FOR SYSTEM_TIME AS OF. In event time, the table's own time picks the version of a row."""
    j_period = node.j_rel.getPeriod()
    keys = [node.expressions.one(j_period)]
    if "*ROWTIME*" in j_period.getType().toString():
        fields = node.expressions.copy(node.j_rel.getRowType().getFieldList())
        keys += [Column(field["index"]) for field in fields if "*ROWTIME*" in field["type"]]
    return node.step(JOIN=keys)


def _sort(node: Context) -> Step:
    return node.step(SORT=_columns(node.j_rel.getCollation()))


def _set_operation(node: Context) -> SetOperation:
    kind = read_field(node.j_rel, "kind").name()
    return SetOperation(kind, node.inputs, distinct=not read_field(node.j_rel, "all"))


def _aggregate(node: Context) -> Step:
    """Also the Table API's window aggregates, and its `flat_aggregate`."""
    j_rel, kind = node.j_rel, node.j_rel.getRelTypeName()
    keys = _columns(j_rel.getGroupSet())
    windows = [key for key in keys if _is_group_window(node, key)]
    groups = [key for key in keys if key not in windows]
    results: list[Expression] = list(node.expressions.aggregations(j_rel.getAggCallList()))
    bounds, deciding = [], []
    if "Window" in kind:
        time_name = j_rel.getWindow().timeAttribute().getName()
        time = Column(column_names(j_rel.getInput()).index(time_name))
        windows.append(time)
        bounds = [Call(None, (time,))] * j_rel.getNamedProperties().size()
    if "Table" in kind:
        count = width(j_rel) - len(keys) - len(bounds)
        deciding = results  # the function also chooses how many rows there are
        results = [FieldOf(results[0], index) for index in range(count)]
    return node.step([*keys, *results, *bounds], GROUP_BY=groups, WINDOW=windows, FILTER=deciding)


def _is_group_window(node: Context, key: Column) -> bool:
    below = node.plan[node.inputs[0]]
    made = below.columns[key.index] if isinstance(below, Step) and below.columns else None
    return isinstance(made, Call) and made.function in _GROUP_WINDOWS


def _match(node: Context) -> Step:
    j_rel = node.j_rel
    order = _columns(j_rel.getOrderKeys())
    made: dict[str, Expression] = {
        name: Column(index) for index, name in enumerate(column_names(j_rel.getInput()))
    }
    for name, measure in node.expressions.by_name(j_rel.getMeasures()).items():
        made[name] = _replace(measure, Call("MATCH_ROWTIME"), Call(None, tuple(order[:1])))
    return node.step(
        [made[name] for name in column_names(j_rel)],
        GROUP_BY=_columns(j_rel.getPartitionKeys()),
        SORT=order,
        FILTER=node.expressions.by_name(j_rel.getPatternDefinitions()).values(),
    )


def _replace(expression: Expression, old: Expression, new: Expression) -> Expression:
    if expression == old:
        return new
    if isinstance(expression, Call):
        operands = tuple(_replace(operand, old, new) for operand in expression.operands)
        return Call(expression.function, operands)
    return expression


def _unnest(node: Context) -> Step:
    j_fields = node.j_rel.getInput().getRowType().getFieldList().toArray()
    collections = [Column(index) for index in range(len(j_fields))]
    columns = [
        element
        for collection, j_field in zip(collections, j_fields, strict=True)
        for element in _elements(collection, j_field.getType())
    ]
    if read_field(node.j_rel, "withOrdinality"):
        columns.append(Call(None, tuple(collections)))
    return node.step(columns, JOIN=collections)


def _elements(collection: Column, j_type: Java) -> Iterator[Expression]:
    element = Call("ITEM", (collection,))
    j_element_type = j_type.getComponentType()
    if j_element_type is None:  # a map
        yield from (Call(None, (collection,)), element)
    elif j_element_type.isStruct():
        yield from (FieldOf(element, index) for index in range(j_element_type.getFieldCount()))
    else:
        yield element


def _table_function(node: Context) -> Step | None:
    j_call = node.j_rel.getCall()
    call = node.expressions.one(j_call)
    assert isinstance(call, Call)
    if call.function in _TABLE_WINDOWS:
        return _table_window(node, j_call, call)
    if node.inputs:  # a process table function or a model
        return None
    arguments = tuple(map(_from_left_row, call.operands))
    j_operator = j_call.getOperator()
    j_function = read_field(j_operator, "resolvedFunction.functionDefinition") or read_field(
        j_operator, "udtf"
    )
    if j_function and simple_class_name(j_function) == "TemporalTableFunctionImpl":
        version = j_function.getTimeAttribute(), j_function.getPrimaryKey()
        keys = [*arguments, *(Column(j_key.getFieldIndex()) for j_key in version)]
        history = node.read_query(j_function.getUnderlyingHistoryTable())
        return Step((history,), keys=tuple(("JOIN", key) for key in keys))
    row, count = Call(None, arguments), width(node.j_rel)
    if count == 1 and not read_field(j_function, "takesRowAsInput"):
        return node.step([row], JOIN=arguments)
    return node.step([FieldOf(row, index) for index in range(count)], JOIN=arguments)


def _from_left_row(expression: Expression) -> Expression:
    match expression:
        case Column(index):
            return FieldOf(OuterRow(LEFT_ROW), index)
        case FieldOf(row, index):
            return FieldOf(_from_left_row(row), index)
        case Call(function, operands):
            return Call(function, tuple(map(_from_left_row, operands)))
    return expression


def _table_window(node: Context, j_call: Java, call: Call) -> Step:
    j_operands = j_call.getOperands()
    place, descriptor = next(
        (place, operand)
        for place, operand in enumerate(call.operands)
        if isinstance(operand, Call) and operand.function == "DESCRIPTOR"
    )
    names = column_names(node.j_rel.getInput(0))
    time = descriptor.operands[0]
    if not isinstance(time, Column):  # Flink 2 gives a name, 1.20 a reference
        time = Column(names.index(j_operands.get(place).getOperands().get(0).getValue2()))
    # SESSION's keys are on the table argument in Flink 2, and on the call in 1.20.
    j_keys = read_field(j_operands.get(0) if place else j_call, "partitionKeys")
    partition = [] if j_keys is None else map(Column, plain(j_keys))
    bound = Call(None, (time,))  # window_start, window_end and window_time
    columns = map(Column, range(len(names)))
    return node.step([*columns, bound, bound, bound], WINDOW=[time, *partition])


def _modify(node: Context) -> Step:
    """UPDATE's new values are its input's last columns. DELETE writes none."""
    end = width(node.j_rel.getInput())
    return node.step(map(Column, range(end - len(updated_columns(node.j_rel)), end)))


def updated_columns(j_modify: Java) -> list[str]:
    return plain(j_modify.getUpdateColumnList()) or []


RULES: dict[str, Callable[[Context], Node | None]] = {
    "LogicalAggregate": _aggregate,
    "LogicalCorrelate": _correlate,
    "LogicalFilter": _filter,
    "LogicalIntersect": _set_operation,
    "LogicalJoin": _join,
    "LogicalMatch": _match,
    "LogicalMinus": _set_operation,
    "LogicalProject": _project,
    "LogicalSnapshot": _snapshot,
    "LogicalSort": _sort,
    "LogicalTableAggregate": _aggregate,
    "LogicalTableFunctionScan": _table_function,
    "LogicalTableModify": _modify,
    "LogicalUnion": _set_operation,
    "LogicalValues": _values,
    "LogicalWatermarkAssigner": _pass_on,
    "LogicalWindowAggregate": _aggregate,
    "LogicalWindowTableAggregate": _aggregate,
    "Uncollect": _unnest,
}
"""By class name. A rule gives None where the node's workings are unknown."""
