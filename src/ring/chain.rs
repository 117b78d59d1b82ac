//! A hidden Markov chain over frames: their likelihood, and the states that they pass through.
//!
//! A frame is a regression on its past, plus its state's level, plus Student's noise of its state's size.

use multiversion::multiversion;

use super::frames::{Frame, TERMS};
use super::lanes::{LANES, Lanes};
use crate::stats::vector::{combine, quick_ln};

/// The degrees of freedom of the noise, for which its density is a fourth power.
const DOF: f32 = 7.0;
/// The logarithm of that density's height at 0.
const LN_PEAK: f32 = -0.954_534_2;

/// No state is less likely than this, so that a lost chain finds its way back, and no number is subnormal.
pub(super) const LEAST_CHANCE: f32 = 1e-9;

#[derive(Clone, Default)]
pub(crate) struct Chain {
    pub states: usize,
    /// Their product with a frame's terms is what the regression leaves of it.
    pub(super) slopes: [f32; TERMS],
    pub(super) levels: Lanes,
    /// One over the size of the noise.
    pub(super) precisions: Lanes,
    /// The chance of each move, by the state that it leaves.
    pub(super) moves: [Lanes; LANES],
}

/// What the forward algorithm knows after a frame.
pub(super) struct Step {
    /// The frame's density given those before it, but for a constant factor.
    pub density: f32,
    /// The chance of each state.
    pub chances: Lanes,
    /// Each state's density over the frame's.
    pub ratios: Lanes,
}

impl Chain {
    #[inline(always)]
    pub(super) fn residual(&self, frame: &Frame) -> f32 {
        let part =
            |i: usize| self.slopes[i] * frame.terms[i] + self.slopes[i + 4] * frame.terms[i + 4];
        (part(0) + part(2)) + (part(1) + part(3))
    }

    /// From 1 for a frame at a state's level, down to 0 far from it.
    #[inline(always)]
    fn nearness(&self, frame: &Frame) -> Lanes {
        let scores = (self.levels - self.residual(frame)) * self.precisions;
        Lanes::all(DOF) / (scores * scores + DOF)
    }

    /// What a frame counts for in each state's fit: less if it is an outlier, and nothing in a gap.
    #[inline(always)]
    pub(super) fn trust(&self, frame: &Frame) -> Lanes {
        self.nearness(frame) * (frame.presence() * (DOF + 1.0) / DOF)
    }

    /// A frame's density in each state, but for a constant factor. `present` is 1 for each state.
    #[inline(always)]
    fn densities(&self, frame: &Frame, present: Lanes) -> Lanes {
        if !frame.is_known() {
            return present;
        }
        let nearness = self.nearness(frame);
        let squares = nearness * nearness;
        (squares * squares + LEAST_CHANCE) * self.precisions
    }

    pub(super) fn present(&self) -> Lanes {
        Lanes::of(self.states, |_| 1.0)
    }

    /// The forward algorithm, in which a move to any state has at least the chance `jump`.
    #[inline(always)]
    pub(super) fn forward(&self, frames: &[Frame], jump: f32, mut see: impl FnMut(usize, Step)) {
        let (present, moves) = (self.present(), &self.moves[..self.states]);
        let even = present / self.states as f32;
        // Scaling after the moves lets the division run beside them.
        let (mut joint, mut scale) = (even, 1.0);
        for (t, frame) in frames.iter().enumerate() {
            let densities = self.densities(frame, present);
            let ahead = if frame.is_first { even } else { joint.mix(moves) * scale };
            joint = (ahead + jump) * densities;
            let density = joint.total();
            scale = density.recip();
            see(t, Step { density, chances: joint * scale, ratios: densities * scale });
        }
    }

    /// Each frame's log density given those before it, where a lost chain may start afresh.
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
    const JUMP: f32 = 1e-5;
    let mut all = vec![0.0; frames.len()];
    chain.forward(frames, JUMP, |t, step| all[t] = step.density);
    logarithms(&all, frames)
}

/// The frames' log densities, from the forward algorithm's `densities`; 0 for a gap.
#[inline(always)]
pub(super) fn logarithms(densities: &[f32], frames: &[Frame]) -> Vec<f32> {
    let logs = combine(densities, densities, |density, _| quick_ln(density) + LN_PEAK);
    combine(&logs, frames, |log, frame| log * frame.presence())
}

#[multiversion(targets("x86_64+avx2"))]
fn viterbi(chain: &Chain, frames: &[Frame]) -> Vec<u8> {
    let (present, mut sources) = (chain.present(), vec![[0u8; LANES]; frames.len()]);
    let mut chances = present;
    for (frame, sources) in frames.iter().zip(&mut sources) {
        let (mut best, mut source) = (Lanes::default(), [0u32; LANES]);
        for from in 0..chain.states {
            let reached = if frame.is_first { present } else { chain.moves[from] } * chances[from];
            for (to, source) in source.iter_mut().enumerate() {
                *source = if reached[to] > best[to] { from as u32 } else { *source };
            }
            best = best.with(reached, |a, b| if b > a { b } else { a });
        }
        let joint = best * chain.densities(frame, present);
        chances = joint / joint.total() + LEAST_CHANCE * LEAST_CHANCE;
        sources.iter_mut().zip(source).for_each(|(kept, from)| *kept = from as u8);
    }
    let (mut state, mut path) = (chances.likeliest(chain.states) as u8, vec![0; frames.len()]);
    for (step, sources) in path.iter_mut().zip(&sources).rev() {
        (*step, state) = (state, sources[usize::from(state)]);
    }
    path
}
