"""`flink run` and application mode on a real standalone cluster, and `watch`."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import yaml
from pyflink.common import Types
from pyflink.java_gateway import get_gateway

import flink_lineage
from flink_lineage import settings
from flink_lineage.delivery.configuration import load_routing
from flink_lineage.events.decode import decode
from flink_lineage.flink.status.rest import Cluster as RestClient
from flink_lineage.model.run import now
from flink_lineage.runtime.runs import job_label, live_run, watch
from flink_lineage.runtime.session import Session
from tests.support import jars
from tests.support import postgres as database
from tests.support.cluster import Cluster
from tests.support.docs import blocks
from tests.support.flink import eventually, flows, states, stored_documents, stored_runs, stream_env
from tests.support.kafka import make_certificate
from tests.support.processes import ROOT, Server, command, free_port, write_script
from tests.support.spec import validate

JOB = """
    import sys
    from pyflink.table import EnvironmentSettings, TableEnvironment

    t_env = TableEnvironment.create(EnvironmentSettings.in_streaming_mode())
    if "--plain" not in sys.argv:
        import flink_lineage
        flink_lineage.wrap(t_env)
    t_env.execute_sql("CREATE TABLE b (n INT) WITH ('connector' = 'blackhole')")
    for name in sys.argv[1].split(","):
        t_env.get_config().set("pipeline.name", name)
        rows = "'rows-per-second' = '20'" if name == "endless" else "'number-of-rows' = '1'"
        t_env.execute_sql(f"CREATE TABLE {name} (s STRING) WITH ('connector' = 'datagen', {rows})")
        value = "CAST('x' || s AS INT)" if name == "failing" else "CHAR_LENGTH(s)"
        result = t_env.execute_sql(f"INSERT INTO b SELECT {value} FROM {name}")
        if "--wait" in sys.argv:
            result.wait()
"""


@pytest.fixture
def job(tmp_path):
    return write_script(tmp_path / "job.py", JOB)


def watch_once(*arguments, exit_code=0, **options):
    """The state of each job, by Flink's id for it."""
    done = command("watch", "--once", "--json", *arguments, **options)
    assert done.returncode == exit_code, done.stderr
    return {
        job["flink_job_id"]: job["state"] if job["run_id"] else None
        for job in json.loads(done.stdout)
    }


def sent_for(backend, job_id):
    return [
        e
        for e in backend.events
        if e["run"]["facets"]["externalQuery"]["externalQueryId"] == job_id
    ]


