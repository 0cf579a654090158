"""An event's shape: what it says of a job and its datasets, apart from any one run."""

import re
from collections.abc import Iterable, Sequence

from flink_lineage.events import facets
from flink_lineage.events.facets import Json

# Facets that change with each run, such as statistics, would make each run a new version.
_LASTING = frozenset(
    {
        *(facets.OPERATORS, facets.GAPS, facets.DATASET),
        *("jobType", "sql", "sourceCodeLocation", "lineage"),
        *("schema", "columnLineage", "lifecycleStateChange", "symlinks"),
        *("ownership", "documentation", "tags"),
    }
)


def shape_of(document: Json) -> Json:
    if not document.get("job"):
        return {
            "producer": voice(document.get("producer")),
            "dataset": _lasting(document["dataset"]),
        }
    return {
        "job": _lasting(document["job"]),
        "inputs": [_lasting(entity) for entity in document.get("inputs") or ()],
        "outputs": [_lasting(entity) for entity in document.get("outputs") or ()],
    }


def voice(producer: str | None) -> str:
    """A producer without its version, so that its next release can take back what this one said."""
    return re.sub(r"\d[\w.]*", "", producer or "")


def merge(shapes: Sequence[Json]) -> Json:
    """What the events of one run, oldest first, say together.

    Some producers name the inputs at START, the outputs at COMPLETE, and nothing at FAIL.
    """
    telling = [shape for shape in shapes if shape["inputs"] or shape["outputs"]] or shapes
    return {
        "job": _merge_entities(shape["job"] for shape in telling)[0],
        "inputs": _merge_entities(entity for shape in telling for entity in shape["inputs"]),
        "outputs": _merge_entities(entity for shape in telling for entity in shape["outputs"]),
    }


def _merge_entities(entities: Iterable[Json]) -> list[Json]:
    """Each job or dataset once. A later facet replaces an earlier one whole."""
    merged: dict[tuple[str, str], Json] = {}
    for entity in entities:
        first = merged.setdefault((entity["namespace"], entity["name"]), {**entity, "facets": {}})
        first["facets"].update(entity["facets"])
    return list(merged.values())


def _lasting(entity: Json) -> Json:
    # Some producers put column lineage among the output facets.
    given = (entity.get("outputFacets") or {}) | (entity.get("facets") or {})
    kept = {name: facet for name, facet in given.items() if name in _LASTING and facet}
    return {"namespace": entity["namespace"], "name": entity["name"], "facets": kept}
