"""Turns Flink's nodes into the user's operators: fused ones apart, plumbing folded away."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from flink_lineage.events.redact import Redactor
from flink_lineage.model.dataset import Endpoint
from flink_lineage.model.job import Edge, Function, Operator
from flink_lineage.model.submission import Node, PythonStep, Submission

# Java operators that PyFlink adds around one of the user's.
_HELPERS = {"Remove-Timestamp", "Extract-Timestamp"}
_STATEFUL_KINDS = {"source", "sink", "async", "broadcast_process"}
# Flink numbers plan nodes and anonymous tables across the whole JVM.
_COUNTERS = re.compile(
    r"^\[\d+\]:|\[\d+\](?=:|$|\))|(?<=\s)\[\d+\]:|(?<=\w)\$\d+(?=\*)|(?<=\$cor)\d+"
)


@dataclass(frozen=True)
class Part:
    """An operator, with the endpoints whose datasets have yet to be named."""

    operator: Operator
    keys: tuple[Hashable, ...] = ()
    reads: tuple[Endpoint, ...] = ()
    writes: tuple[Endpoint, ...] = ()


def user_operators(
    submission: Submission, redactor: Redactor, root: str
) -> tuple[list[Part], list[Edge]]:
    """Each operator comes after its inputs. Files under `root` are given relative to it."""
    incoming = defaultdict(list)
    for link in submission.links:
        incoming[link.target].append(link)
    chains = _chains(submission)
    parts: list[Part] = []
    edges: list[Edge] = []
    # For each node, the edges that its output continues: they lack only their target.
    open_edges: dict[int, list[Edge]] = {}
    for position, node in enumerate(submission.nodes):
        feeding = [
            Edge(
                edge.source,
                "",
                edge.partitioner
                if link.partitioner == "FORWARD"
                else _partitioner(link.partitioner),
                link.side_output or edge.side_output,
            )
            for link in incoming[node.id]
            for edge in open_edges[link.source]
        ]
        base = node.flink_id[:12] if node.flink_id else str(position)
        for part in _parts(node, base, chains[node.id], redactor, root):
            parts.append(part)
            edges += [replace(edge, target=part.operator.id) for edge in feeding]
            feeding = [Edge(part.operator.id, "")]
        open_edges[node.id] = feeding
    return parts, list(dict.fromkeys(edges))


def _partitioner(text: str) -> str:
    """SQL spells out the key, as in HASH[id]."""
    return text.partition("[")[0].upper()


def _chains(submission: Submission) -> dict[int, str | None]:
    """Flink gives a task the id of its first operator, not counting sources chained into it."""
    inputs = Counter(link.target for link in submission.links)
    joins = {
        (link.target if inputs[link.target] == 1 else link.source): (
            link.source if inputs[link.target] == 1 else link.target
        )
        for link in submission.links
        if link.chained
    }
    chains = {node.id: node.flink_id for node in submission.nodes}
    for node in submission.nodes:
        if node.id in joins:
            chains[node.id] = chains[joins[node.id]]
    return chains


def _parts(
    node: Node, base: str, chain: str | None, redactor: Redactor, root: str
) -> Iterator[Part]:
    if node.role == "plumbing" or (not node.steps and node.name in _HELPERS):
        return
    name = redactor.plan(node.name)
    whole = Operator(
        id=base,
        name=name,
        kind=_kind(node),
        flink_id=node.flink_id,
        uid=node.uid and redactor.plan(node.uid),
        parallelism=node.parallelism,
        chain=chain,
    )
    if not node.steps:
        description = _COUNTERS.sub("", redactor.plan(node.description or ""))
        shown = _shown_name(node, name)
        operator = replace(
            whole,
            name=shown,
            metric_name=name if shown != name else None,
            description=description if node.plan_node else None,
            keyed=node.keyed,
            stateful=node.keyed or (whole.kind in _STATEFUL_KINDS and not _only_displays(node)),
        )
        yield Part(operator, (node.key, node.id), node.reads, node.writes)
    for index, step in enumerate(node.steps):
        if step.kind and step.name not in _HELPERS:
            yield Part(_python_operator(whole, node, index, step, redactor, root), (step.key,))


def _only_displays(node: Node) -> bool:
    return any(sink.connector in {"print", "blackhole", "collect"} for sink in node.writes)


def _python_operator(
    whole: Operator, node: Node, index: int, step: PythonStep, redactor: Redactor, root: str
) -> Operator:
    keyed, name = node.keyed and index == 0, redactor.plan(step.name)
    return replace(
        whole,
        id=f"{whole.id}.{index}" if index else whole.id,
        name=name,
        kind=step.kind or whole.kind,
        uid=whole.uid if index == 0 else step.uid and redactor.plan(step.uid),
        metric_name=whole.name if whole.name != name else None,
        keyed=keyed,
        stateful=keyed or step.kind in _STATEFUL_KINDS,
        function=step.function and _relative(step.function, root),
    )


def _relative(function: Function, root: str) -> Function:
    return replace(function, file=os.path.realpath(function.file).removeprefix(root + os.sep))


def _kind(node: Node) -> str:
    if node.role:
        return node.role
    if node.plan_node in {"TableSourceScan", "SourceConversion", "DataStreamToTable"}:
        return "from_data_stream"
    if node.plan_node in {"TableToDataSteam", "TableToDataStream", "SinkConversion"}:  # sic
        return "to_data_stream"
    if node.plan_node:
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", node.plan_node).lower()
    return "watermarks" if node.name == "Timestamps/Watermarks" else "operator"


def _shown_name(node: Node, name: str) -> str:
    """A table's source or sink goes by the table's name, whatever its connector calls it."""
    if node.role and (table := next((e.table for e in node.reads + node.writes if e.table), None)):
        return table.table
    name = re.sub(r"\*anonymous_(.+?)\*", r"\1", _COUNTERS.sub("", name))
    return re.sub(r"^(Source|Sink): |: Writer$", "", name) if node.role else name
