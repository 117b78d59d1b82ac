//! The fields of struct columns as columns of their own, and pandas' periods as dates.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, LargeListArray, RecordBatch, RecordBatchOptions};
use arrow::compute::{is_null, nullif};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use super::columns::cells::item_type;
use super::columns::{Periods, Projection, large_list};
use super::{Batches, Source};
use crate::Result;

/// A column of the source, and the way down its structs to one field.
type Path = (usize, Vec<usize>);

/// A source with a further column for each field of a struct, such as `tags.host`. A list of
/// structs gives a list for each field. The source's own columns keep their places.
pub(super) struct Flattened<'a> {
    source: &'a dyn Source,
    schema: SchemaRef,
    paths: Vec<Path>,
    /// For each of the source's own columns.
    periods: Vec<Option<Periods>>,
}

impl<'a> Flattened<'a> {
    pub(super) fn new(source: &'a dyn Source) -> Self {
        let (schema, paths) = flatten(&source.schema());
        let periods = source.schema().fields().iter().map(|field| Periods::of(field)).collect();
        Self { source, schema, paths, periods }
    }
}

pub(super) fn flattened_schema(schema: &Schema) -> SchemaRef {
    flatten(schema).0
}

fn flatten(schema: &Schema) -> (SchemaRef, Vec<Path>) {
    let mut fields = schema.fields().to_vec();
    for field in &mut fields {
        if let Some(periods) = Periods::of(field) {
            *field = Arc::new(Field::new(field.name(), periods.data_type(), true));
        }
    }
    let mut paths: Vec<Path> = (0..fields.len()).map(|column| (column, Vec::new())).collect();
    let mut next = 0;
    while let Some(parent) = fields.get(next).cloned() {
        let item = item_type(parent.data_type());
        if let DataType::Struct(children) = item.unwrap_or(parent.data_type()) {
            for (place, child) in children.iter().enumerate() {
                let own = child.data_type().clone();
                let data_type =
                    if item.is_some() { DataType::new_large_list(own, true) } else { own };
                let field =
                    Field::new(format!("{}.{}", parent.name(), child.name()), data_type, true);
                let mark = [("periodik:field".to_owned(), child.name().clone())];
                fields.push(Arc::new(field.with_metadata(std::collections::HashMap::from(mark))));
                paths.push((paths[next].0, [&paths[next].1[..], &[place]].concat()));
            }
        }
        next += 1;
    }
    (Arc::new(Schema::new(fields)), paths)
}

fn child(parent: &ArrayRef, place: usize) -> Result<ArrayRef> {
    if let Some(fields) = parent.as_struct_opt() {
        return Ok(match fields.null_count() {
            0 => fields.column(place).clone(),
            _ => nullif(fields.column(place), &is_null(fields)?)?,
        });
    }
    let (_, offsets, structs, nulls) = large_list(parent)?.into_parts();
    let items = child(&structs, place)?;
    let item = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    Ok(Arc::new(LargeListArray::try_new(item, offsets, items, nulls)?))
}

impl Source for Flattened<'_> {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        self.source.parts()
    }

    fn rows(&self, part: usize) -> Option<u64> {
        self.source.rows(part)
    }

    fn read(&self, part: usize, columns: &[usize]) -> Result<Batches<'_>> {
        let paths: Vec<&Path> = columns.iter().map(|&column| &self.paths[column]).collect();
        if paths.iter().all(|(root, down)| down.is_empty() && self.periods[*root].is_none()) {
            return self.source.read(part, columns);
        }
        let schema = Arc::new(self.schema.project(columns)?);
        let roots = Projection::new(paths.iter().map(|(root, _)| *root));
        Ok(Box::new(roots.read(self.source, part)?.map(move |batch| {
            let descend = |(root, (column, down)): (ArrayRef, &&Path)| match self.periods[*column] {
                Some(periods) => periods.starts(&root),
                None => down.iter().try_fold(root, |parent, &place| child(&parent, place)),
            };
            let columns = roots.columns(&batch?).into_iter().zip(&paths).map(descend);
            let any_names = RecordBatchOptions::new().with_match_field_names(false);
            let columns = columns.collect::<Result<_>>()?;
            Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &any_names)?)
        })))
    }

    fn locate(&self, part: usize, row: usize) -> String {
        self.source.locate(part, row)
    }
}
