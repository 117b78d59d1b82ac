//! The names that a header gives.

use std::collections::HashSet;

use super::header::lacks_row_names;
use super::profile::{Profile, is_known_name};
use super::records::Cell;
use super::sample::Row;

/// The names in the `header`, which the rows `below` may complete.
pub(super) fn names(header: &Row, below: &[Row], body: &[Row], profile: &Profile) -> Vec<String> {
    let cells = &header.cells;
    let name = |cell: &Cell| {
        cell.text().trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}').to_owned()
    };
    let mut names: Vec<String> = cells.iter().map(name).collect();
    if header.has_marker(profile.width()) || names[0] == "#" && names.len() > profile.width() {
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
    for row in below.iter().filter(|row| row.cells.len() == width && width > 1 && !row.is_comment())
    {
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
