//! A series' whitened periodogram, set against the drift model.

pub(super) mod drift;
mod whiten;
mod whittle;

use multiversion::multiversion;

use crate::detect::Spectrum;
use crate::series::Coverage;
use crate::stats::fft;
use crate::stats::vector::{self, combine};
use drift::{Bands, Mixture, Observed, ROUNDS};
use whiten::Filter;

/// In the robust fit, power above this multiple of the fit is taken for a line and left out.
const LINE_RATIO: f32 = 4.0;
/// What leaving such power out does to the mean of pure noise.
const TRIMMED_MEAN: f32 = 0.927;
/// The most times that lines are left out and the model is refitted, and then that it is bent.
const REFITS: usize = 4;
/// Refitting stops when no band's level falls below this share of what it was.
const SETTLED: f32 = 0.6;
/// Above this mean deviance the mixture is bent to the data. A true model gives about 1.
const MISFIT: f32 = 1.2;
/// The most by which two whitening filters, each with a gain of 4, raise rounding error.
const FLOOR_GAIN: f32 = 16.0;

pub(crate) struct Periodogram<'a> {
    pub coverage: &'a Coverage,
    pub filter: Filter,
    pub whitened: Vec<f32>,
    /// The length of the FFT, about twice that of the series.
    pub size: usize,
    pub power: Vec<f32>,
    /// The whitened power of rounding error, which is added to every bin.
    pub floor: f32,
    pub bands: Bands,
    pub observed: Observed,
    /// The drift model that best explains the whole spectrum, lines included.
    pub null: Mixture,
    /// The drift model with the lines left out.
    pub background: Mixture,
    /// `background` in every bin; infinite where a bin is masked.
    pub noise: Vec<f32>,
    /// `power` over `noise`; 1 where a bin is masked.
    pub ratios: Vec<f32>,
}

impl<'a> Periodogram<'a> {
    pub fn new(values: &[f32], floor: f32, coverage: &'a Coverage) -> Self {
        let (filter, mut whitened) = Filter::whiten(values, coverage);
        // Unit variance keeps every product well inside the range of f32.
        let floor = FLOOR_GAIN * floor;
        let scale =
            (vector::dot(&whitened, &whitened) / coverage.count as f32 + floor).sqrt().recip();
        whitened.iter_mut().for_each(|value| *value *= scale);
        let (filter, floor) = (filter.scaled(scale), floor * scale * scale);

        let size = fft::quick_size(2 * coverage.len);
        let power = fft::power_spectrum(&whitened, size, coverage.count, floor);
        let bands = Bands::new(coverage.len, coverage.count, size, filter);
        let observed = bands.observe(&power);
        let null = bands.fit(&observed, None, ROUNDS);

        let mut background = null.clone();
        let mut noise = bands.spread(&null);
        let mut is_misfit = false;
        for _ in 0..REFITS {
            let trimmed = bands.observe(&without_lines(&power, &noise));
            let refitted = bands.fit(&trimmed, Some(&background), ROUNDS / 2);
            let before = std::mem::replace(&mut background, refitted);
            is_misfit = background.deviance(&trimmed, f32::INFINITY) > MISFIT;
            noise = bands.spread(&background);
            let mut levels = before.levels.iter().zip(&background.levels).zip(&observed.counts);
            if levels.all(|((old, new), &count)| count == 0.0 || *new > SETTLED * old) {
                break;
            }
        }
        // A spectrum with humps or a cliff is beyond the mixture, and would fill the search with false lines.
        for _ in 0..REFITS {
            if !is_misfit || !background.bend_to(&bands.observe(&capped(&power, &noise))) {
                break;
            }
            noise = bands.spread(&background);
        }
        let ratios = quotients(&power, &noise);
        Self {
            coverage,
            filter,
            whitened,
            size,
            power,
            floor,
            bands,
            observed,
            null,
            background,
            noise,
            ratios,
        }
    }

    /// The number of samples, gaps included.
    #[inline]
    pub fn span(&self) -> f64 {
        self.coverage.len as i64 as f64
    }

    /// The bins between frequencies that differ by one cycle over the series.
    pub fn bins_per_cycle(&self) -> f32 {
        self.size as f32 / self.coverage.len as f32
    }

    /// The bin nearest to a frequency from 0 to 0.5.
    #[inline]
    pub fn bin(&self, frequency: f64) -> usize {
        // Signed integers convert to floats and back more quickly.
        let size = self.size as i64;
        ((frequency * size as f64 + 0.5) as i64).clamp(0, size / 2) as usize
    }

    #[inline]
    pub fn noise_at(&self, frequency: f64) -> f32 {
        self.noise[self.bin(frequency)]
    }

    /// Hides the frequencies within `reach` of `frequency` from the search.
    pub fn mask(&mut self, frequency: f64, reach: f64) {
        let bins = self.bin((frequency - reach).max(0.0))..=self.bin(frequency + reach);
        self.noise[bins.clone()].fill(f32::INFINITY);
        self.ratios[bins].fill(1.0);
    }

    /// Frees `noise` and `ratios`, once the search has moved on to a residual.
    pub fn retired(self) -> Self {
        Self { noise: Vec::new(), ratios: Vec::new(), ..self }
    }

    /// `ratios` with no bin masked, even if it has been retired.
    pub fn unmasked_ratios(&self) -> Vec<f32> {
        quotients(&self.power, &self.bands.spread(&self.background))
    }

    /// The periodogram and the drift model, with the whitening undone.
    pub fn spectrum(&self) -> Spectrum {
        let bins = || self.bands.edges[0]..self.power.len();
        let frequencies: Vec<f64> = bins().map(|bin| bin as f64 / self.size as f64).collect();
        let gains: Vec<f32> = frequencies.iter().map(|&f| self.filter.power(f)).collect();
        let restore =
            |of: &[f32]| bins().zip(&gains).map(|(bin, gain)| f64::from(of[bin] / gain)).collect();
        Spectrum {
            power: restore(&self.power),
            drift: restore(&self.bands.spread(&self.background)),
            frequencies,
        }
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn without_lines(power: &[f32], noise: &[f32]) -> Vec<f32> {
    combine(power, noise, |power, noise| {
        (1.0 / TRIMMED_MEAN) * if power > LINE_RATIO * noise { noise } else { power }
    })
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn quotients(power: &[f32], noise: &[f32]) -> Vec<f32> {
    combine(power, noise, |power, noise| power / noise)
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn capped(power: &[f32], noise: &[f32]) -> Vec<f32> {
    combine(power, noise, |power, noise| power.min(LINE_RATIO * noise))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_capped_or_replaced_bin_by_bin() {
        let bins = |pattern: [f32; 3]| pattern.repeat(23);
        let (power, noise) = (bins([1.0, 12.0, 50.0]), bins([2.0, 3.0, 5.0]));
        assert_eq!(quotients(&power, &noise), bins([0.5, 4.0, 10.0]));
        assert_eq!(capped(&power, &noise), bins([1.0, 12.0, 20.0]));
        let trimmed = [1.0, 12.0, 5.0].map(|power| power * TRIMMED_MEAN.recip());
        assert_eq!(without_lines(&power, &noise), bins(trimmed));
    }
}
