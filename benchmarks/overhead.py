"""What lineage costs a job's driver."""

import contextlib
import functools
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import (
    Table,
    added_ms,
    alternate,
    ratios,
    rounds,
    seconds,
    spread,
    whole_process,
)

WRAP = """
import sys
def wrapper():
    return __import__("flink_lineage").wrap if "--wrap" in sys.argv else lambda env: env
"""
STREAM_JOB = """
from pyflink.common import Types
from pyflink.datastream import StreamExecutionEnvironment
env = wrapper()(StreamExecutionEnvironment.get_execution_environment().set_parallelism(1))
words = env.from_collection(["to", "be", "or", "not"] * 25, Types.STRING())
words.map(lambda word: (word, 1)).key_by(lambda pair: pair[0]).sum(1).print()
env.execute()
"""
SQL_JOB = """
from pyflink.table import EnvironmentSettings, TableEnvironment
t_env = wrapper()(TableEnvironment.create(EnvironmentSettings.in_streaming_mode()))
t_env.execute_sql("CREATE TABLE a (k INT,v INT) WITH ('connector'='datagen', 'number-of-rows'='9')")
t_env.execute_sql("CREATE TABLE b (k INT, total BIGINT) WITH ('connector'='blackhole')")
t_env.execute_sql("INSERT INTO b SELECT k % 7, SUM(v % 9) FROM a WHERE v > 0 GROUP BY k % 7").wait()
"""
PEAK_MEMORY = """
import atexit, os, resource
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
atexit.register(lambda: open(os.environ["PEAKS"], "a").write(f"{peak()}\\n"))
"""


