//! How a time column is written, and so how to read it.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

use super::Table;
use super::columns::{Column, listed_names, quoted};
use super::headings::are_years;
use super::sample::share;
use crate::series::Zone;
use crate::table::TimeUnit;
use crate::table::columns::cells::{self, Kind, ticks_per_second};
use crate::table::columns::{
    Addition, MICROS, Notation, Projection, TimeReader, Zoning, calendar_numbers, unnest,
};
use crate::table::dates::{self, DateFormat, Day, NANOS, OrderEvidence, Weeks, Written};
use crate::{Error, Result};

/// The share of cells that must agree; the rest may be strays.
pub(super) const MOST: f64 = 0.9;

/// The columns that give each row's time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::table) struct Time {
    pub columns: Vec<usize>,
    pub reader: TimeReader,
    /// Whether a cell can fail to be a time.
    pub may_be_unreadable: bool,
    /// For a column of numbers, the `--time-unit` that gives this reading.
    #[serde(skip)]
    pub unit: Option<TimeUnit>,
    /// Whether the times are given back as dates, where that was settled for several shares.
    pub are_dates: Option<bool>,
    /// Whether the first column was seen to hold a time other than midnight.
    pub has_time_of_day: bool,
    /// Whether every date so far reads the same with the month first, so that later ones may not.
    #[serde(skip)]
    pub may_be_month_first: bool,
}

