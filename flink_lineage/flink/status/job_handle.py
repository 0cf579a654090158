"""A submitted job, through Flink's JobClient. Some clients answer nothing but the job's id."""

import contextlib
import functools
from dataclasses import dataclass

from py4j.protocol import Py4JError

from flink_lineage.flink.jvm import bulk, java
from flink_lineage.flink.jvm.java import Java, plain, read_field, static

_ENDED = {"FINISHED", "FAILED", "CANCELED"}


@dataclass(frozen=True)
class Outcome:
    state: str | None
    """COMPLETE, FAIL or ABORT. None where the cluster could not be asked."""
    stack_trace: str | None = None


def flink_version() -> str:
    return str(static("org.apache.flink.runtime.util.EnvironmentInformation", "getVersion")())


def stack_trace(j_error: Java) -> str:
    return str(static("org.apache.flink.util.ExceptionUtils", "stringifyException")(j_error))


@functools.cache
def _same() -> Java:
    return static("java.util.function.Function", "identity")()


def _settle(j_future: Java, timeout: float | None = None) -> Java:
    """The future's value or its Throwable; None after `timeout`.

    Nothing is thrown, since PyFlink handles each Java exception on the user's own connection.
    """
    j_settled = java.adopt(j_future).exceptionally(_same())
    if timeout is not None:
        unit = java.java_class("java.util.concurrent.TimeUnit").MILLISECONDS
        j_settled = j_settled.completeOnTimeout(None, max(int(timeout * 1000), 0), unit)
    return j_settled.get()


def _call(j_object: Java, method: str) -> Java:
    """The future that a method returns, or a failed one where it throws."""
    j_future = static("java.util.concurrent.CompletableFuture", "completedFuture")(j_object)
    return j_future.thenCompose(bulk.getter(method))


def _is_error(value: Java) -> bool:
    return java.is_instance(value, "java.lang.Throwable")


def await_submission(j_future: Java) -> "JobHandle | str":
    """The job, or the stack trace of Flink's refusal."""
    value = _settle(j_future)
    return stack_trace(value) if _is_error(value) else JobHandle(value)


class JobHandle:
    def __init__(self, j_client: Java) -> None:
        self._j_client = j_client
        self.job_id = str(j_client.getJobID())

    def outcome(self, timeout: float | None = None) -> Outcome:
        value = self._ask("getJobExecutionResult", timeout)
        if value is None:
            return Outcome(None)
        with contextlib.suppress(Py4JError):
            return _outcome_of(stack_trace(value)) if _is_error(value) else Outcome("COMPLETE")
        return Outcome(None)

    def is_running(self, timeout: float) -> bool:
        """False where it has ended, or will not say."""
        with contextlib.suppress(Py4JError):
            value = self._ask("getJobStatus", timeout)
            return not (value is None or _is_error(value) or str(value) in _ENDED)
        return False

    def _ask(self, question: str, timeout: float | None) -> Java:
        with contextlib.suppress(Py4JError):  # the JVM is gone
            return _settle(_call(self._j_client, question), timeout)
        return None

    def embedded_rest_address(self) -> str | None:
        with contextlib.suppress(Py4JError):
            if j_cluster := read_field(self._j_client, "miniCluster"):
                address = _settle(_call(j_cluster, "getRestAddress"))
                return None if _is_error(address) else str(address)  # it stops with its job
        return None

    def job_parameters(self, timeout: float) -> dict[str, str]:
        """In application mode, those of the job that really runs, which a failover recovers."""
        j_dispatcher = read_field(self._j_client, "dispatcherGateway")
        if j_dispatcher is None:
            return {}
        j_timeout = read_field(self._j_client, "timeout")
        j_job = _settle(j_dispatcher.requestJob(self._j_client.getJobID(), j_timeout), timeout)
        j_config = None if j_job is None or _is_error(j_job) else j_job.getArchivedExecutionConfig()
        return {} if j_config is None else dict(plain(j_config.getGlobalJobParameters()))


def _outcome_of(trace: str) -> Outcome:
    """Only Flink's own verdict ends a run. Any other error is the client's."""
    verdict = "org.apache.flink.runtime.client."
    cancelled = trace.find(f"{verdict}JobCancellationException")
    failed = trace.find(f"{verdict}JobExecutionException: Job execution failed")
    if failed >= 0 and not 0 <= cancelled < failed:
        return Outcome("FAIL", trace)
    return Outcome("ABORT" if cancelled >= 0 else None)
