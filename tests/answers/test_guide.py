"""docs/compliance.md, as its reader follows it."""

import csv
import shlex
import zipfile

import flink_lineage
from tests.support.docs import blocks
from tests.support.flink import create_file_table, ended_runs, table_env
from tests.support.processes import command, python, run

GUIDE = "docs/compliance.md"


def follow(lines, folder):
    for line in lines.splitlines():
        done = command(*shlex.split(line, comments=True)[1:], cwd=folder)
        assert done.returncode == 0, (line, done.stderr)
        yield done.stdout


def test_email_addresses_are_followed_through_real_jobs_into_a_bundle(home, tmp_path):
    (tmp_path / "signups").mkdir()
    (tmp_path / "signups" / "part").write_text("1,Ann@example.org\n")
    t_env = flink_lineage.wrap(table_env("batch", {"parallelism.default": "1"}))
    for table, folder, columns in (
        ("signups", "signups", "id INT, email STRING"),
        ("users", "users", "id INT, contact STRING"),
        ("people", "users", "person INT, address STRING"),
        ("newsletter", "newsletter", "recipient STRING"),
        ("audience", "audience", "mail_hash STRING"),
        ("ids", "ids", "person INT"),
    ):
        create_file_table(t_env, table, tmp_path / folder, columns)
    t_env.execute_sql("INSERT INTO users SELECT id, LOWER(email) FROM signups").wait()
    t_env.execute_sql("""
        EXECUTE STATEMENT SET BEGIN
            INSERT INTO newsletter SELECT address FROM people;
            INSERT INTO audience SELECT SHA256(address) FROM people;
            INSERT INTO ids SELECT person FROM people;
        END
    """).wait()
    ended_runs(home, 2)

    _, flow, _ = follow(blocks(GUIDE, "sh")[0], tmp_path)
    assert blocks(GUIDE, "text")[0] in flow.replace(str(tmp_path), "/data")
    with zipfile.ZipFile(tmp_path / "audit.zip") as archive:
        archive.extractall(tmp_path)
    bundle = tmp_path / "lineage-audit"
    assert run("sha256sum", "-c", "SHA256SUMS", cwd=bundle).returncode == 0
    with (bundle / "tag_flows.csv").open(encoding="utf-8-sig") as file:
        arrivals = {row["target_column"]: row["arrives"] for row in csv.DictReader(file)}
    assert arrivals == {"contact": "clear", "recipient": "clear", "mail_hash": "masked"}
    assert not any(b"example.org" in path.read_bytes() for path in bundle.iterdir())


def test_the_other_examples_run(lineage, tmp_path):
    (tmp_path / "tags.csv").write_text(*blocks(GUIDE, "csv"))
    assert "Rerun in this order" in "".join(follow("".join(blocks(GUIDE, "sh")[1:]), tmp_path))
    assert "team:data" in python("-c", *blocks(GUIDE, "python")).stdout
