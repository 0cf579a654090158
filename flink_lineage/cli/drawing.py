"""Draws one job in a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult

from flink_lineage.analysis.names import label
from flink_lineage.analysis.search import tag_text
from flink_lineage.cli import lanes
from flink_lineage.cli.plan_text import work_of
from flink_lineage.cli.text import (
    DATASET,
    FAINT,
    JOB,
    TAG,
    WARNING,
    Line,
    count,
    indented,
    joined,
    moment,
    renderable,
    section,
    span,
    state,
    table,
    width,
)
from flink_lineage.model.columns import ColumnEdge
from flink_lineage.model.dataset import Dataset, DatasetId, Field, Tag
from flink_lineage.model.job import Edge, Job, Operator, SourceCode
from flink_lineage.model.run import Event, RecordCounts, Run

_LONGEST_NAME = 44
_LONGEST_TYPE = 32
_LONGEST_DESCRIPTION = 88
_BRIDGES = {"from_data_stream", "to_data_stream"}


def draw_job(event: Event) -> RenderableType:
    """Print it with `cli.text.show`, which cuts no line short."""
    return _Drawing(event)


@dataclass(frozen=True)
class _Drawing:
    event: Event

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        job, run = self.event.job, self.event.run
        counts = dict(run.progress.counts) if run and run.progress else {}
        graph = _graph(job, counts, narrow=False)
        if console.is_terminal and max(map(width, graph), default=0) + 2 > options.max_width:
            graph = _graph(job, counts, narrow=True)
        yield renderable(
            [
                *_heading(self.event),
                *([[], *indented(graph)] if graph else []),
                *section("Flows", _flows(job)),
                *section("Reads", _datasets(job, job.inputs, written=False)),
                *section("Writes", _datasets(job, job.outputs, written=True)),
                *section("Gaps", _gaps(job), "what could not be seen"),
            ]
        )


def tags(found: Iterable[Tag], column: str | None = None) -> Line:
    return span(" ".join(f"#{tag_text(tag)}" for tag in found if tag.column == column), TAG)


def owners(names: Sequence[str]) -> Line:
    return span(f"owned by {', '.join(names)}", FAINT) if names else []


def code_version(code: SourceCode | None) -> str:
    if code is None:
        return ""
    return (code.path or code.url) + (f" @ {code.commit[:10]}" if code.commit else "")


def _heading(event: Event) -> list[Line]:
    job, notes = event.job, event.job.annotations
    kind = span("streaming" if job.streaming else "batch", FAINT)
    parallelism = _usual_parallelism(job)
    facts = [
        kind,
        span(parallelism and f"parallelism {parallelism}", FAINT),
        span(code_version(job.source_code), FAINT),
        owners(notes.owners),
    ]
    lines = [
        span(f"{job.id.namespace}/", FAINT) + span(job.id.name, JOB),
        joined([*facts, tags(notes.tags)]),
        span(notes.description),
    ]
    if run := event.run:
        when = span(moment(event.time), FAINT)
        lines.append(joined([state(event.state), when, span(f"run {run.id}", FAINT)]))
        lines.append(joined(span(fact, FAINT) for fact in _run_facts(run)))
        lines.append(span(run.failure, "red"))
    return list(filter(None, lines))


def _run_facts(run: Run) -> Iterator[str]:
    if run.flink_version:
        yield f"Flink {run.flink_version}"
    if run.savepoint:
        yield f"restored from {run.savepoint}"
    if run.parent:
        yield f"started by {run.parent.job}"
    if progress := run.progress:
        numbers = {
            "checkpoint": progress.checkpoints_completed,
            "failed checkpoint": progress.checkpoints_failed,
            "restart": progress.restarts,
        }
        yield from (count(number, noun) for noun, number in numbers.items() if number)


def _usual_parallelism(job: Job) -> int | None:
    used = Counter(operator.parallelism for operator in job.operators)
    return max(used, key=used.__getitem__, default=None)


def _graph(job: Job, counts: dict[str, RecordCounts], *, narrow: bool) -> list[Line]:
    """An operator's first note is beside it, unless the terminal is `narrow`."""
    rows: list[list[Line]] = []
    layout = list(lanes.lay_out(job.operators, job.edges))
    size = max((len(row.lanes) for row in layout if row.operator), default=0)
    work, usual = work_of(job.operators), _usual_parallelism(job)

    def beside(drawn: str, text: Line) -> Line:
        return span(f"{drawn:{size}}  ", FAINT) + text

    for row in layout:
        if operator := row.operator:
            known = counts.get(operator.id, RecordCounts())
            notes = _notes(operator, work.get(operator.id, ""))
            unusual = operator.parallelism not in {usual, None}
            cells = [
                span(f"{row.lanes:{size}}  ") + _title(operator),
                span(f"\N{MULTIPLICATION SIGN}{operator.parallelism}" if unusual else "", FAINT),
                _records(known.records_in if not operator.reads else None, "in"),
                _records(known.records_out if not operator.writes else None, "out"),
            ]
            if narrow:
                rows += [cells, *([beside(row.below, span("  ") + note)] for note in notes)]
            else:
                rows.append([*cells, notes[0] if notes else []])
                rows += ([span(row.below, FAINT), [], [], [], note] for note in notes[1:])
        elif row.edge:
            rows.append([beside(row.lanes, span(_edge_label(row.edge), WARNING))])
        else:
            rows.append([span(row.lanes, FAINT)])
    return table(rows, right={2, 3})