def test_the_pipeline_detached_then_cancelled(home, cluster, kafka, postgres):
    folder, events = ROOT / "jobs" / "pipeline", kafka.topic("lineage")
    postgres.sql("CREATE DATABASE shop")
    postgres.sql((folder / "schema.sql").read_text(), "shop")
    orders = [
        {"order_id": n, "customer_id": 1, "amount": 5, "status": s}
        for n, s in enumerate(["paid", "test", "paid"])
    ]
    kafka.produce("raw-orders", [*map(json.dumps, orders), "torn"])
    kafka.produce("paid-orders", ['{"order_id": 9, "customer_id": 2, "amount": 1}'])
    transport = {"type": "kafka", "topic": events, "config": {"bootstrap.servers": kafka.address}}
    env = {
        "OPENLINEAGE__TRANSPORT": json.dumps(transport),
        "PGUSER": database.USER,
        "PGPASSWORD": database.PASSWORD,
    }
    options = [
        "-d",
        *(f"-C{url}" for url in jars.urls(jars.KAFKA_CONNECTOR, jars.JDBC_CONNECTOR).split(";")),
    ]
    brokers = ["--brokers", kafka.address]
    job_ids = cluster.submit(*options, "-py", folder / "clean_orders.py", *brokers, env=env)
    job_ids += cluster.submit(
        *options,
        "-py",
        folder / "country_revenue.py",
        *brokers,
        "--database",
        postgres.jdbc_url("shop"),
        env=env,
    )

    assert [json.loads(record.value)["eventType"] for record in kafka.records(events)] == [
        "START"
    ] * 2
    revenue = "SELECT * FROM country_revenue ORDER BY 1"
    eventually(lambda: postgres.sql(revenue, "shop") == [("GB", 1, 10), ("US", 1, 1)], 120)
    assert database.PASSWORD not in json.dumps(
        [stored_documents(home), cluster.get(f"/jobs/{job_ids[1]}/config")]
    )

    # Another machine, with neither the store nor the cluster's address, learns both from the topic.
    elsewhere = {**env, "FLINK_LINEAGE_HOME": str(home / "elsewhere")}
    assert watch_once(env=elsewhere).items() >= dict.fromkeys(job_ids, "RUNNING").items()
    for job_id in job_ids:
        cluster.cancel(job_id)
    assert watch_once(env=elsewhere).items() >= dict.fromkeys(job_ids, "ABORT").items()
    watch_once(env=env)  # the first machine learns that they have ended, and repeats nothing

    # The watchers also close whatever other tests have run on this cluster.
    runs = [run for run in stored_runs(home) if run[0].run.flink_job_id in job_ids]
    assert [states(run) for run in runs] == [["START", "RUNNING", "ABORT"]] * 2
    sent = [decode(json.loads(record.value)) for record in kafka.records(events)]
    assert sum(event.run.flink_job_id in job_ids for event in sent) == 6
    clean, report = (run[-1].job for run in runs)
    assert flows(clean) == ["raw-orders > paid-orders"]
    assert flows(report) == [
        "paid-orders > shop.public.country_revenue",
        "shop.public.customers > shop.public.country_revenue",
    ]
    assert clean.outputs[0].id in [dataset.id for dataset in report.inputs]


@pytest.mark.core
def test_an_attached_driver_sees_its_job_end(home, cluster, job):
    launcher = ["-pyfs", job, "-pym", "flink_lineage", "run", "-m", "job"]
    (job_id,) = cluster.submit(*launcher, "short", "--plain", "--wait")

    (run,) = stored_runs(home)
    assert states(run) == ["START", "COMPLETE"]
    assert (run[0].run.flink_job_id, run[0].run.cluster) == (job_id, cluster.address)


def test_watch_knows_runs_from_the_cluster_alone(home, cluster, job, backend, monkeypatch):
    monkeypatch.setenv("OPENLINEAGE_URL", backend.url)
    short, failing, endless = cluster.submit(
        "-d", "-py", job, "short,failing,endless", env={"FLINK_LINEAGE_HOME": str(home / "driver")}
    )
    (plain,) = cluster.submit("-d", "-py", job, "short", "--plain")
    cluster.await_state(failing, "FAILED")
    assert [event["eventType"] for event in sent_for(backend, endless)] == ["START"]

    arguments = [sys.executable, "-m", "flink_lineage", "watch", cluster.address, "--interval", 0.2]
    with Server(arguments, home / "watch.log", env={"FLINK_LINEAGE_HEARTBEAT": "1"}) as watcher:
        eventually(
            lambda: any(decode(e).run.progress.counts for e in sent_for(backend, endless)[1:])
        )
        watcher.stop()
        cluster.cancel(endless)
        watcher.start()
        eventually(lambda: sent_for(backend, endless)[-1]["eventType"] == "ABORT")

    seen = watch_once(cluster.address)
    assert [seen[job_id] for job_id in (short, failing, endless, plain)] == [
        "COMPLETE",
        "FAIL",
        "ABORT",
        None,
    ]
    start, *_, last = sent_for(backend, endless)
    validate(last)
    assert (last["run"]["runId"], decode(last).job) == (start["run"]["runId"], decode(start).job)
    failure = decode(sent_for(backend, failing)[-1]).run.failure
    assert (failure.type, failure.operator, failure.message) == (
        "java.lang.NumberFormatException",
        "Calc",
        None,
    )


