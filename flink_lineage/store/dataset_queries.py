"""What the index knows of datasets."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Any

import orjson

from flink_lineage.events.facets import Json
from flink_lineage.events.shape import voice
from flink_lineage.model.dataset import DatasetId, Field
from flink_lineage.model.job import JobId
from flink_lineage.store.records import DatasetRecord, tags_from
from flink_lineage.store.window import BEGUN, CHOSEN, Window

_MENTIONS = "mentions m CROSS JOIN periods USING (version) CROSS JOIN versions ON id = version"


class DatasetQueries(Window):
    """Each job and each producer has its own say on a dataset, so none wipes out another's tags."""

    def dataset_ids(self) -> list[DatasetId]:
        if not self.at:
            return sorted(self._datasets.values())
        sql = f"SELECT DISTINCT dataset FROM mentions JOIN periods USING (version) WHERE {BEGUN}"
        return sorted(self._datasets[key] for (key,) in self._query(sql))

    def datasets(self, datasets: Iterable[DatasetId] | None = None) -> list[DatasetRecord]:
        rows = self._query(
            f"""SELECT dataset, job, producer, named, role, until > :since, declared, lifecycle,
                m.owners, m.tags, description
            FROM {_MENTIONS} WHERE dataset {CHOSEN} AND {BEGUN}
            ORDER BY dataset, since, digest, role, m.rowid""",
            chosen=self._these_datasets(datasets),
        )
        records = itertools.starmap(self._dataset, itertools.groupby(rows, itemgetter(0)))
        return sorted(records, key=attrgetter("id"))

    def _dataset(self, key: int, mentions: Iterable[Any]) -> DatasetRecord:
        owners, tags = {}, {}
        writers: set[JobId] = set()
        readers: set[JobId] = set()
        description, only_declared, dropped = None, True, False
        for row in mentions:
            _, job, producer, named, role, in_force, declared, change, owned, tagged, text = row
            if owned:
                owners[job, producer, named, role] = owned
            if tagged:
                tags[job, producer, named, role] = tagged
            if job and in_force:
                (writers if role == "writes" else readers).add(self._jobs[job])
            if change or role == "writes":
                dropped = change == "DROP"
            if job and not declared:
                only_declared = False
            description = text or description
        dataset = self._datasets[key]
        return DatasetRecord(
            dataset,
            _owners(owners.values()),
            tags_from(tags.values()),
            description,
            tuple(sorted(writers)),
            tuple(sorted(readers)),
            declared=only_declared and bool(writers or readers),
            dropped=dropped,
            other_names=tuple(self._other_names.get(dataset, ())),
        )

    @cached_property
    def _other_names(self) -> dict[DatasetId, list[DatasetId]]:
        names = defaultdict(list)
        for alias in sorted(self.aliases):
            names[self.aliases[alias]].append(alias)
        return names

    def owners(self, datasets: Iterable[DatasetId]) -> dict[DatasetId, tuple[str, ...]]:
        rows = self._query(
            f"""SELECT dataset, job, producer, named, role, m.owners FROM {_MENTIONS}
            WHERE dataset {CHOSEN} AND {BEGUN} AND m.owners NOT NULL
            ORDER BY dataset, since, digest""",
            chosen=self._these_datasets(datasets),
        )
        return {
            self._datasets[key]: _owners({row[:-1]: row[-1] for row in group}.values())
            for key, group in itertools.groupby(rows, itemgetter(0))
        }

    def fields(
        self, datasets: Iterable[DatasetId] | None = None
    ) -> Iterator[tuple[DatasetId, tuple[Field, ...]]]:
        """Each dataset's columns as last written, then those that only others know of."""
        return ((dataset, _fields(rows)) for dataset, rows in self.field_rows(datasets))

    def field_rows(
        self, datasets: Iterable[DatasetId] | None = None
    ) -> Iterator[tuple[DatasetId, list[Any]]]:
        """As `fields`, but as lists of a name, a type, a description and nested lists."""
        rows = self._query(
            f"""SELECT dataset, job, producer, role, fields
            FROM {_MENTIONS}
            WHERE dataset {CHOSEN} AND {BEGUN} AND fields NOT NULL
            ORDER BY dataset, role = 'reads', since DESC, digest, m.rowid""",
            chosen=self._these_datasets(datasets),
        )
        for key, group in itertools.groupby(rows, itemgetter(0)):
            schemas: dict[object, str] = {}
            for _, *speaker, schema in group:
                schemas.setdefault(tuple(speaker), schema)
            fields: dict[str, Any] = {}
            for schema in dict.fromkeys(schemas.values()):
                for field in orjson.loads(schema):
                    fields.setdefault(field[0], field)
            yield self._datasets[key], list(fields.values())

    def datasets_labelled(self, text: str) -> list[DatasetId]:
        """Those that ever had `text` in an owner or a tag."""
        return self._mentioning("labels", text)

    def datasets_with_column(self, text: str) -> list[DatasetId]:
        """Those that ever had `text` in the name of a column or a nested field."""
        return self._mentioning("column_names", text)

    def _mentioning(self, words: str, text: str) -> list[DatasetId]:
        sql = f"SELECT DISTINCT dataset FROM mentions WHERE instr({words}, :text)"
        return sorted(self._datasets[key] for (key,) in self._query(sql, text=text.casefold()))

    def tagged_datasets(self) -> list[DatasetRecord]:
        rows = self._query("SELECT DISTINCT dataset FROM mentions WHERE tags != '[]'")
        return [d for d in self.datasets(self._datasets[key] for (key,) in rows) if d.tags]

    def last_said(self, dataset: DatasetId, producer: str) -> Json | None:
        """The latest DatasetEvent from `producer` under this very name."""
        times = self._query(
            f"""SELECT since FROM {_MENTIONS} WHERE dataset {CHOSEN} AND producer = :voice
            AND named = (SELECT id FROM datasets WHERE namespace = :namespace AND name = :name)
            ORDER BY since DESC LIMIT 1""",
            chosen=self._these_datasets([dataset]),
            voice=voice(producer),
            **dataset._asdict(),
        )
        return next((self.stored.about(dataset, time) for (time,) in times), None)

    def dropped_datasets(self, datasets: Collection[DatasetId]) -> list[DatasetId]:
        rows = self._query("SELECT dataset FROM mentions WHERE lifecycle = 'DROP'")
        ever = {self._datasets[key] for (key,) in rows}.intersection(datasets)
        return [dataset.id for dataset in self.datasets(ever) if dataset.dropped]


def _owners(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({name for text in texts if text != "[]" for name in orjson.loads(text)}))


def _fields(fields: Iterable[Any]) -> tuple[Field, ...]:
    return tuple(
        Field(name, kind, text, _fields(nested) if nested else ())
        for name, kind, text, nested in fields
    )
