"""Measures and prints the tables of docs/performance.md. Run nothing else meanwhile."""

import argparse
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.measure import markdown_of

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
# In the page, `<!-- overhead.capture -->` stands above what `capture()` in overhead.py returns.
TABLE = re.compile(r"^<!-- (\w+\.\w+) -->\n(?:\|.*\n)*", re.MULTILINE)


def in_new_process(name: str) -> str:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(markdown_of, name).result()


def write(name: str, table: str) -> None:
    def replace(found: re.Match[str]) -> str:
        return f"<!-- {name} -->\n{table}" if found[1] == name else found[0]

    PAGE.write_text(TABLE.sub(replace, PAGE.read_text()))


def main() -> None:
    known = TABLE.findall(PAGE.read_text())
    parser = argparse.ArgumentParser("./dev benchmark", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"all, by default: {', '.join(known)}")
    parser.add_argument("--write", action="store_true", help="put the tables into the page too")
    given = parser.parse_args()
    chosen = []
    for wanted in given.names or known:
        found = [name for name in known if wanted in (name, name.split(".")[0])]
        chosen += found or parser.error(f"there is no {wanted}; there are {', '.join(known)}")
    for name in chosen:
        table = in_new_process(name)
        print(f"{name}\n\n{table}", flush=True)
        if given.write:
            write(name, table)


if __name__ == "__main__":
    main()
