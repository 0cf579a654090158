"""Reads the index as of one time."""

from flink_lineage.store.dataset_queries import DatasetQueries
from flink_lineage.store.job_queries import JobQueries
from flink_lineage.store.link_queries import LinkQueries
from flink_lineage.store.window import STALE_AFTER

__all__ = ["STALE_AFTER", "Snapshot"]


class Snapshot(DatasetQueries, JobQueries, LinkQueries):
    """The lineage in force at `at`, or at any time from `since` to `at`. None is the present."""

    def undelivered(self) -> tuple[int, int]:
        """How many events wait to be sent, and how many a server has rejected."""
        return self.stored.undelivered()

    def unreadable(self) -> int:
        """How many stored events could not be indexed."""
        return int(next(self._query("SELECT count(*) FROM unreadable"))[0])
