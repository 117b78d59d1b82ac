//! Where the pace of a ring's laps shifts.

use std::ops::Range;

use super::labels::label;
use crate::stats::{median, vector};

/// What a shift costs in log-likelihood, beside the logarithm of the places that it could be at.
const SHIFT: f64 = 4.0;

/// The most that one odd lap costs.
const ODD: f64 = 3.5;

/// Laps vary by at least this share, as they are whole numbers of frames.
const LEAST_NOISE: f64 = 0.03;

/// A greater change from one lap to the next is a pause or a shift, and not noise.
const MOST_CHANGE: f64 = 0.5;

/// The standard deviation of normal noise, over the mean change from one value to the next and over
/// the median change.
const OVER_MEAN: f64 = 0.886;
const OVER_MEDIAN: f64 = 1.048;

/// The spread of laps that a ring draws through random events.
const DISORDER: f64 = 0.6;

/// Cuts the logarithms of laps' lengths where their level shifts, and says which parts have a level at all.
pub(super) fn steady_parts(ln_laps: &[f64]) -> Vec<(Range<usize>, bool)> {
    let (noise, has_disorder) = noise(ln_laps);
    let scores = |level: f64, spread: f64| -> Vec<f32> {
        let cost = |ln: &f64| {
            (((ln - level) / spread).powi(2) / 2.0).min(ODD) + (spread / noise).ln().min(ODD / 2.0)
        };
        ln_laps.iter().map(|ln| -cost(ln) as f32).collect()
    };
    let (low, high) = vector::range(ln_laps);
    let levels = 1 + (2.0 * (high - low) / noise) as usize;
    let steady = (0..levels).map(|step| scores(low + step as f64 * noise / 2.0, noise));
    let disorder = has_disorder.then(|| scores(median(&mut ln_laps.to_vec()), DISORDER));
    let scores: Vec<Vec<f32>> = steady.chain(disorder).collect();
    let shift = SHIFT + (ln_laps.len() as f64).ln();
    let runs = label(&scores.iter().map(Vec::as_slice).collect::<Vec<_>>(), shift as f32).1;
    runs.into_iter().map(|(run, label)| (run, label < levels)).collect()
}

/// The spread of the steady laps, and whether some others are far less steady.
fn noise(ln_laps: &[f64]) -> (f64, bool) {
    let mut changes: Vec<f64> =
        ln_laps.windows(2).map(|pair| (pair[1] - pair[0]).abs().min(MOST_CHANGE)).collect();
    let overall = (OVER_MEAN * changes.iter().sum::<f64>() / changes.len() as f64).max(LEAST_NOISE);
    let usual = (OVER_MEDIAN * median(&mut changes)).max(LEAST_NOISE);
    let has_disorder = 2.0 * usual < overall;
    (if has_disorder { usual } else { overall }, has_disorder)
}
