//! Time columns as ticks of a clock, or as plain numbers.

use arrow::array::{ArrayRef, AsArray};
use arrow::buffer::{Buffer, ScalarBuffer};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type};
use serde::{Deserialize, Serialize};

use super::cells::{self, Kind, UNREADABLE};
use crate::series::{NO_TIME, Zone};
use crate::table::dates::{self, DAY_SECONDS, DateFormat, Day, NANOS, SameDay, Weeks, Written};
use crate::{Error, Result};

/// Ticks in a second for times that are worked out here: year 9999 does not fit in nanoseconds.
pub(in crate::table) const MICROS: i64 = 1_000_000;

/// A spreadsheet's serial number for 1 January 1970.
pub(in crate::table) const SERIAL_1970: f64 = 25_569.0;

const UNREADABLE_TIME: i64 = UNREADABLE as i64;

/// How a table's time is read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::table) struct TimeReader {
    pub notation: Notation,
    /// What each further column adds to the first.
    pub additions: Vec<Addition>,
    /// Ticks in a second of the result.
    pub per_second: i64,
    pub zoning: Zoning,
    /// The zone that gives abbreviations such as `CST` their meaning.
    pub abbreviations: Option<Zone>,
    pub weeks: Weeks,
    /// Taken off plain numbers first, where they are integers that a float would round.
    pub origin: i128,
}

/// How the first time column is written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::table) enum Notation {
    /// Plain numbers with no clock.
    Numbers,
    /// Whole ticks since 1970, at this many a second.
    Ticks(i64),
    /// The same with fractions.
    FractionalTicks(i64),
    Days,
    /// `20240301` and the like.
    Digits,
    /// `202053` and the like.
    WeekCodes,
    /// A spreadsheet's days since 1900.
    SerialDays,
    Year,
    Text(DateFormat),
}

/// A part of the time that has a column of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::table) enum Addition {
    Quarter,
    Month,
    Week,
    Day,
    Hour,
    Minute,
    Second,
    TimeOfDay,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::table) enum Zoning {
    Naive,
    Zoned(Zone),
    /// Each cell has its own offset. One without is UTC only in a column that seems to be in UTC.
    Offsets {
        bare_is_utc: bool,
    },
}

impl TimeReader {
    pub(in crate::table) fn has_offsets(&self) -> bool {
        matches!(self.zoning, Zoning::Offsets { .. })
    }

    /// One word for each row's time, and then one for its offset if cells have their own.
    pub(in crate::table) fn read(&self, columns: &[ArrayRef]) -> Result<Vec<Buffer>> {
        let (first, per_second) = (&columns[0], self.per_second);
        let mut offsets = Vec::new();
        let mut ticks = match &self.notation {
            Notation::Numbers if self.origin != 0 => return Ok(vec![self.past_origin(first)?]),
            Notation::Numbers => return Ok(vec![cells::numbers(first)?.into_inner()]),
            Notation::Ticks(own) if *own == per_second => cells::integers(first, NO_TIME)?,
            Notation::Ticks(own) => {
                map_integers(first, |ticks| ticks.checked_mul(per_second / own))?
            }
            Notation::FractionalTicks(own) => {
                let scale = per_second / own;
                let rounded = map_numbers(first, |ticks| whole(ticks * scale as f64))?;
                if Kind::of(first.data_type()) == Kind::Text {
                    let exact =
                        |text: Option<&str>| text?.trim().parse::<i64>().ok()?.checked_mul(scale);
                    let texts = cells::text(first)?;
                    texts
                        .iter()
                        .zip(&rounded)
                        .map(|(text, &near)| exact(text).unwrap_or(near))
                        .collect()
                } else {
                    rounded
                }
            }
            Notation::SerialDays => {
                map_numbers(first, |days| serial_millis(days)?.checked_mul(per_second / 1000))?
            }
            Notation::WeekCodes => {
                let start = |text: &str| {
                    let day = dates::read_week_code(text).and_then(|(y, w)| self.weeks.start(y, w));
                    let otherwise = if cells::is_blank(text) { NO_TIME } else { UNREADABLE_TIME };
                    day.map_or(otherwise, |day| day * DAY_SECONDS * per_second)
                };
                cells::text(first)?.iter().map(|cell| start(cell.unwrap_or_default())).collect()
            }
            Notation::Days => {
                map_integers(first, |days| days.checked_mul(DAY_SECONDS * per_second))?
            }
            Notation::Digits => map_numbers(first, |digits| {
                self.ticks(dates::read_digits(exact(digits)?)?, &DateFormat::Usual(None))
            })?,
            Notation::Year => self.calendar_days(columns)?,
            Notation::Text(format) => self.read_text(first, format, &mut offsets)?,
        };
        for (addition, column) in self.additions.iter().zip(&columns[1..]) {
            let in_units = |seconds: i64| {
                map_numbers(column, |count| whole(count * (seconds * per_second) as f64))
            };
            let later = match addition {
                Addition::Quarter | Addition::Month | Addition::Week | Addition::Day => continue,
                Addition::Hour => in_units(3600)?,
                Addition::Minute => in_units(60)?,
                Addition::Second => in_units(1)?,
                Addition::TimeOfDay => self.times_of_day(column)?,
            };
            ticks = ticks.iter().zip(&later).map(|(&a, &b)| add(a, b)).collect();
        }
        let offsets = self.has_offsets().then(|| Buffer::from_vec(offsets));
        Ok([ticks.into_inner()].into_iter().chain(offsets).collect())
    }

