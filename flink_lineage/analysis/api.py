"""The questions of the command line, for Python."""

import contextlib
import gc
import os
from collections.abc import Iterator
from datetime import datetime

from flink_lineage import settings
from flink_lineage.analysis import impact
from flink_lineage.analysis.describe import DatasetDetails, JobDetails, describe
from flink_lineage.analysis.insights import Insights, insights
from flink_lineage.analysis.search import Found, search
from flink_lineage.analysis.tags import TagFlow, tag_flow
from flink_lineage.store.index import open_indexed
from flink_lineage.store.snapshot import Snapshot


class Lineage:
    """The lineage recorded in `home`, now or as of `at`. Each question reads the store afresh.

    A name is any unambiguous part of one; any other raises `NameNotFound`, with suggestions.
    """

    def __init__(
        self, home: str | os.PathLike[str] | None = None, *, at: datetime | None = None
    ) -> None:
        self._home = settings.load({"home": home}).home
        self._at = at

    def search(self, text: str = "", *, limit: int | None = None) -> Found:
        with self._reading() as snapshot:
            return search(snapshot, text, limit)

    def describe(self, name: str | None = None) -> JobDetails | DatasetDetails:
        with self._reading() as snapshot:
            return describe(snapshot, name)

    def upstream(
        self, dataset: str, column: str | None = None, *, depth: int | None = None
    ) -> impact.Reach:
        with self._reading() as snapshot:
            return impact.upstream(snapshot, impact.find_place(snapshot, dataset, column), depth)

    def downstream(
        self,
        dataset: str,
        column: str | None = None,
        *,
        since: datetime | None = None,
        depth: int | None = None,
    ) -> impact.Impact:
        """`since` is when the data went bad."""
        with self._reading(since) as snapshot:
            return impact.downstream(snapshot, impact.find_place(snapshot, dataset, column), depth)

    def tag_flow(self, tag: str, *, since: datetime | None = None) -> TagFlow:
        """With `since`, edges that were removed after that time count too."""
        with self._reading(since) as snapshot:
            return tag_flow(snapshot, tag)

    def insights(self) -> Insights:
        with self._reading() as snapshot:
            return insights(snapshot)

    @contextlib.contextmanager
    def _reading(self, since: datetime | None = None) -> Iterator[Snapshot]:
        with open_indexed(self._home) as store, _without_collections():
            yield Snapshot(store, self._at, since)


@contextlib.contextmanager
def _without_collections() -> Iterator[None]:
    """An answer is many objects with no cycles. Looking for some would add half to its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
