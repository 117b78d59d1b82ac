//! Dates and times written as text, or as digits.

mod order;
mod spelling;
#[cfg(test)]
mod tests;

use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;

pub(super) use order::{Order, OrderEvidence, is_possible};
pub(super) use spelling::{Day, Written, month_named, read, read_digits};

use crate::{Error, Result};

pub(super) const NANOS: i64 = 1_000_000_000;
pub(super) const DAY_SECONDS: i64 = 86_400;

/// The year of a date whose pattern has none; a leap year, so that every day exists.
const UNSTATED_YEAR: i16 = 2000;

/// Days since 1970, if there is such a date.
pub(super) fn day_number(year: i64, month: i64, day: i64) -> Option<i64> {
    let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?);
    Some(days_since_1970(date.ok()?))
}

fn days_since_1970(date: Date) -> i64 {
    date.duration_since(Date::constant(1970, 1, 1)).as_secs() / DAY_SECONDS
}

/// How the dates of a column are written.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum DateFormat {
    /// Any known spelling. The order is needed only for the likes of `01/03/2024`.
    Usual(Option<Order>),
    /// A `strftime` pattern.
    Pattern(String),
}

impl DateFormat {
    /// Reads the value of `--date-format`.
    pub(super) fn parse(text: &str) -> Result<Self> {
        if let Some(order) = Order::named(text) {
            return Ok(Self::Usual(Some(order)));
        }
        if !text.contains('%') {
            return Err(Error::usage(format!(
                "--date-format takes dmy, mdy, ymd or a pattern such as %d/%m/%Y, not {text:?}"
            )));
        }
        Ok(Self::Pattern(text.to_owned()))
    }

    /// The value of `--date-format` that gives this, where one is needed.
    pub(super) fn flag(&self) -> Option<String> {
        match self {
            Self::Usual(order) => order.map(|order| order.name().to_owned()),
            Self::Pattern(pattern) => Some(pattern.clone()),
        }
    }

    pub(super) fn read(&self, text: &str) -> Option<Written> {
        match self {
            Self::Usual(_) => read(text),
            Self::Pattern(pattern) => read_pattern(pattern, text.trim()),
        }
    }

    /// Days since 1970; a time of day with no date falls on day 0.
    pub(super) fn day_number(&self, day: Day) -> Option<i64> {
        match (day, self) {
            (Day::Known(number), _) => Some(number),
            (Day::Absent, _) => Some(0),
            (Day::Open(fields), Self::Usual(Some(order))) => order.day_number(fields),
            (Day::Open(_), _) => None,
        }
    }
}

fn read_pattern(pattern: &str, text: &str) -> Option<Written> {
    let mut fields = BrokenDownTime::parse(pattern, text).ok()?;
    if let Some(instant) = fields.timestamp() {
        let nanos = instant.as_second().rem_euclid(DAY_SECONDS) * NANOS;
        return Some(Written {
            day: Day::Known(instant.as_second().div_euclid(DAY_SECONDS)),
            nanos: nanos + i64::from(instant.subsec_nanosecond()),
            offset: Some(0),
        });
    }
    let date = fields.to_date().ok().or_else(|| {
        fields.set_year(fields.year().or(Some(UNSTATED_YEAR))).ok()?;
        let by_week = [fields.iso_week(), fields.sunday_based_week(), fields.monday_based_week()];
        if by_week.iter().any(Option::is_some) {
            fields.set_weekday(fields.weekday().or(Some(jiff::civil::Weekday::Monday)));
        } else if fields.day_of_year().is_none() {
            fields.set_month(fields.month().or(Some(1))).ok()?;
            fields.set_day(fields.day().or(Some(1))).ok()?;
        }
        fields.to_date().ok()
    })?;
    let time = fields.to_time().ok()?.duration_since(jiff::civil::Time::midnight());
    Some(Written {
        day: Day::Known(days_since_1970(date)),
        nanos: time.as_nanos() as i64,
        offset: fields.offset().map(|offset| offset.seconds()),
    })
}
