//! A column's type, settled from all of its cells, and its cells read as that type.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanBuilder, Float64Builder, Int64Builder, NullArray, StringBuilder,
};
use arrow::datatypes::{DataType, Field};

use super::number::{self, Form};
use crate::files::read::schema::{NOT_NUMERIC, tagged};
use crate::files::words::{counted, excerpt};
use crate::files::{DecimalMark, ReadOptions, Role};
use crate::{Error, Result};

/// Words in up to one cell in this many are taken for failed readings.
const CELLS_PER_STRAY: u64 = 20;
/// A word among integers may be the id of a series once it has the rows to make one.
const SHORTEST_SERIES: u64 = 8;
/// Fractions with their zeros trimmed have fewer than three digits one time in ten. After this many
/// with three and none with fewer, beside whole numbers, the mark is taken to group thousands.
const GROUPING_EVIDENCE: u64 = 30;

/// The spellings of a missing number that the user added.
#[derive(Clone, Default)]
pub(crate) struct Nulls {
    words: Vec<String>,
    numbers: Vec<f64>,
}

impl Nulls {
    pub(crate) fn new(words: &[String]) -> Self {
        let numbers = words.iter().filter_map(|word| word.parse().ok()).collect();
        Self { words: words.to_vec(), numbers }
    }

    #[inline]
    fn has(&self, cell: &str) -> bool {
        !self.words.is_empty()
            && (self.words.iter().any(|word| word == cell)
                || number::value(cell, DecimalMark::Point)
                    .is_some_and(|n| self.numbers.contains(&n)))
    }
}

/// How many of a column's cells have each form.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    counts: [u64; Form::COUNT],
    /// The first cell, with its line, of each form that a message may have to show.
    examples: Vec<(u64, Form, String)>,
}

impl Tally {
    /// Lines must come in order.
    #[inline]
    pub(crate) fn observe(&mut self, cell: &str, line: u64, nulls: &Nulls) {
        let form = if nulls.has(cell) { Form::Missing } else { number::form(cell) };
        if self.counts[form as usize] == 0 {
            self.keep_example(cell, line, form);
        }
        self.counts[form as usize] += 1;
    }

    #[cold]
    fn keep_example(&mut self, cell: &str, line: u64, form: Form) {
        use Form::*;
        if matches!(form, Word | Boolean | Code | EitherWithPoint | EitherWithComma) {
            self.examples.push((line, form, excerpt(cell)));
        }
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.counts.iter_mut().zip(other.counts).for_each(|(count, more)| *count += more);
        self.examples.extend(other.examples);
    }

    pub(super) fn is_blank(&self) -> bool {
        self.counts.iter().sum::<u64>() == self.count(&[Form::Blank])
    }

    fn count(&self, forms: &[Form]) -> u64 {
        forms.iter().map(|&form| self.counts[form as usize]).sum()
    }

    fn numbers(&self) -> u64 {
        self.counts[Form::Zero as usize..].iter().sum()
    }

    fn integers(&self) -> u64 {
        self.count(&[Form::Zero, Form::Small, Form::Large])
    }

    fn strays(&self) -> u64 {
        self.count(&[Form::Word, Form::Boolean])
    }

    fn first(&self, forms: &[Form]) -> Option<&(u64, Form, String)> {
        self.examples
            .iter()
            .filter(|(_, form, _)| forms.contains(form))
            .min_by_key(|(line, ..)| line)
    }

    /// Such as `line 12 holds "abc"`.
    fn example(&self, forms: &[Form]) -> String {
        self.first(forms)
            .map_or_else(String::new, |(line, _, cell)| format!("line {line} holds {cell}"))
    }

