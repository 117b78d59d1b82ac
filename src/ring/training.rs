//! Fitting a chain to frames, by the Baum-Welch algorithm.

use std::array::from_fn;

use multiversion::multiversion;
use ndarray::{Array1, Array2, Axis};

use super::beliefs::{Beliefs, RING_REACH, residuals};
use super::chain::{Chain, LEAST_CHANCE};
use super::frames::{Frame, REGRESSORS, TERMS};
use super::strands::{self, Across, Step, Table};
use crate::stats::lanes::{LANES, Lanes, by_lanes};
use crate::stats::matrix::rows;

/// No state's noise is under this share of the frames' spread.
pub(super) const LEAST_NOISE: f32 = 0.03;

/// Each state's noise is drawn towards that of all, as if by this many frames.
const SHRINKAGE: f32 = 8.0;

/// Each state is taken to have made these moves round the ring: a stay, a step and a skip.
const RING_PRIOR: [f32; RING_REACH] = [1.0, 1.0, 0.2];

/// The same for every move of a chain that allows them all.
const FREE_PRIOR: f32 = 0.1;

/// Keeps the equations of an empty state, or of frames that are all gaps, solvable.
const RIDGE: f64 = 1e-3;

/// The same for regressors that single precision cannot tell apart, as a share of their squares.
const ROUNDING: f64 = 1e-6;

/// Which moves a chain may learn.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    /// A stay, or one or two states on.
    Ring,
    /// Any, but each as often as its reverse, so that nothing circulates.
    Reversible,
    /// Any at all.
    Free,
}

/// A chain as far as it has been fitted.
pub(crate) struct Training {
    steps: Vec<Step>,
    order: Order,
    pub chain: Chain,
    beliefs: Beliefs,
    /// The log-likelihood of the last round's chain.
    pub likelihood: f64,
}

impl Training {
    /// Starts from a guess at each frame's state, and from `moves`, which give each move a weight.
    pub(super) fn new(
        frames: &[Frame],
        order: Order,
        states: usize,
        shares: impl Iterator<Item = Lanes>,
        moves: impl Fn(usize, usize) -> f32,
    ) -> Self {
        let steps = strands::steps(frames);
        let (chain, beliefs) = (untrained(states, moves), Beliefs::new(&steps, states, shares));
        Self { steps, order, chain, beliefs, likelihood: f64::NEG_INFINITY }
    }

    /// Starts from this one's states, with other moves.
    pub(super) fn reordered(&self, order: Order, moves: impl Fn(usize, usize) -> f32) -> Self {
        Self {
            steps: self.steps.clone(),
            order,
            chain: untrained(self.chain.states, moves),
            beliefs: self.beliefs.clone().trusting(&self.steps),
            likelihood: f64::NEG_INFINITY,
        }
    }

    /// A chain of one state: a plain regression.
    pub(crate) fn flat(frames: &[Frame]) -> Self {
        Self::new(frames, Order::Free, 1, std::iter::repeat(Lanes::all(1.0)), |_, _| 1.0).run(2)
    }

    /// The chance of each state at each frame, given them all.
    pub(super) fn shares(&self) -> &Table {
        &self.beliefs.shares
    }

    pub(crate) fn run(mut self, rounds: usize) -> Self {
        let (order, states) = (self.order, self.chain.states);
        let reach = if order == Order::Ring { RING_REACH } else { states };
        for _ in 0..rounds {
            regress(&mut self.chain, &self.steps, &self.beliefs.weights);
            size_noise(&mut self.chain, &self.steps, &self.beliefs);
            let counts;
            (self.likelihood, counts) = self.beliefs.update(&self.chain, &self.steps, reach);
            self.chain.moves = chances(states, |from, to| match order {
                Order::Ring => {
                    let prior = RING_PRIOR.get((to + states - from) % states);
                    prior.map_or(0.0, |prior| counts[[from, to]] + prior)
                }
                Order::Reversible => counts[[from, to]] + counts[[to, from]] + FREE_PRIOR,
                Order::Free => counts[[from, to]] + FREE_PRIOR,
            });
        }
        self
    }
}

