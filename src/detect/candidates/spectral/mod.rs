//! Periods as lines in the spectrum of evenly spaced numbers.
//!
//! The series is `condition`ed, and its periodogram is set against a model of the `noise`. The
//! `search` proposes periods, and fits and tests each as a `comb` of harmonics. Cycles whose beats
//! are `wandering` may then replace the strict ones.

mod comb;
mod condition;
mod cycle;

mod false_alarm;
mod findings;
mod noise;
mod search;
pub(in crate::detect) mod stages;

#[cfg(test)]
mod tests;
mod wandering;

use crate::detect::{Background, Detector, Findings};
use crate::ring::screen::has_edges;
use crate::series::Coverage;
use crate::stats::vector::dot;
use condition::View;
use search::{SpectralSearch, Tested};

/// A cycle of the plain view with this surprisal is no accident of its outliers.
const CLEAR_SURPRISAL: f64 = 12.0;
/// A cycle with under this share of another's frequency is longer, and may have it as a harmonic.
const LONGER: f64 = 0.6;
/// A residual whose neighbours are less alike than this holds no cycle of eight samples or more.
const MOST_CORRELATION: f32 = 0.15;

/// The periods in `values`, whose first and last are known.
pub(super) fn find(
    detector: &Detector,
    values: &[f64],
    coverage: &Coverage,
    missing: f64,
) -> Findings {
    let views = condition::views(values, coverage);
    let begin = |view| SpectralSearch::new(detector, coverage, view, views.len());
    let mut openings: Vec<Opening> = views.iter().map(|view| Opening::new(begin(view))).collect();
    let is_plain_better =
        matches!(openings.as_slice(), [plain, robust] if plain.is_better_than(robust));
    let Opening { mut search, first } =
        openings.swap_remove(if is_plain_better { 0 } else { views.len() - 1 });
    drop(openings);
    if let Some(first) = first {
        search.accept(first);
        search.exhaust();
    }
    if detector.periods.is_empty()
        && let Some(cycle) = wandering::wandering_cycle(&mut search, views.len() > 1)
    {
        search.restart(cycle);
        search.exhaust();
    }
    let background = Background::drift_if(views.iter().any(View::drifts));
    let leaves_white_noise = views.len() == 1 && is_white(&search.residual);
    Findings { background, leaves_white_noise, ..findings::findings(search, missing) }
}

fn is_white(residual: &[f32]) -> bool {
    dot(residual, &residual[1..]) < MOST_CORRELATION * dot(residual, residual)
        && !has_edges(residual)
}

/// A search taken far enough to choose between the views.
struct Opening<'a> {
    search: SpectralSearch<'a>,
    first: Option<Tested>,
}

impl<'a> Opening<'a> {
    fn new(mut search: SpectralSearch<'a>) -> Self {
        if search.detector.periods.is_empty() {
            return Self { first: search.next_cycle(), search };
        }
        search.test_listed();
        Self { first: None, search }
    }

    fn surprisal(&self) -> f64 {
        let listed =
            self.search.cycles.iter().map(|cycle| -cycle.p_value.max(f64::MIN_POSITIVE).ln());
        self.first.as_ref().map_or_else(|| listed.sum(), |first| first.surprisal)
    }

    /// Whether this plain view serves better than the robust one.
    fn is_better_than(&self, robust: &Self) -> bool {
        // Stabilising shrinks a train of spikes, and may leave a lesser cycle in front of it.
        let is_overshadowed = match (&self.first, &robust.first) {
            (Some(plain), Some(robust)) => {
                let is_longer = plain.comb.frequency < LONGER * robust.comb.frequency;
                plain.surprisal > CLEAR_SURPRISAL && is_longer && plain.share > robust.share
            }
            _ => false,
        };
        is_overshadowed || self.surprisal() > robust.surprisal()
    }
}
