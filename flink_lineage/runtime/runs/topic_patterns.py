"""Adds to a job the Kafka topics that its patterns match. Only their broker knows them."""

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from flink_lineage.connectors.registry import name_datasets
from flink_lineage.delivery.destination import Unavailable
from flink_lineage.model.dataset import DatasetId, Endpoint
from flink_lineage.model.job import Job
from flink_lineage.model.submission import Submission

_PROPERTY = "properties."
_T = TypeVar("_T")


class TopicPatterns:
    def __init__(self, submission: Submission, job: Job, aliases: Mapping[str, str]) -> None:
        self._job = job
        self._endpoints = {
            dataset: endpoint
            for node in submission.nodes
            for endpoint in node.reads
            if endpoint.connector == "kafka" and "topic-pattern" in endpoint.options
            for dataset in name_datasets(endpoint, job.id, aliases).ids
            if dataset.name == endpoint.options["topic-pattern"]
        }
        self._matches: dict[DatasetId, set[str]] = {}

    def __bool__(self) -> bool:
        return bool(self._endpoints)

    def look_up(self) -> Job:
        """Waits for the brokers. A topic stays once it has matched, since the job has read it."""
        for pattern, endpoint in self._endpoints.items():
            if (topics := _matching_topics(endpoint)) is not None:
                self._matches.setdefault(pattern, set()).update(topics)
        return with_topics(self._job, {p: sorted(topics) for p, topics in self._matches.items()})


def _matching_topics(endpoint: Endpoint) -> list[str] | None:
    """None where the broker will not tell us, or the pattern is one that only Java reads."""
    from flink_lineage.delivery.kafka import topics_on

    options, pattern = endpoint.options, endpoint.options["topic-pattern"]
    properties = {k.removeprefix(_PROPERTY): v for k, v in options.items() if _PROPERTY in k}
    if re.search(r"&&|\[[^]]*\[", pattern):  # operations on character classes
        return None
    with contextlib.suppress(re.error, Unavailable):
        return list(filter(re.compile(pattern).fullmatch, topics_on(properties)))
    return None


def with_topics(job: Job, matches: Mapping[DatasetId, Sequence[str]]) -> Job:
    """Each topic gets all that its pattern has. The pattern stays, for topics yet to come."""

    def stands_for(dataset: DatasetId) -> list[DatasetId]:
        return [dataset, *(dataset._replace(name=topic) for topic in matches.get(dataset, ()))]

    inputs = {dataset.id: dataset for dataset in job.inputs}
    for dataset in job.inputs:
        for topic in stands_for(dataset.id):
            inputs.setdefault(topic, replace(dataset, id=topic, matched_by=dataset.id.name))
    listed = "this is a pattern; the topics that match it so far are inputs too"
    return replace(
        job,
        inputs=tuple(inputs.values()),
        flows=_once(replace(f, source=s) for f in job.flows for s in stands_for(f.source)),
        columns=_once(replace(c, source=s) for c in job.columns for s in stands_for(c.source)),
        operators=tuple(
            replace(operator, reads=_once(s for read in operator.reads for s in stands_for(read)))
            for operator in job.operators
        ),
        gaps=tuple(
            replace(gap, message=listed)
            if gap.kind == "topic_pattern" and gap.dataset in matches
            else gap
            for gap in job.gaps
        ),
    )


def _once(items: Iterable[_T]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys(items))
