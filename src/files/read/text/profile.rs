//! What a table's rows look like, by which headers, titles and footers are told from them.

use std::collections::HashSet;

use super::measure::Measure;
use super::number::{Form, form};
use super::records::Cell;
use super::sample::{Row, commonest};
use crate::files::{ReadOptions, Role};

/// Names that mark a row as the header.
const KNOWN_NAMES: [&str; 17] = [
    "ds",
    "y",
    "unique_id",
    "id",
    "t",
    "time",
    "timestamp",
    "date",
    "datetime",
    "datum",
    "day",
    "month",
    "year",
    "value",
    "price",
    "source",
    "state",
];
/// How the rows that spreadsheets add below a table begin.
const SUMMARIES: [&str; 9] =
    ["total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "average", "mean"];
const CALENDAR_WORDS: [&str; 19] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec", "mon",
    "tue", "wed", "thu", "fri", "sat", "sun",
];
/// Only this many of a row's columns are searched for its labels.
const LABEL_COLUMNS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Look {
    /// Blank, or a spelling of missing.
    Nothing,
    Number,
    /// A date or a time of day.
    Stamp,
    Word,
    /// A number with a unit, a flag or a bound. A heading may look like that too.
    Measure,
}

pub(super) fn look(cell: &str) -> Look {
    match form(cell) {
        Form::Blank | Form::Missing => Look::Nothing,
        form if form.is_number() => Look::Number,
        _ if Measure::of(cell).is_some() => Look::Measure,
        _ if is_stamp(cell) => Look::Stamp,
        _ if is_rule(cell) => Look::Nothing,
        _ => Look::Word,
    }
}

/// The line that a database client draws under its header.
pub(super) fn is_rule(cell: &str) -> bool {
    cell.bytes().all(|byte| b"-=+:".contains(&byte))
}

fn is_stamp(cell: &str) -> bool {
    let runs =
        |keep: fn(&char) -> bool| cell.split(move |c| !keep(&c)).filter(|run| !run.is_empty());
    let is_calendar = |word: &str| {
        CALENDAR_WORDS
            .iter()
            .any(|name| word.get(..3).is_some_and(|w| w.eq_ignore_ascii_case(name)))
    };
    // Such as T, Z, Q, UTC, CEST and pm.
    let is_marker =
        |word: &str| word.len() <= 2 || word.len() <= 4 && !word.contains(char::is_lowercase);
    let words = || runs(|c| c.is_alphabetic());
    let parts = runs(char::is_ascii_digit).count() + words().filter(|w| is_calendar(w)).count();
    let digits = cell.bytes().filter(u8::is_ascii_digit).count();
    parts >= 2 && digits >= 2 && words().all(|word| is_calendar(word) || is_marker(word))
}

pub(super) fn is_known_name(cell: &str) -> bool {
    KNOWN_NAMES.iter().any(|name| name.eq_ignore_ascii_case(cell))
}

/// How a row compares with the usual one.
#[derive(Clone, Copy, Default)]
pub(super) struct Fit {
    /// Numbers and dates where those belong.
    pub(super) matches: usize,
    /// Anything else there.
    pub(super) clashes: usize,
    /// Whether a date is among the matches.
    pub(super) is_dated: bool,
    /// Cells that hold anything.
    pub(super) filled: usize,
}

pub(super) struct Profile {
    /// What each column mostly holds.
    pub(super) looks: Vec<Look>,
    /// Whether spaces are the delimiter, so that any line of prose has cells.
    pub(super) is_spaced: bool,
}

impl Profile {
    /// None if every row is blank.
    pub(super) fn of(rows: &[Row], delimiter: u8, options: &ReadOptions) -> Option<Self> {
        // There may be more lines of comment than rows.
        let comments =
            rows.iter().take_while(|row| row.is_blank() || row.cells[0].trimmed() == "#").count();
        let rows = if comments < rows.len() { &rows[comments..] } else { rows };
        let filled = || rows.iter().filter(|row| !row.is_blank());
        let widths = || filled().map(|row| row.cells.len());
        let width = commonest(widths().filter(|&width| width > 1)).or(widths().next())?;
        let mut votes = vec![[0; 5]; width];
        // The later rows, since titles may be most of a short file.
        let usual: Vec<_> = filled().filter(|row| row.cells.len() == width).collect();
        for row in &usual[(usual.len() / 3).max(usize::from(usual.len() == 2))..] {
            for (votes, cell) in votes.iter_mut().zip(&row.cells) {
                votes[look(cell.trimmed()) as usize] += 1;
            }
        }
        let winner = |votes: [usize; 5]| {
            let looks = [Look::Word, Look::Stamp, Look::Measure, Look::Number].into_iter();
            let best =
                looks.filter(|&look| votes[look as usize] > 0).max_by_key(|&l| votes[l as usize]);
            best.unwrap_or(Look::Nothing)
        };
        let mut looks: Vec<_> = votes.into_iter().map(winner).collect();
        // In a column that is wanted as text, a word among numbers is nothing foreign.
        if options.roles.iter().any(|(_, role)| *role == Role::Text) {
            for (place, cell) in usual.iter().flat_map(|row| row.cells.iter().enumerate()) {
                if options.role(cell.trimmed()) == Some(Role::Text) {
                    looks[place] = Look::Word;
                }
            }
        }
        Some(Self { looks, is_spaced: delimiter == b' ' })
    }

