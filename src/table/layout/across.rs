//! Whether time runs across the columns, and which other columns complete it.
//!
//! Headings that are whole times make a series of each row. Those that are parts of a time, such as
//! months or hours, are joined to the year or the date that the row gives.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};

use super::candidate::SHORTEST_SERIES;
use super::columns::{Column, Hint, resolve};
use super::headings::{Family, Headings, are_years, may_hold_cells};
use super::notation::MOST;
use super::sample::{Sample, distinct, share};
use super::{Roles, Table};
use crate::table::columns::cells::Kind;
use crate::table::columns::{Addition, Notation};
use crate::table::dates::{self, DAY_SECONDS, DateFormat};
use crate::table::flatten::Flattened;
use crate::table::{ScanOptions, Source};
use crate::{Error, Result};

/// Fewer headings than this are no time axis, unless the user says so.
const FEWEST_HEADINGS: usize = 3;
/// As many numbers with no word for time before them may be steps.
const FEWEST_BARE_STEPS: usize = 24;

const STEP_WORDS: &str = "d day t time step w wk week m month q quarter h hour y year period";
/// What programs call columns that were given no names.
const BARE_WORDS: &str = " v x f column col";
const SLOT_WORDS: &str = " x h hr he hh hour stunde hora p period sp slot interval";

/// The columns that hold a time's cells, and the times that they stand for.
pub(in crate::table) struct Across {
    /// In ascending order.
    pub columns: Vec<usize>,
    /// One for each of those columns, and the name of a column of them.
    pub times: ArrayRef,
    pub name: &'static str,
    /// The columns that give the rest of the time, and which part each is if its name may not say.
    pub keys: Vec<(usize, Option<&'static str>)>,
    /// If nothing else tells the rows apart: a data frame's row labels, or else their numbers.
    pub index: Option<usize>,
    pub numbers_rows: bool,
}

impl Across {
    pub(in crate::table) fn find(
        source: &dyn Source,
        options: &ScanOptions,
    ) -> Result<Option<Self>> {
        let is_forced = options.across == Some(true);
        if options.across == Some(false) || options.events && !is_forced {
            return Ok(None);
        }
        let own_columns = source.schema().fields().len();
        let source = &Flattened::new(source);
        let columns = &Column::all(&source.schema());
        let named = |names: &Option<Vec<String>>| resolve(columns, names.as_ref()?, "").ok();
        if !is_forced && (named(&options.time).is_some() || named(&options.value).is_some()) {
            return Ok(None);
        }
        let ids = named(&options.id).unwrap_or_default();
        let mut free: Vec<_> = columns[..own_columns].iter().collect();
        free.retain(|column| ids.iter().all(|id| id.index != column.index));
        let format = options.date_format.as_deref().map(DateFormat::parse).transpose()?;
        let mut headings = match Headings::of(&free, &format.unwrap_or(DateFormat::Usual(None))) {
            Some(found) if is_forced || found.may_be_times() => found,
            _ if is_forced => in_order(&free)?,
            _ => return Ok(None),
        };

        // With no header, a year before its twelve months is numbered as they are.
        if headings.run() == Some((1, 13)) && columns[0].name() == "column_1" {
            let first = options.install(|| Sample::take(source, &[&columns[0]]))??;
            if are_years(&first.numbers(&columns[0])?) {
                headings.columns.remove(0);
                headings.numbers.remove(0);
            }
        }
        let is_kept = |column: &&Column| headings.columns.binary_search(&column.index).is_err();
        let cells = columns.iter().filter(|column| !is_kept(column)).collect();
        let roles = Roles { ids: None, time: None, values: Some(cells) };
        let mut sampled = roles.to_sample(columns);
        sampled.retain(is_kept);
        options.install(|| {
            let sample = Sample::take(source, &sampled)?;
            let table =
                Table { source, options, columns, sample, has_lists: false, needs_values: false };
            sampled.retain(|column| column.index < own_columns && !column.is_list());
            table.across(headings, &sampled)
        })?
    }
}

/// Every column of numbers that is not named as a label, as steps.
fn in_order(free: &[&Column]) -> Result<Headings> {
    let is_cell =
        |c: &&&Column| may_hold_cells(c) && c.kind.is_number() && c.id_hint() == Hint::None;
    let columns: Vec<usize> = free.iter().filter(is_cell).map(|column| column.index).collect();
    if columns.is_empty() {
        return Err(Error::usage("--across needs columns of numbers, and there are none"));
    }
    let numbers = (1..=columns.len() as i64).collect();
    Ok(Headings { family: Family::Numbered("step".into()), columns, numbers, texts: Vec::new() })
}

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

impl Headings {
    /// What the names alone can tell, so that most tables need no look at their rows.
    fn may_be_times(&self) -> bool {
        self.columns.len() >= FEWEST_HEADINGS
            && match &self.family {
                Family::Numbered(word) => {
                    [STEP_WORDS, BARE_WORDS, SLOT_WORDS].iter().any(|words| is_among(word, words))
                        && self.run().is_some()
                }
                _ => true,
            }
    }

