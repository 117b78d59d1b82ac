//! Beats that run early and late: the local phase, as the cheapest path through its offsets.

use serde::{Deserialize, Serialize};

use super::noise::{loss, robust_scale};
use super::shape::{best_knots, denoised, medians, value_at};
use crate::stats::tamed;

/// The variance that the phase gains in one cycle: about 6% of a cycle, squared.
const WANDER: f64 = 0.0036;

/// The phase never runs faster or slower by more than this share, so it cannot skip a beat.
const MOST_HASTE: f64 = 0.3;

/// No offset costs more than this beyond the best, so that a lost phase is found again.
const MOST_COST: f64 = 60.0;

/// A path is settled in pieces of this many observations, which bounds its memory.
const PIECE: usize = 1 << 16;

/// A score beyond this, where the shape stands out, means that the beat did not come.
const MISSED: f64 = 7.0;

/// How unlikely each offset of the phase is, given the rows so far.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Beat {
    /// The negative log-likelihood of evenly spaced offsets from 0 up to 1.
    pub costs: Vec<f64>,
    /// For each, the height of a beat that it went past unseen and that no row was flagged for.
    pub overdue: Vec<f64>,
}

impl Beat {
    /// Knows nothing yet of a cycle that is `samples` long.
    pub(super) fn new(samples: f64) -> Self {
        let offsets = ((4.0 * samples) as usize).clamp(32, 256);
        Self { costs: vec![0.0; offsets], overdue: vec![0.0; offsets] }
    }

    /// The same offsets, with nothing known of them.
    pub(super) fn forgetting(&self) -> Self {
        Self { costs: vec![0.0; self.costs.len()], overdue: vec![0.0; self.costs.len()] }
    }

    pub(super) fn is_sound(&self) -> bool {
        (1..=256).contains(&self.costs.len()) && self.overdue.len() == self.costs.len()
    }

    /// Lets `advance` cycles pass. Returns the offset that each one is best reached from.
    fn pass(&mut self, advance: f64) -> Vec<u8> {
        let n = self.costs.len();
        let tolls = tolls(advance, n);
        let reach = tolls.len() / 2;
        let ring = [&self.costs[n - reach..], &self.costs, &self.costs[..reach]].concat();
        let mut sources = Vec::with_capacity(n);
        for (offset, (cost, near)) in
            self.costs.iter_mut().zip(ring.windows(tolls.len())).enumerate()
        {
            let totals = near.iter().zip(&tolls).map(|(cost, toll)| cost + toll).enumerate();
            let best = totals.fold((reach, *cost), |a, b| if b.1 < a.1 { b } else { a });
            *cost = best.1;
            sources.push(((offset + n + best.0 - reach) % n) as u8);
        }
        sources
    }

    /// Charges each offset for `x`, and returns the best.
    fn see(&mut self, shape: &[f64], turns: f64, x: f64, noise: f64) -> usize {
        let n = self.costs.len();
        if x.is_finite() {
            for (offset, cost) in self.costs.iter_mut().enumerate() {
                *cost += loss((x - value_at(shape, shifted(turns, offset, n))) / noise);
            }
        }
        let best = (0..n).fold(0, |a, b| if self.costs[b] < self.costs[a] { b } else { a });
        let least = self.costs[best];
        self.costs.iter_mut().for_each(|cost| *cost = (*cost - least).min(MOST_COST));
        best
    }

    /// The phase of a new row, and the height of a beat that has failed to come. A late beat is
    /// waited for; once a missed one explains the rows better, it is due at the row that shows that.
    pub(super) fn follow(
        &mut self,
        shape: &[f64],
        moment: Moment,
        x: f64,
        noise: f64,
    ) -> (f64, Option<f64>) {
        let sources = self.pass(moment.advance);
        let best = self.see(shape, moment.turns, x, noise);
        let n = self.costs.len();
        let lacks = |height: f64| (x - height).abs() > MISSED * noise && (x / height).abs() < 0.4;
        let owed = |(offset, source): (usize, &u8)| {
            let before = self.overdue[usize::from(*source)];
            let now = value_at(shape, shifted(moment.turns, offset, n));
            if lacks(now) && now.abs() > before.abs() { now } else { before }
        };
        self.overdue = sources.iter().enumerate().map(owed).collect();
        let due = Some(self.overdue[best]).filter(|&height| lacks(height));
        if due.is_some() {
            self.overdue.fill(0.0);
        }
        (shifted(moment.turns, best, n), due)
    }
}

/// When a row comes, in cycles of the mean length.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub turns: f64,
    /// Since the row before.
    pub advance: f64,
}

fn shifted(turns: f64, offset: usize, offsets: usize) -> f64 {
    let turns = turns + offset as f64 / offsets as f64;
    (turns - turns.floor()).min(1.0 - f64::EPSILON)
}

/// The local phases of a series, with hindsight.
pub(super) struct Alignment {
    pub phases: Vec<f64>,
    /// How many knots the shape needs.
    pub knots: usize,
    /// The negative log-likelihood of the values, over all paths.
    pub cost: f64,
}

