//! Which state each frame is in, by the forward-backward algorithm on strands.
//!
//! A strand starts and ends with what its neighbours knew in the round before. A chain forgets
//! within a lap or so, and training takes many rounds, so that comes to the same as one pass.

use multiversion::multiversion;
use ndarray::Array2;

use super::chain::{Chain, LEAST_CHANCE, LN_PEAK, density, trust};
use super::strands::{self, Across, Step, Table};
use crate::stats::lanes::{LANES, Lanes, by_lanes};
use crate::stats::matrix::rows_mut;
use crate::stats::vector::quick_ln;

/// A ring's moves: a stay, a step and a skip.
pub(super) const RING_REACH: usize = 3;

/// No share is smaller, so that none of their products is subnormal.
const LEAST_SHARE: f32 = LEAST_CHANCE * 1e-4;

/// A number for each state, twice over, so that the states round a ring from any one are a slice.
type Twice = [Across; 2 * LANES];

#[derive(Clone)]
pub(super) struct Beliefs {
    /// The chance of each state at each frame, given them all.
    pub shares: Table,
    /// The same, less for an outlier, and nothing in a gap.
    pub weights: Table,
    /// For each state: its chance just before each strand, and the likelihood of all that comes after the strand.
    before: Vec<Across>,
    after: Vec<Across>,
}

impl Beliefs {
    /// From a guess at each frame's `shares`.
    pub(super) fn new(steps: &[Step], states: usize, shares: impl Iterator<Item = Lanes>) -> Self {
        let shares = strands::table(steps.len(), states, shares);
        let before = shares.row(steps.len() - 1).into_iter().copied().map(strands::handed_on);
        let (before, after) = (before.collect(), vec![Across::all(1.0); states]);
        Self { weights: Table::default((0, 0)), shares, before, after }.trusting(steps)
    }

    /// The same beliefs, in which no frame is an outlier.
    pub(super) fn trusting(mut self, steps: &[Step]) -> Self {
        self.weights = self.shares.clone();
        for (row, step) in rows_mut(&mut self.weights).zip(steps) {
            for weight in row {
                by_lanes();
                *weight = *weight * step.presence();
            }
        }
        self
    }

    /// Reads the frames by a chain whose moves go fewer than `reach` states on. Gives the
    /// log-likelihood, and the expected count of each move.
    pub(super) fn update(
        &mut self,
        chain: &Chain,
        steps: &[Step],
        reach: usize,
    ) -> (f64, Array2<f32>) {
        let (likelihood, counts) = both_ways(self, chain, steps, reach);
        let count = |(from, to): (usize, usize)| {
            let counted = counts.get([from, (to + chain.states - from) % chain.states]);
            counted.map_or(0.0, |count| count.total() * chain.moves[[from, to]])
        };
        (f64::from(likelihood.total()), Array2::from_shape_fn(chain.moves.dim(), count))
    }
}

/// What the regression leaves of each frame of a step.
#[inline(always)]
pub(super) fn residuals(chain: &Chain, step: &Step) -> Across {
    Across::mix(&step.terms, &chain.slopes)
}

#[multiversion(targets("x86_64+avx2"))]
fn both_ways(
    beliefs: &mut Beliefs,
    chain: &Chain,
    steps: &[Step],
    reach: usize,
) -> (Across, Table) {
    // A ring's loops unroll where their length is a constant.
    if reach == RING_REACH {
        (forward(beliefs, chain, steps, RING_REACH), backward(beliefs, chain, steps, RING_REACH))
    } else {
        (forward(beliefs, chain, steps, reach), backward(beliefs, chain, steps, reach))
    }
}

