import json
import logging
import socket
import threading
from types import SimpleNamespace

import pytest

import flink_lineage
from flink_lineage import Tracing
from flink_lineage.span_format.destinations import Topic
from flink_lineage.span_format.records import COUNTS
from flink_lineage.tracing import sinks, writer
from flink_lineage.tracing.ledger import Ledger
from tests.support import kafka as broker
from tests.support.flink import eventually, stream_env
from tests.tracing import support
from tests.tracing.support import discard, last_counts, lines, path, run_probe, trace


@pytest.fixture(autouse=True)
def _secret(home):
    support.keep_secret(home)


def same(record):
    return [record]


def logged(caplog):
    return [json.loads(r.message) for r in caplog.records if r.name == "flink_lineage.spans"]


def test_files_are_rotated_and_capped(tmp_path):
    (tmp_path / "notes.jsonl").write_text("{}\n")
    run_probe(tmp_path, same, [{"id": n} for n in range(2_000)], max_folder_bytes=80_000)
    files = list(tmp_path.glob("spans-*"))
    assert len(files) > 5
    assert 50_000 < sum(file.stat().st_size for file in files) < 81_000
    assert all(file.stat().st_mode & 0o077 == 0 for file in files)
    assert last_counts(tmp_path)["records_in"] == 2_000
    assert (tmp_path / "notes.jsonl").exists()


def test_what_the_budget_cuts_is_counted_and_its_trace_marked(tmp_path, home):
    records = [{"id": "hot"}] * 5_000 + [{"id": "quiet"}]
    assert run_probe(tmp_path, same, records, spans_per_second=100) == records
    assert last_counts(tmp_path)["spans_cut"] + len(lines(tmp_path)) == len(records)
    assert len(lines(tmp_path)) < 1_000
    assert trace(home, "hot", tmp_path).incomplete == ["spans were cut or lost at step"]
    assert trace(home, "quiet", tmp_path).incomplete == []


def test_too_many_cut_traces_to_list_cast_doubt_on_all(tmp_path, home):
    run_probe(tmp_path, same, [{"id": n} for n in range(5_000)], spans_per_second=10)
    assert "this may be one" in trace(home, 0, tmp_path).incomplete[0]


def spans_in(lines):
    return [line for line in lines if COUNTS not in line]


def test_what_a_folder_does_not_take_goes_to_the_log_without_values(tmp_path, caplog, capsys):
    (tmp_path / "file").touch()
    records = [{"id": n, "tax": "private"} for n in range(10)]
    assert run_probe(tmp_path / "file" / "spans", same, records, values=True) == records
    assert len(spans_in(logged(caplog))) == logged(caplog)[-1]["spans_lost"] == 10
    assert "private" not in caplog.text
    assert "does not take spans (NotADirectoryError)" in capsys.readouterr().err


def test_a_broker_that_never_answers_is_not_waited_for_and_loses_nothing(caplog, monkeypatch):
    def fail_last(record):
        return [1 / record["id"]]

    monkeypatch.setattr(threading.Thread, "join", lambda *_: pytest.fail("the task waited"))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        topic = Topic(f"127.0.0.1:{silent.getsockname()[1]}", "spans")
        with pytest.raises(ZeroDivisionError):
            run_probe(topic, fail_last, [{"id": n} for n in range(9, -1, -1)], wait=False)
        outcomes = {line["id"]: line["outcome"] for line in spans_in(logged(caplog))}
    assert sorted(outcomes.values()) == ["emitted"] * 9 + ["raised"]


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """A writer whose sink has answered once, and is then stuck until the gate is opened."""
    gate = SimpleNamespace(opened=threading.Event(), written=[], logged=[], ledger=Ledger())

    def write(self, batch):
        if batch:
            gate.opened.wait()
        gate.written += batch
        return [True] * len(batch)

    monkeypatch.setattr(sinks.Files, "write", write)
    monkeypatch.setattr(sinks, "log_writer", lambda in_jvm: gate.logged.append)
    gate.writer = writer.Writer.join(gate.ledger, support.PLAN, tmp_path, False)
    eventually(gate.writer._keeps_up)
    yield gate
    gate.opened.set()
    gate.writer.leave(gate.ledger)


def test_the_queue_before_a_stuck_sink_is_bounded(gate):
    for _ in range(1_000):
        gate.writer.put("x" * 100_000, gate.ledger, "a trace")
    gate.opened.set()
    eventually(lambda: len(spans_in(gate.written)) + gate.ledger.spans_lost == 1_000)
    assert len(spans_in(gate.logged)) == gate.ledger.spans_lost > 800


def test_lines_are_copied_to_the_log_once_their_sink_is_slow(gate, monkeypatch):
    monkeypatch.setattr(writer, "_SLOW_SECONDS", 1_000)
    gate.writer.put("first", gate.ledger, "a trace")
    gate.writer.end_bundle(is_odd=True)
    assert gate.logged == []
    monkeypatch.setattr(writer, "_SLOW_SECONDS", 0)
    gate.writer.end_bundle(is_odd=False)
    gate.writer.put("second", gate.ledger, "a trace")
    gate.writer.end_bundle(is_odd=False)
    assert gate.logged == ["first", "second"]
    gate.opened.set()
    eventually(lambda: gate.written == gate.logged)
    assert gate.ledger.spans_lost == 0


def test_each_operator_can_have_its_own_sink(tmp_path, home, kafka, caplog):
    topic = Topic(kafka.secure_address, kafka.topic("spans", partitions=2))
    login = {
        "security.protocol": "SASL_SSL",
        "sasl.username": broker.USER,
        "sasl.password": broker.PASSWORD,
        "ssl.ca.location": str(kafka.certificate),
    }
    own = {"b": tmp_path / "b", "c": "log", "d": "none"}
    tracing = Tracing(1, "id", sink=str(topic), kafka=login, operator_sinks=own, exclude="e")
    stream = flink_lineage.wrap(stream_env(), tracing=tracing).from_collection([{"id": 1}])
    for name in "abcdef":
        stream = stream.map(dict).name(name)
    discard(stream)
    logging.getLogger("flink_lineage.spans").addHandler(
        handler := logging.FileHandler(tmp_path / "log")
    )
    stream.get_execution_environment().execute()
    logging.getLogger("flink_lineage.spans").removeHandler(handler)
    handler.close()
    plain = Topic(kafka.address, topic.name)
    assert path(trace(home, 1, plain)) == ["a emitted", "f emitted"]
    everywhere = trace(home, 1, plain, tmp_path / "b", tmp_path / "log")
    assert path(everywhere) == [f"{name} emitted" for name in "abcf"]
    assert not list((home / "spans").iterdir())
