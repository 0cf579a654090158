"""CSV files for a spreadsheet."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from flink_lineage.analysis.search import tag_text
from flink_lineage.export.selection import Selection
from flink_lineage.store.records import Link

# A spreadsheet runs a cell that starts so. In some countries it also starts a cell at a semicolon.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@])""")
_LINK = "source_namespace source_dataset target_namespace target_dataset job_namespace job"

_Row = tuple[str | bool | None, ...]


def write_sheets(selection: Selection, folder: Path) -> None:
    stale = {job.id for job in selection.jobs if job.stale}
    _write(
        folder / "dataset_edges.csv",
        f"{_LINK} basis column_lineage stale",
        ((*_ends(k), k.basis, k.columns is not None, k.job in stale) for k in selection.links),
    )
    _write(
        folder / "column_edges.csv",
        f"{_LINK} source_column target_column type subtype masked upper_bound",
        _column_rows(selection),
    )
    _write(
        folder / "datasets.csv",
        "namespace dataset owners description other_names",
        (
            (*d.id, "; ".join(d.owners), d.description, "; ".join(map(str, d.other_names)))
            for d in selection.datasets
        ),
    )
    _write(
        folder / "tags.csv",
        "namespace dataset column tag",
        ((*d.id, tag.column, tag_text(tag)) for d in selection.datasets for tag in d.tags),
    )


def write_tag_flows(selection: Selection, folder: Path) -> None:
    _write(
        folder / "tag_flows.csv",
        f"tag {_LINK} source_column target_column arrives upper_bound declared",
        (
            (
                *(tag, *before.dataset, *step.dataset, *(step.job or ())),
                *(before.column, step.column, step.exposure.value, step.upper_bound, step.declared),
            )
            for tag, flow in selection.tag_flows.items()
            for before, step in selection.hops(flow)
        ),
    )


def _column_rows(selection: Selection) -> Iterator[_Row]:
    for link in selection.links_with_columns():
        yield from map(_ends(link).__add__, link.columns or ())


def _ends(link: Link) -> _Row:
    return (*link.source, *link.target, *link.job)


def _write(path: Path, header: str, rows: Iterable[_Row]) -> None:
    # Without a byte order mark, Excel takes UTF-8 for the local code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        # Two versions of a job can have the same edge.
        lines = itertools.groupby(itertools.chain([tuple(header.split())], rows))
        file.writelines(",".join(map(_cell, row)) + "\r\n" for row, _ in lines)


@functools.lru_cache(10_000)  # nearly every cell repeats one above it
def _cell(value: str | bool | None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not value:
        return ""
    quoted = io.StringIO()
    csv.writer(quoted).writerow([_FORMULA.sub(r"\1'", value.replace("\0", "\ufffd"))])
    return quoted.getvalue().removesuffix("\r\n")
