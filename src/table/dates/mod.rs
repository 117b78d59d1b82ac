//! Dates and times written as text, or as digits.

mod elapsed;
mod order;
mod same_day;
mod spelling;
#[cfg(test)]
mod tests;
mod weeks;

use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;
use serde::{Deserialize, Serialize};

pub(super) use elapsed::{lacks_hour, read_elapsed};
pub(super) use order::{Order, OrderEvidence, is_possible};
pub(super) use same_day::SameDay;
pub(crate) use spelling::month_named;
pub(super) use spelling::{Day, Written, full_year, read, read_digits};
pub(super) use weeks::{Weeks, read_week_code};

use crate::series::Zone;
use crate::{Error, Result};

pub(super) const NANOS: i64 = 1_000_000_000;
pub(super) const DAY_SECONDS: i64 = 86_400;

/// The year of a date whose pattern has none; a leap year, so that every day exists.
pub(super) const UNSTATED_YEAR: i16 = 2000;

/// Days since 1970, if there is such a date.
pub(super) fn day_number(year: i64, month: i64, day: i64) -> Option<i64> {
    let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?);
    Some(days_since_1970(date.ok()?))
}

fn days_since_1970(date: Date) -> i64 {
    date.duration_since(Date::constant(1970, 1, 1)).as_secs() / DAY_SECONDS
}

/// Whether `numbers` are dates such as `20240301`, or months such as `202403`.
pub(crate) fn are_digit_dates(numbers: &[f64]) -> bool {
    let Some(&typical) = numbers.get(numbers.len() / 2).filter(|n| **n >= 1e5) else {
        return false;
    };
    let year_place = 10_f64.powi(typical.log10() as i32 - 3);
    let year = |number: f64| (number / year_place) as i64;
    let is_date = |number: f64| number.fract() == 0.0 && read_digits(number as i64).is_some();
    // A count from 200001 to 200012 is not a year of months.
    let is_count = typical < 1e6 && numbers.iter().all(|&number| year(number) == year(typical));
    // `0` and `99991231` stand for no date in many exports.
    let mut filled = numbers.iter().filter(|&&number| number > 0.0);
    filled.all(|&number| is_date(number))
        && 10 * numbers.iter().filter(|&&n| (1700..=2200).contains(&year(n))).count()
            >= 9 * numbers.len()
        && !is_count
}

/// How the dates of a column are written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
            Self::Pattern(pattern) => read_pattern(pattern, text.trim())
                .or_else(|| read_other_offset(pattern, text.trim())),
        }
    }

    /// Reads a cell, where an abbreviation such as `CST` means what it does in `zone`.
    pub(super) fn read_in(&self, text: &str, zone: Option<&Zone>) -> Option<Written> {
        let in_zone = |zone: &Zone| {
            let (name, local) = self.without_abbreviation(text)?;
            let day = match (self.day_number(local.day), local.day) {
                (None, Day::Open(date)) => order::any_day_number(date),
                (day, _) => day,
            };
            let offset = zone.offset_called(name, day? * DAY_SECONDS)?;
            Some(Written { offset: Some(offset), ..local })
        };
        zone.and_then(in_zone).or_else(|| self.read(text))
    }

    /// A cell's abbreviation of a zone, and the time that it gives without that.
    pub(super) fn without_abbreviation<'t>(&self, text: &'t str) -> Option<(&'t str, Written)> {
        let (_, after_clock) = text.rsplit_once(':')?;
        let is_name = |word: &&str| {
            (3..=5).contains(&word.len()) && word.bytes().all(|b| b.is_ascii_uppercase())
        };
        let name = after_clock.split(|c: char| !c.is_alphabetic()).find(is_name)?;
        let (before, after) = text.rsplit_once(name)?;
        let rest = [before.trim_end(), after].concat();
        let local = match self {
            Self::Usual(_) => read(&rest),
            Self::Pattern(pattern) => {
                read_pattern(&pattern.replace(" %Z", "").replace("%Z", ""), rest.trim())
            }
        };
        Some((name, local.filter(|local| local.offset.is_none())?))
    }

    /// Whether it gives days of a year that it does not name.
    pub(super) fn lacks_year(&self) -> bool {
        let Self::Pattern(pattern) = self else { return false };
        let letters = || {
            pattern
                .split('%')
                .skip(1)
                .filter_map(|rest| rest.chars().find(char::is_ascii_alphabetic))
        };
        letters().any(|letter| "bBhmdej".contains(letter))
            && !letters().any(|letter| "YyGgFDsc".contains(letter))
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

/// As in C and Python, `%z` takes an offset in any of its spellings, and `%Z` a zone's name.
fn read_other_offset(pattern: &str, text: &str) -> Option<Written> {
    if pattern.contains("%Z") {
        let (name, local) = DateFormat::Pattern(pattern.into()).without_abbreviation(text)?;
        return Some(Written { offset: Some(spelling::offset_called(name.as_bytes())?), ..local });
    }
    let (before, after) = pattern.split_once("%z").or(pattern.split_once("%:z"))?;
    let with = |offset| read_pattern(&[before, offset, after].concat(), text);
    with("%:::z").or_else(|| with("%z")).or_else(|| Some(Written { offset: Some(0), ..with("Z")? }))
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
