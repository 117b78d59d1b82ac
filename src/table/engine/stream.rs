//! Rows that are grouped by id, judged as they are read.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::item::Group;
use super::{Judged, Run};
use crate::Result;
use crate::table::decode::Chunk;
use crate::table::parallel::{self, lock};

/// Series wait to be judged until they have so many cells between them.
const SHARED_CELLS: usize = 1 << 18;

/// Judges every series, unless the rows prove not to be grouped. Says whether they were.
pub(super) fn run<T: Send>(run: &Run<'_, T>) -> Result<bool> {
    let stream = Stream { run, seams: Mutex::default(), is_scattered: AtomicBool::new(false) };
    parallel::for_each(run.source.parts(), |part| stream.read(part))?;
    let last = take(&mut *lock(&stream.seams)).stretches.into_values();
    stream.judge(last.flat_map(|(_, ends)| ends.0).collect())?;
    Ok(!stream.is_scattered.into_inner())
}

struct Stream<'a, T> {
    run: &'a Run<'a, T>,
    seams: Mutex<Seams>,
    is_scattered: AtomicBool,
}

impl<T: Send> Stream<'_, T> {
    fn has_given_up(&self) -> bool {
        self.is_scattered.load(Ordering::Relaxed)
    }

    fn read(&self, part: usize) -> Result<()> {
        if self.has_given_up() {
            return Ok(());
        }
        let mut chunks = self.run.decoder.chunks(part)?;
        let (mut ends, mut next) = (Ends::default(), chunks.next());
        // One thread judges a batch while it is in the cache. Several need enough series to share.
        let enough = if rayon::current_num_threads() > 1 { SHARED_CELLS } else { 0 };
        let (mut whole, mut waiting) = (Vec::new(), 0);
        while let Some(chunk) = next.transpose()? {
            self.run.options.check_cancelled()?;
            if is_interleaved(&chunk) {
                self.is_scattered.store(true, Ordering::Relaxed);
            }
            if self.has_given_up() {
                return Ok(());
            }
            waiting += chunk.source_rows;
            for run in 0..chunk.runs.len() {
                let rows = chunk.runs.rows(run);
                let group = Group::new(chunk.runs.key(run), rows.len(), chunk.block.slice(rows));
                whole.extend(ends.push(group));
            }
            drop(chunk);
            if whole.iter().map(|group| group.rows).sum::<usize>() * self.run.decoder.lanes()
                < enough
            {
                next = chunks.next();
                continue;
            }
            // With fewer parts than threads, an idle one reads ahead.
            let judged;
            (judged, next) = rayon::join(|| self.judge(take(&mut whole)), || chunks.next());
            judged?;
            self.run.progress.rows_read(take(&mut waiting), 1.0);
        }
        whole.extend(lock(&self.seams).join(part, ends));
        self.judge(whole)?;
        self.run.progress.rows_read(waiting, 1.0);
        self.run.progress.part_read(1.0);
        Ok(())
    }

    /// Judges groups that are whole if the input is grouped, unless one of them shows it is not.
    fn judge(&self, groups: Vec<Group>) -> Result<()> {
        let mut judged = lock(&self.run.judged);
        for group in &groups {
            let claim = Judged { rows: 0, results: Vec::new() };
            if self.has_given_up() || judged.insert(group.key.clone(), claim).is_some() {
                self.is_scattered.store(true, Ordering::Relaxed);
                return Ok(());
            }
        }
        drop(judged);
        self.run.judge_all(groups)
    }
}

/// Rows ordered by time change id at nearly every row, but may take long to repeat one.
fn is_interleaved(chunk: &Chunk) -> bool {
    let runs = chunk.runs.len();
    runs > 64 && 2 * runs > chunk.runs.bounds[runs]
}

/// The first and the last group of a stretch of rows, which may go on beyond it.
#[derive(Default)]
struct Ends(Vec<Group>);

impl Ends {
    /// Extends the stretch, and returns the group that this closes on both sides.
    fn push(&mut self, group: Group) -> Option<Group> {
        match self.0.last_mut() {
            Some(last) if last.key == group.key => last.append(group),
            _ => self.0.push(group),
        }
        (self.0.len() > 2).then(|| self.0.remove(1))
    }
}

/// Stretches of parts that have been read, in whatever order they ended.
#[derive(Default)]
struct Seams {
    /// By first part: the part after its last, and its ends.
    stretches: BTreeMap<usize, (usize, Ends)>,
}

impl Seams {
    /// Joins a part to its neighbours, and returns the groups that this makes whole.
    fn join(&mut self, part: usize, ends: Ends) -> Vec<Group> {
        let before = self.stretches.range(..part).next_back();
        let start = before.filter(|(_, (end, _))| *end == part).map_or(part, |(start, _)| *start);
        let (_, mut joined) = self.stretches.remove(&start).unwrap_or_default();
        let (end, after) =
            self.stretches.remove(&(part + 1)).unwrap_or((part + 1, Ends::default()));
        let whole = ends.0.into_iter().chain(after.0).filter_map(|g| joined.push(g)).collect();
        self.stretches.insert(start, (end, joined));
        whole
    }
}
