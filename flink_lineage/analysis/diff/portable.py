"""A job as it is whether it is run or inspected, renamed, or checked out somewhere else."""

from collections.abc import Container
from dataclasses import replace
from pathlib import PurePosixPath

from flink_lineage.analysis.names import label
from flink_lineage.model.dataset import DatasetId
from flink_lineage.model.job import Job


def portable_names(job: Job, shared: Container[DatasetId]) -> dict[DatasetId, DatasetId]:
    """A file in the job's checkout goes by its path there, unless both sides have it as it is."""
    checkout = job.source_code and job.source_code.checkout

    def name(dataset: DatasetId) -> DatasetId:
        if dataset.is_job_local:
            return dataset._replace(name=label(dataset))
        path = PurePosixPath(dataset.name)
        may_move = dataset.namespace == "file" and dataset not in shared
        if may_move and checkout and path.is_relative_to(checkout):
            return dataset._replace(name=f"./{path.relative_to(checkout)}")
        return dataset

    return {dataset.id: name(dataset.id) for dataset in (*job.inputs, *job.outputs)}


def without_matched_topics(job: Job) -> Job:
    """Only a run knows the topics that a pattern matches. The pattern itself is compared."""
    matched = {dataset.id for dataset in job.inputs if dataset.matched_by}
    return replace(
        job,
        inputs=tuple(dataset for dataset in job.inputs if dataset.id not in matched),
        flows=tuple(flow for flow in job.flows if flow.source not in matched),
        columns=tuple(edge for edge in job.columns if edge.source not in matched),
    )


def renamed(job: Job, names: dict[DatasetId, DatasetId]) -> Job:
    def name(dataset: DatasetId) -> DatasetId:
        return names.get(dataset, dataset)

    return replace(
        job,
        inputs=tuple(replace(dataset, id=name(dataset.id)) for dataset in job.inputs),
        outputs=tuple(replace(dataset, id=name(dataset.id)) for dataset in job.outputs),
        flows=tuple(replace(f, source=name(f.source), target=name(f.target)) for f in job.flows),
        columns=tuple(
            replace(e, source=name(e.source), target=name(e.target)) for e in job.columns
        ),
        traced_outputs=tuple(map(name, job.traced_outputs)),
    )
