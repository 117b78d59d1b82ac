//! What to scan, and how.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Reading;
use crate::series::Zone;
use crate::{Error, ErrorKind, Length, Result, axis};

const DEFAULT_MEMORY: usize = 1 << 30;

/// More threads than this are a slip of the finger.
const MOST_THREADS: usize = 4096;

/// How to read a time column that holds numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimeUnit {
    /// Seconds since 1970, written `s`.
    Seconds,
    /// Milliseconds since 1970, written `ms`.
    Milliseconds,
    /// Microseconds since 1970, written `us`.
    Microseconds,
    /// Nanoseconds since 1970, written `ns`.
    Nanoseconds,
    /// Plain numbers with no clock, written `none`.
    Plain,
    /// A spreadsheet's serial dates, which count days from 1900, written `excel`.
    Excel,
}

impl TimeUnit {
    pub(crate) const EPOCHS: [Self; 4] =
        [Self::Seconds, Self::Milliseconds, Self::Microseconds, Self::Nanoseconds];

    pub(crate) fn per_second(self) -> Option<i64> {
        match self {
            Self::Seconds => Some(1),
            Self::Milliseconds => Some(1_000),
            Self::Microseconds => Some(1_000_000),
            Self::Nanoseconds => Some(1_000_000_000),
            Self::Plain | Self::Excel => None,
        }
    }
}

impl fmt::Display for TimeUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Seconds => "s",
            Self::Milliseconds => "ms",
            Self::Microseconds => "us",
            Self::Nanoseconds => "ns",
            Self::Plain => "none",
            Self::Excel => "excel",
        })
    }
}

impl FromStr for TimeUnit {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut units = Self::EPOCHS.into_iter().chain([Self::Plain, Self::Excel]);
        units.find(|unit| unit.to_string().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            Error::usage(format!(
                "the time unit must be s, ms, us, ns, excel or none, not {text:?}"
            ))
        })
    }
}

/// Chooses the series of a table, and how they are judged. Whatever is not set is inferred.
///
/// ```
/// use periodik::table::ScanOptions;
///
/// let options = ScanOptions::new().id(["host"]).time("ts").max_period("1w".parse::<periodik::Length>()?);
/// # Ok::<(), periodik::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ScanOptions {
    /// For these three, `None` is "infer" and an empty list is "there is none".
    pub(crate) id: Option<Vec<String>>,
    pub(crate) time: Option<Vec<String>>,
    pub(crate) value: Option<Vec<String>>,
    pub(crate) time_unit: Option<TimeUnit>,
    pub(crate) date_format: Option<String>,
    pub(crate) across: Option<bool>,
    pub(crate) events: bool,
    pub(crate) tz: Option<String>,
    pub(crate) since: Option<String>,
    pub(crate) until: Option<String>,
    pub(crate) only: Vec<String>,
    pub(crate) sort: Option<String>,
    /// How the named columns are read, where the table is only a share of the one that showed it.
    pub(crate) reading: Option<Arc<Reading>>,
    search: axis::Options,
    threads: Option<usize>,
    pub(crate) memory: usize,
    pub(crate) prefix: String,
    pub(crate) q_values: bool,
    cancel: Option<Arc<AtomicBool>>,
}

impl Default for ScanOptions {
    fn default() -> Self {
        Self {
            id: None,
            time: None,
            value: None,
            time_unit: None,
            date_format: None,
            across: None,
            events: false,
            tz: None,
            since: None,
            until: None,
            only: Vec::new(),
            sort: None,
            reading: None,
            search: axis::Options::default(),
            threads: None,
            memory: DEFAULT_MEMORY,
            prefix: String::new(),
            q_values: true,
            cancel: None,
        }
    }
}

fn owned(names: impl IntoIterator<Item = impl Into<String>>) -> Option<Vec<String>> {
    Some(names.into_iter().map(Into::into).collect())
}

impl ScanOptions {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// The columns that tell series apart.
    #[must_use]
    pub fn id(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { id: owned(columns), ..self }
    }

    /// Takes the whole table as one series for each value column.
    #[must_use]
    pub fn no_id(self) -> Self {
        Self { id: Some(Vec::new()), ..self }
    }

