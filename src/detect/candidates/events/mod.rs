//! Event times: beacons, cron jobs and arrivals.
//!
//! Inside this module times run from 0 to 1, and frequencies are in cycles per span.

pub(super) mod drifting;
mod lattice;
pub(super) mod locked;
mod rates;
mod search;
#[cfg(test)]
mod tests;

use super::band::{self, Band};
use crate::detect::outcome::Findings;
use crate::detect::states::runs::{Mark, Runs, bin_of};
use crate::detect::{Candidate, Detection, Detector, Evidence, Period, Rejection};
use crate::stats::tails::p_value;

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
    evidence: impl FnOnce(bool) -> Evidence,
) {
    let is_significant = period.p_value <= detector.alpha;
    match length_asked_for(detector, period.length, period.low, period.high) {
        Some(length) if is_significant => {
            let (low, high) = (period.low.min(length), period.high.max(length));
            findings.cycles.push((Period { length, low, high, ..period }, evidence(true)));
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
                findings.runner_up = Some(evidence(false));
            }
        }
    }
}

pub(crate) fn judge(detector: &Detector, times: &[f64]) -> Detection {
    let mut times: Vec<f64> = times.iter().copied().filter(|time| time.is_finite()).collect();
    times.sort_unstable_by(f64::total_cmp);
    let mut notes = Vec::new();
    let times = &times[band::without_strays(&times, &mut notes)];
    if let Some(screened) = Findings::screen(times.chunk_by(|a, b| a == b).count(), 0.0, false) {
        return Detection { notes, points: times.len(), ..screened };
    }
    let span = times[times.len() - 1] - times[0];
    let resolution = band::resolution(times);
    let highest = (times.len() as f64 / LEAST_ATTENDANCE).min(locked::MOST_CYCLES);
    let band = Band::new(detector, span, resolution, (highest, locked::MOST_CYCLES), &mut notes);
    let mut findings = Findings { notes, ..Findings::new(times.len(), 0.0, span) };
    let times: Vec<f64> = times.iter().map(|time| (time - times[0]) / span).collect();
    findings.drifts = is_lopsided(&times);
    let band = Band { high: band.high.min(highest), ..band };
    for (beat, events) in search::beats(&rates::in_units_of(detector, span), &times, band) {
        let period = beat.period(span);
        let length = period.length;
        record(detector, &mut findings, period, |significant| {
            evidence(&events, beat, length, significant)
        });
    }
    findings.decide()
}

fn evidence(times: &[f64], beat: Beat, period: f64, significant: bool) -> Evidence {
    const BINS: usize = 128;
    if beat.wanders {
        return drifting::evidence(times, beat.frequency, period, significant);
    }
    let cycles = beat.frequency;
    let mark = |time: &f64| Mark { bin: bin_of(time * cycles, BINS), channel: 0, weight: 1.0 };
    let count = |smoothing: usize| {
        let marks = times.iter().map(mark).collect();
        Runs { period, cycles, marks, bins: BINS, smoothing, is_rate: true }.evidence(significant)
    };
    // A sharp beat among background events needs a sharp shape.
    let broad = count(BINS / 8);
    if broad.kappa > 0 || !significant { broad } else { count(1) }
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
