//! One series, read and judged as a table's would be.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch};

use super::{Engine, InMemory, Item, Layout, ScanOptions, TimeUnit};
use crate::axis::{self, Analysis};
use crate::series::{self, PeriodUnit, Series, Stamps, Values};
use crate::{Error, Report, Result};

/// When each value of a series was taken, in any order and at any spacing.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Times<'a> {
    /// The values are in order, one step apart.
    Rows,
    /// Plain numbers with no clock. Periods are in their unit.
    Numbers(&'a [f64]),
    /// Seconds since 1970 in UTC. For this and the finer units, periods are in seconds.
    Seconds(&'a [i64]),
    /// Milliseconds since 1970 in UTC.
    Milliseconds(&'a [i64]),
    /// Microseconds since 1970 in UTC.
    Microseconds(&'a [i64]),
    /// Nanoseconds since 1970 in UTC.
    Nanoseconds(&'a [i64]),
}

/// Judges one series as `periodik scan` and Python's `detect` do. Unlike [`detect`](crate::detect()),
/// it knows calendars, wall clocks and counters.
///
/// NaN and infinities are gaps. The options that choose columns or result rows are not used.
///
/// ```
/// use periodik::table::ScanOptions;
/// use periodik::{Times, detect_series};
///
/// // A meter that is read every hour, and runs faster by day.
/// let hours: Vec<i64> = (0..500).map(|hour| 1_700_000_000 + 3600 * hour).collect();
/// let use_in = |hour: i32| if hour % 24 < 10 { 5.0 } else { 1.0 };
/// let meter: Vec<f64> = (0..500).map(|hour| (0..hour).map(use_in).sum()).collect();
///
/// let found = detect_series(&meter, Times::Seconds(&hours), &ScanOptions::new())?;
/// assert_eq!((found.shapes[0].label.as_str(), found.season_length), ("1d", Some(24)));
/// assert!(found.is_counter);
/// # Ok::<(), periodik::Error>(())
/// ```
///
/// # Errors
/// If an option makes no sense or does not suit the times, or there is not one time for each value.
pub fn detect_series(values: &[f64], times: Times<'_>, options: &ScanOptions) -> Result<Report> {
    let floats = |cells: &[f64]| Arc::new(Float64Array::from(cells.to_vec())) as ArrayRef;
    let ticks = |cells: &[i64]| Arc::new(Int64Array::from(cells.to_vec())) as ArrayRef;
    let times = match times {
        Times::Rows => None,
        Times::Numbers(cells) => Some((floats(cells), TimeUnit::Plain)),
        Times::Seconds(cells) => Some((ticks(cells), TimeUnit::Seconds)),
        Times::Milliseconds(cells) => Some((ticks(cells), TimeUnit::Milliseconds)),
        Times::Microseconds(cells) => Some((ticks(cells), TimeUnit::Microseconds)),
        Times::Nanoseconds(cells) => Some((ticks(cells), TimeUnit::Nanoseconds)),
    };
    let mut columns = vec![("value", floats(values))];
    let mut options = options.clone().no_id().no_time().value(["value"]);
    (options.time_unit, options.date_format) = (None, None);
    if options.events {
        return Err(Error::usage("events have no values; use Detector::detect_events"));
    }
    if let Some((times, unit)) = times {
        if times.len() != values.len() {
            return Err(Error::usage(format!(
                "there are {} times but {} values; each value needs one time",
                times.len(),
                values.len()
            )));
        }
        columns.push(("time", times));
        options = options.time("time").time_unit(unit);
    }
    let batch = RecordBatch::try_from_iter(columns)?;
    let search = axis::Options { explains: true, ..options.analysis()? };
    let report = |item: &Item<'_>| {
        let mut analysis = item.analyse(&search)?;
        analysis.detection.notes.splice(..0, item.notes.iter().cloned());
        item.guarded(|series| Ok(Report::new(series, analysis)))
    };
    let source = InMemory::new(batch.schema(), &[batch])?;
    let layout = Layout::infer(&source, &options)?;
    match Engine::new(&source, &layout, &options).run(report)?.results.pop() {
        Some(report) => Ok(report),
        None => of_no_rows(&layout, &search).map(|(series, found)| Report::new(&series, found)),
    }
}

/// A table with no rows holds no series, but one series with no rows is too short.
pub(super) fn of_no_rows(
    layout: &Layout,
    search: &axis::Options,
) -> Result<(Series<'static>, Analysis)> {
    let times = match layout.period_unit() {
        PeriodUnit::Rows => series::Times::Rows,
        PeriodUnit::Time => series::Times::Numbers(&[]),
        PeriodUnit::Seconds => {
            series::Times::Instants { ticks: &[], per_second: 1, zone: Stamps::Naive }
        }
    };
    let series = Series { times, values: Values::Numbers(&[]) };
    Ok((series, axis::analyse(&series, search)?))
}