    /// The type, with a point for any decimal mark, and why it is not a number if one might ask.
    fn kind(&self, role: Option<Role>, is_last: bool) -> (Kind, Option<String>) {
        let (numbers, integers, strays) = (self.numbers(), self.integers(), self.strays());
        let (codes, missing) = (self.count(&[Form::Code]), self.count(&[Form::Missing]));
        let has_fractions = numbers > integers + codes;
        let is_value = role == Some(Role::Value);
        let strays_are_few = strays * CELLS_PER_STRAY <= numbers + strays
            || strays <= 2 && numbers >= 4 * strays
            || is_value && has_fractions && strays < numbers;
        let may_be_ids = !has_fractions && !is_value && !is_last && strays >= SHORTEST_SERIES;
        let stray = || Some(self.example(&[Form::Word, Form::Boolean]));
        let kind = match role {
            Some(Role::Text) => Kind::Text,
            Some(Role::Id) if missing > 0 => Kind::Text,
            _ if numbers + strays == 0 => Kind::Empty,
            _ if numbers + self.count(&[Form::Word]) == 0 => Kind::Boolean,
            Some(Role::Id) if strays > 0 || numbers > integers => Kind::Text,
            _ if self.count(&[Form::Address]) * 2 > numbers => Kind::Text,
            _ if numbers * 10 < strays => {
                let is_measure = self.first(&[Form::Word]).is_some_and(|(.., c)| is_measure(c));
                return (Kind::Text, stray().filter(|_| is_measure));
            }
            _ if !strays_are_few || may_be_ids => return (Kind::Text, stray()),
            _ if codes > 0 && !is_value && (!has_fractions || codes * 2 > numbers) => {
                let code = self.example(&[Form::Code]);
                return (Kind::Text, Some(format!("{code}, which looks like a code")));
            }
            _ if numbers == integers => Kind::Integer,
            _ => Kind::Float(DecimalMark::Point),
        };
        (kind, None)
    }

    /// The decimal mark that more of the cells insist on.
    fn evident_mark(&self) -> Option<DecimalMark> {
        let (point, comma) =
            (self.count(&[Form::Point]), self.count(&[Form::Comma, Form::Address]));
        (point + comma > 0).then_some(if comma > point {
            DecimalMark::Comma
        } else {
            DecimalMark::Point
        })
    }

    /// Settles a column such as `1.234`, `987` in a file that shows its decimal mark nowhere.
    fn likely_mark(
        &self,
        name: &str,
        delimiter: u8,
        remarks: &mut Vec<String>,
    ) -> Result<DecimalMark> {
        let either = [Form::EitherWithPoint, Form::EitherWithComma];
        let has_comma = self.count(&[Form::EitherWithComma]) > 0;
        let (as_fraction, as_thousands) = match has_comma {
            true => (DecimalMark::Comma, DecimalMark::Point),
            false => (DecimalMark::Point, DecimalMark::Comma),
        };
        let example = self.example(&either);
        let mark = match delimiter {
            _ if self.count(&either) == 0 => return Ok(DecimalMark::Point),
            _ if self.count(&[Form::Large]) > 0 => return Ok(as_fraction),
            b',' => DecimalMark::Point,
            // With no whole numbers among them, a wrong guess only scales the column.
            _ if self.count(&[Form::Small, Form::Unmarked]) == 0 => {
                if delimiter == b';' {
                    as_fraction
                } else {
                    DecimalMark::Point
                }
            }
            _ if self.count(&either) >= GROUPING_EVIDENCE => as_thousands,
            _ if !has_comma && delimiter != b';' => DecimalMark::Point,
            _ => {
                return Err(Error::data(format!(
                    "in column `{name}`, {example}, where the mark may start a fraction or group \
                     thousands; say which with --decimal point or --decimal comma"
                )));
            }
        };
        if has_comma || mark == DecimalMark::Comma || delimiter == b';' {
            let (taken, other) = match mark {
                DecimalMark::Point => ("point", "comma"),
                DecimalMark::Comma => ("comma", "point"),
            };
            remarks.push(format!(
                "took the decimal mark in column `{name}` for a {taken} ({example}); if that is \
                 wrong, give --decimal {other}"
            ));
        }
        Ok(mark)
    }
}

/// Whether a quoted excerpt is a number with a unit, such as `"12.5 kW"`.
fn is_measure(excerpt: &str) -> bool {
    let cell = excerpt.trim_matches('"');
    let number = cell.trim_end_matches(|c: char| !c.is_ascii_digit());
    let is_set_off =
        number.contains(['.', ',']) || !cell[number.len()..].starts_with(char::is_alphabetic);
    number::form(number).is_number() && is_set_off
}

