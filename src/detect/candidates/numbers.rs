//! Evenly spaced numbers: an exact recurrence if there is one, and else the spectrum's lines.

use super::harmonics::is_calendar_unit;
use super::{recurrence, spectral};
use crate::detect::{Detector, Findings, Period};
use crate::series::Coverage;
use crate::stats::vector;

/// A recurrence up to this long is taken as it is, which saves a search.
const SHORT: f64 = 8.0;
/// From these lengths, a few whole periods, or any few, cannot explain a pattern by chance.
const LONG: (f64, f64) = (30.0, 150.0);
/// A part may slip against the recurrence by this share of its length, and at most this of a cycle.
const DIVISOR_SLIP: (f64, f64) = (0.02, 0.1);
/// Any pattern has some strong harmonic. Beside the whole, one counts from this length and strength.
const DOMINANT: (f64, f64) = (7.0, 0.4);
/// A wave travels about twice its range, or this share of it a sample; a random order travels a third.
const WAVE_TRAVEL: (f64, f64) = (2.1, 0.1);

/// NaN and infinities are gaps.
pub(crate) fn find(detector: &Detector, values: &[f64]) -> Findings {
    let first = values.iter().position(|value| value.is_finite()).unwrap_or(0);
    let end = values.iter().rposition(|value| value.is_finite()).map_or(0, |last| last + 1);
    let observed = &values[first..end];
    let coverage = Coverage::of(observed);
    let missing = 1.0 - coverage.count as f64 / values.len().max(1) as f64;
    let is_constant = observed.iter().all(|value| !value.is_finite() || *value == observed[0]);
    if let Some(findings) = Findings::of_trivial(coverage.count, missing, is_constant) {
        return findings;
    }
    let by_spectrum = || spectral::find(detector, observed, &coverage, missing);
    let Some(mut exact) = recurrence::find(detector, values) else { return by_spectrum() };
    let Some(whole) = exact.periods().map(|period| period.length).find(|&whole| whole > SHORT)
    else {
        return exact;
    };
    let mut parts = by_spectrum();
    if !is_common_multiple(whole, &parts.periods().collect::<Vec<_>>(), observed, detector) {
        return exact;
    }
    parts.significant[0].fallback = exact.significant.pop().map(Box::new);
    parts
}

/// Whether an exact recurrence is only the time that simpler periods take to fall together.
///
/// A sampled wave of period 7.5 recurs only every 15 samples, and waves of 13 and 31 every 403.
fn is_common_multiple(whole: f64, parts: &[&Period], values: &[f64], detector: &Detector) -> bool {
    let repeats = |period: &Period| whole / period.length;
    let divides = |period: &&Period| {
        let slack = (DIVISOR_SLIP.0 * repeats(period)).min(DIVISOR_SLIP.1);
        (repeats(period) - repeats(period).round()).abs() < slack
    };
    let is_whole = |period: &&Period| repeats(period).round() == 1.0;
    let is_part = |period: &&Period| {
        let is_integer = period.length.fract() == 0.0;
        if !parts.iter().any(is_whole) {
            return whole >= if is_integer { LONG.0 } else { LONG.1 };
        }
        let is_dominant = is_integer && period.length >= DOMINANT.0 && period.strength > DOMINANT.1;
        is_whole(period) || is_dominant || is_calendar_unit(period.length, &detector.calendar_units)
    };
    let last_cycle = &values[values.len().saturating_sub(whole as usize)..];
    match parts {
        _ if parts.is_empty() || !parts.iter().all(divides) => false,
        [only] => is_sampled_wave(last_cycle, repeats(only).round() as usize),
        several => several.iter().all(is_part),
    }
}

/// Whether one `cycle`, read as `repeats` turns of a shorter one, traces a curve too simple for chance.
fn is_sampled_wave(cycle: &[f64], repeats: usize) -> bool {
    let len = cycle.len();
    let known = cycle.iter().enumerate().filter(|(_, value)| value.is_finite());
    let mut by_phase: Vec<(usize, f64)> =
        known.map(|(i, &value)| (i * repeats % len, value)).collect();
    by_phase.sort_by_key(|sample| sample.0);
    let values: Vec<f64> = by_phase.into_iter().map(|sample| sample.1).collect();
    let travel: f64 =
        values.iter().zip(values.iter().cycle().skip(1)).map(|(a, b)| (a - b).abs()).sum();
    let (low, high) = vector::range(&values);
    repeats > 1 && travel <= (high - low) * WAVE_TRAVEL.0.max(WAVE_TRAVEL.1 * len as f64)
}
