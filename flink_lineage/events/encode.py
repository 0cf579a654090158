"""Model → OpenLineage JSON.

Events are built as dicts: importing openlineage-python's classes would cost a job that sends
nothing 165 ms and 37 MB. Tests validate every event against the specification.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timezone

from flink_lineage.events import facets
from flink_lineage.events.facets import Json, facet, known
from flink_lineage.model.columns import ColumnEdge
from flink_lineage.model.dataset import Annotations, Dataset, DatasetId, Field
from flink_lineage.model.job import Job, Operator
from flink_lineage.model.run import Event, Progress, Run, RunReference
from flink_lineage.version import __version__

# DataHub rejects a parent facet unless its producer is one that it knows.
_PARENT_PRODUCER = "https://github.com/OpenLineage/OpenLineage/tree/1.52.0/client/python"


def to_text(document: Json) -> str:
    return json.dumps(document, separators=(",", ":"), allow_nan=False)


def encode(event: Event) -> Json:
    """A RunEvent, or a JobEvent where there is no run. Each stands alone."""
    job, run = event.job, event.run
    return known(
        eventType=event.state,
        eventTime=_time(event.time),
        run=run and {"runId": run.id, "facets": _run_facets(run)},
        job={**job.id._asdict(), "facets": _job_facets(job)},
        inputs=[_dataset(dataset) for dataset in job.inputs],
        outputs=[_output(dataset, job) for dataset in job.outputs],
        producer=facets.PRODUCER,
        schemaURL=f"{facets.CORE_SCHEMA}#/$defs/{'RunEvent' if run else 'JobEvent'}",
    )


def follow_up(earlier: Json, state: str, time: datetime, run: Run) -> Json:
    """A later event of the same run, with all that `earlier` says of the job."""
    run_part = {"runId": run.id, "facets": _run_facets(run)}
    return {**with_time(earlier, time), "eventType": state, "run": run_part}


def with_time(document: Json, time: datetime) -> Json:
    return {**document, "eventTime": _time(time)}


def _time(time: datetime) -> str:
    return time.astimezone(timezone.utc).isoformat(timespec="milliseconds")


def _run_facets(run: Run) -> Json:
    failure = run.failure
    made = {
        facets.RUN: facet(
            "FlinkLineageRunFacet",
            target=run.target,
            cluster=run.cluster,
            savepoint=run.savepoint,
            progress=run.progress and _progress(run.progress),
            failure=failure
            and known(
                type=failure.type,
                operator=failure.operator,
                file=failure.file,
                line=failure.line,
                message=failure.message,
            ),
        ),
        "processing_engine": facet(
            "ProcessingEngineRunFacet",
            name="flink",
            version=run.flink_version or "unknown",
            openlineageAdapterVersion=__version__,
        ),
    }
    if run.flink_job_id:
        made["externalQuery"] = facet(
            "ExternalQueryRunFacet", externalQueryId=run.flink_job_id, source="flink"
        )
    if failure:
        made["errorMessage"] = facet(
            "ErrorMessageRunFacet", message=str(failure), programmingLanguage=failure.language
        )
    if run.parent:
        made["parent"] = facet(
            "ParentRunFacet",
            _producer=_PARENT_PRODUCER,
            **_reference(run.parent),
            root=_reference(run.root or run.parent),
        )
    return made


def _reference(reference: RunReference) -> Json:
    return {"run": {"runId": reference.run_id}, "job": reference.job._asdict()}


def _progress(progress: Progress) -> Json:
    return known(
        status=progress.status,
        checkpointsCompleted=progress.checkpoints_completed,
        checkpointsFailed=progress.checkpoints_failed,
        restarts=progress.restarts,
        operators={
            operator: known(recordsIn=counts.records_in, recordsOut=counts.records_out)
            for operator, counts in progress.counts.items()
        },
    )


def _job_facets(job: Job) -> Json:
    made = {
        **_annotations(job.annotations, "Job"),
        "jobType": facet(
            "JobTypeJobFacet",
            processingType="STREAMING" if job.streaming else "BATCH",
            integration="FLINK",
            jobType="JOB",
        ),
        "lineage": facet("LineageJobFacet", entries=_lineage_entries(job)),
        facets.OPERATORS: facet(
            "FlinkLineageOperatorsJobFacet",
            operators=[_operator(operator) for operator in job.operators],
            edges=[
                known(
                    source=edge.source,
                    target=edge.target,
                    partitioner=edge.partitioner,
                    sideOutput=edge.side_output,
                )
                for edge in job.edges
            ],
        ),
        facets.GAPS: facet(
            "FlinkLineageGapsJobFacet",
            gaps=[
                known(
                    kind=gap.kind,
                    message=gap.message,
                    operator=gap.operator,
                    dataset=gap.dataset and gap.dataset._asdict(),
                )
                for gap in job.gaps
            ],
        ),
    }
    if job.sql:
        made["sql"] = facet("SQLJobFacet", query=job.sql, dialect="flink")
    if code := job.source_code:
        made["sourceCodeLocation"] = facet(
            "SourceCodeLocationJobFacet",
            type="git" if code.commit else "file",
            url=code.url,
            repoUrl=code.repository,
            path=code.path,
            version=code.commit,
        )
    return made


def _lineage_entries(job: Job) -> list[Json]:
    sources = defaultdict(list)
    for flow in job.flows:
        sources[flow.target].append(
            known(**flow.source._asdict(), type="DATASET", declared=flow.declared or None)
        )
    return [
        {**output.id._asdict(), "type": "DATASET", "inputs": sources[output.id]}
        for output in job.outputs
    ]


def _operator(operator: Operator) -> Json:
    return known(
        id=operator.id,
        name=operator.name,
        kind=operator.kind,
        flinkId=operator.flink_id,
        uid=operator.uid,
        parallelism=operator.parallelism,
        chain=operator.chain,
        keyed=operator.keyed,
        stateful=operator.stateful,
        function=operator.function and vars(operator.function).copy(),
        description=operator.description,
        metricName=operator.metric_name,
        reads=_ids(operator.reads),
        writes=_ids(operator.writes),
    )


def _ids(ids: Iterable[DatasetId]) -> list[Json] | None:
    return [dataset_id._asdict() for dataset_id in ids] or None


def _annotations(annotations: Annotations, entity: str) -> Json:
    made = {name: facet(f"{entity}Facet", **body) for name, body in annotations.facets.items()}
    if annotations.owners:
        owners = [{"name": owner} for owner in annotations.owners]
        made["ownership"] = facet(f"Ownership{entity}Facet", owners=owners)
    if annotations.description:
        made["documentation"] = facet(
            f"Documentation{entity}Facet", description=annotations.description
        )
    if annotations.tags:
        tags = [
            known(key=tag.key, value=tag.value, source="USER", field=tag.column)
            for tag in annotations.tags
        ]
        made["tags"] = facet(f"Tags{entity}Facet", tags=tags)
    return made


def _dataset(dataset: Dataset) -> Json:
    made = _annotations(dataset.annotations, "Dataset")
    made[facets.DATASET] = facet(
        "FlinkLineageDatasetFacet",
        connector=dataset.connector,
        format=dataset.format,
        tables=list(dataset.tables) or None,
        declared=dataset.declared,
        matchedBy=dataset.matched_by,
    )
    if dataset.fields:
        made["schema"] = facet("SchemaDatasetFacet", fields=_fields(dataset.fields))
    if dataset.lifecycle:
        made["lifecycleStateChange"] = facet(
            "LifecycleStateChangeDatasetFacet",
            lifecycleStateChange=dataset.lifecycle,
            previousIdentifier=dataset.previous_id and dataset.previous_id._asdict(),
        )
    return {**dataset.id._asdict(), "facets": made}


def _fields(fields: Iterable[Field]) -> list[Json]:
    return [
        known(
            name=field.name,
            type=field.type,
            description=field.description,
            fields=_fields(field.fields) or None,
        )
        for field in fields
    ]


def _output(dataset: Dataset, job: Job) -> Json:
    made = _dataset(dataset)
    if dataset.id in job.traced_outputs:
        edges = [edge for edge in job.columns if edge.target == dataset.id]
        made["facets"]["columnLineage"] = _column_lineage(edges)
    return made


def _column_lineage(edges: Iterable[ColumnEdge]) -> Json:
    """A nested field goes by its top-level name, which Marquez needs, with its path beside it."""
    targets: dict[str | None, dict[tuple[DatasetId, str], list[Json]]] = {}
    for edge in edges:
        inputs = targets.setdefault(edge.target_column, {})
        inputs.setdefault((edge.source, edge.source_column), []).append(
            known(
                type=edge.type,
                subtype=edge.subtype,
                masking=edge.masking,
                description="upper bound" if edge.upper_bound else None,
                upperBound=edge.upper_bound or None,
                path=list(edge.source_path) or None,
            )
        )
    listed = {
        target: [
            {**source._asdict(), "field": column, "transformations": transformations}
            for (source, column), transformations in inputs.items()
        ]
        for target, inputs in targets.items()
    }
    whole_dataset = listed.pop(None, [])
    fields = {column: {"inputFields": inputs} for column, inputs in listed.items()}
    return facet("ColumnLineageDatasetFacet", fields=fields, dataset=whole_dataset)
