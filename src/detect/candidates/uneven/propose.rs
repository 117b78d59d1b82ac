//! Frequencies worth a closer look, from non-uniform Fourier sums.

use multiversion::multiversion;
use rustfft::num_complex::Complex32;

use crate::detect::Spectrum;
use crate::detect::candidates::scope::SpanScope;
use crate::stats::nufft::{Sweep, periodogram};
use crate::stats::peaks::{OVERSAMPLING, Peaks, flatten, level};

/// Up to this many points, aliases and harmonics can hide the right peak among many others.
pub(super) const FEW_POINTS: usize = 2000;

/// The spectrum that is drawn keeps the highest power within one part in this many of a frequency.
const DRAWN: usize = 250;
/// Frequencies this close, in cycles per span, are one peak.
pub(super) const SAME_PEAK: f64 = 0.25;

/// The searched frequencies, and one more at each end so that a peak can stand on the edge.
struct Grid {
    first: usize,
    count: usize,
}

impl Grid {
    fn new(scope: SpanScope) -> Self {
        let first = ((scope.low * OVERSAMPLING as f64) as usize).saturating_sub(2).max(1);
        let count = ((scope.high * OVERSAMPLING as f64) as usize + 4).saturating_sub(first);
        Self { first, count }
    }

    fn frequencies(&self, peaks: Peaks) -> impl Iterator<Item = f64> {
        /// A peak under this share of the highest is not worth a refit.
        const LEAST_HEIGHT: f32 = 0.4;
        let positions = peaks.positions(LEAST_HEIGHT).into_iter();
        positions.map(|at| (self.first as f64 + at) / OVERSAMPLING as f64)
    }

    /// Hands each block of a plain periodogram to `visit`, with its first index.
    fn periodogram(&self, times: &[f64], weights: &[f64], visit: impl FnMut(usize, &mut [f32])) {
        let points = times.iter().copied().zip(weights.iter().copied());
        periodogram(points, 1.0 / OVERSAMPLING as f64, (self.first, self.count), visit);
    }
}

/// The fewer the points, the more peaks are refitted, since each is cheap and less sure.
fn peaks_for(points: usize) -> Peaks {
    /// Peaks times points, which is what the refits cost.
    const BUDGET: usize = 2400;
    /// The fewest and the most peaks, whatever the budget.
    const PEAKS: (usize, usize) = (3, 40);
    /// Above this many points, a refit is so dear that only the highest peak gets one.
    const MANY: usize = 50_000;
    Peaks::new(if points > MANY { 1 } else { (BUDGET / points).clamp(PEAKS.0, PEAKS.1) })
}

/// The highest peaks for detrended `values` in white noise.
pub(super) fn highest(times: &[f64], values: &[f64], scope: SpanScope) -> Vec<f64> {
    let n = times.len();
    let grid = Grid::new(scope);
    let mut single = peaks_for(n);
    if n > FEW_POINTS {
        grid.periodogram(times, values, |_, powers| single.feed(powers));
        return grid.frequencies(single).collect();
    }
    let mut summed = peaks_for(n);
    let block_len = Sweep::block_len(n, grid.count);
    let sweep = |weights: &[f64], harmonic: f64| {
        let points = times.iter().copied().zip(weights.iter().copied());
        Sweep::new(points, harmonic / OVERSAMPLING as f64, grid.first, block_len)
    };
    let mut data = [1.0, 2.0, 3.0].map(|harmonic| sweep(values, harmonic));
    let mut window = [1.0, 2.0].map(|harmonic| sweep(&vec![1.0 / n as f64; n], harmonic));
    let (mut scores, mut sums) = (vec![0.0; block_len], vec![0.0; block_len]);
    for len in (0..grid.count).step_by(block_len).map(|start| block_len.min(grid.count - start)) {
        let data = data.each_mut().map(Sweep::next_block);
        score(data, window.each_mut().map(Sweep::next_block), &mut scores, &mut sums);
        single.feed(&scores[..len]);
        summed.feed(&sums[..len]);
    }
    let mut frequencies: Vec<f64> = grid.frequencies(summed).collect();
    for frequency in grid.frequencies(single) {
        if frequencies.iter().all(|other| (other - frequency).abs() > SAME_PEAK) {
            frequencies.push(frequency);
        }
    }
    frequencies
}

