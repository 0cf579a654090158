"""Statements with their exact edges, and the environment that they are read in."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pyflink.table import DataTypes, EnvironmentSettings, TableEnvironment
from pyflink.table.expressions import call, col, lit
from pyflink.table.table import FlatAggregateTable
from pyflink.table.udf import AggregateFunction, TableAggregateFunction, udaf, udf, udtaf, udtf
from pyflink.table.window import Over, Slide, Tumble
from pyflink.version import __version__

from flink_lineage.flink.inspecting.stubs import Stubs
from flink_lineage.flink.tables.statements import read_writes

HERE = Path(__file__).parent
VERSION = ".".join(__version__.split(".")[:2])

_PAIR = "ROW<a STRING, b STRING>"


@dataclass(frozen=True)
class Case:
    name: str
    statement: str | Callable
    """SQL, or a function from a table environment to a Table."""
    expected: str
    batch: bool = False
    since: str = "1.20"

    def is_valid_on(self, version):
        return [*map(int, version.split("."))] >= [*map(int, self.since.split("."))]

    def writes(self):
        t_env = environment(self.batch)
        if isinstance(self.statement, str):
            j_operation = t_env._j_tenv.getParser().parse(self.statement)[0]
        else:
            j_operation = self.statement(t_env)._j_table.getQueryOperation()
        return read_writes(t_env._j_tenv, j_operation)


def _sorted_lines(text):
    lines = (line.strip() for line in text.strip().splitlines())
    return "\n".join(sorted(lines, key=lambda line: line.split(":")[0]))


class _Longest(AggregateFunction):
    create_accumulator = accumulate = get_value = None


class _TopTwo(TableAggregateFunction):
    create_accumulator = accumulate = emit_value = None


def _pair():
    return udf(lambda *values: None, result_type=_PAIR)


def _pairs():
    return udtf(lambda *values: (), result_types=["STRING", "STRING"])


def _words():
    return udtf(lambda *values: (), result_types=["STRING"])


def _top_two():
    return udtaf(_TopTwo(), result_type=_PAIR, accumulator_type="STRING")


@functools.cache
def environment(batch):
    settings = EnvironmentSettings.in_batch_mode if batch else EnvironmentSettings.in_streaming_mode
    t_env = TableEnvironment.create(settings())
    Stubs().load(t_env._j_tenv)
    for statement in (HERE / "tables.sql").read_text("utf-8").split(";")[:-1]:
        t_env.execute_sql(statement)
    functions = {
        "blend": udf(lambda *values: "", result_type="STRING"),
        "sha1": udf(lambda value: value, result_type="STRING"),
        "pair": _pair(),
        "pairs": _pairs(),
        "words": _words(),
        "longest": udaf(_Longest(), result_type="STRING", accumulator_type="STRING"),
    }
    for name, function in functions.items():
        t_env.create_temporary_system_function(name, function)
    if not batch:
        j_rates = t_env.from_path("rates")._j_table
        j_rate_at = j_rates.createTemporalTableFunction(
            col("since")._j_expr, col("currency")._j_expr
        )
        t_env._j_tenv.createTemporarySystemFunction("rate_at", j_rate_at)
    return t_env


def _sql_cases():
    for block in (HERE / "cases.sql").read_text("utf-8").split("\n--- ")[1:]:
        title, _, body = block.partition("\n")
        statement, *expected = body.split("\n--> ")
        since = re.search(r"\[from (.+)]", title)
        yield Case(
            title.split(" [")[0],
            statement.strip(),
            _sorted_lines("\n".join(expected)),
            batch="[batch]" in title,
            since=since[1] if since else "1.20",
        )


_table_api_cases = []


def _table_api(build):
    """The function's docstring is its edges."""
    name = f"table api: {build.__name__.strip('_').replace('_', ' ')}"
    _table_api_cases.append(Case(name, build, _sorted_lines(build.__doc__)))


def _contacts(t_env):
    return t_env.from_path("customers").select(col("name"), col("email"))


