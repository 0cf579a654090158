"""Reads one property of many Java objects in a few round trips, however many there are."""

import functools
from typing import Any

from flink_lineage.flink.jvm import handles
from flink_lineage.flink.jvm.handles import OBJECT
from flink_lineage.flink.jvm.java import Java, java_list, plain, static

FUNCTION = "java.util.function.Function"


def call(name: str) -> Java:
    """A handle that calls the method `name` of any object."""
    invoke = handles.method(
        "org.apache.commons.lang3.reflect.MethodUtils", "invokeMethod", OBJECT, "java.lang.String"
    )
    return handles.bind(invoke, 1, name)


def as_function(handle: Java) -> Java:
    return handles.implement(FUNCTION, handle)


@functools.cache
def getter(name: str) -> Java:
    return as_function(call(name))


@functools.cache
def _to_list() -> Java:
    return static("java.util.stream.Collectors", "toList")()


class Many:
    """Java objects that stay in the JVM."""

    def __init__(self, collection: Java) -> None:
        self.objects = collection

    def map(self, *functions: Java) -> "Many":
        stream = self.objects.stream()
        for function in functions:
            stream = stream.map(function)
        return Many(stream.collect(_to_list()))

    def get(self, path: str) -> "Many":
        """Call a dotted chain of getters on each. Only the last may give null."""
        return self.map(*map(getter, path.split(".")))

    def read(self, path: str) -> list[Any]:
        return self.get(path).values()

    def flatten(self) -> "Many":
        return Many(self.objects.stream().flatMap(getter("stream")).collect(_to_list()))

    def take(self, indices: list[int]) -> "Many":
        element = handles.method("java.util.List", "get", "int").bindTo(self.objects)
        return Many(java_list(indices)).map(as_function(element))

    def present(self) -> list[bool]:
        return self.map(_non_null()).values()

    def values(self) -> list[Any]:
        return list(plain(self.objects))


@functools.cache
def _non_null() -> Java:
    return as_function(handles.method("java.util.Objects", "nonNull", OBJECT))
