import dataclasses
import json
import time
from pathlib import Path
from typing import Annotated

import requests
import typer

from flink_lineage import settings
from flink_lineage.cli.errors import CommandError
from flink_lineage.cli.sending import configured_routing, say_what_is_left
from flink_lineage.delivery.configuration import Routing
from flink_lineage.delivery.destination import Unavailable
from flink_lineage.delivery.flush import flush
from flink_lineage.flink.status.rest import Cluster, ClusterError, logged_in
from flink_lineage.guard import say
from flink_lineage.runtime.runs.watch import Sighting, Watcher
from flink_lineage.store.database import StoreError

app = typer.Typer()

_File = Path | None


@app.command("watch")
def watch(
    addresses: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[URL]...",
            help="Flink's REST addresses. By default, those at which open runs were submitted.",
            show_default=False,
        ),
    ] = None,
    once: Annotated[
        bool, typer.Option("--once", help="Look once, and exit with 1 if anything is left undone.")
    ] = False,
    interval: Annotated[float, typer.Option(help="Seconds between looks.", min=0.1)] = 10,
    ca: Annotated[
        _File, typer.Option(help="Trust this PEM file.", exists=True, dir_okay=False)
    ] = None,
    cert: Annotated[
        _File, typer.Option(help="The client's certificate (PEM).", exists=True, dir_okay=False)
    ] = None,
    key: Annotated[
        _File,
        typer.Option(help="Its key, if that is a file of its own.", exists=True, dir_okay=False),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="With --once, print one JSON document.")
    ] = False,
) -> None:
    """Follow detached jobs on their cluster, and send their RUNNING and last events.

    For a cluster that wants a login, set FLINK_LINEAGE_REST_TOKEN to a bearer token, or
    FLINK_LINEAGE_REST_LOGIN to user:password. They go only to the URLs given here.
    """
    if as_json and not once:
        raise CommandError("--json needs --once")
    if key and not cert:
        raise CommandError("--key needs --cert")
    routing = configured_routing(settings.load())
    named = [Cluster(address, logged_in(_session(ca, cert, key))) for address in addresses or ()]
    watcher = Watcher(routing)
    shown: set[object] = set()
    has_looked = False
    while True:
        try:
            sightings, problems = _look(watcher, routing, named, (ca, cert, key))
        except StoreError as error:  # a lock or a full disk can pass
            sightings, problems = [], [str(error)]
        if not (named or sightings or problems or has_looked):
            say("no run is open; give a cluster's URL to look there")
        if as_json:
            print(json.dumps([dataclasses.asdict(sighting) for sighting in sightings], indent=2))
        for sighting in [] if as_json else sightings:
            if sighting not in shown:
                print(_line(sighting), flush=True)
        for problem in problems:
            if problem not in shown:
                say(problem)
        if once:
            raise typer.Exit(1 if problems else 0)
        shown, has_looked = {*sightings, *problems}, True
        time.sleep(interval)


def _look(
    watcher: Watcher, routing: Routing, named: list[Cluster], tls: tuple[_File, _File, _File]
) -> tuple[list[Sighting], list[str]]:
    problems = _learn_from_kafka(watcher, routing)
    sightings: list[Sighting] = []
    for cluster in named or (Cluster(url, _session(*tls)) for url in watcher.known_clusters()):
        try:
            sightings += watcher.poll(cluster)
        except ClusterError as error:
            problems.append(f"cannot ask {cluster.address} ({error}); its runs stay open")
    say_what_is_left(flush(routing), problems.append)
    return sightings, problems


def _session(ca: _File, cert: _File, key: _File) -> requests.Session:
    session = requests.Session()
    session.verify = str(ca) if ca else True
    if cert:
        session.cert = (str(cert), str(key)) if key else str(cert)
    return session


def _learn_from_kafka(watcher: Watcher, routing: Routing) -> list[str]:
    problems = []
    for destination in routing.destinations:
        if read_new := getattr(destination, "read_new", None):
            try:
                watcher.learn(read_new())
            except Unavailable as error:
                problems.append(f"cannot read {destination.name} ({error})")
    return problems


def _line(sighting: Sighting) -> str:
    run = f"run {sighting.run_id}" if sighting.run_id else "no lineage"
    return f"{sighting.state:<9} {sighting.job!r}  {run}  Flink job {sighting.flink_job_id}"
