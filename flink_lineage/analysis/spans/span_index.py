"""An SQLite index over spans. It is only a cache: delete it, and it is built again."""

import contextlib
import hashlib
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from flink_lineage.analysis.spans import span_sources
from flink_lineage.analysis.spans.span_lines import Unreadable, parse_line
from flink_lineage.analysis.spans.span_sources import Source, SourceError
from flink_lineage.span_format.destinations import FOLDER, Topic
from flink_lineage.span_format.records import Counts, Span
from flink_lineage.store.database import transaction

BUCKETS_MS = (0.01, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1_000, 10_000)

_LAYOUT = 2
_UNUSED_SECONDS = 7 * 86_400
# A span's row is narrow, so that a million can be scanned in a blink.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS sources (
    id INTEGER PRIMARY KEY, name TEXT UNIQUE, mark TEXT,
    position INTEGER DEFAULT 0, skipped INTEGER DEFAULT 0, repeats INTEGER DEFAULT 0);
CREATE TABLE IF NOT EXISTS spans (
    row INTEGER PRIMARY KEY, trace TEXT, id TEXT, source INTEGER, site INTEGER, outcome TEXT,
    time REAL, took REAL, emitted INTEGER, is_record INTEGER, UNIQUE (trace, id));
CREATE INDEX IF NOT EXISTS spans_by_time ON spans (time);
CREATE TABLE IF NOT EXISTS bodies (row INTEGER PRIMARY KEY, body BLOB);
CREATE TABLE IF NOT EXISTS firings (
    pane TEXT, trace TEXT, source INTEGER, PRIMARY KEY (pane, trace)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS incomplete (
    trace TEXT, name TEXT, source INTEGER, PRIMARY KEY (trace, name)) WITHOUT ROWID;
-- These hold no trace of a record's contents, and outlive the files that they came from.
CREATE TABLE IF NOT EXISTS sites (
    site INTEGER PRIMARY KEY, run TEXT, operator TEXT, job TEXT, name TEXT, function TEXT,
    secret TEXT, latest REAL, relayed INTEGER, UNIQUE (run, operator));
CREATE TABLE IF NOT EXISTS counts (
    run TEXT, operator TEXT, subtask INTEGER, attempt INTEGER, time REAL, body BLOB,
    PRIMARY KEY (run, operator, subtask, attempt));
CREATE TABLE IF NOT EXISTS latency (
    job TEXT, operator TEXT, name TEXT, bucket INTEGER, count INTEGER, total REAL,
    time REAL, trace TEXT, took REAL,  -- of the latest span
    PRIMARY KEY (job, operator, name, bucket));
"""
_ADD_SITE = """
INSERT INTO sites VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (run, operator)
DO UPDATE SET latest = max(latest, excluded.latest), relayed = relayed AND excluded.relayed"""
_ADD_LATENCY = f"""
INSERT INTO latency SELECT job, operator, name, bucket, count, total, time, trace, took FROM (
    SELECT site, CASE {" ".join(f"WHEN took <= {ms} THEN {n}" for n, ms in enumerate(BUCKETS_MS))}
    ELSE {len(BUCKETS_MS)} END AS bucket, count(*) AS count, sum(took) AS total,
    max(time) AS time, trace, took FROM spans WHERE row > ? AND took IS NOT NULL GROUP BY 1, 2
) JOIN sites USING (site) WHERE true ORDER BY time
ON CONFLICT DO UPDATE SET count = count + excluded.count, total = total + excluded.total,
time = excluded.time, trace = excluded.trace, took = excluded.took"""
# The copy that went to a log has no values.
_KEEP_LONGER = """
UPDATE bodies SET body = ?3 WHERE length(body) < length(?3)
AND row = (SELECT row FROM spans WHERE trace = ?1 AND id = ?2)"""


class SpanIndex:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.skipped = 0
        """Lines that are torn, damaged, or in a newer format."""

    def query(self, sql: str, *values: object) -> list[Any]:
        return self._database.execute(sql, values).fetchall()

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.query(sql, *values)]

    def update(self, locations: Sequence[Path | Topic], kafka: Mapping[str, str]) -> None:
        with transaction(self._database), contextlib.ExitStack() as stack:
            sources = {
                source.name: source
                for location in locations
                for source in stack.enter_context(span_sources.opened(location, kafka))
            }
            self._forget_all_but(sources)
            for source in sources.values():
                with contextlib.suppress(FileNotFoundError):  # rotated away
                    self._catch_up(source)
            self.skipped += sum(self.column("SELECT skipped FROM sources"))

    def _forget_all_but(self, sources: Mapping[str, Source]) -> None:
        """What is deleted or overwritten leaves the index too."""
        gone = []
        for number, name, position, mark in self.query(
            "SELECT id, name, position, mark FROM sources"
        ):
            with contextlib.suppress(FileNotFoundError):
                if name in sources and (not position or sources[name].mark(position) == mark):
                    continue
            gone.append(str(number))
        if not gone:
            return
        among = f"({', '.join(gone)})"
        self.query(
            f"DELETE FROM bodies WHERE row IN (SELECT row FROM spans WHERE source IN {among})"
        )
        for table in "spans", "firings", "incomplete":
            self.query(f"DELETE FROM {table} WHERE source IN {among}")
        self.query(f"DELETE FROM sources WHERE id IN {among}")
        # A source that repeated those spans is now their only one, and is read again.
        self.query("UPDATE sources SET position = 0, skipped = 0 WHERE repeats")

    def _catch_up(self, source: Source) -> None:
        self.query("INSERT OR IGNORE INTO sources (name) VALUES (?)", source.name)
        ((number, start),) = self.query(
            "SELECT id, position FROM sources WHERE name = ?", source.name
        )
        move = "UPDATE sources SET position = ?, mark = ?, skipped = skipped + ? WHERE id = ?"
        for lines, position in source.read(start):
            skipped = self._add(lines, number, source.only_spans)
            if position is None:
                self.skipped += skipped
            else:
                self.query(move, position, source.mark(position), skipped, number)

    def _add(self, lines: list[bytes], source: int, only_spans: bool) -> int:
        """Gives the number of lines that it could not read."""
        found, skipped = [], 0
        for line in lines:
            try:
                if parsed := parse_line(line):
                    found.append(parsed)
                else:
                    skipped += only_spans and bool(line.strip())
            except Unreadable:
                skipped += 1
        sites = self._add_sites([place for place, _ in found])
        self._add_spans([(s, body) for s, body in found if isinstance(s, Span)], sites, source)
        self._add_counts([(c, body) for c, body in found if isinstance(c, Counts)], source)
        return skipped

    def _add_sites(self, places: list[Span | Counts]) -> dict[tuple[str, str], int]:
        places.sort(key=lambda place: place.time)
        direct = {(p.run, p.operator) for p in places if not (type(p) is Span and p.relayed)}
        sites = {}
        for key, p in {(place.run, place.operator): place for place in places}.items():
            self.query(
                _ADD_SITE, *key, p.job, p.name, p.function, p.secret, p.time, key not in direct
            )
            (sites[key],) = self.column(
                "SELECT site FROM sites WHERE (run, operator) = (?, ?)", *key
            )
        return sites

    def _add_spans(
        self, spans: list[tuple[Span, bytes]], sites: Mapping[tuple[str, str], int], source: int
    ) -> None:
        many = self._database.executemany
        (newest,) = self.column("SELECT coalesce(max(row), 0) FROM spans")
        rows = [
            (
                *(row, s.trace, s.id, source, sites[s.run, s.operator], s.outcome),
                *(s.time, s.took_ms, s.emitted, s.trigger == "record"),
            )
            for row, (s, _) in enumerate(spans, newest + 1)
        ]
        added = many("INSERT OR IGNORE INTO spans VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        bodies = [(row, body) for row, (_, body) in enumerate(spans, newest + 1)]
        if has_repeats := 0 <= added.rowcount < len(spans):
            new = set(self.column("SELECT row FROM spans WHERE row > ?", newest))
            bodies = [(row, body) for row, body in bodies if row in new]
        many("INSERT INTO bodies VALUES (?, ?)", bodies)
        if has_repeats:
            self.query("UPDATE sources SET repeats = 1 WHERE id = ?", source)
            many(_KEEP_LONGER, [(s.trace, s.id, body) for s, body in spans])
        self.query(_ADD_LATENCY, newest)
        many(
            "INSERT OR IGNORE INTO firings VALUES (?, ?, ?)",
            [(pane, s.trace, source) for s, _ in spans if s.shared for pane in s.releases],
        )

    def _add_counts(self, counts: list[tuple[Counts, bytes]], source: int) -> None:
        self._database.executemany(
            "INSERT INTO counts VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
            " SET time = excluded.time, body = excluded.body WHERE excluded.time >= time",
            [(c.run, c.operator, c.subtask, c.attempt, c.time, body) for c, body in counts],
        )
        self._database.executemany(
            "INSERT OR IGNORE INTO incomplete VALUES (?, ?, ?)",
            [(trace, c.name, source) for c, _ in counts for trace in c.incomplete],
        )


@contextlib.contextmanager
def open_spans(
    home: Path, locations: Sequence[Path | Topic] = (), kafka: Mapping[str, str] | None = None
) -> Iterator[SpanIndex]:
    """The spans in `locations`, by default those in `home`, with their index up to date."""
    name = hashlib.sha256(repr(sorted(map(str, locations))).encode()).hexdigest()[:12]
    path = home / "span-index" / f"{_LAYOUT}-{name}.db"
    try:
        for folder in home, path.parent, home / FOLDER:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(0o600)
        _delete_unused(path.parent)
        with contextlib.closing(sqlite3.connect(path, 600, isolation_level=None)) as database:
            database.executescript(
                f"PRAGMA page_size = 16384; PRAGMA cache_size = -200000; {_SCHEMA}"
            )
            index = SpanIndex(database)
            index.update(locations or [home / FOLDER], kafka or {})
            yield index
    except (OSError, sqlite3.DatabaseError) as error:
        reason = getattr(error, "strerror", None) or error
        raise SourceError(
            f"cannot use the span index {path}: {reason}; it can be deleted"
        ) from None


def _delete_unused(folder: Path) -> None:
    """Each set of places has an index, which would otherwise keep their spans for ever."""
    for path in folder.glob("*.db"):
        with contextlib.suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > _UNUSED_SECONDS:
                path.unlink()
