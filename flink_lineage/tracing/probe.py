"""The state of one function's tracing in one subtask, and the way out for its spans."""

import contextlib
import functools
import os
import random
import traceback
import weakref
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from pyflink.datastream import OutputTag

from flink_lineage.guard import guarded
from flink_lineage.span_format.keys import secret_id, text_digest, trace_id
from flink_lineage.span_format.records import SPAN, VERSION
from flink_lineage.tracing.ledger import Budget, Ledger
from flink_lineage.tracing.lines import Json, opening, span_line, with_flag
from flink_lineage.tracing.metrics import Metrics
from flink_lineage.tracing.plan import Plan, Site
from flink_lineage.tracing.sampler import Sampler
from flink_lineage.tracing.snapshots import Describer
from flink_lineage.tracing.writer import Writer

_EARLY_RECORDS, _MOST_NAMED, _LONGEST_HASHED = 100_000, 50, 1_000_000

# Our own generator: the user may have seeded the shared one, or rely on its sequence.
_random = random.Random()
_samplers: weakref.WeakValueDictionary[str, Sampler] = weakref.WeakValueDictionary()
_links: weakref.WeakValueDictionary[Hashable, "Link"] = weakref.WeakValueDictionary()


def new_id() -> str:
    return f"{_random.getrandbits(64):016x}"


def by_chance(rate: float) -> bool:
    return _random.random() < rate


class Parcel(NamedTuple):
    """A span on its way down a fused chain, to leave it as a side output."""

    tag: str
    line: str

    def as_side_output(self) -> tuple[OutputTag, str]:
        return OutputTag(self.tag), self.line


class Link:
    """Between two fused functions. They run depth first, so one record crosses at a time."""

    def __init__(self) -> None:
        self.hop: Any = None
        """The span that is handing on its output, while it does."""


class Probe:
    def __init__(self, plan: Plan, site: Site) -> None:
        self.plan, self.site = plan, site
        self.sampler = _samplers.setdefault(plan.run, Sampler(plan))
        self.describer = Describer(plan)
        self.ledger, self.budget = Ledger(self._about_counts), Budget(plan.spans_per_second)
        self.metrics = Metrics(self.ledger, self._end_bundle)
        self.upstream, self.downstream = Link(), Link()
        self.starts_traces = plan.key is None and site.previous is None
        self.last_error: BaseException | None = None
        self._writer: Writer | None = None
        self._place: Json = {}
        self._opening = ""
        self._bundled = self._bundle_size = 0

    def open(self, context: Any) -> None:
        with guarded("start tracing"):
            if self.site.in_jvm:  # there, PyFlink 2's getters call Java methods that are gone
                info = context._runtime_context.getTaskInfo()
                self._join(info.getIndexOfThisSubtask(), info.getAttemptNumber())
            else:
                self._join(context.get_index_of_this_subtask(), context.get_attempt_number())
            if self.site.traced:
                self.metrics.register(context, self.site)

    def _join(self, subtask: int, attempt: int) -> None:
        plan, site = self.plan, self.site
        chain = plan.run, subtask, attempt
        self.upstream = _links.setdefault((chain, site.previous or object()), self.upstream)
        if not site.last:
            self.downstream = _links.setdefault((chain, site.operator["operator"]), self.downstream)
        self._place = {
            "job": plan.job,
            "run": plan.run,
            **site.operator,
            "subtask": subtask,
            "attempt": attempt,
            "secret": secret_id(plan.secret),
        }
        neighbours = {"after": site.after, "reads": site.reads}
        fixed = {SPAN: VERSION, **self._place, **{k: v for k, v in neighbours.items() if v}}
        self._opening = opening(fixed)
        self._writer = Writer.join(self.ledger, plan, site.sink, site.in_jvm)

    def _about_counts(self) -> Json:
        """The place, and what tells a reader why a key has no trace."""
        return self._place | self._sample | ({} if self.sampler.has_met_key else {"keyless": True})

    @functools.cached_property
    def _sample(self) -> Json:
        plan = self.plan
        told: Json = {"key": list(map(str, plan.key))} if isinstance(plan.key, tuple) else {}
        if len(plan.always) <= _MOST_NAMED:
            told |= {"rate": plan.rate, "always": sorted(map(self.trace_of, plan.always))}
        return {name: value for name, value in told.items() if value != []}

    def _end_bundle(self) -> None:
        """A busy job's bundles are all full, so one of another size may be its last."""
        size, self._bundled = self.ledger.records_in - self._bundled, self.ledger.records_in
        is_odd, self._bundle_size = size != self._bundle_size, size
        if self._writer and self.site.previous is None:
            self._writer.end_bundle(is_odd=is_odd, is_early=self._bundled <= _EARLY_RECORDS)

    def close(self) -> None:
        with guarded("finish tracing"):
            writer, self._writer = self._writer, None
            if writer:
                writer.leave(self.ledger)
            self.metrics.push()
            if self.plan.key is not None and self.ledger.records_in > 0:
                self.sampler.warn_if_keyless()

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        with guarded("trace a record", lambda _: self.ledger.miss(None)):
            yield

    def trace_of(self, key: str) -> str:
        return trace_id(self.plan.secret, key)

    def admits(self, key: str | None, trace: str | None = None) -> bool:
        """Whether the budget has room for a span. If not, its trace is marked incomplete."""
        if self.budget.admits(key or trace):
            return True
        if key and not trace and self.ledger.can_list:
            trace = self.trace_of(key)
        self.ledger.miss(trace, cut=True)
        return False

    def write(self, span: Json, *, dying: bool = False) -> object:
        """Gives what the function must emit for the span to reach its side output, if any."""
        line = span_line(self._opening, span, self.plan.max_span_bytes)
        if "took_ms" in span:
            self.ledger.timed_calls += 1
            self.ledger.timed_micros += span["took_ms"] * 1_000
        if self._writer:
            self._writer.put(line, self.ledger, span["trace"], dying=dying)
            if dying:
                self._writer.end_bundle(is_odd=True)
        if not self.site.side_output:
            return None
        parcel = Parcel(self.site.side_output, with_flag(line, "relayed"))
        return parcel.as_side_output() if self.site.tail else parcel

    def describe_failure(self, error: Exception, record: Any) -> Json:
        """What a `raised` span has beyond the others."""
        details: Json = {"outcome": "raised", "error": self._describe_error(error)}
        if type(record) is str and len(record) <= _LONGEST_HASHED:
            details["text_digest"] = text_digest(self.plan.secret, record)
        return details

    def _describe_error(self, error: Exception) -> Json:
        """Its type, and its innermost line in the function's own file."""
        described: Json = {"type": type(error).__name__}
        file = self.site.operator.get("file") or ""
        for frame, line in traceback.walk_tb(error.__traceback__):
            if os.path.basename(frame.f_code.co_filename) == os.path.basename(file):
                described |= {"file": file, "line": line}
        if message := self.describer.message(error):
            described["message"] = message
        return described
