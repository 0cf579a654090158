import hashlib
import json
import random
from collections import namedtuple
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from pyflink.common import Row, Types

import flink_lineage
from flink_lineage import Tracing
from flink_lineage.runtime.probes.field_names import known_names
from flink_lineage.span_format import secret
from tests.support.flink import read_lines, stored_documents, stream_env
from tests.tracing.support import (
    SECRET,
    by_value,
    discard,
    keep_secret,
    last_counts,
    lines,
    run_probe,
    text_of,
    trace,
)

by_value(__name__)


@dataclass(slots=True)
class Customer:
    id: str
    email: str


def same(record):
    return [record]


@pytest.mark.parametrize(
    ("record", "shape"),
    [
        ({"id": "KEY", "amount": "MARK"}, ("dict", 2, ["id", "amount"])),
        ({"id": "KEY", "MARK@example.org": 1}, ("dict", 2, ["id", "?"])),
        ({"id": "KEY", "amount": {"MARK": 1}}, ("dict", 2, ["id", "amount"])),
        ('{"id": "KEY", "MARK": 1}', ("json", 24, ["id", "?"])),
        (Row(id="KEY", email="MARK"), ("Row", 2, ["id", "email"])),
        (namedtuple("Pair", "id email")("KEY", "MARK"), ("Pair", 2, ["id", "email"])),
        (Customer("KEY", "MARK"), ("Customer", 2, ["email", "id"])),
        (SimpleNamespace(id="KEY", MARK=1), ("SimpleNamespace", 2, ["id", "?"])),
    ],
)
def test_a_span_holds_only_shape(tmp_path, record, shape):
    run_probe(tmp_path, same, [record])
    (span,) = lines(tmp_path)
    assert (span["input"]["type"], span["input"]["size"], span["input"]["fields"]) == shape
    for leak in "MARK", "KEY", hashlib.md5(b"KEY").hexdigest()[:8]:
        assert leak not in text_of(tmp_path)


def test_changes_are_seen_where_the_function_changes_its_input(tmp_path):
    def change(record):
        record["amount"].append(2)
        record["tax"] = record.pop("MARK")
        yield record

    run_probe(tmp_path, change, [{"id": 1, "amount": [1], "MARK": 0}])
    (output,) = lines(tmp_path)[0]["outputs"]
    assert (output["added"], output["removed"], output["changed"]) == (["tax"], ["?"], ["amount"])


def test_values_leave_out_secrets_and_personal_fields(tmp_path):
    record = {
        "id": 1,
        "api_key": "MARK",
        "link": "postgres://me:MARK@db/shop",
        "buyer": {"Email": "MARK", "city": "Oslo"},
        "payload": '{"email": "MARK", "size": 3}',
        "torn": '{"email": "MARK", "si',
        "likes": {"MARK@example.org": 1},
    }
    outputs = lambda record: [(1, "MARK"), "1,MARK", {"a": "x://me:MARK" + "s" * 300 + "@db"}]  # noqa: E731
    run_probe(tmp_path, outputs, [record], values=True, personal=frozenset({"email"}))
    assert json.loads(lines(tmp_path)[0]["input"]["value"]) == {
        "id": 1,
        "api_key": "***",
        "link": "postgres://***@db/shop",
        "buyer": {"Email": "***", "city": "Oslo"},
        "payload": {"email": "***", "size": 3},
        "torn": "***",
        "likes": {},
    }
    assert "MARK" not in text_of(tmp_path)


@pytest.mark.parametrize(("values", "message"), [(False, None), (True, "bad MARK")])
def test_an_errors_text_is_a_value(tmp_path, values, message):
    def fail(record):
        raise ValueError("bad MARK")

    with pytest.raises(ValueError, match=r"^bad MARK$"):
        run_probe(tmp_path, fail, [{"id": 1}], values=values)
    assert lines(tmp_path)[0]["error"].get("message") == message


class Hostile:
    def __init__(self):
        self.id = 1

    def _refuse(self, *_):
        raise SystemExit

    __repr__ = __str__ = __eq__ = __len__ = __iter__ = __bool__ = __hash__ = _refuse


def test_awkward_records_pass_untouched_and_make_small_spans(tmp_path):
    cyclic = {"id": 1}
    cyclic |= {str(n): cyclic for n in range(50)}
    generator = (n for n in range(3))
    records = [
        Hostile(),
        cyclic,
        {"id": 1, "amount": Hostile(), "tax": generator},
        {"id": 1, "amount": "x" * 100_000_000, "tax": [[0] * 10_000] * 10_000},
        {"id": "\ud800", "amount": float("nan"), "tax": 10**5_000, (1, 2): b"\xff"},
        Row(id=1, **{f"column_{n}": n for n in range(5_000)}),
    ]
    outputs = run_probe(tmp_path, same, records, values=True)
    assert list(map(id, outputs)) == list(map(id, records))
    assert next(generator) == 0
    assert [span["outcome"] for span in lines(tmp_path)] == ["emitted"] * len(records)
    assert lines(tmp_path)[-1]["truncated"]
    assert max(map(len, text_of(tmp_path).splitlines())) <= 4_096
    assert "spans_lost" not in last_counts(tmp_path)


def test_the_users_random_numbers_are_not_disturbed(tmp_path):
    state = random.getstate()
    run_probe(tmp_path, same, [1, 2], key=None)
    assert len(lines(tmp_path)) == 2
    assert random.getstate() == state


def test_field_names_are_those_that_the_code_spells_out(tmp_path):
    script = tmp_path / "job.py"
    script.write_text(
        'RATES = {"EUR": 1, "NOK": 11}\n'
        'def f(r): return dict({"total": r["net"] + r.get("tax")}, vip=r["by"] == "alice")'
    )
    job = SimpleNamespace(inputs=(), outputs=())
    assert known_names(job, [script, "<stdin>"]) == {"total", "net", "tax", "vip", "by"}


def test_the_secret_is_private_and_stays(home, monkeypatch):
    assert secret.own_secret(home) == secret.own_secret(home)
    assert (home / secret.FILE_NAME).stat().st_mode & 0o077 == 0
    monkeypatch.setenv(secret.VARIABLE, "short")
    with pytest.raises(ValueError, match="must have 16 to 4,096 characters"):
        secret.shared_secret(None)


def test_tagged_columns_are_masked_and_values_stay_out_of_events(tmp_path, home):
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbf" + SECRET + b"\r\n")
    source = tmp_path / "people"
    source.write_text('{"id": 7, "email": "MARK", "city": "Oslo"}\n')
    tracing = Tracing(1, "id", values=True)
    env = flink_lineage.wrap(stream_env(), tracing=tracing, trace_secret_file=tmp_path / "secret")
    flink_lineage.declare(dataset="people", column_tags={"email": "pii"})
    discard(read_lines(env, source).map(json.loads).map(json.dumps, Types.STRING()))
    env.execute()
    assert not (home / secret.FILE_NAME).exists()
    keep_secret(home)
    values = [json.loads(hop.span.input.value) for hop in trace(home, 7).hops()]
    assert values == [{"id": 7, "email": "***", "city": "Oslo"}] * 2
    assert "Oslo" not in json.dumps(stored_documents(home))
    assert SECRET.decode() not in text_of(home / "spans") + json.dumps(stored_documents(home))
