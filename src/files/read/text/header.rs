//! Tells the header from titles, units and data.

use std::collections::HashSet;

use super::number::{Form, form, value};
use super::profile::{Look, Profile, is_known_name, look};
use super::records::Cell;
use super::sample::Row;
use crate::files::DecimalMark;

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
    let Some(body) = first_clean_run(rows, profile) else {
        return infer_among_words(rows, profile);
    };

    let width = profile.width();
    let is_data = |row: &Row| {
        let fit = profile.fit(&row.cells);
        fit.is_dated || profile.shares_label(&row.cells, &rows[body..])
    };
    // With no dates to go by, a label right below a header starts the data, as in `web,offline`.
    let is_labelled = |row: &Row| {
        !profile.looks.contains(&Look::Stamp)
            && row.cells.len() == width
            && profile.looks[0] == Look::Word
            && look(row.cells[0].trimmed()) == Look::Word
    };
    let mut blank_rows = 0;
    let mut rank = |place: usize, row: &Row| {
        blank_rows += usize::from(row.is_blank());
        let (fit, cells) = (profile.fit(&row.cells), &row.cells);
        // Among labels, a word such as `value` may as well be data.
        let mut columns = cells.iter().zip(&profile.looks);
        let is_known =
            columns.any(|(cell, &usual)| usual != Look::Word && is_known_name(cell.trimmed()));
        let is_lone = profile.used_width() > 1 && fit.filled == 1 && !cells[0].is_blank();
        let is_title = is_lone && !is_known && !lacks_row_names(cells, &rows[body..], profile);
        let has_words = cells.iter().any(|cell| look(cell.trimmed()) == Look::Word);
        if fit.clashes == 0 && (fit.matches > 0 || !has_words)
            || is_title
            || is_note(cells, width)
            || is_data(row)
        {
            return None;
        }
        let is_full = fit.filled + usize::from(cells[0].is_blank()) >= width.min(cells.len());
        let is_name = |text: &str| {
            look(text) == Look::Word && text.split(' ').all(|word| form(word) != Form::Point)
        };
        let is_wordy = cells.iter().all(|cell| cell.is_blank() || is_name(cell.trimmed()));
        let is_units = cells.iter().all(|c| c.is_blank() || c.trimmed().starts_with(['[', '(']));
        let is_comment = cells[0].trimmed().starts_with('#');
        let spans =
            cells.len().abs_diff(width) <= 1 && fit.filled <= width + usize::from(is_comment);
        let is_plain = !is_comment && !is_units;
        let (is_whole, filled) = (spans && is_full, fit.filled);
        Some(Rank { is_whole, is_plain, blank_rows, is_known, is_wordy, filled, place })
    };
    let mut best: Option<Rank> = None;
    for (place, row) in rows[..body].iter().enumerate() {
        let fit = profile.fit(&row.cells);
        // Once a sound row has followed a header, what clashes is a fault in the data.
        let is_sound = fit.clashes == 0 && fit.matches >= width.min(2);
        let follows = best.is_some_and(|best| best.place + 1 == place && best.is_plain);
        if best.is_some_and(|best| best.is_whole) && (is_sound || follows && is_labelled(row)) {
            break;
        }
        best = best.max(rank(place, row));
    }
    if !best.is_some_and(|best| best.is_whole && best.is_plain)
        && is_numeric_header(&rows[body..], profile)
    {
        return (Some(body), body + 1);
    }
    let header = best.map(|best| best.place);

    // Between the header and the first clean rows lie units, or data with something amiss.
    let after = header.map_or(0, |header| header + 1);
    let belongs = |row: &Row| {
        let fit = profile.fit(&row.cells);
        // With no date it is no gap, but a row of units such as `-,-`.
        let is_gap = !profile.looks.contains(&Look::Stamp)
            && row.cells.iter().all(|c| look(c.trimmed()) == Look::Nothing);
        let is_row = header.is_some() || row.cells.len() == width;
        let mut columns = row.cells.iter().zip(&profile.looks);
        let heads_dates = columns.any(|(cell, &usual)| {
            usual == Look::Stamp
                && !cell.trimmed().contains(|c: char| c.is_ascii_digit())
                && look(cell.trimmed()) == Look::Word
        });
        is_row
            && (fit.matches > 0 && !heads_dates
                || is_data(row)
                || header.is_some() && is_labelled(row)
                || is_gap && (header.is_some() || !row.is_blank()))
    };
    let is_foreign = |row: &Row| !belongs(row);
    let start = (after..body).find(|&place| !rows[place].is_blank() && belongs(&rows[place]));
    let last_foreign = (after..start.unwrap_or(body)).rfind(|&place| is_foreign(&rows[place]));
    (header, last_foreign.map_or(after, |place| place + 1))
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
            || heads_fractions)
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

/// The names in the header `cells`, which the rows `below` may complete.
pub(super) fn names(cells: &[Cell], below: &[Row], body: &[Row], profile: &Profile) -> Vec<String> {
    let name = |cell: &Cell| {
        cell.text().trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}').to_owned()
    };
    let mut names: Vec<String> = cells.iter().map(name).collect();
    // NumPy writes its header as a comment.
    if names[0] == "#" && names.len() > profile.width() {
        names.remove(0);
    } else if let Some(name) = names[0].strip_prefix("# ").filter(|name| !name.contains(' ')) {
        names[0] = name.to_owned();
    }
    if lacks_row_names(cells, body, profile) {
        names.insert(0, String::new());
    }
    stacked(names, below)
}

/// Completes the names from the rows below them, as pandas writes columns that have several
/// levels: a row that tells repeated names apart, and one that names the index alone.
fn stacked(mut names: Vec<String>, below: &[Row]) -> Vec<String> {
    let width = names.len();
    for row in below.iter().filter(|row| row.cells.len() == width && width > 1) {
        let (first, others) = (row.cells[0].trimmed(), &row.cells[1..]);
        let repeats = names[1..].iter().collect::<HashSet<_>>().len() < others.len();
        if others.iter().all(|cell| cell.is_blank()) {
            if is_known_name(first) || names[0].is_empty() && !first.is_empty() {
                names[0] = first.to_owned();
            }
        } else if repeats && others.iter().all(|cell| !cell.is_blank()) {
            for (name, cell) in names[1..].iter_mut().zip(others) {
                *name = format!("{name}_{}", cell.text());
            }
        }
    }
    names
}

/// R quotes its headings and its row names, and gives those no heading.
fn lacks_row_names(header: &[Cell], body: &[Row], profile: &Profile) -> bool {
    let mut usual = body.iter().filter(|row| row.cells.len() == profile.width());
    header.len() + 1 == profile.width()
        && header[0].is_quoted()
        && profile.looks[0] != Look::Stamp
        && usual.any(|row| row.cells[0].is_quoted() && !row.cells[header.len()].is_blank())
}
