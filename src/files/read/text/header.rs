//! Tells the header from titles, units and data.

use std::collections::HashSet;

use super::number::{Form, form, value};
use super::profile::{Look, Profile, is_known_name, is_rule, look};
use super::records::Cell;
use super::sample::Row;
use crate::files::DecimalMark;
use crate::table::dates::are_digit_dates;

/// A row's claim to be the header. Earlier fields weigh more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// It has a name for every column.
    is_whole: bool,
    /// It is neither a comment nor a row of units in brackets.
    is_plain: bool,
    /// The blank rows above it, since titles are set off from their table.
    blank_rows: usize,
    is_known: bool,
    /// It holds no number or date, as `Station,1234` does.
    is_wordy: bool,
    filled: usize,
    place: usize,
}

/// The header's row if there is one, and the first row of data.
pub(super) fn find(rows: &[Row], profile: &Profile) -> (Option<usize>, usize) {
    let Some(clean) = first_clean_run(rows, profile) else {
        return infer_among_words(rows, profile);
    };
    let (above, body) = rows.split_at(clean);
    let top = Top { above, body, profile, has_dates: profile.looks.contains(&Look::Stamp) };
    let best = top.best_header();
    let is_named = best.is_some_and(|best| best.is_whole && best.is_plain);
    if !is_named && is_numeric_header(body, profile) {
        return (Some(clean), clean + 1);
    }
    let header = best.map(|best| best.place);
    (header, top.first_row(header))
}

/// The rows above the first clean ones: titles, the header, units, and data with something amiss.
struct Top<'a> {
    above: &'a [Row<'a>],
    body: &'a [Row<'a>],
    profile: &'a Profile,
    has_dates: bool,
}

