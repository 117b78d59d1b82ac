//! Picks out the pulses of a spiky series, and asks whether they come more evenly than by chance.
//!
//! A few sharp beats that wander leave little trace in the spectrum, yet their timing is plain.

use std::hint::select_unpredictable;

use crate::stats::lanes::LANES;
use crate::stats::quantile;
use crate::stats::tails::binomial_surprisal;
use crate::stats::vector;

/// Intervals within this share of the median, or of the one before, count as regular.
const TOLERANCE: f64 = 0.12;
/// The chance of that for random arrivals, which is at most 2·`TOLERANCE`/e, with room for a dead time.
const CHANCE: f64 = 0.13;
/// Gaussian noise has a kurtosis of 3.
const LEAST_KURTOSIS: f32 = 5.5;
/// Pulses must be this many widths apart, since picking peaks itself keeps them one width apart.
const LEAST_SPACING: f64 = 2.5;
/// The trials for each width: two signs, and two tests of regularity, with room for picking the peaks.
const WIDTH_TRIALS: f64 = 6.0;

/// The median interval of the most regular train of pulses, and its surprisal.
pub(crate) fn regular_pulses(values: &[f32]) -> Option<(f64, f64)> {
    let widths = || {
        std::iter::successors(Some(6), |width| Some(width * 3))
            .take_while(|width| width * 20 <= values.len())
    };
    let ln_trials = (WIDTH_TRIALS * widths().count() as f64).ln();
    let totals = vector::running_totals(values);
    let trains = widths().filter_map(|width| regularity(&pulses(values, &totals, width)?, width));
    trains
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map(|(period, surprisal)| (period, surprisal - ln_trials))
}

/// The positions of the pulses that are narrower than `width`, if the series is spiky at that scale.
fn pulses(values: &[f32], totals: &[f64], width: usize) -> Option<Vec<usize>> {
    let [fast, fastest] =
        [width, width / 6].map(|window| vector::less_moving_mean(values, totals, window as f64));
    let mut band = vector::combine(&fast, &fastest, |fast, fastest| fast - fastest);
    if vector::effective_count(&band) * LEAST_KURTOSIS > band.len() as f32 {
        return None;
    }
    if vector::sum_pairs(&band, &band, |value, _| value * value * value) < 0.0 {
        band.iter_mut().for_each(|value| *value = -*value);
    }
    let higher =
        |top: (usize, f32), own: (usize, f32)| select_unpredictable(own.1 > top.1, own, top);
    let peak = |chunk: &[f32]| match chunk.len() {
        ..LANES => chunk.iter().copied().enumerate().reduce(higher),
        _ => vector::peak(chunk),
    };
    let tops: Vec<(usize, f32)> = band
        .chunks(width)
        .zip((0..).step_by(width))
        .filter_map(|(chunk, start)| peak(chunk).map(|(at, top)| (start + at, top)))
        .collect();
    let is_highest = |&(i, &(at, top)): &(usize, &(usize, f32))| {
        tops[i.saturating_sub(1)..(i + 2).min(tops.len())]
            .iter()
            .fold(true, |all, other| all & ((other.1 <= top) | (other.0.abs_diff(at) > width)))
    };
    let peaks: Vec<(usize, f32)> =
        tops.iter().enumerate().filter(is_highest).map(|(_, &peak)| peak).collect();
    let mut heights: Vec<f32> = peaks.iter().map(|peak| peak.1).collect();
    // The height of a typical pulse, which a few outliers do not move.
    let rank = Some(3 + heights.len() / 100).filter(|&rank| rank < heights.len())?;
    let typical = *heights.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1;
    Some(peaks.iter().filter(|peak| peak.1 > 0.5 * typical).map(|peak| peak.0).collect())
}

fn regularity(pulses: &[usize], width: usize) -> Option<(f64, f64)> {
    let intervals: Vec<f64> = pulses.windows(2).map(|pair| (pair[1] - pair[0]) as f64).collect();
    let median = quantile(&mut intervals.clone(), 0.5);
    let is_near = |a: f64, b: f64| (a / b - 1.0).abs() <= TOLERANCE;
    // The median is near itself, which does not count.
    let level =
        intervals.iter().filter(|&&interval| is_near(interval, median)).count().saturating_sub(1);
    let gliding = intervals.windows(2).filter(|pair| is_near(pair[1], pair[0])).count();
    let tries = intervals.len() as f64 - 1.0;
    let regular = level.max(gliding) as f64;
    let surprisal = binomial_surprisal(regular, tries, CHANCE);
    (median >= LEAST_SPACING * width as f64 && regular > tries / 2.0).then_some((median, surprisal))
}
