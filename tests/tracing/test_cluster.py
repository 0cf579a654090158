"""A job on a real cluster whose workers lack this package, watched by a real Prometheus."""

import contextlib
import json
import re
import shutil
import socket
import sys
import sysconfig
from pathlib import Path

import pytest
import requests
import yaml

from flink_lineage.span_format.keys import Sample
from tests.support.cluster import Cluster
from tests.support.flink import eventually
from tests.support.processes import ROOT, Server, command, free_port, write_script

JOB = """
    import importlib.util, time
    import flink_lineage
    from pyflink.common import Duration, WatermarkStrategy
    from pyflink.datastream import StreamExecutionEnvironment
    from pyflink.datastream.connectors.file_system import FileSource, StreamFormat

    def parse(line):
        assert importlib.util.find_spec("flink_lineage") is None
        return {"id": int(line)}

    env = flink_lineage.wrap(StreamExecutionEnvironment.get_execution_environment())
    files = FileSource.for_record_stream_format(StreamFormat.text_line_format(), "INBOX")
    source = files.monitor_continuously(Duration.of_millis(200)).build()
    lines = env.from_source(source, WatermarkStrategy.no_watermarks(), "in")
    lines.map(parse).name("parse").filter(lambda order: order["id"] % 4).name("keep")
    env.execute_async("orders")
    time.sleep(8)  # for a few heartbeats
"""
DEAD_SINK_JOB = """
    import flink_lineage
    from pyflink.datastream import StreamExecutionEnvironment

    tracing = flink_lineage.Tracing(1, "id", sink="kafka://127.0.0.1:PORT/spans")
    env = StreamExecutionEnvironment.get_execution_environment()
    flink_lineage.wrap(env, tracing=tracing)
    env.from_collection([{"id": number} for number in range(50)]).map(dict)
    env.execute("unheard")
"""
SHORT_JOB = """
    import flink_lineage
    from pyflink.datastream import StreamExecutionEnvironment

    env = flink_lineage.wrap(StreamExecutionEnvironment.get_execution_environment())
    env.from_collection(range(3_000)).filter(lambda number: number % 2)
    env.execute("short")
"""
PUSH_REPORTER = "org.apache.flink.metrics.prometheus.PrometheusPushGatewayReporterFactory"
RECORDS = 20_500


def python_without_us(folder):
    """This interpreter and its packages, except flink-lineage."""
    (folder / "packages").mkdir()
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "flink_lineage" not in entry.name:
            (folder / "packages" / entry.name).symlink_to(entry)
    launch = f'cd "{folder}"; PYTHONPATH="{folder}/packages" exec "{sys.executable}" -S "$@"'
    script = write_script(folder / "python", f"#!/bin/sh\n{launch}\n")
    script.chmod(0o755)
    return script


class Prometheus(Server):
    def __init__(self, folder, *ports):
        self.port = free_port()
        targets = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
        configuration = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "scrape_configs": [{"job_name": "flink", "static_configs": targets}],
            "rule_files": [str(ROOT / "monitoring" / "alerts.yml")],
        }
        (folder / "prometheus.yml").write_text(yaml.safe_dump(configuration))
        line = ["prometheus", f"--config.file={folder / 'prometheus.yml'}"]
        line += [f"--storage.tsdb.path={folder / 'data'}", "--enable-feature=exemplar-storage"]
        line += [f"--web.listen-address=127.0.0.1:{self.port}"]
        super().__init__(line, folder / "prometheus.log", port=self.port)

    def ask(self, endpoint, query):
        url = f"http://127.0.0.1:{self.port}/api/v1/{endpoint}"
        answer = requests.get(url, {"query": query}, timeout=30)
        assert answer.status_code in (200, 503), answer.text
        return answer.json()["data"] if answer.ok else {"result": []}

    def values(self, query, label):
        found = self.ask("query", query)["result"]
        return {each["metric"][label].split("_")[0]: float(each["value"][1]) for each in found}


