//! A ring for laps of about one length.

use std::array::from_fn;
use std::f32::consts::TAU;
use std::sync::OnceLock;

use super::chain::Chain;
use super::frames::Frame;
use super::laps::Laps;
use super::strands::Across;
use super::training::{Order, Training};
use crate::stats::lanes::{LANES, Lanes, by_lanes};
use crate::stats::matrix::rows;
use crate::stats::{Fold, vector};

/// A lap is cut into about this many frames.
pub(super) const FRAMES_IN_LAP: f64 = 20.0;

/// A ring has this many states for each frame of a lap, so that a lap can also run fast.
const STATES_PER_FRAME: f64 = 0.6;
const FEWEST_STATES: usize = 4;
pub(super) const USUAL_STATES: usize = 12;

/// The rounds of training for each seed, and then for the better.
const SEED_ROUNDS: usize = 3;
const LATER_ROUNDS: usize = 9;

/// A guess at a phase is one of this many places in the lap.
const PLACES: usize = 48;

/// After the first rounds, a ring is given up if it has under this share of the lead that it needs.
const EARLY_SHARE: f64 = 0.5;

/// A ring that is fitted to `frames`, with the regression that it must beat.
pub(super) struct Fit<'a> {
    pub frames: &'a [Frame],
    pub ring: Training,
    pub flat: Training,
    /// The ring's likeliest state at each frame.
    pub path: Vec<u8>,
    /// The state whose entry starts a lap.
    pub gate: usize,
    pub laps: Laps,
    /// The share of the heights' variance that the states explain.
    pub explained: f64,
}

/// The samples in a frame, for laps of this many.
pub(super) fn frame_width(lap: f64) -> usize {
    ((lap / FRAMES_IN_LAP).round() as usize).max(1)
}

impl<'a> Fit<'a> {
    /// `lap` is in frames. `None` unless the ring leads a plain regression by `least_lead`.
    pub(super) fn new(frames: &'a [Frame], lap: f64, least_lead: f64) -> Option<Self> {
        let flat = Training::flat(frames);
        let heights: Vec<f32> = frames.iter().map(|frame| frame.height).collect();
        let heights = vector::high_pass(&heights, 1.7 * lap);
        let seeds = [Some(angles(&heights, lap)), between_peaks(&heights, lap)];
        let start = |phases: Vec<f32>| seeded(frames, &phases, lap, USUAL_STATES).run(SEED_ROUNDS);
        let tried = seeds.into_iter().flatten().map(start);
        let leads = |ring: &Training, least: f64| ring.likelihood - flat.likelihood > least;
        let best = tried.max_by(|a, b| a.likelihood.total_cmp(&b.likelihood));
        let ring = best.filter(|ring| leads(ring, EARLY_SHARE * least_lead))?.run(LATER_ROUNDS);
        if !leads(&ring, least_lead) {
            return None;
        }
        let (path, gate) = (ring.chain.path(frames), gate(&ring));
        let laps = Laps::new(frames, &path, ring.chain.states, gate);
        let explained = explained(frames, &path, &ring.chain);
        Some(Self { frames, ring, flat, path, gate, laps, explained })
    }
}

/// A ring of at most `most_states`, begun from a guess at each frame's phase, in laps.
pub(crate) fn seeded(frames: &[Frame], phases: &[f32], lap: f64, most_states: usize) -> Training {
    /// At first, this share of the pairs of steps are taken in one frame.
    const SKIPPED: f32 = 0.15;
    let states = ((STATES_PER_FRAME * lap).round() as usize).clamp(FEWEST_STATES, most_states);
    let table = guesses(states);
    // Truncating and not flooring is quicker, and the offset keeps an early phase positive.
    let share = |phase: &f32| {
        let part = phase - *phase as i32 as f32 + 1.0;
        table[(part * PLACES as f32) as i32 as usize % PLACES]
    };
    let pace = (states as f64 / lap).min(0.9) as f32;
    let skip = SKIPPED * pace * pace;
    let moves = [1.0 - pace + skip, pace - 2.0 * skip, skip];
    let weight = |from, to| moves.get((to + states - from) % states).copied().unwrap_or(0.0);
    Training::new(frames, Order::Ring, states, phases.iter().map(share), weight)
}

