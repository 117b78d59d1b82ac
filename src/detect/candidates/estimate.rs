//! An estimate of a period, and how it enters the findings.

use super::harmonics::ROUNDING;
use crate::detect::findings::{Findings, Significant};
use crate::detect::states::Observations;
use crate::detect::{Candidate, Detector, Period, Rejection};
use crate::stats::tails::{Z_95, p_value};

/// A period as a frequency, in cycles per span.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Estimate {
    pub frequency: f64,
    /// Half the width of the frequency's 95% interval.
    pub error: f64,
    pub strength: f64,
    pub surprisal: f64,
    pub wanders: bool,
}

impl Estimate {
    /// For beats that keep to no clock, from their mean wait and its error.
    pub fn of_wait((wait, error): (f64, f64), strength: f64, surprisal: f64) -> Self {
        let (frequency, error) = (1.0 / wait, error / (wait * wait));
        Self { frequency, error, strength, surprisal, wanders: true }
    }

    /// The same, from one of `tests` that share the false alarms equally.
    pub fn among(self, tests: f64) -> Self {
        Self { surprisal: self.surprisal - tests.ln(), ..self }
    }

    /// The estimate at `ratio` times the frequency, where the cycle has this `strength`.
    pub fn scaled(self, ratio: f64, strength: f64) -> Self {
        Self { frequency: self.frequency * ratio, error: self.error * ratio, strength, ..self }
    }

    /// The period in a series of this `span`.
    pub fn period(&self, span: f64) -> Period {
        Period {
            length: span / self.frequency,
            low: span / (self.frequency + self.error),
            high: span / (self.frequency - self.error).max(self.frequency / 2.0),
            strength: self.strength,
            p_value: p_value(self.surprisal),
            wanders: self.wanders,
            // The mean of so many cycles errs by the spread of one, over the root of their number.
            jitter: f64::from(self.wanders) * self.error / Z_95 / self.frequency.sqrt(),
        }
    }
}

/// The period with the nearest given length, or else one from `min` to `max`. Its interval grows to hold that.
pub(super) fn as_asked(detector: &Detector, period: &Period, min: f64, max: f64) -> Period {
    let distance = |given: &f64| (given - period.length).abs();
    let given = detector.periods.iter().copied().min_by(|a, b| distance(a).total_cmp(&distance(b)));
    let length = given.unwrap_or(period.length.max(min).min(max));
    Period { length, low: period.low.min(length), high: period.high.max(length), ..*period }
}

/// Adds `period` to the findings as the options have it, or turns it down.
pub(super) fn record(
    detector: &Detector,
    findings: &mut Findings,
    period: Period,
    observations: Observations,
) {
    let Period { length, low, high, p_value, .. } = period;
    let max = detector.max_period.unwrap_or(f64::INFINITY);
    let asked = as_asked(detector, &period, detector.min_period.unwrap_or(0.0), max);
    // A given period is allowed twice the interval, or one true period in twenty would be refused.
    let slack =
        ROUNDING * length + if detector.periods.is_empty() { 0.0 } else { (high - low) / 2.0 };
    let is_significant = p_value <= detector.alpha;
    if is_significant && (low - slack..=high + slack).contains(&asked.length) {
        return findings.significant.push(Significant::new(asked, observations));
    }
    let reason = if is_significant { Rejection::OutOfRange } else { Rejection::NotSignificant };
    findings.rejected.push(Candidate { period: length, p_value, reason });
    if detector.explains && findings.runner_up.is_none() {
        findings.runner_up = Some((length, observations));
    }
}
