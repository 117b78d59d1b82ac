//! The arguments that choose and judge series, shared by every command on series.

use super::shared::{InputArgs, PrometheusArgs, fetch, now, remark};
use crate::files::Dataset;
use crate::series::Zone;
use crate::table::{Layout, Long, ScanOptions, Source, TimeUnit, millis_of, parse_memory};
use crate::{Error, Length, Result};

const SERIES: &str = "Choosing the series";
const SEARCH: &str = "The search";

#[derive(clap::Args)]
pub(super) struct SeriesArgs {
    /// Columns that tell series apart [default: inferred]
    #[arg(long, value_name = "A,B", help_heading = SERIES)]
    id: Vec<String>,

    /// Take all the rows as one series
    #[arg(long, conflicts_with = "id", help_heading = SERIES)]
    no_id: bool,

    /// The column of timestamps, dates or numbers; or several, as in Date,Time [default: inferred]
    #[arg(long, value_name = "COLUMN", help_heading = SERIES)]
    time: Option<String>,

    /// Take the order of the rows as time
    #[arg(long, conflicts_with = "time", help_heading = SERIES)]
    no_time: bool,

    /// Read a numeric time as an epoch in s, ms, us or ns, as a spreadsheet's serial dates (excel),
    /// or as plain numbers (none) [default: inferred]
    #[arg(long, value_name = "UNIT", help_heading = SERIES)]
    time_unit: Option<TimeUnit>,

    /// How dates are written: dmy, mdy, ymd, or a pattern such as '%d/%m/%Y %H:%M' [default: inferred]
    #[arg(long, value_name = "FORMAT", help_heading = SERIES)]
    date_format: Option<String>,

    /// Columns to scan; text is read as states [default: y or value, else every numeric column]
    #[arg(long, value_name = "A,B", help_heading = SERIES)]
    value: Vec<String>,

    /// Time runs across the columns [default: if they are headed by dates, months, hours or steps]
    #[arg(long, help_heading = SERIES)]
    across: bool,

    /// Time runs down the rows, whatever the headings say
    #[arg(long, conflicts_with = "across", help_heading = SERIES)]
    no_across: bool,

    /// Rows are event times, and have no value
    #[arg(long, conflicts_with_all = ["value", "no_time"], help_heading = SERIES)]
    events: bool,

    /// The zone whose wall clock the data may follow, such as Europe/Berlin [default: the column's]
    #[arg(long, value_name = "ZONE", help_heading = SERIES)]
    tz: Option<String>,

    /// Use only the rows from this time on, or from a duration such as 7d before a series' latest
    /// (with --prometheus, before the present)
    #[arg(long, value_name = "T", allow_negative_numbers = true, help_heading = SERIES)]
    since: Option<String>,

    /// Use only the rows up to this time, or up to a duration before a series' latest
    #[arg(long, value_name = "T", allow_negative_numbers = true, help_heading = SERIES)]
    until: Option<String>,

    /// The values are running totals, to be judged by their increments [default: a guess]
    #[arg(long, conflicts_with = "events", help_heading = SERIES)]
    counter: bool,

    /// The values are no running totals
    #[arg(long, conflicts_with_all = ["counter", "events"], help_heading = SERIES)]
    gauge: bool,

    /// The shortest period: a number in the time's unit, or 90m, 1d, 1mo, 12steps [default: two steps]
    #[arg(long, value_name = "P", allow_negative_numbers = true, help_heading = SEARCH)]
    min_period: Option<Length>,

    /// The longest period [default: half the span]
    #[arg(long, value_name = "P", allow_negative_numbers = true, help_heading = SEARCH)]
    max_period: Option<Length>,

    /// Test these periods, and search for no others
    #[arg(long, value_name = "P,Q", value_delimiter = ',', allow_negative_numbers = true, help_heading = SEARCH)]
    period: Vec<Length>,

    /// The chance to allow of finding a period where there is none [default: 0.01]
    #[arg(long, value_name = "A", allow_negative_numbers = true, help_heading = SEARCH)]
    alpha: Option<f64>,

    /// Look for a cycle with no steady clock in every series, not only where a cheap screen suggests one
    #[arg(long, help_heading = SEARCH)]
    thorough: bool,

    /// Memory for regrouping rows, beyond which a temporary file is used [default: 1GiB]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory, help_heading = "General")]
    memory: Option<usize>,

    /// Put this in front of the name of every added column
    #[arg(long, value_name = "TEXT", help_heading = "Output")]
    prefix: Option<String>,

    #[command(flatten)]
    pub prometheus: PrometheusArgs,
}

