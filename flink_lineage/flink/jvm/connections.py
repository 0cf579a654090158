"""Connections of our own to the job's JVM.

Each py4j connection has its own Java thread, and the user's holds state: `add_jars` sets that
thread's class loader, and Flink's planner keeps a thread-local there. If a thread of ours borrowed
the user's connection, the user's next call would open another, and the job would fail.
"""

import contextlib
import functools
import io
import re
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from py4j import protocol
from py4j.java_gateway import GatewayClient
from pyflink.java_gateway import get_gateway

_T = TypeVar("_T")

_OBJECT_ID = re.compile(r"o\d+")
_RELEASE = protocol.MEMORY_COMMAND_NAME + protocol.MEMORY_DEL_SUBCOMMAND_NAME
_RELEASED_AT_ONCE = 1_000  # so that the answers fit in the socket's buffer


class _PromptReader(socket.SocketIO):
    """Java sends a long answer in pieces, and each waits 40 ms for Linux's delayed ACK."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__(connection, "rb")
        self._connection = connection

    def readinto(self, buffer: Any) -> int | None:
        self._connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        return super().readinto(buffer)


class _Client(GatewayClient):  # type: ignore[misc]
    def __init__(self, theirs: GatewayClient) -> None:
        super().__init__(
            gateway_parameters=theirs.gateway_parameters, gateway_property=theirs.gateway_property
        )
        self.converters = theirs.converters
        self._theirs = theirs
        self._postponed = threading.local()

    def garbage_collect_object(self, target_id: str) -> None:
        unused = getattr(self._postponed, "ids", None)
        if unused is not None and _OBJECT_ID.fullmatch(target_id):
            unused.append(target_id)
        elif self._theirs.is_connected:
            super().garbage_collect_object(target_id)

    @contextlib.contextmanager
    def releasing_together(self) -> Iterator[None]:
        """py4j releases each Java object by a round trip of its own: nearly half of all."""
        unused: list[str] = []
        self._postponed.ids = unused
        try:
            yield
        finally:
            self._postponed.ids = None
            connection = self._get_connection()
            for start in range(0, len(unused), _RELEASED_AT_ONCE):
                ids = unused[start : start + _RELEASED_AT_ONCE]
                connection.socket.sendall("".join(f"{_RELEASE}{id}\ne\n" for id in ids).encode())
                for _ in ids:
                    connection.stream.readline()
            self._give_back_connection(connection)

    def _create_connection(self) -> Any:
        connection = super()._create_connection()
        if hasattr(socket, "TCP_QUICKACK"):
            connection.stream.close()
            connection.stream = io.BufferedReader(_PromptReader(connection.socket))
        return connection


def once(make: Callable[[], _T]) -> Callable[[], _T]:
    """Like `functools.cache`, but a second thread waits for the first one's result."""
    cached, lock = functools.cache(make), threading.Lock()

    def get() -> _T:
        with lock:
            return cached()

    return get


@once
def own_client() -> _Client:
    theirs = get_gateway()._gateway_client
    ours = _Client(theirs)
    # The garbage collector can release the user's objects from a thread of ours too.
    theirs.garbage_collect_object = ours.garbage_collect_object
    return ours
