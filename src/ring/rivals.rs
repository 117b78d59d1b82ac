//! The null hypotheses: chains with no order, which a ring must beat.

use std::f64::consts::TAU;

use super::fit::Fit;
use super::frames::Frame;
use super::laps::Laps;
use super::strands::Across;
use super::training::{LEAST_NOISE, Order, Training};
use crate::stats::lanes::Lanes;
use crate::stats::{Fold, mean_and_variance, median, quantile};

/// A rival starts with this share of its frames in the same state as the frame before.
const STAYING: f32 = 0.8;

/// This share of the frames at each end lies beyond the evenly spaced levels that a rival starts from.
const OUTER: f64 = 0.02;

/// A ring's score is the least of three leads: its steadiness, its gain and its circulation. These
/// put the other two on the scale of the first, in simulated noise.
const USUAL_GAIN: f64 = 15.0;
const GAIN_PER_POINT: f64 = 2.0;
const USUAL_CIRCULATION: f64 = 3.0;

/// Laps that the states explain poorly may have been drawn to suit the ring. For each share of the
/// variance under the first number, each lap loses the second in steadiness.
const WELL_EXPLAINED: f64 = 0.75;
const DOUBT_OF_LAPS: f64 = 2.0;

/// Laps must be steadier than so many memoryless waits. Two levels can only alternate, so their
/// order is no evidence, and their laps must be steadier still.
const WAITS: f64 = 2.0;
const WAITS_ON_AND_OFF: f64 = 4.5;

/// Six levels can fit the uneven heights of a true ring better than it does, by this share of its
/// gain. With more, jobs of one length at random times pass for rings.
const LAG_BEHIND_STAGES: f64 = 0.2;

/// The score that noise beats once in a hundred, and the points that make it ten times as rare.
/// `docs/rings.md` says how they were measured, and `tests/detect/rings.rs` checks them.
const SCORE_AT_ONE_PERCENT: f64 = 1.6;
const POINTS_PER_DECADE: f64 = 4.0;

/// Above this p-value the remaining rivals are not fitted, and it is a lower bound.
const HOPELESS: f64 = 0.2;

