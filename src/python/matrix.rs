//! NumPy's memory as Arrow's, and columns of results as bytes for NumPy.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow::array::{
    ArrayData, ArrayRef, AsArray, Int64Array, LargeListArray, RecordBatch, make_array,
};
use arrow::buffer::{Buffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field, Float64Type, Int64Type, Schema};
use pyo3::prelude::*;

use super::frame::Table;
use crate::{Error, Result};

/// About how many values a batch has. Other types than `f64` are widened a batch at a time.
const BATCH_CELLS: usize = 1 << 16;

/// The matrix as a table with a list in each row, which keeps it alive.
pub(super) fn table(matrix: &Bound<'_, PyAny>) -> PyResult<Table> {
    let interface = matrix.getattr("__array_interface__")?;
    let (rows, steps): (usize, usize) = interface.get_item("shape")?.extract()?;
    let (address, _is_read_only): (usize, bool) = interface.get_item("data")?.extract()?;
    let kind = data_type(&interface.get_item("typestr")?.extract::<String>()?);
    let (Some(kind), Some(start), true) =
        (kind, NonNull::new(address as *mut u8), interface.get_item("strides")?.is_none())
    else {
        return Err(Error::data("the matrix must hold plain numbers in C order").into());
    };
    let bytes = rows * steps * kind.primitive_width().unwrap_or(0);
    let owner = Arc::new(AssertUnwindSafe(matrix.clone().unbind()));
    // SAFETY: with no strides, the array interface promises this many bytes from `start`, for as
    // long as `owner` lives.
    let buffer = unsafe { Buffer::from_custom_allocation(start, bytes, owner) };
    let values = ArrayData::builder(kind).len(rows * steps).add_buffer(buffer).build();
    Ok(in_lists(&make_array(values.map_err(Error::from)?), rows, steps)?)
}

fn data_type(typestr: &str) -> Option<DataType> {
    let native = if cfg!(target_endian = "little") { '<' } else { '>' };
    Some(match typestr.strip_prefix([native, '|'])? {
        "f8" => DataType::Float64,
        "f4" => DataType::Float32,
        "f2" => DataType::Float16,
        "i8" => DataType::Int64,
        "i4" => DataType::Int32,
        "i2" => DataType::Int16,
        "i1" => DataType::Int8,
        "u8" => DataType::UInt64,
        "u4" => DataType::UInt32,
        "u2" => DataType::UInt16,
        "u1" | "b1" => DataType::UInt8,
        _ => return None,
    })
}

fn in_lists(values: &ArrayRef, rows: usize, steps: usize) -> Result<Table> {
    let item = Arc::new(Field::new_list_field(values.data_type().clone(), true));
    let is_id = HashMap::from([("periodik:id".to_owned(), "true".to_owned())]);
    let schema = Arc::new(Schema::new(vec![
        Field::new("row", DataType::Int64, false).with_metadata(is_id),
        Field::new("value", DataType::LargeList(item.clone()), false),
    ]));
    let batch_rows = BATCH_CELLS.div_ceil(steps.max(1));
    let batch = |first: usize| {
        let count = batch_rows.min(rows - first);
        let ids = Int64Array::from_iter_values((first..first + count).map(|row| row as i64));
        let offsets = OffsetBuffer::from_lengths(std::iter::repeat_n(steps, count));
        let items = values.slice(first * steps, count * steps);
        let lists = LargeListArray::try_new(item.clone(), offsets, items, None)?;
        RecordBatch::try_new(schema.clone(), vec![Arc::new(ids), Arc::new(lists)])
    };
    let batches = (0..rows).step_by(batch_rows).map(batch).collect::<Result<_, _>>()?;
    Ok(Table::new(schema, batches))
}

/// NumPy has no null, so it becomes NaN, -1 or false.
pub(super) fn numbers(cells: &ArrayRef, unnests: bool) -> Option<(&'static str, Buffer)> {
    Some(match cells.data_type() {
        DataType::Float64 => {
            let cells = cells.as_primitive::<Float64Type>().iter();
            ("float64", cells.map(|cell| cell.unwrap_or(f64::NAN)).collect())
        }
        DataType::Int64 => {
            ("int64", cells.as_primitive::<Int64Type>().iter().map(|c| c.unwrap_or(-1)).collect())
        }
        DataType::Boolean => {
            ("bool", cells.as_boolean().iter().map(|cell| u8::from(cell == Some(true))).collect())
        }
        DataType::List(_) if unnests => numbers(cells.as_list::<i32>().values(), false)?,
        _ => return None,
    })
}