fn untrained(states: usize, moves: impl Fn(usize, usize) -> f32) -> Chain {
    let precisions = Lanes::of(states, |_| 1.0);
    Chain { states, precisions, moves: chances(states, moves), ..Chain::default() }
}

/// The chances of moves that have these weights.
fn chances(states: usize, weight: impl Fn(usize, usize) -> f32) -> Array2<f32> {
    let mut moves = Array2::from_shape_fn((states, states), |(from, to)| weight(from, to));
    for mut row in moves.outer_iter_mut() {
        let total = row.sum();
        row /= total;
    }
    moves
}

/// Weighted least squares for the slopes and the levels.
fn regress(chain: &mut Chain, steps: &[Step], weights: &Table) {
    let trust = chain.precisions * chain.precisions;
    let (products, sums) = moments(steps, weights, &trust);
    // Taking out each state's means leaves equations in the slopes alone.
    let means = &sums / &(sums.column(TERMS - 1).insert_axis(Axis(1)).mapv(|count| count + RIDGE));
    let mut equations = Array2::from_shape_fn((REGRESSORS, REGRESSORS + 1), |(i, j)| {
        let between = (0..chain.states).map(|s| f64::from(trust[s]) * sums[[s, i]] * means[[s, j]]);
        products[[i, j]] - between.sum::<f64>()
    });
    for i in 0..REGRESSORS {
        let pivot = equations[[i, i]].max(0.0) + RIDGE + ROUNDING * products[[i, i]];
        let row: [f64; REGRESSORS + 1] = from_fn(|j| equations[[i, j]] / pivot);
        for (k, mut other) in equations.outer_iter_mut().enumerate() {
            let (kept, added) = if k == i { (0.0, 1.0) } else { (1.0, -other[i]) };
            row.iter().enumerate().for_each(|(j, term)| other[j] = kept * other[j] + added * term);
        }
    }
    let slopes: Array1<f64> =
        equations.column(REGRESSORS).iter().map(|slope| -slope).chain([1.0, 0.0]).collect();
    chain.slopes = from_fn(|i| slopes[i] as f32);
    chain.levels = Lanes::of(chain.states, |s| means.row(s).dot(&slopes) as f32);
}

/// The weighted products of each regressor with each term, and each state's weighted sums of the terms.
#[multiversion(targets("x86_64+avx2"))]
fn moments(steps: &[Step], weights: &Table, trust: &Lanes) -> (Array2<f64>, Array2<f64>) {
    let mut pooled = vec![Across::default(); steps.len()];
    for (pooled, row) in pooled.iter_mut().zip(rows(weights)) {
        *pooled = Across::mix(row, &trust.0);
    }
    let mut products = Array2::zeros((REGRESSORS, TERMS));
    for (i, row) in products.outer_iter_mut().enumerate() {
        let totals = weighted_sums(
            steps,
            #[inline(always)]
            |t| pooled[t] * steps[t].terms[i],
        );
        row.into_iter().zip(totals).for_each(|(cell, total)| *cell = total.total().into());
    }
    let mut sums = Array2::zeros((weights.ncols(), TERMS));
    for (row, weights) in sums.outer_iter_mut().zip(weights.columns()) {
        let totals = weighted_sums(
            steps,
            #[inline(always)]
            |t| weights[t],
        );
        row.into_iter().zip(totals).for_each(|(cell, total)| *cell = total.total().into());
    }
    (products, sums)
}

#[inline(always)]
fn weighted_sums(steps: &[Step], weight: impl Fn(usize) -> Across) -> [Across; TERMS] {
    let mut sums = [Across::default(); TERMS];
    for (t, step) in steps.iter().enumerate() {
        by_lanes();
        let weight = weight(t);
        for (sum, &term) in sums.iter_mut().zip(&step.terms) {
            *sum += weight * term;
        }
    }
    // Without the barrier, the compiler lays the lanes out for their totals and not for the loop.
    std::hint::black_box(sums)
}

