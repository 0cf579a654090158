"""Gives each dataset one key in the index, under however many names it is reported."""

import re
import sqlite3

from flink_lineage.connectors.files import file_dataset
from flink_lineage.model.dataset import DatasetId
from flink_lineage.store.overlaps import find_overlaps

_FILE_SYSTEM = re.compile(r"(file|hdfs|dbfs|s3[anp]?|gc?s|abfss?|wasbs?|oss|cosn?|obs)(:|\Z)")
_STREAM = re.compile(r"(kafka|kinesis|pulsar)(:|\Z)")


def is_path(dataset: DatasetId) -> bool:
    return bool(_FILE_SYSTEM.match(dataset.namespace))


def has_own_schema(dataset: DatasetId) -> bool:
    """A database names its columns. For files and topics, each job does so for itself."""
    return not (is_path(dataset) or _STREAM.match(dataset.namespace))


class DatasetKeys:
    """Names that are joined stay joined, so the order in which they come changes nothing."""

    def __init__(self, index: sqlite3.Connection) -> None:
        self._index = index
        self._keys: dict[DatasetId, int] = {}
        self._has_changed = False

    def own(self, dataset: DatasetId) -> int:
        """The key of this very name."""
        if dataset not in self._keys:
            query = "SELECT id FROM datasets WHERE namespace = ? AND name = ?"
            row = self._index.execute(query, dataset).fetchone()
            self._keys[dataset] = row[0] if row else self._add(dataset)
        return self._keys[dataset]

    def shared(self, dataset: DatasetId) -> int:
        """The key under which all its names are filed."""
        return self._main(self.own(dataset))[0]

    def join(self, one: DatasetId, other: DatasetId) -> None:
        self._join(self.own(one), self.own(other))

    def add_pattern(self, dataset: DatasetId) -> None:
        self._index.execute("INSERT OR IGNORE INTO patterns VALUES (?)", (self.own(dataset),))
        self._has_changed = True

    def settle_overlaps(self) -> None:
        if self._has_changed:
            find_overlaps(self._index)

    def _add(self, dataset: DatasetId) -> int:
        usual = _usual_spelling(dataset)
        folder = f"{str(usual).rstrip('/')}/" if is_path(dataset) else None
        (key,) = self._index.execute(
            """INSERT INTO datasets SELECT next, ?, ?, next, ?, ?
            FROM (SELECT coalesce(max(id), 0) + 1 AS next FROM datasets) RETURNING id""",
            (*dataset, str(usual), folder),
        ).fetchone()
        self._has_changed = True
        query = "SELECT id FROM datasets WHERE usual = ? AND id != ? LIMIT 1"
        for (other,) in self._index.execute(query, (str(usual), key)).fetchall():
            self._join(key, other)
        return int(key)

    def _main(self, key: int) -> tuple[int, DatasetId]:
        main, *name = self._index.execute(
            """SELECT id, namespace, name FROM datasets
            WHERE id = (SELECT same FROM datasets WHERE id = ?)""",
            (key,),
        ).fetchone()
        return main, DatasetId(*name)

    def _join(self, *keys: int) -> None:
        (kept, _), (given_up, _) = sorted(map(self._main, keys), key=lambda main: _rank(main[1]))
        if kept != given_up:
            self._has_changed = True
            for table, column in (
                *(("datasets", "same"), ("mentions", "dataset")),
                *(("flows", "source"), ("flows", "target")),
            ):
                update = f"UPDATE {table} SET {column} = ? WHERE {column} = ?"
                self._index.execute(update, (kept, given_up))


def _rank(dataset: DatasetId) -> tuple[bool, bool, DatasetId]:
    """A table goes by its location, as OpenLineage's naming rules have it."""
    return _usual_spelling(dataset) != dataset, not is_path(dataset), dataset


def _usual_spelling(dataset: DatasetId) -> DatasetId:
    """Producers differ over s3a and s3, slashes, and whether to name PostgreSQL's public schema."""
    namespace, name = dataset
    if is_path(dataset):
        # With a file at its end, a partition such as day=1 is not folded into its table.
        root = f"{namespace}{'' if ':' in namespace else ':'}"
        usual = file_dataset(f"{root}/{name.lstrip('/')}/_", "/")
        return DatasetId(usual.namespace, usual.name.removesuffix("_").rstrip("/") or "/")
    if namespace.startswith("postgres://") and name.count(".") == 1:
        return DatasetId(namespace, name.replace(".", ".public."))
    return dataset
