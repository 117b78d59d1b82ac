//! Values at uneven times.
//!
//! Inside this module times run from 0 to 1, and frequencies are in cycles per span.

mod condition;
mod found;
mod harmonics;
mod noise;
mod propose;
mod report;
mod richer;
mod search;
mod significance;
#[cfg(test)]
mod tests;

use super::irregular::timeline::{self, Band};
use super::outcome::Findings;
use super::{Detection, Detector, Rejection, irregular};
use condition::variance;
use found::Found;
use harmonics::Fitter;
use noise::Noise;
use report::Report;
use search::Search;
use significance::Trials;

/// The most cycles per span that are searched, unless there are more points than that.
const MOST_CYCLES: f64 = 1e7;

/// Tight clumps make the typical step tiny, so a search goes past this only if it is asked to.
const MOST_CYCLES_PER_POINT: f64 = 500.0;

/// The most cycles that are subtracted in turn, echoes included.
const MOST_ROUNDS: usize = 6;

/// A cycle with less than this share of the strongest one's variance is a trifle.
const FAINT_SHARE: f64 = 0.02;

pub(super) fn judge(detector: &Detector, times: &[f64], values: &[f64]) -> Detection {
    let missing_of = |points: usize| 1.0 - points as f64 / values.len().max(1) as f64;
    let (times, values) = condition::in_order(times, values);
    let mut notes = Vec::new();
    let kept = timeline::without_strays(&times, &mut notes);
    let missing = missing_of(times.len());
    let (times, values) = (&times[kept.clone()], &values[kept]);
    let is_constant = values.iter().all(|value| *value == values[0]);
    let distinct = times.chunk_by(|a, b| a == b).count();
    if let Some(screened) = Findings::screen(distinct, missing, is_constant) {
        return Detection { notes, points: times.len(), ..screened };
    }
    let span = times[times.len() - 1] - times[0];
    let typical_step = irregular::median(&mut timeline::gaps(times));
    let n = times.len() as f64;
    let unasked =
        if detector.min_period.is_none() { MOST_CYCLES_PER_POINT * n } else { f64::INFINITY };
    let limits = (span / (2.0 * typical_step), MOST_CYCLES.max(n).min(unasked));
    let band = Band::new(detector, span, timeline::resolution(times), limits, &mut notes);
    let mut findings = Findings { notes, ..Findings::new(times.len(), missing, span) };
    let times: Vec<f64> = times.iter().map(|time| (time - times[0]) / span).collect();
    let conditioned = condition::conditioned(&times, values);
    if conditioned.values.is_empty() {
        return Findings { drifts: true, ..findings }.decide();
    }
    if detector.explains {
        findings.spectrum = Some(propose::spectrum(&times, &conditioned.values, band, span));
    }
    let null = Noise::fit(&times, &conditioned.values);
    findings.drifts = drifts(&times, &conditioned, &null);

    // A peak's width goes with the spread of the times, which is 1/√12 if they are uniform.
    let width = (band.high - band.low) * (4.0 * std::f64::consts::PI * variance(&times)).sqrt();
    let trials = match detector.periods.len() {
        0 => Trials::Band(width),
        count => Trials::Fixed(count),
    };
    let calendar = detector.calendar_units.iter().map(|unit| span / unit).collect();
    let search = Search { times: &times, band, trials, calendar, enough: -detector.alpha.ln() };
    let mut report = Report::new(detector, &search, findings, conditioned.values);
    match trials {
        Trials::Band(_) => search_band(&search, null, &mut report),
        Trials::Fixed(_) => test_given(&search, null, &mut report),
    }
    report.finish().decide()
}

/// Whether a line or wandering explains a fair part of the variance, beyond chance.
fn drifts(times: &[f64], conditioned: &condition::Conditioned, null: &Noise) -> bool {
    let likelihood =
        |noise: &Noise| Fitter::new(times, &conditioned.values, noise).null_likelihood();
    let n = times.len() as f64;
    let of_trend = -0.5 * n * (-conditioned.trend_share).ln_1p();
    of_trend + likelihood(null) - likelihood(&Noise::default()) > (0.05 * n).max(6.0)
}

/// Subtracts the best cycle and looks again, until noise explains what is left.
fn search_band(search: &Search, mut null: Noise, report: &mut Report) {
    for _ in 0..MOST_ROUNDS {
        let Some(found) = search.best(&report.rest, &null) else { break };
        let reason = objection(&found, search, report);
        report.take(found, reason);
        if matches!(reason, Some(Rejection::NotSignificant | Rejection::Faint)) {
            break;
        }
        null = Noise::fit(search.times, &report.rest);
    }
}

/// Tests the given periods from the shortest up, so that a week is judged with its days removed.
fn test_given(search: &Search, mut null: Noise, report: &mut Report) {
    let mut periods = report.detector.periods.clone();
    periods.sort_by(f64::total_cmp);
    periods.dedup();
    for frequency in periods.iter().map(|period| report.span() / period).collect::<Vec<_>>() {
        if !(1.0..1e12).contains(&frequency) {
            report.reject(frequency, 0.0, Rejection::OutOfRange);
            continue;
        }
        let (found, is_multiple) = search.given(&report.rest, &null, frequency);
        if !report.is_significant(&found) {
            report.take(found, Some(Rejection::NotSignificant));
        } else if is_multiple {
            report.reject(frequency, found.trial.surprise, Rejection::Multiple);
        } else {
            report.take(found, None);
            null = Noise::fit(search.times, &report.rest);
        }
    }
}

/// Why a cycle is not a period of its own.
fn objection(found: &Found, search: &Search, report: &Report) -> Option<Rejection> {
    let frequency = found.trial.frequency;
    let earlier = || report.subtracted.iter().map(|(earlier, _)| earlier);
    // A few cycles are measured against the whole series, whose curved trend they can mimic.
    let floor = if frequency < 5.0 { 3.0 } else { 0.0 };
    let strongest = earlier().map(|earlier| variance(&earlier.cycle)).fold(floor, f64::max);
    if !report.is_significant(found) {
        Some(Rejection::NotSignificant)
    } else if variance(&found.cycle) < FAINT_SHARE * strongest {
        Some(Rejection::Faint)
    } else if earlier().any(|earlier| earlier.has_echo_at(frequency)) {
        Some(Rejection::Harmonic)
    } else if !search.band.holds(frequency, found.trial.error + 1e-9 * frequency) {
        Some(Rejection::OutOfRange)
    } else {
        None
    }
}
