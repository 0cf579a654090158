import json

from tests.support.processes import command, write_script

JOB = """
import os
import flink_lineage
from pyflink.datastream import StreamExecutionEnvironment
from pyflink.table import StreamTableEnvironment

env = StreamExecutionEnvironment.get_execution_environment()
t_env = StreamTableEnvironment.create(env)
here = os.path.dirname(os.path.abspath(__file__))
for name in "users", "report":
    t_env.execute_sql(f'''CREATE TABLE {{name}} (id INT, email STRING)
        WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '{{here}}/data/{{name}}')''')
flink_lineage.declare(dataset="users", column_tags={{"email": ["pii"]}})
t_env.execute_sql("INSERT INTO report SELECT id, {email} FROM users")

counts = env.from_collection([1]).key_by(lambda n: n).reduce(max).name("most").uid("{uid}")
counts.print()
env.execute("counts")
"""


def test_another_checkout_differs_only_by_what_was_edited(tmp_path):
    def inspected(checkout, **edits):
        folder = tmp_path / checkout
        write_script(folder / "job.py", JOB.format(**{"email": "'-'", "uid": "v1", **edits}))
        command("inspect", "job.py", "-o", "jobs.jsonl", cwd=folder)
        return folder / "jobs.jsonl"

    main = inspected("main")

    same = command("diff", main, inspected("other checkout"), "--fail-on", "any")
    edited = command("diff", main, inspected("edited", email="email", uid="v2"), "--json")

    assert (same.returncode, same.stdout, same.stderr) == (0, "", "flink-lineage: no changes\n")
    assert edited.returncode == 1
    changes = json.loads(edited.stdout)["changes"]
    assert [(c["kind"], c["action"], c["subject"]) for c in changes if c["breaks"]] == [
        ("state", "changed", "most (job.py:16)"),
        ("exposure", "added", "file:./data/users#email [pii] → file:./data/report#email"),
        ("state", "changed", "report"),  # it has no uid, and the plan before it changed
    ]
    assert "no operator has the uid 'v1' now" in changes[0]["breaks"]
