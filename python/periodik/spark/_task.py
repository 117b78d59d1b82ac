"""What runs on an executor: many whole series in each call of the library."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext

from .. import _native
from .._errors import tell
from ._types import in_zone

# A task holds about this much of its partition at a time, and more only for one larger series.
CHUNK_BYTES = 16 << 20


@dataclass(frozen=True)
class Task:
    """One of the library's calls, on batches whose last column is a sorted hash of the ids."""

    call: str
    """`annotate`, or a call that lists rows after the ids of their series."""
    options: dict[str, Any]
    names: list[str]
    """The id, time and value columns."""
    places: list[int]
    """Where each of `names` is in a batch."""
    zone: str
    added: Any
    """The Arrow schema in which Spark expects the added columns."""

    def function(self, kept: int) -> Callable[[Iterable[Any]], Iterator[Any]]:
        """For `mapInArrow`. The results start with the first `kept` columns of a batch."""

        def run(batches: Iterable[Any]) -> Iterator[Any]:
            context = TaskContext.get()
            options = {"threads": max(1, int(context.cpus())) if context else 1, **self.options}
            for chunk in whole_series(batches, CHUNK_BYTES):
                columns = self._columns(chunk, kept, options)
                names = [f"c{place}" for place in range(len(columns))]
                yield from pa.table(columns, names=names).to_batches()

        return run

    def _columns(self, chunk: Any, kept: int, options: dict[str, Any]) -> list[Any]:
        series = chunk.select(self.places).rename_columns(self.names)
        rows = _native.Table.from_arrow(in_zone(series, self.zone))
        if self.call == "annotate":
            results, remarks = _native.annotate(rows, options)
            own, added = chunk.columns[:kept], results.without_first(len(self.names))
        else:
            results, _, remarks = getattr(_native, self.call)(rows, options)
            ids = pa.table(results).columns[:kept]
            own = [cells.cast(chunk.field(place).type) for place, cells in enumerate(ids)]
            added = results.without_first(kept)
        tell(remarks)
        # Spark's timestamps are in microseconds, so any finer part is dropped.
        return [*own, *pa.table(added).cast(self.added, safe=False).columns]


def whole_series(batches: Iterable[Any], least_bytes: int) -> Iterator[Any]:
    """Joins and cuts `batches` into tables, so that no key is in two of them."""
    pending: list[Any] = []
    size = 0
    for batch in batches:
        if batch.num_rows == 0:
            continue
        if size >= least_bytes:
            keys, last = batch.columns[-1], pending[-1].columns[-1][-1]
            cut = pc.index(pc.not_equal(keys, last), True).as_py()
            if cut >= 0:
                yield pa.Table.from_batches([*pending, batch.slice(0, cut)])
                batch, pending, size = batch.slice(cut), [], 0
        pending.append(batch)
        size += batch.nbytes
    if pending:
        yield pa.Table.from_batches(pending)
