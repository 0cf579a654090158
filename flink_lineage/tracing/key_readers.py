"""Reads a key out of any kind of record, without changing the record."""

import functools
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from pyflink.common import Row
from pyflink.datastream import OutputTag

from flink_lineage.span_format.keys import Path, key_text, parse_key

_LARGEST_JSON = 1_000_000

Reader = Callable[[Any], Any]


def split(output: Any) -> tuple[str | None, Any]:
    """A function's output, as its side output's name and the record."""
    if type(output) is tuple and len(output) == 2 and isinstance(output[0], OutputTag):
        return output[0].tag_id, output[1]
    return None, output


def parse_object(text: str | bytes | bytearray, largest: int) -> dict[str, Any] | None:
    """The JSON object in `text`, if that is what it holds."""
    if len(text) > largest or text[:64].lstrip()[:1] not in ("{", b"{"):
        return None
    try:
        return json.loads(text)  # type: ignore[no-any-return]
    except (ValueError, RecursionError):
        return None


class _ByType(dict[type, Reader]):
    """Chooses how to read a kind of record when it first meets one."""

    def __init__(self, make: Callable[[type], Reader]) -> None:
        self._make = make

    def __missing__(self, kind: type) -> Reader:
        if len(self) > 256:  # classes that are made on the fly
            self.clear()
        self[kind] = reader = self._make(kind)
        return reader


def _step_reader(step: str | int, kind: type) -> Reader:
    if issubclass(kind, Mapping):
        return lambda record: record.get(step)  # record[step] would add to a defaultdict
    if isinstance(step, int):
        if issubclass(kind, tuple | list | Row):
            return lambda record: record[step] if -len(record) <= step < len(record) else None
        return _nothing
    if issubclass(kind, Row):
        return lambda row: (
            row._values[names.index(step)]
            if step in (names := row.__dict__.get("_fields") or ())
            else None
        )
    if issubclass(kind, str):
        return _json_reader(step)
    if kind in (int, float, bool, list, tuple, type(None)):
        return _nothing
    if issubclass(kind, bytes | bytearray):
        return lambda data: (parse_object(data, _LARGEST_JSON) or {}).get(step)
    return lambda record: getattr(record, step, None)


def _nothing(record: Any) -> None:
    return None


def json_finder(name: str) -> Callable[[str], re.Match[str] | None]:
    """Parsing costs five times as much as this search, so it is left for the unclear cases.

    The value is the match's last group. Nothing after the match has a say in it.
    """
    value = r'"([^"\\]*)"|(-?[1-9][0-9]*|0) ?[,}]'
    search = re.compile(rf'"{re.escape(name)}" ?: ?(?:{value})').search

    def find(text: str) -> re.Match[str] | None:
        found = search(text)
        # Neither within a nested object, nor the end of a longer name.
        if found and text.rfind("{", 0, at := found.start()) == 0 and text[at - 1] != "\\":
            return found
        return None

    return find


def _json_reader(name: str) -> Reader:
    find, quoted = json_finder(name), f'"{name}"'
    escape = "\\u" if name.isidentifier() else "\\"  # with which the name could be spelled too

    def read(text: str) -> Any:
        if found := find(text):
            return found[found.lastindex or 0]
        if quoted in text or escape in text:
            return (parse_object(text, _LARGEST_JSON) or {}).get(name)
        return None

    return read


def _path_reader(path: Path, kind: type) -> Reader:
    first = _step_reader(path[0], kind)
    if len(path) == 1:
        return first
    rest = _ByType(lambda inner: _path_reader(path[1:], inner))
    return lambda record: None if (part := first(record)) is None else rest[type(part)](part)


def _name_reader(name: str | int, kind: type) -> Reader:
    parts = [_path_reader(path, kind) for path in parse_key(name)]
    if len(parts) == 1:
        return parts[0]
    return lambda record: key_text([part(record) for part in parts])


def _either(first: Reader, second: Reader) -> Reader:
    return lambda record: second(record) if (key := first(record)) is None else key


def readers(key: tuple[str | int, ...] | Reader | None) -> Mapping[type, Reader]:
    """For each type of record, what gives its key or None."""

    def make(kind: type) -> Reader:
        if isinstance(key, tuple):
            read = functools.reduce(_either, (_name_reader(name, kind) for name in key))
        else:
            read = key or _nothing
        if kind is not tuple:
            return read

        def read_tuple(output: tuple[Any, ...]) -> Any:
            if len(output) == 2 and isinstance(output[0], OutputTag):
                return by_type[type(output[1])](output[1])
            return read(output)

        return read_tuple

    by_type = _ByType(make)
    return by_type