/// Lomb-Scargle power with a floating mean, alone and with the plain power of two more harmonics.
#[multiversion(targets("x86_64+avx2"))]
fn score(data: [&[Complex32]; 3], window: [&[Complex32]; 2], scores: &mut [f32], sums: &mut [f32]) {
    /// 1, and a margin for the sums' own error where the times all fall on one phase.
    const TOTAL: f32 = 1.02;
    let len = scores.len();
    let ([first, second, third], [once, twice]) =
        (data.map(|sums| &sums[..len]), window.map(|sums| &sums[..len]));
    for (k, sum) in sums[..len].iter_mut().enumerate() {
        let variance = TOTAL - once[k].norm_sqr();
        let lopsided = twice[k] - once[k] * once[k];
        let along = (first[k] * first[k] * lopsided.conj()).re;
        let determinant = variance * variance - lopsided.norm_sqr();
        scores[k] = (variance * first[k].norm_sqr() - along) / determinant;
        *sum = scores[k] + second[k].norm_sqr() + third[k].norm_sqr();
    }
}

/// The peaks that stand highest above their neighbours, for values weighted by their noise model.
pub(super) fn sharpest(times: &[f64], weighted: &[f64], scope: SpanScope) -> Vec<f64> {
    let grid = Grid::new(scope);
    let mut peaks = peaks_for(2 * times.len());
    grid.periodogram(times, weighted, |first, powers| {
        flatten(powers, first, f32::MIN_POSITIVE);
        peaks.feed(powers);
    });
    grid.frequencies(peaks).collect()
}

/// The periodogram beside its local level. Where it is long, only the highest of each few is kept.
pub(super) fn spectrum(times: &[f64], values: &[f64], scope: SpanScope, span: f64) -> Spectrum {
    /// The level needs enough powers for a median, and few enough to be local.
    const REACH: (usize, usize) = (4 * OVERSAMPLING, 100 * OVERSAMPLING);
    let grid = Grid::new(scope);
    let mut spectrum = Spectrum { frequencies: Vec::new(), power: Vec::new(), drift: Vec::new() };
    grid.periodogram(times, values, |first, powers| {
        let mut start = 0;
        while start < powers.len() {
            let width = ((first + start) / DRAWN).max(1);
            let end = (start + width).min(powers.len());
            let top =
                (start..end).max_by(|&a, &b| powers[a].total_cmp(&powers[b])).unwrap_or(start);
            let reach = ((first + top) / 3).clamp(REACH.0, REACH.1);
            let around = &powers[top.saturating_sub(reach)..(top + reach).min(powers.len())];
            spectrum.frequencies.push((first + top) as f64 / OVERSAMPLING as f64 / span);
            spectrum.power.push(powers[top].into());
            spectrum.drift.push(level(around).into());
            start = end;
        }
    });
    spectrum
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::{less_line, noise};

    #[test]
    fn scores_are_those_of_a_plain_fit_of_a_cosine_and_a_sine() {
        const POINTS: usize = 30;
        const LEN: usize = 21;
        // Half the margin in `score` falls on each of the two columns.
        const RIDGE: f64 = 0.01;
        let (times, (values, _)) = (noise(1, POINTS), less_line(&noise(2, POINTS)));
        let even = [1.0 / POINTS as f64; POINTS];
        // At the first frequency the times all fall on one phase.
        let column = |k: usize, part: fn(f64) -> f64| -> Vec<f64> {
            times.iter().map(|time| part(0.3 * k as f64 * time)).collect()
        };
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let fourier = |weights: &[f64], harmonic: usize| -> [Complex32; LEN] {
            let sum = |k: usize, part| dot(weights, &column(harmonic * k, part)) as f32;
            std::array::from_fn(|k| Complex32::new(sum(k, f64::cos), sum(k, f64::sin)))
        };
        let data = [1, 2, 3].map(|harmonic| fourier(&values, harmonic));
        let window = [1, 2].map(|harmonic| fourier(&even, harmonic));
        let (mut scores, mut sums) = ([0.0; LEN], [0.0; LEN]);
        score([&data[0], &data[1], &data[2]], [&window[0], &window[1]], &mut scores, &mut sums);

        let covariance =
            |a: &[f64], b: &[f64]| dot(a, b) / POINTS as f64 - dot(a, &even) * dot(b, &even);
        for (k, (own, sum)) in scores.into_iter().zip(sums).enumerate() {
            let (cos, sin) = (column(k, f64::cos), column(k, f64::sin));
            let (cc, ss) = (covariance(&cos, &cos) + RIDGE, covariance(&sin, &sin) + RIDGE);
            let (cs, yc, ys) = (covariance(&cos, &sin), dot(&values, &cos), dot(&values, &sin));
            let explained =
                (ss * yc * yc - 2.0 * cs * yc * ys + cc * ys * ys) / (cc * ss - cs * cs);
            let plain = (explained / 2.0) as f32;
            let summed = plain + data[1][k].norm_sqr() + data[2][k].norm_sqr();
            assert!((own - plain).abs() < 1e-4 * (1.0 + plain), "{own} for {plain}");
            assert!((sum - summed).abs() < 1e-4 * (1.0 + summed), "{sum} for {summed}");
        }
    }
}
