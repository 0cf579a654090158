"""The examples inside the apache-flink package run unchanged under `run`."""

import contextlib
import logging
import sys
import threading
from pathlib import Path

import pyflink
import pytest
from py4j.protocol import Py4JJavaError
from pyflink.table import expressions

from flink_lineage.cli.app import main
from flink_lineage.runtime.runs import live_run
from tests.support.flink import eventually, states, stored_runs

EXAMPLES = Path(pyflink.__file__).parent / "examples"
SCRIPTS = sorted(
    path
    for path in EXAMPLES.rglob("*.py")
    if path.name != "__init__.py" and path.parent.name != "connectors"
)
ENDLESS = {"streaming_word_count.py", "remote_model_inference.py"}


def cancel_once_started():
    (run,) = eventually(lambda: list(live_run.open_runs))
    eventually(lambda: str(run._handle._j_client.getJobStatus().get()) == "RUNNING")
    run._handle._j_client.cancel()


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: str(path.relative_to(EXAMPLES)))
def test_example(home, script, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["flink-lineage", "run", str(script)])
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(logging, "basicConfig", lambda **_: None)
    last, error = "COMPLETE", None
    if script.name in ENDLESS:
        last, error = "ABORT", "JobCancellationException"
        threading.Thread(target=cancel_once_started, daemon=True).start()
    elif script == EXAMPLES / "table" / "basic_operations.py" and hasattr(expressions, "json"):
        last, error = "FAIL", "no attribute 'loads'"  # its own `import *` hides the json module
    with pytest.raises(Py4JJavaError, match=error) if error else contextlib.nullcontext():
        main()

    eventually(lambda: stored_runs(home) and all(len(run) == 2 for run in stored_runs(home)))
    runs = stored_runs(home)
    assert list(map(states, runs)) == [["START", "COMPLETE"]] * (len(runs) - 1) + [["START", last]]
    for start, _ in runs:
        assert start.job.outputs
        assert not {"unknown_dataset", "internal_error"} & {gap.kind for gap in start.job.gaps}
