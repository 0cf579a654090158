"""Which keys of a dict are field names. Any other could be data, such as an e-mail address."""

import ast
import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from flink_lineage.model.dataset import Field
from flink_lineage.model.job import Job

_PERSONAL = re.compile(r"pii|personal|phi\b|gdpr|sensitive", re.I)
_LOOK_UPS = {"get", "pop", "setdefault"}
_MAKERS = {"dict", "update", "Row"}


def known_names(job: Job, files: Iterable[str]) -> set[str]:
    """Those of the job's datasets, and those that its code spells out."""
    names = {name for dataset in job.inputs + job.outputs for name in _all_names(dataset.fields)}
    for file in files:
        with contextlib.suppress(OSError, SyntaxError, ValueError):  # in a ZIP, or a notebook's
            tree = ast.parse(Path(file).read_bytes())
            names.update(name for node in ast.walk(tree) for name in _spelled(node))
    return names


def personal_names(job: Job) -> set[str]:
    """The columns that are tagged as personal, and those that the job derives from them."""
    names = {
        tag.column
        for dataset in job.inputs + job.outputs
        for tag in dataset.annotations.tags
        if tag.column and tag.value != "false" and _PERSONAL.search(f"{tag.key} {tag.value}")
    }
    derived = {
        edge.target_column
        for edge in job.columns
        if edge.target_column and edge.source_column in names
    }
    return {name.rpartition(".")[2].lower() for name in names | derived}


def _all_names(fields: Iterable[Field]) -> Iterator[str]:
    for field in fields:
        yield field.name
        yield from _all_names(field.fields)


def _spelled(node: ast.AST) -> Iterator[str]:
    keys: list[ast.expr | None] = []
    if isinstance(node, ast.Subscript):
        keys = [node.slice]
    elif isinstance(node, ast.Dict) and not all(isinstance(v, ast.Constant) for v in node.values):
        keys = node.keys  # one of constants alone is a look-up table, or data
    elif isinstance(node, ast.Call):
        called = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
        if called in _LOOK_UPS:
            keys = [*node.args[:1]]
        elif called in _MAKERS:
            yield from (keyword.arg for keyword in node.keywords if keyword.arg)
    for key in keys:
        if isinstance(key, ast.Constant) and isinstance(key.value, str):
            yield key.value
