//! The null hypothesis: any noise that does not oscillate.
//!
//! Its spectrum is a non-negative mixture of fixed shapes, fitted by the Whittle likelihood on a
//! few dozen bands, so the cost hardly grows with the length of the series.

use multiversion::multiversion;

use super::whiten::Filter;
use super::whittle::{Shapes, Weights};
use crate::stats::lanes::{LANES, Lanes, by_lanes};
use crate::stats::vector::{self, quick_ln};

/// Each band is wider than the one before by one part in this many.
const BAND_GROWTH: usize = 5;

/// The updates in a fit from scratch.
pub(crate) const ROUNDS: usize = 16;
/// No band is wider than an equal share among this many.
const FEWEST_BANDS: usize = 12;
/// Below this many cycles in the series, detrending has removed most of the power.
const LOWEST_CYCLES: f32 = 0.8;
/// A level is moved if it is off by this many standard errors, and by this share.
const BEND: (f32, f32) = (3.0, 0.15);

/// The bands of a periodogram, and each shape's power in them after the whitening filter.
pub(crate) struct Bands {
    /// Band b holds the bins `edges[b]..edges[b + 1]`.
    pub edges: Vec<usize>,
    /// The independent frequencies that one bin stands for.
    bin_weight: f32,
    shapes: Shapes,
}

/// What a periodogram has in each band.
#[derive(Clone)]
pub(crate) struct Observed {
    /// Independent frequencies.
    pub counts: Vec<f32>,
    /// Their total power.
    pub totals: Vec<f32>,
}

/// A fitted spectrum.
#[derive(Clone)]
pub(crate) struct Mixture {
    weights: Weights,
    /// The expected power in each band.
    pub levels: Vec<f32>,
}

impl Bands {
    /// Bands for an FFT of `size` on `len` samples, of which `count` have a value.
    pub fn new(len: usize, count: usize, size: usize, filter: Filter) -> Self {
        let (bins, bins_per_cycle) = (size / 2 + 1, size as f32 / len as f32);
        let narrowest = (bins_per_cycle + 0.5) as usize;
        let widest = (bins / FEWEST_BANDS).max(narrowest);
        let mut edges = Vec::with_capacity(64);
        let mut edge = (LOWEST_CYCLES * bins_per_cycle + 0.5) as usize;
        while edge + narrowest <= bins {
            edges.push(edge);
            edge += (edge / BAND_GROWTH).clamp(narrowest, widest);
        }
        edges.push(bins);

        let frequencies: Vec<f32> =
            edges.windows(2).map(|band| middle(band) / size as f32).collect();
        Self {
            edges,
            bin_weight: count as f32 / size as f32,
            shapes: Shapes::new(&frequencies, filter, len),
        }
    }

    pub fn observe(&self, power: &[f32]) -> Observed {
        let mut observed = Observed {
            counts: vec![0.0; self.shapes.padded_bands()],
            totals: vec![0.0; self.shapes.padded_bands()],
        };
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
        let start = start.map(|start| &start.weights);
        let (weights, levels) = self.shapes.fit(&observed.counts, &observed.totals, start, rounds);
        Mixture { weights, levels }
    }

    /// The fitted power in every bin, by straight lines between the middles of the bands.
    pub fn spread(&self, mixture: &Mixture) -> Vec<f32> {
        interpolate(&self.edges, &mixture.levels)
    }
}

impl Mixture {
    /// Moves the levels to the observed power in the wide bands where they are far from it. Says whether any moved.
    pub fn bend_to(&mut self, observed: &Observed) -> bool {
        /// A band of fewer frequencies cannot tell a hump from a line.
        const WIDE: f32 = 12.0;
        let misses = |b: usize| (observed.totals[b] / self.levels[b], observed.counts[b]);
        let factors: Vec<f32> = (0..self.levels.len())
            .map(|b| {
                let [before, own, after] =
                    [b.saturating_sub(1), b, (b + 1).min(self.levels.len() - 1)].map(misses);
                let count = own.1 + (before.1 + after.1) / 2.0;
                let factor = (own.0 + (before.0 + after.0) / 2.0) / count;
                let is_off = quick_ln(factor).abs() * count.sqrt() > BEND.0;
                if own.1 >= WIDE && is_off && (factor - 1.0).abs() > BEND.1 { factor } else { 1.0 }
            })
            .collect();
        self.levels.iter_mut().zip(&factors).for_each(|(level, factor)| *level *= factor);
        factors.iter().any(|&factor| factor != 1.0)
    }

