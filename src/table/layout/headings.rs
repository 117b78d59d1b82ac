//! Headings that are times: dates, months, times of day, or one word with a number.

use std::collections::HashMap;

use super::columns::Column;
use super::notation::MOST;
use super::sample::share;
use crate::table::columns::cells::Kind;
use crate::table::dates::{self, DAY_SECONDS, DateFormat, Day, NANOS, are_digit_dates};

/// The years that a bare number is taken for.
const YEARS: std::ops::RangeInclusive<i64> = 1700..=2200;

/// More columns of text than this, at the start of a family, hold its cells.
const MOST_LABELS: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Family {
    Dates,
    Years,
    Months,
    /// Numbered in seconds since midnight.
    Clock,
    /// Such as `d_1`, with the word in lower case.
    Numbered(String),
}

/// The columns whose headings are of one family.
pub(super) struct Headings {
    pub family: Family,
    pub columns: Vec<usize>,
    pub numbers: Vec<i64>,
    /// For dates, the part of each heading that is one.
    pub texts: Vec<String>,
}

impl Headings {
    /// The largest family among `columns`, if it outnumbers the other columns of numbers.
    pub(super) fn of(columns: &[&Column], format: &DateFormat) -> Option<Self> {
        let mut families: HashMap<Family, Self> = HashMap::new();
        for column in columns.iter().filter(|column| may_hold_cells(column)) {
            let Some((family, number, text)) = read(column.name(), format) else { continue };
            let empty = |family: &Family| Self {
                family: family.clone(),
                columns: vec![],
                numbers: vec![],
                texts: vec![],
            };
            let found = families.entry(family).or_insert_with_key(empty);
            found.columns.push(column.index);
            found.numbers.push(number);
            found.texts.push(text.to_owned());
        }
        let mut found =
            families.into_values().max_by_key(|found| (found.columns.len(), found.columns[0]))?;
        // The label may be numbered with the cells, as `V1` before `V2`.
        let is_text = |index: &&usize| {
            columns.iter().any(|c| {
                c.index == **index && c.kind == Kind::Text && c.marked("not_numeric").is_none()
            })
        };
        let labels = found.columns.iter().take(MOST_LABELS + 1).take_while(is_text).count();
        if matches!(found.family, Family::Numbered(_))
            && labels <= MOST_LABELS.min(found.columns.len() - 1)
        {
            found.columns.drain(..labels);
            found.numbers.drain(..labels);
            found.texts.drain(..labels);
        }
        if found.family == Family::Months {
            found.complete_months(columns);
        }
        let is_other =
            |c: &&&Column| c.kind == Kind::Float && found.columns.binary_search(&c.index).is_err();
        if columns.iter().filter(is_other).count() >= found.columns.len() {
            return None;
        }
        match found.family {
            Family::Numbered(_) if found.numbers.iter().all(|n| YEARS.contains(n)) => {
                found.family = Family::Years
            }
            Family::Numbered(_) if found.are_dates() => found.family = Family::Dates,
            // A day may end at midnight, or start in the morning.
            Family::Clock => {
                let first = found.numbers[0];
                let later = found.numbers[1..].iter_mut().filter(|seconds| **seconds <= first);
                later.for_each(|seconds| *seconds += DAY_SECONDS);
            }
            _ => {}
        }
        Some(found)
    }

    /// Other languages spell only some months as English does. The rest are known by their places.
    fn complete_months(&mut self, columns: &[&Column]) {
        const INITIALS: [&str; 12] =
            ["jeg", "f", "m", "a", "m", "jg", "jl", "a", "s", "o", "n", "d"];
        let Some(january) = (self.columns[0] + 1).checked_sub(self.numbers[0] as usize) else {
            return;
        };
        let year = january..january + 12;
        let is_month = |(index, initials): (usize, &str)| {
            columns.iter().any(|column| {
                column.index == index
                    && may_hold_cells(column)
                    && column.name().to_lowercase().starts_with(|c| initials.contains(c))
            })
        };
        let is_in_place = |(&index, &month): (&usize, &i64)| index + 1 == january + month as usize;
        if self.columns.iter().zip(&self.numbers).all(is_in_place)
            && year.clone().zip(INITIALS).all(is_month)
        {
            (self.columns, self.numbers) = (year.collect(), (1..=12).collect());
            self.texts = vec![String::new(); 12];
        }
    }

    fn are_dates(&self) -> bool {
        are_digit_dates(&self.numbers.iter().map(|&number| number as f64).collect::<Vec<_>>())
            || self.texts.iter().all(|text| dates::read_week_code(text).is_some())
    }

    /// The first and last of the numbers, if they count up by one.
    pub(super) fn run(&self) -> Option<(i64, i64)> {
        let counts_up = self.numbers.windows(2).all(|pair| pair[1] == pair[0] + 1);
        counts_up.then(|| (self.numbers[0], self.numbers[self.numbers.len() - 1]))
    }
}

pub(super) fn are_years(numbers: &[f64]) -> bool {
    share(numbers, |&year| YEARS.contains(&(year as i64))) >= MOST
}

pub(super) fn may_hold_cells(column: &Column) -> bool {
    matches!(column.kind, Kind::Integer | Kind::Float | Kind::Boolean | Kind::Text | Kind::Empty)
        && !column.is_list()
        && !column.is_from_path()
        && !column.is_index()
}

fn read<'a>(name: &'a str, format: &DateFormat) -> Option<(Family, i64, &'a str)> {
    // A code may follow in brackets, as in `1960 [YR1960]`.
    let name = name.split(" [").next()?.trim();
    // So may the mark of a footnote, as in `2023*` or `2023 (p)`.
    let is_mark = |rest: &str| rest.len() <= 3 && rest.ends_with(')');
    let name = name.split_once('(').filter(|(_, rest)| is_mark(rest)).map_or(name, |parts| parts.0);
    let name = name.trim_end_matches(['*', '†', ' ']);
    if let Some(month) = dates::month_named(name.trim_end_matches('.')) {
        return Some((Family::Months, month, ""));
    }
    // R puts an X before a heading that starts with a digit.
    let rest = name.trim_start_matches(|c: char| !c.is_ascii_digit());
    let has_pattern = matches!(format, DateFormat::Pattern(_));
    if let Ok(number) = rest.trim_end_matches(".0").trim_end_matches('h').parse::<u64>()
        && !has_pattern
    {
        let word = name[..name.len() - rest.len()].trim_matches(|c: char| !c.is_alphabetic());
        if dates::month_named(word).is_none() {
            return Some((Family::Numbered(word.to_lowercase()), number.try_into().ok()?, rest));
        }
    }
    // An interval, as in `00:00-00:30`, goes by its start.
    let start = rest.split(['-', '–']).next()?;
    let hour = start.trim_end_matches(|c: char| !c.is_ascii_digit());
    let is_twelve_hour = !hour.contains(':') && start.trim_end().ends_with(['m', 'M']);
    let start =
        if is_twelve_hour { &start.replacen(hour, &format!("{hour}:00"), 1) } else { start };
    if let Some(written) = dates::read(start).filter(|written| written.day == Day::Absent) {
        return Some((Family::Clock, written.nanos / NANOS, ""));
    }
    let is_date = |text: &&str| match format.read(text).map(|written| written.day) {
        Some(Day::Open(date)) => dates::is_possible(date),
        day => matches!(day, Some(Day::Known(_))),
    };
    [name, rest].into_iter().find(is_date).map(|text| (Family::Dates, 0, text))
}
