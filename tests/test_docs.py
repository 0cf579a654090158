"""The manual's examples work, and its tables are complete."""

import dataclasses
import re

import pytest

from benchmarks.__main__ import PAGE, TABLE
from flink_lineage import settings
from flink_lineage.connectors import registry
from flink_lineage.delivery.configuration import load_routing
from flink_lineage.model.dataset import Endpoint
from flink_lineage.model.job import JobId
from tests.support.docs import blocks
from tests.support.flink import completed_jobs, flows
from tests.support.processes import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_job_authors_examples(home):
    examples = blocks("README.md", "python") + blocks("docs/jobs.md", "python")
    for source in examples:
        exec(source, {"__name__": "example"})

    *_, squares, locate = completed_jobs(home, len(examples))
    assert str(squares.id) == "shop/squares"
    assert flows(locate) == ["geo.public.ranges > ips", "geo.public.ranges > print"]
    commands = "".join(blocks("docs/jobs.md", "sh") + blocks("docs/deployment.md", "sh"))
    done = run("bash", "-ec", commands)
    assert (done.returncode, "square " in done.stdout) == (0, True)


def test_adding_a_connector(monkeypatch):
    monkeypatch.setattr(registry, "namers", dict(registry.namers))
    exec(blocks("docs/connectors.md", "python")[0], {})
    endpoint = Endpoint("redis", {"host": "cache", "key-prefix": "cart"})
    assert registry.name_datasets(endpoint, JobId("a", "b"), {}).ids == (
        ("redis://cache:6379", "cart"),
    )


@pytest.mark.parametrize(
    "text",
    blocks("docs/deployment.md", "yaml")[1:] + blocks("docs/catalogs.md", "yaml"),
    ids=lambda _: "",
)
def test_each_transport_is_valid(text, tmp_path, monkeypatch):
    """Nothing is sent: a destination connects only when it has an event."""
    (tmp_path / "openlineage.yml").write_text(text)
    monkeypatch.chdir(tmp_path)
    routing = load_routing(settings.load())
    assert not routing.problems
    assert len(routing.destinations) == len(re.findall("type: (?:http|kafka|file)", text))


def test_every_setting_and_gap_is_documented():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    source = "".join(path.read_text("utf-8") for path in (ROOT / "flink_lineage").rglob("*.py"))
    names = [field.name for field in dataclasses.fields(settings.Settings)]
    names += re.findall(r'Gap\(\s*"(\w+)"', source)
    assert [name for name in names if not re.search(rf"[`_]{name}\b", manual, re.I)] == []


def test_every_table_of_figures_has_its_benchmark():
    names = TABLE.findall(PAGE.read_text("utf-8"))
    measured = {
        f"{path.stem}.{function}"
        for path in (ROOT / "benchmarks").glob("*.py")
        for function in re.findall(r"^def ([a-z]\w*)\(\) -> Table", path.read_text("utf-8"), re.M)
    }
    assert sorted(names) == sorted(measured)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, _, anchor in (
        link.partition("#")
        for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text("utf-8"))
    ):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
