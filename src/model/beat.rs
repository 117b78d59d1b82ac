//! Beats that run early and late: the local phase, as the cheapest path through its offsets.

use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use super::noise::robust_scale;
use super::shape::{best_knots, denoised, medians_at, value_at};
use super::trellis;
use crate::stats::{bin_of, tamed};

/// The variance that the phase gains in one cycle: about 6% of a cycle, squared.
const WANDER: f64 = 0.0036;

/// The phase never runs faster or slower by more than this share, so it cannot skip a beat.
const MOST_HASTE: f64 = 0.3;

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

    /// The phase of a new row, and the height of a beat that has failed to come. A late beat is
    /// waited for; once a missed one explains the rows better, it is due at the row that shows that.
    pub(super) fn follow(
        &mut self,
        shape: &[f64],
        moment: Moment,
        x: f64,
        noise: f64,
    ) -> (f64, Option<f64>) {
        let n = self.costs.len();
        let (mut sources, heights) = (vec![0; n], heights_at(shape, moment.turns, n));
        pass(&mut self.costs, &mut sources, moment.advance);
        trellis::charge(&mut self.costs, &heights, x, noise);
        trellis::settle(&mut self.costs);
        let best = trellis::best(&self.costs);
        let lacks = |height: f64| (x - height).abs() > MISSED * noise && (x / height).abs() < 0.4;
        let owed = |(now, source): (f64, u8)| {
            let before = self.overdue[usize::from(source)];
            if lacks(now) && now.abs() > before.abs() { now } else { before }
        };
        self.overdue = heights.into_iter().zip(sources).map(owed).collect();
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

/// Lets `advance` cycles pass, and writes the offset that each one is best reached from.
fn pass(costs: &mut [f64], sources: &mut [u8], advance: f64) {
    let (n, before, moves) = (costs.len(), costs.to_vec(), Moves::new(advance, costs.len()));
    sources.iter_mut().enumerate().for_each(|(offset, source)| *source = offset as u8);
    for (ahead, toll) in moves.tolls().filter(|step| step.0 != 0) {
        trellis::relax(costs, sources, &before, n.wrapping_add_signed(ahead), toll);
    }
}

/// How far the phase may move among its offsets in a while, and at what cost.
#[derive(Clone, Copy)]
struct Moves {
    reach: isize,
    stiffness: f64,
}

impl Moves {
    /// While `advance` cycles pass.
    fn new(advance: f64, offsets: usize) -> Self {
        let reach = ((MOST_HASTE * advance * offsets as f64) as usize).max(1).min(offsets / 2);
        let stiffness = 0.5 / (WANDER * advance.max(1e-9) * (offsets * offsets) as f64);
        Self { reach: reach as isize, stiffness }
    }

    /// Each move with its cost, from the furthest back to the furthest on.
    fn tolls(self) -> impl Iterator<Item = (isize, f64)> {
        (-self.reach..self.reach + 1).map(move |by| (by, self.stiffness * (by as f64).powi(2)))
    }
}

/// The shape's value at each offset from a phase.
#[multiversion(targets("x86_64+avx2"))]
fn heights_at(shape: &[f64], turns: f64, offsets: usize) -> Vec<f64> {
    let mut heights = vec![0.0; offsets];
    for (offset, height) in heights.iter_mut().enumerate() {
        *height = shifted(turns, offset, offsets);
    }
    for height in &mut heights {
        *height = value_at(shape, *height);
    }
    heights
}

/// [`heights_at`] any phase, to the nearest of a few places between two offsets.
struct Heights {
    offsets: usize,
    /// For each of those places, twice round the cycle.
    tables: [Vec<f64>; Self::FINE],
}

impl Heights {
    const FINE: usize = 16;

    fn new(shape: &[f64], samples: usize) -> Self {
        let offsets = Beat::new(samples as f64).costs.len();
        let turns = |place: usize| place as f64 / (Self::FINE * offsets) as f64;
        let table = |place: usize| heights_at(shape, turns(place), offsets).repeat(2);
        Self { offsets, tables: std::array::from_fn(table) }
    }

    fn at(&self, turns: f64) -> &[f64] {
        let place = bin_of(turns, Self::FINE * self.offsets);
        &self.tables[place % Self::FINE][place / Self::FINE..][..self.offsets]
    }
}

#[inline(always)]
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
    let scale_of = |misses: &mut dyn Iterator<Item = f64>| robust_scale(misses).max(floor);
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
        shape = smoothed(&medians_at(&phases, values, knots), noise, (values.len() / knots) as f64);
        noise = scale_of(&mut values.iter().zip(&phases).map(|(x, &at)| x - value_at(&shape, at)));
        phases = path(turns, values, &shape, samples, 1.15 * noise);
    }
    Alignment {
        phases,
        knots: shape.len(),
        cost: cost(turns, values, &Heights::new(&shape, samples), 1.05 * noise),
    }
}

