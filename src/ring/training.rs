//! Fitting a chain to frames, by the Baum-Welch algorithm.

use std::array::from_fn;

use multiversion::multiversion;

use super::chain::{Chain, LEAST_CHANCE, logarithms};
use super::frames::{Frame, REGRESSORS, TERMS};
use super::lanes::{LANES, Lanes};
use crate::stats::vector;

/// No state's noise is under this share of the frames' spread.
pub(super) const LEAST_NOISE: f32 = 0.03;

/// Each state's noise is drawn towards that of all, as if by this many frames.
const SHRINKAGE: f32 = 8.0;

/// Each state is taken to have made these moves round the ring: a stay, a step and a skip.
const RING_PRIOR: [f32; 3] = [1.0, 1.0, 0.2];

/// The same for every move of a chain that allows them all.
const FREE_PRIOR: f32 = 0.1;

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
#[derive(Clone)]
pub(crate) struct Training<'a> {
    frames: &'a [Frame],
    order: Order,
    pub chain: Chain,
    /// The chance of each state at each frame, given them all.
    pub(super) shares: Vec<Lanes>,
    /// The same, less for an outlier.
    weights: Vec<Lanes>,
    /// The log-likelihood of the last round's chain.
    pub likelihood: f64,
}

impl<'a> Training<'a> {
    /// Starts from a guess at each frame's state, and from `moves`, which give each move a weight.
    pub(super) fn new(
        frames: &'a [Frame],
        order: Order,
        states: usize,
        shares: Vec<Lanes>,
        moves: impl Fn(usize, usize) -> f32,
    ) -> Self {
        let mut chain = Chain { states, ..Chain::default() };
        chain.precisions = chain.present();
        set_moves(&mut chain, moves);
        let weight = |(share, frame): (&Lanes, &Frame)| *share * frame.presence();
        let weights = shares.iter().zip(frames).map(weight).collect();
        Self { frames, order, chain, shares, weights, likelihood: f64::NEG_INFINITY }
    }

    /// A chain of one state: a plain regression.
    pub(crate) fn flat(frames: &'a [Frame]) -> Self {
        let shares = vec![Lanes::of(1, |_| 1.0); frames.len()];
        Self::new(frames, Order::Free, 1, shares, |_, _| 1.0).run(2)
    }

    pub(crate) fn run(mut self, rounds: usize) -> Self {
        for _ in 0..rounds {
            regress(&mut self.chain, self.frames, &self.weights);
            size_noise(&mut self.chain, self.frames, &self.shares, &self.weights);
            let counts;
            (self.likelihood, counts) =
                smooth(&self.chain, self.frames, &mut self.shares, &mut self.weights);
            let (order, states) = (self.order, self.chain.states);
            set_moves(&mut self.chain, |from, to| match order {
                Order::Ring => {
                    let prior = RING_PRIOR.get((to + states - from) % states);
                    prior.map_or(0.0, |prior| counts[from][to] + prior)
                }
                Order::Reversible => counts[from][to] + counts[to][from] + FREE_PRIOR,
                Order::Free => counts[from][to] + FREE_PRIOR,
            });
        }
        self
    }
}

fn set_moves(chain: &mut Chain, weight: impl Fn(usize, usize) -> f32) {
    for from in 0..chain.states {
        let row = Lanes::of(chain.states, |to| weight(from, to));
        chain.moves[from] = row / row.total();
    }
}

