//! The spectral shapes of noise that does not oscillate, and the weights that mix them to fit a periodogram.

use multiversion::multiversion;

use super::whiten::Filter;
use crate::stats::vector::quick_sin_pi;

/// The low-passes among the shapes. Six more have no corner.
const LOW_PASSES: usize = 10;
const SHAPES: usize = 6 + LOW_PASSES;
/// A low-pass with a higher corner, in cycles per sample, is as good as white.
const HIGHEST_CORNER: f32 = 0.25;
/// The ratio between the corners of successive low-passes, unless a long series needs a wider one.
const CORNER_STEP: f32 = 2.5;
/// How much of its last move an update repeats. Plain multiplicative updates creep.
const MOMENTUM: f32 = 0.75;
/// No weight falls below this share of its first guess, so that it can grow back.
const LEAST_WEIGHT: f32 = 1e-6;
/// A shape starts at this share of the most weight that the data allow it, since several overlap.
const FIRST_SHARE: f32 = 0.4;
/// A refit adds this share of the first guess, so that a shape which had died out can return.
const REVIVAL: f32 = 0.05;
/// One update leaves a weight at least this share of itself.
const LEAST_STEP: f32 = 0.1;
/// Sums of white noise have no power at the Nyquist frequency. This keeps their likelihood finite.
const SUM_AT_NYQUIST: f32 = 1e-3;

pub(crate) type Weights = [f32; SHAPES];

/// Each shape's power in each band after the whitening filter, laid out both ways.
pub(crate) struct Shapes {
    /// For each block of eight bands, for each shape.
    by_block: Vec<[[f32; 8]; SHAPES]>,
    /// For each band, for each shape.
    by_band: Vec<Weights>,
}

impl Shapes {
    /// The shapes at the bands' `frequencies`, for a series of `len` samples.
    pub fn new(frequencies: &[f32], filter: Filter, len: usize) -> Self {
        let squared_sine = |frequency: f32| 4.0 * quick_sin_pi(frequency).powi(2);
        let step = CORNER_STEP.max((HIGHEST_CORNER * len as f32).powf(1.0 / LOW_PASSES as f32));
        let corners = std::iter::successors(Some(HIGHEST_CORNER), |corner| Some(corner / step))
            .take_while(|corner| corner * len as f32 > 1.0);
        let mut knees = [0.0; LOW_PASSES];
        knees.iter_mut().zip(corners).for_each(|(knee, corner)| *knee = squared_sine(corner));
        let by_band: Vec<Weights> = frequencies
            .iter()
            .map(|&frequency| {
                let s = squared_sine(frequency);
                let gain = filter.gain(s);
                let mut powers = [0.0; SHAPES];
                // The ends of the series leak evenly, whatever the filter. Then come white noise, its
                // differences, its sums, and it integrated once and twice.
                let sums = gain * (4.0 + SUM_AT_NYQUIST - s);
                powers[..6].copy_from_slice(&[1.0, gain, gain * s, sums, gain / s, gain / s / s]);
                for (power, knee) in powers[6..].iter_mut().zip(knees) {
                    *power = gain * (knee / (s + knee)).powi(2);
                }
                powers
            })
            .collect();
        let mut by_block = vec![[[0.0; 8]; SHAPES]; by_band.len().div_ceil(8)];
        for (band, powers) in by_band.iter().enumerate() {
            by_block[band / 8]
                .iter_mut()
                .zip(powers)
                .for_each(|(block, &power)| block[band % 8] = power);
        }
        Self { by_block, by_band }
    }

    /// The number of bands, rounded up to whole blocks.
    pub fn padded_bands(&self) -> usize {
        8 * self.by_block.len()
    }

    /// The weights of greatest Whittle likelihood, by `rounds` multiplicative (Itakura-Saito)
    /// updates with momentum; and the level that they give each band.
    pub fn fit(
        &self,
        counts: &[f32],
        totals: &[f32],
        start: Option<&Weights>,
        rounds: usize,
    ) -> (Weights, Vec<f32>) {
        let guess = first_guess(&self.by_band, counts, totals);
        let mut weights =
            start.map_or(guess, |start| std::array::from_fn(|j| start[j] + REVIVAL * guess[j]));
        let least = guess.map(|weight| LEAST_WEIGHT * weight);
        let mut moves = [1.0; SHAPES];
        let mut levels = vec![0.0; self.padded_bands()];
        let (mut pulls, mut pushes) = (levels.clone(), levels.clone());
        for round in 0..rounds {
            mix(&self.by_block, &weights, &mut levels);
            gradients(&levels, counts, totals, &mut pulls, &mut pushes);
            // The last rounds run without momentum, to settle.
            let momentum = if round + 2 < rounds { MOMENTUM } else { 0.0 };
            let slopes = project(&self.by_band, &pulls, &pushes);
            update(&slopes, momentum, &least, &mut moves, &mut weights);
        }
        mix(&self.by_block, &weights, &mut levels);
        (weights, levels)
    }
}

/// Gives each shape a weight at which it alone would stay under most of the observed power.
fn first_guess(by_band: &[Weights], counts: &[f32], totals: &[f32]) -> Weights {
    let mut tops = [0.0f32; SHAPES];
    for (band, powers) in by_band.iter().enumerate() {
        let around = |of: &[f32]| {
            of[band.saturating_sub(1)] + of[band] + of[(band + 1).min(by_band.len() - 1)]
        };
        let inverse_level = around(counts) / around(totals);
        for (top, power) in tops.iter_mut().zip(powers) {
            let ratio = power * inverse_level;
            *top = if ratio > *top { ratio } else { *top };
        }
    }
    tops.map(|top| if top > 0.0 { FIRST_SHARE / top } else { 0.0 })
}

