"""Copies a StreamGraph. Planning it again, or asking for its JobGraph, would change it."""

import base64
import functools
import graphlib
from collections import defaultdict
from dataclasses import replace

from py4j.java_gateway import get_method

from flink_lineage.flink import call_sites
from flink_lineage.flink.jvm import bulk, handles
from flink_lineage.flink.jvm.bulk import Many
from flink_lineage.flink.jvm.handles import OBJECT
from flink_lineage.flink.jvm.java import Java, java_class, plain, read_field
from flink_lineage.model.submission import Link, Node, PythonStep

_GRAPH = "org.apache.flink.streaming.api.graph"
_GETTERS = (
    *("getId", "getOperatorName", "getOperatorDescription", "getTransformationUID"),
    *("getParallelism", "getStateKeySerializer", "getOperatorFactory", "getClass", "getName"),
    *("getInEdges", "getSourceId", "getTargetId", "getPartitioner", "toString", "getOutputTag"),
    *("getOperator", "getPythonFunctionInfo", "stream"),
)
_PYTHON_OPERATORS = "org.apache.flink.streaming.api.operators.python."


def prepare() -> None:
    """Build the Java functions that reading needs."""
    for name in _GETTERS:
        bulk.getter(name)
    _fused_functions()
    _is_chainable()
    Many(java_class("java.util.ArrayList")()).take([]).present()


def operator_ids(j_graph: Java) -> dict[int, str]:
    """The id under which Flink keeps each node's state."""
    hasher = java_class(f"{_GRAPH}.StreamGraphHasherV2")()
    try:
        hashes = plain(hasher.traverseStreamGraphAndGenerateHashes(j_graph))
    finally:
        forget_chaining(j_graph)
    return {int(node): base64.b64decode(value).hex() for node, value in hashes.items()}


def forget_chaining(j_graph: Java) -> None:
    """Call after asking Flink for operator ids, or whether an edge is chained.

    Both fill a cache with the user's operators. Flink 2 would send that cache along with the graph,
    and fail to read it back, since it does so without the user's jars.
    """
    if (j_cache := read_field(j_graph, "nodeToHeadOperatorCache")) is not None:
        get_method(j_cache, "clear")()  # Python's own would take a round trip for each entry


