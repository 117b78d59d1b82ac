//! Evenly spaced values: value states if they recur exactly, and phase states if not.
//!
//! The steps to phase states each have a file: make the `view`s, `periodogram` the spectrum against the
//! `drift` model, `propose` periods, fit each as a `comb` and test its `significance`, allow the
//! beats to `wander`, and read the `states` whose map decides.

mod comb;
mod condition;
mod cycle;
mod exact;
mod false_alarm;
mod findings;
mod noise;
mod search;
pub mod stages;

#[cfg(test)]
mod tests;
mod wandering;

use crate::series::Coverage;
use condition::View;
use search::{SpectralSearch, Tested};

use super::recurrence;
use crate::detect::outcome::Findings;
use crate::detect::{Detection, Detector};

pub(crate) fn judge(detector: &Detector, values: &[f64]) -> Detection {
    let first = values.iter().position(|value| value.is_finite()).unwrap_or(0);
    let end = values.iter().rposition(|value| value.is_finite()).map_or(0, |last| last + 1);
    let observed = &values[first..end];
    let coverage = Coverage::of(observed);
    let missing = 1.0 - coverage.count as f64 / values.len().max(1) as f64;
    let is_constant = observed.iter().all(|value| !value.is_finite() || *value == observed[0]);
    if let Some(detection) = Findings::screen(coverage.count, missing, is_constant) {
        return detection;
    }
    let by_phase = || phase_findings(detector, observed, &coverage, missing).decide();
    match recurrence::find(detector, values) {
        Some(by_value) => exact::simplest(by_value.decide(), by_phase, observed, detector),
        None => by_phase(),
    }
}

fn phase_findings(
    detector: &Detector,
    values: &[f64],
    coverage: &Coverage,
    missing: f64,
) -> Findings {
    let views = condition::views(values, coverage);
    let begin = |view| SpectralSearch::new(detector, coverage, view, views.len());
    let mut openings: Vec<Opening> = views.iter().map(|view| Opening::new(begin(view))).collect();
    let is_plain_better = matches!(openings.as_slice(), [plain, robust] if plain.beats(robust));
    let Opening { mut search, first } =
        openings.swap_remove(if is_plain_better { 0 } else { views.len() - 1 });
    if let Some(first) = first {
        search.accept(first);
        search.exhaust();
    }
    if detector.periods.is_empty()
        && let Some(cycle) = wandering::wandering_cycle(&search, views.len() > 1)
    {
        search = begin(search.view);
        search.subtract(cycle);
        search.exhaust();
    }
    let mut findings = findings::findings(search, missing);
    if findings.cycles.iter().all(|(_, evidence)| evidence.kappa == 0) {
        findings.drifts = views.iter().any(View::drifts);
    }
    findings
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
    fn beats(&self, robust: &Self) -> bool {
        // Stabilising shrinks a train of spikes, and may leave a lesser cycle in front of it.
        let is_overshadowed = match (&self.first, &robust.first) {
            (Some(plain), Some(robust)) => plain.surprisal > 12.0 && plain.outweighs(robust),
            _ => false,
        };
        is_overshadowed || self.surprisal() > 1.25 * robust.surprisal()
    }
}
