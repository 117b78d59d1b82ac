//! Finds the cycles that keep strict time, one after another, subtracting each as it is found.

mod harmonic_sum;
pub(super) mod multiples;
pub(super) mod propose;

use super::comb::significance::surprisal;
use super::comb::structure::{NOTABLE_SCORE, classify, is_multiple};
use super::comb::{Comb, alias};
use super::condition::View;
use super::cycle::Cycle;
use super::false_alarm::{Origin, Scope};
use super::noise::Periodogram;
use crate::detect::candidates::harmonics::is_faint;
use crate::detect::{Candidate, Detector, Rejection};
use crate::series::Coverage;
use crate::stats::tails::p_value;
use crate::stats::vector::dot;
use propose::{Proposal, SHORT_SERIES, missing_harmonics, propose};

/// The most cycles taken out of one series.
const MOST_CYCLES: usize = 8;
/// The most combs that are tuned and tested on one residual.
const MOST_TRIES: usize = 8;
/// The most surprisal that is credited to a proposal which was not worth a proper test.
const ROUGH_LIMIT: f64 = 2.1;
/// The search gives up on a residual after this many combs have failed.
const MOST_FAILURES: usize = 3;
/// How far a proposal's surprisal may understate the test's: as a rule, and for the first cycle of
/// a short series, which the drift model may have swallowed.
const ROUGH_ERROR: (f64, f64) = (2.5, 6.0);
/// Combs that slip by less than this share of a cycle over the series are the same.
const SAME_COMB: f64 = 0.02;
/// Rejected periods within this share of each other are listed once.
const SAME_PERIOD: f64 = 1e-3;
/// The most steps down to a divisor, and then up to a multiple. Noise could go on for ever.
const MOST_STEPS: usize = 4;
/// A period that the user names is first measured as if it had this many harmonics.
const NAMED_HARMONICS: usize = 16;

/// The state of a search in one view of a series.
pub(crate) struct SpectralSearch<'a> {
    pub detector: &'a Detector,
    pub coverage: &'a Coverage,
    pub view: &'a View,
    /// ln of the number of views that are searched.
    ln_views: f64,
    /// The periods asked for.
    pub scope: Scope,
    /// The series less the cycles found, and its periodogram until a [`Self::rewind`].
    pub residual: Vec<f32>,
    pub periodogram: Periodogram<'a>,
    /// The view's own periodogram, retired, while the one above is another.
    original: Option<Periodogram<'a>>,
    pub cycles: Vec<Cycle>,
    pub rejected: Vec<Candidate>,
    /// Whether something significant was found that is no harmonic or multiple of the first cycle.
    pub has_leftovers: bool,
}

/// A comb that has been tested.
pub(crate) struct Tested {
    pub comb: Comb,
    pub surprisal: f64,
    /// The share of the residual's variance that it holds.
    pub share: f32,
}

impl<'a> SpectralSearch<'a> {
    pub fn new(
        detector: &'a Detector,
        coverage: &'a Coverage,
        view: &'a View,
        views: usize,
    ) -> Self {
        let whole = Scope::whole(coverage.len as f64);
        let lowest = detector.max_period.map_or(0.0, f64::recip).max(whole.lowest);
        let highest = detector.min_period.map_or(f64::INFINITY, f64::recip).min(whole.highest);
        let scope = Scope { lowest, highest, ..whole };
        let periodogram = Periodogram::new(&view.values, view.floor, coverage);
        Self {
            detector,
            coverage,
            view,
            ln_views: (views as f64).ln(),
            scope,
            residual: view.values.clone(),
            periodogram,
            original: None,
            cycles: Vec::new(),
            rejected: Vec::new(),
            has_leftovers: false,
        }
    }

