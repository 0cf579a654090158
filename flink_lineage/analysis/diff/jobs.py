"""Pairs the jobs of two versions, and compares each pair."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from flink_lineage.analysis.diff.changes import Change, Diff, Unchecked
from flink_lineage.analysis.diff.datasets import lineage_changes
from flink_lineage.analysis.diff.exposure import exposure_changes
from flink_lineage.analysis.diff.portable import portable_names, renamed, without_matched_topics
from flink_lineage.analysis.diff.state import state_changes, why_state_is_unchecked
from flink_lineage.model.dataset import DatasetId, Tag
from flink_lineage.model.job import Job


def compare(
    old_jobs: Sequence[Job],
    new_jobs: Sequence[Job],
    recorded_tags: Mapping[DatasetId, Sequence[Tag]],
) -> Diff:
    shared = _datasets(old_jobs) & _datasets(new_jobs)
    tags: dict[DatasetId, set[Tag]] = defaultdict(set)
    jobs = []
    for job in *old_jobs, *new_jobs:
        names = portable_names(job, shared)
        jobs.append(renamed(without_matched_topics(job), names))
        for dataset in *job.inputs, *job.outputs:
            tags[names[dataset.id]].update(
                dataset.annotations.tags, recorded_tags.get(dataset.id, ())
            )
    olds, news = jobs[: len(old_jobs)], jobs[len(old_jobs) :]

    changes = list(exposure_changes(olds, news, tags))
    unchecked = []
    for old, new in _pairs(olds, news):
        if old and new:
            if old.id != new.id:
                changes.append(Change(new.id, "job", "name", str(old.id), str(new.id)))
            changes += lineage_changes(old, new)
            if reason := why_state_is_unchecked(old, new):
                unchecked.append(Unchecked(new.id, reason))
            else:
                changes += state_changes(old, new)
        elif old:
            changes.append(Change(old.id, "job", old.id.name, "", None))
            changes += lineage_changes(old, Job(old.id))
        elif new:
            changes.append(Change(new.id, "job", new.id.name, None, ""))
            changes += lineage_changes(Job(new.id), new)
    changes.sort(key=lambda change: (change.job, change.breaks is None))
    return Diff(tuple(changes), tuple(unchecked))


def _datasets(jobs: Sequence[Job]) -> set[DatasetId]:
    return {dataset.id for job in jobs for dataset in (*job.inputs, *job.outputs)}


def _pairs(olds: Sequence[Job], news: Sequence[Job]) -> Iterator[tuple[Job | None, Job | None]]:
    """By name first. A job can be renamed, so then by the datasets that they share."""
    old_ends, new_ends = ([_ends(job) for job in side] for side in (olds, news))
    likeness = {
        (left, right): (olds[left].id == news[right].id, len(writes & outputs), len(reads & inputs))
        for left, (writes, reads) in enumerate(old_ends)
        for right, (outputs, inputs) in enumerate(new_ends)
    }
    free_old, free_new = dict(enumerate(olds)), dict(enumerate(news))
    for left, right in sorted(likeness, key=likeness.__getitem__, reverse=True):
        alike = any(likeness[left, right]) or len(olds) == len(news) == 1
        if alike and left in free_old and right in free_new:
            yield free_old.pop(left), free_new.pop(right)
    yield from ((old, None) for old in free_old.values())
    yield from ((None, new) for new in free_new.values())


def _ends(job: Job) -> tuple[set[DatasetId], set[DatasetId]]:
    return {dataset.id for dataset in job.outputs}, {dataset.id for dataset in job.inputs}
