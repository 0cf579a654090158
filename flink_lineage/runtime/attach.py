"""Which environments are followed, by whom, and with which settings."""

import functools
from typing import Any

from pyflink.datastream import DataStream, StreamExecutionEnvironment
from pyflink.datastream.data_stream import DataStreamSink
from pyflink.table import TableEnvironment
from pyflink.version import __version__ as pyflink_version

from flink_lineage.delivery import configuration
from flink_lineage.flink import call_sites
from flink_lineage.flink.hook import entry_points, environments
from flink_lineage.flink.hook.tap import Listener
from flink_lineage.flink.probes import side_outputs
from flink_lineage.guard import guarded, warn_once
from flink_lineage.runtime import origin
from flink_lineage.runtime.describing.declarations import Declaration, declarations
from flink_lineage.runtime.session import Session

ENVIRONMENTS = (StreamExecutionEnvironment, TableEnvironment)
STREAMS = (DataStream, DataStreamSink)
ATTACHING = "attach to PyFlink"

inspection: Listener | None = None
"""While set, it takes every submission, and nothing is run, stored or sent."""


@functools.cache
def session() -> Session:
    if not pyflink_version.startswith(("1.20.", "2.")):
        warn_once(f"Flink {pyflink_version} is not supported; lineage may be incomplete")
    return Session()


def use_idle_time() -> None:
    """Do now what a submission would otherwise wait for, or take a core from."""
    if not inspection:
        origin.source_code(origin.script())
        configuration.import_client()


def wrap(environment: Any, arguments: dict[str, Any], *, are_defaults: bool = False) -> None:
    with guarded(ATTACHING):
        _install()
        tap = environments.attach(environment, inspection or session())
        tap.arguments = arguments | tap.arguments if are_defaults else tap.arguments | arguments


def instrument(arguments: dict[str, Any]) -> None:
    with guarded(ATTACHING):
        _install()
        entry_points.on_creation = lambda made: wrap(made, arguments, are_defaults=True)


def _install() -> None:
    entry_points.install()
    if not inspection:
        session().exit_hook.install()


def uninstrument() -> None:
    if not inspection:  # or the script's jobs would really run
        entry_points.on_creation = None


def spans(stream: DataStream) -> DataStream:
    if not isinstance(stream, DataStream):
        raise TypeError(f"spans() takes a DataStream, not {type(stream).__name__}")
    return side_outputs.stand_in(stream)


def declare(target: Any, declaration: Declaration) -> None:
    with guarded("note a declaration"):
        if isinstance(target, STREAMS):
            declaration.stream = call_sites.stream_key(target)
        elif target is not None:
            declaration.environment = environments.java_environment(target)
        declarations.append(declaration)