    fn past_origin(&self, column: &ArrayRef) -> Result<Buffer> {
        let (exact, rounded) = (large_integers(column)?, cells::numbers(column)?);
        let number = |(exact, &rounded): (&Option<i128>, &f64)| match exact {
            Some(exact) => (exact - self.origin) as f64,
            None if rounded.is_finite() => rounded - self.origin as f64,
            None => rounded,
        };
        Ok(Buffer::from_vec(exact.iter().zip(&rounded).map(number).collect()))
    }

    fn ticks(&self, written: Written, format: &DateFormat) -> Option<i64> {
        let offset = i64::from(written.offset.unwrap_or(0));
        let seconds = format.day_number(written.day)? * DAY_SECONDS - offset;
        // Dividing by a constant is far quicker, and this runs for every row.
        let within_day = match self.per_second {
            MICROS => written.nanos / (NANOS / MICROS),
            other => written.nanos / (NANOS / other),
        };
        seconds.checked_mul(self.per_second)?.checked_add(within_day)
    }

    fn read_text(
        &self,
        column: &ArrayRef,
        format: &DateFormat,
        offsets: &mut Vec<i64>,
    ) -> Result<ScalarBuffer<i64>> {
        let cells = cells::text(column)?;
        let mut ticks = Vec::with_capacity(column.len());
        // Rows ordered by time repeat each cell many times, and those of one series each date.
        let mut last = ("", (NO_TIME, 0));
        let mut day: Option<SameDay> = None;
        for text in cells.iter().map(Option::unwrap_or_default) {
            let seconds = day.as_ref().and_then(|day| day.seconds_to(text));
            let later = seconds.and_then(|seconds| last.1.0.checked_add(seconds * self.per_second));
            if later.is_none() && text != last.0 {
                let iso = SameDay::read(text).filter(|_| matches!(format, DateFormat::Usual(_)));
                let (same_day, written) = iso.unzip();
                let written = written.or_else(|| format.read_in(text, self.abbreviations.as_ref()));
                last = (text, self.read_cell(text, written, format)?);
                day = same_day.filter(|_| last.1.0 != UNREADABLE_TIME);
            }
            ticks.push(later.unwrap_or(last.1.0));
            if self.has_offsets() {
                offsets.push(last.1.1);
            }
        }
        Ok(ticks.into())
    }

    /// The ticks and the offset of a cell, given what is `written` in it.
    fn read_cell(
        &self,
        text: &str,
        written: Option<Written>,
        format: &DateFormat,
    ) -> Result<(i64, i64)> {
        let Some(written) = written else {
            return Ok((if cells::is_blank(text) { NO_TIME } else { UNREADABLE_TIME }, 0));
        };
        if let (Day::Open(date), DateFormat::Usual(Some(order))) = (written.day, format)
            && order.is_contradicted_by(date)
        {
            return Err(Error::data(format!(
                "{text:?} is not a date in the order {}; write the dates alike, or give their \
                 order with --date-format",
                format.flag().unwrap_or_default()
            )));
        }
        let fits_column = match (&self.zoning, written.offset) {
            (Zoning::Offsets { bare_is_utc }, offset) => offset.is_some() || *bare_is_utc,
            (_, offset) => offset.unwrap_or(0) == 0,
        };
        let ticks = self.ticks(written, format).filter(|_| fits_column);
        Ok((ticks.unwrap_or(UNREADABLE_TIME), written.offset.unwrap_or(0).into()))
    }

    fn times_of_day(&self, column: &ArrayRef) -> Result<ScalarBuffer<i64>> {
        let read = |text: &str| {
            // Some countries write `18.30.00`.
            let written =
                dates::read(&text.replacen('.', ":", 2 * usize::from(!text.contains(':'))));
            match written {
                Some(Written { day: Day::Absent, nanos, offset: None }) => {
                    nanos / (NANOS / self.per_second)
                }
                _ if cells::is_blank(text) => NO_TIME,
                _ => UNREADABLE_TIME,
            }
        };
        if Kind::of(column.data_type()) == Kind::Duration {
            return map_numbers(column, |seconds| whole(seconds * self.per_second as f64));
        }
        Ok(cells::text(column)?.iter().map(|cell| read(cell.unwrap_or_default())).collect())
    }