def test_savepoints_clocks_and_a_cluster_that_forgets(home, tmp_path, job, monkeypatch):
    cluster = Cluster(tmp_path)
    fixed = ["-d", f"-D$internal.pipeline.job-id={'a' * 32}"]
    with cluster.task_manager() as worker, cluster.job_manager() as manager:
        (job_id,) = cluster.submit(*fixed, "-py", job, "endless")
        cluster.await_state(job_id, "RUNNING")
        monkeypatch.setattr(watch, "now", lambda: now() - timedelta(hours=1))
        watch.Watcher(load_routing(settings.load())).poll(RestClient(cluster.address))
        savepoint = cluster.savepoint(job_id)
        manager.stop()
        worker.stop()
        assert watch_once(exit_code=1) == {}

        manager.start()
        assert watch_once() == {job_id: "unknown"}
        assert "UNKNOWN" in command("list").stdout
        assert cluster.submit(*fixed, "-s", savepoint, "-py", job, "endless") == [job_id]
        cluster.cancel(job_id)
        watch_once()

    first, second = stored_runs(home)
    assert (states(first), states(second)) == (["START", "RUNNING"], ["START", "ABORT"])
    assert first[0].time < first[1].time
    assert (first[0].run.savepoint, second[0].run.savepoint) == (None, savepoint)


def test_a_lost_connection_leaves_the_run_open(home, tmp_path, job):
    cluster = Cluster(tmp_path, {"rest.retry.max-attempts": 0})
    with cluster.job_manager() as manager, ThreadPoolExecutor() as pool:
        driver = pool.submit(cluster.flink, "run", "-py", job, "endless", "--wait")
        eventually(lambda: stored_documents(home), 120)
        manager.stop()
        assert driver.result().returncode != 0

    assert [states(run) for run in stored_runs(home)] == [["START"]]


def test_application_mode_over_tls_keeps_its_run_across_a_failover(
    home, tmp_path, job, backend, zookeeper
):
    store, certificate = make_certificate(tmp_path)
    options = {
        "high-availability.type": "zookeeper",
        "high-availability.zookeeper.quorum": zookeeper,
        "high-availability.zookeeper.client.session-timeout": "4s",
        "high-availability.storageDir": (tmp_path / "ha").as_uri(),
        "security.ssl.rest.enabled": True,
        "security.ssl.rest.authentication-enabled": True,
        "security.ssl.protocol": "TLSv1.3",
        "security.ssl.algorithms": "TLS_AES_128_GCM_SHA256",
        "security.ssl.rest.keystore": str(store),
        "security.ssl.rest.truststore": str(store),
        **{
            f"security.ssl.rest.{name}-password": "changeit"
            for name in ("keystore", "key", "truststore")
        },
    }
    cluster = Cluster(tmp_path, options)
    cluster.address, client = cluster.address.replace("http", "https"), tmp_path / "client.pem"
    export = ["openssl", "pkcs12", "-in", store, "-passin", "pass:changeit", "-nodes"]
    client.write_bytes(subprocess.check_output(export))
    pod = tmp_path / "pod"
    env = {"OPENLINEAGE_URL": backend.url, "FLINK_LINEAGE_HOME": str(pod)}
    backend.answer = lambda event: 503
    with cluster.application("-py", job, "endless", env=env) as manager:
        eventually(lambda: "undelivered event" in manager.log.read_text(), 120)
        manager.stop()
        pod.rename(tmp_path / "gone")
        assert command("import", manager.log).returncode == 0

        backend.answer = lambda event: 201
        manager.start()
        eventually(lambda: backend.events, 120)
        assert "recovered successfully" in manager.log.read_text()
        trust, login = ["--ca", certificate], ["--cert", client]
        for half in trust, login:
            assert watch_once(cluster.address, *half, exit_code=1) == {}
        assert list(watch_once(cluster.address, *trust, *login).values()) == ["RUNNING"]

    (events,) = stored_runs(home)
    assert states(events) == ["START", "RUNNING"]
    assert decode(backend.events[0]) == events[0]
    assert events[0].run.target == "embedded"


