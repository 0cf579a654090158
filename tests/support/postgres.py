"""A real PostgreSQL server."""

import contextlib
import glob
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from tests.support.flink import eventually
from tests.support.processes import Server, free_port

USER, PASSWORD = "shop", "pg-s3cret"


class Postgres(Server):
    def __init__(self, folder, programs):
        # PostgreSQL refuses to run as root.
        account = {"user": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}
        (folder / "password").write_text(PASSWORD)
        if account:
            shutil.chown(folder, "postgres")
        data = ["-D", folder / "data"]
        initdb = [programs / "initdb", *data, "--no-sync", "-A", "scram-sha-256", "-U", USER]
        subprocess.run(
            [*initdb, "--pwfile", folder / "password"], check=True, capture_output=True, **account
        )
        self.port = free_port()
        server = [programs / "postgres", *data, "-F", "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        super().__init__(server, folder / "postgres.log", port=self.port, **account)

    def jdbc_url(self, database="postgres"):
        return f"jdbc:postgresql://127.0.0.1:{self.port}/{database}"

    def sql(self, statement, database="postgres"):
        login = {"user": USER, "password": PASSWORD, "dbname": database}
        with psycopg.connect(host="127.0.0.1", port=self.port, autocommit=True, **login) as link:
            cursor = link.execute(statement)
            return cursor.fetchall() if cursor.description else None


@contextlib.contextmanager
def started():
    found = [*glob.glob("/usr/lib/postgresql/*/bin/initdb"), shutil.which("initdb")]
    if not found[0]:
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder), Path(found[0]).parent).start()
        try:
            eventually(lambda: "ready to accept" in server.log.read_text())
            yield server
        finally:
            server.stop(signal.SIGINT)


@pytest.fixture(scope="session")
def postgres():
    with started() as server:
        yield server
