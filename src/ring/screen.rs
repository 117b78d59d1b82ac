//! A cheap test of whether a ring is worth fitting, and for which length of lap.
//!
//! At each doubling of scale, it marks where the series rises through a band. Those rises are
//! promising if they are regular, and if the series has one shape between them.

use multiversion::multiversion;

use super::frames::{heights, held};
use crate::series::Coverage;
use crate::stats::lanes::by_lanes;
use crate::stats::{median, vector};

/// The frames in the usual lap of one scale. It covers laps from under half to twice as many.
const LAP: usize = 16;

/// The band that a rise must cross, as shares of the way from the usual depth to the usual peak.
const BAND_FOOT: f32 = 0.25;
const BAND_TOP: f32 = 0.6;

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

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn rises_at(frames: &[f32], width: usize, fewest: usize) -> Option<Rises> {
    let heights = heights(frames, 3.0 * LAP as f64);
    let mut wave = heights.clone();
    let sums = heights.iter().zip(&heights[1..]).zip(heights.get(2..)?);
    for (mean, ((a, b), c)) in wave[1..].iter_mut().zip(sums) {
        *mean = (a + b + c) * (1.0 / 3.0);
    }
    // Pulses point up, whichever way they were drawn.
    if vector::sum_pairs(&wave, &wave, |h, _| h * h * h) < 0.0 {
        wave.iter_mut().for_each(|height| *height = -*height);
    }
    let (depth, peak) = (-usual_height(&wave, -1.0), usual_height(&wave, 1.0));
    let [low, high] = [BAND_FOOT, BAND_TOP].map(|share| depth + share * (peak - depth));
    let at = crossings(&wave, low, high);
    let mut lengths: Vec<f64> = at.windows(2).map(|pair| (pair[1] - pair[0]) as f64).collect();
    let middle = median(&mut lengths);
    if lengths.len() < fewest || !(LAP as f64 * 0.4..=2.0 * LAP as f64).contains(&middle) {
        return None;
    }
    let miss = |length: f64, _| vector::quick_ln((length / middle) as f32).abs().min(1.0);
    let irregularity = vector::mean(&vector::combine(&lengths, &lengths, miss));
    Some(Rises {
        order: f64::from(explained(&heights, &at) - irregularity),
        at: at.into_iter().map(|t| (t * width) as f64).collect(),
        lap: middle * width as f64,
    })
}

/// The mean of the heights on one `side` of zero, each weighted by itself.
#[inline(always)]
fn usual_height(wave: &[f32], side: f32) -> f32 {
    let on_side = |height: f32| if side * height > 0.0 { side * height } else { 0.0 };
    vector::sum_pairs(wave, wave, |h, _| on_side(h) * on_side(h))
        / vector::sum_pairs(wave, wave, |h, _| on_side(h))
}

/// Where the wave goes over `high`, having been under `low` since it last did.
#[inline(always)]
fn crossings(wave: &[f32], low: f32, high: f32) -> Vec<usize> {
    const BITS: usize = u32::BITS as usize;
    let (blocks, rest) = wave.as_chunks::<BITS>();
    let mut last = [low; BITS];
    last[..rest.len()].copy_from_slice(rest);
    let (mut at, mut is_high) = (Vec::with_capacity(wave.len() / 4), 1);
    for (block, heights) in blocks.iter().chain([&last]).enumerate() {
        let (mut over, mut held) = (0u32, 0u32);
        for (bit, &height) in heights.iter().enumerate() {
            over |= u32::from(height > high) << bit;
            held |= u32::from(height >= low) << bit;
        }
        // Being high passes along the bits that are held, just as a carry does in a sum.
        let sum = u64::from(over) + u64::from(held) + is_high;
        let mut rises = over & !(sum as u32 ^ over ^ held);
        is_high = sum >> BITS;
        while rises != 0 {
            at.push(BITS * block + rises.trailing_zeros() as usize);
            rises &= rises - 1;
        }
    }
    at
}

/// The share of the variance that one shape explains, if it is stretched from each rise to the next.
#[inline(always)]
fn explained(heights: &[f32], at: &[usize]) -> f32 {
    let totals = vector::running_totals(heights);
    // The sums and the counts of the heights before each part, over all the laps.
    let (mut sums, mut counts) = ([0.0; PARTS + 1], [0; PARTS + 1]);
    for pair in at.windows(2) {
        let lap = &totals[pair[0]..=pair[1]];
        let starts = STARTS.get(lap.len() - 1).copied().unwrap_or_else(|| starts(lap.len() - 1));
        by_lanes();
        for part in 0..=PARTS {
            sums[part] += lap[starts[part]];
            counts[part] += starts[part];
        }
    }
    let square = |part: usize| {
        (sums[part + 1] - sums[part]).powi(2) / (counts[part + 1] - counts[part]).max(1) as f64
    };
    let all = &heights[at[0]..at[at.len() - 1]];
    (0..PARTS).map(square).sum::<f64>() as f32 / vector::dot(all, all)
}

