"""Lines and tables for a terminal or a pipe. Whatever a name holds, it is shown as text.

Rich's own tables take a millisecond for each row and cut long names, which an answer about
thousands of datasets, or one read by grep, cannot afford.
"""

import functools
import io
import sys
from collections.abc import Container, Iterable, Sequence
from datetime import datetime, timedelta, timezone

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.segment import Segment, Segments
from rich.style import Style

Line = list[Segment]

DATASET, JOB, TAG, FAINT, WARNING = "cyan", "bold", "magenta", "dim", "yellow"
_STATE_STYLES = {"COMPLETE": "green", "RUNNING": "blue", "START": "blue", "FAIL": "bold red"}

_style = functools.cache(Style.parse)


def printable(text: str) -> str:
    """Control characters, which could steer a terminal, are spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def span(text: object, style: str | None = None) -> Line:
    shown = "" if text is None else printable(str(text))
    return [Segment(shown, _style(style) if style else None)] if shown else []


def joined(parts: Iterable[Line], separator: str = " · ") -> Line:
    line: Line = []
    for part in filter(None, parts):
        line += span(separator, FAINT) + part if line else part
    return line


def width(line: Line) -> int:
    return sum(len(text) if text.isascii() else cell_len(text) for text, _, _ in line)


def table(
    rows: Iterable[Sequence[Line]], header: Sequence[str] = (), *, right: Container[int] = ()
) -> list[Line]:
    """Aligned columns, without those that are empty. A short row's last cell runs on."""
    body = list(rows)
    count = max(map(len, body), default=0)
    used = [any(row[n] for row in body if n < len(row)) for n in range(count)]
    if header and body:
        body.insert(0, [span(title, FAINT) for title in header[:count]])
    sizes = [[width(cell) for cell in row] for row in body]
    widths = [
        max((row[n] for row in sizes if len(row) == count or n < len(row) - 1), default=0)
        for n in range(count)
    ]
    lines = []
    for row, row_sizes in zip(body, sizes, strict=True):
        line: Line = []
        owed = 0
        for n, cell in enumerate(row):
            if used[n]:
                slack = max(widths[n] - row_sizes[n], 0)
                before = slack if n in right else 0
                if cell:
                    line += [Segment(" " * (owed + before)), *cell]
                    owed = slack - before + 2
                else:
                    owed += slack + 2
        lines.append(line)
    return lines


def indented(lines: Iterable[Line]) -> list[Line]:
    return [[Segment("  "), *line] if line else line for line in lines]


def section(title: str, lines: Sequence[Line], note: str = "") -> list[Line]:
    """Nothing at all where there are no lines."""
    heading = joined([span(title, "bold"), span(note, FAINT)], "  ")
    return [[], heading, *indented(lines)] if lines else []


def renderable(lines: Iterable[Line]) -> Segments:
    end = Segment.line()
    return Segments(segment for line in lines for segment in (*line, end))


def show(what: RenderableType | list[Line]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every locale has every letter
    console = Console()
    if isinstance(what, list):
        lines = what[1:] if what and not what[0] else what
        if not console.is_terminal:
            console.file.writelines("".join([part[0] for part in line]) + "\n" for line in lines)
            console.file.flush()
            return
        what = renderable(lines)
    console.print(what, crop=False)


def state(name: str | None) -> Line:
    return span(name, _STATE_STYLES.get(name or "", WARNING))


def moment(time: datetime) -> str:
    return f"{time.astimezone(timezone.utc):%Y-%m-%d %H:%M:%S}Z"


def duration(length: timedelta) -> str:
    seconds = length.total_seconds()
    for unit, size in ("d", 86_400), ("h", 3_600), ("min", 60):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.1f} s"


def some(names: Sequence[object], most: int = 3) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + rest


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
