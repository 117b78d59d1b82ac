//! Small tables, and the series that are read from them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::SchemaRef;

use super::{Batches, Engine, Item, Layout, ScanOptions, Source};
use crate::Result;
use crate::series::{NO_TIME, Times, Values};

pub fn ints(cells: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(cells))
}

pub fn floats(cells: impl IntoIterator<Item = f64>) -> ArrayRef {
    Arc::new(Float64Array::from_iter_values(cells))
}

pub fn texts(cells: impl IntoIterator<Item = impl AsRef<str>>) -> ArrayRef {
    Arc::new(cells.into_iter().map(Some).collect::<StringArray>())
}

pub fn table<'a>(columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

/// A table cut into parts, and those into batches.
pub struct Cut {
    schema: SchemaRef,
    parts: Vec<Vec<RecordBatch>>,
    pub reads: AtomicUsize,
}

impl Cut {
    pub fn new(table: &RecordBatch, part_rows: usize, batch_rows: usize) -> Self {
        let cut = |batch: &RecordBatch, rows: usize| -> Vec<RecordBatch> {
            let starts = (0..batch.num_rows()).step_by(rows);
            starts.map(|start| batch.slice(start, rows.min(batch.num_rows() - start))).collect()
        };
        let mut parts: Vec<_> = cut(table, part_rows).iter().map(|p| cut(p, batch_rows)).collect();
        // Real sources have empty parts and batches.
        parts.insert(parts.len() / 2, vec![table.slice(0, 0)]);
        Self { schema: table.schema(), parts, reads: AtomicUsize::new(0) }
    }

    pub fn whole(table: &RecordBatch) -> Self {
        Self::new(table, usize::MAX, usize::MAX)
    }
}

impl Source for Cut {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn rows(&self, _: usize) -> Option<u64> {
        None
    }

    fn read(&self, part: usize, columns: &[usize]) -> Result<Batches<'_>> {
        self.reads.fetch_add(1, Ordering::Relaxed);
        let columns = columns.to_vec();
        Ok(Box::new(self.parts[part].iter().map(move |batch| Ok(batch.project(&columns)?))))
    }

    fn locate(&self, part: usize, row: usize) -> String {
        format!("part {part}, row {row}")
    }
}

/// A series as the analysis gets it. Instants are in seconds, and states are their numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Seen {
    pub id: String,
    pub times: Vec<Option<f64>>,
    pub values: Vec<Option<f64>>,
    pub notes: Vec<String>,
}

pub fn see(item: &Item<'_>) -> Result<Seen> {
    let id = item.label();
    let series = match &item.series {
        Ok(series) => series,
        Err(error) => return Ok(Seen { id, notes: vec![error.to_string()], ..Seen::default() }),
    };
    let finite = |cells: &[f64]| cells.iter().map(|&x| x.is_finite().then_some(x)).collect();
    let times = match series.times {
        Times::Rows => Vec::new(),
        Times::Numbers(times) => finite(times),
        Times::Instants { ticks, per_second, .. } => {
            let seconds =
                |t: i64| (t / per_second) as f64 + (t % per_second) as f64 / per_second as f64;
            ticks.iter().map(|&t| (t != NO_TIME).then(|| seconds(t))).collect()
        }
    };
    let values = match series.values {
        Values::Numbers(values) => finite(values),
        Values::States(states) => states.iter().map(|state| state.map(f64::from)).collect(),
        Values::Events => Vec::new(),
    };
    Ok(Seen { id, times, values, notes: item.notes.clone() })
}

pub fn series_of(source: &dyn Source, options: &ScanOptions) -> Result<Vec<Seen>> {
    let layout = Layout::infer(source, options)?;
    Ok(Engine::new(source, &layout, options).run(see)?.results)
}
