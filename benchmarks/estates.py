"""Generated lineage for benchmarks/answers.py: a usual estate, and some awkward shapes."""

import random
import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import NamedTuple

import orjson

from flink_lineage.events.encode import encode
from flink_lineage.model.columns import ColumnEdge
from flink_lineage.model.dataset import Annotations, Dataset, DatasetId, Field, Tag
from flink_lineage.model.job import Flow, Job, JobId
from flink_lineage.model.run import Event, Run

DOMAIN = 100
"""Jobs that share an owner."""


class Estate(NamedTuple):
    """table_0 is upstream of every other table, and its column_0 is tagged pii."""

    sources: list[list[int]]
    """For each job, the table that feeds each of its outputs. Tables are numbered as written."""
    columns: int = 20
    runs: int = 1

    @property
    def tables(self) -> int:
        return 1 + sum(map(len, self.sources))

    def write(self, path: Path) -> int:
        """As JSON Lines. Returns the number of events."""
        rng, now = random.Random(1), datetime.now(timezone.utc)
        between_runs = timedelta(days=5) / self.runs
        with path.open("wb") as file:
            for job in self._jobs():
                event = encode(Event(now, job, Run(""), "START"))
                for run in range(-self.runs, 0):
                    event["run"]["runId"] = str(uuid.UUID(int=rng.getrandbits(128)))
                    for part, event["eventType"] in (0, "START"), (0.5, "COMPLETE"):
                        event["eventTime"] = (now + (run + part) * between_runs).isoformat()
                        file.write(orjson.dumps(event) + b"\n")
        return 2 * self.runs * len(self.sources)

    def _jobs(self) -> Iterator[Job]:
        fields = tuple(Field(f"column_{n}", "STRING") for n in range(self.columns))
        outputs = iter(range(1, self.tables))
        for number, sources in enumerate(self.sources):
            flows = [Flow(_table(source), _table(next(outputs))) for source in sources]
            yield _job(number, flows, fields)


def usual(jobs: int, *, columns: int = 20, runs: int = 5) -> Estate:
    """Each job makes 3 tables from earlier ones of its domain, and now and then of another."""
    rng = random.Random(1)

    def source(job: int) -> int:
        first = 3 * (job - job % DOMAIN) + 1
        anywhere = rng.random() < 0.02 or job % DOMAIN == 0
        return rng.randint(0 if anywhere else first, 3 * job)

    return Estate([[source(job) for _ in range(3)] for job in range(jobs)], columns, runs)


def chain(jobs: int) -> Estate:
    return Estate([[job] for job in range(jobs)], columns=5)


def hub(readers: int) -> Estate:
    return Estate([[0]] * readers, columns=5)


def _table(number: int) -> DatasetId:
    return DatasetId("postgres://db:5432", f"shop.domain_{number // 3 // DOMAIN}.table_{number}")


def _job(number: int, flows: list[Flow], fields: tuple[Field, ...]) -> Job:
    owned = Annotations(owners=(f"team_{number // DOMAIN}",))
    tagged = Annotations(tags=(Tag("pii", column="column_0"),))
    return Job(
        JobId("estate", f"job_{number}"),
        inputs=tuple(
            Dataset(one, fields, annotations=tagged if one == _table(0) else Annotations())
            for one in dict.fromkeys(flow.source for flow in flows)
        ),
        outputs=tuple(Dataset(flow.target, fields, annotations=owned) for flow in flows),
        flows=tuple(flows),
        columns=tuple(
            ColumnEdge(flow.source, field.name, flow.target, field.name, "DIRECT", "IDENTITY")
            for flow in flows
            for field in fields
        ),
        traced_outputs=tuple(flow.target for flow in flows),
    )
