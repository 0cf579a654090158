import json
import random
import uuid
from collections import defaultdict, namedtuple
from dataclasses import dataclass, replace

import pytest
from pyflink.common import Row
from pyflink.datastream import OutputTag

import flink_lineage
from flink_lineage import Tracing
from flink_lineage.span_format.keys import Sample, key_text
from flink_lineage.tracing.ledger import Budget
from flink_lineage.tracing.sampler import PASSED, Sampler
from tests.support.processes import python
from tests.tracing.support import PLAN


@dataclass
class Order:
    id: int


def sampler(key, rate=1, always=()):
    names = key if callable(key) else Tracing(key=key).key_names
    return Sampler(replace(PLAN, key=names, rate=rate, always=frozenset(always)))


@pytest.mark.parametrize(
    ("key", "record", "expected"),
    [
        ("id", {"id": 42}, "42"),
        ("id", {"id": 42.0}, "42"),
        ("id", {"id": 0}, "0"),
        ("id", Row(name="a", id=42), "42"),
        ("id", Order(42), "42"),
        ("id", namedtuple("Order", "id")(42), "42"),
        ("id", '{"name": "a", "id": 42}', "42"),
        ("id", b'{"id": "42"}', "42"),
        ("id", '{"shop": {"id": 7}, "id": 42}', "42"),
        ("id", '{"shop": {"id": 7}}', None),
        ("id", '{"id": 42, "torn', "42"),
        ("größe", json.dumps({"größe": 42}), "42"),
        ("id", (OutputTag("late"), {"id": 42}), "42"),
        (1, ("a", 42), "42"),
        (-1, Row("a", 42), "42"),
        (5, ("a", 42), None),
        (0, "text", None),
        ("order.lines.0", {"order": Row(lines=[42])}, "42"),
        ("order.id", {"order": '{"id": 42}'}, "42"),
        (["order_id", "id"], {"id": 42}, "42"),
        (["order_id", "id"], {"id": 1, "order_id": 42}, "42"),
        ("shop+id", {"shop": "a", "id": 42}, "a+42"),
        ("shop+id", {"id": 42}, None),
        (lambda line: line.split(",")[1], "a,42", "42"),
        (lambda line: line.split(",")[1], None, None),
        ("id", {"id": None}, None),
        ("id", {"id": object()}, None),
        ("id", None, None),
        ("id", ValueError(), None),
    ],
)
def test_the_key_is_read(key, record, expected):
    assert sampler(key).choose(record) == sampler(key).key(record) == expected


def test_reading_a_key_does_not_change_the_record():
    record = defaultdict(list)
    assert sampler("id").choose(record) is None
    assert record == {}


def test_a_json_string_has_the_key_that_parsing_gives():
    generator, reader = random.Random(1), sampler("id")

    def value(depth):
        scalars = [0, -7, 42, 1.5, 1e20, "", "a", '"id": 9', "é", "{", "\\", None, True]
        if depth and generator.random() < 0.4:
            return generator.choice([record(depth - 1), [record(depth - 1)]])
        return generator.choice(scalars)

    def record(depth):
        names = generator.sample(["id", "a", "xid", 'b"id', "{"], generator.randrange(5))
        return {name: value(depth) for name in names}

    for _ in range(5_000):
        parsed = record(2)
        text = json.dumps(parsed, indent=generator.choice([None, 1]))
        assert reader.key(text) == reader.key(parsed), text


@pytest.mark.parametrize("key", ["id", "a/b", ["id", "a"], "a.id", "id+a"])
def test_a_verdict_depends_on_no_earlier_record(key):
    """Records are changed in place and texts are damaged, while one sampler remembers."""
    generator, remembering, sample = random.Random(2), sampler(key, 0.5), Sample(0.5)
    values = [0, 1, 7, 70, -7, 7.0, 10**18, True, "", "7", "07", "a", "é", '"', None, {"id": 7}]
    names, record, row = ["id", "a", "a/b"], {}, Row(id=0, a=0, b=0)
    for _ in range(3_000):
        record[generator.choice(names)] = row[generator.randrange(3)] = generator.choice(values)
        record.pop(generator.choice(names * 2 + [""] * 9), None)
        row.set_field_names(generator.sample(names, 3))
        text = json.dumps(record, ensure_ascii=generator.random() < 0.5).replace("/", "\\/")
        assert remembering.key(text) == remembering.key(record), text
        assert remembering.key(row) == remembering.key(row.as_dict()), row
        at = generator.randrange(len(text))
        torn = text[:at] + generator.choice(['"', "{", "\\", "1", ""]) + text[at + 1 :]
        for each in record, text, torn, text, row:
            read = remembering.key(each)
            assert remembering.choose(each) == (read and (read if sample.has(read) else PASSED))


@pytest.mark.parametrize(
    "keys",
    [
        range(100_000),
        range(0, 10**8, 1_000),
        range(10**18, 10**18 + 100_000),
        [f"order-{number}" for number in range(100_000)],
    ],
)
def test_the_rate_is_kept_and_a_lower_one_samples_a_subset(keys):
    more, fewer = sampler("id", 0.05), sampler("id", 0.01)
    chosen = {key for key in keys if more.choose({"id": key})}
    assert 4_700 < len(chosen) < 5_300
    assert {key for key in keys if fewer.choose({"id": key})} < chosen
    assert {key for key in keys if more.choose({"id": str(key)})} == chosen
    assert {key for key in keys if Sample(0.05).has(key_text(key))} == chosen


def test_named_keys_are_traced_whatever_the_rate():
    name = uuid.UUID(int=5)
    named = sampler("id", 0, Tracing(key="id", always=[42, name]).always)
    verdicts = [named.choose({"id": key}) for key in (42, "42", name, 43, "a")]
    assert verdicts == ["42", "42", str(name), PASSED, PASSED]


def test_a_hot_key_leaves_half_of_the_budget_to_the_others(monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 5.0)
    budget = Budget(100)
    assert sum(budget.admits("hot") for _ in range(1_000)) == 50
    assert sum(budget.admits(str(key)) for key in range(1_000)) == 50
    monkeypatch.setattr("time.monotonic", lambda: 6.0)
    assert budget.admits("hot")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rate": 2}, "rate must be a number from 0 to 1"),
        ({"rate": float("nan")}, "rate must"),
        ({"rate": "0.1"}, "rate must"),
        ({"key": "a..b"}, "must be a field's name"),
        ({"key": [1.5]}, "must be a field's name"),
        ({"always": [42]}, "always needs a key"),
        ({"key": "id", "always": [object()]}, "always must hold keys"),
        ({"key": len, "sql": "*"}, "sql needs a key that names a column"),
        ({"sink": "logs"}, "sink must be"),
        ({"sink": "kafka://broker:9092"}, "sink must be"),
        ({"operator_sinks": {"parse": "s3://bucket"}}, "sink must be"),
        ({"include": [1]}, "include must name operators"),
        ({"values": "false"}, "values must be True or False"),
    ],
)
def test_a_wrong_argument_raises_at_once(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Tracing(**arguments)


def test_tracing_must_be_a_tracing():
    with pytest.raises(ValueError, match=r"tracing must be a flink_lineage\.Tracing"):
        flink_lineage.instrument(tracing=0.1)


def test_asking_for_tracing_loads_neither_flink_nor_the_probes():
    code = "import sys, flink_lineage; flink_lineage.Tracing(); print(*sys.modules)"
    modules = python("-c", code).stdout.split()
    assert "flink_lineage.tracing.options" in modules
    assert not {"pyflink", "flink_lineage.tracing.probe"} & set(modules)
