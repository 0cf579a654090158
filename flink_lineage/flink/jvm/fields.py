"""Copies a whole graph of Java objects in one call, field by field, through Flink's Jackson."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from flink_lineage.flink.jvm.java import Java, array, class_object, java_class

_JACKSON = "org.apache.flink.shaded.jackson2.com.fasterxml.jackson"


class FieldCopier:
    """Objects become dicts of their fields, private ones included.

    The copy stops at instances of the classes `as_text`, which become their `toString()`, and
    of the classes `as_none`. A subclass's own entry outranks that of its ancestor. `without` gives
    classes, each with the fields to leave out of it.
    """

    def __init__(
        self,
        as_text: Iterable[Java],
        as_none: Iterable[Java],
        without: Iterable[tuple[Java, Sequence[str]]] = (),
    ) -> None:
        j_module = java_class(f"{_JACKSON}.databind.module.SimpleModule")()
        for classes, serializer in (as_text, "ToString"), (as_none, "Null"):
            j_serializer = java_class(
                f"{_JACKSON}.databind.ser.std.{serializer}Serializer"
            ).instance
            for j_class in classes:
                j_module.addSerializer(j_class, j_serializer)
        j_mapper = java_class(f"{_JACKSON}.databind.ObjectMapper")()
        j_mapper.registerModule(j_module)
        accessor = java_class(f"{_JACKSON}.annotation.PropertyAccessor")
        visibility = java_class(f"{_JACKSON}.annotation.JsonAutoDetect$Visibility")
        j_mapper.setVisibility(accessor.ALL, visibility.NONE)
        j_mapper.setVisibility(accessor.FIELD, visibility.ANY)
        # Calcite's pairs are map entries, whose key Jackson would otherwise turn into text.
        j_mapper.configOverride(class_object("java.util.Map$Entry")).setFormat(
            java_class(f"{_JACKSON}.annotation.JsonFormat$Value").forShape(
                java_class(f"{_JACKSON}.annotation.JsonFormat$Shape").OBJECT
            )
        )
        ignorals = java_class(f"{_JACKSON}.annotation.JsonIgnoreProperties$Value")
        for j_class, names in without:
            j_ignored = ignorals.forIgnoredProperties(array("java.lang.String", *names))
            j_mapper.configOverride(j_class).setIgnorals(j_ignored)
        self._write = j_mapper.writeValueAsString

    def __call__(self, j_value: Java) -> Any:
        return json.loads(self._write(j_value))