impl Table<'_> {
    /// How to read the time from `columns`: a whole time, or a date or year and what is added to it.
    pub(super) fn time_from(&self, columns: &[&Column]) -> Result<Time> {
        let mut columns = columns.to_vec();
        let leads = |c: &&Column| c.addition().is_none() && !self.is_time_of_day(c);
        let first = columns.remove(columns.iter().position(leads).unwrap_or(0));
        let mut before = None;
        let mut additions = Vec::new();
        for column in &columns {
            before = match self.is_time_of_day(column) {
                true => Some(Addition::TimeOfDay),
                false => column
                    .addition()
                    .map_or_else(|| self.part_after(first, before, column), |own| Ok(Some(own)))?,
            };
            additions.push(before);
        }
        let additions: Option<Vec<_>> = additions.into_iter().collect();
        let needs_year = additions.iter().flatten().any(|addition| *addition <= Addition::Day);
        let mut time = match needs_year {
            true => Time::new(first, Notation::Year, 1, Zoning::Naive),
            false => self.whole_time(first)?,
        };
        if columns.is_empty() {
            time.has_time_of_day = self.has_time_of_day(first, &time.reader);
            return Ok(time);
        }
        let is_clash = |all: &&Vec<Addition>| {
            all.contains(&Addition::Week)
                && (all.contains(&Addition::Month) || all.contains(&Addition::Day))
        };
        let adds_up = time.reader.notation != Notation::Numbers
            && (!needs_year || self.holds_years(first)?)
            && additions.as_ref().filter(is_clash).is_none();
        time.reader.additions = additions.filter(|_| adds_up).ok_or_else(|| {
            Error::usage(format!(
                "`{}` and {} do not make one time; --time takes one column, a date and a time of \
                 day, a year and a week, or a year, month, day, hour, minute and second",
                first.name(),
                listed_names(columns.iter().copied())
            ))
        })?;
        if let Some(place) = time.reader.additions.iter().position(|part| *part == Addition::Week) {
            let years = cells::numbers(self.sample.cells(first))?;
            let weeks = calendar_numbers(self.sample.cells(columns[place]))?;
            time.reader.weeks = Weeks::of(
                years
                    .iter()
                    .zip(weeks.iter())
                    .filter(|(_, week)| week.is_finite())
                    .map(|(&y, &w)| (y as i64, w as i64)),
            );
        }
        time.columns.extend(columns.iter().map(|column| column.index));
        time.reader.per_second = time.reader.per_second.max(MICROS);
        time.may_be_unreadable = true;
        Ok(time)
    }

    fn has_time_of_day(&self, column: &Column, reader: &TimeReader) -> bool {
        let is_timed = |&ticks: &i64| {
            let is_known = ticks != crate::series::NO_TIME && ticks != cells::UNREADABLE as i64;
            is_known && ticks % (crate::table::dates::DAY_SECONDS * reader.per_second) != 0
        };
        let read = || reader.read(std::slice::from_ref(self.sample.cells(column)));
        reader.notation != Notation::Numbers
            && read().is_ok_and(|lanes| lanes[0].typed_data().iter().any(is_timed))
    }

    pub(super) fn holds_years(&self, column: &Column) -> Result<bool> {
        Ok(column.is_year() || column.kind.is_number() && are_years(&self.sample.numbers(column)?))
    }

    /// The part of a time that a column is by its place, where its name does not say.
    fn part_after(
        &self,
        first: &Column,
        before: Option<Addition>,
        column: &Column,
    ) -> Result<Option<Addition>> {
        let (part, range) = match before {
            _ if self.holds_month_names(column)? => return Ok(Some(Addition::Month)),
            _ if !column.kind.is_number() => return Ok(None),
            None if !self.holds_years(first)? => (Addition::Hour, 23.0..=25.0),
            None if self.sample.numbers(column)?.contains(&52.0) => (Addition::Week, 52.0..=53.0),
            None => (Addition::Month, 1.0..=12.0),
            Some(Addition::Month) => (Addition::Day, 1.0..=31.0),
            Some(Addition::Day) => (Addition::Hour, 0.0..=24.0),
            Some(Addition::Hour) => (Addition::Minute, 0.0..=59.0),
            Some(Addition::Minute) => (Addition::Second, 0.0..=60.0),
            Some(_) => return Ok(None),
        };
        let highest = self.sample.numbers(column)?.into_iter().fold(f64::NAN, f64::max);
        Ok(range.contains(&highest).then_some(part))
    }

    pub(super) fn holds_month_names(&self, column: &Column) -> Result<bool> {
        Ok(column.kind == Kind::Text
            && share(self.sample.texts(column)?, |text| dates::month_named(&text).is_some())
                >= MOST)
    }

    fn whole_time(&self, column: &Column) -> Result<Time> {
        let ticks = |unit, zoning| {
            let per_second = ticks_per_second(unit);
            Time::new(column, Notation::Ticks(per_second), per_second, zoning)
        };
        let format = self.options.date_format.as_deref().map(DateFormat::parse).transpose()?;
        let has_pattern = matches!(format, Some(DateFormat::Pattern(_)));
        if let Some(weeks) = self.week_codes(column)? {
            let mut time = Time::new(column, Notation::WeekCodes, 1, Zoning::Naive);
            time.reader.weeks = weeks;
            return Ok(time);
        }
        Ok(match *self.sample.cells(column).data_type() {
            DataType::Timestamp(unit, Some(ref zone)) => {
                let zone = Zone::parse(zone)
                    .map_err(|error| Error::data(format!("column `{}`: {error}", column.name())))?;
                ticks(unit, Zoning::Zoned(zone))
            }
            DataType::Timestamp(unit, None)
            | DataType::Time32(unit)
            | DataType::Time64(unit)
            | DataType::Duration(unit) => ticks(unit, Zoning::Naive),
            DataType::Date64 => ticks(arrow::datatypes::TimeUnit::Millisecond, Zoning::Naive),
            DataType::Date32 => Time::new(column, Notation::Days, 1, Zoning::Naive),
            _ if has_pattern => self.text_time(column, format)?,
            _ if column.kind.is_number() || self.is_number_text(column)? => {
                self.number_time(column)?
            }
            _ if column.kind == Kind::Text => self.text_time(column, format)?,
            _ if column.kind == Kind::Empty => {
                return Err(Error::data(format!("the time column `{}` is empty", column.name())));
            }
            _ => {
                return Err(Error::usage(format!(
                    "column `{}` holds {}, which cannot be a time; name another with --time, or \
                     use --no-time",
                    column.name(),
                    column.held()
                )));
            }
        })
    }

    pub(super) fn is_number_text(&self, column: &Column) -> Result<bool> {
        Ok(column.kind == Kind::Text
            && share(self.sample.texts(column)?, |text| text.parse::<f64>().is_ok()) >= MOST)
    }

    pub(super) fn is_time_of_day(&self, column: &Column) -> bool {
        let is_clock = |text: String| {
            let with_colons = text.replacen('.', ":", 2 * usize::from(!text.contains(':')));
            text.parse::<f64>().is_err()
                && dates::read(&with_colons).is_some_and(|written| written.day == Day::Absent)
        };
        match column.kind {
            Kind::TimeOfDay | Kind::Duration => true,
            Kind::Text => share(self.sample.texts(column).unwrap_or_default(), is_clock) >= MOST,
            _ => false,
        }
    }

    fn text_time(&self, column: &Column, given: Option<DateFormat>) -> Result<Time> {
        let texts = self.sample.texts(column)?;
        let format = given.clone().unwrap_or(DateFormat::Usual(None));
        let zone = self.options.tz.as_deref().map(Zone::parse).transpose()?;
        let zone =
            zone.filter(|_| texts.iter().any(|text| format.without_abbreviation(text).is_some()));
        let read = |text: &String| format.read_in(text, zone.as_ref());
        let written: Vec<Written> = texts.iter().filter_map(read).collect();
        let example = texts.iter().find(|text| read(text).is_none());
        if let Some((name, _)) = example.and_then(|text| format.without_abbreviation(text))
            && (written.len() as f64) < MOST * texts.len() as f64
        {
            return Err(Error::usage(format!(
                "`{name}` in column `{}` may stand for several zones; name one that uses it with \
                 --tz, as America/Chicago uses CST and Asia/Kolkata IST",
                column.name()
            )));
        }
        if 2 * written.len() < texts.len() {
            let (name, example) = (column.name(), quoted(example.map_or("", String::as_str)));
            return Err(Error::usage(match format {
                DateFormat::Pattern(pattern) => {
                    format!("{example} in column `{name}` does not match --date-format {pattern:?}")
                }
                DateFormat::Usual(_) => format!(
                    "cannot read {example} in column `{name}` as a time; give its pattern with \
                     --date-format, name another column with --time, or use --no-time"
                ),
            }));
        }
        let mut may_be_month_first = false;
        let format = match given {
            None if written.iter().any(|cell| matches!(cell.day, Day::Open(_))) => {
                let evidence = self.order_evidence(column, zone.as_ref())?;
                may_be_month_first = evidence.is_symmetric();
                let context = |error: Error| error.context(format!("column `{}`", column.name()));
                DateFormat::Usual(evidence.settle().map_err(context)?)
            }
            _ => format,
        };
        let mut offsets = written.iter().filter_map(|cell| cell.offset).peekable();
        let zoning = match offsets.peek() {
            None => Zoning::Naive,
            Some(_) => Zoning::Offsets { bare_is_utc: offsets.all(|offset| offset == 0) },
        };
        let has_nanos = written.iter().any(|cell| cell.nanos % (NANOS / MICROS) != 0);
        let per_second = if has_nanos { NANOS } else { MICROS };
        let mut time = Time::new(column, Notation::Text(format), per_second, zoning);
        (time.reader.abbreviations, time.may_be_month_first) = (zone, may_be_month_first);
        Ok(time)
    }

    /// Reads the sample, and then as much of the column as it takes to settle the order.
    fn order_evidence(&self, column: &Column, zone: Option<&Zone>) -> Result<OrderEvidence> {
        let mut evidence = OrderEvidence::default();
        self.read_until(column, |cells| {
            let (cells, mut last) = (cells::text(cells)?, "");
            for text in cells.iter().flatten() {
                if std::mem::replace(&mut last, text) != text
                    && let Some(Written { day: Day::Open(date), .. }) =
                        DateFormat::Usual(None).read_in(text, zone)
                {
                    evidence.observe(date, text);
                }
            }
            Ok(evidence.is_enough())
        })?;
        Ok(evidence)
    }

    /// Shows the sample of a column, and then its batches, until they settle a question.
    pub(super) fn read_until(
        &self,
        column: &Column,
        mut is_settled_by: impl FnMut(&ArrayRef) -> Result<bool>,
    ) -> Result<()> {
        if !is_settled_by(self.sample.cells(column))? && !self.sample.is_whole {
            let projection = Projection::new([column.index]);
            'column: for part in 0..self.source.parts() {
                for batch in projection.read(self.source, part)? {
                    self.options.check_cancelled()?;
                    let mut cells = projection.columns(&batch?);
                    if column.is_list() {
                        cells = unnest(&cells)?.columns;
                    }
                    if is_settled_by(&cells[0])? {
                        break 'column;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Time {
    pub(super) fn new(
        column: &Column,
        notation: Notation,
        per_second: i64,
        zoning: Zoning,
    ) -> Self {
        let is_copied = matches!(notation, Notation::Ticks(_) | Notation::Numbers);
        Self {
            columns: vec![column.index],
            reader: TimeReader {
                notation,
                additions: Vec::new(),
                per_second,
                zoning,
                abbreviations: None,
                weeks: Weeks::Iso,
                origin: 0,
            },
            may_be_unreadable: !is_copied || column.kind == Kind::Text,
            unit: None,
            are_dates: None,
            has_time_of_day: false,
            may_be_month_first: false,
        }
    }

    pub(super) fn date_format(&self) -> Option<String> {
        match &self.reader.notation {
            Notation::Text(format) => format.flag(),
            _ => None,
        }
    }
}
