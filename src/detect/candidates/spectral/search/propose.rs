//! Proposes the periods that are worth a proper test.

use super::harmonic_sum::best_fundamentals;
use crate::detect::candidates::spectral::false_alarm::{HarmonicSum, Origin, Scope};
use crate::detect::candidates::spectral::noise::Periodogram;

/// A series up to this long has every whole period tried, as it needs the most help.
pub(crate) const SHORT_SERIES: f64 = 256.0;
/// Below this many cycles the drift model can bend to swallow a line.
const FEW_CYCLES: f64 = 12.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Proposal {
    pub frequency: f64,
    pub origin: Origin,
    /// The number of harmonics that looked best.
    pub order: usize,
    /// A rough and generous measure of the evidence.
    pub surprisal: f64,
}

impl Proposal {
    /// Reads a comb off the whitened periodogram, leaving out every `skip`-th harmonic.
    pub fn at(
        periodogram: &Periodogram,
        scope: Scope,
        frequency: f64,
        origin: Origin,
        reach: usize,
        skip: Option<usize>,
    ) -> Self {
        let last = ((0.5 / frequency + 1e-9) as usize).clamp(1, reach);
        let summed = HarmonicSum::best((1..last + 1).map(|number| {
            let bin = periodogram.bin(frequency * number as f64);
            match bin {
                _ if skip.is_some_and(|m| number.is_multiple_of(m))
                    || periodogram.noise[bin].is_infinite() =>
                {
                    (0.0, 0.0)
                }
                _ if bin == periodogram.size / 2 => (0.5, periodogram.ratios[bin] / 2.0),
                _ => (1.0, periodogram.ratios[bin]),
            }
        }));
        Self {
            frequency,
            origin,
            order: summed.order,
            surprisal: scope.surprisal(origin, frequency, summed),
        }
    }
}

/// Proposals within `scope`, the most promising first.
pub(crate) fn propose(periodogram: &Periodogram, scope: Scope) -> Vec<Proposal> {
    let size = periodogram.size as f64;
    let mut proposals = Vec::with_capacity(16);
    for (order, bin, sum) in best_fundamentals(
        &periodogram.ratios,
        scope.lowest * size - 0.25,
        scope.highest * size + 0.25,
    ) {
        let frequency = (bin / size).clamp(scope.lowest, scope.highest);
        let summed = HarmonicSum { order, half_dof: order as f64, score: f64::from(sum) };
        let surprisal = scope.surprisal(Origin::Search, frequency, summed);
        let mut proposal = Proposal { frequency, origin: Origin::Search, order, surprisal };
        if surprisal > 0.0 || scope.span <= SHORT_SERIES {
            proposal = Proposal::at(
                periodogram,
                scope,
                frequency,
                Origin::Search,
                order + order / 2,
                None,
            );
        }
        let whole = frequency.recip().round().recip();
        if (whole - frequency).abs() * size * order as f64 <= 0.75
            && scope.holds(whole)
            && proposal.surprisal > -4.0
        {
            let rounded = Proposal::at(
                periodogram,
                scope,
                whole,
                Origin::WholeNumber,
                order + order / 2,
                None,
            );
            proposal =
                if rounded.surprisal > 0.8 * proposal.surprisal { rounded } else { proposal };
        }
        proposals.push(proposal);
    }
    if scope.span <= SHORT_SERIES {
        let whole = (2..=32)
            .map(|period| 1.0 / f64::from(period))
            .filter(|&frequency| scope.holds(frequency));
        proposals.extend(whole.map(|frequency| {
            Proposal::at(periodogram, scope, frequency, Origin::WholeNumber, 16, None)
        }));
    }
    proposals.extend(slow_line(periodogram, scope));
    proposals.sort_by(|a, b| b.surprisal.total_cmp(&a.surprisal));
    let mut distinct: Vec<Proposal> = Vec::with_capacity(proposals.len());
    for proposal in proposals {
        let is_near = |other: &Proposal| {
            (other.frequency - proposal.frequency).abs() * scope.span * (proposal.order as f64)
                < 0.5
        };
        if !distinct.iter().any(is_near) {
            distinct.push(proposal);
        }
    }
    distinct
}

