"""Jobs made straight from writes, with each table as a dataset of its own name."""

from collections import defaultdict

from flink_lineage.model.dataset import Dataset, DatasetId
from flink_lineage.model.job import Flow, Job, JobId
from flink_lineage.runtime.describing.column_lineage import add_columns


def dataset(endpoint):
    name = endpoint.table.table if endpoint.table else endpoint.connector
    return Dataset(DatasetId("db://shop", name), endpoint.fields)


def traced_job(writes, flows=()):
    """`flows` are further pairs of datasets, such as those that a DataStream joins."""
    stored = [write for write in writes if not write.to_stream]
    pairs = [*flows, *((dataset(s), dataset(w.target)) for w in stored for s in w.sources)]
    outputs = [*(dataset(write.target) for write in stored), *(target for _, target in pairs)]
    job = Job(
        JobId("shop", "job"),
        inputs=tuple({source.id: source for source, _ in pairs}.values()),
        outputs=tuple({output.id: output for output in outputs}.values()),
        flows=tuple({Flow(source.id, target.id): None for source, target in pairs}),
    )
    return add_columns(job, writes, lambda endpoint: [dataset(endpoint).id])


def edges_text(job):
    """The edges in the notation of cases.sql, in an order of their own."""
    uses = defaultdict(lambda: defaultdict(list))
    for edge in job.columns:
        kind = edge.subtype + "#" * edge.masking + "?" * edge.upper_bound
        source = "/".join([f"{edge.source.name}.{edge.source_column}", *edge.source_path])
        uses[edge.target_column or "*"][edge.type, kind].append(source)
    return "\n".join(
        f"{column}: "
        + "; ".join(f"{kind} {' '.join(sorted(kinds[how, kind]))}" for how, kind in sorted(kinds))
        for column, kinds in sorted(uses.items())
    )