/// Leaves the filter's chances in `shares`, and each state's density over the frame's in `weights`.
/// Gives the log-likelihood of each strand.
#[inline(always)]
fn forward(beliefs: &mut Beliefs, chain: &Chain, steps: &[Step], reach: usize) -> Across {
    let (states, one) = (chain.states.min(LANES), Across::all(1.0));
    let first_source = |to: usize| to + states + 1 - reach;
    let arrival = |to| Lanes::of(reach, |k| chain.moves[[(first_source(to) + k) % states, to]]);
    let arrivals: Vec<Lanes> = (0..states).map(arrival).collect();
    let (mut last, mut likelihood) = (twice(&beliefs.before), Across::default());
    let tables = rows_mut(&mut beliefs.shares).zip(rows_mut(&mut beliefs.weights));
    for (step, (chances, ratios)) in steps.iter().zip(tables) {
        let (chances, ratios) = (&mut chances[..states], &mut ratios[..states]);
        let (residuals, presence) = (residuals(chain, step), step.presence());
        let afresh = (one - step.follows) * (1.0 / states as f32) + LEAST_CHANCE;
        let mut total = Across::default();
        for (s, arrivals) in arrivals[..states].iter().enumerate() {
            by_lanes();
            let ahead = Across::mix(&last[first_source(s)..][..reach], &arrivals.0);
            let own = density((residuals - chain.levels[s]) * chain.precisions[s]);
            let own = own * presence * chain.precisions[s] + (one - presence);
            let joint = (ahead * step.follows + afresh) * own;
            (chances[s], ratios[s]) = (joint, own);
            total += joint;
        }
        let scale = one / total;
        for s in 0..states {
            by_lanes();
            let chance = chances[s] * scale;
            (last[s], last[s + states]) = (chance, chance);
            (chances[s], ratios[s]) = (chance + LEAST_SHARE, ratios[s] * scale);
        }
        likelihood += total.with(presence, |total, known| (quick_ln(total) + LN_PEAK) * known);
    }
    beliefs.before = last[..states].iter().copied().map(strands::handed_on).collect();
    likelihood
}

/// Finishes what `forward` began. Gives the counts of the moves over their chances, by the state
/// that they leave and by how far they go.
#[inline(always)]
fn backward(beliefs: &mut Beliefs, chain: &Chain, steps: &[Step], reach: usize) -> Table {
    let (states, one) = (chain.states.min(LANES), Across::all(1.0));
    let departure = |from| Lanes::of(reach, |k| chain.moves[[from, (from + k) % states]]);
    let departures: Vec<Lanes> = (0..states).map(departure).collect();
    let (mut onward, mut all_onward) = at_the_ends(beliefs, &departures, reach);
    let (mut counts, mut later) = ([[Across::default(); LANES]; LANES], [one; LANES]);
    let tables = rows_mut(&mut beliefs.shares).zip(rows_mut(&mut beliefs.weights));
    for (step, (shares, weights)) in steps.iter().zip(tables).rev() {
        let (shares, weights) = (&mut shares[..states], &mut weights[..states]);
        let anyway = all_onward * step.leads * LEAST_CHANCE + (one - step.leads);
        for (s, departures) in departures[..states].iter().enumerate() {
            let (next, leaving) = (&onward[s..][..reach], shares[s] * step.leads);
            for (count, &next) in counts[s].iter_mut().zip(next) {
                by_lanes();
                *count += leaving * next;
            }
            later[s] = Across::mix(next, &departures.0) * step.leads + anyway;
        }
        let residuals = residuals(chain, step);
        all_onward = Across::default();
        for s in 0..states {
            by_lanes();
            let (own, share) = (later[s] * weights[s], shares[s] * later[s]);
            let trust = trust((residuals - chain.levels[s]) * chain.precisions[s]);
            (onward[s], onward[s + states]) = (own, own);
            (shares[s], weights[s]) = (share, share * trust * step.presence());
            all_onward += own;
        }
    }
    beliefs.after = onward[..states].iter().copied().map(strands::handed_back).collect();
    Table::from_shape_fn((states, reach), |(from, k)| counts[from][k])
}

/// The likelihoods after each strand, scaled so that its last shares add up to 1, and their sum.
fn at_the_ends(beliefs: &Beliefs, departures: &[Lanes], reach: usize) -> (Twice, Across) {
    let after = twice(&beliefs.after);
    let all = beliefs.after.iter().fold(Across::default(), |sum, &own| sum + own);
    let mut total = all * LEAST_CHANCE;
    for (s, &chance) in beliefs.shares.row(beliefs.shares.nrows() - 1).iter().enumerate() {
        total += chance * Across::mix(&after[s..][..reach], &departures[s].0);
    }
    (after.map(|own| own / total), all / total)
}

