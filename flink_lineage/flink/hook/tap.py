"""The one hook. Every way to submit a job ends in the environment's executor."""

import contextlib
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Protocol

from flink_lineage.flink.graph.capture import capture
from flink_lineage.flink.jvm import java
from flink_lineage.flink.jvm.connections import own_client
from flink_lineage.flink.jvm.intercept import Observer, intercept
from flink_lineage.flink.jvm.java import Java, declared_field, plain
from flink_lineage.flink.status.job_handle import JobHandle, await_submission, stack_trace
from flink_lineage.flink.tables.table_context import Statement, TableContext, TablePart, read_parts
from flink_lineage.guard import guarded
from flink_lineage.model.submission import Submission, TableChange

INTERCEPTING = "reach Flink's executor"

_TURN_TIMEOUT = 60
_KEPT_PARTS = 1_000


class Follower(Protocol):
    """Told how one submission goes."""

    def job_parameters(self) -> Mapping[str, str]: ...
    def accepted(self, handle: JobHandle) -> None: ...
    def refused(self, stack_trace: str) -> None: ...


class Listener(Protocol):
    def submitting(self, tap: "Tap", submission: Submission, j_graph: Java) -> Follower | None: ...

    def executor(self) -> Java:
        """An executor to use in place of Flink's, or None."""

    def table_changed(self, tap: "Tap", change: TableChange) -> None: ...


class Tap:
    """Sits on one Java environment, which a stream and its table environments share."""

    def __init__(self, j_env: Java, listener: Listener) -> None:
        self.j_env = j_env
        self.listener = listener
        self.arguments: dict[str, Any] = {}
        """The settings that were given in code."""
        self.j_roots: deque[Java] = deque(maxlen=_KEPT_PARTS)
        """The last transformations of the table statements that have been planned."""
        self._parts: deque[TablePart] = deque(maxlen=_KEPT_PARTS)
        self._j_tenvs: list[Java] = []
        self._turn = threading.Lock()
        self._current: _Turn | None = None
        self._unannounced: Statement | None = None
        _watch_field(j_env, "executorServiceLoader", _Loader(self))

    def configuration(self) -> dict[str, str]:
        return dict(plain(self.j_env.getConfiguration().toMap()))

    def watch_tables(self, j_tenv: Java) -> None:
        if j_tenv not in self._j_tenvs:
            self._j_tenvs.append(j_tenv)
            _watch_field(j_tenv, "execEnv", _TableExecutor(self, j_tenv))

    def remember(self, statement: Statement, *, to_stream: bool = False) -> None:
        """Keep tables that have become streams, for the job that they end up in."""
        self.j_roots.extend(statement.j_roots)
        for part in read_parts(statement):
            self._parts.appendleft(replace(part, write=replace(part.write, to_stream=to_stream)))

    @contextlib.contextmanager
    def calling(self, statement: Statement | None) -> Iterator[None]:
        """Hand `statement` to the submission that the block makes.

        The executor is called on another thread, with nothing to say whose call it is. So threads
        take turns, each until its submission has been read. Flink's planner needs that anyway.
        """
        turn = _Turn(self._turn, statement)
        if turn.held:
            self._current, self._unannounced = turn, None
        elif stuck := self._current:
            stuck.statement = None  # it could be taken for ours
        try:
            yield
        finally:
            self._end(turn)

    def _end(self, turn: "_Turn | None") -> None:
        if turn and turn.held:
            self._current = None
            turn.release()

    def planned(self, j_tenv: Java, j_roots: Java, default_name: str | None) -> None:
        statement = self._current.statement if self._current else None
        if statement is None:  # a route that Python did not see, such as a compiled plan's
            statement = self._unannounced = Statement(j_tenv)
        statement.j_roots, statement.default_name = list(j_roots.toArray()), default_name
        self.j_roots.extend(statement.j_roots)

    def submitting(self, j_graph: Java, j_configuration: Java) -> Follower | None:
        turn = self._current
        statement = (turn.statement if turn else None) or self._unannounced
        self._unannounced = None
        try:
            tables = TableContext(list(self._parts), self._j_tenvs)
            with own_client().releasing_together():
                submission = capture(j_graph, plain(j_configuration.toMap()), statement, tables)
        finally:
            self._end(turn)
        return self.listener.submitting(self, submission, j_graph)


class _Turn:
    def __init__(self, lock: threading.Lock, statement: Statement | None) -> None:
        self.statement = statement
        self.held = lock.acquire(timeout=_TURN_TIMEOUT)
        self._lock = lock

    def release(self) -> None:
        self.held = False
        self._lock.release()


def _watch_field(owner: Java, name: str, observer: Observer) -> None:
    field = declared_field(owner.getClass(), name)
    field.set(owner, intercept(field.get(owner), observer))


class _TableExecutor(Observer):
    def __init__(self, tap: Tap, j_tenv: Java) -> None:
        self._tap, self._j_tenv = tap, j_tenv

    def before(self, method: str, arguments: Java) -> None:
        if method == "createPipeline":
            self._tap.planned(self._j_tenv, arguments[0], arguments[2])


class _Loader(Observer):
    task = INTERCEPTING

    def __init__(self, tap: Tap) -> None:
        self._tap = tap

    def after(self, result: Java) -> Java:
        is_factory = java.is_instance(
            result, "org.apache.flink.core.execution.PipelineExecutorFactory"
        )
        return intercept(result, _Factory(self._tap)) if is_factory else None


class _Factory(Observer):
    task = INTERCEPTING

    def __init__(self, tap: Tap) -> None:
        self._tap = tap

    def after(self, result: Java) -> Java:
        if not java.is_instance(result, "org.apache.flink.core.execution.PipelineExecutor"):
            return None
        return intercept(result, _Executor(self._tap), stand_in=self._tap.listener.executor())


class _Executor(Observer):
    """Flink makes an executor for each submission."""

    def __init__(self, tap: Tap) -> None:
        self._tap = tap
        self._follower: Follower | None = None
        self._cleanup = contextlib.ExitStack()

    def before(self, method: str, arguments: Java) -> None:
        if method == "execute":
            j_graph = arguments[0]
            self._follower = self._tap.submitting(j_graph, arguments[1])
            with guarded("label the job on its cluster"):
                if self._follower and (parameters := self._follower.job_parameters()):
                    self._cleanup.enter_context(_with_job_parameters(j_graph, parameters))

    def after(self, result: Java) -> None:
        if self._follower:
            with self._cleanup:
                outcome = await_submission(result)  # as Flink is about to
            if isinstance(outcome, JobHandle):
                self._follower.accepted(outcome)
            else:
                self._follower.refused(outcome)

    def failed(self, j_error: Java) -> None:
        self._cleanup.close()
        if self._follower:
            self._follower.refused(stack_trace(j_error))


@contextlib.contextmanager
def _with_job_parameters(j_graph: Java, parameters: Mapping[str, str]) -> Iterator[None]:
    """The graph shares its configuration with the environment, which gets its own back."""
    j_configuration = java.read_field(j_graph.getExecutionConfig(), "configuration")
    j_option = java.java_class(
        "org.apache.flink.configuration.PipelineOptions"
    ).GLOBAL_JOB_PARAMETERS
    j_own = java.optional(j_configuration.getOptional(j_option))
    j_configuration.set(j_option, {**(j_own or {}), **parameters})
    try:
        yield
    finally:
        if j_own is None:
            j_configuration.removeConfig(j_option)
        else:
            j_configuration.set(j_option, j_own)
