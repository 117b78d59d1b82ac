//! Visits every object of one size in parallel, and adds up what is found.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::bit_graph::MOST_NODES;
use crate::Result;

/// Objects between two reports of progress.
const CHUNK: u64 = 1 << 15;

/// Hears how many more objects are done. An error stops the sweep.
pub(crate) type Watcher<'a> = &'a (dyn Fn(u64) -> Result<()> + Sync);

/// How often each small number came up.
#[derive(Clone, Copy, Default)]
pub(super) struct Histogram([u64; MOST_NODES]);

impl Histogram {
    pub(super) fn count(&mut self, value: u32) {
        self.0[value as usize] += 1;
    }

    pub(super) fn to_map(self) -> BTreeMap<usize, u64> {
        self.0.into_iter().enumerate().filter(|&(_, count)| count > 0).collect()
    }

    fn add(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(count, more)| *count += more);
    }
}

/// The counts over some of the objects of one size.
#[derive(Default)]
pub(super) struct Tally {
    pub total: u64,
    pub strongly_connected: u64,
    /// How many objects the library's own κ was run on.
    pub compared: u64,
    pub kappas: Histogram,
    pub longest_cycles: Histogram,
    pub counterexamples: u64,
    /// The edge count and the number of the counterexample with the fewest edges.
    pub smallest: Option<(u32, u64)>,
}

impl Tally {
    pub(super) fn refute(&mut self, edges: u32, index: u64) {
        self.counterexamples += 1;
        self.smallest = self.smallest.into_iter().chain([(edges, index)]).min();
    }

    fn merge(mut self, other: Self) -> Self {
        self.total += other.total;
        self.strongly_connected += other.strongly_connected;
        self.compared += other.compared;
        self.kappas.add(other.kappas);
        self.longest_cycles.add(other.longest_cycles);
        self.counterexamples += other.counterexamples;
        self.smallest = self.smallest.into_iter().chain(other.smallest).min();
        self
    }
}

/// Gives `tally` the numbers below `count`, a range at a time.
pub(super) fn sweep(
    count: u64,
    watcher: Watcher<'_>,
    tally: impl Fn(std::ops::Range<u64>) -> Tally + Sync,
) -> Result<Tally> {
    (0..count.div_ceil(CHUNK))
        .into_par_iter()
        .map(|chunk| {
            let counts = tally(chunk * CHUNK..count.min((chunk + 1) * CHUNK));
            watcher(counts.total).map(|()| counts)
        })
        .try_reduce(Tally::default, |a, b| Ok(a.merge(b)))
}
