"""Builds our Java helpers off the job's thread. A cold JVM takes some 300 ms over them."""

import functools
import threading
from collections.abc import Callable

from pyflink import java_gateway

from flink_lineage.flink.graph import stream_graph
from flink_lineage.flink.jvm import intercept
from flink_lineage.flink.jvm.java import Java, adopt
from flink_lineage.flink.tables import schema
from flink_lineage.flink.tables.logical.expressions import planner_copier
from flink_lineage.guard import guarded


def _in_background(*steps: Callable[[], object]) -> None:
    def run() -> None:
        with java_gateway._lock:  # PyFlink holds it while the JVM starts
            has_jvm = java_gateway._gateway is not None
        with guarded("prepare to read the job"):
            for step in steps if has_jvm else ():
                step()

    threading.Thread(target=run, name="flink-lineage-warm-up", daemon=True).start()


@functools.cache
def for_any_job() -> None:
    _in_background(intercept.handler, stream_graph.prepare)


def for_tables(j_tenv: Java) -> None:
    j_own = adopt(j_tenv)
    _in_background(schema.copier, lambda: planner_copier(j_own))
