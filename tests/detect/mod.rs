//! The detector through the public API.

mod answers;
mod calibration;
mod dice;
mod events;
mod properties;
mod rings;
mod series;
mod symbols;
mod uneven;

use std::f64::consts::TAU;

use periodik::Detection;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, StandardNormal};

fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

fn noise(seed: u64, len: usize) -> Vec<f64> {
    StandardNormal.sample_iter(rng(seed)).take(len).collect()
}

fn autoregressive(mut values: Vec<f64>, phi: f64) -> Vec<f64> {
    (1..values.len()).for_each(|t| values[t] += phi * values[t - 1]);
    values
}

fn wave(t: f64, period: f64) -> f64 {
    (TAU * t / period).sin()
}

/// `signal` at each time, plus Gaussian noise of deviation `sigma`.
fn series(seed: u64, len: usize, sigma: f64, signal: impl Fn(f64) -> f64) -> Vec<f64> {
    noise(seed, len)
        .into_iter()
        .enumerate()
        .map(|(t, noise)| signal(t as f64) + sigma * noise)
        .collect()
}

fn lengths(detection: &Detection) -> Vec<f64> {
    detection.periods.iter().map(|period| period.length).collect()
}
