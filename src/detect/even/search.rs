//! Finds the cycles that keep strict time, one after another, subtracting each as it is found.

use super::comb::{Comb, Tooth, alias};
use super::coverage::Coverage;
use super::odds::{Origin, Scope, p_value};
use super::propose::{Proposal, SHORT_SERIES, missing_teeth, propose, sharpen};
use super::significance::{concentration, evidence};
use super::structure::{Structure, classify, relate};
use super::survey::Survey;
use crate::detect::{Candidate, Detector, Rejection};

/// A cycle with less than this share of the strongest one's variance is not reported.
pub(super) const FAINT_SHARE: f32 = 0.02;
/// The most cycles taken out of one series.
const MOST_CYCLES: usize = 8;
/// The most combs that are tuned and tested on one residual.
const MOST_TRIES: usize = 8;
/// A cycle may be part of one this many times as long.
const MULTIPLES: [usize; 6] = [2, 3, 4, 5, 6, 7];

/// A significant cycle.
pub(super) struct Cycle {
    pub frequency: f64,
    /// The frequency that fits best, and its standard error.
    pub estimate: f64,
    pub error: f64,
    pub p_value: f64,
    pub teeth: Vec<Tooth>,
    /// The cycle at each sample.
    pub wave: Vec<f32>,
    /// The phase at each sample, in cycles, if the beats wander.
    pub track: Option<Vec<f64>>,
    /// The shorter cycle that this one absorbed as a harmonic.
    pub part: Option<Box<Cycle>>,
}

impl Cycle {
    pub fn variance(&self) -> f32 {
        self.teeth.iter().map(|tooth| tooth.variance).sum()
    }

    /// The charge, in tries, for the guess that this cycle is the `m`-th harmonic of another.
    fn odds_against_multiple(&self, m: usize) -> f64 {
        let is_lone_line = self.teeth.iter().skip(1).all(|tooth| tooth.score < 6.0);
        match m {
            // A line too fast to have harmonics of its own is more often a harmonic than a cycle.
            2 if self.frequency > 0.3 => 0.1,
            _ if self.frequency > 0.3 => 2.0,
            5.. => 20.0,
            _ if is_lone_line => (m * m) as f64 / 2.0,
            _ => 10.0 * m as f64,
        }
    }

    /// Hides the cycle's lines, and the side bands of the strong ones, from further search.
    fn mask(&self, survey: &mut Survey) {
        let (bin, total) = (1.0 / survey.span(), self.variance());
        for tooth in self.teeth.iter().filter(|tooth| tooth.shape > 0.0) {
            let at = self.frequency * tooth.harmonic as f64;
            let reach = match (&self.track, tooth.variance > 0.01 * total) {
                (Some(_), _) => (0.06 * at).max(1.5 * bin),
                (None, true) => (0.025 * self.frequency).max(1.2 * bin),
                (None, false) => 0.5 * bin,
            };
            survey.mask(alias(at), reach.min(0.25 * self.frequency));
        }
    }

    /// Whether a comb is a side band or a stray harmonic of this cycle.
    fn echoes_as(&self, comb: &Comb, span: f64) -> bool {
        let variance = comb.variance();
        let is_side_band = self.teeth.iter().any(|tooth| {
            let at = self.frequency * tooth.harmonic as f64;
            (comb.frequency - at).abs() < (0.1 * self.frequency).max(2.5 / span)
                && variance < 0.25 * tooth.variance
        });
        let envelope = self
            .teeth
            .iter()
            .map(|tooth| tooth.variance * (tooth.harmonic as f32).powi(2))
            .fold(0.0, f32::max);
        let reach = ((3.0 * envelope / variance).sqrt() as usize).min(4096);
        let is_harmonic = (2..=reach)
            .any(|k| (alias(self.frequency * k as f64) - comb.frequency).abs() * span < 0.5);
        is_side_band || is_harmonic
    }
}

/// The state of a search in one view of a series.
pub(super) struct Search<'a> {
    detector: &'a Detector,
    coverage: &'a Coverage,
    floor: f32,
    /// ln of the number of views that are searched.
    view_charge: f64,
    /// The periods asked for.
    pub scope: Scope,
    /// The series less the cycles found, and its survey.
    pub residual: Vec<f32>,
    pub survey: Survey<'a>,
    pub cycles: Vec<Cycle>,
    pub rejected: Vec<Candidate>,
    /// Whether something significant was found that is no harmonic or multiple of the first cycle.
    pub is_restless: bool,
}

/// A comb that has been tested.
pub(super) struct Tested {
    comb: Comb,
    pub nats: f64,
    /// The share of the residual's variance that it holds.
    share: f32,
}

impl Tested {
    /// Whether this is a longer cycle than `other`, found in another view, that holds more of its view.
    pub fn outweighs(&self, other: &Self) -> bool {
        self.comb.frequency < 0.6 * other.comb.frequency && self.share > other.share
    }
}

