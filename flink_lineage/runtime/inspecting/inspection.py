"""Lineage without running the Flink job. Nothing is stored or sent."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pyflink.table import TableEnvironment

from flink_lineage import guard
from flink_lineage import settings as setting_sources
from flink_lineage.flink import patches
from flink_lineage.flink.hook import environments
from flink_lineage.flink.hook.tap import INTERCEPTING, Tap
from flink_lineage.flink.inspecting import held_back, stand_in_catalogs
from flink_lineage.flink.inspecting.dry_run import DryExecutor, assume_parallelism
from flink_lineage.flink.inspecting.stubs import Stubs
from flink_lineage.flink.jvm.java import Java
from flink_lineage.guard import say
from flink_lineage.model.dataset import Endpoint
from flink_lineage.model.job import Gap, Job
from flink_lineage.model.submission import Submission, TableChange
from flink_lineage.runtime import attach, origin
from flink_lineage.runtime.describing.describe import describe_change
from flink_lineage.runtime.probes import span_streams
from flink_lineage.runtime.session import lineage_of

_PREPARING = "follow __init__"


class Inspection:
    """Takes over PyFlink for the rest of the process."""

    def __init__(
        self,
        arguments: dict[str, Any],
        *,
        real_catalogs: bool,
        all_connectors: bool,
        parallelism: int | None,
    ) -> None:
        self.jobs: list[Job] = []
        self.script: Path | None = None
        """The file that the next jobs come from, where that is not the running Python script."""
        if parallelism:
            assume_parallelism(parallelism)
        self._executor = DryExecutor()
        self._stubs = Stubs(all_connectors=all_connectors)
        attach.inspection = self
        attach.instrument(arguments)
        patches.after(TableEnvironment, "__init__", self._prepare)
        self._gate = held_back.Gate(self._held_back, real_catalogs=real_catalogs)
        guard.observers.append(self._fail_closed)

    def _prepare(self, _: None, t_env: Any, *args: Any, **kwargs: Any) -> None:
        self._stubs.load(t_env._j_tenv)
        stand_in_catalogs.keep_descriptions_in_memory(t_env._j_tenv)

    @staticmethod
    def _fail_closed(task: str, error: Exception) -> None:
        """An environment that lacks the stand-in executor would really run its job."""
        if task in {attach.ATTACHING, INTERCEPTING, _PREPARING}:
            say("stopping, since the job could otherwise run")
            os._exit(2)

    def executor(self) -> Java:
        return self._executor

    def submitting(self, tap: Tap, submission: Submission, j_graph: Java) -> None:
        submission = span_streams.connect(submission, j_graph)
        submission = _with_endpoints(submission, self._unshadowed)
        submission = replace(submission, gaps=(*submission.gaps, *self._gaps(submission)))
        settings = setting_sources.load(tap.arguments, submission.configuration)
        self.jobs.append(lineage_of(tap, submission, settings, self.script or origin.script()))

    def _gaps(self, submission: Submission) -> Iterator[Gap]:
        ends = (end for node in submission.nodes for end in (*node.reads, *node.writes))
        stubbed = [end for end in ends if self._stubs.stood_in_for(end)]
        if names := {end.table.table if end.table else str(end.connector) for end in stubbed}:
            message = "operators can differ from a real run's: stand-in connectors were used for"
            yield Gap("stub_connector", f"{message} {', '.join(sorted(names))}")
        if not submission.nodes:
            yield Gap("not_planned", "the statement was held back, so its operators are unknown")

    def table_changed(self, tap: Tap, change: TableChange) -> None:
        change = replace(change, table=self._unshadowed(change.table))
        if job := describe_change(change, setting_sources.load(tap.arguments, tap.configuration())):
            self.jobs.append(job)

    def _unshadowed(self, endpoint: Endpoint) -> Endpoint:
        options = endpoint.table and self._gate.shadows.catalog_options.get(endpoint.table)
        return replace(endpoint, catalog_options=options) if options else endpoint

    def _held_back(self, t_env: Any, held: held_back.Held) -> None:
        if isinstance(held, str):
            say(f"not executed: {held}")
            return
        tap = environments.attach(t_env, self)
        if isinstance(held, TableChange):
            say(f"not executed: {held.lifecycle} {(held.previous or held.table).table}")
            self.table_changed(tap, held)
        else:
            say(f"not executed: a statement that changes {held.writes[0].target.table}")
            self.submitting(tap, held, None)


def _with_endpoints(submission: Submission, change: Callable[[Endpoint], Endpoint]) -> Submission:
    nodes = tuple(
        replace(node, reads=tuple(map(change, node.reads)), writes=tuple(map(change, node.writes)))
        for node in submission.nodes
    )
    writes = tuple(
        replace(write, target=change(write.target), sources=tuple(map(change, write.sources)))
        for write in submission.writes
    )
    return replace(submission, nodes=nodes, writes=writes)
