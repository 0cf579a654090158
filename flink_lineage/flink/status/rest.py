"""Flink's REST API."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any
from urllib.parse import quote

import requests

from flink_lineage.model.job import Operator
from flink_lineage.model.run import Progress, RecordCounts

_TIMEOUT = 10
_METRICS_PER_REQUEST = 40
_NOT_FLINK = "it does not answer like Flink's REST API"
_LOG_IN = ": set FLINK_LINEAGE_REST_TOKEN or FLINK_LINEAGE_REST_LOGIN, and give the URL"
_CAUSES = (
    (requests.exceptions.SSLError, "TLS failed: check https, and the certificates on both sides"),
    (requests.Timeout, "it gave no answer in time"),
    (requests.ConnectionError, "no connection: check the address, and that the cluster is up"),
    (
        (requests.exceptions.InvalidHeader, UnicodeEncodeError),
        "the token or login is not ASCII text",
    ),
    (ValueError, "that is no address like http://jobmanager:8081"),
)
_TASK_LOG = re.compile(r".*task(executor|manager).*\.(log|out)(\.\d+)?")


class ClusterError(Exception):
    """The cluster did not answer. That says nothing about its jobs."""


@dataclass(frozen=True)
class ClusterJob:
    id: str
    name: str
    status: str
    started: datetime
    ended: datetime | None


def _time(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, timezone.utc)


@contextlib.contextmanager
def _asking() -> Iterator[None]:
    try:
        yield
    except requests.HTTPError as error:
        status = error.response.status_code
        raise ClusterError(
            f"it answered {status}{_LOG_IN if status in {401, 403} else ''}"
        ) from error
    except requests.JSONDecodeError as error:
        raise ClusterError(_NOT_FLINK) from error
    except (requests.RequestException, UnicodeError) as error:
        # Their own messages can quote a login.
        causes = (cause for kind, cause in _CAUSES if isinstance(error, kind))
        raise ClusterError(next(causes, type(error).__name__)) from error


def logged_in(session: requests.Session) -> requests.Session:
    """Use it only for an address that the user gave, never for one that an event names."""
    if token := os.environ.get("FLINK_LINEAGE_REST_TOKEN"):
        session.headers["Authorization"] = f"Bearer {token.strip()}"
    elif user := os.environ.get("FLINK_LINEAGE_REST_LOGIN"):
        session.auth = user.partition(":")[::2]
    return session


class Cluster:
    def __init__(self, address: str, session: requests.Session | None = None) -> None:
        self._url = (address if "://" in address else f"http://{address}").rstrip("/")
        self.address = re.sub(r"(?<=://).*@", "", self._url)
        """Without any credentials."""
        self._session = session or requests.Session()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def _request(self, path: str, **options: Any) -> requests.Response:
        # Unless it is given `verify` again, requests prefers REQUESTS_CA_BUNDLE.
        return self._session.get(self._url + path, verify=self._session.verify, **options)

    def _get(self, path: str, **parameters: str) -> Any:
        """The answer, or None where Flink itself says that there is no such thing."""
        with _asking():
            response = self._request(path, params=parameters, timeout=_TIMEOUT)
            if response.status_code == 404 and "errors" in response.json():
                return None
            response.raise_for_status()
            return response.json()

    def _list(self, path: str, key: str) -> list[Any]:
        answer = self._get(path)
        if not isinstance(answer, dict) or key not in answer:
            raise ClusterError(_NOT_FLINK)
        return list(answer[key])

    def task_logs(self) -> Iterator[Iterator[bytes]]:
        """The logs of the TaskManagers that are up, rolled ones too, each in chunks."""
        for manager in self._list("/taskmanagers", "taskmanagers"):
            folder = f"/taskmanagers/{quote(manager['id'], safe='')}/logs"
            for log in (self._get(folder) or {}).get("logs", ()):
                if _TASK_LOG.fullmatch(log["name"]):
                    yield self._download(f"{folder}/{quote(log['name'], safe='')}")

    def _download(self, path: str) -> Iterator[bytes]:
        with _asking(), self._request(path, stream=True, timeout=6 * _TIMEOUT) as response:
            response.raise_for_status()
            yield from response.iter_content(2**20)

    def jobs(self) -> list[ClusterJob]:
        return [
            ClusterJob(
                job["jid"],
                job["name"],
                job["state"],
                _time(job["start-time"]),
                _time(job["end-time"]) if job["end-time"] > 0 else None,
            )
            for job in self._list("/jobs/overview", "jobs")
        ]

    def job_parameters(self, job_id: str) -> dict[str, str] | None:
        """None until the job has been initialised."""
        config = (self._get(f"/jobs/{job_id}/config") or {}).get("execution-config")
        return dict(config["user-config"]) if config else None

    def stack_trace(self, job_id: str) -> str:
        history = (self._get(f"/jobs/{job_id}/exceptions") or {}).get("exceptionHistory", {})
        return next((str(entry["stacktrace"]) for entry in history.get("entries", ())), "")

    def progress(self, job_id: str, operators: Sequence[Operator]) -> Progress:
        """Flink gathers metrics only once it is asked, so the first answer can lack them."""
        job = self._get(f"/jobs/{job_id}") or {}
        checkpoints = (self._get(f"/jobs/{job_id}/checkpoints") or {}).get("counts", {})
        restarts = self._get(f"/jobs/{job_id}/metrics", get="numRestarts") or []
        counts: dict[str, RecordCounts] = {}
        for vertex in job.get("vertices", ()):
            chained = [operator for operator in operators if operator.chain == vertex["id"]]
            counts |= self._counts(job_id, vertex["id"], chained)
        return Progress(
            status=job.get("state"),
            checkpoints_completed=checkpoints.get("completed"),
            checkpoints_failed=checkpoints.get("failed"),
            restarts=next((int(metric["value"]) for metric in restarts), None),
            counts=counts,
        )

    def _counts(
        self, job_id: str, vertex_id: str, operators: Sequence[Operator]
    ) -> dict[str, RecordCounts]:
        fused: dict[str, list[Operator]] = {}
        for operator in operators:
            scope = re.sub(r"[ .:,]", "_", (operator.metric_name or operator.name)[:80])
            fused.setdefault(scope, []).append(operator)
        # Flink keeps metrics by name, so two operators of one name cannot be told apart.
        fused = {s: group for s, group in fused.items() if len({o.flink_id for o in group}) == 1}
        names = [f"{scope}.numRecords{side}" for scope in fused for side in ("In", "Out")]
        totals: dict[str, int] = {}
        for start in range(0, len(names), _METRICS_PER_REQUEST):
            wanted = ",".join(names[start : start + _METRICS_PER_REQUEST])
            path = f"/jobs/{job_id}/vertices/{vertex_id}/subtasks/metrics"
            totals |= {m["id"]: int(m["sum"]) for m in self._get(path, get=wanted, agg="sum") or ()}

        counts = {}
        for scope, group in fused.items():
            for operator in group:
                # Flink counts what enters and leaves a fused node, and nothing inside it.
                enters = operator is group[0] and operator.kind != "source"
                leaves = operator is group[-1] and operator.kind != "sink"
                found = RecordCounts(
                    totals.get(f"{scope}.numRecordsIn") if enters else None,
                    totals.get(f"{scope}.numRecordsOut") if leaves else None,
                )
                if found != RecordCounts():
                    counts[operator.id] = found
        return counts
