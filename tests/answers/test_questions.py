import random
import re
from dataclasses import replace

import networkx
import pytest

from flink_lineage.analysis import Exposure, Lineage, NameNotFound, path
from flink_lineage.analysis.centrality import betweenness
from flink_lineage.analysis.communities import communities
from flink_lineage.analysis.ordering import in_order
from flink_lineage.analysis.tags import destinations
from flink_lineage.model.dataset import Dataset, Field, Tag
from flink_lineage.model.job import JobId
from tests.answers import shop
from tests.answers.shop import hour, job, put, run
from tests.support.processes import command, python


def names(reach):
    return [step.dataset.name for step in reach.steps[1:]]


def test_downstream_follows_true_edges_and_gives_owners_and_order(lineage):
    assert names(lineage.downstream("rates")) == ["rate-history"]
    impact = lineage.downstream("orders")
    assert [owner.name for owner in impact.owners] == ["team:analytics", "team:data"]
    assert [jobs[0].name for jobs in impact.rerun][:2] == ["clean-orders", "enrich-orders"]


def test_a_column_is_an_upper_bound_only_across_a_job_without_column_lineage(lineage):
    steps = lineage.upstream("revenue", "total").steps
    clear = [step for step in steps if step.exposure is Exposure.CLEAR]
    assert [(s.dataset.name, s.column, s.upper_bound) for s in path(steps, clear[-1])] == [
        ("shop.marts.revenue", "total", False),
        ("enriched", "amount", False),
        ("orders-clean", "amount", False),
        ("orders", None, True),
    ]


def test_tag_flow_says_what_was_masked(lineage):
    flow = lineage.tag_flow("PII")
    exact = {(s.column, s.exposure) for s in flow.steps if s.job and not s.upper_bound}
    assert exact == {("email_hash", Exposure.MASKED), ("name", Exposure.CLEAR)}
    assert shop.RATE_HISTORY not in {step.dataset for step in destinations(flow)}


def test_only_runs_after_the_data_went_bad_are_tainted(lineage):
    impact = lineage.downstream("customers", since=hour(20))
    assert [(r.job.name, r.started) for r in impact.tainted_runs] == [
        ("enrich-orders", hour(3)),
        ("daily_revenue", hour(34)),
    ]
    assert {t.dataset: t.since for t in impact.tainted_datasets} == {
        shop.CUSTOMERS: hour(20),
        shop.ENRICHED: hour(20),
        shop.REVENUE: hour(34),
    }


def test_a_removed_edge_stays_in_history_and_silence_is_stale(home):
    put(home, run(job("j", ("a1", "b1")), 0, 1) + run(job("j", ("a1", "c1")), 5, 6))
    assert names(Lineage(home).downstream("a1")) == ["c1"]
    assert names(Lineage(home, at=hour(3)).downstream("a1")) == ["b1"]
    assert not Lineage(home).downstream("a1").stale
    assert Lineage(home, at=hour(24 * 40)).downstream("a1").stale == (("shop", "j"),)


def test_tagged_data_that_an_earlier_version_copied_or_that_goes_nowhere_is_named(home):
    def reading(*targets):
        made = job("j", *((shop.ORDERS, target) for target in targets))
        return replace(made, inputs=(shop.dataset(shop.ORDERS, "email", pii=["email"]),))

    silent = replace(reading(), id=JobId("shop", "silent"))
    put(home, run(reading("b1"), 0, 1) + run(reading("c1"), 5, 6) + run(silent, 0))
    flow = Lineage(home).tag_flow("pii")
    assert (names(flow), [step.dataset.name for step in flow.earlier]) == (["c1"], ["b1"])
    assert flow.dead_ends == ((shop.ORDERS, silent.id),)
    command("export", "--format", "audit", "--tag", "pii", "-o", home / "audit")
    report = (home / "audit" / "report.html").read_text("utf-8")
    assert "<td>db/b1</td><td>any column</td><td>clear, from an earlier version" in report
    assert "<td>shop/silent</td><td>it reads kafka://broker:9092/orders into no known" in report


def test_a_tag_given_today_counts_in_the_past(lineage, home):
    command("tags", "money", "--add", "amount", "--in", "orders-clean")
    assert "enriched" in names(Lineage(home, at=hour(4)).tag_flow("money"))


def test_edges_that_only_a_later_event_names_count(home):
    start, _ = run(job("j", ("a1", "b1")), 0, 1)
    _, running = run(job("j", ("a1", "b1"), ("c1", "b1")), 0, 1, "RUNNING")
    put(home, [start, running])
    assert names(Lineage(home).upstream("b1")) == ["a1", "c1"]


