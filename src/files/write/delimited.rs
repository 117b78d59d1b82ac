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

    pub(super) fn header(&self, schema: &Schema) -> Result<Vec<u8>, Failure> {
        let mut writer = self.writer();
        let names = schema.fields().iter().map(|field| self.guard(field.name()).into_owned());
        writer.write_record(names)?;
        Ok(writer.into_inner()?)
    }

    pub(super) fn rows(&self, batch: &RecordBatch) -> Result<Vec<u8>, Failure> {
        let columns = Cells::of_batch(batch)?;
        let (mut writer, mut cell) = (self.writer(), String::new());
        for row in 0..batch.num_rows() {
            for column in &columns {
                column.spell(row, &mut cell)?;
                let cell = if column.is_text { self.guard(&cell) } else { Cow::from(&cell) };
                writer.write_field(cell.as_bytes())?;
            }
            writer.write_record(None::<&[u8]>)?;
        }
        Ok(writer.into_inner()?)
    }

    fn writer(&self) -> csv::Writer<Vec<u8>> {
        csv::WriterBuilder::new().delimiter(self.delimiter).from_writer(Vec::new())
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
