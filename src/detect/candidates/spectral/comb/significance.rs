//! Tests a comb against the drift model, refitting the drift under both hypotheses.

use super::{Comb, alias};
use crate::detect::candidates::spectral::false_alarm::{HarmonicSum, Scope};
use crate::detect::candidates::spectral::noise::drift::{Observed, ROUNDS};
use crate::detect::candidates::spectral::noise::{Periodogram, power_spectrum, quotients};
use crate::stats::vector;

/// Above this mean deviance, the drift model does not describe the series.
const POOR_FIT: f32 = 2.0;

/// The evidence for a comb in surprisal, allowing for the search.
pub(crate) fn surprisal(periodogram: &Periodogram, comb: &Comb, scope: Scope) -> f64 {
    let mut wave = comb.fold.dial.unroll(&comb.waveform.shape, periodogram.coverage.len);
    periodogram.coverage.blank(&mut wave);
    let null_score = score_against_null(periodogram, comb);
    // That score is a lower bound on the likelihood ratio, and may already settle the matter.
    let is_plain = null_score > 100.0 + 5.0 * comb.summed.half_dof;
    let mut score = if is_plain { null_score } else { likelihood_ratio(periodogram, comb, &wave) };
    if comb.skip.is_some() {
        score /= unevenness(periodogram, &wave);
    }
    let summed = |score: f64| HarmonicSum { score, ..comb.summed };
    let surprisal = scope.surprisal(comb.origin, comb.frequency, summed(score));
    let limit = if recurs(periodogram, comb, &wave) {
        spike_limit(periodogram, comb, &wave)
    } else {
        Some(0.0)
    };
    limit.map_or(surprisal, |limit| {
        surprisal.min(
            limit
                - scope.ln_trials(
                    comb.origin,
                    comb.frequency,
                    summed(limit + comb.summed.half_dof),
                ),
        )
    })
}

/// Whether the fit draws on most of a few cycles, or on several of many, and not on one or two events.
fn recurs(periodogram: &Periodogram, comb: &Comb, wave: &[f32]) -> bool {
    let cycles = comb.frequency * periodogram.coverage.count as f64;
    let length = (comb.frequency.recip().max(periodogram.span() / 32.0)).ceil() as usize;
    let shares: Vec<f32> = periodogram
        .whitened
        .chunks(length)
        .zip(wave.chunks(length))
        .map(|(values, wave)| vector::dot(values, wave))
        .collect();
    f64::from(vector::sum(&shares).powi(2) / vector::dot(&shares, &shares))
        >= (0.55 * cycles).min(2.2)
}

/// The harmonics in the comb's summed: each one's bin and score.
fn lines<'a>(
    periodogram: &'a Periodogram,
    comb: &'a Comb,
) -> impl Iterator<Item = (usize, f32)> + 'a {
    let harmonics = comb.harmonics().iter().filter(|harmonic| harmonic.half_dof > 0.0);
    harmonics.map(|harmonic| {
        (periodogram.bin(alias(comb.frequency * harmonic.number as f64)), harmonic.score)
    })
}

fn score_against_null(periodogram: &Periodogram, comb: &Comb) -> f64 {
    let null_at = |bin: usize| {
        periodogram.null.levels[periodogram.bands.band_of(bin).unwrap_or(0)]
            .max(periodogram.noise[bin])
    };
    lines(periodogram, comb)
        .map(|(bin, score)| f64::from(score * periodogram.noise[bin] / null_at(bin)))
        .sum()
}

