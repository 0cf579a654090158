"""Side outputs that are joined to their operator only at submission.

PyFlink does not fuse across a side output. So while the job is built, an empty source stands in
for it; once the functions are fused, its consumers are moved to the end of their chain.
"""

from collections.abc import Hashable
from typing import Any

from pyflink.common import Types
from pyflink.datastream import DataStream

from flink_lineage.flink import call_sites
from flink_lineage.flink.jvm.java import Java, java_class, static
from flink_lineage.flink.probes.python_functions import operator_of

TAG_PREFIX = "flink-lineage-spans-"

stand_ins: dict[int, Hashable] = {}
"""From each stand-in's node to the key of the Python step whose side output it is."""


def tag_at(position: int) -> str:
    """For the function at that position in its fused chain."""
    return f"{TAG_PREFIX}{position}"


def stand_in(stream: Any) -> DataStream:
    key = call_sites.stream_key(stream)
    if not str(key).startswith("python:"):
        raise ValueError(
            "spans() takes the stream that a Python function makes, such as the result of map(), "
            "in an environment that was wrapped before"
        )
    j_env = stream._j_data_stream.getExecutionEnvironment()
    j_source = j_env.fromData(java_class("java.util.ArrayList")(), _string_type())
    j_source.name("spans").uid(f"{TAG_PREFIX}{j_source.getId()}")
    stand_ins[j_source.getId()] = key
    return DataStream(j_source)


def detach(j_graph: Java, node_id: int) -> list[Java]:
    """Take a source out of the graph. Gives the edges that led from it."""
    j_node = j_graph.getStreamNode(node_id)
    j_edges = list(j_node.getOutEdges().toArray())
    for j_edge in j_edges:
        j_graph.getStreamNode(j_edge.getTargetId()).getInEdges().remove(j_edge)
    j_graph.getSourceIDs().removeAll(static("java.util.List", "of")(node_id))
    j_graph.getStreamNodes().remove(j_node)
    return j_edges


def attach(j_graph: Java, j_edge: Java, node_id: int, tag: str) -> None:
    """Have the side output feed what `j_edge` fed, from a task of its own."""
    j_partitioner = j_edge.getPartitioner()
    if j_partitioner.isPointwise():
        j_partitioner = java_class(
            "org.apache.flink.streaming.runtime.partitioner.RescalePartitioner"
        )()
    tagged, partitioned = _new_node_id(), _new_node_id()
    j_graph.addVirtualSideOutputNode(node_id, tagged, _output_tag(tag))
    j_graph.addVirtualPartitionNode(tagged, partitioned, j_partitioner, j_edge.getExchangeMode())
    j_graph.addEdge(partitioned, j_edge.getTargetId(), j_edge.getTypeNumber())


def enable(j_graph: Java, node_id: int, tag: str) -> None:
    """Let the node's last function emit under `tag`. Every record then costs PyFlink more."""
    operator_of(j_graph, node_id).addSideOutputTags(
        static("java.util.Collections", "singleton")(_output_tag(tag))
    )


def _string_type() -> Java:
    return Types.STRING().get_java_type_info()


def _output_tag(tag: str) -> Java:
    return java_class("org.apache.flink.util.OutputTag")(tag, _string_type())


def _new_node_id() -> int:
    return int(static("org.apache.flink.api.dag.Transformation", "getNewNodeId")())
