//! Layouts that could be scanned, but not as the table was meant.

use ahash::AHashMap;

use super::candidate::FEW_REPEATS;
use super::columns::{Column, Hint, columns_flag, listed_names, quoted};

use super::notation::MOST;
use super::sample::{distinct, share};
use super::{Table, Time, Value};
use crate::table::columns::Notation;
use crate::table::columns::cells::{self, Kind};
use crate::table::dates::{self, DateFormat, Day, UNSTATED_YEAR, day_number};
use crate::{Error, Result};

/// With no time column, this many columns of values, and twice as many as rows, may be times.
const MANY_COLUMNS: usize = 50;
/// Text with more different cells than this, most of which come once, does not name states.
const MOST_RARE_STATES: usize = 32;

impl<'a> Table<'a> {
    /// Refuses an inferred id that is a part of the time, such as the month beside a year.
    pub(super) fn check_ids_are_not_times(&self, ids: &[&Column], time: &[&Column]) -> Result<()> {
        let Some(first) = time.first() else { return Ok(()) };
        let is_year = time.len() == 1 && self.holds_years(first)?;
        for &id in ids.iter().filter(|id| id.id_hint() == Hint::None && id.marked("id").is_none()) {
            if !self.sample.has(id)
                || self.has_lists
                || id.is_from_path() && id.addition().is_none()
            {
                continue;
            }
            let numbers =
                if id.kind == Kind::Integer { self.sample.numbers(id)? } else { Vec::new() };
            let (low, high) =
                numbers.iter().fold((i64::MAX, 0), |(a, b), &n| (a.min(n as i64), b.max(n as i64)));
            let is_named = id.addition().is_some()
                || id.is_year()
                || id
                    .words
                    .split('_')
                    .any(|word| ["period", "hour", "slot", "interval"].contains(&word));
            let is_part = match (low, high) {
                _ if is_named && !numbers.is_empty() => true,
                (1, 12 | 52 | 53 | 365 | 366) => is_year,
                (0, 23 | 47 | 95) => self.holds_dates(first)?,
                _ => self.is_time_of_day(id) || self.holds_month_names(id)?,
            };
            if is_part {
                let joined = [time, &[id]].concat();
                let advice = match self.time_from(&joined) {
                    Ok(_) => format!("give {}", columns_flag("time", &joined)),
                    Err(_) => {
                        "join them in one column, or give --no-time if the rows are in order".into()
                    }
                };
                return Err(Error::usage(format!(
                    "the times in `{}` repeat, and `{}` looks like the rest of the time; if so, \
                     {advice}; if it tells series apart, give {}",
                    first.name(),
                    id.name(),
                    columns_flag("id", ids)
                )));
            }
        }
        Ok(())
    }

    /// Refuses inferred values that are lines of text, or that may be times.
    pub(super) fn check_values(&self, values: &[Value], has_time: bool) -> Result<()> {
        let rows = (0..self.source.parts()).map(|part| self.source.rows(part)).sum::<Option<u64>>();
        let is_open = !has_time && self.options.time.is_none() && self.options.across.is_none();
        if let Some(rows) = rows.filter(|&rows| rows > 0 && 2 * rows <= values.len() as u64)
            && values.len() >= MANY_COLUMNS
            && is_open
            && !self.has_lists
        {
            return Err(Error::usage(format!(
                "the table has {} columns of numbers, only {rows} rows, and no time; give --across \
                 if each row is a series, or --no-across if each column is",
                values.len()
            )));
        }
        for column in values.iter().filter(|v| v.is_states).map(|v| &self.columns[v.column]) {
            let texts = self.sample.texts(column)?;
            let numbers_in = |text: &String| {
                let pieces = text.split(|c: char| !c.is_ascii_digit() && c != '.');
                pieces.filter(|piece| piece.contains(|c: char| c.is_ascii_digit())).count()
            };
            let are_rare = distinct(&texts) > MOST_RARE_STATES.max(texts.len() / 2);
            let are_lines =
                self.columns.len() == 1 && share(&texts, |text| numbers_in(text) >= 3) >= 0.5;
            if are_rare || are_lines {
                return Err(Error::data(format!(
                    "column `{}` holds text such as {}, which is neither numbers nor a few states; \
                     if these are whole lines, split them with --delimiter, or pass over titles \
                     with --skip-rows; to read them as states, give {}",
                    column.name(),
                    quoted(&texts[texts.len() / 2]),
                    columns_flag("value", &[column])
                )));
            }
        }
        Ok(())
    }

