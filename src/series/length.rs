//! Lengths of time: reading them from people, and writing them for people.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

pub(crate) const MINUTE: f64 = 60.0;
pub(crate) const HOUR: f64 = 3_600.0;
pub(crate) const DAY: f64 = 86_400.0;
pub(crate) const WEEK: f64 = 604_800.0;
/// The mean Gregorian month.
pub(crate) const MONTH: f64 = 2_629_746.0;
/// The mean Gregorian year.
pub(crate) const YEAR: f64 = 31_556_952.0;

/// Each unit's length in seconds and its spellings, longest unit first. Labels use the first spelling.
const UNITS: [(f64, &[&str]); 11] = [
    (YEAR, &["y", "yr", "year", "years"]),
    (3.0 * MONTH, &["q", "quarter", "quarters"]),
    (MONTH, &["mo", "month", "months"]),
    (WEEK, &["w", "wk", "week", "weeks"]),
    (DAY, &["d", "day", "days"]),
    (HOUR, &["h", "hr", "hour", "hours"]),
    (MINUTE, &["m", "min", "minute", "minutes"]),
    (1.0, &["s", "sec", "second", "seconds"]),
    (1e-3, &["ms"]),
    (1e-6, &["us", "µs"]),
    (1e-9, &["ns"]),
];

/// The unit of a series' periods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum PeriodUnit {
    /// For timestamps, dates and epochs.
    #[serde(rename = "s")]
    Seconds,
    /// The own unit of a column of plain numbers.
    #[serde(rename = "time")]
    Time,
    /// For a series with no time column.
    #[serde(rename = "rows")]
    Rows,
}

impl PeriodUnit {
    /// The name used in the `period_unit` column.
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Seconds => "s",
            Self::Time => "time",
            Self::Rows => "rows",
        }
    }

    /// A length for people, to about three digits.
    pub(crate) fn label(self, length: f64) -> String {
        self.label_within(length, length * 0.002)
    }

    /// The plainest way to write a length that is known to within `slack`.
    pub(crate) fn label_within(self, length: f64, slack: f64) -> String {
        match self {
            Self::Seconds => duration_label(length, slack),
            Self::Time | Self::Rows => rounded(length, slack),
        }
    }
}

/// So many steps as a duration, counted in the step's own unit: 7 days are `7d`, and not `1w`.
pub(crate) fn steps_as_duration(count: f64, step: f64) -> String {
    let is_whole = |unit: &&(f64, &[&str])| (step / unit.0).fract() == 0.0;
    let (unit, names) = UNITS.iter().find(is_whole).unwrap_or(&UNITS[7]);
    format!("{}{}", count * step / unit, names[0])
}

/// A length in months, for a series that has no finer step.
pub(crate) fn label_in_months(length: f64, slack: f64) -> String {
    rounded(length / MONTH, slack / MONTH) + "mo"
}

