import pandas
import pytest
from pyflink.common import Types
from pyflink.table import StreamTableEnvironment
from pyflink.table.expressions import col

from flink_lineage.flink.inspecting.stubs import Stubs
from flink_lineage.flink.tables.logical import nodes
from flink_lineage.flink.tables.schema import read_schema
from flink_lineage.flink.tables.statements import read_writes
from flink_lineage.model.dataset import Field
from tests.columns.corpus import environment
from tests.columns.jobs import edges_text, traced_job
from tests.support.flink import create_file_table, stream_env, table_env

pytestmark = pytest.mark.core


def writes(sql):
    j_tenv = environment(False)._j_tenv
    return read_writes(j_tenv, j_tenv.getParser().parse(sql)[0])


def test_each_sink_of_a_set_has_its_own_sources_hints_and_lifecycle():
    first, second = writes("""EXECUTE STATEMENT SET BEGIN
        INSERT INTO outbox /*+ OPTIONS('topic' = 'out') */ (id) SELECT buyer FROM big_buyers;
        INSERT OVERWRITE people SELECT id, name, email FROM staff /*+ OPTIONS('table-name' = 'x') */
            WHERE id IN (SELECT id FROM staff);
        END""")

    assert (first.target.options["topic"], first.lifecycle) == ("out", None)
    assert [source.table.table for source in first.sources] == ["orders"]
    assert (second.target.table.table, second.lifecycle) == ("people", "OVERWRITE")
    assert [source.options.get("table-name") for source in second.sources] == ["x", None]


def test_create_table_as_is_read_without_creating_the_table():
    (write,) = writes("CREATE TABLE made WITH ('connector' = 'print') AS SELECT id FROM staff")

    assert (write.lifecycle, write.target.fields) == ("CREATE", (Field("id", "BIGINT"),))
    assert "made" not in environment(False).list_tables()


def test_other_statements_write_nothing():
    assert writes("DROP TABLE staff") == ()


def test_a_plan_holds_no_literal():
    assert "hunter2" not in repr(writes("SELECT 'hunter2' AS a FROM staff WHERE name = 'hunter2'"))


@pytest.mark.guarded_errors
@pytest.mark.parametrize(
    "rule",
    [None, lambda node: 1 / 0, lambda node: node.step([])],
    ids=["unknown", "broken", "miscounted"],
)
def test_a_node_that_cannot_be_read_costs_only_exactness(monkeypatch, rule):
    monkeypatch.setitem(nodes.RULES, "LogicalAggregate", rule)

    job = traced_job(writes("SELECT MAX(name) AS a FROM staff"))

    assert edges_text(job) == "*: FILTER? staff.name\na: TRANSFORMATION? staff.name"


def test_a_very_long_concatenation_is_exact():
    job = traced_job(writes(f"SELECT name{' || email' * 300} AS a FROM staff"))

    assert edges_text(job) == "a: TRANSFORMATION staff.email staff.name"


def test_a_schema_has_nested_fields_and_whole_types_but_no_computed_columns():
    environment(False).execute_sql("""CREATE TEMPORARY TABLE shapes (
        id DECIMAL(10, 2) NOT NULL COMMENT 'it''s',
        twice AS id * 2,
        lookup MAP<ROW<k INT>, ARRAY<ROW<`a>,``` ROW<b CHAR(2) 'inner'>, c DECIMAL(3, 1)>>>,
        ts TIMESTAMP(3) METADATA,
        WATERMARK FOR ts AS ts) WITH ('connector' = 'kafka')""")
    j_schema = environment(False).from_path("shapes")._j_table.getResolvedSchema()

    assert read_schema(j_schema) == (
        Field("id", "DECIMAL(10, 2) NOT NULL", "it's"),
        Field(
            "lookup",
            "MAP<ROW<`k` INT>, ARRAY<ROW<`a>,``` ROW<`b` CHAR(2)>, `c` DECIMAL(3, 1)>>>",
            fields=(
                Field("a>,`", "ROW<`b` CHAR(2)>", fields=(Field("b", "CHAR(2)"),)),
                Field("c", "DECIMAL(3, 1)"),
            ),
        ),
        Field("ts", "TIMESTAMP(3)"),
    )


@pytest.mark.parametrize("columns", [[], ["a"]], ids=["by schema", "by expressions"])
def test_a_datastream_is_no_source(columns):
    env = stream_env()
    t_env = StreamTableEnvironment.create(env)
    table = t_env.from_data_stream(env.from_collection([1], Types.INT()), *map(col, columns))

    (write,) = read_writes(t_env._j_tenv, table._j_table.getQueryOperation())

    assert (write.sources, write.reads_stream) == ((), True)


def test_a_pandas_frame_is_one_kind_of_source_on_every_version():
    t_env = environment(False)
    j_query = t_env.from_pandas(pandas.DataFrame({"a": [1]}))._j_table.getQueryOperation()

    (write,) = read_writes(t_env._j_tenv, j_query)

    assert [source.connector for source in write.sources] == ["python-arrow-source"]


@pytest.mark.parametrize(
    ("path", "all_connectors", "stood_in"),
    [("/data", False, False), ("other://data", False, True), ("other://data", True, False)],
)
def test_a_connector_that_may_reach_a_server_is_used_only_on_request(
    path, all_connectors, stood_in
):
    t_env, stubs = table_env(), Stubs(all_connectors=all_connectors)
    stubs.load(t_env._j_tenv)
    create_file_table(t_env, "files", path)

    (write,) = read_writes(t_env._j_tenv, t_env.from_path("files")._j_table.getQueryOperation())

    assert stubs.stood_in_for(write.sources[0]) == stood_in
