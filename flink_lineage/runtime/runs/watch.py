"""Follows detached jobs through Flink's REST API, and gives their runs their last event."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from flink_lineage.delivery.configuration import Routing
from flink_lineage.events import facets
from flink_lineage.events.decode import decode
from flink_lineage.events.encode import follow_up
from flink_lineage.events.facets import Json
from flink_lineage.events.redact import Redactor
from flink_lineage.flink.status.failures import root_cause
from flink_lineage.flink.status.rest import Cluster, ClusterJob
from flink_lineage.model.run import LAST_STATES, Event, Run, after, now
from flink_lineage.runtime.runs.job_label import read_label
from flink_lineage.store import log, open_runs, spool
from flink_lineage.store.database import open_store, transaction

_LAST_STATES = {"FINISHED": "COMPLETE", "FAILED": "FAIL", "CANCELED": "ABORT"}


@dataclass(frozen=True)
class Sighting:
    cluster: str
    flink_job_id: str | None
    job: str
    run_id: str | None
    """None for a job that was submitted without lineage."""
    state: str
    """The run's state, or `unknown`; for a job without lineage, Flink's own status."""


class Watcher:
    def __init__(self, routing: Routing) -> None:
        self._routing = routing
        self._redactor = Redactor(include_text=routing.settings.include_text)
        self._labels: dict[str, dict[tuple[str, datetime], Json | None]] = {}

    def known_clusters(self) -> list[str]:
        """The addresses at which open runs were submitted."""
        with self._store() as store:
            runs = [decode(document).run for document in open_runs.on_clusters(store)]
        return sorted({run.cluster for run in runs if run and run.cluster})

    def learn(self, documents: Iterable[Json]) -> None:
        """Take note of events that other machines have already delivered."""
        with self._store() as store:
            for document in filter(_is_from_a_cluster, documents):
                with transaction(store):
                    log.record(store, document, (), is_delivered=True)

    def poll(self, cluster: Cluster) -> list[Sighting]:
        """Raises ClusterError where the cluster does not answer, and then concludes nothing."""
        with self._store() as store:
            # First, or a job submitted meanwhile would seem to have been forgotten.
            unseen = {d["run"]["runId"]: decode(d) for d in open_runs.on_clusters(store)}
            sightings = []
            jobs = cluster.jobs()
            for job, label in zip(jobs, self._read_labels(cluster, jobs), strict=True):
                if run_id := label["run"]["runId"] if label else _run_of(job, unseen):
                    unseen.pop(run_id, None)
                    sightings.append(self._follow(store, cluster, job, run_id, label))
                else:
                    name = Redactor().plan(job.name)  # a SELECT's name is its text
                    sightings.append(Sighting(cluster.address, job.id, name, None, job.status))
            for run_id, event in unseen.items():
                if event.run and event.run.cluster == cluster.address:
                    open_runs.set_forgotten(store, run_id, True)
                    name, job_id = event.job.id.name, event.run.flink_job_id
                    sightings.append(Sighting(cluster.address, job_id, name, run_id, "unknown"))
            return sightings

    @contextlib.contextmanager
    def _store(self) -> Iterator[sqlite3.Connection]:
        home = self._routing.settings.home
        with open_store(home) as store:
            spool.absorb(home, store)
            yield store

    def _read_labels(self, cluster: Cluster, jobs: list[ClusterJob]) -> list[Json | None]:
        """A job's id can be used again, but not with the same start time."""
        known, labels = self._labels.get(cluster.address, {}), {}
        for job in jobs:
            if (key := (job.id, job.started)) in known:
                labels[key] = known[key]
            elif (parameters := cluster.job_parameters(job.id)) is not None:
                label = read_label(parameters)
                labels[key] = label if _is_from_a_cluster(label) else None
        self._labels[cluster.address] = labels
        return [labels.get((job.id, job.started)) for job in jobs]

    def _follow(
        self,
        store: sqlite3.Connection,
        cluster: Cluster,
        job: ClusterJob,
        run_id: str,
        label: Json | None,
    ) -> Sighting:
        earlier = log.latest(store, run_id) or label
        assert earlier
        last = decode(earlier)
        assert last.run
        state = last.state or "START"
        if state not in LAST_STATES:
            open_runs.set_forgotten(store, run_id, False)
            if new_state := _LAST_STATES.get(job.status) or self._heartbeat(job, last):
                state = new_state
                run = self._observe(cluster, job, last, last.run)
                document = follow_up(earlier, state, after(last.time, job.ended or now()), run)
                with transaction(store):
                    document = log.in_turn(store, document)
                    log.record(store, document, self._routing.destinations_of(document))
        return Sighting(cluster.address, job.id, last.job.id.name, run_id, state)

    def _heartbeat(self, job: ClusterJob, last: Event) -> str | None:
        interval = timedelta(seconds=self._routing.settings.heartbeat)
        is_due = last.state == "START" or abs(now() - last.time) >= interval
        return "RUNNING" if interval and is_due and job.status != "SUSPENDED" else None

    def _observe(self, cluster: Cluster, job: ClusterJob, last: Event, run: Run) -> Run:
        # Counts that Flink last gathered some time before the end would pass for totals.
        counted = () if job.status in _LAST_STATES else last.job.operators
        progress = cluster.progress(job.id, counted)
        run = replace(run, flink_job_id=job.id, cluster=cluster.address, progress=progress)
        if job.status != "FAILED":
            return run
        failure = root_cause(cluster.stack_trace(job.id), last.job.operators)
        return replace(
            run, failure=replace(failure, message=self._redactor.message(failure.message))
        )


def _run_of(job: ClusterJob, events: dict[str, Event]) -> str | None:
    """A job that has not initialised shows no parameters, so only its id is left to go by."""
    matching = [
        (e.time, run_id) for run_id, e in events.items() if e.run and e.run.flink_job_id == job.id
    ]
    return max(matching)[1] if matching else None


def _is_from_a_cluster(document: object) -> bool:
    """A topic or a job parameter can hold anything."""
    if not isinstance(document, dict):
        return False
    try:
        event = decode(document)
        is_ours = facets.RUN in document["run"]["facets"] and "outputs" in document
        return bool(is_ours and event.state and event.run and not event.run.is_embedded)
    except (AttributeError, LookupError, TypeError, ValueError):
        return False
