"""Adds column lineage to a job whose datasets and flows are known."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from flink_lineage.columns.edges import bounds, tidy, trace
from flink_lineage.model.columns import ColumnEdge
from flink_lineage.model.dataset import Dataset, DatasetId, Endpoint
from flink_lineage.model.job import Gap, Job
from flink_lineage.model.plan import Write

_Naming = Callable[[Endpoint], Sequence[DatasetId]]


def add_columns(job: Job, writes: Sequence[Write], datasets_of: _Naming) -> Job:
    """Fill `columns` and `traced_outputs`, with a gap wherever they are not exact."""
    inputs = {dataset.id: dataset for dataset in job.inputs}
    feeding: dict[DatasetId, dict[DatasetId, Dataset]] = defaultdict(dict)
    for flow in job.flows:
        feeding[flow.target][flow.source] = inputs[flow.source]
    into: dict[DatasetId | None, list[Write]] = defaultdict(list)
    for write in writes:
        for target in [None] if write.to_stream else datasets_of(write.target):
            into[target].append(write)
    streamed = _sources(into[None], datasets_of)

    edges: list[ColumnEdge] = []
    gaps: list[Gap] = []
    for output in job.outputs:
        sources = feeding[output.id]
        if into[output.id]:
            own = [write for write in into[output.id] if write.plan]
            explained = _sources(own, datasets_of) - streamed
            upstream = [source for source in sources.values() if source.id not in explained]
            found = _edges(output, own, upstream, datasets_of)
            edges += found
            gaps += _gaps(output, found, upstream)
        elif not streamed.isdisjoint(sources):
            message = "columns are not traced through a DataStream"
            gaps.append(Gap("columns_unknown", message, dataset=output.id))
    return replace(
        job,
        columns=tuple(edges),
        traced_outputs=tuple(output.id for output in job.outputs if into[output.id]),
        gaps=(*job.gaps, *gaps),
    )


def _sources(writes: Sequence[Write], datasets_of: _Naming) -> set[DatasetId]:
    return {name for write in writes for source in write.sources for name in datasets_of(source)}


def _edges(
    output: Dataset, writes: Sequence[Write], upstream: Sequence[Dataset], datasets_of: _Naming
) -> list[ColumnEdge]:
    """`upstream` is what reaches `output` by some other way than the writes' own scans."""
    edges: list[ColumnEdge] = []
    for write in writes:
        sources = [datasets_of(source) for source in write.sources]
        edges += trace(write, output.id, sources, upstream if write.reads_stream else ())
    if not any(write.reads_stream for write in writes):  # another sink, or a declared input
        edges += bounds(upstream, output.id, [(f.name, "TRANSFORMATION") for f in output.fields])
    return tidy(edges)


def _gaps(
    output: Dataset, edges: Sequence[ColumnEdge], upstream: Sequence[Dataset]
) -> Iterator[Gap]:
    if any(edge.upper_bound for edge in edges):
        message = "columns are bounded: a DataStream, row function or unknown node hides them"
        yield Gap("columns_bounded", message, dataset=output.id)
    for source in upstream:
        if not source.fields:
            message = f"columns from {source.id} are not traced: it has no schema"
            yield Gap("columns_unknown", message, dataset=output.id)
