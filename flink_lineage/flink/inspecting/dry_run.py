"""An executor that runs nothing, and reports every job as finished with no rows."""

from typing import Any, ClassVar

from pyflink import java_gateway

from flink_lineage.flink import patches
from flink_lineage.flink.jvm.java import Java, java_class, plain, read_field, static


def assume_parallelism(parallelism: int) -> None:
    """For a job that sets none, in place of this machine's cores. It decides what is chained."""

    def configure(gateway: Any) -> None:
        environments = gateway.jvm.org.apache.flink.streaming.api.environment
        environments.StreamExecutionEnvironment.setDefaultLocalParallelism(parallelism)

    patches.after(java_gateway, "launch_gateway", configure)


def _done(value: Java) -> Java:
    return static("java.util.concurrent.CompletableFuture", "completedFuture")(value)


class DryExecutor:
    def __init__(self) -> None:
        # py4j drops a Java object with its last Python handle, which can be before Java reads it.
        self._futures: list[Java] = []

    def execute(self, j_graph: Any, *_: Any) -> Any:
        sinks = plain(j_graph.getSinkIDs())
        j_factories = [j_graph.getStreamNode(sink).getOperatorFactory() for sink in sinks]
        for j_factory in j_factories:
            _remove_staging_folder(j_factory)
        self._futures.append(_done(_FinishedJob(j_factories)))
        return self._futures[-1]

    class Java:
        implements: ClassVar = ["org.apache.flink.core.execution.PipelineExecutor"]


def _remove_staging_folder(j_factory: Java) -> None:
    """Planning a batch insert into files makes an empty folder, which only the job removes."""
    j_path = read_field(j_factory, "operator.userFunction.format.stagingPath")
    if j_path is not None:
        j_path.getFileSystem().delete(j_path, False)


def _no_rows(j_factories: list[Java]) -> dict[str, Java]:
    """What each collecting sink leaves behind when it finishes."""
    accumulators = {}
    for j_factory in j_factories:
        paths = "accumulatorName", "operator.sinkFunction.accumulatorName"
        if name := next(filter(None, (read_field(j_factory, path) for path in paths)), None):
            sink = "org.apache.flink.streaming.api.operators.collect.CollectSinkFunction"
            serializers = "org.apache.flink.api.common.typeutils.base.array"
            j_list = java_class(
                "org.apache.flink.api.common.accumulators.SerializedListAccumulator"
            )()
            j_list.add(
                static(sink, "serializeAccumulatorResult")(0, "dry", 0, []),
                java_class(f"{serializers}.BytePrimitiveArraySerializer").INSTANCE,
            )
            accumulators[name] = static("org.apache.flink.util.OptionalFailure", "of")(
                j_list.getLocalValue()
            )
    return accumulators


class _FinishedJob:
    def __init__(self, j_factories: list[Java]) -> None:
        self._id = java_class("org.apache.flink.api.common.JobID")()
        result = java_class("org.apache.flink.api.common.JobExecutionResult")
        self._result = _done(result(self._id, 0, _no_rows(j_factories)))
        self._status = _done(java_class("org.apache.flink.api.common.JobStatus").FINISHED)
        self._accumulators = _done(java_class("java.util.HashMap")())
        self._nothing = _done(None)

    def getJobID(self) -> Java:
        return self._id

    def getJobStatus(self) -> Java:
        return self._status

    def getJobExecutionResult(self) -> Java:
        return self._result

    def getAccumulators(self) -> Java:
        return self._accumulators

    def cancel(self, *_: Any) -> Java:
        return self._nothing

    stopWithSavepoint = triggerSavepoint = sendCoordinationRequest = cancel

    def reportHeartbeat(self, *_: Any) -> None:
        pass

    class Java:
        implements: ClassVar = [
            "org.apache.flink.core.execution.JobClient",
            "org.apache.flink.runtime.operators.coordination.CoordinationRequestGateway",
        ]
