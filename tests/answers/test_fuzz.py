"""Mutated events and sheets: no traceback, no good event lost, and every answer still works.

`FUZZ_SEEDS=1000` runs it for longer.
"""

import copy
import json
import os
import random

import pytest

from flink_lineage.analysis import Lineage
from flink_lineage.analysis.annotating import Annotator
from flink_lineage.analysis.describe import describe_dataset, describe_job
from flink_lineage.analysis.impact import downstream, upstream
from flink_lineage.analysis.importing import Importer, events_of_file
from flink_lineage.analysis.insights import insights
from flink_lineage.analysis.search import search
from flink_lineage.analysis.walk import Place
from flink_lineage.cli.asking import print_json
from flink_lineage.cli.commands import export, show
from flink_lineage.cli.listing import dataset_table, job_table, run_table
from flink_lineage.cli.trees import tree
from flink_lineage.export.selection import Selection
from flink_lineage.store.database import open_store
from flink_lineage.store.index import open_indexed
from flink_lineage.store.snapshot import Snapshot
from tests.answers import shop

SEEDS = range(int(os.environ.get("FUZZ_SEEDS", 8)))
ODD = [
    *(None, True, 0, -1, 1.5, 2**63, 10**30, [], {}, [[]], [None], [{}], {"_deleted": True}),
    *(
        "",
        " ",
        ".",
        "/",
        "*",
        "a=b",
        "#a",
        "\0",
        "\n",
        "\ud800",
        "İß",
        "x" * 5_000,
        "file",
        "file:",
    ),
    *("file", "file:", "topic_pattern", "order.*", "(a+)+$", "[[a"),
    *("s3://lake", "enriched/x", "DATASET", "JOB", "DROP", "RUNNING", "FAIL", "email", "orders"),
    *("0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "0001-01-01T00:00:00+14:00", "1960-01-01"),
    shop.ORDERS._asdict(),
]
SHEET = (
    "dataset,column,tag,value,owner,action,namespace\n"
    'rates,rate,"a,b",1,,,\n*,*mail*,pii,,,,\nenriched,,,,me,add,\nrates,rate,a,,,remove,\n'
    "new,,c,,,,db\n"
)


def samples():
    facets = {
        "symlinks": {"identifiers": [{**shop.REVENUE._asdict(), "type": "TABLE"}]},
        "lifecycleStateChange": {
            "lifecycleStateChange": "RENAME",
            "previousIdentifier": shop.RATES._asdict(),
        },
        "tags": {"tags": [{"key": "k", "value": "v", "field": "a.b"}]},
        "schema": {"fields": [{"name": "a", "fields": [{"name": "b"}]}]},
    }
    spark = shop.foreign("spark", 5, "FAIL", [shop.ENRICHED], [shop.REJECTS], facets=facets)
    parent = {"run": {"runId": "r"}, "job": {"namespace": "n", "name": "dag"}}
    spark["run"]["facets"] = {
        "errorMessage": {"message": "m", "programmingLanguage": "JAVA"},
        "parent": {**parent, "root": parent},
    }
    about = {"eventTime": spark["eventTime"], "producer": "p", "dataset": spark["outputs"][0]}
    static = {key: value for key, value in spark.items() if key not in ("run", "eventType")}
    return [*shop.events(), spark, about, static]


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        if not str(key).startswith("_"):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from slots(value[key])


def with_other_structure(event, rng):
    event = json.loads(json.dumps(event))
    for _ in range(rng.randint(1, 2)):
        places = list(slots(event))
        (holder, key), (other, other_key) = rng.choice(places), rng.choice(places)
        kind = rng.random()
        if kind < 0.2:
            del holder[key]
        elif kind < 0.3 and isinstance(holder, list):
            holder.append(copy.deepcopy(holder[key]))
        elif kind < 0.4 and isinstance(other, dict) and isinstance(holder, dict):
            holder[other_key] = copy.deepcopy(other[other_key])
        else:
            holder[key] = copy.deepcopy(other[other_key] if kind < 0.5 else rng.choice(ODD))
    return json.dumps(event).encode()


def with_other_bytes(text, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 1, 1, 5, len(text) // 3])
        added = rng.choice([b"", *(bytes([byte]) for byte in b'"{}[],:;*\\\0\xff\r\n'), b"\\ud800"])
        text = text[:start] + added + text[end:]
    return text


def add(home, events):
    with open_store(home) as store:
        Importer(store, lambda place, problem: None).add(events)


def ask_everything(home, folder):
    with open_indexed(home) as store:
        assert Snapshot(store).unreadable() == 0
        for number, times in enumerate([(), (shop.hour(20), shop.hour(2))]):
            snapshot = Snapshot(store, *times, by_the_clock=False)
            found = search(snapshot)
            print_json([found, search(snapshot, "a"), insights(snapshot)])
            job_table(found.jobs, snapshot.latest_runs()), run_table(found.runs)
            dataset_table(found.datasets)
            for job in snapshot.job_ids():
                for run in snapshot.runs([job]) or [None]:
                    print_json(details := describe_job(snapshot, job, run))
                    show._show_job(details)
            for record in snapshot.datasets():
                show._show_dataset(describe_dataset(snapshot, record.id))
            for dataset in snapshot.dataset_ids():
                for place in Place(dataset), Place(dataset, "email"):
                    tree(upstream(snapshot, place)), tree(downstream(snapshot, place))
            for form in "audit", "amundsen", "atlas", "dot", "mermaid":
                export._write(form, Selection(snapshot), folder / f"{form}{number}")
            for tag in list(Selection(snapshot).tag_flows)[:1]:
                export._write("audit", Selection(snapshot, tags=[tag]), folder / f"tag{number}")


@pytest.mark.parametrize("seed", SEEDS)
def test_mutated_events(home, tmp_path, seed, capsys):
    rng, events = random.Random(seed), samples()
    lines, good = [json.dumps(event).encode() for event in events], set()
    for number in range(60):
        event = copy.deepcopy(rng.choice(events))
        if "job" in event and rng.random() < 0.7:
            event["job"]["name"] += str(number)  # so that no other version hides it
        damage = rng.random() < 0.25
        lines.append(
            with_other_bytes(json.dumps(event).encode(), rng)
            if damage
            else with_other_structure(event, rng)
        )
        if damage:
            good.add(f"good{number}")
            parts = list(shop.foreign(f"good{number}", 1, "START", run=number).items())
            lines.append(json.dumps(dict(rng.sample(parts, len(parts)))).encode())
    if seed % 2:
        rng.shuffle(lines)
    if seed % 4 == 3:
        lines.insert(0, b"a first line that is no JSON")
    (tmp_path / "events").write_bytes(b"\n".join(lines))
    add(home, events_of_file(tmp_path / "events"))
    assert good <= {job.id.name for job in Lineage(home).search().jobs}
    ask_everything(home, tmp_path)
    capsys.readouterr()


@pytest.mark.parametrize("seed", SEEDS)
def test_mutated_sheets(lineage, home, tmp_path, seed, capsys):
    rng, sheet = random.Random(seed), tmp_path / "tags.csv"
    for _ in range(25):
        sheet.write_bytes(with_other_bytes(SHEET.encode(), rng))
        with open_indexed(home) as store:
            add(home, list(Annotator(Snapshot(store)).read(sheet)))
    ask_everything(home, tmp_path)
    assert "team:crm" in lineage.describe("shop.public.customers").dataset.owners
    capsys.readouterr()
