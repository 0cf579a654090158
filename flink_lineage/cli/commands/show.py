from typing import Annotated

import typer

from flink_lineage.analysis.describe import DatasetDetails, JobDetails, describe
from flink_lineage.cli import text
from flink_lineage.cli.asking import AsJson, At, print_json, reading
from flink_lineage.cli.drawing import draw_job, owners, tags
from flink_lineage.cli.listing import dataset_marks, run_table, staleness
from flink_lineage.cli.text import DATASET, FAINT, JOB, WARNING, joined, section, span, table
from flink_lineage.model.dataset import Field
from flink_lineage.store.snapshot import STALE_AFTER

app = typer.Typer()


@app.command("show")
def show(
    name: Annotated[
        str | None,
        typer.Argument(help="Part of a job's or dataset's name, or of a run id."),
    ] = None,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Draw a job, or describe a dataset. With no name, the latest run."""
    with reading(at) as snapshot:
        details = describe(snapshot, name and name.removeprefix("…"))
    if as_json:
        print_json(details)
    elif isinstance(details, JobDetails):
        _show_job(details)
    else:
        _show_dataset(details)


def _show_job(details: JobDetails) -> None:
    text.show(draw_job(details.event))
    lines = section(
        "Recent runs", run_table(details.runs, with_job=False) if details.runs[1:] else []
    )
    if details.stale:
        lines += [[], span(f"Stale: nothing heard for over {STALE_AFTER.days} days.", WARNING)]
    text.show(text.renderable(lines))


def _show_dataset(details: DatasetDetails) -> None:
    dataset, jobs = details.dataset, {job.id: job for job in details.jobs}
    heading = [
        span(dataset.id, f"bold {DATASET}"),
        joined([dataset_marks(dataset), owners(dataset.owners), tags(dataset.tags)]),
        span(dataset.description),
        *(span("also named ", FAINT) + span(name, DATASET) for name in dataset.other_names),
    ]
    lines = list(filter(None, heading))
    fields = {tag.column: Field(tag.column) for tag in dataset.tags if tag.column}
    listed = {field.name for field in details.fields}
    columns = (
        [span(f.name), span(f.type, FAINT), tags(dataset.tags, f.name), span(f.description, FAINT)]
        for f in (*details.fields, *(f for f in fields.values() if f.name not in listed))
    )
    lines += section("Columns", table(columns))
    for title, ids in ("Written by", dataset.writers), ("Read by", dataset.readers):
        rows = ([span(job, JOB), owners(jobs[job].owners), staleness(jobs[job])] for job in ids)
        lines += section(title, table(rows))
    text.show(lines)
