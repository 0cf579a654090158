import contextlib
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Annotated

import typer
from prometheus_client import CollectorRegistry, generate_latest, start_http_server
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from flink_lineage import settings as setting_sources
from flink_lineage.analysis.spans.span_index import open_spans
from flink_lineage.analysis.spans.span_sources import SourceError
from flink_lineage.cli.asking import print_json
from flink_lineage.cli.errors import CommandError
from flink_lineage.cli.span_places import LastingPlaces, locations, reading_spans
from flink_lineage.export.prometheus import lineage_metrics, span_metrics
from flink_lineage.guard import say, warn_once
from flink_lineage.store.database import StoreError
from flink_lineage.store.index import open_indexed
from flink_lineage.store.snapshot import Snapshot

app = typer.Typer()


class _Readings(Collector):
    """Reads afresh at each scrape. A part that cannot be read does not hide the other."""

    def __init__(self, places: list[str] | None) -> None:
        self._settings, self._locations = setting_sources.load(), locations(places)
        self._one_at_a_time = threading.Lock()

    def spans(self) -> list[Metric]:
        with open_spans(self._settings.home, self._locations, self._settings.trace_kafka) as index:
            return list(span_metrics(index))

    def lineage(self) -> list[Metric]:
        with open_indexed(self._settings.home) as store:
            return list(lineage_metrics(Snapshot(store)))

    def collect(self) -> Iterable[Metric]:
        readable = GaugeMetricFamily(
            "flink_lineage_source_readable", "0 where it could not be read.", labels=["source"]
        )
        metrics: list[Metric] = [readable]
        parts: dict[str, Callable[[], list[Metric]]] = {"spans": self.spans, "store": self.lineage}
        with self._one_at_a_time:
            for name, read in parts.items():
                try:
                    metrics += read()
                    readable.add_metric([name], 1)
                except (SourceError, StoreError) as error:
                    warn_once(str(error))
                    readable.add_metric([name], 0)
        return metrics


@app.command("metrics")
def metrics(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free one.")] = 9464,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    places: LastingPlaces = None,
    once: Annotated[bool, typer.Option("--once", help="Print them, and do not serve.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="The same, as JSON.")] = False,
) -> None:
    """Serve operator counts, latency, run states and losses to Prometheus."""
    registry = CollectorRegistry()
    registry.register(_Readings(places))
    with reading_spans(places):
        pass  # a wrong place is told now, and the first scrape is quick
    if as_json:
        print_json([sample for metric in registry.collect() for sample in metric.samples])
    elif once:
        sys.stdout.write(generate_latest(registry).decode())
    else:
        _serve(registry, host, port)


def _serve(registry: CollectorRegistry, host: str, port: int) -> None:
    try:
        server, thread = start_http_server(port, host, registry)
    except OSError as error:
        raise CommandError(
            f"cannot listen on {host}:{port}: {error.strerror}; choose another --port or --host"
        ) from None
    say(f"serving http://{host}:{server.server_port}/metrics until Ctrl-C")
    with contextlib.suppress(KeyboardInterrupt):
        thread.join()
