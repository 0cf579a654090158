import http.client
import json
import random
import shutil
import threading
from importlib import resources
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from flink_lineage.analysis.walk import Place, hops, walk
from flink_lineage.export.page import data
from flink_lineage.store.records import ColumnLink, Link
from flink_lineage.ui.server import PageServer
from tests.answers import shop
from tests.support.processes import command

HOSTILE = "</script><img src=x onerror=alert(1)>\"'&# 注文 שלום"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    yield page
    page.close()
    assert errors == []


@pytest.fixture
def server(lineage, home):
    with PageServer(home, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_foreign_host_and_a_write_are_refused(server):
    def status(method, host):
        connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
        connection.request(method, "/", headers={"Host": host})
        return connection.getresponse().status

    assert status("GET", "localhost:1") == 200
    assert status("GET", "evil.example") == 403
    assert status("POST", "localhost") == 501


def test_a_column_found_by_keyboard_lights_its_path(server, page):
    page.goto(server.url)
    page.wait_for_selector(".card")
    page.keyboard.type("/email_h")
    page.get_by_role("option").first.wait_for()
    page.keyboard.press("Enter")
    expect(page.locator("#world .row.lit .name")).to_have_count(4)
    page.reload()
    expect(page.locator("#world .row.lit", has_text="email_hash")).to_contain_text("masked")


COLUMN_PATH = """async ({source, links, column}) => {
    const datasets = links.map((_, index) => ({type: 'dataset', index}));
    const details = (dataset) => ({links: links[dataset.index]});
    const columnPath = new Function('datasets', 'details', `${source}; return columnPath`);
    const hops = await columnPath(datasets, details)(datasets[3], column, new Set(datasets));
    return hops.map(({link, source, target}) =>
        [link.source.index, source, link.target.index, target]);
}"""


@pytest.mark.parametrize("seed", range(10))
def test_the_page_follows_a_column_as_python_does(page, seed):
    rng, names = random.Random(seed), ["a", "A.x", "a.y", "b", "c"]

    def edges():
        kinds = ["DIRECT", "DIRECT", "INDIRECT"]
        for _ in range(rng.randrange(5)):
            ends = rng.choice(names), rng.choice([*names, None])
            yield ColumnLink(*ends, rng.choice(kinds), "", rng.random() < 0.2, False)

    links = [
        Link(*rng.sample(range(7), 2), job, "observed", "", rng.choice([None, *[(*edges(),)] * 5]))
        for job in range(16)
    ]
    graph = SimpleNamespace(links=lambda of, into, columns: [k for k in links if k[into] in of])
    expected = set()
    for upstream in False, True:
        for hop in hops(walk(graph, [Place(3, "a")], upstream=upstream, columns=True)):
            source, target = reversed(hop) if upstream else hop
            expected.add((*source.place, *target.place))
    given = {
        "source": (resources.files(data.__package__) / "paths.js").read_text("utf-8"),
        "links": [[k._asdict() for k in links if k.target == n] for n in range(7)],
        "column": "a",
    }
    assert set(map(tuple, page.evaluate(COLUMN_PATH, json.loads(json.dumps(given))))) == expected


def test_a_job_opens_into_operators_runs_and_traces(server, page, monkeypatch):
    hop = {"operator": "is paid", "name": "is paid", "outcome": "dropped", "time": 1}
    trace = {"id": "abc", "incomplete": [], "hops": [{**hop, "took_ms": 2, "changes": []}]}
    monkeypatch.setattr(data, "recent_traces", lambda home: {"shop/clean-orders": [trace]})
    page.goto(f"{server.url}#job=shop/clean-orders")
    page.get_by_role("link", name="Operators").click()
    expect(page.get_by_role("group", name="is paid")).to_contain_text("19.8% dropped")
    expect(page.locator("#panel .error")).to_contain_text("KeyError in parse")
    page.get_by_role("link", name="abc").click()
    expect(page.locator("#timeline")).to_contain_text("took 2 ms")
    expect(page.locator(".card.selected")).to_have_count(1)


def test_the_saved_page_loads_nothing_and_shows_markup_as_text(home, tmp_path, page):
    shop.put(home, shop.run(shop.job(HOSTILE, (HOSTILE, "b1")), 0, 1))
    command("export", "--format", "html", "-o", tmp_path / "page.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "page.html").as_uri())
    page.locator(".card.job a").click()
    expect(page.locator("h1")).to_have_text(HOSTILE)
    assert page.locator("img").count() == 0
    assert requests == [(tmp_path / "page.html").as_uri()]
