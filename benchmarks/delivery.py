"""`flush` and `watch`, each as a whole process."""

import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Table, rounds, spread, whole_process
from flink_lineage.store import log
from flink_lineage.store.database import open_store, transaction
from tests.support.backend import Backend
from tests.support.cluster import Cluster
from tests.support.events import run_events
from tests.support.processes import write_script

COMMAND = [sys.executable, "-m", "flink_lineage"]
JOBS = """
    import sys, flink_lineage
    from pyflink.common import Types
    from pyflink.datastream import StreamExecutionEnvironment

    env = flink_lineage.wrap(StreamExecutionEnvironment.get_execution_environment())
    for number in range(int(sys.argv[1])):
        env.from_collection([1], Types.INT()).print()
        env.execute_async(f"job-{number}")
"""


def commands() -> Table:
    backend = Backend().start()

    def flush(events: int) -> float:
        with tempfile.TemporaryDirectory() as home:
            with open_store(Path(home)) as store, transaction(store):
                for number in range(events // 2):
                    for event in run_events(f"job-{number}", columns=20):
                        log.record(store, event, [f"{backend.url}/api/v1/lineage"])
            variables = {"FLINK_LINEAGE_HOME": home, "OPENLINEAGE_URL": backend.url}
            return whole_process([*COMMAND, "flush"], variables)

    def watch(cluster: Cluster, home: str) -> float:
        variables = {"FLINK_LINEAGE_HOME": home, "OPENLINEAGE_URL": backend.url}
        return whole_process([*COMMAND, "watch", "--once", cluster.address], variables)

    figures = {
        f"`flush`, {events:,} events": [flush(events) for _ in range(rounds(3))]
        for events in (0, 200, 2_000)
    }
    with tempfile.TemporaryDirectory() as folder:
        cluster, script = Cluster(Path(folder)), write_script(Path(folder, "jobs.py"), JOBS)
        with cluster.task_manager(), cluster.job_manager():
            for more, jobs in (10, 10), (90, 100):
                driver = {"FLINK_LINEAGE_HOME": f"{folder}/driver"}
                for job_id in cluster.submit("-d", "-py", script, more, env=driver):
                    cluster.await_state(job_id, "FINISHED")
                homes = [tempfile.mkdtemp(dir=folder) for _ in range(rounds(3))]
                for state in "to close", "closed":
                    name = f"`watch --once`, {jobs} runs {state}"
                    figures[name] = [watch(cluster, home) for home in homes]
    backend.stop()
    return Table(["command", "time"], [[k, spread(v, ".2f", " s")] for k, v in figures.items()])
