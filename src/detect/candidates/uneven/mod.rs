//! Values at uneven times.
//!
//! Inside this module times run from 0 to 1, and frequencies are in cycles per span.

mod compound_noise;
mod condition;
mod findings;
mod found;
mod least_squares;
mod noise;
mod propose;
mod search;
mod significance;

use super::harmonics::{ROUNDING, is_faint};
use super::scope::{self, MOST_GIVEN_CYCLES, SpanScope};
use crate::detect::{Background, Detector, Findings, Rejection};
use crate::stats::tails::surprisal_of;
use crate::stats::{median, variance};
use findings::Extraction;
use found::Found;

use noise::NoiseModel;
use search::UnevenSearch;
use significance::Trials;

/// The most cycles per span that are searched, unless there are more points than that.
const MOST_CYCLES: f64 = 1e7;

/// Tight clumps make the typical step tiny, so a search goes past this only if it is asked to.
const MOST_CYCLES_PER_POINT: f64 = 500.0;

/// The most cycles that are subtracted in turn, echoes included.
const MOST_ROUNDS: usize = 6;

/// The periods in finite `values` at ascending `times`.
pub(crate) fn find(detector: &Detector, times: &[f64], values: &[f64]) -> Findings {
    let is_constant = values.iter().all(|value| *value == values[0]);
    let distinct = times.chunk_by(|a, b| a == b).count();
    if let Some(trivial) = Findings::of_trivial(distinct, 0.0, is_constant) {
        return Findings { points: times.len(), ..trivial };
    }
    let span = times[times.len() - 1] - times[0];
    let typical_step = median(&mut scope::gaps(times));
    let n = times.len() as f64;
    let unasked =
        if detector.min_period.is_none() { MOST_CYCLES_PER_POINT * n } else { f64::INFINITY };
    let limits = (span / (2.0 * typical_step), MOST_CYCLES.max(n).min(unasked));
    let mut findings = Findings::new(times.len(), 0.0, span);
    let scope =
        SpanScope::new(detector, span, scope::resolution(times), limits, &mut findings.notes);
    let times: Vec<f64> = times.iter().map(|time| (time - times[0]) / span).collect();
    let conditioned = condition::conditioned(&times, values);
    if conditioned.values.is_empty() {
        return Findings { background: Background::Drift, ..findings };
    }
    if detector.explains {
        findings.spectrum = Some(propose::spectrum(&times, &conditioned.values, scope, span));
    }
    let null = NoiseModel::fit(&times, &conditioned.values);
    findings.background = Background::drift_if(drifts(&times, &conditioned, null));

    // A peak's width goes with the spread of the times, which is 1/√12 if they are uniform.
    let width = (scope.high - scope.low) * (4.0 * std::f64::consts::PI * variance(&times)).sqrt();
    let trials = match detector.periods.len() {
        0 => Trials::Search(width),
        count => Trials::Fixed(count),
    };
    let calendar = detector.calendar_units.iter().map(|unit| unit / span).collect();
    let enough = surprisal_of(detector.alpha);
    let search = UnevenSearch { times: &times, scope, trials, calendar, enough };
    let (rest, subtracted) = (conditioned.values, Vec::new());
    let mut extraction = Extraction { detector, search: &search, findings, rest, subtracted };
    match trials {
        Trials::Search(_) => search_scope(&search, null, &mut extraction),
        Trials::Fixed(_) => test_given(&search, null, &mut extraction),
    }
    extraction.finish()
}

/// Whether a line or red noise explains a fair part of the variance, beyond chance.
fn drifts(times: &[f64], conditioned: &condition::Conditioned, null: NoiseModel) -> bool {
    /// The log-likelihood gained by explaining a tenth of the variance.
    const PER_POINT: f64 = 0.05;
    /// A short series must gain this much in all.
    const BEYOND_CHANCE: f64 = 6.0;
    let likelihood = |noise: NoiseModel| noise.likelihood(times, &conditioned.values);
    let n = times.len() as f64;
    let of_trend = -0.5 * n * (-conditioned.trend_share).ln_1p();
    of_trend + likelihood(null) - likelihood(NoiseModel::default())
        > (PER_POINT * n).max(BEYOND_CHANCE)
}

/// Subtracts the best cycle and looks again, until noise explains what is left.
fn search_scope(search: &UnevenSearch, mut null: NoiseModel, extraction: &mut Extraction) {
    for _ in 0..MOST_ROUNDS {
        let Some(found) = search.best(&extraction.rest, null) else { break };
        let reason = objection(&found, search, extraction);
        extraction.take(found, reason);
        if matches!(reason, Some(Rejection::NotSignificant | Rejection::Faint)) {
            break;
        }
        null = NoiseModel::fit(search.times, &extraction.rest);
    }
}

/// Tests the given periods from the shortest up, so that a week is judged with its days removed.
fn test_given(search: &UnevenSearch, mut null: NoiseModel, extraction: &mut Extraction) {
    let mut periods = extraction.detector.periods.clone();
    periods.sort_by(f64::total_cmp);
    periods.dedup();
    for frequency in
        periods.iter().map(|period| extraction.findings.span / period).collect::<Vec<_>>()
    {
        if !(1.0..=MOST_GIVEN_CYCLES).contains(&frequency) {
            extraction.reject(frequency, f64::NEG_INFINITY, Rejection::OutOfRange);
            continue;
        }
        let (found, is_multiple) = search.given(&extraction.rest, null, frequency);
        if !search.is_significant(&found) {
            extraction.take(found, Some(Rejection::NotSignificant));
        } else if is_multiple {
            extraction.reject(frequency, found.trial.surprisal, Rejection::Multiple);
        } else {
            extraction.take(found, None);
            null = NoiseModel::fit(search.times, &extraction.rest);
        }
    }
}

/// Why a cycle is not a period of its own.
fn objection(found: &Found, search: &UnevenSearch, extraction: &Extraction) -> Option<Rejection> {
    /// Fewer cycles can mimic a curved trend, so they must not be faint beside this variance.
    const TREND_LIKE: (f64, f64) = (5.0, 3.0);
    let frequency = found.trial.frequency;
    let earlier = || extraction.subtracted.iter().map(|(earlier, _)| earlier);

    let floor = if frequency < TREND_LIKE.0 { TREND_LIKE.1 } else { 0.0 };
    let strongest = earlier().map(|earlier| variance(&earlier.cycle)).fold(floor, f64::max);
    if !search.is_significant(found) {
        Some(Rejection::NotSignificant)
    } else if is_faint(variance(&found.cycle), strongest) {
        Some(Rejection::Faint)
    } else if earlier().any(|earlier| earlier.has_echo_at(frequency)) {
        Some(Rejection::Harmonic)
    } else if !search.scope.holds(frequency, found.trial.error + ROUNDING * frequency) {
        Some(Rejection::OutOfRange)
    } else {
        None
    }
}
