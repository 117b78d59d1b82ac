//! Rings: hidden Markov chains whose states come in a fixed order, at no fixed pace.
//!
//! A series is cut into `frames`, and a `chain` is `fit` to them by `training` for each length of
//! lap that the `screen` suggests. The best is tested against its `rivals`, and gives the `laps`.

mod beliefs;
mod chain;
mod fit;
mod frames;
mod laps;
mod rivals;
pub(crate) mod screen;
mod strands;
mod training;

use std::ops::RangeInclusive;

pub(crate) use chain::Chain;
pub(crate) use fit::seeded;
pub(crate) use frames::{Frame, Totals, excerpt, held, off_the_clock, thinned};
pub(crate) use laps::{Cuts, FEWEST_LAPS, Laps, jitter};
pub(crate) use training::Training;

use crate::stats::lanes::Lanes;
use fit::{Fit, frame_width};
use training::Order;

/// A shorter lap has too few samples to tell its states from noise.
pub(crate) const SHORTEST_LAP: f64 = 8.0;

/// The fewest samples that hold enough laps, with a broken one at each end.
pub(crate) const FEWEST_SAMPLES: usize = SHORTEST_LAP as usize * (FEWEST_LAPS + 1);

/// Each length of lap that is tried is this many times the last. A ring finds its own pace within that.
const SCALE_RATIO: f64 = 1.5;

/// A ring is trained on no more frames than this, which is about 150 laps.
pub(crate) const MOST_TRAINED: usize = 3000;

/// A ring that explains less of the variance than this is not tested.
const LEAST_EXPLAINED: f64 = 0.3;

/// The stages that a ring's states are grouped into, for the map.
const STAGES: usize = 4;

/// A series as it is cut up for laps of about one length.
pub(crate) struct Scale<'a> {
    totals: &'a Totals,
    width: usize,
    /// In samples.
    lap: f64,
    /// An excerpt of the frames. All would take too much memory, and are made again for the best scale.
    trained: Vec<Frame>,
}

impl<'a> Scale<'a> {
    /// The scales on each side of each of `laps`.
    pub(crate) fn around(totals: &'a Totals, laps: &[f64]) -> Vec<Self> {
        let is_near =
            |scale: &f64| laps.iter().any(|lap| (lap / scale).max(scale / lap) < SCALE_RATIO);
        std::iter::successors(Some(SHORTEST_LAP), |lap| Some(lap * SCALE_RATIO))
            .take_while(|lap| lap * FEWEST_LAPS as f64 <= totals.len() as f64)
            .filter(is_near)
            .filter_map(|lap| Self::new(totals, lap))
            .collect()
    }

    fn new(totals: &'a Totals, lap: f64) -> Option<Self> {
        let width = frame_width(lap);
        let frames = totals.frames(width, lap)?;
        let whole = 0..frames.len();
        let trained = excerpt(&frames, &thinned(&[whole], MOST_TRAINED));
        Some(Self { totals, width, lap, trained })
    }

    fn frame_count(&self) -> usize {
        self.totals.len() / self.width
    }
}

/// The ring that suits a series best.
pub(crate) struct Ring<'a> {
    scale: &'a Scale<'a>,
    fit: Fit<'a>,
    /// The share of the variance that it explains in all the frames.
    explained: f64,
    /// The state of each frame.
    path: Vec<u8>,
    pub laps: Laps,
}

