from collections.abc import Callable, Sequence
from typing import Annotated, TypeVar

import typer

from flink_lineage.analysis import insights as analysis
from flink_lineage.cli.asking import AsJson, At, print_json, reading
from flink_lineage.cli.text import DATASET, FAINT, Line, count, section, show, some, span, table
from flink_lineage.guard import say

app = typer.Typer()

T = TypeVar("T")


@app.command("insights")
def insights(
    limit: Annotated[int, typer.Option(min=0, help="Rows of each kind; 0 is all.")] = 10,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Find the datasets that matter most, likely domains, loose ends and gaps in coverage."""
    with reading(at) as snapshot:
        found = analysis.insights(snapshot)
    if as_json:
        print_json(found)
        return

    def part(
        title: str, note: str, items: Sequence[T], row: Callable[[T], list[Line]]
    ) -> list[Line]:
        rest = len(items) - limit if limit else 0
        more = [span(f"and {rest:,} more; --limit 0 lists all", FAINT)] if rest > 0 else []
        return section(title, table(map(row, items[: limit or None])) + more, note)

    paths = "paths through it" + (", estimated from a sample" if found.centrality_estimated else "")
    lines = [
        *part("Most used", "jobs that read it", found.most_used, _ranked),
        *part("Most central", paths, found.most_central, _ranked),
        *part("Clusters", "likely ownership domains", found.clusters, _cluster),
        *part("Unread", "written, but no known job reads it", found.unread, lambda d: [span(d)]),
        *part("Without an owner", "", found.unowned, lambda dataset: [span(dataset)]),
        *part("Gaps in coverage", "", found.gaps, lambda g: [span(g.job), span(g.message, FAINT)]),
    ]
    show(lines)
    if not lines:
        say("nothing is recorded: try `run` or `import`")


def _ranked(one: analysis.Ranked) -> list[Line]:
    return [span(one.dataset, DATASET), span(f"{one.score:,.0f}")]


def _cluster(cluster: analysis.Cluster) -> list[Line]:
    return [
        span(count(len(cluster.datasets), "dataset")),
        span(f"mostly {cluster.owner}" if cluster.owner else "no owner"),
        span(some(cluster.datasets), FAINT),
    ]
