"""Chooses the kind of `Frame` for what the user hands over."""

import importlib.util
from typing import Any

from ._frames import Frame, PolarsFrame, is_a


def wrap(frame: Any) -> Frame:
    """Reads any supported frame."""
    if is_a(frame, "pandas", "DataFrame", "Series"):
        if importlib.util.find_spec("pyarrow") is None:
            raise ImportError("pandas needs PyArrow to hand over a frame: pip install pyarrow")
        from ._pandas import PandasFrame

        return PandasFrame(frame)
    if is_a(frame, "polars", "DataFrame", "LazyFrame", "Series"):
        return PolarsFrame(frame)
    if is_a(frame, "numpy", "ndarray") and frame.ndim == 2:
        from ._matrix import Matrix

        return Matrix(frame)
    if is_a(frame, "pyspark.sql", "DataFrame"):
        raise TypeError("for a Spark DataFrame use periodik.spark, or collect it with toArrow()")
    if is_frame(frame):
        return Frame(frame)
    raise TypeError(
        f"expected a pandas, Polars, PyArrow or DuckDB frame, or a 2-D NumPy array, not "
        f"{type(frame).__name__}; for the values of one series, use periodik.detect"
    )


def is_frame(value: object) -> bool:
    """Whether `wrap` can read it."""
    return (
        is_a(value, "pandas", "DataFrame")
        or is_a(value, "polars", "LazyFrame")
        or is_a(value, "duckdb", "DuckDBPyConnection")
        or hasattr(value, "__arrow_c_stream__")
    )
