"""One column from a list, a NumPy array or a Series, with no need for PyArrow."""

import math
import sys
from array import array
from collections.abc import Collection, Iterable, Mapping, Set
from datetime import timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from ._frames import is_a, portable
from ._native import Column
from ._options import zone_name

_ARROW_UNITS = ("s", "ms", "us", "ns")
_NOT_A_TIME = -(2**63)
# A float holds every integer up to the first of these, and a decimal column those below the second.
_EXACT_FLOATS, _EXACT_DECIMALS = 2**53, 10**38


def column(cells: Any, role: str) -> Column:
    """Reads `cells`. An error calls them by their `role`."""
    dimensions = len(getattr(cells, "shape", [0]))
    if dimensions > 1:
        raise TypeError(f"{role} must have one dimension, not {dimensions}; scan takes a table")
    if is_a(cells, "pandas", "Series", "Index"):
        return _from_pandas(cells)
    if is_a(cells, "numpy", "ndarray") and dimensions == 1:
        return _from_numpy(cells)
    if is_a(cells, "polars", "Series"):
        # Older releases export a Series of times wrongly, and a frame rightly.
        return Column.from_arrow(portable(cells).to_frame())
    if is_a(cells, "pyarrow", "Array"):
        return Column.from_arrow(sys.modules["pyarrow"].chunked_array([cells]))
    if hasattr(cells, "__arrow_c_stream__"):
        return Column.from_arrow(cells)
    if isinstance(cells, str | bytes | Mapping | Set) or not isinstance(cells, Iterable):
        raise TypeError(f"{role} must be a list, an array or a Series, not {type(cells).__name__}")
    return _from_objects(list(cells))


def text_cell(cell: Any) -> str | None:
    """The cell as it prints, unless it is missing."""
    return None if _is_gap(cell) else str(cell)


def text_column(cells: Iterable[Any]) -> Column:
    """Each cell as it prints, but for the missing ones."""
    return Column.texts([text_cell(cell) for cell in cells])


def index_levels(index: Any, taken: Collection[str]) -> list[tuple[str, Any, bool]]:
    """The levels of a pandas index that say something, under names that are not `taken`.

    Each comes with whether it is mere row labels, which are never scanned as values.
    """
    is_default = is_a(index, "pandas", "RangeIndex") and index.name is None
    levels = []
    for place, label in enumerate([] if is_default else index.names):
        unnamed = "index" if index.nlevels == 1 else f"level_{place}"
        name = unnamed if label is None else str(label)
        # set_index(drop=False) leaves the same column in both places.
        if label is not None and name in taken:
            continue
        while name in taken:
            name += "_"
        if label is None:
            is_labels = place == index.nlevels - 1
        else:
            is_labels = index.nlevels == 1 and index.dtype.kind in "iuf" and index.is_unique
        levels.append((name, index.get_level_values(place), is_labels))
    return levels


def _from_pandas(cells: Any) -> Column:
    if is_a(cells.dtype, "pandas", "PeriodDtype"):
        return _from_numpy(cells.array.to_timestamp().to_numpy())
    if is_a(cells.dtype, "pandas", "ArrowDtype"):
        return Column.from_arrow(cells.array.__arrow_array__())
    if is_a(cells.dtype, "pandas", "DatetimeTZDtype") and (zone := zone_name(cells.dtype.tz)):
        return _from_numpy(cells.array.tz_convert(None).to_numpy(), zone)
    if is_a(cells.dtype, "numpy", "dtype") and cells.dtype.kind != "O":
        return _from_numpy(cells.to_numpy())
    return _from_objects([None if gap else c for c, gap in zip(cells, cells.isna(), strict=True)])


def _from_numpy(cells: Any, zone: str | None = None) -> Column:
    import numpy as np

    kind = cells.dtype.kind
    if np.ma.isMaskedArray(cells) and kind in "biufMm":
        if kind in "Mm":
            return _from_numpy(np.ma.filled(cells, "NaT"))
        if kind in "iu":
            return _from_objects(cells.tolist())
        return _from_numpy(np.ma.filled(cells.astype(float), np.nan))
    if kind in "Mm":
        unit = np.datetime_data(cells.dtype)[0]
        unit = unit if unit in _ARROW_UNITS else "ns" if unit in ("ps", "fs", "as") else "s"
        ticks = cells.astype(f"{kind}8[{unit}]", copy=False).tobytes()
        return (
            Column.timestamps(ticks, unit, zone) if kind == "M" else Column.durations(ticks, unit)
        )
    if np.can_cast(cells.dtype, np.int64):
        return Column.integers(cells.astype(np.int64, copy=False).tobytes())
    if kind == "u":
        if cells.max(initial=0) > np.iinfo(np.int64).max:
            return Column.exact(cells.tolist())
        return Column.integers(cells.astype(np.int64).tobytes())
    if kind == "f":
        return Column.floats(cells.astype(np.float64, copy=False).tobytes())
    return _from_objects(cells.tolist())


def _from_objects(cells: list[Any]) -> Column:
    # Most lists hold plain numbers, which `array` checks and converts in one quick pass.
    if not cells or type(cells[0]) in (int, float):
        for code, build in [("q", Column.integers), ("d", Column.floats)]:
            try:
                return build(array(code, cells).tobytes())
            except TypeError:
                continue
            except OverflowError:
                break
    cells = [None if _is_gap(cell) else cell for cell in cells]
    kinds = {type(cell) for cell in cells if cell is not None}
    if any(kind.__module__ == "numpy" for kind in kinds):
        return _from_numpy_scalars(cells)
    if all(issubclass(kind, Integral) for kind in kinds):
        largest = max((abs(cell) for cell in cells if cell is not None), default=0)
        if _EXACT_FLOATS < largest < _EXACT_DECIMALS:
            return Column.exact(cells)
    if all(issubclass(kind, Real | Decimal) for kind in kinds):
        return Column.floats(array("d", [math.nan if c is None else c for c in cells]).tobytes())
    if all(issubclass(kind, timedelta) for kind in kinds):
        tick = timedelta(microseconds=1)
        ticks = array("q", [_NOT_A_TIME if cell is None else cell // tick for cell in cells])
        return Column.durations(ticks.tobytes(), "us")
    for kind in kinds:
        if issubclass(kind, list | tuple | complex):
            raise TypeError(f"a series holds real numbers, times or text, not {kind.__name__}")
    # Dates print as ISO text with their offsets, which the library reads.
    return text_column(cells)


def _from_numpy_scalars(cells: list[Any]) -> Column:
    import numpy as np

    if any(isinstance(cell, np.ndarray) for cell in cells):
        raise TypeError("a series holds real numbers, times or text, not arrays")
    for kind in (np.datetime64, np.timedelta64):
        if all(cell is None or isinstance(cell, kind) for cell in cells):
            return _from_numpy(np.array(cells, dtype=kind))
    return _from_objects([cell.item() if hasattr(cell, "item") else cell for cell in cells])


def _is_gap(cell: Any) -> bool:
    pandas = sys.modules.get("pandas")
    is_missing = pandas is not None and (cell is pandas.NA or cell is pandas.NaT)
    return cell is None or is_missing or (isinstance(cell, float) and math.isnan(cell))