    /// The column of timestamps, dates or numbers. A time that is spread over several columns is
    /// named with commas, as in `Date,Time` or `year,month,day`.
    #[must_use]
    pub fn time(self, column: impl Into<String>) -> Self {
        Self { time: owned([column]), ..self }
    }

    /// Takes the order of the rows as time.
    #[must_use]
    pub fn no_time(self) -> Self {
        Self { time: Some(Vec::new()), ..self }
    }

    /// How to read a time column of numbers. Default: an epoch if they fall in the years 2001 to
    /// 2100, dates if they all read as `20240301`, serial dates if the column is named as a date,
    /// and else plain numbers.
    #[must_use]
    pub fn time_unit(self, unit: TimeUnit) -> Self {
        Self { time_unit: Some(unit), ..self }
    }

    /// How dates are written: `dmy`, `mdy`, `ymd`, or a pattern such as `%d/%m/%Y %H:%M`.
    /// Default: settled from the whole column.
    #[must_use]
    pub fn date_format(self, format: impl Into<String>) -> Self {
        Self { date_format: Some(format.into()), ..self }
    }

    /// The columns to scan; text is read as states. Default: `y` or `value` if there is one, and
    /// else every other numeric column.
    #[must_use]
    pub fn value(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { value: owned(columns), ..self }
    }

    /// Whether time runs across the columns. Such a table is read, and annotated, in long form.
    /// Default: it does if the headings are dates, months, hours or steps, and neither the time
    /// nor a value is named among the table's own columns.
    #[must_use]
    pub fn across(self, across: bool) -> Self {
        Self { across: Some(across), ..self }
    }

    /// Whether the rows are the times of events, and have no value. Default: no.
    #[must_use]
    pub fn events(self, events: bool) -> Self {
        Self { events, ..self }
    }

    /// The zone whose wall clock the data may follow, such as `Europe/Berlin`. Default: the time
    /// column's own.
    #[must_use]
    pub fn tz(self, zone: impl Into<String>) -> Self {
        Self { tz: Some(zone.into()), ..self }
    }

    /// Uses only the rows from this time on, such as `2024-03-01`; or from a duration, such as
    /// `7d`, before each series' latest row.
    #[must_use]
    pub fn since(self, time: impl Into<String>) -> Self {
        Self { since: Some(time.into()), ..self }
    }

    /// Uses only the rows up to this time, written as for [`since`](Self::since). A date includes
    /// its whole day.
    #[must_use]
    pub fn until(self, time: impl Into<String>) -> Self {
        Self { until: Some(time.into()), ..self }
    }

    /// Takes each series as a running total, and judges its increments. Default: a guess for each.
    #[must_use]
    pub fn counter(mut self) -> Self {
        self.search.is_counter = Some(true);
        self
    }

    /// Takes no series as a running total.
    #[must_use]
    pub fn gauge(mut self) -> Self {
        self.search.is_counter = Some(false);
        self
    }

    /// A scan gives only the rows with these verdicts. `q_value` still allows for all the series.
    #[must_use]
    pub fn only(self, verdicts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { only: owned(verdicts).unwrap_or_default(), ..self }
    }

    /// A scan's rows are sorted by this column: least first, but for `strength`, `amplitude` and
    /// `regularity`. Add `:asc` or `:desc` to choose. Default: by id.
    #[must_use]
    pub fn sort(self, column: impl Into<String>) -> Self {
        Self { sort: Some(column.into()), ..self }
    }

    /// The shortest period to report. Default: two typical steps.
    #[must_use]
    pub fn min_period(mut self, period: impl Into<Length>) -> Self {
        self.search.min_period = Some(period.into());
        self
    }

    /// The longest period to report. Default: half the span.
    #[must_use]
    pub fn max_period(mut self, period: impl Into<Length>) -> Self {
        self.search.max_period = Some(period.into());
        self
    }

    /// Tests these periods, and searches for no others.
    #[must_use]
    pub fn periods(mut self, periods: impl IntoIterator<Item = impl Into<Length>>) -> Self {
        self.search.periods = periods.into_iter().map(Into::into).collect();
        self
    }

