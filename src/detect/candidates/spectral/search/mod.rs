//! Finds the cycles that keep strict time, one after another, subtracting each as it is found.

mod harmonic_sum;
mod multiples;
pub(super) mod propose;

use super::comb::significance::surprisal;
use super::comb::structure::{Structure, classify};
use super::comb::{Comb, alias};
use super::condition::View;
use super::cycle::Cycle;
use super::false_alarm::{Origin, Scope};
use super::noise::Periodogram;
use crate::detect::candidates::harmonics::is_faint;
use crate::detect::{Candidate, Detector, Rejection};
use crate::series::Coverage;
use crate::stats::tails::p_value;
use propose::{Proposal, SHORT_SERIES, missing_harmonics, propose, sharpen};

/// The most cycles taken out of one series.
const MOST_CYCLES: usize = 8;
/// The most combs that are tuned and tested on one residual.
const MOST_TRIES: usize = 8;
/// The most evidence that is credited to a proposal which was not worth a proper test.
const ROUGH_LIMIT: f64 = 2.1;

/// The state of a search in one view of a series.
pub(crate) struct SpectralSearch<'a> {
    pub detector: &'a Detector,
    pub coverage: &'a Coverage,
    pub view: &'a View,
    /// ln of the number of views that are searched.
    ln_views: f64,
    /// The periods asked for.
    pub scope: Scope,
    /// The series less the cycles found, and its periodogram.
    pub residual: Vec<f32>,
    pub periodogram: Periodogram<'a>,
    pub cycles: Vec<Cycle>,
    pub rejected: Vec<Candidate>,
    /// Whether something significant was found that is no harmonic or multiple of the first cycle.
    pub is_restless: bool,
}

/// A comb that has been tested.
pub(crate) struct Tested {
    comb: Comb,
    pub surprisal: f64,
    /// The share of the residual's variance that it holds.
    share: f32,
}

impl Tested {
    /// Whether this is a longer cycle than `other`, found in another view, that holds more of its view.
    pub fn outweighs(&self, other: &Self) -> bool {
        self.comb.frequency < 0.6 * other.comb.frequency && self.share > other.share
    }
}

impl<'a> SpectralSearch<'a> {
    pub fn new(
        detector: &'a Detector,
        coverage: &'a Coverage,
        view: &'a View,
        views: usize,
    ) -> Self {
        let whole = Scope::whole(coverage.len as f64);
        let scope = Scope {
            lowest: detector
                .max_period
                .map_or(whole.lowest, |period| period.recip().max(whole.lowest)),
            highest: detector
                .min_period
                .map_or(whole.highest, |period| period.recip().min(whole.highest)),
            ..whole
        };
        let periodogram = Periodogram::new(&view.values, view.floor, coverage);
        Self {
            detector,
            coverage,
            view,
            ln_views: (views as f64).ln(),
            scope,
            residual: view.values.clone(),
            periodogram,
            cycles: Vec::new(),
            rejected: Vec::new(),
            is_restless: false,
        }
    }

    fn passes(&self, surprisal: f64) -> bool {
        p_value(surprisal) <= self.detector.alpha
    }

    /// Whether a proposal's rough score is high enough to be worth a proper test.
    fn is_promising(&self, proposal: &Proposal) -> bool {
        let needed = -self.detector.alpha.max(0.01).ln();
        proposal.surprisal > needed - if self.scope.span <= SHORT_SERIES { 6.0 } else { 2.5 }
    }

    pub fn reject(&mut self, frequency: f64, p_value: f64, reason: Rejection) {
        let period = frequency.recip();
        if !self.rejected.iter().any(|other| (other.period / period - 1.0).abs() < 1e-3) {
            self.rejected.push(Candidate { period, p_value, reason });
        }
    }

    /// The scope that a period is charged for: the one asked for if it lies there.
    fn scope_of(&self, frequency: f64) -> Scope {
        if self.scope.holds(frequency) { self.scope } else { Scope::whole(self.scope.span) }
    }

    fn test(&self, comb: Comb) -> Tested {
        Tested {
            surprisal: surprisal(&self.periodogram, &comb, self.scope_of(comb.frequency))
                - self.ln_views,
            share: comb.variance() * self.scope.span as f32
                / crate::stats::vector::dot(&self.residual, &self.residual),
            comb,
        }
    }