impl SeriesArgs {
    pub(super) fn options(&self) -> Result<ScanOptions> {
        fn set<T>(
            options: ScanOptions,
            given: Option<T>,
            setter: fn(ScanOptions, T) -> ScanOptions,
        ) -> ScanOptions {
            given.into_iter().fold(options, setter)
        }
        let ids = Some(&self.id).filter(|ids| self.no_id || !ids.is_empty());
        let mut options = ScanOptions::new().events(self.events).periods(self.period.clone());
        options = set(options, ids, ScanOptions::id);
        options = set(options, self.time.as_ref(), ScanOptions::time);
        options = set(options, self.no_time.then_some(()), |options, ()| options.no_time());
        options = set(
            options,
            (self.across || self.no_across).then_some(self.across),
            ScanOptions::across,
        );
        options = set(options, self.time_unit, ScanOptions::time_unit);
        options = set(options, self.date_format.as_ref(), ScanOptions::date_format);
        options = set(options, Some(&self.value).filter(|v| !v.is_empty()), ScanOptions::value);
        options = set(options, self.tz.as_ref(), ScanOptions::tz);
        // Prometheus is asked for no other rows.
        if !self.prometheus.is_given() {
            options = set(options, self.since.as_ref(), ScanOptions::since);
            options = set(options, self.until.as_ref(), ScanOptions::until);
        }
        options = set(options, self.counter.then_some(()), |options, ()| options.counter());
        options = set(options, self.gauge.then_some(()), |options, ()| options.gauge());
        options = set(options, self.min_period, ScanOptions::min_period);
        options = set(options, self.max_period, ScanOptions::max_period);
        options = set(options, self.alpha, ScanOptions::alpha).thorough(self.thorough);
        options = set(options, self.memory, ScanOptions::memory);
        options = set(options, self.prefix.as_ref(), ScanOptions::prefix);
        // An unknown zone is refused before any file is read.
        options.analysis()?;
        Ok(options)
    }

    /// The columns that may be meant as ids, and as values.
    pub(super) fn names(&self) -> (Vec<String>, Vec<String>) {
        // A list is split only later, since a column's name may hold commas.
        let names = |lists: &[String]| -> Vec<String> {
            let pieces = lists.iter().flat_map(|list| list.split(',')).map(str::to_owned);
            pieces.chain(lists.iter().cloned()).collect()
        };
        (names(&self.id), names(&self.value))
    }

    /// Opens the input so that the columns named as ids stay as they were written.
    pub(super) fn open(&self, input: &InputArgs) -> Result<Long<Dataset>> {
        let (ids, values) = self.names();
        let dataset = self.fetch(None)?.map_or_else(|| input.open_for(&ids, &values), Ok)?;
        Long::new(dataset, &self.options()?)
    }

    /// The rows from Prometheus, if that is the input. `ids` are those of a saved model.
    pub(super) fn fetch(&self, ids: Option<&[String]>) -> Result<Option<Dataset>> {
        self.prometheus.query()?.map(|query| fetch(query, self.range(None)?, ids)).transpose()
    }

    /// The milliseconds since 1970 after which Prometheus is asked for samples, and up to which.
    pub(super) fn range(&self, default_since: Option<&str>) -> Result<[i64; 2]> {
        let (now, zone) = (now(), self.tz.as_deref().map(Zone::parse).transpose()?);
        let needed = || Error::usage("--prometheus needs --since, as in --since 21d");
        let since = self.since.as_deref().or(default_since).ok_or_else(needed)?;
        let until =
            self.until.as_ref().map(|until| millis_of(until, "--until", now, zone.as_ref()));
        match [millis_of(since, "--since", now, zone.as_ref())?, until.unwrap_or(Ok(now))?] {
            [from, to] if from < to => Ok([(from - 1).max(0), to]),
            _ => Err(Error::usage("--since is no earlier than --until or the present")),
        }
    }

    pub(super) fn has_until(&self) -> bool {
        self.until.is_some()
    }

    /// The end of that range as `--now` takes it, if Prometheus is the input.
    pub(super) fn fetched_until(&self) -> Result<Option<String>> {
        let range = self.prometheus.is_given().then(|| self.range(None)).transpose()?;
        let end = range.and_then(|[_, to]| jiff::Timestamp::from_millisecond(to).ok());
        Ok(end.map(|end| end.to_string()))
    }
}

/// Finds the layout, and says what was inferred.
pub(super) fn layout(source: &dyn Source, options: &ScanOptions) -> Result<Layout> {
    let layout = Layout::infer(source, options)?;
    layout.remarks.iter().for_each(remark);
    Ok(layout)
}
