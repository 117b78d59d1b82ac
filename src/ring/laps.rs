//! The laps of a path round a ring.

use statrs::function::gamma::ln_gamma;

use super::frames::Frame;
use crate::stats::{mean_and_error, mean_and_variance, median};

/// Fewer laps are no cycle.
pub(crate) const FEWEST_LAPS: usize = 5;

/// A lap is measured if this share of its frames is known.
const LEAST_KNOWN: f64 = 0.6;

/// A lap holds a pause or a slip if it is this many median deviations from the median, on a scale of
/// logarithms. The factor that this comes to is kept within the next two.
const ODD_SPREADS: f64 = 6.0;
const LEAST_ODD: f64 = 1.4;
const MOST_ODD: f64 = 2.0;

/// Where the laps start, in frames.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Laps {
    pub starts: Vec<usize>,
    /// Whether the lap from each start to the next was seen whole.
    pub is_seen: Vec<bool>,
}

/// A ring's laps, and where its frames lie in the series.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cuts {
    pub laps: Laps,
    /// The samples in a frame.
    pub width: usize,
    /// The time of the first frame's first sample, and that from one sample to the next.
    pub start: f64,
    pub step: f64,
}

impl Laps {
    /// A lap starts where `path` enters or skips the state `gate`.
    pub(crate) fn new(frames: &[Frame], path: &[u8], states: usize, gate: usize) -> Self {
        let place = |t: usize| (usize::from(path[t]) + states - gate) % states;
        Self::between((1..path.len()).filter(|&t| place(t) < place(t - 1)).collect(), frames)
    }

    pub(super) fn between(starts: Vec<usize>, frames: &[Frame]) -> Self {
        let is_seen = |pair: &[usize]| {
            let lap = &frames[pair[0]..=pair[1]];
            let known = lap.iter().filter(|frame| frame.is_known()).count();
            known as f64 >= LEAST_KNOWN * lap.len() as f64 && !lap.iter().any(|f| f.is_first)
        };
        Self { is_seen: starts.windows(2).map(is_seen).collect(), starts }
    }

    /// The start and end of each lap that was seen whole.
    pub(crate) fn whole(&self) -> impl Iterator<Item = (usize, usize)> {
        let laps = self.starts.windows(2).zip(&self.is_seen);
        laps.filter(|lap| *lap.1).map(|(pair, _)| (pair[0], pair[1]))
    }

    pub(crate) fn lengths(&self) -> Vec<f64> {
        self.whole().map(|(start, end)| (end - start) as f64).collect()
    }

    /// The mean length of the laps that hold no pause, and half the width of its 95% interval.
    pub(crate) fn usual(&self) -> (f64, f64) {
        let mut lengths = self.lengths();
        let middle = median(&mut lengths);
        let spread = median(
            &mut lengths.iter().map(|length| (length / middle).ln().abs()).collect::<Vec<_>>(),
        );
        let odd = (ODD_SPREADS * spread).exp().clamp(LEAST_ODD, MOST_ODD);
        lengths.retain(|length| (middle / odd..middle * odd).contains(length));
        mean_and_error(&lengths)
    }

    /// The log odds that the laps have a typical length, against their being the sum of so many
    /// memoryless `waits`, as between states that switch at random.
    pub(crate) fn steadiness(&self, waits: f64) -> f64 {
        /// The shapes of the gamma laws that are tried: spreads from 58% down to 10%.
        const SHAPES: [f64; 8] = [3.0, 4.0, 6.0, 9.0, 14.0, 25.0, 50.0, 100.0];
        /// This share of the laps may hold a pause of any length.
        const PAUSED: f64 = 0.08;
        let mut lengths = self.lengths();
        let middle = median(&mut lengths);
        // Lengths are whole numbers of frames, so there are few distinct ones.
        lengths.sort_unstable_by(f64::total_cmp);
        let tally = |run: &[f64]| (run[0] / middle, (run[0] / middle).ln(), run.len() as f64);
        let tallies: Vec<_> = lengths.chunk_by(|a, b| a == b).map(tally).collect();
        let likelihood = |shape: f64, mean: f64, paused: f64| {
            let peak = shape * (shape / mean).ln() - ln_gamma(shape);
            let of_length = |&(x, ln_x, count): &(f64, f64, f64)| {
                let steady = (peak + (shape - 1.0) * ln_x - shape * x / mean).exp();
                let pause = if x > 1.0 { 1.0 / (x * x) } else { 0.0 };
                count * ((1.0 - paused) * steady + paused * pause + f64::MIN_POSITIVE).ln()
            };
            tallies.iter().map(of_length).sum::<f64>()
        };
        let means = || (16..=30).map(|twentieths| f64::from(twentieths) / 20.0);
        let laws = SHAPES.iter().flat_map(|&shape| means().map(move |mean| (shape, mean)));
        let best =
            laws.map(|(shape, mean)| likelihood(shape, mean, PAUSED)).fold(f64::MIN, f64::max);
        best - likelihood(waits, mean_and_variance(&lengths).0 / middle, 0.0)
    }
}

/// The standard deviation of cycles' `lengths` over their mean.
pub(crate) fn jitter(lengths: &[f64]) -> f64 {
    let ((mean, variance), count) = (mean_and_variance(lengths), lengths.len() as f64);
    if count < 2.0 { 0.0 } else { (variance * count / (count - 1.0)).sqrt() / mean }
}
