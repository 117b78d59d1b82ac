//! Notices another table's header among the rows, under which other things would be read as ours.

use super::layout::described;
use super::number::{Form, form};
use super::profile::{Look, Profile};
use super::records::Cell;
use super::sample::Row;
use crate::{Error, Result};

pub(super) struct Watch<'a> {
    profile: &'a Profile,
    /// The titles, the header and its units, which files that were joined repeat.
    above: &'a [Row<'a>],
    body: &'a [Row<'a>],
    /// A column in which numbers, or else dates, belong.
    probe: Option<usize>,
    last_line: Option<u64>,
    found: Option<String>,
}

impl<'a> Watch<'a> {
    pub(super) fn new(profile: &'a Profile, head: &'a [Row<'a>], start: usize) -> Self {
        let (above, body) = head.split_at(start);
        let first = |wanted: Look| profile.looks.iter().position(|&look| look == wanted);
        let probe = first(Look::Number).or(first(Look::Measure)).or(first(Look::Stamp));
        Self {
            profile,
            above,
            body,
            probe: probe.filter(|_| profile.width() > 1),
            last_line: None,
            found: None,
        }
    }

    #[inline]
    pub(super) fn observe(&mut self, cells: &[Cell], line: u64) {
        let last_line = self.last_line.replace(line);
        // One word may be a failed reading, unless a blank line or a comment sets it off.
        let is_set_off = last_line.is_some_and(|last| line > last + 1);
        let Some(probed) = self.probe.and_then(|probe| cells.get(probe)) else { return };
        if probed.starts_as_number() {
            return;
        }
        let text = probed.trimmed();
        let may_be_name =
            text.bytes().next().is_some_and(|byte| byte > b'9') && form(text) == Form::Word;
        if (may_be_name || is_set_off && text.is_empty()) && self.found.is_none() {
            self.examine(cells, line, is_set_off);
        }
    }

    #[cold]
    fn examine(&mut self, cells: &[Cell], line: u64, is_set_off: bool) {
        let is_same =
            |row: &Row| row.cells.iter().zip(cells).all(|(a, b)| a.trimmed() == b.trimmed());
        // Failed readings leave the row its date, or in a table with no dates its label.
        let is_ours = || self.profile.shares_label(cells, self.body);
        if cells.iter().filter(|cell| !cell.is_blank()).nth(1).is_some()
            && self.profile.is_heading(cells, if is_set_off { 1 } else { 2 })
            && !self.above.iter().any(is_same)
            && !is_ours()
        {
            self.found = Some(described(cells, line));
        }
    }

    pub(super) fn finish(self) -> Result<()> {
        self.found.map_or(Ok(()), |header| {
            Err(Error::data(format!(
                "{header} is the header of a second table; save each table in a file of its own, \
                 or pass over what is above it with --skip-rows"
            )))
        })
    }
}
