"""Spark's types, as Arrow takes them."""

import inspect
from typing import Any

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql.pandas.types import to_arrow_schema, to_arrow_type
from pyspark.sql.types import ArrayType, DataType, MapType, StringType, StructField, StructType

# Later releases of Spark 4 need a zone to convert a timestamp, and earlier ones take none.
_ZONE: dict[str, Any] = (
    {"timezone": "UTC"} if "timezone" in inspect.signature(to_arrow_type).parameters else {}
)


def has_arrow_type(kind: DataType) -> bool:
    """Whether Spark can hand a column of this type to Python. It cannot an interval of months."""
    try:
        to_arrow_type(kind, error_on_duplicated_field_names_in_struct=True, **_ZONE)
    except (PySparkException, ValueError):
        return False
    return True


def nullable(kind: DataType, *, for_arrow: bool = False) -> DataType:
    """`kind` with nulls allowed throughout. `for_arrow` gives one that casts to that and back."""

    def inner(kind: DataType) -> DataType:
        return nullable(kind, for_arrow=for_arrow)

    if isinstance(kind, ArrayType):
        return ArrayType(inner(kind.elementType))
    if isinstance(kind, MapType):
        return MapType(inner(kind.keyType), inner(kind.valueType))
    if isinstance(kind, StructType):
        names = [f"c{place}" for place in range(len(kind))] if for_arrow else kind.names
        fields = zip(names, kind.fields, strict=True)
        return StructType([StructField(name, inner(field.dataType)) for name, field in fields])
    return StringType() if for_arrow and not has_arrow_type(kind) else kind


def arrow_schema(schema: StructType) -> Any:
    """The Arrow schema in which Spark expects these columns."""
    return to_arrow_schema(schema, **_ZONE)


def in_zone(table: Any, zone: str) -> Any:
    """`table` with its timestamps in `zone`. Spark hands them over in UTC, or the session's."""

    def zoned(kind: Any) -> Any:
        if pa.types.is_list(kind):
            return pa.list_(kind.value_field.with_type(zoned(kind.value_type)))
        return pa.timestamp(kind.unit, zone) if getattr(kind, "tz", None) else kind

    return pa.table([cells.cast(zoned(cells.type)) for cells in table.columns], table.column_names)
