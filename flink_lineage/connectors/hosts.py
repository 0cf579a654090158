"""One spelling for each server."""

import fnmatch
import re
from collections.abc import Mapping

from flink_lineage.model.dataset import DatasetId

_HOST = re.compile(r"(\[[0-9a-f:.]+\]|[\w.-]+)(?::([0-9]{1,5}))?")
_LOGIN = re.compile(r"(?<=//)[^/:@;?,\[]*:(?!\d+(?:[/?;,]|$)).*@", re.S)
_ORACLE_LOGIN = re.compile(r"(?<=^jdbc:oracle:)(\w+:)[^@].*@", re.S | re.I)
_PARAMETERS = re.compile(r"[?#]|;(?=[^;=/]*=)")
# DB2 and Informix begin theirs with a colon, and Teradata with a slash.
_JDBC_PARAMETERS = re.compile(r"[?;]|(?:[,:]|(?<!/)/)(?=[\w.-]+=)")


class UnknownName(Exception):
    """The options do not say which dataset it is. The message is published: it quotes no value."""


def required(options: Mapping[str, str], *keys: str) -> str:
    for key in keys:
        if value := options.get(key, "").strip():
            return value
    raise UnknownName(f"it has no {keys[0]!r} option")


def split_list(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, (item.strip() for item in re.split("[,;]", text)))))


def without_login(url: str) -> str:
    """A URL without its `user:password@`, where the password can hold any character."""
    match = _LOGIN.search(url)
    if match and re.search("@.*[/?;].*@", match[0], re.S):
        raise UnknownName("it is unclear where the password in its address ends")
    return _LOGIN.sub("", url, count=1)


def split_parameters(url: str) -> tuple[str, str]:
    """A URL without its login, and apart from it the parameters, which can hold a password too."""
    url = without_login(_ORACLE_LOGIN.sub(r"\1@", url.strip()))
    separator = _JDBC_PARAMETERS if url.lower().startswith("jdbc:") else _PARAMETERS
    location, *parameters = separator.split(url, maxsplit=1)
    return location, "".join(parameters)


def server(addresses: str, default_port: int | None = None) -> str:
    """The smallest `host:port` of a list, so that neither order nor spelling splits a cluster."""
    entries = re.split(r"[,;\s]+", split_parameters(addresses)[0].lower())
    found = []
    for entry in filter(None, entries):
        authority = entry.rpartition("://")[2].partition("/")[0].rpartition("@")[2]
        if not (match := _HOST.fullmatch(authority)):
            raise UnknownName("its server's address could not be read")
        port = int(match[2]) if match[2] else default_port
        found.append(match[1].rstrip(".") + (f":{port}" if port else ""))
    if not found:
        raise UnknownName("it names no server")
    return min(found)


def aliased(dataset: DatasetId, aliases: Mapping[str, str]) -> DatasetId:
    return DatasetId(_with_alias(dataset.namespace, aliases), dataset.name)


def _with_alias(namespace: str, aliases: Mapping[str, str]) -> str:
    """An alias matches `host:port` or `host`. One without a port keeps the original port."""
    scheme, separator, authority = namespace.partition("://")
    if not (match := _HOST.fullmatch(authority)):
        return namespace
    for pattern, alias in aliases.items():
        if any(
            pattern == name or fnmatch.fnmatchcase(name, pattern) for name in (authority, match[1])
        ):
            has_port = re.search(r":\d+$", alias)
            return scheme + separator + alias + ("" if has_port or not match[2] else f":{match[2]}")
    return namespace