class StreamGraph:
    def __init__(self, j_graph: Java) -> None:
        self._j_graph = j_graph
        self._nodes = Many(java_class("java.util.ArrayList")(j_graph.getStreamNodes()))
        self._ids: list[int] = self._nodes.read("getId")
        self._factories = self._nodes.get("getOperatorFactory")
        self._factory_classes: list[str] = self._factories.read("getClass.getName")
        self._places = {node_id: index for index, node_id in enumerate(self._ids)}

    def factory(self, node_id: int) -> Java:
        return self._factories.objects.get(self._places[node_id])

    def factory_class(self, node_id: int) -> str:
        return self._factory_classes[self._places[node_id]].rpartition(".")[2]

    def node(self, node_id: int) -> Java:
        return self._nodes.objects.get(self._places[node_id])

    def read(self) -> tuple[list[Node], list[Link]]:
        """The nodes, each after its inputs, and the links."""
        try:
            links, by_id = self._links(), {node.id: node for node in self._read_nodes()}
        finally:
            forget_chaining(self._j_graph)
        inputs = defaultdict(list)
        for link in links:
            inputs[link.target].append(link.source)
        order = graphlib.TopologicalSorter({node_id: inputs[node_id] for node_id in sorted(by_id)})
        return [by_id[node_id] for node_id in order.static_order()], links

    def _read_nodes(self) -> list[Node]:
        nodes = self._nodes
        names, uids = nodes.read("getOperatorName"), nodes.read("getTransformationUID")
        descriptions = nodes.read("getOperatorDescription")
        parallelisms = nodes.read("getParallelism")
        keyed = nodes.get("getStateKeySerializer").present()
        flink_ids, roles, steps = self._flink_ids(uids), self._roles(), self._python_steps(names)
        return [
            Node(
                id=node_id,
                key=node_id,
                name=names[index],
                description=descriptions[index],
                role=roles.get(node_id),
                flink_id=flink_ids.get(node_id),
                uid=uids[index],
                parallelism=parallelisms[index] if parallelisms[index] > 0 else None,
                keyed=keyed[index],
                steps=steps.get(index, ()),
            )
            for index, node_id in enumerate(self._ids)
        ]

    def _flink_ids(self, uids: list[str | None]) -> dict[int, str]:
        given = [uid for uid in uids if uid is not None]
        if len(set(given)) < len(given):  # Flink is about to refuse the job
            return {}
        return operator_ids(self._j_graph)

    def _roles(self) -> dict[int, str]:
        roles = dict.fromkeys(plain(self._j_graph.getSourceIDs()), "source")
        roles |= dict.fromkeys(plain(self._j_graph.getSinkIDs()), "sink")
        for node_id in self._ids:
            if self.factory_class(node_id) == "SinkWriterOperatorFactory":
                roles[node_id] = "sink"
        return roles

    def _python_steps(self, names: list[str]) -> dict[int, tuple[PythonStep, ...]]:
        return {
            index: _steps(self._ids[index], names[index], texts[::-1])
            for index, texts in zip(*self._python_functions(), strict=True)
        }

    def _python_functions(self) -> tuple[list[int], list[list[str | None]]]:
        # Only these factories hold their operator; asking another for it could make one.
        simple = [i for i, name in enumerate(self._factory_classes) if ".operators.Simple" in name]
        classes = self._factories.take(simple).read("getOperator.getClass.getName")
        python = [
            i for i, c in zip(simple, classes, strict=True) if c.startswith(_PYTHON_OPERATORS)
        ]
        infos = self._factories.take(python).get("getOperator.getPythonFunctionInfo")
        return python, infos.map(_fused_functions()).values()

    def _links(self) -> list[Link]:
        edges = self._nodes.get("getInEdges").flatten()
        chainable = bulk.as_function(handles.bind(_is_chainable(), 1, self._j_graph))
        columns = (
            edges.read("getSourceId"),
            edges.read("getTargetId"),
            edges.read("getPartitioner.toString"),
            self._side_outputs(edges.get("getOutputTag")),
            edges.map(chainable).values(),
        )
        links = [Link(*row) for row in zip(*columns, strict=True)]
        return [self._with_source_chaining(link) for link in links]

    @staticmethod
    def _side_outputs(tags: Many) -> list[str | None]:
        present = tags.present()
        names = iter(tags.take([i for i, there in enumerate(present) if there]).read("getId"))
        return [next(names) if there else None for there in present]

    def _with_source_chaining(self, link: Link) -> Link:
        """A batch operator with several inputs takes its sources into its own task."""
        if link.target not in self._multiple_input_nodes or link.partitioner != "FORWARD":
            return link
        chained = self.factory_class(link.source) == "SourceOperatorFactory" and (
            self.node(link.source).getOutEdges().size() == 1
            and self.factory(link.target).getChainingStrategy().name() == "HEAD_WITH_SOURCES"
        )
        return replace(link, chained=link.chained or chained)

    @functools.cached_property
    def _multiple_input_nodes(self) -> set[int]:
        pairs = zip(self._ids, self._factory_classes, strict=True)
        return {node for node, name in pairs if "MultipleInput" in name or "Fusion" in name}


def _steps(node_id: int, fused_name: str, texts: list[str | None]) -> tuple[PythonStep, ...]:
    """A function that was built before `wrap` is known by its part of the node's name alone."""
    names = fused_name.split(", ")
    if len(names) != len(texts):
        names = [fused_name] * len(texts)
    return tuple(
        call_sites.step(text)
        if text
        else PythonStep(node_id, name, None if name.startswith("_") else "python")
        for name, text in zip(names, texts, strict=True)
    )


@functools.cache
def _is_chainable() -> Java:
    return handles.method(
        f"{_GRAPH}.StreamingJobGraphGenerator",
        "isChainable",
        f"{_GRAPH}.StreamEdge",
        f"{_GRAPH}.StreamGraph",
    )


@functools.cache
def _fused_functions() -> Java:
    """From a node's function info to the call site of each function in it, the last one first."""
    stream, function = "java.util.stream.Stream", "java.util.function."
    previous = handles.chain(
        bulk.call("getInputs"),
        handles.method("java.util.Arrays", "stream", "[Ljava.lang.Object;"),
        handles.method(stream, "findFirst"),
        handles.bind(handles.method("java.util.Optional", "orElse", OBJECT), 1, None),
    )
    walk = handles.bind(
        handles.method(
            stream, "iterate", OBJECT, f"{function}Predicate", f"{function}UnaryOperator"
        ),
        1,
        handles.implement(
            f"{function}Predicate", handles.method("java.util.Objects", "nonNull", OBJECT)
        ),
        handles.implement(f"{function}UnaryOperator", previous),
    )
    site = handles.chain(
        bulk.call("getPythonFunction"),
        handles.method("java.util.Map", "get", OBJECT).bindTo(call_sites.registry()),
    )
    each = handles.bind(handles.method(stream, "map", bulk.FUNCTION), 1, bulk.as_function(site))
    return bulk.as_function(handles.chain(walk, each, handles.method(stream, "toArray")))
