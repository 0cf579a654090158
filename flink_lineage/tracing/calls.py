"""Follows one call of a function that a sampled record takes part in, and writes its spans.

A record with a key is in that key's trace. One without is in the trace of the record that it came
from. So one call can have several spans: one for its input, and one for each other sampled key
that comes out of it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from time import perf_counter
from typing import Any

from flink_lineage.guard import warn_once
from flink_lineage.span_format.records import Outcome, Trigger
from flink_lineage.tracing.key_readers import split
from flink_lineage.tracing.ledger import now_ms
from flink_lineage.tracing.lines import Json
from flink_lineage.tracing.probe import Probe, by_chance, new_id
from flink_lineage.tracing.sampler import PASSED
from flink_lineage.tracing.snapshots import Snapshot, snapshot

_MOST_OUTPUTS = 8
_NO_TIMESTAMP = -(2**63)

NO_RECORD: Any = object()


class Hop:
    """A span in the making."""

    def __init__(self, call: "Call", key: str | None, trace: str, parent: "Hop | None") -> None:
        self.call, self.key, self.trace, self.parent = call, key, trace, parent
        self.id = new_id()
        self.input: Snapshot | None = None
        self.details: Json = {}
        self.outputs: list[Json] = []
        self.emitted = self.to_side = 0
        self.handed: tuple[Any, Snapshot | None] = NO_RECORD, None
        """Its latest output, so that the next function need not copy it again."""

    def take(self, record: Any) -> None:
        probe = self.call.probe
        handed, copy = self.parent.handed if self.parent else (NO_RECORD, None)
        self.input = copy if copy and handed is record and probe.site.adjacent else snapshot(record)
        self.details["input"] = probe.describer.shape(self.input, with_digest=not self.parent)

    def add(self, record: Any, tag: str | None, key: str | None) -> None:
        self.emitted += 1
        self.to_side += tag is not None
        self.handed = NO_RECORD, None
        if len(self.outputs) >= _MOST_OUTPUTS:
            return
        probe, copy = self.call.probe, snapshot(record)
        self.handed = record, copy
        output = probe.describer.shape(copy, with_digest=probe.site.last)
        if self.input:
            output |= probe.describer.changes(self.input, copy)
        if tag is not None:
            output["side_output"] = tag
        if key is None and not self.call.by_timestamp:
            output["keyless"] = True
        elif key is not None and key != self.key:
            output["trace"] = probe.trace_of(key)
        if datasets := probe.site.writes.get(tag):
            output["to"] = datasets
        self.outputs.append(output)

    def span(self, silence: Outcome) -> Json:
        call = self.call
        emitted = "side_output" if self.to_side == self.emitted else "emitted"
        span = {"id": self.id, "trace": self.trace, "time": call.time}
        span["outcome"] = emitted if self.emitted else silence
        if self.parent:
            span["parent"] = self.parent.id
        if call.timed:
            span["took_ms"] = round(call.took * 1_000, 4)
        if self.emitted:
            span |= {"emitted": self.emitted, "outputs": self.outputs}
        return span | self.details


class Call:
    """`key` is the sampler's verdict on `record`. A timer or a window has no record."""

    def __init__(
        self, probe: Probe, record: Any, key: str | None, trigger: Trigger = "record"
    ) -> None:
        self.probe, self.record, self.key, self.trigger = probe, record, key, trigger
        self.own: Hop | None = None
        self.by_timestamp = self.timed = False
        self.one_to_one = False
        """Its output is its input changed, whatever key that then has."""
        self.shared: Json = {} if trigger == "record" else {"trigger": trigger}
        """What all of its spans say."""
        self.time, self.took, self._resumed = now_ms(), 0.0, 0.0
        self._hops: dict[str | None, Hop | None] = {}

    @classmethod
    def of_record(cls, probe: Probe, record: Any, key: str | None, context: Any) -> "Call | None":
        """For a record that is sampled or has no key. None where it is not followed."""
        with probe.guard():
            parent, call = probe.upstream.hop, cls(probe, record, key)
            if not key and parent:
                call.by_timestamp = parent.call.by_timestamp
                call._open(parent.key, parent.trace, parent)
            elif key or (key := call._stand_in_key(context)):
                call._open(key, parent.trace if parent and parent.key == key else None, parent)
            else:
                return None
            if call.own:
                call.own.take(record)
            call.timed, call._resumed = True, perf_counter()
            return call
        return None

    @classmethod
    def of_firing(cls, probe: Probe, trigger: Trigger, releases: Sequence[str]) -> "Call":
        """For a timer or a window that holds sampled records."""
        call = cls(probe, NO_RECORD, None, trigger)
        call.shared["releases"] = list(releases)
        if probe.budget.admits(None):
            call.own = call._hops[None] = Hop(call, None, new_id(), None)
            call.own.details["shared"] = True
        else:
            probe.ledger.miss(None, cut=True)
        call.timed, call._resumed = True, perf_counter()
        return call

    def _stand_in_key(self, context: Any) -> str | None:
        """Where the user named no key: a timestamp is the same in every operator."""
        probe = self.probe
        if not probe.starts_traces:
            return None
        timestamp = context.timestamp() if context else None
        if timestamp is None or timestamp == _NO_TIMESTAMP:
            return new_id() if by_chance(probe.plan.rate) else None
        self.by_timestamp = True
        return f"{probe.plan.run}@{timestamp}" if probe.sampler.is_sampled(f"{timestamp}") else None

    def _open(self, key: str | None, trace: str | None, parent: Hop | None) -> None:
        self.own = self._hops[key] = self._hop(key, trace, parent)

    def _hop(self, key: str | None, trace: str | None, parent: Hop | None) -> Hop | None:
        if not self.probe.admits(key, trace):
            return None
        return Hop(self, key, trace or self.probe.trace_of(key or ""), parent)

    def pause(self) -> None:
        if self._resumed:
            self.took, self._resumed = self.took + perf_counter() - self._resumed, 0.0

    def emit(self, output: Any) -> None:
        """Note an output, which the next fused function is about to be given."""
        self.pause()
        with self.probe.guard():
            tag, record = split(output)
            key = self.probe.sampler.key(record)
            if hop := self.own:
                hop.add(record, tag, key)
            if key and not (hop and hop.key == key) and (other := self._other(key)):
                other.add(record, tag, key)
                hop = other
            self.probe.downstream.hop = hop

    def _other(self, key: str) -> Hop | None:
        """The span of a key that came out of the function without having gone in."""
        if key not in self._hops:
            if (self.one_to_one and self.key) or not self.probe.sampler.is_sampled(key):
                return None
            is_source = self.key is None and self.record is not NO_RECORD
            parent = self.own.parent if self.own and is_source else None
            hop = self._hops[key] = self._hop(key, None, parent)
            if hop and is_source:
                self._show_source(hop)
            elif hop and self.record is not NO_RECORD:
                hop.details["trigger"] = "other_record"
        return self._hops[key]

    def _show_source(self, hop: Hop) -> None:
        if self.own and self.own.input:
            hop.input, hop.details["input"] = self.own.input, self.own.details["input"]
        elif isinstance(self.record, str | bytes | int | float):  # no call can have changed it
            hop.take(self.record)

    def hand_on(self, output: Any) -> Iterator[Any]:
        self.emit(output)
        try:
            yield output
        except GeneratorExit:  # something further on has failed
            self.finish("emitted")
            raise
        self.probe.downstream.hop, self._resumed = None, perf_counter()

    def finish(self, silence: Outcome, *, dying: bool = False) -> list[object]:
        """Write its spans, once. `silence` is what it means here to have emitted nothing."""
        self.pause()
        hops, self._hops, parcels = self._hops, {}, []
        for hop in filter(None, hops.values()):
            with self.probe.guard():
                if parcel := self.probe.write(hop.span(silence) | self.shared, dying=dying):
                    parcels.append(parcel)
        return parcels

    def fail(self, error: Exception, *, dying: bool = True) -> None:
        """Write a span for the record that made the function raise, sampled or not."""
        probe = self.probe
        self.pause()
        if error is probe.last_error:  # on its way out through a window's operator
            self.finish("held", dying=True)
            return
        probe.last_error = error
        probe.ledger.failed += 1
        with probe.guard():
            key = None if self.record is NO_RECORD else probe.sampler.key(self.record)
            if not self.own and (dying or probe.admits(key)):
                self._open_unsampled(key)
            if self.own:
                self.own.details |= probe.describe_failure(error, self.record)
                is_latest = self.record is not NO_RECORD and probe.site.operator["kind"] != "async"
                if is_latest and probe.ledger.records_in:
                    self.own.details["number"] = probe.ledger.records_in
            self.finish("raised", dying=dying)
            if self.own and dying:
                name, trace = probe.site.operator["name"], self.own.trace[:12]
                command = f"flink-lineage trace show {trace}"
                warn_once(f"{name} raised; `{command}` says more", cause=probe.plan.run)
            # The spans that led here are still open, and their functions will never resume.
            hop = probe.upstream.hop
            while hop:
                hop.call.finish("emitted", dying=dying)
                hop = hop.call.probe.upstream.hop

    def _open_unsampled(self, key: str | None) -> None:
        parent = self.probe.upstream.hop
        trace = self.probe.trace_of(key) if key else parent.trace if parent else new_id()
        self.own = self._hops[new_id()] = Hop(self, key, trace, parent)
        if self.record is not NO_RECORD:
            with self.probe.guard():
                self.own.take(self.record)


def fail_unfollowed(probe: Probe, record: Any, error: Exception) -> None:
    Call(probe, record, PASSED).fail(error)


def outputs(
    probe: Probe,
    function: Callable[..., Iterable[Any]],
    arguments: Sequence[Any],
    silence: Outcome,
    call: Call | None,
    key: str | None = None,
    trigger: Trigger = "record",
) -> Iterator[Any]:
    """Run a function that emits any number of records. `call` is None until one is sampled."""
    ledger, choose, silent = probe.ledger, probe.sampler.choose, True
    record = arguments[0] if trigger == "record" else NO_RECORD
    try:
        for output in function(*arguments):
            ledger.records_out += 1
            silent = False
            if call is None and not choose(output):
                yield output
                continue
            call = call or Call(probe, record, key, trigger)
            yield from call.hand_on(output)
    except Exception as error:
        (call or Call(probe, record, key, trigger)).fail(error)
        raise
    if silent and trigger == "record":
        ledger.count_silent(silence)
    if call:
        yield from call.finish(silence)