@_table_api
def _join_and_group(t_env):
    """
    land: IDENTITY customers.country
    paid: AGGREGATION orders.price orders.quantity
    *: FILTER orders.address/city; GROUP_BY customers.country; JOIN customers.id orders.customer
    """
    customers = t_env.from_path("customers").select(col("id").alias("key"), col("country"))
    return (
        t_env.from_path("orders")
        .filter(col("address").get("city") == "x")
        .join(customers)
        .where(col("customer") == col("key"))
        .group_by(col("country"))
        .select(col("country").alias("land"), col("total").sum.alias("paid"))
    )


@_table_api
def _column_operations(t_env):
    """
    who: IDENTITY customers.name
    email: TRANSFORMATION# customers.email
    """
    hashed = _contacts(t_env).add_or_replace_columns(col("email").sha256.alias("email"))
    return hashed.rename_columns(col("name").alias("who"))


@_table_api
def _on_top_of_sql(t_env):
    """
    buyer: IDENTITY orders.customer
    *: FILTER orders.price orders.quantity
    """
    return t_env.sql_query("SELECT * FROM big_orders").where(col("total") > 1).select(col("buyer"))


@_table_api
def _group_window(t_env):
    """
    carrier: IDENTITY shipments.carrier
    n: AGGREGATION# shipments.order_id
    ended: TRANSFORMATION shipments.ts
    *: GROUP_BY shipments.carrier; WINDOW shipments.ts
    """
    window = Slide.over(lit(2).hours).every(lit(1).hours).on(col("ts")).alias("w")
    grouped = t_env.from_path("shipments").window(window).group_by(col("w"), col("carrier"))
    return grouped.select(
        col("carrier"), col("order_id").count.alias("n"), col("w").end.alias("ended")
    )


@_table_api
def _over_window(t_env):
    """
    paid: AGGREGATION orders.price
    *: WINDOW orders.customer orders.ts
    """
    window = Over.partition_by(col("customer")).order_by(col("ts")).preceding(lit(1).hours)
    orders = t_env.from_path("orders").over_window(window.alias("w"))
    return orders.select(col("price").sum.over(col("w")).alias("paid"))


@_table_api
def _lateral_function(t_env):
    """
    word: TRANSFORMATION customers.email
    *: JOIN customers.email
    """
    lateral = call("words", col("email")).alias("word")
    return t_env.from_path("customers").join_lateral(lateral).select(col("word"))


@_table_api
def _map(t_env):
    """
    a: TRANSFORMATION? customers.email customers.name
    b: TRANSFORMATION? customers.email customers.name
    """
    return _contacts(t_env).map(_pair())


@_table_api
def _flat_map(t_env):
    """
    f0: TRANSFORMATION? customers.email customers.name
    *: JOIN customers.email customers.name
    """
    return _contacts(t_env).flat_map(_words())


@_table_api
def _aggregate_of_rows(t_env):
    """
    a: AGGREGATION? customers.email customers.name
    *: GROUP_BY customers.name
    """
    row = DataTypes.ROW([DataTypes.FIELD("a", DataTypes.STRING())])
    function = udaf(_Longest(), result_type=row, accumulator_type=DataTypes.STRING())
    return _contacts(t_env).group_by(col("name")).aggregate(function.alias("a")).select(col("a"))


@_table_api
def _flat_aggregate(t_env):
    """
    country: IDENTITY customers.country
    b: AGGREGATION? customers.email customers.name
    *: FILTER customers.email customers.name; GROUP_BY customers.country
    """
    grouped = t_env.from_path("customers").group_by(col("country"))
    top = grouped.flat_aggregate(_top_two()(col("name"), col("email")))
    return top.select(col("country"), col("b"))


@_table_api
def _flat_aggregate_in_a_window(t_env):
    """
    a: AGGREGATION shipments.carrier
    began: TRANSFORMATION shipments.ts
    *: FILTER shipments.carrier; WINDOW shipments.ts
    """
    window = Tumble.over(lit(1).hours).on(col("ts")).alias("w")
    grouped = t_env.from_path("shipments").window(window).group_by(col("w"))
    # PyFlink has no method of its own for this.
    j_top = grouped._j_table.flatAggregate(_top_two()(col("carrier"))._j_expr)
    top = FlatAggregateTable(j_top, t_env)
    return top.select(col("a"), col("w").start.alias("began"))


CASES = [*_sql_cases(), *_table_api_cases]
