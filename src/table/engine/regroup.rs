//! Rows in any order: dealt into buckets by id, and then judged a bucket at a time.

use std::sync::{Arc, Mutex, PoisonError, RwLock};

use ahash::AHashMap;
use arrow::buffer::{Buffer, ScalarBuffer};

use super::Run;
use super::buckets::Buckets;
use super::item::{Group, MOST_ROWS};
use crate::Result;
use crate::table::columns::Runs;
use crate::table::decode::{Block, Chunk};
use crate::table::parallel::{self, lock};

/// A guess at the rows of a part that does not know them.
const TYPICAL_PART_ROWS: u64 = 1 << 18;

/// Dealing is this share of the work, as progress is shown.
const DEALING_SHARE: f64 = 0.4;

/// A record is a word with the series' number and a count of rows, and then those rows lane by lane.
const COUNT_BITS: u32 = 24;
const LONGEST_RECORD: usize = (1 << COUNT_BITS) - 1;

pub(super) fn run<T: Send>(run: &Run<'_, T>) -> Result<()> {
    let (memory, threads) = (run.options.memory, rayon::current_num_threads());
    let rows = run.progress.rows.unwrap_or(run.source.parts() as u64 * TYPICAL_PART_ROWS);
    let bytes = rows.saturating_mul(8 * (1 + run.decoder.lanes() as u64));
    // Half the budget holds buckets. Each thread lays one out at a time, which takes twice its size.
    let bucket_bytes = (memory / 8 / threads).clamp(1 << 16, 1 << 25) as u64;
    let regrouping = Regrouping {
        run,
        roll: RwLock::default(),
        buckets: Buckets::new(memory / 2),
        bucket_bits: (bytes / bucket_bytes).clamp(64, 4096).next_power_of_two().ilog2(),
        most_staged_words: (memory / 16 / threads).clamp(1 << 16, 1 << 24) / 8,
        spare: Mutex::default(),
    };
    let left = run.progress.share_left();
    parallel::for_each(run.source.parts(), |part| regrouping.deal(part, left * DEALING_SHARE))?;
    lock(&regrouping.spare).clear();
    let count = 1 << regrouping.bucket_bits;
    parallel::for_each(count, |bucket| {
        regrouping.judge(bucket)?;
        run.progress.advance(left * (1.0 - DEALING_SHARE) / count as f64);
        Ok(())
    })
}

/// Numbers the series as they are met.
#[derive(Default)]
struct Roll {
    numbers: AHashMap<Arc<[u8]>, usize>,
    keys: Vec<Arc<[u8]>>,
}

struct Regrouping<'a, T> {
    run: &'a Run<'a, T>,
    roll: RwLock<Roll>,
    buckets: Buckets,
    /// The low bits of a series' number are its bucket.
    bucket_bits: u32,
    most_staged_words: usize,
    /// Staging buffers between parts.
    spare: Mutex<Vec<Vec<Vec<u64>>>>,
}