    /// Midnight of the day given by a column of years and those of quarters, months, weeks and days.
    fn calendar_days(&self, columns: &[ArrayRef]) -> Result<ScalarBuffer<i64>> {
        let part = |wanted: Addition| {
            let place = self.additions.iter().position(|addition| *addition == wanted);
            place.map(|place| calendar_numbers(&columns[place + 1])).transpose()
        };
        let years = cells::numbers(&columns[0])?;
        let parts = [part(Addition::Quarter)?, part(Addition::Month)?, part(Addition::Day)?];
        let weeks = part(Addition::Week)?;
        let midnight = |row: usize| {
            let [quarter, month, day] = parts.each_ref().map(|p| p.as_ref().map(|p| p[row]));
            let month = month.or(quarter.map(|quarter| 3.0 * quarter - 2.0));
            let day = day.or(weeks.as_ref().map(|weeks| weeks[row]));
            let fields = [years[row], month.unwrap_or(1.0), day.unwrap_or(1.0)];
            if fields.iter().any(|field| field.is_nan()) {
                return Some(NO_TIME);
            }
            let [year, month, day] = fields.map(exact);
            let year = year
                .map(|year| if (0..100).contains(&year) { dates::full_year(year) } else { year })?;
            let day = match weeks {
                Some(_) => self.weeks.start(year, day?),
                None => dates::day_number(year, month?, day?),
            };
            day?.checked_mul(DAY_SECONDS * self.per_second)
        };
        Ok((0..years.len()).map(|row| midnight(row).unwrap_or(UNREADABLE_TIME)).collect())
    }
}

/// Parts of a date as numbers, be they written `3`, `March`, `Q3` or `W03`. Other text is 0.
pub(in crate::table) fn calendar_numbers(column: &ArrayRef) -> Result<ScalarBuffer<f64>> {
    if Kind::of(column.data_type()) != Kind::Text {
        return cells::numbers(column);
    }
    let read = |text: &str| {
        let number = text.trim_start_matches(['Q', 'q', 'W', 'w', 'M']).parse().ok();
        let blank = cells::is_blank(text).then_some(f64::NAN);
        number.or(dates::month_named(text).map(|month| month as f64)).or(blank).unwrap_or(0.0)
    };
    Ok(cells::text(column)?.iter().map(|cell| read(cell.unwrap_or_default().trim())).collect())
}

/// Integers of up to 38 digits, or text that spells them.
pub(in crate::table) fn large_integers(column: &ArrayRef) -> Result<Vec<Option<i128>>> {
    if Kind::of(column.data_type()) == Kind::Text {
        return Ok(cells::text(column)?.iter().map(|cell| cell?.trim().parse().ok()).collect());
    }
    let wide = cast(&cells::plain(column)?, &DataType::Decimal128(38, 0))?;
    Ok(wide.as_primitive::<Decimal128Type>().iter().collect())
}

/// A serial date since 1970. A spreadsheet keeps times to the millisecond.
pub(in crate::table) fn serial_millis(days: f64) -> Option<i64> {
    whole((days - SERIAL_1970) * (DAY_SECONDS * 1000) as f64)
}

fn whole(number: f64) -> Option<i64> {
    (number.abs() < i64::MAX as f64).then(|| number.round() as i64)
}

fn exact(number: f64) -> Option<i64> {
    whole(number).filter(|_| number.fract() == 0.0)
}

fn add(time: i64, later: i64) -> i64 {
    match (time, later) {
        (UNREADABLE_TIME, _) | (_, UNREADABLE_TIME) => UNREADABLE_TIME,
        (NO_TIME, _) | (_, NO_TIME) => NO_TIME,
        _ => time.checked_add(later).unwrap_or(UNREADABLE_TIME),
    }
}

fn map_integers(column: &ArrayRef, read: impl Fn(i64) -> Option<i64>) -> Result<ScalarBuffer<i64>> {
    let ticks = |cell| if cell == NO_TIME { cell } else { read(cell).unwrap_or(UNREADABLE_TIME) };
    Ok(cells::integers(column, NO_TIME)?.iter().copied().map(ticks).collect())
}

fn map_numbers(column: &ArrayRef, read: impl Fn(f64) -> Option<i64>) -> Result<ScalarBuffer<i64>> {
    let ticks = |cell: f64| match cell.is_finite() || cell.to_bits() == UNREADABLE {
        true => read(cell).unwrap_or(UNREADABLE_TIME),
        false => NO_TIME,
    };
    Ok(cells::numbers(column)?.iter().copied().map(ticks).collect())
}
