"""Import, questions, exports and the page on generated lineage, each as a whole process."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks import estates
from benchmarks.estates import Estate
from benchmarks.measure import Table, rounds, spread

EXPORTS = "openlineage", "openlineage-files", "csv", "mermaid", "dot", "atlas", "amundsen", "html"
CALLS = """
import sys, time
from flink_lineage import Lineage
start = time.perf_counter()
eval("Lineage()." + sys.argv[1])
print(time.perf_counter() - start)
"""


class Store:
    def __init__(self, folder: Path, estate: Estate) -> None:
        self._folder, self._estate = folder, estate
        self._env = {**os.environ, "FLINK_LINEAGE_HOME": str(folder / "home")}
        self.names = {
            "ROOT": "table_0",
            "MIDDLE": f"table_{estate.tables // 2 + 1}",
            "LAST": f"table_{estate.tables - 1}",
            "JOB": f"job_{len(estate.sources) - 1}",
        }

    def fill(self) -> str:
        events = self._estate.write(file := self._folder / "events.jsonl")
        start = time.perf_counter()
        _, status, usage = os.wait4(self._start("import", str(file)).pid, 0)
        seconds = time.perf_counter() - start
        assert status == 0, "the import failed"
        file.unlink()
        return f"{events / seconds:,.0f} events/s, {usage.ru_maxrss / 1024:.0f} MB"

    def command(self, line: str) -> float:
        start = time.perf_counter()
        assert self._start(*self._named(line).split()).wait() == 0, f"{line} failed"
        return time.perf_counter() - start

    def export(self, options: str) -> float:
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            return self.command(f"export --format {options} -o {scratch}/out")

    def call(self, call: str) -> float:
        command = [sys.executable, "-c", CALLS, self._named(call)]
        return float(subprocess.check_output(command, env=self._env))

    def page(self, browser, view: str) -> float:
        """From starting `ui` until the graph is drawn."""
        page, start = browser.new_page(), time.perf_counter()
        with self._start("ui", "--port", "0", stdout=subprocess.PIPE) as server:
            try:
                page.goto(server.stdout.readline().decode().strip() + self._named(view))
                page.wait_for_selector(".card", timeout=120_000)
                return time.perf_counter() - start
            finally:
                server.terminate()
                page.close()

    def _named(self, text: str) -> str:
        for word, name in self.names.items():
            text = text.replace(word, name)
        return text

    def _start(self, *arguments: str, stdout: int = subprocess.DEVNULL) -> subprocess.Popen:
        command = [sys.executable, "-m", "flink_lineage", *arguments]
        return subprocess.Popen(command, env=self._env, stdout=stdout, stderr=subprocess.DEVNULL)


Rows = Iterator[tuple[str, Callable[[], float], int]]
"""A title, what to time, and how often."""


def _table(stores: Mapping[str, Estate], rows: Callable[[Store, object], Rows]) -> Table:
    columns = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for estate in stores.values():
            with tempfile.TemporaryDirectory() as folder:
                store = Store(Path(folder), estate)
                columns.append(figures := {"`import`": store.fill()})
                for title, action, times in rows(store, browser):
                    taken = [action() for _ in range(times)]
                    once = f"{taken[0]:.2f} s"
                    figures[title] = spread(taken, ".2f", " s") if taken[1:] else once
    return Table(["", *stores], [[row, *(one[row] for one in columns)] for row in columns[0]])


def usual() -> Table:
    def rows(store: Store, browser: object) -> Rows:
        for line in (
            *("list", "list table_17", "list column", "show JOB", "show LAST"),
            *("upstream LAST", "upstream LAST column_1", "downstream MIDDLE"),
            *("downstream MIDDLE column_1", "downstream MIDDLE --since 2d"),
            *("downstream ROOT", "downstream ROOT column_1", "tags", "tags pii", "insights"),
        ):
            yield f"`{line}`", partial(store.command, line), rounds(3)
        for call in (
            *("search('table_17')", "describe('JOB')", "upstream('LAST')"),
            *("downstream('MIDDLE')", "downstream('ROOT')", "tag_flow('pii')", "insights()"),
        ):
            yield f"`Lineage().{call}`", partial(store.call, call), rounds(3)
        yield "`ui`, first view", partial(store.page, browser, ""), rounds(3)
        yield "`ui`, a job", partial(store.page, browser, "#job=estate/JOB"), rounds(3)
        for options in *EXPORTS, "audit", "audit --dataset MIDDLE":
            yield f"`export --format {options}`", partial(store.export, options), 1

    return _table({f"{jobs:,} jobs": estates.usual(jobs) for jobs in (10, 1_000, 10_000)}, rows)


def shapes() -> Table:
    def rows(store: Store, browser: object) -> Rows:
        for line in (
            *("list table_17", "show JOB", "show ROOT", "upstream LAST column_1"),
            *("downstream MIDDLE", "downstream ROOT", "tags pii", "insights"),
        ):
            yield f"`{line}`", partial(store.command, line), 1
        yield "`ui`, first view", partial(store.page, browser, ""), 1
        yield "`export --format csv`", partial(store.export, "csv"), 1

    stores = {
        "a chain of 10,000 jobs": estates.chain(10_000),
        "10,000 readers of one table": estates.hub(10_000),
        "90 tables of 1,000 columns": estates.usual(30, columns=1_000, runs=1),
        "a job with 100,000 runs": estates.usual(1, columns=2, runs=100_000),
        "100,000 jobs": estates.usual(100_000, columns=2, runs=1),
    }
    return _table(stores, rows)
