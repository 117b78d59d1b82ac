//! How far each cycle is from the usual one.

use std::ops::Range;

use crate::stats::{Fold, detrended, median};

/// Shapes are compared in no more parts than this.
const MOST_PARTS: usize = 48;

/// The standard deviation of a normal law, over its median absolute deviation.
const MAD_TO_DEVIATION: f64 = 1.4826;

/// Where most cycles are exactly alike, a distance of this share of their size counts as one.
const LEAST_SPREAD: f64 = 0.01;

/// A robust z for the distance of each of the `cycles` of `values` from their median shape.
pub(super) fn of_shapes(values: &[f64], phases: &[f64], cycles: &[Range<usize>]) -> Vec<f64> {
    let usual_length =
        median(&mut cycles.iter().map(|c| c.len() as f64).collect::<Vec<_>>()) as usize;
    let (parts, heights) = (usual_length.clamp(1, MOST_PARTS), detrended(values, 3 * usual_length));
    let shape = |cycle: &Range<usize>| {
        let part = |i: usize| ((phases[i] * parts as f64 + 1e-9) as usize).min(parts - 1);
        let fold = Fold::new(parts, cycle.clone().map(|i| (part(i), heights[i])));
        (0..parts).map(|part| fold.mean(part)).collect::<Vec<_>>()
    };
    let shapes: Vec<Vec<f64>> = cycles.iter().map(shape).collect();
    let middle = |part: usize| known_median(shapes.iter().map(|shape| shape[part]));
    let usual: Vec<f64> = (0..parts).map(middle).collect();
    // Each is taken about its own mean, so that a change of level is no change of shape.
    let spread = |differences: Vec<f64>| {
        let known: Vec<f64> = differences.into_iter().filter(|d| d.is_finite()).collect();
        crate::stats::variance(&known).sqrt()
    };
    let distance =
        |shape: &Vec<f64>| spread(shape.iter().zip(&usual).map(|(a, b)| a - b).collect());
    robust_z(shapes.iter().map(distance).collect(), spread(usual.clone()))
}

/// The same for events, whose only shape is the wait from one beat to the next.
pub(super) fn of_waits(waits: &[f64]) -> Vec<f64> {
    let usual = known_median(waits.iter().copied());
    robust_z(waits.iter().map(|wait| (wait - usual).abs()).collect(), usual)
}

fn robust_z(distances: Vec<f64>, size: f64) -> Vec<f64> {
    let middle = known_median(distances.iter().copied());
    let spread = MAD_TO_DEVIATION * known_median(distances.iter().map(|d| (d - middle).abs()));
    distances.iter().map(|distance| (distance - middle) / spread.max(LEAST_SPREAD * size)).collect()
}

fn known_median(values: impl Iterator<Item = f64>) -> f64 {
    median(&mut values.filter(|value| value.is_finite()).collect::<Vec<_>>())
}
