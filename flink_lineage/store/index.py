"""The index over the store's events, which whoever reads brings up to date.

It is a file of its own, so that building it never holds the lock that a job's driver needs, and
so that deleting it loses nothing.
"""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from flink_lineage.store import spool
from flink_lineage.store.database import StoreError, open_store, transaction

FILE_NAME = "index-2.db"
"""A change to the tables or their meaning takes a new number, which builds the index afresh."""

FOREVER = 2**62

Progress = Callable[[int, int], None]
"""Told how much is done, and how much there is."""

_BATCH = 5_000

# Times are microseconds since 1970. Ids depend on the order of arrival, so no answer shows them.
_TABLES = {
    "position": """(
        event INTEGER NOT NULL,  -- the last one indexed
        anchor INTEGER,  -- one that is never pruned: it tells this store from another
        digest BLOB)""",
    "unreadable": "(event INTEGER PRIMARY KEY)",
    "jobs": "(id INTEGER PRIMARY KEY, namespace TEXT, name TEXT, UNIQUE (namespace, name))",
    "datasets": """(
        id INTEGER PRIMARY KEY,
        namespace TEXT,
        name TEXT,
        same INTEGER,  -- the id by which the other tables know it, of one of its names
        usual TEXT,  -- as flink-lineage would spell it
        folder TEXT,  -- of files: `usual`, with a slash at the end
        UNIQUE (namespace, name))""",
    "patterns": "(dataset INTEGER PRIMARY KEY)",  # its name is a regular expression
    "overlaps": "(read INTEGER, other INTEGER, PRIMARY KEY (read, other)) WITHOUT ROWID",
    "shapes": "(id INTEGER PRIMARY KEY, digest BLOB UNIQUE, body BLOB)",
    "runs": """(
        id INTEGER PRIMARY KEY,
        job INTEGER,
        run_id TEXT,  -- NULL for a JobEvent
        started INTEGER,
        heard INTEGER,
        ended INTEGER,
        outcome TEXT,
        failure TEXT,
        version INTEGER,
        UNIQUE (job, run_id))""",
    "run_shapes": "(run INTEGER, shape INTEGER, time INTEGER, PRIMARY KEY (run, shape))",
    "versions": """(
        id INTEGER PRIMARY KEY,  -- the shape that all the events of a run add up to
        digest TEXT,
        producer TEXT,  -- of a DatasetEvent
        inputs INTEGER,
        outputs INTEGER,
        streaming INTEGER,
        owners TEXT,
        tags TEXT,
        code TEXT,
        gaps TEXT)""",
    "periods": """(
        job INTEGER,  -- NULL for a DatasetEvent
        version INTEGER,
        since INTEGER,
        until INTEGER)""",
    "mentions": """(
        version INTEGER,
        dataset INTEGER,
        named INTEGER,  -- the name that the event uses
        role TEXT,  -- reads, writes or describes
        leads_nowhere INTEGER,  -- it is read into no known output
        declared INTEGER,
        lifecycle TEXT,
        owners TEXT,  -- here and below, NULL where the event does not say
        tags TEXT,
        description TEXT,
        labels TEXT,  -- these two are what a search looks through
        column_names TEXT,
        layout TEXT,  -- of files and topics: the format and the names of the columns
        fields TEXT)""",
    "flows": """(
        version INTEGER,
        source INTEGER,
        target INTEGER,
        basis TEXT,  -- observed, declared or assumed
        traced INTEGER,
        columns TEXT)""",
}
_INDEXES = (
    "datasets (same)",
    "datasets (usual)",
    "datasets (folder) WHERE folder NOT NULL",
    "overlaps (other)",
    "runs (run_id)",
    "runs (started)",
    "runs (job, started, heard)",
    "mentions (lifecycle, dataset) WHERE lifecycle = 'DROP'",
    "periods (job)",
    "periods (version, since, until, job)",
    "mentions (dataset, version, named, role, declared, lifecycle, owners, tags, description)",
    "mentions (dataset, version) WHERE role = 'reads' AND leads_nowhere",
    "mentions (dataset, layout, version) WHERE layout NOT NULL",
    "mentions (dataset) WHERE tags != '[]'",
    "mentions (version, dataset, role)",
    "flows (source, target, version, basis, traced)",
    "flows (target, source, version, basis, traced)",
)


