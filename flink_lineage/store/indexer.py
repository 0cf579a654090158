"""Events → rows of the index. The rows mean the same in whatever order the events come."""

import hashlib
import sqlite3
from collections.abc import Container, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
import orjson

from flink_lineage.events import decode
from flink_lineage.events.facets import Json
from flink_lineage.events.shape import merge, shape_of
from flink_lineage.model.dataset import Dataset, DatasetId, Field, Tag
from flink_lineage.model.job import Job
from flink_lineage.model.run import LAST_STATES
from flink_lineage.store.aliases import DatasetKeys, has_own_schema
from flink_lineage.store.index import FOREVER
from flink_lineage.store.links import links_of
from flink_lineage.store.records import with_nested

_NULL = msgspec.Raw(b"null")


class _Parts(msgspec.Struct, rename="camel"):
    """An event, with the bulk of it unparsed: most events repeat that of an earlier one."""

    event_type: str | None = None
    run: Json | None = None
    producer: msgspec.Raw = _NULL
    job: msgspec.Raw = _NULL
    dataset: msgspec.Raw = _NULL
    inputs: msgspec.Raw = _NULL
    outputs: msgspec.Raw = _NULL


_split = msgspec.json.Decoder(_Parts).decode


class Indexer:
    """Adds one batch of events, inside a transaction."""

    def __init__(self, index: sqlite3.Connection) -> None:
        self._index = index
        self._runs: set[int] = set()
        self._jobs: set[int] = set()
        self._datasets = DatasetKeys(index)
        self._subjects: dict[bytes, tuple[int | None, int]] = {}

    def add(self, events: Iterable[tuple[int, int, bytes]]) -> None:
        for event, time, body in events:
            try:
                self._add_event(body, time)
            except (msgspec.DecodeError, ValueError, LookupError, TypeError, AttributeError):
                # One event that cannot be read must not hide all the others.
                self._index.execute("INSERT INTO unreadable VALUES (?)", (event,))
        for run in self._runs:
            self._settle_version(run)
        for job in self._jobs:
            self._settle_periods(job)
        self._datasets.settle_overlaps()

    def _add_event(self, body: bytes, time: int) -> None:
        event = _split(body)
        job, shape = self._subject(event, body)
        if job is None:
            self._insert("periods", None, shape, time, FOREVER)
            return
        (run,) = self._index.execute(
            """INSERT INTO runs (job, run_id, started, heard) VALUES (?1, ?2, ?3, ?3)
            ON CONFLICT (job, run_id)
            DO UPDATE SET started = min(started, ?3), heard = max(heard, ?3)
            RETURNING id""",
            (job, (event.run or {}).get("runId"), time),
        ).fetchone()
        self._index.execute(
            "INSERT INTO run_shapes VALUES (?1, ?2, ?3)"
            " ON CONFLICT (run, shape) DO UPDATE SET time = max(time, ?3)",
            (run, shape, time),
        )
        self._runs.add(run)
        self._jobs.add(job)
        if event.run and event.event_type in LAST_STATES:
            failure = decode.failure(event.run)
            # Where a producer ends a run twice, FAIL outranks COMPLETE, as in the alphabet.
            self._index.execute(
                """UPDATE runs SET outcome = ?1, ended = ?2, failure = ?3 WHERE id = ?4
                AND (outcome IS NULL OR (outcome, ended, failure) < (?1, ?2, ?3))""",
                (event.event_type, time, str(failure or ""), run),
            )

    def _subject(self, event: _Parts, body: bytes) -> tuple[int | None, int]:
        """The keys of an event's job, unless it is a DatasetEvent, and of its shape."""
        bulk = b",".join((event.producer, event.job, event.dataset, event.inputs, event.outputs))
        digest = hashlib.sha256(bulk).digest()
        if digest not in self._subjects:
            shape = shape_of(orjson.loads(body))
            version = self._version(shape)
            self._subjects[digest] = self._job(shape["job"]) if "job" in shape else None, version
        return self._subjects[digest]

    def _settle_version(self, run: int) -> None:
        shapes = self._index.execute(
            """SELECT shape FROM run_shapes JOIN versions ON id = shape
            WHERE run = ? ORDER BY time, digest""",
            (run,),
        ).fetchall()
        (version,) = shapes[0]
        if len(shapes) > 1:
            query = "SELECT body FROM shapes WHERE id = ?"
            bodies = [self._index.execute(query, shape).fetchone()[0] for shape in shapes]
            version = self._version(merge([orjson.loads(body) for body in bodies]))
        self._index.execute("UPDATE runs SET version = ? WHERE id = ?", (version, run))

    def _settle_periods(self, job: int) -> None:
        runs = self._index.execute(
            """SELECT version, started, heard, outcome, inputs, outputs
            FROM runs JOIN versions ON versions.id = version
            WHERE job = ? ORDER BY started, digest""",
            (job,),
        )
        periods = list(_periods(map(_Run._make, runs)))
        self._index.execute("DELETE FROM periods WHERE job = ?", (job,))
        for period in periods:
            self._insert("periods", job, *period)

    def _version(self, shape: Json) -> int:
        body = orjson.dumps(shape, option=orjson.OPT_SORT_KEYS)
        digest = hashlib.sha256(body).digest()[:16]
        row = self._index.execute("SELECT id FROM shapes WHERE digest = ?", (digest,)).fetchone()
        return int(row[0]) if row else self._add_version(shape, body, digest)

    def _add_version(self, shape: Json, body: bytes, digest: bytes) -> int:
        subject = decode.job(shape) if "job" in shape else decode.dataset(shape["dataset"])
        for entity in shape["inputs"] + shape["outputs"] if "job" in shape else [shape["dataset"]]:
            for other in decode.symlinks(entity):
                self._datasets.join(DatasetId(entity["namespace"], entity["name"]), other)
        version = self._insert("shapes", None, digest, body)
        if isinstance(subject, Dataset):
            self._index.execute(
                "INSERT INTO versions (id, digest, producer) VALUES (?, ?, ?)",
                (version, digest.hex(), shape["producer"]),
            )
            self._mention(version, subject, "describes", shape["dataset"]["facets"])
        else:
            self._add_job(version, digest, subject, decode.names_its_flows(shape))
        return version

    def _add_job(self, version: int, digest: bytes, job: Job, names_its_flows: bool) -> None:
        self._insert(
            "versions",
            *(version, digest.hex(), None, len(job.inputs), len(job.outputs), job.streaming),
            _json(job.annotations.owners),
            _tags(job.annotations.tags),
            _json(job.source_code),
            _json([(g.kind, g.message, g.operator, g.dataset) for g in job.gaps]),
        )
        links = list(links_of(job, names_its_flows=names_its_flows))
        sources, targets = {k.source: None for k in links}, {k.target: None for k in links}
        for role, given, linked in ("reads", job.inputs, sources), ("writes", job.outputs, targets):
            datasets = {name: Dataset(name) for name in linked} | {one.id: one for one in given}
            for dataset in datasets.values():
                self._mention(version, dataset, role, ("ownership", "tags"), dataset.id in linked)
        for gap in job.gaps:
            if gap.kind in ("topic_pattern", "table_pattern") and gap.dataset in sources:
                self._datasets.add_pattern(gap.dataset)
        # Only now, since a new name can move a dataset to another key.
        key = {name: self._datasets.shared(name) for name in sources | targets}
        for source, target, _, basis, _, edges in links:
            columns = None if edges is None else _json(edges)
            self._insert("flows", version, key[source], key[target], basis, bool(columns), columns)

    def _mention(
        self, version: int, dataset: Dataset, role: str, said: Container[str], linked: bool = False
    ) -> None:
        notes, names = dataset.annotations, [field.name for field in dataset.fields]
        labels = [*notes.owners, *(f"{tag.key}={tag.value}" for tag in notes.tags)]
        self._insert(
            "mentions",
            *(version, self._datasets.shared(dataset.id), self._datasets.own(dataset.id)),
            *(role, not linked, dataset.declared, dataset.lifecycle),
            _json(notes.owners) if "ownership" in said else None,
            _tags(notes.tags) if "tags" in said else None,
            notes.description,
            "\n".join(labels).casefold(),
            "\n".join(name for name, _ in with_nested(dataset.fields)).casefold(),
            _json((dataset.format, names)) if names and not has_own_schema(dataset.id) else None,
            _json(_fields(dataset.fields)) if names else None,
        )

    def _job(self, entity: Json) -> int:
        name = entity["namespace"], entity["name"]
        query = "SELECT id FROM jobs WHERE namespace = ? AND name = ?"
        row = self._index.execute(query, name).fetchone()
        return int(row[0]) if row else self._insert("jobs", None, *name)

    def _insert(self, table: str, *row: object) -> int:
        marks = ",".join("?" * len(row))
        return self._index.execute(f"INSERT INTO {table} VALUES ({marks})", row).lastrowid or 0


class _Run(NamedTuple):
    version: int
    started: int
    heard: int
    outcome: str | None
    inputs: int
    outputs: int


def _periods(runs: Iterable[_Run]) -> Iterator[tuple[int, int, int]]:
    """When each version of a job was in force: until the next one began and its own runs ended."""
    stretch: list[_Run] = []
    for run in runs:
        if stretch and run.version != stretch[0].version:
            # A run that has not yet named its outputs, or failed first, retires nothing.
            telling = run.outputs or (run.inputs and run.outcome == "COMPLETE")
            if stretch[0].outputs and not telling:
                continue
            outlasting = [old for old in stretch if old.heard > run.started]
            ends = [old.heard if old.outcome else FOREVER for old in outlasting]
            yield stretch[0].version, stretch[0].started, max(ends, default=run.started)
            stretch = []
        stretch.append(run)
    yield stretch[0].version, stretch[0].started, FOREVER


def _json(value: object) -> str:
    return orjson.dumps(value, default=list).decode()


def _tags(tags: Iterable[Tag]) -> str:
    return _json([(tag.key, tag.value, tag.column) for tag in tags])


def _fields(fields: Iterable[Field]) -> list[Any]:
    return [(field.name, field.type, field.description, _fields(field.fields)) for field in fields]
