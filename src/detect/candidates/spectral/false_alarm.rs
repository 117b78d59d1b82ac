//! How unlikely a comb's score is under the drift model, allowing for the search.

use crate::stats::tails::{gamma_surprisal, ln};

/// The numbers of harmonics that a comb may have.
pub(super) fn is_rung(order: usize) -> bool {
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
    /// The evidence at a period fixed in advance. Few harmonics are likelier than many.
    pub fn surprisal(self) -> f64 {
        gamma_surprisal(self.half_dof, self.score) - 0.6 * ln(self.order.max(1) as f64) - 0.5
    }

    /// The best summed among those that stop at a rung or at the last of `harmonics`, each a shape and a score.
    pub fn best(harmonics: impl ExactSizeIterator<Item = (f32, f32)>) -> Self {
        let last = harmonics.len();
        let (mut running, mut best) = (Self::default(), (f64::NEG_INFINITY, Self::default()));
        for (shape, score) in harmonics {
            running.order += 1;
            running.half_dof += f64::from(shape);
            running.score += f64::from(score);
            // Harmonics that add no more than noise would cannot improve on the best so far.
            let excess = running.score - running.half_dof;
            let stands_out = excess > 0.0 && excess * excess > 4.0 * running.half_dof;
            let gains = best.1.order == 0
                || stands_out
                    && running.score - best.1.score > 1.15 * (running.half_dof - best.1.half_dof);
            if gains && (running.order == last || is_rung(running.order)) {
                let surprisal = running.surprisal();
                if surprisal > best.0 {
                    best = (surprisal, running);
                }
            }
        }
        best.1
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
        frequency >= self.lowest * (1.0 - 1e-9) && frequency <= self.highest * (1.0 + 1e-9)
    }

    /// ln of the number of tries that a comb is charged for.
    ///
    /// Two thirds of the allowance go to whole periods and a third to all frequencies. Both are spread evenly
    /// over the logarithm of the period, so that no scale is favoured.
    pub fn ln_trials(self, origin: Origin, frequency: f64, summed: HarmonicSum) -> f64 {
        let octaves = ln(self.highest / self.lowest);
        ln(match origin {
            Origin::Listed(count) => count,
            Origin::WholeNumber => 1.5 * (octaves / frequency).max(1.0),
            Origin::Search => {
                // Rice's formula: the score forgets itself faster with more harmonics and at a higher level.
                let tries_per_bin = (0.4 + 0.6 * summed.order as f64)
                    * (summed.score - summed.half_dof).max(1.0)
                    / summed.score.max(1.0).sqrt();
                3.0 * (1.0 + frequency * self.span * octaves * tries_per_bin)
            }
        })
    }

    pub fn surprisal(self, origin: Origin, frequency: f64, summed: HarmonicSum) -> f64 {
        summed.surprisal() - self.ln_trials(origin, frequency, summed)
    }
}