@dataclass(frozen=True)
class Store:
    log: sqlite3.Connection
    index: sqlite3.Connection


@contextlib.contextmanager
def open_indexed(home: Path, progress: Progress | None = None) -> Iterator[Store]:
    """The store with its index up to date. The index stands still until the block ends."""
    if home.is_dir() and not os.access(home, os.W_OK):
        raise StoreError(
            f"the store in {home} is read-only, and reading it keeps an index there: "
            "copy the folder, and set FLINK_LINEAGE_HOME to the copy"
        )
    with open_store(home) as log:
        spool.absorb(home, log)
        path = home / FILE_NAME
        try:
            index = sqlite3.connect(path, timeout=600, isolation_level=None)
            with contextlib.closing(index):
                _prepare(index)
                _catch_up(log, index, progress)
                index.execute("BEGIN")
                yield Store(log, index)
        except sqlite3.DatabaseError as error:
            raise StoreError(
                f"cannot read the store in {home}: {error}. "
                f"If {FILE_NAME} is damaged, delete it: it is rebuilt from the events"
            ) from error


def _prepare(index: sqlite3.Connection) -> None:
    with contextlib.suppress(sqlite3.OperationalError):  # it does not wait for locks
        index.execute("PRAGMA journal_mode = WAL")
    index.execute("PRAGMA synchronous = NORMAL")
    index.execute("PRAGMA cache_size = -48000")
    if index.execute("SELECT 1 FROM sqlite_master").fetchone():
        return
    with transaction(index):
        for table, columns in _TABLES.items():
            index.execute(f"CREATE TABLE IF NOT EXISTS {table} {columns}")
        for number, columns in enumerate(_INDEXES):
            index.execute(f"CREATE INDEX IF NOT EXISTS index_{number} ON {columns}")


def _position(log: sqlite3.Connection, index: sqlite3.Connection) -> int | None:
    """The last event indexed. None where the index is new, or was made from another store."""
    row = index.execute("SELECT event, anchor, digest FROM position").fetchone()
    if row is None or row[0] > _newest(log):
        return None
    event, anchor, digest = row
    found = log.execute("SELECT digest FROM events WHERE id = ?", (anchor,)).fetchone()
    return int(event) if anchor is None or found == (digest,) else None


def _newest(log: sqlite3.Connection) -> int:
    row = log.execute("SELECT seq FROM sqlite_sequence WHERE name = 'events'").fetchone()
    return int(row[0]) if row else 0


def _catch_up(
    log: sqlite3.Connection, index: sqlite3.Connection, progress: Progress | None
) -> None:
    newest, first = _newest(log), _position(log, index)
    if first is not None and first >= newest:
        return
    from flink_lineage.store.indexer import Indexer  # most readers find nothing to do

    done = -1
    while done < newest:
        with transaction(index):
            start = _position(log, index)  # another reader may have got further
            if start is None:
                for table in _TABLES:
                    index.execute(f"DELETE FROM {table}")
                start = 0
            done = max(start, min(start + _BATCH, newest))
            Indexer(index).add(
                log.execute(
                    "SELECT id, time, CAST(body AS BLOB) FROM events WHERE id > ? AND id <= ?",
                    (start, done),
                )
            )
            anchor = log.execute(
                "SELECT id, digest FROM events WHERE id <= ? AND state IS NOT 'RUNNING'"
                " ORDER BY id DESC LIMIT 1",
                (done,),
            ).fetchone()
            index.execute("DELETE FROM position")
            index.execute(
                "INSERT INTO position VALUES (?, ?, ?)", (done, *(anchor or (None, None)))
            )
        if progress and newest - (first or 0) > _BATCH:
            progress(done - (first or 0), newest - (first or 0))
