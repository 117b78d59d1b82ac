//! Evenly spaced numbers: an exact recurrence if there is one, and else the spectrum's lines.

use super::{harmonics, recurrence, spectral};
use crate::detect::{Detector, Findings, Period};
use crate::series::Coverage;

/// A recurrence up to this long is taken as it is.
const SHORT: f64 = 8.0;
/// A pattern this long has too many harmonics for a few fractional periods to explain it by chance.
const LONG: f64 = 150.0;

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
    let divides = |period: &Period| {
        (repeats(period) - repeats(period).round()).abs() < 0.02 * repeats(period).min(5.0)
    };
    parts.iter().copied().all(divides)
        && match parts {
            [] => false,
            [only] => is_sampled_wave(
                &values[values.len().saturating_sub(whole as usize)..],
                repeats(only).round() as usize,
            ),
            several => {
                let has_whole = several.iter().any(|period| repeats(period) < 1.5);
                // Any pattern has some strong harmonic, so beside the whole only a dominant one counts.
                let is_unit = |period: &Period| {
                    harmonics::is_calendar_unit(period.length, &detector.calendar_units)
                };
                let is_dominant = |period: &Period| {
                    period.length.fract() == 0.0 && period.length >= 7.0 && period.strength > 0.4
                };
                let counts = |period: &Period| {
                    if has_whole {
                        repeats(period) < 1.5 || is_unit(period) || is_dominant(period)
                    } else {
                        whole >= LONG || whole >= 30.0 && period.length.fract() == 0.0
                    }
                };
                let strength: f64 = several.iter().map(|period| period.strength).sum();
                strength > 0.97 && several.iter().copied().all(counts)
            }
        }
}

/// Whether one `cycle`, read as `repeats` turns of a shorter one, traces a curve too simple for chance.
fn is_sampled_wave(cycle: &[f64], repeats: usize) -> bool {
    let len = cycle.len();
    let known = cycle.iter().enumerate().filter(|(_, value)| value.is_finite());
    let mut by_phase: Vec<(usize, f64)> =
        known.map(|(i, &value)| (i * repeats % len, value)).collect();
    by_phase.sort_by_key(|sample| sample.0);
    let mut values: Vec<f64> = by_phase.into_iter().map(|sample| sample.1).collect();
    let travel: f64 =
        values.iter().zip(values.iter().cycle().skip(1)).map(|(a, b)| (a - b).abs()).sum();
    values.sort_by(f64::total_cmp);
    values.dedup();
    // One rise and one fall travel twice the range; values in a random order, a third of it at each step.
    let range = values.last().zip(values.first()).map_or(0.0, |(high, low)| high - low);
    repeats > 1
        && (len >= 15 || values.len() >= 6)
        && travel <= range * (len as f64 / 10.0).max(2.1)
}
