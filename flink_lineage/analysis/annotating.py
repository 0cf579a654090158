"""Tags, owners and descriptions that people give outside job code, as DatasetEvents."""

import fnmatch
import glob
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from flink_lineage.analysis.impact import check_column
from flink_lineage.analysis.names import NameNotFound, resolve
from flink_lineage.analysis.sheet import Row, read_rows
from flink_lineage.analysis.walk import Place
from flink_lineage.events import decode, facets
from flink_lineage.events.check import BadEvent
from flink_lineage.events.facets import Json, facet, known
from flink_lineage.model.dataset import Annotations, DatasetId, Tag
from flink_lineage.store.records import with_nested
from flink_lineage.store.snapshot import Snapshot

_PRODUCER = f"{facets.PRODUCER}#import"


class Annotator:
    """Rows add to what was said before, so that a file of owners cannot wipe out one of tags."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._recorded = snapshot, snapshot.dataset_ids()
        self._by_name = defaultdict(list)
        for one in self._recorded:
            for name in {one.name, str(one)}:
                self._by_name[name].append(one)
        self._earlier: dict[DatasetId, Json | None] = {}
        self._notes: dict[DatasetId, Annotations] = {}
        self.places: dict[Place, None] = {}
        """What the rows have named."""

    def read(self, path: Path) -> Iterator[tuple[str, Any]]:
        """An event for each dataset in a CSV file, or a `BadEvent` for a row."""
        try:
            rows = read_rows(path)
        except BadEvent as problem:
            yield str(path), problem
            return
        for line, row in rows:
            try:
                self.apply(row)
            except (BadEvent, NameNotFound) as problem:
                yield f"{path}:{line}", BadEvent(str(problem))
        yield from ((str(path), event) for event in self.events())

    def apply(self, row: Row) -> None:
        if row.surplus:
            raise BadEvent("the row has more cells than the header: quote one that holds a comma")
        if row.action.lower() not in ("", "add", "remove"):
            raise BadEvent(f"the action is {row.action!r}; it can be add, remove or empty")
        places = self._places(row)
        given = [(dataset, _annotations(row, column)) for dataset, column in places]
        if row.action.lower() == "remove":
            self._remove(given)
        else:
            for dataset, notes in given:
                self._notes[dataset] = self._said(dataset).merge(notes)
        self.places |= dict.fromkeys(places)

    def events(self) -> Iterator[Json]:
        for dataset, now in self._notes.items():
            before = self._earlier[dataset]
            yield before if before and now == _notes_of(before) else _event(dataset, now)

    def unrecorded(self) -> list[DatasetId]:
        """A row with a namespace can name any dataset, and so a misspelt one."""
        return sorted({place.dataset for place in self.places}.difference(self._recorded))

    def _said(self, dataset: DatasetId) -> Annotations:
        if dataset not in self._earlier:
            self._earlier[dataset] = self._snapshot.last_said(dataset, _PRODUCER)
        return self._notes.get(dataset) or _notes_of(self._earlier[dataset])

    def _remove(self, given: list[tuple[DatasetId, Annotations]]) -> None:
        changes: dict[DatasetId, Annotations] = {}
        for dataset, removed in given:
            for record in self._snapshot.datasets([dataset]):
                ours = {name: self._said(name) for name in (record.id, *record.other_names)}
                said = [*ours.values(), *(_notes_of(self._earlier[name]) for name in ours)]
                present = Annotations(record.owners, tags=record.tags)
                if _without(present, removed) != present and all(
                    _without(notes, removed) == notes for notes in said
                ):
                    raise BadEvent(f"a job says that of {dataset}, so take it out of the job")
                for name, notes in ours.items():
                    notes = changes.get(name, notes)
                    if notes != Annotations():
                        changes[name] = _without(notes, removed)
        self._notes |= changes

    def _places(self, row: Row) -> list[Place]:
        datasets = self._datasets(row)
        if not row.column:
            return [Place(dataset) for dataset in datasets]
        fits, is_pattern = _pattern(row.column), "*" in row.column or datasets[1:]
        if is_pattern:
            likely = self._snapshot.datasets_with_column(max(row.column.split("*"), key=len))
            datasets = sorted({*datasets}.intersection(likely))
        found = [
            Place(dataset, name)
            for dataset, fields in self._snapshot.fields(datasets)
            for name, field in with_nested(fields)
            if fits(name) or ("*" in row.dataset and fits(field.name))
        ]
        if found:
            return sorted(found)
        if is_pattern:
            raise NameNotFound(
                f"no column fits {row.column!r}",
                otherwise="A * stands for any text, and `flink-lineage list TEXT` finds columns.",
            )
        check_column(self._snapshot, datasets[0], row.column)
        return [Place(datasets[0], row.column)]

    def _datasets(self, row: Row) -> list[DatasetId]:
        if not row.dataset:
            raise BadEvent("the row names no dataset: write * for all")
        if "*" in row.dataset and row.dataset not in self._by_name:
            fits = _pattern(row.dataset)
            shared = (one for one in self._recorded if not one.is_job_local)
            chosen = (one for one in shared if row.namespace in ("", one.namespace))
            if found := [one for one in chosen if fits(one.name) or fits(str(one))]:
                return found
            raise NameNotFound(f"no dataset fits {row.dataset!r}")
        if row.namespace:
            return [self._snapshot.main_name(DatasetId(row.namespace, row.dataset))]
        # Part of a word will do for a question, but could put a tag on the wrong dataset.
        candidates, aliases = self._by_name.get(row.dataset, self._recorded), self._snapshot.aliases
        return [resolve(row.dataset, candidates, "dataset", partial=False, aliases=aliases)]


def _pattern(text: str) -> Callable[[str], object]:
    """Only * is special."""
    escaped = "*".join(map(glob.escape, text.split("*")))
    return re.compile(fnmatch.translate(escaped), re.IGNORECASE).match


def _annotations(row: Row, column: str | None) -> Annotations:
    tags = []
    for text in _several(row.tag, ",;|\n"):
        key, _, value = text.removeprefix("#").partition("=")
        value = value.strip() or row.value or "true"
        value = value.lower() if value.lower() in ("true", "false") else value
        tags.append(Tag(key.strip(), value, column))
    description = None if column else row.description or None
    return Annotations(_several(row.owner, ";|\n"), description, tuple(tags))


def _without(notes: Annotations, removed: Annotations) -> Annotations:
    def key(tag: Tag) -> tuple[str, str | None]:
        return tag.key.casefold(), tag.column and tag.column.casefold()

    keys = set(map(key, removed.tags))
    return replace(
        notes,
        owners=tuple(owner for owner in notes.owners if owner not in removed.owners),
        tags=tuple(tag for tag in notes.tags if key(tag) not in keys),
    )


def _several(cell: str, separators: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, re.split(f"[{separators}]", cell))))


def _notes_of(event: Json | None) -> Annotations:
    return decode.dataset(event["dataset"]).annotations if event else Annotations()


def _event(dataset: DatasetId, notes: Annotations) -> Json:
    # Empty lists are sent too: that is how the last tag or owner is taken back.
    tags = [known(key=t.key, value=t.value, source="USER", field=t.column) for t in notes.tags]
    made = {
        "ownership": facet("OwnershipDatasetFacet", owners=[{"name": o} for o in notes.owners]),
        "tags": facet("TagsDatasetFacet", tags=tags),
    }
    if notes.description:
        made["documentation"] = facet("DocumentationDatasetFacet", description=notes.description)
    return {
        "eventTime": datetime.now(timezone.utc).isoformat(),
        "dataset": {**dataset._asdict(), "facets": made},
        "producer": _PRODUCER,
        "schemaURL": f"{facets.CORE_SCHEMA}#/$defs/DatasetEvent",
    }
