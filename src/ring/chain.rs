//! A hidden Markov chain over frames: their likelihood, and the states that they pass through.
//!
//! A frame is a regression on its past, plus its state's level, plus Student's noise of its state's size.

use multiversion::multiversion;
use ndarray::Array2;

use super::frames::{Frame, TERMS};
use crate::stats::lanes::{LANES, Lanes, Vector};
use crate::stats::vector::{combine, quick_ln};

/// The degrees of freedom of the noise, for which its density is a fourth power.
const DOF: f32 = 7.0;
/// The logarithm of that density's height at 0.
pub(super) const LN_PEAK: f32 = -0.954_534_2;

/// No state is less likely than this, so that a lost chain finds its way back, and no number is subnormal.
pub(super) const LEAST_CHANCE: f32 = 1e-9;

/// The chance of a move to any state, where a chain is scored on frames that it was not fitted to.
const JUMP: f32 = 1e-5;

#[derive(Clone, Default)]
pub(crate) struct Chain {
    pub states: usize,
    /// Their product with a frame's terms is what the regression leaves of it.
    pub(super) slopes: [f32; TERMS],
    pub(super) levels: Lanes,
    /// One over the size of the noise.
    pub(super) precisions: Lanes,
    /// The chance of each move, by the state that it leaves and the one that it enters.
    pub(super) moves: Array2<f32>,
}

/// From 1 for a standard score of 0, down to 0 far from it.
#[inline(always)]
fn nearness<const N: usize>(scores: Vector<N>) -> Vector<N> {
    Vector::all(DOF) / (scores * scores + DOF)
}

/// The noise's density at some standard scores, over its height at 0.
#[inline(always)]
pub(super) fn density<const N: usize>(scores: Vector<N>) -> Vector<N> {
    let nearness = nearness(scores);
    let squares = nearness * nearness;
    squares * squares + LEAST_CHANCE
}

/// What frames with these standard scores count for in a fit: less if they are outliers.
#[inline(always)]
pub(super) fn trust<const N: usize>(scores: Vector<N>) -> Vector<N> {
    nearness(scores) * ((DOF + 1.0) / DOF)
}

impl Chain {
    #[inline(always)]
    pub(super) fn residual(&self, frame: &Frame) -> f32 {
        let part =
            |i: usize| self.slopes[i] * frame.terms[i] + self.slopes[i + 4] * frame.terms[i + 4];
        (part(0) + part(2)) + (part(1) + part(3))
    }

    /// A frame's density in each state, but for a constant factor. `present` is 1 for each state.
    #[inline(always)]
    pub(super) fn densities(&self, frame: &Frame, present: Lanes) -> Lanes {
        if !frame.is_known() {
            return present;
        }
        density((self.levels - self.residual(frame)) * self.precisions) * self.precisions
    }

    pub(super) fn present(&self) -> Lanes {
        Lanes::of(self.states, |_| 1.0)
    }

    /// The chances of the moves out of each state.
    fn departures(&self) -> Vec<Lanes> {
        self.moves.outer_iter().map(|row| Lanes::of(self.states, |to| row[to])).collect()
    }

    /// Each frame's log density given those before it, where a lost chain may start afresh; 0 for a gap.
    pub(crate) fn ln_densities(&self, frames: &[Frame]) -> Vec<f32> {
        ln_densities(self, frames)
    }

