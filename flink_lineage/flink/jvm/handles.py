"""Builds small Java functions out of method handles, so that no jar of ours is needed."""

import functools

from flink_lineage.flink.jvm.java import Java, array, class_object, static

OBJECT = "java.lang.Object"


def combine(combinator: str, *arguments: Java) -> Java:
    """Call one of `java.lang.invoke.MethodHandles`' combinators."""
    return static("java.lang.invoke.MethodHandles", combinator)(*arguments)


@functools.cache
def _lookup() -> Java:
    return combine("lookup")


@functools.cache
def method(owner: str, name: str, *parameters: str) -> Java:
    """A handle on a public method. It takes the receiver, if any, first."""
    types = array("java.lang.Class", *map(class_object, parameters))
    return _lookup().unreflect(class_object(owner).getMethod(name, types)).asFixedArity()


def bind(handle: Java, position: int, *values: Java) -> Java:
    return combine("insertArguments", handle, position, array(OBJECT, *values))


def untyped(handle: Java) -> Java:
    """The same, taking and returning plain objects."""
    return handle.asType(handle.type().generic())


def chain(*handles: Java) -> Java:
    """Feed each handle's result to the next."""
    return functools.reduce(
        lambda first, then: combine("filterReturnValue", first, then), map(untyped, handles)
    )


def implement(interface: str, handle: Java) -> Java:
    """An instance of a one-method interface that calls the handle."""
    make = static("java.lang.invoke.MethodHandleProxies", "asInterfaceInstance")
    return make(class_object(interface), handle)
