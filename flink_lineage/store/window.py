"""What every query over the index starts from: a span of time, and the names behind its keys."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta, timezone
from functools import cached_property
from typing import Any

import orjson

from flink_lineage.model.dataset import DatasetId
from flink_lineage.model.job import JobId
from flink_lineage.store.index import FOREVER, Store
from flink_lineage.store.log import as_time, microseconds
from flink_lineage.store.stored_events import StoredEvents

STALE_AFTER = timedelta(days=30)

BEGUN = "since <= :at"
IN_FORCE = f"{BEGUN} AND until > :since"
CHOSEN = "IN (SELECT value FROM json_each(:chosen))"


class Window:
    """The index at `at`, or at any time from `since` to `at`. None is the present."""

    def __init__(
        self,
        store: Store,
        at: datetime | None = None,
        since: datetime | None = None,
        *,
        by_the_clock: bool = True,
    ) -> None:
        """Unless `by_the_clock`, staleness is judged from the store's last event, not from now."""
        if any(time and not time.tzinfo for time in (at, since)):
            raise ValueError("a time needs its zone, such as tzinfo=timezone.utc")
        self.store, self.at, self.since = store, at, since
        end = microseconds(at) if at else FOREVER - 1
        self._times = {"at": end, "since": microseconds(since) if since else end}
        today = at or (datetime.now(timezone.utc) if by_the_clock else self.last_event_time())
        epoch = as_time(0)
        self._times["stale"] = microseconds(today or epoch) - microseconds(epoch + STALE_AFTER)
        self.stored = StoredEvents(store.log, end, *next(self._query("SELECT event FROM position")))

    def last_event_time(self) -> datetime | None:
        (time,) = next(
            self._query(
                f"""SELECT max(time) FROM (SELECT max(since) AS time FROM periods WHERE {BEGUN}
                UNION SELECT min(max(heard), :at) FROM runs WHERE started <= :at)"""
            )
        )
        return None if time is None else as_time(time)

    @cached_property
    def aliases(self) -> dict[DatasetId, DatasetId]:
        """For each further name of a dataset, the one that answers use."""
        rows = self._query("SELECT namespace, name, same FROM datasets WHERE same != id")
        return {DatasetId(namespace, name): self._datasets[key] for namespace, name, key in rows}

    def main_name(self, dataset: DatasetId) -> DatasetId:
        return self.aliases.get(dataset, dataset)

    def _query(self, sql: str, **values: object) -> Iterator[Any]:
        return self.store.index.execute(sql, self._times | values)

    @cached_property
    def _datasets(self) -> dict[int, DatasetId]:
        rows = self._query("SELECT id, namespace, name FROM datasets WHERE same = id")
        return {key: DatasetId(namespace, name) for key, namespace, name in rows}

    @cached_property
    def _jobs(self) -> dict[int, JobId]:
        rows = self._query("SELECT id, namespace, name FROM jobs")
        return {key: JobId(namespace, name) for key, namespace, name in rows}

    @cached_property
    def _dataset_keys(self) -> dict[DatasetId, int]:
        keys = {dataset: key for key, dataset in self._datasets.items()}
        return keys | {alias: keys[dataset] for alias, dataset in self.aliases.items()}

    @cached_property
    def _job_keys(self) -> dict[JobId, int]:
        return {job: key for key, job in self._jobs.items()}

    def _these_datasets(self, datasets: Iterable[DatasetId] | None) -> str:
        return _keys(self._dataset_keys, datasets)

    def _these_jobs(self, jobs: Iterable[JobId] | None) -> str:
        return _keys(self._job_keys, jobs)


def _keys(keys: dict[Any, int], chosen: Iterable[Any] | None) -> str:
    """A value for `CHOSEN`. None is all."""
    found = keys.values() if chosen is None else filter(None, map(keys.get, chosen))
    return orjson.dumps(list(found)).decode()
