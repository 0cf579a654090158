"""Finds the columns of a file or a topic that jobs call by different names."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from flink_lineage.store.records import ColumnLink

_BY_NAME = ("json", "avro", "parquet", "orc")

OtherNames = dict[str, list[str]]
"""For a column's name in lower case, what else that column may be called."""


class Layout(NamedTuple):
    """A dataset as one job sees it."""

    format: str | None
    columns: Sequence[str]


def other_names(layouts: Iterable[Layout]) -> OtherNames:
    found = defaultdict(set)
    for own, other in itertools.permutations(layouts, 2):
        for name, alias in _same_columns(own, other):
            found[name.casefold()].add(alias)
    return {name: sorted(aliases) for name, aliases in found.items()}


def with_other_names(edges: tuple[ColumnLink, ...], names: OtherNames) -> tuple[ColumnLink, ...]:
    """Each edge also leaves from its source's other names, as an upper bound."""
    further = (
        edge._replace(source=alias, upper_bound=True)
        for edge in edges
        for alias in names.get(edge.source.partition(".")[0].casefold(), ())
    )
    return tuple(dict.fromkeys((*edges, *further)))


def _same_columns(own: Layout, other: Layout) -> Iterator[tuple[str, str]]:
    only_own, only_other = _only_in(own, other), _only_in(other, own)
    if _is_undivided(own, only_own) or _is_undivided(other, only_other):
        yield from itertools.product(only_own.values(), only_other.values())
    elif not (_goes_by_name(own) or _goes_by_name(other)) and (
        "csv" in (own.format, other.format) or len(own.columns) == len(other.columns)
    ):
        yield from ((only_own[n], only_other[n]) for n in only_own.keys() & only_other.keys())


def _only_in(own: Layout, other: Layout) -> dict[int, str]:
    shared = {name.casefold() for name in other.columns}
    return {n: name for n, name in enumerate(own.columns) if name.casefold() not in shared}


def _is_undivided(layout: Layout, unmatched: dict[int, str]) -> bool:
    """One column holds the whole record."""
    if layout.format:
        return layout.format == "raw"
    return len(layout.columns) == len(unmatched) == 1


def _goes_by_name(layout: Layout) -> bool:
    return any(name in (layout.format or "") for name in _BY_NAME)
