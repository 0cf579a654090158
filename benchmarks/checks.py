"""The job author's commands as whole processes, on a usual job and on one ten times its size."""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Table, alternate, ratios, rounds, spread, whole_process

COMMAND = sys.executable, "-m", "flink_lineage"

# What Flink does for the same script, short of running it.
PLAN_SQL = """
import sys
from pyflink.datastream import StreamExecutionEnvironment
from pyflink.table import StreamTableEnvironment

env = StreamExecutionEnvironment.get_execution_environment()
t_env = StreamTableEnvironment.create(env)
for statement in open(sys.argv[1]).read().split(";"):
    if statement.startswith("INSERT"):
        t_env.create_statement_set().add_insert_sql(statement).attach_as_datastream()
        env._j_stream_execution_environment.getStreamGraph()
    else:
        t_env.execute_sql(statement)
"""

STREAM_JOB = """
import sys
from pyflink.datastream import StreamExecutionEnvironment

env = StreamExecutionEnvironment.get_execution_environment()
stream = env.from_collection([1])
for number in range({branches}):
    stream = stream.map(lambda n: n + 1).filter(bool).key_by(str).reduce(max).uid(str(number))
    stream.print()
env.get_execution_plan() if sys.argv[1:] else env.execute("chain")
"""


def sql_job(folder, inserts, width):
    names = [f"c{number}" for number in range(width)]

    def table(name):
        return (
            f"CREATE TABLE {name} ({', '.join(f'{column} BIGINT' for column in names)})"
            f" WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '{folder}/{name}')"
        )

    values = ", ".join(f"COALESCE(a.{name}, b.{name}) + 7" for name in names)
    statements = [table("a"), table("b")]
    for number in range(inserts):
        query = f"SELECT {values} FROM a JOIN b ON a.c0 = b.c0 WHERE a.c1 > {number}"
        statements += table(f"out{number}"), f"INSERT INTO out{number} {query}"
    return ";".join(statements)


def jobs(folder):
    """Each job's title, its script, and the command that only plans it."""
    plan_sql = Path(folder, "plan.py")
    plan_sql.write_text(PLAN_SQL)
    for size in 1, 10:
        sql, python = Path(folder, f"joins{size}.sql"), Path(folder, f"chain{size}.py")
        sql.write_text(sql_job(folder, 2 * size, 15 * size))
        python.write_text(STREAM_JOB.format(branches=3 * size))
        yield f"SQL, {2 * size} joins of {15 * size} columns", sql, (sys.executable, plan_sql, sql)
        yield f"DataStream, {12 * size + 1} operators", python, (sys.executable, python, "plan")


def commands() -> Table:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for title, script, planning in jobs(folder):
            events, home = f"{script}.jsonl", {"FLINK_LINEAGE_HOME": f"{script}.home"}

            def timed(*command, home=home):
                return lambda: whole_process(command, home)

            inspecting = timed(*COMMAND, "inspect", script, "-o", events)
            slow = alternate(rounds(3), {"plan": timed(*planning), "inspect": inspecting})
            timed(*COMMAND, "import", events)()
            first = json.loads(Path(events).read_text().partition("\n")[0])["job"]["name"]
            diffing, showing = (
                timed(*COMMAND, "diff", events, events),
                timed(*COMMAND, "show", first),
            )
            quick = alternate(rounds(3), {"diff": diffing, "show": showing})
            rows.append(
                (
                    title,
                    *(spread(times, ".1f", " s") for times in slow.values()),
                    spread(ratios(slow["inspect"], slow["plan"]), ".2f"),
                    *(spread(times, ".2f", " s") for times in quick.values()),
                )
            )
    return Table(["Job", "Flink's planning", "`inspect`", "Ratio", "`diff`", "`show`"], rows)
