"""The `flink-lineage` command."""

import gc
import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from flink_lineage.cli import commands
from flink_lineage.cli.errors import CommandError, HandOver
from flink_lineage.guard import say
from flink_lineage.store.database import StoreError
from flink_lineage.version import __version__


def _print_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Lineage for PyFlink jobs: what they read, what they write, and how."""


def _build(wanted: str | None) -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    # A module is named after its command, with a trailing underscore where that is a keyword.
    modules = {m.name.rstrip("_"): m.name for m in pkgutil.iter_modules(commands.__path__)}
    for name in [wanted] if wanted in modules else modules:
        app.add_typer(importlib.import_module(f"{commands.__name__}.{modules[name]}").app)
    return app


def _collect_less(command: str | None) -> None:
    """Events are many objects with no cycles, and looking for some takes time."""
    with_users_script = {"run", "inspect"}
    polling = {"watch", "metrics"}  # each look at Kafka leaves a client behind, which has cycles
    if command in {"list", "show", "upstream", "downstream", "tags", "insights"}:
        gc.disable()
    elif command not in with_users_script | polling:
        gc.set_threshold(200_000)


def main() -> None:
    wanted = sys.argv[1] if len(sys.argv) > 1 else None
    _collect_less(wanted)
    try:
        if wanted and wanted.endswith((".py", ".sql")):
            raise CommandError(f"name a command first: `run` or `inspect`, and then {wanted}")
        _build(wanted)(prog_name="flink-lineage")
    except (CommandError, StoreError) as error:
        say(str(error))
        sys.exit(2)
    except HandOver as request:
        action = request.action
    action()