fn twice(numbers: &[Across]) -> Twice {
    let mut twice = [Across::default(); 2 * LANES];
    twice[..numbers.len()].copy_from_slice(numbers);
    twice.copy_within(..numbers.len(), numbers.len());
    twice
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, Axis};

    use super::*;
    use crate::ring::{Frame, Totals, excerpt, seeded};
    use crate::series::testing::{noise, wave};

    /// The textbook algorithm: the log-likelihood, each frame's shares, and the counts of the moves.
    fn plainly(chain: &Chain, frames: &[Frame]) -> (f64, Vec<Array1<f64>>, Array2<f64>) {
        let (states, moves) = (chain.states, chain.moves.mapv(f64::from));
        let even = Array2::from_elem((states, states), 1.0 / states as f64);
        let into = |t: usize| if frames[t].is_first { &even } else { &moves };
        let densities = |t: usize| {
            let own = chain.densities(&frames[t], chain.present());
            Array1::from_shape_fn(states, |s| f64::from(own[s]))
        };
        let (mut likelihood, mut shares) = (0.0, vec![even.row(0).to_owned()]);
        for t in 0..frames.len() {
            let ahead = (&shares[t].view().insert_axis(Axis(1)) * into(t)).sum_axis(Axis(0));
            let joint = (ahead + f64::from(LEAST_CHANCE)) * densities(t);
            likelihood += f64::from(frames[t].presence()) * (joint.sum().ln() + f64::from(LN_PEAK));
            shares.push(&joint / joint.sum());
        }
        shares.remove(0);
        let (mut later, mut counts) = (Array1::ones(states), Array2::zeros((states, states)));
        for t in (1..frames.len()).rev() {
            let onward = into(t) * &(densities(t) * &later);
            let pairs = &shares[t - 1].view().insert_axis(Axis(1)) * &onward;
            counts += &(&pairs * (f64::from(!frames[t].is_first) / pairs.sum()));
            shares[t - 1] = pairs.sum_axis(Axis(1)) / pairs.sum();
            later = onward.sum_axis(Axis(1)) / pairs.sum();
        }
        (likelihood, shares, counts)
    }

    #[test]
    fn strands_come_to_what_one_plain_pass_gives() {
        let value = |(i, noise): (usize, f64)| match i % 97 {
            40..46 => f64::NAN,
            _ => wave(i as f64, 19.0) + 0.6 * noise,
        };
        let values: Vec<f64> = noise(1, 400).into_iter().enumerate().map(value).collect();
        let whole = Totals::new(&values).frames(1, 19.0).unwrap();
        for (len, most_states) in [(41, 12), (200, 5), (333, 16)] {
            let frames = excerpt(&whole, &[0..len / 2, len / 2 + 9..len + 9]);
            let phases: Vec<f32> = (0..len).map(|t| t as f32 / 19.0).collect();
            let chain = seeded(&frames, &phases, 19.0, most_states).run(3).chain;
            let (likelihood, shares, counts) = plainly(&chain, &frames);
            let (steps, states) = (strands::steps(&frames), chain.states);
            for reach in [RING_REACH, states] {
                let mut beliefs = Beliefs::new(&steps, states, std::iter::repeat(chain.present()));
                let found = (0..20).map(|_| beliefs.update(&chain, &steps, reach)).last().unwrap();
                assert!((found.0 - likelihood).abs() < 0.02, "{} for {likelihood}", found.0);
                assert!((found.1.mapv(f64::from) - &counts).iter().all(|miss| miss.abs() < 0.02));
                for (t, plain) in shares.iter().enumerate() {
                    let own = strands::at(&beliefs.shares, t);
                    assert!((0..states).all(|s| (f64::from(own[s]) - plain[s]).abs() < 0.01));
                }
            }
        }
    }
}
