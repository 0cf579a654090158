"""What the table API knows of a job, and the stream graph does not."""

import re
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from flink_lineage.flink import call_sites
from flink_lineage.flink.jvm.java import Java
from flink_lineage.flink.tables.catalog import find_table
from flink_lineage.flink.tables.statements import read_writes
from flink_lineage.model.dataset import Endpoint, TableName
from flink_lineage.model.plan import Write

_DEFAULT_NAME = "insert-into_"
_READ = re.compile(r"TableSourceScan\(table=\[\[|(?:LookupJoin|VectorSearch\w*)\(table=\[")


@dataclass
class Statement:
    """A call of the table API that may submit a job."""

    j_tenv: Java
    operations: Callable[[], Sequence[Java]] = tuple
    """Called only if a job is submitted, so that DDL is never parsed twice."""
    sql: tuple[str, ...] = ()
    j_roots: Sequence[Java] = ()
    """Its sink transformations, in the order of its writes."""
    default_name: str | None = None


@dataclass(frozen=True)
class TablePart:
    """One write, and the key of the node in which it ends."""

    key: Hashable
    write: Write
    sql: tuple[str, ...] = ()


@dataclass
class TableContext:
    parts: list[TablePart] = field(default_factory=list)
    j_tenvs: list[Java] = field(default_factory=list)

    def reads(self, description: str, find_ends: Callable[[], set[Hashable]]) -> Iterator[Endpoint]:
        """The tables that a plan node scans or looks up.

        A name can stand for another table in each statement, so only those statements count in
        whose ends the node's rows arrive.
        """
        for match in _READ.finditer(description):
            rest, ends = description[match.end() :], find_ends()
            parts = [part for part in self.parts if part.key in ends] or self.parts
            candidates = [s for part in parts for s in part.write.sources if _is_named(s, rest)]
            if candidates and all(candidate == candidates[0] for candidate in candidates):
                yield candidates[0]
                continue
            name = candidates[0].table if candidates else _table_name(rest)
            endpoint = self._look_up(name) if name else None
            if candidates:
                yield _by_hints(candidates, rest, endpoint)
            elif endpoint:
                yield replace(endpoint, options={**endpoint.options, **_hints(rest)})
            else:  # an anonymous table that became a stream before `wrap`
                yield Endpoint(re.split(r"[$\]]", rest.removeprefix("*anonymous_"))[0])

    def _look_up(self, name: TableName) -> Endpoint:
        """For a compiled plan, or a table that became a stream before `wrap`."""
        found = (find_table(j_tenv, name) for j_tenv in self.j_tenvs)
        return next(filter(None, found), Endpoint(None, table=name))


def read_parts(statement: Statement) -> list[TablePart]:
    j_tenv = statement.j_tenv
    # Calcite keeps its metadata provider per thread, and this may not be the planner's thread.
    j_cluster = j_tenv.getPlanner().plannerContext().getCluster()
    j_cluster.setMetadataProvider(j_cluster.getMetadataProvider())
    writes = [write for j_op in statement.operations() for write in read_writes(j_tenv, j_op)]
    writes = writes or list(_writes_by_default_name(statement))
    keys = _keys(writes, statement.j_roots)
    return [TablePart(key, write, statement.sql) for key, write in zip(keys, writes, strict=True)]


def _writes_by_default_name(statement: Statement) -> Iterator[Write]:
    """A compiled plan has no operation, but Flink names its job after its sinks."""
    name = statement.default_name or ""
    if name == "collect":
        yield Write(Endpoint("collect"))
    for sink in (
        name.removeprefix(_DEFAULT_NAME).split(",") if name.startswith(_DEFAULT_NAME) else ()
    ):
        names = (_table_name(text + "]") for text in (sink, re.sub(r"_\d+$", "", sink)))
        found = (find_table(statement.j_tenv, name) for name in names if name)
        yield Write(next(filter(None, found), Endpoint(None, table=_table_name(sink + "]"))))


def _keys(writes: Sequence[Write], j_roots: Sequence[Java]) -> list[Hashable]:
    if len(writes) == len(j_roots):
        return [call_sites.transformation_key(j_root) for j_root in j_roots]
    if not j_roots:
        return [None] * len(writes)
    # Flink 2 merges inserts into one table. The first of them keeps its place.
    keys: list[Hashable] = []
    waiting = deque(j_roots)
    for write in writes:
        earlier = [key for key, w in zip(keys, writes, strict=False) if w.target == write.target]
        if waiting and (not earlier or _writes_to(waiting[0], write.target)):
            keys.append(call_sites.transformation_key(waiting.popleft()))
        else:
            keys.append(earlier[0] if earlier else None)
    return keys


def _writes_to(j_root: Java, target: Endpoint) -> bool:
    j_path = j_root.getLineageVertex().datasets()[0].objectPath()
    return bool(target.table) and j_path.getFullName() == ".".join((target.table or ())[1:])


def _is_named(source: Endpoint, text: str) -> bool:
    if source.anonymous_id:
        return source.anonymous_id in text.partition("]")[0]
    spellings = [separator.join(source.table or ()) for separator in (", ", ".")]
    return text.startswith(tuple(name + end for name in spellings for end in ",]"))


def _by_hints(candidates: list[Endpoint], text: str, catalog: Endpoint | None) -> Endpoint:
    """One table can be read twice, with hints that point it at different places."""
    wanted = {**(catalog.options if catalog else {}), **_hints(text)}.items()
    return max(candidates, key=lambda endpoint: len(endpoint.options.items() & wanted))


def _table_name(text: str) -> TableName | None:
    match = re.match(r"([^,.\]*]+)(?:, |\.)([^,.\]]+)(?:, |\.)([^,\]]+)[,\]]", text)
    return TableName(*match.groups()) if match else None


def _hints(text: str) -> dict[str, str]:
    match = re.search(r"\[OPTIONS [^{]*options:\{(.*?)\}\]", text)
    pairs = re.split(r", (?=[\w.-]+=)", match[1]) if match else []
    return dict(pair.split("=", 1) for pair in pairs)
