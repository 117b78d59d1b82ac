//! The spectral shapes of noise that does not oscillate, and the weights that mix them to fit a periodogram.

use multiversion::multiversion;

use super::whiten::Filter;
use crate::stats::lanes::{Vector, by_lanes};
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
/// No band's level is lower, so that its inverse squared is finite.
const LEAST_LEVEL: f32 = 1e-18;
/// Sums of white noise have no power at the Nyquist frequency. This keeps their likelihood finite.
const SUM_AT_NYQUIST: f32 = 1e-3;

pub(crate) type Weights = Vector<SHAPES>;

/// A number for each band of a block.
type Block = Vector<8>;

/// Each shape's power in each band after the whitening filter, laid out both ways.
pub(crate) struct Shapes {
    /// For each block of eight bands, for each shape.
    by_block: Vec<[Block; SHAPES]>,
    /// For each band, for each shape. Zeros fill up the last block.
    by_band: Vec<Weights>,
    bands: usize,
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
        let of_band = |&frequency: &f32| {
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
            Vector(powers)
        };
        let bands = frequencies.len();
        let mut by_band = Vec::with_capacity(bands.next_multiple_of(8));
        by_band.extend(frequencies.iter().map(of_band));
        let mut by_block = vec![[Block::default(); SHAPES]; by_band.len().div_ceil(8)];
        for (band, powers) in by_band.iter().enumerate() {
            let blocks = by_block[band / 8].iter_mut().zip(powers.0);
            blocks.for_each(|(block, power)| block.0[band % 8] = power);
        }
        by_band.resize(8 * by_block.len(), Weights::default());
        Self { by_block, by_band, bands }
    }

    /// The number of bands, rounded up to whole blocks.
    pub fn padded_bands(&self) -> usize {
        self.by_band.len()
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
        descend(self, counts, totals, start, rounds)
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn descend(
    shapes: &Shapes,
    counts: &[f32],
    totals: &[f32],
    start: Option<&Weights>,
    rounds: usize,
) -> (Weights, Vec<f32>) {
    let guess = first_guess(&shapes.by_band[..shapes.bands], counts, totals);
    let mut weights = start.map_or(guess, |&start| start + guess * REVIVAL);
    let (least, mut moves) = (guess * LEAST_WEIGHT, Weights::all(1.0));
    // The parts of the likelihood's slope in each band that raise and lower its level.
    let mut gradients = vec![[Block::default(); 2]; shapes.by_block.len()];
    let observed = counts.as_chunks().0.iter().zip(totals.as_chunks().0);
    for round in 0..rounds {
        let blocks = gradients.iter_mut().zip(&shapes.by_block).zip(observed.clone());
        for ((gradients, powers), (&counts, &totals)) in blocks {
            by_lanes();
            let inverse = Block::all(1.0) / mix(powers, &weights);
            *gradients = [Vector(totals) * inverse * inverse, Vector(counts) * inverse];
        }
        let [up, down] = project(&shapes.by_band, &gradients);
        // The last rounds run without momentum, to settle.
        let momentum = if round + 2 < rounds { MOMENTUM } else { 0.0 };
        let ratio = Weights::all(LEAST_STEP).max(up / down);
        let last = Weights::all(-1.0).max(Weights::all(1.0) - moves) * -1.0;
        let carried = |ratio: f32, last: f32| if (ratio - 1.0) * last > 0.0 { last } else { 0.0 };
        moves = ratio * (ratio.with(last, carried) * momentum + 1.0);
        weights = std::hint::black_box(least.max(weights * moves));
    }
    let mut levels = Vec::with_capacity(shapes.by_block.len());
    for powers in &shapes.by_block {
        by_lanes();
        levels.push(mix(powers, &weights).0);
    }
    (weights, levels.into_flattened())
}

/// Gives each shape a weight at which it alone would stay under most of the observed power.
#[inline(always)]
fn first_guess(by_band: &[Weights], counts: &[f32], totals: &[f32]) -> Weights {
    let mut tops = Weights::default();
    for (band, &powers) in by_band.iter().enumerate() {
        by_lanes();
        let around = |of: &[f32]| {
            of[band.saturating_sub(1)] + of[band] + of[(band + 1).min(by_band.len() - 1)]
        };
        tops = tops.max(powers * (around(counts) / around(totals)));
    }
    tops.map(|top| if top > 0.0 { FIRST_SHARE / top } else { 0.0 })
}

/// The levels of a block of bands, in four sums that need not wait for each other.
#[inline(always)]
fn mix(powers: &[Block; SHAPES], weights: &Weights) -> Block {
    let [mut a, mut b, mut c, mut d] = [Block::all(LEAST_LEVEL / 4.0); 4];
    for first in (0..SHAPES).step_by(4) {
        a += powers[first] * weights[first];
        b += powers[first + 1] * weights[first + 1];
        c += powers[first + 2] * weights[first + 2];
        d += powers[first + 3] * weights[first + 3];
    }
    (a + b) + (c + d)
}

/// The two parts of the slope for each weight, with the even and the odd bands summed apart.
#[inline(always)]
fn project(by_band: &[Weights], gradients: &[[Block; 2]]) -> [Weights; 2] {
    let [mut even_up, mut odd_up, mut odd_down] = [Weights::default(); 3];
    let mut even_down = Weights::all(1e-30);
    for (powers, [pulls, pushes]) in by_band.as_chunks::<8>().0.iter().zip(gradients) {
        by_lanes();
        for band in [0, 2, 4, 6] {
            even_up += powers[band] * pulls[band];
            even_down += powers[band] * pushes[band];
            odd_up += powers[band + 1] * pulls[band + 1];
            odd_down += powers[band + 1] * pushes[band + 1];
        }
    }
    [even_up + odd_up, even_down + odd_down]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::Coverage;
    use crate::series::testing::noise;

    #[test]
    fn a_round_is_one_plain_multiplicative_update() {
        let values = noise(1, 64);
        let singles: Vec<f32> = values.iter().map(|&value| value as f32).collect();
        let (filter, _) = Filter::whiten(&singles, &Coverage::of(&values));
        for bands in [5, 16, 21] {
            let frequencies: Vec<f32> = (1..=bands).map(|band| band as f32 / 50.0).collect();
            let shapes = Shapes::new(&frequencies, filter, 500);
            let (mut counts, mut totals) = (vec![2.0; bands], singles[..bands].to_vec());
            totals.iter_mut().for_each(|total| *total = 0.5 + total.abs());
            counts.resize(shapes.padded_bands(), 0.0);
            totals.resize(shapes.padded_bands(), 0.0);

            let (guess, levels) = shapes.fit(&counts, &totals, None, 0);
            let is_near = |own: f32, plain: f32| (own - plain).abs() <= 1e-4 * plain;
            for (band, powers) in shapes.by_band[..bands].iter().enumerate() {
                assert!(is_near(levels[band], (0..SHAPES).map(|s| powers[s] * guess[s]).sum()));
            }
            let (weights, _) = shapes.fit(&counts, &totals, None, 1);
            for shape in (0..SHAPES).filter(|&shape| guess[shape] > 0.0) {
                let part = |term: &dyn Fn(usize) -> f32| -> f32 {
                    (0..bands).map(|band| shapes.by_band[band][shape] * term(band)).sum()
                };
                let ratio = part(&|b| totals[b] / levels[b].powi(2)) / part(&|b| 2.0 / levels[b]);
                assert!(is_near(weights[shape], guess[shape] * ratio.max(LEAST_STEP)));
            }
        }
    }
}
