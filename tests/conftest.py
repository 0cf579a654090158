import os
import sys

import pytest
from pyflink import java_gateway

from flink_lineage import guard

pytest_plugins = [
    f"tests.support.{name}" for name in ("backend", "cluster", "kafka", "postgres", "marquez")
]

# Flink starts its workers with the first `python` on PATH.
os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
# Short-lived JVMs spend most of their time compiling; the quick compiler halves the suite's time.
os.environ.setdefault("JVM_ARGS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")


VARIABLES_AT_START = {*os.environ, "PYTEST_CURRENT_TEST"}
OUR_VARIABLES = ("FLINK_LINEAGE_", "OPENLINEAGE_")


@pytest.fixture(autouse=True, scope="session")
def _jvm_without_our_variables():
    """A Python worker in this process copies the JVM's variables over those of later tests."""
    launch = java_gateway.launch_gateway_server_process
    java_gateway.launch_gateway_server_process = lambda env, arguments: launch(
        {name: value for name, value in env.items() if not name.startswith(OUR_VARIABLES)},
        arguments,
    )


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test gets its own store, and none of the developer's settings or of a worker's."""
    for name in list(os.environ):
        if name.startswith(OUR_VARIABLES) or name not in VARIABLES_AT_START:
            del os.environ[name]
    monkeypatch.setenv("FLINK_LINEAGE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def guarded_errors(request, monkeypatch):
    """An error that a guard swallows fails the test."""
    errors = []
    monkeypatch.setattr(guard, "observers", [lambda task, error: errors.append(error)])
    monkeypatch.setattr(guard, "_said", set())
    yield errors
    if errors and not request.node.get_closest_marker("guarded_errors"):
        raise errors[0]


@pytest.fixture(autouse=True)
def _fresh_process():
    """Forget the job names and declarations of earlier tests."""
    yield
    if naming := sys.modules.get("flink_lineage.runtime.describing.naming"):
        naming._claimed.clear()
    if declarations := sys.modules.get("flink_lineage.runtime.describing.declarations"):
        declarations.declarations.clear()
    if attach := sys.modules.get("flink_lineage.runtime.attach"):
        attach.uninstrument()


def pytest_sessionfinish(session):
    """In CI, where everything is installed, a skipped test is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
