"""What one destination has yet to take, and one pass at sending it."""

import contextlib
import hashlib
import sqlite3
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

import filelock

from flink_lineage.delivery.configuration import Routing
from flink_lineage.delivery.destination import Destination, Rejected, Unavailable
from flink_lineage.events.decode import event_time
from flink_lineage.events.facets import Json
from flink_lineage.guard import warn_once
from flink_lineage.store import log, outbox
from flink_lineage.store.database import StoreError, open_store

_UNSTORED_LIMIT = 200


@dataclass(eq=False)
class _Item:
    time: int
    run_id: str
    event: int | None = None
    """Its id in the store; None for one that is only in memory."""
    document: Json | None = None


class Backlog:
    def __init__(self, routing: Routing, destination: Destination, *, patience: float) -> None:
        """`patience` is how long to wait for the store, and for another process that is sending."""
        self.destination = destination
        self.delivered = 0
        self.lost = 0
        self.asked_at: float | None = None
        """When the request that is now unanswered was made (monotonic)."""
        self._routing = routing
        self._patience = patience
        self._unstored: list[_Item] = []
        self._answers: dict[int, str | None] = {}
        self._lock = threading.Lock()

    def add_unstored(self, document: Json) -> None:
        when = log.microseconds(event_time(document))
        with self._lock:
            self._unstored.append(_Item(when, document["run"]["runId"], document=document))
            if len(self._unstored) > _UNSTORED_LIMIT:
                beats = (i for i in self._unstored if (i.document or {})["eventType"] == "RUNNING")
                self._unstored.remove(next(beats, self._unstored[0]))
                self.lost += 1

    def undelivered(self) -> Iterator[Json]:
        with self._store() as store:
            for item in self._items(store):
                if document := self._document(store, item):
                    yield document

    def count(self) -> int:
        with self._store() as store:
            return len(self._items(store))

    def send(self) -> str | None:
        """Send what can be sent, oldest first. Gives the reason if anything is left."""
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(self._sole_sender())
            except filelock.Timeout:
                return "another process is sending"
            except OSError:
                pass  # a home that we cannot write holds nothing that others would send for us
            store = stack.enter_context(self._store())
            problem, held_up = None, set()
            for item in self._items(store):
                try:
                    if item.run_id not in held_up:
                        self._send(store, item)
                except Unavailable as error:
                    problem = str(error)
                    held_up.add(item.run_id)
                    if not error.for_this_run:
                        break
            self._note_answers(store)
            return problem

    def _sole_sender(self) -> contextlib.AbstractContextManager[object]:
        """Two senders would interleave a run's events. A killed one's lock is freed at once."""
        name = hashlib.sha256(self.destination.name.encode()).hexdigest()[:16]
        path = self._routing.settings.home / "locks" / name
        return filelock.FileLock(path, timeout=self._patience)

    @contextlib.contextmanager
    def _store(self) -> Iterator[sqlite3.Connection | None]:
        """None where it cannot be opened, which whoever writes to it has already said."""
        with contextlib.ExitStack() as stack:
            store = None
            with contextlib.suppress(StoreError):
                home = self._routing.settings.home
                store = stack.enter_context(open_store(home, timeout=self._patience))
            yield store

    def _items(self, store: sqlite3.Connection | None) -> list[_Item]:
        with self._lock:
            items = list(self._unstored)
        with contextlib.suppress(sqlite3.Error):
            queued = outbox.queued(store, self.destination.name) if store else []
            items += [
                _Item(q.time, q.run_id, q.event) for q in queued if q.event not in self._answers
            ]
        return sorted(items, key=lambda item: item.time)

    @staticmethod
    def _document(store: sqlite3.Connection | None, item: _Item) -> Json | None:
        return outbox.document(store, item.event) if store and item.event else item.document

    def _send(self, store: sqlite3.Connection | None, item: _Item) -> None:
        if not (document := self._document(store, item)):
            return  # a heartbeat that has been pruned since
        rejection, self.asked_at = None, time.monotonic()
        try:
            self.destination.send(self._routing.outgoing(document))
            self.delivered += 1
        except Rejected as error:
            rejection = str(error)
            warn_once(
                f"{self.destination.name} rejected an event of {document['job']['name']} "
                f"({rejection}); see `flink-lineage flush`",
                cause=f"rejected {self.destination.name} {item.run_id}",
            )
        finally:
            self.asked_at = None
        if item.event:
            self._answers[item.event] = rejection
            self._note_answers(store)
        else:
            with self._lock, contextlib.suppress(ValueError):
                self._unstored.remove(item)

    def _note_answers(self, store: sqlite3.Connection | None) -> None:
        """All or none, so that what a locked store makes us send twice is still in order."""
        if store and self._answers:
            try:
                # A power cut could then undo the last notes, and those events would go again.
                store.execute("PRAGMA synchronous = NORMAL")
                outbox.settle(store, self.destination.name, self._answers)
                self._answers = {}
            except sqlite3.Error:
                store.execute("PRAGMA busy_timeout = 0")  # wait for it no more in this pass
