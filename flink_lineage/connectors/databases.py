"""Relational databases, through JDBC or change data capture."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from flink_lineage.connectors.hosts import UnknownName, required, server, split_parameters
from flink_lineage.model.dataset import DatasetId, Endpoint
from flink_lineage.model.job import Gap


@dataclass(frozen=True)
class _Dialect:
    scheme: str
    port: int | None = None
    has_schemas: bool = True
    default_schema: str | None = None


_POSTGRES = _Dialect("postgres", 5432, default_schema="public")
_MYSQL = _Dialect("mysql", 3306, has_schemas=False)
_DIALECTS = {
    "postgresql": _POSTGRES,
    "postgres": _POSTGRES,
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "sqlserver": _Dialect("mssql", 1433, default_schema="dbo"),
    "oracle": _Dialect("oracle", 1521),
    "db2": _Dialect("db2", 50000),
    "oceanbase": _Dialect("oceanbase", 2881, has_schemas=False),
    "trino": _Dialect("trino", 8080),
}
_PART = r'(?:"[^"]+"|`[^`]+`|\[[^\]]+\]|[\w$#]+)'
_TABLE = rf"{_PART}(?:\.{_PART}){{0,2}}"
_WRITTEN_TABLE = re.compile(
    rf"\s*(?:(?:INSERT|REPLACE|UPSERT|MERGE)\s+(?:IGNORE\s+)?INTO|UPDATE|DELETE\s+FROM)\s+({_TABLE})",
    re.I,
)
# SQL Server puts a value in braces where it holds a separator.
_PARAMETER = re.compile(r"(?:^|[&;,])([\w .-]+)=(?:\{((?:\}\}|[^}])*)|((?:(?!,\w+=)[^&;])*))")


def _name(dialect: _Dialect, database: str | None, schema: str | None, parts: list[str]) -> str:
    """Fill in the parts that a table's name leaves out."""
    defaults = [database, schema or dialect.default_schema] if dialect.has_schemas else [database]
    whole = defaults[: max(len(defaults) + 1 - len(parts), 0)] + list(parts)
    if not all(whole):
        raise UnknownName("its database or schema is the connection's default, which it leaves out")
    name = ".".join(filter(None, whole))
    return name.upper() if dialect.scheme in {"oracle", "db2"} else name


def jdbc(endpoint: Endpoint) -> Iterator[DatasetId]:
    options = endpoint.options
    url = required(options, "url")
    if not (match := re.match(r"jdbc:(?:aws-wrapper:)?([\w-]+):", url, re.I)):
        raise UnknownName("its URL is not a JDBC URL")
    kind = match[1].lower()
    dialect = _DIALECTS.get(kind, _Dialect(kind, has_schemas=False))
    user = options.get("username")
    if kind == "oracle":
        address, database, schema = _oracle_address(url, user)
    else:
        address, database, schema = _address(url)
    if kind == "db2":
        schema = schema or user
    if dialect is _POSTGRES:
        database = database or user

    written = _WRITTEN_TABLE.match(options.get("query", ""))
    table = options.get("table-name", "").strip() or (written[1] if written else "")
    # Flink does not quote names for PostgreSQL, which then folds them to lower case.
    parts = _parts(table, fold=dialect is _POSTGRES)
    namespace = f"{dialect.scheme}://{server(address, dialect.port)}"
    yield DatasetId(namespace, _name(dialect, database, schema, parts))


def _parts(table: str, *, fold: bool) -> list[str]:
    if not table or re.search(r"\b(?:select|where)\s|\(select\b", table, re.I):
        raise UnknownName("its table is named only inside a query")
    parts = re.findall(r'"[^"]+"|`[^`]+`|\[[^\]]+\]|[^.]+', table)
    return [part[1:-1] if part[0] in '"`[' else part.lower() if fold else part for part in parts]


def _address(url: str) -> tuple[str, str | None, str | None]:
    """The servers, the database and the schema in `//host:port/database?a=b` or `//host;a=b`."""
    location, parameters = split_parameters(url)
    if "//" not in location:  # PostgreSQL's short form
        return "localhost", unquote(location.split(":", 2)[-1]) or None, None
    hosts, _, path = location.partition("//")[2].rpartition("@")[2].partition("/")
    pairs = _PARAMETER.findall(parameters)
    given = {key.strip().lower(): braced or unquote(bare) for key, braced, bare in pairs}
    database, _, schema = unquote(path).partition("/")
    hosts = re.sub(r"\\[^:]*", "", hosts) or given.get("servername", "localhost")
    if port := given.get("portnumber") or given.get("port"):
        hosts = f"{hosts.partition(':')[0]}:{port}"
    schema = schema or given.get("currentschema", "").partition(",")[0]
    return hosts, database or given.get("databasename") or given.get("database"), schema or None


def _oracle_address(url: str, user: str | None) -> tuple[str, str | None, str | None]:
    location = split_parameters(url)[0].rpartition("@")[2]
    login = re.match(r"jdbc:oracle:\w+:([^/@]*)[/@]", url, re.I)
    schema = user or (login[1] if login else None)

    def described(key: str) -> list[str]:
        return re.findall(rf"\(\s*(?:{key})\s*=\s*([^)\s]+)", location, re.I)

    if hosts := described("HOST"):
        ports = described("PORT") or ["1521"] * len(hosts)
        servers = ",".join(map(":".join, zip(hosts, ports, strict=False)))
        return servers, next(iter(described("SERVICE_NAME|SID")), None), schema
    match = re.match(r"(?:\w*:?//)?([\w.-]+(?::\d+)?)[:/]([\w.$-]+)", location)
    if not match:
        raise UnknownName("its URL names the server by an alias")
    return match[1], match[2], schema


def change_data_capture(endpoint: Endpoint) -> Iterator[DatasetId | Gap]:
    options = endpoint.options
    dialect = _DIALECTS[(endpoint.connector or "").removesuffix("-cdc")]
    if "hostname" in options or dialect.scheme != "oracle":
        port = options.get("port", "").strip()
        address = required(options, "hostname") + (f":{port}" if port else "")
    else:
        address = _oracle_address(required(options, "url"), None)[0]
    database = options.get("debezium.database.pdb.name") or required(options, "database-name")
    table = required(options, "table-name")
    # SQL Server's connector takes schema.table in one option.
    parts = table.split(".", 1) if dialect.scheme == "mssql" else [table]
    name = _name(dialect, database, options.get("schema-name"), parts)
    dataset = DatasetId(f"{dialect.scheme}://{server(address, dialect.port)}", name)
    yield dataset
    if re.search(r"[*+?|\[(\\]", name):
        yield Gap(
            "table_pattern",
            "this is a pattern; the tables that match it are unknown",
            dataset=dataset,
        )
