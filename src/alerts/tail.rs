//! How far out a measure usually goes, from its highest value in each block of rows.

use serde::{Deserialize, Serialize};

use crate::packed;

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
        let count = self.peaks.len();
        let rank = ((count - 1) as f64 * USUAL.0).round() as usize;
        let rank = rank.min(count.saturating_sub(USUAL.1 + 1)).max((count - 1) / 2);
        self.usual = (f64::from(*self.peaks.clone().select_nth_unstable(rank).1) / STEPS).exp2();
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
