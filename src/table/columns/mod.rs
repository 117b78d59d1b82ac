//! Arrow columns as numbers, keys and times, for both inferring a layout and decoding by it.

pub(super) mod cells;
mod keys;
mod leaves;
mod lists;
mod periods;
mod spelled;
mod times;

use std::collections::HashMap;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::Field;

pub(crate) use cells::described;
pub(super) use keys::{KeyCodec, Runs};
#[cfg(feature = "cli")]
pub(crate) use leaves::map_batch_leaves;
pub(super) use leaves::map_leaves;
pub(super) use lists::{large_list, unnest};
pub(super) use periods::Periods;
#[cfg(feature = "plot")]
pub(crate) use spelled::spelled_batch;
pub(crate) use spelled::{cell_text, spelled};
pub(super) use times::{
    Addition, MICROS, Notation, SERIAL_1970, TimeReader, Zoning, calendar_numbers, large_integers,
    serial_millis,
};

use super::{Batches, Source};
use crate::Result;

/// The given columns of a source, where one may be asked for twice.
pub(super) struct Projection {
    distinct: Vec<usize>,
    places: Vec<usize>,
}

impl Projection {
    pub(super) fn new(columns: impl IntoIterator<Item = usize>) -> Self {
        let columns: Vec<usize> = columns.into_iter().collect();
        let mut distinct = columns.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let places = columns.iter().map(|c| distinct.partition_point(|other| other < c)).collect();
        Self { distinct, places }
    }

    /// The batches of a part that have rows.
    pub(super) fn read<'s>(&self, source: &'s dyn Source, part: usize) -> Result<Batches<'s>> {
        let batches = source.read(part, &self.distinct)?;
        Ok(Box::new(batches.filter(|batch| !matches!(batch, Ok(batch) if batch.num_rows() == 0))))
    }

    /// Where a column of the source lies in those batches.
    pub(super) fn place(&self, column: usize) -> usize {
        self.distinct.partition_point(|&other| other < column)
    }

    pub(super) fn columns(&self, batch: &RecordBatch) -> Vec<ArrayRef> {
        self.places.iter().map(|&place| batch.column(place).clone()).collect()
    }
}

/// A field without the marks that the readers put on it.
pub(super) fn unmarked(field: &Field) -> Field {
    let kept = field.metadata().iter().filter(|(key, _)| !key.starts_with("periodik:"));
    let kept: HashMap<_, _> = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
    field.clone().with_metadata(kept)
}
