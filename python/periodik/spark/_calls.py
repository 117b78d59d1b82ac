"""The calls, as Spark plans."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructField, StructType

from .. import _native
from .._errors import UsageError
from .._options import AlertOptions, AnnotateOptions, Columns, ResultOptions, ScanOptions, prepare
from ._plan import Plan, quoted, selected
from ._q_values import with_q_values
from ._task import Task
from ._types import arrow_schema, has_arrow_type, nullable

if TYPE_CHECKING:
    from typing_extensions import Unpack


def scan(
    frame: DataFrame,
    id: Columns = None,
    time: Columns = None,
    value: Columns = None,
    *,
    q_values: bool = False,
    **options: Unpack[ResultOptions],
) -> DataFrame:
    """Judges every series of a Spark DataFrame, and gives a row for each, in no order but `sort`.

    The columns and options are those of `periodik.scan`. Timestamps follow the session's time
    zone unless `tz` is given, and each task uses `spark.task.cpus` threads unless `threads` is.

    Args:
        frame: The rows, in any order and any partitioning.
        id, time, value: The columns. What is not named is inferred from the first rows, and `id`
            must be named unless the frame has just ids, a time and one value column.
        q_values: Whether to fill `q_value`, adjusted across the whole job. The results are then
            cached on the executors, until `spark.catalog.clearCache()`.

    Raises:
        UsageError: At once, if an option makes no sense or a column is not there.
    """
    plan = Plan.make(frame, prepare(ResultOptions, options, id=id, time=time, value=value))
    given = {**plan.options, "q_values": False}
    id_count = len(given["id"])
    added = _native.scan_schema(plan.no_rows(), given).without_first(id_count)
    order = _native.scan_order(plan.no_rows(), given)
    # Rows are chosen and ordered at the end, so that q-values allow for all of them.
    only = [name.strip().lower() for names in given.pop("only", []) for name in names.split(",")]
    given.pop("sort", None)
    results = _run("scan", replace(plan, options=given), plan.series, id_count, added)
    prefix = given.get("prefix", "")
    if q_values:
        results = with_q_values(results, f"{prefix}p_value", f"{prefix}q_value")
    if only:
        results = results.where(sql.col(quoted(f"{prefix}verdict", results)).isin(only))
    if order is None:
        return results
    place, descends = order
    key, *ids = (sql.col(quoted(results.columns[at], results)) for at in [place, *range(id_count)])
    first = key.desc_nulls_last() if descends else key.asc_nulls_last()
    return results.orderBy(first, *(column.asc_nulls_last() for column in ids))


def annotate(
    frame: DataFrame,
    id: Columns = None,
    time: Columns = None,
    value: Columns = None,
    **options: Unpack[AnnotateOptions],
) -> DataFrame:
    """Gives every row back, in no set order, with the columns that `periodik.annotate` adds.

    The arguments and the exceptions are those of `periodik.spark.scan`, with those of
    `periodik.annotate` in place of `q_values`. Give `components` as a number.
    """
    plan = Plan.make(frame, prepare(AnnotateOptions, options, id=id, time=time, value=value))
    # The fields of structs are sent as further columns.
    rows = frame.select("*", *[selected(n, frame) for n in plan.names if n not in frame.columns])
    unused = [name for name in frame.columns if name not in plan.names]
    whole = _native.annotate_schema(plan.no_rows(unused), plan.options)
    added = whole.without_first(len(plan.names) + len(unused))
    return _run("annotate", plan, rows, len(frame.columns), added)


def cycles(
    frame: DataFrame,
    id: Columns = None,
    time: Columns = None,
    value: Columns = None,
    **options: Unpack[ScanOptions],
) -> DataFrame:
    """Gives the rows of `periodik.cycles`, in no set order. The arguments are as for `scan`."""
    return _listed("cycles", frame, prepare(ScanOptions, options, id=id, time=time, value=value))


def segment(
    frame: DataFrame,
    id: Columns = None,
    time: Columns = None,
    value: Columns = None,
    **options: Unpack[ScanOptions],
) -> DataFrame:
    """Gives the rows of `periodik.segment`, in no set order. The arguments are as for `scan`."""
    return _listed("segment", frame, prepare(ScanOptions, options, id=id, time=time, value=value))


def alerts(
    frame: DataFrame,
    id: Columns = None,
    time: Columns = None,
    value: Columns = None,
    **options: Unpack[AlertOptions],
) -> DataFrame:
    """Gives the rows of `periodik.alerts`, in no set order. The arguments are as for `scan`.

    `ignore` is a local frame. Unless `now` is given, the times are read once more to find it.
    """
    return _listed("alerts", frame, prepare(AlertOptions, options, id=id, time=time, value=value))


def _listed(call: str, frame: DataFrame, given: dict[str, Any]) -> DataFrame:
    """Runs a call that lists rows for each series. Given no rows, it shows their types."""
    plan = Plan.make(frame, given, depth=2)
    if call == "alerts" and "now" not in given and (now := plan.latest()):
        plan = replace(plan, options=plan.options | {"now": now})
    empty, id_count, _ = getattr(_native, call)(plan.no_rows(), plan.options)
    return _run(call, plan, plan.series, id_count, empty.without_first(id_count))


def _run(call: str, plan: Plan, rows: DataFrame, kept: int, added: _native.Table) -> DataFrame:
    """Gives the first `kept` columns of `rows`, and those `added` by `call`."""
    new = from_arrow_schema(pa.schema(added), prefer_timestamp_ntz=True)
    places = [rows.columns.index(name) for name in plan.names]
    task = Task(call, plan.options, plan.names, places, plan.zone, arrow_schema(new))
    # Spark reads dots and letter case into names, so the columns travel by number.
    numbered = rows.toDF(*[f"c{place}" for place in range(len(rows.columns))])
    odd = {field.name: field for field in numbered.schema if not has_arrow_type(field.dataType)}
    numbered = _cast(numbered, odd, for_arrow=True)
    for name, field in zip(rows.columns, numbered.schema, strict=True):
        if not has_arrow_type(field.dataType):
            raise UsageError(f"Spark cannot hand column `{name}` to Python; drop it, or cast it")
    ids = [f"c{place}" for place in places[: len(plan.options["id"])]]
    # Sorting by a hash is quicker than by the ids, and series that collide are still told apart.
    together = numbered.repartition(*ids) if ids else numbered.repartition(1)
    keyed = together.withColumn("key", sql.xxhash64(*ids) if ids else sql.lit(0))
    schema = StructType()
    for place, field in enumerate([*numbered.schema.fields[:kept], *new.fields]):
        schema.add(f"c{place}", field.dataType, True, field.metadata)
    results = keyed.sortWithinPartitions("key").mapInArrow(task.function(kept), schema)
    return _cast(results, odd, for_arrow=False).toDF(*rows.columns[:kept], *added.column_names)


def _cast(frame: DataFrame, odd: dict[str, StructField], *, for_arrow: bool) -> DataFrame:
    """Takes the columns that Arrow has no type for to one in which they can travel, or back."""
    for name, field in odd.items():
        cells = sql.col(name).cast(nullable(field.dataType, for_arrow=for_arrow))
        frame = frame.withColumn(name, cells.alias(name, metadata=field.metadata))
    return frame
