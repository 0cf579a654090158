"""The functions that job authors call. Each loads what it needs only when it is called."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from flink_lineage.flink.jvm.installation import has_jvm, while_java_starts

if TYPE_CHECKING:
    from flink_lineage.connectors.addresses import Address
    from flink_lineage.connectors.registry import Namer
    from flink_lineage.runtime.describing.declarations import Tags
    from flink_lineage.tracing.options import Tracing

_Environment = TypeVar("_Environment")


def _load() -> None:
    from flink_lineage.flink.hook import warm_up
    from flink_lineage.runtime import attach

    warm_up.for_any_job()
    if not has_jvm():
        attach.use_idle_time()


# In `wrap(get_execution_environment())`, this module loads just before the JVM starts.
if "pyflink.java_gateway" in sys.modules:
    while_java_starts(_load)


def wrap(
    environment: _Environment, *, tracing: Tracing | None = None, **settings: Any
) -> _Environment:
    """Report the lineage of every job that a stream or table environment submits.

    Returns the environment that it was given. Wrapping it again only adds settings.
    """
    from flink_lineage.runtime import attach
    from flink_lineage.settings import check_arguments

    if not isinstance(environment, attach.ENVIRONMENTS):
        raise TypeError(
            "wrap() takes a StreamExecutionEnvironment or a TableEnvironment, "
            f"not {type(environment).__name__}"
        )
    attach.wrap(environment, check_arguments({"tracing": tracing, **settings}))
    return environment


def instrument(*, tracing: Tracing | None = None, **settings: Any) -> None:
    """Wrap every environment that is made from now on."""
    from flink_lineage.runtime import attach
    from flink_lineage.settings import check_arguments

    attach.instrument(check_arguments({"tracing": tracing, **settings}))


def uninstrument() -> None:
    """Undo `instrument`. Environments that are already wrapped stay so."""
    from flink_lineage.runtime import attach

    attach.uninstrument()


def spans(stream: Any) -> Any:
    """The spans of the Python function that makes `stream`, as a DataStream of JSON lines.

    It is a side output that leaves fusion and operator ids as they were. Without tracing it is
    empty.
    """
    from flink_lineage.runtime import attach

    return attach.spans(stream)


def declare(
    target: Any = None,
    *,
    inputs: Address | Iterable[Address] = (),
    outputs: Address | Iterable[Address] = (),
    dataset: Address | None = None,
    owners: str | Iterable[str] = (),
    description: str | None = None,
    tags: Tags = (),
    column_tags: Mapping[str, Tags] | None = None,
    facets: Mapping[str, Mapping[str, Any]] | None = None,
) -> Any:
    """Add what no plan shows, before the job is submitted. Returns `target`.

    `target` is a stream or a sink (its operator), an environment (its jobs), or None (every job).
    `inputs` and `outputs` are what its code reads and writes by itself. The other arguments
    describe `dataset`, which is a table's name or an address, or without one the job.
    """
    from flink_lineage.runtime import attach
    from flink_lineage.runtime.describing import declarations

    if target is not None and not isinstance(target, attach.ENVIRONMENTS + attach.STREAMS):
        raise TypeError(
            f"declare() takes a stream, a sink or an environment, not {type(target).__name__}; "
            "name a table or a dataset with dataset="
        )
    if column_tags and dataset is None:
        raise TypeError("column_tags needs the dataset that has those columns")
    if dataset is not None:
        declarations.addresses([dataset])
    declaration = declarations.Declaration(
        declarations.addresses(inputs),
        declarations.addresses(outputs),
        declarations.annotations(owners, description, tags, column_tags, facets),
        dataset,
    )
    attach.declare(target, declaration)
    return target


def register_connector(connector: str, name_datasets: Namer) -> None:
    """Say which datasets a connector reads or writes.

    `connector` is a table's `connector` option, or the Java class of a source or sink.
    `name_datasets` is given an `Endpoint`, and returns `(namespace, name)` pairs.
    """
    from flink_lineage.connectors.registry import namers

    if not isinstance(connector, str) or not callable(name_datasets):
        raise TypeError("register_connector() takes a connector's name and a function")
    namers[connector] = name_datasets