def test_the_manuals_manifest_in_application_mode(tmp_path, backend):
    manifest = blocks("docs/deployment.md", "yaml")[0].replace("/opt/jobs", str(tmp_path / "jobs"))
    spec = yaml.safe_load(manifest.replace("http://marquez:5000", backend.url))["spec"]
    write_script(tmp_path / "jobs" / "orders.py", JOB)
    cluster = Cluster(tmp_path, spec["flinkConfiguration"])
    arguments = [*spec["job"]["args"], "short", "--plain", "--wait"]
    with cluster.task_manager(), cluster.application(*arguments):
        eventually(lambda: backend.states() == ["START", "COMPLETE"], 120)

    job = decode(backend.events[0]).job
    assert (str(job.id), job.annotations.owners) == ("shop/short", ("growth",))


@pytest.mark.parametrize(
    ("variable", "value", "header"),
    [("TOKEN", "t0ken", "Bearer t0ken"), ("LOGIN", "me:p:w", "Basic bWU6cDp3")],
)
def test_watch_logs_in_and_concludes_nothing_from_a_login_page(backend, variable, value, header):
    done = command("watch", "--once", backend.url, env={f"FLINK_LINEAGE_REST_{variable}": value})
    assert (done.returncode, backend.headers[0]["Authorization"]) == (1, header)
    assert "does not answer like Flink" in done.stderr


@pytest.mark.parametrize(
    ("address", "token", "advice"),
    [
        ("127.0.0.1:{closed}", "", "that the cluster is up"),
        ("https://127.0.0.1:{open}", "", "TLS failed"),
        ("http://me:hunter2@127.0.0.1:99999", "", "no address like"),
        ("127.0.0.1:{open}", "hunter2\u2713", "not ASCII"),
    ],
)
def test_watch_says_what_to_check(backend, address, token, advice):
    address = address.format(closed=free_port(), open=backend.port)
    done = command("watch", "--once", address, env={"FLINK_LINEAGE_REST_TOKEN": token})
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert advice in done.stderr
    assert "hunter2" not in done.stderr


class WebSubmission:
    """Flink's own client for jobs submitted through its web interface, as on managed services."""

    def execute(self, j_graph, j_configuration, j_loader):
        self.parameters = dict(j_graph.getExecutionConfig().getGlobalJobParameters().toMap())
        flink = get_gateway().jvm.org.apache.flink
        j_client = flink.client.deployment.application.WebSubmissionJobClient(
            flink.api.common.JobID()
        )
        self.future = get_gateway().jvm.java.util.concurrent.CompletableFuture.completedFuture(
            j_client
        )
        return self.future

    class Java:
        implements = ("org.apache.flink.core.execution.PipelineExecutor",)


@pytest.mark.core
@pytest.mark.parametrize("own", [{}, {"region": "eu, 'west'"}])
def test_a_client_that_answers_only_the_job_id(home, monkeypatch, own):
    executor = WebSubmission()
    monkeypatch.setattr(Session, "executor", lambda _: executor)
    env = flink_lineage.wrap(stream_env(), heartbeat=1)
    j_settings = env._j_stream_execution_environment.getConfiguration()
    j_settings.setString("execution.target", "remote")
    if own:
        env.get_config().set_global_job_parameters(own)
    env.from_collection([1], Types.INT()).print()
    job_id = str(env.execute_async().get_job_id())
    (live,) = (run for run in live_run.open_runs if run._run.flink_job_id == job_id)
    live.leave(time.monotonic() + 1)
    live._ended.set()  # as the process's end would stop its threads

    ((start,),) = eventually(lambda: stored_runs(home))
    assert (start.state, start.run.flink_job_id) == ("START", job_id)
    assert decode(job_label.read_label(executor.parameters)).job == start.job
    assert executor.parameters == {
        **own,
        job_label.PARAMETER: executor.parameters[job_label.PARAMETER],
    }
    assert env.get_config().get_global_job_parameters() == own
    assert j_settings.containsKey("pipeline.global-job-parameters") == bool(own)
