"""This process's lineage: turns each submission into a run, and sees the runs off at exit."""

import os
import threading
import time
from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import Path

from flink_lineage import settings as setting_sources
from flink_lineage.delivery.configuration import FLINK_PREFIX
from flink_lineage.delivery.recorder import Recorder
from flink_lineage.events.encode import encode
from flink_lineage.flink.hook.tap import Follower, Tap
from flink_lineage.flink.jvm.java import Java
from flink_lineage.guard import guarded, say
from flink_lineage.model.job import Gap, Job, JobId
from flink_lineage.model.run import Event, after, now
from flink_lineage.model.submission import Submission, TableChange
from flink_lineage.runtime import origin
from flink_lineage.runtime.describing.declarations import declarations
from flink_lineage.runtime.describing.describe import describe, describe_change, redactor_for
from flink_lineage.runtime.probes import span_streams
from flink_lineage.runtime.process_exit import ExitHook
from flink_lineage.runtime.runs import live_run
from flink_lineage.runtime.runs.live_run import LiveRun, new_run
from flink_lineage.runtime.runs.topic_patterns import TopicPatterns
from flink_lineage.settings import Settings


def lineage_of(tap: Tap, submission: Submission, settings: Settings, script: Path) -> Job:
    """If describing the job fails, its run is still reported, with a gap in place of lineage."""
    problems: list[str] = []
    with guarded("describe the job", problems.append):
        own = [d for d in declarations if d.environment is None or d.environment == tap.j_env]
        job = describe(submission, settings, own, script)
        return replace(job, source_code=origin.source_code(script))
    # Under the job's usual name, an event without datasets would retire its edges.
    job_id = JobId(settings.namespace, f"{script.stem}.undescribed")
    return Job(job_id, submission.streaming, gaps=(Gap("internal_error", problems[0]),))


def warn_of_unused_declarations() -> None:
    for declaration in declarations:
        if not declaration.used:
            say(f"a declare() for {declaration} matched no job that was submitted")


class Session:
    def __init__(self) -> None:
        self.exit_hook = ExitHook(self.close)
        self.has_seen_a_job = False
        self._recorders: dict[Hashable, Recorder] = {}
        self._lock = threading.Lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._recorders, self._lock = {}, threading.Lock()
        live_run.open_runs.clear()

    def executor(self) -> Java:
        return None

    def submitting(self, tap: Tap, submission: Submission, j_graph: Java) -> Follower | None:
        self.has_seen_a_job = True
        with guarded("connect the streams of spans"):
            submission = span_streams.connect(submission, j_graph)
        settings = setting_sources.load(tap.arguments, submission.configuration)
        if settings.disabled:
            return None
        recorder = self._recorder(settings, submission.configuration)
        run = new_run(submission.configuration)
        recorder.log_undelivered |= run.target == "embedded"  # application mode
        job = lineage_of(tap, submission, settings, origin.script())
        patterns = TopicPatterns(submission, job, settings.host_aliases)
        live = LiveRun(job, run, recorder, redactor_for(submission, settings), patterns)
        if settings.tracing or settings.trace is not None:
            with guarded("trace the job"):
                from flink_lineage.runtime.probes.probing import trace

                trace(tap, submission, j_graph, job, run, settings, is_local=live.is_embedded)
        return live

    def table_changed(self, tap: Tap, change: TableChange) -> None:
        self.has_seen_a_job = True
        configuration = tap.configuration()
        settings = setting_sources.load(tap.arguments, configuration)
        if not settings.disabled and (job := describe_change(change, settings)):
            recorder, time = self._recorder(settings, configuration), now()
            run = replace(new_run(configuration), cluster=None, savepoint=None)
            recorder.record(encode(Event(time, job, run, "START")), embedded=True)
            recorder.record(encode(Event(after(time, time), job, run, "COMPLETE")))

    def _recorder(self, settings: Settings, configuration: Mapping[str, str]) -> Recorder:
        transport = {k: v for k, v in configuration.items() if k.startswith(FLINK_PREFIX)}
        variables = {k: v for k, v in os.environ.items() if k.startswith("OPENLINEAGE_")}
        key = repr((replace(settings, namespace="", job_name=None), transport, variables))
        with self._lock:
            if key not in self._recorders:
                self._recorders[key] = Recorder(settings, transport)
            return self._recorders[key]

    def close(self) -> None:
        recorders = list(self._recorders.values())
        if not recorders:
            return
        deadline = time.monotonic() + max(recorder.settings.exit_timeout for recorder in recorders)
        for run in sorted(live_run.open_runs, key=lambda run: not run.is_embedded):
            with guarded("close a run"):
                run.leave(deadline)
        for recorder in recorders:
            recorder.close(deadline)
        warn_of_unused_declarations()
