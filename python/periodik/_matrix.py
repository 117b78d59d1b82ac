"""A NumPy matrix holds one series in each row, and its results are structured arrays."""

import json
from typing import Any

import numpy as np

from ._errors import UsageError
from ._frames import Frame
from ._native import Table


class Matrix(Frame):
    """A 2-D array. In C order its memory is shared, and else it is copied once."""

    def __init__(self, matrix: Any) -> None:
        if matrix.dtype.kind not in "biuf":
            raise TypeError(f"a matrix of series holds real numbers, not {matrix.dtype}")
        if np.ma.isMaskedArray(matrix):
            matrix = np.ma.filled(matrix.astype(float), np.nan)
        kind = np.float64 if matrix.itemsize > 8 else matrix.dtype.newbyteorder("=")
        self.frame = np.require(matrix, kind, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
        self.table = Table.from_matrix(self.frame)

    def named(self, options: dict[str, Any]) -> dict[str, Any]:
        if options.keys() & {"id", "value"} or options.get("time") or options.get("events"):
            raise UsageError(
                "a matrix has one series in each row, at even steps, so it takes no id, time, "
                "value or events; for those, use a frame"
            )
        return options | {"id": ["row"], "time": [], "value": ["value"]}

    def like(self, results: Table, id_columns: int = 0, after: int = 0) -> Any:
        return _records({name: column_of(results, name) for name in results.column_names})

    def joined(self, results: Table) -> Any:
        names = self.added(results).column_names
        cells = {name: column_of(results, name, unnests=True) for name in names}
        return _records(cells).reshape(self.frame.shape)


def column_of(results: Table, name: str, unnests: bool = False) -> Any:
    """A column of results. A null is NaN, -1, False or None, as its type allows."""
    if numbers := results.numbers(name, unnests):
        return np.frombuffer(numbers[1], numbers[0])
    return np.fromiter(json.loads(results.json(name)), object)


def _records(columns: dict[str, Any]) -> Any:
    fields = np.dtype([(name, cells.dtype) for name, cells in columns.items()], align=True)
    records = np.empty(len(next(iter(columns.values()))), fields)
    for name, cells in columns.items():
        records[name] = cells
    return records
