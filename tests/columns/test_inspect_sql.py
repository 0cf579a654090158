"""All the scripts go through one command, as they would in CI."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.columns.corpus import HERE
from tests.columns.inspecting import copies, inspect, tree
from tests.support.flink import FLINK, flows
from tests.support.processes import command, our_lines

pytestmark = pytest.mark.core

BAD = {
    "column": ("\nSELECT a,\n  nope FROM t", "3: SQL validation failed. Column 'nope' not found"),
    "syntax": (
        "CREATE TABLE u (a INT) WITH (\n'k' = 'v',\n, 'p' = 'hunter2')",
        "3: SQL parse failed",
    ),
    "literal": ("SELECT a FROM t AS\n'hunter2'", "2: SQL parse failed. Encountered \"'***'\""),
    "option": (
        "CREATE TABLE u (a INT) WITH ('connector' = 'datagen', 'pw' = 'hunter2');\nSELECT * FROM u",
        "2: Unable to create a source for reading table 'default_catalog.default_database.u'."
        " Unsupported options found for 'datagen'. Unsupported options: pw.",
    ),
    "planning": ("SELECT * FROM t ORDER BY a", "1: Sort on a non-time-attribute field"),
    "function": (
        "CREATE FUNCTION f AS 'a.B';\nSELECT f(a) FROM t",
        "The class a.B is not installed",
    ),
    "catalog": (
        "CREATE CATALOG c WITH ('type' = 'hive');\nINSERT INTO c.d.x SELECT a FROM t",
        "`inspect` connects to no catalog",
    ),
    "nested": ("INSERT INTO t SELECT b FROM t", "1: SQL validation failed. Column 'b' not found"),
    "semicolon": (
        "CREATE TABLE u (a INT)\nINSERT INTO u VALUES (1)",
        '2: SQL parse failed. Encountered "INSERT". Is a semicolon missing before it?',
    ),
    "unclosed": ("SELECT 'hunter2", "1: the ' that opens here is never closed"),
}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scripts")
    script = (HERE / "shop.sql").read_text("utf-8")
    (folder / "shop.sql").write_text(script, "utf-8")
    (folder / "windows").mkdir()
    (folder / "windows/shop.sql").write_text(script, "utf-8-sig", newline="\r\n")
    (folder / "init.sql").write_text("CREATE TABLE t (a INT) WITH ('connector' = 'datagen');")
    for name, (text, _) in BAD.items():
        (folder / f"{name}.sql").write_text(text)
    before = tree(folder)
    scripts = ["shop.sql", *(f"{name}.sql" for name in BAD), "windows/shop.sql"]
    scripts.append(HERE / "materialized.sql")
    home = {"FLINK_LINEAGE_HOME": str(folder / "home")}
    done, jobs = inspect(*scripts, "--init", "init.sql", cwd=folder, env=home)
    return SimpleNamespace(done=done, jobs=jobs, is_untouched=tree(folder) == before)


def test_a_script_gives_its_lineage_with_no_jar_and_no_server(result):
    create, live, sample, delete, truncate, export = result.jobs[:6]

    assert (live.id.name, live.streaming) == ("orders; live", True)
    assert [str(dataset.id) for dataset in (*live.inputs, *live.outputs)] == [
        "kafka://broker.invalid:9092/orders",
        "postgres://db.invalid:5432/shop.public.customers",
        "file:/lake/sales/facts",
        "kafka://broker.invalid:9092/totals",
    ]
    assert copies(live) == [
        "orders.customer > totals.customer",
        "orders.größe > totals.n",
        "orders.id > facts.id",
        "shop.public.customers.email > facts.email",
    ]
    assert [gap.kind for gap in live.gaps] == ["stub_connector"]
    assert (sample.id.name.partition("-")[0], sample.streaming) == ("shop.sample", False)
    assert [flows(job) for job in (sample, delete, export)] == [
        ["facts > sample"],
        ["facts > facts"],
        ["sample > export"],
    ]
    assert [job.outputs[0].lifecycle for job in (create, sample, truncate, export)] == [
        *("CREATE", "CREATE", "TRUNCATE", "OVERWRITE")
    ]


def test_each_sql_operator_says_what_it_does(result):
    descriptions = {operator.kind: operator.description for operator in result.jobs[1].operators}

    assert "groupBy=[customer]" in descriptions["group_aggregate"]
    assert "lookup=[id=customer]" in descriptions["lookup_join"]


def test_it_writes_nothing_and_leaks_nothing(result):
    assert result.is_untouched
    assert "hunter2" not in result.done.stdout + result.done.stderr


def test_a_script_saved_on_windows_and_taken_later_gives_the_same_jobs(result):
    jobs = [replace(job, source_code=None) for job in result.jobs]

    assert jobs[6:12] == jobs[:6]


def test_a_materialized_table_gives_the_job_that_refreshes_it(result):
    contacts, daily, query, *altered = result.jobs[12:]

    assert (contacts.streaming, copies(contacts)) == (True, ["users.email > contacts.address"])
    assert (daily.streaming, copies(daily)) == (False, ["contacts.address > daily.n"])
    assert (str(daily.outputs[0].id), daily.outputs[0].lifecycle) == (
        "s3://lake/shop.db/daily",
        "OVERWRITE",
    )
    assert (query.streaming, flows(query)) == (True, ["daily > collect"])
    # Flink 1.20 cannot change the query.
    assert [len(job.columns) for job in altered] == ([] if FLINK == "1.20" else [2])


@pytest.mark.parametrize("name", BAD)
def test_a_bad_statement_is_reported_with_its_place_and_reason(result, name):
    (line,) = [line for line in our_lines(result.done) if f": {name}.sql:" in line]

    assert BAD[name][1] in line
    assert result.done.returncode == 2
    assert "\tat " not in result.done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.sql"], "there is no file missing.sql"),
        ([HERE / "shop.sql", "--output"], "there is no option --output"),
        ([HERE], "is a folder: name a script in it"),
        ([HERE / "shop.sql", __file__], "is a Python script: inspect it by itself"),
        ([__file__, "--init", HERE / "shop.sql"], "--init is for SQL scripts"),
    ],
)
def test_wrong_arguments_are_refused(arguments, message):
    done = command("inspect", *arguments)

    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
