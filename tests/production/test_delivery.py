"""At least once, in order within a run, to the destination that an event was meant for."""

import itertools
import json
import os
import random
import subprocess
import sys
import time

import pytest
import yaml

from flink_lineage import settings
from flink_lineage.delivery.backlog import Backlog
from flink_lineage.delivery.configuration import load_routing
from flink_lineage.delivery.flush import flush
from flink_lineage.delivery.recorder import Recorder
from flink_lineage.delivery.sender import Sender
from flink_lineage.store import log
from flink_lineage.store.database import open_store, transaction
from tests.support import kafka as broker
from tests.support.backend import Backend
from tests.support.events import run_events
from tests.support.flink import eventually, stored_documents
from tests.support.processes import ROOT, command, our_lines, python
from tests.support.spec import validate

DRIVER = """
import os, sys, time
from flink_lineage import settings
from flink_lineage.delivery.recorder import Recorder
from tests.support.events import run_events

recorder = Recorder(settings.load({"exit_timeout": sys.argv[2]}), {})
for number in range(int(sys.argv[1])):
    for document in run_events(f"job-{number}", ["START", "RUNNING", "COMPLETE"]):
        recorder.record(document)
while recorder._entries:
    time.sleep(0.005)
print("stored", flush=True)
recorder.close(time.monotonic() + recorder.settings.exit_timeout)
"""


@pytest.fixture
def configure(tmp_path, monkeypatch):
    def write(transport, **sections):
        (tmp_path / "ol.yml").write_text(yaml.safe_dump({"transport": transport, **sections}))
        monkeypatch.setenv("OPENLINEAGE_CONFIG", str(tmp_path / "ol.yml"))

    return write


def http(backend, **more):
    return {"type": "http", "url": backend.url, "timeout": 0.3, **more}


def queue(documents):
    routing = load_routing(settings.load())
    assert not routing.problems
    with open_store(routing.settings.home) as store, transaction(store):
        for document in documents:
            log.record(store, document, routing.destinations_of(document))
    return routing


def assert_whole_and_in_order(received, home, runs):
    """An event may come twice in a row, but never after a later one."""
    expected, seen = {}, {}
    for events, by_run in (stored_documents(home), expected), (received, seen):
        for event in events:
            by_run.setdefault(event["run"]["runId"], []).append(event["eventType"])
    assert len(expected) == runs
    assert {
        run: [s for s, _ in itertools.groupby(states)] for run, states in seen.items()
    } == expected


@pytest.mark.parametrize("fault", ["refuses", "hang", "drop", 302, 401, 429, 500, 503])
def test_a_failing_backend_loses_nothing(home, backend, configure, fault):
    configure(http(backend))
    backend.answer = lambda event: fault
    if fault == "refuses":
        backend.stop()
    routing = queue(run_events())
    (left,) = flush(routing).waiting
    assert (left.events, backend.events) == (2, [])

    backend.stop()
    backend.start().answer = lambda event: 201
    assert flush(routing).delivered == 2
    assert backend.events == stored_documents(home)


def test_a_hung_backend_is_counted_at_exit_and_served_by_a_later_run(home, backend, monkeypatch):
    monkeypatch.setenv("OPENLINEAGE_URL", backend.url)
    backend.answer = lambda event: "hang"
    assert our_lines(python("-c", DRIVER, 1, 0.2, cwd=ROOT)) == [
        f"flink-lineage: 3 events not delivered to {backend.url}/api/v1/lineage (no answer"
        " in time); run `flink-lineage flush` to retry"
    ]
    backend.answer = lambda event: 503
    assert command("flush").returncode == 1

    backend.answer = lambda event: 201
    assert python("-c", DRIVER, 1, 30, cwd=ROOT).stderr == ""
    assert_whole_and_in_order(backend.events, home, runs=2)
    assert command("flush").returncode == 0


