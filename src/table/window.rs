//! The stretch of time that `--since` and `--until` keep of each series.

use jiff::tz::Offset;
use jiff::{Span, Timestamp};

use super::columns::{Notation, Zoning, serial_millis};
use super::dates::{self, DAY_SECONDS, DateFormat, Day, NANOS, Written};
use super::{Layout, ScanOptions};
use crate::series::{MONTH, Month, NO_TIME, PeriodUnit, Stamps, Time, Times, Zone, without_strays};
use crate::{Error, Length, Result};

/// One end of the stretch, which is itself inside.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Bound {
    /// On an axis of plain numbers.
    Number(f64),
    /// Nanoseconds since 1970: on the wall clock, unless an offset was written.
    Instant { nanos: i128, is_utc: bool },
    /// Seconds before the series' latest row.
    Back(f64),
}

pub(super) struct Window {
    since: Option<Bound>,
    until: Option<Bound>,
    zone: Option<Zone>,
}

impl Window {
    /// `None` if every row is kept.
    pub(super) fn new(layout: &Layout, options: &ScanOptions) -> Result<Option<Self>> {
        let read = |text: &Option<String>, flag, edge| {
            text.as_ref().map(|text| bound(text.trim(), flag, edge, layout))
        };
        let since = read(&options.since, "--since", Edge::Start).transpose()?;
        let until = read(&options.until, "--until", Edge::End).transpose()?;
        let is_empty = match since.zip(until) {
            Some((Bound::Number(first), Bound::Number(last))) => first > last,
            Some((Bound::Back(first), Bound::Back(last))) => first < last,
            Some((
                Bound::Instant { nanos: first, is_utc },
                Bound::Instant { nanos, is_utc: too },
            )) => is_utc == too && first > nanos,
            _ => false,
        };
        if is_empty {
            return Err(Error::usage("--since is later than --until, so no row is left"));
        }
        let zone = options.analysis()?.zone;
        Ok(since.or(until).map(|_| Self { since, until, zone }))
    }

    /// The flags that were given, for a remark.
    pub(super) fn flags(&self) -> &'static str {
        match (self.since, self.until) {
            (_, None) => "--since",
            (None, _) => "--until",
            _ => "--since and --until",
        }
    }

    /// Whether each row lies inside. One with no time is kept, to be counted as such.
    pub(super) fn holds(&self, times: Times<'_>) -> Vec<bool> {
        match times {
            Times::Rows => Vec::new(),
            Times::Numbers(times) => {
                let number =
                    |bound| if let Some(Bound::Number(at)) = bound { at } else { f64::NAN };
                let (first, last) = (number(self.since), number(self.until));
                times.iter().map(|&time| !(time < first || time > last)).collect()
            }
            Times::Instants { ticks, per_second, zone: stamps } => {
                let nanos =
                    |tick: i64| i128::from(tick) * i128::from(NANOS) / i128::from(per_second);
                let [first, last] = [self.since, self.until].map(|bound| match bound? {
                    Bound::Back(seconds) => Some((before(nanos(latest(ticks)?), seconds), true)),
                    Bound::Instant { nanos, is_utc } => Some((nanos, is_utc)),
                    Bound::Number(_) => None,
                });
                let holds = |(row, &tick): (usize, &i64)| {
                    let offset = || match (&self.zone, stamps) {
                        (_, Stamps::Naive) => 0,
                        (Some(zone), _) | (None, Stamps::Zoned(zone)) => {
                            zone.offset_at(tick / per_second)
                        }
                        (None, Stamps::Offsets(offsets)) => offsets[row],
                    };
                    let read = |is_utc: bool| {
                        nanos(tick)
                            + if is_utc { 0 } else { i128::from(offset()) * i128::from(NANOS) }
                    };
                    tick == NO_TIME
                        || first.is_none_or(|(first, is_utc)| read(is_utc) >= first)
                            && last.is_none_or(|(last, is_utc)| read(is_utc) <= last)
                };
                ticks.iter().enumerate().map(holds).collect()
            }
        }
    }
}

/// The latest time that is no stray, such as the year 9999.
fn latest(ticks: &[i64]) -> Option<i64> {
    let mut known: Vec<i64> = ticks.iter().copied().filter(|&tick| tick != NO_TIME).collect();
    known.sort_unstable();
    let kept = without_strays(&known.iter().map(|&tick| tick as f64).collect::<Vec<_>>());
    known[kept].last().copied()
}