def test_logs_and_both_kinds_of_metrics(tmp_path):
    if not (shutil.which("prometheus") and shutil.which("prometheus-pushgateway")):
        pytest.skip("Prometheus or its Pushgateway is not installed")
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "ids").write_text("".join(f"{n}\n" for n in range(RECORDS)))
    script = write_script(tmp_path / "job.py", JOB.replace("INBOX", str(tmp_path / "in")))
    reporter, exporter, log = free_port(), free_port(), tmp_path / "taskmanager.log"
    options = {
        "python.executable": str(python_without_us(tmp_path)),
        "flink-lineage.trace": "0.001",
        "flink-lineage.trace-key": "id",
        "flink-lineage.trace-always": "40",
        "flink-lineage.heartbeat": "2",
        # Flink's other Prometheus reporter would listen on every interface.
        "metrics.reporter.push.factory.class": PUSH_REPORTER,
        "metrics.reporter.push.hostUrl": f"http://127.0.0.1:{reporter}",
        "metrics.reporter.push.interval": "1 s",
        "metrics.reporter.push.filter.includes": "*.lineage.*",
    }
    cluster = Cluster(tmp_path, options)
    with contextlib.ExitStack() as stack:
        gateway = ["prometheus-pushgateway", f"--web.listen-address=127.0.0.1:{reporter}"]
        stack.enter_context(Server([*gateway, "--persistence.file="], tmp_path / "gateway.log"))
        stack.enter_context(cluster.task_manager())
        stack.enter_context(cluster.job_manager())
        eventually(lambda: cluster.get("/overview").get("taskmanagers"), 120)
        cluster.submit("-d", "-py", script)
        serve = [sys.executable, "-m", "flink_lineage", "metrics", "--port", exporter]
        stack.enter_context(Server([*serve, "--from", log], tmp_path / "serve.log", port=exporter))
        prometheus = stack.enter_context(Prometheus(tmp_path, reporter, exporter))

        emitted = {"parse": RECORDS, "keep": RECORDS * 3 / 4}
        flinks = "flink_taskmanager_job_task_operator_lineage_function_recordsOut"
        eventually(lambda: prometheus.values(flinks, "function") == emitted)
        ours = "flink_lineage_records_out_total"
        eventually(lambda: prometheus.values(ours, "operator") == emitted)
        sampled = sum(map(Sample(0.001, ["40"]).has, map(str, range(RECORDS))))
        for name, least in ("sampledCalls", sampled), ("sampledMicros", 1):
            assert (
                prometheus.values(flinks.replace("recordsOut", name), "function")["keep"] >= least
            )
        assert prometheus.values("flink_lineage_run_state == 1", "state") == {"RUNNING": 1}

        exemplars = prometheus.ask("query_exemplars", "flink_lineage_latency_seconds_bucket")
        trace_id = exemplars[0]["exemplars"][0]["labels"]["trace_id"]
        assert "parse" in command("trace", "show", trace_id, "--from", log).stdout
        assert re.search(r"keep .* dropped", command("trace", "show", 40, "--from", log).stdout)

        for query in dashboard_queries():
            eventually(lambda query=query: prometheus.ask("query", query)["result"], 10)
        (group,) = prometheus.ask("rules", "")["groups"]
        for rule in group["rules"]:
            assert (rule["health"], rule["state"]) == ("ok", "inactive"), rule
            for metric in re.findall(r"flink_lineage_\w+", rule["query"]):
                assert prometheus.ask("query", metric)["result"], metric

        # These end on a full bundle, and before their sink has answered.
        cluster.submit("-py", write_script(tmp_path / "short.py", SHORT_JOB))
        drops = command("trace", "drops", "--job", "short", "--from", cluster.address).stdout
        assert re.search(r"Filter .* 50.0% +3,000 +1,500 +1,500", drops), drops
        with socket.create_server(("127.0.0.1", 0)) as silent:
            job = DEAD_SINK_JOB.replace("PORT", str(silent.getsockname()[1]))
            cluster.submit("-py", write_script(tmp_path / "unheard.py", job))
        listed = command("trace", "list", "--job", "unheard", "--limit", 0, "--from", log).stdout
        assert listed.count("emitted") == 50
    assert "internal error" not in log.read_text()


def dashboard_queries():
    for panel in json.loads((ROOT / "monitoring" / "dashboard.json").read_text())["panels"]:
        for target in panel["targets"]:
            yield target["expr"].replace("$job", ".*").replace("$__rate_interval", "1m")