def test_nested_fields_are_found_and_tagged(home):
    fields = (Field("user", fields=(Field("Email"), Field("id"))),)
    made = replace(job("j", (shop.ORDERS, "b1")), inputs=(Dataset(shop.ORDERS, fields),))
    put(home, run(made, 0))
    command("tags", "pii", "--add", "email")
    (found,) = Lineage(home).search("email").columns
    assert (found.name, found.tags) == ("user.Email", (Tag("pii", column="user.Email"),))


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_locale_without_our_letters(lineage, options):
    done = command("downstream", "orders", *options, env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, "orders-clean" in done.stdout) == (0, True)


def test_jobs_in_a_cycle_share_a_place(home):
    jobs = job("x", ("a1", "b1")), job("y", ("b1", "a1"), ("b1", "c1")), job("z", ("c1", "d1"))
    put(home, [event for one in jobs for event in run(one, 0, 1)])
    order = Lineage(home).downstream("a1").rerun
    assert [[one.name for one in group] for group in order] == [["x", "y"], ["z"]]


@pytest.mark.parametrize("seed", range(20))
def test_ordering_agrees_with_networkx(seed):
    graph = networkx.gnp_random_graph(20, 0.08, seed, directed=True)
    groups = in_order(graph, graph.succ)
    expected = networkx.strongly_connected_components(graph)
    assert set(map(frozenset, groups)) == set(map(frozenset, expected))
    place = {node: n for n, group in enumerate(groups) for node in group}
    assert all(place[a] <= place[b] for a, b in graph.edges)


@pytest.mark.parametrize("seed", range(10))
def test_centrality_and_clusters_agree_with_networkx(seed):
    graph = networkx.planted_partition_graph(5, 12, 0.3, 0.01, seed, directed=True)
    scores, estimated = betweenness([list(graph.succ[node]) for node in range(len(graph))])
    expected = networkx.betweenness_centrality(graph, normalized=False)
    assert (dict(enumerate(scores)), estimated) == (pytest.approx(expected), False)
    plain, community = graph.to_undirected(), networkx.community
    theirs = community.modularity(plain, community.louvain_communities(plain, seed=seed))
    assert community.modularity(plain, communities(len(graph), graph.edges)) > 0.95 * theirs


def test_the_centrality_of_a_long_chain_is_estimated():
    scores, estimated = betweenness([[n + 1] for n in range(1_999)] + [[]])
    assert (scores[1_000], estimated) == (pytest.approx(1_000 * 999, rel=0.2), True)


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_arrival_changes_no_answer(lineage, tmp_path, seed):
    events, other = shop.events() * 2, Lineage(tmp_path / "other")
    random.Random(seed).shuffle(events)
    for event in events:
        put(tmp_path / "other", [event])
        other.search()
    assert other.search() == lineage.search()
    assert other.tag_flow("pii") == lineage.tag_flow("pii")


def test_a_replaced_store_gets_a_new_index(lineage, home):
    lineage.search()
    (home / "lineage.db").unlink()
    put(home, [e for n in range(20) for e in run(job("new", ("a1", "b1")), n)])
    assert [found.id.name for found in lineage.search().jobs] == ["new"]


def test_wrong_names_get_suggestions(lineage):
    with pytest.raises(NameNotFound, match=r"(?s)more than one.*mailing.*revenue"):
        lineage.upstream("marts")
    with pytest.raises(NameNotFound, match=r"public\.customers"):
        lineage.upstream("custmers")
    with pytest.raises(NameNotFound, match="email"):
        lineage.upstream("orders", "emial")
    with pytest.raises(NameNotFound, match=r"public\.customers phone"):
        lineage.downstream("phone")
    assert lineage.downstream("orders.email") == lineage.downstream("orders", "email")


def test_search_and_insights(lineage):
    assert [column.name for column in lineage.search("PHON").columns] == ["phone"]
    assert [dataset.id for dataset in lineage.search("team:crm").datasets] == [shop.CUSTOMERS]
    found = lineage.insights()
    assert found.most_used[0].dataset == found.most_central[0].dataset == shop.ENRICHED
    assert shop.RATE_HISTORY in found.unread
    assert shop.RATES in found.unowned
    assert {gap.job.name for gap in found.gaps} == {"mailing_list", "clean-orders"}


def test_show_draws_branches_and_keeps_names_as_text(lineage, home):
    drawn = command("show", "clean-orders").stdout
    assert "├─╮\n  │ ↓  side output malformed\n  │ ■  rejects" in drawn
    assert "KeyError in parse at jobs/clean_orders.py:23" in drawn
    put(home, run(job("[red]\x1b[2J", ("a1", "b1")), 50))
    assert "shop/[red]\\x1b[2J" in command("show").stdout


def test_questions_import_no_flink(lineage):
    done = python("-X", "importtime", "-m", "flink_lineage", "downstream", "orders")
    assert "Rerun in this order" in done.stdout
    assert not re.search("pyflink|py4j", done.stderr)