#[multiversion(targets("x86_64+avx2"))]
fn size_noise(chain: &mut Chain, steps: &[Step], beliefs: &Beliefs) {
    let (mut squares, mut counts) = ([Across::default(); LANES], [Across::default(); LANES]);
    for ((step, shares), weights) in
        steps.iter().zip(rows(&beliefs.shares)).zip(rows(&beliefs.weights))
    {
        let residuals = residuals(chain, step);
        for (s, (&share, &weight)) in shares.iter().zip(weights).enumerate() {
            by_lanes();
            let misses = residuals - chain.levels[s];
            squares[s] += weight * misses * misses;
            counts[s] += share * step.presence();
        }
    }
    let [squares, counts] = [squares, counts].map(|of| Lanes::of(chain.states, |s| of[s].total()));
    let (counts, floor) = (counts + LEAST_CHANCE, LEAST_NOISE * LEAST_NOISE);
    let logs = Lanes::of(chain.states, |s| (squares[s] / counts[s] + floor).ln());
    let pooled = ((logs * counts).total() / counts.total()).exp();
    let variances = (squares + SHRINKAGE * pooled) / (counts + SHRINKAGE) + floor;
    chain.precisions = Lanes::of(chain.states, |s| variances[s].sqrt().recip());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ring::chain::tests::{example, miss};

    /// States and frames. Every length but 64 leaves the last strands short or empty.
    const SIZES: [(usize, usize); 4] = [(1, 5), (3, 41), (5, 64), (LANES, 203)];

    fn share(t: usize, state: usize) -> f32 {
        (1 + (3 * t + 5 * state) % 11) as f32 / 11.0
    }

    fn weight(frames: &[Frame], t: usize, state: usize) -> f32 {
        share(t + 1, 2 * state) * frames[t].presence()
    }

    fn beliefs(frames: &[Frame], steps: &[Step], states: usize) -> Beliefs {
        let mut beliefs =
            Beliefs::new(steps, states, (0..).map(|t| Lanes::of(states, |s| share(t, s))));
        let weights = (0..frames.len()).map(|t| Lanes::of(states, |s| weight(frames, t, s)));
        beliefs.weights = strands::table(steps.len(), states, weights);
        beliefs
    }

    #[test]
    fn moments_are_plain_sums_over_the_frames() {
        for (states, len) in SIZES {
            let (chain, frames) = example(states, len);
            let (steps, trust) = (strands::steps(&frames), chain.precisions);
            let (products, sums) =
                moments(&steps, &beliefs(&frames, &steps, states).weights, &trust);
            let total = |s: usize, term: &dyn Fn([f32; TERMS]) -> f32| -> f64 {
                (0..len).map(|t| f64::from(weight(&frames, t, s) * term(frames[t].terms))).sum()
            };
            let plain_sums = Array2::from_shape_fn((states, TERMS), |(s, j)| total(s, &|x| x[j]));
            let plain_products = Array2::from_shape_fn((REGRESSORS, TERMS), |(i, j)| {
                (0..states).map(|s| total(s, &|x| trust[s] * x[i] * x[j])).sum::<f64>()
            });
            for misses in [sums - plain_sums, products - plain_products] {
                assert!(misses.iter().all(|miss| miss.abs() < 1e-5 * len as f64), "{misses}");
            }
        }
    }

    #[test]
    fn the_noise_is_sized_by_plain_sums_over_the_frames() {
        let (floor, shrinkage) = (f64::from(LEAST_NOISE).powi(2), f64::from(SHRINKAGE));
        for (states, len) in SIZES {
            let (mut chain, frames) = example(states, len);
            let (mut squares, mut counts) =
                (Array1::<f64>::zeros(states), Array1::<f64>::zeros(states));
            for (t, frame) in frames.iter().enumerate().filter(|(_, frame)| frame.is_known()) {
                for s in 0..states {
                    squares[s] += f64::from(weight(&frames, t, s)) * miss(&chain, frame, s).powi(2);
                    counts[s] += f64::from(share(t, s));
                }
            }
            let pooled =
                ((&squares / &counts + floor).mapv(f64::ln).dot(&counts) / counts.sum()).exp();
            let variances = (squares + shrinkage * pooled) / (counts + shrinkage) + floor;
            let steps = strands::steps(&frames);
            size_noise(&mut chain, &steps, &beliefs(&frames, &steps, states));
            for (own, variance) in chain.precisions.0.into_iter().zip(variances) {
                assert!((f64::from(own) * variance.sqrt() - 1.0).abs() < 1e-5, "{states} states");
            }
        }
    }
}
