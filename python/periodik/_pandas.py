"""pandas frames: the index goes in as columns, and stays the index of what is annotated."""

from typing import Any

import pandas as pd
import pyarrow as pa

from ._columns import index_levels
from ._frames import Frame
from ._native import Table

# With NumPy's types, one null would turn a column of counts into floats, and flags into objects.
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


class PandasFrame(Frame):
    """A DataFrame or a Series."""

    def __init__(self, frame: Any) -> None:
        if isinstance(frame, pd.Series):
            frame = frame.to_frame("value" if frame.name is None else frame.name)
        own = [(str(label), cells, False) for label, cells in frame.items()]
        self.columns = index_levels(frame.index, {name for name, _, _ in own}) + own
        super().__init__(frame)

    def to_arrow(self) -> Any:
        arrays = [_array(cells) for _, cells, _ in self.columns]
        fields = [
            pa.field(name, array.type, metadata={"periodik:index": "true"} if is_labels else None)
            for (name, _, is_labels), array in zip(self.columns, arrays, strict=True)
        ]
        return pa.Table.from_arrays(arrays, schema=pa.schema(fields)).to_reader()

    def like(self, results: Table, id_columns: int = 0) -> Any:
        table = pa.table(results)
        frame = table.to_pandas(types_mapper=_NULLABLE.get)
        dtypes = {name: cells.dtype for name, cells, _ in self.columns}
        for name in table.column_names[:id_columns]:
            if name in dtypes:
                frame[name] = frame[name].astype(dtypes[name])
        for field in table.schema:
            if pa.types.is_list(field.type):
                frame[field.name] = pd.Series(table[field.name].to_pylist(), dtype=object)
        return frame

    def joined(self, results: Table) -> Any:
        # Joined by position, since an index may repeat its labels.
        frame = pd.concat(
            [self.frame.reset_index(drop=True), self.like(self.added(results))], axis=1
        )
        frame.index = self.frame.index
        frame.attrs = self.frame.attrs
        return frame


def _array(cells: Any) -> Any:
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.array.to_timestamp()
    elif isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.array.to_dense()
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        # Mixed objects are read as a file's text would be, and harm nothing if they are not used.
        gaps = pd.isna(cells)
        texts = [None if gap else str(cell) for cell, gap in zip(cells, gaps, strict=True)]
        return pa.array(texts, pa.large_string())