    /// The likeliest state of each frame.
    pub(crate) fn path(&self, frames: &[Frame]) -> Vec<u8> {
        viterbi(self, frames)
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn ln_densities(chain: &Chain, frames: &[Frame]) -> Vec<f32> {
    let densities = if chain.states == 1 {
        let (level, precision) = (chain.levels[0], chain.precisions[0]);
        let misses = combine(frames, frames, |frame, _| level - chain.residual(&frame));
        combine(&misses, &misses, |miss, _| density(Vector([miss * precision]))[0] * precision)
    } else {
        forward(chain, frames)
    };
    let logs = combine(&densities, &densities, |density, _| quick_ln(density) + LN_PEAK);
    combine(&logs, frames, |log, frame| log * frame.presence())
}

/// The forward algorithm. Gives each frame's density, but for a constant factor.
#[inline(always)]
fn forward(chain: &Chain, frames: &[Frame]) -> Vec<f32> {
    let (present, moves) = (chain.present(), chain.departures());
    let even = present / chain.states as f32;
    // Scaling after the moves lets the division run beside them.
    let (mut joint, mut scale, mut densities) = (even, 1.0, vec![0.0; frames.len()]);
    for (frame, density) in frames.iter().zip(&mut densities) {
        let ahead = if frame.is_first { even } else { Lanes::mix(&moves, &joint.0) * scale };
        joint = (ahead + JUMP) * chain.densities(frame, present);
        *density = joint.total();
        scale = density.recip();
    }
    densities
}

#[multiversion(targets("x86_64+avx2"))]
fn viterbi(chain: &Chain, frames: &[Frame]) -> Vec<u8> {
    let (present, moves) = (chain.present(), chain.departures());
    let (mut chances, mut sources) = (present, Array2::zeros((frames.len(), LANES)));
    for (frame, mut sources) in frames.iter().zip(sources.outer_iter_mut()) {
        let (mut best, mut source) = (Lanes::default(), [0u32; LANES]);
        for (from, &moves) in moves.iter().enumerate() {
            let reached = if frame.is_first { present } else { moves } * chances[from];
            for (to, source) in source.iter_mut().enumerate() {
                *source = if reached[to] > best[to] { from as u32 } else { *source };
            }
            best = best.with(reached, |a, b| if b > a { b } else { a });
        }
        let joint = best * chain.densities(frame, present);
        chances = joint / joint.total() + LEAST_CHANCE * LEAST_CHANCE;
        let kept: &mut [u8] = sources.as_slice_mut().unwrap_or_default();
        kept.iter_mut().zip(source).for_each(|(kept, from)| *kept = from as u8);
    }
    let (mut state, mut path) = (chances.likeliest(chain.states) as u8, vec![0; frames.len()]);
    for (t, step) in path.iter_mut().enumerate().rev() {
        (*step, state) = (state, sources[[t, usize::from(state)]]);
    }
    path
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::series::testing::singles;

    /// A random chain with some moves barred, and random frames with a gap and a break.
    pub(in crate::ring) fn example(states: usize, len: usize) -> (Chain, Vec<Frame>) {
        let (draws, terms) = (singles(1, 3 * LANES), singles(2, len * TERMS));
        let weights =
            Array2::from_shape_vec((states, states), singles(3, states * states)).unwrap();
        let mut moves = weights.mapv(|weight| weight.max(0.0)) + Array2::<f32>::eye(states);
        for mut row in moves.outer_iter_mut() {
            let total = row.sum();
            row /= total;
        }
        let chain = Chain {
            states,
            slopes: std::array::from_fn(|i| 0.5 * draws[i]),
            levels: Lanes::of(states, |s| draws[LANES + s]),
            precisions: Lanes::of(states, |s| 1.0 + draws[2 * LANES + s].abs()),
            moves,
        };
        let frame = |(t, &(mut terms)): (usize, &[f32; TERMS])| {
            terms[TERMS - 1] = 1.0;
            let terms = if (11..14).contains(&t) { [0.0; TERMS] } else { terms };
            Frame { terms, height: 0.0, is_first: t % 10 == 7 }
        };
        (chain, terms.as_chunks().0.iter().enumerate().map(frame).collect())
    }

    /// How far what the regression leaves of a frame lies from a state's level.
    pub(in crate::ring) fn miss(chain: &Chain, frame: &Frame, state: usize) -> f64 {
        let parts =
            chain.slopes.iter().zip(frame.terms).map(|(slope, term)| f64::from(slope * term));
        parts.sum::<f64>() - f64::from(chain.levels[state])
    }

    /// Student's density with seven degrees of freedom; 1 in a gap.
    fn student(chain: &Chain, frame: &Frame, state: usize) -> f64 {
        let peak = 16.0 / (5.0 * std::f64::consts::PI * 7f64.sqrt());
        let precision = f64::from(chain.precisions[state]);
        let shape = (1.0 + (miss(chain, frame, state) * precision).powi(2) / 7.0).powi(-4);
        if frame.is_known() { peak * precision * (shape + f64::from(LEAST_CHANCE)) } else { 1.0 }
    }

    /// The chance of a move into a frame.
    fn chance(chain: &Chain, frame: &Frame, from: usize, to: usize) -> f64 {
        if frame.is_first { 1.0 / chain.states as f64 } else { chain.moves[[from, to]].into() }
    }

    #[test]
    fn densities_are_those_of_a_plain_forward_pass() {
        for (states, len) in [(1, 61), (2, 1), (5, 61), (LANES, 43)] {
            let (chain, frames) = example(states, len);
            let (logs, mut shares) =
                (chain.ln_densities(&frames), vec![1.0 / states as f64; states]);
            assert_eq!(logs.len(), len);
            for (frame, own) in frames.iter().zip(logs) {
                let joint = |to: usize| {
                    let ahead =
                        (0..states).map(|from| shares[from] * chance(&chain, frame, from, to));
                    (ahead.sum::<f64>() + f64::from(JUMP)) * student(&chain, frame, to)
                };
                let joint: Vec<f64> = (0..states).map(joint).collect();
                let total: f64 = joint.iter().sum();
                let plain = if frame.is_known() { total.ln() } else { 0.0 };
                assert!((f64::from(own) - plain).abs() < 1e-4, "{own} for {plain}");
                shares = joint.iter().map(|joint| joint / total).collect();
            }
        }
    }

    #[test]
    fn the_path_is_as_likely_as_the_best_of_a_plain_search() {
        for (states, len) in [(1, 20), (2, 1), (5, 61), (LANES, 43)] {
            let (chain, frames) = example(states, len);
            // Paths can tie in a gap, so it is their chances that are compared.
            let best = |is_allowed: &dyn Fn(usize, usize) -> bool| {
                let mut chances = vec![1.0; states];
                for (t, frame) in frames.iter().enumerate() {
                    let reach = |to: usize| {
                        let ways =
                            (0..states).map(|from| chances[from] * chance(&chain, frame, from, to));
                        ways.fold(0.0, f64::max)
                            * student(&chain, frame, to)
                            * f64::from(is_allowed(t, to))
                    };
                    chances = (0..states).map(reach).collect();
                }
                chances.into_iter().fold(0.0, f64::max)
            };
            let path = chain.path(&frames);
            let ratio = best(&|t, state| state == usize::from(path[t])) / best(&|_, _| true);
            assert!(path.len() == len && ratio > 0.9999, "{ratio} with {states} states");
        }
    }
}
