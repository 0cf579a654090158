"""One dataset or column under several names: no path is missed, and none is made up."""

import itertools
from dataclasses import replace

import pytest

from flink_lineage.analysis import Exposure, Lineage
from flink_lineage.model.dataset import DatasetId
from flink_lineage.model.job import Gap
from flink_lineage.store.renaming import Layout, other_names
from tests.answers.shop import dataset, edge, foreign, job, put, run
from tests.support.processes import command

START, END = DatasetId("db", "start"), DatasetId("db", "end")
LOCATION, TABLE = DatasetId("s3://lake", "wh/users"), DatasetId("hive://meta:9083", "crm.users")


def reached(home, name="start"):
    return {(s.dataset, s.upper_bound) for s in Lineage(home).downstream(name).steps[1:]}


def symlinks(*names):
    return {"symlinks": {"identifiers": [{**name._asdict(), "type": "TABLE"} for name in names]}}


def test_symlinks_join_a_path_in_any_order_of_arrival(tmp_path):
    glue = DatasetId("arn:aws:glue:eu:1", "table/crm/users")
    events = [
        foreign("write", 1, "COMPLETE", [START], [LOCATION], facets=symlinks(TABLE)),
        foreign("read", 2, "COMPLETE", [glue], [END]),
        foreign("register", 3, "COMPLETE", [], [TABLE], facets=symlinks(glue)),
    ]
    for number, order in enumerate(itertools.permutations(events)):
        home = tmp_path / str(number)
        for event in order:
            put(home, [event])
            Lineage(home).search()
        assert reached(home) == {(LOCATION, False), (END, False)}
        assert Lineage(home).describe("crm.users").dataset.other_names == (glue, TABLE)
        assert reached(home, "users") == {(END, False)}


def test_a_tag_on_either_name_stays_and_can_be_taken_off(home, tmp_path):
    for name, tag in (TABLE, "a"), (LOCATION, "b"):
        (tmp_path / "tags.csv").write_text(f"namespace,dataset,tag\n{','.join(name)},{tag}\n")
        command("import", tmp_path / "tags.csv")
    put(home, [foreign("write", 1, "COMPLETE", [START], [LOCATION], facets=symlinks(TABLE))])
    assert [tag.key for tag in Lineage(home).describe("users").dataset.tags] == ["a", "b"]
    (tmp_path / "tags.csv").write_text("dataset,tag,action\ncrm.users,a,remove\n")
    assert command("import", tmp_path / "tags.csv").returncode == 0
    assert [tag.key for tag in Lineage(home).describe("users").dataset.tags] == ["b"]


def test_the_sql_names_that_openlineages_flink_listener_gives_join_no_topics(home):
    one, other = (DatasetId("kafka://b:9092", name) for name in ("one", "other"))
    sink = symlinks(DatasetId("kafka://b:9092", "default_catalog.default_database.sink"))
    put(home, [foreign("a", 1, "START", [START], [one], facets=sink)])
    put(home, [foreign("b", 1, "START", [END], [other], facets=sink)])
    assert reached(home) == {(one, False)}
    assert len(Lineage(home).search().datasets) == 4


@pytest.mark.parametrize(
    ("written", "read", "upper_bound"),
    [
        (("s3://lake", "a/b"), ("s3a://lake", "/a/b/"), False),
        (("file", "/a/b"), ("file:", "/a/b/"), False),
        (("postgres://db:5432", "shop.public.t"), ("postgres://db:5432", "shop.t"), False),
        (("s3://lake", "a/b"), ("s3://lake", "a/b/day=1"), True),
        (("s3://lake", "a/b"), ("s3://lake", "a"), True),
        (("s3://lake", "a/b"), ("s3://lake", "/"), True),
        (("file", "/a/b"), ("file", "/a/b/part-0.csv"), True),
        (("s3://lake", "a/b"), ("s3://lake", "a/b2"), None),
        (("s3://lake", "a/day=1"), ("s3://lake", "a/day=2"), None),
        (("s3://lake", "a/b"), ("s3://lake2", "a/b"), None),
        (("db", "a/b"), ("db", "a"), None),
    ],
)
def test_spellings_and_nested_folders(home, written, read, upper_bound):
    written, read = DatasetId(*written), DatasetId(*read)
    put(home, run(job("write", (START, written)), 0, 1) + run(job("read", (read, END)), 2, 3))
    onward = set() if upper_bound is None else {(END, upper_bound)}
    assert reached(home) == {(written, False), *onward}
    assert (START in {s.dataset for s in Lineage(home).upstream("end").steps}) == bool(onward)


