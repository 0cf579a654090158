"""Finds the events in a text: JSON Lines, arrays, indented documents, or a job's log."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

import orjson

from flink_lineage.events.check import MAX_EVENT_BYTES, TOO_DEEP, TOO_LARGE, BadEvent

Found = Iterator[tuple[int, Any]]
"""Each event with its line, or a `BadEvent` in its place."""

_CHUNK = 1 << 19
_LOG_MARKER = "flink-lineage: undelivered event: "
_STARTS_AS_JSON = re.compile(r"\s*(\{|\[\s*[\[{\]]|\Z)")
_ANNOUNCED = re.compile(rf'{_LOG_MARKER}|\{{"event(Time|Type)"')
_IN_A_LOG = re.compile(rf'{_ANNOUNCED.pattern}|(?<=\n)\{{\s{{0,20}}"')
_NOT_A_SEPARATOR = re.compile(r"[^\s,\[\]\ufeff]")

# openlineage-python writes a bare NaN, which is not JSON.
_DECODER = json.JSONDecoder(parse_constant=lambda name: None)


def events_in(text: TextIO) -> Found:
    window = _Window(text)
    return _documents(window) if _STARTS_AS_JSON.match(window.text) else _logged(window)


class _Window:
    """The part of a long text that is being read."""

    def __init__(self, source: TextIO) -> None:
        self._source = source
        self.text, self.position, self.line = source.read(_CHUNK), 0, 1

    def move(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def extend(self) -> bool:
        """Read on, and forget what lies before the position. False at the end of the text."""
        rest = self.text[self.position :]
        if more := self._source.read(max(_CHUNK, len(rest))):
            self.text, self.position = rest + more, 0
        return bool(more)

    @property
    def is_full(self) -> bool:
        return len(self.text) - self.position > MAX_EVENT_BYTES

    def seek(self, pattern: re.Pattern[str]) -> bool:
        """Move to the next match, which must be short."""
        while not (match := pattern.search(self.text, self.position)):
            self.move(max(self.position, len(self.text) - 100))
            if not self.extend():
                return False
        self.move(match.start())
        return True


def _documents(window: _Window) -> Found:
    while window.seek(_NOT_A_SEPARATOR):
        line = window.line
        before = window.text[max(window.position - 64, 0) : window.position].rpartition("\n")[2]
        try:
            yield line, _decode(window)
        except BadEvent as problem:
            yield line, problem
            # The next event begins a line, at the indentation of this one.
            indent = len(before) if before.isspace() else 0
            if not window.seek(re.compile(rf"\n[ \t]{{0,{indent}}}[\[,]?\{{")):
                return


def _logged(window: _Window) -> Found:
    """Events among other lines, some of which can be JSON too."""
    found = False
    while window.seek(_IN_A_LOG):
        line, is_announced = window.line, bool(_ANNOUNCED.match(window.text, window.position))
        if window.text.startswith(_LOG_MARKER, window.position):
            window.move(window.position + len(_LOG_MARKER))
            window.seek(re.compile(r"\S"))
        try:
            value = _decode(window)
            is_event = is_announced or "eventTime" in value
        except BadEvent as problem:
            end = window.text.find("\n", window.position)
            value = problem
            is_event = is_announced or '"eventTime"' in window.text[window.position : end]
            window.move(window.position + 1)
        if is_event:
            found = True
            yield line, value
    if not found:
        yield 1, BadEvent("neither JSON in UTF-8 nor a log with events")


def _decode(window: _Window) -> Any:
    """Read one value and move past it."""
    # Most events are one line each, which orjson reads four times as fast.
    if window.text[window.position - 1 : window.position] == "\n":
        end = window.text.find("\n", window.position)
        with contextlib.suppress(orjson.JSONDecodeError):
            value = orjson.loads(window.text[window.position : max(end, 0)])
            window.move(end)
            return value
    while True:
        try:
            value, end = _DECODER.raw_decode(window.text, window.position)
        except json.JSONDecodeError as error:
            # No token spans lines, so only an error on the window's last line can be its cut.
            if window.text.find("\n", error.pos) < 0:
                if window.is_full:
                    raise BadEvent(TOO_LARGE) from None
                if window.extend():
                    continue
            line = window.line + window.text.count("\n", window.position, error.pos)
            where = f" (line {line})" if line != window.line else ""
            raise BadEvent(f"not valid JSON: {error.msg.removesuffix(' at')}{where}") from None
        except RecursionError:
            raise BadEvent(TOO_DEEP) from None
        except ValueError:
            raise BadEvent("it holds a number with too many digits") from None
        window.move(end)
        return value