impl Top<'_> {
    fn best_header(&self) -> Option<Rank> {
        let width = self.profile.width();
        let (mut best, mut blank_rows) = (None::<Rank>, 0);
        for (place, row) in self.above.iter().enumerate() {
            blank_rows += usize::from(row.is_blank());
            let rank = self.rank(place, blank_rows);
            // Once data has followed a header, what clashes is a fault in the data.
            if let Some(best) = best.filter(|best| best.is_whole) {
                let fit = self.profile.fit(&row.cells);
                let follows = best.place + 1 == place && best.is_plain && best.filled == width;
                if fit.clashes == 0 && fit.matches >= width.min(2)
                    || follows && self.is_labelled(row) && !rank.is_some_and(|rank| rank.is_known)
                {
                    break;
                }
            }
            best = best.max(rank);
        }
        best
    }

    /// None if the row cannot be the header.
    fn rank(&self, place: usize, blank_rows: usize) -> Option<Rank> {
        let (profile, row) = (self.profile, &self.above[place]);
        let (fit, cells, width) = (profile.fit(&row.cells), &row.cells, profile.width());
        let texts = || cells.iter().map(|cell| cell.trimmed()).filter(|text| !text.is_empty());
        // Among labels, a word such as `value` may as well be data.
        let is_known = (cells.iter().zip(&profile.looks))
            .any(|(cell, &usual)| usual != Look::Word && is_known_name(cell.trimmed()));
        let is_lone = profile.used_width() > 1 && fit.filled == 1 && !cells[0].is_blank();
        let is_title = is_lone && !is_known && !lacks_row_names(cells, self.body, profile);
        let has_names = fit.clashes > 0
            || fit.matches == 0 && texts().any(|t| matches!(look(t), Look::Word | Look::Measure));
        if !has_names || is_title || is_note(cells, width) || self.is_data(row) {
            return None;
        }
        let is_comment = row.is_comment();
        // A comment is prose unless it has a word for each column. Between spaces, `#` is none.
        let is_marked = row.has_marker(width);
        let names_all =
            is_marked || cells.len() == width && !(profile.is_spaced && cells[0].trimmed() == "#");
        if is_comment && !names_all && (profile.is_spaced || cells.len().abs_diff(width) > 1) {
            return None;
        }
        // Of two such comments, the second gives units or types.
        let is_like = |other: &Row| other.is_comment() && other.cells.len() == cells.len();
        let above =
            self.above[..place].last().filter(|above| is_comment && width > 2 && is_like(above));
        if above.is_some_and(|above| are_distinct(&above.cells)) {
            return None;
        }
        let is_name = |text: &str| {
            look(text) == Look::Word && text.split(' ').all(|word| form(word) != Form::Point)
        };
        Some(Rank {
            is_whole: cells.len().abs_diff(width) <= 1
                && fit.filled <= width + usize::from(is_comment)
                && fit.filled + usize::from(cells[0].is_blank()) >= width.min(cells.len()),
            is_plain: !is_comment && !texts().all(|text| text.starts_with(['[', '('])),
            blank_rows,
            is_known,
            is_wordy: texts().all(is_name),
            filled: fit.filled,
            place,
        })
    }

    /// The first row of data, past any units below the header.
    fn first_row(&self, header: Option<usize>) -> usize {
        let after = header.map_or(0, |header| header + 1);
        let belongs = |place: usize| self.belongs(&self.above[place], header.is_some());
        let filled =
            (after..self.above.len()).find(|&at| !self.above[at].is_blank() && belongs(at));
        let last_foreign = (after..filled.unwrap_or(self.above.len())).rfind(|&at| !belongs(at));
        last_foreign.map_or(after, |place| place + 1)
    }

    fn belongs(&self, row: &Row, has_header: bool) -> bool {
        let texts = || row.cells.iter().map(|cell| cell.trimmed());
        // Where there are dates, a row without one is no gap, but units such as `-,-`.
        let is_gap = !self.has_dates && texts().all(|text| look(text) == Look::Nothing);
        let heads_dates = texts().zip(&self.profile.looks).any(|(text, &usual)| {
            usual == Look::Stamp && look(text) == Look::Word && !text.contains(char::is_numeric)
        });
        let fits = self.profile.fit(&row.cells).matches > 0 && !heads_dates || self.is_data(row);
        if row.has_marker(self.profile.width()) && !fits {
            false
        } else if has_header {
            let is_ruled = texts().all(|text| text.len() > 2 && is_rule(text));
            !is_ruled && (fits || is_gap || self.is_labelled(row))
        } else {
            row.cells.len() == self.profile.width() && (fits || is_gap && !row.is_blank())
        }
    }

    fn is_data(&self, row: &Row) -> bool {
        self.profile.fit(&row.cells).is_dated || self.profile.shares_label(&row.cells, self.body)
    }

    /// With no dates to go by, a label below a header starts the data, as in `web,offline`.
    fn is_labelled(&self, row: &Row) -> bool {
        !self.has_dates
            && row.cells.len() == self.profile.width()
            && self.profile.looks[0] == Look::Word
            && !row.cells[0].is_blank()
    }
}

fn are_distinct(cells: &[Cell]) -> bool {
    cells.iter().map(|cell| cell.trimmed()).collect::<HashSet<_>>().len() == cells.len()
}

/// A comment with more words than the table has columns, which therefore does not name them.
fn is_note(cells: &[Cell], width: usize) -> bool {
    let words = cells.iter().flat_map(|cell| cell.trimmed().split(' ')).filter(|w| !w.is_empty());
    cells[0].trimmed().starts_with("# ") && width == 1 && words.count() > 2
}

/// The first row that fits the profile, as the two after it do.
fn first_clean_run(rows: &[Row], profile: &Profile) -> Option<usize> {
    let filled: Vec<usize> = (0..rows.len()).filter(|&place| !rows[place].is_blank()).collect();
    let starts_run = |at: usize, length: usize| {
        let first = &rows[filled[at]].cells;
        let mut run =
            filled[at..].iter().take(length).map(|&place| profile.fit(&rows[place].cells));
        profile.fit(first).matches > 0
            && (first.len() > 1 || profile.width() == 1)
            && run.all(|fit| fit.clashes == 0)
    };
    let find = |length| (0..filled.len()).find(|&at| starts_run(at, length)).map(|at| filled[at]);
    if profile.is_typed() { find(3).or_else(|| find(1)) } else { None }
}

