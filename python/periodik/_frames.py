"""A user's frame goes in as Arrow, and the results come back as the same kind of frame.

No library is imported here unless the user has handed over one of its objects.
"""

import importlib.util
import sys
from typing import Any

from ._native import Table


def is_a(value: object, module: str, *classes: str) -> bool:
    """`isinstance`, for a library that may not be installed."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, c) for c in classes))


class Frame:
    """Anything that has `__arrow_c_stream__`."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.table = Table.from_arrow(self.to_arrow())

    def to_arrow(self) -> Any:
        """The rows, as an object that the extension can read."""
        # DuckDB's `execute` gives the connection, which holds the result.
        if is_a(self.frame, "duckdb", "DuckDBPyConnection"):
            return (getattr(self.frame, "to_arrow_table", None) or self.frame.fetch_arrow_table)()
        return self.frame

    def named(self, options: dict[str, Any]) -> dict[str, Any]:
        """`options`, with the user's columns under the names that they have in `table`."""
        if self.table.column_names != [""]:
            return options
        # A Series with no name. Inference would take such a first column for row labels.
        return {"time" if options.get("events") else "value": [""], **options}

    def like(self, results: Table, id_columns: int = 0, after: int = 0) -> Any:
        """`results` as the user's kind of frame. The user's ids come `after` so many columns."""
        if is_a(self.frame, "duckdb", "DuckDBPyRelation", "DuckDBPyConnection"):
            return sys.modules["duckdb"].from_arrow(results)
        if importlib.util.find_spec("pyarrow") is None:
            return results
        import pyarrow as pa

        table = pa.table(results)
        if isinstance(self.frame, pa.RecordBatch):
            columns = [column.combine_chunks() for column in table.columns]
            return pa.RecordBatch.from_arrays(columns, schema=table.schema)
        return table.to_reader() if isinstance(self.frame, pa.RecordBatchReader) else table

    def extended(self, results: Table) -> Any:
        """The same for `results` that repeat the user's table, and add more columns."""
        own = self.table.column_names
        is_long_form = results.column_names[: len(own)] != own
        return self.like(results) if is_long_form else self.joined(results)

    def joined(self, results: Table) -> Any:
        """The user's rows, with the columns that `results` adds to them."""
        return self.like(results)

    def added(self, results: Table) -> Table:
        """The columns of `results` that are not the user's."""
        return results.without_first(len(self.table.column_names))


class PolarsFrame(Frame):
    """A Polars DataFrame, LazyFrame or Series."""

    def __init__(self, frame: Any) -> None:
        self.is_lazy = is_a(frame, "polars", "LazyFrame")
        if is_a(frame, "polars", "Series"):
            frame = frame.to_frame()
        super().__init__(frame.collect() if self.is_lazy else frame)

    def to_arrow(self) -> Any:
        import polars as pl

        # An Enum would come back with a null for a known series that is none of its categories.
        return self.frame.with_columns(
            series.cast(pl.Categorical) if series.dtype == pl.Enum else portable(series)
            for series in self.frame.get_columns()
        )

    def like(self, results: Table, id_columns: int = 0, after: int = 0) -> Any:
        import polars as pl

        frame, own = pl.DataFrame(results), self.frame.schema
        names = frame.columns[after : after + id_columns]
        ids = {name for name in names if own.get(name, pl.Object) != pl.Object}
        ids |= {n for n in own if own[n] == pl.Enum and frame.schema.get(n) == pl.Categorical}
        # A series that has no rows in this frame may be missing from its Enum.
        cast = [frame[name].cast(own[name], strict=False) for name in ids]
        frame = frame.with_columns(c for c in cast if c.null_count() == frame[c.name].null_count())
        return frame.lazy() if self.is_lazy else frame

    def joined(self, results: Table) -> Any:
        import polars as pl

        frame = self.frame.hstack(pl.DataFrame(self.added(results)))
        return frame.lazy() if self.is_lazy else frame


def portable(series: Any) -> Any:
    """A Polars Series, in a type that other Arrow libraries can read."""
    import polars as pl

    if series.dtype == pl.Object:
        cells = [None if cell is None else str(cell) for cell in series]
        return pl.Series(series.name, cells, pl.String)
    try:
        return series.cast(_portable_type(series.dtype, pl.Decimal(38, 0)))
    except pl.exceptions.InvalidOperationError:
        return series.cast(_portable_type(series.dtype, pl.String))


def _portable_type(dtype: Any, for_huge_integers: Any) -> Any:
    import polars as pl

    if isinstance(dtype, pl.Struct):
        return pl.Struct({name: _portable_type(inner, for_huge_integers) for name, inner in dtype})
    if isinstance(dtype, pl.List | pl.Array):
        inner = _portable_type(dtype.inner, for_huge_integers)
        return dtype if inner == dtype.inner else pl.List(inner)
    replacements = {"Null": pl.Float64, "Int128": for_huge_integers, "UInt128": for_huge_integers}
    return replacements.get(str(dtype), dtype)
