//! Tells an exact recurrence from the common multiple of simpler periods.
//!
//! A sampled wave of period 7.5 recurs only every 15 samples, and waves of 13 and 31 every 403.

use crate::detect::{Detection, Detector, Period};

/// A recurrence up to this long is taken as it is.
const SHORT: f64 = 8.0;
/// A pattern this long has too many harmonics for a few fractional periods to explain it by chance.
const LONG: f64 = 150.0;

/// The answer by phase states if it takes the recurrence apart, and else the answer by value states.
pub(super) fn simplest(
    by_value: Detection,
    by_phase: impl FnOnce() -> Detection,
    values: &[f64],
    detector: &Detector,
) -> Detection {
    let Some(whole) = by_value.period().filter(|&whole| whole > SHORT) else {
        return by_value;
    };
    let parts = by_phase();
    let repeats = |period: &Period| whole / period.length;
    let divides = |period: &Period| {
        (repeats(period) - repeats(period).round()).abs() < 0.02 * repeats(period).min(5.0)
    };
    let is_apart = parts.periods.iter().all(divides)
        && match parts.periods.as_slice() {
            [] => false,
            [only] => is_sampled_wave(
                &values[values.len().saturating_sub(whole as usize)..],
                repeats(only).round() as usize,
            ),
            several => {
                let has_whole = several.iter().any(|period| repeats(period) < 1.5);
                // Any pattern has some strong harmonic, so beside the whole only a dominant one counts.
                let is_unit = |period: &Period| {
                    detector
                        .calendar_units
                        .iter()
                        .any(|unit| (period.length / unit - 1.0).abs() < 0.02)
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
                parts.strength > 0.97 && several.iter().all(counts)
            }
        };
    if is_apart { parts } else { by_value }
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
