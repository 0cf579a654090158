import json
import random
from urllib.parse import quote

import pytest

from flink_lineage.events.redact import Redactor, scrub, secret_values

MASKING, TELLING = Redactor(columns="ab"), Redactor(include_text=True)


@pytest.mark.parametrize(
    ("sql", "masked", "told"),
    [
        ("SELECT 'a''b', `it's` FROM t", "SELECT '***', `it's` FROM t", None),
        ("SELECT a -- it's\nFROM t /* 'x */", "SELECT a\nFROM t", "SELECT a\nFROM t"),
        ("ts + INTERVAL '5' SECOND", "ts + INTERVAL '5' SECOND", None),
        (
            "SELECT * FROM (VALUES (7, 'a')) LIMIT 3",
            "SELECT * FROM (VALUES (?, '***')) LIMIT 3",
            None,
        ),
        (
            "t /*+ OPTIONS('topic' = 'a', 'x' = 'y') */",
            "t /*+ OPTIONS('***' = '***', '***' = '***') */",
            "t /*+ OPTIONS('topic' = 'a', 'x' = '***') */",
        ),
        ("WHERE api_key = 'k'", "WHERE api_key = '***'", "WHERE api_key = '***'"),
        ("SELECT f('http://me:pw@h')", "SELECT f('***')", "SELECT f('http://***@h')"),
        ("SELECT 'never closed", "SELECT '***'", None),
        ("WHERE card = 4111111111111111", "WHERE card = ?", None),
        ("id IN (7, -8.5e3) OR `a 1`[9] > c2", "id IN (?, -?) OR `a 1`[?] > c2", None),
        ("LAG(f(a, 5), 2, 77), ROUND(8, 1)", "LAG(f(a, ?), 2, ?), ROUND(?, 1)", None),
        ("t /*+ h *//* a\nb */", "t /*+ h */", "t /*+ h */"),
        ("SUBSTRING(a, 4111111111111111)", "SUBSTRING(a, ?)", None),
        ("a -- it's\r= 'b\nc'", "a  \r= '***'", "a  \r= 'b\nc'"),
    ],
)
def test_sql(sql, masked, told):
    assert MASKING.sql(sql) == masked
    assert TELLING.sql(sql) == (told or sql)


@pytest.mark.parametrize(
    "sql",
    [
        "CAST(a AS DECIMAL(10, 2)), CAST(b AS varchar (20)), CAST(c AS TIMESTAMP_LTZ(3))",
        "GROUP BY 1, 2 ORDER BY 1 LIMIT 10 OFFSET 5",
        "OFFSET 5 ROWS FETCH NEXT 10 ROWS ONLY",
        "OVER (ROWS BETWEEN 100 PRECEDING AND 2 FOLLOWING)",
        "PATTERN (A{2,3} B) WITHIN INTERVAL '10' DAY(3)",
        "SUBSTRING(a, 1, 3), SHA2(b, 256), MD5(c1)",
    ],
)
def test_numbers_that_shape_a_query_stay(sql):
    assert MASKING.sql(sql) == sql


@pytest.mark.parametrize(
    "text",
    [
        "[12]:WatermarkAssigner(rowtime=[ts], watermark=[(ts - 5000:INTERVAL SECOND)])",
        "WindowAggregate(window=[HOP(time_col=[ts], size=[2 h], slide=[1 h])], select=[$f4])",
        "GroupWindowAggregate(window=[SessionGroupWindow('w$, ts, 3600000)], select=[w0$o1])",
        "Rank(rankRange=[rankStart=1, rankEnd=3], select=[null:VARCHAR(2147483647) AS EXPR$10])",
        "SortLimit(orderBy=[a ASC], offset=[5], fetch=[10])",
        "OverAggregate(orderBy=[a], window#0=[LAG(b, 2) ROWS BETWEEN 5 PRECEDING AND CURRENT ROW])",
        "orders of 2026-01-31, part 2",
        "top(10)",
    ],
)
def test_numbers_that_shape_a_plan_or_name_a_job_stay(text):
    assert MASKING.plan(text) == text


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (
            "Calc(select=[CAST(41 AS BIGINT) AS a], where=[SEARCH(b, Sarg[(-∞..7), [17..9.5]])])",
            "Calc(select=[CAST(? AS BIGINT) AS a], where=[SEARCH(b, Sarg[(-∞..?), [?..?]])])",
        ),
        (
            "Calc(select=[1980-02-03 AS a, 1980-02-03 10:11:12.123 AS b, 10:11:12 AS c])",
            "Calc(select=[? AS a, ? AS b, ? AS c])",
        ),
        ("LookupJoin(lookup=[offset=4242])", "LookupJoin(lookup=[offset=?])"),
        (
            "Calc(where=[SEARCH(n, Sarg[_UTF-16LE'x', _UTF-16LE'y'])])",
            "Calc(where=[SEARCH(n, Sarg['***', '***'])])",
        ),
        ("Calc(where=[((a = 'x') OR (b = ''))])", "Calc(where=[((a = '***') OR (b = '***'))])"),
        ("Calc(where=[(name = 'O'Neil')])", "Calc(where=[(name = '***')])"),
        ("Values(tuples=[[{ 1, 2 }]])", "Values(tuples=[***]"),
        ("Scan(hints=[[[OPTIONS options:{a=b}]]])", "Scan(hints=[***]"),
        ("Ada's job", "Ada's job"),
        ("auth-tokens: Writer", "auth-tokens: Writer"),
        ("Join(where=[(token_id = id)])", "Join(where=[(token_id = id)])"),
        ("load jdbc:mysql://me:pw@db?password=pw", "load jdbc:mysql://***@db?password=***"),
    ],
)
def test_plan_text(text, masked):
    assert MASKING.plan(text) == masked


