"""Checks lineage against what Flink really computes. It knows nothing of plans.

A query runs on the original rows, and again with each input column changed in turn. The output
columns that the lineage does not tie to that input must come out the same, row for row.

    python -m tests.columns.oracle FIRST_SEED COUNT
"""

import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from pyflink.table import EnvironmentSettings, TableEnvironment

from flink_lineage.flink.tables.statements import read_writes
from tests.columns.jobs import traced_job
from tests.columns.queries import SCHEMAS, random_query

LEAVES = {"a": ["k", "x", "y", "r.p", "r.q", "list", "ts"], "b": ["k", "u", "v"]}


def _column(leaf, seed):
    chance = random.Random(seed)
    if leaf == "ts":
        return [f"2026-01-01 0{chance.randrange(8)}:00:00" for _ in range(12)]
    if leaf == "list":
        return [chance.choices(range(5), k=chance.randint(1, 3)) for _ in range(12)]
    return chance.choices([None, *range(5), *range(5)], k=12)


def _rows(table, changed):
    columns = {leaf: _column(leaf, f"{table}{leaf}{leaf == changed}") for leaf in LEAVES[table]}
    for values in zip(*columns.values(), strict=True):
        row = dict(zip(columns, values, strict=True))
        yield {**row, "r": {"p": row.get("r.p"), "q": row.get("r.q")}}


def _table_name(table, changed):
    return f"{table}_{changed.replace('.', '_')}" if changed else table


class Oracle:
    def __init__(self, folder):
        self.t_env = TableEnvironment.create(EnvironmentSettings.in_batch_mode())
        self.t_env.get_config().set("parallelism.default", "1")
        self.changes = Counter()
        """How many changed inputs were `tried`, and how many `showed` in the output."""
        for table, leaves in LEAVES.items():
            for changed in None, *leaves:
                path = Path(folder, _table_name(table, changed))
                path.write_text("".join(json.dumps(row) + "\n" for row in _rows(table, changed)))
                self.t_env.execute_sql(
                    f"CREATE TABLE {path.name} ({SCHEMAS[table]}) WITH"
                    f" ('connector' = 'filesystem', 'path' = '{path}', 'format' = 'json')"
                )

    def edges(self, query):
        j_operation = self.t_env._j_tenv.getParser().parse(query.sql.format(a="a", b="b"))[0]
        return traced_job(read_writes(self.t_env._j_tenv, j_operation)).columns

    def unexplained(self, query, edges):
        """The input columns that changed the output in a way that `edges` do not allow."""
        allowed = {
            (table, leaf): {edge.target_column for edge in edges if _reads(edge, table, leaf)}
            for table, leaves in LEAVES.items()
            for leaf in leaves
            if f"{{{table}}}" in query.sql
        }
        # An input that decides which rows there are may change anything, so it proves nothing.
        changes = [change for change, targets in allowed.items() if None not in targets]
        original, *results = self._run(query, [("a", None), *changes])
        wrong = []
        for change, result in zip(changes, results, strict=True):
            kept = [name for name in query.columns if name not in allowed[change]]
            self.changes["tried"] += 1
            self.changes["showed"] += _only(query.columns, result) != _only(query.columns, original)
            if _only(kept, result) != _only(kept, original):
                wrong.append(".".join(change))
        return wrong

    def _run(self, query, changes):
        """The result under each change, all from one Flink job."""
        parts = []
        for number, (table, leaf) in enumerate(changes):
            tables = {"a": "a", "b": "b", table: _table_name(table, leaf)}
            parts.append(f"SELECT {number}, * FROM ({query.sql.format(**tables)})")
        results = [[] for _ in changes]
        with self.t_env.execute_sql(" UNION ALL ".join(parts)).collect() as rows:
            for number, *values in rows:
                results[number].append(dict(zip(query.columns, values, strict=True)))
        return results


def _reads(edge, table, leaf):
    read = ".".join([edge.source_column, *edge.source_path])
    return edge.source.name == table and f"{leaf}.".startswith(f"{read}.")


def _only(columns, rows):
    return Counter(tuple(row[name] for name in columns) for row in rows)


def main(first_seed, count):
    outcomes = Counter()
    with tempfile.TemporaryDirectory() as folder:
        oracle = Oracle(folder)
        for seed in range(first_seed, first_seed + count):
            query = random_query(seed)
            edges = oracle.edges(query)
            try:
                wrong = oracle.unexplained(query, edges)
            except Exception as error:
                outcomes["Flink could not run"] += 1
                print(seed, query.sql, *str(error).splitlines()[:2], sep="\n  ", flush=True)
                continue
            outcomes["wrong" if wrong else "right"] += 1
            outcomes["bounded"] += any(edge.upper_bound for edge in edges)
            if wrong:
                print(seed, query.sql, f"unexplained: {wrong}", sep="\n  ", flush=True)
    print(dict(outcomes), dict(oracle.changes))
    return outcomes["wrong"]


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
