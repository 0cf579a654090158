"""Finds, or puts in, the tap of a PyFlink environment."""

import threading
from collections import defaultdict
from typing import Any

from pyflink.datastream import DataStream
from pyflink.table import TableEnvironment

from flink_lineage.flink.hook import warm_up
from flink_lineage.flink.hook.tap import Listener, Tap
from flink_lineage.flink.jvm.java import Java, identity

_lock = threading.RLock()
_taps: dict[int, list[Tap]] = defaultdict(list)


def attach(environment: Any, listener: Listener) -> Tap:
    """The environment's tap, which is put in if it has none."""
    with _lock:
        warm_up.for_any_job()
        j_env = java_environment(environment)
        if _find(j_env) is None:
            _taps[identity(j_env)].append(Tap(j_env, listener))
        tap = tap_of(environment)
        assert tap
        return tap


def java_environment(environment: Any) -> Java:
    if isinstance(environment, TableEnvironment):
        return environment._get_j_env()
    if isinstance(environment, DataStream):
        return environment._j_data_stream.getExecutionEnvironment()
    return environment._j_stream_execution_environment


def _find(j_env: Java) -> Tap | None:
    return next((tap for tap in _taps.get(identity(j_env), ()) if tap.j_env == j_env), None)


def tap_of(environment: Any) -> Tap | None:
    """A table environment made on a wrapped stream environment needs no `wrap` of its own."""
    with _lock:
        if "_flink_lineage_tap" not in vars(environment):
            if (tap := _find(java_environment(environment))) is None:
                return None
            if isinstance(environment, TableEnvironment):
                tap.watch_tables(environment._j_tenv)
                warm_up.for_tables(environment._j_tenv)
            environment._flink_lineage_tap = tap
        return environment._flink_lineage_tap  # type: ignore[no-any-return]
