//! Cuts a text file into chunks of whole records, which are then examined in parallel.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use encoding_rs::{Encoding, UTF_8};
use rayon::prelude::*;

use super::content::{Content, changed};
use crate::table::parallel::lock;
use crate::{Error, Result};

/// Tests take small chunks, so that small files have many seams.
const CHUNK_BYTES: u64 = if cfg!(test) { 1 << 10 } else { 2 << 20 };
/// The longest line, or record if quotes carry it over several lines.
pub(super) const MAX_RECORD_BYTES: usize = 64 << 20;

/// Where a chunk lies.
#[derive(Clone)]
pub(super) struct Span {
    pub(super) bytes: Range<u64>,
    /// The number of its first line, counting from 1.
    pub(super) line: u64,
}

impl Span {
    /// Reads again a chunk that has been examined.
    pub(super) fn text(&self, content: &Content) -> Result<String> {
        String::from_utf8(content.bytes(self.bytes.clone())?).map_err(|_| changed())
    }
}

/// How to cut a file.
pub(super) struct Cutter<'a> {
    pub(super) content: &'a Content,
    /// What is left to cut.
    pub(super) rest: Span,
    pub(super) newline: u8,
    /// The length of the whole records with which some bytes start.
    pub(super) whole_records: &'a (dyn Fn(&[u8]) -> usize + Sync),
}

impl Cutter<'_> {
    /// Calls `examine` on every chunk, with a tally that it shares with some other chunks.
    /// Gives the chunks' results in order, and the tallies. Of errors, it gives the earliest.
    pub(super) fn survey<T: Send, Tally: Send>(
        mut self,
        new_tally: impl Fn() -> Tally + Sync,
        examine: impl Fn(Span, &str, &mut Tally) -> Result<T> + Sync,
    ) -> Result<(Vec<T>, Vec<Tally>)> {
        let chunks = (self.rest.bytes.end - self.rest.bytes.start) / CHUNK_BYTES;
        let workers = rayon::current_num_threads().min(chunks.max(1) as usize);
        let newline = self.newline;
        let queue = Mutex::new(std::iter::from_fn(|| self.cut().transpose()).enumerate());
        let has_failed = AtomicBool::new(false);
        let work = |_| {
            let (mut results, mut tally) = (Vec::new(), new_tally());
            while !has_failed.load(Relaxed) {
                let Some((place, chunk)) = lock(&queue).next() else { break };
                let result = chunk.and_then(|(span, bytes)| {
                    let text = as_text(&bytes, span.line, newline)?;
                    examine(span, text, &mut tally)
                });
                has_failed.fetch_or(result.is_err(), Relaxed);
                results.push((place, result));
            }
            (results, tally)
        };
        let (results, tallies): (Vec<_>, Vec<_>) = (0..workers).into_par_iter().map(work).unzip();
        let mut results: Vec<_> = results.into_iter().flatten().collect();
        results.sort_by_key(|&(place, _)| place);
        Ok((results.into_iter().map(|(_, result)| result).collect::<Result<_>>()?, tallies))
    }

    fn cut(&mut self) -> Result<Option<(Span, Vec<u8>)>> {
        let Range { start, end } = self.rest.bytes;
        if start == end {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        loop {
            let read = start + bytes.len() as u64;
            let more = CHUNK_BYTES.max(bytes.len() as u64);
            // The last chunk is never a sliver, so that it holds the whole footer.
            let is_last = end - read < more + CHUNK_BYTES / 2;
            self.content.append(read..if is_last { end } else { read + more }, &mut bytes)?;
            let whole = if is_last { bytes.len() } else { (self.whole_records)(&bytes) };
            if whole > 0 {
                bytes.truncate(whole);
                break;
            }
            if bytes.len() >= MAX_RECORD_BYTES {
                return Err(too_long(self.rest.line));
            }
        }
        let span = Span { bytes: start..start + bytes.len() as u64, line: self.rest.line };
        self.rest.bytes.start = span.bytes.end;
        self.rest.line += count(self.newline, &bytes);
        Ok(Some((span, bytes)))
    }
}

pub(super) fn too_long(line: u64) -> Error {
    Error::data(format!(
        "line {line} is longer than the limit of {} MiB, or opens a quote that is never closed",
        MAX_RECORD_BYTES >> 20
    ))
}

fn count(byte: u8, bytes: &[u8]) -> u64 {
    memchr::memchr_iter(byte, bytes).count() as u64
}

/// Checks that bytes which start at line `line` are text.
pub(super) fn as_text(bytes: &[u8], line: u64, newline: u8) -> Result<&str> {
    let line_of = |offset: usize| line + count(newline, &bytes[..offset]);
    if let Some(offset) = memchr::memchr(0, bytes) {
        return Err(Error::data(format!(
            "line {} holds a zero byte, so the file is corrupt, or is not CSV, JSON Lines, \
             Parquet or Arrow",
            line_of(offset)
        )));
    }
    // Much faster than the standard library's check on text that is not all ASCII.
    match UTF_8.decode_without_bom_handling_and_without_replacement(bytes) {
        Some(Cow::Borrowed(text)) => Ok(text),
        _ => Err(Error::data(format!(
            "line {} is not UTF-8 text; name its encoding with --encoding",
            line_of(Encoding::utf8_valid_up_to(bytes))
        ))),
    }
}