    /// The mean deviance of the bands, which is about 1 if the mixture fits. No band counts as more
    /// than `most`  frequencies.
    pub fn deviance(&self, observed: &Observed, most: f32) -> f32 {
        deviance(&self.levels, observed, most)
    }

    /// The Whittle log-likelihood of `observed`.
    pub fn log_likelihood(&self, observed: &Observed) -> f64 {
        let bands = self.levels.iter().zip(&observed.counts).zip(&observed.totals);
        -bands
            .filter(|band| *band.0.1 > 0.0)
            .map(|((&level, &count), &total)| {
                f64::from(count) * f64::from(quick_ln(level)) + f64::from(total / level)
            })
            .sum::<f64>()
    }
}

fn middle(band: &[usize]) -> f32 {
    (band[0] + band[1] - 1) as i32 as f32 / 2.0
}

#[multiversion(targets("x86_64+avx2"))]
fn deviance(levels: &[f32], Observed { counts, totals }: &Observed, most: f32) -> f32 {
    let misfits = vector::combine(totals, levels, |total, level| total / level);
    let term = |misfit: f32, count: f32| {
        let (ratio, weight) = (misfit / count, if count < most { count } else { most });
        if count > 0.0 { 2.0 * weight * (ratio - 1.0 - quick_ln(ratio)) } else { 0.0 }
    };
    vector::sum(&vector::combine(&misfits, counts, term))
        / counts.iter().filter(|&&count| count > 0.0).count() as f32
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn interpolate(edges: &[usize], levels: &[f32]) -> Vec<f32> {
    let bands = edges.len() - 1;
    let mut spread = vec![levels[0]; edges[bands] + LANES];
    // Twice the middle of each band, and half a bin: halved, it is the first bin from the middle on.
    let mut from = edges[0] + edges[1];
    for (band, levels) in edges[1..].windows(2).zip(levels.windows(2)) {
        let to = band[0] + band[1];
        let slope = 2.0 * (levels[1] - levels[0]) / (to - from) as i32 as f32;
        let mut places = Lanes::ramp() + if from.is_multiple_of(2) { 0.5 } else { 0.0 };
        // Whole blocks may overshoot: the next band writes over the excess.
        let blocks = spread[from / 2..to / 2 + LANES - 1].as_chunks_mut().0;
        for block in blocks {
            by_lanes();
            *block = (places * slope + levels[0]).0;
            places = places + LANES as f32;
        }
        from = to;
    }
    spread.truncate(edges[bands]);
    spread[from / 2..].fill(levels[bands - 1]);
    spread
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::Coverage;
    use crate::series::testing::noise;

    #[test]
    fn levels_are_spread_along_straight_lines() {
        for (len, size) in [(12, 64), (100, 256), (1024, 2048)] {
            let power: Vec<f32> = noise(1, size / 2 + 1).iter().map(|y| (y * y) as f32).collect();
            let (filter, _) = Filter::whiten(&power[..len], &Coverage::of(&vec![0.0; len]));
            let bands = Bands::new(len, len, size, filter);
            let totals = bands.observe(&power).totals;
            let middles: Vec<f32> = bands.edges.windows(2).map(middle).collect();
            for (own, bin) in interpolate(&bands.edges, &totals).into_iter().zip(0u16..) {
                let at = f32::from(bin).clamp(middles[0], middles[middles.len() - 1]);
                let b = middles.partition_point(|&middle| middle < at).max(1);
                let part = (at - middles[b - 1]) / (middles[b] - middles[b - 1]);
                assert!((own - totals[b - 1] * (1.0 - part) - totals[b] * part).abs() < 1e-4);
            }
        }
    }

    #[test]
    fn the_deviance_is_a_plain_mean_over_the_bands_that_hold_frequencies() {
        let positive = |seed| noise(seed, 37).iter().map(|y| y.exp() as f32).collect::<Vec<_>>();
        let (levels, totals) = (positive(1), positive(2));
        let counts: Vec<f32> = (0..37).map(|band| (band % 9) as f32).collect();
        let term = |band: usize| {
            let ratio = totals[band] / counts[band] / levels[band];
            2.0 * counts[band].min(5.0) * (ratio - 1.0 - ratio.ln())
        };
        let terms: Vec<f32> = (0..37).filter(|&band| counts[band] > 0.0).map(term).collect();
        let plain = terms.iter().sum::<f32>() / terms.len() as f32;
        let own = deviance(&levels, &Observed { counts, totals }, 5.0);
        assert!((own / plain - 1.0).abs() < 1e-4, "{own} and {plain}");
    }
}
