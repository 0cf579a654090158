"""Notes each Python function as the job is built: PyFlink forgets them when it fuses operators."""

import functools
import inspect
import itertools
import json
import os
import sys
import sysconfig
import threading
from collections.abc import Hashable
from types import CodeType, FrameType
from typing import Any

import pyflink
from pyflink.datastream import data_stream

from flink_lineage.flink import patches
from flink_lineage.flink.jvm.connections import once
from flink_lineage.flink.jvm.java import Java, identity, java_class, simple_class_name
from flink_lineage.model.job import Function
from flink_lineage.model.submission import PythonStep

_FRAMEWORK = (os.path.dirname(pyflink.__file__) + os.sep, os.path.dirname(__file__) + os.sep)
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")

_USER_CALLS = {
    *("map", "flat_map", "filter", "process", "reduce", "aggregate", "apply"),
    *("sum", "min", "max", "min_by", "max_by"),
}
_KIND_PREFIXES = {"ConnectedStreams": "co_", "BroadcastConnectedStream": "broadcast_"}

_keys = itertools.count()
_newest = threading.local()


class _Site:
    """Mirrored into the JVM, where the stream graph leads back to it."""

    def __init__(self, j_function: Java, kind: str | None, function: Function | None) -> None:
        self.key = f"python:{next(_keys)}"
        self._j_function = j_function
        self._facts = {"key": self.key, "kind": kind, "function": function and vars(function)}

    def update(self, **facts: str) -> None:
        self._facts.update(facts)
        registry().put(self._j_function, json.dumps(self._facts))


@once
def registry() -> Java:
    """From each Java `PythonFunction` to what `step` reads."""
    return java_class("java.util.Collections").synchronizedMap(
        java_class("java.util.WeakHashMap")()
    )


def step(text: str) -> PythonStep:
    facts = json.loads(text)
    return PythonStep(**facts | {"function": facts["function"] and Function(**facts["function"])})


def stream_key(stream: Any) -> Hashable:
    """The `key` of the step or node that makes a DataStream or a DataStreamSink."""
    if isinstance(stream, data_stream.DataStreamSink):
        return transformation_key(stream._j_data_stream_sink.getTransformation())
    if isinstance(stream, data_stream.KeyedStream):
        stream = stream._origin_stream
    site = _site_of(stream)
    return site.key if site else transformation_key(stream._j_data_stream.getTransformation())


def transformation_key(j_transformation: Java) -> Hashable:
    # Flink expands such a sink into nodes with new ids.
    if simple_class_name(j_transformation) == "SinkTransformation":
        return sink_key(j_transformation.getSink())
    return int(j_transformation.getId())


def sink_key(j_sink: Java) -> Hashable:
    return f"sink:{identity(j_sink)}"


def install() -> None:
    patches.after(data_stream, "_create_j_data_stream_python_function_info", _note_function)
    patches.after(data_stream.DataStream, "__init__", _note_stream)
    patches.after(data_stream.DataStream, "name", lambda stream, _, name: _note(stream, name=name))
    patches.after(data_stream.DataStream, "uid", lambda stream, _, uid: _note(stream, uid=uid))


def _site_of(stream: Any) -> _Site | None:
    site: _Site | None = vars(stream._j_data_stream).get("_flink_lineage_site")
    return site


def _note(stream: Any, **facts: str) -> None:
    if site := _site_of(stream):
        site.update(**facts)


def _note_function(j_info: Java, *_: Any) -> None:
    entry, caller = _api_call()
    arguments = [entry.f_locals.get(name) for name in entry.f_code.co_varnames[:2]]
    kind = _kind(entry.f_code.co_name, type(arguments[0]).__name__)
    function = _function(arguments[1], caller) if kind else None
    _newest.site = _Site(j_info.getPythonFunction(), kind, function)


def _note_stream(_: None, stream: Any, *args: Any, **kwargs: Any) -> None:
    """The first stream made after a function is that function's output."""
    if site := vars(_newest).pop("site", None):
        stream._j_data_stream._flink_lineage_site = site
        site.update(name=stream._j_data_stream.getTransformation().getName())


def _api_call() -> tuple[FrameType, FrameType]:
    """The frame of the PyFlink method that the user called, and the user's own."""
    entry = frame = sys._getframe()
    while frame.f_back and _is_framework(frame.f_code.co_filename):
        if frame.f_globals is not vars(patches):
            entry = frame
        frame = frame.f_back
    return entry, frame


def _is_framework(file: str) -> bool:
    return file.startswith(_FRAMEWORK) and f"{os.sep}examples{os.sep}" not in file


def _kind(method: str, receiver: str) -> str | None:
    if "_wait" in method:
        return "async"
    if method not in _USER_CALLS:
        return None
    return "window" if "Windowed" in receiver else _KIND_PREFIXES.get(receiver, "") + method


def _function(given: object, caller: FrameType) -> Function:
    """Where the function is defined, or for a built-in one where it is used."""
    while isinstance(given, functools.partial):
        given = given.func
    if inspect.isroutine(given) or inspect.isclass(given):
        name, codes = given.__name__, [getattr(inspect.unwrap(given), "__code__", None)]
    elif isinstance(given, int | str):  # a field's position, as in sum(1)
        name, codes = caller.f_code.co_name, []
    else:
        name = type(given).__name__
        codes = [getattr(member, "__code__", None) for member in vars(type(given)).values()]
    places = [(c.co_firstlineno, c.co_filename) for c in codes if c and _is_users(c)]
    line, file = min(places, default=(caller.f_lineno, caller.f_code.co_filename))
    return Function(name, file, line)


def _is_users(code: CodeType) -> bool:
    file = code.co_filename
    standard = file.startswith(_STANDARD_LIBRARY) and "-packages" not in file
    return not (standard or file.startswith("<") or _is_framework(file))
