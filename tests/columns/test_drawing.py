from dataclasses import replace

from rich.console import Console

from flink_lineage.cli.drawing import draw_job
from flink_lineage.columns.edges import bounds
from flink_lineage.model.dataset import Dataset, DatasetId, Field
from flink_lineage.model.job import Edge, Flow, Function, Gap, Job, JobId, Operator
from flink_lineage.model.run import Event, now

RIDES = Dataset(DatasetId("db://s", "rides"), (Field("id", "INT"), Field("email", "STRING")))
TIPS = Dataset(DatasetId("db://s", "tips"), (Field("tip", "INT"),))
JOB = Job(
    JobId("shop", "tips"),
    inputs=(RIDES,),
    outputs=(TIPS,),
    flows=(Flow(RIDES.id, TIPS.id),),
    columns=tuple(bounds([RIDES], TIPS.id, [("tip", "TRANSFORMATION")])),
    operators=(
        Operator("a", "rides", "source", parallelism=4, reads=(RIDES.id,)),
        Operator(
            "b", "sum", "reduce", parallelism=4, keyed=True, function=Function("add", "j.py", 7)
        ),
        Operator("c", "datastream_source", "from_data_stream", parallelism=4),
        Operator("d", "tips", "sink", parallelism=1, writes=(TIPS.id,)),
    ),
    edges=(Edge("a", "b", "HASH"), Edge("b", "c"), Edge("c", "d")),
    gaps=tuple(Gap("unknown_dataset", "unsure", dataset=one.id) for one in (RIDES, TIPS)),
)


def drawn(job, **options):
    console = Console(color_system=None, **options)
    with console.capture() as captured:
        console.print(draw_job(Event(now(), job)), crop=False)
    return captured.get()


def test_a_job_is_drawn_with_nothing_said_twice():
    assert drawn(JOB).splitlines() == [
        "shop/tips",
        "streaming · parallelism 4",
        "",
        "  ○  rides                  reads db://s/rides",
        "  ↓  hash",
        "  ●  sum  keyed reduce      add j.py:7",
        "  ●  from_data_stream",
        "  ■  tips               \N{MULTIPLICATION SIGN}1  writes db://s/tips",
        "",
        "Reads",
        "  db://s/rides",
        "    id     INT",
        "    email  STRING",
        "",
        "Writes",
        "  db://s/tips",
        "    tip           INT  ← any column of rides (upper bound)",
        "    (which rows)       ← any column of rides (filter, upper bound)",
        "",
        "Gaps  what could not be seen",
        "  ! db://s/rides, db://s/tips: unsure",
    ]


def test_flows_are_listed_where_an_input_does_not_reach_the_output():
    unused = Dataset(DatasetId("db://s", "unused"))

    assert "Flows\n  db://s/rides  →  db://s/tips\n\n" in drawn(
        replace(JOB, inputs=(RIDES, unused))
    )


def test_a_narrow_terminal_gets_the_notes_below_their_operators():
    assert "  ○  rides\n  │    reads db://s/rides\n" in drawn(JOB, force_terminal=True, width=40)
