"""Finds the columns of a file or a topic that jobs call by different names."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from flink_lineage.store.records import ColumnLink

_BY_NAME = ("json", "avro", "parquet", "orc")
_Pair = tuple[str, str]

OtherNames = dict[str, list[str]]
"""For a column's name in lower case, what else that column may be called.

A name is listed under itself where jobs may mean different columns by it.
"""


class Layout(NamedTuple):
    """A dataset as one job sees it."""

    format: str | None
    columns: Sequence[str]


def other_names(layouts: Sequence[Layout]) -> OtherNames:
    ordered = [one for one in layouts if not any(name in (one.format or "") for name in _BY_NAME)]
    pairs = _never_side_by_side(_within_whole_records(layouts), layouts)
    if any(layout.format == "csv" for layout in layouts):
        pairs += [*_at_one_position(ordered), *((name, name) for name in _moved(ordered))]
    else:  # only as many columns are a sign of CSV, and a weak one
        pairs += _never_side_by_side(_at_one_position(ordered, same_width=True), layouts)
    found = defaultdict(set)
    for one, other in pairs:
        found[one.casefold()].add(other)
        found[other.casefold()].add(one)
    return {name: sorted(aliases) for name, aliases in found.items()}


def with_other_names(edges: tuple[ColumnLink, ...], names: OtherNames) -> tuple[ColumnLink, ...]:
    """Each edge also leaves from its source's other names, as an upper bound."""
    own, further = [], []
    for edge in edges:
        name = edge.source.partition(".")[0].casefold()
        aliases = names.get(name, ())
        own.append(edge._replace(upper_bound=True) if name in aliases else edge)
        further += [edge._replace(source=a, upper_bound=True) for a in aliases if a != name]
    return tuple(dict.fromkeys(own + further))


def _at_one_position(layouts: Sequence[Layout], same_width: bool = False) -> Iterator[_Pair]:
    names: dict[object, dict[str, str]] = defaultdict(dict)
    for _, columns in layouts:
        for position, name in enumerate(columns):
            rivals = names[position, same_width and len(columns)]
            rivals[name.casefold()] = min(name, rivals.get(name.casefold(), name))
    for rivals in names.values():
        yield from itertools.combinations(rivals.values(), 2)


def _moved(layouts: Sequence[Layout]) -> list[str]:
    places = {(name.casefold(), at) for _, columns in layouts for at, name in enumerate(columns)}
    return [name for name, count in Counter(name for name, _ in places).items() if count > 1]


def _never_side_by_side(pairs: Iterable[_Pair], layouts: Sequence[Layout]) -> list[_Pair]:
    """Two names that one job uses side by side are two columns."""
    users: dict[str, int] = defaultdict(int)  # each bit stands for a layout
    for number, layout in enumerate(layouts):
        for name in layout.columns:
            users[name.casefold()] |= 1 << number
    return [(a, b) for a, b in pairs if not users[a.casefold()] & users[b.casefold()]]


def _within_whole_records(layouts: Sequence[Layout]) -> Iterator[_Pair]:
    parts = {name.casefold() for _, columns in layouts if columns[1:] for name in columns}
    wholes = {
        name
        for form, columns in layouts
        if form == "raw" or not (form or columns[1:] or columns[0].casefold() in parts)
        for name in columns
    }
    return itertools.product(wholes, {name for _, columns in layouts for name in columns})
