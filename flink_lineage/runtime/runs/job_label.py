"""The job parameter by which a cluster remembers a run, for whoever has no store to ask."""

import base64
import json
import zlib
from collections.abc import Mapping

from flink_lineage.events import trim
from flink_lineage.events.encode import to_text
from flink_lineage.events.facets import Json

PARAMETER = "flink-lineage.start-event"

_LIMIT = 8_000
_UNPACKED_LIMIT = 10_000_000


def _pack(document: Json) -> str:
    return base64.b64encode(zlib.compress(to_text(document).encode())).decode()


def label(start: Json) -> dict[str, str]:
    """The START event, already redacted, with as many facets as fit."""
    return {PARAMETER: _pack(trim.shed(start, _LIMIT, lambda document: len(_pack(document))))}


def read_label(parameters: Mapping[str, str]) -> Json | None:
    try:
        packed = base64.b64decode(parameters[PARAMETER])
        return dict(json.loads(zlib.decompressobj().decompress(packed, _UNPACKED_LIMIT)))
    except (KeyError, ValueError, TypeError, zlib.error):
        return None