@pytest.mark.parametrize(
    ("pattern", "fits"),
    [("orders-.*", True), (r"(orders|refunds)-\w+", True), ("orders", False), ("(.*)*x", False)],
)
def test_a_pattern_may_read_the_topics_that_fit_it(home, pattern, fits):
    topic, read = (DatasetId("kafka://b:1", name) for name in ("orders-" + "eu" * 40, pattern))
    reader = job("read", (read, END), gaps=(Gap("topic_pattern", "unknown", dataset=read),))
    put(home, run(reader, 0))
    Lineage(home).search()
    put(home, run(job("write", (START, topic)), 0))
    assert ((END, True) in reached(home)) == fits


def copying(name, source, target, columns, **formats):
    """A job that reads `columns`, and writes each under the same name."""
    edges = [edge(source, column, target, column) for column in columns.split()]
    return replace(
        job(name, (source, target), columns=edges),
        inputs=(dataset(source, columns, format=formats.get("reads"), pii=formats.get("pii", ())),),
        outputs=(dataset(target, columns, format=formats.get("writes")),),
    )


@pytest.mark.parametrize(
    ("namespace", "formats", "columns", "expected"),
    [
        ("file", ("csv", "csv"), "uid mail land", {("mail", True)}),
        ("file", ("csv", "csv"), "uid mail", {("mail", True)}),
        ("file", (None, None), "uid mail land", {("mail", True)}),
        ("file", ("csv", "csv"), "id EMAIL land", {("EMAIL", False)}),
        ("file", ("csv", "csv"), "id country email", {("country", True), ("email", True)}),
        ("file", ("csv", "csv"), "email country", {("country", True), ("email", True)}),
        ("file", ("csv", "csv"), "id email", {("email", False)}),
        ("file", ("json", "json"), "id country email", {("email", False)}),
        ("kafka://b:1", ("json", "raw"), "payload", {("payload", True)}),
        ("kafka://b:1", ("json", "json"), "id phone country", set()),
        ("postgres://db:1", (None, None), "id phone country", set()),
    ],
)
def test_a_reader_that_names_the_columns_differently(home, namespace, formats, columns, expected):
    shared = DatasetId(namespace, "/users")
    writer = copying("write", START, shared, "id email country", writes=formats[0], pii=["email"])
    put(home, run(writer, 0, 1) + run(copying("read", shared, END, columns, reads=formats[1]), 2))
    steps = Lineage(home).tag_flow("pii").steps
    assert {(s.column, s.upper_bound) for s in steps if s.dataset == END} == expected


def test_names_that_one_job_uses_side_by_side_are_two_columns_unless_it_is_csv():
    layouts = [Layout(None, columns) for columns in (["a", "b"], ["a", "c"], ["a", "b", "c"])]
    assert other_names(layouts[:2]) == {"b": ["c"], "c": ["b"]}
    assert other_names(layouts) == {}
    as_csv = [layout._replace(format="csv") for layout in layouts]
    assert other_names(as_csv) == {"b": ["c"], "c": ["b", "c"]}


def test_a_source_without_a_schema_may_reach_any_column(home):
    writer = copying("write", START, LOCATION, "email", pii=["email"])
    lookup = copying("read", TABLE, END, "id")
    reader = replace(
        job("read", (LOCATION, END), (TABLE, END), columns=lookup.columns),
        inputs=(dataset(LOCATION), *lookup.inputs),
    )
    put(home, run(writer, 0, 1) + run(reader, 2, 3))
    last = Lineage(home).tag_flow("pii").steps[-1]
    assert (last.place, last.exposure, last.upper_bound) == ((END, None), Exposure.CLEAR, True)
