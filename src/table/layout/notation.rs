//! How a time column is written, and so how to read it.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;

use super::Table;
use super::columns::{Column, listed_names, quoted};
use super::sample::share;
use crate::series::Zone;
use crate::table::TimeUnit;
use crate::table::columns::cells::{self, Kind, ticks_per_second};
use crate::table::columns::{Addition, MICROS, Notation, Projection, TimeReader, Zoning, unnest};
use crate::table::dates::{self, DateFormat, Day, NANOS, OrderEvidence, Written};
use crate::{Error, Result};

/// The years 2001 to 2100, in seconds since 1970.
const EPOCH_SECONDS: std::ops::Range<f64> = 978_307_200.0..4_133_980_800.0;

/// The share of cells that must agree; the rest may be strays.
pub(super) const MOST: f64 = 0.9;

/// The columns that give each row's time.
#[derive(Clone, Debug)]
pub(in crate::table) struct Time {
    pub columns: Vec<usize>,
    pub reader: TimeReader,
    /// Whether a cell can fail to be a time.
    pub may_be_unreadable: bool,
    /// For a column of numbers, the `--time-unit` that gives this reading.
    pub unit: Option<TimeUnit>,
}

/// The unit in which most of `numbers` fall in this century.
pub(super) fn epoch_unit(numbers: &[f64]) -> Option<TimeUnit> {
    TimeUnit::EPOCHS.into_iter().find(|unit| {
        let per_second = unit.per_second().unwrap_or(1) as f64;
        share(numbers, |ticks| EPOCH_SECONDS.contains(&(ticks / per_second))) >= MOST
    })
}

/// Whether `numbers` are dates such as `20240301`, or months such as `202403`.
pub(super) fn are_digit_dates(numbers: &[f64]) -> bool {
    let Some(&typical) = numbers.get(numbers.len() / 2).filter(|n| **n >= 1e5) else {
        return false;
    };
    let year_place = 10_f64.powi(typical.log10() as i32 - 3);
    let year = |number: f64| (number / year_place) as i64;
    let is_date =
        |number: f64| number.fract() == 0.0 && dates::read_digits(number as i64).is_some();
    // A count from 200001 to 200012 is not a year of months.
    let is_count = typical < 1e6 && numbers.iter().all(|&number| year(number) == year(typical));
    // `0` and `99991231` stand for no date in many exports.
    let mut filled = numbers.iter().filter(|&&number| number > 0.0);
    filled.all(|&number| is_date(number))
        && share(numbers, |&number| (1700..=2200).contains(&year(number))) >= MOST
        && !is_count
}

