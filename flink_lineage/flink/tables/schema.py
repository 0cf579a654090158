"""Reads a table's columns, in two calls however many there are."""

import functools
import re

from flink_lineage.flink.jvm.fields import FieldCopier
from flink_lineage.flink.jvm.java import Java, class_object, java_class
from flink_lineage.model.dataset import Field

_NAME = r"`(?:[^`]|``)*`"
# Flink's summary marks time attributes, and nested fields that have a comment.
_REMARK = re.compile(rf"({_NAME}|, '\.\.\.')| \*(?:ROW|PROC)TIME\*| '\.\.\.'")
_TOKEN = re.compile(rf"{_NAME}|[<>(),]")


def read_schema(j_schema: Java) -> tuple[Field, ...]:
    """The physical and metadata columns of a `ResolvedSchema`. Computed ones are stored nowhere."""
    return tuple(
        _field(column["name"], _REMARK.sub(r"\1", column["dataType"]), column["comment"])
        for column in copier()(j_schema.getColumns())
        if "expression" not in column
    )


def metadata_types(j_schema: Java) -> Java:
    """A Java map from the key of each metadata column to its `DataType`."""
    j_types, j_columns = java_class("java.util.LinkedHashMap")(), j_schema.getColumns()
    for place, column in enumerate(copier()(j_columns)):
        if "metadataKey" in column:
            j_types.put(column["metadataKey"] or column["name"], j_columns.get(place).getDataType())
    return j_types


@functools.cache
def copier() -> FieldCopier:
    return FieldCopier(
        as_text=[class_object("org.apache.flink.table.types.DataType")],
        as_none=[class_object("org.apache.flink.table.expressions.Expression")],
    )


def _field(name: str, type_text: str, comment: str | None = None) -> Field:
    return Field(name, type_text, comment, _nested_fields(type_text))


def _nested_fields(type_text: str) -> tuple[Field, ...]:
    """The fields of a row, or of the rows that are a collection's elements or a map's values."""
    fields: list[Field] = []
    depth = field_depth = 0
    name: re.Match[str] | None = None
    for token in _TOKEN.finditer(type_text):
        if name and depth == field_depth and token[0] in ",>":
            own_type = type_text[name.end() : token.start()].strip()
            fields.append(_field(name[0][1:-1].replace("``", "`"), own_type))
            name = None
        elif not name and token[0] == ",":  # what came before was a map's key
            fields.clear()
        elif not name and token[0].startswith("`"):
            name, field_depth = token, depth
        depth += (token[0] in "<(") - (token[0] in ">)")
    return tuple(fields)
