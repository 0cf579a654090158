"""Whole processes: what they print, how they end, and what is left afterwards."""

import os
import signal
import sqlite3
import subprocess
import sys

import pytest

from tests.support.flink import eventually, flows, states, stored_documents, stored_runs
from tests.support.processes import ROOT, command, our_lines, python, write_script

ENDLESS = """
    from pyflink.table import EnvironmentSettings, TableEnvironment

    t_env = TableEnvironment.create(EnvironmentSettings.in_streaming_mode())
    t_env.execute_sql("CREATE TABLE a (n INT) WITH ('connector'='datagen', 'rows-per-second'='1')")
    t_env.execute_sql("CREATE TABLE b (n INT) WITH ('connector'='blackhole')")
    result = t_env.execute_sql("INSERT INTO b SELECT * FROM a")
"""
SHORT = """
    from pyflink.common import Types
    from pyflink.datastream import StreamExecutionEnvironment

    env = StreamExecutionEnvironment.get_execution_environment().set_parallelism(1)
    env.from_collection([1, 2], Types.INT()).print()
    env.execute("short")
"""


@pytest.mark.core
def test_run_leaves_stdout_errors_and_the_exit_code_alone(home, tmp_path, backend):
    script = write_script(
        tmp_path / "job.py",
        SHORT
        + """
    import logging, os, sys
    logging.basicConfig(stream=sys.stdout, level=logging.INFO)
    print(__name__, __file__, sys.argv[1:], sys.path[0], sorted(os.environ), flush=True)
    raise LookupError("the script's own")
    """,
    )
    env = {"OPENLINEAGE_URL": backend.url, "OPENLINEAGE_API_KEY": "key"}
    plain = python(script, "--namespace", "-m", env=env)
    traced = command("run", "--namespace", "shop", script, "--namespace", "-m", env=env)

    assert (traced.returncode, traced.stdout) == (plain.returncode, plain.stdout)
    assert plain.stdout.startswith("1\n2\n")
    summary = (
        "flink-lineage: 'short': 0 inputs, 1 output, 2 operators, 0 gaps;"
        f" stored in {home}; sending to {backend.url}/api/v1/lineage\n"
    )
    assert summary in traced.stderr
    assert traced.stderr.replace(summary, "") == plain.stderr
    assert backend.events == stored_documents(home)
    assert (backend.states(), backend.events[0]["job"]["namespace"]) == (
        ["START", "COMPLETE"],
        "shop",
    )
    assert backend.headers[0]["Authorization"] == "Bearer key"


def test_an_embedded_job_dies_with_its_script_and_a_fork_says_nothing(home, tmp_path):
    write_script(
        tmp_path / "forking.py",
        ENDLESS
        + """
    import os, signal, sys, time
    for ending in "exit", "signal":
        if not (child := os.fork()):
            time.sleep(60) if ending == "signal" else sys.exit()
        if ending == "signal":
            time.sleep(0.2)
            os.kill(child, signal.SIGTERM)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    print(time.time())
    sys.exit(3)
    """,
    )
    done = command("run", "-m", "forking", cwd=tmp_path)

    exited, terminated, forks_ended = done.stdout.split()
    assert (done.returncode, exited, terminated) == (3, "0", str(-signal.SIGTERM))
    (run,) = stored_runs(home)
    assert states(run) == ["START", "ABORT"]
    assert run[-1].time.timestamp() >= float(forks_ended) - 0.001


OWN_HANDLER = """
    import signal, sys

    def stop(number, frame):
        if callable(earlier):
            earlier(number, frame)
        sys.exit(7)

    earlier = signal.signal(signal.SIGTERM, stop)
"""


