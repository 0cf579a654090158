"""Finds the tables and connectors at the ends of a stream graph."""

import functools
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

from flink_lineage.flink import call_sites
from flink_lineage.flink.graph import stream_connectors, stream_types
from flink_lineage.flink.graph.stream_graph import StreamGraph
from flink_lineage.flink.jvm.java import Java, simple_class_name
from flink_lineage.flink.tables.table_context import TableContext
from flink_lineage.model.dataset import Endpoint, Field
from flink_lineage.model.submission import Link, Node


class Ends:
    """Finds what each node reads and writes, and which nodes are only a connector's plumbing."""

    def __init__(
        self, graph: StreamGraph, nodes: list[Node], links: list[Link], tables: TableContext
    ) -> None:
        self.nodes = {node.id: node for node in nodes}
        self._graph = graph
        self._tables = tables
        self._key = functools.cache(self._find_key)
        self._connector = functools.cache(self._find_connector)
        self._inputs: dict[int, list[int]] = defaultdict(list)
        self._outputs: dict[int, list[int]] = defaultdict(list)
        for link in links:
            self._inputs[link.target].append(link.source)
            self._outputs[link.source].append(link.target)

    def describe(self, node_id: int) -> None:
        node = self.nodes[node_id]
        text = node.description or node.name
        if any(self._is_in_sink(self.nodes[above]) for above in self._inputs[node_id]):
            self._change(node_id, role="plumbing")
        elif node.role == "sink":
            self._describe_sink(node)
        elif reads := tuple(self._tables.reads(text, lambda: self._statement_ends(node_id))):
            self._describe_table_read(node, reads)
        elif node.role == "source":
            self._describe_stream_source(node)

    def _statement_ends(self, start: int) -> set[Hashable]:
        """The keys of the nearest nodes below in which a table statement ends."""
        wanted = {part.key for part in self._tables.parts}
        found, seen, waiting = set(), set(), [start]
        while waiting:
            node_id = waiting.pop()
            if (key := self._key(node_id)) in wanted:
                found.add(key)
            elif node_id not in seen:
                seen.add(node_id)
                waiting += self._outputs[node_id]
        return found

    def _find_key(self, node_id: int) -> Hashable:
        is_writer = self._graph.factory_class(node_id) == "SinkWriterOperatorFactory"
        if is_writer and self.nodes[node_id].role == "sink":
            return call_sites.sink_key(self._connector(node_id))
        return node_id

    def _change(self, node_id: int, **changes: Any) -> None:
        self.nodes[node_id] = replace(self.nodes[node_id], **changes)

    @staticmethod
    def _is_in_sink(node: Node) -> bool:
        return node.role in {"sink", "plumbing"}

    def _find_connector(self, node_id: int) -> Java:
        return stream_connectors.connector_object(self._graph.factory(node_id))

    def _with_report(self, endpoint: Endpoint, node: Node) -> Endpoint:
        if endpoint.connector in stream_connectors.NAMED_BY_OPTIONS or node.role is None:
            return endpoint
        return replace(
            endpoint, reported=stream_connectors.reported_datasets(self._connector(node.id))
        )

    def _describe_table_read(self, node: Node, reads: tuple[Endpoint, ...]) -> None:
        if node.role is None and node.plan_node == "TableSourceScan":
            if reads[0].connector in {None, "datastream_source"} and not reads[0].catalog_options:
                return  # it scans the DataStream above it
            # The connector builds several operators, and Flink describes the last of them.
            self._change(node.id, role="source")
            for above in self._all_above(node.id):
                self._change(above, role="plumbing", reads=())
        self._change(node.id, reads=tuple(self._with_report(read, node) for read in reads))

    def _all_above(self, node_id: int) -> Iterator[int]:
        for above in self._inputs[node_id]:
            yield above
            yield from self._all_above(above)

    def _describe_stream_source(self, node: Node) -> None:
        j_source = self._connector(node.id)
        if endpoints := list(stream_connectors.endpoints(j_source)):
            fields = stream_types.source_fields(j_source, self._graph.node(node.id))
            self._change(node.id, reads=tuple(replace(e, fields=fields) for e in endpoints))

    def _describe_sink(self, node: Node) -> None:
        key = self._key(node.id)
        self._change(node.id, key=key)
        if targets := [part.write.target for part in self._tables.parts if part.key == key]:
            self._describe_table_sink(self.nodes[node.id], self._with_report(targets[0], node))
        else:
            endpoints = stream_connectors.endpoints(self._connector(node.id))
            self._change(node.id, writes=tuple(self._with_fields(e, node) for e in endpoints))

    def _describe_table_sink(self, last: Node, target: Endpoint) -> None:
        """A connector can build several operators. The first that writes stands for them all."""
        own = [last]
        while len(self._inputs[own[0].id]) == 1:
            above = self.nodes[self._inputs[own[0].id][0]]
            if above.role or above.steps or above.plan_node or len(self._outputs[above.id]) > 1:
                break
            own.insert(0, above)
        writer = next((node for node in own if "writer" in node.name.lower()), last)
        for node in own:
            self._change(node.id, role="plumbing")
        self._change(writer.id, role="sink", writes=(target,))

    def _with_fields(self, endpoint: Endpoint, sink: Node) -> Endpoint:
        node = sink
        # Bulk formats take their rows through a converter, which drops the names.
        while not (fields := self._input_fields(node)) and len(self._inputs[node.id]) == 1:
            node = self.nodes[self._inputs[node.id][0]]
            if node.steps or "RowRowMapper" not in simple_class_name(self._connector(node.id)):
                break
        if endpoint.connector == "kafka" and "topic" not in endpoint.options and len(fields) == 2:
            fields = fields[1].fields  # PyFlink pairs each record with its topic
        return replace(endpoint, fields=fields)

    def _input_fields(self, node: Node) -> tuple[Field, ...]:
        return stream_types.serializer_fields(self._graph.node(node.id).getTypeSerializersIn()[0])