/// The slow line that stands highest above the power on both sides of it, whatever the drift model says.
fn slow_line(periodogram: &Periodogram, scope: Scope) -> Option<Proposal> {
    let size = periodogram.size as f64;
    let frequency_of = |bin: usize| bin as f64 / size;
    let cycle = (size / scope.span + 0.5) as usize;
    let last = periodogram.bin(FEW_CYCLES / scope.span).min(periodogram.bin(scope.highest));
    let is_peak = |&bin: &usize| {
        let rivals = &periodogram.power[bin - 1..(bin + 2).min(periodogram.power.len())];
        periodogram.ratios[bin] > 1.0 && rivals.iter().all(|&rival| rival <= periodogram.power[bin])
    };
    let mean = |bins: &[f32]| bins.iter().sum::<f32>() / bins.len().max(1) as f32;
    let prominence = |bin: usize| {
        let below = &periodogram.power[bin
            .saturating_sub(4 * cycle)
            .max(periodogram.bands.edges[0])
            .min(bin - cycle)..=bin - cycle];
        let above = periodogram
            .power
            .get(bin + cycle..(bin + 4 * cycle).min(periodogram.power.len()))
            .unwrap_or_default();
        periodogram.power[bin] / (mean(below) + mean(above)) * 2.0
    };
    let peaks = (periodogram.bin(scope.lowest).max(cycle + 1)..=last).filter(is_peak);
    let (bin, ratio) =
        peaks.map(|bin| (bin, prominence(bin))).max_by(|a, b| a.1.total_cmp(&b.1))?;
    let frequency = frequency_of(bin).clamp(scope.lowest, scope.highest);
    let summed = HarmonicSum { order: 1, half_dof: 1.0, score: f64::from(ratio) };
    Some(Proposal {
        frequency,
        origin: Origin::Search,
        order: 1,
        surprisal: scope.surprisal(Origin::Search, frequency, summed),
    })
}

/// The frequency within two bins whose first harmonics are strongest. A long gap splits a line into fringes.
pub(crate) fn sharpen(periodogram: &Periodogram, frequency: f64, order: usize) -> f64 {
    if !periodogram.coverage.has_gaps() {
        return frequency;
    }
    let order = order.clamp(1, 4).min((0.5 / frequency) as usize) as i32;
    let strength = |frequency: f64| {
        (1..=order)
            .map(|h| periodogram.ratios[periodogram.bin(frequency * f64::from(h))])
            .sum::<f32>()
    };
    let nearby = (-8 * order..=8 * order)
        .map(|step| frequency + f64::from(step) / f64::from(4 * order) / periodogram.span());
    let best = nearby
        .filter(|&near| Scope::whole(periodogram.span()).holds(near))
        .max_by(|&a, &b| strength(a).total_cmp(&strength(b)));
    best.filter(|best| (best - frequency).abs() * periodogram.span() > 0.5).unwrap_or(frequency)
}

/// The number m, if the comb is only every m-th harmonic of a comb whose harmonics are all alike, as those of a spike train are.
pub(crate) fn missing_harmonics(
    periodogram: &Periodogram,
    frequency: f64,
    order: usize,
) -> Option<usize> {
    let order = order.min(48);
    let excess = |frequency: f64, harmonics: &mut dyn Iterator<Item = usize>| {
        harmonics
            .map(|h| periodogram.ratios[periodogram.bin(frequency * h as f64)])
            .fold((0.0, 0.0), |(count, sum), ratio| {
                (count + 1.0, sum + f64::from(ratio.sqrt()) - NOISE_AMPLITUDE)
            })
    };
    let (count, sum) = excess(frequency, &mut (1..=order));
    let is_dense = |m: usize| {
        let mut others = (1..m * order).filter(|h| !h.is_multiple_of(m));
        let (other_count, other_sum) = excess(frequency / m as f64, &mut others);
        other_sum / other_count > 0.55 * sum / count && other_sum > 2.0 * other_count.sqrt()
    };
    [2, 3, 5, 7, 11]
        .into_iter()
        .filter(|&m| order >= 3 && frequency * periodogram.span() >= 2.0 * m as f64)
        .find(|&m| is_dense(m))
}

/// The mean square root of a ratio in pure noise.
const NOISE_AMPLITUDE: f64 = 0.886;
