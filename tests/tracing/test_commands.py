import dataclasses
import json
import re
import shlex
import shutil
import socket
import subprocess
import sys

import pytest

from flink_lineage.span_format import records, secret
from tests.support.docs import blocks
from tests.support.processes import ROOT, command, python
from tests.tracing import support
from tests.tracing.support import run_probe, text_of

GUIDE = (ROOT / "docs" / "tracing.md").read_text()


def without_figures(text):
    return re.sub(r"[0-9a-f]{12,}|run ….*|[\d.]+ [µm]s|[\d-]+ [\d:.]+Z", "", text).strip()


def test_the_guides_two_questions(tmp_path):
    def follow(block):
        lines = blocks("docs/tracing.md", "sh")[block].splitlines()
        return [command(*shlex.split(line)[1:], cwd=tmp_path) for line in lines]

    (tmp_path / "orders.py").write_text(blocks("docs/tracing.md", "python")[0])
    orders = "".join(json.dumps({"id": n, "amount": n % 6 * 10}) + "\n" for n in range(60))
    (tmp_path / "orders.jsonl").write_text(orders)
    lost, crashed = map(without_figures, blocks("docs/tracing.md", "text"))

    ran, shown, drops, listed = (each.stdout for each in follow(0) + follow(1))
    assert len(ran.splitlines()) == 50
    assert without_figures(shown) == lost
    assert re.search(r"Filter is_paid orders.py:6 +16.7% +60 +50 +10\n", drops)
    assert {line.split()[-1] for line in listed.splitlines()[1:]} == {"dropped"}
    assert "samples 1% of keys and not this one" in command("trace", "show", 43).stderr
    metrics = command("metrics", "--once").stdout
    exported = set(re.findall(r"^# TYPE flink_lineage_(\w+)", metrics, re.M))
    assert exported <= set(re.findall(r"`(\w+)`", GUIDE))
    assert re.search(r'^flink_lineage_records_dropped_total\{.*"Filter".* 10.0$', metrics, re.M)

    (tmp_path / "orders.jsonl").write_text(orders + '{"id": 60, "amount": null}\n')
    ran, listed = follow(2)
    assert without_figures(listed.stdout) == crashed
    (hint,) = re.findall(r"Map raised; `flink-lineage (.*?)`", ran.stderr)
    shown = command(*hint.split())
    assert "record 61 of subtask 0" in shown.stdout
    assert "add --among FILE" in shown.stderr


def test_the_guides_side_output():
    done = python("-c", blocks("docs/tracing.md", "python")[1])
    assert json.loads(done.stdout.rpartition("> ")[2])["name"] == "copy"


def test_the_manual_has_every_field_of_the_format():
    kinds = records.Span, records.Counts, records.Output, records.Error
    names = {field.name for kind in kinds for field in dataclasses.fields(kind)}
    page = (ROOT / "docs" / "spans.md").read_text()
    assert names <= set(re.findall(r"`(\w+)`", page.partition("## The format")[2]))


@pytest.fixture
def spans(home, monkeypatch):
    monkeypatch.setenv(secret.VARIABLE, support.SECRET.decode())
    orders = [{"id": n, "tax": "\x1b[2J"} for n in range(4)]
    run_probe(home / "spans", lambda order: [order] * (order["id"] % 2), orders, values=True)
    return home / "spans"


def answer(*arguments):
    done = command(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_list_filters_and_its_ids_can_be_shown(spans):
    dropped = answer("trace", "list", "--outcome", "dropped", "--job", "ORD", "--operator", "st")
    assert [each["span"]["outcome"] for each in dropped["traces"]] == ["dropped"] * 2
    assert answer("trace", "list", "--job", "other")["traces"] == []
    took = [each["span"]["took_ms"] for each in answer("trace", "list", "--slowest")["traces"]]
    assert took == sorted(took, reverse=True)
    assert answer("trace", "show", dropped["traces"][0]["trace"][:12]) == answer("trace", "show", 2)
    assert "\x1b" not in command("trace", "show", 1).stdout


def test_a_log_is_read_as_it_grows_and_rolls_over(spans, tmp_path):
    first, second, third, *_ = (
        f"12:00 INFO [] - {line}\r\n" for line in text_of(spans).splitlines()
    )
    (tmp_path / "logs").mkdir()
    log = tmp_path / "logs" / "taskmanager.log"

    def read():
        found = answer("trace", "list", "--from", log.parent)
        return len(found["traces"]), found["skipped_lines"]

    newer = first.replace('span":1', 'span":2')
    log.write_text(
        f"Starting \udcff\n{first}{third[:90]}\n{newer}{second[:90]}", errors="surrogateescape"
    )
    assert read() == (1, 3)
    with log.open("a") as file:
        file.write(second[90:])
    assert read() == (2, 2)
    log.rename(f"{log}.1")
    log.write_text(third + first)
    assert read() == (3, 2)
    log.with_suffix(".log.1").unlink()
    assert read() == (2, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trace show 99", "shop/orders samples it, so it did not reach a traced function"),
        ("metrics --from -", "--from must be a path or a topic here"),
        ("trace list --from missing.log", "missing.log: No such file or directory"),
        ("trace drops --from kafka://no-topic", "--from must be a path, or a topic"),
        ("run --trace 2 job.py", "rate must be a number from 0 to 1"),
        ("run --trace-key id job.py", "need --trace RATE"),
    ],
)
def test_a_mistake_gets_one_clear_line(spans, arguments, message):
    done = command(*arguments.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_a_mistyped_key_is_named_as_the_reason(home, capsys):
    support.keep_secret(home)
    run_probe(home / "spans", lambda order: [order], [{"id": 1}], key=("order_id",))
    assert "no record in this worker had the key order_id" in capsys.readouterr().err
    assert "found 'order_id' in none of its records" in command("trace", "show", 1).stderr


def test_an_empty_answer_says_why(spans, tmp_path):
    assert "the traced jobs are shop/orders" in command("trace", "drops", "--job", "x").stderr
    (tmp_path / "log").write_text(text_of(spans), "utf-16")
    assert "as UTF-8 text" in command("trace", "list", "--from", tmp_path / "log").stderr


def test_spans_can_be_piped_in(spans, tmp_path):
    line = [sys.executable, "-m", "flink_lineage", "trace", "drops", "--json", "--from", "-"]
    piped = subprocess.run(line, input=text_of(spans), capture_output=True, text=True)
    assert json.loads(piped.stdout) == answer("trace", "drops")


def test_a_missing_secret_is_named_as_the_reason(spans, monkeypatch):
    monkeypatch.delenv(secret.VARIABLE)
    assert "shop/orders used a secret that is not here" in command("trace", "show", 1).stderr


def test_a_port_in_use_is_told():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("metrics", "--port", taken.getsockname()[1])
    assert (done.returncode, "choose another --port" in done.stderr) == (2, True)


def test_the_alerts_fire_when_they_should():
    if not shutil.which("promtool"):
        pytest.skip("Prometheus is not installed")
    cases = ROOT / "tests" / "tracing" / "alert_cases.yml"
    done = subprocess.run(["promtool", "test", "rules", cases], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
