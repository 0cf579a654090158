"""Bounded copies of records, and what a span may say of them.

No `repr`, iterator or property of the user's is called: it could raise, hang or change the record.
"""

import dataclasses
import datetime
import decimal
import enum
import functools
import json
import math
import re
import uuid
import zlib
from collections import deque
from itertools import islice
from typing import Any, NamedTuple

from pyflink.common import Row

from flink_lineage.events.redact import MASK, SECRET_KEY, scrub
from flink_lineage.span_format.keys import keyed_hash
from flink_lineage.span_format.records import UNNAMED
from flink_lineage.tracing.key_readers import parse_object
from flink_lineage.tracing.lines import Json
from flink_lineage.tracing.plan import Plan

_MOST_PARTS, _MOST_FIELDS, _MOST_ITEMS, _DEEPEST = 1_000, 200, 50, 6
_LONGEST_TEXT, _LARGEST_READ = 200, 65_536
_FIELD_NAME = re.compile(r"[^\W\d][\w$-]*")
_CUT = "…"
_PRINTABLE = (decimal.Decimal, uuid.UUID, datetime.date, datetime.datetime, datetime.time)

canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


class Snapshot(NamedTuple):
    type: str
    size: int | None
    content: Any
    """Plain JSON data: a dict where the record has named fields."""
    declared: frozenset[str] | None = frozenset()
    """The field names that its class vouches for; None for all."""

    @property
    def fields(self) -> Json | None:
        if self.declared is None and type(self.content) is list:
            return {str(index): item for index, item in enumerate(self.content)}
        return self.content if type(self.content) is dict else None


def snapshot(record: Any) -> Snapshot:
    kind: Any = type(record)
    content = _Copier().copy(record, 0)
    if isinstance(record, str | bytes | bytearray):
        return Snapshot("json" if type(content) is dict else kind.__name__, len(record), content)
    if isinstance(record, Row | tuple):
        return Snapshot(kind.__name__, len(record), content, None)
    if isinstance(record, dict | list | set | frozenset | deque):
        return Snapshot(kind.__name__, len(record), content)
    size = len(content) if type(content) is dict else None
    return Snapshot(kind.__name__, size, content, _declared(kind))


@functools.lru_cache(maxsize=256)
def _declared(kind: type) -> frozenset[str]:
    """Attributes can be set from data, as in a SimpleNamespace; these are in the class's code."""
    names = set(_slots(kind))
    for members in map(vars, kind.__mro__):
        names.update(members.get("__annotations__", ()))
        names.update(getattr(getattr(members.get("__init__"), "__code__", None), "co_names", ()))
    if dataclasses.is_dataclass(kind):
        names.update(field.name for field in dataclasses.fields(kind))
    return frozenset(names)


def _slots(kind: type) -> dict[str, Any]:
    members = (item for base in kind.__mro__ for item in vars(base).items())
    return {name: m for name, m in members if type(m).__name__ == "member_descriptor"}


def _attributes(value: object) -> Json:
    found = {}
    for name, slot in _slots(type(value)).items():
        try:
            found[name] = slot.__get__(value)
        except AttributeError:  # not set
            continue
    if type(value).__dictoffset__:
        found.update(object.__getattribute__(value, "__dict__"))
    return {name: part for name, part in found.items() if not str(name).startswith("__")}


def _start(text: str) -> str:
    """Whole words only: half of a URI would no longer show that it holds a password."""
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT].rpartition(" ")[0]


