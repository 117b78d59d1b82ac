//! Hands each series of a source to a closure, in parallel and in bounded memory.
//!
//! The rows are first taken to be grouped by id, and judged as they are read. If an id turns up a
//! second time, they are read again and regrouped; series that were already whole keep their result.

mod buckets;
mod doubts;
mod fetch;
mod item;
mod regroup;
mod row_ids;
mod row_store;
mod stream;
#[cfg(test)]
mod tests;
mod wide;
mod within;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use ahash::AHashMap;
use arrow::array::ArrayRef;
use rayon::prelude::*;

pub(crate) use fetch::fetch;
pub(crate) use item::Item;
pub(crate) use row_ids::RowIds;
pub(crate) use row_store::RowStore;

use super::decode::Decoder;
use super::parallel::{lock, unlock};
use super::window::Window;
use super::{Layout, ScanOptions, Source};
use crate::Result;
use item::Group;

/// Takes how much of the work is done, and how much there is.
pub(crate) type OnProgress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// The amount of work, as progress is reported.
const ALL_WORK: u64 = 1_000_000_000;

/// One result for each series, sorted by id and then by value column.
pub(crate) struct Outcome<T> {
    /// The id columns, with one element for each result.
    pub ids: Vec<ArrayRef>,
    /// Which of the layout's value columns each result is for.
    pub columns: Vec<usize>,
    pub results: Vec<T>,
    /// What came to light while reading.
    pub remarks: Vec<String>,
}

pub(crate) struct Engine<'a> {
    source: &'a dyn Source,
    layout: &'a Layout,
    options: &'a ScanOptions,
    on_progress: OnProgress<'a>,
    has_row_ids: bool,
}

impl<'a> Engine<'a> {
    pub(crate) fn new(
        source: &'a dyn Source,
        layout: &'a Layout,
        options: &'a ScanOptions,
    ) -> Self {
        Self { source, layout, options, on_progress: &|_, _| {}, has_row_ids: false }
    }

    pub(crate) fn progress(self, on_progress: OnProgress<'a>) -> Self {
        Self { on_progress, ..self }
    }

    /// Fills [`Item::rows`].
    pub(crate) fn with_row_numbers(self) -> Self {
        Self { has_row_ids: true, ..self }
    }

    /// Runs `judge` on every series. An error from it ends the run.
    ///
    /// It may be run on some of a series' rows before it is run on all of them. Only the last
    /// result is kept.
    pub(crate) fn run<T: Send>(
        self,
        judge: impl Fn(&Item<'_>) -> Result<T> + Sync,
    ) -> Result<Outcome<T>> {
        let within =
            within::Within::new(Window::new(self.layout, self.options)?, self.layout.has_lists());
        let judge = |item: &Item<'_>| {
            self.options.check_cancelled()?;
            within.judge(item, &judge)
        };
        let run = Run {
            source: self.source,
            options: self.options,
            decoder: Decoder::new(self.source, self.layout, self.has_row_ids)?,
            judge: &judge,
            judged: Mutex::default(),
            progress: Progress::new(self.source, self.on_progress),
        };
        let mut outcome = self.options.install(|| {
            if self.layout.ids.is_empty() && self.layout.values.len() > 1 {
                wide::run(&run)?;
            } else if !stream::run(&run)? {
                regroup::run(&run)?;
            }
            collect(&run.decoder, unlock(run.judged).into_iter().collect())
        })??;
        outcome.remarks.extend(within.remark());
        Ok(outcome)
    }
}

/// The results for one id, and how many rows they rest on.
struct Judged<T> {
    rows: usize,
    results: Vec<T>,
}

/// What the threads of one run share.
struct Run<'a, T> {
    source: &'a dyn Source,
    options: &'a ScanOptions,
    decoder: Decoder<'a>,
    judge: &'a (dyn Fn(&Item<'_>) -> Result<T> + Sync),
    judged: Mutex<AHashMap<Box<[u8]>, Judged<T>>>,
    progress: Progress<'a>,
}

impl<T: Send> Run<'_, T> {
    /// Judges the groups, with the help of any thread that has nothing to read.
    fn judge_all(&self, groups: Vec<Group>) -> Result<()> {
        let judge = |mut group: Group| {
            let results =
                group.judge(&self.decoder, 0..self.decoder.layout.values.len(), self.judge)?;
            Ok((group.key, Judged { rows: group.rows, results }))
        };
        let judged =
            groups.into_par_iter().with_max_len(4).map(judge).collect::<Result<Vec<_>>>()?;
        lock(&self.judged).extend(judged);
        Ok(())
    }
}

fn collect<T>(decoder: &Decoder<'_>, mut all: Vec<(Box<[u8]>, Judged<T>)>) -> Result<Outcome<T>> {
    all.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    let lengths = all.iter().flat_map(|(_, judged)| judged.results.iter().map(|_| judged.rows));
    doubts::check_lengths(decoder.layout, lengths)?;
    let keys = all.iter().flat_map(|(key, judged)| judged.results.iter().map(move |_| &**key));
    let ids = decoder.keys.columns(keys)?;
    let columns: Vec<usize> = all.iter().flat_map(|(_, judged)| 0..judged.results.len()).collect();
    let mut results = Vec::with_capacity(columns.len());
    all.into_iter().for_each(|(_, judged)| results.extend(judged.results));
    let remarks =
        [decoder.remarks(), doubts::look_alikes(&ids, &decoder.layout.id_names())?].concat();
    Ok(Outcome { ids, columns, results, remarks })
}

struct Progress<'a> {
    on_progress: OnProgress<'a>,
    done: AtomicU64,
    parts: usize,
    /// The rows of the source, where every part knows its own.
    rows: Option<u64>,
}

impl<'a> Progress<'a> {
    fn new(source: &dyn Source, on_progress: OnProgress<'a>) -> Self {
        let rows = (0..source.parts()).map(|part| source.rows(part)).sum();
        Self { on_progress, done: AtomicU64::new(0), parts: source.parts(), rows }
    }

    fn share_left(&self) -> f64 {
        1.0 - self.done.load(Ordering::Relaxed) as f64 / ALL_WORK as f64
    }

    fn advance(&self, share: f64) {
        let step = (share * ALL_WORK as f64) as u64;
        let done = self.done.fetch_add(step, Ordering::Relaxed) + step;
        (self.on_progress)(done.min(ALL_WORK), ALL_WORK);
    }

    /// In a pass that is `weight` of the work. It counts rows if it can, and else parts.
    fn rows_read(&self, rows: usize, weight: f64) {
        if let Some(all) = self.rows {
            self.advance(weight * rows as f64 / all.max(1) as f64);
        }
    }

    fn part_read(&self, weight: f64) {
        if self.rows.is_none() {
            self.advance(weight / self.parts as f64);
        }
    }
}
