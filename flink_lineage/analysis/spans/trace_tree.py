"""Joins the spans of one trace into trees. Nothing travels with a record, so links are inferred."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from flink_lineage.span_format.records import Span

_FIRINGS = {"timer", "window", "other_record"}


@dataclass
class Hop:
    span: Span
    wait_ms: float | None = None
    """From the end of the hop before. Between machines it includes their clocks' difference."""
    inferred: bool = False
    """It follows that hop by key, place and time alone: no id or digest confirms the link."""
    released_by: list[str] = field(default_factory=list)
    """The firings that it took part in. Each hangs under the last of its records."""
    next: list["Hop"] = field(default_factory=list)

    @property
    def ends_for_lack_of_key(self) -> bool:
        return not self.next and any(output.keyless for output in self.span.outputs)


def build_trees(spans: Iterable[Span]) -> list[Hop]:
    """One tree for each record that was first seen, and for each of its replays."""
    hops = [Hop(span) for span in sorted(spans, key=lambda span: (span.time, span.id))]
    linker, roots = _Linker(hops), []
    above: dict[str, str] = {}
    for hop in hops:
        if (parent := linker.parent(hop)) and _top(parent.span.id, above) != hop.span.id:
            above[hop.span.id] = parent.span.id
            parent.next.append(hop)
            hop.wait_ms = max(hop.span.time - parent.span.time - (parent.span.took_ms or 0), 0)
        else:
            roots.append(hop)
    return roots


def _top(span_id: str, above: dict[str, str]) -> str:
    """Its root so far. A link from there would close a ring, and hide all of it."""
    top = span_id
    while top in above:
        top = above[top]
    if top != span_id:
        above[span_id] = top
    return top


class _Linker:
    def __init__(self, hops: Sequence[Hop]) -> None:
        self._by_id = {hop.span.id: hop for hop in hops}
        self._at: dict[tuple[str, str], list[Hop]] = defaultdict(list)
        self._into: dict[str, list[Hop]] = defaultdict(list)
        self._first_seen: dict[str, float] = {}
        self._taken: Counter[tuple[str, str, str]] = Counter()
        for hop in hops:
            self._at[hop.span.run, hop.span.operator].append(hop)
            self._first_seen.setdefault(hop.span.run, hop.span.time)
            for dataset in {name for output in hop.span.outputs for name in output.to}:
                self._into[dataset].append(hop)

    def parent(self, hop: Hop) -> Hop | None:
        span = hop.span
        if span.parent:
            return self._by_id.get(span.parent)
        if span.trigger in _FIRINGS:
            return self._holder(hop)
        same_run = [each for operator in span.after for each in self._at[span.run, operator]]
        other_runs = [
            each
            for dataset in span.reads
            for each in reversed(self._into[dataset])
            if each.span.job != span.job
            and self._first_seen[each.span.run] < self._first_seen[span.run]
        ]
        return self._sender(hop, same_run + other_runs)

    def _holder(self, hop: Hop) -> Hop | None:
        span = hop.span
        earlier = [
            each
            for each in self._at[span.run, span.operator]
            if each.span.trigger == "record" and each.span.time <= span.time
        ]
        if released := [each for each in earlier if set(each.span.held_in) & set(span.releases)]:
            for each in released:
                each.released_by.append(span.id)
            return released[-1]
        hop.inferred = True
        return next((each for each in reversed(earlier) if each.span.outcome == "held"), None)

    def _sender(self, hop: Hop, candidates: list[Hop]) -> Hop | None:
        span = hop.span
        seen = span.input or (span.outputs[0] if span.trigger == "row" and span.outputs else None)
        digest = seen and seen.digest

        def made_it(each: Hop) -> bool:
            return any(output.digest == digest for output in each.span.outputs) and bool(digest)

        def rank(each: Hop) -> tuple[bool, bool, bool, float]:
            is_spent = self._taken[each.span.id, span.run, span.operator] >= each.span.emitted
            is_other_attempt = each.span.run == span.run and each.span.attempt != span.attempt
            # Records keep their order, so the first that is left is next; otherwise the nearest.
            distance = abs(span.time - each.span.time) if is_spent else 0
            return not made_it(each), is_other_attempt, is_spent, distance

        best = min((each for each in candidates if each.span.emitted), key=rank, default=None)
        if best:
            self._taken[best.span.id, span.run, span.operator] += 1
            hop.inferred = not made_it(best)
        return best
