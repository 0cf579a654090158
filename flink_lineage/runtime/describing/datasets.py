"""A job's datasets, observed and declared, and the true flows between them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from flink_lineage.connectors import registry
from flink_lineage.connectors.hosts import aliased
from flink_lineage.model.dataset import Annotations, Dataset, DatasetId, Endpoint
from flink_lineage.model.job import Edge, Flow, Gap, Job, JobId, Operator
from flink_lineage.model.submission import Submission
from flink_lineage.runtime.describing.declarations import Declaration
from flink_lineage.runtime.describing.operators import Part
from flink_lineage.settings import Settings


class Datasets:
    def __init__(self, job_id: JobId, settings: Settings) -> None:
        self._id = job_id
        self._aliases, self._owners = settings.host_aliases, settings.owners
        self._inputs: dict[DatasetId, Dataset] = {}
        self._outputs: dict[DatasetId, Dataset] = {}
        self._flows: dict[tuple[DatasetId, DatasetId], bool] = {}
        self._named: dict[int, tuple[registry.Named, Endpoint]] = {}
        self.gaps: list[Gap] = []

    def named(self, endpoint: Endpoint) -> registry.Named:
        if id(endpoint) not in self._named:  # kept with its endpoint, so that the id stays its own
            named = registry.name_datasets(endpoint, self._id, self._aliases)
            self._named[id(endpoint)] = named, endpoint
        return self._named[id(endpoint)][0]

    def add(self, datasets: dict[DatasetId, Dataset], endpoint: Endpoint) -> tuple[DatasetId, ...]:
        named = self.named(endpoint)
        self.gaps += named.gaps
        for dataset_id in named.ids:
            known = datasets.get(dataset_id) or Dataset(
                dataset_id,
                connector=registry.connector_of(endpoint),
                format=_format(endpoint),
                annotations=Annotations(description=endpoint.comment),
            )
            # Two tables can show different columns of one dataset.
            fields = {field.name: field for field in (*known.fields, *endpoint.fields)}
            tables = dict.fromkeys(
                [*known.tables, *([str(endpoint.table)] if endpoint.table else [])]
            )
            datasets[dataset_id] = replace(
                known, fields=tuple(fields.values()), tables=tuple(tables)
            )
        return named.ids

    def read(
        self,
        submission: Submission,
        parts: Sequence[Part],
        edges: Sequence[Edge],
        declarations: Sequence[Declaration],
    ) -> Job:
        self._add_writes(submission)
        operators = self._add_operators(parts, edges, declarations)
        keys = {key for part in parts for key in part.keys}
        annotations = Annotations(self._owners)
        for declaration in declarations:
            if declaration.stream is None:
                self._add_to_whole_job(declaration)
            if declaration.dataset is None and (
                declaration.stream is None or declaration.stream in keys
            ):
                annotations, declaration.used = annotations.merge(declaration.annotations), True
        for declaration in declarations:
            if declaration.dataset is not None:
                self._annotate(declaration)
        return Job(
            id=self._id,
            streaming=submission.streaming,
            inputs=tuple(self._inputs.values()),
            outputs=tuple(self._outputs.values()),
            flows=tuple(sorted(Flow(*ends, declared) for ends, declared in self._flows.items())),
            operators=tuple(operators),
            edges=tuple(edges),
            gaps=tuple(dict.fromkeys((*submission.gaps, *self.gaps))),
            annotations=annotations,
        )

    def _flow(self, source: DatasetId, target: DatasetId, *, declared: bool = False) -> None:
        self._flows[source, target] = declared and self._flows.get((source, target), True)

    def _add_writes(self, submission: Submission) -> None:
        """The logical plan also has the tables that the optimiser found to be empty today."""
        for write in submission.writes:
            if write.to_stream:
                continue
            sources = [d for source in write.sources for d in self.add(self._inputs, source)]
            for target in self.add(self._outputs, write.target):
                if write.lifecycle:
                    self._outputs[target] = replace(
                        self._outputs[target], lifecycle=write.lifecycle
                    )
                for source in sources:
                    self._flow(source, target)

    def _declare(
        self, datasets: dict[DatasetId, Dataset], ids: Iterable[DatasetId]
    ) -> list[DatasetId]:
        named = [aliased(dataset_id, self._aliases) for dataset_id in ids]
        for dataset_id in named:
            datasets.setdefault(dataset_id, Dataset(dataset_id, declared=True))
        return named

    def _add_operators(
        self, parts: Sequence[Part], edges: Sequence[Edge], declarations: Sequence[Declaration]
    ) -> list[Operator]:
        feeding = defaultdict(list)
        for edge in edges:
            feeding[edge.target].append(edge.source)
        for part in parts:  # before any declaration, which would otherwise hide that it was seen
            for datasets, endpoints in (self._inputs, part.reads), (self._outputs, part.writes):
                for endpoint in endpoints:
                    self.add(datasets, endpoint)

        declared = defaultdict(list)
        for declaration in declarations:
            declared[declaration.stream].append(declaration)
        operators = []
        # For each operator, the datasets whose records can reach it, and whether by declaration.
        reaching: dict[str, set[tuple[DatasetId, bool]]] = {}
        for part in parts:
            own = [d for key in dict.fromkeys(part.keys) if key is not None for d in declared[key]]
            reads = [(d, False) for e in part.reads for d in self.named(e).ids]
            reads += [(d, True) for o in own for d in self._declare(self._inputs, o.inputs)]
            writes = [(d, False) for e in part.writes for d in self.named(e).ids]
            writes += [(d, True) for o in own for d in self._declare(self._outputs, o.outputs)]
            operator = part.operator
            reaching[operator.id] = set(reads).union(*(reaching[o] for o in feeding[operator.id]))
            for target, declared_target in writes:
                for source, declared_source in reaching[operator.id]:
                    self._flow(source, target, declared=declared_source or declared_target)
            if reads or writes:
                operator = replace(operator, reads=_ids(reads), writes=_ids(writes))
            operators.append(operator)
        return operators

    def _add_to_whole_job(self, declaration: Declaration) -> None:
        """With no operator to go by, what is declared is joined to everything opposite."""
        inputs = self._declare(self._inputs, declaration.inputs)
        outputs = self._declare(self._outputs, declaration.outputs)
        for source in self._inputs:
            for target in self._outputs if source in inputs else outputs:
                self._flow(source, target, declared=True)

    def _annotate(self, declaration: Declaration) -> None:
        for datasets in self._inputs, self._outputs:
            for dataset in list(datasets.values()):
                if not declaration.describes(dataset, self._aliases):
                    continue
                declaration.used = True
                merged = dataset.annotations.merge(declaration.annotations)
                datasets[dataset.id] = replace(dataset, annotations=merged)
                columns = {field.name for field in dataset.fields}
                for tag in declaration.annotations.tags:
                    if tag.column and columns and tag.column.partition(".")[0] not in columns:
                        message = f"the tagged column {tag.column!r} is not in its schema"
                        self.gaps.append(Gap("unknown_column", message, dataset=dataset.id))


def _format(endpoint: Endpoint) -> str | None:
    """The one option that is published, and so only where it looks like a format's name."""
    name = (endpoint.options.get("format") or endpoint.options.get("value.format", "")).lower()
    return name if re.fullmatch("[a-z0-9-]{1,40}", name) else None


def _ids(pairs: Iterable[tuple[DatasetId, bool]]) -> tuple[DatasetId, ...]:
    return tuple(dict.fromkeys(dataset for dataset, _ in pairs))