impl Fit<'_> {
    /// The chance of so good a ring in noise, given the share that it `explained`.
    pub(super) fn p_value(&self, explained: f64) -> f64 {
        let doubt = DOUBT_OF_LAPS * (WELL_EXPLAINED - explained).max(0.0);
        let steadiness = self.steadiness() - doubt * self.laps.whole().count() as f64;
        let chance = |score: f64| {
            (0.01 * 0.1f64.powf((score - SCORE_AT_ONE_PERCENT) / POINTS_PER_DECADE)).min(1.0)
        };
        if chance(steadiness) > HOPELESS {
            return chance(steadiness);
        }
        let gain = self.gain();
        let score = steadiness.min((gain - USUAL_GAIN) / GAIN_PER_POINT);
        if chance(score) > HOPELESS {
            return chance(score);
        }
        if self.lead_over_stages() < -LAG_BEHIND_STAGES * gain {
            return 1.0;
        }
        chance(score.min(self.circulation() - USUAL_CIRCULATION))
    }

    /// The ring's lead in log-likelihood over a plain regression, and over three states in no order.
    pub(super) fn gain(&self) -> f64 {
        /// The middle state of three starts with the residuals within this many standard deviations.
        const CALM: f64 = 1.5;
        const ROUNDS: usize = 8;
        let residual = |frame: &Frame| f64::from(self.flat.chain.residual(frame));
        let known = self.frames.iter().filter(|frame| frame.is_known());
        let residuals: Vec<f64> = known.map(residual).collect();
        let (centre, variance) = mean_and_variance(&residuals);
        let spread = variance + f64::from(LEAST_NOISE * LEAST_NOISE);
        let gaussian = -0.5 * residuals.len() as f64 * ((TAU * spread).ln() + 1.0);
        let by_surprise = self.reversible(3, ROUNDS, |frame| {
            (residual(frame) - centre) / (2.0 * CALM * variance.sqrt()) + 1.5
        });
        let rivals = [self.flat.likelihood, gaussian, by_surprise, self.by_height(3, ROUNDS)];
        self.ring.likelihood - rivals.into_iter().fold(f64::MIN, f64::max)
    }

    /// Its lead over stages at six levels, in any order.
    fn lead_over_stages(&self) -> f64 {
        self.ring.likelihood - self.by_height(6, 15)
    }

    /// Its lead over its own states, with each move as likely as its reverse.
    fn circulation(&self) -> f64 {
        /// The share of the moves that are spread over all the states at first.
        const ANYWHERE: f32 = 0.02;
        /// The visits that every state is taken to have had, so that an empty one has moves too.
        const LEAST_VISITS: f32 = 1e-3;
        const ROUNDS: usize = 6;
        let (chain, shares) = (&self.ring.chain, self.ring.shares());
        let visits = Lanes::of(chain.states, |state| {
            shares.column(state).fold(Across::default(), |sum, &own| sum + own).total()
                + LEAST_VISITS
        });
        let flow = |from: usize, to: usize| visits[from] * chain.moves[[from, to]];
        let moves = |from: usize, to: usize| {
            flow(from, to) + flow(to, from) + ANYWHERE * visits[from] / chain.states as f32
        };
        self.ring.likelihood - self.ring.reordered(Order::Reversible, moves).run(ROUNDS).likelihood
    }

    /// The steadiness of the laps. A ring passes over the shortest teeth of a sawtooth, which makes
    /// random resets look steady, so the waits between all its drops must be steady too.
    fn steadiness(&self) -> f64 {
        /// A drop is this many times the median step.
        const SHARP: f64 = 5.0;
        /// A sawtooth has this many times as many sharp steps one way as the other.
        const ONE_SIDED: usize = 5;
        // A frame that holds a drop has part of it, so a step spans two.
        let step = |near: &[Frame]| match near.iter().all(Frame::is_known) {
            true => f64::from(near[2].height - near[0].height),
            false => f64::NAN,
        };
        let steps: Vec<f64> = self.frames.windows(3).map(step).collect();
        let mut known: Vec<f64> = steps.iter().copied().filter(|step| step.is_finite()).collect();
        let slope = median(&mut known);
        known.iter_mut().for_each(|step| *step = (*step - slope).abs());
        let least = SHARP * median(&mut known);
        let mut sides = [-1.0, 1.0].map(|side| {
            let is_sharp = |t: usize| side * (steps[t] - slope) > least;
            (1..steps.len()).filter(|&t| is_sharp(t) && !is_sharp(t - 1)).collect::<Vec<_>>()
        });
        sides.sort_by_key(Vec::len);
        let [few, drops] = sides;
        let waits = if self.is_on_and_off() { WAITS_ON_AND_OFF } else { WAITS };
        let own = self.laps.steadiness(waits);
        match drops.len() > self.laps.starts.len().max(ONE_SIDED * few.len()) {
            true => own.min(Laps::between(drops, self.frames).steadiness(WAITS)),
            false => own,
        }
    }

    /// Whether the series spends a fair share of its time at each of two levels, and little between them.
    fn is_on_and_off(&self) -> bool {
        /// A sine has 0.81 of its variance in its sign.
        const IN_THE_SIGN: f64 = 0.82;
        const FAIR_SHARE: f64 = 0.15;
        let heights = || {
            self.frames.iter().filter(|frame| frame.is_known()).map(|frame| f64::from(frame.height))
        };
        let mut all: Vec<f64> = heights().collect();
        let middle = quantile(&mut all, FAIR_SHARE).midpoint(quantile(&mut all, 1.0 - FAIR_SHARE));
        Fold::new(2, heights().map(|h| (usize::from(h > middle), h))).explained() > IN_THE_SIGN
    }

    fn by_height(&self, states: usize, rounds: usize) -> f64 {
        let mut heights: Vec<f64> = self.frames.iter().map(|frame| frame.height.into()).collect();
        let [low, high] = [OUTER, 1.0 - OUTER].map(|share| quantile(&mut heights, share));
        let place = |frame: &Frame| (f64::from(frame.height) - low) / (high - low) * states as f64;
        self.reversible(states, rounds, place)
    }

    /// The log-likelihood of a reversible chain, begun with each frame in the state at its `place`.
    fn reversible(&self, states: usize, rounds: usize, place: impl Fn(&Frame) -> f64) -> f64 {
        /// The share of each frame that every state starts with.
        const DOUBT: f32 = 0.003;
        let sure_of = |state: usize| Lanes::of(states, |s| if s == state { 1.0 } else { DOUBT });
        let guesses: Vec<Lanes> = (0..states).map(sure_of).collect();
        let share = |frame: &Frame| guesses[(place(frame) as usize).min(states - 1)];
        let moves =
            |from, to| if from == to { STAYING } else { (1.0 - STAYING) / (states - 1) as f32 };
        let shares = self.frames.iter().map(share);
        Training::new(self.frames, Order::Reversible, states, shares, moves).run(rounds).likelihood
    }
}