    /// The seconds that each of the numbered parts of a day lasts. A day on which the clocks go
    /// back has an hour more.
    fn slot_seconds(&self) -> Option<i64> {
        let (Family::Numbered(word), (first, last)) = (&self.family, self.run()?) else {
            return None;
        };
        let fills_day = |seconds: &i64| {
            [24, 25].map(|hours| hours * 3600 / seconds).contains(&(last - first + 1))
        };
        [3600, 1800, 900, 600, 300]
            .into_iter()
            .find(fills_day)
            .filter(|_| first <= 1 && is_among(word, SLOT_WORDS))
    }

    /// The part of a year that each heading is, or of a month if the rows have one.
    fn calendar_part(&self, has_month: bool) -> Option<&'static str> {
        let word = match &self.family {
            Family::Months => return (!has_month).then_some("month"),
            Family::Numbered(word) => word,
            _ => return None,
        };
        let (part, words) = match self.run()? {
            (1, 31) if has_month => ("day", " x d day"),
            _ if has_month => return None,
            // With no header, the year is the first column.
            (2, 13) => ("month", "column"),
            (1, 4) => ("quarter", "q quarter"),
            (1, 12) => ("month", " x m month"),
            (1, 52 | 53) => ("week", " x w wk week"),
            _ => return None,
        };
        is_among(word, words).then_some(part)
    }
}

