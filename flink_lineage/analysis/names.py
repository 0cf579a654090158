"""Finds what a person means by part of a name."""

import difflib
import heapq
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from flink_lineage.model.dataset import DatasetId
from flink_lineage.model.job import JobId

Named = TypeVar("Named", bound=DatasetId | JobId)

_SUGGESTIONS = 8


class NameNotFound(LookupError):
    """A name fits nothing, or several things. The message says what to try."""

    def __init__(
        self,
        problem: str,
        suggestions: Sequence[str] = (),
        *,
        ambiguous: bool = False,
        otherwise: str = "`flink-lineage list` shows what is recorded.",
    ):
        self.suggestions, self.ambiguous = tuple(suggestions), ambiguous
        shown = [*suggestions[:_SUGGESTIONS]]
        if len(suggestions) > len(shown):
            shown.append(f"and {len(suggestions) - len(shown):,} more")
        advice = " Did you mean:" if shown else f" {otherwise}"
        super().__init__("\n  ".join([f"{problem}.{advice}", *shown]))


def label(dataset: DatasetId) -> str:
    """A dataset's name for people. One that is named after its job goes by its label there."""
    per_job = dataset.is_job_local or dataset.namespace.startswith("unknown://")
    return dataset.name.rpartition("/")[2] if per_job else str(dataset)


def matches(text: str, candidates: Iterable[Named], *, partial: bool = True) -> list[Named]:
    """The best fits: the full name, else the name, else its last parts, else any part."""
    folded = text.casefold()
    found = {one: full for one in candidates if folded in (full := str(one)).casefold()}
    last_parts = re.compile(rf"[/.:]{re.escape(folded)}\Z")
    shared = [one for one in found if not getattr(one, "is_job_local", False)]
    tiers = (
        [one for one, full in found.items() if full == text],
        [one for one in found if one.name == text],
        [one for one in shared if last_parts.search(f"/{found[one].casefold()}")],
        (shared or list(found)) if partial else [],
    )
    return next((tier for tier in tiers if tier), [])


def resolve(
    text: str,
    candidates: Sequence[Named],
    kind: str,
    *,
    partial: bool = True,
    aliases: Mapping[Named, Named] | None = None,
) -> Named:
    """`aliases` are further names of the candidates."""
    found = matches(text, [*candidates, *(aliases or ())], partial=partial)
    if aliases:
        found = list(dict.fromkeys(aliases.get(one, one) for one in found))
    if len(found) > 1:
        problem = f"{text!r} fits more than one {kind}"
        raise NameNotFound(problem, [str(one) for one in found], ambiguous=True)
    if not found:
        names = {str(one): one.name for one in candidates}
        raise NameNotFound(f"no {kind} is named {text!r}", similar(text, names))
    return found[0]


def similar(text: str, names: Mapping[str, str]) -> list[str]:
    """The keys of `names` whose values look most like `text`."""
    folded = text.casefold()[-200:]
    pairs = {folded[start : start + 2] for start in range(len(folded) - 1)}

    def shared_pairs(key: str) -> int:
        return sum(map(names[key].casefold().__contains__, pairs))

    def likeness(key: str) -> float:
        name = names[key].casefold()
        parts = key.casefold(), name, *re.split(r"[/.]", name)
        return max(difflib.SequenceMatcher(None, folded, part).ratio() for part in parts)

    # difflib is too slow for a whole estate, so it ranks only the likeliest.
    scores = {key: likeness(key) for key in heapq.nlargest(100, names, key=shared_pairs)}
    return [key for key in heapq.nlargest(5, scores, key=scores.__getitem__) if scores[key] >= 0.6]
