"""Installed outside the checkout, the package runs a job."""

import site
import sys
import venv

import pytest

from tests.support.flink import states, stored_runs
from tests.support.processes import ROOT, python, run, write_script


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed(home, tmp_path, origin):
    venv.create(tmp_path / "venv")
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    # This environment's packages, without its .pth files, which lead to the checkout.
    (packages / "dependencies.pth").write_text(site.getsitepackages()[0])
    if origin == "wheel":
        assert python("-m", "build", "--wheel", "--outdir", tmp_path, ROOT).returncode == 0
    source = next(tmp_path.glob("*.whl")) if origin == "wheel" else f"git+{ROOT.as_uri()}"
    interpreter = tmp_path / "venv" / "bin" / "python"
    installed = run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        interpreter,
        "install",
        "--no-deps",
        "--ignore-installed",
        source,
    )
    assert installed.returncode == 0, installed.stderr
    script = write_script(
        tmp_path / "job.py",
        """
        import flink_lineage
        from pyflink.table import EnvironmentSettings, TableEnvironment

        t_env = TableEnvironment.create(EnvironmentSettings.in_batch_mode())
        print(flink_lineage.__file__, *list(t_env.execute_sql("SELECT 42").collect())[0])
        """,
    )
    done = run(interpreter.with_name("flink-lineage"), "run", script, cwd=tmp_path)

    assert done.stdout.split() == [str(packages / "flink_lineage" / "__init__.py"), "42"]
    assert [states(events) for events in stored_runs(home)] == [["START", "COMPLETE"]]
    assert list((packages / "flink_lineage" / "events" / "schemas").glob("*.json"))


def test_a_driver_needs_only_pyflink_and_platformdirs(home, tmp_path):
    """As the manual tells users of managed services."""
    absent = [
        "filelock",
        "kafka",
        "msgspec",
        "openlineage",
        "orjson",
        "prometheus_client",
        "rich",
        "typer",
    ]
    script = f"""
        import sys
        sys.modules.update(dict.fromkeys({absent}))
        import flink_lineage
        from pyflink.table import EnvironmentSettings, TableEnvironment

        t_env = flink_lineage.wrap(TableEnvironment.create(EnvironmentSettings.in_batch_mode()))
        t_env.execute_sql("SELECT 1").print()
    """
    assert python(write_script(tmp_path / "job.py", script)).returncode == 0
    assert [states(run) for run in stored_runs(home)] == [["START", "COMPLETE"]]
