import contextlib
import random

import pytest
from py4j.protocol import Py4JJavaError

from flink_lineage.runtime.inspecting.sql_script import ScriptError, read_script
from tests.columns.corpus import environment


@pytest.fixture
def split(tmp_path):
    def split(script, encoding="utf-8"):
        path = tmp_path / "job.sql"
        path.write_bytes(script.encode(encoding))
        return [(statement.line, statement.text) for statement in read_script(path)]

    return split


def test_semicolons_in_strings_names_and_comments_end_nothing(split):
    script = """-- it's a job; really
/* a; 'b */ SELECT 'x;''y', `a;b` FROM t /*+ h('/*/;') */;;

SELECT '--', 2 -- last; unfinished"""

    assert split(script) == [
        (2, "SELECT 'x;''y', `a;b` FROM t /*+ h('/*/;') */"),
        (4, "SELECT '--', 2 -- last; unfinished"),
    ]


@pytest.mark.parametrize(
    ("opening", "kept"),
    [("execute statement set begin",) * 2, ("BEGIN STATEMENT SET;", "EXECUTE STATEMENT SET BEGIN")],
)
def test_a_statement_set_is_one_statement_with_its_lines_kept(split, opening, kept):
    body = "\nINSERT INTO a SELECT CASE WHEN x THEN 1 END;\nINSERT INTO b SELECT 'END';\nend"

    assert split(f"{opening}{body};\nUSE d;") == [(1, kept + body), (5, "USE d")]


def test_a_script_saved_on_windows_reads_like_any_other(split):
    script = "-- größe\nSELECT 'é'\nFROM t;\nUSE d;\n"

    assert split(script.replace("\n", "\r\n"), "utf-8-sig") == split(script)


@pytest.mark.parametrize(
    ("script", "encoding", "message"),
    [
        ("USE d;\nSELECT 'secret;", "utf-8", "job.sql:2: the ' that opens here is never closed"),
        ("\n\n/* USE d;", "utf-8", r"job.sql:3: the /\* that opens here is never closed"),
        ("USE d;\nBEGIN STATEMENT SET;\nSELECT 1;", "utf-8", "job.sql:2: .* has no END"),
        ("USE d;\n-- größe", "cp1252", "job.sql:2: this is not UTF-8"),
        ("USE d;", "utf-16", "job.sql:1: this is not UTF-8"),
    ],
)
def test_a_broken_script_is_refused_with_its_line(split, script, encoding, message):
    with pytest.raises(ScriptError, match=message):
        split(script, encoding)


SIGNS = [*";;'`\"*/-\\\n é+", "--", "//", "/*", "*/", "/*+", "''", "END;", "STATEMENT SET BEGIN"]


def random_script(chance):
    """Valid SQL with awkward text wherever text can stand, and then perhaps some damage."""

    def text():
        return "".join(chance.choices(SIGNS, k=chance.randrange(5)))

    def string():
        return "'" + text().replace("'", "''") + "'"

    def gap():
        line, block = text().replace("\n", ""), text().replace("*/", "")
        return chance.choice([" ", " ", "\n", f" --{line}\n", f" //{line}\n", f"/* {block} */"])

    def insert():
        name = "`n" + text().replace("`", "``").replace("\n", "") + "`"
        hint = chance.choice(["", f"/*+ OPTIONS('path' = {string()}) */"])
        return ["INSERT INTO t SELECT CASE WHEN a THEN", string(), "END", name, "FROM s", hint]

    def statement_set():
        opening = chance.choice(["execute", "EXPLAIN", f"COMPILE PLAN {string()} FOR"])
        return [opening, "STATEMENT", "SET", "BEGIN", *insert(), ";", *insert(), ";", "END"]

    def setting():
        return ["SET", string(), "=", string()]

    words = []
    for make in chance.choices([insert, statement_set, setting], k=3):
        words += [*make(), ";"]
    script = "".join(word + gap() for word in words[: chance.choice([None, -1])])
    place = chance.randrange(len(script))
    damaged = script[:place] + chance.choice(SIGNS) + script[place + chance.randrange(3) :]
    return chance.choice([script, damaged]) + "\n"


@pytest.mark.core
def test_a_script_is_split_where_flinks_own_parser_splits_it(split):
    j_parser = environment(False)._j_tenv.getPlanner().plannerContext().createCalciteParser()

    def parsed(sql):
        return [j_node.toString() for j_node in j_parser.parseSqlList(sql).getList()]

    chance, compared = random.Random(1), 0
    for _ in range(300):
        script = random_script(chance)
        try:
            expected = parsed(script)
        except Py4JJavaError:
            with contextlib.suppress(ScriptError):  # and nothing else
                split(script)
            continue
        compared += 1

        assert [parsed(text) for _, text in split(script)] == [[one] for one in expected], script

    assert compared > 150
