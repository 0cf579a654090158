"""Follows the steps of docs/jobs.md, on a real cluster."""

import os
import re

from tests.support.cluster import FLINK_HOME
from tests.support.docs import blocks
from tests.support.flink import eventually, states, stored_runs
from tests.support.processes import command, our_lines, run


def test_a_job_is_checked_deployed_detached_and_closed(cluster, home, tmp_path):
    (tmp_path / "job.py").write_text(blocks("docs/jobs.md", "python")[0])
    checking, deploying = blocks("docs/jobs.md", "bash")
    submitting, watching = deploying.splitlines()
    env = {**cluster.env, "PATH": f"{FLINK_HOME / 'bin'}{os.pathsep}{os.environ['PATH']}"}

    checked = run("bash", "-ec", checking, cwd=tmp_path)
    submitted = run("bash", "-ec", submitting, cwd=tmp_path, env=env)

    assert our_lines(checked) == ["flink-lineage: no changes"]
    assert submitted.returncode == 0, submitted.stderr

    def is_closed():
        run("bash", "-ec", watching).check_returncode()
        return states(stored_runs(home)[0])[-1] == "COMPLETE"

    eventually(is_closed)
    assert re.search(r"square  map +<lambda> job.py:6", command("show", "squares").stdout)
    # The cluster's default parallelism is 1, and an inspection's is the number of cores.
    compared = command("diff", "last-run", "job.py", "--fail-on", "any", cwd=tmp_path)
    assert (compared.returncode, compared.stdout) == (0, "")
