"""The places that lines go to."""

import contextlib
import logging
import os
import select
import threading
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from flink_lineage.kafka_client import TIMEOUT_MS, client_arguments
from flink_lineage.span_format.destinations import Topic

THREAD = "flink-lineage-spans"

_PREFIX, _SUFFIX = "spans-", ".jsonl"
_LARGEST_FILE = 16 * 2**20


class Sink(Protocol):
    """It may block or raise: only a `Writer`'s thread calls it."""

    def write(self, lines: Sequence[str]) -> Sequence[bool]:
        """Whether each line was taken. With no lines, it only connects."""

    def close(self) -> None: ...


def log_writer(*, in_jvm: bool) -> Callable[[str], object]:
    """Flink copies a worker's logging into the TaskManager's log."""
    logger = logging.getLogger("flink_lineage.spans")
    logger.setLevel(logging.INFO)
    if not in_jvm:
        return logger.info

    def log(line: str) -> None:
        if threading.current_thread().name != THREAD:
            logger.info(line)
            return
        # Logging calls Java, which our thread must not. Nobody reads an embedded JVM's stderr.
        with contextlib.suppress(OSError):
            if select.select([], [2], [], 0)[1]:
                os.write(2, f"{line}\n".encode())

    return log


class Files:
    """Files are never renamed, so that a reader can go on where it stopped."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder, self._max_bytes = folder, max_bytes
        self._file_bytes = min(_LARGEST_FILE, max_bytes // 8)
        self._path, self._room = folder, 0

    def write(self, lines: Sequence[str]) -> Sequence[bool]:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        waiting = list(reversed(lines))
        while waiting:
            if self._room <= 0:
                self._rotate()
            room, self._room = self._room, 0  # after a failure, a torn line ends its file
            with open(self._path, "a", opener=_private) as file:
                while waiting and room > 0:
                    room -= file.write(f"{waiting.pop()}\n")
            self._room = room
        return [True] * len(lines)

    def close(self) -> None:
        pass

    def _rotate(self) -> None:
        files = []
        for path in self._folder.glob(f"{_PREFIX}*{_SUFFIX}"):
            with contextlib.suppress(FileNotFoundError):  # another worker is pruning too
                files.append((path.stat().st_mtime_ns, path.stat().st_size, path))
        total = self._file_bytes
        for _, size, path in sorted(files, reverse=True):
            if (total := total + size) > self._max_bytes:
                path.unlink(missing_ok=True)
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        self._path = self._folder / f"{_PREFIX}{stamp}-{uuid.uuid4().hex[:12]}{_SUFFIX}"
        self._room = self._file_bytes


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


class Kafka:
    def __init__(self, topic: Topic, properties: Mapping[str, str]) -> None:
        self._topic = topic.name
        self._properties = {**properties, "bootstrap.servers": topic.servers}
        self._producer: Any = None

    def write(self, lines: Sequence[str]) -> Sequence[bool]:
        try:
            self._producer = self._producer or self._connect()
            self._producer.partitions_for(self._topic)
            sent = [self._producer.send(self._topic, line.encode()) for line in lines]
            self._producer.flush(timeout=3 * TIMEOUT_MS / 1_000)
        except Exception:
            self.close()  # it would otherwise keep what it could not send, without limit
            raise
        return [future.succeeded() for future in sent]

    def _connect(self) -> Any:
        from kafka import KafkaProducer

        producer = KafkaProducer(
            **client_arguments(self._properties),
            max_block_ms=TIMEOUT_MS,
            request_timeout_ms=TIMEOUT_MS,
            delivery_timeout_ms=2 * TIMEOUT_MS,
        )
        producer._unregister_cleanup()  # its exit hook would hold up the worker
        return producer

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            with contextlib.suppress(Exception):  # it raises while records are pending
                producer.close(timeout=1)