/// What a column's cells are read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Empty,
    Boolean,
    Integer,
    Float(DecimalMark),
    Text,
}

/// Gives each named tally its field and kind.
pub(crate) fn settle(
    columns: &[(&str, &Tally)],
    delimiter: u8,
    options: &ReadOptions,
    remarks: &mut Vec<String>,
) -> Result<Vec<(Field, Kind)>> {
    let kinds: Vec<_> = (columns.iter().enumerate())
        .map(|(place, (name, tally))| tally.kind(options.role(name), place + 1 == columns.len()))
        .collect();
    let floats = columns.iter().zip(&kinds).filter(|(_, (kind, _))| matches!(kind, Kind::Float(_)));
    let mut marks = floats.filter_map(|((_, tally), _)| tally.evident_mark());
    let file_mark = marks.next().filter(|&first| marks.all(|mark| mark == first));

    let mut settled = Vec::with_capacity(columns.len());
    for (&(name, tally), (mut kind, doubt)) in columns.iter().zip(kinds) {
        if let Kind::Float(mark) = &mut kind {
            *mark = match options.decimal.or(tally.evident_mark()).or(file_mark) {
                Some(mark) => mark,
                None => tally.likely_mark(name, delimiter, remarks)?,
            };
            if tally.count(&[Form::Point]) > 0 && tally.count(&[Form::Comma]) > 0 {
                remarks.push(format!(
                    "found both decimal points and decimal commas in column `{name}`"
                ));
            }
        }
        if matches!(kind, Kind::Integer | Kind::Float(_)) && tally.strays() > 0 {
            remarks.push(format!(
                "read as missing {} of column `{name}` with no number: {}",
                counted(tally.strays(), "cell"),
                tally.example(&[Form::Word, Form::Boolean])
            ));
        }
        let data_type = match kind {
            Kind::Empty => DataType::Null,
            Kind::Boolean => DataType::Boolean,
            Kind::Integer => DataType::Int64,
            Kind::Float(_) => DataType::Float64,
            Kind::Text => DataType::Utf8,
        };
        let field = Field::new(name, data_type, true);
        settled.push((doubt.into_iter().fold(field, |f, why| tagged(f, NOT_NUMERIC, why)), kind));
    }
    Ok(settled)
}

/// Gathers the cells of one column into an array.
pub(crate) enum Builder {
    Empty(usize),
    Boolean(BooleanBuilder),
    Integer(Int64Builder),
    Float(Float64Builder, DecimalMark),
    Text(StringBuilder),
}

impl Builder {
    pub(crate) fn new(kind: Kind, rows: usize) -> Self {
        match kind {
            Kind::Empty => Self::Empty(0),
            Kind::Boolean => Self::Boolean(BooleanBuilder::with_capacity(rows)),
            Kind::Integer => Self::Integer(Int64Builder::with_capacity(rows)),
            Kind::Float(mark) => Self::Float(Float64Builder::with_capacity(rows), mark),
            Kind::Text => Self::Text(StringBuilder::with_capacity(rows, 20 * rows)),
        }
    }

    /// Unless the column is text, `cell` has no spaces around it.
    #[inline]
    pub(crate) fn push(&mut self, cell: &str, nulls: &Nulls) {
        match self {
            Self::Empty(rows) => *rows += 1,
            Self::Text(texts) if cell.is_empty() => texts.append_null(),
            Self::Text(texts) => texts.append_value(cell),
            Self::Boolean(flags) => flags.append_option(number::boolean(cell)),
            Self::Integer(numbers) => {
                numbers.append_option(cell.parse().ok().filter(|_| !nulls.has(cell)));
            }
            Self::Float(numbers, mark) => {
                numbers.append_option(number::value(cell, *mark).filter(|_| !nulls.has(cell)));
            }
        }
    }

    pub(crate) fn finish(self) -> ArrayRef {
        match self {
            Self::Empty(rows) => Arc::new(NullArray::new(rows)),
            Self::Boolean(mut flags) => Arc::new(flags.finish()),
            Self::Integer(mut numbers) => Arc::new(numbers.finish()),
            Self::Float(mut numbers, _) => Arc::new(numbers.finish()),
            Self::Text(mut texts) => Arc::new(texts.finish()),
        }
    }
}