impl Table<'_> {
    /// How to read the time from `columns`: a whole time, or a date or year and what is added to it.
    pub(super) fn time_from(&self, columns: &[&Column]) -> Result<Time> {
        let mut columns = columns.to_vec();
        let leads = |c: &&Column| c.addition().is_none() && !self.is_time_of_day(c);
        let first = columns.remove(columns.iter().position(leads).unwrap_or(0));
        let additions = columns.iter().map(|column| match self.is_time_of_day(column) {
            true => Some(Addition::TimeOfDay),
            false => column.addition(),
        });
        let additions: Option<Vec<_>> = additions.collect();
        let needs_year = additions.iter().flatten().any(|addition| *addition <= Addition::Day);
        let mut time = match needs_year {
            true => Time::new(first, Notation::Year, 1, Zoning::Naive),
            false => self.whole_time(first)?,
        };
        if columns.is_empty() {
            return Ok(time);
        }
        let adds_up = time.reader.notation != Notation::Numbers && (!needs_year || first.is_year());
        time.reader.additions = additions.filter(|_| adds_up).ok_or_else(|| {
            Error::usage(format!(
                "`{}` and {} do not make one time; --time takes one column, a date and a time of \
                 day, or columns named year, month, day, hour, minute and second",
                first.name(),
                listed_names(columns.iter().copied())
            ))
        })?;
        time.columns.extend(columns.iter().map(|column| column.index));
        time.reader.per_second = time.reader.per_second.max(MICROS);
        time.may_be_unreadable = true;
        Ok(time)
    }

    fn whole_time(&self, column: &Column) -> Result<Time> {
        let ticks = |unit, zoning| {
            let per_second = ticks_per_second(unit);
            Time::new(column, Notation::Ticks(per_second), per_second, zoning)
        };
        let format = self.options.date_format.as_deref().map(DateFormat::parse).transpose()?;
        let has_pattern = matches!(format, Some(DateFormat::Pattern(_)));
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
                    column.field.data_type()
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

    fn number_time(&self, column: &Column) -> Result<Time> {
        let numbers = self.sample.numbers(column)?;
        if self.options.time_unit.is_none() && are_digit_dates(&numbers) {
            return Ok(Time::new(column, Notation::Digits, 1, Zoning::Naive));
        }
        let unit = self.options.time_unit.or_else(|| epoch_unit(&numbers));
        let utc = Zoning::Zoned(Zone::UTC);
        let time = match unit.and_then(TimeUnit::per_second) {
            None => Time::new(column, Notation::Numbers, 1, Zoning::Naive),
            Some(own) if column.kind == Kind::Integer => {
                Time::new(column, Notation::Ticks(own), own, utc)
            }
            Some(own) => Time::new(column, Notation::FractionalTicks(own), own.max(MICROS), utc),
        };
        Ok(Time { unit: Some(unit.unwrap_or(TimeUnit::Plain)), ..time })
    }

    fn text_time(&self, column: &Column, given: Option<DateFormat>) -> Result<Time> {
        let texts = self.sample.texts(column)?;
        let format = given.clone().unwrap_or(DateFormat::Usual(None));
        let written: Vec<Written> = texts.iter().filter_map(|text| format.read(text)).collect();
        if 2 * written.len() < texts.len() {
            let example = texts.iter().find(|text| format.read(text).is_none());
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
        let format = match given {
            None if written.iter().any(|cell| matches!(cell.day, Day::Open(_))) => {
                let order = self.order_evidence(column)?.settle();
                let context = |error: Error| error.context(format!("column `{}`", column.name()));
                DateFormat::Usual(order.map_err(context)?)
            }
            _ => format,
        };
        let mut offsets = written.iter().filter_map(|cell| cell.offset).peekable();
        let zoning = match offsets.peek() {
            None => Zoning::Naive,
            Some(_) => Zoning::Offsets { bare_is_utc: offsets.all(|offset| offset == 0) },
        };
        let has_nanos = written.iter().any(|cell| cell.nanos % (NANOS / MICROS) != 0);
        Ok(Time::new(
            column,
            Notation::Text(format),
            if has_nanos { NANOS } else { MICROS },
            zoning,
        ))
    }

    /// Reads the sample, and then as much of the column as it takes to settle the order.
    fn order_evidence(&self, column: &Column) -> Result<OrderEvidence> {
        let mut evidence = OrderEvidence::default();
        let mut is_settled_by = |cells: &ArrayRef| -> Result<bool> {
            let (cells, mut last) = (cells::text(cells)?, "");
            for text in cells.iter().flatten() {
                if std::mem::replace(&mut last, text) != text
                    && let Some(Written { day: Day::Open(date), .. }) = dates::read(text)
                {
                    evidence.observe(date, text);
                }
            }
            Ok(evidence.is_enough())
        };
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
        Ok(evidence)
    }
}

impl Time {
    fn new(column: &Column, notation: Notation, per_second: i64, zoning: Zoning) -> Self {
        let is_copied = matches!(notation, Notation::Ticks(_) | Notation::Numbers);
        Self {
            columns: vec![column.index],
            reader: TimeReader { notation, additions: Vec::new(), per_second, zoning },
            may_be_unreadable: !is_copied || column.kind == Kind::Text,
            unit: None,
        }
    }

    pub(super) fn date_format(&self) -> Option<String> {
        match &self.reader.notation {
            Notation::Text(format) => format.flag(),
            _ => None,
        }
    }
}