impl<'a> Table<'a> {
    /// `kept` are the other columns, as far as they were sampled.
    fn across(&self, headings: Headings, kept: &[&'a Column]) -> Result<Option<Across>> {
        let own = self.find_time(kept, None)?;
        let is_dated = !own.is_empty() && self.are_days(&own)?;
        let (year, month) = (self.year_key(kept)?.filter(|_| !is_dated), self.month_key(kept)?);
        let part = year.and(headings.calendar_part(month.is_some()));
        let numbers = || Arc::new(Int64Array::from(headings.numbers.clone())) as ArrayRef;
        let steps = || {
            Arc::new(Int64Array::from_iter_values(1..=headings.columns.len() as i64)) as ArrayRef
        };
        let date = || own.iter().map(|column| (column.index, None)).collect();
        let (name, times, keys) = match (&headings.family, part, headings.slot_seconds()) {
            (_, Some(_), _) if !headings.numbers.is_sorted() => {
                return Err(Error::usage(
                    "the months across the columns run past December, so the year of each is not \
                     known; put them in the calendar's order, or scan each column with --no-across",
                ));
            }
            (_, Some(part), _) if headings.run() == Some((2, 13)) => match self.options.across {
                Some(true) => (part, steps(), year.into_iter().collect()),
                _ => {
                    return Err(Error::usage(
                        "each row has a year and twelve numbers, and there is no header; give \
                         --across if they are its months, or --no-across if each is a series",
                    ));
                }
            },
            (_, Some(part), _) => (part, numbers(), year.into_iter().chain(month).collect()),
            (Family::Clock, ..) if is_dated => {
                ("time", clock(headings.numbers.iter().copied()), date())
            }
            (_, _, Some(seconds)) if is_dated => (
                "time",
                clock((0..headings.columns.len() as i64).map(|slot| slot * seconds)),
                date(),
            ),
            (Family::Years, ..) if month.is_some() && year.is_none() && !is_dated => {
                let day = kept.iter().find(|column| column.addition() == Some(Addition::Day));
                (
                    "year",
                    numbers(),
                    month.into_iter().chain(day.map(|day| (day.index, None))).collect(),
                )
            }
            _ if !self.is_a_series_a_row(&headings, kept, &own)? => {
                return match headings.family {
                    Family::Months | Family::Clock if own.is_empty() => Err(Error::usage(
                        "the columns are parts of a year or a day, and no other column says which; \
                         give --across if each row is a series, or --no-across if each column is",
                    )),
                    _ => Ok(None),
                };
            }
            (Family::Dates, ..) => {
                ("time", Arc::new(StringArray::from(headings.texts.clone())) as _, Vec::new())
            }
            (Family::Clock, ..) => ("time", clock(headings.numbers.iter().copied()), Vec::new()),
            (Family::Years, ..) => ("year", numbers(), Vec::new()),
            (Family::Months, ..) if headings.numbers.is_sorted() => {
                ("month", numbers(), Vec::new())
            }
            (Family::Months, ..) => ("step", steps(), Vec::new()),
            (Family::Numbered(_), ..) => ("step", numbers(), Vec::new()),
        };
        let is_label = |c: &&Column| {
            c.kind != Kind::Float && !c.is_from_path() && (!c.is_index() || c.kind == Kind::Text)
        };
        let is_nameless = keys.is_empty() && !kept.iter().any(is_label);
        let index =
            kept.iter().find(|column| is_nameless && column.is_index()).map(|column| column.index);
        let numbers_rows = is_nameless && index.is_none();
        Ok(Some(Across { columns: headings.columns, times, name, keys, index, numbers_rows }))
    }

    /// Whether the headings are the only time, where the rows' own would be `own`.
    fn is_a_series_a_row(
        &self,
        headings: &Headings,
        kept: &[&Column],
        own: &[&Column],
    ) -> Result<bool> {
        if self.options.across == Some(true) {
            return Ok(true);
        }
        let mut is_labelled = false;
        for &column in kept.iter().filter(|c| own.iter().all(|time| time.index != c.index)) {
            if (column.kind == Kind::Text || column.id_hint() != Hint::None)
                && !column.is_from_path()
            {
                let labels = self.sample.texts(column)?;
                is_labelled |=
                    2 * distinct(&labels) > labels.len() && self.is_label_text(column, &labels)?;
            }
        }
        // A date further along the row, such as that of its last update, is no time axis.
        let has_own = match own.first() {
            Some(time) if time.is_index() => self.holds_dates(time)?,
            Some(time) => time.index == 0 || time.time_hint() == Hint::Strong || !is_labelled,
            None => false,
        };
        let width = headings.columns.len();
        let rows = (0..self.source.parts()).map(|part| self.source.rows(part)).sum::<Option<u64>>();
        let is_wider = rows.is_some_and(|rows| rows < width as u64);
        Ok(!has_own
            && match &headings.family {
                Family::Dates => true,
                Family::Numbered(word) if is_among(word, STEP_WORDS) => {
                    width >= SHORTEST_SERIES && (is_labelled || is_wider)
                }
                Family::Numbered(_) => width >= FEWEST_BARE_STEPS && is_labelled && own.is_empty(),
                _ => is_labelled || is_wider,
            })
    }

    /// Whether they name the rows, and are neither measurements nor times that could not be read.
    fn is_label_text(&self, column: &Column, labels: &[String]) -> Result<bool> {
        let runs_into_value = |label: &String| {
            label.rsplit_once(':').is_some_and(|(_, last)| last.parse::<f64>().is_ok())
                && label.split(':').any(|piece| dates::read(piece).is_some() && piece.len() >= 8)
        };
        if share(labels, runs_into_value) >= MOST {
            return Err(Error::data(format!(
                "column `{}` holds a name, a date and the first value, as in {}; put the same \
                 delimiter between all the cells",
                column.name(),
                super::quoted(&labels[0])
            )));
        }
        Ok(column.time_hint() == Hint::None && !self.is_measurement_text(column)?)
    }

    /// Whether these time columns give whole days.
    fn are_days(&self, own: &[&Column]) -> Result<bool> {
        if !self.holds_dates(own[0])? && !own[0].kind.is_number() {
            return Ok(false);
        }
        let time = self.time_from(own)?;
        let is_to_the_day = match time.reader.notation {
            Notation::Numbers | Notation::WeekCodes => false,
            Notation::Year => time.reader.additions.contains(&Addition::Day),
            _ => true,
        };
        let moments = self.sampled_moments(&time)?.into_iter().flatten();
        Ok(is_to_the_day
            && share(moments, |ticks| ticks as i64 % (DAY_SECONDS * time.reader.per_second) == 0)
                >= MOST)
    }

    fn year_key(&self, kept: &[&Column]) -> Result<Option<(usize, Option<&'static str>)>> {
        let unnamed = kept.iter().filter(|c| c.kind.is_number() && c.id_hint() == Hint::None);
        for column in kept.iter().filter(|column| column.is_year()).chain(unnamed) {
            let years = self.sample.numbers(column)?;
            // In any language they follow one another, as yearly totals of that size do not.
            let follow = share(years.windows(2), |pair| (pair[1] - pair[0]).abs() <= 1.0) > 0.5;
            if are_years(&years) && (column.is_year() || follow) {
                return Ok(Some((column.index, Some("year"))));
            }
        }
        Ok(None)
    }

    /// The column of months, or else of quarters or weeks.
    fn month_key(&self, kept: &[&Column]) -> Result<Option<(usize, Option<&'static str>)>> {
        for column in kept {
            if column.addition().is_some_and(|part| part < Addition::Day)
                && !self.holds_dates(column)?
            {
                return Ok(Some((column.index, None)));
            } else if self.holds_month_names(column)? {
                return Ok(Some((column.index, Some("month"))));
            }
        }
        Ok(None)
    }
}

fn clock(seconds: impl Iterator<Item = i64>) -> ArrayRef {
    let text = |s: i64| format!("{:02}:{:02}:{:02}", s / 3600, s / 60 % 60, s % 60);
    Arc::new(StringArray::from_iter_values(seconds.map(text)))
}