    /// The periodogram of the view, with no cycle taken out.
    pub fn original(&self) -> &Periodogram<'a> {
        self.original.as_ref().unwrap_or(&self.periodogram)
    }

    /// Frees the residual's periodogram, and puts the view's own in its place. The search can then
    /// go on only by a restart.
    pub fn rewind(&mut self) {
        if let Some(original) = self.original.take() {
            self.periodogram = original;
        }
    }

    fn passes(&self, surprisal: f64) -> bool {
        p_value(surprisal) <= self.detector.alpha
    }

    /// Whether a proposal's rough score is high enough to be worth a proper test.
    fn is_promising(&self, proposal: &Proposal) -> bool {
        let is_rough = self.scope.span <= SHORT_SERIES && self.cycles.is_empty();
        let error = if is_rough { ROUGH_ERROR.1 } else { ROUGH_ERROR.0 };
        proposal.surprisal + error > -self.detector.alpha.max(self.detector.screen_alpha).ln()
    }

    pub fn reject(&mut self, frequency: f64, p_value: f64, reason: Rejection) {
        let period = frequency.recip();
        if !self.rejected.iter().any(|other| (other.period / period - 1.0).abs() < SAME_PERIOD) {
            self.rejected.push(Candidate { period, p_value, reason });
        }
    }

    fn test(&self, comb: Comb) -> Tested {
        // A period outside the range asked for was found by a search of all periods.
        let whole = Scope::whole(self.scope.span);
        let scope = if self.scope.holds(comb.frequency) { self.scope } else { whole };
        let surprisal = surprisal(&self.periodogram, &comb, scope) - self.ln_views;
        let share = comb.variance() * scope.span as f32 / dot(&self.residual, &self.residual);
        Tested { comb, surprisal, share }
    }

    /// Tunes a proposal, and moves to the shortest period that explains all of its lines.
    fn fundamental(&self, frequency: f64, order: usize) -> Comb {
        let (periodogram, units) = (&self.periodogram, &self.detector.calendar_units);
        let mut comb = Comb::tuned(periodogram, frequency, order);
        for _ in 0..MOST_STEPS {
            let structure = classify(comb.harmonics(), comb.frequency.recip(), units);
            let Some(m) = structure.divisor() else { break };
            let frequency = (comb.frequency * m as f64).min(0.5);
            comb = Comb::tuned(periodogram, frequency, comb.summed.order / m);
        }
        for _ in 0..MOST_STEPS {
            let (frequency, order) = (comb.frequency, comb.summed.order);
            let Some(m) = missing_harmonics(periodogram, frequency, order) else { break };
            comb = Comb::tuned(periodogram, frequency / m as f64, order * m);
        }
        comb
    }

    fn proposals(&self) -> Vec<Proposal> {
        let whole = Scope::whole(self.scope.span);
        let mut proposals = propose(&self.periodogram, whole);
        // A period outside the range must still be found, or its harmonics would be reported.
        if (self.scope.lowest > whole.lowest || self.scope.highest < whole.highest)
            && self.scope.lowest <= self.scope.highest
        {
            proposals.extend(propose(&self.periodogram, self.scope));
            proposals.sort_by(|a, b| b.surprisal.total_cmp(&a.surprisal));
        }
        proposals
    }

    /// The most promising new cycle in the residual that beats the drift model, if any does.
    pub fn next_cycle(&mut self) -> Option<Tested> {
        debug_assert!(!self.periodogram.ratios.is_empty(), "a rewound search needs a restart");
        let (mut proposals, span) = (self.proposals(), self.scope.span);
        let (mut tried, mut failures) = (Vec::<f64>::new(), 0);
        for _ in 0..MOST_TRIES {
            if failures == MOST_FAILURES || !proposals.first().is_some_and(|p| self.is_promising(p))
            {
                break;
            }
            let proposal = proposals.remove(0);
            let comb = self.fundamental(proposal.frequency, proposal.order);
            let frequency = comb.frequency;
            if tried.iter().any(|other| (other - frequency).abs() * span < SAME_COMB) {
                failures += 1;
                continue;
            }
            tried.push(frequency);
            let tested = self.test(comb);
            if !self.passes(tested.surprisal) {
                self.reject(frequency, p_value(tested.surprisal), Rejection::NotSignificant);
                failures += 1;
                continue;
            }
            let Some(reason) = self.reason_to_dismiss(&tested.comb) else { return Some(tested) };
            self.has_leftovers |= reason == Rejection::Harmonic;
            self.reject(frequency, p_value(tested.surprisal), reason);
            for h in tested.comb.measured.iter().filter(|h| h.score > NOTABLE_SCORE) {
                self.periodogram.mask(alias(frequency * h.number as f64), 2.0 / span);
            }
            proposals = self.proposals();
        }
        // A series with no candidate still gets a p-value.
        if let ([], [], [best, ..]) = (&self.cycles[..], &self.rejected[..], &proposals[..]) {
            let rough = p_value(best.surprisal.min(ROUGH_LIMIT));
            self.reject(best.frequency, rough, Rejection::NotSignificant);
        }
        None
    }

    /// The variance of the strongest cycle in the range asked for.
    pub fn strongest_variance(&self) -> f32 {
        let within = self.cycles.iter().filter(|cycle| cycle.is_within(self.scope));
        within.map(Cycle::variance).fold(0.0, f32::max)
    }

    fn reason_to_dismiss(&self, comb: &Comb) -> Option<Rejection> {
        let mut cycles = self.cycles.iter();
        if comb.skip.is_none() && cycles.clone().any(|cycle| cycle.echoes_as(comb, self.scope.span))
        {
            return Some(Rejection::Harmonic);
        }
        if is_faint(comb.variance(), self.strongest_variance()) {
            return Some(Rejection::Faint);
        }
        cycles.any(|cycle| cycle.leaves(comb, &self.periodogram)).then_some(Rejection::Harmonic)
    }

    /// Takes a cycle out of the residual.
    pub fn accept(&mut self, Tested { comb, surprisal, .. }: Tested) {
        self.has_leftovers |= !self.cycles.is_empty() && comb.skip.is_none();
        let harmonics = comb.harmonics().to_vec();
        let Comb { frequency, estimate, error, .. } = comb;
        let (p_value, wave) = (p_value(surprisal), comb.wave(&self.periodogram));
        let (track, part) = (None, None);
        self.subtract(Cycle { frequency, estimate, error, p_value, harmonics, wave, track, part });
    }

    /// Forgets all that has been found, and starts again from this cycle.
    pub fn restart(&mut self, cycle: Cycle) {
        self.residual.copy_from_slice(&self.view.values);
        (self.cycles, self.rejected, self.has_leftovers) = Default::default();
        self.subtract(cycle);
    }

    fn subtract(&mut self, cycle: Cycle) {
        self.residual.iter_mut().zip(&cycle.wave).for_each(|(value, wave)| *value -= wave);
        self.coverage.bridge(&mut self.residual);
        self.rewind();
        let next = Periodogram::new(&self.residual, self.view.floor, self.coverage);
        self.original = Some(std::mem::replace(&mut self.periodogram, next).retired());
        self.cycles.push(cycle);
        self.cycles.iter().for_each(|cycle| cycle.mask(&mut self.periodogram));
    }

    /// Goes on until nothing significant is left.
    pub fn exhaust(&mut self) {
        for _ in 1..MOST_CYCLES {
            if !self.lengthen() {
                let Some(tested) = self.next_cycle() else { break };
                self.accept(tested);
                self.absorb_harmonics();
            }
        }
    }

    /// Tests the periods that the user named, shortest first, and no others.
    pub fn test_listed(&mut self) {
        let mut periods = self.detector.periods.clone();
        periods.sort_by(f64::total_cmp);
        periods.dedup();
        let origin = Origin::Listed(periods.len() as f64);
        for frequency in periods.into_iter().map(f64::recip) {
            if !self.scope.holds(frequency) {
                self.reject(frequency, 1.0, Rejection::OutOfRange);
                continue;
            }
            let tested =
                self.test(Comb::fixed(&self.periodogram, frequency, origin, NAMED_HARMONICS, None));
            if !self.passes(tested.surprisal) {
                self.reject(frequency, p_value(tested.surprisal), Rejection::NotSignificant);
            } else if is_multiple(tested.comb.harmonics(), frequency.recip()) {
                self.reject(frequency, p_value(tested.surprisal), Rejection::Multiple);
            } else {
                self.accept(tested);
            }
        }
    }
}
