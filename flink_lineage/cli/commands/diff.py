import enum
import itertools
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

from flink_lineage import settings
from flink_lineage.analysis.diff.changes import Change, Diff
from flink_lineage.analysis.diff.jobs import compare
from flink_lineage.analysis.diff.sides import jobs_in_file, last_runs, recorded_job
from flink_lineage.analysis.diff.state import former_parallelism
from flink_lineage.cli.asking import AsJson, print_json, reading
from flink_lineage.cli.errors import CommandError
from flink_lineage.cli.scripts import require_script
from flink_lineage.cli.text import (
    FAINT,
    WARNING,
    Line,
    count,
    joined,
    printable,
    section,
    show,
    span,
    table,
)
from flink_lineage.events.check import BadEvent
from flink_lineage.guard import say
from flink_lineage.model.dataset import DatasetId, Tag
from flink_lineage.model.job import Job

app = typer.Typer()

_LAST_RUN = "last-run"
_MARKS = {"added": span("+", "green"), "removed": span("-", "red"), "changed": span("~", WARNING)}


class FailOn(enum.Enum):
    BREAKING = "breaking"
    ANY = "any"
    NEVER = "never"


@app.command("diff")
def diff(
    old: Annotated[
        str,
        typer.Argument(
            help="A file from `inspect -o FILE.jsonl`, a .py or .sql job to inspect now, "
            f"a recorded job's name, or {_LAST_RUN} for the last recorded runs of NEW's jobs."
        ),
    ],
    new: Annotated[str, typer.Argument(help="Such a file, a job, or a recorded job's name.")],
    fail_on: Annotated[
        FailOn, typer.Option(help="Which changes give exit code 1.")
    ] = FailOn.BREAKING,
    as_json: AsJson = False,
) -> None:
    """Show what changed between two versions of a job, and fail if that breaks something."""
    old_jobs, new_jobs = _sides(old, new)
    tags = _recorded_tags()
    found = compare(old_jobs, new_jobs, tags)
    loses_state = any(change.kind == "state" for change in found.changes)
    if loses_state and _is_script(new) and (parallelism := former_parallelism(old_jobs, new_jobs)):
        say(f"inspecting {new} again, with the old side's parallelism of {parallelism}")
        found = compare(old_jobs, _inspected(new, f"--default-parallelism={parallelism}"), tags)
    if as_json:
        changes = [{**vars(change), "action": change.action} for change in found.changes]
        print_json({"changes": changes, "unchecked": found.unchecked, "breaking": found.breaking})
    else:
        _show(found)
    if {FailOn.BREAKING: found.breaking, FailOn.ANY: found.changes}.get(fail_on):
        raise typer.Exit(1)


def _sides(old: str, new: str) -> tuple[list[Job], list[Job]]:
    if new == _LAST_RUN:
        raise CommandError(f"{_LAST_RUN} is the old side: try `flink-lineage diff {new} {old}`")
    sides = dict.fromkeys([new] if old == _LAST_RUN else [old, new])
    scripts = list(filter(_is_script, sides))
    for script in scripts:
        require_script(script, is_module=False)
    # Files and names first: a mistake in one is then reported before any JVM starts.
    jobs = {side: _kept(side) for side in sides if side not in scripts}
    with ThreadPoolExecutor() as pool:
        jobs.update(zip(scripts, pool.map(_inspected, scripts), strict=True))
    if old != _LAST_RUN:
        return jobs[old], jobs[new]
    with reading() as snapshot:
        return last_runs(snapshot, jobs[new]), jobs[new]


def _is_script(side: str) -> bool:
    return Path(side).suffix.lower() in {".py", ".sql"}


def _kept(side: str) -> list[Job]:
    path = Path(side)
    if path.exists() or side == "-" or path.suffix.lower() in {".json", ".jsonl"}:
        return _read(path)
    with reading() as snapshot:
        return [recorded_job(snapshot, side)]


def _read(path: Path) -> list[Job]:
    try:
        return jobs_in_file(path)
    except BadEvent as problem:
        advice = "`flink-lineage inspect JOB -o FILE.jsonl` makes a file to compare"
        raise CommandError(f"{printable(str(problem))}. {advice}.") from None


def _inspected(script: str, *options: str) -> list[Job]:
    """In a process of its own: two versions of a job import modules of the same names."""
    with tempfile.TemporaryDirectory() as folder:
        events = Path(folder, "jobs.jsonl")
        command = "flink_lineage", "inspect", *options, "-o", str(events), "--", script
        if subprocess.run([sys.executable, "-m", *command], stdout=sys.stderr).returncode:
            raise CommandError(f"{script} could not be inspected, so nothing was compared.")
        return _read(events)


def _recorded_tags() -> dict[DatasetId, tuple[Tag, ...]]:
    if not settings.load().home.is_dir():
        return {}
    with reading() as snapshot:
        tagged = snapshot.tagged_datasets()
        return {name: one.tags for one in tagged for name in (one.id, *one.other_names)}


def _show(found: Diff) -> None:
    lines = []
    for job, changes in itertools.groupby(found.changes, lambda change: change.job):
        lines += section(str(job), table(map(_row, changes)))
    show(lines)
    for unchecked in found.unchecked:
        say(printable(f"{unchecked.job}: {unchecked.message}"))
    total = count(len(found.changes), "change")
    say(f"{total}, {found.breaking:,} breaking" if found.changes else "no changes")


def _row(change: Change) -> list[Line]:
    longest = 8 if change.kind == "state" else None  # of an operator id
    detail = span(" ⇒ ".join(text[:longest] for text in (change.old, change.new) if text), FAINT)
    warning = span(f"BREAKING: {change.breaks}", "bold red") if change.breaks else []
    text = joined([span(change.subject), detail, warning], "  ")
    return [_MARKS[change.action], span(change.kind), text]
