//! Every row at some of a table's times: enough to tell exactly which columns make times unique.
//!
//! The times are chosen by hash, so the survey is the same in any order of the rows.

use std::collections::BTreeMap;
use std::sync::Mutex;

use ahash::{AHashSet, RandomState};
use arrow::array::ArrayRef;

use super::columns::Column;
use super::{Table, Time};
use crate::Result;
use crate::series::NO_TIME;
use crate::table::columns::cells::UNREADABLE;
use crate::table::columns::{KeyCodec, Notation, Projection};
use crate::table::parallel::{self, lock, unlock};

/// Times are dropped while there are more rows than the first and more times than the second.
const LIMITS: [(usize, usize); 2] = [(100_000, 16), (2_000_000, 2)];

const HASHER: RandomState = RandomState::with_seeds(1, 2, 3, 4);

/// A hash of each cell.
pub(super) fn hashes(column: &Column, cells: &ArrayRef) -> Result<Vec<u64>> {
    let mut hashes = Vec::with_capacity(cells.len());
    if !cells.is_empty() {
        let keys = KeyCodec::new(std::slice::from_ref(&column.field))?;
        let runs = keys.runs(std::slice::from_ref(cells), cells.len())?;
        for run in 0..runs.len() {
            hashes.resize(runs.rows(run).end, HASHER.hash_one(runs.key(run)));
        }
    }
    Ok(hashes)
}

/// The hash of some cells and one more.
pub(super) fn combine(key: u64, cell: u64) -> u64 {
    key.rotate_left(23).wrapping_mul(31) ^ cell
}

/// Each row's time, as a word that is equal where the times are.
pub(super) fn moments(time: &Time, columns: &[ArrayRef]) -> Result<Vec<Option<u64>>> {
    let is_time = |word: &u64| match time.reader.notation {
        Notation::Numbers => !f64::from_bits(*word).is_nan(),
        _ => *word != NO_TIME as u64 && *word != UNREADABLE,
    };
    let lanes = time.reader.read(columns)?;
    Ok(lanes[0].typed_data().iter().map(|&word| Some(word).filter(is_time)).collect())
}

/// A set of a survey's columns, as bits.
pub(super) type Set = u32;

#[derive(Default)]
pub(super) struct Survey {
    width: usize,
    /// By hash of the time, its rows: a hash for each column.
    times: BTreeMap<u64, Vec<u64>>,
    /// Times that hash to this or more have been dropped.
    cutoff: Option<u64>,
    pub rows: usize,
}

impl Survey {
    /// Reads the whole table. There must be at least one column.
    pub(super) fn take(table: &Table<'_>, time: &Time, columns: &[&Column]) -> Result<Self> {
        let indices = time.columns.iter().copied().chain(columns.iter().map(|c| c.index));
        let projection = Projection::new(indices);
        let survey = Mutex::new(Self { width: columns.len(), ..Self::default() });
        parallel::for_each(table.source.parts(), |part| {
            for batch in projection.read(table.source, part)? {
                table.options.check_cancelled()?;
                let all = projection.columns(&batch?);
                let (times, cells) = all.split_at(time.columns.len());
                let cutoff = lock(&survey).cutoff.unwrap_or(u64::MAX);
                let moments = moments(time, times)?.into_iter().enumerate();
                let hashed = moments.filter_map(|(row, at)| Some((row, HASHER.hash_one(at?))));
                let kept: Vec<_> = hashed.filter(|(_, hash)| *hash < cutoff).collect();
                if !kept.is_empty() {
                    let cells = columns.iter().zip(cells).map(|(c, cells)| hashes(c, cells));
                    let cells = cells.collect::<Result<Vec<_>>>()?;
                    lock(&survey).add(&kept, &cells);
                }
            }
            Ok(())
        })?;
        Ok(unlock(survey))
    }

    fn add(&mut self, rows: &[(usize, u64)], columns: &[Vec<u64>]) {
        for &(row, time) in rows.iter().filter(|(_, time)| self.cutoff.is_none_or(|c| *time < c)) {
            self.times.entry(time).or_default().extend(columns.iter().map(|cells| cells[row]));
            self.rows += 1;
        }
        while LIMITS.iter().any(|&(rows, times)| self.rows > rows && self.times.len() > times)
            && let Some((time, cells)) = self.times.pop_last()
        {
            self.rows -= cells.len() / self.width;
            self.cutoff = Some(time);
        }
    }

    fn keys(&self, rows: &[u64], set: Set) -> impl Iterator<Item = u64> {
        let key = move |row: &[u64]| {
            let cells = row.iter().enumerate().filter(|(place, _)| set >> place & 1 == 1);
            cells.fold(0, |key, (_, cell)| combine(key, *cell))
        };
        rows.chunks_exact(self.width).map(key)
    }

    /// The most rows at any one time.
    pub(super) fn busiest(&self) -> usize {
        self.times.values().map(|rows| rows.len() / self.width).max().unwrap_or(0)
    }

    /// How many series these ids would give.
    pub(super) fn series(&self, set: Set) -> usize {
        self.times.values().flat_map(|rows| self.keys(rows, set)).collect::<AHashSet<_>>().len()
    }

    /// How many rows would repeat a time of their series. The count stops once it is past `most`.
    pub(super) fn repeats(&self, set: Set, most: usize) -> usize {
        let (mut repeats, mut keys) = (0, Vec::new());
        for rows in self.times.values().filter(|rows| rows.len() > self.width) {
            keys.clear();
            keys.extend(self.keys(rows, set));
            keys.sort_unstable();
            repeats += keys.windows(2).filter(|pair| pair[0] == pair[1]).count();
            if repeats > most {
                break;
            }
        }
        repeats
    }
}
