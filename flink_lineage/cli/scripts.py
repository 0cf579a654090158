"""What the commands that run a user's script have in common."""

import importlib.util
import os
import shutil
import sys
from typing import Annotated, Any

import typer

from flink_lineage.cli.errors import CommandError
from flink_lineage.flink.jvm.installation import java_executable
from flink_lineage.settings import check_arguments

# Everything after the script's name is the script's.
PASS_ON_ARGUMENTS = {"allow_interspersed_args": False, "ignore_unknown_options": False}

Arguments = Annotated[
    list[str] | None, typer.Argument(help="Passed on to the script.", show_default=False)
]
IsModule = Annotated[bool, typer.Option("-m", help="JOB is a module's name, as with `python -m`.")]
Namespace = Annotated[str | None, typer.Option(help="The job's OpenLineage namespace.")]
JobName = Annotated[str | None, typer.Option(help="The job's name in lineage.")]
IncludeText = Annotated[
    bool,
    typer.Option(
        "--include-text", help="Keep error messages and SQL literals. They can quote records."
    ),
]


def checked_settings(**given: object) -> dict[str, Any]:
    """An option that was not given leaves the setting to its other sources."""
    try:
        return check_arguments({name: value for name, value in given.items() if value is not False})
    except ValueError as error:
        name, _, problem = str(error).partition(" ")
        raise CommandError(f"--{name.replace('_', '-')} {problem}") from None


def require_script(target: str, *, is_module: bool) -> None:
    if not is_module and not os.path.exists(target):
        raise CommandError(f"there is no file {target}")
    if not is_module and os.path.isdir(target) and not os.path.exists(f"{target}/__main__.py"):
        raise CommandError(f"{target} is a folder: name a script in it")
    if is_module:
        sys.path[0] = os.getcwd()
        if not target.partition(".")[0] or not importlib.util.find_spec(target.partition(".")[0]):
            raise CommandError(f"there is no module {target}")


def require_java() -> None:
    java = java_executable()
    if java and not shutil.which(java):
        raise CommandError(
            f"Flink needs Java, and there is no {java}: install Java 17, or set JAVA_HOME"
        )
