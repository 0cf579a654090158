"""The fields of a DataStream's records, where its type has any."""

from flink_lineage.flink.jvm.java import Java, has_method, plain, read_field, simple_class_name
from flink_lineage.model.dataset import Field

_SQL_TYPES = {
    "Boolean": "BOOLEAN",
    "Byte": "TINYINT",
    "Short": "SMALLINT",
    "Int": "INT",
    "Long": "BIGINT",
    "Float": "FLOAT",
    "Double": "DOUBLE",
    "BigDec": "DECIMAL",
    "BigInt": "DECIMAL",
    "Char": "CHAR",
    "String": "STRING",
    "BytePrimitiveArray": "BYTES",
    "SqlDate": "DATE",
    "LocalDate": "DATE",
    "SqlTime": "TIME",
    "LocalTime": "TIME",
    "SqlTimestamp": "TIMESTAMP",
    "LocalDateTime": "TIMESTAMP",
    "Instant": "TIMESTAMP_LTZ",
    "Row": "ROW",
    "Tuple": "ROW",
    "Map": "MAP",
    "List": "ARRAY",
}


def source_fields(j_source: Java, j_node: Java) -> tuple[Field, ...]:
    j_type = j_source.getProducedType() if has_method(j_source, "getProducedType") else None
    if j_type is not None and has_method(j_type, "getDataType"):
        return _row_fields(j_type.getDataType().getLogicalType())
    return serializer_fields(j_node.getTypeSerializerOut())


def serializer_fields(j_serializer: Java) -> tuple[Field, ...]:
    """A stream graph keeps serializers, not types."""
    if (j_type := read_field(j_serializer, "dataType")) is not None:
        return _row_fields(j_type.getLogicalType())
    j_parts = read_field(j_serializer, "fieldSerializers")
    if j_parts is None or simple_class_name(j_serializer) not in {
        "RowSerializer",
        "TupleSerializer",
    }:
        return ()
    j_names = read_field(j_serializer, "positionByName")
    names = [f"f{i}" for i in range(len(j_parts))] if j_names is None else list(plain(j_names))
    return tuple(
        Field(name, _sql_type(j_part), fields=serializer_fields(j_part))
        for name, j_part in zip(names, j_parts, strict=True)
    )


def _sql_type(j_serializer: Java) -> str | None:
    name = simple_class_name(j_serializer).removesuffix("Serializer")
    return _SQL_TYPES.get(name, "ARRAY" if name.endswith("Array") else None)


def _row_fields(j_type: Java) -> tuple[Field, ...]:
    if simple_class_name(j_type) != "RowType":
        return ()
    return tuple(
        Field(j.getName(), j.getType().asSummaryString(), fields=_row_fields(j.getType()))
        for j in j_type.getFields()
    )
