//! Which records of a chunk are rows of the table.

use std::collections::VecDeque;

use super::layout::{Layout, described};
use super::records::{Cell, Dialect, Records, is_empty_line};
use super::sample::Row;
use super::unquoted::Unquoted;
use crate::files::words::counted;
use crate::{Error, Result};

/// The most lines that a footer may have.
const FOOTER_LINES: usize = 100;

/// Records that are taken one by one are batched by about this many cells, which stay in the fastest cache.
const BATCH_CELLS: usize = 512;

/// Some rows, which are worked through a column at a time.
pub(super) struct Batch<'a> {
    cells: Vec<Cell<'a>>,
    width: usize,
    /// The line of each row.
    pub(super) lines: Vec<u64>,
}

impl<'a> Batch<'a> {
    pub(super) fn rows(&self) -> impl Iterator<Item = &[Cell<'a>]> {
        self.cells.chunks_exact(self.width)
    }

    pub(super) fn column(&self, place: usize) -> impl Iterator<Item = Cell<'a>> {
        self.rows().map(move |row| row[place])
    }
}

pub(super) struct Rules {
    dialect: Dialect,
    width: usize,
    header: Vec<String>,
    /// How the comments above the table start, such as `#types`. Joined files repeat them.
    markers: Vec<String>,
    empty_line_is_gap: bool,
    blank_row_is_gap: bool,
}

#[derive(Clone, Copy)]
enum Oddity {
    RepeatedHeader,
    Comment,
    Short,
    Footer,
}

/// For each oddity, how many records had it, and the first of them.
#[derive(Default)]
pub(super) struct Oddities([(u64, String); 4]);

impl Oddities {
    fn note(&mut self, oddity: Oddity, cells: &[Cell], line: u64) {
        let (count, first) = &mut self.0[oddity as usize];
        if *count == 0 {
            *first = described(cells, line);
        }
        *count += 1;
    }

    /// What to say of the chunks of a file.
    pub(super) fn remarks(chunks: &[Self]) -> impl Iterator<Item = String> {
        let all = [Oddity::RepeatedHeader, Oddity::Comment, Oddity::Short, Oddity::Footer];
        all.into_iter().filter_map(|oddity| {
            let found = || chunks.iter().map(|chunk| &chunk.0[oddity as usize]);
            let (_, first) = found().find(|(count, _)| *count > 0)?;
            let lines = counted(found().map(|(count, _)| count).sum(), "line");
            Some(match oddity {
                Oddity::RepeatedHeader => {
                    format!("skipped the header again on {lines}, from {first}")
                }
                Oddity::Comment => format!("skipped comments on {lines}, from {first}"),
                Oddity::Short => {
                    format!("too few cells on {lines}, from {first}; the rest are read as missing")
                }
                Oddity::Footer => format!("skipped after the table {lines}, from {first}"),
            })
        })
    }
}

impl Rules {
    pub(super) fn new(dialect: Dialect, layout: &Layout, head: &[Row]) -> Self {
        let Layout { width, empty_line_is_gap, blank_row_is_gap, .. } = *layout;
        // In one column of states, a state may well have the column's name.
        let header = layout.header.clone().filter(|_| width > 1).unwrap_or_default();
        let comments = head[..layout.start].iter().filter(|row| row.is_comment() && width > 1);
        let markers = comments.map(|row| row.cells[0].trimmed().to_owned()).collect();
        Self { dialect, width, header, markers, empty_line_is_gap, blank_row_is_gap }
    }

    /// Calls `visit` with all the rows, or with those before an error. Gives their number.
    pub(super) fn each_batch<'a>(
        &self,
        text: &'a str,
        line: u64,
        oddities: &mut Oddities,
        visit: &mut dyn FnMut(&Batch<'a>),
    ) -> Result<usize> {
        let mut records = Records::new(text, self.dialect, line);
        let mut unquoted = Unquoted::new(self.dialect, self.width);
        let (mut batch, mut rows) =
            (Batch { cells: Vec::new(), width: self.width, lines: Vec::new() }, 0);
        // A stretch that has an unusual record is not split a second time.
        let mut tried = 0;
        while records.offset < text.len() {
            batch.lines.clear();
            let mut filled = Ok(());
            let quick = unquoted.as_mut().filter(|_| records.offset >= tried);
            let length = quick.and_then(|quick| {
                tried = records.offset + quick.stretch();
                quick.split(&text[records.offset..], &mut batch.cells)
            });
            if let Some(length) = length
                && batch.rows().all(|cells| self.is_ordinary(cells))
            {
                let lines = records.line..records.line + batch.rows().count() as u64;
                (records.offset, records.line) = (records.offset + length, lines.end);
                batch.lines.extend(lines);
                tried = records.offset;
            } else {
                filled = self.fill(&mut batch, &mut records, oddities);
            }
            visit(&batch);
            filled?;
            rows += batch.lines.len();
        }
        Ok(rows)
    }

