"""Takes a job's events off its thread: into the store first, and then to each destination."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from flink_lineage.delivery.configuration import Routing, load_routing
from flink_lineage.delivery.destination import THREAD_PREFIX
from flink_lineage.events.encode import to_text
from flink_lineage.events.facets import Json
from flink_lineage.guard import guarded, say, warn_once
from flink_lineage.settings import Settings
from flink_lineage.store import log, open_runs, spool
from flink_lineage.store.database import StoreError, open_store, transaction

if TYPE_CHECKING:
    from flink_lineage.delivery.sender import Sender

_LOCK_WAIT = 1.0
_QUEUE_LIMIT = 1_000
_LAST_GRACE = 0.3
_CONFIGURATION_WAIT = 10


@dataclass(frozen=True)
class _Entry:
    document: Json
    process: str | None
    summary: str | None


class Recorder:
    def __init__(self, settings: Settings, flink: Mapping[str, str]) -> None:
        self.settings = settings
        self.log_undelivered = False
        """Set where the disk will die with the process."""
        self._routing = Routing(settings)
        self._senders: dict[str, Sender] = {}
        self._entries: deque[_Entry] = deque()
        self._changed = threading.Condition()
        self._lock_wait = _LOCK_WAIT
        self._unkept = 0
        self._routed = threading.Event()
        threading.Thread(
            target=self._run, args=(flink,), name=f"{THREAD_PREFIX}-recorder", daemon=True
        ).start()

    def record(self, document: Json, *, embedded: bool = False, summary: str | None = None) -> None:
        """Never waits. `summary` is said once it is known where the event went."""
        with self._changed:
            if len(self._entries) >= _QUEUE_LIMIT:  # the disk hangs
                self._unkept += 1
                return
            process = open_runs.this_process() if embedded else None
            self._entries.append(_Entry(document, process, summary))
            self._changed.notify_all()

    def close(self, deadline: float) -> None:
        """Wait for delivery until `deadline` (monotonic), and say what is left."""
        # An event that is put aside before its destinations are known would never be sent.
        if not self._routed.wait(_CONFIGURATION_WAIT):
            say("reading OpenLineage's configuration took too long, so no event is sent")
        with self._changed:
            timeout = max(deadline - time.monotonic(), _LAST_GRACE)
            self._changed.wait_for(lambda: not self._entries, timeout)
            stuck = list(self._entries)
        for entry in stuck:
            self._spool(entry, self._routing.destinations_of(entry.document))
        for sender in self._senders.values():
            sender.wake()
        for sender in self._senders.values():
            finished = sender.wait(deadline, self.settings.exit_timeout)
            self._report(sender, sender.problem if finished else "no answer in time")
        if self._unkept:
            say(f"{_events(self._unkept)} could not be stored")

    def _report(self, sender: "Sender", problem: str | None) -> None:
        backlog, name = sender.backlog, sender.backlog.destination.name
        if count := backlog.count() + backlog.lost:
            advice = "not stored either" if self._unkept else "run `flink-lineage flush` to retry"
            reason = problem or "too many were waiting"
            say(f"{_events(count)} not delivered to {name} ({reason}); {advice}")
        if self.log_undelivered:
            for document in backlog.undelivered():
                say(f"undelivered event: {to_text(document)}")

    def _run(self, flink: Mapping[str, str]) -> None:
        with guarded("set up delivery"):
            self._start_senders(load_routing(self.settings, flink))
        self._routed.set()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._entries)
                entry = self._entries[0]
            with guarded("record an event"):
                self._record(entry)
            with self._changed:
                self._entries.popleft()
                self._changed.notify_all()

    def _start_senders(self, routing: Routing) -> None:
        self._routing = routing
        for problem in routing.problems:
            warn_once(f"events are not sent there: {problem}")
        for destination in routing.destinations:
            from flink_lineage.delivery.backlog import Backlog
            from flink_lineage.delivery.sender import Sender

            sender = Sender(Backlog(routing, destination, patience=_LOCK_WAIT))
            self._senders = {**self._senders, destination.name: sender}

    def _record(self, entry: _Entry) -> None:
        names = self._routing.destinations_of(entry.document)
        stored = self._store(entry, names)
        kept = stored or self._spool(entry, names)
        for name in names:
            if not stored:
                self._senders[name].backlog.add_unstored(entry.document)
            self._senders[name].wake()
        if entry.summary:
            places = [f"stored in {self.settings.home}" if kept else "not stored"]
            say("; ".join([entry.summary, *places, *(f"sending to {name}" for name in names)]))

    def _store(self, entry: _Entry, destinations: list[str]) -> bool:
        home = self.settings.home
        try:
            with open_store(home, timeout=self._lock_wait) as store:
                spool.absorb(home, store)
                with transaction(store):
                    document = log.in_turn(store, entry.document)
                    log.record(store, document, destinations, entry.process)
                    open_runs.forget_killed(store)
        except (StoreError, OSError) as error:
            warn_once(f"{error}. The job is not affected.", cause=f"store {home}")
            self._lock_wait = 0.05  # it may stay locked, and the process's exit must not wait
            return False
        self._lock_wait = _LOCK_WAIT
        return True

    def _spool(self, entry: _Entry, destinations: list[str]) -> bool:
        with contextlib.suppress(OSError):
            spool.put(self.settings.home, entry.document, destinations, entry.process)
            return True
        self._unkept += 1
        return False


def _events(count: int) -> str:
    return f"{count} event{'' if count == 1 else 's'}"
