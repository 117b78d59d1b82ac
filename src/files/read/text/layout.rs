//! Where a table lies in its file, what its columns are called, and what a blank row means.

use std::collections::HashSet;

use super::header;
use super::names::names;
use super::number::value;
use super::profile::{Look, Profile, look};
use super::records::{Cell, is_empty_line};
use super::sample::Row;
use crate::files::words::{counted, excerpt};
use crate::files::{DecimalMark, ReadOptions};
use crate::{Error, Result};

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
            (Some(false), None) => match header::find(rows, profile) {
                (Some(header), _) => (None, header),
                headerless => headerless,
            },
            (None, _) => header::find(rows, profile),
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
        let header = header.map(|at| names(&rows[at], &rows[at + 1..start], body, profile));
        let width = header.as_ref().map_or(profile.width(), Vec::len);
        let empty_line_is_gap = width == 1 && !is_double_spaced(body);
        let blank_row_is_gap = width == 1 || is_in_row_order(body, profile);
        Self { header, start, width, empty_line_is_gap, blank_row_is_gap }
    }

    /// Refuses what would be read without a fault, but not as it was meant.
    pub(super) fn check(&self, rows: &[Row], profile: &Profile) -> Result<()> {
        let body = || rows[self.start..].iter().filter(|row| !row.is_blank());
        if self.header.is_none() && self.width >= 8 && rows.len() == 1 {
            return Err(Error::data(format!(
                "it is one row of {} cells; put the values of a series one below the other",
                self.width
            )));
        }
        let holds = |row: &Row, mark: char| {
            row.cells[0].is_quoted() && row.cells[0].trimmed().contains(mark)
        };
        let is_wrapped = |mark| {
            self.width == 1
                && profile.looks[0] != Look::Number
                && self.start > 0
                && holds(&rows[self.start - 1], mark)
                && body().all(|row| holds(row, mark))
        };
        if [',', ';', '\t'].into_iter().any(is_wrapped) {
            return Err(Error::data(
                "each line is one cell in quotes, delimiters and all; split the cells and save it \
                 again, or read it as one column with --delimiter none",
            ));
        }
        Ok(())
    }

    /// Refuses to skip as titles what is a table of its own.
    pub(super) fn check_titles(&self, rows: &[Row]) -> Result<()> {
        const FEWEST_ROWS: usize = 8;
        let is_value = |cell: &Cell| matches!(look(cell.trimmed()), Look::Number | Look::Stamp);
        let is_data =
            |row: &Row| row.cells.iter().take(2).filter(|cell| is_value(cell)).count() == 2;
        let mut runs = rows[..self.start].windows(FEWEST_ROWS);
        match runs.find(|run| run.iter().all(is_data)) {
            Some([first, ..]) => Err(Error::data(format!(
                "it holds one table from {} and a second from line {}; save each in a file of its \
                 own, or pass over the first with --skip-rows",
                described(&first.cells, first.line),
                rows[self.start - 1].line
            ))),
            _ => Ok(()),
        }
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
