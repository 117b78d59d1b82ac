//! Splits lines with no quotes in them, where every delimiter and line end can be found at once.

use memchr::{memchr, memrchr};
use multiversion::multiversion;

use super::records::{Cell, Dialect};

/// The bytes that are compared at once: one for each bit of a word.
const BLOCK: usize = 64;

/// The fewest and the most bytes that are split at a time. Few stay in the fastest cache.
const STRETCH: (usize, usize) = (1 << 12, 1 << 20);
/// A stretch has room for a line of cells as long as this.
const BYTES_PER_CELL: usize = 32;

/// Gives the same cells as [`Records`](super::records::Records).
pub(super) struct Unquoted {
    dialect: Dialect,
    width: usize,
    /// Where the cells of a stretch end. A block may write past its last end.
    ends: Vec<u32>,
}

impl Unquoted {
    /// `None` if cells are split at runs of spaces, or where this is no quicker.
    pub(super) fn new(dialect: Dialect, width: usize) -> Option<Self> {
        let Dialect { delimiter, newline, .. } = dialect;
        let is_plain = delimiter != b' ' && delimiter.is_ascii() && newline.is_ascii();
        let stretch = (BYTES_PER_CELL * width).clamp(STRETCH.0, STRETCH.1);
        (is_plain && cfg!(any(test, target_arch = "x86_64"))).then(|| Self {
            dialect,
            width,
            ends: vec![0; stretch + BLOCK],
        })
    }

    /// The most bytes that it splits at a time.
    pub(super) fn stretch(&self) -> usize {
        self.ends.len() - BLOCK
    }

    /// Replaces `cells` with those of the whole lines in the first stretch of `text`, and gives their
    /// length. `None` if there is none, or if one has a quote or another width.
    pub(super) fn split<'a>(&mut self, text: &'a str, cells: &mut Vec<Cell<'a>>) -> Option<usize> {
        let (bytes, newline) = (text.as_bytes(), self.dialect.newline);
        let stretch = &bytes[..bytes.len().min(self.stretch())];
        let lines = &bytes[..=memrchr(newline, stretch)?];
        if memchr(b'"', lines).is_some() {
            return None;
        }
        let (count, rows) = find_ends(lines, self.dialect, &mut self.ends);
        if count != self.width * rows {
            return None;
        }
        let (ends, mut start) = (&self.ends[..count], 0);
        cells.clear();
        cells.extend(ends.iter().map(move |&end| {
            let end = end as usize;
            // SAFETY: the ends ascend, and each is the place of an ASCII byte in `text`.
            Cell::bare(unsafe { text.get_unchecked(std::mem::replace(&mut start, end + 1)..end) })
        }));
        for (row, ends) in cells.chunks_exact_mut(self.width).zip(ends.chunks_exact(self.width)) {
            if lines[ends[self.width - 1] as usize] != newline {
                return None;
            }
            row[self.width - 1].drop_returns();
        }
        Some(lines.len())
    }
}

/// Lists the delimiters and line ends of a stretch. Gives their number, and that of the lines.
#[multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
fn find_ends(bytes: &[u8], dialect: Dialect, ends: &mut [u32]) -> (usize, usize) {
    let ((blocks, rest), mut count, mut lines) = (bytes.as_chunks::<BLOCK>(), 0, 0);
    // Unlike a zero, this byte is neither a delimiter nor a line end.
    let mut last = [u8::MAX; BLOCK];
    last[..rest.len()].copy_from_slice(rest);
    for index in 0..blocks.len() + 1 {
        let block = blocks.get(index).unwrap_or(&last);
        let newlines = bits_of(block, dialect.newline);
        let (mut bits, mut at) = (newlines | bits_of(block, dialect.delimiter), count);
        count += bits.count_ones() as usize;
        lines += newlines.count_ones() as usize;
        // Eight at a time, whether or not there are so many, saves a branch on their number.
        while at < count {
            for end in &mut ends[at..at + 8] {
                *end = (BLOCK * index) as u32 + bits.trailing_zeros();
                bits &= bits.wrapping_sub(1);
            }
            at += 8;
        }
    }
    (count, lines)
}

/// A bit for each place of the `wanted` byte.
#[cfg(not(target_arch = "x86_64"))]
fn bits_of(block: &[u8; BLOCK], wanted: u8) -> u64 {
    block.iter().rfold(0, |bits, &byte| bits << 1 | u64::from(byte == wanted))
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn bits_of(block: &[u8; BLOCK], wanted: u8) -> u64 {
    use std::arch::x86_64::*;

    let mut bits = 0;
    for (index, part) in block.as_chunks::<16>().0.iter().enumerate() {
        // SAFETY: every x86-64 has SSE2, and a part fills a register.
        let found = unsafe {
            let part = _mm_loadu_si128(part.as_ptr().cast());
            _mm_movemask_epi8(_mm_cmpeq_epi8(part, _mm_set1_epi8(wanted as i8)))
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
        let words = ["", "a", "12.5", " é ", "\t", "a long cell that lies across blocks"];
        for (width, rows) in [(1, 9), (2, 1), (3, 40), (5, 900), (400, 12), (9000, 5)] {
            for (end, newline) in [("\n", b'\n'), ("\r\n", b'\n'), ("\r", b'\r')] {
                let mut line = || (0..width).map(|_| *words.choose(&mut rng).unwrap()).collect();
                let lines: Vec<Vec<_>> = (0..rows).map(|_| line()).collect();
                let text: String = lines.iter().map(|cells| cells.join(",") + end).collect();
                let dialect = Dialect { delimiter: b',', newline, backslashes: false };
                let mut quick = Unquoted::new(dialect, width).unwrap();
                let mut plain = Records::new(&text, dialect, 1);
                let (mut cells, mut expected) = (Vec::new(), Vec::new());
                while plain.offset < text.len() {
                    let start = plain.offset;
                    let length = quick.split(&text[start..], &mut cells).unwrap();
                    for row in cells.chunks(width) {
                        assert!(plain.next(&mut expected).unwrap());
                        assert_eq!(texts(row), texts(&expected));
                    }
                    assert_eq!(plain.offset, start + length);
                }
            }
        }
    }

    #[test]
    fn other_lines_are_left_to_the_general_splitter() {
        let dialect = Dialect { delimiter: b',', newline: b'\n', backslashes: false };
        let long = "x".repeat(STRETCH.0) + ",1\n";
        for text in ["", "a,1", "a,1\n\n", "a,\"1\"\n", "a\nb,1,2\n", "a,1,2\nb\n", &long] {
            let split = Unquoted::new(dialect, 2).unwrap().split(text, &mut Vec::new());
            assert_eq!(split, None, "{text:?}");
        }
    }
}