/// ln of the likelihood of drift plus the comb over that of drift alone, discounted where the drift
/// model fits badly.
fn likelihood_ratio(periodogram: &Periodogram, comb: &Comb, wave: &[f32]) -> f64 {
    let residual: Vec<f32> =
        periodogram.whitened.iter().zip(wave).map(|(value, fit)| value - fit).collect();
    let mut power =
        power_spectrum(&residual, periodogram.size, periodogram.coverage.count, periodogram.floor);
    let mut observed = periodogram.bands.observe(&power);

    // Other lines would pass for noise under both hypotheses, and hide this one.
    let null_likelihood = if remove_lines(&mut power, periodogram) {
        let with_lines = std::mem::replace(&mut observed, periodogram.bands.observe(&power));
        let mut whole = periodogram.observed.clone();
        for ((total, before), after) in
            whole.totals.iter_mut().zip(&with_lines.totals).zip(&observed.totals)
        {
            *total = (*total - before + after).max(0.5 * after);
        }
        periodogram.bands.fit(&whole, None, ROUNDS).log_likelihood(&whole)
    } else {
        periodogram.null.log_likelihood(&periodogram.observed)
    };
    let unfitted = without_fitted_frequencies(periodogram, comb, &observed);
    let alternative = periodogram.bands.fit(&unfitted, None, ROUNDS);
    let noise = periodogram.bands.spread(&alternative);
    // Subtracting a wave can also change how the ends leak, which is no evidence for it.
    let own: f64 = lines(periodogram, comb)
        .map(|(bin, score)| f64::from(score * periodogram.noise[bin] / noise[bin]))
        .sum();
    let ratio = (alternative.log_likelihood(&observed) - null_likelihood).min(own);
    // Bartlett's correction, found by simulation, for the noise parameters that a short series must supply.
    let ratio = ratio * (1.0 - 2.0 / periodogram.coverage.count as f64)
        / misfit(periodogram, comb, &power, &noise);
    if alternative.deviance(&unfitted, 30.0) > POOR_FIT {
        ratio.min(local_score(periodogram, comb, &power))
    } else {
        ratio
    }
}

/// The comb's frequencies are empty by construction, and must not count as quiet noise.
fn without_fitted_frequencies(
    periodogram: &Periodogram,
    comb: &Comb,
    observed: &Observed,
) -> Observed {
    let mut unfitted = observed.clone();
    let cycle = periodogram.bins_per_cycle();
    let share = periodogram.coverage.count as f32 / periodogram.size as f32;
    for (bin, _) in lines(periodogram, comb) {
        for near in bin.saturating_sub(cycle as usize)..=bin + cycle as usize {
            if let Some(band) = periodogram.bands.band_of(near) {
                let taken = share * (1.0 - near.abs_diff(bin) as f32 / cycle).max(0.0);
                unfitted.counts[band] =
                    (unfitted.counts[band] - taken).max(0.15 * observed.counts[band]);
            }
        }
    }
    unfitted
}

/// The comb's score against the power next to each line, for spectra that the drift model cannot follow.
///
/// Drift does not grow with frequency, so the power just below a line bounds the noise at it.
fn local_score(periodogram: &Periodogram, comb: &Comb, residual: &[f32]) -> f64 {
    let cycle = periodogram.bins_per_cycle();
    // With few cycles, the comb has emptied a good part of every neighbourhood.
    let kept = if comb.summed.order > 1 {
        1.0 - 1.0 / (comb.frequency * periodogram.span()) as f32
    } else {
        1.0
    };
    let mean = |bins: &[f32]| bins.iter().sum::<f32>() / bins.len().max(1) as f32;
    let scores = lines(periodogram, comb).map(|(bin, score)| {
        let reach = (cycle * (periodogram.coverage.len as f32 / 100.0).clamp(6.0, 24.0)) as usize;
        let below = &residual[bin.saturating_sub(reach).max(1)..bin.max(2)];
        let above = &residual[bin..(bin + reach).min(residual.len())];
        let neighbours = kept * (below.len() + above.len()) as f32 / cycle;
        let ratio = kept * score * periodogram.noise[bin] / mean(below).max(mean(above));
        f64::from(neighbours * (ratio / neighbours).ln_1p())
    });
    scores.sum()
}

