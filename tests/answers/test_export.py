import csv
import json
import shutil
import sys

import platformdirs
import pytest
from apache_atlas.model.instance import AtlasEntitiesWithExtInfo

from flink_lineage.export.destination import ExportError, staged
from tests.answers import shop
from tests.support.processes import command, run

# What Apache Atlas's type definitions (addons/models) require of each type, and what else we use.
ATLAS_TYPES = {
    "DataSet": (set(), set()),
    "Process": (set(), {"inputs", "outputs"}),
    "kafka_topic": ({"topic", "uri"}, set()),
    "fs_path": ({"path"}, set()),
}
HOSTILE = '=1+1 "x" <b>&amp;\\ 注文'


def export(form, path, *options):
    done = command("export", "--format", form, "-o", path, *options)
    assert done.returncode == 0, done.stderr
    return path


def test_an_audit_bundle_is_repeatable_and_verifies(lineage, home, tmp_path, monkeypatch):
    first = export("audit", tmp_path / "first")
    assert run("sha256sum", "-c", "SHA256SUMS", cwd=first).stdout.count(": OK") == 8
    assert "<td>masked</td><td>exact</td>" in (first / "report.html").read_text("utf-8")
    monkeypatch.setenv("FLINK_LINEAGE_HOME", str(tmp_path / "other"))
    shop.put(tmp_path / "other", reversed(shop.events()))
    second = export("audit", tmp_path / "second")
    assert (second / "SHA256SUMS").read_text() == (first / "SHA256SUMS").read_text()


@pytest.mark.parametrize(
    ("options", "jobs"),
    [
        (["--job", "mailing"], {"mailing_list"}),
        (["--dataset", "rate-history"], {"enrich-orders"}),
        (["--tag", "pii", "--at", shop.hour(4).isoformat()], {"clean-orders", "enrich-orders"}),
    ],
)
def test_filters(lineage, tmp_path, options, jobs):
    folder = export("openlineage-files", tmp_path / "out", *options)
    assert {json.loads(path.read_bytes())["job"]["name"] for path in folder.iterdir()} == jobs


def test_the_name_of_the_output_gives_its_format(lineage, tmp_path):
    command("export", "-o", tmp_path / "graph.dot")
    assert (tmp_path / "graph.dot").read_text().startswith("digraph")
    assert "--format csv" in command("export", "-o", tmp_path / "edges.csv").stderr
    assert not (tmp_path / "edges.csv").exists()
    first, second = (export("csv", tmp_path / name).read_bytes() for name in ("a.zip", "b.zip"))
    assert first == second


def test_a_failed_export_leaves_the_old_file(tmp_path):
    (tmp_path / "out").write_text("old")

    def fail():
        with staged(tmp_path / "out", folder=False) as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    with pytest.raises(ExportError, match="No space"):
        fail()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_names_stay_text(home, tmp_path):
    shop.put(home, shop.run(shop.job("j", (HOSTILE, "b1")), 0, 1))
    with (export("csv", tmp_path / "csv") / "dataset_edges.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["source_dataset"] == f"'{HOSTILE}"
    drawn = json.loads(run("dot", "-Tjson", export("dot", tmp_path / "dot")).stdout)
    assert drawn["objects"][0]["_ldraw_"][-1]["text"] == f"db/{HOSTILE}"
    mermaid = export("mermaid", tmp_path / "mermaid").read_text("utf-8")
    assert 'd0["db/#61;1#43;1 #34;x#34; #60;b#62;#38;amp#59;#92; 注文"]' in mermaid


def test_atlas_entities_fit_its_types_and_client(lineage, tmp_path):
    body = AtlasEntitiesWithExtInfo(json.loads(export("atlas", tmp_path / "out").read_bytes()))
    body.type_coerce_attrs()
    for entity in body.entities:
        required, optional = ATLAS_TYPES[entity.typeName]
        given = set(entity.attributes) - optional - {"description", "owner"}
        assert given == required | {"qualifiedName", "name"}
    names = {entity.guid: entity.attributes["name"] for entity in body.entities}
    pairs = {
        (names[source["guid"]], names[target["guid"]])
        for entity in body.entities
        for source in entity.attributes.get("inputs", ())
        for target in entity.attributes["outputs"]
    }
    assert {target for source, target in pairs if source == "rates"} == {"rate-history"}


@pytest.fixture
def databuilder():
    """Amundsen's pins cannot live beside Flink's, so it has an environment of its own."""
    folder = platformdirs.user_cache_path("flink-lineage-dev") / "amundsen-7.5.1"
    interpreter = folder / "bin" / "python"
    if not (folder / "ready").exists():
        run(sys.executable, "-m", "venv", "--clear", folder).check_returncode()
        run(interpreter, "-m", "pip", "install", "amundsen-databuilder==7.5.1").check_returncode()
        (folder / "ready").touch()
    return interpreter


EXTRACT = """
from databuilder.extractor import csv_extractor as module
from pyhocon import ConfigFactory
for kind in "table", "column":
    extractor = getattr(module, f"Csv{kind.title()}LineageExtractor")()
    location = {f"{kind}_lineage_file_location": f"{kind}_lineage.csv"}
    extractor.init(ConfigFactory.from_dict(location))
    for lineage in iter(extractor.extract, None):
        relation = lineage.create_next_relation()
        print(relation.start_key, relation.end_key)
"""


def test_amundsen_reads_its_files(lineage, tmp_path, databuilder):
    done = run(databuilder, "-c", EXTRACT, cwd=export("amundsen", tmp_path / "out"))
    relations = done.stdout.splitlines()
    assert "postgres://shop.public/customers s3://lake.default/enriched" in relations, done.stderr
    assert "s3://lake.default/enriched/amount postgres://shop.marts/revenue/total" in relations
