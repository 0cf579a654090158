"""A job's links: which dataset feeds which, how that is known, and column by column."""

from collections import defaultdict
from collections.abc import Iterator

from flink_lineage.model.dataset import DatasetId
from flink_lineage.model.job import Job
from flink_lineage.store.records import Basis, ColumnLink, Link


def links_of(job: Job, *, names_its_flows: bool = True) -> Iterator[Link]:
    """They have no version."""
    columns = defaultdict(list)
    for edge in job.columns:
        source = ".".join((edge.source_column, *edge.source_path))
        how = edge.type, edge.subtype, edge.masking, edge.upper_bound
        columns[edge.source, edge.target].append(ColumnLink(source, edge.target_column, *how))
    guessed = not names_its_flows and len(job.inputs) > 1 and len(job.outputs) > 1
    observed = {(flow.source, flow.target): None for flow in job.flows if not flow.declared}
    declared = [(flow.source, flow.target) for flow in job.flows if flow.declared]
    renamed = [(output.previous_id, output.id) for output in job.outputs if output.previous_id]
    bases: dict[tuple[DatasetId, DatasetId], Basis] = {
        **dict.fromkeys(observed, "assumed" if guessed else "observed"),
        **dict.fromkeys([*columns, *renamed], "observed"),
        **{pair: "declared" for pair in declared if pair not in observed},
    }
    traced, with_schema = set(job.traced_outputs), {one.id for one in job.inputs if one.fields}
    for (source_id, target), basis in bases.items():
        edges = tuple(columns.get((source_id, target), ()))
        # No edge from a source means that none of its columns is used only if they are known.
        known = target in traced and basis != "declared" and (edges or source_id in with_schema)
        yield Link(source_id, target, job.id, basis, "", edges if known else None)
