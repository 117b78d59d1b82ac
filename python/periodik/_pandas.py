"""pandas frames: the index goes in as columns, and stays the index of what is annotated."""

from datetime import datetime
from typing import Any

import pandas as pd
import pyarrow as pa

from ._columns import index_levels
from ._frames import Frame
from ._native import Table

# With NumPy's types, one null would turn a column of counts into floats, and flags into objects.
_NULLABLE = {
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
}


class PandasFrame(Frame):
    """A DataFrame or a Series."""

    def __init__(self, frame: Any) -> None:
        if isinstance(frame, pd.Series):
            frame = frame.to_frame("value" if frame.name is None else frame.name)
        own = [(_name(label, frame.columns), cells, False) for label, cells in frame.items()]
        self.columns = index_levels(frame.index, {name for name, _, _ in own}) + own
        super().__init__(frame)

    def to_arrow(self) -> Any:
        arrays = [_array(cells) for _, cells, _ in self.columns]
        fields = [
            pa.field(name, array.type, metadata={"periodik:index": "true"} if is_labels else None)
            for (name, _, is_labels), array in zip(self.columns, arrays, strict=True)
        ]
        return pa.Table.from_arrays(arrays, schema=pa.schema(fields)).to_reader()

    def named(self, options: dict[str, Any]) -> dict[str, Any]:
        labels = self.frame.columns
        if not isinstance(labels, pd.MultiIndex):
            return super().named(options)
        # `prepare` has made text of a tuple in a list, and has taken a lone one for several names.
        names = {str(label): _name(label, labels) for label in labels}
        lone = {tuple(map(str, label)): _name(label, labels) for label in labels}

        def translated(given: list[str]) -> list[str]:
            return (
                [lone[tuple(given)]] if tuple(given) in lone else [names.get(n, n) for n in given]
            )

        roles = options.keys() & {"id", "time", "value"}
        return options | {role: translated(options[role]) for role in roles}

    def like(self, results: Table, id_columns: int = 0, after: int = 0) -> Any:
        table = pa.table(results)
        frame = table.to_pandas(types_mapper=_NULLABLE.get)
        dtypes = {name: cells.dtype for name, cells, _ in self.columns}
        for name in table.column_names[after : after + id_columns]:
            if name in dtypes and _holds(dtypes[name], frame[name]):
                frame[name] = frame[name].astype(dtypes[name])
        for field in table.schema:
            if pa.types.is_list(field.type):
                frame[field.name] = pd.Series(table[field.name].to_pylist(), dtype=object)
        return frame

    def joined(self, results: Table) -> Any:
        added, labels = self.like(self.added(results)), self.frame.columns
        if isinstance(labels, pd.MultiIndex):
            added.columns = _labels(added.columns, labels)
        # Joined by position, since an index may repeat its labels.
        frame = pd.concat([self.frame.reset_index(drop=True), added], axis=1)
        frame.index = self.frame.index
        frame.attrs = self.frame.attrs
        return frame


def _holds(dtype: Any, ids: Any) -> bool:
    """A series that has no rows in this frame may be missing from its categories."""
    return not isinstance(dtype, pd.CategoricalDtype) or ids.dropna().isin(dtype.categories).all()


def _name(label: Any, labels: Any) -> str:
    """A column's name as text. pandas pads a plain label with "" to fit it into a MultiIndex."""
    is_padded = isinstance(labels, pd.MultiIndex) and all(level == "" for level in label[1:])
    return str(label[0] if is_padded else label)


def _labels(names: Any, own: Any) -> Any:
    """Labels as deep as `own` for added columns: the trend of (a, b) is (a, b_trend)."""

    tuples = {str(label): label for label in own}

    def label(name: str) -> tuple[Any, ...]:
        # The name is any prefix, the column's own name if several were scanned, and an ending.
        start, end = name.find("("), name.rfind(")") + 1
        scanned = tuples.get(name[start:end])
        if scanned is None:
            return (name, *[""] * (own.nlevels - 1))
        return (*scanned[:-1], f"{name[:start]}{scanned[-1]}{name[end:]}")

    return pd.MultiIndex.from_tuples([label(name) for name in names], names=own.names)


def _array(cells: Any) -> Any:
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.array.to_timestamp()
    elif isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.array.to_dense()
    try:
        array = pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        # Mixed objects are read as a file's text would be, and harm nothing if they are not used.
        return _texts(cells)
    if cells.dtype == object and pa.types.is_timestamp(array.type):
        # Arrow would put every cell in the first one's zone, while text keeps each one's offset.
        zones = {str(cell.tzinfo) for cell in cells.dropna() if isinstance(cell, datetime)}
        return _texts(cells) if len(zones) > 1 else array
    return array


def _texts(cells: Any) -> Any:
    gaps = pd.isna(cells)
    texts = [None if gap else str(cell) for cell, gap in zip(cells, gaps, strict=True)]
    return pa.array(texts, pa.large_string())
