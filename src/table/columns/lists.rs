//! Columns in which each cell holds a whole series.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, LargeListArray, UInt64Array};
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, Field};

use super::cells::item_type;
use crate::Result;

/// List columns, with one row for each item.
pub(in crate::table) struct Unnested {
    pub columns: Vec<ArrayRef>,
    /// Where each of the original rows starts, and then where the last one ends.
    pub bounds: Vec<usize>,
}

/// Lays the items of each row side by side; a list shorter than its neighbours ends in nulls.
pub(in crate::table) fn unnest(columns: &[ArrayRef]) -> Result<Unnested> {
    let lists = columns.iter().map(large_list).collect::<Result<Vec<_>>>()?;
    let rows = lists.first().map_or(0, Array::len);
    let mut bounds = vec![0];
    for row in 0..rows {
        let longest = lists.iter().map(|list| items(list, row).len()).max().unwrap_or(0);
        bounds.push(bounds[row] + longest);
    }
    let flatten = |list: &LargeListArray| -> Result<ArrayRef> {
        let length = |row: usize| bounds[row + 1] - bounds[row];
        let offsets = list.value_offsets();
        let (first, last) = (offsets[0] as usize, offsets[rows] as usize);
        if last - first == bounds[rows] && (0..rows).all(|r| items(list, r).len() == length(r)) {
            return Ok(list.values().slice(first, last - first));
        }
        let padded = (0..rows).flat_map(|row| {
            let own = items(list, row).map(|item| Some(item as u64));
            own.chain(std::iter::repeat(None)).take(length(row))
        });
        Ok(take(list.values(), &padded.collect::<UInt64Array>(), None)?)
    };
    Ok(Unnested { columns: lists.iter().map(flatten).collect::<Result<_>>()?, bounds })
}

pub(in crate::table) fn large_list(column: &ArrayRef) -> Result<LargeListArray> {
    let item = item_type(column.data_type()).unwrap_or(column.data_type()).clone();
    let wanted = DataType::LargeList(Arc::new(Field::new_list_field(item, true)));
    Ok(cast(column, &wanted)?.as_list::<i64>().clone())
}

fn items(list: &LargeListArray, row: usize) -> std::ops::Range<usize> {
    let offsets = list.value_offsets();
    if list.is_null(row) { 0..0 } else { offsets[row] as usize..offsets[row + 1] as usize }
}
