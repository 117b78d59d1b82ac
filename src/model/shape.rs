//! The shape of one cycle: values at evenly spaced knots, joined by straight lines.

use std::cell::RefCell;

use realfft::RealFftPlanner;

use super::course::Weight;
use super::places::Places;
use super::ranks::Groups;
use crate::stats::{Fold, bin_of, median};

/// A harmonic with this many times the noise's power is kept whatever its neighbours hold.
const CLEAR_HARMONIC: f64 = 7.0;

/// A knot this many standard errors from the smoothed shape keeps its own value.
const SHARP: f64 = 3.5;

thread_local! {
    static PLANNER: RefCell<RealFftPlanner<f64>> = RefCell::new(RealFftPlanner::new());
}

/// The knot at or before a phase, the next one, and how far the phase is towards that.
#[inline]
fn between(phase: f64, knots: usize) -> (usize, usize, f64) {
    let position = phase * f64::from(knots as u32);
    let whole = (position + 1e-9) as u32;
    let knot = if (whole as usize) < knots { whole as usize } else { whole as usize % knots };
    let share = position - f64::from(whole);
    (knot, if knot + 1 < knots { knot + 1 } else { 0 }, if share > 0.0 { share } else { 0.0 })
}

/// The value of a shape at a phase from 0 to 1.
#[inline]
pub(super) fn value_at(shape: &[f64], phase: f64) -> f64 {
    let (knot, next, share) = between(phase, shape.len());
    shape[knot] + share * (shape[next] - shape[knot])
}

/// The least and the greatest value within `slack` of a phase, if the shape moves by more than
/// `sharp` between two knots there. A sample that falls on an edge may land on either side of it.
pub(super) fn edge_at(shape: &[f64], phase: f64, slack: f64, sharp: f64) -> Option<(f64, f64)> {
    let (n, (knot, ..)) = (shape.len(), between(phase, shape.len()));
    // At a corner, the knots themselves cannot say where the edge is.
    let [a, b, c, d] = [n - 1, 0, 1, 2].map(|ahead| shape[(knot + ahead) % n]);
    let turn = (a - 2.0 * b + c).abs().max((b - 2.0 * c + d).abs());
    let slack = if turn > sharp { slack.max(1.0 / n as f64) } else { slack };
    let [first, last] = [-slack, slack].map(|side| ((phase + 1.0 + side) * n as f64) as usize);
    let moves = |knot: usize| (shape[(knot + 1) % n] - shape[knot % n]).abs() > sharp;
    let ends = [-slack, slack].map(|side| value_at(shape, (phase + side).rem_euclid(1.0)));
    let near = (first + 1..=last).map(|knot| shape[knot % n]).chain(ends);
    let widen = |all: (f64, f64), value: f64| (all.0.min(value), all.1.max(value));
    (first..=last).any(moves).then(|| near.fold((f64::MAX, f64::MIN), widen))
}

/// The mean square by which a shape fitted to `values` would miss further ones.
fn forecast_error(phases: &[f64], values: &[f64], knots: usize) -> f64 {
    let places = Places::new(knots, phases.iter().copied());
    let mut shape = vec![0.0; knots];
    for _ in 0..3 {
        let left = places.iter().zip(values).map(|(place, x)| x - place.value(&shape));
        let fold = Fold::new(knots, places.nearest().zip(left));
        let mut moves: Vec<f64> = (0..knots).map(|knot| fold.mean(knot)).collect();
        bridge(&mut moves);
        shape.iter_mut().zip(moves).for_each(|(value, by)| *value += by);
    }
    let (mut squares, mut count) = (0.0, 0.0);
    places.zip_values(&shape, values, |x, value| {
        if x.is_finite() {
            (squares, count) = (squares + (x - value).powi(2), count + 1.0);
        }
    });
    // Differences this small beside the shape itself do not matter.
    let trifle = 1e-4 * shape.iter().map(|value| value * value).sum::<f64>() / knots as f64;
    let knots = knots as f64;
    squares / (count - knots).max(1.0) * (1.0 + knots / count) + trifle
}

/// The fewest knots, up to `most`, that would foretell further values about as well as any number.
pub(super) fn best_knots(phases: &[f64], values: &[f64], most: usize) -> usize {
    const FEWEST: usize = 12;
    let fewer = |&knots: &usize| Some(knots * 2 / 3).filter(|&knots| knots >= FEWEST);
    let counts = std::iter::successors(Some(most), fewer);
    let tried: Vec<_> =
        counts.map(|knots| (knots, forecast_error(phases, values, knots))).collect();
    let bar = 1.01 * tried.iter().fold(f64::MAX, |least, t| least.min(t.1));
    tried.iter().rfind(|t| t.1 <= bar).map_or(most, |t| t.0)
}

/// A first shape: the median of the finite values at each knot, given the knot nearest to each.
pub(super) fn medians(
    nearest: impl Iterator<Item = usize> + Clone,
    values: &[f64],
    knots: usize,
) -> Vec<f64> {
    let known = nearest.zip(values.iter().copied()).filter(|pair| pair.1.is_finite());
    let mut members = Groups::new(knots, known);
    let mut shape: Vec<f64> = (0..knots).map(|knot| median(members.get(knot))).collect();
    bridge(&mut shape);
    shape
}

/// The same for values at these phases.
pub(super) fn medians_at(phases: &[f64], values: &[f64], knots: usize) -> Vec<f64> {
    medians(phases.iter().map(|&phase| bin_of(phase, knots)), values, knots)
}