impl<'a> Ring<'a> {
    /// The best of the rings at `scales` whose usual lap, in samples, is in `range`, and whose
    /// log-likelihood leads that of a plain regression by `least_lead`.
    pub(crate) fn best(
        scales: &'a [Scale<'a>],
        range: RangeInclusive<f64>,
        least_lead: f64,
    ) -> Option<Self> {
        let fitted = |scale: &'a Scale<'a>| {
            let fit = Fit::new(&scale.trained, scale.lap / scale.width as f64, least_lead)?;
            let is_fit = fit.explained >= LEAST_EXPLAINED
                && fit.laps.whole().count() >= FEWEST_LAPS
                && range.contains(&(fit.laps.usual().0 * scale.width as f64));
            is_fit.then_some((scale, fit))
        };
        // A finer scale has more frames to lead on, so the share explained must count too.
        let merit = |(scale, fit): &(&Scale, Fit<'_>)| {
            let untrained = scale.frame_count() as f64 / scale.trained.len() as f64;
            (fit.ring.likelihood - fit.flat.likelihood) * untrained * fit.explained.powi(2)
        };
        let fits = scales.iter().filter_map(fitted);
        let (scale, fit) = fits.max_by(|a, b| merit(a).total_cmp(&merit(b)))?;
        let (path, laps, explained) = if scale.frame_count() == scale.trained.len() {
            (fit.path.clone(), fit.laps.clone(), fit.explained)
        } else {
            let (frames, chain) = (scale.totals.frames(scale.width, scale.lap)?, &fit.ring.chain);
            let path = chain.path(&frames);
            let explained = fit::explained(&frames, &path, chain);
            let laps = Laps::new(&frames, &path, chain.states, fit.gate);
            (path, laps, explained)
        };
        (laps.whole().count() >= FEWEST_LAPS).then_some(Self { scale, fit, explained, path, laps })
    }

    /// The samples in a frame.
    pub(crate) fn width(&self) -> usize {
        self.scale.width
    }

    /// The mean length of the laps that hold no pause, in samples, and half the width of its 95% interval.
    pub(crate) fn usual_lap(&self) -> (f64, f64) {
        let ((length, error), width) = (self.laps.usual(), self.scale.width as f64);
        (length * width, error * width)
    }

    /// The laps, with times in samples.
    pub(crate) fn cuts(&self) -> Cuts {
        Cuts { laps: self.laps.clone(), width: self.scale.width, start: 0.0, step: 1.0 }
    }

    /// The chance that noise with no cycle gives so good a ring.
    pub(crate) fn p_value(&self) -> f64 {
        // What was trained on stands for the whole series only as far as the ring explains that too.
        self.fit.p_value(self.explained.min(self.fit.explained))
    }

    /// A state's place in the lap.
    fn place(&self, state: u8) -> usize {
        let states = self.fit.ring.chain.states;
        (usize::from(state) + states - self.fit.gate) % states
    }

    /// The phase at which each place in the lap begins, and then 1. Each has its mean share of the lap.
    fn edges(&self) -> Vec<f64> {
        let mut edges = vec![0.0; self.fit.ring.chain.states + 1];
        self.path
            .iter()
            .for_each(|&state| edges[self.place(state) + 1] += 1.0 / self.path.len() as f64);
        (1..edges.len()).for_each(|place| edges[place] += edges[place - 1]);
        edges
    }

    /// The phase at which each stage ends.
    pub(crate) fn stage_ends(&self) -> Vec<f64> {
        let edges = self.edges();
        (1..=STAGES).map(|stage| edges[(stage * (edges.len() - 1)).div_ceil(STAGES)]).collect()
    }

    /// How far through its lap each of `len` samples is.
    pub(crate) fn phases(&self, len: usize) -> Vec<f64> {
        let (edges, width, place) = (self.edges(), self.scale.width, |state| self.place(state));
        let stay = |run: &[u8]| {
            let (from, to, samples) =
                (edges[place(run[0])], edges[place(run[0]) + 1], run.len() * width);
            (0..samples)
                .map(move |sample| from + (to - from) * (sample as f64 + 0.5) / samples as f64)
        };
        let mut phases: Vec<f64> = self.path.chunk_by(|a, b| a == b).flat_map(stay).collect();
        phases.resize(len, phases[phases.len() - 1]);
        phases
    }

    /// The stages that the series passes through, with no stays, and `None` at a gap.
    ///
    /// A path round the ring would close by construction. So the moves are learned afresh, with
    /// every one allowed, and each frame is read as its likeliest stage.
    pub(crate) fn stages(&self) -> Vec<Option<u32>> {
        /// At first, this share of the moves that leave a state go anywhere at all.
        const ANYWHERE: f32 = 0.5;
        /// One learns the moves, and one reads by them. More would move the states off their stages,
        /// to stand for mere levels, which a lap with two peaks passes twice.
        const ROUNDS: usize = 2;
        let Fit { frames, ring, gate, .. } = &self.fit;
        let Chain { states, ref moves, .. } = ring.chain;
        let weight = |from: usize, to: usize| match from == to {
            true => moves[[from, to]],
            false => {
                let anywhere = (1.0 - moves[[from, from]]) / (states - 1) as f32;
                (1.0 - ANYWHERE) * moves[[from, to]] + ANYWHERE * anywhere
            }
        };
        let free = ring.reordered(Order::Free, weight).run(ROUNDS);
        let stage = |shares: &Lanes| {
            let mut stages = Lanes::default();
            (0..states).for_each(|s| stages.0[s * STAGES / states] += shares[(s + gate) % states]);
            stages.likeliest(STAGES) as u32
        };
        // One frame that is missing hides no stage, and the reading goes on through it.
        let is_read = |t: usize| {
            !frames[t].is_first && (frames[t].is_known() || t > 0 && frames[t - 1].is_known())
        };
        let mut stages: Vec<_> = (0..frames.len())
            .map(|t| is_read(t).then(|| stage(&strands::at(free.shares(), t))))
            .collect();
        stages.dedup();
        stages
    }
}
