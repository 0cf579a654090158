import json
import random
import uuid
from dataclasses import replace
from datetime import datetime, timezone
from urllib.parse import quote

import pytest
from typer.testing import CliRunner

from flink_lineage.analysis.diff.jobs import compare
from flink_lineage.cli.commands.diff import app
from flink_lineage.cli.errors import CommandError
from flink_lineage.events.encode import encode, to_text
from flink_lineage.model.columns import ColumnEdge
from flink_lineage.model.dataset import Annotations, Dataset, DatasetId, Field, Tag
from flink_lineage.model.job import Flow, Gap, Job, JobId, Operator, SourceCode
from flink_lineage.model.run import Event, Run
from flink_lineage.runtime.runs.topic_patterns import with_topics
from flink_lineage.store import log
from flink_lineage.store.database import open_store, transaction
from tests.columns.corpus import CASES
from tests.columns.jobs import traced_job
from tests.columns.recordings import recorded

PII = Annotations(tags=(Tag("pii", column="email"),))


def table(name, columns="id email", **details):
    fields = tuple(Field(*f"{column}:INT".split(":")[:2]) for column in columns.split())
    return Dataset(DatasetId("db://s", name), fields, **details)


def copy(source, target, *pairs, name="job", **details):
    """Each pair is a source column, a target column and any further fields of the edge."""
    edges = tuple(
        replace(ColumnEdge(source.id, left, target.id, right, "DIRECT", "IDENTITY"), **dict(rest))
        for left, right, *rest in pairs
    )
    flows = (Flow(source.id, target.id),)
    details = {"streaming": False, "traced_outputs": (target.id,), **details}
    return Job(
        JobId("shop", name),
        inputs=(source,),
        outputs=(target,),
        flows=flows,
        columns=edges,
        **details,
    )


def changes(old, new, tags=None):
    sides = ([side] if isinstance(side, Job) else side for side in (old, new))
    return [
        (
            change.kind,
            change.subject.replace("db://s/", ""),
            change.old,
            change.new,
            bool(change.breaks),
        )
        for change in compare(*sides, tags or {}).changes
    ]


def only(kind, found):
    return [change[1:] for change in found if change[0] == kind]


USERS, REPORT = table("users", annotations=PII), table("report")
BASE = copy(USERS, REPORT, ("id", "id"))


def test_losing_or_retyping_a_written_column_breaks_and_adding_one_does_not():
    new = copy(USERS, table("report", "id:BIGINT extra"), ("id", "id"))

    assert changes(BASE, new) == [
        ("type", "report#id", "INT", "BIGINT", True),
        ("column", "report#email", "INT", None, True),
        ("column", "report#extra", None, "INT", False),
    ]


def test_reordering_written_columns_breaks():
    new = copy(USERS, table("report", "email id"), ("id", "id"))

    assert changes(BASE, new) == [("column", "report", "order id, email", "order email, id", True)]


def test_changes_to_what_is_read_break_nothing():
    new = copy(table("users", "id:BIGINT"), REPORT, ("id", "id", ("subtype", "AGGREGATION")))

    assert changes(BASE, new) == [
        ("type", "users#id", "INT", "BIGINT", False),
        ("column", "users#email", "INT", None, False),
        ("tag", "users#email", "pii=true", None, False),
        ("edge", "users#id → report#id", "identity", "aggregation", False),
    ]


def test_nested_fields_are_compared_one_by_one():
    def job(shell, *names):
        nested = ", ".join(f"`{name}` INT" for name in names)
        field = Field("r", shell.format(nested), fields=tuple(Field(n, "INT") for n in names))
        return copy(USERS, replace(REPORT, fields=(field,)))

    old = job("ROW<{}>", "a")

    assert changes(old, job("ROW<{}>", "a", "b")) == [("column", "report#r.b", None, "INT", False)]
    assert changes(old, job("ARRAY<ROW<{}>>", "a")) == [
        ("type", "report#r", "ROW<`a` INT>", "ARRAY<ROW<`a` INT>>", True)
    ]


