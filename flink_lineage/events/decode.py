"""OpenLineage JSON → model, for events from any producer."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timezone

from flink_lineage.events import facets
from flink_lineage.events.facets import Json
from flink_lineage.model.columns import ColumnEdge
from flink_lineage.model.dataset import Annotations, Dataset, DatasetId, Field, Tag
from flink_lineage.model.job import Edge, Flow, Function, Gap, Job, JobId, Operator, SourceCode
from flink_lineage.model.run import Event, Failure, Progress, RecordCounts, Run, RunReference


def decode(document: Json) -> Event:
    """Read a RunEvent or a JobEvent. Facets that the model has no place for are left out."""
    return Event(
        time=event_time(document),
        job=job(document),
        run=run(document["run"]) if document.get("run") else None,
        state=document.get("eventType"),
    )


def event_time(document: Json) -> datetime:
    from dateutil.parser import isoparse  # 20 ms, which `wrap` need not wait for

    time = isoparse(document["eventTime"])
    return time if time.tzinfo else time.replace(tzinfo=timezone.utc)


def _facet(entity: Json, name: str) -> Json:
    facet = (entity.get("facets") or {}).get(name) or {}
    return {} if facet.get("_deleted") else facet


def _id(entity: Json) -> DatasetId:
    return DatasetId(entity["namespace"], entity["name"])


def job(document: Json) -> Job:
    entity = document["job"]
    inputs, outputs = document.get("inputs") or [], document.get("outputs") or []
    graph, code = _facet(entity, facets.OPERATORS), _facet(entity, "sourceCodeLocation")
    entries = _facet(entity, "lineage").get("entries")
    columns = _column_lineage(outputs, entries or [])
    return Job(
        id=JobId(entity["namespace"], entity["name"]),
        streaming=_facet(entity, "jobType").get("processingType") == "STREAMING",
        inputs=tuple(map(dataset, inputs)),
        outputs=tuple(map(dataset, outputs)),
        flows=tuple(_flows(entries, inputs, outputs)),
        columns=tuple(edge for edges in columns.values() for edge in edges),
        traced_outputs=tuple(columns),
        operators=tuple(map(_operator, graph.get("operators", ()))),
        edges=tuple(
            Edge(edge["source"], edge["target"], edge["partitioner"], edge.get("sideOutput"))
            for edge in graph.get("edges", ())
        ),
        gaps=tuple(
            Gap(
                gap["kind"],
                gap["message"],
                gap.get("operator"),
                _id(gap["dataset"]) if "dataset" in gap else None,
            )
            for gap in _facet(entity, facets.GAPS).get("gaps", ())
        ),
        sql=_facet(entity, "sql").get("query"),
        source_code=SourceCode(
            code["url"], code.get("path") or "", code.get("repoUrl"), code.get("version")
        )
        if code.get("url")
        else None,
        annotations=_annotations(entity),
    )


def names_its_flows(document: Json) -> bool:
    """Without that, OpenLineage means that every input feeds every output."""
    return _facet(document["job"], "lineage").get("entries") is not None


def _flows(entries: list[Json] | None, inputs: list[Json], outputs: list[Json]) -> Iterator[Flow]:
    if entries is None:
        yield from (Flow(_id(source), _id(target)) for target in outputs for source in inputs)
        return
    into_job = [s for e in entries if _is_own_job(e) for s in e.get("inputs") or ()]
    for entry in filter(_is_dataset, entries):
        for given in entry.get("inputs") or ():
            for source in filter(_is_dataset, into_job if _is_own_job(given) else [given]):
                yield Flow(_id(source), _id(entry), source.get("declared", False))


def _is_dataset(entity: Json) -> bool:
    return bool(entity["type"] == "DATASET")


def _is_own_job(entity: Json) -> bool:
    return entity["type"] == "JOB" and not entity.get("name")


def dataset(entity: Json) -> Dataset:
    ours, change = _facet(entity, facets.DATASET), _facet(entity, "lifecycleStateChange")
    previous = change.get("previousIdentifier")
    return Dataset(
        id=_id(entity),
        fields=_fields(_facet(entity, "schema").get("fields")),
        connector=ours.get("connector"),
        format=ours.get("format"),
        tables=tuple(ours.get("tables", ())),
        declared=ours.get("declared", False),
        matched_by=ours.get("matchedBy"),
        lifecycle=change.get("lifecycleStateChange"),
        previous_id=_id(previous) if previous else None,
        annotations=_annotations(entity),
    )


def symlinks(entity: Json) -> Iterator[DatasetId]:
    """A dataset's other names. Nothing has checked this facet, and nonsense in it is no name."""
    facet = (entity.get("facets") or {}).get("symlinks")
    given = isinstance(facet, dict) and not facet.get("_deleted") and facet.get("identifiers")
    for other in given if isinstance(given, list) else ():
        match other:
            # OpenLineage's Flink listener adds a topic's name in the job's own SQL session,
            # such as `source`, which the next job gives to another topic.
            case {"namespace": str(namespace), "name": str(name)} if name and not (
                namespace.startswith("kafka:") or name.startswith("default_catalog.")
            ):
                yield DatasetId(namespace, name)


