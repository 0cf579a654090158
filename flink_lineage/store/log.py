"""The events themselves. All else in the store is derived from them."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone

from flink_lineage.events.decode import event_time
from flink_lineage.events.encode import to_text, with_time
from flink_lineage.events.facets import Json
from flink_lineage.guard import warn_once
from flink_lineage.model.run import LAST_STATES, after

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)

KEPT_HEARTBEATS = 10
"""How many of a run's delivered RUNNING events stay. Each repeats what START says."""
KEPT_UNDELIVERED_HEARTBEATS = 1_000


def microseconds(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1)


def as_time(time: int) -> datetime:
    return _EPOCH + timedelta(0, 0, time)


def add(store: sqlite3.Connection, document: Json, compact: bytes | None = None) -> int | None:
    """Store any producer's event, inside a transaction. None where it is there already.

    `compact` is the event as UTF-8 with sorted keys and no spaces, for a caller that has it.
    """
    text = compact.decode() if compact else to_text(document)
    if not compact:
        spelled = json.dumps(document, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        compact = spelled.encode(errors="surrogatepass")
    job = document.get("job") or {}
    cursor = store.execute(
        "INSERT OR IGNORE INTO events (digest, time, state, run_id, namespace, job, body)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        (
            hashlib.sha256(compact).digest()[:16],
            microseconds(event_time(document)),
            document.get("eventType"),
            (document.get("run") or {}).get("runId"),
            job.get("namespace"),
            job.get("name"),
            text,
        ),
    )
    return cursor.lastrowid if cursor.rowcount else None


def record(
    store: sqlite3.Connection,
    document: Json,
    destinations: Iterable[str],
    process: str | None = None,
    *,
    is_delivered: bool = False,
) -> None:
    """Store an event of ours and queue it, inside a transaction.

    A driver and a watcher can both follow one run, so this is where a second START and
    anything after the last event are left out. They can differ in their destinations too, so an
    event is also queued for those of the run's earlier ones.
    """
    run_id, state = document["run"]["runId"], document["eventType"]
    seen = {row[0] for row in store.execute("SELECT state FROM events WHERE run_id = ?", (run_id,))}
    ended = not seen.isdisjoint(LAST_STATES)
    if ("START" in seen if state == "START" else ended) or not (event := add(store, document)):
        return
    earlier = store.execute("SELECT destinations FROM open_runs WHERE run_id = ?", (run_id,))
    owed = sorted({*destinations, *(name for (names,) in earlier for name in json.loads(names))})
    if not is_delivered:
        rows = [(name, event) for name in owed]
        store.executemany("INSERT INTO outbox (destination, event) VALUES (?, ?)", rows)
    if ended or state in LAST_STATES:
        store.execute("DELETE FROM open_runs WHERE run_id = ?", (run_id,))
    else:
        store.execute(
            "REPLACE INTO open_runs (run_id, process, destinations) VALUES (?, ?, ?)",
            (run_id, process, json.dumps(owed)),
        )
    _prune_heartbeats(store, run_id)


def in_turn(store: sqlite3.Connection, document: Json) -> Json:
    """An event that was just made, timed after all that its run has. Call inside the transaction.

    A driver and a watcher each read the clock before they get the store's lock.
    """
    query = "SELECT max(time) FROM events WHERE run_id = ?"
    (newest,) = store.execute(query, (document["run"]["runId"],)).fetchone()
    if newest is None or document["eventType"] == "START":
        return document
    return with_time(document, after(as_time(newest), event_time(document)))


def _prune_heartbeats(store: sqlite3.Connection, run_id: str) -> None:
    superseded = """DELETE FROM events WHERE id IN (
        SELECT id FROM events WHERE run_id = ? AND state = 'RUNNING'
        ORDER BY time DESC LIMIT -1 OFFSET ?)"""
    delivered = " AND NOT EXISTS (SELECT 1 FROM outbox WHERE event = events.id)"
    store.execute(superseded + delivered, (run_id, KEPT_HEARTBEATS))
    if store.execute(superseded, (run_id, KEPT_UNDELIVERED_HEARTBEATS)).rowcount:
        warn_once(
            f"run {run_id} has {KEPT_UNDELIVERED_HEARTBEATS} undelivered RUNNING events; "
            "from now on each new one replaces the oldest"
        )


def latest(store: sqlite3.Connection, run_id: str) -> Json | None:
    row = store.execute(
        "SELECT body FROM events WHERE run_id = ? ORDER BY time DESC, id DESC LIMIT 1", (run_id,)
    ).fetchone()
    return json.loads(row[0]) if row else None