    pub(super) fn width(&self) -> usize {
        self.looks.len()
    }

    /// The width without the columns that are always blank.
    pub(super) fn used_width(&self) -> usize {
        self.looks.iter().filter(|&&look| look != Look::Nothing).count()
    }

    /// Whether any column holds numbers or dates.
    pub(super) fn is_typed(&self) -> bool {
        self.looks.iter().any(|look| matches!(look, Look::Number | Look::Stamp | Look::Measure))
    }

    pub(super) fn fit(&self, cells: &[Cell]) -> Fit {
        let mut fit =
            Fit { filled: cells.iter().filter(|c| !c.is_blank()).count(), ..Fit::default() };
        for (&usual, cell) in self.looks.iter().zip(cells) {
            match (usual, look(cell.trimmed())) {
                (Look::Word | Look::Nothing, _) | (_, Look::Nothing) => {}
                (Look::Number, Look::Measure) | (Look::Measure, Look::Number) => {}
                (usual, look) if usual == look => {
                    fit.matches += 1;
                    fit.is_dated |= look == Look::Stamp;
                }
                _ => fit.clashes += 1,
            }
        }
        fit
    }

    /// Whether a row has a name of its own in each column where numbers or dates belong, and in at
    /// least `least` of them.
    pub(super) fn is_heading(&self, cells: &[Cell], least: usize) -> bool {
        let typed = self.looks.iter().zip(cells).filter(|(usual, cell)| {
            !matches!(usual, Look::Word | Look::Nothing) && !cell.is_blank()
        });
        let mut names = HashSet::new();
        let is_name = |text| look(text) == Look::Word && names.insert(text);
        typed.map(|(_, cell)| cell.trimmed()).all(is_name) && names.len() >= least
    }

    /// Whether a row shares a label, such as an id, with one of `rows` that is not the same row.
    pub(super) fn shares_label(&self, cells: &[Cell], rows: &[Row]) -> bool {
        let same = |a: &Cell, b: &Cell| a.trimmed() == b.trimmed();
        let labels = self.looks.iter().zip(cells).enumerate().take(LABEL_COLUMNS);
        labels.filter(|(_, (look, cell))| **look == Look::Word && !cell.is_blank()).any(
            |(place, (_, cell))| {
                rows.iter().any(|row| {
                    row.cells.get(place).is_some_and(|other| same(other, cell))
                        && self.fit(&row.cells).clashes == 0
                        && !row.cells.iter().zip(cells).all(|(a, b)| same(a, b))
                })
            },
        )
    }

    /// Whether a row at the end of the file is no part of the table.
    pub(super) fn is_footer(&self, cells: &[Cell], earlier: &[Row]) -> bool {
        let first = cells.iter().map(|cell| cell.trimmed()).find(|cell| !cell.is_empty());
        let Some(first) = first else {
            return false;
        };
        let fit = self.fit(cells);
        let is_lone = fit.filled == 1 && !cells[0].is_blank();
        if !self.is_typed() {
            return is_lone && cells.len() < self.width() && first.contains([' ', '#']);
        }
        let is_complete = fit.clashes == 0 && fit.filled >= self.used_width();
        let is_summary = !is_complete
            && SUMMARIES.iter().any(|s| s.eq_ignore_ascii_case(first.trim_end_matches(':')));
        // The time is the first column of dates, or else the first column of all.
        let key = self.looks.iter().position(|&look| look == Look::Stamp).unwrap_or(0);
        // A word among numbers, beside other numbers, may be an id.
        let key_is_word = (self.looks[key] == Look::Stamp
            || self.looks[key] == Look::Number && fit.matches == 0)
            && cells.get(key).is_some_and(|cell| look(cell.trimmed()) == Look::Word);
        let is_foreign = match self.width() {
            // In a table of one column, a lone word is a failed reading, but a phrase is not.
            1 => key_is_word && (is_summary || first.contains([' ', '#', ':', ',', ';'])),
            _ => key_is_word || is_summary || is_lone && look(first) == Look::Word,
        };
        is_foreign && !fit.is_dated && !self.shares_label(cells, earlier)
    }
}
