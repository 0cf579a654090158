"""Takes lines from probes at once, and sees that each reaches its sink or else the log.

On a cluster a worker process outlives its job, so it can still finish with a sink that works.
Its way to the log closes with the job, though. So a line is copied to the log as soon as its sink
is in doubt, and not only once the sink has refused it. Readers count a span once.
"""

import atexit
import functools
import threading
import time
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from flink_lineage.guard import warn_once
from flink_lineage.span_format.destinations import LOG, Topic
from flink_lineage.tracing import sinks
from flink_lineage.tracing.ledger import Ledger
from flink_lineage.tracing.lines import without_values
from flink_lineage.tracing.plan import Plan

_MOST_WAITING_BYTES = 16 * 2**20
_BATCH_SECONDS, _REPORT_SECONDS = 0.2, 5.0
_SLOW_SECONDS, _TRUSTED_SECONDS = 1.0, 2 * _REPORT_SECONDS
_CLOSE_SECONDS, _EXIT_SECONDS = 0.1, 1.5


@dataclass(slots=True)
class _Line:
    text: str
    ledger: Ledger
    trace: str | None
    """None for a line of counts."""
    since: float = field(default_factory=time.monotonic)
    is_logged: bool = False


class Writer:
    """One for each run and sink in a worker process. This one writes to the log, or nowhere."""

    _open: ClassVar[dict[Hashable, "Writer"]] = {}
    _lock = threading.Lock()

    @classmethod
    def join(cls, ledger: Ledger, plan: Plan, sink: str | Topic | Path, in_jvm: bool) -> "Writer":
        with cls._lock:
            if (key := (plan.run, sink)) not in cls._open:
                kind = Writer if isinstance(sink, str) else _QueuedWriter
                cls._open[key] = writer = kind(plan, sink, in_jvm)
                writer._thread.start()
            cls._open[key]._ledgers.append(ledger)
            return cls._open[key]

    def __init__(self, plan: Plan, destination: str | Topic | Path, in_jvm: bool) -> None:
        self._plan, self._destination = plan, destination
        self._log = sinks.log_writer(in_jvm=in_jvm)
        self._ledgers: list[Ledger] = []
        self._ended = False
        self._wake = threading.Event()
        self._next_report = time.monotonic() + 1
        self._thread = threading.Thread(target=self._run, name=sinks.THREAD, daemon=True)

    def put(self, text: str, ledger: Ledger, trace: str | None, *, dying: bool = False) -> None:
        """A dying task may take its worker along, so its spans go to the log in any case."""
        if self._destination == LOG:
            self._log(text)
        elif dying:
            self._copy_to_log(text)

    def end_bundle(self, *, is_odd: bool, is_early: bool = False) -> None:
        """Any bundle may be the job's last, but to log counts for each would cost too much."""
        if is_odd or (is_early and self._destination == LOG):
            self._report(self._ledgers)

    def leave(self, ledger: Ledger) -> None:
        self._report([ledger])
        with self._lock:
            self._ledgers.remove(ledger)
            if self._ledgers:
                return
            del self._open[self._plan.run, self._destination]
        self._end()

    def _end(self) -> None:
        self._ended = True
        self._wake.set()

    def _run(self) -> None:
        while not self._ended:
            self._rest()

    def _rest(self) -> None:
        self._wake.wait(_BATCH_SECONDS)
        self._wake.clear()
        if time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + _REPORT_SECONDS
            self._report(self._ledgers)

    def _report(self, ledgers: Iterable[Ledger]) -> None:
        for ledger in list(ledgers):
            if ledger.has_news:
                self.put(ledger.report(), ledger, None)

    def _copy_to_log(self, text: str) -> None:
        """Values were meant for the sink, and a log has other readers."""
        self._log(without_values(text) if self._plan.values else text)


class _QueuedWriter(Writer):
    """For files and Kafka, which only its thread touches."""

    def __init__(self, plan: Plan, destination: str | Topic | Path, in_jvm: bool) -> None:
        super().__init__(plan, destination, in_jvm)
        self._sink: sinks.Sink = (
            sinks.Kafka(destination, plan.kafka)
            if isinstance(destination, Topic)
            else sinks.Files(Path(destination), plan.max_folder_bytes)
        )
        self._waiting: list[_Line] = []
        """Until the sink has answered for them."""
        self._bytes = 0
        self._trusted_until = 0.0
        self._has_failed = False
        # In the JVM, sys.stderr calls Java too.
        self._warn = functools.cache(self._log) if in_jvm else warn_once
        self._queue_lock = threading.Lock()
        atexit.register(self._exit)

    def put(self, text: str, ledger: Ledger, trace: str | None, *, dying: bool = False) -> None:
        line = _Line(text, ledger, trace)
        with self._queue_lock:
            if has_room := self._bytes < _MOST_WAITING_BYTES:
                self._waiting.append(line)
                self._bytes += len(text)
        if not has_room:
            self._give_up([line], "it is too slow")
        elif dying or not self._keeps_up():
            self._copy_waiting()

    def end_bundle(self, *, is_odd: bool, is_early: bool = False) -> None:
        super().end_bundle(is_odd=is_odd)
        if is_odd:
            self._wake.set()
        if not self._keeps_up():
            self._copy_waiting()

    def _keeps_up(self) -> bool:
        now, oldest = time.monotonic(), self._waiting[:1]
        return now < self._trusted_until and all(now - o.since < _SLOW_SECONDS for o in oldest)

    def _copy_waiting(self) -> None:
        with self._queue_lock:
            first = len(self._waiting)
            while first and not self._waiting[first - 1].is_logged:
                first -= 1
            lines = self._waiting[first:]
        self._copy(lines)

    def _copy(self, lines: Iterable[_Line]) -> None:
        for line in lines:
            if not line.is_logged:
                line.is_logged = True
                self._copy_to_log(line.text)

    def _end(self) -> None:
        super()._end()
        if self._keeps_up():
            self._thread.join(_CLOSE_SECONDS)
        self._copy_waiting()

    def _exit(self) -> None:
        """The job is over by now, so only this process waits."""
        self._report(self._ledgers)
        self._end()
        if not self._has_failed:
            self._thread.join(_EXIT_SECONDS)

    def _run(self) -> None:
        self._send([])  # connects while the job is still starting
        while not self._ended or self._waiting:
            if not self._ended:
                self._rest()
            if batch := self._waiting[:]:
                self._send(batch)
        self._sink.close()
        atexit.unregister(self._exit)

    def _send(self, batch: list[_Line]) -> None:
        try:
            taken, reason = self._sink.write([line.text for line in batch]), "it refused them"
            self._has_failed = not all(taken)
        except Exception as error:
            taken, reason = [False] * len(batch), type(error).__name__
            self._has_failed = True
        self._trusted_until = 0 if self._has_failed else time.monotonic() + _TRUSTED_SECONDS
        if refused := [line for line, ok in zip(batch, taken, strict=True) if not ok]:
            self._give_up(refused, reason)
        with self._queue_lock:
            del self._waiting[: len(batch)]
            self._bytes -= sum(len(line.text) for line in batch)

    def _give_up(self, lines: list[_Line], reason: str) -> None:
        """The sink's readers will miss these, which its next counts tell them."""
        self._warn(f"{self._destination} does not take spans ({reason}); they go to Flink's log")
        self._copy(lines)
        for line in lines:
            if line.trace:
                line.ledger.miss(line.trace)
            else:
                line.ledger.report_failed()
        if self._ended:
            for ledger in {line.ledger for line in lines}:
                self._log(ledger.report())
