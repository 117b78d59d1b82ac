//! A table for people: columns lined up, numbers rounded, and cut to fit a terminal.

use std::io::Write;

use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use console::{Alignment, Style, Term, measure_text_width, pad_str, truncate_str};

use super::Failure;
use super::cells::Cells;
use crate::files::words::printable;

/// The rows that settle the widths. Later rows are printed as they come.
const MEASURED_ROWS: usize = 10_000;
const GAP: &str = "  ";
/// However narrow the terminal, a column keeps this much.
const LEAST_WIDTH: usize = 16;
const SIGNIFICANT_DIGITS: i32 = 6;

pub(super) struct Aligned {
    columns: Vec<Column>,
    /// The rows not yet printed, the heading first, until the widths are settled.
    waiting: Option<Vec<Vec<String>>>,
    is_terminal: bool,
}

struct Column {
    width: usize,
    is_number: bool,
    is_float: bool,
    is_cut: bool,
}

impl Aligned {
    pub(super) fn new(schema: &Schema, is_terminal: bool) -> Self {
        let fields = schema.fields().iter();
        let heading = fields.clone().map(|field| printable(field.name()).into_owned()).collect();
        let columns = fields.map(|field| field.data_type()).map(|kind| Column {
            width: 0,
            is_number: kind.is_numeric(),
            is_float: kind.is_floating(),
            is_cut: false,
        });
        Self { columns: columns.collect(), waiting: Some(vec![heading]), is_terminal }
    }

    pub(super) fn write(
        &mut self,
        to: &mut impl Write,
        batch: &RecordBatch,
    ) -> Result<(), Failure> {
        let (spellers, mut cell) = (Cells::of_batch(batch)?, String::new());
        for row in 0..batch.num_rows() {
            let mut cells = Vec::with_capacity(spellers.len());
            for (speller, column) in spellers.iter().zip(&self.columns) {
                speller.spell(row, &mut cell)?;
                let number = cell.parse().ok().filter(|_| column.is_float);
                cells.push(number.map_or_else(|| printable(&cell).into_owned(), rounded));
            }
            match &mut self.waiting {
                Some(waiting) if waiting.len() < MEASURED_ROWS => waiting.push(cells),
                _ => {
                    self.print_waiting(to)?;
                    writeln!(to, "{}", self.line(&cells))?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn finish(mut self, to: &mut impl Write, closing: &str) -> Result<(), Failure> {
        self.print_waiting(to)?;
        if !closing.is_empty() {
            writeln!(to, "\n{closing}")?;
        }
        Ok(())
    }

    fn print_waiting(&mut self, to: &mut impl Write) -> Result<(), Failure> {
        let Some(rows) = self.waiting.take() else {
            return Ok(());
        };
        let room = Term::stdout().size_checked().filter(|_| self.is_terminal);
        self.measure(&rows, room.map_or(usize::MAX, |(_, width)| width.into()));
        let heading = if self.is_terminal { Style::new().bold() } else { Style::new() };
        writeln!(to, "{}", heading.apply_to(self.line(&rows[0])))?;
        Ok(rows[1..].iter().try_for_each(|row| writeln!(to, "{}", self.line(row)))?)
    }

    fn measure(&mut self, rows: &[Vec<String>], room: usize) {
        for (place, column) in self.columns.iter_mut().enumerate() {
            let cells = || rows.iter().map(|row| row[place].as_str());
            column.width = cells().map(measure_text_width).max().unwrap_or(0);
            let is_number = |cell: &str| cell.trim_start_matches('<').parse::<f64>().is_ok();
            column.is_number |= cells().skip(1).all(|cell| cell.is_empty() || is_number(cell));
        }
        // Only a last column of text is cut: the others hold what tells the rows apart.
        if let Some((last, others)) = self.columns.split_last_mut().filter(|(c, _)| !c.is_number) {
            let taken: usize = others.iter().map(|column| column.width + GAP.len()).sum();
            let left = room.saturating_sub(taken).max(LEAST_WIDTH);
            last.is_cut = last.width > left;
            last.width = last.width.min(left);
        }
    }

    fn line(&self, cells: &[String]) -> String {
        let padded = cells.iter().zip(&self.columns).map(|(cell, column)| match column {
            Column { is_cut: true, .. } if measure_text_width(cell) > column.width => {
                truncate_str(cell, column.width, "…")
            }
            Column { is_number: true, .. } => pad_str(cell, column.width, Alignment::Right, None),
            _ => pad_str(cell, column.width, Alignment::Left, None),
        });
        padded.collect::<Vec<_>>().join(GAP).trim_end().to_owned()
    }
}

fn rounded(number: f64) -> String {
    if number == 0.0 || !number.is_finite() {
        return number.to_string();
    }
    let magnitude = number.abs().log10().floor() as i32;
    if !(-4..15).contains(&magnitude) {
        return format!("{number:.2e}");
    }
    let decimals = (SIGNIFICANT_DIGITS - 1 - magnitude).clamp(0, SIGNIFICANT_DIGITS) as usize;
    let text = format!("{number:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

#[cfg(test)]
mod tests {
    use arrow::datatypes::{DataType, Field};

    use super::*;

    #[test]
    fn numbers_keep_six_digits() {
        let shown = [86400.0, 31556952.4, 0.123456789, -2.5, 1.234e-9, 100.0].map(rounded);
        assert_eq!(shown, ["86400", "31556952", "0.123457", "-2.5", "1.23e-9", "100"]);
    }

    #[test]
    fn a_long_note_is_cut_to_the_terminal() {
        let fields = ["id", "note"].map(|name| Field::new(name, DataType::Utf8, true));
        let mut table = Aligned::new(&Schema::new(fields.to_vec()), false);
        let rows = [["id", "note"], ["東京", "duplicates averaged; few cycles"]]
            .map(|row| row.map(str::to_owned).to_vec());
        table.measure(&rows, 26);
        assert_eq!(table.line(&rows[0]), "id    note");
        assert_eq!(table.line(&rows[1]), "東京  duplicates averaged…");
    }
}
