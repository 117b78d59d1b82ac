//! Splits delimited text into records and cells, without copying.
//!
//! The `csv` crate would not do here: it hides blank lines, which can be gaps, and reads an
//! unclosed quote to the end of the file without a word. It is this code's oracle in the tests.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memchr3, memrchr};

use crate::{Error, Result};

/// What ends a cell and what ends a line. With `\n`, a `\r` before it is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Dialect {
    /// A space stands for any run of spaces.
    pub(super) delimiter: u8,
    pub(super) newline: u8,
    /// Within quotes, a backslash always escapes a quote or a backslash, as Spark writes them.
    pub(super) backslashes: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    /// Within the quotes, if there are any.
    raw: &'a str,
    quoting: Quoting,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    None,
    Plain,
    /// Holds `""` or `\"`.
    Escaped,
    /// Holds a backslash, in a dialect of backslashes.
    Backslashed,
}

impl<'a> Cell<'a> {
    pub(super) const BLANK: Self = Self::bare("");

    /// A cell with no quotes.
    pub(super) const fn bare(raw: &'a str) -> Self {
        Self { raw, quoting: Quoting::None }
    }

    /// For the last cell of a line, which may end in `\r\n`.
    #[inline(always)]
    pub(super) fn drop_returns(&mut self) {
        while self.quoting == Quoting::None && self.raw.as_bytes().last() == Some(&b'\r') {
            self.raw = &self.raw[..self.raw.len() - 1];
        }
    }

    /// With any spaces and escapes left in.
    pub(super) fn raw(self) -> &'a str {
        self.raw
    }

    /// Without spaces around it, and with any escapes left in: enough to tell a number.
    #[inline(always)]
    pub(super) fn trimmed(self) -> &'a str {
        let is_ink = |byte: &u8| (b'!'..=b'~').contains(byte);
        let bytes = self.raw.as_bytes();
        if bytes.first().is_some_and(is_ink) && bytes.last().is_some_and(is_ink) {
            self.raw
        } else {
            trim(self.raw)
        }
    }

    /// The text. Spaces around it count only within quotes.
    #[inline]
    pub(super) fn text(self) -> Cow<'a, str> {
        if self.quoting == Quoting::None { self.trimmed().into() } else { self.verbatim() }
    }

    pub(super) fn verbatim(self) -> Cow<'a, str> {
        match self.quoting {
            Quoting::Escaped if self.raw.split("\"\"").any(|piece| piece.contains('"')) => {
                self.raw.replace("\\\"", "\"").into()
            }
            Quoting::Escaped => self.raw.replace("\"\"", "\"").into(),
            Quoting::Backslashed => {
                let pieces = self.raw.split("\\\\").map(|piece| piece.replace("\\\"", "\""));
                pieces.collect::<Vec<_>>().join("\\").into()
            }
            _ => self.raw.into(),
        }
    }

    pub(super) fn is_blank(self) -> bool {
        self.trimmed().is_empty()
    }

    /// Whether it starts with a digit, a sign or other such mark.
    #[inline]
    pub(super) fn starts_as_number(self) -> bool {
        matches!(self.raw.as_bytes(), [b'!'..=b'9', ..])
    }

    /// Whether [`Cell::text`] drops spaces.
    #[inline]
    pub(super) fn is_padded(self, trimmed: &str) -> bool {
        trimmed.len() != self.raw.len() && !trimmed.is_empty() && !self.is_quoted()
    }

    pub(super) fn is_quoted(self) -> bool {
        self.quoting != Quoting::None
    }
}

/// Out of line, as few cells need it.
#[inline(never)]
fn trim(text: &str) -> &str {
    text.trim()
}

/// Whether a record is a line with nothing on it, not even a delimiter or a pair of quotes.
pub(super) fn is_empty_line(cells: &[Cell]) -> bool {
    matches!(cells, [cell] if cell.is_blank() && !cell.is_quoted())
}