/// `value` with the fewest decimals that stay within `slack` of it, and at most six digits.
fn rounded(value: f64, slack: f64) -> String {
    let most = (5.0 - value.abs().log10().floor()).clamp(0.0, 300.0) as i32;
    let is_close = |decimals: &i32| {
        let scale = 10f64.powi(*decimals);
        ((value * scale).round() / scale - value).abs() <= slack
    };
    let decimals = (0..most).find(is_close).unwrap_or(most) as usize;
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

fn duration_label(seconds: f64, slack: f64) -> String {
    let whole = |unit: f64| {
        let count = (seconds / unit).round();
        (count >= 1.0 && (count * unit - seconds).abs() <= slack).then_some(count as u64)
    };
    // Of months and weeks, the nearer count wins: four weeks are not a month.
    let error = |count: u64, unit: f64| (count as f64 * unit - seconds).abs();
    let months = whole(MONTH).filter(|&count| count < 24);
    let weeks = whole(WEEK).filter(|&count| count <= 52);
    match (whole(YEAR), months, weeks) {
        (Some(years), ..) => return format!("{years}y"),
        (_, Some(m), Some(w)) if error(w, WEEK) < error(m, MONTH) => return format!("{w}w"),
        (_, Some(months), _) => return format!("{months}mo"),
        (_, _, Some(weeks)) => return format!("{weeks}w"),
        _ => {}
    }
    if seconds >= 2.0 * YEAR {
        return rounded(seconds / YEAR, slack / YEAR) + "y";
    }
    if seconds >= 2.0 * DAY {
        return rounded(seconds / DAY, slack / DAY) + "d";
    }
    if seconds + slack < MINUTE {
        let small = &UNITS[7..];
        let (unit, names) = small.iter().find(|u| seconds + slack >= u.0).unwrap_or(&small[3]);
        return rounded(seconds / unit, slack / unit) + names[0];
    }
    if let Some(days) = whole(DAY) {
        return format!("{days}d");
    }
    let counted = |grain: f64| whole(grain).map(|count| count * grain as u64);
    let Some(total) = [HOUR, 10.0 * MINUTE, MINUTE, 1.0]
        .into_iter()
        .find_map(counted)
        .or_else(|| (seconds >= HOUR).then(|| seconds.round() as u64))
    else {
        return rounded(seconds, slack) + "s";
    };
    let parts = [(total / 3600, 'h'), (total / 60 % 60, 'm'), (total % 60, 's')];
    parts.iter().filter(|part| part.0 > 0).map(|(count, name)| format!("{count}{name}")).collect()
}

/// The length of a period: a number in the time axis's own unit, a duration, or a number of
/// sampling steps such as `12steps`.
///
/// A duration is written as `90m`, `7h30m`, `1d` or `1mo`, with the units `ns`, `us`, `ms`, `s`,
/// `m`, `h`, `d`, `w`, `mo`, `q` and `y`. It needs an axis of timestamps or dates, where a bare
/// number is in seconds.
///
/// ```
/// use periodik::Length;
///
/// let shift: Length = "7h30m".parse()?;
/// assert_eq!(shift, Length::from(std::time::Duration::from_secs(27_000)));
/// assert_eq!(Length::from(12.5).to_string(), "12.5");
/// # Ok::<(), periodik::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Length {
    amount: f64,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Bare,
    Duration,
    Steps,
}

impl Length {
    /// A number of sampling steps, which may differ from series to series.
    pub fn steps(count: f64) -> Self {
        Self { amount: count, kind: Kind::Steps }
    }

    pub(crate) fn is_in_steps(self) -> bool {
        self.kind == Kind::Steps
    }

    /// Whether it is a number with no unit.
    pub(crate) fn is_bare(self) -> bool {
        self.kind == Kind::Bare
    }

    /// The same length, for a series with this `step`.
    pub(crate) fn with_step(self, step: f64, unit: PeriodUnit) -> Self {
        let kind = if unit == PeriodUnit::Seconds { Kind::Duration } else { Kind::Bare };
        if self.is_in_steps() { Self { amount: self.amount * step, kind } } else { self }
    }

    /// The length in `unit`. A step counts as 1, until [`Self::with_step`] has said otherwise.
    pub(crate) fn measured_in(self, unit: PeriodUnit) -> Result<f64> {
        let axis = match unit {
            _ if self.kind != Kind::Duration => return Ok(self.amount),
            PeriodUnit::Seconds => return Ok(self.amount),
            PeriodUnit::Time => "the times are plain numbers; give a number in their unit",
            PeriodUnit::Rows => "there is no time column; give a number of rows",
        };
        Err(Error::usage(format!("the period {self} is a duration, but {axis}")))
    }
}

impl From<f64> for Length {
    fn from(amount: f64) -> Self {
        Self { amount, kind: Kind::Bare }
    }
}

