"""Searches jobs, runs, datasets, columns, owners and tags."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from flink_lineage.model.dataset import DatasetId, Tag
from flink_lineage.model.job import JobId
from flink_lineage.store.records import DatasetRecord, JobRecord, RunRecord, with_nested
from flink_lineage.store.snapshot import Snapshot


@dataclass(frozen=True)
class ColumnMatch:
    dataset: DatasetId
    name: str
    type: str | None
    tags: tuple[Tag, ...]


@dataclass(frozen=True)
class Found:
    """The first matches of each kind."""

    jobs: tuple[JobRecord, ...]
    runs: tuple[RunRecord, ...]
    datasets: tuple[DatasetRecord, ...]
    columns: tuple[ColumnMatch, ...]
    more: tuple[str, ...]
    """The kinds that have further matches."""


def tag_text(tag: Tag) -> str:
    return tag.key if tag.value in ("true", "") else f"{tag.key}={tag.value}"


def search(snapshot: Snapshot, text: str = "", limit: int | None = None) -> Found:
    """What has `text` in its name, an owner or a tag, in any case. No text finds everything."""
    folded = text.casefold()
    enough = None if limit is None else limit + 1

    def fits(name: DatasetId | JobId, owners: Iterable[str], tags: Iterable[Tag]) -> bool:
        return any(folded in word.casefold() for word in (str(name), *owners, *map(tag_text, tags)))

    jobs = [job for job in snapshot.jobs() if fits(job.id, job.owners, job.tags)]
    jobs.sort(key=lambda job: job.last_heard, reverse=True)
    runs = snapshot.runs([job.id for job in jobs] if text else None, limit=enough or -1)
    if text and not runs:
        runs = snapshot.runs_by_id(folded, limit=enough or -1) if len(text) >= 6 else []

    names = [*snapshot.dataset_ids(), *snapshot.aliases]
    named = (d for d in names if folded in str(d).casefold() and not d.is_job_local)
    labelled = snapshot.datasets_labelled(text) if text else []
    found = (
        dataset
        for batch in _batches({*map(snapshot.main_name, named), *labelled})
        for dataset in snapshot.datasets(batch)
        if fits(dataset.id, [*dataset.owners, *map(str, dataset.other_names)], dataset.tags)
    )
    datasets = list(itertools.islice(found, enough))
    columns = list(itertools.islice(_columns(snapshot, folded, labelled) if text else (), enough))
    sizes = {
        "jobs": len(jobs),
        "runs": len(runs),
        "datasets": len(datasets),
        "columns": len(columns),
    }
    return Found(
        tuple(jobs[:limit]),
        tuple(runs[:limit]),
        tuple(datasets[:limit]),
        tuple(columns[:limit]),
        more=tuple(kind for kind, size in sizes.items() if limit and size > limit),
    )


def _columns(snapshot: Snapshot, folded: str, labelled: list[DatasetId]) -> Iterator[ColumnMatch]:
    for batch in _batches({*snapshot.datasets_with_column(folded), *labelled}):
        fields = dict(snapshot.fields(batch))
        for dataset in snapshot.datasets(batch):
            for name, field in with_nested(fields.get(dataset.id, ())):
                tags = tuple(tag for tag in dataset.tags if tag.column == name)
                if any(folded in word.casefold() for word in (name, *map(tag_text, tags))):
                    yield ColumnMatch(dataset.id, name, field.type, tags)


def _batches(datasets: Iterable[DatasetId]) -> Iterator[list[DatasetId]]:
    """So that a search for the first few stops early."""
    ordered = sorted(datasets)
    return (ordered[start : start + 200] for start in range(0, len(ordered), 200))
