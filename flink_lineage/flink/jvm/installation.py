"""PyFlink's JVM, before it is there."""

import os
from collections.abc import Callable
from typing import Any

from flink_lineage.guard import guarded


def has_jvm() -> bool:
    from pyflink import java_gateway

    return bool(java_gateway._gateway) or "PYFLINK_GATEWAY_PORT" in os.environ


def while_java_starts(action: Callable[[], object]) -> None:
    """Python idles for a second while PyFlink starts its JVM, which hides our imports.

    Where that JVM is already there, `action` runs at once.
    """
    from pyflink import java_gateway

    launch = java_gateway.launch_gateway_server_process

    def act() -> None:
        with guarded("load"):
            action()

    def launch_and_act(*arguments: Any) -> Any:
        java_gateway.launch_gateway_server_process = launch
        process = launch(*arguments)
        act()
        return process

    if has_jvm():
        act()
    else:
        java_gateway.launch_gateway_server_process = launch_and_act


def java_executable() -> str | None:
    """The Java that PyFlink would start. None under `flink run`, whose JVM is already there."""
    if "PYFLINK_GATEWAY_PORT" in os.environ:
        return None
    from pyflink.pyflink_gateway_server import find_java_executable

    # Finding Flink's home sets a variable, which the script may yet want to set itself.
    had_home = "FLINK_HOME" in os.environ
    try:
        return str(find_java_executable())
    finally:
        if not had_home:
            os.environ.pop("FLINK_HOME", None)
