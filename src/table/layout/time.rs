//! Which columns hold the time.

use std::cell::LazyCell;
use std::cmp::Reverse;

use super::Table;
use super::columns::{Column, Hint};
use super::ids::is_evenly_spaced;
use super::notation::MOST;
use super::numeric_time::{are_serial_dates, epoch_unit};
use super::sample::{distinct, share};
use crate::Result;
use crate::table::columns::cells::{self, Kind};
use crate::table::columns::{Addition, calendar_numbers};
use crate::table::dates::{self, DAY_SECONDS, DateFormat, Day, are_digit_dates};

/// Reasons to take a column as the time, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// Dates, or rising numbers, with a name such as `ds` or `timestamp`.
    Named,
    Dates,
    /// Numbers in no order, with such a name.
    NamedNumbers,
    /// Numbers in order or on a grid, with a name such as `year` or `step`, or that read as an epoch.
    Rising,
    TimeOfDay,
    /// Text with such a name that cannot be read: an error is better than ignoring it.
    NamedText,
    /// Rising numbers with no telling name.
    Unnamed,
}

impl<'a> Table<'a> {
    /// The columns among `free` that give the time; none if the order of the rows must do.
    pub(super) fn find_time(
        &self,
        free: &[&'a Column],
        ids: Option<&[&'a Column]>,
    ) -> Result<Vec<&'a Column>> {
        let free: Vec<_> = free.iter().copied().filter(|column| self.sample.has(column)).collect();
        if free.iter().any(|column| column.marked("time").is_some()) {
            return Ok(free.into_iter().filter(|column| column.marked("time").is_some()).collect());
        }
        let is_label = |c: &&Column| c.kind == Kind::Text || c.id_hint() != Hint::None;
        let labels: Vec<_> =
            ids.map_or_else(|| free.iter().copied().filter(is_label).collect(), <[_]>::to_vec);
        let mut claims = Vec::new();
        for &column in &free {
            claims.extend(self.claim(column, &labels)?.map(|claim| (claim, column)));
        }
        let best = claims.iter().map(|(claim, _)| *claim).min();
        if best.is_none_or(|best| best >= Claim::NamedNumbers)
            && let Some(year) = free.iter().find(|column| column.is_year())
            && let parts @ [_, _, ..] = &self.calendar_parts(year, &free)?[..]
        {
            return Ok(parts.to_vec());
        }
        let named: Vec<_> = claims.iter().filter(|c| c.0 == Claim::Named).map(|c| c.1).collect();
        claims.retain(|&(claim, column)| {
            let is_finer = || named.iter().any(|date| self.falls_on(column, date));
            Some(claim) == best || (claim == Claim::Dates && is_finer())
        });
        if claims.len() > 1 {
            // Of a date and a timestamp, the finer; of two timestamps, the first.
            let count = |column: &Column| self.sample.texts(column).map_or(0, distinct);
            let finest = claims.iter().map(|(_, column)| count(column)).max().unwrap_or(0);
            claims.retain(|(_, column)| 2 * count(column) > finest || finest == 0);
            claims
                .sort_by_key(|(_, c)| (c.time_hint(), Reverse(c.words == "ds"), c.is_from_path()));
        }
        match claims.first() {
            Some(&(Claim::Named | Claim::Dates, date)) => self.with_time_of_day(date, &free),
            Some(&(_, column)) => Ok(vec![column]),
            None => Ok(Vec::new()),
        }
    }

    /// Whether each timestamp begins with the date in its row.
    fn falls_on(&self, timestamps: &Column, dates: &Column) -> bool {
        let [timestamps, dates] =
            [timestamps, dates].map(|c| self.sample.texts(c).unwrap_or_default());
        share(timestamps.iter().zip(&dates), |(stamp, date)| stamp.starts_with(date)) >= MOST
    }

    fn claim(&self, column: &Column, labels: &[&Column]) -> Result<Option<Claim>> {
        let hint = column.time_hint();
        let dates = if hint == Hint::Strong { Claim::Named } else { Claim::Dates };
        if self.holds_dates(column)?
            || column.kind == Kind::Text && self.week_codes(column)?.is_some()
        {
            return Ok(Some(dates));
        }
        if self.is_time_of_day(column) {
            let is_amount =
                column.kind == Kind::Duration && hint == Hint::None && !column.is_index();
            return Ok((!is_amount).then_some(Claim::TimeOfDay));
        }
        if !column.kind.is_number() && !self.is_number_text(column)? {
            let is_named_text = column.kind == Kind::Text && hint == Hint::Strong;
            return Ok(is_named_text.then_some(Claim::NamedText));
        }
        let is_value = |other: &Column| other.index != column.index && self.may_be_value(other);
        if !self.columns.iter().any(is_value) {
            return Ok((self.options.events && !column.is_index()).then_some(Claim::Unnamed));
        }
        self.claim_of_numbers(column, labels)
    }

    fn claim_of_numbers(&self, column: &Column, labels: &[&Column]) -> Result<Option<Claim>> {
        let numbers = self.sample.numbers(column)?;
        let exact = self.past_origin(column, &numbers)?;
        let steps: Vec<f64> = exact.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let moves = || steps.iter().filter(|step| **step != 0.0);
        let rises = share(moves(), |step| *step > 0.0) >= MOST;
        let is_ordered = rises || share(moves(), |step| *step < 0.0) >= MOST;
        let is_week = self.week_codes(column)?.is_some();
        let is_clock = epoch_unit(&numbers).is_some()
            || are_digit_dates(&numbers)
            || are_serial_dates(column, &numbers)
            || is_week;
        let levels = LazyCell::new(|| {
            let mut levels = exact;
            levels.sort_unstable_by(f64::total_cmp);
            levels.dedup();
            levels
        });
        let is_unique = || levels.len() == numbers.len();
        let is_grid = || levels.len() > 2 && is_evenly_spaced(&levels);
        let is_unique_in_series = || -> Result<bool> {
            let times = cells::numbers(self.sample.cells(column))?;
            let times: Vec<_> = times.iter().map(|time| Some(time.to_bits())).collect();
            let labels: Vec<_> = labels.iter().copied().filter(|c| !c.is_list()).collect();
            Ok(!self.has_lists && self.repeated_share(&times, &labels)? <= 1.0 - MOST)
        };
        // `month` and `hour` rise too, but may go round and round.
        let is_cyclic = column.addition().is_some();
        let claim = match column.time_hint() {
            Hint::Strong if is_ordered || is_clock => return Ok(Some(Claim::Named)),
            Hint::Strong => return Ok(Some(Claim::NamedNumbers)),
            _ if column.is_from_path() || column.id_hint() != Hint::None => false,
            _ if is_week => true,
            Hint::Weak if is_clock => true,
            Hint::Weak if is_cyclic => {
                (is_ordered || is_grid())
                    && (moves().all(|step| *step > 0.0) || is_unique_in_series()?)
            }
            Hint::Weak => is_ordered || (column.is_time_word() && (is_grid() || is_unique())),
            // A counter of bytes passes through the same range, but is seldom the first column.
            Hint::None => is_clock && ((rises && column.index == 0) || is_grid()),
        };
        if claim {
            return Ok(Some(Claim::Rising));
        }
        let always_rises = steps.iter().all(|step| *step > 0.0) && !steps.is_empty();
        let unit_steps = share(&steps, |step| *step == 1.0);
        let is_unnamed = match column.words.as_str() {
            _ if column.is_from_path() || column.id_hint() != Hint::None => false,
            // Row labels are a time only where they show that rows were dropped.
            _ if column.is_index() => {
                always_rises && unit_steps < 1.0 && (unit_steps > 0.5 || column.kind == Kind::Float)
            }
            "column_1" | "x" => always_rises || (is_unique() && is_grid()),
            // A count that starts again with each series.
            _ => unit_steps >= MOST && !is_unique() && is_unique_in_series()?,
        };
        Ok(is_unnamed.then_some(Claim::Unnamed))
    }

    pub(super) fn holds_dates(&self, column: &Column) -> Result<bool> {
        let format = self.options.date_format.as_deref().map(DateFormat::parse).transpose()?;
        let format = format.unwrap_or(DateFormat::Usual(None));
        let has_pattern = matches!(format, DateFormat::Pattern(_));
        let read =
            |text: &str| format.read(text).or_else(|| Some(format.without_abbreviation(text)?.1));
        let is_date = |text: String| match read(&text).map(|written| written.day) {
            None | Some(Day::Absent) => false,
            Some(Day::Open(date)) => dates::is_possible(date),
            // An id of eight digits may read as a date too.
            Some(Day::Known(_)) => has_pattern || text.parse::<u64>().is_err(),
        };
        Ok(match column.kind {
            Kind::Instant => true,
            Kind::Text => share(self.sample.texts(column)?, is_date) >= MOST,
            _ => false,
        })
    }

    /// A column of years, and those that go with it from the month or quarter down.
    fn calendar_parts(&self, year: &'a Column, free: &[&'a Column]) -> Result<Vec<&'a Column>> {
        let mut parts = vec![year];
        let is_year =
            |number| (1000.0..3000.0).contains(&number) || year.words == "yy" && number < 100.0;
        if share(self.sample.numbers(year)?, is_year) < MOST {
            return Ok(parts);
        }
        parts.extend(self.parts_from(&[Addition::Month, Addition::Day], free)?);
        // A table of weeks may also say which month or quarter each is in.
        if let [week] = self.parts_from(&[Addition::Week], free)?[..]
            && parts.len() < 3
            && calendar_numbers(self.sample.cells(week))?.iter().any(|&week| week > 6.0)
        {
            return Ok(vec![year, week]);
        }
        match parts.len() {
            1 => parts.extend(self.parts_from(&[Addition::Quarter], free)?),
            3 => parts.extend(self.clock_parts(free)?),
            _ => {}
        }
        Ok(parts)
    }

    fn clock_parts(&self, free: &[&'a Column]) -> Result<Vec<&'a Column>> {
        let is_clock = |c: &&&Column| c.time_hint() != Hint::None && self.is_time_of_day(c);
        match free.iter().find(is_clock) {
            Some(clock) => Ok(vec![clock]),
            None => self.parts_from(&[Addition::Hour, Addition::Minute, Addition::Second], free),
        }
    }

    /// The columns for `additions`, up to the first that is not there.
    fn parts_from(&self, additions: &[Addition], free: &[&'a Column]) -> Result<Vec<&'a Column>> {
        let mut parts = Vec::new();
        for &addition in additions {
            let range = match addition {
                Addition::Quarter => 1.0..=4.0,
                Addition::Month => 1.0..=12.0,
                Addition::Week => 0.0..=53.0,
                Addition::Day => 1.0..=31.0,
                Addition::Hour => 0.0..=24.0,
                _ => 0.0..=60.0,
            };
            let is_part = |c: &&&Column| c.kind.is_number() || c.kind == Kind::Text;
            let found = free.iter().filter(is_part).find(|c| c.addition() == Some(addition));
            let Some(&column) = found else { break };
            let numbers = calendar_numbers(self.sample.cells(column))?;
            if share(numbers.iter(), |number| range.contains(number)) < MOST {
                break;
            }
            parts.push(column);
        }
        Ok(parts)
    }

    /// A column of dates, and the time of day if that has columns of its own.
    fn with_time_of_day(&self, date: &'a Column, free: &[&'a Column]) -> Result<Vec<&'a Column>> {
        // `1.3.24` would pass for a time of day too.
        let is_date = |c: &Column| {
            c.index == date.index
                || c.kind == Kind::Text
                    && c.words.contains("date")
                    && self.holds_dates(c).unwrap_or(false)
        };
        let others: Vec<_> = free.iter().copied().filter(|column| !is_date(column)).collect();
        let clock = self.clock_parts(&others)?;
        if clock.is_empty() {
            return Ok(vec![date]);
        }
        let reader = self.time_from(&[date])?.reader;
        let lanes = reader.read(std::slice::from_ref(self.sample.cells(date)))?;
        let ticks: &[i64] = lanes[0].typed_data();
        let is_midnight = |ticks: &i64| ticks % (DAY_SECONDS * reader.per_second) == 0;
        // With one row a day, a time such as that of sunrise is a value.
        let repeats = distinct(ticks) < ticks.len();
        let is_split = share(ticks, is_midnight) >= MOST && (repeats || clock[0].words == "time");
        Ok(std::iter::once(date).chain(clock.into_iter().filter(|_| is_split)).collect())
    }
}