/// Whether the first of `rows` names the columns although it fits them: `store,2023,2024`, or
/// what pandas writes for a frame with no names: `,0,1`, `0,1,2`, or `0` above fractions.
fn is_numeric_header(rows: &[Row], profile: &Profile) -> bool {
    let (cells, below) = (&rows[0].cells, &rows[1..]);
    let is_integer =
        |cell: &Cell| matches!(form(cell.trimmed()), Form::Zero | Form::Small | Form::Large);
    let counts_up =
        cells.iter().enumerate().all(|(place, cell)| cell.trimmed() == place.to_string());
    let is_known = cells.iter().any(|cell| is_known_name(cell.trimmed()));
    let is_labelled = |row: &Row| row.is_blank() || !row.cells[0].is_blank();
    let has_fraction = |row: &Row| row.cells.iter().all(|cell| !is_integer(cell));
    let stands_apart = |(column, cell): (usize, &Cell)| {
        let texts = || below.iter().filter_map(|row| Some(row.cells.get(column)?.trimmed()));
        let number = |text| value(text, DecimalMark::Point);
        let low = texts().filter_map(number).fold(f64::INFINITY, f64::min);
        let high = texts().filter_map(number).fold(f64::NEG_INFINITY, f64::max);
        let is_far = |own: f64| (own - (low + high) / 2.0).abs() > high - low;
        // A writer that puts 7.0 for a whole number did not write this cell as a value.
        is_integer(cell)
            && (texts().any(|text| text.ends_with(".0"))
                || number(cell.trimmed()).is_some_and(is_far))
    };
    let heads_fractions = below.len() >= 20
        && below.iter().all(has_fraction)
        && cells.iter().enumerate().all(stands_apart);
    !below.is_empty()
        && (is_known && !profile.shares_label(cells, below) && !profile.fit(cells).is_dated
            || cells[0].is_blank()
                && cells[1..].iter().all(is_integer)
                && below.iter().all(is_labelled)
            || cells.len() >= 3 && counts_up && has_fraction(&below[0])
            || heads_fractions
            || is_run(cells) && !is_run(&below[0].cells))
}

/// Whether a row's numbers count up or down, or are dates such as `202403`, beside a label.
fn is_run(cells: &[Cell]) -> bool {
    const SHORTEST: usize = 6;
    let numbers = cells.iter().filter_map(|cell| value(cell.trimmed(), DecimalMark::Point));
    let numbers: Vec<f64> = numbers.collect();
    let goes_by = |step: f64| numbers.windows(2).all(|pair| pair[1] - pair[0] == step);
    let are_dates = || numbers.is_sorted_by(|a, b| a < b) && are_digit_dates(&numbers);
    let has_label =
        cells.iter().any(|cell| matches!(look(cell.trimmed()), Look::Word | Look::Nothing));
    numbers.len() >= SHORTEST && has_label && (goes_by(1.0) || goes_by(-1.0) || are_dates())
}

/// In a table of text alone, the first full row is the header, unless it is a state that recurs.
fn infer_among_words(rows: &[Row], profile: &Profile) -> (Option<usize>, usize) {
    let width = profile.width();
    let is_full = |row: &Row| {
        let filled = row.cells.iter().filter(|cell| !cell.is_blank()).count();
        let is_comment = row.cells[0].trimmed().starts_with("# ");
        row.cells.len() + 1 >= width && filled >= width.min(2) && !is_comment
    };
    let spans = |row: &Row| is_full(row) && row.cells.len() >= width;
    let first = (rows.iter().position(spans))
        .or_else(|| rows.iter().position(|row| !row.is_blank()))
        .unwrap_or(0);
    let name = rows[first].cells[0].trimmed();
    let recurs = rows[first + 1..].iter().any(|row| row.cells[0].trimmed() == name);
    if width == 1 && recurs && !is_known_name(name) {
        (None, first)
    } else {
        (Some(first), first + 1)
    }
}

/// R quotes its headings and its row names, and gives those no heading.
pub(super) fn lacks_row_names(header: &[Cell], body: &[Row], profile: &Profile) -> bool {
    let mut usual = body.iter().filter(|row| row.cells.len() == profile.width());
    header.len() + 1 == profile.width()
        && header[0].is_quoted()
        && profile.looks[0] != Look::Stamp
        && usual.any(|row| row.cells[0].is_quoted() && !row.cells[header.len()].is_blank())
}
