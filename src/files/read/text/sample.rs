//! The first records of a file, and the dialect that they show.

use std::collections::HashMap;

use super::number::form;
use super::records::{Cell, Dialect, Records, is_empty_line};
use crate::files::NO_DELIMITER;
use crate::files::read::chunks::{MAX_RECORD_BYTES, as_text, too_long};
use crate::files::read::content::{Content, newline};
use crate::files::read::{MAX_COLUMNS, check_width};
use crate::files::words::excerpt;
use crate::{Error, Result};

const SAMPLE_BYTES: usize = 1 << 17;
/// A sample grows until it has this many lines.
const LEAST_LINES: usize = 20;
/// Title rows beyond about half of these need `--skip-rows`.
pub(super) const SAMPLE_ROWS: usize = 1000;
const HIVE_DELIMITER: u8 = 1;
/// In order of preference: cells hold commas more often than they hold the others.
const DELIMITERS: [u8; 5] = [HIVE_DELIMITER, b'\t', b';', b'|', b','];

/// Whole lines from the start of a file.
pub(super) struct Sample {
    pub(super) text: String,
    /// Where the text starts in the file, and on which line.
    pub(super) offset: u64,
    pub(super) line: u64,
    pub(super) newline: u8,
    /// As in [`Dialect`].
    pub(super) backslashes: bool,
    /// The delimiter that a first line such as Excel's `sep=;` names.
    declared: Option<u8>,
}

pub(super) struct Row<'a> {
    pub(super) cells: Vec<Cell<'a>>,
    /// Where it starts in the sample, and on which line.
    pub(super) offset: usize,
    pub(super) line: u64,
}

impl Row<'_> {
    pub(super) fn is_blank(&self) -> bool {
        self.cells.iter().all(|cell| cell.is_blank())
    }

    pub(super) fn is_comment(&self) -> bool {
        self.cells[0].trimmed().starts_with('#')
    }

    /// Whether a cell such as `#` or `#fields` stands before one for each of `width` columns.
    pub(super) fn has_marker(&self, width: usize) -> bool {
        self.is_comment() && self.cells.len() == width + 1 && !self.cells[width].is_blank()
    }
}

impl Sample {
    /// Takes a sample from after the first `skipped` lines.
    pub(super) fn take(content: &Content, skipped: usize) -> Result<Self> {
        let (mut offset, mut line, mut size) = (content.text_start()?, 1, SAMPLE_BYTES);
        loop {
            let end = content.len().min(offset + size as u64);
            let bytes = content.bytes(offset..end)?;
            let newline = newline(&bytes);
            let ends: Vec<_> = memchr::memchr_iter(newline, &bytes).map(|at| at + 1).collect();
            let to_skip = (skipped - (line - 1) as usize).min(ends.len());
            let is_whole = end == content.len();
            if to_skip > 0 {
                (offset, line) = (offset + ends[to_skip - 1] as u64, line + to_skip as u64);
            } else if is_whole || ends.len() >= LEAST_LINES || size >= MAX_RECORD_BYTES {
                let whole = if is_whole { Some(&bytes.len()) } else { ends.last() };
                let mut whole = *whole.ok_or_else(|| too_long(line))?;
                if (line as usize) <= skipped {
                    whole = 0;
                }
                let text = as_text(&bytes[..whole], line, newline)?.to_owned();
                check_lines(&text, newline)?;
                let sample =
                    Self { text, offset, line, newline, backslashes: false, declared: None };
                return Ok(sample.past_declaration());
            } else {
                size *= 8;
            }
        }
    }

    fn past_declaration(mut self) -> Self {
        let first = self.text.split_inclusive(char::from(self.newline)).next().unwrap_or_default();
        let bare = first.trim_end_matches(['\r', '\n']).trim_matches('"');
        if let Some(&[delimiter]) = bare.as_bytes().strip_prefix(b"sep=") {
            let length = first.len();
            self.declared = Some(delimiter);
            self.text.drain(..length);
            (self.offset, self.line) = (self.offset + length as u64, self.line + 1);
        }
        self
    }