/// Draws straight lines across the knots that are NaN.
fn bridge(shape: &mut [f64]) {
    if shape.iter().all(|value| value.is_finite()) {
        return;
    }
    let n = shape.len();
    let known: Vec<usize> = (0..n).filter(|&knot| shape[knot].is_finite()).collect();
    let Some(&first) = known.first() else { return shape.fill(0.0) };
    for (&from, to) in known.iter().zip(known.iter().skip(1).copied().chain([first + n])) {
        let rise = (shape[to % n] - shape[from]) / (to - from) as f64;
        (from + 1..to).for_each(|knot| shape[knot % n] = shape[from] + rise * (knot - from) as f64);
    }
}

/// What the whole model leaves of each observation.
pub(super) struct Residuals<'a> {
    pub values: &'a [f64],
    /// Relative to `noise`.
    pub weights: &'a [Weight],
    pub noise: f64,
}

/// Moves a shape to take up the residuals, and smooths it as far as the data allows. Returns the
/// variance of each knot, relative to the noise's.
pub(super) fn improve(
    shape: &mut Vec<f64>,
    places: &Places,
    residuals: &Residuals<'_>,
) -> Vec<f64> {
    let knots = shape.len();
    let mut tallies = vec![Tally::default(); knots];
    for ((place, &residual), weight) in places.iter().zip(residuals.values).zip(residuals.weights) {
        if residual.is_finite() && places.are_on_knots() {
            tallies[place.knot].add(residual, weight.get(), 1.0);
        } else if residual.is_finite() {
            tallies[place.knot].add(residual, weight.get(), 1.0 - place.share);
            tallies[place.next].add(residual, weight.get(), place.share);
        }
    }
    let mut raw: Vec<f64> =
        shape.iter().zip(&tallies).map(|(old, tally)| old + tally.mean()).collect();
    if tallies.iter().any(Tally::is_lost) {
        let rows = places.nearest().zip(residuals.values.iter().copied());
        let lost = rows.filter(|row| tallies[row.0].is_lost() && row.1.is_finite());
        let mut members = Groups::new(knots, lost.collect::<Vec<_>>().iter().copied());
        for (knot, tally) in tallies.iter_mut().enumerate().filter(|pair| pair.1.is_lost()) {
            raw[knot] = shape[knot] + median(members.get(knot));
            (tally.weight, tally.believed) = (tally.seen, tally.seen);
        }
    }
    bridge(&mut raw);
    let filled = tallies.iter().filter(|tally| tally.mean().is_finite());
    let (inverses, count) =
        filled.fold((0.0, 0.0), |sum, t| (sum.0 + 1.0 / t.weight.max(0.5), sum.1 + 1.0));
    let variance = inverses / f64::max(count, 1.0);
    let kept;
    (*shape, kept) = denoised(&raw, variance * residuals.noise.powi(2));
    let settle = |((value, raw), tally): ((&mut f64, f64), &Tally)| {
        let is_sharp = (raw - *value).abs() * tally.weight.sqrt() > SHARP * residuals.noise;
        if is_sharp && tally.believed > 1.5 {
            *value = raw;
            return 1.0 / tally.weight;
        }
        kept / tally.weight.max(0.5)
    };
    shape.iter_mut().zip(raw).zip(&tallies).map(settle).collect()
}

/// The residuals around one knot.
#[derive(Clone, Copy, Default)]
struct Tally {
    sum: f64,
    weight: f64,
    seen: f64,
    believed: f64,
}

impl Tally {
    fn add(&mut self, residual: f64, weight: f64, share: f64) {
        self.sum += residual * weight * share;
        self.weight += weight * share;
        self.seen += share;
        self.believed += if weight > 0.0 { share } else { 0.0 };
    }

    fn mean(&self) -> f64 {
        if self.believed > 0.2 { self.sum / self.weight } else { f64::NAN }
    }

    /// If most values disagree with a knot, it is the knot that is wrong.
    fn is_lost(&self) -> bool {
        self.seen > 2.5 && self.believed < 0.4 * self.seen
    }
}

/// Shrinks each harmonic by the share of it that is noise, given the variance of a knot. Also
/// returns the share of the harmonics that was kept.
pub(super) fn denoised(raw: &[f64], variance: f64) -> (Vec<f64>, f64) {
    let n = raw.len();
    let (forward, inverse) =
        PLANNER.with_borrow_mut(|p| (p.plan_fft_forward(n), p.plan_fft_inverse(n)));
    let (mut shape, mut harmonics) = (raw.to_vec(), forward.make_output_vec());
    forward.process(&mut shape, &mut harmonics).expect("the lengths are the plan's");
    let noise = (variance * n as f64).max(f64::MIN_POSITIVE);
    let powers: Vec<f64> = harmonics.iter().map(|h| h.norm_sqr() / noise).collect();
    let capped: Vec<f64> = powers.iter().map(|power| power.min(2.0 * CLEAR_HARMONIC)).collect();
    let gain = |k: usize| {
        let around = &capped[k.saturating_sub(4).max(1)..(k + 5).min(powers.len())];
        let own = if powers[k] > CLEAR_HARMONIC { 1.0 - 1.0 / powers[k] } else { 0.0 };
        own.max(1.0 - 1.3 * around.len() as f64 / around.iter().sum::<f64>())
    };
    let (mut kept, share) = (0.0, 1.0 / n as f64);
    for (k, harmonic) in harmonics.iter_mut().enumerate() {
        let gain = share * if k == 0 { 1.0 } else { gain(k) };
        let is_real = k == 0 || 2 * k == n;
        *harmonic *= gain;
        harmonic.im = if is_real { 0.0 } else { harmonic.im };
        kept += if is_real { gain } else { 2.0 * gain };
    }
    inverse.process(&mut harmonics, &mut shape).expect("the lengths are the plan's");
    (shape, kept)
}
