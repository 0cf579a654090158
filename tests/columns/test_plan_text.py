import pytest

from flink_lineage.cli.plan_text import work_of
from flink_lineage.model.job import Operator


def said(*descriptions):
    operators = [Operator(text, "name", "calc", description=text) for text in descriptions]
    return list(work_of(operators).values())


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        (
            "Calc(select=[a, CAST(b AS VARCHAR(2147483647)) AS c], where=[((a > ?) OR (b < ?))])",
            "where (a > ?) OR (b < ?); select a, CAST(b AS STRING) AS c",
        ),
        ("Calc(select=[(a + b), (a - b)])", "select (a + b), (a - b)"),
        (
            "Calc(select=[a], where=[SEARCH(a, Sarg[?, [?..?]])])",
            "where a in {?, [?..?]}; select a",
        ),
        ("WatermarkAssigner(rowtime=[t], watermark=[(t - 120000:INTERVAL MINUTE)])", "t - 2 min"),
        ("W(window=[HOP(time_col=[t], size=[2 h], slide=[1 h])])", "HOP(t, 2 h, slide 1 h)"),
        ("MultipleInput(readOrder=[0,1], members=[\nCalc(select=[a], where=[b])])", ""),
        (
            "Join(joinType=[InnerJoin], where=[(a = b)], select=[a], leftInputSpec=[NoUniqueKey])",
            "InnerJoin; where a = b",
        ),
        (
            "PythonCalc(select=[*org.apache.flink.table.functions.python.PythonScalarFunction"
            f"${'e0' * 16}*(a) AS f0, *com.acme.Mask${'e0' * 16}*(b)])",
            "select udf(a) AS f0, Mask(b)",
        ),
        ("ConstraintEnforcer[NotNullEnforcer(fields=[a, b])]", "NotNull a, b"),
        ("Join(where=[(a = b)], hints=[***]", "where a = b; hints ***"),
    ],
)
def test_a_description_is_said_briefly(description, expected):
    assert said(description) == [expected]


def test_a_generated_name_stays_only_where_it_is_read():
    found = said("Calc(select=[f(a) AS EXPR$0, g(a) AS EXPR$1])", "Calc(select=[h(EXPR$1) AS b])")

    assert found == ["select f(a), g(a) AS EXPR$1", "select h(EXPR$1) AS b"]
