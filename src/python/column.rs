//! One column, from Python objects that need not speak Arrow.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Decimal128Array, Float64Array, Int64Array, LargeStringArray,
    StructArray, new_empty_array,
};
use arrow::compute::{cast, concat};
use arrow::datatypes::{DataType, TimeUnit};
use arrow::ffi_stream::ArrayStreamReader;
use pyo3::prelude::*;

use super::stream::{drain, take_stream, unreadable};
use crate::Error;

/// NumPy's NaT.
const NOT_A_TIME: i64 = i64::MIN;

#[pyclass(frozen, from_py_object, module = "periodik._native")]
#[derive(Clone)]
pub(super) struct Column(pub ArrayRef);

#[pymethods]
impl Column {
    /// From the bytes of 64-bit floats.
    #[staticmethod]
    fn floats(bytes: &[u8]) -> Self {
        Self(Arc::new(Float64Array::from_iter_values(words(bytes).map(f64::from_ne_bytes))))
    }

    /// From the bytes of 64-bit integers.
    #[staticmethod]
    fn integers(bytes: &[u8]) -> Self {
        Self(Arc::new(Int64Array::from_iter_values(words(bytes).map(i64::from_ne_bytes))))
    }

    /// From integers that may be missing, or too large for 64 bits.
    #[staticmethod]
    fn exact(cells: Vec<Option<i128>>) -> PyResult<Self> {
        let narrow = |cell: &Option<i128>| cell.map(i64::try_from).transpose();
        if let Ok(narrow) = cells.iter().map(narrow).collect::<Result<Int64Array, _>>() {
            return Ok(Self(Arc::new(narrow)));
        }
        let wide = Decimal128Array::from(cells).with_precision_and_scale(38, 0);
        Ok(Self(Arc::new(wide.map_err(unreadable)?)))
    }

    /// From the bytes of NumPy's `datetime64`.
    #[staticmethod]
    fn timestamps(bytes: &[u8], unit: &str, zone: Option<&str>) -> PyResult<Self> {
        ticks(bytes, &DataType::Timestamp(time_unit(unit)?, zone.map(Into::into)))
    }

    /// From the bytes of NumPy's `timedelta64`.
    #[staticmethod]
    fn durations(bytes: &[u8], unit: &str) -> PyResult<Self> {
        ticks(bytes, &DataType::Duration(time_unit(unit)?))
    }

    #[staticmethod]
    fn texts(cells: Vec<Option<String>>) -> Self {
        Self(Arc::new(LargeStringArray::from(cells)))
    }

    /// From anything whose `__arrow_c_stream__` gives arrays, or a table of one column.
    #[staticmethod]
    fn from_arrow(column: &Bound<'_, PyAny>) -> PyResult<Self> {
        let reader = ArrayStreamReader::try_new(take_stream(column)?).map_err(unreadable)?;
        let chunks = drain(column.py(), reader)?;
        let chunks: Vec<&dyn Array> = chunks.iter().map(only_column).collect();
        Ok(Self(match chunks.is_empty() {
            true => new_empty_array(&DataType::Float64),
            false => concat(&chunks).map_err(unreadable)?,
        }))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }
}

fn only_column(cells: &ArrayRef) -> &dyn Array {
    match cells.as_struct_opt().map(StructArray::columns) {
        Some([only]) => only.as_ref(),
        _ => cells.as_ref(),
    }
}

fn words(bytes: &[u8]) -> impl Iterator<Item = [u8; 8]> {
    bytes.as_chunks().0.iter().copied()
}

fn ticks(bytes: &[u8], data_type: &DataType) -> PyResult<Column> {
    let known = |word| Some(i64::from_ne_bytes(word)).filter(|&ticks| ticks != NOT_A_TIME);
    let ticks: Int64Array = words(bytes).map(known).collect();
    Ok(Column(cast(&ticks, data_type).map_err(unreadable)?))
}

fn time_unit(name: &str) -> Result<TimeUnit, Error> {
    match name {
        "s" => Ok(TimeUnit::Second),
        "ms" => Ok(TimeUnit::Millisecond),
        "us" => Ok(TimeUnit::Microsecond),
        "ns" => Ok(TimeUnit::Nanosecond),
        _ => Err(Error::data(format!("times in `{name}` are not supported"))),
    }
}
