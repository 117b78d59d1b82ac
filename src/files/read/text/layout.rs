//! Finds the header and the first row of data, below any titles.

use std::collections::HashSet;

use super::number::{Form, form, value};
use super::profile::{Look, Profile, is_known_name, look};
use super::records::{Cell, is_empty_line};
use super::sample::Row;
use crate::files::words::{counted, excerpt};
use crate::files::{DecimalMark, ReadOptions};

/// Where a table starts among the sampled rows.
pub(super) struct Layout {
    /// The header's cells, or none if there is no header.
    pub(super) header: Option<Vec<String>>,
    /// The first row of data; the number of rows if there is none.
    pub(super) start: usize,
    pub(super) width: usize,
    /// An empty line is a row with nothing in it.
    pub(super) empty_line_is_gap: bool,
    /// So is a row of blank cells.
    pub(super) blank_row_is_gap: bool,
}

impl Layout {
    pub(super) fn find(
        rows: &[Row],
        profile: &Profile,
        options: &ReadOptions,
        remarks: &mut Vec<String>,
    ) -> Self {
        let first = rows.iter().position(|row| !row.is_blank()).unwrap_or(0);
        let (header, start) = match (options.header, options.skip_rows) {
            (Some(true), _) => (Some(first), first + 1),
            (Some(false), Some(_)) => (None, first),
            (Some(false), None) => match infer(rows, profile) {
                (Some(header), _) => (None, header),
                headerless => headerless,
            },
            (None, _) => infer(rows, profile),
        };
        remark_on_skipped(&rows[..header.unwrap_or(start)], "above the table", remarks);
        if let Some(header) = header {
            remark_on_skipped(&rows[header + 1..start], "below the header", remarks);
        } else if options.header.is_none() {
            let names = if profile.width() == 1 {
                "column is column_1"
            } else {
                "columns are column_1, column_2 and so on"
            };
            remarks
                .push(format!("found no header, so the {names}; --header says that there is one"));
        }

        let body = &rows[start..];
        let header = header.map(|header| header_cells(&rows[header].cells, body, profile));
        let width = header.as_ref().map_or(profile.width(), Vec::len);
        let empty_line_is_gap = width == 1 && !is_double_spaced(body);
        let blank_row_is_gap = width == 1 || is_in_row_order(body, profile);
        Self { header, start, width, empty_line_is_gap, blank_row_is_gap }
    }

    /// A name of its own for each column.
    pub(super) fn names(&self, remarks: &mut Vec<String>) -> Vec<String> {
        let given = self.header.as_deref().unwrap_or_default();
        let mut taken: HashSet<String> = given.iter().cloned().collect();
        let mut used = HashSet::new();
        let name = |place: usize| {
            let stem = match given.get(place) {
                Some(name) if !name.is_empty() && used.insert(name) => return name.clone(),
                Some(name) if !name.is_empty() => name.clone(),
                Some(_) if place == 0 => "index".to_owned(),
                _ => format!("column_{}", place + 1),
            };
            let numbered = (place + 1..).map(|number| format!("{stem}_{number}"));
            let name =
                std::iter::once(stem.clone()).chain(numbered).find(|name| !taken.contains(name));
            let name = name.unwrap_or_default();
            if given.get(place) == Some(&stem) {
                remarks.push(format!("renamed a repeated column `{stem}` to `{name}`"));
            }
            taken.insert(name.clone());
            name
        };
        (0..self.width).map(name).collect()
    }

    pub(super) fn is_unnamed(&self, column: usize) -> bool {
        self.header.as_ref().is_none_or(|names| names[column].is_empty())
    }
}

fn remark_on_skipped(rows: &[Row], place: &str, remarks: &mut Vec<String>) {
    let filled: Vec<_> = rows.iter().filter(|row| !row.is_blank()).collect();
    if let Some(first) = filled.first() {
        let lines = counted(filled.len() as u64, "line");
        remarks
            .push(format!("skipped {place} {lines}, from {}", described(&first.cells, first.line)));
    }
}

/// Such as `line 1 ("Sales report")`.
pub(super) fn described(cells: &[Cell], line: u64) -> String {
    let texts: Vec<_> = cells.iter().map(|cell| cell.trimmed()).filter(|t| !t.is_empty()).collect();
    format!("line {line} ({})", excerpt(&texts.join(", ")))
}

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
fn infer(rows: &[Row], profile: &Profile) -> (Option<usize>, usize) {
    let Some(body) = first_clean_run(rows, profile) else {
        return infer_among_words(rows, profile);
    };
    if is_numeric_header(&rows[body..], profile) {
        return (Some(body), body + 1);
    }
    let width = profile.width();
    let is_data = |row: &Row| {
        let fit = profile.fit(&row.cells);
        fit.is_dated || profile.shares_label(&row.cells, &rows[body..])
    };
    let mut blank_rows = 0;
    let mut rank = |place: usize, row: &Row| {
        blank_rows += usize::from(row.is_blank());
        let (fit, cells) = (profile.fit(&row.cells), &row.cells);
        let is_known = cells.iter().any(|cell| is_known_name(cell.trimmed()));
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
        if best.is_some_and(|best| best.is_whole) && fit.clashes == 0 && fit.matches >= width.min(2)
        {
            break;
        }
        best = best.max(rank(place, row));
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
        is_row
            && (fit.matches > 0 || is_data(row) || is_gap && (header.is_some() || !row.is_blank()))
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
/// what pandas writes for a frame with no names, `,0,1` or `0,1,2`.
fn is_numeric_header(rows: &[Row], profile: &Profile) -> bool {
    let (cells, below) = (&rows[0].cells, &rows[1..]);
    let is_integer =
        |cell: &Cell| matches!(form(cell.trimmed()), Form::Zero | Form::Small | Form::Large);
    let counts_up =
        cells.iter().enumerate().all(|(place, cell)| cell.trimmed() == place.to_string());
    let is_known = cells.iter().any(|cell| is_known_name(cell.trimmed()));
    let is_labelled = |row: &Row| row.is_blank() || !row.cells[0].is_blank();
    let has_fraction = |row: &Row| row.cells.iter().all(|cell| !is_integer(cell));
    !below.is_empty()
        && (is_known && !profile.shares_label(cells, below) && !profile.fit(cells).is_dated
            || cells[0].is_blank()
                && cells[1..].iter().all(is_integer)
                && below.iter().all(is_labelled)
            || cells.len() >= 3 && counts_up && has_fraction(&below[0]))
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

fn header_cells(cells: &[Cell], body: &[Row], profile: &Profile) -> Vec<String> {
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

/// An empty line after every row is a slip in the writing, and not a gap at every other step.
fn is_double_spaced(body: &[Row]) -> bool {
    let empty: Vec<bool> = body.iter().map(|row| is_empty_line(&row.cells)).collect();
    let end = empty.iter().rposition(|is_empty| !is_empty).unwrap_or(0);
    end >= 8 && empty[..=end].windows(2).all(|pair| pair[0] != pair[1])
}

/// Whether nothing but its place tells a row's time, so that a blank row holds one.
fn is_in_row_order(body: &[Row], profile: &Profile) -> bool {
    let ascends = |column: usize| {
        let cells = body.iter().filter_map(|row| row.cells.get(column));
        cells.filter_map(|cell| value(cell.trimmed(), DecimalMark::Point)).is_sorted()
    };
    let is_plain = |look: &Look| matches!(look, Look::Number | Look::Nothing);
    profile.looks.iter().all(is_plain) && !ascends(0)
}
