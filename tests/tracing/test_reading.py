"""Spans as loggers and tools leave them, damaged ones, and finding the record behind one."""

import contextlib
import gzip
import json
import random

import orjson
import pytest
from kafka import KafkaProducer
from prometheus_client.openmetrics.exposition import generate_latest

from flink_lineage import settings
from flink_lineage.analysis.spans.candidates import match_lines
from flink_lineage.analysis.spans.span_index import open_spans
from flink_lineage.analysis.spans.span_lines import parse_line
from flink_lineage.analysis.spans.span_sources import SourceError
from flink_lineage.analysis.spans.span_totals import drops
from flink_lineage.analysis.spans.trace_tree import build_trees
from flink_lineage.analysis.spans.traces import Trace, TraceNotFound, find_trace, list_traces
from flink_lineage.cli.tracing import draw_trace
from flink_lineage.export.prometheus import span_metrics
from flink_lineage.span_format.destinations import Topic
from flink_lineage.tracing.lines import without_values
from tests.tracing import support
from tests.tracing.support import SECRET, path, run_probe, text_of, totals, trace

ODD_VALUES = [None, True, -1, 0, 2**64, 10**400, -1e308, 1e308, "", "..", "\0", "\ud800", [], {}]


@pytest.fixture
def written(home, tmp_path):
    """The lines of a run in which orders 1 and 3 pass, 0 and 2 are dropped, and 4 raises."""
    support.keep_secret(home)
    orders = [{"id": n, "tax": 4 - n} for n in range(5)]
    with pytest.raises(ZeroDivisionError):
        run_probe(
            tmp_path / "run", lambda o: [o] * (4 // o["tax"] and o["id"] % 2), orders, values=True
        )
    return text_of(tmp_path / "run").splitlines()


@pytest.mark.parametrize(
    "wrap",
    [
        lambda line: f"\x1b[32m12:00 INFO {{task}} - {line}\x1b[0m (sinks.py)",
        lambda line: json.dumps({"mdc": {}, "message": line, "thread": {"id": 1}}),
        lambda line: json.dumps({"log": f"12:00 INFO [] - {line}\n", "stream": "stdout"}),
        lambda line: json.dumps(json.loads(line), sort_keys=True),
    ],
    ids=["colours", "log4j's JSON", "Docker's JSON", "sorted keys"],
)
@pytest.mark.parametrize("name", ["taskmanager.log", "taskmanager.log.1.gz"])
def test_a_span_is_read_whatever_is_around_it(written, home, tmp_path, wrap, name):
    text = "".join(f"{wrap(line)}\n" for line in written).encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    for _ in "first", "from the index":
        assert trace(home, 1, tmp_path / name) == trace(home, 1, tmp_path / "run")
        assert totals(home, tmp_path / name) == totals(home, tmp_path / "run")


def test_half_a_gzip_file_is_refused(written, home, tmp_path):
    (tmp_path / "log.gz").write_bytes(gzip.compress("\n".join(written).encode())[:-30])
    with pytest.raises(SourceError, match="not a whole gzip file"):
        totals(home, tmp_path / "log.gz")


def test_of_two_copies_the_one_with_values_counts(written, home, tmp_path):
    (tmp_path / "log").write_text("".join(f"{without_values(line)}\n" for line in written))
    both = trace(home, 1, tmp_path / "log", tmp_path / "run")
    assert both == trace(home, 1, tmp_path / "run") != trace(home, 1, tmp_path / "log")


def test_spans_that_name_each_other_as_parents_are_still_shown(written):
    span = json.loads(written[0])
    ring = [span | {"id": own, "parent": other} for own, other in ("ab", "ba", "cc")]
    spans = [parse_line(json.dumps(each).encode())[0] for each in ring]
    assert len(path(Trace("", build_trees(spans), []))) == 3


def damaged(line, generator):
    if generator.random() < 0.4:
        data, at = bytearray(line.encode()), generator.randrange(len(line))
        junk = generator.choice([b"", b'"', b"\\", b"[" * 5_000, generator.randbytes(3)])
        data[at : at + generator.choice([0, 1, 20, 5_000])] = junk
        return bytes(data)
    found = part = json.loads(line)
    while True:
        name = generator.choice(list(part) if isinstance(part, dict) else range(len(part)))
        if not (isinstance(part[name], dict | list) and part[name] and generator.random() < 0.7):
            break
        part = part[name]
    if generator.random() < 0.3:
        part, name = found, generator.choice(["window", "held_in", "releases", "parent", "after"])
    value = generator.choice([*ODD_VALUES, found.get("id"), found["operator"]])
    part[name] = generator.choice([value, value, [value], [value, value]])
    found["trigger"] = generator.choice(["record", "record", "window", "timer", "row"])
    return json.dumps(found).encode()


def ask_everything(home, place):
    with open_spans(home, [place]) as index:
        for key in [*"01234", *(each.trace for each in list_traces(index, slowest=True, limit=0))]:
            with contextlib.suppress(TraceNotFound):
                draw_trace(found := find_trace(index, settings.load({"home": home}), key))
                spans = [hop.span for hop in found.hops()]
                orjson.dumps(spans)
                match_lines(index, [SECRET], spans, ['{"id": 1}'])
        orjson.dumps([(each, each.lost_share) for each in drops(index)])
        generate_latest(type("Registry", (), {"collect": lambda _: span_metrics(index)})())
        return index.skipped


@pytest.mark.parametrize("seed", range(10))
def test_damage_harms_no_other_line(written, home, tmp_path, seed):
    generator = random.Random(seed)
    (whole,) = [line for line in written if '"outcome":"raised"' in line]
    others = [line for line in written if line != whole]
    lines = [damaged(generator.choice(others), generator) for _ in range(40)]
    lines.insert(generator.randrange(40), whole.encode())
    (file := tmp_path / generator.choice(["a.log", "a.jsonl"])).write_bytes(b"\n".join(lines))
    assert ask_everything(home, file) == ask_everything(home, file) > 0
    assert path(trace(home, 4, file)) == ["step raised"]


def test_damaged_values_in_a_topic_harm_no_other(written, home, kafka):
    generator, topic = random.Random(1), Topic(kafka.address, kafka.topic("spans", partitions=2))
    (whole,) = [line for line in written if '"outcome":"raised"' in line]
    values = [damaged(line, generator) for line in written * 100 if line != whole]
    with contextlib.closing(KafkaProducer(bootstrap_servers=kafka.address)) as producer:
        for value in None, b"", *values, whole.encode():
            producer.send(topic.name, value, key=generator.randbytes(1))
    assert ask_everything(home, topic) > 0
    assert path(trace(home, 4, topic)) == ["step raised"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (['{"id": 1, "tax": 4}', '{"id": "4", "tax": 0}', '{"id": 4'], [2]),
        (["tax;id", "4;1", '0;"4"'], [3]),
        (["3", " 4\r\n", "", "44"], [2]),
        (["1,a", "4,b"], [2]),
    ],
)
def test_a_record_is_found_among_candidates(written, home, tmp_path, lines, expected):
    with open_spans(home, [tmp_path / "run"]) as index:
        (raised,) = list_traces(index, outcome="raised")
        matches = match_lines(index, [SECRET], [raised.span], lines)[raised.trace]
    assert [(each.number, each.key) for each in matches] == [(n, "4") for n in expected]


def test_a_text_without_a_key_is_found_among_candidates(home, tmp_path):
    lines = ['{"id": 1}', '{"i', '{"id": 3}']
    with pytest.raises(json.JSONDecodeError):
        run_probe(tmp_path / "run", lambda line: [json.loads(line)], lines, rate=0)
    with open_spans(home, [tmp_path / "run"]) as index:
        (raised,) = list_traces(index)
        (match,) = match_lines(index, [SECRET], [raised.span], lines)[raised.trace]
    assert (match.number, match.key, raised.span.number) == (2, None, 2)
