"""One subtask's exact counts, its span budget, and the spans that it could not deliver."""

import threading
import time
from collections import Counter
from collections.abc import Callable

from flink_lineage.span_format.records import COUNTS, TOTALS, VERSION, Outcome
from flink_lineage.tracing.lines import Json, compact

_MOST_LISTED = 100
_FAIR_SHARE = 10
_REPORTED = (*TOTALS, "unlisted")


def now_ms() -> float:
    return time.time_ns() // 1_000 / 1_000


class Budget:
    """So many spans a second. The second half is for quiet keys, so a hot one starves none."""

    def __init__(self, per_second: int) -> None:
        self._per_second = per_second
        self._renewal = 0.0
        self._spent = 0
        self._by_key: Counter[str | None] = Counter()

    def admits(self, key: str | None) -> bool:
        if (now := time.monotonic()) >= self._renewal:
            self._renewal, self._spent, self._by_key = now + 1, 0, Counter()
        if self._spent >= self._per_second or (
            2 * self._spent >= self._per_second and self._by_key[key] >= _FAIR_SHARE
        ):
            return False
        self._spent += 1
        self._by_key[key] += 1
        return True


class Ledger:
    def __init__(self, about: Callable[[], Json] = dict) -> None:
        """`about` gives the other fields of its `Counts`."""
        self.records_in = self.records_out = self.dropped = self.held = self.late = self.failed = 0
        self.spans_cut = self.spans_lost = self.unlisted = 0
        self.timed_calls, self.timed_micros = 0, 0.0
        self._about = about
        self._incomplete: set[str] = set()
        self._reported = self._totals()
        self._lock = threading.Lock()

    def count_silent(self, outcome: Outcome) -> None:
        """Count a record for which nothing was emitted."""
        if outcome == "held":
            self.held += 1
        else:
            self.dropped += 1

    @property
    def can_list(self) -> bool:
        return len(self._incomplete) < _MOST_LISTED

    def miss(self, trace: str | None, *, cut: bool = False) -> None:
        """Count a span that was cut or lost. `trace` is None where it is not known."""
        with self._lock:
            self.spans_cut += cut
            self.spans_lost += not cut
            if trace and (self.can_list or trace in self._incomplete):
                self._incomplete.add(trace)
            else:
                self.unlisted += 1

    @property
    def has_news(self) -> bool:
        return self._totals() != self._reported

    def _totals(self) -> list[int]:
        return [getattr(self, name) for name in _REPORTED]

    def report(self) -> str:
        """A `Counts` line."""
        with self._lock:
            totals = self._totals()
            incomplete, self._incomplete, self._reported = self._incomplete, set(), totals
        counts = {name: total for name, total in zip(_REPORTED, totals, strict=True) if total}
        listed = {"incomplete": sorted(incomplete)} if incomplete else {}
        return compact({COUNTS: VERSION, **self._about(), "time": now_ms(), **counts, **listed})

    def report_failed(self) -> None:
        """The traces that the line named are now unknown to the sink's readers."""
        with self._lock:
            self.unlisted = self.spans_cut + self.spans_lost
            self._reported = []
