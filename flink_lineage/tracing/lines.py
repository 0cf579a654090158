"""A span as a line of JSON, and what is taken out of one that may not say everything."""

import json
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

compact = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def opening(fields: Json) -> str:
    """The start of each line that has these fields, so that they are encoded once."""
    return compact(fields).removesuffix("}") + ","


def span_line(start: str, span: Json, most_bytes: int) -> str:
    line = start + compact(span)[1:]
    cuts = _cuts(span)
    while len(line) > most_bytes and next(cuts, False):
        line = start + compact(span | {"truncated": True})[1:]
    return line


def with_flag(line: str, name: str) -> str:
    return f'{line[:-1]},"{name}":true}}'


def without_values(line: str) -> str:
    span = json.loads(line)
    _remove(span, "value")
    span.get("error", {}).pop("message", None)
    return compact(span)


def _cuts(span: Json) -> Iterator[bool]:
    """Takes details out of a span, the least useful first."""
    for names in ["value"], ["fields"], ["added", "removed", "changed", "to"]:
        _remove(span, *names)
        yield True
    for name in "outputs", "held_in", "releases":
        del span.get(name, [])[1:]
        yield True


def _remove(span: Json, *names: str) -> None:
    for shape in span.get("input", {}), *span.get("outputs", ()):
        for name in names:
            shape.pop(name, None)