def test_moving_an_output_breaks_its_readers():
    assert changes(BASE, copy(USERS, table("other"), ("id", "id"))) == [
        ("output", "report", "", None, True),
        ("output", "other", None, "", False),
        ("flow", "users → report", "observed", None, False),
        ("flow", "users → other", None, "observed", False),
    ]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (None, [], [(None, "clear", True)]),
        (None, [("upper_bound", True)], [(None, "clear (upper bound)", True)]),
        (None, [("masking", True)], [(None, "masked", False)]),
        (None, [("type", "INDIRECT")], []),
        ([("masking", True)], [], [("masked", "clear", True)]),
        ([], [("masking", True)], []),
    ],
)
def test_a_tagged_column_that_arrives_readable_breaks(before, after, expected):
    old = BASE if before is None else copy(USERS, REPORT, ("email", "email", *before))
    new = copy(USERS, REPORT, ("email", "email", *after))

    assert only("exposure", changes(old, new)) == [
        ("users#email [pii] → report#email", *rest) for rest in expected
    ]


def test_a_mask_that_is_taken_off_is_named():
    old = copy(USERS, REPORT, ("email", "email", ("masking", True)))
    found = compare([old], [copy(USERS, REPORT, ("email", "email"))], {}).changes
    assert [change.breaks for change in found if change.breaks] == [
        "tagged data is no longer masked"
    ]


def test_a_tag_counts_whether_it_is_on_one_side_or_only_in_the_store():
    plain = table("users")
    old, new = copy(plain, REPORT), copy(plain, REPORT, ("email", "id"))
    exposed = [("users#email [pii] → report#id", None, "clear", True)]

    assert only("exposure", changes(old, new)) == []
    assert only("exposure", changes(BASE, new)) == exposed
    assert only("exposure", changes(old, new, {plain.id: PII.tags})) == exposed
    assert only("exposure", changes(new, copy(USERS, REPORT, ("email", "id")))) == []


def test_tagged_data_is_followed_through_a_second_job_whose_columns_are_unknown():
    first = copy(USERS, REPORT, ("email", "email"))
    second = copy(REPORT, table("export", ""), name="second", traced_outputs=())

    assert changes([first], [first, second]) == [
        ("exposure", "users#email [pii] → export", None, "clear (upper bound)", True),
        ("job", "second", None, "", False),
        ("output", "export", None, "", False),
        ("input", "report", None, "", False),
        ("flow", "report → export", None, "observed", False),
    ]


def test_a_renamed_job_is_found_by_its_datasets():
    other = copy(table("a"), table("b"), name="other")
    renamed = replace(BASE, id=JobId("shop", "renamed"))

    assert changes([other, BASE], [renamed, other]) == [
        ("job", "name", "shop/job", "shop/renamed", False)
    ]


def streaming(*operators, gaps=()):
    made = tuple(Operator(name, name, "map", id_, stateful=kept) for name, id_, kept in operators)
    return replace(BASE, streaming=True, operators=made, gaps=gaps)


def test_the_topics_that_a_run_found_for_a_pattern_are_no_change():
    pattern = replace(USERS, id=USERS.id._replace(name="users.*"))
    inspected = copy(pattern, REPORT, ("email", "email"))
    run = with_topics(inspected, {pattern.id: ["users1"]})

    assert len(run.inputs) == 2
    assert changes(run, inspected) == changes(inspected, run) == []


def test_state_breaks_where_its_id_changes_or_vanishes():
    old = streaming(("sum", "1", True), ("top", "2", True), ("map", "3", False), ("ok", "4", True))
    new = streaming(("sum", "9", True), ("map", "8", False), ("renamed", "4", True))

    assert changes(old, new) == [
        ("state", "sum", "1", "9", True),
        ("state", "top", "2", None, True),
    ]
    assert changes(replace(old, streaming=False), new) == []


def test_lost_state_is_traced_to_another_parallelism():
    def job(flink_id, parallelism):
        operator = Operator("a", "sum", "map", flink_id, parallelism=parallelism, stateful=True)
        return [Job(JobId("shop", "job"), operators=(operator,))]

    (rescaled,) = compare(job("1", 1), job("2", 4), {}).changes
    (rewired,) = compare(job("1", 4), job("2", 4), {}).changes

    assert rescaled.breaks.endswith("depends on the parallelism, which was 1")
    assert rewired.breaks.endswith("changes with the graph")


def test_operator_ids_are_not_checked_against_stand_in_connectors():
    new = streaming(("sum", "9", True), gaps=(Gap("stub_connector", "kafka"),))

    found = compare([streaming(("sum", "1", True))], [new], {})

    assert found.changes == ()
    assert [unchecked.message for unchecked in found.unchecked] == [
        "Operator ids were not checked: the new side used stand-in connectors."
        " To check them, inspect both sides with the connectors' jars."
    ]


