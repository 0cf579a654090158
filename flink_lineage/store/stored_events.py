"""Reads the events themselves, for what the index does not hold."""

import dataclasses
import sqlite3
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import orjson

from flink_lineage.events import decode
from flink_lineage.events.facets import Json
from flink_lineage.model.dataset import DatasetId
from flink_lineage.model.job import JobId
from flink_lineage.model.run import Run


class StoredEvent(NamedTuple):
    digest: bytes
    text: bytes

    @property
    def dataset(self) -> DatasetId:
        """Of a DatasetEvent."""
        entity = orjson.loads(self.text)["dataset"]
        return DatasetId(entity["namespace"], entity["name"])


class StoredEvents:
    """Those up to the time `until` and the id `last`, which is as far as the index has got."""

    def __init__(self, log: sqlite3.Connection, until: int, last: int) -> None:
        self._log, self._until, self._last = log, until, last

    def oldest_first(
        self, is_wanted: Callable[[JobId | None, str | None], bool]
    ) -> Iterator[tuple[JobId | None, StoredEvent]]:
        """`is_wanted` is given each event's job and run id."""
        rows = self._log.execute(
            """SELECT id, run_id, namespace, job FROM events
            WHERE time <= ? AND id <= ? ORDER BY time, digest""",
            (self._until, self._last),
        )
        # Sorting the texts along with the ids would copy them all to a temporary file.
        query = "SELECT digest, CAST(body AS BLOB) FROM events WHERE id = ?"
        for event, run, namespace, name in rows:
            job = JobId(namespace, name) if name else None
            if is_wanted(job, run):
                yield job, StoredEvent(*self._log.execute(query, (event,)).fetchone())

    def about(self, dataset: DatasetId, time: int) -> Json | None:
        """The DatasetEvent of that time."""
        rows = self._log.execute(
            """SELECT digest, CAST(body AS BLOB) FROM events
            WHERE namespace IS NULL AND job IS NULL AND time = ?""",
            (time,),
        )
        events = map(StoredEvent._make, rows)
        return next((orjson.loads(e.text) for e in events if e.dataset == dataset), None)

    def run(self, run_id: str) -> Run:
        """All that the events of a run say about it."""
        facets: Json = {}
        run = Run(run_id)
        for (text,) in self._log.execute(
            """SELECT json_extract(body, '$.run.facets') FROM events
            WHERE run_id = ? AND time <= ? ORDER BY time, digest""",
            (run_id, self._until),
        ):
            facets |= orjson.loads(text or "{}")
            later = decode.run({"runId": run_id, "facets": facets})
            run = dataclasses.replace(later, progress=later.progress or run.progress)
        return run

    @cached_property
    def forgotten_runs(self) -> set[str]:
        """Nobody can say any more how they ended."""
        return {run for (run,) in self._log.execute("SELECT run_id FROM open_runs WHERE forgotten")}

    def undelivered(self) -> tuple[int, int]:
        waiting, rejected = self._log.execute(
            """SELECT count(DISTINCT iif(rejection IS NULL, event, NULL)),
                count(DISTINCT iif(rejection IS NULL, NULL, event)) FROM outbox"""
        ).fetchone()
        return waiting, rejected
