"""Tables that a catalog really owns: in Iceberg's, and in a small one written in Java."""

import os
import shutil
from pathlib import Path

import pytest

from tests.columns.inspecting import inspect
from tests.support import jars
from tests.support.cluster import FLINK_HOME
from tests.support.flink import completed_jobs
from tests.support.processes import command, our_lines, run, write_script

JOB = """
    import os
    from pyflink.table import EnvironmentSettings, TableEnvironment

    t_env = TableEnvironment.create(EnvironmentSettings.in_batch_mode())
    for statement in [
        "CREATE CATALOG lake WITH"
        f" ('type' = 'iceberg', 'catalog-type' = 'hadoop', 'warehouse' = '{os.getcwd()}')",
        "CREATE DATABASE lake.shop",
        "USE lake.shop",
        "CREATE TABLE orders (id INT)",
        "CREATE TABLE IF NOT EXISTS orders (id INT)",
        "CREATE TEMPORARY TABLE shown (id INT) WITH ('connector' = 'print')",
        "ALTER TABLE orders ADD (note STRING)",
        "INSERT OVERWRITE orders VALUES (1, 'a')",
        "CREATE TABLE ids AS SELECT id FROM orders",
        "REPLACE TABLE ids AS SELECT note, id FROM orders",
        "DROP TABLE orders",
        "DROP TABLE IF EXISTS orders",
    ]:
        t_env.execute_sql(statement).wait()
"""


def test_lifecycle_changes(home, tmp_path):
    env = {"HADOOP_CLASSPATH": os.pathsep.join(map(str, jars.fetch(jars.ICEBERG)))}
    done = command("run", write_script(tmp_path / "job.py", JOB), env=env, cwd=tmp_path)
    assert done.returncode == 0, done.stderr

    jobs = completed_jobs(home, 6)
    orders, ids = (("file", f"{tmp_path}/shop/{name}") for name in ("orders", "ids"))
    assert [(d.lifecycle, d.id, len(d.fields)) for job in jobs for d in job.outputs] == [
        ("CREATE", orders, 1),
        ("ALTER", orders, 2),
        ("OVERWRITE", orders, 2),
        ("CREATE", ids, 1),
        ("OVERWRITE", ids, 2),
        ("DROP", orders, 2),
    ]
    assert [(flow.source, flow.target) for job in jobs for flow in job.flows] == [(orders, ids)] * 2
    assert [operator.kind for operator in jobs[3].operators] == ["source", "sink"]
    assert not any(job.gaps for job in jobs)


SHREDDING = """
    from pyflink.table import EnvironmentSettings, TableEnvironment

    t_env = TableEnvironment.create(EnvironmentSettings.in_batch_mode())
    t_env.execute_sql("CREATE CATALOG bin WITH ('type' = 'shredder')")
    t_env.execute_sql("CALL bin.shop.shred()")
    t_env.execute_sql("DELETE FROM bin.shop.users WHERE id = 4711")
    t_env.execute_sql("ALTER TABLE bin.shop.users RENAME TO people")
"""


@pytest.fixture
def shredder(tmp_path):
    """Variables that put Shredder.java on Flink's class path."""
    if not shutil.which("javac"):
        pytest.skip("javac is not installed")
    classes, source = tmp_path / "classes", Path(__file__).with_name("Shredder.java")
    compiled = run("javac", "-proc:none", "-cp", FLINK_HOME / "lib/*", "-d", classes, source)
    assert compiled.returncode == 0, compiled.stderr
    write_script(classes / "META-INF/services/org.apache.flink.table.factories.Factory", "Shredder")
    return {"HADOOP_CLASSPATH": str(classes)}


def test_a_run_deletes_and_renames_and_an_inspection_only_says_so(home, tmp_path, shredder):
    script = write_script(tmp_path / "job.py", SHREDDING)
    files = [write_script(tmp_path / name, "") for name in ("called", "deleted")]

    done, inspected = inspect(script, env=shredder, cwd=tmp_path)

    assert done.returncode == 0, done.stderr
    assert [file.exists() for file in files] == [True, True]
    assert [line.removeprefix("flink-lineage: not executed: ") for line in our_lines(done)] == [
        "CALL PROCEDURE",
        "DELETE bin.shop.users",
        "RENAME bin.shop.users",
    ]

    done = command("run", script, env=shredder, cwd=tmp_path)

    assert done.returncode == 0, done.stderr
    assert [file.exists() for file in files] == [False, False]
    for deletion, renaming in inspected, completed_jobs(home, 2):
        assert deletion.sql == "DELETE FROM bin.shop.users WHERE id = ?"
        assert [(d.lifecycle, d.id.name) for d in deletion.outputs] == [(None, "shop.users")]
        (people,) = renaming.outputs
        assert (people.lifecycle, people.previous_id.name, people.id.name) == (
            *("RENAME", "shop.users", "shop.people"),
        )
