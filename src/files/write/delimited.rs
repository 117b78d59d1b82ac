//! CSV and TSV.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;

use super::Failure;
use super::cells::Cells;
use crate::files::words::printable;

pub(super) struct Delimited {
    delimiter: u8,
    guards_formulas: bool,
    is_terminal: bool,
    neutralised: AtomicU64,
}

impl Delimited {
    pub(super) fn new(delimiter: u8, guards_formulas: bool, is_terminal: bool) -> Self {
        Self { delimiter, guards_formulas, is_terminal, neutralised: AtomicU64::new(0) }
    }

    /// How many cells have been given an apostrophe.
    pub(super) fn neutralised(&self) -> u64 {
        self.neutralised.load(Relaxed)
    }

    pub(super) fn header(&self, schema: &Schema) -> Vec<u8> {
        let mut text = Vec::new();
        schema.fields().iter().for_each(|field| self.push(field.name(), true, &mut text));
        end_row(&mut text, 0);
        text
    }

    pub(super) fn rows(&self, batch: &RecordBatch) -> Result<Vec<u8>, Failure> {
        let columns = Cells::of_batch(batch)?;
        let (mut text, mut cell) = (Vec::new(), String::new());
        for row in 0..batch.num_rows() {
            let start = text.len();
            for column in &columns {
                column.spell(row, &mut cell)?;
                self.push(&cell, column.is_text, &mut text);
            }
            end_row(&mut text, start);
        }
        Ok(text)
    }

    /// Adds a cell and a delimiter. The `csv` crate cannot be told to quote just one cell.
    fn push(&self, cell: &str, is_text: bool, to: &mut Vec<u8>) {
        let cell = if is_text { self.guard(cell) } else { Cow::from(cell) };
        // A spreadsheet may split the line at another delimiter than ours.
        let hides_formula = || cell.split([';', ',', '\t']).skip(1).any(is_formula);
        let is_special = |byte| matches!(byte, b'"' | b'\r' | b'\n') || byte == self.delimiter;
        if cell.bytes().any(is_special) || is_text && self.guards_formulas && hides_formula() {
            to.extend(["\"", &cell.replace('"', "\"\""), "\""].concat().bytes());
        } else {
            to.extend_from_slice(cell.as_bytes());
        }
        to.push(self.delimiter);
    }

    fn guard<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.is_terminal {
            printable(text)
        } else if self.guards_formulas && is_formula(text) {
            self.neutralised.fetch_add(1, Relaxed);
            Cow::Owned(format!("'{text}"))
        } else {
            Cow::Borrowed(text)
        }
    }
}

/// Ends the row that began at `start`. A lone empty cell is quoted, or it would be a blank line.
fn end_row(text: &mut Vec<u8>, start: usize) {
    text.truncate(start.max(text.len().saturating_sub(1)));
    text.extend_from_slice(if text.len() == start { b"\"\"\n" } else { b"\n" });
}

/// A signed number, however it is spelled, is no formula, and neither is a lone dash.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start();
    match text.as_bytes().first() {
        Some(b'=' | b'@') => text.len() > 1,
        Some(b'+' | b'-') => {
            let is_numeral = |c: char| c.is_ascii_digit() || ".,' %$€£\u{a0}\u{202f}".contains(c);
            let is_number = text[1..].chars().all(is_numeral)
                || text.trim_end().replace(',', ".").parse::<f64>().is_ok();
            !is_number && !text.bytes().all(|byte| byte == b'-')
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::is_formula;

    #[test]
    fn formulas_are_told_from_signed_numbers() {
        for formula in ["=1+1", "@SUM(A1)", "+A1", "-2+3", "\t=A1", " =A1", "-cmd|' /C x'!A0"] {
            assert!(is_formula(formula), "{formula}");
        }
        for text in ["-1.5", "+3", "-1.234,5", "-1e-7", "-inf", "-", "--", "a=b", "", "-5 %"] {
            assert!(!is_formula(text), "{text}");
        }
    }
}
