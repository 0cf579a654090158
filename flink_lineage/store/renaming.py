"""Finds the columns of a file or a topic that jobs call by different names."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flink_lineage.store.records import ColumnLink

_BY_NAME = ("json", "avro", "parquet", "orc")

OtherNames = dict[str, list[str]]
"""For a column's name in lower case, what else that column may be called."""


class Layout(NamedTuple):
    """A dataset as one job sees it."""

    format: str | None
    columns: Sequence[str]


def other_names(layouts: Sequence[Layout]) -> OtherNames:
    # Two names that one job uses side by side are two columns. Each bit stands for a layout.
    users: dict[str, int] = defaultdict(int)
    for number, layout in enumerate(layouts):
        for name in layout.columns:
            users[name.casefold()] |= 1 << number
    found = defaultdict(set)
    for one, other in itertools.chain(_at_one_position(layouts), _within_whole_records(layouts)):
        if not users[one.casefold()] & users[other.casefold()]:
            found[one.casefold()].add(other)
            found[other.casefold()].add(one)
    return {name: sorted(aliases) for name, aliases in found.items()}


def with_other_names(edges: tuple[ColumnLink, ...], names: OtherNames) -> tuple[ColumnLink, ...]:
    """Each edge also leaves from its source's other names, as an upper bound."""
    further = (
        edge._replace(source=alias, upper_bound=True)
        for edge in edges
        for alias in names.get(edge.source.partition(".")[0].casefold(), ())
    )
    return tuple(dict.fromkeys((*edges, *further)))


def _at_one_position(layouts: Sequence[Layout]) -> Iterator[tuple[str, str]]:
    """Where no job says that it is CSV, only as many columns are a sign of that."""
    is_csv = any(layout.format == "csv" for layout in layouts)
    names = defaultdict(set)
    for form, columns in layouts:
        if not any(by_name in (form or "") for by_name in _BY_NAME):
            for position, name in enumerate(columns):
                names[position, None if is_csv else len(columns)].add(name)
    for rivals in names.values():
        yield from itertools.combinations(rivals, 2)


def _within_whole_records(layouts: Sequence[Layout]) -> Iterator[tuple[str, str]]:
    parts = {name.casefold() for _, columns in layouts if columns[1:] for name in columns}
    wholes = {
        name
        for form, columns in layouts
        if form == "raw" or not (form or columns[1:] or columns[0].casefold() in parts)
        for name in columns
    }
    return itertools.product(wholes, {name for _, columns in layouts for name in columns})
