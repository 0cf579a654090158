"""Finds a failure's root cause in the stack trace that Flink reports."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from flink_lineage.model.job import Operator
from flink_lineage.model.run import Failure

# A message can quote a record, so a type counts only in its place next to a stack frame.
_JAVA_CAUSE = re.compile(r"(?:\A|^\t(?:at |\.\.\. ).*\nCaused by: )([\w.$]+)(?:: |$)", re.M)
_JAVA_FRAME = re.compile(r"^\tat (?:[\w.]+/)?([^\n(]+)\.([^\n.(]+)\(([^\n:)]+):(\d+)\)$", re.M)
_TRACEBACK = re.compile(
    r'Traceback \(most recent call last\):\n((?:  File ".*\n(?:   .*\n|  \[Prev.*\n)*)+)'
    r"([A-Za-z_][\w.<>]*)(?:: |$)",
    re.M,
)
_PYTHON_FRAME = re.compile(r'^  File "(.+)", line (\d+), in (.+)$', re.M)
_EMBEDDED_PYTHON = re.compile(r"<class '([\w.<>]+)'>: ")
_SERIALIZED = "org.apache.flink.util.SerializedThrowable"
_WORKER = re.compile(r"\b(?:pyflink/(?:fn_execution|datastream|table|common)|apache_beam)/")
_NOT_THE_USERS = re.compile(
    rf"{_WORKER.pattern}|/flink_lineage/|/lib/python[\d.]+/(?!\w+-packages)|^<"
)
_PLAN_NODE = re.compile(r"(?:Stream|Batch)Exec([A-Za-z]+)\$")
_METHODS = re.compile(
    r"(flat_)?map\d?|filter|reduce|process(_\w*element\d?)?|on_timer|apply|add|merge|get_result"
    r"|create_accumulator|open|close|async_invoke|timeout"
)


class _Frame(NamedTuple):
    file: str
    line: int
    function: str


def root_cause(trace: str, operators: Sequence[Operator]) -> Failure:
    """The failure with its message, which the caller must drop unless text is allowed."""
    # A record can be a traceback too, but not one that passes through Flink's worker.
    if tracebacks := [found for found in _TRACEBACK.finditer(trace) if _WORKER.search(found[1])]:
        last = tracebacks[-1]
        frames = [_Frame(f, int(line), name) for f, line, name in _PYTHON_FRAME.findall(last[1])]
        return _python_failure(last[2], trace[last.end() :], frames, operators)

    causes = list(_JAVA_CAUSE.finditer(trace))
    if not causes:
        return Failure("unknown")
    kind, rest = causes[-1][1], trace[causes[-1].end() :]
    if kind == _SERIALIZED and (inner := re.match(r"([\w.$]+)(?:: |$)", rest, re.M)):
        kind, rest = inner[1], rest[inner.end() :]

    java_frames = _JAVA_FRAME.findall(rest)
    if kind == "pemja.core.PythonException" and (embedded := _EMBEDDED_PYTHON.match(rest)):
        frames = [
            _Frame(os.path.join(os.path.dirname(owner), file), int(line), name)
            for owner, name, file, line in reversed(java_frames)
            if file.endswith(".py")
        ]
        return _python_failure(embedded[1], rest[embedded.end() :], frames, operators)

    _, _, file, line = java_frames[0] if java_frames else (None, None, None, 0)
    operator = _either(_java_suspects(trace, operators))
    return Failure(kind, "JAVA", operator, file, int(line) or None, _message(rest))


def _message(text: str) -> str | None:
    return re.split(r"\n+\t(?:at |\.\.\. )", text, maxsplit=1)[0].strip() or None


def _either(suspects: Sequence[Operator]) -> str | None:
    names = dict.fromkeys(operator.name for operator in suspects)
    return " or ".join(names) if 0 < len(names) <= 3 else None


def _python_failure(
    kind: str, text: str, frames: list[_Frame], operators: Sequence[Operator]
) -> Failure:
    own = [frame for frame in frames if not _NOT_THE_USERS.search(frame.file)]
    if not own:
        return Failure(kind, "PYTHON", message=_message(text))
    suspects = _python_suspects(own[0], operators)
    # The deepest line in the user's own file says more than one inside a library.
    *_, place = (f for f in own if "-packages" not in f.file or f.file == own[0].file)
    file = next(
        (o.function.file for o in operators if o.function and _is_in(place, o.function.file)),
        os.path.basename(place.file),
    )
    return Failure(kind, "PYTHON", _either(suspects), file, place.line, _message(text))


def _is_in(frame: _Frame, file: str) -> bool:
    """Workers keep the user's files in folders of their own."""
    return os.path.basename(frame.file) == os.path.basename(file)


def _python_suspects(entry: _Frame, operators: Sequence[Operator]) -> list[Operator]:
    """The operators whose function holds the first frame of the user's code."""
    by_line: dict[int, list[Operator]] = {}
    for operator in operators:
        function = operator.function
        if not function or not _is_in(entry, function.file) or function.line > entry.line:
            continue
        if entry.function == "<lambda>":
            fits = function.name == "<lambda>" and function.line == entry.line
        else:
            is_method = function.name[:1].isupper() and _METHODS.fullmatch(entry.function)
            fits = function.name == entry.function or bool(is_method)
        if fits:
            by_line.setdefault(function.line, []).append(operator)
    if by_line:
        return by_line[max(by_line)]
    return [operator for operator in operators if operator.kind.startswith("python_")]


def _java_suspects(trace: str, operators: Sequence[Operator]) -> list[Operator]:
    """A stack trace names no operator, but its innermost frames give away the kind."""
    for cause in reversed(trace.split("\nCaused by: ")):
        for owner in re.findall(r"^\tat (\S+)\(", cause, re.M):
            if node := _PLAN_NODE.match(owner):
                kind = node[1].lower()
            elif re.search(r"SinkWriterOperator|StreamSink\.|StreamingWriter|CommitterOp", owner):
                kind = "sink"
            elif re.search(
                r"SplitFetcher|SourceOperator\.|StreamSource\.|SourceCoordinator", owner
            ):
                kind = "source"
            elif re.search(r"ChainingOutput\.|RecordWriterOutput\.", owner):
                return []  # the frames below are the operator before
            else:
                continue
            return [o for o in operators if o.kind.replace("_", "") == kind]
    return []
