"""Draws the steps of a walk as a tree."""

import functools
import itertools
from collections import defaultdict

from flink_lineage.analysis.impact import Reach
from flink_lineage.analysis.names import label
from flink_lineage.analysis.tags import TagFlow
from flink_lineage.analysis.walk import Exposure, Step
from flink_lineage.cli.text import DATASET, FAINT, WARNING, Line, joined, span

_DEEPEST_INDENT = 20
_WARNINGS = "upper bound", "declared", "stale", "dropped"


def tree(reach: Reach) -> list[Line]:
    children = defaultdict(list)
    for number, step in enumerate(reach.steps):
        children[step.parent].append(number)
    columns = isinstance(reach, TagFlow) or reach.steps[0].column is not None
    stale, dropped = set(reach.stale), set(reach.dropped)
    # The same few branches, jobs and notes come up again and again.
    faint, notes = functools.cache(lambda text: span(text, FAINT)), functools.cache(_notes)
    lines = []
    stack = [(number, "", "") for number in reversed(children[None])]
    while stack:
        number, branch, trunk = stack.pop()
        step = reach.steps[number]
        line = faint(branch) + span(label(step.dataset), DATASET)
        if columns:
            line += _column(step)
        if step.job:
            line += faint(f"  via {step.job}")
        warnings = step.upper_bound, step.declared, step.job in stale, step.dataset in dropped
        lines.append(line + notes(step.how, step.exposure, warnings, step.repeat))
        if number in children:
            if len(trunk) >= 3 * _DEEPEST_INDENT:
                trunk = f"…  {trunk[6:]}"
            *others, last = children[number]
            stack.append((last, f"{trunk}╰─ ", f"{trunk}   "))
            stack += [(child, f"{trunk}├─ ", f"{trunk}│  ") for child in reversed(others)]
    return lines


def legend(reach: Reach) -> list[Line]:
    if not any(step.upper_bound for step in reach.steps):
        return []
    meaning = ": the path may not exist. A job on it hides what goes where, or uses another name."
    return [[], span("upper bound", WARNING) + span(meaning, FAINT)]


def _column(step: Step) -> Line:
    if step.column is not None:
        return span(f" {step.column}", "bold")
    return [] if step.parent is None else span(f" ({step.part})")


def _notes(how: str | None, exposure: Exposure, warnings: tuple[bool, ...], repeat: bool) -> Line:
    notes = [
        span(None if how in (None, "IDENTITY", "UNKNOWN") else str(how).lower().replace("_", " ")),
        span(None if exposure is Exposure.CLEAR else exposure.value, "green"),
        *(span(word, WARNING) for word in itertools.compress(_WARNINGS, warnings)),
        span("shown elsewhere" if repeat else None, FAINT),
    ]
    return span("  ") + joined(notes) if any(notes) else []
