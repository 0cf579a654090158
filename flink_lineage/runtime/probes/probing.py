"""Puts probes into a job that is about to be submitted."""

from functools import partial
from pathlib import Path

from flink_lineage.flink.hook.tap import Tap
from flink_lineage.flink.jvm.java import Java
from flink_lineage.flink.probes import python_functions, side_outputs, sql_taps
from flink_lineage.guard import guarded, say, warn_once
from flink_lineage.model.job import Job
from flink_lineage.model.run import Run
from flink_lineage.model.submission import Submission
from flink_lineage.runtime.probes import field_names, tap_queries
from flink_lineage.runtime.probes.probe_sites import Sites, matches, shown
from flink_lineage.settings import Settings
from flink_lineage.span_format import destinations, secret
from flink_lineage.span_format.keys import Sample, parse_key
from flink_lineage.tracing.options import Tracing, from_settings, parse_sink
from flink_lineage.tracing.plan import Plan
from flink_lineage.tracing.shipping import with_probe


def trace(
    tap: Tap,
    submission: Submission,
    j_graph: Java,
    job: Job,
    run: Run,
    settings: Settings,
    *,
    is_local: bool,
) -> None:
    try:
        tracing = settings.tracing or from_settings(settings)
        key = _secret(settings, is_local=is_local)
    except ValueError as error:
        warn_once(f"records are not traced: {error}")
        return
    sink = tracing.sink or (destinations.FILES if is_local else destinations.LOG)
    folder = settings.home / destinations.FOLDER
    sites = Sites(job, submission, tracing, sink, folder)
    plan = _plan(tracing, job, run, submission, key)
    taps = _find_taps(tap, submission, job, tracing)
    sites.traced |= taps.keys()

    for node in submission.nodes:
        if node.steps:
            with guarded("put in a probe"):
                j_operator = python_functions.operator_of(j_graph, node.id)
                own = sites.of_node(node, in_jvm=python_functions.runs_in_jvm(j_operator))
                for site in own.values():
                    if site.side_output:
                        side_outputs.enable(j_graph, node.id, site.side_output)
                wraps = {n: partial(with_probe, plan=plan, site=site) for n, site in own.items()}
                python_functions.wrap_functions(j_operator, wraps)
    if taps:
        with guarded("tap the SQL operators"):
            readers = [
                sql_taps.SqlTap(*taps[o.id], partial(with_probe, plan=plan, site=sites.of_tap(o)))
                for o in job.operators
                if o.id in taps
            ]
            sql_taps.add(j_graph, submission.configuration, readers)
    place = folder if sink == destinations.FILES else parse_sink(sink)
    say(_summary(tracing, len(sites.traced), place))


def _secret(settings: Settings, *, is_local: bool) -> bytes:
    if shared := secret.shared_secret(settings.trace_secret_file):
        return shared
    if not is_local:
        path = settings.home / secret.FILE_NAME
        warn_once(f"to find these traces elsewhere, copy {path} there, or set {secret.VARIABLE}")
    return secret.own_secret(settings.home)


def _plan(tracing: Tracing, job: Job, run: Run, submission: Submission, key: bytes) -> Plan:
    files = {s.function.file for node in submission.nodes for s in node.steps if s.function}
    names = field_names.known_names(job, files)
    names.update(str(path[0]) for name in tracing.key_names for path in parse_key(name))
    return Plan(
        job=str(job.id),
        run=run.id,
        secret=key,
        rate=tracing.rate,
        key=tracing.key if callable(tracing.key) else tracing.key_names or None,
        always=frozenset(map(str, tracing.always)),
        values=tracing.values,
        field_names=frozenset(names),
        personal=frozenset(field_names.personal_names(job)),
        spans_per_second=tracing.spans_per_second,
        max_span_bytes=tracing.max_span_bytes,
        max_folder_bytes=int(tracing.max_folder_bytes),
        kafka=dict(tracing.kafka),
    )


def _find_taps(
    tap: Tap, submission: Submission, job: Job, tracing: Tracing
) -> dict[str, tuple[int, Java, str]]:
    """By operator, the node, row type and query of each that is asked for and has the key."""
    if not tracing.sql:
        return {}
    if obstacle := sql_taps.obstacle(submission.configuration):
        warn_once(f"SQL operators are not traced: {obstacle}")
        return {}
    nodes = {node.flink_id: node.id for node in submission.nodes if not node.steps}
    sample = Sample(tracing.rate, map(str, tracing.always))
    types = sql_taps.row_types(tap.j_roots)
    taps = {}
    for operator in job.operators:
        node_id = nodes.get(operator.flink_id)
        if node_id is None or not matches(operator, tracing.sql):
            continue
        if matches(operator, tracing.exclude) or operator.kind == "sink":
            continue
        columns = sql_taps.columns(types[node_id]) if node_id in types else {}
        if key := tap_queries.key_columns(columns, tracing.key_names):
            query = tap_queries.sampling_query(columns, key, sample)
            taps[operator.id] = node_id, types[node_id], query
        elif matches(operator, set(tracing.sql) - {"*"}):
            warn_once(f"{operator.name!r} is not traced: its rows do not have the key as a column")
    return taps


def _summary(tracing: Tracing, operators: int, sink: str | destinations.Topic | Path) -> str:
    if not operators:
        return "nothing is traced: no Python function is, and SQL needs --trace-sql and --trace-key"
    sample = f"{tracing.rate * 100:g}% of {'records' if tracing.key is None else 'keys'}"
    if named := len(list(tracing.always)):
        sample += f" and {named:,} named"
    place = "side outputs only" if sink == destinations.NOWHERE else shown(sink)
    hint = ", to be read with `trace list --from`" if sink == destinations.LOG else ""
    return (
        f"tracing {sample} in {operators} operator{'' if operators == 1 else 's'}; "
        f"spans go to {place}{hint}"
    )