impl From<Duration> for Length {
    fn from(duration: Duration) -> Self {
        Self { amount: duration.as_secs_f64(), kind: Kind::Duration }
    }
}

impl FromStr for Length {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let length = match text.trim().parse::<f64>() {
            Ok(amount) => Some(Self::from(amount)),
            Err(_) => parse_steps(text).map(Self::steps).or_else(|| {
                parse_duration(text).map(|amount| Self { amount, kind: Kind::Duration })
            }),
        };
        length.filter(|length| length.amount.is_finite() && length.amount > 0.0).ok_or_else(|| {
            Error::usage(format!(
                "{text:?} is not a period: give a number above 0, or a duration such as 90m, \
                 7h30m, 1d, 1w, 1mo or 1y, or steps such as 12steps"
            ))
        })
    }
}

fn parse_steps(text: &str) -> Option<f64> {
    let text = text.trim().to_lowercase();
    text.strip_suffix("steps").or(text.strip_suffix("step"))?.trim().parse().ok()
}

fn parse_duration(text: &str) -> Option<f64> {
    let (mut rest, mut seconds) = (text.trim(), 0.0);
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let tail = tail.trim_start();
        let (name, tail) =
            tail.split_at(tail.find(|c: char| !c.is_alphabetic()).unwrap_or(tail.len()));
        // Elsewhere these capitals mean months, so reading them as minutes or less would mislead.
        if name == "M" || name == "MS" {
            return None;
        }
        let (unit, _) = UNITS.iter().find(|unit| unit.1.contains(&name.to_lowercase().as_str()))?;
        seconds += number.parse::<f64>().ok()? * unit;
        rest = tail.trim_start();
    }
    Some(seconds)
}

impl fmt::Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::Bare => self.amount.fmt(f),
            Kind::Duration => f.pad(&duration_label(self.amount, self.amount * 1e-9)),
            Kind::Steps => f.pad(&format!("{}steps", self.amount)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(text: &str) -> f64 {
        text.parse::<Length>().unwrap().measured_in(PeriodUnit::Seconds).unwrap()
    }

    #[test]
    fn durations_are_read() {
        assert_eq!(seconds("90m"), 5400.0);
        assert_eq!(seconds("7h 30min"), 27_000.0);
        assert_eq!(seconds("1.5 Days"), 129_600.0);
        assert_eq!(seconds("1mo"), MONTH);
        assert_eq!(seconds("250ms"), 0.25);
        assert_eq!(seconds("1e3"), 1000.0);
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "d", "0", "-3", "-1d", "nan", "inf", "1x", "1h30", "1M", "1..2s"] {
            assert!(text.parse::<Length>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_duration_needs_a_clock() {
        let error = "1d".parse::<Length>().unwrap().measured_in(PeriodUnit::Rows).unwrap_err();
        assert!(error.to_string().contains("1d is a duration"), "{error}");
    }

    #[test]
    fn labels_read_back_as_written() {
        for text in ["1y", "11y", "3mo", "1mo", "4w", "1w", "3.5d", "1d", "25h", "7h30m", "10m"] {
            assert_eq!(text.parse::<Length>().unwrap().to_string(), text);
        }
        for text in ["23h56m4s", "1m30s", "90.5s", "1s", "20ms", "2.5us", "37.02", "12steps"] {
            assert_eq!(text.parse::<Length>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_label_is_as_plain_as_the_slack_allows() {
        let label = |length, slack| PeriodUnit::Seconds.label_within(length, slack);
        assert_eq!(label(86_380.0, 30.0), "1d");
        assert_eq!(label(86_164.0, 30.0), "23h56m");
        assert_eq!(label(29.53 * DAY, 0.002 * DAY), "29.53d");
        assert_eq!(label(59.99, 0.02), "1m");
        assert_eq!(PeriodUnit::Rows.label_within(37.0213, 0.005), "37.02");
        assert_eq!(PeriodUnit::Rows.label_within(23.998, 0.005), "24");
    }
}
