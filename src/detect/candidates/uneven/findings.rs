//! The cycles taken out of a series so far, and the findings at the end.

use super::found::{Found, Trial};

use super::search::{FAMILY, UnevenSearch};
use crate::detect::candidates::estimate::{Estimate, as_asked};
use crate::detect::candidates::harmonics::whole_ratio;
use crate::detect::findings::{Findings, Significant};
use crate::detect::states::Observations;
use crate::detect::{Candidate, Detector, Period, Rejection};
use crate::stats::tails::p_value;
use crate::stats::{detrended, variance};

/// A rival within this much surprisal of the period could be the true one.
const CLOSE_RIVAL: f64 = 3.0;

pub(super) struct Extraction<'a> {
    pub detector: &'a Detector,
    pub search: &'a UnevenSearch<'a>,
    pub findings: Findings,
    /// The values without the subtracted cycles.
    pub rest: Vec<f64>,
    /// Each with whether it is a period to report.
    pub subtracted: Vec<(Found, bool)>,
}

impl Extraction<'_> {
    pub fn reject(&mut self, frequency: f64, surprisal: f64, reason: Rejection) {
        let period = self.findings.span / frequency;
        self.findings.rejected.push(Candidate { period, p_value: p_value(surprisal), reason });
    }

    /// Records a cycle, and subtracts it unless noise explains it.
    pub fn take(&mut self, found: Found, objection: Option<Rejection>) {
        if let Some(reason) = objection {
            self.reject(found.trial.frequency, found.trial.surprisal, reason);
        }
        if objection != Some(Rejection::NotSignificant) {
            add(&mut self.rest, &found.cycle, -1.0);
            self.subtracted.push((found, objection.is_none()));
        } else if self.detector.explains && self.findings.runner_up.is_none() {
            let values = self.without_drift(&found);
            let period = self.findings.span / found.trial.frequency;
            self.findings.runner_up = Some((period, self.observations(&found, values)));
        }
    }

    pub fn finish(mut self) -> Findings {
        let subtracted = std::mem::take(&mut self.subtracted);
        let of_cycles: f64 = subtracted.iter().map(|(found, _)| variance(&found.cycle)).sum();
        for (found, _) in subtracted.iter().filter(|(_, is_period)| *is_period) {
            let mut values = self.without_drift(found);
            let strength = variance(&found.cycle) / (of_cycles + variance(&values));
            add(&mut values, &found.cycle, 1.0);
            let period = self.period(found, strength);
            let mut significant = Significant::new(period, self.observations(found, values));
            if self.findings.significant.is_empty() {
                significant.note = self.reject_aliases(found);
            }
            self.findings.significant.push(significant);
        }
        self.findings
    }

    /// What is left, without anything much slower than the cycle.
    fn without_drift(&self, found: &Found) -> Vec<f64> {
        let n = self.rest.len();
        let per_cycle = (n as f64 / found.trial.frequency) as usize;
        detrended(&self.rest, if found.noise.is_white() { n } else { 2 * per_cycle.max(4) + 1 })
    }

    fn period(&self, found: &Found, strength: f64) -> Period {
        let (error, wanders) = found.error(self.search.times, self.rest.clone());
        let Trial { frequency, surprisal, .. } = found.trial;
        let (span, scope) = (self.findings.span, self.search.scope);
        let period = Estimate { frequency, error, strength, surprisal, wanders }.period(span);
        as_asked(self.detector, &period, span / scope.high, span / scope.low)
    }

    fn observations(&self, found: &Found, values: Vec<f64>) -> Observations {
        let times = self.search.times.iter().map(|time| time * found.trial.frequency).collect();
        Observations::Uneven { times, values, harmonics: found.trial.harmonics }
    }

    /// Lists the best aliases of a period as turned down, and gives a note if one is close.
    fn reject_aliases(&mut self, found: &Found) -> Option<String> {
        let own = found.trial.frequency;
        let is_kin = |frequency: f64| {
            let half_a_cycle = 0.5 / frequency.max(own);
            whole_ratio(frequency, own, half_a_cycle).is_some_and(|times| times <= FAMILY)
        };
        let mut aliases = found.rivals.iter().filter(|rival| !is_kin(rival.frequency)).peekable();
        let is_close = aliases.peek().is_some_and(|alias| alias.surprisal > -CLOSE_RIVAL);
        for alias in aliases.take(2) {
            let surprisal = found.trial.surprisal + alias.surprisal;
            self.reject(alias.frequency, surprisal, Rejection::Harmonic);
        }
        is_close.then(|| "an alias fits nearly as well".to_owned())
    }
}

fn add(values: &mut [f64], cycle: &[f64], sign: f64) {
    values.iter_mut().zip(cycle).for_each(|(value, cycle)| *value += sign * cycle);
}
