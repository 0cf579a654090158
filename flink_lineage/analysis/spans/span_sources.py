"""Reads span lines out of files, logs and Kafka topics, each from where the last read stopped."""

import contextlib
import gzip
import hashlib
import os
import zlib
from collections.abc import Iterator, Mapping
from io import BufferedIOBase
from pathlib import Path
from typing import Protocol

from flink_lineage import kafka_topic
from flink_lineage.kafka_client import client_arguments
from flink_lineage.span_format.destinations import Topic

_BATCH_BYTES, _HEAD_BYTES, _LONGEST_LINE = 4 * 2**20, 512, 2 * 2**20

Batch = tuple[list[bytes], int | None]
"""Lines, and the position after them; None for a last line that may still be being written."""


class SourceError(Exception):
    """The message names the source and the cause."""


class Source(Protocol):
    name: str
    only_spans: bool
    """Any other line in it is damage. A log has other lines too."""

    def mark(self, position: int) -> str:
        """Changes if what lies before `position` is replaced."""

    def read(self, position: int) -> Iterator[Batch]: ...


class _File:
    def __init__(self, path: Path) -> None:
        self._path, status = path, path.stat()
        self._size = status.st_size
        self.name = f"{status.st_dev}:{status.st_ino}"  # a log keeps these when it is rolled over
        self.only_spans = ".jsonl" in path.suffixes

    def mark(self, position: int) -> str:
        with self._path.open("rb") as file:
            head = file.read(min(position, _HEAD_BYTES))
        return hashlib.sha256(head).hexdigest() if position <= self._size else ""

    def read(self, position: int) -> Iterator[Batch]:
        with self._path.open("rb") as file:
            file.seek(position)
            yield from _batches(file)


class _CompressedFile(_File):
    """A rolled log. It no longer grows, so it is read whole or not at all."""

    def read(self, position: int) -> Iterator[Batch]:
        if position == self._size:
            return
        try:
            with gzip.open(self._path) as file:
                for lines, _ in _batches(file):
                    yield lines, 0
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise SourceError(f"cannot read {self._path}: it is not a whole gzip file") from None
        yield [], self._size


def _batches(file: BufferedIOBase) -> Iterator[Batch]:
    position = file.tell()
    while chunk := file.read(_BATCH_BYTES) + file.readline(_LONGEST_LINE):
        whole, newline, rest = chunk.rpartition(b"\n")
        if len(rest) >= _LONGEST_LINE:  # no span is that long
            whole, newline, rest = chunk, b"", b""
        position += len(whole) + len(newline)
        yield whole.splitlines(), position
        if rest:
            yield rest.splitlines(), None
            return


class _Partition:
    only_spans = True

    def __init__(self, topic: Topic, partition: kafka_topic.Partition) -> None:
        self._partition = partition
        self.name = f"{topic}/{partition.number}"

    def mark(self, position: int) -> str:
        return "kafka" if position <= self._partition.end else ""

    def read(self, position: int) -> Iterator[Batch]:
        return self._partition.read(position)


@contextlib.contextmanager
def opened(location: Path | Topic, kafka: Mapping[str, str]) -> Iterator[list[Source]]:
    try:
        if isinstance(location, Path):
            yield list(_files(location))
        else:
            with _partitions(location, kafka) as partitions:
                yield partitions
    except OSError as error:
        raise SourceError(f"cannot read {error.filename or location}: {error.strerror}") from None


def _file(path: Path) -> Source:
    return _CompressedFile(path) if path.suffix == ".gz" else _File(path)


def _files(path: Path) -> Iterator[Source]:
    if not path.is_dir():
        if path.stat() and not path.is_file():
            raise SourceError(f"{path} is not a regular file; pipe it to --from -")
        yield _file(path)
    for folder, _, names in os.walk(path):
        for file in (Path(folder, name) for name in sorted(names)):
            with contextlib.suppress(FileNotFoundError):  # rotated away
                if file.is_file():
                    yield _file(file)


@contextlib.contextmanager
def _partitions(topic: Topic, properties: Mapping[str, str]) -> Iterator[list[Source]]:
    try:
        arguments = client_arguments({**properties, "bootstrap.servers": topic.servers})
        with kafka_topic.partitions(topic.name, arguments) as partitions:
            if not partitions:
                raise SourceError(f"there is no topic {topic}")
            yield [_Partition(topic, partition) for partition in partitions]
    except (kafka_topic.TopicError, ValueError) as error:
        raise SourceError(
            f"cannot read {topic} ({error}); check the address and FLINK_LINEAGE_TRACE_KAFKA"
        ) from None
