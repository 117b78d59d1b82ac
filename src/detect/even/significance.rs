//! Tests a comb against the drift model, refitting the drift under both hypotheses.

use super::comb::{Comb, alias};
use super::odds::{Scope, Tally};
use super::survey::{Survey, periodogram, quotients};
use super::vector;

/// The evidence for a comb in nats, allowing for the search.
pub(super) fn evidence(survey: &Survey, comb: &Comb, scope: Scope) -> f64 {
    let null_score = score_against_null(survey, comb);
    // That score is a lower bound on the likelihood ratio, and here it already settles the matter.
    let is_plain = null_score > 100.0 + 5.0 * comb.tally.shape;
    let mut fitted = None;
    let score = if is_plain {
        null_score
    } else {
        likelihood_ratio(survey, comb, fitted.insert(whitened_wave(survey, comb)))
    };
    let nats = scope.evidence(comb.origin, comb.frequency, Tally { score, ..comb.tally });
    match spike_limit(survey, comb, fitted) {
        Some(limit) => nats.min(
            limit
                - scope.charge(
                    comb.origin,
                    comb.frequency,
                    Tally { score: limit + comb.tally.shape, ..comb.tally },
                ),
        ),
        None => nats,
    }
}

fn whitened_wave(survey: &Survey, comb: &Comb) -> Vec<f32> {
    let mut wave = comb.fold.dial.unroll(&comb.waveform.shape, survey.coverage.len);
    survey.coverage.blank(&mut wave);
    wave
}

/// The harmonics in the comb's tally: each one's bin, shape and score.
fn lines<'a>(survey: &'a Survey, comb: &'a Comb) -> impl Iterator<Item = (usize, f32, f32)> + 'a {
    let teeth = comb.teeth[..comb.tally.order].iter().filter(|tooth| tooth.shape > 0.0);
    teeth.map(|tooth| {
        (survey.bin(alias(comb.frequency * tooth.harmonic as f64)), tooth.shape, tooth.score)
    })
}

fn score_against_null(survey: &Survey, comb: &Comb) -> f64 {
    let null_at = |bin: usize| {
        survey.null.levels[survey.bands.band_of(bin).unwrap_or(0)].max(survey.noise[bin])
    };
    lines(survey, comb)
        .map(|(bin, _, score)| f64::from(score * survey.noise[bin] / null_at(bin)))
        .sum()
}

/// ln of the likelihood of drift plus the comb over that of drift alone, discounted where the drift
/// model fits the comb's surroundings badly.
fn likelihood_ratio(survey: &Survey, comb: &Comb, wave: &[f32]) -> f64 {
    let residual: Vec<f32> =
        survey.whitened.iter().zip(wave).map(|(value, fit)| value - fit).collect();
    let power = periodogram(&residual, survey.size, survey.coverage.count, survey.floor);
    let observed = survey.bands.observe(&power);

    // The fitted frequencies are empty by construction, and must not count as quiet noise.
    let mut unfitted = observed.clone();
    let cycle = survey.size as f32 / survey.coverage.len as f32;
    let share = survey.coverage.count as f32 / survey.size as f32;
    for (bin, _, _) in lines(survey, comb) {
        for near in bin.saturating_sub(cycle as usize)..=bin + cycle as usize {
            if let Some(band) = survey.bands.band_of(near) {
                let taken = share * (1.0 - near.abs_diff(bin) as f32 / cycle).max(0.0);
                unfitted.counts[band] =
                    (unfitted.counts[band] - taken).max(0.15 * observed.counts[band]);
            }
        }
    }
    let alternative = survey.bands.fit(&unfitted, None, 16);
    let ratio =
        alternative.log_likelihood(&observed) - survey.null.log_likelihood(&survey.observed);
    ratio / misfit(survey, comb, &quotients(&power, &survey.bands.spread(&alternative)))
}

/// How far the power around the comb's lines exceeds the drift model, beyond chance; at least 1.
fn misfit(survey: &Survey, comb: &Comb, ratios: &[f32]) -> f64 {
    let cycle = survey.size as f64 / survey.span();
    let reach = (cycle * (survey.span() / 100.0).clamp(6.0, 40.0)) as usize;
    let (mut excess, mut weights, mut squares) = (0.0, 0.0, 0.0);
    for (bin, _, score) in lines(survey, comb) {
        let around = &ratios[bin.saturating_sub(reach).max(survey.bands.edges[0]).min(bin)
            ..(bin + reach + 1).min(ratios.len())];
        let (weight, level) = (
            f64::from(score),
            around.iter().map(|ratio| ratio.min(8.0)).sum::<f32>() / around.len() as f32,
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
fn spike_limit(survey: &Survey, comb: &Comb, wave: Option<Vec<f32>>) -> Option<f64> {
    if comb.tally.order < 3 {
        return None;
    }
    let effective_count =
        |terms: &[f32]| f64::from(vector::sum(terms).powi(2) / vector::dot(terms, terms));
    let energies: Vec<f32> = survey.whitened.iter().map(|value| value * value).collect();
    let spikes = effective_count(&energies);
    if spikes > survey.coverage.count as f64 / 8.0 {
        return None;
    }
    let wave = wave.unwrap_or_else(|| whitened_wave(survey, comb));
    let shares: Vec<f32> =
        survey.whitened.iter().zip(&wave).map(|(value, fit)| value * fit).collect();
    let on_peak = effective_count(&shares);
    let width = 1.0 / (2.0 * comb.tally.order as f64);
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