def short_job() -> Table:
    with tempfile.TemporaryDirectory() as name, socket.socket() as silent:
        folder = Path(name)
        silent.bind(("127.0.0.1", 0))
        silent.listen()
        hung = {"OPENLINEAGE_URL": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        file = {"OPENLINEAGE__TRANSPORT": f'{{"type": "file", "log_file_path": "{folder}/e"}}'}
        script = folder / "job.py"
        ways = {
            "plain": ([script], {}),
            "`wrap`": ([script, "--wrap"], {}),
            "`run`": (["-m", "flink_lineage", "run", script], {}),
        }
        sending = {
            "`wrap`, with a transport": ([script, "--wrap"], file),
            "`wrap`, backend hung": ([script, "--wrap"], hung),
        }
        rows = []
        for title, source, variants in (
            ("DataStream", STREAM_JOB, ways),
            ("SQL", SQL_JOB, ways | sending),
        ):
            script.write_text(PEAK_MEMORY + WRAP + source)
            rows += [[f"{title}, {way}", *rest] for way, *rest in _compare(variants)]
    return Table(["short job", "plain", "ratio", "added time", "added peak memory"], rows)


def _compare(variants: dict[str, tuple[list, dict[str, str]]]) -> Iterator[list[str]]:
    peaks: dict[str, list[float]] = {way: [] for way in variants}

    def run(way: str) -> float:
        arguments, variables = variants[way]
        with tempfile.TemporaryDirectory() as home:
            own = {"FLINK_LINEAGE_HOME": home, "PEAKS": f"{home}/peak"}
            elapsed = whole_process([sys.executable, *arguments], variables | own)
            peaks[way].append(float(Path(home, "peak").read_text()))
        return elapsed

    times = alternate(rounds(10), {way: functools.partial(run, way) for way in variants})
    plain = times.pop("plain")
    for way, figures in times.items():
        memory = [a - b for a, b in zip(peaks[way], peaks["plain"], strict=True)]
        yield [
            way,
            spread(plain, ".2f", " s"),
            spread(ratios(figures, plain)),
            spread(added_ms(figures, plain), ",.0f", " ms"),
            spread(memory, ".0f", " MB"),
        ]


@contextlib.contextmanager
def _dry_environment() -> Iterator[object]:
    """A wrapped environment whose executor runs nothing."""
    from pyflink.datastream import StreamExecutionEnvironment

    import flink_lineage
    from flink_lineage.flink.inspecting.dry_run import DryExecutor
    from flink_lineage.runtime import attach
    from flink_lineage.runtime.session import Session

    executor = DryExecutor()
    Session.executor = lambda _: executor
    with tempfile.TemporaryDirectory() as home:
        yield flink_lineage.wrap(StreamExecutionEnvironment.get_execution_environment(), home=home)
        attach.session().close()


def capture() -> Table:
    """From the executor's call to the finished START event."""
    from pyflink.common import Types, WatermarkStrategy
    from pyflink.datastream.connectors.number_seq import NumberSequenceSource

    import flink_lineage
    from flink_lineage.flink.hook.tap import Tap
    from flink_lineage.runtime.describing.declarations import declarations

    times, submitting = [], Tap.submitting

    def timed(*arguments: object) -> object:
        start = time.perf_counter()
        follower = submitting(*arguments)
        times.append(1000 * (time.perf_counter() - start))
        return follower

    def chain(env, size: int, fused: int) -> None:
        stream = env.from_collection([1], Types.INT())
        for number in range(size - 2):
            stream = (stream if number % fused else stream.rebalance()).map(abs, Types.INT())
        stream.print()

    def pairs(env, size: int) -> None:
        for number in range(size // 2):
            source = NumberSequenceSource(1, 2)
            sink = env.from_source(source, WatermarkStrategy.no_watermarks(), "in").print()
            flink_lineage.declare(sink, outputs=f"s3://lake/{number}")

    shapes = {
        "Python functions, fused in tens": functools.partial(chain, fused=10),
        "Python functions, none fused": functools.partial(chain, fused=1),
        "sources and sinks, each with a `declare`": pairs,
    }
    Tap.submitting, rows = timed, []
    with _dry_environment() as env:
        for shape, build in shapes.items():
            rows.append([shape])
            for size, count in (10, rounds(15)), (100, rounds(5)), (1000, rounds(3)):
                for _ in range(count + 1):
                    build(env, size)
                    env.execute_async(f"{shape} {size}")
                    declarations.clear()
                rows[-1].append(spread(times[-count:], ",.0f", " ms"))
    return Table(["capture, warm", "10 operators", "100", "1,000"], rows)


def entry_points() -> Table:
    from pyflink.common import Types
    from pyflink.datastream import StreamExecutionEnvironment

    import flink_lineage

    timing = "import time; t = time.perf_counter(); import flink_lineage"
    timing += "; print(time.perf_counter() - t)"
    imports = [float(subprocess.check_output([sys.executable, "-c", timing])) for _ in range(20)]
    new = StreamExecutionEnvironment.get_execution_environment
    numbers = new().from_collection([1], Types.INT())

    def one_map() -> list[float]:
        return [seconds(lambda: numbers.map(abs, Types.INT())) for _ in range(1000)]

    plain_maps = one_map()  # before PyFlink is patched
    with _dry_environment():
        calls = {
            "`wrap`": (flink_lineage.wrap, new),
            "`instrument`": (lambda _: flink_lineage.instrument(), flink_lineage.uninstrument),
            "`declare`": (lambda s: flink_lineage.declare(s, inputs="s3://a/b"), lambda: numbers),
            "`spans`": (flink_lineage.spans, lambda: numbers.map(abs, Types.INT())),
            "`register_connector`": (lambda _: flink_lineage.register_connector("a", list), str),
        }
        figures = {
            name: [seconds(functools.partial(call, argument())) for _ in range(100)]
            for name, (call, argument) in calls.items()
        }
        figures = {"`import flink_lineage`": imports, **figures}
        figures |= {"PyFlink's `map`, plain": plain_maps, "the same, followed": one_map()}
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115 (no job is there for those declarations)
    rows = [
        [name, spread([1000 * s for s in taken], ".2f", " ms")] for name, taken in figures.items()
    ]
    return Table(["one call", "time"], rows)
