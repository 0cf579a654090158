"""Every namer on addresses made by a grammar, and on damaged ones. `Zq` marks a credential."""

import random

import pytest

from flink_lineage.connectors.addresses import parse_address
from flink_lineage.connectors.registry import name_datasets, namers
from flink_lineage.model.dataset import DatasetId, Endpoint, TableName
from flink_lineage.model.job import JobId

ROUNDS = 150
SIGNS = [*"@:/?#&;=,[](){}\\%'\". \n", "//", "://", "9", "²", "٣", "\0", "9" * 5000]
TABLE = {"table-name": "s.t"}
CAPTURED = {"database-name": "d", "schema-name": "s", **TABLE}

# A connector, its other options, and for one option its spellings of the same dataset.
# `<` stands where a login can be, and `>` where a password can be.
FAMILIES = [
    ("filesystem", {}, "path", ["s3://<b/x", "S3A://<B/x/?sig=>", " s3p://<b//x/day=1 "]),
    ("filesystem", {}, "path", ["hdfs://<n:1/x", "HDFS://<N:1/y/../x/"]),
    ("filesystem", {}, "path", ["/x/y", "file:/x/y/", "file:///x/./y"]),
    ("filesystem", {}, "path", ["abfs://c@a.net/x?sig=>", "abfss://c@A.net/x/"]),
    ("kafka", {"topic": "t"}, "properties.bootstrap.servers", ["k", "SSL://<K:9092", "l, k."]),
    ("pulsar", {"topics": "t"}, "service-url", ["pulsar://<p", "pulsar://q:6650,P:6650/"]),
    ("pulsar", {"topics": "t"}, "service-url", ["pulsar+ssl://p", "PULSAR+SSL://p?token=>"]),
    ("kinesis", {"stream": "s"}, "aws.endpoint", ["http://<k:1", "https://K:1/?token=>"]),
    ("kinesis", {"stream": "s"}, "aws.region", ["eu-west-1", "EU-WEST-1 "]),
    (
        "jdbc",
        TABLE,
        "url",
        [
            "jdbc:postgresql://<h/d",
            "jdbc:postgresql://H:5432/d?password=>",
            "jdbc:postgres://i,h/d",
        ],
    ),
    ("jdbc", TABLE, "url", ["jdbc:postgresql:d?password=>", "jdbc:postgresql://localhost/d"]),
    (
        "jdbc",
        TABLE,
        "url",
        [
            *("jdbc:mysql://<h/d", "JDBC:MariaDB://h:3306/d?user=me&password=>"),
            *("jdbc:mysql:loadbalance://i,h/d", "jdbc:aws-wrapper:mysql://h/d"),
        ],
    ),
    (
        "jdbc",
        TABLE,
        "url",
        [
            "jdbc:sqlserver://h;databaseName=d;password={>}",
            "jdbc:sqlserver://H:1433;password={>};database=d",
            "jdbc:sqlserver://;serverName=h;portNumber=1433;databaseName={d}",
        ],
    ),
    (
        "jdbc",
        TABLE,
        "url",
        [
            *("jdbc:oracle:thin:me/>@h:1521:d", "jdbc:oracle:thin:@//H/D?password=>"),
            "jdbc:oracle:thin:@(DESCRIPTION=(ADDRESS=(HOST=h))(CONNECT_DATA=(SID=d)))",
        ],
    ),
    ("jdbc", TABLE, "url", ["jdbc:db2://h/d", "jdbc:db2://h:50000/D:user=me;password=>;"]),
    ("jdbc", {"table-name": "t"}, "url", ["jdbc:teradata://h/DATABASE=d,PASSWORD=>"]),
    ("jdbc", {"table-name": "t"}, "url", ["jdbc:informix-sqli://h:1/d:PASSWORD=>"]),
    ("jdbc", {"table-name": "t"}, "url", ["jdbc:derby://h/d;password=>", "jdbc:derby://H/d"]),
    ("jdbc", {"url": "jdbc:postgresql://h/d"}, "table-name", ["t", ' public."t"', "d.PUBLIC.T"]),
    ("jdbc", {"url": "jdbc:postgresql://h/d"}, "table-name", ["t WHERE pin = '>'"]),
    ("mysql-cdc", CAPTURED, "hostname", ["<h", "H.", " h "]),
    ("oracle-cdc", CAPTURED, "url", ["jdbc:oracle:thin:me/>@h:1521:d", "jdbc:oracle:thin:@H/d"]),
    ("elasticsearch-7", {"index": "i"}, "hosts", ["https://<e", "http://f;http://E:9200/?key=>"]),
    (
        "mongodb",
        {"database": "d", "collection": "c"},
        "uri",
        ["mongodb://<m", "mongodb://<n,M:27017/admin", "mongodb://m/?tlsPassword=>"],
    ),
    ("cassandra", {"keyspace": "k", "table": "t"}, "hosts", ["c", "d,C:9042"]),
    ("iceberg", {"catalog-type": "hadoop"}, "warehouse", ["s3://<w/x", "s3a://w/x/"]),
    ("iceberg", {"catalog-type": "rest"}, "uri", ["https://<r:1", "http://R:1/api?token=>"]),
    ("paimon", {}, "path", ["oss://<w/t", "OSS://w/t/"]),
]
each_family = pytest.mark.parametrize(
    ("connector", "others", "key", "spellings"), FAMILIES, ids=[f[3][0] for f in FAMILIES]
)


def named(connector, options, **details):
    """An exception in a namer fails the test, through the guard."""
    endpoint = Endpoint(connector, options, table=TableName("c", "d", "t"), **details)
    return name_datasets(endpoint, JobId("shop", "job"), {})


def filled(spelling, password):
    password = password.replace("}", "}}") if "{>}" in spelling else password
    return spelling.replace("<", f"Zq:{password}@" if password else "").replace(">", password)


def damaged(text, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 3, len(text)])
        text = text[:start] + rng.choice(["", *SIGNS]) + text[end:]
    return text


@each_family
def test_equivalent_spellings_give_one_name(connector, others, key, spellings):
    found = {
        named(connector, {**others, key: filled(spelling, password)}).ids
        for spelling in spellings
        for password in ("", "Zq", "Zq%40Zq")
    }

    assert len(found) == 1


@each_family
def test_no_credential_reaches_a_name_or_a_gap(connector, others, key, spellings):
    rng = random.Random(1)
    for _ in range(ROUNDS):
        password = "".join(rng.choices(["Zq", "Zq", "Zq", *SIGNS[:-1]], k=rng.randrange(5)))
        spelling = rng.choice(spellings)
        # `me:9/x@host` is a port and a path to every driver, too.
        address = filled(spelling, f"{password.lstrip('9٣')}Zq")
        found = [
            named(connector, {**others, key: address}),
            named(None, {}, catalog_options={"type": "other", "uri": address}),
        ]
        if "://" in spelling or spelling.startswith("jdbc:"):
            found.append(named("other", {}, reported=(DatasetId(address, "t"),)))
            try:
                found.append(parse_address(address))
            except ValueError as error:
                found.append(error)

        assert "zq" not in str(found).lower(), address


@each_family
def test_damaged_options_give_a_name_or_a_gap(connector, others, key, spellings):
    rng = random.Random(2)
    for _ in range(ROUNDS):
        options = {**others, key: filled(rng.choice(spellings), "p")}
        victim = rng.choice([key, *options])
        options[victim] = damaged(options[victim], rng)
        for namer in connector, rng.choice(list(namers)):
            found = named(namer, options, catalog_options=rng.choice([{}, options]))

            assert found.ids, options
            assert all(map(all, found.ids)), options
