"""Column lineage: its accuracy beside two SQL parsers, and its cost beside Flink's own planning."""

import contextlib
import functools
import logging
import re
import statistics
import tempfile
import time

import openlineage_sql
import sqlglot
from pyflink.table import EnvironmentSettings, TableEnvironment
from sqlglot.lineage import lineage

from benchmarks.measure import Table, alternate, ratios, rounds, seconds, spread
from flink_lineage.flink.inspecting.refusals import JAVA_ERRORS
from flink_lineage.flink.jvm.connections import own_client
from flink_lineage.flink.jvm.java import java_class
from flink_lineage.flink.tables.parses import overhearing
from flink_lineage.flink.tables.statements import read_writes
from tests.columns import corpus
from tests.columns.jobs import traced_job
from tests.columns.oracle import Oracle
from tests.columns.queries import random_query


def parse(t_env, sql):
    return t_env._j_tenv.getParser().parse(sql)[0]


def trace(t_env, j_query):
    with own_client().releasing_together():  # as the hook does
        return traced_job(read_writes(t_env._j_tenv, j_query))


def plan(t_env, j_query):
    j_collect = java_class("org.apache.flink.table.operations.CollectModifyOperation")(j_query)
    t_env._j_tenv.getPlanner().translate([j_collect])


def is_right(found, case):
    """By source columns alone. One that decides the rows may be listed with any column."""
    expected = {
        (line.partition(":")[0], *source)
        for line in case.expected.splitlines()
        for source in re.findall(r"(\w+)\.(\w+)", line)
    }
    complete = all(edge in found for edge in expected if edge[0] != "*")
    return complete and all(edge in expected or ("*", *edge[1:]) in expected for edge in found)


def by_flink(case, _):
    edges = traced_job(case.writes()).columns
    return {(e.target_column, e.source.name, e.source_column) for e in edges if e.target_column}


def by_sqlglot(case, dialect):
    found = set()
    for target, root in lineage(None, case.statement, schema(), dialect=dialect).items():
        for node in root.walk():
            if isinstance(node.expression, sqlglot.exp.Table):
                column = sqlglot.exp.to_column(node.name, dialect=dialect).name
                found.add((target, node.expression.name, column))
    return found


def by_openlineage_sql(case, dialect):
    return {
        (column.descendant.name, source.origin.name if source.origin else None, source.name)
        for column in openlineage_sql.parse([case.statement], dialect=dialect).column_lineage
        for source in column.lineage
    }


@functools.cache
def schema():
    t_env = corpus.environment(False)
    return {
        name: dict.fromkeys(t_env.from_path(name).get_schema().get_field_names(), "UNKNOWN")
        for name in t_env.list_tables()
    }


def grade(tool, dialect, cases):
    parsed, right, times = 0, 0, []
    for case in cases:
        with contextlib.suppress(Exception):
            right += is_right(tool(case, dialect), case)
            parsed += 1
            times.append(min(seconds(lambda c=case: tool(c, dialect)) for _ in range(3)) * 1000)
    return right, parsed, dialect or "", spread(times, ".2f", " ms")


def accuracy() -> Table:
    """The parsers get their best dialect, and no query that needs a table's definition."""
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    needs_definitions = re.compile(r"\b(big_buyers|total|odd|rate_at)\b")
    cases = [
        case
        for case in corpus.CASES
        if isinstance(case.statement, str)
        and case.statement.startswith(("SELECT", "WITH"))
        and case.is_valid_on(corpus.VERSION)
        and not needs_definitions.search(case.statement)
    ]
    tools = {
        "flink-lineage, with Flink's parse": (by_flink, [None]),
        "sqlglot": (by_sqlglot, ["bigquery", "spark", "hive", "mysql", "trino", "snowflake"]),
        "openlineage-sql": (by_openlineage_sql, ["databricks", "hive", "bigquery", "generic"]),
    }
    return Table(
        ["Tool", f"Right, of {len(cases)}", "Answered", "Best dialect", "Time for a query"],
        [
            (name, *max(grade(tool, dialect, cases) for dialect in dialects))
            for name, (tool, dialects) in tools.items()
        ],
    )


def cost(t_env, sql):
    """The milliseconds that Flink takes to parse and plan a query, and those that we add."""

    def plainly():
        plan(t_env, parse(t_env, sql))

    def with_columns():
        """As in a real run, but with a clock that stops while Flink works."""
        theirs = seconds(lambda: parse(t_env, sql))
        start = time.perf_counter()
        with overhearing(t_env, sql) as operations:
            j_query = parse(t_env, sql)
            theirs += seconds(lambda: plan(t_env, j_query))
            trace(t_env, operations()[0])
        return time.perf_counter() - start - theirs

    plainly()
    figures = alternate(rounds(3), {"ours": with_columns, "flink": lambda: seconds(plainly)})
    return [1000 * statistics.median(figures[name]) for name in ("ours", "flink")]


def typical_queries() -> Table:
    with tempfile.TemporaryDirectory() as folder:
        t_env = Oracle(folder).t_env
        costs = []
        for seed in range(100, 140):
            # Flink cannot plan every correlated subquery.
            with contextlib.suppress(*JAVA_ERRORS):
                costs.append(cost(t_env, random_query(seed).sql.format(a="a", b="b")))
    ours, planning = zip(*costs, strict=True)
    shares = [100 * share for share in ratios(ours, planning)]
    times = (spread(ms, ".0f", " ms") for ms in (ours, planning))
    return Table(
        ["Random queries", "Ours", "Flink's parsing and planning", "Ours as a share"],
        [(len(costs), *times, spread(shares, ".0f", "%"))],
    )


def large_queries() -> Table:
    t_env = TableEnvironment.create(EnvironmentSettings.in_streaming_mode())
    names = [f"c{number}" for number in range(1000)]
    columns = ", ".join(f"{name} INT" for name in names)
    t_env.execute_sql(f"CREATE TABLE wide ({columns}) WITH ('connector' = 'datagen')")

    def each(expression):
        return "SELECT " + ", ".join(expression.format(name) for name in names) + " FROM wide"

    queries = {
        "1,000 columns, copied and filtered": "SELECT * FROM wide WHERE c0 > 0",
        "1,000 CASE expressions": each("CASE WHEN c0 > 1 THEN {0} + 1 ELSE {0} END"),
        "1,000 sums": each("SUM({})") + " GROUP BY c0",
    }
    # Where the table itself is named twice, Flink's own parse doubles with each view.
    chains = {
        "columns": ("SELECT c0 + c1 AS c0, c0 - c1 AS c1 FROM {0}", (25, 50, 100)),
        "rows": ("SELECT c0, c1 FROM {0} UNION ALL SELECT c1, c0 FROM {0}", (4, 8, 16)),
    }
    for used, (view, lengths) in chains.items():
        t_env.create_temporary_view(f"{used}0", t_env.from_elements([(1, 2)], ["c0", "c1"]))
        for length in range(1, lengths[-1] + 1):
            last = f"{used}{length - 1}"
            t_env.create_temporary_view(f"{used}{length}", t_env.sql_query(view.format(last)))
            if length in lengths:
                title = f"{length} views that each use the last one's {used} twice"
                queries[title] = f"SELECT * FROM {used}{length}"
    rows = []
    for title, sql in queries.items():
        j_query = parse(t_env, sql)
        times = [seconds(lambda j=j_query: trace(t_env, j)) * 1000 for _ in range(rounds(7))]
        rows.append((title, spread(times, ".0f", " ms")))
    return Table(["Query", "Ours"], rows)