/// So many seconds earlier. Whole months are the calendar's, so that `1y` back is the same date.
fn before(nanos: i128, seconds: f64) -> i128 {
    let by_calendar = || {
        let months = Span::new().try_months((seconds / MONTH) as i64).ok()?;
        let now = Offset::UTC.to_datetime(Timestamp::from_nanosecond(nanos).ok()?);
        Some(Offset::UTC.to_timestamp(now.checked_sub(months).ok()?).ok()?.as_nanosecond())
    };
    let plain = nanos.saturating_sub((seconds * NANOS as f64).round() as i128);
    (seconds % MONTH == 0.0).then(by_calendar).flatten().unwrap_or(plain)
}

/// Which instant a date stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Edge {
    Start,
    /// Its last, unless a time of day is written.
    End,
    /// Its last, also if midnight is written.
    EndOfDay,
}

/// Reads a time as `--since` does, but takes no duration.
pub(super) fn time(text: &str, flag: &str, edge: Edge, layout: &Layout) -> Result<Time> {
    let is_naive =
        layout.time.as_ref().is_some_and(|time| matches!(time.reader.zoning, Zoning::Naive));
    match bound(text.trim(), flag, edge, layout)? {
        Bound::Number(at) => Ok(Time::Number(at)),
        Bound::Instant { nanos, is_utc } if is_utc || is_naive => Ok(Time::Own(nanos)),
        Bound::Instant { nanos, .. } => Ok(Time::Wall(nanos)),
        Bound::Back(_) => {
            Err(Error::usage(format!("{flag} {text:?} is a duration, and not a time")))
        }
    }
}

/// Reads `--since` or `--until` with no table at hand, as milliseconds since 1970. A duration counts
/// back from `now`, and a time with no offset is in the `zone`, or else UTC.
#[cfg(feature = "cli")]
pub(crate) fn millis_of(text: &str, flag: &str, now: i64, zone: Option<&Zone>) -> Result<i64> {
    const PER_MILLI: i128 = 1_000_000;
    let (text, edge) = (text.trim(), if flag == "--until" { Edge::End } else { Edge::Start });
    let found = back(text)?.or_else(|| instant(text, edge, None));
    let nanos = match found.or_else(|| year(text, edge == Edge::End)) {
        Some(Bound::Back(seconds)) => before(i128::from(now) * PER_MILLI, seconds),
        Some(Bound::Instant { nanos, is_utc }) => {
            let offset = |zone: &Zone| {
                let wall = (nanos / i128::from(NANOS)) as i64;
                zone.offset_at(wall - i64::from(zone.offset_at(wall)))
            };
            nanos - i128::from(zone.filter(|_| !is_utc).map_or(0, offset)) * i128::from(NANOS)
        }
        _ => return Err(Error::usage(format!("{flag} {text:?} {NEITHER}"))),
    };
    Ok(nanos.div_euclid(PER_MILLI).clamp(0, now.into()) as i64)
}

const NEITHER: &str =
    "is neither a time, such as 2024-03-01 or 2024-03-01T14:30, nor a duration, such as 7d";

fn back(text: &str) -> Result<Option<Bound>> {
    let length = text.parse::<Length>().ok().filter(|l| !l.is_bare() && !l.is_in_steps());
    length.map(|length| length.measured_in(PeriodUnit::Seconds).map(Bound::Back)).transpose()
}

fn bound(text: &str, flag: &str, edge: Edge, layout: &Layout) -> Result<Bound> {
    let refuse = |why: &str| Error::usage(format!("{flag} {text:?} {why}"));
    let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
    match layout.period_unit() {
        PeriodUnit::Rows => Err(refuse("needs a time column; name one with --time")),
        PeriodUnit::Time => {
            let origin = layout.time_origin();
            let exact = text.parse::<i128>().ok().map(|exact| exact.saturating_sub(origin) as f64);
            exact
                .or(number.map(|number| number - origin as f64))
                .map(Bound::Number)
                .ok_or_else(|| refuse("is no number, and the times are plain numbers"))
        }
        PeriodUnit::Seconds => {
            let is_end = edge != Edge::Start;
            if let Some(time) = &layout.time
                && time.reader.notation == Notation::WeekCodes
                && let Some((year, week)) = dates::read_week_code(text)
            {
                let day = time.reader.weeks.start(year, week);
                let day = day.ok_or_else(|| refuse("is a week that its year does not have"))?;
                let nanos = i128::from(day * DAY_SECONDS) * i128::from(NANOS);
                return Ok(Bound::Instant { nanos, is_utc: false });
            }
            let found = back(text)?.or_else(|| serial(number?, is_end, layout));
            let found = found.or_else(|| instant(text, edge, layout.date_format()));
            let found = found.or_else(|| year(text, is_end));
            found.or_else(|| epoch(number?, layout)).ok_or_else(|| {
                refuse(match flag {
"--since" | "--until" => NEITHER,
_ => "is not a time; write it as the table's are, or year first, as in 2024-03-01 14:30",
})
            })
        }
    }
}

