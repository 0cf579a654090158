"""Every setting, declared once.

A setting `some_name` is read from an argument, then `FLINK_LINEAGE_SOME_NAME`, then the Flink
configuration key `flink-lineage.some-name`.
"""

import dataclasses
import json
import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from flink_lineage.guard import warn_once

FLINK_PREFIX = "flink-lineage."


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("must be text that is not empty")
    return value.strip()


def _path(value: object) -> Path:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    return Path(os.path.abspath(os.path.expanduser(_text(text))))


def _switch(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in {"true", "1", "yes", "on", "false", "0", "no", "off"}:
        raise ValueError("must be true or false")
    return word in {"true", "1", "yes", "on"}


def _at_least(minimum: float, *, or_zero: bool = False) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = math.nan
        if not (minimum <= number < 1e9 or (or_zero and number == 0)):
            raise ValueError(f"must be {'0 or ' if or_zero else ''}a number from {minimum:g} up")
        return number

    return parse


def _names(value: object) -> frozenset[str]:
    names = value.replace(";", ",").split(",") if isinstance(value, str) else value
    if not isinstance(names, list | tuple | set | frozenset):
        raise ValueError("must be a list of names")
    return frozenset(_text(name) for name in names if name != "")


def _aliases(value: object) -> dict[str, str]:
    if isinstance(value, str):
        pairs = [entry.split("=") for entry in _names(value)]
        value = dict(pairs) if all(len(pair) == 2 for pair in pairs) else None
    if not isinstance(value, Mapping):
        raise ValueError("must map hosts to names, as in 'broker-*=kafka:9092,10.0.0.5=db'")
    return {_text(host).lower(): _text(name) for host, name in sorted(value.items())}


def _list(value: object) -> tuple[str, ...]:
    """In order, and split only at commas."""
    parts = value.split(",") if isinstance(value, str) else value
    if not isinstance(parts, list | tuple):
        raise ValueError("must be a list of names")
    return tuple(_text(part) for part in parts)


def _properties(value: object) -> dict[str, str]:
    try:
        return {name: str(part) for name, part in json.loads(_text(value)).items()}
    except (ValueError, AttributeError):
        raise ValueError("must be a JSON object of Kafka properties") from None


def _tracing(value: object) -> object:
    if type(value).__name__ != "Tracing":
        raise ValueError("must be a flink_lineage.Tracing")
    return value


def _default_home() -> Path:
    import platformdirs

    return platformdirs.user_data_path("flink-lineage", appauthor=False)


def _setting(parse: Callable[[Any], object], **default: Any) -> Any:
    return dataclasses.field(metadata={"parse": parse}, **default)


@dataclasses.dataclass(frozen=True)
class Settings:
    namespace: str = _setting(
        _text, default_factory=lambda: os.environ.get("OPENLINEAGE_NAMESPACE") or "flink"
    )
    """The job's OpenLineage namespace."""

    job_name: str | None = _setting(_text, default=None)
    """The job's name in lineage, in place of its name in Flink."""

    owners: tuple[str, ...] = _setting(_list, default=())
    """The job's owners, beside those that it declares."""

    home: Path = _setting(_path, default_factory=_default_home)
    """The folder of the local store."""

    heartbeat: float = _setting(_at_least(1, or_zero=True), default=300.0)
    """Seconds between RUNNING events; 0 sends none."""

    include_text: bool = _setting(_switch, default=False)
    """Let error messages and SQL literals through. They can quote records."""

    host_aliases: Mapping[str, str] = _setting(_aliases, default_factory=dict)
    """Host patterns, each mapped to the one name that its datasets go by."""

    disabled_facets: frozenset[str] = _setting(_names, default=frozenset())
    """Facets that are not sent. The store keeps them."""

    max_event_bytes: float = _setting(_at_least(2_000), default=900_000)
    """A larger event is sent without its largest optional facets. Kafka takes 1 MiB by default."""

    exit_timeout: float = _setting(_at_least(0), default=1.5)
    """Seconds that an ending process waits for undelivered events."""

    disabled: bool = _setting(
        _switch,
        default_factory=lambda: os.environ.get("OPENLINEAGE_DISABLED", "").lower() == "true",
    )
    """Record and send nothing."""

    tracing: Any = _setting(_tracing, default=None, repr=False)
    """A `Tracing`, given in code. It takes the place of `trace` and the settings after it."""

    trace: float | None = _setting(_at_least(0), default=None)
    """Trace this share of keys. The settings after it are `Tracing`'s arguments."""

    trace_key: tuple[str, ...] | None = _setting(_list, default=None)
    trace_always: tuple[str, ...] | None = _setting(_list, default=None, repr=False)
    trace_include: tuple[str, ...] | None = _setting(_list, default=None)
    trace_exclude: tuple[str, ...] | None = _setting(_list, default=None)
    trace_sql: tuple[str, ...] | None = _setting(_list, default=None)
    trace_values: bool = _setting(_switch, default=False)
    trace_sink: str | None = _setting(_text, default=None)
    trace_kafka: Mapping[str, str] | None = _setting(_properties, default=None, repr=False)
    trace_spans_per_second: float | None = _setting(_at_least(1), default=None)

    trace_secret_file: Path | None = _setting(_path, default=None)
    """Holds the secret that trace ids are made with, for jobs that share it."""


_PARSERS = {field.name: field.metadata["parse"] for field in dataclasses.fields(Settings)}


def check_arguments(arguments: Mapping[str, object]) -> dict[str, Any]:
    """Parse settings given in code. A wrong one is the caller's bug, so it raises."""
    checked = {}
    for name, value in arguments.items():
        if name not in _PARSERS:
            raise TypeError(f"unknown setting {name!r}; the settings are {', '.join(_PARSERS)}")
        try:
            if value is not None:
                checked[name] = _PARSERS[name](value)
        except ValueError as error:
            raise ValueError(f"{name} {error}") from None
    return checked


def _of_openlineages_listener(flink: Mapping[str, str]) -> dict[str, str]:
    """What a cluster that is set up for OpenLineage's Flink listener says of its job."""
    owners = (name for key, name in flink.items() if key.startswith("openlineage.job.owners."))
    return {
        f"{FLINK_PREFIX}namespace": flink.get("openlineage.job.namespace", ""),
        f"{FLINK_PREFIX}job-name": flink.get("openlineage.job.name", ""),
        f"{FLINK_PREFIX}owners": ",".join(sorted(owners)),
    }


def load(
    arguments: Mapping[str, object] | None = None, flink: Mapping[str, str] | None = None
) -> Settings:
    """Join the three sources. A wrong value from outside the code is skipped with a warning."""
    values, flink = {}, {**_of_openlineages_listener(flink or {}), **(flink or {})}
    for name, parse in _PARSERS.items():
        key, variable = FLINK_PREFIX + name.replace("_", "-"), f"FLINK_LINEAGE_{name.upper()}"
        for origin, text in (key, flink.get(key)), (variable, os.environ.get(variable)):
            try:
                if text:
                    values[name] = parse(text)
            except ValueError as error:
                warn_once(f"ignoring {origin}: it {error}")
    return Settings(**values | check_arguments(arguments or {}))
