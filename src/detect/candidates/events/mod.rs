//! Event times: beacons, cron jobs and arrivals.
//!
//! Inside this module times run from 0 to 1, and frequencies are in cycles per span.

mod drifting;
mod lattice;
pub(super) mod locked;
mod rates;
mod search;
#[cfg(test)]
mod tests;

use super::band::{self, Band};
use crate::detect::findings::{Background, Findings, Significant};
use crate::detect::states::Observations;
use crate::detect::{Candidate, Detector, Period, Rejection};
use crate::stats::tails::p_value;
use locked::ArcSearch;

/// A beat must come in this share of the span's cycles, unless it comes in long runs.
const LEAST_ATTENDANCE: f64 = 0.15;

/// The share of beats that another follows in such runs. Fewer are a burst's retries.
const LONG_RUNS: f64 = 0.92;

/// A period among events.
#[derive(Clone, Copy, Debug)]
pub(super) struct Beat {
    pub frequency: f64,
    /// Half the width of the frequency's 95% interval.
    pub error: f64,
    pub strength: f64,
    /// −ln(p-value).
    pub surprisal: f64,
    pub wanders: bool,
}

impl Beat {
    /// The same beat, from one of `tests` that share the false alarms equally.
    pub fn among(self, tests: f64) -> Self {
        Self { surprisal: self.surprisal - tests.ln(), ..self }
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
        }
    }
}

/// Adds `period` to the findings as the options have it, or turns it down.
pub(super) fn record(
    detector: &Detector,
    findings: &mut Findings,
    period: Period,
    observations: Observations,
) {
    let is_significant = period.p_value <= detector.alpha;
    match length_asked_for(detector, period.length, period.low, period.high) {
        Some(length) if is_significant => {
            let (low, high) = (period.low.min(length), period.high.max(length));
            let period = Period { length, low, high, ..period };
            findings.significant.push(Significant::new(period, observations));
        }
        _ => {
            let reason =
                if is_significant { Rejection::OutOfRange } else { Rejection::NotSignificant };
            findings.rejected.push(Candidate {
                period: period.length,
                p_value: period.p_value,
                reason,
            });
            if detector.explains && findings.runner_up.is_none() {
                findings.runner_up = Some((period.length, observations));
            }
        }
    }
}

/// The periods in finite, ascending `times`.
pub(crate) fn find(detector: &Detector, times: &[f64]) -> Findings {
    if let Some(trivial) = Findings::of_trivial(times.chunk_by(|a, b| a == b).count(), 0.0, false) {
        return Findings { points: times.len(), ..trivial };
    }
    let span = times[times.len() - 1] - times[0];
    let resolution = band::resolution(times);
    let highest = (times.len() as f64 / LEAST_ATTENDANCE).min(locked::MOST_CYCLES);
    let mut findings = Findings::new(times.len(), 0.0, span);
    let band =
        Band::new(detector, span, resolution, (highest, locked::MOST_CYCLES), &mut findings.notes);
    let times: Vec<f64> = times.iter().map(|time| (time - times[0]) / span).collect();
    findings.background = Background::drift_if(is_lopsided(&times));
    let band = Band { high: band.high.min(highest), ..band };
    for (beat, events) in search::beats(&rates::in_units_of(detector, span), &times, band) {
        let times = events.iter().map(|time| time * beat.frequency).collect();
        let observations = if beat.wanders {
            Observations::Drifting { times }
        } else {
            let arc = ArcSearch { times: &events, band, given: &[] }.arc_at(beat.frequency);
            Observations::Locked { times, width: arc.width }
        };
        record(detector, &mut findings, beat.period(span), observations);
    }
    findings
}

/// Whether the rate changes over the span, by a Kolmogorov-Smirnov distance that is large and clear.
fn is_lopsided(times: &[f64]) -> bool {
    let n = times.len() as f64;
    let distance =
        times.iter().enumerate().map(|(i, time)| (time - i as f64 / n).abs()).fold(0.0, f64::max);
    distance > (2.0 / n.sqrt()).max(0.1)
}

/// Whether a beat is kept up, given the shares of cycles that have it and of beats that another follows.
fn keeps_going(attendance: f64, following: f64) -> bool {
    attendance >= LEAST_ATTENDANCE || following >= LONG_RUNS
}

/// The events that come at least `pause` after the last one kept.
fn thinned(times: &[f64], pause: f64) -> Vec<f64> {
    let mut kept = times.to_vec();
    kept.dedup_by(|time, last| *time - *last < pause);
    kept
}

/// The length that `detector` reports for an estimate between `low` and `high`, if it reports one.
fn length_asked_for(detector: &Detector, estimate: f64, low: f64, high: f64) -> Option<f64> {
    let (low, high) = (low * (1.0 - 1e-9), high * (1.0 + 1e-9));
    let (min, max) =
        (detector.min_period.unwrap_or(0.0), detector.max_period.unwrap_or(f64::INFINITY));
    let length = if detector.periods.is_empty() {
        estimate.max(min).min(max)
    } else {
        let distance = |period: &f64| (period - estimate).abs();
        detector.periods.iter().copied().min_by(|a, b| distance(a).total_cmp(&distance(b)))?
    };
    // A given period is allowed twice the interval, or one true period in twenty would be refused.
    let slack = if detector.periods.is_empty() { 0.0 } else { (high - low) / 2.0 };
    (low - slack..=high + slack).contains(&length).then_some(length)
}
