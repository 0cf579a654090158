import enum
import sys
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from flink_lineage import settings
from flink_lineage.cli.asking import At, reading, time_option
from flink_lineage.cli.errors import CommandError
from flink_lineage.cli.text import count
from flink_lineage.export import amundsen, atlas, audit, diagrams, openlineage, sheets
from flink_lineage.export.destination import ExportError, staged, write_text, zipped
from flink_lineage.export.page.document import offline_page
from flink_lineage.export.selection import Selection
from flink_lineage.guard import say

app = typer.Typer()

_FILES: dict[str, Callable[[Selection], Iterator[str]]] = {
    "openlineage": openlineage.json_lines,
    "mermaid": diagrams.mermaid,
    "dot": diagrams.dot,
    "atlas": atlas.bulk_entities,
    "html": offline_page,
}
_FOLDERS: dict[str, Callable[[Selection, Path], None]] = {
    "openlineage-files": openlineage.write_files,
    "csv": sheets.write_sheets,
    "amundsen": amundsen.write_lineage,
    "audit": audit.write_bundle,
}
_BY_SUFFIX = {".html": "html", ".mmd": "mermaid", ".dot": "dot", ".gv": "dot"}
Format = enum.Enum("Format", {name: name for name in sorted([*_FILES, *_FOLDERS])})  # type: ignore[misc]

Names = list[str] | None


@app.command("export")
def export(
    form: Annotated[
        Format | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help=f"A file: {', '.join(_FILES)}. A folder: {', '.join(_FOLDERS)}. "
            f"Without it, openlineage, unless the output ends in {', '.join(_BY_SUFFIX)}.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Without it, a file goes to stdout. A folder can be a .zip."
        ),
    ] = None,
    job: Annotated[Names, typer.Option(help="Only this job. Can be repeated.")] = None,
    dataset: Annotated[Names, typer.Option(help="Only what is up- or downstream of this.")] = None,
    tag: Annotated[Names, typer.Option(help="Only where data with this tag flows.")] = None,
    since: Annotated[
        datetime | None, time_option("--since", "Every run and edge from this time on.")
    ] = None,
    at: At = None,
    traces: Annotated[
        bool, typer.Option("--traces", help="Put recent traces, without values, in the page.")
    ] = False,
) -> None:
    """Write the recorded lineage for a catalog, a spreadsheet, a diagram or an auditor."""
    name, to_stdout = form.value if form else _implied_format(output), output in (None, Path("-"))
    if to_stdout and name in _FOLDERS:
        raise CommandError(f"{name} is a folder of files: name it with -o FOLDER or -o NAME.zip")
    with reading(at, since, by_the_clock=False) as snapshot:
        home = settings.load().home if traces else None
        selection = Selection(snapshot, job or (), dataset or (), tag or (), traces_from=home)
        if output is None or to_stdout:
            sys.stdout.buffer.writelines(chunk.encode() for chunk in _FILES[name](selection))
            return
        try:
            _write(name, selection, output)
        except ExportError as error:
            raise CommandError(str(error)) from None
        jobs, datasets = len(selection.jobs), len(selection.datasets)
    start = ": start with report.html" if name == "audit" else ""
    say(f"wrote {output}, with {count(jobs, 'job')} and {count(datasets, 'dataset')}{start}")


def _implied_format(output: Path | None) -> str:
    suffix = output.suffix.lower() if output else ""
    if suffix in (".csv", ".zip", ".xlsx", ".pdf"):
        raise CommandError(
            f"say what {output} is to hold: `--format csv -o FOLDER` gives spreadsheets, and "
            "`--format audit -o NAME.zip` those with a report to print"
        )
    return _BY_SUFFIX.get(suffix, "openlineage")


def _write(name: str, selection: Selection, output: Path) -> None:
    is_zip = output.suffix.lower() == ".zip"
    if name in _FILES:
        if is_zip:
            raise ExportError(f"{name} is one file, and only a folder is zipped: name it otherwise")
        with staged(output, folder=False) as draft:
            write_text(draft, _FILES[name](selection))
        return
    with zipped(output, f"lineage-{name}") if is_zip else staged(output, folder=True) as folder:
        _FOLDERS[name](selection, folder)