pub(super) struct Records<'a> {
    text: &'a str,
    dialect: Dialect,
    /// Where the next record starts.
    pub(super) offset: usize,
    /// The line on which it starts.
    pub(super) line: u64,
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a str, dialect: Dialect, line: u64) -> Self {
        Self { text, dialect, offset: 0, line }
    }

    /// Replaces `cells` with those of the next record, and says whether there was one.
    #[inline]
    pub(super) fn next(&mut self, cells: &mut Vec<Cell<'a>>) -> Result<bool> {
        let (bytes, Dialect { delimiter, newline, .. }) = (self.text.as_bytes(), self.dialect);
        if self.offset >= bytes.len() {
            return Ok(false);
        }
        cells.clear();
        let mut start = self.offset;
        loop {
            let first = past_spaces(bytes, start);
            let (mut cell, end) = if bytes.get(first) == Some(&b'"') {
                self.quoted(first)?
            } else {
                start = if delimiter == b' ' { first } else { start };
                let end = find_either(bytes, start, delimiter, newline);
                (Cell::bare(&self.text[start..end]), end)
            };
            if bytes.get(end) == Some(&delimiter) {
                cells.push(cell);
                start = end + 1;
                continue;
            }
            cell.drop_returns();
            if delimiter != b' ' || cells.is_empty() || !is_empty_line(&[cell]) {
                cells.push(cell);
            }
            self.offset = bytes.len().min(end + 1);
            self.line += 1;
            return Ok(true);
        }
    }

    /// The cell whose quote opens at `open`, and where it ends.
    fn quoted(&mut self, open: usize) -> Result<(Cell<'a>, usize)> {
        let (bytes, line) = (self.text.as_bytes(), self.line);
        let unclosed = || {
            Error::data(format!(
                "line {line} opens a quote that is not closed; is the file cut short?"
            ))
        };
        let Closing { at, quoting, lines } =
            closing(bytes, open, self.dialect).ok_or_else(unclosed)?;
        self.line += lines;
        let end = find_either(bytes, at + 1, self.dialect.delimiter, self.dialect.newline);
        if bytes[at + 1..end].iter().all(u8::is_ascii_whitespace) {
            Ok((Cell { raw: &self.text[open + 1..at], quoting }, end))
        } else if lines == 0 {
            // Such as `"Big" pump`: the quotes are part of the text.
            Ok((Cell::bare(&self.text[open..end]), end))
        } else {
            Err(unclosed())
        }
    }
}

#[inline]
fn past_spaces(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at) == Some(&b' ') {
        at += 1;
    }
    at
}

/// The first `a` or `b` from `at` on, or the end. Cells are too short for `memchr` to pay, so this
/// tests eight bytes at a time in one word.
#[inline]
fn find_either(bytes: &[u8], mut at: usize, a: u8, b: u8) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // Sets the high bit of the lowest zero byte, and of none below it.
    let zeros = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7);
    while let Some(word) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(*word);
        let found = zeros(word ^ (ONES * u64::from(a))) | zeros(word ^ (ONES * u64::from(b)));
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    memchr2(a, b, &bytes[at..]).map_or(bytes.len(), |found| at + found)
}

struct Closing {
    at: usize,
    quoting: Quoting,
    /// The line ends within the quotes.
    lines: u64,
}

/// Finds the quote that closes the one at `open`. Spark's `\"` is an escape as well as `""`,
/// except at the end of a cell, where it is more likely the end of a Windows path.
#[inline]
fn closing(bytes: &[u8], open: usize, dialect: Dialect) -> Option<Closing> {
    if dialect.backslashes {
        return closing_past_backslashes(bytes, open, dialect.newline);
    }
    let ends_cell = |at: usize| {
        bytes.get(at).is_none_or(|&b| b == dialect.delimiter || b == b'\n' || b == b'\r')
    };
    let mut found = Closing { at: open, quoting: Quoting::Plain, lines: 0 };
    let mut uses_backslashes = false;
    loop {
        found.at = find_either(bytes, found.at + 1, b'"', dialect.newline);
        if *bytes.get(found.at)? != b'"' {
            found.lines += 1;
            continue;
        }
        let (after_backslash, at) = (bytes[found.at - 1] == b'\\', found.at);
        if bytes.get(at + 1) == Some(&b'"') && !(after_backslash && uses_backslashes) {
            found.at += 1;
        } else if after_backslash && (uses_backslashes || !ends_cell(at + 1)) {
            uses_backslashes = true;
        } else {
            return Some(found);
        }
        found.quoting = Quoting::Escaped;
    }
}

#[cold]
fn closing_past_backslashes(bytes: &[u8], open: usize, newline: u8) -> Option<Closing> {
    let mut found = Closing { at: open, quoting: Quoting::Plain, lines: 0 };
    loop {
        found.at += 1 + memchr3(b'"', b'\\', newline, &bytes[found.at + 1..])?;
        match bytes[found.at..] {
            [b'"', ..] => return Some(found),
            [b'\\', b'"' | b'\\', ..] => {
                (found.at, found.quoting) = (found.at + 1, Quoting::Backslashed)
            }
            _ => found.lines += u64::from(bytes[found.at] == newline),
        }
    }
}

/// The length of the whole records with which `bytes` start.
pub(super) fn whole_records(bytes: &[u8], dialect: Dialect) -> usize {
    let (mut whole, mut at) = (0, 0);
    loop {
        let quote = memchr(b'"', &bytes[at..]).map_or(bytes.len(), |found| at + found);
        whole = memrchr(dialect.newline, &bytes[at..quote]).map_or(whole, |found| at + found + 1);
        if quote == bytes.len() {
            return whole;
        }
        let before = bytes[..quote].iter().rfind(|&&b| b != b' ' || dialect.delimiter == b' ');
        let opens = before.is_none_or(|&b| b == dialect.delimiter || b == dialect.newline);
        at = match opens.then(|| closing(bytes, quote, dialect)) {
            None => quote + 1,
            Some(Some(closing)) => closing.at + 1,
            Some(None) => return whole,
        };
    }
}
