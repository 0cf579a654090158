import typer

from flink_lineage.analysis import impact
from flink_lineage.cli.asking import AsJson, At, Column, DatasetName, Depth, print_json, reading
from flink_lineage.cli.text import show
from flink_lineage.cli.trees import legend, tree
from flink_lineage.guard import say

app = typer.Typer()


@app.command("upstream")
def upstream(
    dataset: DatasetName,
    column: Column = None,
    depth: Depth = None,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Show where a dataset or a column comes from."""
    with reading(at) as snapshot:
        reach = impact.upstream(snapshot, impact.find_place(snapshot, dataset, column), depth)
    if as_json:
        print_json(reach)
        return
    show(tree(reach) + legend(reach))
    if len(reach.steps) == 1:
        say("no known job makes it from another dataset")
