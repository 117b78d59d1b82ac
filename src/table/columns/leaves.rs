//! The plain arrays inside lists, structs, maps and dictionaries.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, make_array};
use arrow::datatypes::{DataType, Field, FieldRef, Schema};

use crate::Result;

/// Takes a leaf and its field, and gives its replacement, or none to keep it.
pub(crate) type Leaf<'a> = &'a mut dyn FnMut(&Field, &ArrayRef) -> Result<Option<ArrayRef>>;

/// Replaces leaves of a column, depth first. None if all of them are kept.
pub(crate) fn map_leaves(field: &Field, array: &ArrayRef, leaf: Leaf) -> Result<Option<ArrayRef>> {
    use DataType as T;
    let children: Vec<FieldRef> = match array.data_type() {
        T::List(item) | T::LargeList(item) | T::FixedSizeList(item, _) | T::Map(item, _) => {
            vec![item.clone()]
        }
        T::ListView(item) | T::LargeListView(item) => vec![item.clone()],
        T::Struct(fields) => fields.to_vec(),
        T::RunEndEncoded(ends, values) => vec![ends.clone(), values.clone()],
        T::Dictionary(_, values) => vec![retyped(field, values)],
        _ => return leaf(field, array),
    };
    let data = array.to_data();
    let (mut inner, mut fields) = (data.child_data().to_vec(), children.clone());
    let mut is_changed = false;
    for (data, field) in inner.iter_mut().zip(&mut fields) {
        if let Some(new) = map_leaves(field, &make_array(data.clone()), leaf)? {
            (*data, *field, is_changed) = (new.to_data(), retyped(field, new.data_type()), true);
        }
    }
    if !is_changed {
        return Ok(None);
    }
    let first = fields[0].clone();
    let data_type = match array.data_type() {
        T::List(_) => T::List(first),
        T::LargeList(_) => T::LargeList(first),
        T::FixedSizeList(_, size) => T::FixedSizeList(first, *size),
        T::Map(_, is_sorted) => T::Map(first, *is_sorted),
        T::ListView(_) => T::ListView(first),
        T::LargeListView(_) => T::LargeListView(first),
        T::RunEndEncoded(..) => T::RunEndEncoded(first, fields[1].clone()),
        T::Dictionary(keys, _) => T::Dictionary(keys.clone(), first.data_type().clone().into()),
        _ => T::Struct(fields.into()),
    };
    Ok(Some(make_array(data.into_builder().data_type(data_type).child_data(inner).build()?)))
}

/// The same for every column. On a batch with no rows, this gives the schema of the result.
pub(crate) fn map_batch_leaves(batch: &RecordBatch, leaf: Leaf) -> Result<RecordBatch> {
    let (mut fields, mut columns) =
        (batch.schema_ref().fields().to_vec(), batch.columns().to_vec());
    for (field, column) in fields.iter_mut().zip(&mut columns) {
        let named = |error: crate::Error| error.context(format_args!("column `{}`", field.name()));
        if let Some(new) = map_leaves(field, column, leaf).map_err(named)? {
            (*field, *column) = (retyped(field, new.data_type()), new);
        }
    }
    let schema = Schema::new_with_metadata(fields, batch.schema_ref().metadata().clone());
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(Arc::new(schema), columns, &options)?)
}

fn retyped(field: &Field, data_type: &DataType) -> FieldRef {
    Arc::new(field.clone().with_data_type(data_type.clone()))
}
