"""Alternating runs, and the tables that hold their results."""

import importlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def markdown(self) -> str:
        rows = self.header, ["---"] * len(self.header), *self.rows
        return "".join("| " + " | ".join(map(str, row)) + " |\n" for row in rows)


def markdown_of(name: str) -> str:
    """Measures one table, as in `overhead.capture`."""
    module, function = name.split(".")
    return getattr(importlib.import_module(f"benchmarks.{module}"), function)().markdown()


def rounds(usual: int) -> int:
    return int(os.environ.get("ROUNDS", usual))


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def whole_process(command: Sequence[object], variables: Mapping[str, str]) -> float:
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    env = {**os.environ, "PATH": path, **variables}
    time.sleep(0.5)  # for the last one's JVM to go
    return seconds(lambda: subprocess.run(list(map(str, command)), env=env, check=True, **quiet))


def alternate(count: int, variants: Mapping[str, Callable[[], float]]) -> dict[str, list[float]]:
    """Each variant's figure from every round. The order flips, so that drift favours none."""
    figures: dict[str, list[float]] = {name: [] for name in variants}
    for number in range(count):
        for name in reversed(list(variants)) if number % 2 else variants:
            figures[name].append(variants[name]())
    return figures


def ratios(figures: Sequence[float], baseline: Sequence[float]) -> list[float]:
    return [figure / base for figure, base in zip(figures, baseline, strict=True)]


def added_ms(figures: Sequence[float], baseline: Sequence[float]) -> list[float]:
    return [1000 * (figure - base) for figure, base in zip(figures, baseline, strict=True)]


def spread(figures: Sequence[float], form: str = ".3f", unit: str = "") -> str:
    """The median, with the least and the greatest."""
    middle, low, high = statistics.median(figures), min(figures), max(figures)
    return f"{middle:{form}}{unit} ({low:{form}} to {high:{form}})"