def test_a_backend_that_has_been_silent_too_long_is_not_waited_for(backend, configure):
    configure(http(backend, timeout=60))
    answered = []
    backend.answer = lambda event: answered.append(event) or "hang"
    sender = Sender(Backlog(routing := queue(run_events()), routing.destinations[0], patience=1))
    eventually(lambda: answered)
    assert not sender.wait(deadline=time.monotonic() + 3600, patience=0.1)


def test_each_destination_is_tracked_by_itself(home, backend, configure, tmp_path):
    other, file = Backend().start(), tmp_path / "new folder" / "events.jsonl"
    lines = {"type": "file", "log_file_path": str(file), "append": True}
    configure({"type": "composite", "transports": [http(backend), lines]})
    backend.answer = lambda event: 503
    flush(queue(run_events()))
    assert list(map(json.loads, file.read_text().splitlines())) == stored_documents(home)

    configure(http(other))
    done = command("flush")
    assert (done.returncode, other.events) == (1, [])
    assert "not among the configured destinations" in done.stderr
    assert command("flush", "--discard", f"{backend.url}/api/v1/lineage").returncode == 0
    assert len(stored_documents(home)) == 2
    other.stop()


@pytest.mark.parametrize("status", [422, 500])
def test_one_bad_event_blocks_no_other_run(backend, configure, status):
    configure(http(backend, auth={"type": "api_key", "apiKey": "hunter2"}))
    backend.answer = lambda e: (
        status if (e["job"]["name"], e["eventType"]) == ("bad", "START") else 201
    )
    queue(run_events("bad") + run_events("good"))
    done = command("flush", "--json")

    assert done.returncode == 1
    assert [e["eventType"] for e in backend.events if e["job"]["name"] == "good"] == [
        "START",
        "COMPLETE",
    ]
    reasons = [event["reason"] for event in json.loads(done.stdout)["rejected"]]
    assert reasons == (["HTTP 422: no: Bearer ***"] if status == 422 else [])

    backend.events.clear()
    backend.answer = lambda event: 201
    assert command("flush", "--retry-rejected").returncode == 0
    assert backend.states() == ["START", "COMPLETE"]


def test_facets_are_left_out_of_the_sent_copy_only(home, backend, configure, monkeypatch):
    monkeypatch.setenv("FLINK_LINEAGE_DISABLED_FACETS", "flinkLineage_gaps")
    monkeypatch.setenv("FLINK_LINEAGE_MAX_EVENT_BYTES", "10000")
    configure(
        http(backend), tags={"run": {"env": "prod"}}, filters=[{"type": "regex", "regex": "te?mp"}]
    )
    documents = run_events(states=["START"], columns=1_000) + run_events("tmp", ["START"])
    flush(queue(documents))

    (sent,) = backend.events
    validate(sent)
    assert len(json.dumps(sent)) < 10_000
    assert sent["run"]["facets"]["flinkLineage_omitted"]["facets"] == ["schema"]
    assert sent["run"]["facets"]["tags"]["tags"] == [
        {"key": "env", "value": "prod", "source": "USER"}
    ]
    assert set(sent["job"]["facets"]) == {"jobType", "lineage", "flinkLineage_operators"}
    assert stored_documents(home) == documents


