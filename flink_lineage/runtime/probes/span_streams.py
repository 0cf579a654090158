"""Joins each stream that `flink_lineage.spans` gave out to its operator."""

import graphlib
import itertools
from collections import defaultdict
from dataclasses import replace

from flink_lineage.flink.graph.stream_graph import operator_ids
from flink_lineage.flink.jvm.java import Java
from flink_lineage.flink.probes import side_outputs
from flink_lineage.flink.probes.operator_ids import keeping_ids
from flink_lineage.guard import warn_once
from flink_lineage.model.submission import Link, Submission


def connect(submission: Submission, j_graph: Java) -> Submission:
    """Gives the job as it now is. That is the same with tracing on and off."""
    places = defaultdict(list)  # PyFlink can put one function into several nodes
    for node in submission.nodes:
        for position, step in enumerate(node.steps):
            places[step.key].append((node.id, side_outputs.tag_at(position)))
    stand_ins = side_outputs.stand_ins
    owners = {
        node.id: places[stand_ins[node.id]] for node in submission.nodes if node.id in stand_ins
    }
    if not all(owners.values()):
        warn_once("a spans() stream is empty, since its function is not in the same job")
    edges = {source: side_outputs.detach(j_graph, source) for source in owners if owners[source]}
    if not edges:
        return submission
    links = [link for link in submission.links if link.source not in edges]
    with keeping_ids(j_graph):
        for source, j_edges in edges.items():
            for j_edge, (node_id, tag) in itertools.product(j_edges, owners[source]):
                side_outputs.attach(j_graph, j_edge, node_id, tag)
                links.append(Link(node_id, j_edge.getTargetId(), "RESCALE", tag))
    ids = operator_ids(j_graph)
    nodes = {n.id: replace(n, flink_id=ids[n.id]) for n in submission.nodes if n.id not in edges}
    order = graphlib.TopologicalSorter(dict.fromkeys(nodes, ()))
    for link in links:
        order.add(link.target, link.source)
    in_order = tuple(nodes[node_id] for node_id in order.static_order())
    return replace(submission, nodes=in_order, links=tuple(links))
