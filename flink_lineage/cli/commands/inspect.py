import contextlib
import enum
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TextIO

import typer
from rich.console import Console

from flink_lineage.cli import scripts
from flink_lineage.cli.drawing import draw_job
from flink_lineage.cli.errors import CommandError
from flink_lineage.cli.text import printable
from flink_lineage.events.encode import encode, to_text
from flink_lineage.guard import say
from flink_lineage.model.run import Event, now

app = typer.Typer()


class Format(str, enum.Enum):
    text = "text"
    openlineage = "openlineage"
    json = "json"


_FORMATS = {".jsonl": Format.openlineage, ".ndjson": Format.openlineage, ".json": Format.json}


@app.command("inspect", context_settings={"ignore_unknown_options": True})
def inspect(
    job: Annotated[str, typer.Argument(help="A Python or SQL script.", show_default=False)],
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            help="More SQL scripts, or the Python script's arguments. Put `--` before any that "
            "are spelled like an option below.",
            show_default=False,
        ),
    ] = None,
    is_module: scripts.IsModule = False,
    form: Annotated[
        Format | None,
        typer.Option(
            "--format",
            help="openlineage is JSON Lines, which a file ending in .jsonl gets by default.",
        ),
    ] = None,
    # No long name: many jobs have an --output of their own, and that file must not be overwritten.
    output: Annotated[Path | None, typer.Option("-o", help="Write to this file.")] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Short for --format json: one array of events.")
    ] = False,
    init: Annotated[
        list[Path] | None,
        typer.Option(
            help="A SQL script to take before each SQL job, as with the SQL client's -i.",
            exists=True,
            dir_okay=False,
        ),
    ] = None,
    all_connectors: Annotated[
        bool,
        typer.Option(
            "--all-connectors",
            help="Plan with every installed connector, even one that may reach its server.",
        ),
    ] = False,
    default_parallelism: Annotated[
        int | None,
        typer.Option(min=1, help="For a job that sets none. By default, this machine's cores."),
    ] = None,
    namespace: scripts.Namespace = None,
    job_name: scripts.JobName = None,
    include_text: scripts.IncludeText = False,
) -> None:
    """Show a job's lineage without running it on Flink. Nothing is stored or sent.

    The script's own Python code still runs. Each Flink job seems to finish at once, with no rows.
    A statement that would change a persistent catalog or a table's data is recorded, not executed.
    Tables need no connector jar, and a SQL script reaches no catalog at all.
    """
    settings = scripts.checked_settings(
        namespace=namespace, job_name=job_name, include_text=include_text
    )
    is_sql, arguments = job.lower().endswith(".sql") and not is_module, arguments or []
    if init and not is_sql:
        raise CommandError(f"--init is for SQL scripts, and {job} does not end in .sql")
    if is_sql:
        _check_sql_scripts([job, *arguments])
    else:
        scripts.require_script(job, is_module=is_module)
        for other in filter(lambda argument: argument.endswith(".py"), arguments[:1]):
            say(f"{other} is only an argument to {job}: inspect Python scripts one at a time")
    scripts.require_java()
    # Imported late, so that a mistake above is reported without loading PyFlink.
    from flink_lineage.runtime.inspecting import inspected_scripts
    from flink_lineage.runtime.inspecting.inspection import Inspection

    output = output and output.absolute()
    by_name = _FORMATS.get(output.suffix.lower()) if output else None
    form = Format.json if as_json else form or by_name or Format.text
    inspection = Inspection(
        settings,
        real_catalogs=not is_sql,
        all_connectors=all_connectors,
        parallelism=default_parallelism,
    )
    with _stdout_to_stderr():
        if is_sql:
            paths = map(Path, [job, *arguments])
            problems = inspected_scripts.take_sql(inspection, paths, init or [])
        else:
            problems = inspected_scripts.take_python(
                inspection, job, arguments, is_module=is_module
            )
    if inspection.jobs:
        events = [Event(now(), lineage) for lineage in inspection.jobs]
        try:
            with (
                output.open("w", encoding="utf-8")
                if output
                else contextlib.nullcontext(sys.stdout) as file
            ):
                _write(events, form, file)
        except OSError as error:
            raise CommandError(f"cannot write {output or 'the result'}: {error.strerror}") from None
    elif not problems:
        wanted = "an INSERT or a query" if is_sql else "a call such as execute() or execute_sql()"
        raise CommandError(f"{job} submitted no Flink job: it never came to {wanted}")
    for problem in problems:
        say(printable(problem))
    if problems:
        raise typer.Exit(2)


def _check_sql_scripts(names: list[str]) -> None:
    for name in names:
        if name.startswith("-") and not os.path.exists(name):
            raise CommandError(f"there is no option {name}; `inspect --help` lists them")
        if name.endswith(".py"):
            raise CommandError(f"{name} is a Python script: inspect it by itself")
        scripts.require_script(name, is_module=False)


def _write(events: list[Event], form: Format, file: TextIO) -> None:
    if form is Format.json:
        print(json.dumps([encode(event) for event in events], indent=2), file=file)
    elif form is Format.openlineage:
        file.writelines(to_text(encode(event)) + "\n" for event in events)
    else:
        console = Console(file=file)
        for number, event in enumerate(events):
            console.line(min(number, 1))
            console.print(draw_job(event), crop=False)


@contextlib.contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """By descriptor, since the JVM prints too."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
