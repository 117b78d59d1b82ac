//! The cycles that parts of a series may have.

use std::ops::Range;

use crate::detect::{Detector, candidates::numbers, decide};
use crate::ring::{FEWEST_LAPS, screen};
use crate::series::Coverage;

/// The shortest window, in samples. Each is twice the last, and overlaps its neighbours by half.
const SHORTEST_WINDOW: usize = 96;

/// A ring is proposed only by windows that hold up to this many of its laps.
const MOST_LAPS_IN_WINDOW: f64 = 40.0;

/// A window proposes a clock at this significance, and a ring at this promise.
const ALPHA: f64 = 0.001;
const LEAST_PROMISE: f64 = 0.6;

/// Clocks are sought in sums of this many slots of events. Four to a wait show the period, and the
/// others serve only a ring's states.
const POOLED_SLOTS: usize = 3;

/// More laps than this make a proposal no more credible.
const ENOUGH_LAPS: f64 = 16.0;

/// A window, and a cycle that it may have.
pub(super) struct Proposal {
    pub window: Range<usize>,
    /// In samples.
    pub lap: f64,
    /// For a ring, where the screen saw its laps start; empty for a strict clock.
    pub starts: Vec<f64>,
    pub merit: f64,
}

/// The proposals of windows of every length, the most credible first.
pub(super) fn propose(values: &[f64], detector: &Detector, are_events: bool) -> Vec<Proposal> {
    let pooled = if are_events { POOLED_SLOTS } else { 1 };
    let sums: Vec<f64> = values.chunks_exact(pooled).map(|slots| slots.iter().sum()).collect();
    let coarse = |length: f64| length / pooled as f64;
    let strict = Detector {
        alpha: ALPHA,
        screen_alpha: ALPHA,
        min_period: detector.min_period.map(coarse),
        max_period: detector.max_period.map(coarse),
        periods: detector.periods.iter().copied().map(coarse).collect(),
        explains: false,
        ..detector.clone()
    };
    let mut found = Vec::new();
    let widths = std::iter::successors(Some(SHORTEST_WINDOW), |width| Some(2 * width));
    for width in widths.take_while(|width| 4 * width < 3 * values.len()).chain([values.len()]) {
        let hops = (2 * (values.len() - width)).div_ceil(width);
        for start in (0..=hops).map(|hop| (values.len() - width) * hop / hops.max(1)) {
            let window = start..start + width;
            found.extend(clocks(&sums, pooled, window.clone(), &strict));
            found.extend(rings(values, window, detector));
        }
    }
    found.sort_by(|a, b| b.merit.total_cmp(&a.merit));
    found
}

/// `sums` are each of so many `pooled` samples.
fn clocks(sums: &[f64], pooled: usize, window: Range<usize>, detector: &Detector) -> Vec<Proposal> {
    let own = &sums[window.start / pooled..window.end / pooled];
    let periods = decide(numbers::find_lines(detector, own).rescaled(pooled as f64)).periods;
    let proposal = |period: crate::Period| {
        let laps = window.len() as f64 / period.length;
        // A longer window of the same strength knows the period better.
        let merit = period.strength * (laps.min(ENOUGH_LAPS).sqrt() + laps.ln() / ENOUGH_LAPS);
        let starts = Vec::new();
        (laps >= FEWEST_LAPS as f64).then(|| Proposal {
            window: window.clone(),
            lap: period.length,
            starts,
            merit,
        })
    };
    periods.into_iter().filter_map(proposal).collect()
}

fn rings(values: &[f64], window: Range<usize>, detector: &Detector) -> Vec<Proposal> {
    let known = |i: &usize| values[*i].is_finite();
    let (Some(first), Some(last)) = (window.clone().find(known), window.clone().rfind(known))
    else {
        return Vec::new();
    };
    let own = &values[first..=last];
    let (found, _) = screen::rises(&screen::bridged(own, &Coverage::of(own)), FEWEST_LAPS);
    let is_likely = |rises: &screen::Rises| {
        rises.promise() > LEAST_PROMISE
            && window.len() as f64 <= MOST_LAPS_IN_WINDOW * rises.lap
            && detector.may_have_lap(rises.lap)
    };
    let proposal = |rises: screen::Rises| Proposal {
        window: first + rises.at[0] as usize..first + rises.at[rises.at.len() - 1] as usize,
        lap: rises.lap,
        merit: rises.order * (rises.at.len() as f64).min(ENOUGH_LAPS).sqrt(),
        starts: rises.at.iter().map(|at| at + first as f64).collect(),
    };
    found.into_iter().filter(is_likely).map(proposal).collect()
}
