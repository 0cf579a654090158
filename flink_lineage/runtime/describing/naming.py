"""Names a job so that a catalog knows it again next time, and mistakes no other job for it."""

import hashlib
import itertools
import os
import re
import threading
from collections.abc import Hashable, Iterable
from pathlib import Path

from flink_lineage.connectors.registry import is_placeholder
from flink_lineage.model.dataset import Dataset, DatasetId
from flink_lineage.model.job import Job, JobId

_VARYING = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # a UUID
    r"|(?<!\d)1\d{9}(?:\d{3})?(?!\d)"  # seconds or milliseconds since 1970
    r"|(?<!\d)(?:19|20)\d\d(?:[-_/.T :]?[0-5]\d){1,5}(?!\d)"  # a date, perhaps with a time
    r"|(?<=/)(?:19|20)\d\d(?=/|$)"
)

_claimed: dict[JobId, Hashable] = {}
_lock = threading.Lock()


def default_name(job: Job, first_output: DatasetId | None, script: Path) -> str:
    """`script.output-digest`, from the job's first sink and the first source that feeds it.

    Later sinks, lookup tables and the script's folder play no part, since those change.
    """
    feeding = {
        flow.source for flow in job.flows if flow.target == first_output and not flow.declared
    }
    inputs = [d for d in job.inputs if d.id in feeding or not (first_output or d.declared)]
    source = next((d for d in inputs if not is_placeholder(d.id)), next(iter(inputs), None))
    sink = next((dataset for dataset in job.outputs if dataset.id == first_output), None)
    ends = [dataset for dataset in (sink, source) if dataset]
    places = [_place(dataset.id, script) for dataset in ends]
    facts = [text for text, _ in places]
    if not any(is_telling for _, is_telling in places):
        facts += _shape(job, first_output, ends)
    shown = next((d.id for d in ends if not is_placeholder(d.id)), ends[0].id if ends else None)
    words = (
        re.findall(r"\w+", _VARYING.sub("", shown.name).rstrip("/-_. ").rpartition("/")[2])
        if shown
        else []
    )
    return f"{_script_name(script)}.{'_'.join(words).strip('_')[-40:] or 'job'}-{_digest(facts)}"


def claim(wanted: JobId, job: Job) -> JobId:
    """A catalog keeps one set of edges for each name, so a second job with others needs its own."""
    edges = frozenset(
        [*job.flows, *(("in", d.id) for d in job.inputs), *(d.id for d in job.outputs)]
    )
    suffix = _digest(sorted(_VARYING.sub("", str(d.id)) for d in job.inputs + job.outputs))
    numbered = (f"{wanted.name}-{suffix}-{number}" for number in itertools.count(2))
    names = itertools.chain([wanted.name, f"{wanted.name}-{suffix}"], numbered)
    with _lock:
        ids = (JobId(wanted.namespace, name) for name in names)
        return next(job_id for job_id in ids if _claimed.setdefault(job_id, edges) == edges)


def _script_name(script: Path) -> str:
    return script.parent.name if script.stem == "__main__" else script.stem


def _place(dataset: DatasetId, script: Path) -> tuple[str, bool]:
    """The dataset as it is in every deployment, and whether that tells this job from others."""
    if is_placeholder(dataset):
        return dataset.name.rpartition("/")[2], False
    for folder in script.parent, Path.cwd():
        if dataset.namespace == "file" and folder != folder.parent:
            path = Path(os.path.realpath(dataset.name))
            if path.is_relative_to(folder):
                return _VARYING.sub("", path.relative_to(folder).as_posix()), False
    return dataset.namespace + _VARYING.sub("", "/" + dataset.name), True


def _shape(job: Job, output: DatasetId | None, ends: list[Dataset]) -> list[str]:
    """The fields at both ends, and the operators on the way to `output`."""
    on_the_way = {o.id for o in job.operators if output is None or output in o.writes}
    for edge in reversed(job.edges):
        if edge.target in on_the_way:
            on_the_way.add(edge.source)
    operators = [o for o in job.operators if o.id in on_the_way]
    # A plan's operators change with the Flink version and with the other sinks.
    own = [f"{o.name} {o.function and o.function.name}" for o in operators if not o.description]
    return sorted(_VARYING.sub("", text) for text in own) + [f.name for d in ends for f in d.fields]


def _digest(facts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(facts).encode(errors="replace")).hexdigest()[:6]
