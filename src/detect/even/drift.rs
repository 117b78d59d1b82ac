//! The null hypothesis: any noise that does not oscillate.
//!
//! Its spectrum is a non-negative mixture of fixed shapes, fitted by the Whittle likelihood on a
//! few dozen bands, so the cost hardly grows with the length of the series.

use std::f32::consts::PI;

use multiversion::multiversion;

use super::vector::{self, quick_ln};
use super::whiten::Filter;

/// Each band is this much wider than the one before.
const BAND_GROWTH: f32 = 0.2;
/// The ratio between the corners of successive low-pass shapes.
const CORNER_STEP: f32 = 2.5;
/// How much of its last move an update repeats. Plain multiplicative updates creep.
const MOMENTUM: f32 = 0.75;

type Block = [f32; 8];

/// The bands of a periodogram, and each shape's power in them after the whitening filter.
pub(super) struct Bands {
    /// Band b holds the bins `edges[b]..edges[b + 1]`.
    pub edges: Vec<usize>,
    /// The independent frequencies that one bin stands for.
    bin_weight: f32,
    /// One row for each shape, padded to whole blocks.
    shapes: Vec<f32>,
    row: usize,
}

/// What a periodogram has in each band.
#[derive(Clone)]
pub(super) struct Observed {
    /// Independent frequencies.
    pub counts: Vec<f32>,
    /// Their total power.
    pub totals: Vec<f32>,
}

/// A fitted spectrum.
#[derive(Clone)]
pub(super) struct Mixture {
    weights: Vec<f32>,
    /// The expected power in each band.
    pub levels: Vec<f32>,
}

impl Bands {
    /// Bands for an FFT of `size` on `len` samples, of which `count` have a value.
    pub fn new(len: usize, count: usize, size: usize, filter: Filter) -> Self {
        let (bins, bins_per_cycle) = (size / 2 + 1, size as f32 / len as f32);
        let narrowest = (bins_per_cycle + 0.5) as usize;
        let widest = (bins / 12).max(narrowest);
        let mut edges = Vec::with_capacity(64);
        // Below one cycle in the series, detrending has removed most of the power.
        let mut edge = (0.8 * bins_per_cycle + 0.5) as usize;
        while edge + narrowest <= bins {
            edges.push(edge);
            edge += ((edge as f32 * BAND_GROWTH) as usize).clamp(narrowest, widest);
        }
        edges.push(bins);

        let squared_sine = |frequency: f32| 4.0 * (PI * frequency).sin().powi(2);
        let mut s: Vec<f32> =
            edges.windows(2).map(|band| squared_sine(middle(band) / size as f32)).collect();
        let row = s.len().next_multiple_of(8);
        s.resize(row, 1.0);
        let gains: Vec<f32> = s.iter().map(|&s| filter.gain(s)).collect();
        let mut shapes = Vec::with_capacity(16 * row);
        // The ends of the series leak evenly into every band, whatever the filter.
        shapes.resize(row, 1.0);
        add_shapes(&mut shapes, &s, &gains, len);
        Self { edges, bin_weight: count as f32 / size as f32, shapes, row }
    }

    pub fn observe(&self, power: &[f32]) -> Observed {
        let mut observed = Observed { counts: vec![0.0; self.row], totals: vec![0.0; self.row] };
        for (b, band) in self.edges.windows(2).enumerate() {
            let bins = &power[band[0]..band[1]];
            observed.counts[b] = bins.len() as f32 * self.bin_weight;
            observed.totals[b] = self.bin_weight
                * if bins.len() < 32 { bins.iter().sum() } else { vector::sum(bins) };
        }
        observed
    }

    /// The band that holds a bin, if any does.
    pub fn band_of(&self, bin: usize) -> Option<usize> {
        self.edges
            .partition_point(|&edge| edge <= bin)
            .checked_sub(1)
            .filter(|&b| b + 1 < self.edges.len())
    }

    /// The mixture most likely to give `observed`, by `rounds` updates from `start` or from scratch.
    pub fn fit(&self, observed: &Observed, start: Option<&Mixture>, rounds: usize) -> Mixture {
        let mut weights = first_guess(&self.shapes, observed);
        if let Some(start) = start {
            // A weight that has all but vanished could not grow back in time.
            weights
                .iter_mut()
                .zip(&start.weights)
                .for_each(|(guess, old)| *guess = 0.05 * *guess + old);
        }
        let levels = update(&self.shapes, observed, &mut weights, rounds);
        Mixture { weights, levels }
    }

    /// The fitted power in every bin, by straight lines between the middles of the bands.
    pub fn spread(&self, mixture: &Mixture) -> Vec<f32> {
        interpolate(&self.edges, &mixture.levels)
    }
}

impl Mixture {
    /// The Whittle log-likelihood of `observed`.
    pub fn log_likelihood(&self, observed: &Observed) -> f64 {
        let bands = self.levels.iter().zip(&observed.counts).zip(&observed.totals);
        -bands
            .map(|((&level, &count), &total)| {
                f64::from(count) * f64::from(quick_ln(level)) + f64::from(total / level)
            })
            .sum::<f64>()
    }
}

fn middle(band: &[usize]) -> f32 {
    (band[0] + band[1] - 1) as f32 / 2.0
}

