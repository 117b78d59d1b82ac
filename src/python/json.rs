//! Cells of results, as JSON.

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use serde_json::{Value, json};

/// One cell of a column that `scan` adds.
pub(super) fn cell(cells: &dyn Array, row: usize) -> Value {
    match cells.data_type() {
        _ if cells.is_null(row) => Value::Null,
        DataType::Float64 => json!(cells.as_primitive::<Float64Type>().value(row)),
        DataType::Int64 => json!(cells.as_primitive::<Int64Type>().value(row)),
        DataType::List(_) => {
            let items = cells.as_list::<i32>().value(row);
            (0..items.len()).map(|item| cell(&items, item)).collect()
        }
        _ => json!(cells.as_string::<i32>().value(row)),
    }
}
