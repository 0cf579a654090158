"""Takes scripts through an inspection, and says plainly why Flink refused a statement."""

import re
import sys
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path

from flink_lineage.events.redact import MASK, scrub
from flink_lineage.flink.inspecting.refusals import JAVA_ERRORS, messages
from flink_lineage.flink.inspecting.sql_client import SqlSession
from flink_lineage.runtime.inspecting.inspection import Inspection
from flink_lineage.runtime.inspecting.sql_script import ScriptError, ScriptStatement, read_script
from flink_lineage.runtime.script import run_script
from flink_lineage.runtime.session import warn_of_unused_declarations

_POSITION = re.compile(
    r"\b(?:(?:From|[Aa]t) line (\d+), column \d+(?: to line \d+, column \d+)?[:.]?)"
)
# After these come a table's options, a whole plan, or a list of every keyword.
_DETAILS = re.compile(
    r"Table options are|Supported options|Was expecting|Available factory|\n\s*(?:Flink)?Logical"
    r"|Missing conversion"
)
_QUOTED_TOKEN = re.compile(r"""(?<=Encountered ")(.*?)\\?'.*(?=")""")
_LONGEST_MESSAGE = 400
_LIBRARIES = {"flink_lineage", "py4j", "pyflink"}


def take_python(
    inspection: Inspection, target: str, arguments: Sequence[str], *, is_module: bool
) -> list[str]:
    """Gives the problem that ended the script early, if any."""
    try:
        run_script(target, arguments, is_module=is_module)
    except SystemExit as error:
        if error.code:
            return [f"{target} exited with {error.code!r}{_consequence(inspection)}"]
    except JAVA_ERRORS as error:
        frames = traceback.walk_tb(error.__traceback__)
        *_, (frame, line) = (
            (frame, line)
            for frame, line in frames
            if frame.f_globals["__name__"].partition(".")[0] not in _LIBRARIES
        )
        return [f"{frame.f_code.co_filename}:{line}: {_reason_for(error)}"]
    except Exception as error:
        if isinstance(error, SyntaxError) and not (is_module or target.endswith(".py")):
            return [f"{target} is not Python, and the name of a SQL script must end in .sql"]
        sys.excepthook(type(error), error, error.__traceback__)
        return [f"{target} raised {type(error).__name__}{_consequence(inspection)}"]
    warn_of_unused_declarations()
    return []


def _consequence(inspection: Inspection) -> str:
    return ", so later jobs may be missing" if inspection.jobs else " before it submitted a job"


def take_sql(inspection: Inspection, paths: Iterable[Path], init: Sequence[Path]) -> list[str]:
    """Each script in a session of its own, up to its first bad statement. Gives those problems."""
    problems = []
    for path in paths:
        inspection.script = path.resolve()
        try:
            _take_in_one_session([*init, path])
        except ScriptError as error:
            problems.append(str(error))
        except OSError as error:
            problems.append(f"cannot read {error.filename}: {error.strerror}")
    return list(dict.fromkeys(problems))


def _take_in_one_session(paths: Sequence[Path]) -> None:
    statements = [statement for path in paths for statement in read_script(path)]
    session = SqlSession()
    for statement in statements:
        if statement.words in {("QUIT",), ("EXIT",)}:
            return
        try:
            session.execute(statement.text, statement.words)
        except JAVA_ERRORS as error:
            raise _explained(error, statement, session) from None


def _explained(error: Exception, statement: ScriptStatement, session: SqlSession) -> ScriptError:
    reason, position = _reason_for(error), _POSITION.search("".join(messages(error)[:1]))
    line = statement.line + (int(position[1]) - 1 if position else 0)
    if (
        re.search("Object .* not found|Cannot find table", reason)
        and session.has_stand_in_catalogs()
    ):
        reason += (
            " `inspect` connects to no catalog: to use a table that is already in one,"
            " define it in a script given with --init."
        )
    elif re.search(r'Encountered "(CREATE|INSERT|ALTER|DROP|USE|EXECUTE)"', reason, re.I):
        reason += " Is a semicolon missing before it?"
    return ScriptError(statement.path, line, reason)


def _reason_for(error: Exception) -> str:
    """A Java exception's own message and its root cause's, in one line."""
    found = messages(error) or ["Flink refused it without a reason"]
    reason, cause = _brief(found[0]), _brief(found[-1])
    return reason if cause in reason else f"{reason} {cause}"


def _brief(message: str) -> str:
    message = _POSITION.sub("", _DETAILS.split(message)[0])
    message = scrub(_QUOTED_TOKEN.sub(rf"\1'{MASK}'", message))
    message = re.sub(r"^(SQL validation failed\. )+", r"\1", message)
    return " ".join(message.split())[:_LONGEST_MESSAGE].rstrip(".:") + "."
