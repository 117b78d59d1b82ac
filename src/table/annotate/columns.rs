//! The columns that are added.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, ListArray, RecordBatch};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use super::{AnnotateOptions, Components};
use crate::Result;
use crate::model::{MOST_COMPONENTS, Scores};
use crate::table::check_names;
use crate::table::columns::unmarked;

/// Where each number of a row is kept. The band and all after it are there only if asked for.
const TREND: usize = 0;
const SEASONAL: usize = 1;
const RESIDUAL: usize = 2;
const SCORE: usize = 3;
const PHASE: usize = 4;
const STATE: usize = 5;
const IGNORED: usize = 6;
const BAND: usize = 7;
const COMPONENTS: usize = 9;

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

/// How a row's results are kept, as `width` numbers.
#[derive(Clone, Copy)]
pub(super) struct Cells {
    pub width: usize,
}

impl Cells {
    pub(super) fn new(options: &AnnotateOptions) -> Self {
        let width = match (options.components, options.has_band, &options.ignore) {
            (Components::None, false, None) => IGNORED,
            (Components::None, false, Some(_)) => BAND,
            (Components::None, true, _) => COMPONENTS,
            _ => COMPONENTS + MOST_COMPONENTS,
        };
        Self { width }
    }

    pub(super) fn are_detailed(self) -> bool {
        self.width > IGNORED
    }

    /// The numbers of some of the rows.
    pub(super) fn of(self, scores: &Scores, rows: Range<usize>) -> Vec<f64> {
        let mut cells = Vec::with_capacity(rows.len() * self.width);
        for place in rows {
            let row = &scores.rows[place];
            let state = row.state.map_or(f64::NAN, f64::from);
            cells.extend([row.trend, row.seasonal, row.residual, row.score, row.phase, state]);
            if let Some(detail) = scores.details.get(place) {
                let more = [f64::from(detail.is_ignored), detail.lower, detail.upper];
                cells.extend(more.into_iter().chain(detail.components).take(self.width - IGNORED));
            }
        }
        cells
    }
}

/// How the output is put together.
pub(super) struct Columns {
    pub schema: SchemaRef,
    /// The input's columns that the output repeats.
    repeated: Vec<usize>,
    threshold: f64,
    has_band: bool,
    components: usize,
}

impl Columns {
    /// For a table with the columns `own`, of which `ids` tell its series apart. `components` are
    /// the ends of those columns' names.
    pub(super) fn new(
        own: &Schema,
        ids: &[usize],
        values: &[&str],
        has_lists: bool,
        options: &AnnotateOptions,
        components: &[String],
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
            let band =
                ["lower", "upper"].into_iter().filter(|_| options.has_band).map(str::to_owned);
            let asked = components.iter().map(|name| format!("seasonal_{name}")).chain(band);
            let own = ADDED.map(|(name, kind)| (name.to_owned(), kind));
            added.extend(own.into_iter().chain(asked.map(|name| (name, DataType::Float64))).map(
                |(name, kind)| {
                    let kind = if has_lists { DataType::new_list(kind, true) } else { kind };
                    Field::new(format!("{}{column}{name}", options.scan.prefix), kind, true)
                },
            ));
        }
        check_names(fields.iter().map(Field::name), added.iter().map(Field::name))?;
        fields.append(&mut added);
        Ok(Self {
            schema: Arc::new(Schema::new(fields)),
            repeated,
            threshold: options.threshold,
            has_band: options.has_band,
            components: components.len(),
        })
    }

    /// The added columns of the value column that has these `own` among each row's `width` cells.
    pub(super) fn arrays(&self, cells: &[f64], width: usize, own: Range<usize>) -> Vec<ArrayRef> {
        let rows = || cells.chunks_exact(width).map(|row| &row[own.clone()]);
        let column = |place: usize| rows().map(|row| row[place]).collect::<Vec<f64>>();
        let kept = |place: usize| floats(column(place));
        let (scores, states) = (column(SCORE), column(STATE));
        let is_ignored =
            |row: usize| own.len() > IGNORED && cells[row * width + own.start + IGNORED] == 1.0;
        let is_anomaly = |row: usize| scores[row].abs() > self.threshold && !is_ignored(row);
        let flags = BooleanArray::new(
            BooleanBuffer::collect_bool(scores.len(), is_anomaly),
            nulls(&scores),
        );
        let mut arrays = vec![
            kept(TREND),
            kept(SEASONAL),
            floats(rows().map(|row| row[TREND] + row[SEASONAL]).collect()),
            kept(RESIDUAL),
            floats(scores),
            kept(PHASE),
            Arc::new(Int64Array::new(
                states.iter().map(|&state| state as i64).collect(),
                nulls(&states),
            )),
            Arc::new(flags),
        ];
        arrays.extend((0..self.components).map(|rank| match rank + 1 == self.components {
            true => floats(rows().map(|row| row[COMPONENTS + rank..].iter().sum()).collect()),
            false => kept(COMPONENTS + rank),
        }));
        arrays.extend([BAND, BAND + 1].into_iter().filter(|_| self.has_band).map(kept));
        arrays
    }

    /// The added columns of one value column whose cells are lists of these lengths.
    pub(super) fn lists(&self, cells: &[f64], width: usize, lengths: &[usize]) -> Vec<ArrayRef> {
        let offsets = OffsetBuffer::from_lengths(lengths.iter().copied());
        let list = |items: ArrayRef| {
            let item = Arc::new(Field::new_list_field(items.data_type().clone(), true));
            Arc::new(ListArray::new(item, offsets.clone(), items, None)) as ArrayRef
        };
        self.arrays(cells, width, 0..width).into_iter().map(list).collect()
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

fn floats(numbers: Vec<f64>) -> ArrayRef {
    let nulls = nulls(&numbers);
    Arc::new(Float64Array::new(numbers.into(), nulls))
}

/// NaN stands for null.
fn nulls(numbers: &[f64]) -> Option<NullBuffer> {
    let has_nulls = numbers.iter().fold(false, |any, number| any | number.is_nan());
    has_nulls
        .then(|| BooleanBuffer::collect_bool(numbers.len(), |row| !numbers[row].is_nan()).into())
}
