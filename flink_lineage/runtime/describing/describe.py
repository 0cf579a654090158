"""From what Flink is about to run to the job's lineage."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from flink_lineage.connectors import catalogs
from flink_lineage.events.redact import Redactor, secret_values
from flink_lineage.guard import guarded
from flink_lineage.model.dataset import Dataset, DatasetId
from flink_lineage.model.job import Gap, Job, JobId
from flink_lineage.model.submission import Submission, TableChange
from flink_lineage.runtime.describing import naming
from flink_lineage.runtime.describing.column_lineage import add_columns
from flink_lineage.runtime.describing.datasets import Datasets
from flink_lineage.runtime.describing.declarations import Declaration
from flink_lineage.runtime.describing.operators import Part, user_operators
from flink_lineage.settings import Settings

_UNNAMED = JobId("", "")


def redactor_for(submission: Submission, settings: Settings) -> Redactor:
    endpoints = [e for node in submission.nodes for e in node.reads + node.writes]
    endpoints += [e for write in submission.writes for e in (write.target, *write.sources)]
    options = [options for e in endpoints for options in (e.options, e.catalog_options)]
    secrets = secret_values(submission.configuration, *options)
    columns = (field.name for endpoint in endpoints for field in endpoint.fields)
    return Redactor(include_text=settings.include_text, secrets=secrets, columns=columns)


def describe(
    submission: Submission, settings: Settings, declarations: Sequence[Declaration], script: Path
) -> Job:
    redactor = redactor_for(submission, settings)
    parts, edges = user_operators(submission, redactor, str(script.parent))

    # The job's name comes from its datasets, and some datasets' names come from the job's.
    draft = Datasets(_UNNAMED, settings).read(submission, parts, edges, declarations)
    name = settings.job_name or (submission.name and redactor.plan(submission.name))
    name = name or naming.default_name(draft, _first_output(draft, submission, parts), script)
    datasets = Datasets(naming.claim(JobId(settings.namespace, name), draft), settings)

    job = datasets.read(submission, parts, edges, declarations)
    job = replace(job, sql=";\n".join(map(redactor.sql, submission.sql)) or None)
    failures: list[Gap] = []
    with guarded("trace columns", lambda problem: failures.append(Gap("internal_error", problem))):
        job = add_columns(job, submission.writes, lambda endpoint: datasets.named(endpoint).ids)
    return replace(job, gaps=(*job.gaps, *failures, *_blind_spots(job)))


def describe_change(change: TableChange, settings: Settings) -> Job | None:
    """None where only a definition changed: dropping a Kafka table leaves the topic."""
    if not (catalogs.is_owned(change.table) or change.lifecycle in {"TRUNCATE", "DELETE"}):
        return None
    job_id = JobId(settings.namespace, f"{change.lifecycle.lower()}_table.{change.table.table}")
    datasets = Datasets(job_id, settings)
    previous = next(iter(datasets.named(change.previous).ids), None) if change.previous else None
    lifecycle = None if change.lifecycle == "DELETE" else change.lifecycle  # OpenLineage lacks it
    outputs: dict[DatasetId, Dataset] = {}
    datasets.add(outputs, change.table)
    return Job(
        job_id,
        streaming=False,
        outputs=tuple(
            replace(d, lifecycle=lifecycle, previous_id=previous) for d in outputs.values()
        ),
        gaps=tuple(datasets.gaps),
        sql=Redactor(include_text=settings.include_text).sql(change.sql),
    )


def _first_output(draft: Job, submission: Submission, parts: Sequence[Part]) -> DatasetId | None:
    """The real dataset that was given its sink first; failing that, any output."""
    built = {node.key: node.id for node in submission.nodes}
    sinks = sorted(
        (built.get(part.keys[0], 0), dataset)
        for part, operator in zip(parts, draft.operators, strict=True)
        for dataset in operator.writes
    )
    # Table sinks come first in `outputs`, in the order of their statements.
    in_order = [d.id for d in draft.outputs if d.tables] + [dataset for _, dataset in sinks]
    observed = [d for d in in_order if any(o.id == d and not o.declared for o in draft.outputs)]
    return next((d for d in observed if not d.is_job_local), next(iter(observed), None))


def _blind_spots(job: Job) -> Iterable[Gap]:
    if any(o.function or o.kind.startswith("python") for o in job.operators):
        yield Gap(
            "opaque_functions",
            "what Python functions read or write by themselves is not seen, unless it is declared",
        )
    if any(operator.kind == "python" for operator in job.operators):
        yield Gap("built_before_wrap", "functions added before wrap() have no kind, file or line")
    explained = {gap.dataset for gap in job.gaps if gap.kind == "columns_unknown"}
    for output in job.outputs:
        if not (
            output.id in job.traced_outputs or output.id in explained or output.id.is_job_local
        ):
            yield Gap("columns_unknown", "a DataStream's columns are not traced", dataset=output.id)