    pub(super) fn dialect(&self, delimiter: u8) -> Dialect {
        Dialect { delimiter, newline: self.newline, backslashes: self.backslashes }
    }

    /// Takes `\"` for an escape everywhere, if more rows then have the same number of cells.
    pub(super) fn settle_escapes(&mut self) {
        let best = |sample: &Self| DELIMITERS.into_iter().filter_map(|d| sample.agreement(d)).max();
        if self.text.contains("\\\"") {
            let without = best(self);
            self.backslashes = true;
            self.backslashes = best(self) > without;
        }
    }

    /// The records as far as they can be read. A fault is for the reading of the whole to report.
    pub(super) fn rows(&self, delimiter: u8) -> Vec<Row<'_>> {
        let mut records = Records::new(&self.text, self.dialect(delimiter), self.line);
        let next = || {
            let mut row = Row { cells: Vec::new(), offset: records.offset, line: records.line };
            records.next(&mut row.cells).ok()?.then_some(row)
        };
        std::iter::from_fn(next).take(SAMPLE_ROWS).collect()
    }

    /// Where the record after `row` starts, and on which line.
    pub(super) fn past(&self, row: &Row, dialect: Dialect) -> Result<(usize, u64)> {
        let mut records = Records::new(&self.text[row.offset..], dialect, row.line);
        records.next(&mut Vec::new())?;
        Ok((row.offset + records.offset, records.line))
    }

    /// The delimiter that gives the most rows the same number of cells.
    pub(super) fn delimiter(&self) -> Result<u8> {
        if let Some(delimiter) = self.declared {
            return Ok(delimiter);
        }
        let present = DELIMITERS.into_iter().filter(|d| self.text.as_bytes().contains(d));
        let scored = present.filter_map(|delimiter| Some((self.agreement(delimiter)?, delimiter)));
        match scored.rev().max_by_key(|&(rows, _)| rows) {
            Some((_, b',')) if self.is_one_column_of_numbers()? => Ok(NO_DELIMITER),
            Some((_, delimiter)) => Ok(delimiter),
            None if self.is_spaced_numbers() || self.is_spaced_table() => Ok(b' '),
            None => Ok(NO_DELIMITER),
        }
    }

    /// The lines that hold something, trimmed.
    fn lines(&self) -> impl Iterator<Item = &str> {
        let lines = self.text.split(char::from(self.newline)).map(str::trim);
        lines.filter(|line| !line.is_empty()).take(SAMPLE_ROWS)
    }

    /// How many rows have the usual number of cells, from where that number sets in.
    fn agreement(&self, delimiter: u8) -> Option<usize> {
        let mut rows = self.rows(delimiter);
        let is_comment = |row: &Row| row.cells[0].trimmed().starts_with("# ");
        rows.retain(|row| !is_empty_line(&row.cells) && !is_comment(row));
        let widths: Vec<usize> = rows.iter().map(|row| row.cells.len()).collect();
        let usual = commonest(widths.iter().copied().filter(|&width| width > 1))?;
        let run = |length| widths.windows(length).position(|run| run.iter().all(|&w| w == usual));
        let start = run(3).or_else(|| run(2)).or_else(|| run(1).filter(|&start| start == 0))?;
        let agreeing = widths[start..].iter().filter(|&&width| width == usual).count();
        let split = widths[start..].iter().filter(|&&width| width > 1).count();
        (2 * split >= widths.len() - start && 5 * split >= widths.len()).then_some(agreeing)
    }

    /// Whether the commas in lines such as `1,5` are part of the numbers.
    fn is_one_column_of_numbers(&self) -> Result<bool> {
        let lines: Vec<&str> = self.lines().collect();
        let is_number = |line: &str| line.trim_matches(',') == line && form(line).is_number();
        let start = lines.iter().position(|line| is_number(line)).unwrap_or(lines.len());
        let (numbers, others): (Vec<&str>, Vec<&str>) =
            lines[start..].iter().partition(|l| is_number(l));
        if numbers.len() <= others.len() || others.iter().any(|line| line.ends_with(',')) {
            return Ok(false);
        }
        if let Some(header) = lines[..start].last() {
            let is_one_quoted_cell = header.split('"').step_by(2).all(str::is_empty);
            return Ok(!header.contains(',') || is_one_quoted_cell);
        }
        // With no header, only a spelling that two integers would not have can tell.
        let integer = |text: &str| text.parse::<i64>().ok().filter(|n| n.to_string() == text);
        let first_of_pair = |line: &&str| {
            let (first, others) = line.split_once(',')?;
            others
                .split(',')
                .all(|cell| cell.contains('.') || integer(cell).is_some())
                .then_some(())?;
            integer(first)
        };
        match numbers.iter().map(first_of_pair).collect::<Option<Vec<i64>>>() {
            None => Ok(true),
            Some(firsts) if firsts.is_sorted_by(|a, b| a < b) => Ok(false),
            Some(_) => Err(Error::data(format!(
                "it has no header, and lines such as {} may be one number or two; say which with \
                 --delimiter none or --delimiter ,",
                excerpt(numbers[0])
            ))),
        }
    }

    /// Whether spaces give every line the same cells, with words above a last column of numbers.
    fn is_spaced_table(&self) -> bool {
        let mut rows = self.rows(b' ');
        rows.retain(|row| !row.is_blank());
        let comments = rows.iter().take_while(|row| row.is_comment()).count();
        let Some((header, body)) = rows[comments..].split_first() else {
            return false;
        };
        // Below comments, the header may be one of them.
        let is_named = |row: &Row| {
            row.cells.len() - usize::from(row.has_marker(header.cells.len())) == header.cells.len()
        };
        let has_numbers = |row: &Row| row.cells.iter().any(|cell| form(cell.trimmed()).is_number());
        if header.cells.len() > 2 && rows[..comments].iter().any(is_named) && has_numbers(header) {
            return body
                .iter()
                .all(|row| row.is_comment() || row.cells.len() == header.cells.len());
        }
        let ends_in_number =
            |row: &&Row| row.cells.last().is_some_and(|cell| form(cell.trimmed()).is_number());
        header.cells.len() > 1
            && !header.cells.iter().any(|cell| form(cell.trimmed()).is_number())
            && body.iter().all(|row| row.cells.len() == header.cells.len())
            && 2 * body.iter().filter(ends_in_number).count() > body.len()
            && !self.lines().any(|line| form(line).is_number())
    }

    /// Whether most lines are numbers set apart by spaces, as instruments and NumPy write them.
    fn is_spaced_numbers(&self) -> bool {
        let lines: Vec<&str> = self.lines().filter(|line| !line.starts_with('#')).collect();
        let is_spaced = |line: &&&str| {
            let mut cells = line.split_ascii_whitespace();
            // Not `1 234,5`, nor a date and a time, nor `Mar 1 2024`.
            !form(line).is_number()
                && cells.clone().count() > 1
                && cells.next_back().is_some_and(|last| form(last).is_number())
                && cells.all(|cell| {
                    cell.trim_start_matches(['-', '"', '.'])
                        .starts_with(|c: char| c.is_ascii_digit())
                })
        };
        2 * lines.iter().filter(is_spaced).count() > lines.len()
    }
}

/// Refuses a line that is far too wide before its cells take up memory.
fn check_lines(text: &str, newline: u8) -> Result<()> {
    for line in text.split(char::from(newline)).filter(|line| line.len() > MAX_COLUMNS) {
        let cells = |delimiter| memchr::memchr_iter(delimiter, line.as_bytes()).count() + 1;
        // Decimal commas and quoted text hold delimiters too.
        let most = DELIMITERS.into_iter().map(cells).max().filter(|&most| most > 5 * MAX_COLUMNS);
        most.map_or(Ok(()), check_width)?;
    }
    Ok(())
}

/// The number that comes most often; of several, the greatest.
pub(super) fn commonest(numbers: impl Iterator<Item = usize>) -> Option<usize> {
    let mut counts: HashMap<usize, usize> = HashMap::new();
    numbers.for_each(|number| *counts.entry(number).or_default() += 1);
    counts.into_iter().max_by_key(|&(number, count)| (count, number)).map(|(number, _)| number)
}
