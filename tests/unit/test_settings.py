import json

import pytest

from flink_lineage import settings
from flink_lineage.model.job import JobId
from flink_lineage.model.run import RunReference
from flink_lineage.runtime import origin
from tests.support.processes import run

RUN_ID = "01936f5e-1111-7222-8333-944455556666"


def test_an_argument_beats_a_variable_which_beats_flink(monkeypatch):
    flink = {f"flink-lineage.{key}": "1" for key in ("namespace", "job-name", "heartbeat")}
    monkeypatch.setenv("FLINK_LINEAGE_NAMESPACE", "2")
    monkeypatch.setenv("FLINK_LINEAGE_JOB_NAME", "2")
    loaded = settings.load({"namespace": "3"}, flink)
    assert (loaded.heartbeat, loaded.job_name, loaded.namespace) == (1, "2", "3")


def test_openlineages_own_variables(monkeypatch):
    monkeypatch.setenv("OPENLINEAGE_NAMESPACE", "shop")
    monkeypatch.setenv("OPENLINEAGE_DISABLED", "True")
    assert (settings.load().namespace, settings.load().disabled) == ("shop", True)


def test_the_keys_of_openlineages_listener():
    job = {"namespace": "shop", "name": "a", "owners.team": "growth", "owners.person": "ada"}
    flink = {f"openlineage.job.{key}": value for key, value in job.items()}
    loaded = settings.load(None, flink | {"flink-lineage.job-name": "b"})
    assert (loaded.namespace, loaded.job_name, loaded.owners) == ("shop", "b", ("ada", "growth"))


def test_lists_and_maps_from_text(monkeypatch):
    monkeypatch.setenv("FLINK_LINEAGE_HOST_ALIASES", "K*=kafka:9092, db1=db")
    monkeypatch.setenv("FLINK_LINEAGE_DISABLED_FACETS", "sql, schema")
    loaded = settings.load()
    assert loaded.host_aliases == {"k*": "kafka:9092", "db1": "db"}
    assert loaded.disabled_facets == {"sql", "schema"}


def test_a_wrong_variable_does_not_stop_the_job(monkeypatch, capsys):
    monkeypatch.setenv("FLINK_LINEAGE_INCLUDE_TEXT", "perhaps")
    assert not settings.load().include_text
    assert (
        "ignoring FLINK_LINEAGE_INCLUDE_TEXT: it must be true or false" in capsys.readouterr().err
    )


@pytest.mark.parametrize(
    ("variable", "value", "expected"),
    [
        (
            "PARENT_ID",
            f"https://airflow/dag.task/{RUN_ID}",
            RunReference(JobId("https://airflow", "dag.task"), RUN_ID),
        ),
        ("PARENT_ID", "airflow/dag.task/manual__2026", None),
        ("PARENT_ID", "{{ macros.not_rendered }}", None),
        ("CONTEXT", '{"parent": {"run": {}}}', None),
        ("CONTEXT", "[]", None),
        (
            "CONTEXT",
            json.dumps({"parent": {"run": {"runId": RUN_ID}, "job": JobId("a", "b")._asdict()}}),
            RunReference(JobId("a", "b"), RUN_ID),
        ),
    ],
)
def test_the_parent_run(monkeypatch, capsys, variable, value, expected):
    monkeypatch.setenv(f"OPENLINEAGE_{variable}", value)
    assert origin.parent_and_root() == (expected, None)
    assert ("ignoring" in capsys.readouterr().err) == (expected is None)


def test_the_scripts_commit(tmp_path):
    def git(*arguments):
        return run("git", "-c", "user.name=a", "-c", "user.email=a@b", *arguments, cwd=tmp_path)

    def source_code():
        return origin.source_code.__wrapped__(script)

    script = tmp_path / "jobs" / "main.py"
    script.parent.mkdir()
    script.write_text("1")
    git("init")
    git("commit", "--allow-empty", "-m", "first")
    assert source_code().commit is None

    git("remote", "add", "origin", "https://me:token@git.example/shop.git")
    git("add", ".")
    git("commit", "-m", "second")
    commit = git("rev-parse", "HEAD").stdout.strip()
    code = source_code()
    assert (code.path, code.commit, code.repository) == (
        "jobs/main.py",
        commit,
        "https://git.example/shop.git",
    )
    script.write_text("2")
    assert source_code().commit == f"{commit}-modified"
