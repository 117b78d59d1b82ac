"""A 2-D NumPy array holds one series in each row."""

import gc
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import periodik
from periodik._wrap import wrap


@pytest.fixture
def matrix(metrics):
    return metrics["load"].to_numpy().reshape(4, 504).copy()


def long_form(matrix):
    return pd.DataFrame({"row": np.indices(matrix.shape)[0].ravel(), "value": matrix.ravel()})


def assert_same(records, frame):
    assert records.dtype.names == tuple(frame.columns)
    for name in frame.columns:
        null = {"f": np.nan, "i": -1, "b": False, "O": None}[records[name].dtype.kind]
        cells = [null if cell is None else cell for cell in pa.array(frame[name]).to_pylist()]
        np.testing.assert_equal(records[name].tolist(), cells, err_msg=name)


@pytest.mark.filterwarnings("ignore::periodik.PeriodikWarning")
@pytest.mark.parametrize("call", [periodik.scan, periodik.cycles, periodik.segment])
def test_the_rows_are_those_of_the_long_form(matrix, call):
    matrix[2, 5:] = np.nan
    assert_same(call(matrix), call(long_form(matrix), id="row", no_time=True))


def test_annotate_and_models_give_a_matrix_for_each_column(matrix):
    found, rows = periodik.annotate(matrix), long_form(matrix)
    assert found.shape == matrix.shape
    assert np.argwhere(found["anomaly"][:1]).tolist() == [[0, 400]]
    assert_same(found.ravel(), periodik.annotate(rows, id="row", no_time=True).iloc[:, 2:])
    later = periodik.fit(matrix[:, :350]).annotate(matrix[:, 350:])
    assert np.argwhere(later["anomaly"][:1]).tolist() == [[0, 50]]
    assert periodik.explain(matrix, series=0).period == pytest.approx(24, abs=0.05)


@pytest.mark.parametrize("kind", ["f8", "f4", "f2", "i8", "i1", "u2", "?", ">f8", np.longdouble])
@pytest.mark.parametrize("order", ["C", "F"])
def test_any_real_type_in_any_order_is_read(kind, order):
    pulses = np.array([np.arange(120) % period == 0 for period in (4, 5, 6)])
    matrix = np.array(pulses, kind, order=order)
    assert periodik.scan(matrix)["period"].tolist() == [4, 5, 6]
    assert periodik.scan(matrix[::-2, 7:])["period"].tolist() == [6, 4]


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_the_memory_is_shared_and_kept_alive(kind):
    matrix = np.tile(np.arange(1000, dtype=kind) % 10, (200, 1))
    matrix.flags.writeable = False
    tracemalloc.start()
    table = pa.table(wrap(matrix).table)
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert most < matrix.nbytes / 4
    assert all(np.shares_memory(lists.values.to_numpy(), matrix) for lists in table["value"].chunks)
    del matrix
    gc.collect()
    assert periodik.scan(table)["period"].to_pylist() == [10] * 200


def test_masks_are_gaps_and_empty_matrices_have_every_column(matrix):
    masked = np.ma.masked_greater(matrix, 12)
    assert periodik.scan(masked)["points"].tolist() == masked.count(axis=1).tolist()
    assert periodik.scan(matrix[:0]).dtype == periodik.scan(matrix).dtype
    assert periodik.scan(matrix[:, :0])["verdict"].tolist() == ["too_short"] * 4
    assert periodik.annotate(matrix[:0]).shape == (0, 504)


def test_what_does_not_suit_a_matrix_is_refused(matrix):
    with pytest.raises(periodik.UsageError, match="takes no id, time"):
        periodik.scan(matrix, time=np.arange(504))
    with pytest.raises(TypeError, match="real numbers, not complex128"):
        periodik.scan(matrix * 1j)
    with pytest.raises(TypeError, match="2-D NumPy array"):
        periodik.scan(matrix[None])