class _Copier:
    def __init__(self) -> None:
        self._parts_left = _MOST_PARTS

    def copy(self, value: Any, depth: int) -> Any:
        kind = type(value)
        self._parts_left -= 1
        if value is None or kind is bool or (kind is int and value.bit_length() < 256):
            return value
        if isinstance(value, str | bytes | bytearray):
            return self._text(value, depth)
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else str(float(value))
        if depth > _DEEPEST or (self._parts_left < 0 and depth > 1):
            return _CUT
        if isinstance(value, dict):
            return self._fields(dict.items(value), depth)
        if isinstance(value, Row):
            names = vars(value).get("_fields")
            return self._named(names, value._values, depth)
        if isinstance(value, tuple | list | set | frozenset | deque):
            return self._named(getattr(kind, "_fields", None), value, depth)
        if kind in _PRINTABLE or kind is datetime.timedelta:
            return str(value)
        if isinstance(value, enum.Enum):
            return value.name
        if kind.__module__ == "numpy" and getattr(value, "ndim", None) == 0:
            return self.copy(value.item(), depth + 1)
        return self._fields(_attributes(value).items(), depth) or f"<{kind.__name__}>"

    def _text(self, text: str | bytes | bytearray, depth: int) -> Any:
        if self._parts_left > 0 and (parsed := parse_object(text, _LARGEST_READ)) is not None:
            return self.copy(parsed, depth)
        if isinstance(text, str) and len(text) <= _LONGEST_TEXT:
            return text[:]
        head = text[:_LARGEST_READ]
        if isinstance(head, str):
            check = zlib.crc32(head.encode(errors="replace"))
            return f"{_start(head)}{_CUT} <{len(text)} characters, {check:08x}>"
        return f"<{len(text)} bytes, {zlib.crc32(head):08x}>"

    def _named(self, names: Any, items: Any, depth: int) -> Any:
        if names:
            return self._fields(zip(names, items, strict=False), depth)
        copied = [self.copy(item, depth + 1) for item in islice(items, _MOST_ITEMS)]
        return copied if len(items) <= _MOST_ITEMS else [*copied, f"{_CUT} <{len(items)} items>"]

    def _fields(self, pairs: Any, depth: int) -> Json:
        copy, deeper = self.copy, depth + 1
        return {
            name[:_LONGEST_TEXT] if type(name) is str else str(copy(name, deeper)): copy(v, deeper)
            for name, v in islice(pairs, _MOST_FIELDS)
        }


class Describer:
    """Turns snapshots into the `Shape`s and `Output`s of a span."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan

    def shape(self, record: Snapshot, *, with_digest: bool) -> Json:
        shape: Json = {"type": record.type}
        if record.size is not None:
            shape["size"] = record.size
        if type(record.content) is dict:
            shape["fields"] = self._names(record, record.content)
        if with_digest:
            shape["digest"] = keyed_hash(self._plan.secret, "digest", canonical(record.content))
        if self._plan.values:
            shape["value"] = json.dumps(self._masked(record.content, named=False))
        return shape

    def changes(self, before: Snapshot, after: Snapshot) -> Json:
        old, new = before.fields, after.fields
        if old is None or new is None or old == new:
            return {}
        if type(before.content) is not type(after.content):  # names cannot be set against positions
            return {}
        changes = {
            "added": self._names(after, [name for name in new if name not in old]),
            "removed": self._names(before, [name for name in old if name not in new]),
            "changed": self._names(after, [n for n in new if n in old and old[n] != new[n]]),
        }
        return {kind: names for kind, names in changes.items() if names}

    def message(self, error: Exception) -> str | None:
        """An error's text can quote any field, so it is kept only where none is personal."""
        if not self._plan.values or self._plan.personal:
            return None
        texts = [_start(part) for part in error.args[:3] if isinstance(part, str)]
        return scrub(" ".join(texts)) or None

    def _names(self, record: Snapshot, names: Any) -> list[str]:
        if record.declared is None:
            return list(names)
        known = [n for n in names if n in self._plan.field_names or n in record.declared]
        return known if len(known) == len(names) else [*known, UNNAMED]

    def _masked(self, content: Any, *, named: bool) -> Any:
        personal = self._plan.personal
        if type(content) is dict:
            return {
                name: MASK
                if name.lower() in personal or SECRET_KEY.search(name)
                else self._masked(part, named=True)
                for name, part in content.items()
                if not personal or _FIELD_NAME.fullmatch(name)  # else it may be the personal value
            }
        if type(content) is list:
            return [self._masked(part, named=named) for part in content]
        # A value without a name, or JSON that could not be parsed, may be the personal one.
        if personal and (not named or str(content).lstrip().startswith(("{", "["))):
            return MASK
        return scrub(content) if isinstance(content, str) else content
