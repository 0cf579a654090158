"""A job without a name gets one that lasts."""

from pathlib import Path

import pytest

from flink_lineage.model.dataset import Endpoint
from flink_lineage.model.submission import Link, Node, Submission
from flink_lineage.runtime.describing import naming
from flink_lineage.runtime.describing.describe import describe
from flink_lineage.settings import Settings


def submission(*flows, name=None, operator="clean"):
    """A job with a source, an operator and a sink for each (source, sink) pair."""

    def endpoint(path):
        return (Endpoint(path) if path == "print" else Endpoint("filesystem", {"path": path}),)

    nodes, links = [], []
    for source, sink in flows:
        n = len(nodes)
        nodes += [
            Node(n, "in", n, role="source", reads=endpoint(source)),
            Node(n + 1, operator, n + 1),
            Node(n + 2, "out", n + 2, role="sink", writes=endpoint(sink)),
        ]
        links += [Link(n, n + 1), Link(n + 1, n + 2)]
    return Submission(name, nodes=tuple(nodes), links=tuple(links))


def name_of(job, script="/app/main.py", *, same_process=False):
    if not same_process:
        naming._claimed.clear()
    return describe(job, Settings(), [], Path(script)).id.name


def test_it_is_readable():
    assert name_of(submission(("s3://a/orders", "s3://b/daily-revenue/2026-01-02"))).startswith(
        "main.daily_revenue-"
    )


@pytest.mark.parametrize(
    ("later", "script"),
    [
        (submission(("/in/2026-01-02", "/out/20260102")), "/tmp/pyflink/8c1f/main.py"),
        (submission(("/in/2027-11-30", "/out/20271130")), "/app/main.py"),
        (submission(("/in/2026-01-02", "/out/20260102"), ("/in/x", "/a/new/sink")), "/app/main.py"),
        (submission(("/in/x", "print"), ("/in/2026-01-02", "/out/20260102")), "/app/main.py"),
        (submission(("/in/2026-01-02", "/out/20260102"), operator="rewritten"), "/app/main.py"),
    ],
    ids=["redeployed", "new date", "added sink", "added print", "new code"],
)
def test_it_survives(later, script):
    assert name_of(later, script) == name_of(submission(("/in/2026-01-02", "/out/20260102")))


def test_data_beside_the_script_moves_with_it():
    names = {name_of(submission((f"{d}/in", f"{d}/out")), f"{d}/main.py") for d in ("/v1", "/v2")}
    assert len(names) == 1


def test_scripts_of_one_name_differ():
    jobs = [
        submission(("/in", "/out")),
        submission(("/in", "/other/out")),
        submission(("/other/in", "/out")),
        submission(("/app/in", "print")),
        submission(("/app/in", "print"), operator="count"),
    ]
    assert len({name_of(job) for job in jobs}) == len(jobs)


@pytest.mark.parametrize("given", [None, "pipeline"])
def test_jobs_of_one_script_share_a_name_only_if_they_share_their_edges(given):
    jobs = [
        submission(("/a", "/c"), name=given),
        submission(("/a", "/c"), ("/b", "/d"), name=given),
        submission(("/a", "/c"), ("/b/2026-01-01", "/d"), name=given),
        submission(("/a", "/c"), ("/b/2026-01-02", "/d"), name=given),
    ]
    names = [name_of(job, same_process=True) for job in jobs]
    assert len(set(names)) == len(jobs)
    assert [name_of(job, same_process=True) for job in jobs] == names
    assert given in (None, names[0])
