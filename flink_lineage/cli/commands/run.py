import atexit
import functools
import sys
from typing import Annotated

import typer

import flink_lineage
from flink_lineage.cli import scripts
from flink_lineage.cli.errors import CommandError, HandOver
from flink_lineage.flink.jvm.installation import while_java_starts
from flink_lineage.guard import say
from flink_lineage.runtime.script import run_script
from flink_lineage.settings import Settings, load

app = typer.Typer()

Many = list[str] | None


def _trace_option(metavar: str, help: str) -> object:
    return typer.Option(metavar=metavar, help=f"{help} Can be repeated.", show_default=False)


def _check_tracing(settings: Settings) -> None:
    from flink_lineage.span_format.secret import shared_secret
    from flink_lineage.tracing.options import from_settings

    if settings.trace is None:
        raise CommandError("the --trace-… options need --trace RATE, as in --trace 0.01")
    try:
        from_settings(settings)
        shared_secret(settings.trace_secret_file)
    except ValueError as error:
        raise CommandError(f"cannot trace: {error}") from None


def _say_if_idle() -> None:
    attach = sys.modules.get("flink_lineage.runtime.attach")  # it loads as Java starts
    if not (attach and attach.session().has_seen_a_job):
        say("this process submitted no Flink job, so there is no lineage")


@app.command("run", context_settings=scripts.PASS_ON_ARGUMENTS)
def run(
    job: Annotated[str, typer.Argument(help="The job's script.", show_default=False)],
    arguments: scripts.Arguments = None,
    is_module: scripts.IsModule = False,
    namespace: scripts.Namespace = None,
    job_name: scripts.JobName = None,
    include_text: scripts.IncludeText = False,
    trace: Annotated[
        float | None, typer.Option(metavar="RATE", help="Trace this share of records, from 0 to 1.")
    ] = None,
    trace_key: Annotated[Many, _trace_option("FIELD", "Sample and find records by this.")] = None,
    trace_always: Annotated[Many, _trace_option("KEY", "Trace it whatever the rate.")] = None,
    trace_include: Annotated[Many, _trace_option("OPERATOR", "Trace only this one.")] = None,
    trace_exclude: Annotated[Many, _trace_option("OPERATOR", "Leave this one out.")] = None,
    trace_sql: Annotated[Many, _trace_option("OPERATOR", "Tap this SQL one; * for all.")] = None,
    trace_values: Annotated[
        bool, typer.Option("--trace-values", help="Put record contents in spans.")
    ] = False,
    trace_sink: Annotated[
        str | None,
        typer.Option(metavar="SINK", help="files, log, none, a folder or kafka://HOST:PORT/TOPIC."),
    ] = None,
) -> None:
    """Run an unchanged PyFlink job with lineage. Stdout and the exit code are the job's own."""
    settings = scripts.checked_settings(
        namespace=namespace,
        job_name=job_name,
        include_text=include_text,
        trace=trace,
        trace_key=trace_key or None,
        trace_always=trace_always or None,
        trace_include=trace_include or None,
        trace_exclude=trace_exclude or None,
        trace_sql=trace_sql or None,
        trace_values=trace_values,
        trace_sink=trace_sink,
    )
    if any(name.startswith("trace") for name in settings):
        _check_tracing(load(settings))
    if job.endswith(".sql") and not is_module:
        raise CommandError(f"`run` takes a Python script; `inspect {job}` shows its lineage")
    scripts.require_script(job, is_module=is_module)
    scripts.require_java()
    while_java_starts(functools.partial(flink_lineage.instrument, **settings))

    def hand_over() -> None:
        run_script(job, arguments or [], is_module=is_module)
        atexit.register(_say_if_idle)  # by then, the script's own threads have ended

    raise HandOver(hand_over)
