"""A read-only server on loopback for the page and its parts."""

import contextlib
import secrets
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from flink_lineage.analysis.spans.span_sources import SourceError
from flink_lineage.export.page.data import PageData
from flink_lineage.export.page.document import page
from flink_lineage.export.selection import Selection
from flink_lineage.span_format.secret import SecretError
from flink_lineage.store import spool
from flink_lineage.store.database import StoreError
from flink_lineage.store.index import open_indexed
from flink_lineage.store.snapshot import Snapshot

_Reply = tuple[HTTPStatus, str, bytes]


def _plain(status: HTTPStatus, text: str = "") -> _Reply:
    return status, "text/plain", (text or status.phrase).encode()


class _Edition:
    """The page as of one moment. Its parts go by places in its overview, so they must match."""

    def __init__(self, home: Path) -> None:
        self._home, self._opened = home, contextlib.ExitStack()
        self._store = self._opened.enter_context(open_indexed(home))
        self._changes = self._count_changes()
        self.data = PageData(Selection(Snapshot(self._store), traces_from=home))
        self.parts_url = f"/parts/{secrets.token_hex(8)}/"
        self.page = page(self.data, self.parts_url).encode()

    def _count_changes(self) -> object:
        log = self._store.log
        return log.execute("PRAGMA data_version").fetchone(), log.total_changes

    def is_outdated(self) -> bool:
        spool.absorb(self._home, self._store.log)
        return self._count_changes() != self._changes

    def close(self) -> None:
        self._opened.close()


class PageServer(ThreadingHTTPServer):
    def __init__(self, home: Path, port: int) -> None:
        self._home = home
        self._reader = ThreadPoolExecutor(1)  # a SQLite connection belongs to one thread
        self._edition = self._reader.submit(_Edition, home).result()
        super().__init__(("127.0.0.1", port), _Handler)

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/"

    def server_close(self) -> None:
        super().server_close()
        self._reader.submit(self._edition.close)
        self._reader.shutdown()

    def reply(self, path: str) -> _Reply:
        try:
            return self._reader.submit(self._reply, path).result()
        except (StoreError, SourceError, SecretError) as error:
            return _plain(HTTPStatus.SERVICE_UNAVAILABLE, str(error))

    def _reply(self, path: str) -> _Reply:
        if path == "/":
            if self._edition.is_outdated():
                outdated, self._edition = self._edition, _Edition(self._home)
                outdated.close()
            return HTTPStatus.OK, "text/html", self._edition.page
        name = path.removeprefix(self._edition.parts_url)
        if name in self._edition.data.part_names:
            return HTTPStatus.OK, "application/json", self._edition.data.part(name)
        return _plain(HTTPStatus.GONE if name.startswith("/parts/") else HTTPStatus.NOT_FOUND)


class _Handler(BaseHTTPRequestHandler):
    server: PageServer

    def do_GET(self) -> None:
        # Another site can point its own name at 127.0.0.1. Any port will do, for SSH tunnels.
        if self.headers.get("Host", "").partition(":")[0].lower() in ("127.0.0.1", "localhost"):
            status, kind, body = self.server.reply(self.path.partition("?")[0])
        else:
            status, kind, body = _plain(HTTPStatus.FORBIDDEN, f"Open {self.server.url}")
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", f"{kind}; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.send_header("X-Frame-Options", "DENY")
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
