//! What the numbers in a time column stand for.

use super::Table;
use super::columns::Column;
use super::notation::{MOST, Time};
use super::sample::{distinct, share};
use crate::Result;
use crate::series::Zone;
use crate::table::TimeUnit;
use crate::table::columns::cells::{self, Kind};
use crate::table::columns::{
    Addition, MICROS, Notation, SERIAL_1970, Zoning, cell_text, large_integers,
};
use crate::table::dates::{Weeks, are_digit_dates, read_week_code};

/// The years 2001 to 2100, in seconds since 1970.
const EPOCH_SECONDS: std::ops::Range<f64> = 978_307_200.0..4_133_980_800.0;
/// The years 1970 to 2100, as a spreadsheet's serial dates.
const SERIAL_DAYS: std::ops::Range<f64> = SERIAL_1970..73_416.0;

/// The unit in which most of `numbers` fall in this century.
pub(super) fn epoch_unit(numbers: &[f64]) -> Option<TimeUnit> {
    TimeUnit::EPOCHS.into_iter().find(|unit| {
        let per_second = unit.per_second().unwrap_or(1) as f64;
        share(numbers, |ticks| EPOCH_SECONDS.contains(&(ticks / per_second))) >= MOST
    })
}

/// Whether a column that is named as a date holds a spreadsheet's serial dates.
pub(super) fn are_serial_dates(column: &Column, numbers: &[f64]) -> bool {
    let has = |names: &[&str]| column.words.split('_').any(|word| names.contains(&word));
    // Whole minutes of a day make fractions that a count of seconds would not have.
    let is_near_whole = |number: f64, margin: f64| (number - number.round()).abs() < margin;
    let are_minutes = || {
        share(numbers, |days| is_near_whole(days * 1440.0, 0.01)) >= MOST
            && share(numbers, |days| is_near_whole(days * 1000.0, 1e-3)) < 0.5
    };
    // A long record may start well before 1970.
    (has(&["date", "dates", "datetime", "datum", "fecha"])
        || has(&["time", "timestamp", "ds"]) && are_minutes())
        && !has(&["jd", "mjd", "julian", "id", "key"])
        && share(numbers, |days| (1.0..SERIAL_DAYS.end).contains(days)) >= MOST
        && share(numbers, |days| SERIAL_DAYS.contains(days)) >= 1.0 / 3.0
}

impl Table<'_> {
    pub(super) fn number_time(&self, column: &Column) -> Result<Time> {
        let numbers = self.sample.numbers(column)?;
        if self.options.time_unit.is_none() && are_digit_dates(&numbers) {
            return Ok(Time::new(column, Notation::Digits, 1, Zoning::Naive));
        }
        let serial = || are_serial_dates(column, &numbers).then_some(TimeUnit::Excel);
        let unit = self.options.time_unit.or_else(|| epoch_unit(&numbers)).or_else(serial);
        let utc = Zoning::Zoned(Zone::UTC);
        let time = match unit.and_then(TimeUnit::per_second) {
            None if unit == Some(TimeUnit::Excel) => {
                Time::new(column, Notation::SerialDays, MICROS, Zoning::Naive)
            }
            None => {
                let mut time = Time::new(column, Notation::Numbers, 1, Zoning::Naive);
                time.reader.origin = self.origin(column, &numbers)?;
                time
            }
            Some(own) if column.kind == Kind::Integer => {
                Time::new(column, Notation::Ticks(own), own, utc)
            }
            Some(own) => Time::new(column, Notation::FractionalTicks(own), own.max(MICROS), utc),
        };
        Ok(Time { unit: Some(unit.unwrap_or(TimeUnit::Plain)), ..time })
    }

    /// The `numbers` of a column, moved to where a float keeps the steps between them.
    pub(super) fn past_origin(&self, column: &Column, numbers: &[f64]) -> Result<Vec<f64>> {
        let origin = self.origin(column, numbers)?;
        if origin == 0 {
            return Ok(numbers.to_vec());
        }
        let integers = large_integers(self.sample.cells(column))?.into_iter().flatten();
        Ok(integers.map(|integer| integer.saturating_sub(origin) as f64).collect())
    }

    /// The median of the integers, if a float would blur the steps between them; else 0.
    fn origin(&self, column: &Column, numbers: &[f64]) -> Result<i128> {
        /// Rounding is of no account below a thousandth of the shortest step.
        const MARGIN: f64 = 1024.0;
        let largest = numbers.iter().fold(0.0, |most, number| number.abs().max(most));
        if column.kind == Kind::Float || largest * f64::EPSILON < 2.0 {
            return Ok(0);
        }
        let mut times: Vec<i128> =
            large_integers(self.sample.cells(column))?.into_iter().flatten().collect();
        times.sort_unstable();
        times.dedup();
        let is_blurred =
            |pair: &[i128]| (pair[1].abs_diff(pair[0]) as f64) < MARGIN * largest * f64::EPSILON;
        Ok(if times.windows(2).any(is_blurred) { times[times.len() / 2] } else { 0 })
    }

    /// The numbering of weeks, if the column holds codes such as `202053`. Unless its name says
    /// so, they must reach the end of a year, or they might be months or a count.
    pub(super) fn week_codes(&self, column: &Column) -> Result<Option<Weeks>> {
        let is_given = self.options.time_unit.is_some() || self.options.date_format.is_some();
        if is_given || !(column.kind.is_number() || column.kind == Kind::Text) {
            return Ok(None);
        }
        // Most columns show at once that they hold something else.
        let all = self.sample.cells(column);
        let first =
            (0..all.len()).find(|&row| all.is_valid(row)).and_then(|row| cell_text(all, row));
        if first.is_none_or(|first| read_week_code(&first).is_none()) {
            return Ok(None);
        }
        let texts = cells::text(all)?;
        let Some(codes) = texts
            .iter()
            .flatten()
            .filter(|text| !cells::is_blank(text))
            .map(read_week_code)
            .collect::<Option<Vec<_>>>()
        else {
            return Ok(None);
        };
        let is_named = column.addition() == Some(Addition::Week) || column.words.contains("week");
        let is_evident = codes.iter().any(|&(_, week)| week >= 52)
            && distinct(codes.iter().map(|code| code.0)) > 1;
        Ok((!codes.is_empty() && (is_named || is_evident))
            .then(|| Weeks::of(codes.iter().copied())))
    }
}