def test_only_files_inside_the_checkout_move_with_it():
    def job(checkout, output):
        source = Dataset(DatasetId("file", f"{checkout}/data/in"))
        code = SourceCode(f"file://{quote(checkout)}/jobs/job.py", "jobs/job.py")
        return copy(source, Dataset(DatasetId("file", output)), source_code=code)

    assert changes(job("/a", "/a/out"), job("/b ü", "/b ü/out")) == []
    assert changes(job("/a", "/a/out"), job("/b", "/a/out")) == []
    assert only("output", changes(job("/a", "/v1/out"), job("/b", "/v2/out"))) == [
        ("file:/v1/out", "", None, True),
        ("file:/v2/out", None, "", False),
    ]


@pytest.mark.parametrize("seed", range(20))
def test_a_job_equals_itself_and_swapping_the_sides_swaps_each_change(seed):
    cases = random.Random(seed).sample(CASES, 2)
    one, other = (traced_job(recorded(case, "2.3")) for case in cases)

    assert changes(one, one) == []
    assert {(k, s, old, new) for k, s, old, new, _ in changes(one, other)} == {
        (k, s, old, new) for k, s, new, old, _ in changes(other, one)
    }


@pytest.fixture
def diff(tmp_path):
    def diff(old, new, *options):
        for name, job in ("old.jsonl", old), ("new.jsonl", new):
            event = encode(Event(datetime.now(timezone.utc), job))
            (tmp_path / name).write_text(to_text(event) + "\n")
        return CliRunner().invoke(app, [f"{tmp_path}/old.jsonl", f"{tmp_path}/new.jsonl", *options])

    return diff


@pytest.mark.parametrize(
    ("columns", "fail_on", "code"),
    [
        ("id", "breaking", 1),
        ("id", "never", 0),
        ("id email more", "breaking", 0),
        ("id email more", "any", 1),
        ("id email", "any", 0),
    ],
)
def test_the_exit_code_follows_the_kind_of_change(diff, columns, fail_on, code):
    new = copy(USERS, table("report", columns), ("id", "id"))

    assert diff(BASE, new, "--fail-on", fail_on).exit_code == code


def test_the_answer_is_text_or_one_json_document(diff):
    new = copy(USERS, table("report", "id"), ("id", "id"))

    assert diff(BASE, BASE).stdout == ""
    assert diff(BASE, new).stdout.splitlines() == [
        "shop/job",
        "  -  column  db://s/report#email  INT  BREAKING: its readers depend on it",
    ]
    answer = json.loads(diff(BASE, new, "--json").stdout)
    assert (answer["breaking"], answer["changes"][0]["action"]) == (1, "removed")


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "it holds no job"), ("{}", ":1: not an OpenLineage event"), (None, "cannot read it")],
)
def test_a_file_that_is_no_inspection_is_refused(tmp_path, text, message):
    path = tmp_path / "old.jsonl"
    if text is not None:
        path.write_text(text)

    with pytest.raises(CommandError, match=message):
        CliRunner().invoke(app, [str(path), str(path)], catch_exceptions=False)


@pytest.mark.parametrize(
    ("sides", "message"),
    [
        (["missing.jsonl", __file__], "missing.jsonl: cannot read it"),
        ([__file__, "missing.sql"], "there is no file missing.sql"),
        (["job.sql", "last-run"], "try `flink-lineage diff last-run job.sql`"),
    ],
)
def test_a_wrong_argument_is_refused_before_anything_is_inspected(sides, message):
    with pytest.raises(CommandError, match=message):
        CliRunner().invoke(app, sides, catch_exceptions=False)


def test_a_side_can_be_a_recorded_job_whose_tags_then_count_everywhere(diff, home, tmp_path):
    run = Event(datetime.now(timezone.utc), BASE, Run(str(uuid.uuid4())), "START")
    with open_store(home) as store, transaction(store):
        log.add(store, encode(run))
    untagged = table("users")

    between_files = diff(copy(untagged, REPORT), copy(untagged, REPORT, ("email", "id")))

    assert "users#email [pii] → db://s/report#id" in between_files.stdout
    for old in "last-run", "shop/job":
        against_store = CliRunner().invoke(app, [old, str(tmp_path / "new.jsonl")])
        assert against_store.exit_code == 1
        assert "-  edge      db://s/users#id → db://s/report#id" in against_store.stdout


def test_a_job_that_never_ran_has_no_last_run(diff, tmp_path):
    diff(BASE, BASE)

    with pytest.raises(CommandError, match="no run of shop/job is recorded"):
        CliRunner().invoke(app, ["last-run", f"{tmp_path}/new.jsonl"], catch_exceptions=False)
