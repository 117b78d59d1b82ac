//! Tests a comb against the drift model, refitting the drift under both hypotheses.

use std::f64::consts::TAU;

use super::{Comb, alias};
use crate::detect::candidates::spectral::false_alarm::{HarmonicSum, Scope};
use crate::detect::candidates::spectral::noise::drift::{Observed, ROUNDS};
use crate::detect::candidates::spectral::noise::{Periodogram, quotients};
use crate::stats::{fft, vector};

/// A score above this, and this much more for each harmonic, is too high for a refit to matter.
const BEYOND_DOUBT: (f64, f64) = (100.0, 5.0);
/// A fit must draw on this share of the cycles, or on this many: more than a pair of events gives.
const LEAST_SUPPORT: (f64, f64) = (0.55, 2.2);
/// Above this mean deviance, the drift model does not describe the series.
const POOR_FIT: f32 = 2.0;
/// No band counts there as more frequencies than this, or a harmless error would be significant.
const WIDEST_BAND: f32 = 30.0;
/// However much a comb takes from a band, this share of its frequencies is left to fit.
const LEAST_UNFITTED: f32 = 0.15;
/// A line is compared with this share of the frequencies on each side, and with this few or many.
const NEIGHBOURS: (f32, f32, f32) = (0.02, 6.0, 24.0);
/// A series is spiky if its energy lies in under this share of its samples; in noise it is a third.
const SPIKY: f64 = 1.0 / 8.0;
/// Another line is clear at this many times the noise, which chance gives once in a million.
const CLEAR_LINE: f32 = 14.0;
/// Its surroundings must be under this share of its height, or it is a hump in the noise.
const LINE_SURROUNDINGS: f32 = 0.12;

/// The surprisal of a comb, allowing for the search.
pub(crate) fn surprisal(periodogram: &Periodogram, comb: &Comb, scope: Scope) -> f64 {
    let mut wave = comb.fold.dial.unroll(&comb.waveform.shape, periodogram.coverage.len);
    periodogram.coverage.blank(&mut wave);
    let harmonics = comb.harmonics().iter().filter(|h| h.half_dof > 0.0);
    let lines = harmonics.map(|h| {
        let bin = periodogram.bin(alias(comb.frequency * h.number as f64));
        (bin, h.score * periodogram.noise[bin])
    });
    let test = Test { periodogram, comb, wave, lines: lines.collect() };

    // The score against the null is a lower bound on the likelihood ratio, and much cheaper.
    let Periodogram { null, bands, noise, .. } = periodogram;
    let mut score = test.score(|bin| null.levels[bands.band_of(bin).unwrap_or(0)].max(noise[bin]));
    let Comb { origin, frequency, summed, .. } = *comb;
    if score <= BEYOND_DOUBT.0 + BEYOND_DOUBT.1 * summed.half_dof {
        score = test.likelihood_ratio();
    }
    if comb.skip.is_some() {
        // Noise that varies with the phase of one cycle makes that cycle's multiples look significant.
        score /= concentration(&test.residual(), &test.wave, periodogram.coverage.count).max(1.0);
    }
    let surprisal = scope.surprisal(origin, frequency, HarmonicSum { score, ..summed });
    let limit = if test.recurs() { test.spike_limit() } else { Some(0.0) };
    limit.map_or(surprisal, |limit| {
        let at_limit = HarmonicSum { score: limit + summed.half_dof, ..summed };
        surprisal.min(limit - scope.ln_trials(origin, frequency, at_limit))
    })
}

struct Test<'a> {
    periodogram: &'a Periodogram<'a>,
    comb: &'a Comb,
    /// The comb's fit to the whitened series.
    wave: Vec<f32>,
    /// The bin and the power of each harmonic in that fit.
    lines: Vec<(usize, f32)>,
}

