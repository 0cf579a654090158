"""Decides whether a record's key is traced."""

from collections.abc import Callable
from typing import Any

from pyflink.common import Row

from flink_lineage.guard import warn_once
from flink_lineage.span_format.keys import Sample, key_text, parse_key
from flink_lineage.tracing.key_readers import json_finder, readers
from flink_lineage.tracing.plan import Plan

PASSED = ""
"""The verdict on a record whose key is not sampled."""

_UNSET: Any = object()


class Sampler:
    """Its verdict depends on the key alone, so threads and operators can share one.

    Fused functions meet the same key again and again, so it remembers the last that passed. It
    never remembers a record, which a function could have changed since.
    """

    def __init__(self, plan: Plan) -> None:
        self._key, self._sample = plan.key, Sample(plan.rate, plan.always)
        self.is_sampled = self._sample.has
        self._readers = readers(plan.key)
        self._has_judged_other = False
        self.passed: object = _UNSET
        """The last key that was not sampled."""
        self._passed_start: str | tuple[()] = ()
        """The last JSON text that was not sampled, as far as the end of its key."""
        self.field: Any = object()
        """Where a dict has its key, if a look-up finds it. Probes test it against `passed`."""
        if isinstance(plan.key, tuple):
            (path, *others) = parse_key(plan.key[0])
            if len(path) == 1 and not others:
                self.field = path[0]
        self.choose = self._chooser()
        """The key's text where it is sampled, `PASSED` where it is not, None without a key."""

    def _chooser(self) -> Callable[[Any], str | None]:
        """One function, with shortcuts for the usual records: each call would cost 50 ns."""
        readers, field, is_sampled = self._readers, self.field, self.is_sampled
        is_named = type(field) is str
        find = json_finder(field if is_named else "")
        factor, offset, modulus = Sample.FACTOR, Sample.OFFSET, Sample.MODULUS
        numbers, limit = Sample.NUMBERS, self._sample.number_limit
        named = {int(key) for key in self._sample.always if key.isascii() and key.isdigit()}

        def choose(record: Any) -> str | None:
            try:
                kind, key = type(record), None
                if kind is str:
                    if record.startswith(self._passed_start):
                        return PASSED
                    if is_named and (found := find(record)):
                        key = found[2] or found[1]
                        if key and not is_sampled(key):
                            self.passed, self._passed_start = key, record[: found.end()]
                            return PASSED
                elif kind is Row:
                    parts = record.__dict__
                    if field in (names := parts.get("_fields") or ()):
                        key = parts["_values"][names.index(field)]
                elif kind is dict:
                    key = record.get(field)
                if key is None and (key := readers[kind](record)) is None:
                    return None
                if key is self.passed:
                    return PASSED
                if type(key) is int and 0 <= key < numbers:
                    # `Sample.has`, without the detour through text.
                    if (key * factor + offset) % modulus >= limit and key not in named:
                        self.passed = key
                        return PASSED
                elif type(key) is str and key and (key == self.passed or not is_sampled(key)):
                    self.passed = key
                    return PASSED
                if text := key_text(key):
                    self._has_judged_other = True
                return text and (text if is_sampled(text) else PASSED)
            except Exception:  # the user's key function, or a property, does not fit this record
                return None

        return choose

    def key(self, record: Any) -> str | None:
        try:
            return key_text(self._readers[type(record)](record))
        except Exception:
            return None

    @property
    def has_met_key(self) -> bool:
        return self._has_judged_other or self.passed is not _UNSET

    def warn_if_keyless(self) -> None:
        if not self.has_met_key:
            names = self._key if isinstance(self._key, tuple) else ["that its function gives"]
            warn_once(
                f"tracing: no record in this worker had the key {' or '.join(map(str, names))}"
            )
