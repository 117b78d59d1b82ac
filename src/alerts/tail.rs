//! How far out a measure usually goes, from its highest value in each block of rows.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::packed;
use crate::stats::quantile;

/// The rows in a block, and how many blocks are remembered.
pub(super) const BLOCK: usize = 25;
pub(super) const BLOCKS: usize = 300;

/// The usual peak is this quantile of the blocks'. Of few blocks this many are left out, as the
/// incidents themselves, but never more than half.
const USUAL: (f64, usize) = (0.95, 7);

/// Peaks are kept as logarithms, with this many steps to a doubling.
const STEPS: f64 = 16.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tail {
    #[serde(with = "packed::whole")]
    peaks: Vec<i16>,
    /// The highest so far in the block at hand.
    highest: f64,
    /// The usual peak; 0 before the first block ends.
    pub usual: f64,
}

impl Tail {
    pub(super) fn see(&mut self, measure: f64) {
        self.highest = self.highest.max(measure.abs().min(f64::MAX / 2.0));
    }

    /// Ends a block, and remembers it if it `counts`.
    pub(super) fn end_block(&mut self, counts: bool) {
        let peak = std::mem::take(&mut self.highest);
        if !counts {
            return;
        }
        self.peaks.push((peak.log2() * STEPS).round() as i16);
        self.peaks.drain(..self.peaks.len().saturating_sub(BLOCKS));
        self.find_usual();
    }

    /// The one or two long runs of blocks that stand far above the rest. More would be its habit.
    pub(super) fn long_incidents(&self) -> Vec<Range<usize>> {
        /// A run has this many blocks, each this many doublings above the lower quartile.
        const LONG: (usize, f64) = (4, 2.0);
        const MOST_RUNS: usize = 2;
        let mut peaks: Vec<f64> = self.peaks.iter().map(|&peak| peak.into()).collect();
        let bar = quantile(&mut peaks, 0.25) + LONG.1 * STEPS;
        let (is_high, mut end) = (|peak: &i16| f64::from(*peak) > bar, 0);
        let place = |run: &[i16]| {
            end += run.len();
            (is_high(&run[0]) && run.len() >= LONG.0).then_some(end - run.len()..end)
        };
        let runs: Vec<_> =
            self.peaks.chunk_by(|a, b| is_high(a) == is_high(b)).filter_map(place).collect();
        if runs.len() <= MOST_RUNS { runs } else { Vec::new() }
    }

    /// Forgets ascending runs of blocks, which are not all of them.
    pub(super) fn forget(&mut self, runs: &[Range<usize>]) {
        for run in runs.iter().rev() {
            self.peaks.drain(run.clone());
            self.find_usual();
        }
    }

    fn find_usual(&mut self) {
        let count = self.peaks.len();
        let rank = ((count - 1) as f64 * USUAL.0).round() as usize;
        let rank = rank.min(count.saturating_sub(USUAL.1 + 1)).max((count - 1) / 2);
        let latest = (self.usual.log2() * STEPS).round() as i16;
        self.usual = (f64::from(ranked(&self.peaks, rank, latest)) / STEPS).exp2();
    }

    /// Takes every peak so far to have been this many times as high.
    pub(super) fn widen(&mut self, factor: f64) {
        let steps = (factor.log2() * STEPS).round();
        self.peaks.iter_mut().for_each(|peak| *peak = peak.saturating_add(steps as i16));
        self.usual *= (steps / STEPS).exp2();
    }

    pub(super) fn blocks(&self) -> usize {
        self.peaks.len()
    }

    pub(super) fn is_sound(&self) -> bool {
        self.peaks.len() <= BLOCKS && self.highest >= 0.0 && self.usual >= 0.0
    }
}

/// The peak of this rank among at most [`BLOCKS`]. A block seldom moves it, so it is sought from a `guess`.
fn ranked(peaks: &[i16], rank: usize, mut guess: i16) -> i16 {
    loop {
        let below: u16 = peaks.iter().map(|&peak| u16::from(peak < guess)).sum();
        let up_to: u16 = peaks.iter().map(|&peak| u16::from(peak <= guess)).sum();
        let others = peaks.iter().copied();
        guess = if rank < below.into() {
            others.map(|peak| if peak < guess { peak } else { i16::MIN }).fold(i16::MIN, i16::max)
        } else if rank >= up_to.into() {
            others.map(|peak| if peak > guess { peak } else { i16::MAX }).fold(i16::MAX, i16::min)
        } else {
            return guess;
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::noise;

    #[test]
    fn a_rank_is_that_of_a_plain_sort_from_any_guess() {
        let mut peaks: Vec<i16> = noise(1, 98).into_iter().map(|x| (9.0 * x) as i16).collect();
        peaks.extend([i16::MAX, i16::MIN]);
        let mut sorted = peaks.clone();
        sorted.sort_unstable();
        for (rank, &peak) in sorted.iter().enumerate() {
            for guess in [i16::MIN, -3, 0, 500, i16::MAX] {
                assert_eq!(ranked(&peaks, rank, guess), peak);
            }
        }
    }
}
