"""Says what a SQL operator does, in fewer words than Flink's description of it."""

import itertools
import re
from collections.abc import Iterator, Sequence

from flink_lineage.model.job import Operator

_TERM = re.compile(r"([\w#]+)=\[(.*?)\]?", re.S)
_NOISE = {
    *("table", "type", "rowType", "invocation", "leftInputSpec", "rightInputSpec", "strategy"),
    *("members", "windowBounds", "isMerge", "async", "readOrder", "rowtime"),
}
_WORDS = {
    **dict.fromkeys(("joinType", "window", "watermark", "correlate", "fields"), ""),
    "groupBy": "group by",
    "partitionBy": "partition by",
    "orderBy": "order by",
}
_SPELLINGS = (
    (re.compile(r"VARCHAR\(2147483647\)"), "STRING"),
    # A function that was never registered goes by its class and a hash.
    (re.compile(r"\*[\w.]+\.Python\w+Function\$\w+\*"), "udf"),
    (re.compile(r"\*(?:\w+\.)+([\w$]+)\$\w{32}\*"), r"\1"),
    (re.compile(r"\b(?:time_col|size)=\[([^]]*)\]"), r"\1"),
    (re.compile(r"=\[([^]]*)\]"), r" \1"),
    (re.compile(r"SEARCH\(([\w$.]+), Sarg\[(.*?)\]\)"), r"\1 in {\2}"),
)
_INTERVAL = re.compile(r"\b(\d{1,18}):INTERVAL (?:DAY|HOUR|MINUTE|SECOND)(?:\(\d\))?(?: TO \w+)?")
_UNITS = ("d", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1_000), ("ms", 1)
_GENERATED_NAME = re.compile(r"( AS )?(EXPR\$\d+)")


def work_of(operators: Sequence[Operator]) -> dict[str, str]:
    """By operator id. A name that Flink made up is shown only where some operator reads it."""
    descriptions = " ".join(operator.description or "" for operator in operators)
    read = {name for alias, name in _GENERATED_NAME.findall(descriptions) if not alias}
    return {
        operator.id: _GENERATED_NAME.sub(
            lambda name: name[0] if name[2] in read else "", _work(operator.description)
        )
        for operator in operators
        if operator.description and operator.kind not in {"source", "sink"}
    }


def _work(description: str) -> str:
    if checks := re.fullmatch(r"ConstraintEnforcer\[(.*)\]", description, re.S):
        return re.sub(r"Enforcer\(fields=\[(.*?)\]\)", r" \1", checks[1])
    inside = description.partition("(")[2].removesuffix(")")
    terms = {term[1]: term[2] for part in _split(inside) if (term := _TERM.fullmatch(part))}
    if "joinType" in terms:  # its own `select` lists every column of both sides
        terms.pop("select", None)
    # What decides the rows comes first, since a long list of columns is cut.
    keys = sorted((key for key in terms if key not in _NOISE), key=lambda key: key == "select")
    return "; ".join(f"{_WORDS.get(key, key)} {_brief(terms[key])}".strip() for key in keys)


def _brief(value: str) -> str:
    for pattern, replacement in _SPELLINGS:
        value = pattern.sub(replacement, value)
    value = _INTERVAL.sub(_duration, value.strip())
    is_bracketed = value.startswith("(") and all(_depths(value[:-1]))
    return value[1:-1] if is_bracketed else value


def _duration(interval: re.Match[str]) -> str:
    milliseconds = int(interval[1])
    return next(
        f"{milliseconds // size} {unit}" for unit, size in _UNITS if not milliseconds % size
    )


def _depths(text: str) -> Iterator[int]:
    """How many brackets are open after each character."""
    return itertools.accumulate((char in "([") - (char in ")]") for char in text)


def _split(text: str) -> list[str]:
    """At the commas outside brackets."""
    commas = [at for at, depth in enumerate(_depths(text)) if not depth and text[at] == ","]
    ends = itertools.pairwise([-1, *commas, len(text)])
    return [text[start + 1 : end].strip() for start, end in ends]
