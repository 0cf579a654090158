"""Finds the datasets that a job may read through another's name."""

import contextlib
import re
import sqlite3
import warnings

_LONGEST_NAME = 255
_MOST_REPEATS, _MOST_CHOICES = 3, 4


def find_overlaps(index: sqlite3.Connection) -> None:
    index.execute("DELETE FROM overlaps")
    # Whoever reads a folder reads the folders in it, and part of those around it.
    index.execute(
        """WITH nested(around, inside) AS (
            SELECT o.same, i.same FROM datasets o CROSS JOIN datasets i
            ON i.folder > o.folder AND i.folder < rtrim(o.folder, '/') || '0'
            WHERE o.folder NOT NULL AND o.same != i.same)
        INSERT INTO overlaps
        SELECT around, inside FROM nested UNION SELECT inside, around FROM nested"""
    )
    query = "SELECT same, namespace, name FROM patterns JOIN datasets ON id = dataset"
    for key, namespace, name in index.execute(query).fetchall():
        if pattern := _compiled(name):
            others = index.execute(
                "SELECT same, name FROM datasets WHERE namespace = ? AND length(name) <= ?",
                (namespace, _LONGEST_NAME),
            )
            fitting = [(key, one) for one, text in others if one != key and pattern.fullmatch(text)]
            index.executemany("INSERT OR IGNORE INTO overlaps VALUES (?, ?)", fitting)


def _compiled(pattern: str) -> re.Pattern[str] | None:
    """None where matching could take for ever. The job's gap still says that it is a pattern."""
    repeats, choices = len(re.findall(r"[*+{]", pattern)), len(re.findall(r"[(?]", pattern))
    if repeats > _MOST_REPEATS or choices > _MOST_CHOICES or re.search(r"\)[*+{]", pattern):
        return None
    with contextlib.suppress(re.error, OverflowError, RecursionError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about Java's syntax
        return re.compile(pattern)
    return None
