"""Names the record behind a trace, by hashing candidates: a span holds no key that can be read."""

import csv
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from flink_lineage.analysis.spans.span_index import SpanIndex
from flink_lineage.analysis.spans.span_totals import counts_of
from flink_lineage.span_format import keys
from flink_lineage.span_format.records import Span

MOST_MATCHES = 5


@dataclass(frozen=True)
class Match:
    number: int
    """Of the line, from 1."""
    line: str
    key: str | None
    """None where it is the very text that a function raised on."""


def match_lines(
    index: SpanIndex, secrets: Iterable[bytes], spans: Sequence[Span], lines: Iterable[str]
) -> dict[str, list[Match]]:
    """By trace, its first lines. A line is a JSON object, a row of a CSV file, or a key."""
    used = {span.secret for span in spans}
    secrets = [each for each in secrets if keys.secret_id(each) in used]
    traces = {span.trace for span in spans}
    texts = {span.text_digest: span.trace for span in spans if span.text_digest}
    names = {counts.key for counts in counts_of(index, {span.run for span in spans})}
    parsed = [[keys.parse_key(name) for name in each] for each in names]
    found = defaultdict[str, list[Match]](list)
    for number, (line, record) in enumerate(_records(lines), 1):
        own = {key for each in parsed if (key := _key(record, each))}
        candidates = own or filter(None, map(keys.key_text, [line.strip(), *record.values()]))
        hits: dict[str, str | None] = {}
        for key, secret in itertools.product(candidates, secrets):
            if (trace := keys.trace_id(secret, key)) in traces:
                hits[trace] = key
        for secret in secrets if texts else ():
            if (digest := keys.text_digest(secret, line)) in texts:
                hits.setdefault(texts[digest], None)
        for trace, its_key in hits.items():
            if len(found[trace]) < MOST_MATCHES:
                found[trace].append(Match(number, line, its_key))
    return dict(found)


def _records(lines: Iterable[str]) -> Iterator[tuple[str, dict[Any, Any]]]:
    """A row has its cells by position, and by the names in the first line."""
    header: list[str] = []
    delimiter = ","
    for line in (each.rstrip("\r\n") for each in lines):
        try:
            if line.lstrip().startswith("{"):
                yield line, msgspec.json.decode(line, type=dict)
                continue
            if not header:
                delimiter = max(",;\t|", key=line.count)
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
        except (ValueError, RecursionError, csv.Error):
            yield line, {}
            continue
        header = header or cells
        yield line, {**dict(enumerate(cells)), **dict(zip(header, cells, strict=False))}


def _key(record: Any, names: Iterable[Sequence[keys.Path]]) -> str | None:
    texts = (keys.key_text([_at(record, path) for path in paths]) for paths in names)
    return next(filter(None, texts), None)


def _at(value: Any, path: keys.Path) -> Any:
    try:
        for step in path:
            value = None if isinstance(value, str) else value[step]
    except (LookupError, TypeError):
        return None
    return value
