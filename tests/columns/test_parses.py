import pytest
from py4j.protocol import Py4JJavaError
from pyflink.util.exceptions import JavaException

from flink_lineage.flink.jvm.java import identity
from flink_lineage.flink.tables.parses import overhearing
from flink_lineage.flink.tables.statements import read_writes
from tests.columns.corpus import environment
from tests.columns.jobs import edges_text, traced_job

pytestmark = pytest.mark.core

SHARING = """EXECUTE STATEMENT SET BEGIN
    INSERT INTO people SELECT id, note, currency FROM orders
    WHERE total IN (SELECT spent FROM big_buyers);
    INSERT INTO outbox SELECT buyer, 'a', CAST(spent AS STRING) FROM big_buyers;
END"""


def parse(t_env, sql):
    return t_env._j_tenv.getParser().parse(sql)[0]


def test_flinks_own_parse_is_kept_and_planning_leaves_its_columns_alone():
    t_env = environment(False)

    def edges(j_operation):
        return edges_text(traced_job(read_writes(t_env._j_tenv, j_operation)))

    with overhearing(t_env, SHARING) as operations:
        j_set = parse(t_env, SHARING)
        t_env._j_tenv.getPlanner().translate(j_set.getOperations())

    assert identity(operations()[0]) == identity(j_set)
    assert edges(j_set) == edges(parse(t_env, SHARING))


def test_another_statement_is_not_taken_for_ours():
    t_env = environment(False)

    with overhearing(t_env, "SELECT id FROM staff") as operations:
        parse(t_env, "SELECT name FROM staff")

    assert list(operations()[0].getResolvedSchema().getColumnNames()) == ["id"]


def test_the_planner_gets_its_parser_back_after_a_refusal():
    t_env, sql = environment(False), "SELECT nope FROM staff"
    before = identity(t_env._j_tenv.getParser())

    with pytest.raises((Py4JJavaError, JavaException), match="nope"), overhearing(t_env, sql):
        parse(t_env, sql)

    assert identity(t_env._j_tenv.getParser()) == before