def _title(operator: Operator) -> Line:
    """Its name, and its kind where neither that nor a dataset beside it tells."""
    if operator.kind in _BRIDGES:  # Flink's names for these mean nothing to the job's author
        return span(operator.kind, JOB)
    is_told = operator.kind.replace("_", "") == operator.name.lower().replace(" ", "")
    is_told |= bool(operator.reads or operator.writes) or operator.kind == "operator"
    kind = "" if is_told else ("keyed " * operator.keyed) + operator.kind.replace("_", " ")
    return joined([span(_cut(operator.name, _LONGEST_NAME), JOB), span(kind, FAINT)], "  ")


def _notes(operator: Operator, work: str) -> list[Line]:
    notes = [
        *(span("reads ", FAINT) + _name(dataset) for dataset in operator.reads),
        *(span("writes ", FAINT) + _name(dataset) for dataset in operator.writes),
        span(_cut(work, _LONGEST_DESCRIPTION), FAINT),
    ]
    if function := operator.function:
        name = [] if function.name == operator.name else span(function.name, "green")
        notes.insert(0, joined([name, span(f"{function.file}:{function.line}", FAINT)], " "))
    return list(filter(None, notes))


def _records(number: int | None, direction: str) -> Line:
    return [] if number is None else span(f"{number:,}") + span(f" {direction}", FAINT)


def _edge_label(edge: Edge) -> str:
    side = [] if edge.side_output is None else [f"side output {edge.side_output}"]
    return ", ".join(side + ([] if edge.partitioner == "FORWARD" else [edge.partitioner.lower()]))


def _cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _name(dataset: DatasetId) -> Line:
    return span(label(dataset), DATASET)


def _flows(job: Job) -> list[Line]:
    """None where the operators already show that every input reaches the one output."""
    is_plain = len(job.outputs) == 1 and len(job.flows) == len(job.inputs)
    if job.operators and is_plain and not any(flow.declared for flow in job.flows):
        return []
    return table(
        [
            _name(flow.source),
            span("→", FAINT),
            joined([_name(flow.target), span("declared" if flow.declared else "", WARNING)], "  "),
        ]
        for flow in sorted(job.flows, key=lambda flow: flow.declared)
    )


