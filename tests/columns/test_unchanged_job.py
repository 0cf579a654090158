import pytest
from pyflink.table import StreamTableEnvironment
from pyflink.table.expressions import call, col
from pyflink.table.udf import udtf

from flink_lineage.flink.inspecting.sql_client import restart_plan_numbers
from flink_lineage.flink.tables.statements import read_writes
from tests.support.flink import stream_env

QUERIES = [
    "SELECT id, SUM(e) FROM events, UNNEST(list) AS l (e) GROUP BY id",
    "SELECT id, 1 FROM events a WHERE EXISTS (SELECT 1 FROM events b WHERE b.id = a.id + 1)",
    "SELECT id, MAX(id) OVER (PARTITION BY id ORDER BY arrived) FROM events",
]


def operators(look):
    """The name, uid and id of each operator of two jobs that are built one after the other."""
    env = stream_env({"table.exec.uid.generation": "ALWAYS"})
    t_env = StreamTableEnvironment.create(env)
    j_tenv = t_env._j_tenv
    restart_plan_numbers(j_tenv)
    t_env.execute_sql(
        "CREATE TABLE events (id INT, list ARRAY<INT>, arrived AS PROCTIME())"
        " WITH ('connector' = 'datagen')"
    )
    t_env.execute_sql("CREATE TABLE sink (a INT, b INT) WITH ('connector' = 'blackhole')")
    t_env.create_temporary_function("twice", udtf(lambda n: [n, n], result_types=["INT"]))
    lateral = t_env.from_path("events").join_lateral(call("twice", col("id")).alias("n"))
    found = []
    for _ in range(2):
        statements = t_env.create_statement_set()
        statements.add_insert("sink", lateral.select(col("id"), col("n")))
        for query in QUERIES:
            statements.add_insert_sql(f"INSERT INTO sink {query}")
        look(j_tenv, statements._j_statement_set.getOperations())
        statements.attach_as_datastream()
        j_graph = env._j_stream_execution_environment.getStreamGraph()
        j_nodes, j_vertices = j_graph.getStreamNodes(), j_graph.getJobGraph().getVerticesAsArray()
        found += sorted(
            (j.getOperatorName(), str(j.getTransformationUID())) for j in j_nodes.toArray()
        )
        found += sorted(
            str(j_ids.getGeneratedOperatorID()) for j in j_vertices for j_ids in j.getOperatorIDs()
        )
    return found


def read(j_tenv, j_operations):
    second_parses = (j_tenv.getParser().parse(query)[0] for query in QUERIES)
    for j_operation in *j_operations, *second_parses:
        assert read_writes(j_tenv, j_operation)


@pytest.mark.core
def test_reading_plans_changes_no_name_uid_or_id_though_planning_twice_does():
    plain = operators(lambda *_: None)

    assert operators(read) == plain
    assert (
        operators(lambda j_tenv, j_operations: j_tenv.getPlanner().translate(j_operations)) != plain
    )