    /// Takes the rows of the next records one by one.
    fn fill<'a>(
        &self,
        Batch { cells, lines, .. }: &mut Batch<'a>,
        records: &mut Records<'a>,
        oddities: &mut Oddities,
    ) -> Result<()> {
        let (mut record, mut line) = (Vec::new(), records.line);
        cells.clear();
        while cells.len() < BATCH_CELLS && records.next(&mut record)? {
            if self.is_ordinary(&record) || self.admit(&mut record, line, oddities)? {
                cells.append(&mut record);
                lines.push(line);
            }
            line = records.line;
        }
        Ok(())
    }

    /// Whether a record is plainly a row, and no header, comment or blank line.
    #[inline(always)]
    fn is_ordinary(&self, cells: &[Cell]) -> bool {
        let heading = self.header.first().map_or("", String::as_str).as_bytes();
        let first = cells[0].trimmed().as_bytes();
        cells.len() == self.width
            && (first.last() != heading.last() || first != heading)
            && first.first().is_some_and(|&byte| byte != b'#' && byte != 0xef)
    }

    /// Says whether an unusual record is a row, and pads it if it is short.
    fn admit(&self, cells: &mut Vec<Cell>, line: u64, oddities: &mut Oddities) -> Result<bool> {
        let filled = cells.iter().rposition(|cell| !cell.is_blank()).map_or(0, |last| last + 1);
        let first = cells[0].trimmed();
        let names = cells.iter().map(|cell| cell.trimmed().trim_start_matches('\u{feff}'));
        let is_row = if filled == 0 {
            if is_empty_line(cells) { self.empty_line_is_gap } else { self.blank_row_is_gap }
        } else if names.clone().eq(&self.header)
            || first.starts_with('#') && names.skip(1).eq(&self.header)
        {
            oddities.note(Oddity::RepeatedHeader, cells, line);
            false
        } else if is_comment(first, cells, self.width) || self.markers.iter().any(|m| m == first) {
            oddities.note(Oddity::Comment, cells, line);
            false
        } else if filled > self.width {
            return Err(Error::data(format!(
                "{} has {filled} cells, but the table has {}; a cell that holds the delimiter \
                 needs quotes, --delimiter names another, and --skip-rows passes over titles, or \
                 down to a second table",
                described(cells, line),
                counted(self.width as u64, "column")
            )));
        } else {
            if cells.len() < self.named_width() {
                oddities.note(Oddity::Short, cells, line);
            }
            true
        };
        cells.resize(self.width, Cell::BLANK);
        Ok(is_row)
    }

    /// The width without any delimiters that trail the header.
    fn named_width(&self) -> usize {
        self.header.iter().rposition(|name| !name.is_empty()).map_or(self.width, |last| last + 1)
    }

    /// Takes the footer and the empty lines off the last chunk of a file.
    pub(super) fn without_footer<'a>(
        &self,
        text: &'a str,
        line: u64,
        is_footer: impl Fn(&[Cell]) -> bool,
        oddities: &mut Oddities,
    ) -> Result<&'a str> {
        // MS-DOS ends a file with Ctrl-Z.
        let text = text.strip_suffix('\x1a').unwrap_or(text);
        let (mut records, mut cells) = (Records::new(text, self.dialect, line), Vec::new());
        // The last records that hold anything: where each starts and ends, and its line.
        let mut tail = VecDeque::with_capacity(FOOTER_LINES + 2);
        loop {
            let (start, line) = (records.offset, records.line);
            if !records.next(&mut cells)? {
                break;
            }
            if !is_empty_line(&cells) {
                tail.push_back((start..records.offset, line));
                tail.drain(..tail.len().saturating_sub(FOOTER_LINES + 1));
            }
        }

        let (mut footer, mut ends) = (Vec::new(), Vec::new());
        let mut end = tail.back().map_or(0, |(bytes, _)| bytes.end);
        while let Some((bytes, line)) = tail.pop_back() {
            Records::new(&text[bytes.clone()], self.dialect, line).next(&mut cells)?;
            if cells.iter().all(|cell| cell.is_blank()) && (!footer.is_empty() || self.width > 1) {
                // Blank rows go with a footer; with none, they are left to `each_batch`.
                if !footer.is_empty() {
                    end = tail.back().map_or(0, |(bytes, _)| bytes.end);
                }
            } else if is_footer(&cells) {
                // Rows that go on under one label, such as Total, are a series.
                if footer
                    .last()
                    .is_some_and(|(below, _): &(Vec<Cell>, _)| is_same_series(&cells, below))
                {
                    footer.pop();
                    end = ends[ends.len() - 1];
                    break;
                }
                ends.push(end);
                footer.push((cells.clone(), line));
                end = tail.back().map_or(0, |(bytes, _)| bytes.end);
            } else {
                let is_cut = bytes.end == text.len() && !text.ends_with(['\n', '\r']);
                if is_cut && cells.len() < self.named_width() {
                    return Err(Error::data(format!(
                        "the file ends in the middle of {}; is it cut short?",
                        described(&cells, line)
                    )));
                }
                break;
            }
        }
        if let Some((cells, line)) = footer.get(FOOTER_LINES) {
            return Err(Error::data(format!(
                "its footer is longer than the limit of {FOOTER_LINES} lines, as {} is no row of \
                 the table; remove it",
                described(cells, *line)
            )));
        }
        footer.iter().rev().for_each(|(cells, line)| oddities.note(Oddity::Footer, cells, *line));
        Ok(&text[..end])
    }
}

fn is_same_series(a: &[Cell], b: &[Cell]) -> bool {
    let has_more = |cells: &[Cell]| cells[1..].iter().any(|cell| !cell.is_blank());
    a[0].trimmed() == b[0].trimmed() && a[0].trimmed().len() > 1 && has_more(a) && has_more(b)
}

/// `#N/A` is a cell and `#general` may be an id, but neither is alone on its line or holds a space.
fn is_comment(first: &str, cells: &[Cell], width: usize) -> bool {
    let is_alone = cells[1..].iter().all(|cell| cell.is_blank());
    let reads_as_prose = first == "#" || first.starts_with("# ");
    // As in Zeek's `#close`, followed by a time.
    let is_directive = width > 2
        && cells.len() == 2
        && first.len() > 1
        && first.bytes().skip(1).all(|b| b.is_ascii_lowercase() || b == b'_');
    !cells[0].is_quoted()
        && first.starts_with('#')
        && (reads_as_prose && (is_alone || cells.len() != width)
            || width > 1 && cells.len() == 1
            || is_directive)
}