impl<'a> Search<'a> {
    pub fn new(
        detector: &'a Detector,
        coverage: &'a Coverage,
        values: Vec<f32>,
        floor: f32,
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
        let survey = Survey::new(&values, floor, coverage);
        Self {
            detector,
            coverage,
            floor,
            view_charge: (views as f64).ln(),
            scope,
            residual: values,
            survey,
            cycles: Vec::new(),
            rejected: Vec::new(),
            is_restless: false,
        }
    }

    fn passes(&self, nats: f64) -> bool {
        p_value(nats) <= self.detector.alpha
    }

    /// Whether a proposal's rough score is high enough to be worth a proper test.
    fn is_promising(&self, proposal: &Proposal) -> bool {
        let needed = -self.detector.alpha.max(0.01).ln();
        proposal.nats > needed - if self.scope.span <= SHORT_SERIES { 6.0 } else { 2.5 }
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
            nats: evidence(&self.survey, &comb, self.scope_of(comb.frequency)) - self.view_charge,
            share: comb.variance() * self.scope.span as f32
                / super::vector::dot(&self.residual, &self.residual),
            comb,
        }
    }

    /// Tunes a proposal, and goes down to the shortest period that is really there.
    fn fundamental(&self, frequency: f64, order: usize) -> Comb {
        let mut comb = Comb::tuned(&self.survey, frequency, order);
        for _ in 0..4 {
            let (Structure::Repeats(m) | Structure::Nested(m) | Structure::Mixed(m)) = classify(
                &comb.teeth[..comb.tally.order],
                comb.frequency.recip(),
                &self.detector.calendar_units,
            ) else {
                break;
            };
            let order = comb.tally.order / m;
            comb = Comb::tuned(
                &self.survey,
                sharpen(&self.survey, (comb.frequency * m as f64).min(0.5), order),
                order,
            );
        }
        for _ in 0..3 {
            let Some(m) = missing_teeth(&self.survey, comb.frequency, comb.tally.order) else {
                break;
            };
            comb = Comb::tuned(&self.survey, comb.frequency / m as f64, comb.tally.order * m);
        }
        comb
    }

    fn proposals(&self) -> Vec<Proposal> {
        let whole = Scope::whole(self.scope.span);
        let mut proposals = propose(&self.survey, whole);
        // A period outside the range must still be found, or its harmonics would be reported.
        if (self.scope.lowest > whole.lowest || self.scope.highest < whole.highest)
            && self.scope.lowest <= self.scope.highest
        {
            proposals.extend(propose(&self.survey, self.scope));
            proposals.sort_by(|a, b| b.nats.total_cmp(&a.nats));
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
            if !self.passes(tested.nats) {
                self.reject(frequency, p_value(tested.nats), Rejection::NotSignificant);
                failures += 1;
            } else if let Some(reason) = self.reason_to_dismiss(&tested.comb) {
                self.is_restless |= reason == Rejection::Harmonic;
                self.reject(frequency, p_value(tested.nats), reason);
                for tooth in tested.comb.teeth.iter().filter(|tooth| tooth.score > 4.0) {
                    self.survey
                        .mask(alias(frequency * tooth.harmonic as f64), 2.0 / self.scope.span);
                }
                proposals = self.proposals();
            } else {
                best = best.filter(|best| best.nats >= tested.nats).or(Some(tested));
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
                p_value(proposal.nats.min(ROUGH_LIMIT)),
                Rejection::NotSignificant,
            );
        }
        best
    }

    fn strongest_variance(&self) -> f32 {
        self.cycles
            .iter()
            .filter(|cycle| self.scope.holds(cycle.frequency))
            .map(Cycle::variance)
            .fold(0.0, f32::max)
    }

    fn reason_to_dismiss(&self, comb: &Comb) -> Option<Rejection> {
        if comb.skip.is_none()
            && self.cycles.iter().any(|cycle| cycle.echoes_as(comb, self.scope.span))
        {
            return Some(Rejection::Harmonic);
        }
        if comb.variance() < FAINT_SHARE * self.strongest_variance() {
            return Some(Rejection::Faint);
        }
        // What is left of a sharp edge, sampled or timed a little differently in each cycle, lies on that edge.
        let lies_on_edges = |cycle: &Cycle| {
            let slopes: Vec<f32> = cycle
                .wave
                .windows(3)
                .map(|near| (near[2] - near[1]).abs() + (near[1] - near[0]).abs())
                .collect();
            concentration(&comb.wave(&self.survey)[1..], &slopes, slopes.len()) > 2.0
        };
        let is_leftover = self
            .cycles
            .iter()
            .any(|cycle| comb.variance() < 0.12 * cycle.variance() && lies_on_edges(cycle));
        is_leftover.then_some(Rejection::Harmonic)
    }

    /// Takes a cycle out of the residual.
    pub fn accept(&mut self, Tested { comb, nats, .. }: Tested) {
        self.is_restless |= !self.cycles.is_empty() && comb.skip.is_none();
        let mut teeth = comb.teeth.clone();
        teeth.truncate(comb.tally.order);
        let Comb { frequency, estimate, error, .. } = comb;
        let wave = comb.wave(&self.survey);
        self.subtract(Cycle {
            frequency,
            estimate,
            error,
            p_value: p_value(nats),
            teeth,
            wave,
            track: None,
            part: None,
        });
    }

    pub fn subtract(&mut self, cycle: Cycle) {
        self.residual.iter_mut().zip(&cycle.wave).for_each(|(value, wave)| *value -= wave);
        self.coverage.bridge(&mut self.residual);
        self.survey = Survey::new(&self.residual, self.floor, self.coverage);
        self.cycles.push(cycle);
        self.cycles.iter().for_each(|cycle| cycle.mask(&mut self.survey));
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

    /// Looks for a multiple of a cycle already found, as a strong harmonic can hide its fundamental.
    fn lengthen(&mut self) -> bool {
        let whole = Scope::whole(self.scope.span);
        let mut proposals: Vec<(Proposal, usize, usize)> = Vec::new();
        for (index, cycle) in self.cycles.iter().enumerate() {
            for m in MULTIPLES.into_iter().filter(|&m| whole.holds(cycle.frequency / m as f64)) {
                let origin = Origin::Listed(cycle.odds_against_multiple(m));
                let proposal = Proposal::at(
                    &self.survey,
                    whole,
                    cycle.frequency / m as f64,
                    origin,
                    32,
                    Some(m),
                );
                proposals.extend(self.is_promising(&proposal).then_some((proposal, index, m)));
            }
        }
        proposals.sort_by(|a, b| b.0.nats.total_cmp(&a.0.nats));
        proposals
            .into_iter()
            .take(3)
            .any(|(proposal, index, m)| self.try_multiple(proposal, index, m))
    }

    fn try_multiple(&mut self, proposal: Proposal, index: usize, m: usize) -> bool {
        let comb =
            Comb::fixed(&self.survey, proposal.frequency, proposal.origin, proposal.order, Some(m));
        let slip = (comb.estimate - comb.frequency).abs();
        if slip > 3.5 * comb.error
            && slip * self.scope.span * comb.typical_harmonic()
                > if self.cycles[index].frequency > 0.3 { 0.6 } else { 0.25 }
        {
            return false;
        }
        let (cycle, period, own) =
            (&self.cycles[index], comb.frequency.recip(), &comb.teeth[..comb.tally.order]);
        let mut teeth: Vec<Tooth> = own.iter().filter(|tooth| tooth.shape > 0.0).copied().collect();
        teeth.extend(
            cycle.teeth.iter().map(|tooth| Tooth { harmonic: tooth.harmonic * m, ..*tooth }),
        );
        teeth.sort_by_key(|tooth| tooth.harmonic);
        let structure = relate(&teeth, m, period, &self.detector.calendar_units);
        let is_nested = structure == Structure::Nested(m);
        // Without its fundamental, the comb may be an unrelated period that falls near one of its teeth.
        let is_unrelated = matches!(classify(own, period, &[]), Structure::Repeats(k) if is_nested || k.max(m) > 6 || m.is_multiple_of(k));
        if is_unrelated
            || !(is_nested || structure == Structure::Whole && cycle.track.is_none())
            || self.reason_to_dismiss(&comb).is_some()
        {
            return false;
        }
        let tested = self.test(comb);
        let passes = self.passes(tested.nats);
        if passes {
            self.accept(tested);
            if !is_nested {
                self.absorb(index, m, teeth);
            }
        }
        passes
    }

    /// Makes the cycle at `index` a harmonic of the last one found, which is `m` times as long.
    fn absorb(&mut self, index: usize, m: usize, teeth: Vec<Tooth>) {
        let part = self.cycles.remove(index);
        self.reject(part.frequency, part.p_value, Rejection::Harmonic);
        if let Some(whole) = self.cycles.last_mut() {
            whole.wave.iter_mut().zip(&part.wave).for_each(|(value, more)| *value += more);
            (whole.estimate, whole.error) = (part.estimate / m as f64, part.error / m as f64);
            whole.p_value = whole.p_value.min(part.p_value);
            whole.teeth = teeth;
            whole.part = Some(Box::new(part));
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
            let tested = self.test(Comb::fixed(&self.survey, frequency, origin, 16, None));
            let teeth = &tested.comb.teeth[..tested.comb.tally.order];
            if !self.passes(tested.nats) {
                self.reject(frequency, p_value(tested.nats), Rejection::NotSignificant);
            } else if matches!(classify(teeth, frequency.recip(), &[]), Structure::Repeats(_)) {
                self.reject(frequency, p_value(tested.nats), Rejection::Multiple);
            } else {
                self.accept(tested);
            }
        }
    }
}

/// The most evidence that is credited to a proposal which was not worth a proper test.
const ROUGH_LIMIT: f64 = 2.1;