#[multiversion(targets("x86_64+avx2"))]
fn mix(by_block: &[[[f32; 8]; SHAPES]], weights: &Weights, levels: &mut [f32]) {
    for (block, level) in by_block.iter().zip(levels.as_chunks_mut::<8>().0) {
        let mut sums = [1e-18; 8];
        for (powers, weight) in block.iter().zip(weights) {
            for i in 0..8 {
                sums[i] += weight * powers[i];
            }
        }
        // The barrier keeps the compiler from vectorising across blocks, which is slower.
        *level = std::hint::black_box(sums);
    }
}

/// The parts of the likelihood's slope in each band that raise and lower its level.
#[multiversion(targets("x86_64+avx2"))]
fn gradients(
    levels: &[f32],
    counts: &[f32],
    totals: &[f32],
    pulls: &mut [f32],
    pushes: &mut [f32],
) {
    for (((level, count), total), (pull, push)) in
        levels.iter().zip(counts).zip(totals).zip(pulls.iter_mut().zip(pushes))
    {
        let inverse = 1.0 / level;
        (*pull, *push) = (total * inverse * inverse, count * inverse);
    }
}

/// The same two parts for each weight.
#[multiversion(targets("x86_64+avx2"))]
fn project(by_band: &[Weights], pulls: &[f32], pushes: &[f32]) -> [Weights; 2] {
    let (mut up, mut down) = ([0.0; SHAPES], [1e-30; SHAPES]);
    for ((powers, pull), push) in by_band.iter().zip(pulls).zip(pushes) {
        for j in 0..SHAPES {
            up[j] += pull * powers[j];
            down[j] += push * powers[j];
        }
    }
    [up, down]
}

#[multiversion(targets("x86_64+avx2"))]
fn update(
    slopes: &[Weights; 2],
    momentum: f32,
    least: &Weights,
    moves: &mut Weights,
    weights: &mut Weights,
) {
    let [up, down] = slopes;
    let above = |value: f32, bound: f32| if value > bound { value } else { bound };
    for j in 0..SHAPES {
        let ratio = above(up[j] / down[j], LEAST_STEP);
        let last = -above(1.0 - moves[j], -1.0);
        let carried = if (ratio - 1.0) * last > 0.0 { momentum * last } else { 0.0 };
        moves[j] = ratio * (1.0 + carried);
        weights[j] = above(weights[j] * moves[j], least[j]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::Coverage;
    use crate::series::testing::{noise, singles};

    #[test]
    fn the_fit_is_that_of_plain_multiplicative_updates() {
        let (filter, _) = Filter::whiten(&singles(1, 64), &Coverage::of(&noise(1, 64)));
        let is_near = |own: f32, plain: f64| (f64::from(own) - plain).abs() <= 1e-4 * plain;
        for (bands, rounds) in [(5, 1), (16, 3), (21, 8)] {
            let frequencies: Vec<f32> = (1..=bands).map(|band| band as f32 / 50.0).collect();
            let shapes = Shapes::new(&frequencies, filter, 500);
            let mut counts: Vec<f32> = (1..=bands).map(|band| band as f32).collect();
            let mut totals: Vec<f32> = singles(2, bands).iter().map(|y| 0.5 + y.abs()).collect();
            counts.resize(shapes.padded_bands(), 0.0);
            totals.resize(shapes.padded_bands(), 0.0);

            let power = |band: usize, shape: usize| f64::from(shapes.by_band[band][shape]);
            let level = |weights: &[f64; SHAPES], band: usize| -> f64 {
                (0..SHAPES).map(|shape| weights[shape] * power(band, shape)).sum()
            };
            let guess = first_guess(&shapes.by_band, &counts, &totals).map(f64::from);
            let (mut plain, mut moves) = (guess, [1.0f64; SHAPES]);
            for round in 0..rounds {
                let before = plain;
                for (shape, (weight, factor)) in plain.iter_mut().zip(&mut moves).enumerate() {
                    let part = |of: &[f32], exponent: i32| -> f64 {
                        let term = |b| {
                            power(b, shape) * f64::from(of[b]) / level(&before, b).powi(exponent)
                        };
                        (0..bands).map(term).sum()
                    };
                    let ratio = (part(&totals, 2) / part(&counts, 1)).max(LEAST_STEP.into());
                    let last = factor.min(2.0) - 1.0;
                    let carries = round + 2 < rounds && (ratio - 1.0) * last > 0.0;
                    *factor = ratio * if carries { 1.0 + f64::from(MOMENTUM) * last } else { 1.0 };
                    *weight = (*weight * *factor).max(f64::from(LEAST_WEIGHT) * guess[shape]);
                }
            }
            let (weights, levels) = shapes.fit(&counts, &totals, None, rounds);
            assert!(
                (0..SHAPES).all(|shape| is_near(weights[shape], plain[shape])),
                "{bands} bands"
            );
            assert!(
                (0..bands).all(|band| is_near(levels[band], level(&plain, band))),
                "{bands} bands"
            );
        }
    }
}
