"""Which events each destination has yet to take."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from flink_lineage.events.facets import Json
from flink_lineage.store.database import transaction


class Queued(NamedTuple):
    time: int
    event: int
    run_id: str


@dataclass(frozen=True)
class Rejection:
    destination: str
    job: str
    run_id: str
    state: str
    reason: str


def queued(store: sqlite3.Connection, destination: str) -> list[Queued]:
    rows = store.execute(
        "SELECT time, id, run_id FROM outbox JOIN events ON id = event"
        " WHERE destination = ? AND rejection IS NULL ORDER BY time, id",
        (destination,),
    )
    return [Queued(*row) for row in rows]


def document(store: sqlite3.Connection, event: int) -> Json | None:
    row = store.execute("SELECT body FROM events WHERE id = ?", (event,)).fetchone()
    return json.loads(row[0]) if row else None


def settle(store: sqlite3.Connection, destination: str, answers: Mapping[int, str | None]) -> None:
    """Note each event as delivered (None) or as rejected for a reason."""
    with transaction(store):
        for event, reason in answers.items():
            change = "UPDATE outbox SET rejection = :reason" if reason else "DELETE FROM outbox"
            store.execute(
                f"{change} WHERE destination = :destination AND event = :event",
                {"reason": reason, "destination": destination, "event": event},
            )


def waiting(store: sqlite3.Connection) -> dict[str, int]:
    """How many events wait for each destination, not counting those that it rejected."""
    query = "SELECT destination, count(*) FROM outbox WHERE rejection IS NULL GROUP BY 1"
    return dict(store.execute(query))


def rejections(store: sqlite3.Connection) -> list[Rejection]:
    rows = store.execute(
        "SELECT destination, job, run_id, state, rejection FROM outbox JOIN events ON id = event"
        " WHERE rejection IS NOT NULL ORDER BY time"
    )
    return [Rejection(*row) for row in rows]


def retry_rejected(store: sqlite3.Connection, destinations: Iterable[str]) -> None:
    """Queue them again, and what followed in their runs, so that each run ends as it should."""
    with transaction(store):
        store.executemany(
            """REPLACE INTO outbox (destination, event)
            SELECT DISTINCT destination, later.id FROM outbox
            JOIN events rejected ON rejected.id = event
            JOIN events later ON later.run_id = rejected.run_id AND later.time >= rejected.time
            WHERE destination = ? AND rejection IS NOT NULL""",
            [(destination,) for destination in destinations],
        )


def discard(store: sqlite3.Connection, destination: str) -> int:
    """Give up on all that `destination` has not taken. The events stay in the store."""
    store.execute(
        "UPDATE open_runs SET destinations ="
        " (SELECT json_group_array(value) FROM json_each(destinations) WHERE value != ?)",
        (destination,),
    )
    return store.execute("DELETE FROM outbox WHERE destination = ?", (destination,)).rowcount