def _datasets(job: Job, datasets: Sequence[Dataset], *, written: bool) -> list[Line]:
    origins = _Origins(job.inputs)
    into = defaultdict(list)
    for edge in job.columns if written else ():
        into[edge.target, edge.target_column].append(edge)
    lines = []
    for dataset in sorted(datasets, key=lambda dataset: dataset.declared):
        notes = dataset.annotations
        facts = [
            span(dataset.connector if dataset.connector != label(dataset.id) else None, FAINT),
            span(dataset.format, FAINT),
            span(dataset.matched_by and f"matches {dataset.matched_by}", FAINT),
            span("declared" if dataset.declared else None, WARNING),
            span(dataset.lifecycle, WARNING),
            owners(notes.owners),
            tags(notes.tags),
        ]
        lines.append(joined([_name(dataset.id), joined(facts)], "  "))
        named = {field.name for field in dataset.fields}
        tagged = [tag.column for tag in notes.tags]
        traced = [column for target, column in into if target == dataset.id]
        unlisted = dict.fromkeys(name for name in tagged + traced if name and name not in named)
        rows = [
            [
                span(field.name),
                span(_cut(field.type or "", _LONGEST_TYPE), FAINT),
                tags(notes.tags, field.name),
                _arrow(joined(origins.by_kind(into.get((dataset.id, field.name), ())), "; ")),
            ]
            for field in (*dataset.fields, *map(Field, unlisted))
        ]
        for number, kind in enumerate(origins.by_kind(into.get((dataset.id, None), ()))):
            rows.append([span("" if number else "(which rows)", FAINT), [], [], _arrow(kind)])
        lines += indented(table(rows))
    return lines


def _arrow(origins: Line) -> Line:
    return origins and span("← ", FAINT) + origins


class _Origins:
    """Names the columns of a job's inputs as briefly as tells them apart."""

    def __init__(self, inputs: Sequence[Dataset]) -> None:
        self._inputs = {dataset.id: dataset for dataset in inputs}
        short = {
            d.id: d.tables[0].rpartition(".")[2] if d.tables else d.id.name.rpartition("/")[2]
            for d in inputs
        }
        uses = Counter(short.values())
        self._names = {dataset: name for dataset, name in short.items() if uses[name] == 1}

    def by_kind(self, edges: Iterable[ColumnEdge]) -> list[Line]:
        kinds: dict[str, dict[DatasetId, list[str]]] = defaultdict(lambda: defaultdict(list))
        for edge in sorted(edges, key=lambda edge: (edge.type, edge.subtype)):
            column = ".".join((edge.source_column, *edge.source_path))
            kinds[_kind_of(edge)][edge.source].append(column)
        return [
            span(", ".join(self._columns(*pair, kind) for pair in sources.items()))
            + span(kind and f" ({kind})", FAINT)
            for kind, sources in kinds.items()
        ]

    def _columns(self, source: DatasetId, columns: list[str], kind: str) -> str:
        name = self._names.get(source, label(source))
        fields = self._inputs[source].fields if source in self._inputs else ()
        if "upper bound" in kind and fields[1:] and {f.name for f in fields} == set(columns):
            return f"any column of {name}"
        prefix = "" if self._inputs.keys() == {source} else f"{name}."
        return ", ".join(prefix + column for column in dict.fromkeys(columns))


def _kind_of(edge: ColumnEdge) -> str:
    unsaid = {"IDENTITY", "UNKNOWN", *(["TRANSFORMATION"] if edge.upper_bound else [])}
    words = [
        "" if edge.subtype in unsaid else edge.subtype.lower().replace("_", " "),
        "masked" if edge.masking else "",
        "upper bound" if edge.upper_bound else "",
    ]
    return ", ".join(filter(None, words))


def _gaps(job: Job) -> list[Line]:
    """Each message once, with the places that it is about."""
    names = {operator.id: operator.name for operator in job.operators}
    places: dict[str, list[str]] = defaultdict(list)
    for gap in job.gaps:
        place = label(gap.dataset) if gap.dataset else names.get(gap.operator or "", gap.operator)
        places[gap.message] += [place] if place and place not in gap.message else []
    return [
        span("! ", WARNING) + joined([span(", ".join(about), DATASET), span(message)], ": ")
        for message, about in places.items()
    ]