impl Test<'_> {
    /// The comb's score in noise of this power at each bin.
    fn score(&self, noise: impl Fn(usize) -> f32) -> f64 {
        self.lines.iter().map(|&(bin, power)| f64::from(power / noise(bin))).sum()
    }

    fn residual(&self) -> Vec<f32> {
        vector::combine(&self.periodogram.whitened, &self.wave, |value, fit| value - fit)
    }

    /// Among how many stretches of `length` samples the fit is in effect shared.
    fn support(&self, length: usize) -> f64 {
        let stretches = self.periodogram.whitened.chunks(length).zip(self.wave.chunks(length));
        let shares: Vec<f32> = stretches.map(|(values, wave)| vector::dot(values, wave)).collect();
        f64::from(vector::sum(&shares).powi(2) / vector::dot(&shares, &shares))
    }

    /// Whether the fit draws on most of a few cycles, or on several of many.
    fn recurs(&self) -> bool {
        const MOST_STRETCHES: f64 = 32.0;
        let (frequency, coverage) = (self.comb.frequency, self.periodogram.coverage);
        let length = frequency.recip().max(coverage.len as f64 / MOST_STRETCHES).ceil() as usize;
        let needed = (LEAST_SUPPORT.0 * frequency * coverage.count as f64).min(LEAST_SUPPORT.1);
        self.support(length) >= needed
    }

    /// The most surprisal that a few spikes can give, since any two fit some period.
    ///
    /// The spikes that fall on the comb's peak are taken as a Poisson count. `None` if the series is
    /// not spiky, or has so many spikes to a peak that the Gaussian tail holds.
    fn spike_limit(&self) -> Option<f64> {
        // Fewer than three harmonics have no narrow peak.
        let width = Some(self.comb.summed.order)
            .filter(|&order| order >= 3)
            .map(|order| 0.5 / order as f64)?;
        let spikes = f64::from(vector::effective_count(&self.periodogram.whitened));
        let expected = spikes * width;
        (expected < 1.0 && spikes <= SPIKY * self.periodogram.coverage.count as f64).then(|| {
            let hits = self.support(1);
            let poisson = hits * (hits / expected).ln() - hits + expected + (TAU * hits).ln() / 2.0;
            (poisson + width.ln()).max(0.0)
        })
    }

    /// ln of the likelihood of drift plus the comb over that of drift alone.
    fn likelihood_ratio(&self) -> f64 {
        let Periodogram { bands, size, coverage, floor, .. } = self.periodogram;
        let mut power = fft::power_spectrum(&self.residual(), *size, coverage.count, *floor);
        let (mut observed, mut whole) = (bands.observe(&power), self.periodogram.observed.clone());
        // Other lines would pass for noise under both hypotheses, and hide this one.
        let null_likelihood = if remove_lines(&mut power, self.periodogram) {
            let with_lines = std::mem::replace(&mut observed, bands.observe(&power));
            let changes = with_lines.totals.iter().zip(&observed.totals);
            for (total, (before, after)) in whole.totals.iter_mut().zip(changes) {
                *total = (*total - before + after).max(after / 2.0);
            }
            bands.fit(&whole, None, ROUNDS).log_likelihood(&whole)
        } else {
            self.periodogram.null.log_likelihood(&whole)
        };
        let unfitted = self.without_fitted_frequencies(&observed);
        let alternative = bands.fit(&unfitted, None, ROUNDS);
        let noise = bands.spread(&alternative);
        // Subtracting a wave can also change how the ends leak, which is no evidence for it.
        let own = self.score(|bin| noise[bin]);
        let ratio = (alternative.log_likelihood(&observed) - null_likelihood).min(own);
        // Bartlett's correction, found by simulation, for the noise parameters that a short series must supply.
        let ratio = ratio * (1.0 - 2.0 / coverage.count as f64);
        let fits = alternative.deviance(&unfitted, WIDEST_BAND) <= POOR_FIT;
        if fits { ratio } else { ratio.min(self.local_score(&power)) }
    }

    /// The comb's frequencies are empty by construction, and must not count as quiet noise.
    fn without_fitted_frequencies(&self, observed: &Observed) -> Observed {
        let (mut unfitted, cycle) = (observed.clone(), self.periodogram.bins_per_cycle());
        let share = self.periodogram.coverage.count as f32 / self.periodogram.size as f32;
        for &(bin, _) in &self.lines {
            for near in bin.saturating_sub(cycle as usize)..=bin + cycle as usize {
                let Some(band) = self.periodogram.bands.band_of(near) else { continue };
                let taken = share * (1.0 - near.abs_diff(bin) as f32 / cycle).max(0.0);
                let least = LEAST_UNFITTED * observed.counts[band];
                unfitted.counts[band] = (unfitted.counts[band] - taken).max(least);
            }
        }
        unfitted
    }

    /// The comb's score against the power next to each line, for spectra that the drift model cannot follow.
    ///
    /// Drift does not grow with frequency, so the power just below a line bounds the noise at it.
    fn local_score(&self, residual: &[f32]) -> f64 {
        let (cycle, span) = (self.periodogram.bins_per_cycle(), self.periodogram.span() as f32);
        // With few cycles, the comb has emptied a good part of every neighbourhood.
        let emptied = 1.0 / (self.comb.frequency as f32 * span);
        let kept = if self.comb.summed.order > 1 { 1.0 - emptied } else { 1.0 };
        let reach =
            (cycle * (NEIGHBOURS.0 * span / 2.0).clamp(NEIGHBOURS.1, NEIGHBOURS.2)) as usize;
        let scores = self.lines.iter().map(|&(bin, power)| {
            let below = &residual[bin.saturating_sub(reach).max(1)..bin.max(2)];
            let above = &residual[bin..(bin + reach).min(residual.len())];
            let neighbours = kept * (below.len() + above.len()) as f32 / cycle;
            let ratio = kept * power / vector::mean(below).max(vector::mean(above));
            f64::from(neighbours * (ratio / neighbours).ln_1p())
        });
        scores.sum()
    }
}

/// Brings each line that stands far above both the noise and its surroundings down to the noise.
/// Says whether there was one.
fn remove_lines(power: &mut [f32], periodogram: &Periodogram) -> bool {
    let cycle = periodogram.bins_per_cycle().ceil() as usize;
    let ratios = quotients(power, &periodogram.noise);
    let mut found = false;
    for bin in
        vector::positions_over(&ratios, CLEAR_LINE).into_iter().filter(|&bin| bin >= 3 * cycle)
    {
        let flanks = bin - cycle..(bin + cycle + 1).min(power.len());
        let below = ratios[bin - 3 * cycle..flanks.start].iter();
        let surroundings: f32 = below.chain(ratios[flanks.end..].iter().take(2 * cycle)).sum();
        if surroundings < LINE_SURROUNDINGS * ratios[bin] * (4 * cycle) as f32 {
            flanks.for_each(|near| power[near] = power[near].min(periodogram.noise[near]));
            found = true;
        }
    }
    found
}

/// The mean of a²b² over the product of the means of a² and b²: 1 if their sizes are unrelated.
pub(crate) fn concentration(a: &[f32], b: &[f32], count: usize) -> f64 {
    let energy = |values: &[f32]| f64::from(vector::dot(values, values));
    energy(&vector::combine(a, b, |a, b| a * b)) * count as f64 / energy(a) / energy(b)
}
