"""Opens the store's SQLite file, and knows its format."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

FILE_NAME = "lineage.db"

_FORMAT_1 = (
    """CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        digest BLOB NOT NULL UNIQUE,
        time INTEGER NOT NULL,  -- microseconds since 1970
        state TEXT,
        run_id TEXT,
        namespace TEXT,  -- the job's; NULL for a DatasetEvent
        job TEXT,
        body TEXT NOT NULL
    )""",
    "CREATE INDEX events_of_run ON events (run_id, time)",
    "CREATE INDEX events_of_job ON events (namespace, job, time)",
    """CREATE TABLE outbox (
        destination TEXT NOT NULL,
        event INTEGER NOT NULL REFERENCES events ON DELETE CASCADE,
        rejection TEXT,  -- the server's reason, once it has refused the event
        PRIMARY KEY (destination, event)
    ) WITHOUT ROWID""",
    "CREATE INDEX outbox_of_event ON outbox (event)",
    """CREATE TABLE open_runs (
        run_id TEXT PRIMARY KEY,
        process TEXT,  -- host:pid, where the cluster is embedded
        forgotten INTEGER NOT NULL DEFAULT 0  -- nobody can say any more how it ended
    ) WITHOUT ROWID""",
)
_FORMAT_2 = (
    # As JSON. Whoever closes a run owes its last event to all who had its first.
    "ALTER TABLE open_runs ADD COLUMN destinations TEXT NOT NULL DEFAULT '[]'",
)
_MIGRATIONS = (_FORMAT_1, _FORMAT_2)
FORMAT_VERSION = len(_MIGRATIONS)


class StoreError(Exception):
    """The store cannot be used. The message names the file and the cause."""


@contextlib.contextmanager
def open_store(home: Path, *, timeout: float = 30) -> Iterator[sqlite3.Connection]:
    """Open the store in `home`, creating it if need be. `timeout` bounds each wait for a lock."""
    path = home / FILE_NAME
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        connection = sqlite3.connect(path, timeout=timeout, isolation_level=None)
    except (OSError, sqlite3.Error) as error:
        raise StoreError(f"cannot open the store {path}: {_reason(error)}") from error
    try:
        with contextlib.closing(connection):
            _prepare(connection, path)
            yield connection
    except sqlite3.DatabaseError as error:
        raise StoreError(f"cannot use the store {path}: {error}") from error


@contextlib.contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    # IMMEDIATE waits for other writers. A deferred transaction would fail on meeting one.
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        yield


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    if _version(connection) < FORMAT_VERSION:
        connection.execute("PRAGMA page_size = 16384")  # an event takes several of the usual size
        with transaction(connection):  # another process may have come first
            for earlier in range(_version(connection), FORMAT_VERSION):
                for statement in _MIGRATIONS[earlier]:
                    connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {earlier + 1}")
    if (version := _version(connection)) > FORMAT_VERSION:
        raise StoreError(
            f"the store {path} has format {version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade flink-lineage"
        )
    # Switching to WAL does not wait for locks, so it can fail; the next opener tries again.
    with contextlib.suppress(sqlite3.OperationalError):
        connection.execute("PRAGMA journal_mode = WAL")


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
