"""One physical dataset has one name."""

import random

import pytest

from flink_lineage.connectors.addresses import parse_address
from flink_lineage.connectors.registry import name_datasets
from flink_lineage.model.dataset import DatasetId, Endpoint, TableName
from flink_lineage.model.job import JobId

JOB = JobId("shop", "job")
TABLE = TableName("lake", "Sales", "orders")
BROKERS = "properties.bootstrap.servers"


def named(connector, options, aliases=None, **details):
    found = name_datasets(Endpoint(connector, options, table=TABLE, **details), JOB, aliases or {})
    return [" ".join(dataset) for dataset in found.ids] + [gap.kind for gap in found.gaps]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/data/orders/", "file /data/orders"),
        ("file:///data//x/../orders", "file /data/orders"),
        ("file:/data/orders", "file /data/orders"),
        ("/data/orders/day=2026-01-02/hour=3", "file /data/orders"),
        ("/data/env=prod/orders", "file /data/env=prod/orders"),
        ("/data/what?", "file /data/what?"),
        ("s3a://Bucket/raw/orders/", "s3://bucket raw/orders"),
        ("s3://key:se/cr+et@bucket/orders?X-Amz-Signature=abc", "s3://bucket orders"),
        ("s3://bucket/users/ada@example.com", "s3://bucket users/ada@example.com"),
        ("s3://bucket", "s3://bucket /"),
        ("gs://bucket/orders", "gs://bucket orders"),
        ("abfs://box@acct.dfs.core.windows.net/a/b", "abfss://box@acct.dfs.core.windows.net a/b"),
        ("hdfs://NameNode:8020/warehouse/t", "hdfs://namenode:8020 /warehouse/t"),
        ("hdfs:///warehouse/t", "hdfs /warehouse/t"),
    ],
)
def test_files(path, expected):
    assert named("filesystem", {"path": path}) == [expected]


def test_a_relative_path_counts_from_flinks_working_folder():
    assert named("filesystem", {"path": "./out"}, working_folder="/srv") == ["file /srv/out"]


@pytest.mark.parametrize(
    ("url", "table", "expected"),
    [
        ("postgresql://DB/shop", "Orders", "postgres://db:5432 shop.public.orders"),
        (
            "postgresql://b:6432,a/shop?currentSchema=eu&password=a@b",
            "t",
            "postgres://a:5432 shop.eu.t",
        ),
        ("postgresql://[::1]:5433/shop", 'eu."Orders"', "postgres://[::1]:5433 shop.eu.Orders"),
        ("postgresql:shop", "t", "postgres://localhost:5432 shop.public.t"),
        ("mysql://me:pw@db/shop?useSSL=false", "Orders", "mysql://db:3306 shop.Orders"),
        ("mariadb:replication://db:3307/", "`other`.`t`", "mysql://db:3307 other.t"),
        ("sqlserver://db;databaseName=shop;password=x", "t", "mssql://db:1433 shop.dbo.t"),
        (r"sqlserver://db\one:1444;database=shop", "[eu].[t]", "mssql://db:1444 shop.eu.t"),
        ("oracle:thin:scott/tiger@db:1521:orcl", "t", "oracle://db:1521 ORCL.SCOTT.T"),
        ("oracle:thin:@//db/pdb1", "hr.t", "oracle://db:1521 PDB1.HR.T"),
        (
            "oracle:thin:@(DESCRIPTION=(ADDRESS=(HOST=db)(PORT=1522))(CONNECT_DATA=(SERVICE_NAME=s)))",
            "hr.t",
            "oracle://db:1522 S.HR.T",
        ),
        ("teradata://db/DATABASE=shop,PASSWORD=x", "t", "teradata://db shop.t"),
        ("db2://db/shop:currentSchema=eu;password=x;", "t", "db2://db:50000 SHOP.EU.T"),
        ("clickhouse://db:8123/logs", "t", "clickhouse://db:8123 logs.t"),
    ],
)
def test_jdbc(url, table, expected):
    assert named("jdbc", {"url": f"jdbc:{url}", "table-name": table}) == [expected]


@pytest.mark.parametrize(
    ("connector", "options", "url", "table"),
    [
        ("postgres-cdc", {"schema-name": "public", "table-name": "t"}, "postgresql://db/shop", "t"),
        ("mysql-cdc", {"table-name": "t", "port": "3306"}, "mysql://db/shop", "t"),
        ("sqlserver-cdc", {"table-name": "dbo.t"}, "sqlserver://db;databaseName=shop", "t"),
        ("oracle-cdc", {"schema-name": "HR", "table-name": "T"}, "oracle:thin:@db/shop", "hr.t"),
    ],
)
def test_change_data_capture_agrees_with_jdbc(connector, options, url, table):
    captured = named(connector, {"hostname": "db", "database-name": "shop", **options})
    assert captured == named("jdbc", {"url": f"jdbc:{url}", "table-name": table})
    assert len(captured) == 1