/// Aligns `values`, which have no trend. A cycle is about `samples` of them.
pub(super) fn align(turns: &[f64], values: &[f64], samples: usize, floor: f64) -> Alignment {
    let scale_of = |sizes: &mut dyn Iterator<Item = f64>| {
        let mut sizes: Vec<f64> = sizes.map(f64::abs).filter(|size| size.is_finite()).collect();
        robust_scale(&mut sizes).max(floor)
    };
    // Noise left in the shape would draw the path to it, and so confirm itself.
    let smoothed = |shape: &[f64], noise: f64, per_knot: f64| {
        denoised(shape, (2.0 * noise).powi(2) / per_knot.max(2.0)).0
    };
    let mut noise = scale_of(&mut values.windows(2).map(|pair| pair[1] - pair[0])) / 2f64.sqrt();
    let mut shape = smoothed(&typical_cycle(turns, values, samples), noise, 1.0);
    let mut phases = path(turns, values, &shape, samples, 1.5 * noise);
    let (calm, most) = (tamed(values.to_vec()), (3 * samples).min(values.len() / 6).min(256));
    for _ in 0..3 {
        let knots = best_knots(&phases, &calm, most.max(2));
        shape = smoothed(&medians(&phases, values, knots), noise, (values.len() / knots) as f64);
        noise = scale_of(&mut values.iter().zip(&phases).map(|(x, &at)| x - value_at(&shape, at)));
        phases = path(turns, values, &shape, samples, 1.15 * noise);
    }
    Alignment {
        phases,
        knots: shape.len(),
        cost: cost(turns, values, &shape, samples, 1.05 * noise),
    }
}

/// The forward algorithm. The best path alone would flatter the wandering, since it also bends
/// to the noise.
fn cost(turns: &[f64], values: &[f64], shape: &[f64], samples: usize, noise: f64) -> f64 {
    let n = Beat::new(samples as f64).costs.len();
    let (mut chances, mut cost) = (vec![1.0 / n as f64; n], 0.0);
    for (i, &x) in values.iter().enumerate() {
        let moves: Vec<f64> =
            tolls(advance(turns, i), n).iter().map(|toll| (-toll).exp()).collect();
        let (reach, all) = (moves.len() / 2, moves.iter().sum::<f64>());
        let ring = [&chances[n - reach..], &chances, &chances[..reach]].concat();
        for (offset, near) in ring.windows(moves.len()).enumerate() {
            let reached = near.iter().zip(&moves).map(|(a, b)| a * b).sum::<f64>() / all;
            let score = (x - value_at(shape, shifted(turns[i], offset, n))) / noise;
            let fits = if x.is_finite() { (-loss(score)).exp() / noise } else { 1.0 };
            chances[offset] = (reached + 1e-30) * fits;
        }
        let total: f64 = chances.iter().sum();
        chances.iter_mut().for_each(|chance| *chance /= total);
        cost -= total.ln();
    }
    cost
}

fn advance(turns: &[f64], i: usize) -> f64 {
    (turns[i] - turns[i.saturating_sub(1)]).abs()
}

/// The cost of each move among `offsets`, from the furthest back to the furthest on, while
/// `advance` cycles pass.
fn tolls(advance: f64, offsets: usize) -> Vec<f64> {
    let reach = ((MOST_HASTE * advance * offsets as f64) as usize).max(1).min(offsets / 2);
    let stiffness = 0.5 / (WANDER * advance.max(1e-9) * (offsets * offsets) as f64);
    (0..=2 * reach).map(|k| stiffness * (k.abs_diff(reach) as f64).powi(2)).collect()
}

/// The shape of the one cycle whose energy is the median: it has a beat, and no spike.
fn typical_cycle(turns: &[f64], values: &[f64], samples: usize) -> Vec<f64> {
    let energy = |cycle: &[f64]| cycle.iter().filter(|x| x.is_finite()).map(|x| x * x).sum::<f64>();
    let mut energies: Vec<(usize, f64)> =
        values.chunks_exact(samples).map(energy).enumerate().collect();
    energies.sort_by(|a, b| a.1.total_cmp(&b.1));
    let first = energies.get(energies.len() / 2).map_or(0, |cycle| cycle.0 * samples);
    let rows = first..values.len().min(first + samples);
    medians(&turns[rows.clone()], &values[rows], samples)
}

/// Viterbi's algorithm over the offsets.
fn path(turns: &[f64], values: &[f64], shape: &[f64], samples: usize, noise: f64) -> Vec<f64> {
    let mut beat = Beat::new(samples as f64);
    let mut phases = vec![0.0; turns.len()];
    for first in (0..turns.len()).step_by(PIECE) {
        let (rows, mut offset) = (first..turns.len().min(first + PIECE), 0);
        let mut sources = Vec::with_capacity(rows.len());
        for i in rows.clone() {
            sources.push(beat.pass(advance(turns, i)));
            offset = beat.see(shape, turns[i], values[i], noise);
        }
        for i in rows.rev() {
            phases[i] = shifted(turns[i], offset, beat.costs.len());
            offset = usize::from(sources[i - first][offset]);
        }
    }
    phases
}
