"""What the index knows of the links between datasets."""

import itertools
from collections.abc import Iterable
from functools import cached_property, lru_cache, partial
from operator import itemgetter

import orjson

from flink_lineage.model.dataset import DatasetId
from flink_lineage.model.job import JobId
from flink_lineage.store.records import ColumnLink, Link
from flink_lineage.store.renaming import Layout, OtherNames, other_names, with_other_names
from flink_lineage.store.window import BEGUN, CHOSEN, IN_FORCE, Window

_IN_FORCE_VERSIONS = "CROSS JOIN periods USING (version) CROSS JOIN versions ON id = version"
# `_make` without its call into Python, which counts where there are 600,000 edges.
_column_link = partial(tuple.__new__, ColumnLink)


class LinkQueries(Window):
    def links(
        self,
        datasets: Iterable[DatasetId] | None = None,
        *,
        into: bool = False,
        columns: bool = False,
    ) -> list[Link]:
        """The links out of `datasets`, or into them. None is every dataset."""
        edges = "columns" if columns else "iif(traced, '', NULL)"
        sql = f"""SELECT source, target, job, basis, digest, {edges} FROM flows {_IN_FORCE_VERSIONS}
            WHERE {"target" if into else "source"} {CHOSEN} AND {IN_FORCE}"""
        if self._has_overlaps:
            tables = "flows CROSS JOIN overlaps" if into else "overlaps CROSS JOIN flows"
            sql += f""" UNION ALL SELECT other, target, job, 'overlapping', digest, {edges}
                FROM {tables} ON source = read {_IN_FORCE_VERSIONS}
                WHERE {"target" if into else "other"} {CHOSEN} AND {IN_FORCE} AND EXISTS (
                    SELECT 1 FROM mentions CROSS JOIN periods USING (version)
                    WHERE dataset = other AND (role != 'reads' OR tags != '[]') AND {BEGUN})
                AND NOT EXISTS (SELECT 1 FROM flows f
                    WHERE (f.source, f.target, f.version) = (other, flows.target, flows.version))"""
        names, jobs = self._datasets, self._jobs
        unalike = self._unalike_layouts if columns else {}
        links = []
        rows = self._query(sql, chosen=self._these_datasets(datasets))
        for source, target, job, basis, version, text in dict.fromkeys(rows):
            found: tuple[ColumnLink, ...] | None = None if text is None else ()
            if text:
                found = tuple(map(_column_link, orjson.loads(text)))
                if source in unalike:
                    found = with_other_names(found, _other_names(unalike[source]))
            links.append(Link(names[source], names[target], jobs[job], basis, version, found))
        return sorted(links, key=itemgetter(0, 1, 2, 3, 4))

    def readers_without_flows(self, datasets: Iterable[DatasetId]) -> list[tuple[DatasetId, JobId]]:
        """The jobs that read one of `datasets` into no known output."""
        rows = self._query(
            f"""SELECT DISTINCT dataset, job FROM mentions CROSS JOIN periods USING (version)
            WHERE role = 'reads' AND leads_nowhere AND {IN_FORCE}"""
        )
        readings = [(self._datasets[dataset], self._jobs[job]) for dataset, job in rows]
        wanted = set(datasets) if readings else ()
        return sorted(reading for reading in readings if reading[0] in wanted)

    def formerly_read(self) -> set[DatasetId]:
        """What versions of jobs that are no longer in force may have read."""
        rows = self._query(
            """SELECT dataset, other FROM periods CROSS JOIN mentions USING (version)
            LEFT JOIN overlaps ON read = dataset WHERE until <= :since AND role = 'reads'"""
        )
        return {self._datasets[key] for row in rows for key in row if key}

    @cached_property
    def _has_overlaps(self) -> bool:
        return any(self._query("SELECT 1 FROM overlaps LIMIT 1"))

    @cached_property
    def _unalike_layouts(self) -> dict[int, frozenset[str]]:
        rows = self._query(
            f"""SELECT DISTINCT dataset, layout FROM mentions CROSS JOIN periods USING (version)
            WHERE layout NOT NULL AND {BEGUN} AND dataset IN (
                SELECT dataset FROM mentions WHERE layout NOT NULL
                GROUP BY dataset HAVING min(layout) != max(layout))
            ORDER BY dataset"""
        )
        return {
            dataset: frozenset(layout for _, layout in group)
            for dataset, group in itertools.groupby(rows, itemgetter(0))
        }


@lru_cache(1_000)  # a dataset can have thousands of readers
def _other_names(layouts: frozenset[str]) -> OtherNames:
    return other_names([Layout(*orjson.loads(layout)) for layout in layouts])
