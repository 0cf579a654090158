import re
from collections import defaultdict
from datetime import datetime
from typing import Annotated

import typer

from flink_lineage import settings
from flink_lineage.analysis.names import label
from flink_lineage.analysis.tags import (
    HOW_TO_TAG,
    TagFlow,
    TagUse,
    arrivals,
    destinations,
    tag_flow,
    tags_in_use,
)
from flink_lineage.analysis.walk import Exposure
from flink_lineage.cli.asking import AsJson, At, print_json, reading, time_option
from flink_lineage.cli.errors import CommandError
from flink_lineage.cli.listing import places_text
from flink_lineage.cli.text import (
    DATASET,
    JOB,
    TAG,
    WARNING,
    Line,
    printable,
    section,
    show,
    some,
    span,
    table,
)
from flink_lineage.cli.trees import legend, tree
from flink_lineage.guard import say
from flink_lineage.store.database import open_store

app = typer.Typer()

_REACHED = {
    Exposure.CLEAR: ("Readable in", ""),
    Exposure.MASKED: ("Masked in", "as by a hash or a count"),
    Exposure.INDIRECT: ("Not copied to", "but it decides something, as in a filter or a join"),
}


def _columns_option(help: str) -> object:
    return typer.Option(metavar="COLUMN", help=f"{help} A * stands for any text.")


@app.command("tags")
def tags(
    tag: Annotated[
        str | None, typer.Argument(help="A key such as pii, or key=value. None lists the tags.")
    ] = None,
    add: Annotated[list[str] | None, _columns_option("First tag the columns so named.")] = None,
    remove: Annotated[list[str] | None, _columns_option("Take the tag off again.")] = None,
    within: Annotated[
        str, typer.Option("--in", metavar="DATASET", help="Add or remove only in this dataset.")
    ] = "*",
    since: Annotated[
        datetime | None, time_option("--since", "Also follow edges removed after this time.")
    ] = None,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Show where tagged data, such as pii, flows, or tag columns."""
    add, remove = add or [], remove or []
    if add or remove:
        # An empty column, as an unset variable gives, would stand for whole datasets.
        if not (tag and re.fullmatch(r"#?\w[^,;|\n]*", tag) and all([*add, *remove])):
            raise CommandError(f"name one tag, and the columns. {HOW_TO_TAG}")
        _retag(tag, within, {"add": add, "remove": remove})
    elif within != "*":
        raise CommandError("--in goes with --add or --remove")
    with reading(at, since) as snapshot:
        if tag is None or (remove and not add):
            _show_uses(tags_in_use(snapshot), as_json)
        else:
            _show_flow(tag_flow(snapshot, tag), as_json)


def _retag(tag: str, dataset: str, columns: dict[str, list[str]]) -> None:
    # These are slow to import, and a question needs none of them.
    from flink_lineage.analysis.annotating import Annotator
    from flink_lineage.analysis.importing import Importer
    from flink_lineage.analysis.sheet import Row
    from flink_lineage.events.check import BadEvent

    def refuse(_: str, problem: str) -> None:
        raise CommandError(printable(problem))

    with reading() as snapshot, open_store(settings.load().home) as store:
        annotator, done = Annotator(snapshot), []
        for action, names in columns.items():
            annotator.places.clear()
            for name in names:
                try:
                    annotator.apply(Row(dataset, name, tag, action=action))
                except BadEvent as problem:
                    refuse(name, str(problem))
            if names:
                verb = "tagged" if action == "add" else "untagged"
                done.append(f"{verb} {places_text(annotator.places)}")
        Importer(store, refuse).add(("", event) for event in annotator.events())
    say(", and ".join(done))


def _show_flow(flow: TagFlow, as_json: bool) -> None:
    if as_json:
        print_json({**vars(flow), "destinations": destinations(flow)})
        return
    readers = ([span(job, JOB), span(label(one), DATASET)] for one, job in flow.dead_ends)
    unknown = section("Read into no known output", table(readers))
    left = (
        [span(label(step.dataset), DATASET), span(step.part), span(step.exposure.value)]
        for step in flow.earlier
    )
    note = "earlier versions of jobs put it there; --since shows the paths"
    earlier = section("May still be in", table(left), note)
    show([*tree(flow), *_reached(flow), *earlier, *unknown, *legend(flow)])


def _reached(flow: TagFlow) -> list[Line]:
    columns = defaultdict(list)
    tagged = {step.place: step for step in flow.steps if step.parent is None}
    for step in *tagged.values(), *(s for s in arrivals(flow.steps) if s.place not in tagged):
        columns[step.exposure, step.dataset, step.upper_bound].append(step.part)
    rows = defaultdict(list)
    unsure = span("  upper bound", WARNING)
    for (exposure, dataset, upper_bound), names in columns.items():
        row = span(label(dataset), DATASET) + span(f"  {some(names, 8)}")
        rows[exposure].append(row + unsure if upper_bound else row)
    return [
        line
        for kind, (title, note) in _REACHED.items()
        for line in section(title, rows[kind], note)
    ]


def _show_uses(uses: list[TagUse], as_json: bool) -> None:
    if as_json:
        print_json(uses)
        return
    rows = ([span(use.tag, TAG), span(use.datasets), span(use.columns)] for use in uses)
    show(table(rows, ["tag", "datasets", "columns"], right={1, 2}))
    if not uses:
        say(f"nothing is tagged. {HOW_TO_TAG}")
