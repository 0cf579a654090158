"""State in a savepoint of the old job that the new one would not restore."""

from collections import Counter
from collections.abc import Iterator, Sequence

from flink_lineage.analysis.diff.changes import Change
from flink_lineage.analysis.names import label
from flink_lineage.model.job import Job, Operator

_LOST = "its state would not restore from a savepoint"


def why_state_is_unchecked(old: Job, new: Job) -> str | None:
    if not old.streaming:
        return None
    for side, job in ("old", old), ("new", new):
        if any(gap.kind == "stub_connector" for gap in job.gaps):
            return (
                f"Operator ids were not checked: the {side} side used stand-in connectors."
                " To check them, inspect both sides with the connectors' jars."
            )
        if not any(operator.flink_id for operator in job.operators):
            return f"Operator ids were not checked: the {side} side has none."
    return None


def former_parallelism(olds: Sequence[Job], news: Sequence[Job]) -> int | None:
    """The parallelism that the old side had, where the new side has another.

    A job that sets none gets its machine's or its cluster's, and ids without a uid follow from it.
    """
    before, after = (
        Counter(operator.parallelism for job in side for operator in job.operators)
        for side in (olds, news)
    )
    lost = before - after
    return max(lost, key=lost.__getitem__, default=None) if before.keys() != after.keys() else None


def state_changes(old: Job, new: Job) -> Iterator[Change]:
    if not old.streaming:  # a batch job takes no savepoints
        return
    old_ids = {operator.flink_id for operator in old.operators}
    new_ids = {operator.flink_id for operator in new.operators}
    arrived = [operator for operator in new.operators if operator.flink_id not in old_ids]
    parallelism = former_parallelism([old], [new])
    for operator in old.operators:
        if operator.stateful and operator.flink_id not in new_ids:
            successor = next((one for one in arrived if _same_role(one, operator)), None)
            if successor:
                arrived.remove(successor)
            new_id = successor.flink_id if successor else None
            breaks = _LOST + _cause(operator, successor, parallelism)
            yield Change(new.id, "state", _label(operator), operator.flink_id, new_id, breaks)


def _cause(old: Operator, new: Operator | None, parallelism: int | None) -> str:
    if old.uid:
        return f", since no operator has the uid {old.uid!r} now"
    if new and new.uid:
        return ", since its new uid gives it another id"
    if new and parallelism:
        return f", since without a uid its id depends on the parallelism, which was {parallelism}"
    return ", since without a uid its id changes with the graph" if new else ""


def _same_role(one: Operator, other: Operator) -> bool:
    return (one.kind, one.name) == (other.kind, other.name)


def _label(operator: Operator) -> str:
    if function := operator.function:
        return f"{operator.name} ({function.file}:{function.line})"
    ends = [label(dataset) for dataset in (*operator.reads, *operator.writes)]
    return (
        f"{operator.name} ({ends[0]})" if ends and operator.name not in ends[0] else operator.name
    )
