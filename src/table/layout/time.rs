//! Which columns hold the time.

use std::cmp::Reverse;

use super::Table;
use super::columns::{Column, Hint};
use super::notation::{MOST, are_digit_dates, epoch_unit};
use super::sample::{distinct, share};
use crate::Result;
use crate::table::dates::{self, DAY_SECONDS, DateFormat, Day};
use crate::table::decode::cells::Kind;
use crate::table::decode::{Addition, calendar_numbers};

/// Reasons to take a column as the time, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    /// Dates, or rising numbers, with a name such as `ds` or `timestamp`.
    Named,
    Dates,
    /// Numbers in no order, with such a name.
    NamedNumbers,
    /// Numbers that rise, with a name such as `year` or `step`, or that read as an epoch.
    Rising,
    TimeOfDay,
    /// Text with such a name that cannot be read: an error is better than ignoring it.
    NamedText,
    /// Evenly rising numbers with no name.
    Unnamed,
}

impl<'a> Table<'a> {
    /// The columns among `free` that give the time; none if the order of the rows must do.
    pub(super) fn find_time(&self, free: &[&'a Column]) -> Result<Vec<&'a Column>> {
        let free: Vec<_> = free.iter().copied().filter(|column| self.sample.has(column)).collect();
        let mut claims = Vec::new();
        for &column in &free {
            claims.extend(self.claim(column)?.map(|claim| (claim, column)));
        }
        let best = claims.iter().map(|(claim, _)| *claim).min();
        if best.is_none_or(|best| best >= Claim::NamedNumbers)
            && let Some(year) = free.iter().find(|column| column.is_year())
            && let parts @ [_, _, ..] = &self.calendar_parts(year, &free)?[..]
        {
            return Ok(parts.to_vec());
        }
        claims.retain(|(claim, _)| Some(*claim) == best);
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

    fn claim(&self, column: &Column) -> Result<Option<Claim>> {
        let hint = column.time_hint();
        let dates = if hint == Hint::Strong { Claim::Named } else { Claim::Dates };
        if self.holds_dates(column)? {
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
        let others = self.columns.iter().filter(|other| other.index != column.index);
        if !self.options.events && !others.clone().any(|other| self.may_be_value(other)) {
            return Ok(None);
        }
        let numbers = self.sample.numbers(column)?;
        let steps: Vec<f64> = numbers.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let moves = || steps.iter().filter(|step| **step != 0.0);
        let rises = share(moves(), |step| *step > 0.0) >= MOST;
        let is_clock = epoch_unit(&numbers).is_some() || are_digit_dates(&numbers);
        let is_unique = distinct(numbers.iter().map(|number| number.to_bits())) == numbers.len();
        let has_ids = self.options.id.as_ref().map_or_else(
            || others.clone().any(|c| c.kind == Kind::Text || c.id_hint() != Hint::None),
            |ids| !ids.is_empty(),
        );
        // `month` and `hour` rise too, but go round and round.
        let goes_round = !is_unique && (!has_ids || column.addition().is_some_and(|_| !is_clock));
        let is_even = steps.first().is_some_and(|&first| {
            first > 0.0 && share(&steps, |step| (step / first - 1.0).abs() < 0.01) >= MOST
        });
        let is_nameless = column.is_index() || column.words == "column_1" || column.words == "x";
        // Row labels are a time only where they show that rows were dropped.
        let counts_rows = column.is_index() && steps.iter().all(|step| *step == 1.0);
        let has_gaps = column.is_index() && share(&steps, |step| *step == 1.0) > 0.5;
        Ok(match hint {
            Hint::Strong if rises || is_clock => Some(Claim::Named),
            Hint::Strong => Some(Claim::NamedNumbers),
            _ if column.is_from_path() || column.id_hint() != Hint::None => None,
            Hint::Weak if is_clock || (rises && !goes_round) => Some(Claim::Rising),
            // A counter of bytes passes through the same range, but is seldom the first column.
            _ if is_clock && rises && (column.index == 0 || is_even) => Some(Claim::Rising),
            _ if self.options.events && !others.clone().any(|other| self.may_be_value(other)) => {
                Some(Claim::Unnamed).filter(|_| !column.is_index())
            }
            _ if is_nameless && is_unique && rises && (is_even || has_gaps) && !counts_rows => {
                Some(Claim::Unnamed)
            }
            _ => None,
        })
    }

    pub(super) fn holds_dates(&self, column: &Column) -> Result<bool> {
        let format = self.options.date_format.as_deref().map(DateFormat::parse).transpose()?;
        let format = format.unwrap_or(DateFormat::Usual(None));
        let has_pattern = matches!(format, DateFormat::Pattern(_));
        let is_date = |text: String| match format.read(&text).map(|written| written.day) {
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
        if share(self.sample.numbers(year)?, |year| (1000.0..3000.0).contains(&year)) < MOST {
            return Ok(parts);
        }
        parts.extend(self.parts_from(&[Addition::Month, Addition::Day], free)?);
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
        let clock = self.clock_parts(free)?;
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
