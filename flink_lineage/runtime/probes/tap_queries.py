"""The SQL that picks a tapped operator's sampled rows."""

import re
from collections.abc import Iterable, Mapping, Sequence

from flink_lineage.span_format.keys import JOINER, Sample, parse_key

_BIGINT = re.compile(r"0|-?[1-9][0-9]{0,17}|-?[1-8][0-9]{18}")
_INTEGERS = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT"}
_AS_THEY_ARE = {"CHAR", "VARCHAR", "BOOLEAN", *_INTEGERS}
_AS_TEXT = {
    *("DECIMAL", "FLOAT", "DOUBLE", "DATE", "TIME_WITHOUT_TIME_ZONE"),
    *("TIMESTAMP_WITHOUT_TIME_ZONE", "TIMESTAMP_WITH_LOCAL_TIME_ZONE"),
}
_KEY_TYPES = _AS_THEY_ARE | {"DECIMAL", "DATE"}


def key_columns(columns: Mapping[str, str], names: Iterable[str | int]) -> list[str]:
    """The parts of the first key that has only columns for parts; empty where none has."""
    keys = ([".".join(map(str, path)) for path in parse_key(name)] for name in names)
    return next((key for key in keys if all(columns.get(part) in _KEY_TYPES for part in key)), [])


def sampling_query(columns: Mapping[str, str], parts: Sequence[str], sample: Sample) -> str:
    """Gives the key, the UTC time and a JSON object for each sampled row."""
    key = f" || '{JOINER}' || ".join(f"CAST({_quoted(part, '`')} AS STRING)" for part in parts)
    pairs = ", ".join(
        f"KEY {_quoted(name, chr(39))} VALUE {_value(name, root)}" for name, root in columns.items()
    )
    now = "CAST(CURRENT_ROW_TIMESTAMP() AS STRING)"
    condition = _is_sampled(columns, parts, key, sample)
    return f"SELECT {key}, {now}, JSON_OBJECT({pairs}) FROM tapped WHERE {condition}"


def _is_sampled(columns: Mapping[str, str], parts: Sequence[str], text: str, sample: Sample) -> str:
    """`Sample.has` in SQL."""
    if len(parts) == 1 and columns[parts[0]] in _INTEGERS:
        number = f"CAST({_quoted(parts[0], '`')} AS BIGINT)"
        is_number = f"{number} >= 0 AND {number} < {sample.NUMBERS}"
        key, named = number, [each for each in sample.always if _BIGINT.fullmatch(each)]
    else:
        number, is_number = f"TRY_CAST({text} AS BIGINT)", f"REGEXP({text}, '^[0-9]{{1,18}}\\z')"
        key, named = text, [_quoted(each, "'") for each in sample.always]
    modulus = f"CAST({sample.MODULUS} AS BIGINT)"
    scattered = f"MOD(MOD({number}, {modulus}) * {sample.FACTOR} + {sample.OFFSET}, {modulus})"
    chosen = (
        f"CASE WHEN {is_number} THEN {scattered} < {sample.number_limit}"
        f" ELSE MD5({text}) < '{sample.md5_limit.hex()}' END"
    )
    return f"{chosen} OR {key} IN ({', '.join(named)})" if named else chosen


def _value(name: str, root: str) -> str:
    """Only conversions that cannot fail, since a failure would be the job's."""
    if root in _AS_THEY_ARE:
        return _quoted(name, "`")
    return f"CAST({_quoted(name, '`')} AS STRING)" if root in _AS_TEXT else f"'<{root}>'"


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, mark * 2) + mark
