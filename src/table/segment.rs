//! One row for each stretch of each series.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::datatypes::SchemaRef;

use super::listing::{Judged, Listed, Lister, Listing, in_memory, list};
use super::moments::{self, Moment};
use super::scan_row::{ScanRow, named_columns};
use super::{InMemory, Layout, ScanOptions};
use crate::Result;
use crate::ring::{FEWEST_LAPS, FEWEST_SAMPLES};
use crate::segment::{Change, Stretch};

/// The columns of `scan` that a stretch has.
const SCANNED: [&str; 8] =
    ["verdict", "kappa", "period", "period_unit", "period_label", "strength", "jitter", "periods"];

/// Cuts every series in `batches` into the stretches in which a cycle is on, is off, or has
/// another period. A steady series has one stretch.
///
/// ```
/// use std::sync::Arc;
///
/// use periodik::arrow::array::{ArrayRef, AsArray, Float64Array, RecordBatch};
/// use periodik::table::{ScanOptions, segment};
///
/// let period = |row: i32| if row < 400 { 20 } else { 32 };
/// let load = Float64Array::from_iter_values((0..1000).map(|row| f64::from(row % period(row))));
/// let batch = RecordBatch::try_from_iter([("load", Arc::new(load) as ArrayRef)])?;
/// let found = segment(batch.schema(), &[batch], &ScanOptions::new())?.table;
/// assert_eq!(found["change"].as_string::<i32>().iter().collect::<Vec<_>>(), [None, Some("changed")]);
/// # Ok::<(), periodik::Error>(())
/// ```
///
/// # Errors
/// As for [`scan`](super::scan()).
pub fn segment(
    schema: SchemaRef,
    batches: &[RecordBatch],
    options: &ScanOptions,
) -> Result<Listing> {
    in_memory(SEGMENT, InMemory::new(schema, batches)?, options)
}

pub(crate) const SEGMENT: Lister = list::<Row>;

pub(super) struct Row {
    pub start: Option<Moment>,
    pub end: Option<Moment>,
    pub change: Option<Change>,
    pub scanned: ScanRow,
}

impl Listed for Row {
    fn of(
        Judged { series, samples, analysis, options }: Judged<'_>,
    ) -> Result<(Vec<Self>, Option<&'static str>)> {
        let found = &analysis.detection;
        let has_few_laps =
            found.cycles.map_or(found.points < FEWEST_SAMPLES, |laps| laps < FEWEST_LAPS as f64);
        let moment =
            |place: usize| (place < samples.at.len()).then(|| Moment::of(series, samples, place));
        let row = |Stretch { start, end, change, analysis }| Self {
            start: moment(start),
            end: moment(end),
            change,
            scanned: ScanRow::of(&analysis),
        };
        let stretches = crate::segment::segment(series, samples, analysis, options)?;
        let remark = (has_few_laps && stretches.len() == 1)
            .then_some("too short for five cycles, and so left in one stretch");
        Ok((stretches.into_iter().map(row).collect(), remark))
    }

    fn of_failure() -> Option<Self> {
        Some(Self { start: None, end: None, change: None, scanned: ScanRow::failed(String::new()) })
    }

    fn columns(rows: &[(usize, Self)], layout: &Layout) -> Result<Vec<(&'static str, ArrayRef)>> {
        let (starts, ends) = rows.iter().map(|(_, row)| (row.start, row.end)).unzip();
        let times = moments::columns(layout, [starts, ends])?;
        let changes: StringArray =
            rows.iter().map(|(_, row)| row.change.map(Change::as_str)).collect();
        let scanned: Vec<ScanRow> = rows.iter().map(|(_, row)| row.scanned.clone()).collect();
        let own =
            [("start", times[0].clone()), ("end", times[1].clone()), ("change", Arc::new(changes))];
        Ok(own.into_iter().chain(named_columns(&scanned, layout, &SCANNED)).collect())
    }
}