/// The shares of so many `states` at each place in a lap.
fn guesses(states: usize) -> &'static [Lanes; PLACES] {
    /// A guess is spread over the states near it, by a von Mises law of this concentration for each state.
    const CONCENTRATION: f32 = 0.8;
    static TABLES: [OnceLock<[Lanes; PLACES]>; LANES + 1] = [const { OnceLock::new() }; LANES + 1];
    let spread = |place: usize| -> Lanes {
        let angle = |s: usize| {
            TAU * ((place as f32 + 0.5) / PLACES as f32 - (s as f32 + 0.5) / states as f32)
        };
        let near = |s: usize| (CONCENTRATION * states as f32 * (angle(s).cos() - 1.0)).exp();
        let shares = Lanes::of(states, near);
        shares / shares.total()
    };
    TABLES[states].get_or_init(|| from_fn(spread))
}

/// The moving mean over about `window` values.
fn smoothed(values: &[f32], window: f64) -> Vec<f32> {
    vector::combine(values, &vector::high_pass(values, window), |value, fast| value - fast)
}

/// The seed for a wave: the angle of its height and its slope.
fn angles(heights: &[f32], lap: f64) -> Vec<f32> {
    let wave = smoothed(&smoothed(heights, 0.3 * lap), 0.3 * lap);
    let angle = |t: usize| {
        let rise = (wave[(t + 1).min(wave.len() - 1)] - wave[t.saturating_sub(1)]) / 2.0;
        (-rise * lap as f32 / TAU).atan2(wave[t]) / TAU
    };
    (0..wave.len()).map(angle).collect()
}

/// The seed for pulses and edges: the share of the way from one great excursion to the next.
fn between_peaks(heights: &[f32], lap: f64) -> Option<Vec<f32>> {
    /// A peak is at least this many standard deviations high.
    const LOWEST: f32 = 0.7;
    let side = vector::sum_pairs(heights, heights, |h, _| h * h * h).signum();
    let lowest = LOWEST * (vector::dot(heights, heights) / heights.len() as f32).sqrt();
    let reach = (lap / 2.0) as usize;
    let is_peak = |&t: &usize| {
        let near = &heights[t.saturating_sub(reach)..heights.len().min(t + reach + 1)];
        side * heights[t] > lowest && near.iter().all(|other| side * other <= side * heights[t])
    };
    let peaks: Vec<usize> = (0..heights.len()).filter(is_peak).collect();
    let mut phases: Vec<f32> = (0..heights.len()).map(|t| t as f32).collect();
    let (&first, &last) = (peaks.first()?, peaks.last()?);
    phases[..first].iter_mut().for_each(|t| *t = (*t - first as f32) / lap as f32);
    phases[last..].iter_mut().for_each(|t| *t = (*t - last as f32) / lap as f32);
    for pair in peaks.windows(2) {
        let (from, length) = (pair[0] as f32, (pair[1] - pair[0]) as f32);
        phases[pair[0]..pair[1]].iter_mut().for_each(|t| *t = (*t - from) / length);
    }
    Some(phases)
}

/// The state whose entry the frames pin down best.
fn gate(ring: &Training) -> usize {
    let (states, mut doubts) = (ring.chain.states, [Across::default(); LANES]);
    let round = |state: usize| if state < states { state } else { state - states };
    for shares in rows(ring.shares()) {
        let mut past = Across::mix(&shares[..states / 2], &[1.0; LANES]);
        for (gate, doubt) in doubts[..states].iter_mut().enumerate() {
            by_lanes();
            let near = shares[round(gate + states - 1)] + shares[gate];
            *doubt += past * (Across::all(1.0) - past) * near;
            past += shares[round(gate + states / 2)] - shares[gate];
        }
    }
    Lanes::of(states, |gate| -doubts[gate].total()).likeliest(states)
}

/// The share of the heights' variance that the states of `path` explain.
pub(super) fn explained(frames: &[Frame], path: &[u8], chain: &Chain) -> f64 {
    let known = || frames.iter().zip(path).filter(|pair| pair.0.is_known());
    Fold::new(chain.states, known().map(|(frame, &s)| (s.into(), frame.height.into()))).explained()
}
