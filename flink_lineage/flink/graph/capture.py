"""Reads a submission: the stream graph, and the tables and connectors at its ends."""

from collections.abc import Mapping
from dataclasses import replace

from flink_lineage.flink.graph.ends import Ends
from flink_lineage.flink.graph.stream_graph import StreamGraph
from flink_lineage.flink.jvm.java import Java
from flink_lineage.flink.tables.table_context import Statement, TableContext, TablePart, read_parts
from flink_lineage.guard import guarded
from flink_lineage.model.job import Gap
from flink_lineage.model.submission import Link, Node, Submission

# What Flink and PyFlink call a job that the user did not name.
_DEFAULT_NAMES = {
    "Flink Streaming Job",
    "Flink Batch Job",
    "Data Stream Collect",
    "DataStream Collect",
}


def capture(
    j_graph: Java,
    configuration: Mapping[str, str],
    statement: Statement | None,
    earlier: TableContext,
) -> Submission:
    """`earlier` holds the tables that became streams. A failing step costs only itself."""
    gaps: list[Gap] = []

    def unreadable(problem: str) -> None:
        gaps.append(Gap("internal_error", problem))

    own: list[TablePart] = []
    for attempt in [statement, replace(statement, operations=tuple)] if statement else []:
        with guarded("read the table statement", unreadable):
            own = read_parts(attempt)
            break  # or else the tables' names have to do
    tables = TableContext(own + earlier.parts, earlier.j_tenvs)

    nodes: list[Node] = []
    links: list[Link] = []
    with guarded("read the job graph", unreadable):
        graph = StreamGraph(j_graph)
        nodes, links = graph.read()
        ends = Ends(graph, nodes, links, tables)
        for node in nodes:
            with guarded("read a connector", unreadable):
                ends.describe(node.id)
        nodes = list(ends.nodes.values())

    keys = {node.key for node in nodes}
    parts = own + [part for part in earlier.parts if part.key in keys]
    name = j_graph.getJobName()
    unnamed = name in _DEFAULT_NAMES or (statement and name == statement.default_name)
    return Submission(
        name=configuration.get("pipeline.name") if unnamed else name,
        streaming=j_graph.getJobType().name() == "STREAMING",
        nodes=tuple(nodes),
        links=tuple(links),
        writes=tuple(part.write for part in parts),
        sql=tuple(dict.fromkeys(text for part in parts for text in part.sql)),
        configuration=configuration,
        gaps=tuple(gaps),
    )