/// Where each part of a lap of this `length` starts, and where the last one ends.
const fn starts(length: usize) -> [usize; PARTS + 1] {
    let (mut starts, mut part) = ([0; PARTS + 1], 0);
    while part <= PARTS {
        starts[part] = (part * length).div_ceil(PARTS);
        part += 1;
    }
    starts
}

/// The same for the lengths that most laps have.
static STARTS: [[usize; PARTS + 1]; 4 * LAP] = {
    let (mut table, mut length) = ([[0; PARTS + 1]; 4 * LAP], 0);
    while length < table.len() {
        table[length] = starts(length);
        length += 1;
    }
    table
};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::singles;
    use crate::stats::Fold;

    #[test]
    fn crossings_and_their_shape_are_those_of_a_plain_walk() {
        for len in [31, 64, 1001] {
            let wave = singles(1, len);
            let mut is_high = true;
            let rises = |&t: &usize| {
                let was_high = is_high;
                is_high = wave[t] > 0.7 || is_high && wave[t] >= -0.8;
                is_high && !was_high
            };
            let at: Vec<usize> = (0..len).filter(rises).collect();
            assert_eq!(crossings(&wave, -0.8, 0.7), at);

            let parts = at.windows(2).flat_map(|pair| {
                (pair[0]..pair[1]).map(|t| (t - pair[0]) * PARTS / (pair[1] - pair[0]))
            });
            let marks = || parts.clone().zip(wave[at[0]..].iter().map(|&h| f64::from(h)));
            let fold = Fold::new(PARTS, marks());
            let plain = marks().map(|(part, _)| fold.mean(part).powi(2)).sum::<f64>()
                / marks().map(|(_, height)| height * height).sum::<f64>();
            assert!((f64::from(explained(&wave, &at)) - plain).abs() < 1e-5);
        }
    }

    #[test]
    fn the_rises_of_pulses_up_or_down_are_those_of_plain_steps() {
        let starts: Vec<usize> = (0..30).map(|lap| 9 + 16 * lap + lap * lap % 5).collect();
        let is_on = |t: usize| starts.iter().any(|&start| (start..start + 4).contains(&t));
        let pulse = |(t, y): (usize, f32)| f32::from(is_on(t)) + 0.1 * y;
        let pulses: Vec<f32> = singles(1, 495).into_iter().enumerate().map(pulse).collect();

        let heights = heights(&pulses, 48.0);
        let smooth = |t: usize| match t {
            0 | 494 => heights[t],
            _ => heights[t - 1..=t + 1].iter().sum::<f32>() / 3.0,
        };
        let wave: Vec<f32> = (0..495).map(smooth).collect();
        let [depth, peak] = [-1.0, 1.0].map(|sign: f32| {
            let side = || wave.iter().filter(|&&height| sign * height > 0.0);
            side().map(|height| height * height).sum::<f32>() / side().sum::<f32>()
        });
        let level = |share: f32| depth + share * (peak - depth);
        let at = crossings(&wave, level(BAND_FOOT), level(BAND_TOP));
        assert!(at.len() == 30 && at.iter().zip(&starts).all(|(a, b)| a.abs_diff(*b) <= 1));
        let mut laps: Vec<f64> = at.windows(2).map(|pair| (pair[1] - pair[0]) as f64).collect();
        let usual = median(&mut laps);
        let irregularity = laps.iter().map(|lap| (lap / usual).ln().abs()).sum::<f64>() / 29.0;
        let order = f64::from(explained(&heights, &at)) - irregularity;

        for sign in [1.0, -1.0] {
            let frames: Vec<f32> = pulses.iter().map(|value| sign * value).collect();
            let rises = rises_at(&frames, 4, 29).unwrap();
            assert_eq!(rises.at, at.iter().map(|&t| 4.0 * t as f64).collect::<Vec<_>>());
            assert_eq!(rises.lap, 4.0 * usual);
            assert!((rises.order - order).abs() < 1e-4, "{} and {order}", rises.order);
            assert!(rises_at(&frames, 4, 30).is_none());
        }
    }
}
