"""Reading Java objects through py4j, in few round trips.

A call costs about 50 µs, so whatever grows with the job is mapped inside the JVM and
fetched as one JSON text.
"""

import functools
import json
from typing import Any

from py4j.java_gateway import JavaClass

from flink_lineage.flink.jvm.connections import own_client

Java = Any
"""A py4j handle on a Java object."""


def adopt(value: Java) -> Java:
    """A handle on the same object that a thread of ours may use."""
    return static("java.util.Objects", "requireNonNull")(value)


@functools.cache
def working_folder() -> str:
    return str(static("java.lang.System", "getProperty")("user.dir"))


def identity(value: Java) -> int:
    return int(static("java.lang.System", "identityHashCode")(value))


@functools.cache
def java_class(name: str) -> Java:
    """Unlike `gateway.jvm.a.b.C`, this costs no round trip."""
    return JavaClass(name, own_client())


@functools.cache
def static(class_name: str, method: str) -> Java:
    return getattr(java_class(class_name), method)


@functools.cache
def class_object(name: str) -> Java:
    return static("org.apache.commons.lang3.ClassUtils", "getClass")(name)


def class_name(value: Java) -> str:
    return str(value.getClass().getName())


def simple_class_name(value: Java) -> str:
    return str(static("org.apache.commons.lang3.ClassUtils", "getSimpleName")(value))


def array(element_class: str, *values: Java) -> Java:
    element = class_object(element_class)
    made = static("java.lang.reflect.Array", "newInstance")(element, len(values))
    for index, value in enumerate(values):
        static("java.lang.reflect.Array", "set")(made, index, value)
    return made


def optional(value: Java) -> Java:
    """The content of a `java.util.Optional`, or None."""
    return value.orElse(None)


def declared_field(owner: Java, name: str) -> Java:
    """The accessible `Field` of a class or its ancestors, or None."""
    return static("org.apache.commons.lang3.reflect.FieldUtils", "getField")(owner, name, True)


def is_instance(value: Java, class_name: str) -> bool:
    return bool(class_object(class_name).isInstance(value))


@functools.cache
def _no_parameters() -> Java:
    return array("java.lang.Class")


def has_method(value: Java, name: str) -> bool:
    find = static("org.apache.commons.lang3.reflect.MethodUtils", "getAccessibleMethod")
    return find(value.getClass(), name, _no_parameters()) is not None


def read_field(value: Java, path: str) -> Java:
    """Follow a dotted path of private fields. None where a step is missing or null."""
    for name in path.split("."):
        field = None if value is None else declared_field(value.getClass(), name)
        if field is None:
            return None
        value = field.get(value)
    return value


@functools.cache
def _json_mapper() -> Java:
    return java_class(
        "org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper"
    )()


def plain(value: Java) -> Any:
    """A Java list, array or map of strings and numbers as Python data, in one call."""
    return json.loads(_json_mapper().writeValueAsString(value))


def java_list(values: list[int]) -> Java:
    """A list of numbers in one call; py4j's own conversion takes one for each."""
    return _json_mapper().readValue(json.dumps(values), class_object("java.util.List"))
