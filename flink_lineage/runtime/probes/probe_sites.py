"""Chooses the operators to trace, and works out what each probe must know of its neighbours."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from flink_lineage.flink.probes.side_outputs import TAG_PREFIX, tag_at
from flink_lineage.guard import warn_once
from flink_lineage.model.job import Edge, Job, Operator
from flink_lineage.model.submission import Node, Submission
from flink_lineage.span_format.destinations import FILES, LOG, NOWHERE, Topic
from flink_lineage.tracing.options import Sink, Tracing, parse_sink
from flink_lineage.tracing.plan import Site

# PyFlink's helpers that call a function of the user's.
_HELPERS = {
    "_stream_key_by_map_operator": "key_by",
    "_partition_custom_map_operator": "partition_custom",
    "Extract-Timestamp": "timestamp_assigner",
}


def matches(operator: Operator, patterns: Iterable[str]) -> bool:
    function = operator.function.name if operator.function else None
    names = operator.name, function, operator.uid, operator.kind, operator.id
    return any(
        name == pattern or fnmatchcase(name, pattern)
        for pattern in patterns
        for name in filter(None, names)
    )


class Sites:
    def __init__(
        self, job: Job, submission: Submission, tracing: Tracing, default_sink: Sink, folder: Path
    ) -> None:
        self._tracing, self._default_sink, self._folder = tracing, default_sink, folder
        self._operators = {operator.id: operator for operator in job.operators}
        self._into: dict[str, list[Edge]] = defaultdict(list)
        self._out_of: dict[str, list[Edge]] = defaultdict(list)
        for edge in job.edges:
            self._into[edge.target].append(edge)
            self._out_of[edge.source].append(edge)
        self._span_outputs = {(link.source, link.side_output) for link in submission.links}
        self._of_spans = self._consumers_of_spans()
        python = {node.flink_id for node in submission.nodes if node.steps}
        self.traced = {
            operator.id
            for operator in job.operators
            if operator.flink_id in python
            and operator.id not in self._of_spans
            and matches(operator, tracing.include or "*")
            and not matches(operator, tracing.exclude)
        }
        for pattern in *tracing.include, *tracing.exclude, *tracing.sql, *tracing.operator_sinks:
            if not any(matches(operator, [pattern]) for operator in job.operators):
                warn_once(f"tracing: {job.id.name!r} has no operator {pattern!r}; see `show`")

    def _consumers_of_spans(self) -> set[str]:
        found: set[str] = set()
        for operator in self._operators:
            edges = self._into[operator]
            if edges and all(e.source in found or _carries_spans(e) for e in edges):
                found.add(operator)
        return found

    def of_node(self, node: Node, *, in_jvm: bool) -> dict[int, Site]:
        """A site for each of the node's functions that needs one, by position."""
        base = (node.flink_id or "")[:12]
        ids = [f"{base}.{n}" if n else base for n in range(len(node.steps))]
        traced = [n for n, operator in enumerate(ids) if operator in self.traced]
        kinds = [step.kind for step in node.steps]
        asked = [n for n in traced if (node.id, tag_at(n)) in self._span_outputs]
        tags = {n: tag_at(n) for n in asked if "async" not in kinds[n:]}
        sites = {}
        for position, (operator, step) in enumerate(zip(ids, node.steps, strict=True)):
            earlier = [n for n in traced if n < position]
            later = [n for n in traced if n > position]
            if position in traced:
                site = self._of_operator(self._operators[operator])
                if position in asked and position not in tags:
                    site = _without_side_output(site)
            else:
                name = _HELPERS.get(step.name, step.name)
                names = {"operator": operator, "name": name, "kind": name}
                is_helper = step.name in _HELPERS
                site = Site(names, self._sink(None), traced=False, helper=is_helper)
            site = replace(
                site,
                in_jvm=in_jvm,
                previous=ids[earlier[-1]] if earlier else None,
                adjacent=position - 1 in traced,
                last=not later or "async" in kinds[position + 1 : later[0] + 1],
                side_output=tags.get(position),
                relays=any(n < position for n in tags),
                tail=position == len(ids) - 1,
            )
            if site.traced or site.helper or site.relays:
                sites[position] = site
        return sites

    def of_tap(self, operator: Operator) -> Site:
        return replace(self._of_operator(operator), tap=True)

    def _of_operator(self, operator: Operator) -> Site:
        names: dict[str, Any] = {"operator": operator.id, "name": operator.name}
        names["kind"] = operator.kind
        if function := operator.function:
            names |= {"function": function.name, "file": function.file, "line": function.line}
        above = list(self._reached(self._into[operator.id], upstream=True))
        sources = [each for each in (operator, *above) if each is operator or not self._has(each)]
        writes = {}
        for tag in {edge.side_output for edge in self._out_of[operator.id]}:
            edges = [edge for edge in self._out_of[operator.id] if edge.side_output == tag]
            below = self._reached(edges, upstream=False)
            writes[tag] = _texts(dataset for each in below for dataset in each.writes)
        return Site(
            names,
            self._sink(operator),
            stateful=operator.stateful,
            after=tuple(sorted(each.id for each in above if self._has(each))),
            reads=_texts(dataset for each in sources for dataset in each.reads),
            writes=writes,
        )

    def _has(self, operator: Operator) -> bool:
        return operator.id in self.traced

    def _reached(self, edges: Iterable[Edge], *, upstream: bool) -> Iterator[Operator]:
        """The operators along those edges, as far as the first traced ones."""
        waiting, seen = list(edges), set()
        while waiting:
            edge = waiting.pop()
            operator = edge.source if upstream else edge.target
            if operator not in seen and not _carries_spans(edge):
                seen.add(operator)
                yield self._operators[operator]
                if operator not in self.traced:
                    waiting += (self._into if upstream else self._out_of)[operator]

    def _sink(self, operator: Operator | None) -> str | Topic | Path:
        chosen = self._tracing.operator_sinks.items()
        own = (sink for pattern, sink in chosen if operator and matches(operator, [pattern]))
        sink = parse_sink(next(own, self._default_sink))
        return self._folder if sink == FILES else sink


def _without_side_output(site: Site) -> Site:
    sink = LOG if site.sink == NOWHERE else site.sink
    warn_once(
        f"spans() stays empty for {site.operator['name']!r}, since no side output passes an async "
        f"function; its spans go to {shown(sink)}"
    )
    return replace(site, sink=sink)


def shown(sink: str | Topic | Path) -> str:
    return "the TaskManagers' logs" if sink == LOG else str(sink)


def _carries_spans(edge: Edge) -> bool:
    return (edge.side_output or "").startswith(TAG_PREFIX)


def _texts(datasets: Iterable[object]) -> tuple[str, ...]:
    return tuple(sorted(set(map(str, datasets))))