/// The forward algorithm. The best path alone would flatter the wandering, since it also bends
/// to the noise.
#[multiversion(targets("x86_64+avx2"))]
fn cost(turns: &[f64], values: &[f64], heights: &Heights, noise: f64) -> f64 {
    let (n, inverse) = (heights.offsets, 1.0 / noise);
    let (mut chances, mut ring, mut cost) = (vec![1.0; n], vec![0.0; 3 * n], 0.0);
    let mut total = n as f64;
    for (i, &x) in values.iter().enumerate() {
        ring.chunks_exact_mut(n).for_each(|lap| lap.copy_from_slice(&chances));
        chances.fill(0.0);
        let mut all = 0.0;
        for (by, toll) in Moves::new(advance(turns, i), n).tolls() {
            let share = (-toll).exp();
            for (chance, before) in chances.iter_mut().zip(&ring[n.wrapping_add_signed(by)..]) {
                *chance += share * before;
            }
            all += share;
        }
        let scale = 1.0 / (all * total);
        for (chance, height) in chances.iter_mut().zip(heights.at(turns[i])) {
            let fits =
                if x.is_finite() { likelihood((x - height) * inverse) * inverse } else { 1.0 };
            *chance = (*chance * scale + 1e-30) * fits;
        }
        total = chances.iter().sum();
        cost -= total.ln();
    }
    cost
}

/// The exponential of minus [`loss`](super::noise::loss), to five digits and with no call.
#[inline(always)]
fn likelihood(score: f64) -> f64 {
    let square = score * score;
    let t = if square < 9.0 { square } else { 9.0 } * (-1.0 / 64.0);
    let root = 1.0 + t * (1.0 + t * (0.5 + t * (1.0 / 6.0 + t * (1.0 / 24.0 + t * (1.0 / 120.0)))));
    root.powi(32) * if square > 9.0 { (9.0 / square).powi(3) } else { 1.0 }
}

fn advance(turns: &[f64], i: usize) -> f64 {
    (turns[i] - turns[i.saturating_sub(1)]).abs()
}

/// The shape of the one cycle whose energy is the median: it has a beat, and no spike.
fn typical_cycle(turns: &[f64], values: &[f64], samples: usize) -> Vec<f64> {
    let energy = |cycle: &[f64]| cycle.iter().filter(|x| x.is_finite()).map(|x| x * x).sum::<f64>();
    let mut energies: Vec<(usize, f64)> =
        values.chunks_exact(samples).map(energy).enumerate().collect();
    energies.sort_by(|a, b| a.1.total_cmp(&b.1));
    let first = energies.get(energies.len() / 2).map_or(0, |cycle| cycle.0 * samples);
    let rows = first..values.len().min(first + samples);
    medians_at(&turns[rows.clone()], &values[rows], samples)
}

/// Viterbi's algorithm over the offsets.
fn path(turns: &[f64], values: &[f64], shape: &[f64], samples: usize, noise: f64) -> Vec<f64> {
    let heights = Heights::new(shape, samples);
    let offsets = trellis::path(heights.offsets, turns.len(), |i, costs, sources| {
        pass(costs, sources, advance(turns, i));
        trellis::charge_roughly(costs, heights.at(turns[i]), values[i], noise);
        trellis::settle(costs);
    });
    turns
        .iter()
        .zip(offsets)
        .map(|(&at, offset)| shifted(at, offset.into(), heights.offsets))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::noise::loss;
    use crate::series::testing::{noise, wave};

    fn plain_cost(turns: &[f64], values: &[f64], shape: &[f64], n: usize, noise: f64) -> f64 {
        let (mut chances, mut cost) = (vec![1.0 / n as f64; n], 0.0);
        for (i, &x) in values.iter().enumerate() {
            let moves = || Moves::new(advance(turns, i), n).tolls();
            let all: f64 = moves().map(|step| (-step.1).exp()).sum();
            let next = |offset: usize| {
                let from = |by: isize| chances[(offset + n).wrapping_add_signed(by) % n];
                let reached: f64 = moves().map(|(by, toll)| from(by) * (-toll).exp() / all).sum();
                let score = (x - value_at(shape, shifted(turns[i], offset, n))) / noise;
                (reached + 1e-30) * if x.is_finite() { (-loss(score)).exp() / noise } else { 1.0 }
            };
            let next: Vec<f64> = (0..n).map(next).collect();
            let total: f64 = next.iter().sum();
            (chances, cost) =
                (next.iter().map(|chance| chance / total).collect(), cost - total.ln());
        }
        cost
    }

    #[test]
    fn the_forward_algorithm_matches_a_plain_one() {
        let shape: Vec<f64> = (0..30).map(|knot| wave(f64::from(knot), 30.0).powi(3)).collect();
        // With rows between the places of the table, the two differ by its rounding.
        for (length, tolerance) in [(16.0, 1e-3), (16.37, 0.5)] {
            let turns: Vec<f64> = (0..300).map(|i| f64::from(i + i / 100 * 7) / length).collect();
            let value = |(at, e): (&f64, f64)| wave(at + 0.1 * at.sin(), 1.0).powi(3) + 0.1 * e;
            let mut values: Vec<f64> = turns.iter().zip(noise(1, 300)).map(value).collect();
            (values[40], values[90]) = (f64::NAN, 1e9);
            let found = cost(&turns, &values, &Heights::new(&shape, 16), 0.1);
            assert!((found - plain_cost(&turns, &values, &shape, 64, 0.1)).abs() < tolerance);
        }
    }
}
