//! Decides whether one cycle with wandering beats explains a series better than strict ones do.

pub(super) mod beats;
pub(super) mod lags;
mod pulses;

use super::comb::structure::classify;
use super::cycle::Cycle;
use super::noise::{Periodogram, quotients};
use super::search::SpectralSearch;
use crate::series::Coverage;
use crate::stats::tails::{normal_surprisal, p_value};
use crate::stats::vector;
use beats::follow;
use lags::{Echo, Lags, WEAKEST_Z};
use pulses::regular_pulses;

/// Wandering beats must leave less than this share of what the strict cycles leave.
const REQUIRED_GAIN: f32 = 0.8;
/// A resemblance above this many standard errors in the residual is worth following.
const NOTABLE_Z: f64 = 4.5;
/// In a long series, the drift model's own small errors give a correlation up to this.
const LEAST_RESEMBLANCE: f64 = 0.015;
/// Lags within this share of each other lead the tracker to the same beats.
const SAME_BEAT: f64 = 0.08;
/// Pulses vouch for a period within this share of their median interval.
const PULSE_TOLERANCE: f64 = 0.15;
/// Wandering moves a line, or the lag of a resemblance, by up to this share.
const SMEAR: f64 = 0.05;
/// Beyond this harmonic, the smeared lines of a wandering cycle cover every frequency.
const HIGHEST_LINE: f64 = 12.5;
/// A strict line vouches for a wandering cycle only within this share of the way to the next harmonic.
const WIDEST_SMEAR: f64 = 0.2;
/// A search of the lags counts as this many trials a sample, up to this many; longer lags are pooled.
const LAG_TRIALS: (f64, f64) = (4.0, 2000.0);

/// The wandering cycle, if any, of the view in which `search` has found the strict ones.
/// The search is left rewound.
pub(crate) fn wandering_cycle(search: &mut SpectralSearch, is_spiky: bool) -> Option<Cycle> {
    let (values, coverage, alpha) = (&search.view.values, search.coverage, search.detector.alpha);
    let lags = Lags::new(&search.periodogram, &search.periodogram.ratios, 1);
    search.rewind();
    let leftover = lags.strongest();
    let pulses = is_spiky
        .then(|| regular_pulses(&search.residual))
        .flatten()
        .filter(|pulses| p_value(pulses.1) <= alpha);
    let notable = NOTABLE_Z.max(LEAST_RESEMBLANCE * (coverage.count as f64).sqrt());
    if leftover.z < notable && !search.has_leftovers && pulses.is_none() {
        return None;
    }
    let periodogram = search.original();
    let echo = match search.cycles.is_empty() {
        true => leftover,
        false => Lags::new(periodogram, &periodogram.unmasked_ratios(), 1).strongest(),
    };

    let strongest = search.cycles.iter().max_by(|a, b| a.variance().total_cmp(&b.variance()));
    let mut periods: Vec<f64> =
        strongest.map(|cycle| cycle.frequency.recip()).into_iter().collect();
    // Beats at a weak echo could be significant only through a line among their harmonics.
    let is_vouched = |echo: &Echo| search.cycles.iter().any(|cycle| is_harmonic(cycle, echo.lag));
    let is_hopeful = |echo: &Echo| echo.z > NOTABLE_Z || echo.z > WEAKEST_Z && is_vouched(echo);
    let echoes = [echo, leftover].into_iter().filter(is_hopeful).map(|echo| echo.lag);
    for lag in pulses.map(|pulses| pulses.0).into_iter().chain(echoes) {
        if periods.iter().all(|period| (period / lag - 1.0).abs() > SAME_BEAT) {
            periods.push(lag);
        }
    }
    // Beats that wander leave something of themselves that the strict cycles do not explain.
    if !search.has_leftovers && pulses.is_none() {
        periods.retain(|&period| lags.near(period, SAME_BEAT).z > WEAKEST_Z);
    }
    drop(lags);
    let followed =
        periods.into_iter().filter_map(|period| follow_fundamental(values, coverage, period));
    let mut best = followed.reduce(|a, b| {
        let (short, long) = if a.frequency > b.frequency { (a, b) } else { (b, a) };
        let left = |cycle: &Cycle| unexplained(values, coverage, cycle, long.frequency.recip());
        if left(&long) < REQUIRED_GAIN * left(&short) { long } else { short }
    })?;

    let period = best.frequency.recip();
    let of_lines = search.cycles.iter().filter(|line| is_harmonic(line, period));
    let of_lines = of_lines.map(|line| line.p_value);
    best.p_value = of_lines.fold(echo_p_value(periodogram, period), f64::min);
    if let Some((_, surprisal)) =
        pulses.filter(|pulses| (pulses.0 / period - 1.0).abs() < PULSE_TOLERANCE)
    {
        best.p_value = best.p_value.min(p_value(surprisal));
    }
    let is_better = unexplained(values, coverage, &best, period)
        < REQUIRED_GAIN * energy(&search.residual, coverage, period);
    (best.p_value <= alpha && is_better).then_some(best)
}

/// Whether a strict `line` may be a smeared harmonic of beats with this `period`.
fn is_harmonic(line: &Cycle, period: f64) -> bool {
    let ratio = line.frequency * period;
    let distance = (ratio - ratio.round().max(1.0)).abs();
    ratio < HIGHEST_LINE && distance < (SMEAR * ratio).min(WIDEST_SMEAR)
}

fn follow_fundamental(values: &[f32], coverage: &Coverage, period: f64) -> Option<Cycle> {
    let cycle = follow(values, coverage, period)?;
    match classify(&cycle.harmonics, cycle.frequency.recip(), &[]).divisor() {
        None => Some(cycle),
        Some(m) => follow(values, coverage, cycle.frequency.recip() / m as f64),
    }
}

/// The sum of squares of whatever is faster than about `scale` samples.
pub(crate) fn energy(values: &[f32], coverage: &Coverage, scale: f64) -> f32 {
    let mut fast = vector::high_pass(values, scale);
    coverage.blank(&mut fast);
    vector::dot(&fast, &fast)
}

/// The energy that a wandering cycle leaves.
fn unexplained(values: &[f32], coverage: &Coverage, cycle: &Cycle, scale: f64) -> f32 {
    energy(&vector::combine(values, &cycle.wave, |value, wave| value - wave), coverage, scale)
}

/// The chance of so strong a resemblance at one and at two periods, anywhere in the range.
///
/// The second is needed because a single echo is not a cycle.
fn echo_p_value(periodogram: &Periodogram, period: f64) -> f64 {
    let Periodogram { bands, null, background, .. } = periodogram;
    let noise = vector::combine(&bands.spread(null), &bands.spread(background), f32::max);
    let ratios = quotients(&periodogram.power, &noise);
    drop(noise);
    let lags = Lags::new(periodogram, &ratios, 2);
    let [Echo { z: first, .. }, Echo { z: second, .. }] =
        [1.0, 2.0].map(|m| lags.near(m * period, SMEAR));
    // A few spikes resemble each other at whatever lags happen to part them.
    let spikes = f64::from(vector::effective_count(&periodogram.whitened));
    let z = first.min(2.0 * second).min((spikes / 2.0).sqrt()).max(0.0);
    p_value(normal_surprisal(z) - (LAG_TRIALS.0 * periodogram.span().min(LAG_TRIALS.1)).ln())
}
