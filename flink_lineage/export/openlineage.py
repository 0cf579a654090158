"""The events as they were stored."""

from collections.abc import Iterator
from pathlib import Path

from flink_lineage.export.selection import Selection


def json_lines(selection: Selection) -> Iterator[str]:
    return (f"{text.decode()}\n" for _, text in selection.events())


def write_files(selection: Selection, folder: Path) -> None:
    """One file for each event. Their names sort by time."""
    for number, (digest, text) in enumerate(selection.events(), 1):
        (folder / f"{number:08}-{digest.hex()[:12]}.json").write_bytes(text + b"\n")