def test_no_literal_survives():
    rng = random.Random(3)
    pieces = ["Zq", "Zq", "'", " ", ",", ")", "]", "--", "/*", "*/", "`", '"', "\n", "\\", " AND "]
    for _ in range(3_000):
        a, b = ("".join(rng.choices(pieces, k=rng.randrange(8))) for _ in range(2))
        quoted = [value.replace("'", "''") for value in (a, b)]
        assert "Zq" not in MASKING.sql("SELECT '{}' FROM t WHERE x = '{}'".format(*quoted))
        # A plan prints its literals unescaped.
        plan = f"Calc(select=['{a}' AS x], where=[(y = '{b}')])"
        assert "Zq" not in MASKING.plan(plan), plan


def _expression(rng, literal, depth=3):
    """Calls that keep some of their numbers, with `literal()` wherever a record's value can be."""
    if not depth or rng.random() < 0.2:
        return rng.choice([literal(), literal(), "a", "b"])
    forms = [
        *("({} = {})", "({} + -{})", "f({},{})", "ARRAY[{}, {}]", "ROUND({}, 2)", "LAG({}, 1, {})"),
        *("CAST({} AS DECIMAL(9, 2))", "SUBSTRING({}, 1, 2)", "SEARCH({}, Sarg[[{}..{}]])"),
    ]
    return rng.choice(forms).format(*(_expression(rng, literal, depth - 1) for _ in range(3)))


def test_no_number_or_date_survives():
    rng = random.Random(5)
    numbers = ["77", "77.77", ".77", "77.", "1E77", "7.7e-77", "4111111111111177", "'x, 77) y'"]
    moments = ["1977-07-07", "1977-07-07 07:07:07.77", "07:07:07", "77:BIGINT", "'it's 77'"]
    for _ in range(2_000):
        a, b = (_expression(rng, lambda: rng.choice(numbers)) for _ in range(2))
        sql = f"SELECT {a} FROM t WHERE {b} ORDER BY 1 LIMIT 5"
        assert "7" not in MASKING.sql(sql), sql
        a, b = (_expression(rng, lambda: rng.choice(numbers + moments)) for _ in range(2))
        plan = f"Join(window=[SessionGroupWindow('w$, a, 60)], where=[{a}], fetch=[5], b=[{b}])"
        assert "7" not in MASKING.plan(plan), plan


def test_no_password_survives_in_error_text():
    """Where the text quotes or encodes it, a password can hold any character."""
    rng = random.Random(7)
    pieces = ["Zq", "Zq", *"@:/?#&;=,'\"\\{}()[]%é "]
    for _ in range(2_000):
        password = "Zq" + "".join(rng.choices(pieces, k=rng.randrange(6))) + "Zq"
        key = rng.choice(["password", "sasl.jaas.config", "s3.secret-key", "apiKey", "PWD"])
        unbroken, doubled = password.replace(" ", ""), password.replace("'", "''")
        spellings = [
            f"https://me:{unbroken}@host/path",
            f"jdbc:oracle:thin:me/{unbroken}@host:1521/db",
            f"jdbc:mysql://host/db?{key}={quote(password)}&a=b",
            f"jdbc:sqlserver://host;{key}={{{password.replace('}', '}}')}}};a=b",
            f"Module required {key}={json.dumps(password)};",
            json.dumps({key: password}),
            json.dumps(json.dumps({key: password})),
            f"'{key}' = '{doubled}'",
            repr({key: password}),
        ]
        for spelling in spellings:
            text = f"refused: {spelling} (twice)"
            assert "Zq" not in scrub(text), text
            if "@host" not in text:  # a message can be cut short
                assert "Zq" not in scrub(text[: text.rindex("Zq") + 2]), text


@pytest.mark.parametrize(
    "unit",
    [
        *("a", "1", " ", "'", "`", "(", "a(", "/*", "://", "://a:", "token={", "token=''a", "auth"),
        *("jdbc:oracle:a:", "size=[", "{1", "1 ", "'a' ", "pwd ", 'pwd=\\"', "ORDER BY 1,"),
    ],
)
def test_long_text_is_redacted_to_its_end(unit):
    """A pattern that searches onwards from every place would take minutes on these."""
    text = unit * (60_000 // len(unit))

    assert "Zq" not in scrub(f"{text} ?token=Zq")
    assert "7" not in MASKING.plan(f"Calc(a=[{text} (b = 7)])")
    assert "Zq" not in MASKING.sql(f"{text} {text} -- Zq")


def test_an_error_message_loses_the_jobs_own_secrets():
    options = {
        "password": "hunter2",
        "jaas.config": 'M required password="s3cr3t";',
        "topic": "orders",
    }
    redactor = Redactor(include_text=True, secrets=secret_values(options))
    assert (
        redactor.message("orders: hunter2, s3cr3t, Bearer abcdefgh1")
        == "orders: ***, ***, Bearer ***"
    )
    assert MASKING.message("orders") is None
