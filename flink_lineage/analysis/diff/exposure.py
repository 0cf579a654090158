"""Tagged data that reaches a place, or takes a form, that it did not before."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from flink_lineage.analysis.diff.changes import Change
from flink_lineage.analysis.diff.datasets import column_label
from flink_lineage.analysis.tags import has_tag
from flink_lineage.analysis.walk import Exposure, Place, Step, strength, walk
from flink_lineage.model.dataset import DatasetId, Tag
from flink_lineage.model.job import Job
from flink_lineage.store.links import links_of
from flink_lineage.store.records import Link


def exposure_changes(
    olds: Sequence[Job], news: Sequence[Job], tags: Mapping[DatasetId, Iterable[Tag]]
) -> Iterator[Change]:
    """`tags` count on both sides, so that adding or dropping a tag hides nothing."""
    keys: dict[Place, set[str]] = defaultdict(set)
    for dataset, its_tags in tags.items():
        for tag in its_tags:
            if has_tag(tag, tag.key):
                keys[Place(dataset, tag.column)].add(tag.key)
    old_links, new_links = _Links(olds), _Links(news)
    for start in sorted(keys, key=str):
        before = old_links.reach(start)
        for place, step in new_links.reach(start).items():
            covering = [before[at] for at in (place, Place(place.dataset)) if at in before]
            earlier = min(covering, key=strength, default=None)
            if step.job and (earlier is None or strength(step) < strength(earlier)):
                yield Change(
                    step.job,
                    "exposure",
                    f"{column_label(*start)} [{', '.join(sorted(keys[start]))}]"
                    f" → {column_label(*place)}",
                    earlier and _form(earlier),
                    _form(step),
                    _harm(earlier, step),
                )


def _harm(earlier: Step | None, step: Step) -> str | None:
    if step.exposure is not Exposure.CLEAR:
        return None
    was_masked = earlier and earlier.exposure is Exposure.MASKED
    return f"tagged data {'is no longer masked' if was_masked else 'reaches a new destination'}"


def _form(step: Step) -> str:
    return step.exposure.value + " (upper bound)" * step.upper_bound


class _Links:
    """The links of jobs that need not be in any store."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._from: dict[DatasetId, list[Link]] = defaultdict(list)
        for job in jobs:
            for link in links_of(job):
                self._from[link.source].append(link)

    def links(self, datasets: Iterable[DatasetId], /, **_: bool) -> list[Link]:
        return [link for dataset in sorted(datasets) for link in self._from[dataset]]

    def reach(self, start: Place) -> dict[Place, Step]:
        """Where the values go, each by its most exposed path. A filter or a join key moves none."""
        reached: dict[Place, Step] = {}
        for step in sorted(walk(self, [start], columns=True)[1:], key=strength):
            if step.exposure is not Exposure.INDIRECT:
                reached.setdefault(step.place, step)
        return reached