/// How far the power around the comb's lines exceeds the drift model, beyond chance; at least 1.
fn misfit(periodogram: &Periodogram, comb: &Comb, power: &[f32], noise: &[f32]) -> f64 {
    let cycle = f64::from(periodogram.bins_per_cycle());
    let reach = (cycle * (periodogram.span() / 100.0).clamp(6.0, 40.0)) as usize;
    let (mut excess, mut weights, mut squares) = (0.0, 0.0, 0.0);
    for (bin, score) in lines(periodogram, comb) {
        let around = bin.saturating_sub(reach).max(periodogram.bands.edges[0]).min(bin)
            ..(bin + reach + 1).min(power.len());
        let (weight, level) = (
            f64::from(score),
            around.clone().map(|near| (power[near] / noise[near]).min(8.0)).sum::<f32>()
                / around.len() as f32,
        );
        excess += weight * f64::from(level);
        weights += weight;
        squares += weight * weight * cycle / around.len() as f64;
    }
    (excess / (weights + squares.sqrt())).max(1.0)
}

/// The most evidence that a series of a few spikes can give, since any two spikes fit some period.
///
/// The spikes that fall on the comb's peak are taken as a Poisson count. `None` if the series is not spiky.
fn spike_limit(periodogram: &Periodogram, comb: &Comb, wave: &[f32]) -> Option<f64> {
    if comb.summed.order < 3 {
        return None;
    }
    let spikes = f64::from(vector::effective_count(&periodogram.whitened));
    if spikes > periodogram.coverage.count as f64 / 8.0 {
        return None;
    }

    let shares: Vec<f32> =
        periodogram.whitened.iter().zip(wave).map(|(value, fit)| value * fit).collect();
    let on_peak = f64::from(vector::sum(&shares).powi(2) / vector::dot(&shares, &shares));
    let width = 1.0 / (2.0 * comb.summed.order as f64);
    let expected = spikes * width;
    // With many spikes to a peak the Gaussian tail holds.
    (expected < 1.0).then(|| {
        (on_peak * (on_peak / expected).ln() - on_peak
            + expected
            + width.ln()
            + (std::f64::consts::TAU * on_peak).ln() / 2.0)
            .max(0.0)
    })
}

/// Brings each line that stands far above both the noise and its surroundings down to the noise.
/// Says whether there was one.
fn remove_lines(power: &mut [f32], periodogram: &Periodogram) -> bool {
    const CLEAR_LINE: f32 = 14.0;
    let cycle = periodogram.bins_per_cycle().ceil() as usize;
    let ratios = quotients(power, &periodogram.noise);
    if vector::peak(&ratios).is_none_or(|top| top.1 < CLEAR_LINE) {
        return false;
    }
    let mut found = false;
    for bin in (3 * cycle..power.len()).filter(|&bin| ratios[bin] > CLEAR_LINE) {
        let flanks = bin - cycle..(bin + cycle + 1).min(power.len());
        let surroundings = ratios[bin - 3 * cycle..flanks.start]
            .iter()
            .chain(ratios[flanks.end..].iter().take(2 * cycle));
        if surroundings.sum::<f32>() < 0.12 * ratios[bin] * (4 * cycle) as f32 {
            flanks.for_each(|near| power[near] = power[near].min(periodogram.noise[near]));
            found = true;
        }
    }
    found
}

/// How much louder the noise is where the comb's wave is large than it is on average; at least 1.
///
/// Noise that varies with the phase of one cycle makes that cycle's multiples look significant.
fn unevenness(periodogram: &Periodogram, wave: &[f32]) -> f64 {
    let residual: Vec<f32> =
        periodogram.whitened.iter().zip(wave).map(|(value, fit)| value - fit).collect();
    concentration(&residual, wave, periodogram.coverage.count).max(1.0)
}

/// The mean of a²b² over the product of the means of a² and b²: 1 if their sizes are unrelated.
pub(crate) fn concentration(a: &[f32], b: &[f32], count: usize) -> f64 {
    let products: Vec<f32> = a.iter().zip(b).map(|(a, b)| a * b).collect();
    f64::from(vector::dot(&products, &products)) * count as f64
        / f64::from(vector::dot(a, a))
        / f64::from(vector::dot(b, b))
}
