//! The columns that are added.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, ListArray, RecordBatch};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use super::AnnotateOptions;
use crate::Result;
use crate::model::Row;
use crate::table::check_names;
use crate::table::columns::unmarked;

/// How many numbers stand for a [`Row`].
pub(super) const WIDTH: usize = 6;

const ADDED: [(&str, DataType); 8] = [
    ("trend", DataType::Float64),
    ("seasonal", DataType::Float64),
    ("expected", DataType::Float64),
    ("residual", DataType::Float64),
    ("score", DataType::Float64),
    ("phase", DataType::Float64),
    ("state", DataType::Int64),
    ("anomaly", DataType::Boolean),
];

pub(super) fn to_cells(row: &Row) -> [f64; WIDTH] {
    let state = row.state.map_or(f64::NAN, f64::from);
    [row.trend, row.seasonal, row.residual, row.score, row.phase, state]
}

pub(super) fn from_cells(cells: &[f64]) -> Row {
    let [trend, seasonal, residual, score, phase, state] = std::array::from_fn(|k| cells[k]);
    Row {
        trend,
        seasonal,
        residual,
        score,
        phase,
        state: state.is_finite().then_some(state as u32),
    }
}

/// How the output is put together.
pub(super) struct Columns {
    pub schema: SchemaRef,
    /// The input's columns that the output repeats.
    repeated: Vec<usize>,
    threshold: f64,
}

impl Columns {
    /// For a table with the columns `own`, of which `ids` tell its series apart.
    pub(super) fn new(
        own: &Schema,
        ids: &[usize],
        values: &[&str],
        has_lists: bool,
        options: &AnnotateOptions,
    ) -> Result<Self> {
        // The reader adds a column of file names, in case that is what tells the series apart.
        let is_own = |column: &usize| {
            ids.contains(column) || !own.field(*column).metadata().contains_key("periodik:file")
        };
        let repeated: Vec<usize> = (0..own.fields().len()).filter(is_own).collect();
        let mut fields: Vec<Field> =
            repeated.iter().map(|&column| unmarked(own.field(column))).collect();
        let mut added = Vec::new();
        for value in values {
            let column = if values.len() > 1 { format!("{value}_") } else { String::new() };
            added.extend(ADDED.map(|(name, kind)| {
                let kind = if has_lists { DataType::new_list(kind, true) } else { kind };
                Field::new(format!("{}{column}{name}", options.scan.prefix), kind, true)
            }));
        }
        check_names(fields.iter().map(Field::name), added.iter().map(Field::name))?;
        fields.append(&mut added);
        Ok(Self { schema: Arc::new(Schema::new(fields)), repeated, threshold: options.threshold })
    }

    /// The added columns of one value column.
    pub(super) fn arrays(&self, rows: &[Row]) -> [ArrayRef; 8] {
        let floats = |cell: fn(&Row) -> f64| -> ArrayRef {
            let known = |row: &Row| Some(cell(row)).filter(|number| !number.is_nan());
            Arc::new(rows.iter().map(known).collect::<Float64Array>())
        };
        let flag = |row: &Row| (!row.score.is_nan()).then(|| row.is_anomaly(self.threshold));
        [
            floats(|row| row.trend),
            floats(|row| row.seasonal),
            floats(Row::expected),
            floats(|row| row.residual),
            floats(|row| row.score),
            floats(|row| row.phase),
            Arc::new(rows.iter().map(|row| row.state.map(i64::from)).collect::<Int64Array>()),
            Arc::new(rows.iter().map(flag).collect::<BooleanArray>()),
        ]
    }

    /// The added columns of one value column whose cells are lists of these lengths.
    pub(super) fn lists(&self, rows: &[Row], lengths: &[usize]) -> [ArrayRef; 8] {
        let offsets = OffsetBuffer::from_lengths(lengths.iter().copied());
        self.arrays(rows).map(|items| {
            let item = Arc::new(Field::new_list_field(items.data_type().clone(), true));
            Arc::new(ListArray::new(item, offsets.clone(), items, None)) as ArrayRef
        })
    }

    pub(super) fn batch(
        &self,
        own: &RecordBatch,
        added: impl Iterator<Item = ArrayRef>,
    ) -> Result<RecordBatch> {
        let repeated = self.repeated.iter().map(|&column| own.column(column).clone());
        Ok(RecordBatch::try_new(self.schema.clone(), repeated.chain(added).collect())?)
    }
}
