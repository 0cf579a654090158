"""Follows one submitted job, and gives its run one START and at most one last event."""

import contextlib
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace

from flink_lineage.delivery.destination import THREAD_PREFIX
from flink_lineage.delivery.recorder import Recorder
from flink_lineage.events.decode import event_time
from flink_lineage.events.encode import encode, follow_up
from flink_lineage.events.redact import Redactor, scrub
from flink_lineage.flink.status import failures
from flink_lineage.flink.status.job_handle import JobHandle, Outcome, flink_version
from flink_lineage.guard import guarded
from flink_lineage.model.job import Job
from flink_lineage.model.run import LAST_STATES, Event, Progress, Run, after, now
from flink_lineage.runtime import origin
from flink_lineage.runtime.runs import job_label
from flink_lineage.runtime.runs.topic_patterns import TopicPatterns

open_runs: set["LiveRun"] = set()

_TOPICS_WAIT = 1.0
_SAVEPOINT_KEYS = ("execution.state-recovery.path", "execution.savepoint.path")


def new_run(configuration: Mapping[str, str]) -> Run:
    parent, root = origin.parent_and_root()
    target = configuration.get("execution.target")
    savepoint = next(filter(None, map(configuration.get, _SAVEPOINT_KEYS)), None)
    return Run(
        id=str(uuid.uuid4()),
        flink_version=flink_version(),
        target=target,
        # YARN and Kubernetes look their address up, whatever the configuration says.
        cluster=_rest_address(configuration) if target in {"remote", "embedded"} else None,
        savepoint=savepoint and scrub(savepoint).partition("?")[0],
        parent=parent,
        root=root,
    )


def _rest_address(configuration: Mapping[str, str]) -> str | None:
    if not (host := configuration.get("rest.address")) or host == "0.0.0.0":
        return None
    tls = configuration.get("security.ssl.rest.enabled", configuration.get("security.ssl.enabled"))
    scheme = "https" if str(tls).lower() == "true" else "http"
    return f"{scheme}://{host}:{configuration.get('rest.port', 8081)}"


def _summary(job: Job) -> str:
    counts = {
        "input": job.inputs,
        "output": job.outputs,
        "operator": job.operators,
        "gap": job.gaps,
    }
    listed = (
        f"{len(items)} {noun}{'' if len(items) == 1 else 's'}" for noun, items in counts.items()
    )
    return f"{job.id.name!r}: {', '.join(listed)}"


def _in_background(name: str, work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name=f"{THREAD_PREFIX}-{name}", daemon=True)
    thread.start()
    return thread


class LiveRun:
    def __init__(
        self, job: Job, run: Run, recorder: Recorder, redactor: Redactor, patterns: TopicPatterns
    ) -> None:
        self.is_embedded = run.is_embedded
        self._job, self._run = job, run
        self._recorder, self._redactor = recorder, redactor
        self._time = now()
        self._start = encode(Event(self._time, job, run, "START"))
        self._handle: JobHandle | None = None
        self._lock = threading.Lock()
        self._has_started = False
        self._ended = threading.Event()
        self._patterns = patterns
        self._first_look = _in_background("topics", self._add_first_topics) if patterns else None

    def job_parameters(self) -> Mapping[str, str]:
        return {} if self.is_embedded else job_label.label(self._start)

    def accepted(self, handle: JobHandle) -> None:
        self._handle = handle
        self._run = replace(self._run, flink_job_id=handle.job_id)
        with guarded("ask which run the cluster has"):
            # After a failover main() runs again, and Flink hands it the job that it recovered.
            if start := job_label.read_label(handle.job_parameters(timeout=2)):
                self._run = replace(self._run, id=start["run"]["runId"])
                self._time = event_time(start)
        open_runs.add(self)
        self._emit_start()
        if self._run.target == "yarn-per-job":
            self._handle = None  # that cluster shuts down once it has given anyone its result
            return
        _in_background("run", self._await_end)
        if self._recorder.settings.heartbeat:
            _in_background("heartbeat", self._beat)

    def refused(self, stack_trace: str) -> None:
        self._emit_start()
        self._end(Outcome("FAIL", stack_trace))

    def leave(self, deadline: float) -> None:
        """The process is ending. An embedded job dies with it; any other may run on."""
        self._await_topics((deadline - time.monotonic()) / 2)
        if self._handle and not self._handle.is_running((deadline - time.monotonic()) / 2):
            self._end(self._handle.outcome((deadline - time.monotonic()) / 2))
        self._end(Outcome(None))

    def _emit_start(self) -> None:
        with self._lock:
            document = follow_up(self._start, "START", self._time, self._run)
            self._recorder.record(document, embedded=self.is_embedded, summary=_summary(self._job))
            self._has_started = True

    def _add_topics(self) -> bool:
        """Whether START went without some of them."""
        with guarded("look up the topics of a pattern"):
            job = self._patterns.look_up()
            with self._lock:
                if job != self._job:
                    self._job, self._start = job, encode(Event(self._time, job, self._run, "START"))
                    return self._has_started
        return False

    def _add_first_topics(self) -> None:
        if self._add_topics() and self._recorder.settings.heartbeat:
            self._emit("RUNNING", self._run)

    def _await_topics(self, timeout: float) -> None:
        if self._first_look:
            self._first_look.join(max(timeout, 0))

    def _emit(self, state: str, run: Run) -> None:
        with self._lock:
            if self._ended.is_set():
                return
            self._time = after(self._time, now())
            document = follow_up(self._start, state, self._time, run)
            self._recorder.record(document, embedded=self.is_embedded)
            if state in LAST_STATES:
                self._ended.set()
                open_runs.discard(self)

    def _await_end(self) -> None:
        with guarded("follow the job to its end"):
            if self._handle:
                outcome = self._handle.outcome()
                self._await_topics(_TOPICS_WAIT)
                self._end(outcome)

    def _end(self, outcome: Outcome) -> None:
        run = self._run
        if outcome.stack_trace:
            with guarded("read the job's failure"):
                failure = failures.root_cause(outcome.stack_trace, self._job.operators)
                message = self._redactor.message(failure.message)
                run = replace(run, failure=replace(failure, message=message))
        if state := outcome.state or ("ABORT" if self.is_embedded else None):
            self._emit(state, run)

    def _beat(self) -> None:
        interval = self._recorder.settings.heartbeat
        head_start = min(interval / 2, 2)
        while not self._ended.wait(interval - head_start):
            with guarded("read the job's progress"):
                self._progress()  # this has Flink gather its metrics
                if self._patterns:
                    self._add_topics()
                if self._ended.wait(head_start):
                    return
                progress = self._progress()
                if self._handle and self._handle.is_running(timeout=10):
                    self._emit("RUNNING", replace(self._run, progress=progress))

    def _progress(self) -> Progress | None:
        from flink_lineage.flink.status.rest import Cluster, ClusterError

        assert self._handle
        if address := self._run.cluster or self._handle.embedded_rest_address():
            with contextlib.suppress(ClusterError), Cluster(address) as cluster:
                return cluster.progress(self._handle.job_id, self._job.operators)
        return None
