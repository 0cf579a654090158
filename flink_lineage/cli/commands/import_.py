import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from flink_lineage import settings
from flink_lineage.analysis.annotating import Annotator
from flink_lineage.analysis.importing import (
    Importer,
    Tally,
    events_of_file,
    events_of_topic,
    files_under,
)
from flink_lineage.analysis.sheet import SUFFIXES
from flink_lineage.cli.asking import AsJson, print_json
from flink_lineage.cli.listing import places_text
from flink_lineage.cli.sending import configured_routing, say_what_is_left
from flink_lineage.cli.text import count, printable, some
from flink_lineage.delivery.configuration import load_routing
from flink_lineage.delivery.flush import flush
from flink_lineage.events.check import BadEvent
from flink_lineage.guard import say
from flink_lineage.kafka_client import client_arguments
from flink_lineage.span_format.destinations import Topic, parse_location
from flink_lineage.store.database import open_store
from flink_lineage.store.index import open_indexed
from flink_lineage.store.snapshot import Snapshot

app = typer.Typer()

_SECONDS_BETWEEN_REPORTS = 2
_PROBLEMS_SHOWN = 100
_TO_CONVERT = {
    **dict.fromkeys([".xlsx", ".xls", ".ods"], 'save the sheet as "CSV UTF-8", and import that'),
    ".zip": "unpack it, and import the folder",
}


@app.command("import")
def import_(
    sources: Annotated[
        list[str],
        typer.Argument(
            help="Files or folders of events (JSON, JSON Lines, gzip, a job's log), - for "
            "standard input, kafka://HOST:PORT/TOPIC, or a CSV file of tags and owners."
        ),
    ],
    send: Annotated[
        bool, typer.Option("--send", help="Also deliver flink-lineage's own events among them.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Bring in OpenLineage events from any producer, or tags and owners from a CSV file.

    Exits with 1 if anything was bad; the rest is kept.
    """
    home, report = settings.load().home, _Report(keep_all=as_json)
    routing = configured_routing(settings.load()) if send else None
    sheets = [Path(s) for s in sources if Path(s).suffix.lower() in SUFFIXES]
    with open_store(home) as store:
        importer = Importer(
            store, report.problem, report.reading, routing.destinations_of if routing else None
        )
        importer.add(e for source in sources if Path(source) not in sheets for e in _events(source))
        for sheet in sheets:  # last, as they name datasets that the events bring
            with open_indexed(home, report.indexing) as indexed:
                annotator = Annotator(Snapshot(indexed))
                importer.add(list(annotator.read(sheet)))
            if annotator.places:
                say(printable(f"{sheet} applies to {places_text(annotator.places)}"))
            if unknown := annotator.unrecorded():
                say(printable(f"{sheet} names what no event has so far: {some(unknown)}"))
    with open_indexed(home, report.indexing):
        pass
    tally = importer.tally
    if as_json:
        print_json({**vars(tally), "problems": report.problems})
    else:
        print(f"{count(tally.new, 'new event')}, {tally.known:,} known, {tally.bad:,} bad")
    undelivered = False
    if routing:
        say_what_is_left(sent := flush(routing))
        undelivered = bool(sent.waiting or sent.rejected)
    raise typer.Exit(1 if tally.bad or undelivered else 0)


def _events(source: str) -> Iterator[tuple[str, Any]]:
    if source.startswith("kafka://"):
        yield from _topic_events(source)
    elif Path(source).suffix.lower() in _TO_CONVERT:
        yield source, BadEvent(_TO_CONVERT[Path(source).suffix.lower()])
    elif not Path(source).is_dir():
        yield from events_of_file(Path(source))
    elif files := files_under(Path(source)):
        for file in files:
            yield from events_of_file(file)
    else:
        yield source, BadEvent("the folder has no .json, .jsonl, .ndjson or .log file")


def _topic_events(address: str) -> Iterator[tuple[str, Any]]:
    configured = settings.load()
    try:
        topic = parse_location(address)
        assert isinstance(topic, Topic)
        arguments = load_routing(configured).kafka_arguments(topic.servers) or client_arguments(
            {**(configured.trace_kafka or {}), "bootstrap.servers": topic.servers}
        )
    except ValueError as error:
        yield "Kafka", BadEvent(str(error))  # the address is not quoted: it may hold a password
    else:
        yield from events_of_topic(topic, arguments)


class _Report:
    def __init__(self, *, keep_all: bool) -> None:
        self.problems: list[dict[str, str]] = []
        self._keep_all, self._count, self._last = keep_all, 0, time.monotonic()

    def problem(self, place: str, message: str) -> None:
        self._count += 1
        if self._keep_all:
            self.problems.append({"place": place, "message": message})
        if self._count <= _PROBLEMS_SHOWN:
            say(printable(f"{place}: {' '.join(message.split())}"))
        elif self._count == _PROBLEMS_SHOWN + 1:
            say("there are further problems; --json lists them all")

    def reading(self, tally: Tally) -> None:
        self._progress(f"read {tally.new + tally.known + tally.bad:,} events")

    def indexing(self, done: int, total: int) -> None:
        self._progress(f"indexed {done:,} of {total:,} events")

    def _progress(self, message: str) -> None:
        if time.monotonic() - self._last > _SECONDS_BETWEEN_REPORTS:
            self._last = time.monotonic()
            say(message)
