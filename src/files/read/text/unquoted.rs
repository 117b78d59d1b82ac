//! Splits text with no quotes in it, where every delimiter and line end can be found at once.

use std::ops::Range;

use multiversion::multiversion;

use super::records::{Cell, Dialect};

/// The bytes that are compared at once: one for each bit of a word.
const BLOCK: usize = 64;

/// The bytes that are searched at a time.
const STRETCH: usize = 64 * BLOCK;

/// Gives the same cells as [`Records`](super::records::Records).
pub(super) struct Unquoted<'a> {
    text: &'a str,
    dialect: Dialect,
    /// Where the next record starts, and its line.
    offset: usize,
    line: u64,
    /// Where the stretch starts that was searched last, and the next.
    stretch: usize,
    searched: usize,
    /// Where its cells end, from its start; and which of them are still to come.
    ends: Box<Ends>,
    left: Range<usize>,
}

/// A block may write past its last end.
type Ends = [u16; STRETCH + BLOCK];

impl<'a> Unquoted<'a> {
    /// `None` if the text has a quote or is split at runs of spaces, or where this is no quicker.
    pub(super) fn new(text: &'a str, dialect: Dialect, line: u64) -> Option<Self> {
        let is_plain = dialect.delimiter != b' ' && memchr::memchr(b'"', text.as_bytes()).is_none();
        (is_plain && cfg!(any(test, target_arch = "x86_64"))).then(|| {
            let ends = Box::new([0; STRETCH + BLOCK]);
            Self { text, dialect, offset: 0, line, stretch: 0, searched: 0, ends, left: 0..0 }
        })
    }

    /// Adds the cells of the next record, and gives its line.
    #[inline(always)]
    pub(super) fn append(&mut self, cells: &mut Vec<Cell<'a>>) -> Option<u64> {
        let (text, delimiter, mut start) = (self.text, self.dialect.delimiter, self.offset);
        if start >= text.len() {
            return None;
        }
        loop {
            let end = match self.left.next() {
                Some(next) => self.stretch + usize::from(self.ends[next]),
                None => self.search(),
            };
            let mut raw = &text[std::mem::replace(&mut start, end + 1)..end];
            if text.as_bytes().get(end) == Some(&delimiter) {
                cells.push(Cell::bare(raw));
                continue;
            }
            while raw.as_bytes().last() == Some(&b'\r') {
                raw = &raw[..raw.len() - 1];
            }
            cells.push(Cell::bare(raw));
            (self.offset, self.line) = (start, self.line + 1);
            return Some(self.line - 1);
        }
    }

    /// Goes on to the next stretch in which a cell ends, and takes that end.
    #[cold]
    fn search(&mut self) -> usize {
        while self.searched < self.text.len() {
            self.stretch = self.searched;
            self.searched = self.text.len().min(self.stretch + STRETCH);
            let bytes = &self.text.as_bytes()[self.stretch..self.searched];
            self.left = 1..find_ends(bytes, self.dialect, &mut self.ends);
            if self.left.end > 0 {
                return self.stretch + usize::from(self.ends[0]);
            }
        }
        self.text.len()
    }
}

/// Lists the delimiters and line ends of a stretch, and gives their number.
#[multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
fn find_ends(bytes: &[u8], dialect: Dialect, ends: &mut Ends) -> usize {
    let ((blocks, rest), mut count) = (bytes.as_chunks::<BLOCK>(), 0);
    let mut list = |block: usize, mut bits: u64| {
        let mut at = count;
        count += bits.count_ones() as usize;
        // Eight at a time, whether or not there are so many, saves a branch on their number.
        while at < count {
            for end in &mut ends[at..at + 8] {
                *end = (BLOCK * block) as u16 + bits.trailing_zeros() as u16;
                bits &= bits.wrapping_sub(1);
            }
            at += 8;
        }
    };
    for block in 0..blocks.len() + 1 {
        let whole = blocks.get(block).map(|block| bits_of_block(block, dialect));
        list(block, whole.unwrap_or_else(|| bits_of(rest, dialect)));
    }
    count
}

/// A bit for each delimiter and line end.
fn bits_of(bytes: &[u8], Dialect { delimiter, newline, .. }: Dialect) -> u64 {
    bytes.iter().rfold(0, |bits, &byte| bits << 1 | u64::from(byte == delimiter || byte == newline))
}

#[cfg(not(target_arch = "x86_64"))]
use bits_of as bits_of_block;

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn bits_of_block(block: &[u8; BLOCK], Dialect { delimiter, newline, .. }: Dialect) -> u64 {
    use std::arch::x86_64::*;

    let mut bits = 0;
    for (index, part) in block.as_chunks::<16>().0.iter().enumerate() {
        // SAFETY: every x86-64 has SSE2, and a part fills a register.
        let found = unsafe {
            let part = _mm_loadu_si128(part.as_ptr().cast());
            let is_delimiter = _mm_cmpeq_epi8(part, _mm_set1_epi8(delimiter as i8));
            let is_newline = _mm_cmpeq_epi8(part, _mm_set1_epi8(newline as i8));
            _mm_movemask_epi8(_mm_or_si128(is_delimiter, is_newline))
        };
        bits |= (found as u64) << (16 * index);
    }
    bits
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::super::records::Records;
    use super::*;

    #[test]
    fn the_cells_are_those_of_the_general_splitter() {
        let mut rng = crate::series::testing::rng(1);
        let texts = |cells: &[Cell]| Vec::from_iter(cells.iter().map(|c| c.verbatim().to_string()));
        for length in (0..400).chain([STRETCH - 1, 3 * STRETCH]) {
            let letters = ['a', '1', 'é', ' ', ',', ',', '\r', '\n'];
            let text: String = (0..length).map(|_| *letters.choose(&mut rng).unwrap()).collect();
            let text = if length % 7 == 0 { "x".repeat(STRETCH + length) + &text } else { text };
            let newline = [b'\n', b'\r'][length % 2];
            let dialect = Dialect { delimiter: b',', newline, backslashes: false };
            let mut quick = Unquoted::new(&text, dialect, 1).unwrap();
            let (mut plain, mut expected) = (Records::new(&text, dialect, 1), Vec::new());
            while plain.next(&mut expected).unwrap() {
                let mut cells = Vec::new();
                assert_eq!(quick.append(&mut cells), Some(plain.line - 1));
                assert_eq!(texts(&cells), texts(&expected), "{text:?}");
            }
            assert_eq!(quick.append(&mut Vec::new()), None);
        }
    }
}
