"""What the driver settles once, so that every task reads its share of the table alike."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import DateType, TimestampNTZType, TimestampType

from .. import _native
from .._errors import PeriodikError, UsageError, tell
from ._types import has_arrow_type, in_zone

# Inference reads this many rows, or a few where each may hold a whole series.
_SAMPLE_ROWS = 50_000
_SAMPLE_ROWS_OF_LISTS = 100

_CLOCKS = (TimestampType, TimestampNTZType, DateType)
_OF_TIMES = ("time", "time_unit", "date_format", "tz", "since", "until", "reading")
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
    def make(cls, frame: DataFrame, given: dict[str, Any], depth: int = 1) -> Plan:
        """Completes the options `given`, from a sample of the rows if the schema is not enough.

        The user's code is `depth` calls above the caller.
        """
        if not isinstance(frame, DataFrame):
            raise TypeError(f"expected a Spark DataFrame, not {type(frame).__name__}")
        found, remarks = _columns(_readable(frame, given), given)
        names = [name for role in _ROLES for name in found[role]]
        # The first rows may hold one series, or one value of a second id, and so hide an id.
        if "id" not in given and (len(found["value"]) > 1 or set(names) != set(frame.columns)):
            raise UsageError(
                "name the columns that tell series apart with id, or set no_id, since a Spark "
                f"table's first rows may not show them; the columns are {', '.join(frame.columns)}"
            )
        if not found["time"] and not found["has_lists"]:
            raise UsageError("Spark keeps rows in no order, so name a time column with time")

        options = given | {role: found[role] for role in _ROLES}
        series = frame.select([selected(name, frame) for name in names])
        plan = cls(series, options, given.get("tz") or _session_zone(frame))
        if any(isinstance(_type(series, name), TimestampType) for name in found["time"]):
            # A zone that only Java knows is refused here, and not in every task.
            _native.layout(plan.no_rows(), {**options, "tz": plan.zone})
        settled, more = plan._settle(has_time_unit=found["time_unit"] is not None)
        tell(dict.fromkeys([*remarks, *more]), depth=depth + 1)
        return cls(series, options | {"reading": settled["reading"]}, plan.zone)

    @property
    def names(self) -> list[str]:
        """The names of the columns of `series`."""
        return self.series.columns

    def no_rows(self, unused: Sequence[str] = ()) -> _native.Table:
        """An empty table with the columns of `series`, and then the `unused` ones."""
        fields = [*self.series.limit(0).toArrow().schema, *[(name, pa.null()) for name in unused]]
        return _native.Table.from_arrow(pa.schema(fields).empty_table())

    def latest(self) -> str | None:
        """The latest time that has a value, which no task can tell from its own share."""
        series, times, values = self.series, self.options["time"], self.options["value"]
        kinds = [dict(series.dtypes)[name] for name in times]
        if not times or any(kind.startswith("array") for kind in kinds):
            return None
        known = [sql.col(quoted(name, series)).isNotNull() for name in values]
        rows = series.where(reduce(or_, known)) if known else series
        rows = rows.select([selected(name, series) for name in times]).distinct()
        # Text has no order until it is read. Of other times, enough are kept to tell the strays.
        if len(kinds) == 1 and "string" not in kinds[0] and "until" not in self.options:
            rows = rows.orderBy(sql.col(quoted(times[0], rows)).desc()).limit(_SAMPLE_ROWS)
        options = {name: given for name, given in self.options.items() if name in _OF_TIMES}
        table = _native.Table.from_arrow(in_zone(rows.toArrow(), self.zone))
        return _native.latest(table, options | {"id": [], "events": True})

    def _settle(self, has_time_unit: bool) -> tuple[dict[str, Any], list[str]]:
        """How the times are spelled, and whether text is numbers or states."""
        series, options = self.series, self.options
        kinds = dict(series.dtypes)
        has_text = any("string" in kinds[name] for name in [*options["time"], *options["value"]])
        has_clocks = _are_clocks(series, options["time"])
        size = _sample_size(series) if has_text or not has_clocks else 0
        first = in_zone(series.limit(size).toArrow(), self.zone).combine_chunks()
        is_spelled = has_text or not (has_clocks or has_time_unit)
        if is_spelled and first.num_rows == size:
            # The first rows may be those of one odd series, or of days that could be months.
            shuffled = series.orderBy(sql.xxhash64(*(selected(n, series) for n in self.names)))
            others = in_zone(shuffled.limit(size).toArrow(), self.zone).combine_chunks()
            # Rows that are in both, or in no order, can make a time look as if it went round.
            with suppress(PeriodikError):
                return _layout(pa.concat_tables([first, others]), options)
        return _layout(first, options)


def quoted(name: str, frame: DataFrame) -> str:
    """How Spark spells a column of `frame`, or the field of a struct such as `tags.host`."""
    parts = [name] if name in frame.columns else name.split(".")
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def selected(name: str, frame: DataFrame) -> Column:
    """That column or field, under its whole name."""
    return sql.col(quoted(name, frame)).alias(name)


def _layout(rows: Any, options: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    text, remarks = _native.layout(_native.Table.from_arrow(rows), options)
    return json.loads(text), remarks


def _columns(frame: DataFrame, given: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Which columns are the ids, the time and the values."""
    is_named = "id" in given and "time" in given and ("value" in given or given.get("events"))
    if is_named and _are_clocks(frame, given["time"]):
        return _layout(frame.limit(0).toArrow(), given)
    first = frame.limit(_sample_size(frame)).toArrow()
    try:
        return _layout(first, given)
    except PeriodikError:
        # What these rows cannot settle, others may.
        if is_named:
            with suppress(PeriodikError):
                return _layout(first.slice(0, 0), given)[0] | {"time_unit": None}, []
        raise


def _readable(frame: DataFrame, given: dict[str, Any]) -> DataFrame:
    """`frame` without the columns that Arrow has no type for, but with their named fields."""
    odd = {field.name for field in frame.schema if not has_arrow_type(field.dataType)}
    if not odd:
        return frame
    named = [name for role in _ROLES for name in given.get(role, [])]
    fields = [name for name in named if name in odd or name.split(".")[0] in odd]
    kept = [name for name in frame.columns if name not in odd]
    readable = frame.select([selected(name, frame) for name in [*kept, *fields]])
    for field in readable.schema:
        if not has_arrow_type(field.dataType):
            raise UsageError(
                f"column `{field.name}` holds {field.dataType.simpleString()}, which Spark cannot "
                "hand to Python; cast it to a number, a timestamp or text"
            )
    return readable


def _type(frame: DataFrame, name: str) -> object:
    return frame.schema[name].dataType if name in frame.columns else None


def _are_clocks(frame: DataFrame, names: Sequence[str]) -> bool:
    return all(isinstance(_type(frame, name), _CLOCKS) for name in names)


def _sample_size(frame: DataFrame) -> int:
    has_clock = any(isinstance(field.dataType, _CLOCKS) for field in frame.schema)
    has_lists = not has_clock and any(kind.startswith("array") for _, kind in frame.dtypes)
    return _SAMPLE_ROWS_OF_LISTS if has_lists else _SAMPLE_ROWS


def _session_zone(frame: DataFrame) -> str:
    zone = frame.sparkSession.conf.get("spark.sql.session.timeZone") or "UTC"
    # Java also writes an offset as GMT+8 or UTC+08:00.
    offset = re.fullmatch(r"(?:GMT|UTC|UT)?([+-])(\d\d?):?(\d\d)?", zone)
    return f"{offset[1]}{offset[2]:0>2}:{offset[3] or '00'}" if offset else zone
