//! How unlikely a comb's score is under the drift model, allowing for the search.

use crate::detect::candidates::harmonics::ROUNDING;
use crate::stats::tails::{gamma_surprisal, ln};

/// The share of alpha that is spent on whole periods. The rest goes to all frequencies.
const WHOLE_SHARE: f64 = 2.0 / 3.0;
/// A comb of k harmonics gets a share of alpha that falls as k to this power.
const ORDER_DECAY: f64 = 0.6;
/// −ln of the share for one harmonic. The shares add up to over 1, as their tests overlap.
const FIRST_ORDER: f64 = 0.5;
/// More harmonics are worth a look only if they score this many times what noise would.
const LEAST_GAIN: f64 = 1.15;
/// Each further harmonic narrows a peak, and adds this to the trials in a bin; about 1/√3.
const TRIALS_PER_HARMONIC: f64 = 0.6;

/// The numbers of harmonics that a comb may have: 1, 2, 3, 4, 6, 8, 12 and so on.
fn is_tried(order: usize) -> bool {
    matches!(order >> order.trailing_zeros(), 1 | 3)
}

/// The summed log-likelihood ratios of a comb's first `order` harmonics.
#[derive(Clone, Copy, Default, Debug)]
pub(super) struct HarmonicSum {
    pub order: usize,
    /// Half the degrees of freedom, which is the score's mean under the drift model.
    pub half_dof: f64,
    pub score: f64,
}

impl HarmonicSum {
    /// The surprisal at a period fixed in advance. Few harmonics are likelier than many.
    #[inline]
    pub fn surprisal(self) -> f64 {
        gamma_surprisal(self.half_dof, self.score)
            - ORDER_DECAY * ln(self.order.max(1) as i64 as f64)
            - FIRST_ORDER
    }

    /// The best sum among those that stop at a number that is tried or at the last of `harmonics`, each its `half_dof` and score.
    pub fn best(harmonics: impl ExactSizeIterator<Item = (f32, f32)>) -> Self {
        let last = harmonics.len();
        let (mut running, mut best) = (Self::default(), Self::default());
        // The first sum's surprisal is needed only if another gains on it, which is rare.
        let mut to_beat = None;
        for (half_dof, score) in harmonics {
            running.order += 1;
            running.half_dof += f64::from(half_dof);
            running.score += f64::from(score);
            if running.order != last && !is_tried(running.order) {
                continue;
            }
            // Harmonics that add no more than noise would cannot improve on the best so far.
            let excess = running.score - running.half_dof;
            let stands_out = excess > 0.0 && excess * excess > 4.0 * running.half_dof;
            if best.order == 0 {
                best = running;
            } else if stands_out
                && running.score - best.score > LEAST_GAIN * (running.half_dof - best.half_dof)
            {
                let surprisal = running.surprisal();
                if surprisal > *to_beat.get_or_insert_with(|| best.surprisal()) {
                    (best, to_beat) = (running, Some(surprisal));
                }
            }
        }
        best
    }
}

/// How a comb's period was arrived at, which decides how many others were tried with it.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Origin {
    /// By a search over all frequencies.
    Search,
    /// By a search over whole numbers of samples.
    WholeNumber,
    /// As one of this many periods named in advance.
    Listed(f64),
}

/// The frequencies searched, in cycles per sample, for a series of `span` samples.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    pub span: f64,
    pub lowest: f64,
    pub highest: f64,
}

impl Scope {
    /// Every period from two samples to half the span.
    pub fn whole(span: f64) -> Self {
        Self { span, lowest: 2.0 / span, highest: 0.5 }
    }

    pub fn holds(self, frequency: f64) -> bool {
        frequency >= self.lowest * (1.0 - ROUNDING) && frequency <= self.highest * (1.0 + ROUNDING)
    }

    /// ln of the trials that a comb counts as. Alpha is spread evenly over the logarithm of the period,
    /// so that no scale is favoured.
    pub fn ln_trials(self, origin: Origin, frequency: f64, summed: HarmonicSum) -> f64 {
        let octaves = || ln(self.highest / self.lowest);
        ln(match origin {
            Origin::Listed(count) => count,
            Origin::WholeNumber => (octaves() / frequency).max(1.0) / WHOLE_SHARE,
            Origin::Search => {
                // Rice's formula: the score forgets itself faster with more harmonics and at a higher level.
                let trials_per_bin = (1.0 + TRIALS_PER_HARMONIC * (summed.order as f64 - 1.0))
                    * (summed.score - summed.half_dof).max(1.0)
                    / summed.score.max(1.0).sqrt();
                (1.0 + frequency * self.span * octaves() * trials_per_bin) / (1.0 - WHOLE_SHARE)
            }
        })
    }

    pub fn surprisal(self, origin: Origin, frequency: f64, summed: HarmonicSum) -> f64 {
        summed.surprisal() - self.ln_trials(origin, frequency, summed)
    }
}
