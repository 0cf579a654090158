"""Taps operators that run in the JVM: SQL picks the sampled rows, and only those reach Python.

Each tap is planned in an environment of its own, on a stand-in source. Its nodes are then moved
into the job's graph, chained behind the operator.
"""

import operator
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import NamedTuple

from pyflink.datastream import DataStream

from flink_lineage.flink.jvm.bulk import Many
from flink_lineage.flink.jvm.java import (
    Java,
    declared_field,
    java_class,
    plain,
    read_field,
    simple_class_name,
    static,
)
from flink_lineage.flink.probes import python_functions, side_outputs
from flink_lineage.flink.probes.operator_ids import keeping_ids

_NAME = "flink-lineage tap"
# The job's own dependencies are no use to a tap, and may not be shipped where it has no Python.
_DEPENDENCIES = ("python.files", "python.requirements", "python.internal.")
_OPTIONS = {
    "execution.runtime-mode": "STREAMING",
    "table.local-time-zone": "UTC",
    "python.execution-mode": "process",
    "python.fn-execution.memory.managed": "false",  # the job's state keeps its share
}


class SqlTap(NamedTuple):
    node_id: int
    j_type: Java
    query: str
    """Of the table `tapped`."""
    wrap: python_functions.Wrap
    """Gives the Python function that reads the query's rows."""


def obstacle(configuration: Mapping[str, str]) -> str | None:
    if "python.archives" in configuration or "python.internal.archives-key-map" in configuration:
        return "a tap cannot use a Python from python.archives"
    return None


def row_types(j_roots: Iterable[Java]) -> dict[int, Java]:
    """By node, the type of the rows that the table planner's operators emit."""
    types = {}
    for j_root in j_roots:
        above = Many(java_class("java.util.ArrayList")(j_root.getTransitivePredecessors()))
        for node_id, j_above in zip(above.read("getId"), above.objects.toArray(), strict=True):
            j_type = read_field(j_above, "outputType")
            if j_type is not None and simple_class_name(j_type) == "InternalTypeInfo":
                types[node_id] = j_type
    return types


def columns(j_type: Java) -> dict[str, str]:
    """Each column's type root, such as VARCHAR."""
    j_row = j_type.toRowType()
    roots = Many(j_row.getChildren()).read("getTypeRoot.name")
    return dict(zip(plain(j_row.getFieldNames()), roots, strict=True))


def add(j_graph: Java, configuration: Mapping[str, str], taps: Iterable[SqlTap]) -> None:
    options = {
        name: value
        for name, value in configuration.items()
        if name.startswith(("python.", "PYFLINK_")) and not name.startswith(_DEPENDENCIES)
    }
    planned = {tap.node_id: _plan(tap, options) for tap in taps}
    with keeping_ids(j_graph):
        for node_id, j_tap in planned.items():
            _graft(j_graph, node_id, j_tap)


def _plan(tap: SqlTap, options: Mapping[str, str]) -> Java:
    j_options = static("org.apache.flink.configuration.Configuration", "fromMap")(
        {**options, **_OPTIONS}
    )
    j_env = java_class("org.apache.flink.streaming.api.environment.StreamExecutionEnvironment")(
        j_options
    )
    j_env.setParallelism(1)
    j_tenv = static("org.apache.flink.table.api.bridge.java.StreamTableEnvironment", "create")(
        j_env
    )
    j_source = j_env.fromData(java_class("java.util.ArrayList")(), tap.j_type)
    j_tenv.createTemporaryView("tapped", j_tenv.fromChangelogStream(j_source))
    j_sampled = j_tenv.toChangelogStream(j_tenv.sqlQuery(tap.query))
    # Should its probe fail to load, this function is left, and it emits nothing.
    read = DataStream(j_sampled).process(SimpleNamespace(process_element=operator.is_))
    static("org.apache.flink.python.util.PythonConfigUtil", "configPythonOperator")(j_env)
    j_tap = j_env.getStreamGraph()
    j_reader = python_functions.operator_of(j_tap, read._j_data_stream.getId())
    python_functions.wrap_functions(j_reader, {0: tap.wrap})
    return j_tap


def _graft(j_graph: Java, node_id: int, j_tap: Java) -> None:
    (stand_in,) = plain(j_tap.getSourceIDs())
    (j_edge,) = side_outputs.detach(j_tap, stand_in)
    j_tapped, j_nodes = j_graph.getStreamNode(node_id), read_field(j_graph, "streamNodes")
    alike = ("parallelism", "parallelismConfigured", "maxParallelism", "slotSharingGroup")
    values = {name: read_field(j_tapped, name) for name in alike}
    values |= {"operatorName": _NAME, "operatorDescription": _NAME, "transformationUID": None}
    for j_node in j_tap.getStreamNodes().toArray():
        for name, value in values.items():
            declared_field(j_node.getClass(), name).set(j_node, value)
        j_nodes.put(j_node.getId(), j_node)
    j_graph.addEdge(node_id, j_edge.getTargetId(), j_edge.getTypeNumber())
