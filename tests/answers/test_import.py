import gzip
import io
import json

import pytest

from flink_lineage.analysis import Lineage
from flink_lineage.events import files
from flink_lineage.events.check import BadEvent, check
from tests.answers import shop
from tests.support.kafka import PASSWORD, USER
from tests.support.processes import command

EVENTS = shop.events()
LINES = [json.dumps(event) for event in EVENTS]
FORMS = {
    "lines": "\r\n".join(LINES),
    "array": json.dumps(EVENTS),
    "indented": json.dumps(EVENTS, indent=2),
    "log": "".join(f"[INFO] x\n[WARN] flink-lineage: undelivered event: {e}\n" for e in LINES),
    "console": "".join(f'INFO ConsoleTransport: {e}\n{{"level": "x"}}\n{{"cut\n' for e in LINES),
    "titled": "# events\n" + "\n".join(json.dumps(dict(reversed(e.items()))) for e in EVENTS),
}


def imported(*arguments, **options):
    done = command("import", "--json", *arguments, **options)
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("chunk", [150, 4_096, 1 << 19])
def test_every_form_gives_the_same_events(form, chunk, monkeypatch):
    monkeypatch.setattr(files, "_CHUNK", chunk)
    assert [event for _, event in files.events_in(io.StringIO(FORMS[form]))] == EVENTS


def test_bad_events_are_placed_and_the_rest_kept_once(tmp_path):
    path = tmp_path / "in" / "events.jsonl.gz"
    path.parent.mkdir()
    lines = [LINES[0], LINES[1][:90], '{"eventTime": 1}', "[" * 9 + '{"a":' * 5_000, *LINES[1:]]
    path.write_bytes(gzip.compress("\n".join(lines).encode("utf-8-sig")))
    code, first = imported(path.parent)
    assert (code, first["new"]) == (1, len(EVENTS))
    assert [p["place"] for p in first["problems"]] == [f"{path}:{n}" for n in (2, 3, 4)]
    assert imported(path)[1]["known"] == len(EVENTS)


@pytest.mark.parametrize("field", ["keyed", "stateful", "uid", "description"])
def test_our_own_facets_are_checked_too(field):
    event = json.loads(LINES[0])
    event["job"]["facets"]["flinkLineage_operators"]["operators"][0][field] = []
    with pytest.raises(BadEvent, match=field):
        check(event)


def test_limits():
    with pytest.raises(BadEvent, match="larger than 10 MB"):
        check({**EVENTS[0], "x": "x" * 10_000_000})
    with pytest.raises(BadEvent, match="nested more than"):
        check({**EVENTS[0], "x": json.loads("[" * 300 + "]" * 300)})
    ends = [{"type": "DATASET", "namespace": "n", "name": f"d{n}"} for n in range(501)]
    entries = [{"type": "JOB", "inputs": ends}, *({**e, "inputs": [{"type": "JOB"}]} for e in ends)]
    job = {"namespace": "n", "name": "j", "facets": {"lineage": {"entries": entries}}}
    for change in {"inputs": ends, "outputs": ends}, {"job": job}:
        with pytest.raises(BadEvent, match="250,000 pairs"):
            check({**EVENTS[0], **change})


def test_a_spreadsheet_adds_and_removes_tags(lineage, tmp_path):
    sheet = tmp_path / "tags.csv"
    sheet.write_text("Our tags;;\nDataset;Column;Tag\n;;\nrates;rate;secret\n", "utf-8-sig")
    assert [imported(sheet)[1]["new"] for _ in range(2)] == [1, 0]
    assert lineage.tag_flow("secret").steps[-1].place == (shop.RATE_HISTORY, "rate")
    sheet.write_text("dataset,column,tag,action\nrates,rate,secret,remove\nrates,rat,x,\n")
    code, report = imported(sheet)
    assert (code, report["problems"][0]["place"]) == (1, f"{sheet}:3")
    assert lineage.describe("rates").dataset.tags == ()


def test_a_sheet_can_hold_patterns_and_says_what_it_did(lineage, tmp_path):
    sheet = tmp_path / "tags.csv"
    sheet.write_text("dataset,column,tag,namespace\n*,*MAIL*,m,\n*marts.*,,m,\ntypo,,m,db\n")
    done = command("import", sheet)
    assert "applies to 6 datasets" in done.stderr
    assert "no event has so far: db/typo" in done.stderr
    origins = {(s.dataset.name, s.column) for s in lineage.tag_flow("m").steps if s.parent is None}
    assert origins == {
        *(("orders", "email"), ("orders-clean", "email"), ("enriched", "email_hash")),
        *(("shop.marts.revenue", None), ("shop.marts.mailing", None), ("typo", None)),
    }


def test_a_tag_that_a_job_gives_cannot_be_taken_off_by_a_sheet(lineage):
    done = command("tags", "pii", "--remove", "phone")
    assert (done.returncode, "take it out of the job" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["tags", "new", "--add", ""], "name one tag, and the columns"),
        (["tags", "new,other", "--add", "email"], "name one tag"),
        (["tags", "new", "--add", "emial", "--in", "orders"], "Did you mean:\n  email"),
        (["import", "tags.xlsx"], "CSV UTF-8"),
    ],
)
def test_a_slip_tags_nothing(lineage, arguments, advice):
    done = command(*arguments)
    assert done.returncode
    assert advice in done.stderr
    assert not lineage.search("new").datasets


def test_send_delivers_our_events_from_a_log(tmp_path):
    (tmp_path / "jobmanager.log").write_text(FORMS["log"])
    transport = {"type": "file", "log_file_path": str(tmp_path / "sent"), "append": True}
    env = {"OPENLINEAGE__TRANSPORT": json.dumps(transport)}
    assert imported("--send", tmp_path / "jobmanager.log", env=env)[0] == 0
    (sent,) = tmp_path.glob("sent*")
    assert len(sent.read_text().splitlines()) == 5


def test_kafka_is_read_with_the_login_of_its_transport(kafka):
    kafka.produce(topic := kafka.topic("lineage"), LINES)
    config = {
        "bootstrap.servers": kafka.secure_address,
        "security.protocol": "SASL_SSL",
        "sasl.username": USER,
        "sasl.password": PASSWORD,
        "ssl.ca.location": str(kafka.certificate),
    }
    env = {"OPENLINEAGE__TRANSPORT": json.dumps({"type": "kafka", "topic": "x", "config": config})}
    code, report = imported(f"kafka://{kafka.secure_address}/{topic}", env=env)
    assert (code, report["new"]) == (0, len(EVENTS))
    code, report = imported(f"kafka://{kafka.secure_address}/missing", env=env)
    assert (code, report["problems"][0]["message"]) == (1, "there is no such topic")


def test_a_kafka_topic(kafka, home):
    topic = kafka.topic("lineage", partitions=2)
    kafka.produce(topic, [*LINES, "junk"])
    code, report = imported(f"kafka://{kafka.address}/{topic}")
    assert (code, report["new"], report["bad"]) == (1, len(EVENTS), 1)
    assert len(Lineage(home).search().jobs) == 4