def _fields(fields: Iterable[Json] | None) -> tuple[Field, ...]:
    return tuple(
        Field(f["name"], f.get("type"), f.get("description"), _fields(f.get("fields")))
        for f in fields or ()
    )


def _annotations(entity: Json) -> Annotations:
    return Annotations(
        owners=tuple(owner["name"] for owner in _facet(entity, "ownership").get("owners") or ()),
        description=_facet(entity, "documentation").get("description"),
        tags=tuple(
            Tag(tag["key"], tag["value"], tag.get("field"))
            for tag in _facet(entity, "tags").get("tags") or ()
        ),
    )


def _column_lineage(outputs: list[Json], entries: list[Json]) -> dict[DatasetId, list[ColumnEdge]]:
    """The edges into each output whose column lineage is known."""
    known = {}
    for output in outputs:
        if lineage := _facet(output, "columnLineage"):
            fields = {name: f["inputFields"] for name, f in (lineage.get("fields") or {}).items()}
            edges = list(_column_edges(_id(output), {**fields, None: lineage.get("dataset") or ()}))
            # Other producers send an empty facet where they could not tell.
            if edges or _facet(output, facets.DATASET):
                known[_id(output)] = edges
    for entry in filter(_is_dataset, entries):
        if entry.get("fields"):  # the explicit facet outranks columnLineage
            fields = {name: field["inputs"] for name, field in entry["fields"].items()}
            columns = {
                name: [source for source in sources if _is_dataset(source) and source.get("field")]
                for name, sources in {**fields, None: entry.get("inputs") or ()}.items()
            }
            known[_id(entry)] = list(_column_edges(_id(entry), columns))
    return known


def _column_edges(
    target: DatasetId, columns: Mapping[str | None, Iterable[Json]]
) -> Iterator[ColumnEdge]:
    for column, sources in columns.items():
        unspecified = {"type": "INDIRECT" if column is None else "DIRECT"}
        for source in sources:
            for how in source.get("transformations") or [unspecified]:
                yield ColumnEdge(
                    source=_id(source),
                    source_column=source["field"],
                    target=target,
                    target_column=column,
                    type=how["type"],
                    subtype=how.get("subtype") or "UNKNOWN",
                    masking=how.get("masking") or False,
                    source_path=tuple(how.get("path", ())),
                    upper_bound=how.get("upperBound", False),
                )


def _operator(operator: Json) -> Operator:
    function = operator.get("function")
    return Operator(
        id=operator["id"],
        name=operator["name"],
        kind=operator["kind"],
        flink_id=operator.get("flinkId"),
        uid=operator.get("uid"),
        parallelism=operator.get("parallelism"),
        chain=operator.get("chain"),
        keyed=operator.get("keyed", False),
        stateful=operator.get("stateful", False),
        function=function and Function(function["name"], function["file"], function["line"]),
        description=operator.get("description"),
        metric_name=operator.get("metricName"),
        reads=tuple(map(_id, operator.get("reads", ()))),
        writes=tuple(map(_id, operator.get("writes", ()))),
    )


def run(entity: Json) -> Run:
    ours, engine = _facet(entity, facets.RUN), _facet(entity, "processing_engine")
    query, parent = _facet(entity, "externalQuery"), _facet(entity, "parent")
    return Run(
        id=entity["runId"],
        flink_version=engine.get("version") if engine.get("name") == "flink" else None,
        flink_job_id=query.get("externalQueryId") if query.get("source") == "flink" else None,
        target=ours.get("target"),
        cluster=ours.get("cluster"),
        savepoint=ours.get("savepoint"),
        parent=reference(parent),
        root=reference(parent.get("root")),
        progress=_progress(ours["progress"]) if "progress" in ours else None,
        failure=failure(entity),
    )


def reference(entity: Json | None) -> RunReference | None:
    if not entity:
        return None
    return RunReference(JobId(*_id(entity["job"])), entity["run"]["runId"])


def _progress(progress: Json) -> Progress:
    return Progress(
        status=progress.get("status"),
        checkpoints_completed=progress.get("checkpointsCompleted"),
        checkpoints_failed=progress.get("checkpointsFailed"),
        restarts=progress.get("restarts"),
        counts={
            operator: RecordCounts(counts.get("recordsIn"), counts.get("recordsOut"))
            for operator, counts in progress.get("operators", {}).items()
        },
    )


def failure(entity: Json) -> Failure | None:
    ours, standard = _facet(entity, facets.RUN).get("failure"), _facet(entity, "errorMessage")
    language = standard.get("programmingLanguage", "")
    if ours:
        details = {key: ours.get(key) for key in ("operator", "file", "line", "message")}
        return Failure(ours["type"], language, **details)
    return Failure("Error", language, message=standard.get("message")) if standard else None