impl<T: Send> Regrouping<'_, T> {
    fn deal(&self, part: usize, weight: f64) -> Result<()> {
        let spare = lock(&self.spare).pop();
        let mut staged = spare.unwrap_or_else(|| vec![Vec::new(); 1 << self.bucket_bits]);
        for chunk in self.run.decoder.chunks(part)? {
            self.run.options.check_cancelled()?;
            let chunk = chunk?;
            self.stage(&chunk, &mut staged);
            if staged.iter().map(Vec::len).sum::<usize>() > self.most_staged_words {
                self.flush(part, &mut staged)?;
            }
            self.run.progress.rows_read(chunk.source_rows, weight);
        }
        self.flush(part, &mut staged)?;
        lock(&self.spare).push(staged);
        self.run.progress.part_read(weight);
        Ok(())
    }

    fn stage(&self, chunk: &Chunk, staged: &mut [Vec<u64>]) {
        let lanes: Vec<&[u64]> = chunk.block.lanes.iter().map(Buffer::typed_data).collect();
        for (run, number) in self.number(&chunk.runs).into_iter().enumerate() {
            let words = &mut staged[number & (staged.len() - 1)];
            let (header, rows) = ((number as u64) << COUNT_BITS, chunk.runs.rows(run));
            if rows.len() == 1 {
                words.push(header | 1);
                words.extend(lanes.iter().map(|lane| lane[rows.start]));
                continue;
            }
            for start in rows.clone().step_by(LONGEST_RECORD) {
                let end = rows.end.min(start + LONGEST_RECORD);
                words.push(header | (end - start) as u64);
                lanes.iter().for_each(|lane| words.extend_from_slice(&lane[start..end]));
            }
        }
    }

    fn flush(&self, part: usize, staged: &mut [Vec<u64>]) -> Result<()> {
        let fair_share = 2 * self.most_staged_words / staged.len();
        for (bucket, words) in staged.iter_mut().enumerate().filter(|(_, w)| !w.is_empty()) {
            // Ranked by part, so that a series' rows keep their order on any number of threads.
            self.buckets.put(bucket as u64, part as u64, words)?;
            words.clear();
            words.shrink_to(fair_share);
        }
        Ok(())
    }

    fn number(&self, runs: &Runs) -> Vec<usize> {
        const UNKNOWN: usize = usize::MAX;
        let roll = self.roll.read().unwrap_or_else(PoisonError::into_inner);
        let (mut last, mut is_in_step) = (UNKNOWN, true);
        let look_up = |run: usize| {
            // Rows ordered by time mostly list the ids in the same order again, which saves the hash.
            let (key, guess) = (runs.key(run), last.wrapping_add(1));
            last = match is_in_step && roll.keys.get(guess).is_some_and(|known| **known == *key) {
                true => guess,
                false => roll.numbers.get(key).copied().unwrap_or(UNKNOWN),
            };
            is_in_step = last == guess;
            last
        };
        let mut numbers: Vec<usize> = (0..runs.len()).map(look_up).collect();
        drop(roll);
        if numbers.contains(&UNKNOWN) {
            let roll = &mut *self.roll.write().unwrap_or_else(PoisonError::into_inner);
            for (run, number) in numbers.iter_mut().enumerate().filter(|(_, n)| **n == UNKNOWN) {
                *number = *roll.numbers.entry(runs.key(run).into()).or_insert_with_key(|key| {
                    roll.keys.push(key.clone());
                    roll.keys.len() - 1
                });
            }
        }
        numbers
    }

    /// The records of some segments: each one's place among its bucket's series, rows and words.
    fn records<'s>(
        &self,
        segment: &'s ScalarBuffer<u64>,
    ) -> impl Iterator<Item = (usize, usize, &'s [u64])> {
        let (lanes, shift) = (self.run.decoder.lanes(), COUNT_BITS + self.bucket_bits);
        let mut rest = &segment[..];
        std::iter::from_fn(move || {
            let (&header, after) = rest.split_first()?;
            let rows = header as usize & LONGEST_RECORD;
            let words;
            (words, rest) = after.split_at(rows * lanes);
            Some(((header >> shift) as usize, rows, words))
        })
    }

    fn judge(&self, bucket: usize) -> Result<()> {
        self.run.options.check_cancelled()?;
        let roll = self.roll.read().unwrap_or_else(PoisonError::into_inner);
        let keys: Vec<_> = roll.keys.iter().skip(bucket).step_by(1 << self.bucket_bits).collect();
        let segments = self.buckets.take(bucket as u64).collect::<Result<Vec<_>>>()?;
        let mut counts = vec![0; keys.len()];
        for segment in &segments {
            self.records(segment).for_each(|(series, rows, _)| counts[series] += rows);
        }

        let judged = lock(&self.run.judged);
        let is_done = |series: usize| {
            let earlier = judged.get(&**keys[series]);
            earlier.is_some_and(|done| !done.results.is_empty() && done.rows == counts[series])
        };
        let wanted: Vec<usize> = (0..keys.len()).filter(|&series| !is_done(series)).collect();
        drop(judged);

        let kept = |series: usize| if counts[series] > MOST_ROWS { 0 } else { counts[series] };
        let (mut cursors, mut total) = (vec![None; keys.len()], 0);
        for &series in wanted.iter().filter(|&&series| kept(series) > 0) {
            cursors[series] = Some(total);
            total += counts[series];
        }
        let mut lanes: Vec<_> = (0..self.run.decoder.lanes()).map(|_| vec![0; total]).collect();
        for segment in segments {
            for (series, rows, words) in self.records(&segment) {
                let Some(cursor) = &mut cursors[series] else { continue };
                match rows {
                    1 => lanes.iter_mut().zip(words).for_each(|(lane, &word)| lane[*cursor] = word),
                    _ => lanes.iter_mut().zip(words.chunks(rows)).for_each(|(lane, words)| {
                        lane[*cursor..*cursor + rows].copy_from_slice(words);
                    }),
                }
                *cursor += rows;
            }
        }

        let block = Block { lanes: lanes.into_iter().map(Buffer::from_vec).collect() };
        let group = |series: usize| {
            let end = cursors[series].unwrap_or(0);
            Group::new(keys[series], counts[series], block.slice(end - kept(series)..end))
        };
        let groups = wanted.into_iter().map(group).collect();
        drop(block);
        self.run.judge_all(groups)
    }
}
