"""A thread that keeps sending one destination's backlog, so that no job ever waits for it."""

import threading
import time

from flink_lineage.delivery.backlog import Backlog
from flink_lineage.delivery.destination import THREAD_PREFIX
from flink_lineage.guard import guarded

_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 60.0


class Sender:
    def __init__(self, backlog: Backlog) -> None:
        self.backlog = backlog
        self.problem: str | None = None
        self._changed = threading.Condition()
        self._asked, self._done = 1, 0
        threading.Thread(target=self._run, name=f"{THREAD_PREFIX}-sender", daemon=True).start()

    def wake(self) -> None:
        with self._changed:
            self._asked += 1
            self._changed.notify_all()

    def wait(self, deadline: float, patience: float) -> bool:
        """Whether it has been through all that it was woken for by `deadline` (monotonic).

        A backend that has left a request unanswered for `patience` seconds is not waited for.
        """
        with self._changed:
            while self._done != self._asked:
                now = time.monotonic()
                left = min(deadline, (self.backlog.asked_at or now) + patience) - now
                if left <= 0:
                    return False
                self._changed.wait(left)
            return True

    def _run(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            asked, problem = self._asked, "an internal error"
            with guarded("send events"):
                problem = self.backlog.send()  # type: ignore[assignment]
            with self._changed:
                self.problem, self._done = problem, asked
                self._changed.notify_all()
                self._changed.wait_for(
                    lambda: self._asked != self._done, pause if problem else None
                )
            pause = min(2 * pause, _LONGEST_PAUSE) if problem else _FIRST_PAUSE
