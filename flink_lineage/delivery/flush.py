"""Sends all that is waiting, and says what is left."""

import time
from dataclasses import dataclass

from flink_lineage.delivery.backlog import Backlog
from flink_lineage.delivery.configuration import Routing
from flink_lineage.store import open_runs, outbox, spool
from flink_lineage.store.database import open_store


@dataclass(frozen=True)
class Waiting:
    destination: str
    events: int
    reason: str


@dataclass(frozen=True)
class Report:
    delivered: int
    waiting: list[Waiting]
    rejected: list[outbox.Rejection]


def flush(routing: Routing, *, timeout: float = 0) -> Report:
    """Try each destination once, and again for as long as `timeout` allows."""
    home, deadline = routing.settings.home, time.monotonic() + timeout
    with open_store(home) as store:
        spool.absorb(home, store)
        open_runs.forget_killed(store)
    backlogs = [Backlog(routing, destination, patience=10) for destination in routing.destinations]
    while True:
        problems = {backlog.destination.name: backlog.send() for backlog in backlogs}
        if not any(problems.values()) or time.monotonic() + 1 > deadline:
            break
        time.sleep(1)
    with open_store(home) as store:
        unconfigured = "it is not among the configured destinations; configure it as the job had it"
        waiting = [
            Waiting(name, count, problems.get(name, unconfigured) or "they arrived just now")
            for name, count in outbox.waiting(store).items()
        ]
        return Report(
            sum(backlog.delivered for backlog in backlogs), waiting, outbox.rejections(store)
        )
