//! Frequencies worth a closer look, from non-uniform Fourier sums.

use multiversion::multiversion;
use rustfft::num_complex::Complex32;

use crate::detect::Spectrum;
use crate::detect::candidates::band::Band;
use crate::stats::nufft::{Sweep, periodogram};
use crate::stats::peaks::{OVERSAMPLING, Peaks, flatten, level};

/// Up to this many points, aliases and harmonics can hide the right peak among many others.
pub(super) const FEW_POINTS: usize = 2000;

/// The most frequencies in the spectrum that is kept to be drawn.
const DRAWN: usize = 4000;

/// The searched frequencies, and one more at each end so that a peak can stand on the edge.
struct Grid {
    first: usize,
    count: usize,
}

impl Grid {
    fn new(band: Band) -> Self {
        let first = ((band.low * OVERSAMPLING as f64) as usize).saturating_sub(2).max(1);
        let count = ((band.high * OVERSAMPLING as f64) as usize + 4).saturating_sub(first);
        Self { first, count }
    }

    fn frequencies(&self, peaks: Peaks) -> impl Iterator<Item = f64> {
        peaks.positions(0.4).into_iter().map(|at| (self.first as f64 + at) / OVERSAMPLING as f64)
    }

    /// Hands each block of a plain periodogram to `visit`, with its first index.
    fn periodogram(&self, times: &[f64], weights: &[f64], visit: impl FnMut(usize, &mut [f32])) {
        let points = times.iter().copied().zip(weights.iter().copied());
        periodogram(points, 1.0 / OVERSAMPLING as f64, (self.first, self.count), visit);
    }
}

/// The fewer the points, the more peaks are refitted, since each is cheap and less sure.
fn peaks_for(points: usize) -> Peaks {
    Peaks::new((2400 / points).clamp(if points > 50_000 { 1 } else { 3 }, 40))
}

/// The highest peaks for detrended `values` in white noise.
pub(super) fn highest(times: &[f64], values: &[f64], band: Band) -> Vec<f64> {
    let n = times.len();
    let grid = Grid::new(band);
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
        if frequencies.iter().all(|other| (other - frequency).abs() > 0.25) {
            frequencies.push(frequency);
        }
    }
    frequencies
}

/// Lomb-Scargle power with a floating mean, alone and with the plain power of two more harmonics.
#[multiversion(targets("x86_64+avx2"))]
fn score(data: [&[Complex32]; 3], window: [&[Complex32]; 2], scores: &mut [f32], sums: &mut [f32]) {
    let len = scores.len();
    let ([first, second, third], [once, twice]) =
        (data.map(|sums| &sums[..len]), window.map(|sums| &sums[..len]));
    for (k, sum) in sums[..len].iter_mut().enumerate() {
        // The margin covers the sums' own error where the times all fall on one phase.
        let variance = 1.02 - once[k].norm_sqr();
        let lopsided = twice[k] - once[k] * once[k];
        let along = (first[k] * first[k] * lopsided.conj()).re;
        let determinant = variance * variance - lopsided.norm_sqr();
        scores[k] = (variance * first[k].norm_sqr() - along) / determinant;
        *sum = scores[k] + second[k].norm_sqr() + third[k].norm_sqr();
    }
}

/// The peaks that stand highest above their neighbours, for values weighted by their noise model.
pub(super) fn sharpest(times: &[f64], weighted: &[f64], band: Band) -> Vec<f64> {
    let grid = Grid::new(band);
    let mut peaks = peaks_for(2 * times.len());
    grid.periodogram(times, weighted, |first, powers| {
        flatten(powers, first, f32::MIN_POSITIVE);
        peaks.feed(powers);
    });
    grid.frequencies(peaks).collect()
}

/// The periodogram beside its local level. Where it is long, only the highest of each few is kept.
pub(super) fn spectrum(times: &[f64], values: &[f64], band: Band, span: f64) -> Spectrum {
    let grid = Grid::new(band);
    let mut spectrum = Spectrum { frequencies: Vec::new(), power: Vec::new(), drift: Vec::new() };
    grid.periodogram(times, values, |first, powers| {
        let mut start = 0;
        while start < powers.len() {
            let width = ((first + start) * 16 / DRAWN).max(1);
            let end = (start + width).min(powers.len());
            let top =
                (start..end).max_by(|&a, &b| powers[a].total_cmp(&powers[b])).unwrap_or(start);
            let reach = ((first + top) / 3).clamp(4 * OVERSAMPLING, 100 * OVERSAMPLING);
            let around = &powers[top.saturating_sub(reach)..(top + reach).min(powers.len())];
            spectrum.frequencies.push((first + top) as f64 / OVERSAMPLING as f64 / span);
            spectrum.power.push(powers[top].into());
            spectrum.drift.push(level(around).into());
            start = end;
        }
    });
    spectrum
}
