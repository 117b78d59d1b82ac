//! Evenly spaced numbers: an exact recurrence if there is one, and else the spectrum's lines and a ring.

use super::harmonics::{is_calendar_unit, whole_ratio};
use super::{recurrence, rings, spectral};
use crate::detect::{Detector, Findings, Period};
use crate::ring;
use crate::series::Coverage;
use crate::stats::vector;

/// A recurrence up to this long is taken as it is, which saves a search.
const SHORT: f64 = 8.0;
/// A pattern this long has too many harmonics for a few whole periods to explain it by chance.
const LONG: f64 = 30.0;
/// The same for a few periods of any length.
const VERY_LONG: f64 = 150.0;
/// A part divides the recurrence if their ratio is whole to within this share.
const RATIO_TOLERANCE: f64 = 0.02;
/// However often it goes in, it may slip by no more than this share of its cycle.
const MOST_SLIP: f64 = 0.1;
/// Any pattern has some strong harmonic, so beside the whole a part needs this strength.
const LEAST_STRENGTH: f64 = 0.4;
/// It also needs this length, since a short pattern has few harmonics to share its variance.
const SHORTEST_PART: f64 = 7.0;
/// One rise and one fall travel twice the range. This leaves a little room.
const WAVE_TRAVEL: f64 = 2.1;
/// A long wave may travel this share of its range at each sample. A random order travels a third.
const TRAVEL_PER_SAMPLE: f64 = 0.1;

/// NaN and infinities are gaps.
pub(crate) fn find(detector: &Detector, values: &[f64]) -> Findings {
    search(detector, values, true)
}

/// The same with no ring, which is far quicker where there is one.
pub(crate) fn find_lines(detector: &Detector, values: &[f64]) -> Findings {
    search(detector, values, false)
}

fn search(detector: &Detector, values: &[f64], fits_ring: bool) -> Findings {
    let first = values.iter().position(|value| value.is_finite()).unwrap_or(0);
    let end = values.iter().rposition(|value| value.is_finite()).map_or(0, |last| last + 1);
    let observed = &values[first..end];
    let coverage = Coverage::of(observed);
    let missing = 1.0 - coverage.count as f64 / values.len().max(1) as f64;
    let is_constant = observed.iter().all(|value| !value.is_finite() || *value == observed[0]);
    if let Some(findings) = Findings::of_trivial(coverage.count, missing, is_constant) {
        return findings;
    }
    let has_ring = fits_ring && coverage.count >= ring::FEWEST_SAMPLES;
    let share = if has_ring { 1.0 - rings::SHARE } else { 1.0 };
    let (alpha, screen_alpha) = (share * detector.alpha, share * detector.screen_alpha);
    let strict = Detector { alpha, screen_alpha, ..detector.clone() };
    let by_spectrum = || spectral::find(&strict, observed, &coverage, missing).on_share(share);
    let Some(mut exact) = recurrence::find(&strict, values).map(|exact| exact.on_share(share))
    else {
        let mut findings = by_spectrum();
        let is_explained = findings.leaves_white_noise && !findings.significant.is_empty();
        if has_ring && (detector.is_thorough || !is_explained) {
            rings::add(detector, observed, &coverage, &mut findings);
        }
        return findings.delayed(first as f64);
    };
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
        let tolerance = RATIO_TOLERANCE.min(MOST_SLIP / repeats(period));
        whole_ratio(whole, period.length, tolerance) == Some(repeats(period).round() as usize)
    };
    let is_whole = |period: &&Period| repeats(period).round() == 1.0;
    let is_part = |period: &&Period| {
        let is_integer = period.length.fract() == 0.0;
        if !parts.iter().any(is_whole) {
            return whole >= if is_integer { LONG } else { VERY_LONG };
        }
        let is_dominant =
            is_integer && period.length >= SHORTEST_PART && period.strength > LEAST_STRENGTH;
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
    repeats > 1 && travel <= (high - low) * WAVE_TRAVEL.max(TRAVEL_PER_SAMPLE * len as f64)
}
