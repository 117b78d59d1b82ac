//! What the cells of one column look like, and the type that they suggest.

use super::measure::{Measure, Measures, Neighbours, Suffixes};
use super::number::{self, Form};
use super::records::Cell;
use super::short_decimal::ShortDecimal;
use crate::files::words::excerpt;
use crate::files::{DecimalMark, Role};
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

    #[inline(always)]
    pub(super) fn has(&self, cell: &str) -> bool {
        !self.words.is_empty() && self.lists(cell)
    }

    #[inline(never)]
    fn lists(&self, cell: &str) -> bool {
        self.words.iter().any(|word| word == cell)
            || number::value(cell, DecimalMark::Point).is_some_and(|n| self.numbers.contains(&n))
    }
}

/// How many of a column's cells have each form.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    counts: [u64; Form::COUNT],
    /// The first cell, with its line, of each form that a message may have to show.
    examples: Vec<(u64, Form, String)>,
    /// The words that are numbers with a unit, a flag or a bound, and a tally of those numbers.
    measures: Option<Box<(Measures, Tally)>>,
    /// The first of the other words, and whether another differs from it.
    word: Option<String>,
    has_several_words: bool,
    /// How many cells have spaces around them.
    pub(super) padded: u64,
}

impl Tally {
    /// Lines must come in order.
    #[inline(always)]
    pub(crate) fn observe(&mut self, cell: &str, line: u64, nulls: &Nulls) {
        let form = if nulls.has(cell) { Form::Missing } else { number::form(cell) };
        if matches!(form, Form::Word | Form::Boolean)
            && (!self.has_several_words || Measure::may_be(cell))
            && self.takes_measure(cell, line, nulls)
        {
            return;
        }
        if self.counts[form as usize] == 0 {
            self.keep_example(cell, line, form);
        }
        self.counts[form as usize] += 1;
    }

