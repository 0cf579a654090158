"""Replaces the pickled functions of a stream graph. Operators, ids and serializers stay."""

import functools
from collections.abc import Callable, Mapping

from flink_lineage.flink import call_sites
from flink_lineage.flink.jvm.java import Java, class_name, declared_field, java_class

Wrap = Callable[[bytes], bytes]


@functools.cache
def _originals() -> Java:
    """A stream can be part of several jobs, and each must wrap the user's own function."""
    return java_class("java.util.Collections").synchronizedMap(
        java_class("java.util.WeakHashMap")()
    )


def operator_of(j_graph: Java, node_id: int) -> Java:
    return j_graph.getStreamNode(node_id).getOperatorFactory().getOperator()


def runs_in_jvm(j_operator: Java) -> bool:
    return ".Embedded" in class_name(j_operator)


def wrap_functions(j_operator: Java, wraps: Mapping[int, Wrap]) -> None:
    """`wraps` goes by position in the fused chain. Where one raises, no function is changed."""
    infos = [j_operator.getPythonFunctionInfo()]
    while len(inputs := infos[0].getInputs()):
        infos.insert(0, inputs[0])
    replacements = []
    for position, wrap in wraps.items():
        j_function = infos[position].getPythonFunction()
        original = _originals().get(j_function) or j_function.getSerializedPythonFunction()
        # A new object, since PyFlink can put one function into several nodes.
        j_wrapped = java_class(class_name(j_function))(
            wrap(bytes(original)), j_function.getPythonEnv()
        )
        _originals().put(j_wrapped, original)
        call_sites.registry().put(j_wrapped, call_sites.registry().get(j_function))
        replacements.append((infos[position], j_wrapped))
    for j_info, j_wrapped in replacements:
        declared_field(j_info.getClass(), "pythonFunction").set(j_info, j_wrapped)
