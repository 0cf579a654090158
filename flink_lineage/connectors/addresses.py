"""Reads a dataset's address, as a user writes it in `declare`."""

import os
import re

from flink_lineage.connectors.files import file_dataset
from flink_lineage.connectors.hosts import UnknownName, server, split_parameters
from flink_lineage.model.dataset import DatasetId

Address = str | os.PathLike[str] | tuple[str, str]

_FILE_SYSTEMS = re.compile(r"file|hdfs|s3[anp]?|gc?s|abfss?|wasbs?|oss|s?ftp")
_PORTS = {"kafka": 9092, "postgres": 5432, "mysql": 3306, "mssql": 1433, "oracle": 1521}


def parse_address(address: Address) -> DatasetId:
    """A path, `scheme://server/name`, or an OpenLineage `(namespace, name)` pair."""
    if (
        isinstance(address, tuple)
        and len(address) == 2
        and all(isinstance(p, str) and p for p in address)
    ):
        return DatasetId(*address)
    if not isinstance(address, str | os.PathLike) or not (text := os.fspath(address).strip()):
        raise TypeError("a dataset is a path, 'scheme://server/name' or a (namespace, name) pair")
    try:
        return _parse(text)
    except UnknownName as error:
        raise ValueError(f"a dataset's address cannot be used: {error}") from None


def _parse(text: str) -> DatasetId:
    """The login and the query go: an address often comes straight from the code that connects."""
    is_jdbc = text.lower().startswith("jdbc:")
    if "://" not in text and not is_jdbc:
        return file_dataset(text)
    location = split_parameters(text)[0]
    scheme, separator, rest = location.partition("://")
    scheme = scheme.lower().replace("postgresql", "postgres")
    if not separator or _FILE_SYSTEMS.fullmatch(scheme):
        return file_dataset(location if is_jdbc else text)
    authority, _, name = rest.partition("/")
    return DatasetId(f"{scheme}://{server(authority, _PORTS.get(scheme))}", name.strip("/") or "/")