    /// The chance to allow of finding a period where there is none. Default: 0.01.
    #[must_use]
    pub fn alpha(mut self, alpha: f64) -> Self {
        self.search.alpha = alpha;
        self
    }

    /// Whether to fit a ring to every series, and not only where a cheap screen suggests one. Default: no.
    #[must_use]
    pub fn thorough(mut self, is_thorough: bool) -> Self {
        self.search.is_thorough = is_thorough;
        self
    }

    /// How many threads do the work; this never changes a result. Default: rayon's current pool.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The bytes that regrouping rows may take before it uses a temporary file. Default: 1 GiB.
    #[must_use]
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: bytes, ..self }
    }

    /// Goes in front of the name of every column that is added. Default: nothing.
    #[must_use]
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    /// Whether to fill `q_value`. Default: yes. Turn it off where the table is only a share of
    /// the batch, and apply [`q_values`](super::q_values) to the whole.
    #[must_use]
    pub fn q_values(self, q_values: bool) -> Self {
        Self { q_values, ..self }
    }

    /// Once `flag` is set, the work ends with [`ErrorKind::Interrupted`] before the next series.
    #[must_use]
    pub fn cancel(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancel: Some(flag), ..self }
    }

    #[cfg(feature = "python")]
    pub(crate) fn reading(self, reading: Reading) -> Self {
        Self { reading: Some(Arc::new(reading)), ..self }
    }

    /// The options for one series.
    pub(crate) fn analysis(&self) -> Result<axis::Options> {
        let zone = self.tz.as_deref().map(Zone::parse).transpose()?;
        Ok(axis::Options { zone, ..self.search.clone() })
    }

    /// Runs `work` where rayon uses the threads that were asked for.
    pub(crate) fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T> {
        self.threads.into_iter().try_for_each(check_threads)?;
        match self.threads {
            // rayon is not asked for its count outside a pool, since that would start the global one.
            Some(threads)
                if rayon::current_thread_index().is_none()
                    || rayon::current_num_threads() != threads =>
            {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
                Ok(pool.map_err(|cause| Error::io("cannot start threads", cause))?.install(work))
            }
            _ => Ok(work()),
        }
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        match &self.cancel {
            Some(flag) if flag.load(Ordering::Relaxed) => {
                Err(Error::new(ErrorKind::Interrupted, "interrupted"))
            }
            _ => Ok(()),
        }
    }
}

pub(crate) fn check_threads(threads: usize) -> Result<()> {
    match (1..=MOST_THREADS).contains(&threads) {
        true => Ok(()),
        false => Err(Error::usage(format!(
            "the number of threads must be from 1 to {MOST_THREADS}, not {threads}"
        ))),
    }
}

/// Reads a size such as `500MiB`.
#[cfg(any(feature = "cli", feature = "python"))]
pub(crate) fn parse_memory(text: &str) -> Result<usize> {
    // A bare `512` surely does not mean bytes.
    const LEAST_MEMORY: f64 = 1024.0 * 1024.0;
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == unit);
    let size = number.trim().parse::<f64>().ok().zip(power);
    let size = size.map(|(number, power)| number * 1024_f64.powi(power as i32));
    let size = size.filter(|size| *size >= LEAST_MEMORY).map(|size| size as usize);
    size.ok_or_else(|| {
        Error::usage("the memory must be a size of 1MiB or more, such as 500MiB or 4GiB")
    })
}

#[cfg(all(test, feature = "cli"))]
mod tests {
    use super::parse_memory;

    #[test]
    fn sizes_are_read_with_their_units() {
        assert_eq!(parse_memory("1GiB").unwrap(), 1 << 30);
        assert_eq!(parse_memory("1.5 g").unwrap(), 3 << 29);
        assert_eq!(parse_memory("64MB").unwrap(), 64 << 20);
        assert_eq!(parse_memory("2097152").unwrap(), 2 << 20);
        for wrong in ["512", "", "lots", "-1G", "1X", "nan"] {
            assert!(parse_memory(wrong).is_err(), "{wrong}");
        }
    }
}
