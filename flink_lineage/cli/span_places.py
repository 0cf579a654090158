"""Where the commands that read spans find them."""

import contextlib
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from flink_lineage import settings as setting_sources
from flink_lineage.analysis.spans.span_index import SpanIndex, open_spans
from flink_lineage.analysis.spans.span_sources import SourceError
from flink_lineage.analysis.spans.traces import TraceNotFound, jobs_known_by_side_output_alone
from flink_lineage.cli.errors import CommandError
from flink_lineage.cli.text import count, printable, some
from flink_lineage.guard import say
from flink_lineage.span_format.destinations import Topic, parse_location
from flink_lineage.span_format.secret import SecretError

_STDIN = "-"
_LASTING = "A span file, a log, a folder of those, or kafka://HOST:PORT/TOPIC."


def _option(help: str) -> object:
    help += " Can be repeated."
    return typer.Option("--from", metavar="PLACE", help=help, show_default="the local store")


LastingPlaces = Annotated[list[str] | None, _option(_LASTING)]
Places = Annotated[
    list[str] | None, _option(f"{_LASTING} Also Flink's http://HOST:8081, or - for a pipe.")
]


def _is_passing(place: str) -> bool:
    return place == _STDIN or place.startswith(("http://", "https://"))


def locations(given: list[str] | None) -> list[Path | Topic]:
    if any(map(_is_passing, given or ())):
        raise CommandError(
            "--from must be a path or a topic here, since it is read again and again"
        )
    try:
        return [parse_location(each) for each in given or ()]
    except ValueError as error:
        raise CommandError(f"--from {error}") from None


@contextlib.contextmanager
def reading_spans(given: list[str] | None) -> Iterator[SpanIndex]:
    settings, given = setting_sources.load(), given or []
    passing = [each for each in given if _is_passing(each)]
    home, places = settings.home, locations([each for each in given if each not in passing])
    try:
        with contextlib.ExitStack() as stack:
            if passing:  # a copy and its index would be of no use later
                home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                places += [_copy(each, home / str(n)) for n, each in enumerate(passing)]
            index = stack.enter_context(open_spans(home, places, settings.trace_kafka))
            _say_what_is_missing(index)
            yield index
    except (SourceError, SecretError, TraceNotFound) as error:
        raise CommandError(printable(str(error))) from None


def why_no_spans(given: list[str] | None) -> str:
    if given:
        return (
            "--from holds no spans: it takes the TaskManagers' logs of a job that ran with "
            "--trace RATE, as UTF-8 text or gzip"
        )
    return (
        "there are no spans: run a job with --trace RATE; "
        "for one on a cluster, add --from http://JOBMANAGER:8081"
    )


def _say_what_is_missing(index: SpanIndex) -> None:
    if index.skipped:
        say(f"skipped {count(index.skipped, 'line')}: torn, damaged or of a newer format")
    if jobs := jobs_known_by_side_output_alone(index):
        say(
            f"{printable(some(jobs))}: a side output has no spans of records that raised, or of "
            "async functions; for those, add the TaskManagers' logs or the span sink with --from"
        )


def _copy(place: str, path: Path) -> Path:
    try:
        with path.open("wb") as file:
            if place == _STDIN:
                shutil.copyfileobj(sys.stdin.buffer, file)
            else:
                file.writelines(_logs_of_cluster(place))
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}; set TMPDIR") from None
    return path


def _logs_of_cluster(address: str) -> Iterator[bytes]:
    import requests

    from flink_lineage.flink.status.rest import Cluster, ClusterError, logged_in

    address = address.partition("#")[0]  # as copied from the web UI
    with Cluster(address, logged_in(requests.Session())) as cluster:
        try:
            for log in cluster.task_logs():
                yield from log
                yield b"\n"
        except ClusterError as error:
            raise CommandError(
                f"cannot read the logs at {cluster.address} ({error}); check the address, "
                "or copy the TaskManagers' logs and give those to --from"
            ) from None
