"""Finds a span or a count in a line, whatever a logger has put around it."""

import re

import msgspec

from flink_lineage.span_format.keys import parse_key
from flink_lineage.span_format.records import COUNTS, SPAN, TOTALS, VERSION, Counts, Span

_MARK = re.compile(rf'"({SPAN}|{COUNTS})(\\?)": ?(\d{{1,9}})'.encode())
_REST_OF_STRING = re.compile(rb'[^"\\]*(?:\\.[^"\\]*)*"')
_SPAN = SPAN.encode()
_WHOLE_NUMBERS = range(2**53)

decode_span = msgspec.json.Decoder(Span).decode
decode_counts = msgspec.json.Decoder(Counts).decode


class Unreadable(ValueError):
    """The line is torn, damaged, or in a newer format."""


def parse_line(line: bytes) -> tuple[Span | Counts, bytes] | None:
    """What it holds, and that as JSON. None for any other line."""
    if not (mark := _MARK.search(line)):
        return None
    if int(mark[3]) > VERSION:
        raise Unreadable
    try:
        body = _unquoted(line, mark.start()) if mark[2] else _bare(line, mark.start())
        found = decode_span(body) if mark[1] == _SPAN else decode_counts(body)
        if _is_plausible(found):
            return found, body
    except (ValueError, OverflowError, msgspec.DecodeError, RecursionError):
        pass
    raise Unreadable


def _bare(line: bytes, mark: int) -> bytes:
    """The mark is its first key, unless a tool such as PostgreSQL has sorted the keys."""
    start = mark - 1 if line[mark - 1 : mark] == b"{" else line.find(b"{")
    return line[start : line.rfind(b"}") + 1]


def _unquoted(line: bytes, mark: int) -> bytes:
    """In a log that is JSON itself, it is part of a string."""
    start = line.rfind(b"{", 0, mark)
    rest = _REST_OF_STRING.match(line, max(start, 0))
    text = msgspec.json.decode(b'"' + (rest[0] if rest else b""), type=str).encode()
    return _bare(text, 1)


def _is_plausible(found: Span | Counts) -> bool:
    """JSON has numbers that SQLite, a clock or Prometheus cannot hold."""
    msgspec.msgpack.encode(found)  # raises for any past 64 bits
    if isinstance(found, Span):
        fits = found.emitted in _WHOLE_NUMBERS and 0 <= (found.took_ms or 0) < 1e15
    else:
        numbers = [getattr(found, name) for name in ("subtask", "attempt", *TOTALS)]
        fits = all(number in _WHOLE_NUMBERS for number in numbers) and 0 <= (found.rate or 0) <= 1
        for name in found.key:
            parse_key(name)
    return fits and 0 <= found.time < 1e14
