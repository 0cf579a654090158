"""Reads where events go from OpenLineage's own configuration."""

import importlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from flink_lineage.delivery.destination import ConfigurationError, Destination, mute_libraries
from flink_lineage.events import trim
from flink_lineage.events.facets import Json, facet
from flink_lineage.settings import Settings

FLINK_PREFIX = "openlineage.transport."


@dataclass(frozen=True)
class Routing:
    settings: Settings
    destinations: tuple[Destination, ...] = ()
    problems: tuple[str, ...] = ()
    """What is wrong with each destination that cannot be used."""
    filters: tuple[Any, ...] = ()
    tags: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def destinations_of(self, document: Json) -> list[str]:
        event = SimpleNamespace(job=SimpleNamespace(name=document["job"]["name"]))
        is_wanted = all(rule.filter_event(event) for rule in self.filters)
        return [destination.name for destination in self.destinations if is_wanted]

    def kafka_arguments(self, servers: str) -> dict[str, Any] | None:
        """How to connect to those brokers, if a configured transport sends to one of them."""
        configured = (getattr(destination, "arguments", {}) for destination in self.destinations)
        wanted = set(servers.split(","))
        return next((a for a in configured if wanted & set(a.get("bootstrap_servers", ()))), None)

    def outgoing(self, document: Json) -> Json:
        """The copy of a stored event that is sent."""
        document = trim.without(document, self.settings.disabled_facets)
        for entity, tags in self.tags.items():
            if tags and "tags" not in self.settings.disabled_facets:
                facets = document[entity]["facets"]
                added = [{"key": k, "value": str(v), "source": "USER"} for k, v in tags.items()]
                kept = [
                    tag for tag in facets.get("tags", {}).get("tags", ()) if tag["key"] not in tags
                ]
                facets["tags"] = facet(f"Tags{entity.title()}Facet", tags=kept + added)
        return trim.shed(document, self.settings.max_event_bytes)


def import_client() -> None:
    """It takes 200 ms, which `load_routing` would spend while the job starts."""
    if _is_configured():
        importlib.import_module("flink_lineage.delivery.transports")


def load_routing(settings: Settings, flink: Mapping[str, str] | None = None) -> Routing:
    """Never raises for a wrong configuration: see `Routing.problems`."""
    from_flink = _nested(flink or {})
    if not (from_flink or _is_configured()):
        return Routing(settings)  # and the client, which is slow to import, is not needed
    try:
        config = _read(from_flink)
        transports = list(_leaves(config.transport))
        from openlineage.client.filter import create_filter

        filters = tuple(filter(None, map(create_filter, config.filters)))
    except Exception as error:
        return Routing(settings, problems=(_problem("OpenLineage's configuration", error),))
    destinations, problems = {}, []
    for transport in transports:
        try:
            destination = _create(transport)
            destinations[destination.name] = destination
        except Exception as error:
            problems.append(_problem(f"the {transport.get('type')} transport", error))
    mute_libraries()
    tags = {"job": config.tags.job, "run": config.tags.run}
    return Routing(settings, tuple(destinations.values()), tuple(problems), filters, tags)


def _problem(subject: str, error: Exception) -> str:
    if isinstance(error, ConfigurationError):
        return str(error)
    if isinstance(error, ImportError):
        return (
            f"{subject} is unknown or not installed; http, kafka, file and composite are built in"
        )
    # The client's own messages quote URLs and keys.
    return f"{subject} is not valid ({type(error).__name__}); check its required keys and its URL"


def _is_configured() -> bool:
    prefixes = ("OPENLINEAGE_URL", "OPENLINEAGE_CONFIG", "OPENLINEAGE__")
    files = "openlineage.yml", os.path.expanduser("~/.openlineage/openlineage.yml")
    return any(name.startswith(prefixes) for name in os.environ) or any(map(os.path.isfile, files))


def _nested(flink: Mapping[str, str]) -> Json:
    """`openlineage.transport.*`, the keys that OpenLineage's Flink listener reads."""
    transport: Json = {}
    for key, value in flink.items():
        if key.startswith(FLINK_PREFIX):
            section, _, name = key.removeprefix(FLINK_PREFIX).partition(".")
            if name:
                transport.setdefault(section, {})[name] = value
            else:
                is_json = re.fullmatch(r"true|false|\d+(\.\d+)?", value)
                transport[section] = json.loads(value) if is_json else value
    return transport


def _read(from_flink: Json) -> Any:
    import yaml
    from openlineage.client import OpenLineageClient

    class Reader(OpenLineageClient):
        """The stock constructor opens a transport, and copies the API key into `os.environ`."""

        def __init__(self) -> None:
            self._config = None
            self.user_defined_config = {"transport": from_flink} if from_flink else None  # type: ignore[dict-item]

        @staticmethod
        def _get_config_file_content(config_path: str) -> Json:
            # The stock client takes a broken file for an empty one, and so sends nothing.
            try:
                return dict(yaml.safe_load(Path(config_path).read_bytes()) or {})
            except (yaml.YAMLError, ValueError, TypeError) as error:
                mark = getattr(error, "problem_mark", None)
                place = f"{config_path}, line {mark.line + 1}," if mark else config_path
                raise ConfigurationError(f"{place} is not valid YAML") from None

    if (named := os.environ.get("OPENLINEAGE_CONFIG")) and not os.path.isfile(named):
        raise ConfigurationError(f"OPENLINEAGE_CONFIG names {named}, which is not a file")
    return Reader().config


def _from_url() -> Json:
    if not (url := os.environ.get("OPENLINEAGE_URL")):
        return {}
    key = os.environ.get("OPENLINEAGE_API_KEY")
    return {
        "type": "http",
        "url": url,
        "endpoint": os.environ.get("OPENLINEAGE_ENDPOINT", "api/v1/lineage"),
        "auth": {"type": "api_key", "apiKey": key} if key else {},
    }


def _leaves(transport: Json | None) -> Iterator[Json]:
    """A composite is taken apart, since it would let one child's success hide another's failure."""
    transport = transport or {}
    kind = transport.get("type")
    if kind == "composite":
        children = transport["transports"]
        if isinstance(children, dict):
            children = ({"default_http": _from_url()} | children).values()
        yield from (leaf for child in children if child for leaf in _leaves(child))
    elif kind == "async_http":
        yield {**_from_url(), **transport, "type": "http"}
    elif kind and kind != "noop":
        yield transport
    elif not kind and _from_url():
        yield _from_url()
    elif not kind and transport:
        raise ConfigurationError("OpenLineage's transport has no type")


def _create(transport: Json) -> Destination:
    if transport["type"] == "kafka":
        from flink_lineage.delivery.kafka import Kafka

        return Kafka(transport)
    from flink_lineage.delivery import transports

    return (transports.Http if transport["type"] == "http" else transports.Other)(transport)