    /// Tunes a proposal, and goes down to the shortest period that is really there.
    fn fundamental(&self, frequency: f64, order: usize) -> Comb {
        let units = &self.detector.calendar_units;
        let mut comb = Comb::tuned(&self.periodogram, frequency, order);
        for _ in 0..4 {
            let Some(m) = classify(comb.harmonics(), comb.frequency.recip(), units).divisor()
            else {
                break;
            };
            let order = comb.summed.order / m;
            comb = Comb::tuned(
                &self.periodogram,
                sharpen(&self.periodogram, (comb.frequency * m as f64).min(0.5), order),
                order,
            );
        }
        for _ in 0..3 {
            let Some(m) = missing_harmonics(&self.periodogram, comb.frequency, comb.summed.order)
            else {
                break;
            };
            comb = Comb::tuned(&self.periodogram, comb.frequency / m as f64, comb.summed.order * m);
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

    /// The best new cycle in the residual, if any beats the drift model.
    pub fn next_cycle(&mut self) -> Option<Tested> {
        let mut proposals = self.proposals();
        let (mut best, mut failures): (Option<Tested>, _) = (None, 0);
        let mut tried: Vec<f64> = Vec::new();
        for _ in 0..MOST_TRIES {
            let Some(&proposal) =
                proposals.first().filter(|proposal| self.is_promising(proposal) && failures < 3)
            else {
                break;
            };
            proposals.remove(0);
            let comb = self.fundamental(proposal.frequency, proposal.order);
            if tried.iter().any(|other| (other - comb.frequency).abs() * self.scope.span < 0.02) {
                failures += 1;
                continue;
            }
            tried.push(comb.frequency);
            let tested = self.test(comb);
            let frequency = tested.comb.frequency;
            if !self.passes(tested.surprisal) {
                self.reject(frequency, p_value(tested.surprisal), Rejection::NotSignificant);
                failures += 1;
            } else if let Some(reason) = self.reason_to_dismiss(&tested.comb) {
                self.is_restless |= reason == Rejection::Harmonic;
                self.reject(frequency, p_value(tested.surprisal), reason);
                for harmonic in tested.comb.measured.iter().filter(|harmonic| harmonic.score > 4.0)
                {
                    self.periodogram
                        .mask(alias(frequency * harmonic.number as f64), 2.0 / self.scope.span);
                }
                proposals = self.proposals();
            } else {
                best = best.filter(|best| best.surprisal >= tested.surprisal).or(Some(tested));
                // In a short series the rough scores rank badly, and tests are cheap.
                if self.scope.span > SHORT_SERIES || tried.len() > 2 {
                    break;
                }
            }
        }
        if let Some(proposal) = proposals
            .first()
            .filter(|_| best.is_none() && self.cycles.is_empty() && self.rejected.is_empty())
        {
            self.reject(
                proposal.frequency,
                p_value(proposal.surprisal.min(ROUGH_LIMIT)),
                Rejection::NotSignificant,
            );
        }
        best
    }

    /// The variance of the strongest cycle in the range asked for.
    pub fn strongest_variance(&self) -> f32 {
        self.cycles
            .iter()
            .filter(|cycle| cycle.is_within(self.scope))
            .map(Cycle::variance)
            .fold(0.0, f32::max)
    }

    fn reason_to_dismiss(&self, comb: &Comb) -> Option<Rejection> {
        if comb.skip.is_none()
            && self.cycles.iter().any(|cycle| cycle.echoes_as(comb, self.scope.span))
        {
            return Some(Rejection::Harmonic);
        }
        if is_faint(comb.variance(), self.strongest_variance()) {
            return Some(Rejection::Faint);
        }
        self.cycles
            .iter()
            .any(|cycle| cycle.leaves(comb, &self.periodogram))
            .then_some(Rejection::Harmonic)
    }

    /// Takes a cycle out of the residual.
    pub fn accept(&mut self, Tested { comb, surprisal, .. }: Tested) {
        self.is_restless |= !self.cycles.is_empty() && comb.skip.is_none();
        let harmonics = comb.harmonics().to_vec();
        let Comb { frequency, estimate, error, .. } = comb;
        let wave = comb.wave(&self.periodogram);
        self.subtract(Cycle {
            frequency,
            estimate,
            error,
            p_value: p_value(surprisal),
            harmonics,
            wave,
            track: None,
            part: None,
        });
    }

    pub fn subtract(&mut self, cycle: Cycle) {
        self.residual.iter_mut().zip(&cycle.wave).for_each(|(value, wave)| *value -= wave);
        self.coverage.bridge(&mut self.residual);
        self.periodogram = Periodogram::new(&self.residual, self.view.floor, self.coverage);
        self.cycles.push(cycle);
        self.cycles.iter().for_each(|cycle| cycle.mask(&mut self.periodogram));
    }

    /// Goes on until nothing significant is left.
    pub fn exhaust(&mut self) {
        for _ in 1..MOST_CYCLES {
            if !self.lengthen() {
                let Some(tested) = self.next_cycle() else { break };
                self.accept(tested);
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
            let tested = self.test(Comb::fixed(&self.periodogram, frequency, origin, 16, None));
            let harmonics = tested.comb.harmonics();
            if !self.passes(tested.surprisal) {
                self.reject(frequency, p_value(tested.surprisal), Rejection::NotSignificant);
            } else if matches!(classify(harmonics, frequency.recip(), &[]), Structure::Repeats(_)) {
                self.reject(frequency, p_value(tested.surprisal), Rejection::Multiple);
            } else {
                self.accept(tested);
            }
        }
    }
}
