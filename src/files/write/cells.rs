//! Arrow values as the text of a cell.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema};
use arrow::error::ArrowError;
use arrow::util::display::{ArrayFormatter, FormatOptions};

const OPTIONS: FormatOptions<'static> = FormatOptions::new().with_display_error(false);

type Items<'a> = Box<dyn Fn(usize) -> Range<usize> + 'a>;

/// Spells the values of one column. Null is nothing, and a list is its items joined with `;`.
pub(super) struct Cells<'a> {
    column: &'a dyn Array,
    values: ArrayFormatter<'a>,
    /// For a list, where each row's items lie among the values.
    items: Option<Items<'a>>,
    /// Whether the cells are text, as against numbers or times.
    pub(super) is_text: bool,
}

impl<'a> Cells<'a> {
    pub(super) fn of_batch(batch: &'a RecordBatch) -> Result<Vec<Self>, ArrowError> {
        batch.columns().iter().map(|column| Self::new(column)).collect()
    }

    fn new(column: &'a dyn Array) -> Result<Self, ArrowError> {
        let (values, items): (&dyn Array, Option<Items>) = match column.data_type() {
            DataType::List(_) => {
                let (values, at) = (column.as_list::<i32>().values(), column.as_list::<i32>());
                let at = at.value_offsets();
                (values, Some(Box::new(|row| at[row] as usize..at[row + 1] as usize)))
            }
            DataType::LargeList(_) => {
                let (values, at) = (column.as_list::<i64>().values(), column.as_list::<i64>());
                let at = at.value_offsets();
                (values, Some(Box::new(|row| at[row] as usize..at[row + 1] as usize)))
            }
            &DataType::FixedSizeList(_, size) => {
                let size = size as usize;
                let values = column.as_fixed_size_list().values();
                (values, Some(Box::new(move |row| row * size..(row + 1) * size)))
            }
            _ => (column, None),
        };
        let kind = plain(values.data_type());
        let is_text = !(kind.is_numeric() || kind.is_temporal());
        Ok(Self { column, values: ArrayFormatter::try_new(values, &OPTIONS)?, items, is_text })
    }

    /// Replaces `cell` with the text of a row.
    pub(super) fn spell(&self, row: usize, cell: &mut String) -> Result<(), ArrowError> {
        cell.clear();
        match &self.items {
            None => self.values.value(row).write(cell),
            Some(_) if self.column.is_null(row) => Ok(()),
            Some(items) => items(row).enumerate().try_for_each(|(place, item)| {
                if place > 0 {
                    cell.push(';');
                }
                self.values.value(item).write(cell)
            }),
        }
    }
}

fn plain(kind: &DataType) -> &DataType {
    match kind {
        DataType::Dictionary(_, values) => values,
        _ => kind,
    }
}

/// An Arrow file allows a column one dictionary, and each of our batches may bring its own.
pub(super) fn schema_without_dictionaries(schema: &Schema) -> Schema {
    let fields = schema.fields().iter();
    let fields =
        fields.map(|field| Field::clone(field).with_data_type(plain(field.data_type()).clone()));
    Schema::new_with_metadata(fields.collect::<Vec<_>>(), schema.metadata().clone())
}

pub(super) fn without_dictionaries(batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    let columns = batch.columns().iter().map(|column| cast(column, plain(column.data_type())));
    let columns = columns.collect::<Result<Vec<ArrayRef>, _>>()?;
    RecordBatch::try_new(Arc::new(schema_without_dictionaries(&batch.schema())), columns)
}