/// Weighted least squares for the slopes and the levels.
#[multiversion(targets("x86_64+avx2"))]
fn regress(chain: &mut Chain, frames: &[Frame], weights: &[Lanes]) {
    /// Keeps the equations of an empty state, or of frames that are all gaps, solvable.
    const RIDGE: f64 = 1e-3;
    let trust = chain.precisions * chain.precisions;
    let (mut products, mut sums) = ([[0.0f32; TERMS]; TERMS], [Lanes::default(); TERMS]);
    for (Frame { terms, .. }, &weights) in frames.iter().zip(weights) {
        let weight = (weights * trust).total();
        for i in 0..TERMS {
            for j in 0..TERMS {
                products[i][j] += weight * terms[i] * terms[j];
            }
            sums[i] += weights * terms[i];
        }
    }
    // Taking out each state's means leaves equations in the slopes alone.
    let mean = |i: usize, s: usize| f64::from(sums[i][s]) / (f64::from(sums[TERMS - 1][s]) + RIDGE);
    let centred = |i: usize, j: usize| {
        let between = (0..chain.states).map(|s| f64::from(trust[s] * sums[i][s]) * mean(j, s));
        f64::from(products[i][j]) - between.sum::<f64>()
    };
    let mut rows: [[f64; REGRESSORS + 1]; REGRESSORS] = from_fn(|i| from_fn(|j| centred(i, j)));
    for i in 0..REGRESSORS {
        let pivot = rows[i][i].max(0.0) + RIDGE + 1e-6 * f64::from(products[i][i]);
        let row = rows[i].map(|term| term / pivot);
        rows =
            from_fn(|k| if k == i { row } else { from_fn(|j| rows[k][j] - rows[k][i] * row[j]) });
    }
    let slopes: [f64; REGRESSORS + 1] =
        from_fn(|i| rows.get(i).map_or(1.0, |row| -row[REGRESSORS]));
    chain.slopes = from_fn(|i| slopes.get(i).map_or(0.0, |&slope| slope as f32));
    let level = |s: usize| (0..slopes.len()).map(|i| slopes[i] * mean(i, s)).sum::<f64>() as f32;
    chain.levels = Lanes::of(chain.states, level);
}

#[multiversion(targets("x86_64+avx2"))]
fn size_noise(chain: &mut Chain, frames: &[Frame], shares: &[Lanes], weights: &[Lanes]) {
    let (mut squares, mut counts) = (Lanes::default(), Lanes::all(LEAST_CHANCE));
    for ((frame, &shares), &weights) in frames.iter().zip(shares).zip(weights) {
        let misses = chain.levels - chain.residual(frame);
        squares += weights * misses * misses;
        counts += shares * frame.presence();
    }
    let floor = LEAST_NOISE * LEAST_NOISE;
    let logs = Lanes::of(chain.states, |s| (squares[s] / counts[s] + floor).ln());
    let pooled = ((logs * counts).total() / counts.total()).exp();
    let variances = (squares + SHRINKAGE * pooled) / (counts + SHRINKAGE) + floor;
    chain.precisions = Lanes::of(chain.states, |s| variances[s].sqrt().recip());
}

/// The forward-backward algorithm. Gives the log-likelihood, and the expected count of each move.
#[multiversion(targets("x86_64+avx2"))]
fn smooth(
    chain: &Chain,
    frames: &[Frame],
    shares: &mut [Lanes],
    weights: &mut [Lanes],
) -> (f64, [Lanes; LANES]) {
    // On the way forward, the two tables hold the filter's chances and ratios.
    let mut densities = vec![0.0; frames.len()];
    chain.forward(
        frames,
        LEAST_CHANCE,
        #[inline(always)]
        |t, step| {
            densities[t] = step.density;
            (shares[t], weights[t]) = (step.chances + LEAST_CHANCE * 1e-4, step.ratios);
        },
    );
    let (states, present) = (chain.states, chain.present());
    let arrivals: [Lanes; LANES] = from_fn(|to| Lanes::of(states, |from| chain.moves[from][to]));
    let (mut later, mut counts) = (present, [Lanes::default(); LANES]);
    for (t, frame) in frames.iter().enumerate().rev() {
        let onward = later * weights[t];
        shares[t] = shares[t] * later;
        if frame.is_first || t == 0 {
            later = present;
            continue;
        }
        for (counts, chance) in counts[..states].iter_mut().zip(&shares[t - 1].0) {
            *counts += onward * *chance;
        }
        later = onward.mix(&arrivals[..states]) + LEAST_CHANCE * onward.total();
    }
    for ((weights, &shares), frame) in weights.iter_mut().zip(&*shares).zip(frames) {
        *weights = shares * chain.trust(frame);
    }
    (
        f64::from(vector::sum(&logarithms(&densities, frames))),
        from_fn(|from| counts[from] * chain.moves[from]),
    )
}
