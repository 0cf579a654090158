"""Reads the rows of a CSV file of tags and owners, as people and spreadsheets save it."""

import csv
import io
from pathlib import Path
from typing import NamedTuple

from flink_lineage.events.check import BadEvent

SUFFIXES = {".csv", ".tsv"}


class Row(NamedTuple):
    dataset: str = ""
    column: str = ""
    tag: str = ""
    value: str = ""
    owner: str = ""
    description: str = ""
    namespace: str = ""
    action: str = ""
    surplus: str = ""
    """What stands in cells that have no heading."""


_HEADINGS = {
    **{name: name for name in Row._fields if name != "surplus"},
    "name": "dataset",
    "table": "dataset",
    "field": "column",
    "tags": "tag",
    "owners": "owner",
}


def read_rows(path: Path) -> list[tuple[int, Row]]:
    """Each with its line, or `BadEvent`."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadEvent(f"cannot read it: {error.strerror}") from None
    except UnicodeDecodeError:
        raise BadEvent('it is not in UTF-8: save it as "CSV UTF-8"') from None
    failure = "no header names a dataset column and a tag, owner or description column"
    for delimiter in ",;\t|":
        reader = csv.reader(
            io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        header: list[str | None] = []
        rows = []
        try:
            for cells in reader:
                names = [_HEADINGS.get(cell.strip().lower()) for cell in cells]
                if "dataset" in names and {"tag", "owner", "description"}.intersection(names):
                    header = _header(names)
                elif header and any(cell.strip() for cell in cells):
                    rows.append((reader.line_num, _row(header, cells)))
        except csv.Error as error:
            if header:
                raise BadEvent(f"line {reader.line_num} is not valid CSV: {error}") from None
        if header:
            return rows
    raise BadEvent(failure)


def _header(names: list[str | None]) -> list[str | None]:
    if twice := {name for name in names if name and names.count(name) > 1}:
        raise BadEvent(f"the header has more than one {min(twice)} column")
    return names


def _row(header: list[str | None], cells: list[str]) -> Row:
    named = {name: cell.strip() for name, cell in zip(header, cells, strict=False) if name}
    return Row(**named, surplus="".join(cells[len(header) :]).strip())
