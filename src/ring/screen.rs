//! A cheap test of whether a ring is worth fitting, and for which length of lap.
//!
//! At each doubling of scale, it marks where the series rises through a band. Those rises are
//! promising if they are regular, and if the series has one shape between them.

use super::frames::{heights, wild_bounds};
use crate::series::Coverage;
use crate::stats::{median, vector};

/// The frames in the usual lap of one scale. It covers laps from under half to twice as many.
const LAP: usize = 16;

/// The band that a rise must cross, as shares of the way from the usual depth to the usual peak.
const BAND: (f32, f32) = (0.25, 0.6);

/// Between two rises, the shape has this many parts.
const PARTS: usize = 10;

/// Steps with this kurtosis, which is 3 for Gaussian noise, hold edges.
const LEAST_KURTOSIS: f32 = 5.0;

/// The laps that one scale sees.
pub(crate) struct Rises {
    /// Where each starts, in samples.
    pub at: Vec<f64>,
    /// Their median length.
    pub lap: f64,
    /// The share of the variance that their shape explains, less how irregular they are.
    pub order: f64,
}

impl Rises {
    /// How far they are from chance.
    pub(crate) fn promise(&self) -> f64 {
        self.order * ((self.at.len() - 1) as f64).sqrt()
    }
}

/// `values` with straight lines across their gaps, on a scale that single precision holds.
pub(crate) fn bridged(values: &[f64], coverage: &Coverage) -> Vec<f32> {
    let ranges = coverage.runs.iter().map(|run| vector::range(&values[run.clone()]));
    let (low, high) = ranges.fold((f64::MAX, f64::MIN), |a, b| (a.0.min(b.0), a.1.max(b.1)));
    // Halved, so that a range of the largest floats does not overflow.
    let scale = 1.0 / (high / 2.0 - low / 2.0).max(f64::MIN_POSITIVE);
    let mut scaled = vector::combine(values, values, |value, _| {
        ((value / 2.0 - values[0] / 2.0) * scale) as f32
    });
    coverage.bridge(&mut scaled);
    scaled
}

/// `values` with any wild ones held back.
pub(crate) fn held(values: &[f32]) -> Vec<f32> {
    let (low, high) = wild_bounds(values.iter().map(|&value| value.into()).collect());
    values.iter().map(|value| value.clamp(low as f32, high as f32)).collect()
}

/// The laps at each scale that has `fewest` or more, the most promising first, and whether the
/// series has edges. `values` have no gaps.
pub(crate) fn rises(values: &[f32], fewest: usize) -> (Vec<Rises>, bool) {
    let steps = |values: &[f32]| vector::combine(values, &values[1..], |a, b| (b - a).abs());
    let is_edged = has_edges(&steps(values));
    let mut found = if is_edged {
        let held = held(values);
        // Block means dilute a narrow beat, and its sharp edges show it better.
        [steps(&held), held].iter().flat_map(|values| at_each_scale(values, fewest)).collect()
    } else {
        at_each_scale(values, fewest)
    };
    found.sort_by(|a, b| b.promise().total_cmp(&a.promise()));
    (found, is_edged)
}

/// Whether the waits between some run of the ascending `times` are too alike for chance.
pub(crate) fn has_steady_run(times: &[f64]) -> bool {
    /// The longest wait of a run is at most this many times its shortest.
    const ALIKE: f64 = 1.35;
    /// A run has this many waits, and one more for each doubling of their number beyond this.
    const RUN: (usize, usize) = (9, 16);
    let waits: Vec<f64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let is_steady = |run: &[f64]| {
        let widen = |(low, high): (f64, f64), &wait: &f64| {
            Some((low.min(wait), high.max(wait))).filter(|(low, high)| *high < ALIKE * low)
        };
        run.iter().try_fold((f64::MAX, 0.0), widen).is_some()
    };
    waits.windows(RUN.0 + (waits.len() / RUN.1).max(1).ilog2() as usize).any(is_steady)
}

/// Whether some of these steps or residuals are far larger than Gaussian noise would have.
pub(crate) fn has_edges(steps: &[f32]) -> bool {
    vector::effective_count(steps) * LEAST_KURTOSIS < steps.len() as f32
}

fn at_each_scale(values: &[f32], fewest: usize) -> Vec<Rises> {
    let mut found = Vec::new();
    let (mut frames, mut width) = (values.to_vec(), 1);
    while frames.len() >= fewest * LAP / 2 {
        found.extend(rises_at(&frames, width, fewest));
        let pairs = frames.as_chunks::<2>().0;
        (frames, width) = (vector::combine(pairs, pairs, |[a, b], _| a + b), 2 * width);
    }
    found
}

fn rises_at(frames: &[f32], width: usize, fewest: usize) -> Option<Rises> {
    let heights = heights(frames, 3.0 * LAP as f64);
    let mut wave = heights.clone();
    let sums = heights.iter().zip(&heights[1..]).zip(heights.get(2..)?);
    wave[1..]
        .iter_mut()
        .zip(sums)
        .for_each(|(mean, ((a, b), c))| *mean = (a + b + c) * (1.0 / 3.0));
    // Pulses point up, whichever way they were drawn.
    let side = vector::sum_pairs(&wave, &wave, |h, _| h * h * h).signum();
    let usual = |side: f32| {
        let moment = |term: fn(f32) -> f32| {
            vector::sum_pairs(&wave, &wave, |h, _| term((side * h).max(0.0)))
        };
        moment(|h| h * h) / moment(|h| h)
    };
    let (depth, peak) = (-usual(-side), usual(side));
    let [low, high] = [BAND.0, BAND.1].map(|share| depth + share * (peak - depth));
    let (mut at, mut count, mut is_high) = (vec![0; wave.len() / 2 + 2], 0, true);
    for (t, height) in wave.iter().map(|height| side * height).enumerate() {
        // No branch, since noise would make it a coin toss.
        at[count] = t;
        count += usize::from(!is_high & (height > high));
        is_high = (height > high) | (is_high & (height >= low));
    }
    at.truncate(count);
    let mut lengths: Vec<f64> = at.windows(2).map(|pair| (pair[1] - pair[0]) as f64).collect();
    let middle = median(&mut lengths);
    if lengths.len() < fewest || !(LAP as f64 * 0.4..=2.0 * LAP as f64).contains(&middle) {
        return None;
    }
    let miss = |length: &f64| f64::from(vector::quick_ln((length / middle) as f32).abs().min(1.0));
    let irregularity = lengths.iter().map(miss).sum::<f64>() / lengths.len() as f64;
    Some(Rises {
        order: f64::from(explained(&heights, &at)) - irregularity,
        at: at.into_iter().map(|t| (t * width) as f64).collect(),
        lap: middle * width as f64,
    })
}

/// The share of the variance that one shape explains, if it is stretched from each rise to the next.
fn explained(heights: &[f32], at: &[usize]) -> f32 {
    let mut parts = [(0.0f32, f32::MIN_POSITIVE); PARTS];
    for pair in at.windows(2) {
        let pace = PARTS as f32 / (pair[1] - pair[0]) as f32;
        for (t, height) in heights[pair[0]..pair[1]].iter().enumerate() {
            let part = &mut parts[((t as f32 * pace) as usize).min(PARTS - 1)];
            *part = (part.0 + height, part.1 + 1.0);
        }
    }
    let all = &heights[at[0]..at[at.len() - 1]];
    parts.iter().map(|(sum, count)| sum * sum / count).sum::<f32>() / vector::dot(all, all)
}
