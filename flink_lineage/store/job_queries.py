"""What the index knows of jobs and their runs."""

from collections.abc import Collection, Iterable

import orjson

from flink_lineage.events import decode
from flink_lineage.model.dataset import DatasetId
from flink_lineage.model.job import Gap, Job, JobId, SourceCode
from flink_lineage.model.run import Event
from flink_lineage.store.log import as_time
from flink_lineage.store.records import JobRecord, RunRecord, tags_from
from flink_lineage.store.window import BEGUN, CHOSEN, Window


class JobQueries(Window):
    def job_ids(self) -> list[JobId]:
        sql = f"SELECT DISTINCT job FROM periods WHERE job AND {BEGUN}"
        return sorted(self._jobs[key] for (key,) in self._query(sql))

    def stale_jobs(self, jobs: Iterable[JobId]) -> list[JobId]:
        rows = self._query(
            """SELECT value FROM json_each(:chosen) WHERE NOT EXISTS (
                SELECT 1 FROM runs WHERE job = value AND started <= :at AND heard >= :stale)""",
            chosen=self._these_jobs(jobs),
        )
        return sorted(self._jobs[key] for (key,) in rows)

    def jobs(self, jobs: Iterable[JobId] | None = None) -> list[JobRecord]:
        rows = self._query(
            f"""SELECT job, streaming, owners, tags, code, gaps,
                (SELECT min(max(heard), :at) FROM runs WHERE job = p.job AND started <= :at)
            FROM periods p CROSS JOIN versions ON id = version
            WHERE job {CHOSEN} AND {BEGUN} ORDER BY since, until, digest""",
            chosen=self._these_jobs(jobs),
        )
        newest = {row[0]: row for row in rows}
        records = [
            JobRecord(
                self._jobs[job],
                bool(streaming),
                tuple(orjson.loads(owners)),
                tags_from([tags]),
                _source_code(code),
                _gaps(gaps),
                as_time(heard),
                stale=heard < self._times["stale"],
            )
            for job, streaming, owners, tags, code, gaps, heard in newest.values()
        ]
        return sorted(records, key=lambda record: record.id)

    def job_owners(self, jobs: Iterable[JobId]) -> dict[JobId, list[str]]:
        rows = self._query(
            f"""SELECT job, owners FROM periods CROSS JOIN versions ON id = version
            WHERE job {CHOSEN} AND {BEGUN} ORDER BY since, until, digest""",
            chosen=self._these_jobs(jobs),
        )
        return {self._jobs[job]: orjson.loads(owners) for job, owners in rows}

    def job(self, job: JobId) -> Job:
        """The newest version of a job that `job_ids` lists."""
        return self.version(self.newest_version(job))

    def newest_version(self, job: JobId) -> str:
        rows = self._query(
            f"""SELECT digest FROM periods JOIN versions ON id = version
            WHERE job = :job AND {BEGUN} ORDER BY since DESC, until DESC, digest DESC LIMIT 1""",
            job=self._job_keys[job],
        )
        return str(next(rows)[0])

    def version(self, version: str, *, with_datasets: bool = True) -> Job:
        """Its datasets, flows and columns are most of the work."""
        whole = "CAST(body AS TEXT)"
        part = f"json_remove({whole}, '$.inputs', '$.outputs', '$.job.facets.lineage')"
        query = f"SELECT {whole if with_datasets else part} FROM shapes WHERE digest = :digest"
        (shape,) = next(self._query(query, digest=bytes.fromhex(version)))
        return decode.job(orjson.loads(shape))

    def runs(self, jobs: Collection[JobId] | None = None, *, limit: int = -1) -> list[RunRecord]:
        """Newest first."""
        if jobs is None:
            return self._runs("true", limit)
        return self._runs(f"job {CHOSEN}", limit, chosen=self._these_jobs(jobs))

    def runs_under_way(self, jobs: Iterable[JobId] | None) -> list[RunRecord]:
        """Those not over by `since`. One that fell silent counts until its job's next run."""
        return self._runs(
            f"""job {CHOSEN} AND coalesce(ended, (
                SELECT min(started) FROM runs later
                WHERE later.job = runs.job AND later.started > runs.heard AND run_id NOT NULL
            ), :at) >= :since""",
            -1,
            chosen=self._these_jobs(jobs),
        )

    def runs_by_id(self, part: str, *, limit: int = -1) -> list[RunRecord]:
        return self._runs(
            "runs.id IN (SELECT id FROM runs WHERE instr(run_id, :part))", limit, part=part
        )

    def latest_runs(self, jobs: Iterable[JobId] | None = None) -> dict[JobId, RunRecord]:
        runs = self._runs(
            """runs.id IN (SELECT (
                SELECT id FROM runs WHERE job = value AND run_id NOT NULL AND started <= :at
                ORDER BY started DESC, run_id DESC LIMIT 1) FROM json_each(:chosen))""",
            -1,
            chosen=self._these_jobs(jobs),
        )
        return {run.job: run for run in runs}

    def _runs(self, condition: str, limit: int, **values: object) -> list[RunRecord]:
        rows = self._query(
            f"""SELECT run_id, job, started, iif(ended <= :at, ended, NULL), min(heard, :at),
                outcome, failure, digest, code
            FROM runs CROSS JOIN versions ON versions.id = version
            WHERE {condition} AND +run_id NOT NULL AND started <= :at
            ORDER BY started DESC, run_id DESC LIMIT :limit""",
            limit=limit,
            **values,
        )
        records = []
        for run, job, started, ended, heard, outcome, failure, version, code in rows:
            if ended is None:
                unknown = run in self.stored.forgotten_runs and heard < self._times["at"]
                outcome, failure = "UNKNOWN" if unknown else "RUNNING", None
            times = as_time(started), None if ended is None else as_time(ended), as_time(heard)
            records.append(
                RunRecord(
                    *(run, self._jobs[job], outcome, *times),
                    *(failure or None, version, _source_code(code)),
                )
            )
        return records

    def event(self, run: RunRecord) -> Event:
        """All that the events of a run say, as one event."""
        return Event(run.last_heard, self.version(run.version), self.stored.run(run.id), run.state)


def _gaps(text: str) -> tuple[Gap, ...]:
    return tuple(
        Gap(kind, message, operator, dataset and DatasetId(*dataset))
        for kind, message, operator, dataset in orjson.loads(text)
    )


def _source_code(text: str) -> SourceCode | None:
    return None if text == "null" else SourceCode(**orjson.loads(text))
