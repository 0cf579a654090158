"""Brings other producers' events into the store."""

import contextlib
import gzip
import io
import sqlite3
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from flink_lineage.events import facets
from flink_lineage.events.check import BadEvent, check
from flink_lineage.events.facets import Json
from flink_lineage.events.files import events_in
from flink_lineage.kafka_topic import TopicError, partitions
from flink_lineage.span_format.destinations import Topic
from flink_lineage.store import log
from flink_lineage.store.database import transaction

Sourced = Iterable[tuple[str, Any]]
"""Each event, or a `BadEvent` in its place, after where it was found."""

_EVENT_SUFFIXES = {".json", ".jsonl", ".ndjson", ".log"}
# A job's driver waits only a second for the store's lock, so each transaction is small.
_BATCH_BYTES = 1_000_000


@dataclass
class Tally:
    new: int = 0
    known: int = 0
    """Those that the store already had."""
    bad: int = 0


class Importer:
    def __init__(
        self,
        store: sqlite3.Connection,
        on_problem: Callable[[str, str], None],
        on_progress: Callable[[Tally], None] = lambda tally: None,
        destinations_of: Callable[[Json], list[str]] | None = None,
    ) -> None:
        """With `destinations_of`, our own events are queued for delivery too."""
        self._destinations_of = destinations_of
        self.tally = Tally()
        # The disk is synced as the store closes. After a power cut, an import can be repeated.
        store.execute("PRAGMA synchronous = NORMAL")
        store.execute("PRAGMA wal_autocheckpoint = 5000")
        self._store, self._on_problem, self._on_progress = store, on_problem, on_progress

    def add(self, events: Sourced) -> None:
        batch: list[tuple[Json, bytes]] = []
        size = 0
        try:
            for place, document in events:
                try:
                    if isinstance(document, BadEvent):
                        raise document
                    compact = check(document)
                except BadEvent as problem:
                    self.tally.bad += 1
                    self._on_problem(place, str(problem))
                    continue
                # Freed at once, while it is in the CPU's cache, an event costs a fifth less.
                batch.append((document if self._destinations_of else _heading(document), compact))
                size += len(compact)
                if size > _BATCH_BYTES:
                    full, batch, size = batch, [], 0
                    self._store_all(full)
        finally:
            self._store_all(batch)

    def _store_all(self, batch: list[tuple[Json, bytes]]) -> None:
        with transaction(self._store):
            new = sum(self._store_one(*event) for event in batch)
        self.tally.new += new
        self.tally.known += len(batch) - new
        self._on_progress(self.tally)

    def _store_one(self, document: Json, compact: bytes) -> bool:
        before = self._store.total_changes
        if self._destinations_of and facets.RUN in (
            (document.get("run") or {}).get("facets") or {}
        ):
            log.record(self._store, document, self._destinations_of(document))
        log.add(self._store, document, compact)
        return self._store.total_changes > before


def _heading(document: Json) -> Json:
    """As much of an event as the store files it by."""
    job = document.get("job") or {}
    return {
        **{key: document.get(key) for key in ("eventTime", "eventType", "run")},
        "job": {key: job.get(key) for key in ("namespace", "name")},
    }


def events_of_topic(topic: Topic, arguments: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """All that the topic holds now. `arguments` are the Kafka client's."""
    try:
        with partitions(topic.name, arguments) as found:
            if not found:
                yield str(topic), BadEvent("there is no such topic")
            for partition in found:
                messages = (message for batch, _ in partition.read() for message in batch)
                for number, message in enumerate(messages, 1):
                    text = io.StringIO(message.decode("utf-8-sig", "surrogateescape"))
                    for _, event in events_in(text):
                        yield f"{topic}/{partition.number}, message {number}", event
    except TopicError as error:
        advice = "check the address, and the login in openlineage.yml's kafka transport"
        yield str(topic), BadEvent(f"cannot read it ({error}); {advice}")


def files_under(folder: Path) -> list[Path]:
    """The files that are named like events or logs, rotated and gzipped ones too."""
    return sorted(
        path
        for path in folder.rglob("*")
        if _EVENT_SUFFIXES.intersection(suffix.lower() for suffix in path.suffixes[-3:])
        and not path.name.startswith(".")
        and path.is_file()
    )


def events_of_file(path: Path) -> Iterator[tuple[str, Any]]:
    """`-` is standard input."""
    line = 0
    try:
        with _open(path) as text:
            for line, event in events_in(text):
                yield f"{path}:{line}", event
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        after = f" after line {line}" if line else ""
        yield str(path), BadEvent(f"cannot read it{after}: {reason}")


@contextlib.contextmanager
def _open(path: Path) -> Iterator[TextIO]:
    opener: Callable[[Path, str], Any] = gzip.open if path.suffix.lower() == ".gz" else open
    with sys.stdin.buffer if path == Path("-") else opener(path, "rb") as file:
        # A byte that is not UTF-8 then spoils one event, not the whole file.
        yield io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape")
