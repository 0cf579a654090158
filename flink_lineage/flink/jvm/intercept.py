"""A Java proxy that lets Python watch the calls to an object.

The real call is made in Java, on the caller's own thread, and what it throws never passes
through Python. So the job keeps its context class loader and sees the same exceptions.
"""

from collections import deque
from typing import ClassVar

from flink_lineage.flink.jvm import handles
from flink_lineage.flink.jvm.connections import once
from flink_lineage.flink.jvm.handles import OBJECT, combine
from flink_lineage.flink.jvm.java import Java, array, class_object, static
from flink_lineage.guard import guarded

_OBJECTS = "[Ljava.lang.Object;"
_METHOD = "java.lang.reflect.Method"
_WRAPPED = "java.lang.reflect.InvocationTargetException"


class Observer:
    """Override what you need. Each method runs on a py4j thread while the caller waits."""

    task = "follow a submission"

    def before(self, method: str, arguments: Java) -> None:
        pass

    def after(self, result: Java) -> Java:
        """What to return in place of `result`, or None to leave it."""

    def failed(self, j_error: Java) -> None:
        pass


class _Callbacks:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        # py4j drops a Java object with its last Python handle, which can be before Java reads it.
        self._returned: deque[Java] = deque(maxlen=16)

    def accept(self, *arguments: Java) -> None:
        with guarded(self._observer.task):
            if len(arguments) == 1:
                self._observer.failed(arguments[0].getCause())
            else:
                self._observer.before(arguments[0].getName(), arguments[1])

    def apply(self, result: Java) -> Java:
        with guarded(self._observer.task):
            replacement = self._observer.after(result)
            self._returned.append(replacement)
            return replacement
        return None

    class Java:
        implements: ClassVar = [
            "java.util.function.BiConsumer",
            "java.util.function.Consumer",
            "java.util.function.Function",
        ]


def intercept(target: Java, observer: Observer, *, stand_in: object = None) -> Java:
    """A proxy with all of `target`'s interfaces. Calls go to `stand_in` if there is one."""
    j_class = target.getClass()
    interfaces = static("org.apache.commons.lang3.ClassUtils", "getAllInterfaces")(j_class)
    bound = handles.bind(handler(), 0, _Callbacks(observer), stand_in or target)
    return static("java.lang.reflect.Proxy", "newProxyInstance")(
        j_class.getClassLoader(),
        array("java.lang.Class", *interfaces.toArray()),
        handles.implement("java.lang.reflect.InvocationHandler", bound),
    )


def _arrange(handle: Java, count: int, *order: int) -> Java:
    """`handle` as one of `count` plain parameters, of which it is passed those in `order`."""
    shape = static("java.lang.invoke.MethodType", "genericMethodType")(count)
    plain = handles.untyped(handle)
    return combine("permuteArguments", plain, shape, array("int", *order))


@once
def handler() -> Java:
    """The handle for this function:

    (callbacks, target, proxy, method, arguments) -> {
        callbacks.accept(method, arguments);
        try { result = method.invoke(target, arguments); }
        catch (InvocationTargetException e) { callbacks.accept(e); throw e.getCause(); }
        return defaultIfNull(callbacks.apply(result), result);
    }
    """
    before = handles.method("java.util.function.BiConsumer", "accept", OBJECT, OBJECT)
    failed = handles.method("java.util.function.Consumer", "accept", OBJECT)
    after = handles.method("java.util.function.Function", "apply", OBJECT)
    either = handles.method("org.apache.commons.lang3.ObjectUtils", "defaultIfNull", OBJECT, OBJECT)
    invoke = handles.method(_METHOD, "invoke", OBJECT, _OBJECTS)
    rethrow = handles.chain(
        handles.method(_WRAPPED, "getCause"),
        combine("throwException", class_object(OBJECT), class_object("java.lang.Throwable")),
    )

    # foldArguments(then, first) passes first's result to `then`, ahead of the other arguments.
    on_error = combine("foldArguments", _arrange(rethrow, 3, 1), _arrange(failed, 2, 1, 0))
    on_error = on_error.asType(on_error.type().changeParameterType(0, class_object(_WRAPPED)))
    real = combine("catchException", _arrange(invoke, 5, 3, 1, 4), class_object(_WRAPPED), on_error)
    finish = combine("foldArguments", _arrange(either, 7, 0, 1), _arrange(after, 2, 1, 0))
    observed = _arrange(combine("foldArguments", finish, real), 6, 1, 2, 3, 4, 5)
    return combine("foldArguments", observed, _arrange(before, 5, 0, 3, 4))
