"""flink-lineage beside OpenLineage's own Flink listener, on real Kafka and PostgreSQL."""

import contextlib
import functools
import itertools
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import peer_jobs
from benchmarks.measure import Table, added_ms, alternate, ratios, rounds, spread, whole_process
from benchmarks.peer_jobs import CASES
from flink_lineage.events.decode import event_time
from tests.support import jars, postgres
from tests.support.backend import Backend
from tests.support.cluster import Cluster
from tests.support.flink import QUICK
from tests.support.kafka import Broker
from tests.support.processes import free_port

LISTENER = ["io.openlineage:openlineage-flink:1.53.0"]
# With the shaded connector, the listener sends nothing for a topic pattern.
KAFKA = ["org.apache.flink:flink-connector-kafka:5.0.0-2.2", "org.apache.kafka:kafka-clients:4.1.2"]
FACTORY = "io.openlineage.flink.listener.OpenLineageJobStatusChangedListenerFactory"
PLAIN, THEIRS, OURS = "plain", "the listener", "flink-lineage"
ORDERS = [json.dumps({"id": n, "amount": n}) for n in range(5)]


class Bench:
    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self.backend = Backend().start()
        stack.callback(self.backend.stop)
        self._folder = folder
        self._connectors = [*jars.fetch(KAFKA), *jars.fetch(jars.JDBC_CONNECTOR)]
        broker = stack.enter_context(Broker(folder))
        database = stack.enter_context(postgres.started())
        (folder / "orders.json").write_text("\n".join(ORDERS))
        for topic in "orders", "orders-eu", "refunds", "copies", "refunded", "named":
            broker.produce(topic, ORDERS)
        database.sql(
            "CREATE TABLE totals (id int PRIMARY KEY, amount int);"
            "CREATE TABLE customers AS SELECT 1 AS id, 'Ada' AS name"
        )
        login = {"username": postgres.USER, "password": postgres.PASSWORD}
        jdbc = {"url": database.jdbc_url(), **login}
        self._servers = {"kafka": broker.address, "jdbc": jdbc, "folder": str(folder)}

    def _listener_options(self) -> dict[str, str]:
        return {
            "execution.job-status-changed-listeners": FACTORY,
            "openlineage.transport.type": "http",
            "openlineage.transport.url": self.backend.url,
            # Without this it sends no last event, for an attached job either.
            "openlineage.flink.enableDetachedJobTracking": "true",
        }

    def _classpath(self, tool: str) -> dict[str, str]:
        listener = jars.fetch(LISTENER) if tool == THEIRS else []
        return {"HADOOP_CLASSPATH": os.pathsep.join(map(str, listener + self._connectors))}

    def _variables(self, tool: str, rest_port: int) -> dict[str, str]:
        # The listener asks Flink's REST API about its job, so it must be told the port.
        options = {**QUICK, "rest.address": "127.0.0.1", "rest.port": str(rest_port)}
        options |= self._listener_options() if tool == THEIRS else {}
        return {
            **self._classpath(tool),
            "BENCH": json.dumps({**self._servers, "options": options, "wrap": tool == OURS}),
            "FLINK_LINEAGE_HOME": tempfile.mkdtemp(dir=self._folder),
            **({"OPENLINEAGE_URL": self.backend.url} if tool == OURS else {}),
        }

    def run(self, name: str, tool: str) -> float:
        variables = self._variables(tool, free_port())
        return whole_process([sys.executable, peer_jobs.__file__, name], variables)

    def run_detached(self, name: str, tool: str) -> None:
        """On a cluster of its own, since the listener must be installed there."""
        options = self._listener_options() if tool == THEIRS else {}
        cluster = Cluster(Path(tempfile.mkdtemp(dir=self._folder)), options)
        cluster.env |= self._classpath(tool)
        variables = self._variables(tool, cluster.port)
        with cluster.task_manager(), cluster.job_manager():
            (job_id,) = cluster.submit("-d", "-py", peer_jobs.__file__, name, env=variables)
            cluster.await_state(job_id, "FINISHED")
            if tool == OURS:
                whole_process([sys.executable, "-m", "flink_lineage", "watch", "--once"], variables)

    def events(self, name: str, tool: str) -> list[dict]:
        self.backend.events.clear()
        (self.run_detached if name == "detached" else self.run)(name, tool)
        return list(self.backend.events)


@contextlib.contextmanager
def _bench() -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        yield Bench(Path(folder), stack)


def _edges(event: dict) -> set[tuple[str, str]]:
    """By the specification, every input feeds every output unless the lineage facet says which."""
    if lineage := event["job"].get("facets", {}).get("lineage"):
        entries = lineage["entries"]
        return {(source["name"], e["name"]) for e in entries for source in e.get("inputs", ())}
    pairs = itertools.product(event.get("inputs", ()), event.get("outputs", ()))
    return {(source["name"], target["name"]) for source, target in pairs}


def _score(events: list[dict], case: peer_jobs.Case) -> list[str]:
    """Any namespace will do, and any name that ends in the true one."""
    true = set(itertools.chain(*case.edges))

    def known_as(name: str) -> str:
        return next((t for t in true if name == t or name.endswith((f".{t}", f"/{t}"))), name)

    datasets = {
        known_as(dataset["name"]): dataset.get("facets", {})
        for event in events
        for dataset in event.get("inputs", []) + event.get("outputs", [])
    }
    edges = {tuple(map(known_as, edge)) for event in events for edge in _edges(event)}
    columns = [
        sum(len(facets.get(facet, {}).get("fields", ())) for facets in datasets.values())
        for facet in ("schema", "columnLineage")
    ]
    state = max(events, key=event_time)["eventType"] if events else "no event"
    return [
        f"{len(true & datasets.keys())} of {len(true)}",
        str(len(edges & set(itertools.permutations(true, 2)) - set(case.edges))),
        *map(str, columns),
        state if state == case.last_state else f"**{state}**",
    ]


def findings() -> Table:
    rows = []
    with _bench() as bench:
        for name, case in CASES.items():
            scores = [_score(bench.events(name, tool), case) for tool in (THEIRS, OURS)]
            rows.append([name.replace("_", " "), *map(" / ".join, zip(*scores, strict=True))])
    header = ["job", "datasets", "false edges", "columns", "with lineage", "last state"]
    return Table(header, rows)


def added_time() -> Table:
    """A second plain run in each round shows the noise."""
    with _bench() as bench:

        def run(name: str, tool: str, answer: object) -> float:
            bench.backend.answer = lambda _: answer
            return bench.run(name, tool)

        variants = {
            "plain": (PLAIN, 201),
            "nothing: the noise": (PLAIN, 201),
            **{f"{tool}, backend up": (tool, 201) for tool in (THEIRS, OURS)},
            **{f"{tool}, backend hung": (tool, "hang") for tool in (THEIRS, OURS)},
        }
        names = [name for name in CASES if name != "detached"] * rounds(1)
        runs = {
            key: functools.partial(lambda jobs, *way: run(next(jobs), *way), iter(names), *way)
            for key, way in variants.items()
        }
        times = alternate(len(names), runs)
    plain = times.pop("plain")
    rows = [
        [key, spread(added_ms(figures, plain), ",.0f", " ms"), spread(ratios(figures, plain))]
        for key, figures in times.items()
    ]
    return Table([f"added to {spread(plain, '.1f', ' s')} by", "time", "ratio"], rows)