@pytest.mark.parametrize(
    ("number", "handler", "exit_code"),
    [
        (signal.SIGINT, "", -signal.SIGINT),
        (signal.SIGTERM, "", -signal.SIGTERM),
        (signal.SIGTERM, OWN_HANDLER, 7),
    ],
    ids=["ctrl-c", "sigterm", "own handler"],
)
def test_a_signal_aborts_an_embedded_job(home, tmp_path, number, handler, exit_code):
    waiting = "\n    print('ready', flush=True)\n    result.wait()"
    script = write_script(tmp_path / "job.py", ENDLESS + handler + waiting)
    with subprocess.Popen(
        [sys.executable, "-m", "flink_lineage", "run", script],
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        os.killpg(process.pid, number)  # as a terminal or a supervisor does: the JVM gets it too
        assert process.wait(60) == exit_code

    assert [states(run) for run in stored_runs(home)] == [["START", "ABORT"]]


def test_a_killed_process_leaves_its_run_unknown(home, tmp_path):
    script = write_script(tmp_path / "job.py", ENDLESS + "\n    result.wait()")
    with subprocess.Popen(
        [sys.executable, "-m", "flink_lineage", "run", script], start_new_session=True
    ) as process:
        eventually(lambda: stored_documents(home))
        os.killpg(process.pid, signal.SIGKILL)

    assert command("flush").returncode == 0
    assert [states(run) for run in stored_runs(home)] == [["START"]]
    assert "UNKNOWN" in command("list").stdout


def test_a_job_in_a_worker_process_is_seen_to_its_end(home, tmp_path):
    body = SHORT.replace("\n    ", "\n        ").replace("env.from", "flink_lineage.wrap(env).from")
    script = write_script(
        tmp_path / "job.py",
        f"""
    import multiprocessing, flink_lineage

    def main():{body}
    multiprocessing.get_context("fork").Process(target=main).start()
    """,
    )
    assert python(script).stdout == "1\n2\n"
    assert [states(run) for run in stored_runs(home)] == [["START", "COMPLETE"]]


@pytest.mark.parametrize("fault", ["locked", "corrupt", "unwritable"])
def test_an_unusable_store_costs_the_job_nothing_and_events_are_still_sent(
    home, tmp_path, backend, fault
):
    stored_documents(home)
    holder = sqlite3.connect(home / "lineage.db", isolation_level=None)
    if fault == "locked":
        holder.execute("BEGIN EXCLUSIVE")
    elif fault == "corrupt":
        (home / "lineage.db").write_bytes(b"not a database" * 100)
    # Permissions do not bind root, but no one can make a folder inside a file.
    used = home / "lineage.db" / "home" if fault == "unwritable" else home
    env = {"FLINK_LINEAGE_HOME": str(used), "OPENLINEAGE_URL": backend.url}
    done = command("run", write_script(tmp_path / "job.py", SHORT), env=env)
    holder.close()

    assert (done.returncode, done.stdout) == (0, "1\n2\n")
    assert sum("The job is not affected" in line for line in our_lines(done)) == 1
    assert backend.states() == ["START", "COMPLETE"]
    if fault == "corrupt":
        assert (home / "lineage.db").read_bytes() == b"not a database" * 100
        (home / "lineage.db").unlink()
    if fault != "unwritable":
        assert stored_documents(home) == backend.events


def test_the_main_example(home, tmp_path):
    assert command("run", ROOT / "jobs" / "order_facts.py", tmp_path).returncode == 0

    (run,) = stored_runs(home)
    assert states(run) == ["START", "COMPLETE"]
    assert flows(run[0].job) == [
        "customers.csv > order_facts",
        "orders.jsonl > malformed",
        "orders.jsonl > order_facts",
    ]
    assert "paid only" in command("show").stdout


def test_what_run_cannot_start_takes_one_line(tmp_path):
    script = write_script(tmp_path / "job.py", SHORT)
    for arguments, env, cause in [
        ([script], {"JAVA_HOME": str(tmp_path)}, "Flink needs Java"),
        ([tmp_path / "absent.py"], {}, "there is no file"),
        (["job.sql"], {}, "`inspect job.sql`"),
        (["-m", "absent"], {}, "there is no module"),
        (["--namespace", " ", script], {}, "--namespace must be text"),
    ]:
        done = command("run", *arguments, env=env)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
        assert cause in done.stderr


def test_run_says_when_a_script_submitted_nothing(tmp_path):
    done = command("run", write_script(tmp_path / "job.py", "print(1)"))
    assert (done.returncode, done.stdout) == (0, "1\n")
    assert done.stderr.endswith("submitted no Flink job, so there is no lineage\n")


def test_importing_loads_nothing_heavy():
    listed = python("-c", "import sys, flink_lineage; print(*sys.modules)").stdout.split()
    assert not {"pyflink", "openlineage", "sqlite3", "typer"} & set(listed)
