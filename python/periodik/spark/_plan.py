"""What the driver settles once, so that every task reads its share of the table alike."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import DateType, TimestampNTZType, TimestampType

from .. import _native
from .._errors import UsageError, tell

# Inference reads this many rows, or a few where each may hold a whole series.
_SAMPLE_ROWS = 50_000
_SAMPLE_ROWS_OF_LISTS = 100

_CLOCKS = (TimestampType, TimestampNTZType, DateType)
_ROLES = ("id", "time", "value")


@dataclass(frozen=True)
class Plan:
    """The columns that hold the series, and options that leave nothing to infer."""

    series: DataFrame
    """The id, time and value columns, in that order."""
    options: dict[str, Any]
    zone: str
    """The zone that timestamps are read in."""

    @classmethod
    def make(cls, frame: DataFrame, given: dict[str, Any]) -> Plan:
        """Completes the options `given`, from the first rows if the schema is not enough."""
        if not isinstance(frame, DataFrame):
            raise TypeError(f"expected a Spark DataFrame, not {type(frame).__name__}")
        text, remarks = _native.layout(_native.Table.from_arrow(_sample(frame, given)), given)
        found = json.loads(text)
        names = [name for role in _ROLES for name in found[role]]
        # The first rows may hold one series, or one value of a second id, and so hide an id.
        if "id" not in given and (len(found["value"]) > 1 or set(names) != set(frame.columns)):
            raise UsageError(
                "name the columns that tell series apart with id, or set no_id, since a Spark "
                f"table's first rows may not show them; the columns are {', '.join(frame.columns)}"
            )
        if not found["time"] and not found["has_lists"]:
            raise UsageError("Spark keeps rows in no order, so name a time column with time")
        tell(remarks, depth=2)

        options = given | {role: found[role] for role in _ROLES}
        if found["period_unit"] == "time":
            found["time_unit"] = "none"
        options |= {name: found[name] for name in ("time_unit", "date_format") if found[name]}
        series = frame.select([sql.col(quoted(name, frame)).alias(name) for name in names])
        plan = cls(series, options, given.get("tz") or _session_zone(frame))
        if any(isinstance(_field(series, name), TimestampType) for name in found["time"]):
            # A zone that only Java knows is refused here, and not in every task.
            _native.layout(plan.no_rows(), {**options, "tz": plan.zone})
        return plan

    @property
    def names(self) -> list[str]:
        """The names of the columns of `series`."""
        return self.series.columns

    def no_rows(self, unused: Sequence[str] = ()) -> _native.Table:
        """An empty table with the columns of `series`, and then the `unused` ones."""
        fields = [*self.series.limit(0).toArrow().schema, *[(name, pa.null()) for name in unused]]
        return _native.Table.from_arrow(pa.schema(fields).empty_table())


def quoted(name: str, frame: DataFrame) -> str:
    """How Spark spells a column of `frame`, or the field of a struct such as `tags.host`."""
    parts = [name] if name in frame.columns else name.split(".")
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def _field(frame: DataFrame, name: str) -> object:
    return frame.schema[name].dataType if name in frame.columns else None


def _sample(frame: DataFrame, given: dict[str, Any]) -> Any:
    is_named = "id" in given and "time" in given and ("value" in given or given.get("events"))
    if is_named and all(isinstance(_field(frame, name), _CLOCKS) for name in given["time"]):
        return frame.limit(0).toArrow()
    clocks = [field for field in frame.schema if isinstance(field.dataType, _CLOCKS)]
    has_lists = not clocks and any(kind.startswith("array") for _, kind in frame.dtypes)
    return frame.limit(_SAMPLE_ROWS_OF_LISTS if has_lists else _SAMPLE_ROWS).toArrow()


def _session_zone(frame: DataFrame) -> str:
    zone = frame.sparkSession.conf.get("spark.sql.session.timeZone") or "UTC"
    # Java also writes an offset as GMT+8 or UTC+08:00.
    offset = re.fullmatch(r"(?:GMT|UTC|UT)?([+-])(\d\d?):?(\d\d)?", zone)
    return f"{offset[1]}{offset[2]:0>2}:{offset[3] or '00'}" if offset else zone
