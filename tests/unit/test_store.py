import contextlib
import sqlite3
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import pytest

from flink_lineage import settings
from flink_lineage.delivery.recorder import Recorder
from flink_lineage.events.decode import event_time
from flink_lineage.store import log, open_runs, outbox, spool
from flink_lineage.store.database import FORMAT_VERSION, StoreError, open_store, transaction
from tests.support.events import run_events
from tests.support.flink import stored_documents
from tests.support.processes import ROOT, command, python

WRITER = """
import sys, time
from flink_lineage import settings
from flink_lineage.delivery.recorder import Recorder
from tests.support.events import run_events

print(flush=True)
sys.stdin.read()
recorder = Recorder(settings.load(), {})
for number in range(5):
    for document in run_events(f"{sys.argv[1]}-{number}", columns=int(sys.argv[2])):
        recorder.record(document)
recorder.close(time.monotonic() + 1.5)
"""


def record(home, documents, destinations=()):
    with open_store(home) as store, transaction(store):
        for document in documents:
            log.record(store, document, destinations)


def test_twenty_processes_write_to_a_new_store_at_once(home):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ROOT}
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, str(n), "1"], **pipes) for n in range(20)
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * 20

    stored = {(d["job"]["name"], d["eventType"]) for d in stored_documents(home)}
    assert len(stored) == len(stored_documents(home)) == 200


def test_a_full_disk_is_said_once_and_its_loss_counted(home):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))\n"
    done = python("-B", "-c", limit + WRITER, "job", 100, cwd=ROOT)

    assert done.returncode == 0
    trouble, loss = done.stderr.splitlines()
    assert str(home / "lineage.db") in trouble
    assert loss == "flink-lineage: 10 events could not be stored"


def test_a_run_has_one_start_and_nothing_after_its_last_event(home):
    record(home, run_events(states=["START", "START", "ABORT", "RUNNING", "COMPLETE"]))
    assert [document["eventType"] for document in stored_documents(home)] == ["START", "ABORT"]


@pytest.mark.parametrize("state", ["RUNNING", "COMPLETE"])
def test_an_event_that_a_watcher_overtook_is_timed_after_the_watchers(home, state):
    start, drivers, watchers = run_events(states=["START", state, "RUNNING"])
    record(home, [start, watchers])
    recorder = Recorder(settings.load(), {})
    recorder.record(drivers)
    recorder.close(time.monotonic() + 30)

    _, before, last = stored_documents(home)
    assert (before, last["eventType"]) == (watchers, state)
    assert event_time(last) - event_time(before) == timedelta(milliseconds=1)


def test_only_superseded_heartbeats_are_pruned(home, monkeypatch, capsys):
    monkeypatch.setattr(log, "KEPT_UNDELIVERED_HEARTBEATS", 30)
    states = ["START", *["RUNNING"] * 50, "FAIL"]
    delivered, waiting = run_events("delivered", states), run_events("waiting", states)
    record(home, delivered)
    record(home, waiting, ["backend"])

    assert stored_documents(home) == [delivered[0], *delivered[-11:], waiting[0], *waiting[-31:]]
    assert capsys.readouterr().err.count("replaces the oldest") == 1


def test_a_damaged_spool_file_is_reported_and_holds_up_no_other(home, capsys):
    (home / "spool").mkdir(parents=True)
    (home / "spool" / "1-1.json").touch()
    (start, _) = run_events()
    spool.put(home, start, [], None)

    assert stored_documents(home) == [start]
    assert "1-1.json is damaged" in capsys.readouterr().err


def test_a_later_event_is_owed_to_all_who_had_the_first(home):
    start, running, last = run_events(states=["START", "RUNNING", "COMPLETE"])
    record(home, [start], ["catalog", "retired"])
    record(home, [running], [])  # by a watcher that was started without the job's configuration
    with open_store(home) as store:
        assert outbox.discard(store, "retired") == 2
    record(home, [last], ["other"])
    with open_store(home) as store:
        assert outbox.waiting(store) == {"catalog": 3, "other": 1}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_store_of_each_format_opens_whole(home, version):
    home.mkdir()
    with contextlib.closing(sqlite3.connect(home / "lineage.db")) as old:
        old.executescript((Path(__file__).parent / f"store-format-{version}.sql").read_text())

    assert [event["eventType"] for event in stored_documents(home)] == ["START", "RUNNING"]
    with open_store(home) as store:
        assert outbox.waiting(store) == {"http://catalog/api/v1/lineage": 2}
        assert [event["eventType"] for event in open_runs.on_clusters(store)] == ["RUNNING"]
    assert "tests/job" in command("downstream", "kafka://k:9092/a").stdout
    record(home, run_events(states=["START"]), ["another"])
    assert len(stored_documents(home)) == 3


def test_a_later_format_is_refused_untouched(home):
    record(home, run_events())
    sqlite3.connect(home / "lineage.db").execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(StoreError, match=r"has format 99.*upgrade flink-lineage"):
        stored_documents(home)
