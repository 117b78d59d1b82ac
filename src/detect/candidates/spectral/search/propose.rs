//! Proposes the periods that are worth a proper test.

use std::ops::Range;

use super::harmonic_sum::best_fundamentals;
use crate::detect::candidates::harmonics::ROUNDING;
use crate::detect::candidates::spectral::false_alarm::{HarmonicSum, Origin, Scope};
use crate::detect::candidates::spectral::noise::Periodogram;
use crate::stats::vector::mean;

/// A series up to this long gets more proposals tested, as its rough scores are poor and tests are cheap.
pub(super) const SHORT_SERIES: f64 = 256.0;
/// Below this many cycles the drift model can bend to swallow a line.
const FEW_CYCLES: f64 = 12.0;
/// The mean square root of a ratio in pure noise: √π / 2.
const NOISE_AMPLITUDE: f64 = 0.886;
/// Harmonics are alike if some have this share of the others' amplitude above the noise.
const ALIKE: f64 = 0.55;
/// The most harmonics that are compared in that way, which bounds the cost.
const MOST_COMPARED: usize = 48;
/// A whole period is proposed in a peak's place if it moves the top harmonic by at most this many bins.
const WHOLE_REACH: f64 = 0.75;
/// It must keep this share of the peak's surprisal, which the search has flattered.
const KEPT_SHARE: f64 = 0.8;
/// Below this surprisal, the fewer trials of a whole period cannot save a peak.
const HOPELESS: f64 = -4.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Proposal {
    pub frequency: f64,
    pub origin: Origin,
    /// The number of harmonics that looked best.
    pub order: usize,
    /// A rough and generous estimate.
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
        let last = ((0.5 / frequency + ROUNDING) as usize).clamp(1, reach);
        let mut next_skipped = skip.unwrap_or(0);
        let summed = HarmonicSum::best((1..last + 1).map(|number| {
            let bin = periodogram.bin(frequency * number as i64 as f64);
            let is_skipped = number == next_skipped;
            next_skipped += if is_skipped { skip.unwrap_or(0) } else { 0 };
            let half_dof = if bin == periodogram.size / 2 { 0.5 } else { 1.0 };
            let half_dof =
                if is_skipped || periodogram.noise[bin].is_infinite() { 0.0 } else { half_dof };
            (half_dof, half_dof * periodogram.ratios[bin])
        }));
        Self::of(scope, frequency, origin, summed)
    }

    fn of(scope: Scope, frequency: f64, origin: Origin, summed: HarmonicSum) -> Self {
        let surprisal = scope.surprisal(origin, frequency, summed);
        Self { frequency, origin, order: summed.order, surprisal }
    }
}

/// Proposals within `scope`, the most promising first.
pub(crate) fn propose(periodogram: &Periodogram, scope: Scope) -> Vec<Proposal> {
    let size = periodogram.size as f64;
    let peaks = best_fundamentals(&periodogram.ratios, scope.lowest * size, scope.highest * size);
    let propose = |(order, bin, sum): (usize, f64, f32)| {
        let frequency = (bin / size).clamp(scope.lowest, scope.highest);
        let summed = HarmonicSum { order, half_dof: order as f64, score: f64::from(sum) };
        let rough = (scope.span > SHORT_SERIES)
            .then(|| Proposal::of(scope, frequency, Origin::Search, summed));
        let at = |frequency, origin| {
            Proposal::at(periodogram, scope, frequency, origin, order + order / 2, None)
        };
        let hopeless = rough.filter(|rough| rough.surprisal <= 0.0);
        let free = hopeless.unwrap_or_else(|| at(frequency, Origin::Search));
        let whole = frequency.recip().round().recip();
        let is_near = (whole - frequency).abs() * size * order as f64 <= WHOLE_REACH;
        let rounded = (is_near && scope.holds(whole) && free.surprisal > HOPELESS)
            .then(|| at(whole, Origin::WholeNumber));
        rounded.filter(|rounded| rounded.surprisal > KEPT_SHARE * free.surprisal).unwrap_or(free)
    };
    let mut proposals: Vec<Proposal> = peaks.into_iter().map(propose).collect();
    proposals.extend(slow_line(periodogram, scope));
    proposals.sort_by(|a, b| b.surprisal.total_cmp(&a.surprisal));
    let mut distinct: Vec<Proposal> = Vec::with_capacity(proposals.len());
    for proposal in proposals {
        let reach = 0.5 / (scope.span * proposal.order as f64);
        let is_near = |other: &Proposal| (other.frequency - proposal.frequency).abs() < reach;
        if !distinct.iter().any(is_near) {
            distinct.push(proposal);
        }
    }
    distinct
}

/// The slow line that stands highest above the power on both sides of it, whatever the drift model says.
fn slow_line(periodogram: &Periodogram, scope: Scope) -> Option<Proposal> {
    let Periodogram { power, ratios, bands, size, .. } = periodogram;
    let cycle = periodogram.bins_per_cycle().round() as usize;
    let last = periodogram.bin((FEW_CYCLES / scope.span).min(scope.highest));
    let is_peak = |&bin: &usize| {
        let rivals = &power[bin - 1..(bin + 2).min(power.len())];
        ratios[bin] > 1.0 && rivals.iter().all(|&rival| rival <= power[bin])
    };
    let prominence = |bin: usize| {
        let start = bin.saturating_sub(4 * cycle).max(bands.edges[0]).min(bin - cycle);
        let above = power.get(bin + cycle..(bin + 4 * cycle).min(power.len())).unwrap_or_default();
        (bin, power[bin] / mean(&power[start..=bin - cycle]).midpoint(mean(above)))
    };
    let peaks = (periodogram.bin(scope.lowest).max(cycle + 1)..=last).filter(is_peak);
    let (bin, ratio) = peaks.map(prominence).max_by(|a, b| a.1.total_cmp(&b.1))?;
    let frequency = (bin as f64 / *size as f64).clamp(scope.lowest, scope.highest);
    let summed = HarmonicSum { order: 1, half_dof: 1.0, score: f64::from(ratio) };
    Some(Proposal::of(scope, frequency, Origin::Search, summed))
}

/// The number m, if the comb is every m-th harmonic of a spike train, whose harmonics are all alike.
pub(crate) fn missing_harmonics(
    periodogram: &Periodogram,
    frequency: f64,
    order: usize,
) -> Option<usize> {
    let order = order.min(MOST_COMPARED);
    let excess = |frequency: f64, harmonics: Range<usize>| -> f64 {
        let ratios =
            harmonics.map(|h| periodogram.ratios[periodogram.bin(frequency * h as i64 as f64)]);
        ratios.map(|ratio| f64::from(ratio.sqrt()) - NOISE_AMPLITUDE).sum()
    };
    let (count, sum) = (order as f64, excess(frequency, 1..order + 1));
    let is_dense = |m: usize| {
        let between = |h: usize| excess(frequency / m as f64, h * m + 1..(h + 1) * m);
        let (other_count, other_sum) =
            (count * (m - 1) as f64, (0..order).map(between).sum::<f64>());
        other_sum / other_count > ALIKE * sum / count && other_sum > 2.0 * other_count.sqrt()
    };
    [2, 3, 5, 7, 11]
        .into_iter()
        .filter(|&m| order >= 3 && frequency * periodogram.span() >= 2.0 * m as f64)
        .find(|&m| is_dense(m))
}
