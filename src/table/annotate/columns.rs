//! The columns that are added.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, ListArray, RecordBatch};
use arrow::buffer::OffsetBuffer;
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
    pub(super) fn of(self, scores: &Scores, rows: std::ops::Range<usize>) -> Vec<f64> {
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

    /// The added columns of one value column.
    pub(super) fn arrays(&self, rows: &[&[f64]]) -> Vec<ArrayRef> {
        fn floats(rows: &[&[f64]], cell: impl Fn(&[f64]) -> f64) -> ArrayRef {
            let known = |row: &&[f64]| Some(cell(row)).filter(|number| !number.is_nan());
            Arc::new(rows.iter().map(known).collect::<Float64Array>())
        }
        let kept = |place: usize| floats(rows, |row| row[place]);
        let flag = |row: &&[f64]| {
            let is_ignored = row.get(IGNORED) == Some(&1.0);
            (!row[SCORE].is_nan()).then(|| row[SCORE].abs() > self.threshold && !is_ignored)
        };
        let state = |row: &&[f64]| row[STATE].is_finite().then_some(row[STATE] as i64);
        let mut arrays = vec![
            kept(TREND),
            kept(SEASONAL),
            floats(rows, |row| row[TREND] + row[SEASONAL]),
            kept(RESIDUAL),
            kept(SCORE),
            kept(PHASE),
            Arc::new(rows.iter().map(state).collect::<Int64Array>()),
            Arc::new(rows.iter().map(flag).collect::<BooleanArray>()),
        ];
        arrays.extend((0..self.components).map(|rank| match rank + 1 == self.components {
            true => floats(rows, |row| row[COMPONENTS + rank..].iter().sum()),
            false => kept(COMPONENTS + rank),
        }));
        arrays.extend([BAND, BAND + 1].into_iter().filter(|_| self.has_band).map(kept));
        arrays
    }

    /// The added columns of one value column whose cells are lists of these lengths.
    pub(super) fn lists(&self, rows: &[&[f64]], lengths: &[usize]) -> Vec<ArrayRef> {
        let offsets = OffsetBuffer::from_lengths(lengths.iter().copied());
        let list = |items: ArrayRef| {
            let item = Arc::new(Field::new_list_field(items.data_type().clone(), true));
            Arc::new(ListArray::new(item, offsets.clone(), items, None)) as ArrayRef
        };
        self.arrays(rows).into_iter().map(list).collect()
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