def test_flinks_configuration_can_name_the_backend(backend):
    before = dict(os.environ)
    keys = {
        "type": "http",
        "url": backend.url,
        "auth.type": "api_key",
        "auth.apiKey": "k",
        "timeout": "5",
    }
    recorder = Recorder(settings.load(), {f"openlineage.transport.{k}": v for k, v in keys.items()})
    recorder.record(run_events()[0])

    assert eventually(lambda: backend.headers, 20)[0]["Authorization"] == "Bearer k"
    assert dict(os.environ) == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("transport:\n  type: http\n url: [", "line 3, is not valid YAML"),
        ("transport: {type: http, url: 'me:hunter2@nowhere'}", "the http transport is not valid"),
        ("transport: {url: 'http://127.0.0.1:1'}", "has no type"),
        ("transport: {type: kafka, topic: t}", "needs bootstrap.servers"),
    ],
)
def test_a_wrong_configuration_names_its_cause(tmp_path, text, cause):
    (tmp_path / "openlineage.yml").write_text(text)
    done = command("flush", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert cause in done.stderr
    assert "hunter2" not in done.stderr


def run_and_kill_senders(rng, disturb):
    """200 runs from 20 drivers. Each is killed at a random point while it sends."""
    for number in range(20):
        arguments = [sys.executable, "-c", DRIVER, "10", "60"]
        with subprocess.Popen(arguments, cwd=ROOT, stdout=subprocess.PIPE) as driver:
            driver.stdout.readline()
            time.sleep(rng.uniform(0, 0.2))
            disturb(number)
            time.sleep(rng.uniform(0, 0.1))
            driver.kill()


def test_two_hundred_runs_through_a_backend_that_fails_at_random(home, backend, configure):
    rng = random.Random(4)
    configure(http(backend))
    backend.answer = lambda event: rng.choices(
        [201, 500, 503, 429, "drop", "hang"], [94, 2, 1, 1, 1, 1]
    )[0]

    def restart(number):
        backend.stop()
        if number % 4 != 1:
            backend.start()

    run_and_kill_senders(rng, restart)
    assert 0 < len(backend.events) < 600
    backend.answer = lambda event: 201
    assert command("flush").returncode == 0
    assert_whole_and_in_order(backend.events, home, runs=200)


def test_two_hundred_runs_through_a_broker_that_stops_midway(home, kafka, configure):
    topic = kafka.topic("lineage", partitions=4)
    configure({"type": "kafka", "topic": topic, "config": {"bootstrap.servers": kafka.address}})
    try:
        run_and_kill_senders(random.Random(5), lambda number: number == 10 and kafka.stop())
        assert command("flush").returncode == 1
    finally:
        kafka.stop()
        kafka.start()

    assert command("flush", "--wait", 120).returncode == 0
    records = kafka.records(topic)
    assert len({record.partition for record in records}) > 1
    assert_whole_and_in_order([json.loads(record.value) for record in records], home, runs=200)


@pytest.mark.parametrize("style", ["librdkafka", "java", "wrong password"])
def test_kafka_with_sasl_and_tls(home, kafka, configure, style):
    password = "wrong" if style == "wrong password" else broker.PASSWORD
    login = {
        "sasl.jaas.config": f'M required username="{broker.USER}" password="{password}";',
        "ssl.truststore.location": str(kafka.certificate),
    }
    if style != "java":
        login = {
            "sasl.username": broker.USER,
            "sasl.password": password,
            "ssl.ca.location": str(kafka.certificate),
        }
    topic = kafka.topic("secure")
    properties = {
        "bootstrap.servers": kafka.secure_address,
        "security.protocol": "SASL_SSL",
        **login,
    }
    configure({"type": "kafka", "topic": topic, "config": properties})
    report = flush(queue(run_events()))

    records = [(record.key, json.loads(record.value)) for record in kafka.records(topic)]
    sent = [] if style == "wrong password" else stored_documents(home)
    assert records == [(b"run:tests/job", document) for document in sent]
    assert bool(report.waiting) == (not sent)


def test_kafka_rejects_an_event_past_its_own_limit(kafka, configure, monkeypatch):
    monkeypatch.setenv("FLINK_LINEAGE_MAX_EVENT_BYTES", "9000000")
    topic = kafka.topic("small")
    configure({"type": "kafka", "topic": topic, "config": {"bootstrap.servers": kafka.address}})
    report = flush(queue(run_events("huge", ["START"], columns=20_000) + run_events()))

    assert ([event.job for event in report.rejected], report.delivered) == (["huge"], 2)