/// A time in any usual spelling, or in the column's own.
fn instant(text: &str, edge: Edge, own: Option<String>) -> Option<Bound> {
    let own = own.and_then(|format| DateFormat::parse(&format).ok());
    let dated = |format: &DateFormat, written: Written| {
        Some((format.day_number(written.day).filter(|_| written.day != Day::Absent)?, written))
    };
    let usual = DateFormat::Usual(None);
    let digits = || dated(&usual, dates::read_digits(text.parse().ok()?)?);
    let (day, written) = [Some(&usual), own.as_ref()]
        .into_iter()
        .flatten()
        .find_map(|format| dated(format, format.read(text)?))
        .or_else(digits)?;
    let second = day * DAY_SECONDS - i64::from(written.offset.unwrap_or(0));
    let is_whole_day =
        written.nanos == 0 && (edge == Edge::EndOfDay || edge == Edge::End && !text.contains(':'));
    let within = if is_whole_day { -1 } else { written.nanos };
    let second = second + if is_whole_day { days_named(text, day) * DAY_SECONDS } else { 0 };
    let nanos = i128::from(second) * i128::from(NANOS) + i128::from(within);
    Some(Bound::Instant { nanos, is_utc: written.offset.is_some() })
}

/// How many days a date that begins on `day` stands for: one, or a week, a month or a quarter.
fn days_named(text: &str, day: i64) -> i64 {
    let digits = text.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty());
    let mut lengths: Vec<usize> = digits.map(str::len).collect();
    lengths.sort_unstable();
    let letters = text.chars().filter(|c| c.is_alphabetic()).collect::<String>().to_lowercase();
    let months = match (letters.as_str(), lengths.as_slice()) {
        ("w", [1 | 2, 4]) => return 7,
        ("q", _) => 3,
        ("" | "m", [1 | 2, 4]) | (_, [4]) => 1,
        // Six digits may also be a day, whose year has two.
        ("", [6])
            if text
                .starts_with(&(1970 + Month::holding(day).number.div_euclid(12)).to_string()) =>
        {
            1
        }
        _ => 0,
    };
    let months = if Month::holding(day).first == day { months } else { 0 };
    ((0..months).fold(day, |start, _| Month::holding(start).end) - day).max(1)
}

/// The start or the end of a year such as `2024`.
fn year(text: &str, is_end: bool) -> Option<Bound> {
    let year: i64 = text.parse().ok().filter(|&year| text.len() == 4 && year >= 1000)?;
    let second = dates::day_number(year + i64::from(is_end), 1, 1)? * DAY_SECONDS;
    let nanos = i128::from(second) * i128::from(NANOS) - i128::from(is_end);
    Some(Bound::Instant { nanos, is_utc: false })
}

/// A spreadsheet's serial date, if the time column holds those. Smaller numbers are left to be
/// years, and larger ones to be dates in digits.
fn serial(days: f64, is_end: bool, layout: &Layout) -> Option<Bound> {
    let is_serial = layout.time.as_ref()?.reader.notation == Notation::SerialDays;
    let millis = serial_millis(days).filter(|_| is_serial && (2200.0..1e5).contains(&days))?;
    let within = if is_end && days.fract() == 0.0 { DAY_SECONDS * NANOS - 1 } else { 0 };
    let nanos = i128::from(millis) * i128::from(NANOS / 1000) + i128::from(within);
    Some(Bound::Instant { nanos, is_utc: false })
}

/// A number as the time column's are read, if that holds epochs.
fn epoch(number: f64, layout: &Layout) -> Option<Bound> {
    let per_tick = NANOS / layout.time_unit()?.per_second()?;
    let whole = (number as i128).saturating_mul(per_tick.into());
    let nanos = whole.saturating_add((number.fract() * per_tick as f64) as i128);
    Some(Bound::Instant { nanos, is_utc: true })
}

/// Refuses a `--since` or an `--until` that does not suit the table, before any of it is judged.
#[cfg(feature = "python")]
pub(crate) fn check_window(layout: &Layout, options: &ScanOptions) -> Result<()> {
    Window::new(layout, options).map(drop)
}
