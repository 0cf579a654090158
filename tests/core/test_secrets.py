"""No planted secret, and no record's value, reaches an event, a file or a message of ours."""

import contextlib
import json
import re

import pytest
from py4j.protocol import Py4JJavaError
from pyflink.common import Types

import flink_lineage
from flink_lineage.runtime.runs.job_label import label, read_label
from tests.support import jars
from tests.support.flink import ended_runs, eventually, stored_documents, stream_env, table_env

LOGIN = "org.apache.flink.kafka.shaded.org.apache.kafka.common.security.plain.PlainLoginModule"


@pytest.mark.parametrize("include_text", [False, True])
def test_markers_go_nowhere(home, backend, capfd, monkeypatch, include_text):
    monkeypatch.setenv("OPENLINEAGE_URL", backend.url.replace("//", "//me:SECRET0@"))
    options = {
        "s3.secret-key": "SECRET1",
        "pipeline.jars": jars.urls(jars.KAFKA_CONNECTOR, jars.JDBC_CONNECTOR),
    }
    t_env = flink_lineage.wrap(table_env(options=options), include_text=include_text)
    t_env.execute_sql(f"""
        CREATE TABLE clicks (id INT, who STRING, seen AS PROCTIME()) WITH (
            'connector' = 'kafka', 'topic' = 'clicks', 'format' = 'json',
            'properties.bootstrap.servers' = 'SASL_SSL://127.0.0.1:1',
            'scan.startup.mode' = 'earliest-offset',
            'properties.sasl.jaas.config' = '{LOGIN} required password=''SECRET2'';')
    """)
    t_env.execute_sql("""
        CREATE TABLE people (id INT, who STRING) WITH (
            'connector' = 'jdbc', 'table-name' = 'people',
            'username' = 'me', 'password' = 'SECRET3',
            'url' = 'jdbc:postgresql://127.0.0.1:1/shop?sslpassword=SECRET4')
    """)
    t_env.execute_sql("""
        CREATE TABLE copied WITH (
            'connector' = 'jdbc', 'table-name' = 'copied',
            'url' = 'jdbc:postgresql://127.0.0.1:1/shop?password=SECRET5'
        ) AS -- password: SECRET6
        SELECT c.id FROM clicks /*+ OPTIONS('properties.ssl.key.password' = 'SECRET7') */ AS c
        JOIN people /*+ OPTIONS('password' = 'SECRET8') */ FOR SYSTEM_TIME AS OF c.seen AS p
        ON c.id = p.id WHERE c.who <> 'RECORD1'', RECORD2' AND c.id NOT IN (505050505, 606060606)
    """)

    def explode(value):
        raise ValueError(f"{value} at https://me:SECRET9@host with SECRET1, token=SECRET10")

    env = flink_lineage.wrap(stream_env({"s3.secret-key": "SECRET1"}), include_text=include_text)
    values = env.from_collection(["RECORD3"], Types.STRING()).map(explode)
    flink_lineage.declare(values, outputs="https://me:SECRET11@api.example/v1?key=SECRET12")
    with contextlib.suppress(Py4JJavaError):
        env.execute("refund for 'RECORD4'")

    runs = ended_runs(home, 2)
    eventually(lambda: len(backend.events) == 4)
    assert [run[-1].state for run in runs] == ["FAIL", "FAIL"]
    assert len(runs[0][0].job.inputs) == 2
    said = [line for line in capfd.readouterr().err.splitlines() if "flink-lineage:" in line]
    labels = [read_label(label(document)) for document in stored_documents(home)]
    files = [path.read_bytes().decode("latin-1") for path in home.rglob("*") if path.is_file()]
    found = set(
        re.findall(
            r"(?:SECRET|RECORD)\d+|505050505", json.dumps([backend.events, said, labels, files])
        )
    )
    assert found == (
        {"505050505", *(f"RECORD{n}" for n in (1, 2, 3, 4))} if include_text else set()
    )