/// White, differenced, summed, integrated once and twice, and low-passed at a ladder of corners.
#[multiversion(targets("x86_64+avx2"))]
fn add_shapes(shapes: &mut Vec<f32>, s: &[f32], gains: &[f32], len: usize) {
    let bands = || s.iter().zip(gains);
    shapes.extend(gains);
    shapes.extend(bands().map(|(s, gain)| gain * s));
    shapes.extend(bands().map(|(s, gain)| gain * (4.001 - s)));
    shapes.extend(bands().map(|(s, gain)| gain / s));
    shapes.extend(bands().map(|(s, gain)| gain / s / s));
    let mut corner = 0.25;
    while corner * len as f32 > 1.0 {
        let knee = 4.0 * (PI * corner).sin().powi(2);
        shapes.extend(bands().map(|(s, gain)| gain / (s + knee) * knee / (s + knee)));
        corner /= CORNER_STEP;
    }
}

/// Gives each shape a weight at which it alone would stay under most of the observed power.
#[multiversion(targets("x86_64+avx2"))]
fn first_guess(shapes: &[f32], observed: &Observed) -> Vec<f32> {
    let (counts, totals) = (&observed.counts, &observed.totals);
    let row = counts.len();
    let around = |of: &[f32], b: usize| of[b.saturating_sub(1)] + of[b] + of[(b + 1).min(row - 1)];
    let inverse_levels: Vec<f32> = (0..row)
        .map(|b| if counts[b] > 0.0 { around(counts, b) / around(totals, b) } else { 0.0 })
        .collect();
    let guess = |shape: &[f32]| {
        let mut tops = [0.0; 8];
        for (shape, inverse) in
            shape.as_chunks::<8>().0.iter().zip(inverse_levels.as_chunks::<8>().0)
        {
            for i in 0..8 {
                let ratio = shape[i] * inverse[i];
                tops[i] = if ratio > tops[i] { ratio } else { tops[i] };
            }
        }
        0.4 / tops.into_iter().fold(f32::MIN_POSITIVE, f32::max)
    };
    shapes.chunks_exact(row).map(guess).collect()
}

/// Multiplicative (Itakura-Saito) updates with momentum. Returns the level in each band.
#[multiversion(targets("x86_64+avx2"))]
fn update(shapes: &[f32], observed: &Observed, weights: &mut [f32], rounds: usize) -> Vec<f32> {
    let (counts, totals) = (observed.counts.as_chunks::<8>().0, observed.totals.as_chunks::<8>().0);
    let rows = || shapes.as_chunks::<8>().0.chunks_exact(counts.len());
    let mut levels: Vec<Block> = vec![[0.0; 8]; counts.len()];
    let (mut pulls, mut pushes) = (levels.clone(), levels.clone());
    let mut moves = vec![1.0f32; weights.len()];
    let across = |b: Block| ((b[0] + b[4]) + (b[2] + b[6])) + ((b[1] + b[5]) + (b[3] + b[7]));
    for round in 0..=rounds {
        levels.fill([f32::MIN_POSITIVE; 8]);
        for (row, &weight) in rows().zip(weights.iter()) {
            for (level, shape) in levels.iter_mut().zip(row) {
                *level = std::array::from_fn(|i| level[i] + weight * shape[i]);
            }
        }
        if round == rounds {
            break;
        }
        for b in 0..levels.len() {
            let inverse: Block = std::array::from_fn(|i| 1.0 / levels[b][i]);
            pulls[b] = std::array::from_fn(|i| totals[b][i] * inverse[i] * inverse[i]);
            pushes[b] = std::array::from_fn(|i| counts[b][i] * inverse[i]);
        }
        // The last rounds run without momentum, to settle.
        let momentum = if round + 2 < rounds { MOMENTUM } else { 0.0 };
        for ((row, weight), last) in rows().zip(weights.iter_mut()).zip(&mut moves) {
            let (mut pull, mut push) = ([0.0; 8], [0.0; 8]);
            for ((shape, up), down) in row.iter().zip(&pulls).zip(&pushes) {
                pull = std::array::from_fn(|i| pull[i] + shape[i] * up[i]);
                push = std::array::from_fn(|i| push[i] + shape[i] * down[i]);
            }
            let ratio = across(pull) / across(push);
            let agrees = (ratio - 1.0) * (*last - 1.0) > 0.0;
            let carried = if agrees { 1.0 + momentum * (last.min(2.0) - 1.0) } else { 1.0 };
            *last = if ratio > 0.1 { ratio * carried } else { 0.1 };
            *weight = (*weight * *last).max(1e-30);
        }
    }
    levels.into_flattened()
}

#[multiversion(targets("x86_64+avx2"))]
fn interpolate(edges: &[usize], levels: &[f32]) -> Vec<f32> {
    let bands = edges.len() - 1;
    let mut spread = vec![levels[bands - 1]; edges[bands]];
    let first_bin = |middle: f32| (middle + 0.5) as usize;
    let mut from = middle(edges);
    spread[..first_bin(from)].fill(levels[0]);
    for b in 1..bands {
        let to = middle(&edges[b..]);
        let slope = (levels[b] - levels[b - 1]) / (to - from);
        let start = levels[b - 1] + slope * (first_bin(from) as f32 - from);
        for (level, i) in spread[first_bin(from)..first_bin(to)].iter_mut().zip(0i32..) {
            *level = start + slope * i as f32;
        }
        from = to;
    }
    spread
}
