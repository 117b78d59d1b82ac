//! Places in a cycle, as people name them.

use std::fmt;

use super::{Axis, origin_of_cycles};
use crate::series::{Calendar, DAY, HOUR, MONTH, Month, WEEK, YEAR};

const MONTHS: &str =
    "January February March April May June July August September October November December";
const WEEKDAYS: &str = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday";

/// 1970 began this many days after a Monday.
const DAYS_SINCE_MONDAY: i64 = 3;

/// Minutes are too coarse to name a place in a shorter cycle.
const SHORTEST_BY_MINUTES: f64 = 600.0;

/// When a cycle peaks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Peak {
    /// From January, which is 0.
    Month(usize),
    /// From 1; `None` for the month's last.
    DayOfMonth(Option<i64>),
    /// From Monday, which is 0.
    Weekday(usize),
    /// Minutes after midnight, the first time in the day.
    TimeOfDay(u32),
    /// Minutes after the hour, the first time in the hour.
    Minute(u32),
    /// A share of the cycle, counted from the first row, or from the trough if its beats wander.
    Share(f64),
}

/// Whether a length is a year, or its 52 weeks or 365 days.
fn is_year(length: f64) -> bool {
    (52.0 * WEEK..=YEAR).contains(&length)
}

fn divides(length: f64, whole: f64) -> bool {
    length >= SHORTEST_BY_MINUTES
        && (whole / length - (whole / length).round().max(1.0)).abs() < 1e-9
}

/// The share of a cycle that has passed at a series' first time, if the calendar has names for its parts.
pub(super) fn start_of(calendar: &Calendar, axis: &Axis, length: f64, at: f64) -> Option<f64> {
    let length = if is_year(length) { YEAR } else { length };
    let has_names = [YEAR, MONTH, WEEK].contains(&length)
        || axis.clock_of(length) != axis.clock
        || divides(length, DAY);
    let (clock, zero) = origin_of_cycles(calendar, axis, length, at).filter(|_| has_names)?;
    Some(((calendar.read(clock, at) - zero) / length).rem_euclid(1.0))
}

impl Peak {
    /// Names a reading of the wall clock as a place in a cycle, if the calendar has names for these.
    pub(super) fn at(calendar: &Calendar, length: f64, wall: f64) -> Option<Self> {
        let day = calendar.day(wall);
        let minutes = || ((wall / 60.0).round() * 60.0).rem_euclid(length) as u32 / 60;
        Some(match length {
            _ if is_year(length) => Self::Month(Month::holding(day).number.rem_euclid(12) as usize),
            MONTH => {
                let month = Month::holding(day);
                Self::DayOfMonth((day + 1 < month.end).then_some(day - month.first + 1))
            }
            WEEK => Self::Weekday((day + DAYS_SINCE_MONDAY).rem_euclid(7) as usize),
            _ if divides(length, HOUR) => Self::Minute(minutes()),
            _ if divides(length, DAY) => Self::TimeOfDay(minutes()),
            _ => return None,
        })
    }

    /// For a sentence, after "peaks".
    pub(crate) fn in_words(self) -> String {
        match self {
            Self::Month(month) => format!("in {}", name(MONTHS, month)),
            Self::DayOfMonth(Some(day)) => format!("on day {day} of the month"),
            Self::DayOfMonth(None) => "on the last day of the month".to_owned(),
            Self::Weekday(day) => format!("on {}", name(WEEKDAYS, day)),
            Self::TimeOfDay(_) => format!("at {self}"),
            Self::Minute(_) => format!("at {self} past the hour"),
            Self::Share(_) => format!("{self} of the way through"),
        }
    }
}

fn name(names: &'static str, place: usize) -> &'static str {
    names.split(' ').nth(place).unwrap_or("???")
}

impl fmt::Display for Peak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Month(month) => f.write_str(&name(MONTHS, month)[..3]),
            Self::DayOfMonth(Some(day)) => write!(f, "day {day}"),
            Self::DayOfMonth(None) => f.write_str("last day"),
            Self::Weekday(day) => f.write_str(&name(WEEKDAYS, day)[..3]),
            Self::TimeOfDay(minutes) => write!(f, "{:02}:{:02}", minutes / 60, minutes % 60),
            Self::Minute(minutes) => write!(f, ":{minutes:02}"),
            Self::Share(share) => write!(f, "{:.0}%", (100.0 * share).round() % 100.0),
        }
    }
}
