//! Any number of files as one [`Source`].

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array, new_null_array};
use arrow::compute::{CastOptions, cast, cast_with_options, take};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use super::find::Input;
use super::{FileTable, Reading, guard, partition, schema, unreadable};
use crate::table::columns::spelled;
use crate::table::{Batches, Source};
use crate::{Error, Result};

/// The inputs of a command, opened. Their rows stay on disk until a part is read.
pub(crate) struct Dataset {
    schema: SchemaRef,
    verbatim_schema: SchemaRef,
    members: Vec<Member>,
    /// Each part's member, its number there, and its rows if they are known.
    parts: Vec<(usize, usize, Option<u64>)>,
    /// For each column after the files' own, its value for each member.
    path_values: Vec<ArrayRef>,
    remarks: Vec<String>,
}

struct Member {
    name: String,
    table: Box<dyn FileTable>,
    /// Where this file keeps each of the files' columns.
    places: Vec<Option<usize>>,
}

impl Dataset {
    pub(super) fn new(
        files: Vec<(Input, Box<dyn FileTable>)>,
        mut remarks: Vec<String>,
    ) -> Result<Self> {
        let own: Vec<_> = files.iter().map(|(file, table)| (&*file.name, table.fields())).collect();
        let schema::Union { mut fields, places, remarks: gaps } = schema::unite(&own)?;
        remarks.extend(gaps);
        let mut verbatim = fields.clone();
        if files.iter().all(|(_, table)| table.is_delimited()) {
            verbatim.iter_mut().for_each(|field| field.set_data_type(DataType::Utf8));
        }

        let taken: HashSet<_> = fields.iter().map(|field| field.name().to_lowercase()).collect();
        let inputs: Vec<_> = files.iter().map(|(input, _)| input).collect();
        let (path_fields, path_values): (Vec<Field>, _) =
            partition::path_columns(&inputs, |name| taken.contains(&name.to_lowercase()))
                .into_iter()
                .unzip();
        verbatim.extend(path_fields.clone());
        fields.extend(path_fields);

        let members: Vec<_> = (files.into_iter().zip(places))
            .map(|((input, table), places)| Member { name: input.name, table, places })
            .collect();
        let parts = (members.iter().enumerate())
            .flat_map(|(member, Member { table, .. })| {
                (0..).zip(table.part_rows()).map(move |(part, rows)| (member, part, rows))
            })
            .filter(|&(.., rows)| rows != Some(0))
            .collect();
        let (schema, verbatim_schema) = (Schema::new(fields).into(), Schema::new(verbatim).into());
        Ok(Self { schema, verbatim_schema, members, parts, path_values, remarks })
    }

    /// What was skipped, repaired or guessed in opening the files.
    pub(crate) fn remarks(&self) -> &[String] {
        &self.remarks
    }

    /// Makes [`Source::read_verbatim`] give typed columns, for output in a format that has types.
    pub(crate) fn repeat_typed(&mut self) {
        self.verbatim_schema = self.schema.clone();
    }

    fn read_as(
        &self,
        part: usize,
        columns: &[usize],
        schema: SchemaRef,
        text: Reading,
    ) -> Result<Batches<'_>> {
        if let Some(why) = schema.fields().iter().find_map(|f| f.metadata().get(schema::UNREADABLE))
        {
            return Err(Error::data(why));
        }
        let (index, part, _) = self.parts[part];
        let member = &self.members[index];
        let own = |column: usize| member.places.get(column).copied().flatten();
        let reading =
            |field: &Field| if field.data_type().is_string() { text } else { Reading::Typed };
        let mut wanted: Vec<_> = (columns.iter().zip(schema.fields()))
            .filter_map(|(&column, field)| Some((own(column)?, reading(field))))
            .collect();
        wanted.sort_by_key(|&(own, _)| own);
        wanted.dedup();

        let origins: Vec<_> = (columns.iter())
            .map(|&column| match (own(column), column.checked_sub(member.places.len())) {
                (Some(own), _) => Origin::Read(wanted.partition_point(|&(other, _)| other < own)),
                (None, Some(extra)) => Origin::Constant(self.path_values[extra].slice(index, 1)),
                (None, None) => Origin::Absent,
            })
            .collect();
        let named = |error| unreadable(&member.name, error);
        let mut batches =
            Some(guard::decoding(|| member.table.read(part, &wanted)).map_err(named)?);
        Ok(Box::new(std::iter::from_fn(move || {
            let reader = batches.as_mut()?;
            let batch = guard::decoding(|| reader.next().transpose()).transpose()?;
            let batch = batch.and_then(|batch| assemble(&batch, &origins, &schema));
            if batch.is_err() {
                batches = None;
            }
            Some(batch.map_err(named))
        })))
    }
}

/// Where a column of the result comes from.
enum Origin {
    Read(usize),
    Constant(ArrayRef),
    Absent,
}

fn assemble(batch: &RecordBatch, origins: &[Origin], schema: &SchemaRef) -> Result<RecordBatch> {
    let rows = batch.num_rows();
    let columns = origins.iter().zip(schema.fields()).map(|(origin, field)| {
        match origin {
            Origin::Read(place) => widened(batch.column(*place), field.data_type()),
            Origin::Constant(value) => Ok(take(value, &UInt32Array::from_value(0, rows), None)?),
            Origin::Absent => Ok(new_null_array(field.data_type(), rows)),
        }
        .map_err(|error| error.context(format_args!("column `{}`", field.name())))
    });
    batch_of(schema.clone(), columns.collect::<Result<_>>()?, rows)
}

/// A file's column in the type that fits every file.
fn widened(column: &ArrayRef, to: &DataType) -> Result<ArrayRef> {
    if column.data_type() == to {
        return Ok(column.clone());
    }
    let exact = CastOptions { safe: false, ..CastOptions::default() };
    let column = if to.is_string() { spelled(column)? } else { column.clone() };
    let wider = cast_with_options(&column, to, &exact)?;
    let is_kept = || cast(&wider, column.data_type()).is_ok_and(|back| *back == *column);
    if column.data_type().is_integer() && to.is_floating() && !is_kept() {
        return Err(Error::data(
            "it has floats in another file, and integers here that a float would round; save it \
             in one type",
        ));
    }
    Ok(wider)
}

/// A batch that knows its rows even if it has no columns.
pub(super) fn batch_of(
    schema: SchemaRef,
    columns: Vec<ArrayRef>,
    rows: usize,
) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema, columns, &options)?)
}

/// The same, for columns whose names the caller does not need.
pub(super) fn unnamed_batch(columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let fields = columns.iter().map(|column| Field::new("", column.data_type().clone(), true));
    batch_of(Arc::new(Schema::new(fields.collect::<Vec<_>>())), columns, rows)
}

impl Source for Dataset {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn rows(&self, part: usize) -> Option<u64> {
        self.parts[part].2
    }

    fn read(&self, part: usize, columns: &[usize]) -> Result<Batches<'_>> {
        self.read_as(part, columns, Arc::new(self.schema.project(columns)?), Reading::Text)
    }

    /// All text, if the files are CSV.
    fn verbatim_schema(&self) -> SchemaRef {
        self.verbatim_schema.clone()
    }

    fn read_verbatim(&self, part: usize) -> Result<Batches<'_>> {
        let columns: Vec<_> = (0..self.schema.fields().len()).collect();
        self.read_as(part, &columns, self.verbatim_schema(), Reading::Verbatim)
    }

    fn locate(&self, part: usize, row: usize) -> String {
        let (member, part, _) = self.parts[part];
        let Member { name, table, .. } = &self.members[member];
        format!("{name}, {}", table.locate(part, row))
    }
}
