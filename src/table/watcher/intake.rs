//! From a batch of the user's columns to the rows of each series. One bad cell spoils no other row.

use arrow::array::{Array, ArrayRef, StringArray};
use arrow::buffer::ScalarBuffer;

use crate::Result;
use crate::alerts::Key;
use crate::series::{NO_TIME, PeriodUnit};
use crate::table::columns::cells::{self, UNREADABLE};
use crate::table::columns::{Projection, TimeReader, cell_text};
use crate::table::flatten::Flattened;
use crate::table::layout::quoted;
use crate::table::{Layout, Model, Source};
use crate::watch::{MICROS, Row};

/// Seconds from 1970 beyond which there are no dates with a year of four digits.
const AGES: i64 = 260_000_000_000;

/// The rows of a batch, read.
pub(super) struct Intake {
    ids: Vec<StringArray>,
    /// The tick and the offset of each row that has a time.
    times: Vec<Option<(i64, i32)>>,
    /// For each value column, its name in the state and its numbers.
    values: Vec<(String, ScalarBuffer<f64>)>,
    /// The number of each row that was not read whole, and why.
    pub faults: Vec<(usize, String)>,
}

impl Intake {
    /// One for each batch of the source.
    pub(super) fn of(source: &dyn Source, layout: &Layout, model: &Model) -> Result<Vec<Self>> {
        let values = layout.values.iter().map(|value| &value.column);
        let wanted = layout.ids.iter().chain(layout.time_columns()).chain(values);
        let (flat, projection) = (Flattened::new(source), Projection::new(wanted.copied()));
        let mut parts = Vec::new();
        for part in 0..source.parts() {
            for batch in projection.read(&flat, part)? {
                parts.push(Self::new(&projection.columns(&batch?), layout, model)?);
            }
        }
        Ok(parts)
    }

    fn new(columns: &[ArrayRef], layout: &Layout, model: &Model) -> Result<Self> {
        let (ids, rest) = columns.split_at(layout.ids.len());
        let (times, values) = rest.split_at(layout.time_columns().len());
        let ids = ids.iter().map(cells::text).collect::<Result<_>>()?;
        let mut intake = Self { ids, times: Vec::new(), values: Vec::new(), faults: Vec::new() };
        if let Some(time) = &layout.time {
            intake.read_times(times, &time.reader, layout);
        }
        let names = layout.value_names();
        for (name, column) in names.iter().zip(values) {
            let numbers = cells::numbers(column)?;
            for row in (0..numbers.len()).filter(|&row| numbers[row].to_bits() == UNREADABLE) {
                let text = quoted(&cell_text(column, row).unwrap_or_default());
                intake.faults.push((row, format!("{text} in column `{name}` is not a number")));
            }
            intake.values.push((model.column_for(name, names.len()).to_owned(), numbers));
        }
        intake.faults.sort_by_key(|fault| fault.0);
        Ok(intake)
    }

    /// Halves the rows until the one that cannot be read stands alone.
    fn read_times(&mut self, columns: &[ArrayRef], reader: &TimeReader, layout: &Layout) {
        let (first, rows) = (self.times.len(), columns[0].len());
        let lanes = match reader.read(columns) {
            Ok(lanes) => lanes,
            Err(error) if rows <= 1 => {
                self.times.push(None);
                return self.faults.push((first, error.to_string()));
            }
            Err(_) => {
                for (start, count) in [(0, rows / 2), (rows / 2, rows - rows / 2)] {
                    let half: Vec<_> =
                        columns.iter().map(|cells| cells.slice(start, count)).collect();
                    self.read_times(&half, reader, layout);
                }
                return;
            }
        };
        for (row, &word) in lanes[0].typed_data::<i64>().iter().enumerate() {
            let tick = match layout.period_unit() {
                PeriodUnit::Seconds => micros(word, reader.per_second),
                _ => f64::from_bits(word as u64).is_finite().then_some(word),
            };
            let offset = lanes.get(1).map_or(0, |offsets| offsets.typed_data::<i64>()[row] as i32);
            self.times.push(tick.map(|tick| (tick, offset)));
            if tick.is_none() {
                let texts: Vec<_> =
                    columns.iter().filter_map(|cells| cell_text(cells, row)).collect();
                let (text, column) = (quoted(&texts.join(" ")), layout.describe_time());
                self.faults.push((first + row, format!("{text} in {column} is not a time")));
            }
        }
    }

    pub(super) fn len(&self) -> usize {
        self.times.len()
    }

    pub(super) fn tick(&self, row: usize) -> Option<i64> {
        self.times[row].map(|time| time.0)
    }

    /// Calls `take` for each value that a row has, or once for an event. `key` is scratch.
    pub(super) fn each(&self, row: usize, key: &mut Key, mut take: impl FnMut(&Key, Row)) {
        let Some((tick, offset)) = self.times[row] else { return };
        // An empty id is a missing one, in CSV and in Prometheus alike.
        let text = |ids: &StringArray| {
            Some(ids.value(row)).filter(|id| ids.is_valid(row) && !id.is_empty()).map(str::to_owned)
        };
        key.id.clear();
        key.id.extend(self.ids.iter().map(text));
        // So that a series keeps its name when a new label turns up in others.
        while key.id.pop_if(|id| id.is_none()).is_some() {}
        if self.values.is_empty() {
            take(key, Row { tick, offset, value: 0.0 });
        }
        for (name, numbers) in self.values.iter().filter(|values| values.1[row].is_finite()) {
            key.column.clone_from(name);
            take(key, Row { tick, offset, value: numbers[row] });
        }
    }
}

fn micros(ticks: i64, per_second: i64) -> Option<i64> {
    let is_date =
        ![NO_TIME, UNREADABLE as i64].contains(&ticks) && (ticks / per_second).abs() < AGES;
    is_date.then(|| (i128::from(ticks) * i128::from(MICROS)).div_euclid(per_second.into()) as i64)
}
