from datetime import datetime
from typing import Annotated

import typer

from flink_lineage.analysis import impact
from flink_lineage.analysis.names import label
from flink_lineage.cli.asking import (
    AsJson,
    At,
    Column,
    DatasetName,
    Depth,
    print_json,
    reading,
    time_option,
)
from flink_lineage.cli.listing import run_table
from flink_lineage.cli.text import (
    DATASET,
    FAINT,
    WARNING,
    Line,
    moment,
    section,
    show,
    some,
    span,
    table,
)
from flink_lineage.cli.trees import legend, tree
from flink_lineage.guard import say

app = typer.Typer()


@app.command("downstream")
def downstream(
    dataset: DatasetName,
    column: Column = None,
    since: Annotated[
        datetime | None,
        time_option("--since", "When the data went bad. Finds the tainted runs and datasets."),
    ] = None,
    depth: Depth = None,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Show what depends on a dataset or a column, whom to tell, and what to rerun."""
    with reading(at, since) as snapshot:
        found = impact.downstream(snapshot, impact.find_place(snapshot, dataset, column), depth)
    if as_json:
        print_json(found)
        return
    taints = (
        [span(f"from {moment(taint.since)}"), span(label(taint.dataset), DATASET)]
        for taint in found.tainted_datasets or ()
    )
    show(
        [
            *tree(found),
            *legend(found),
            *section("Tainted datasets", table(taints)),
            *section("Tainted runs", run_table(found.tainted_runs or ())),
            *section("Owners to tell", _owners(found)),
            *section("Rerun in this order", _order(found)),
        ]
    )
    if not found.rerun:
        say("no known run has read it since then" if since else "no known job reads it")


def _owners(found: impact.Impact) -> list[Line]:
    rows = [[span(one.name), span(some([*one.datasets, *one.jobs]), FAINT)] for one in found.owners]
    if found.unowned:
        rows.append([span("no owner", WARNING), span(some(found.unowned), FAINT)])
    return table(rows)


def _order(found: impact.Impact) -> list[Line]:
    size = len(str(len(found.rerun)))
    return [
        span(f"{number:{size}}. {job}") + span("  in a cycle" if group[1:] else "", WARNING)
        for number, group in enumerate(found.rerun, 1)
        for job in group
    ]
