"""Commands that poll for days must not pile up garbage."""

import pytest

from tests.support.processes import python

AFTER_A_COMMAND = """
import contextlib, weakref
from flink_lineage.cli.app import main

with contextlib.suppress(SystemExit):
    main()

class Client:
    def __init__(self):
        self.itself = self

alive = weakref.WeakSet()
for _ in range(20_000):
    alive.add(Client())
print(len(alive))
"""


@pytest.mark.parametrize("command", ["watch", "metrics"])
def test_cycles_are_freed_soon(command):
    done = python("-c", AFTER_A_COMMAND, command, "--once")
    assert int(done.stdout.splitlines()[-1]) < 5_000
