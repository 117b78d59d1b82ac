//! One row for each completed cycle of each series.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch};
use arrow::datatypes::SchemaRef;

use super::listing::{Judged, Listed, Lister, Listing, floats, in_memory, list};
use super::moments::{self, Moment};
use super::{InMemory, Layout, ScanOptions};
use crate::Result;
use crate::cycles::{Cycle, Lack};

/// Lists the cycles of the strongest period of every series in `batches`: when each starts and
/// ends, its range, and how unlike the others it is.
///
/// A series with no period, or with under five cycles, gets no rows and a remark.
///
/// ```
/// use std::sync::Arc;
///
/// use periodik::arrow::array::{ArrayRef, AsArray, Float64Array, RecordBatch};
/// use periodik::arrow::datatypes::Int64Type;
/// use periodik::table::{ScanOptions, cycles};
///
/// let load = Float64Array::from_iter_values((0..75).map(|row| f64::from(row % 12)));
/// let batch = RecordBatch::try_from_iter([("load", Arc::new(load) as ArrayRef)])?;
/// let found = cycles(batch.schema(), &[batch], &ScanOptions::new())?;
/// assert_eq!(found.table["start"].as_primitive::<Int64Type>().values(), &[0, 12, 24, 36, 48, 60]);
/// # Ok::<(), periodik::Error>(())
/// ```
///
/// # Errors
/// As for [`scan`](super::scan()).
pub fn cycles(
    schema: SchemaRef,
    batches: &[RecordBatch],
    options: &ScanOptions,
) -> Result<Listing> {
    in_memory(CYCLES, InMemory::new(schema, batches)?, options)
}

pub(crate) const CYCLES: Lister = list::<Row>;

struct Row {
    start: Moment,
    end: Moment,
    cycle: Cycle,
}

impl Listed for Row {
    fn of(
        Judged { series, samples, analysis, .. }: Judged<'_>,
    ) -> Result<(Vec<Self>, Option<&'static str>)> {
        let moment = |place: usize| Moment::of(series, samples, place);
        let row = |cycle: Cycle| Self { start: moment(cycle.start), end: moment(cycle.end), cycle };
        Ok(match crate::cycles::cycles(series, samples, &analysis) {
            Ok(cycles) => (cycles.into_iter().map(row).collect(), None),
            Err(Lack::NoPeriod) => (
                Vec::new(),
                Some(
                    "with no period among those searched, and so no rows (`segment` looks for a cycle in a part)",
                ),
            ),
            Err(Lack::TooFew) => (
                Vec::new(),
                Some("too short for five whole cycles, or too broken, and so with no rows"),
            ),
        })
    }

    fn of_failure() -> Option<Self> {
        None
    }

    fn columns(rows: &[(usize, Self)], layout: &Layout) -> Result<Vec<(&'static str, ArrayRef)>> {
        let (starts, ends) = rows.iter().map(|(_, row)| (Some(row.start), Some(row.end))).unzip();
        let times = moments::columns(layout, [starts, ends])?;
        Ok(vec![
            ("cycle", Arc::new(rows.iter().map(|row| row.0 as i64).collect::<Int64Array>())),
            ("start", times[0].clone()),
            ("end", times[1].clone()),
            ("duration", floats(rows, |row| row.cycle.duration)),
            ("low", floats(rows, |row| row.cycle.low)),
            ("high", floats(rows, |row| row.cycle.high)),
            ("unlike", floats(rows, |row| row.cycle.unlike)),
        ])
    }
}
