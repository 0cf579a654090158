"""What the commands that ask the store have in common."""

import contextlib
import re
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from typing import Annotated

import orjson
import typer
from dateutil.parser import isoparse

from flink_lineage import settings
from flink_lineage.analysis.names import NameNotFound
from flink_lineage.cli.errors import CommandError
from flink_lineage.cli.text import count, printable
from flink_lineage.guard import say
from flink_lineage.store.index import open_indexed
from flink_lineage.store.snapshot import Snapshot

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_time(text: str) -> datetime:
    try:
        if ago := re.fullmatch(r"(\d+)\s*([mhdw])", text):
            return datetime.now(timezone.utc) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        time = isoparse(text)
        return (time if time.tzinfo else time.replace(tzinfo=timezone.utc)).astimezone(timezone.utc)
    except (ValueError, OverflowError):
        raise typer.BadParameter(
            f"{text!r} is not a time. Write 2026-03-01, 2026-03-01T14:30 (UTC), "
            "2026-03-01T14:30+01:00, or how long ago, as in 90m, 6h or 2d."
        ) from None


def time_option(name: str, help: str) -> object:
    return typer.Option(name, parser=parse_time, metavar="TIME", help=help)


At = Annotated[
    datetime | None,
    time_option("--at", "Answer as of this time: 2026-03-01T14:30 (UTC), or 6h for 6 hours ago."),
]
DatasetName = Annotated[str, typer.Argument(help="Any unambiguous part of the dataset's name.")]
Column = Annotated[str | None, typer.Argument(help="Follow only this column.")]
Depth = Annotated[int | None, typer.Option(min=1, help="Stop after this many jobs.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


@contextlib.contextmanager
def reading(
    at: datetime | None = None, since: datetime | None = None, *, by_the_clock: bool = True
) -> Iterator[Snapshot]:
    def report(done: int, total: int) -> None:
        say(f"indexed {done:,} of {total:,} new events")

    if at and since and since > at:
        raise CommandError("--since is later than the end of the time asked about")
    with open_indexed(settings.load().home, report if sys.stderr.isatty() else None) as store:
        snapshot = Snapshot(store, at, since, by_the_clock=by_the_clock)
        if unreadable := snapshot.unreadable():
            say(f"{count(unreadable, 'stored event')} cannot be read, so answers may lack edges")
        try:
            yield snapshot
        except NameNotFound as error:
            raise CommandError("\n".join(map(printable, str(error).split("\n")))) from None


def print_json(answer: object) -> None:
    def named_tuple(value: tuple[object, ...]) -> object:
        return value._asdict()  # type: ignore[attr-defined]

    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z
    sys.stdout.flush()
    sys.stdout.buffer.write(orjson.dumps(answer, named_tuple, options))  # UTF-8, in any locale