    /// The same for many cells, each with its line. The commonest forms are counted in registers.
    #[inline(always)]
    pub(super) fn observe_all<'a>(
        &mut self,
        cells: impl Iterator<Item = (Cell<'a>, &'a u64)>,
        nulls: &Nulls,
    ) {
        // The first of a form may be kept as an example.
        let is_known = |form: Form| nulls.words.is_empty() && self.counts[form as usize] > 0;
        let knows_words = self.has_several_words && is_known(Form::Word);
        let (knows_points, knows_either) = (is_known(Form::Point), is_known(Form::EitherWithPoint));
        let (mut words, mut decimals, mut either) = (0, 0, 0);
        for (cell, &line) in cells {
            // Neither form has spaces around it.
            if knows_words && is_id_or_date(cell.raw()) {
                words += 1;
            } else if knows_points
                && let Some(short) = ShortDecimal::of(cell.raw(), b'.')
                && knows_either | !short.could_group()
            {
                (decimals, either) = (decimals + 1, either + u64::from(short.could_group()));
            } else {
                let text = cell.trimmed();
                self.padded += u64::from(cell.is_padded(text));
                self.observe(text, line, nulls);
            }
        }
        self.counts[Form::Word as usize] += words;
        self.counts[Form::Point as usize] += decimals - either;
        self.counts[Form::EitherWithPoint as usize] += either;
    }

    /// Sets a word aside if it is a measure.
    #[inline(never)]
    fn takes_measure(&mut self, cell: &str, line: u64, nulls: &Nulls) -> bool {
        let Some(measure) = Measure::may_be(cell).then(|| Measure::of(cell)).flatten() else {
            if !self.has_several_words {
                self.has_several_words = self.word.get_or_insert_with(|| cell.to_owned()) != cell;
            }
            return false;
        };
        let (measures, numbers) = &mut **self.measures.get_or_insert_default();
        if measures.count == 0 {
            numbers.examples.push((line, Form::Word, excerpt(cell)));
        }
        measures.observe(cell, &measure, number::form(measure.number));
        numbers.observe(measure.number, line, nulls);
        true
    }

    /// Its measures and what they mean, if they are numbers.
    pub(super) fn meaning(
        &self,
        role: Option<Role>,
        others: &Neighbours,
    ) -> Option<(&Measures, Suffixes)> {
        let (measures, _) =
            self.measures.as_deref().filter(|_| !matches!(role, Some(Role::Id | Role::Text)))?;
        let bare = self.numbers() - self.count(&[Form::Zero]);
        Some((measures, measures.meaning(bare, role == Some(Role::Value), others)?))
    }

    /// The tally with its measures counted as numbers if they are that, and else as words.
    pub(super) fn resolved(&self, are_numbers: bool) -> Self {
        let mut all = self.clone();
        if let Some((measures, mut numbers)) = all.measures.take().map(|boxed| *boxed) {
            numbers.examples.retain(|(_, form, _)| (*form == Form::Word) != are_numbers);
            if !are_numbers {
                numbers.counts = [0; Form::COUNT];
                numbers.counts[Form::Word as usize] = measures.count;
            }
            all.add(numbers);
        }
        all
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
        self.padded += other.padded;
        let differs = self.word.is_some() && other.word.is_some() && self.word != other.word;
        self.has_several_words |= other.has_several_words || differs;
        self.word = self.word.take().or(other.word);
        if let Some((measures, numbers)) = other.measures.map(|boxed| *boxed) {
            let own = self.measures.get_or_insert_default();
            own.0.add(measures);
            own.1.add(numbers);
        }
    }

    pub(super) fn is_blank(&self) -> bool {
        self.filled() == 0 && self.measures.is_none()
    }

    pub(super) fn filled(&self) -> u64 {
        self.counts.iter().sum::<u64>() - self.count(&[Form::Blank])
    }

    /// Whether most of what it holds is numbers.
    pub(super) fn is_mostly_numbers(&self) -> bool {
        2 * self.numbers() > self.filled()
    }

    /// Whether its words may be the states of some series, beside the plain numbers of others.
    pub(super) fn may_hold_states(&self) -> bool {
        use Form::*;
        self.strays() >= 2 * SHORTEST_SERIES
            && self.has_several_words
            && self.count(&[Zero, Small, Large, Point, EitherWithPoint]) == self.numbers()
    }

    pub(super) fn count(&self, forms: &[Form]) -> u64 {
        forms.iter().map(|&form| self.counts[form as usize]).sum()
    }

    fn numbers(&self) -> u64 {
        self.counts[Form::Zero as usize..].iter().sum()
    }

    fn integers(&self) -> u64 {
        self.count(&[Form::Zero, Form::Small, Form::Large])
    }

    pub(super) fn strays(&self) -> u64 {
        self.count(&[Form::Word, Form::Boolean])
    }

    fn first(&self, forms: &[Form]) -> Option<&(u64, Form, String)> {
        self.examples
            .iter()
            .filter(|(_, form, _)| forms.contains(form))
            .min_by_key(|(line, ..)| line)
    }

    /// Such as `line 12 holds "abc"`.
    pub(super) fn example(&self, forms: &[Form]) -> String {
        self.first(forms)
            .map_or_else(String::new, |(line, _, cell)| format!("line {line} holds {cell}"))
    }

    /// The type, with a point for any decimal mark, and why it is not a number if one might ask.
    pub(super) fn kind(&self, role: Option<Role>, is_last: bool) -> (Kind, Option<String>) {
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
                let first = self.first(&[Form::Word]).map(|(.., cell)| cell.trim_matches('"'));
                return (Kind::Text, stray().filter(|_| first.and_then(Measure::of).is_some()));
            }
            _ if !strays_are_few || may_be_ids => return (Kind::Text, stray()),
            _ if codes > 0 && !is_value && (!has_fractions || codes * 2 > numbers) => {
                let code = self.example(&[Form::Code]);
                return (Kind::Text, Some(format!("{code}, which looks like a code")));
            }
            _ if numbers == integers => Kind::Integer,
            _ => Kind::Float(DecimalMark::Point, None),
        };
        (kind, None)
    }

    /// The decimal mark that more of the cells insist on.
    pub(super) fn evident_mark(&self) -> Option<DecimalMark> {
        let (point, comma) =
            (self.count(&[Form::Point]), self.count(&[Form::Comma, Form::Address]));
        (point + comma > 0).then_some(if comma > point {
            DecimalMark::Comma
        } else {
            DecimalMark::Point
        })
    }

    /// Settles a column such as `1.234`, `987` in a file that shows its decimal mark nowhere.
    pub(super) fn likely_mark(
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

/// Whether it is written as most ids and dates are, and so is a word and no measure.
#[inline(always)]
fn is_id_or_date(cell: &str) -> bool {
    match *cell.as_bytes() {
        [first, .., b'0'..=b'9'] if first.is_ascii_alphabetic() => true,
        [a, b, c, d, b'-', .., b'0'..=b'9', b'0'..=b'9'] => {
            [a, b, c, d].iter().fold(true, |all, byte| all & byte.is_ascii_digit())
        }
        _ => false,
    }
}

/// What a column's cells are read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Empty,
    Boolean,
    Integer,
    Float(DecimalMark, Option<Suffixes>),
    Text,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_in_bulk_are_tallied_as_they_are_one_by_one() {
        let kinds = "host-1|web|e5|x1.5|nan|2024-03-01|2024-03-01 10:00|2024-1m3|2024-5 m2|1e10-12|\
            20x4-11|1234-5|1234-56|12.5| 12.5|-0.125|1.234|12,5|007.5|5 kg|7||NA|true";
        let kinds: Vec<_> = kinds.split('|').map(Cell::bare).collect();
        for nulls in [vec![], vec!["12.5".to_owned(), "host-1".to_owned()]] {
            for first in 0..kinds.len() {
                let cells: Vec<_> = kinds.iter().copied().cycle().skip(first).take(90).collect();
                let (lines, nulls): (Vec<u64>, _) = ((1..=90).collect(), Nulls::new(&nulls));
                let (mut plain, mut own) = (Tally::default(), Tally::default());
                for (cell, &line) in cells.iter().zip(&lines) {
                    plain.observe(cell.trimmed(), line, &nulls);
                }
                for (cells, lines) in cells.chunks(4).zip(lines.chunks(4)) {
                    own.observe_all(cells.iter().copied().zip(lines), &nulls);
                }
                assert_eq!((own.counts, own.examples), (plain.counts, plain.examples));
                assert_eq!(
                    own.padded,
                    cells.iter().filter(|c| c.text() != c.verbatim()).count() as u64
                );
            }
        }
    }
}