    /// Refuses times that lack the hour, the date or the year, where that puts rows out of place.
    pub(super) fn check_partial_times(&self, time: &Time, ids: &[&Column]) -> Result<()> {
        let (Notation::Text(format), &[column]) = (&time.reader.notation, &time.columns[..]) else {
            return Ok(());
        };
        let column = &self.columns[column];
        let texts = self.sample.texts(column)?;
        let is_sampled = !self.has_lists && ids.iter().all(|id| self.sample.has(id));
        let moments = || self.sampled_moments(time);
        let goes_round =
            || -> Result<bool> { Ok(is_sampled && goes_round(&moments()?, &self.keys(ids)?)) };
        let is_clock =
            |text: &String| format.read(text).is_some_and(|written| written.day == Day::Absent);
        let (lacks, is_wrong) = if format.lacks_year() {
            ("year", goes_round()? || self.may_cross_leap_day(column, format)?)
        } else if are_days_of_months(&texts, format) {
            ("year", true)
        } else if !texts.first().is_some_and(is_clock) {
            return Ok(());
        } else if share(&texts, |text| dates::lacks_hour(text)) >= MOST {
            let repeats = is_sampled && self.repeated_share(&moments()?, ids)? > FEW_REPEATS;
            ("hour", repeats && !self.options.events || goes_round()?)
        } else {
            ("date", self.options.time.is_none() && goes_round()?)
        };
        match is_wrong {
            true => Err(Error::data(format!(
                "times such as {} in column `{}` have no {lacks}, and these rows cannot be placed \
                 without it; save them in full, or give --no-time if the rows are evenly spaced",
                quoted(&texts[0]),
                column.name()
            ))),
            false => Ok(()),
        }
    }

    /// Whether the dates lie on both sides of 29 February, and do not show that the year has one.
    fn may_cross_leap_day(&self, column: &Column, format: &DateFormat) -> Result<bool> {
        let leap_day = day_number(UNSTATED_YEAR.into(), 2, 29);
        let mut sides = [false; 3];
        self.read_until(column, |cells| {
            for written in cells::text(cells)?.iter().flatten().filter_map(|text| format.read(text))
            {
                sides[(format.day_number(written.day).cmp(&leap_day) as i8 + 1) as usize] = true;
            }
            Ok(sides[1])
        })?;
        Ok(sides == [true, false, true])
    }
}

/// Whether the times of a series keep to one direction, but for leaps back over half their range.
fn goes_round(moments: &[Option<u64>], keys: &[u64]) -> bool {
    let rows = || moments.iter().zip(keys).filter_map(|(at, key)| Some(((*at)? as i64, *key)));
    let range =
        rows().map(|row| row.0).max().unwrap_or(0) - rows().map(|row| row.0).min().unwrap_or(0);
    let mut latest = AHashMap::new();
    let steps = rows().filter_map(|(at, key)| Some(at - latest.insert(key, at)?));
    let (leaps, steps): (Vec<i64>, _) =
        steps.filter(|&step| step != 0).partition(|step| step.abs() > range / 2);
    [1, -1].into_iter().any(|direction| {
        share(&steps, |step| step.signum() == direction) >= MOST
            && leaps.iter().any(|leap| leap.signum() != direction)
    })
}

/// A spreadsheet writes `Mar-24` for a month, and also for a day. Days stay in one month for a while.
fn are_days_of_months(texts: &[String], format: &DateFormat) -> bool {
    let parts = texts.iter().map(|text| {
        let (month, number) = text.split_once('-')?;
        Some((
            dates::month_named(month)?,
            number.parse::<u8>().ok().filter(|day| (1..=31).contains(day))?,
        ))
    });
    let mut parts: Vec<_> = parts.collect::<Option<_>>().unwrap_or_default();
    parts.dedup();
    matches!(format, DateFormat::Usual(_))
        && distinct(parts.iter().map(|part| part.0)) > 1
        && share(parts.windows(2), |pair| pair[0].0 == pair[1].0) > 0.5
}

/// Remarks on columns that nearly hold numbers, and on those that cannot be scanned.
pub(super) fn remarks(states: &[&Column], unused: &[&Column]) -> Vec<String> {
    let mut remarks = Vec::new();
    for (columns, fate) in [(states, "is read as text states"), (unused, "is left out")] {
        remarks.extend(columns.iter().filter_map(|column| {
            let cause = column.marked("not_numeric")?;
            Some(format!("column `{}` {fate}, since it is not numeric: {cause}", column.name()))
        }));
    }
    let empty: Vec<_> =
        unused.iter().copied().filter(|column| column.kind == Kind::Empty).collect();
    if !empty.is_empty() {
        remarks.push(format!("left out for being empty: {}", listed_names(empty)));
    }
    remarks
}
