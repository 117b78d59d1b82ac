//! Columns cross between Polars' Arrow and ours by the C data interface.

use std::collections::HashMap;
use std::mem::transmute;

use arrow::array::{ArrayRef, RecordBatch, new_empty_array, new_null_array};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use polars_arrow::ffi::{self, ArrowArray, ArrowSchema};
use polars_core::prelude::{Column, CompatLevel, DataFrame, Series};

use super::refused;
use crate::table::chunked::{Chunked, batches};
use crate::{Error, Result};

pub(super) fn to_arrow(frame: &DataFrame) -> Result<(SchemaRef, Vec<RecordBatch>)> {
    let column = |column: &Column| {
        let series = column.as_materialized_series();
        exported(series).unwrap_or_else(|cause| left_out(series, &cause))
    };
    batches(frame.columns().iter().map(column).collect())
}

fn exported(series: &Series) -> Result<Chunked> {
    let (name, level) = (series.name(), CompatLevel::newest());
    if series.dtype().contains_objects() {
        return Err(Error::data(format!("column `{name}` holds objects")));
    }
    let field = ffi::export_field_to_c(&series.dtype().to_arrow_field(name.clone(), level));
    let chunks = (0..series.n_chunks()).map(|k| ffi::export_array_to_c(series.to_arrow(k, level)));
    // SAFETY: both libraries declare the interface's two structs, and Polars has just filled them.
    unsafe {
        let chunks = chunks.map(|chunk| transmute::<ArrowArray, FFI_ArrowArray>(chunk)).collect();
        Chunked::import(&transmute::<ArrowSchema, FFI_ArrowSchema>(field), chunks)
    }
}

/// Nulls stand in for a column that Arrow has no type for, so that the others can be read.
fn left_out(series: &Series, cause: &Error) -> Chunked {
    let mark = HashMap::from([("periodik:unreadable".to_owned(), cause.to_string())]);
    Chunked {
        field: Field::new(series.name().as_str(), DataType::Null, true).with_metadata(mark),
        chunks: vec![new_null_array(&DataType::Null, series.len())],
    }
}

/// The columns from the place `first` on.
pub(super) fn to_polars(
    schema: &Schema,
    batches: &[RecordBatch],
    first: usize,
) -> Result<Vec<Column>> {
    let column = |place: usize| {
        let mut chunks: Vec<_> = batches.iter().map(|batch| batch.column(place).clone()).collect();
        if chunks.is_empty() {
            chunks.push(new_empty_array(schema.field(place).data_type()));
        }
        imported(schema.field(place), &chunks)
    };
    (first..schema.fields().len()).map(column).collect()
}

fn imported(field: &Field, chunks: &[ArrayRef]) -> Result<Column> {
    let field = FFI_ArrowSchema::try_from(field)?;
    // SAFETY: as in `exported`, and each chunk is of the field's type.
    let series = unsafe {
        ffi::import_field_from_c(&transmute::<FFI_ArrowSchema, ArrowSchema>(field)).and_then(
            |field| {
                let chunk = |chunk: &ArrayRef| {
                    let array = FFI_ArrowArray::new(&chunk.to_data());
                    let array = transmute::<FFI_ArrowArray, ArrowArray>(array);
                    ffi::import_array_from_c(array, field.dtype.clone())
                };
                Series::try_from((&field, chunks.iter().map(chunk).collect::<Result<Vec<_>, _>>()?))
            },
        )
    };
    series.map(Column::from).map_err(refused)
}
