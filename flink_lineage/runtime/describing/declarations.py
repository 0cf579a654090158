"""What the user says that no plan shows."""

import json
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from flink_lineage.connectors.addresses import Address, parse_address
from flink_lineage.connectors.hosts import aliased
from flink_lineage.events.redact import scrub
from flink_lineage.model.dataset import Annotations, Dataset, DatasetId, Tag

Tags = str | Iterable[str] | Mapping[str, str]


@dataclass(eq=False)
class Declaration:
    inputs: tuple[DatasetId, ...]
    outputs: tuple[DatasetId, ...]
    annotations: Annotations
    dataset: Address | None = None
    """The dataset that the annotations are about; None for the job."""
    environment: Any = None
    """The Java environment whose jobs it is about; None for all."""
    stream: Hashable = None
    """The key of the operator that it is about."""
    used: bool = False

    def describes(self, dataset: Dataset, aliases: Mapping[str, str]) -> bool:
        if self.dataset is None:
            return False
        if isinstance(self.dataset, str) and "://" not in self.dataset:
            names = [name for table in dataset.tables for name in _endings(table)]
            if self.dataset in (*names, *_endings(dataset.id.name)):
                return True
        return aliased(parse_address(self.dataset), aliases) == dataset.id

    def __str__(self) -> str:
        if self.dataset is not None:
            return f"the dataset {scrub(str(self.dataset)).partition('?')[0]!r}"
        return "a stream" if self.stream is not None else "an environment"


declarations: list[Declaration] = []


def _endings(name: str) -> list[str]:
    """`a.b.c`, `b.c` and `c`; of a path, the whole and its last part."""
    parts = name.split(".")
    dotted = [".".join(parts[start:]) for start in range(len(parts))]
    return [name, name.rpartition("/")[2]] if "/" in name else dotted


def addresses(given: Address | Iterable[Address]) -> tuple[DatasetId, ...]:
    """A tuple of two is a `(namespace, name)` pair, unless its second part is an address too."""
    is_pair = isinstance(given, tuple) and len(given) == 2 and _is_pair(*given)
    many = (
        [given] if is_pair or not isinstance(given, Iterable) or isinstance(given, str) else given
    )
    return tuple(parse_address(address) for address in many)  # type: ignore[arg-type]


def _is_pair(namespace: object, name: object) -> bool:
    if not (isinstance(namespace, str) and isinstance(name, str)):
        return False
    return (
        "://" not in name
        and "/" not in namespace.rpartition("://")[2]
        and "." not in namespace.partition(":")[0]
    )


def annotations(
    owners: str | Iterable[str],
    description: str | None,
    tags: Tags,
    column_tags: Mapping[str, Tags] | None,
    facets: Mapping[str, Mapping[str, Any]] | None,
) -> Annotations:
    if description is not None and not isinstance(description, str):
        raise TypeError("description must be text")
    on_columns = [
        tag for column, given in (column_tags or {}).items() for tag in _tags(given, column)
    ]
    try:
        copied = {
            name: dict(body)
            for name, body in json.loads(json.dumps(facets or {}, allow_nan=False)).items()
        }
    except (TypeError, ValueError, AttributeError):
        raise TypeError("facets must map each name to a dict of JSON values") from None
    return Annotations(_texts(owners, "owners"), description, (*_tags(tags), *on_columns), copied)


def _texts(given: str | Iterable[str], what: str) -> tuple[str, ...]:
    texts = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not all(isinstance(text, str) and text for text in texts):
        raise TypeError(f"{what} must be text, or a list of texts")
    return texts


def _tags(given: Tags, column: str | None = None) -> list[Tag]:
    values = given if isinstance(given, Mapping) else {}
    texts = {key: values.get(key, True) for key in _texts(given, "tags")}
    return [
        Tag(k, str(v).lower() if isinstance(v, bool) else str(v), column) for k, v in texts.items()
    ]
