//! Rows whose step changes, as when old ones are kept by the hour and new ones by the minute.

use std::ops::Range;

use super::{Answer, Axis};

/// Gaps within this ratio of each other are one step, with its jitter.
const SAME_STEP: f64 = 1.3;

/// So many equal gaps in a row are no accident of missing rows.
const SHORTEST_RUN: usize = 12;

/// Retention policies have a few steps. More are a pattern of sampling, such as day and night.
const MOST_TIERS: usize = 4;

/// The tiers must hold this share of the rows.
const LEAST_COVERED: f64 = 0.8;

/// A finer tier with this share of the span can do without the others.
const ENOUGH: f64 = 0.9;

/// A tier adds the periods under this many steps of the coarser one, which that sees poorly.
const POORLY_SEEN: f64 = 4.0;

/// A step, and the stretch of the times that have it or a finer one.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Tier {
    pub step: f64,
    pub times: Range<usize>,
}

/// The tiers of distinct, ascending times, coarsest first. Empty unless there are several.
pub(super) fn find(at: &[f64]) -> Vec<Tier> {
    let is_same = |a: f64, b: f64| a < SAME_STEP * b && b < SAME_STEP * a;
    let (mut tiers, mut start) = (Vec::<Tier>::new(), 0);
    while start + 1 < at.len() {
        let gap = at[start + 1] - at[start];
        let equal = at[start..].windows(2).take_while(|pair| is_same(pair[1] - pair[0], gap));
        let end = start + equal.count().max(1);
        let step = (at[end] - at[start]) / (end - start) as f64;
        match tiers.last_mut() {
            _ if end - start < SHORTEST_RUN => {}
            Some(last) if is_same(last.step, step) => last.times.end = end + 1,
            _ => tiers.push(Tier { step, times: start..end + 1 }),
        }
        start = end;
    }
    if tiers.first().zip(tiers.last()).is_some_and(|(first, last)| first.step < last.step) {
        tiers.reverse();
    }
    let span = |times: &Range<usize>| at[times.end - 1] - at[times.start];
    let covered: usize = tiers.iter().map(|tier| tier.times.len()).sum();
    if !(2..=MOST_TIERS).contains(&tiers.len())
        || !tiers.is_sorted_by(|a, b| a.step > b.step)
        || (covered as f64) < LEAST_COVERED * at.len() as f64
        || span(&tiers[tiers.len() - 1].times) > ENOUGH * span(&(0..at.len()))
    {
        return Vec::new();
    }
    for i in (1..tiers.len()).rev() {
        let (finer, own) = (tiers[i].times.clone(), &mut tiers[i - 1].times);
        *own = own.start.min(finer.start)..own.end.max(finer.end);
    }
    tiers
}

/// Adds to the answer of the coarser tiers the short periods that only a `finer` one shows.
pub(super) fn merge((mut coarse, axis): Answer, finer: Answer) -> Answer {
    let (mut fine, fine_axis) = finer;
    if coarse.significant.is_empty() && !fine.significant.is_empty() {
        return (fine, fine_axis);
    }
    let longest = POORLY_SEEN * axis.step.unwrap_or(0.0);
    fine.significant.retain(|found| {
        let is_new =
            !coarse.periods().any(|known| (known.length / found.period.length - 1.0).abs() < 0.02);
        is_new && found.period.length < longest
    });
    if fine.significant.is_empty() {
        return (coarse, axis);
    }
    // Averaging had taken these cycles out of the variance.
    let share: f64 = fine.periods().map(|period| period.strength).sum();
    coarse.for_each_period(|period| period.strength *= (1.0 - share).max(0.0));
    coarse.significant.append(&mut fine.significant);
    (coarse, Axis { step: fine_axis.step, ..axis })
}