@pytest.mark.parametrize(
    ("connector", "options", "expected"),
    [
        ("kafka", {BROKERS: "k", "topic": "b;a"}, ["kafka://k:9092 a", "kafka://k:9092 b"]),
        ("kafka", {BROKERS: "k", "topic-partitions": "a-b-0;a-b-1"}, ["kafka://k:9092 a-b"]),
        ("kafka", {BROKERS: "k", "topic-pattern": "a.*"}, ["kafka://k:9092 a.*", "topic_pattern"]),
        ("kafka", {BROKERS: "k"}, ["unknown://kafka shop/job/orders", "unknown_dataset"]),
        (
            "jdbc",
            {"url": "jdbc:postgresql://db/shop", "query": "insert into Eu.Totals values (?)"},
            ["postgres://db:5432 shop.eu.totals"],
        ),
        (
            "jdbc",
            {"url": "jdbc:mysql://db/shop", "table-name": "(SELECT * FROM t WHERE pin = 1) x"},
            ["unknown://jdbc shop/job/orders", "unknown_dataset"],
        ),
        (
            "mysql-cdc",
            {"hostname": "db", "database-name": "shop", "table-name": "t_[0-9]+"},
            ["mysql://db:3306 shop.t_[0-9]+", "table_pattern"],
        ),
        (
            "kinesis",
            {"stream.arn": "arn:aws:kinesis:eu-west-1:123:stream/clicks"},
            ["kinesis://kinesis.eu-west-1.amazonaws.com clicks"],
        ),
        (
            "kinesis",
            {"stream": "clicks", "aws.region": "eu-west-1"},
            ["kinesis://kinesis.eu-west-1.amazonaws.com clicks"],
        ),
        (
            "pulsar",
            {"service-url": "pulsar://p", "topics": "a;persistent://t/n/b-partition-1"},
            ["pulsar://p:6650 persistent://public/default/a", "pulsar://p:6650 persistent://t/n/b"],
        ),
        (
            "elasticsearch-7",
            {"hosts": "https://b:9200;http://a", "index": "i"},
            ["elasticsearch://a:9200 i"],
        ),
        (
            "opensearch",
            {"hosts": "a", "index": "i-{day}"},
            ["opensearch://a:9200 i-{day}", "index_pattern"],
        ),
        (
            "mongodb",
            {
                "uri": "mongodb://me:p%40w@b,a/admin?authSource=x",
                "database": "d",
                "collection": "c",
            },
            ["mongodb://a:27017 d.c"],
        ),
        (
            "mongodb-cdc",
            {"hosts": "a:27017", "database": "d", "collection": "c"},
            ["mongodb://a:27017 d.c"],
        ),
        (
            "cassandra",
            {"hosts": "c", "query": "INSERT INTO k.t (a) VALUES (?)"},
            ["cassandra://c:9042 k.t"],
        ),
        (
            "iceberg",
            {"catalog-type": "hadoop", "warehouse": "s3a://w/h"},
            ["s3://w h/Sales/orders"],
        ),
        ("iceberg", {"uri": "thrift://hms"}, ["hive://hms:9083 Sales.orders", "unknown_location"]),
        ("paimon", {"path": "s3://w/sales.db/orders"}, ["s3://w sales.db/orders"]),
        ("print", {}, ["inmemory:// shop/job/orders"]),
        ("python-input-format", {"file-path": "/tmp/x"}, []),
        (
            "odd one, out",
            {"password": "x"},
            ["unknown://odd_one__out shop/job/orders", "unknown_dataset"],
        ),
    ],
)
def test_other_connectors(connector, options, expected):
    assert named(connector, options) == expected


@pytest.mark.parametrize(
    ("catalog", "expected"),
    [
        ({"type": "iceberg", "location": "s3://w/x"}, ["s3://w x"]),
        ({"type": "paimon", "warehouse": "file:/w"}, ["file /w/Sales.db/orders"]),
        (
            {"type": "hive", "uri": "thrift://b:9083,thrift://a:9083"},
            ["hive://a:9083 sales.orders"],
        ),
        (
            {"type": "fluss", "bootstrap.servers": "f:9123"},
            ["fluss://f:9123 Sales.orders", "unknown_dataset"],
        ),
    ],
)
def test_tables_without_a_connector_option(catalog, expected):
    assert named(None, {}, catalog_options=catalog) == expected


def test_a_misspelt_connector_gets_a_suggestion():
    (gap,) = name_datasets(Endpoint("kafak", table=TABLE), JOB, {}).gaps
    assert gap.message.endswith("Did you mean kafka?")


def test_what_a_connector_reports_loses_its_credentials():
    reported = (DatasetId("redis://me:pw@cache:6379?token=t", "sessions"),)
    assert named("redis", {}, reported=reported) == ["redis://cache:6379 sessions"]


def test_no_spelling_of_a_broker_list_splits_a_cluster():
    rng = random.Random(1)
    for _ in range(300):
        spelled = [
            rng.choice(["", "SASL_SSL://", "plaintext://"])
            + rng.choice([host, host.upper(), f"{host}."])
            + rng.choice(["", ":9092"])
            for host in rng.sample(["k1.eu", "k2.eu", "k3.eu"], 3)
        ]
        options = {BROKERS: rng.choice([",", ", ", ";", " ,\n"]).join(spelled), "topic": "t"}
        assert named(rng.choice(["kafka", "upsert-kafka"]), options) == ["kafka://k1.eu:9092 t"]


def test_aliases_join_lists_that_differ():
    aliases = {"k?.eu": "kafka.eu", "10.0.0.5:19092": "kafka.eu:9092"}
    for brokers in "k2.eu,k3.eu", "10.0.0.5:19092":
        assert named("kafka", {BROKERS: brokers, "topic": "t"}, aliases) == [
            "kafka://kafka.eu:9092 t"
        ]
    assert named("kafka", {BROKERS: "k2.us", "topic": "t"}, aliases) == ["kafka://k2.us:9092 t"]


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("postgresql://db/shop.public.t", ("postgres://db:5432", "shop.public.t")),
        ("kafka://b,a/topic", ("kafka://a:9092", "topic")),
        ("https://geo.example/v1/ip?key=k", ("https://geo.example", "v1/ip")),
        ("jdbc:sqlserver://db;password=x", ("jdbc:sqlserver://db", "/")),
        (("bigquery", "p.d.t"), ("bigquery", "p.d.t")),
    ],
)
def test_declared_addresses(address, expected):
    assert parse_address(address) == expected
