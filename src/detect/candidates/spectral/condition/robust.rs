//! Tames growth, outliers and level shifts.

use std::f32::consts::FRAC_PI_2;

use multiversion::multiversion;

use crate::series::Coverage;
use crate::stats::quantile;
use crate::stats::vector::{self, quick_ln, sum_pairs};

/// Spikes are cut back to this many standard deviations of a step.
const SPIKE_LIMIT: f64 = 2.5;
/// Spikes that make up more than this share of the samples are the signal, and are left.
const OUTLIER_SHARE: f64 = 0.04;
/// A level shift is a step of at least this many standard deviations.
const JUMP_LIMIT: f64 = 4.0;
/// Spikes are first cut back as if the steps were this many times as large, before any logarithm.
const GROSS: f64 = 20.0;
/// That is done for a step of this many standard deviations, which would leave a logarithm no digits.
const SENTINEL: f64 = 200.0;
/// Gaussian noise rarely has a step this many standard deviations above its expected largest.
const WILD_MARGIN: f32 = 0.8;
/// A logarithm must gain this log-likelihood in all, and this for each sample.
const LEAST_LOG_GAIN: (f32, f32) = (5.0, 0.01);
/// The distances of a logarithm's origin from the values that are tried, as shares of their range.
const LOG_MARGINS: [f32; 8] = [1.0, 0.25, 0.06, 0.015, 0.004, 1e-3, 1e-4, 1e-5];
/// A quantile of the steps' sizes, and its Gaussian value. Counts have too many zeros for the median.
const STEP_QUANTILE: (f64, f64) = (0.8, 1.2816);
/// A step is a jump if this share of it is still there over the next five samples.
const LASTING: f64 = 0.6;
/// Jumps are closed if they are this many times the fifth largest. Equal ones are a square wave's.
const JUMP_LEAD: f64 = 1.4;

/// Stabilises the values, which lie in `range`, in place. Says whether anything changed.
pub(crate) fn stabilise(values: &mut [f64], mut range: (f64, f64), coverage: &Coverage) -> bool {
    let mut blocks = Blocks::of(values, range);
    let mut sigma = blocks.has_wild_step(coverage.count).then(|| step_deviation(values, coverage));
    let largest_step = f64::from(blocks.largest_step) * (range.1 - range.0);
    let gross = sigma.filter(|sigma| largest_step > SENTINEL * sigma);
    let mut changed = gross.is_some_and(|sigma| clip_spikes(values, GROSS * sigma));
    if changed {
        range = vector::range(values);
        blocks = Blocks::of(values, range);
    }
    if let Some(origin) = blocks.log_origin(range) {
        take_logarithms(values, range.0, origin);
        let is_wild = Blocks::of(values, (0.0, 1.0)).has_wild_step(coverage.count);
        (sigma, changed) = (is_wild.then(|| step_deviation(values, coverage)), true);
    }
    if let Some(sigma) = sigma {
        changed |= clip_spikes(values, sigma);
        changed |= close_jumps(values, sigma);
        coverage.bridge(values);
    }
    changed
}

/// The level and the mean step in each short block of a series, as shares of its range.
struct Blocks {
    levels: Vec<f32>,
    steps: Vec<f32>,
    largest_step: f32,
    samples: usize,
}

impl Blocks {
    fn of(values: &[f64], (low, high): (f64, f64)) -> Self {
        let length = (values.len() / 128).clamp(4, 64).next_multiple_of(4);
        measure_blocks(values, length, low, 1.0 / (high - low))
    }

    /// Whether some step is larger than Gaussian noise would give.
    fn has_wild_step(&self, count: usize) -> bool {
        let mean = vector::mean(&self.steps) * self.samples as f32 / count as f32;
        let sigma = FRAC_PI_2.sqrt() * mean;
        self.largest_step > sigma * ((2.0 * (count as f32).ln()).sqrt() + WILD_MARGIN)
    }

    /// Measured from the least value, the level x₀ for which ln |x − x₀| has the most even steps, if that clearly beats x itself.
    ///
    /// This is the Box-Cox likelihood with Laplace steps. The origin is placed by the range and
    /// not at zero, so that an offset changes nothing.
    fn log_origin(&self, (low, high): (f64, f64)) -> Option<f64> {
        let plain = quick_ln(vector::mean(&self.steps));
        let needed = (LEAST_LOG_GAIN.0 / self.samples as f32).max(LEAST_LOG_GAIN.1);
        let mut best = (0.0, None);
        for side in [1.0, -1.0] {
            let mut previous = 0.0;
            for margin in LOG_MARGINS {
                let origin = if side > 0.0 { -margin } else { 1.0 + margin };
                let gain = plain - log_cost(&self.levels, &self.steps, origin);
                if gain <= previous {
                    break;
                }
                previous = gain;
                if gain > needed.max(best.0) {
                    best = (gain, Some(f64::from(origin) * (high - low)));
                }
            }
        }
        best.1
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn measure_blocks(values: &[f64], length: usize, low: f64, scale: f64) -> Blocks {
    let (mut levels, mut steps) = (Vec::with_capacity(256), Vec::with_capacity(256));
    let mut tops = [0.0; 4];
    let share = scale / length as f64;
    for (block, next) in values.chunks_exact(length).zip(values[1..].chunks_exact(length)) {
        let (mut level, mut step) = ([0.0; 4], [0.0; 4]);
        for (a, b) in block.as_chunks::<4>().0.iter().zip(next.as_chunks::<4>().0) {
            for i in 0..4 {
                let change = (b[i] - a[i]).abs();
                level[i] += (a[i] - low) + (b[i] - low);
                step[i] += change;
                tops[i] = if change > tops[i] { change } else { tops[i] };
            }
        }
        levels.push((((level[0] + level[2]) + (level[1] + level[3])) * share / 2.0) as f32);
        steps.push((((step[0] + step[2]) + (step[1] + step[3])) * share) as f32);
    }
    let tail = values[levels.len() * length..].windows(2).map(|pair| (pair[1] - pair[0]).abs());
    let largest_step = (tail.chain(tops).fold(0.0, f64::max) * scale) as f32;
    Blocks { levels, steps, largest_step, samples: values.len() }
}

/// ln of the mean step of ln |x − origin|, plus the change of variable's mean log-Jacobian.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn log_cost(levels: &[f32], steps: &[f32], origin: f32) -> f32 {
    let n = levels.len() as f32;
    let relative = sum_pairs(levels, steps, |level, step| step / (level - origin).abs());
    quick_ln(relative / n)
        + sum_pairs(levels, levels, |level, _| quick_ln((level - origin).abs())) / n
}

/// Replaces each value with ln of its distance from an `origin`, which is measured from `low`.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn take_logarithms(values: &mut [f64], low: f64, origin: f64) {
    for value in values {
        *value = vector::fine_ln((*value - low - origin).abs());
    }
}

/// A robust standard deviation of the steps.
fn step_deviation(values: &[f64], coverage: &Coverage) -> f64 {
    let steps = &mut Vec::with_capacity(values.len());
    for run in coverage.runs.iter().map(|run| &values[run.clone()]) {
        steps.extend(run.iter().zip(&run[1..]).map(|(a, b)| (b - a).abs()));
    }
    let sigma = quantile(steps, STEP_QUANTILE.0) / STEP_QUANTILE.1;
    if sigma > 0.0 {
        return sigma;
    }
    // In a series that mostly rests, the lower quartile of its moves marks where spikes begin.
    let mut moves: Vec<f64> = steps.iter().copied().filter(|&step| step > 0.0).collect();
    quantile(&mut moves, 0.25) / SPIKE_LIMIT
}

#[inline(always)]
fn median_of_five(w: &[f64]) -> f64 {
    // With no NaN to mind, each of these is one instruction.
    let min = |a: f64, b: f64| if a < b { a } else { b };
    let max = |a: f64, b: f64| if a > b { a } else { b };
    let low = max(min(w[0], w[1]), min(w[3], w[4]));
    let high = min(max(w[0], w[1]), max(w[3], w[4]));
    max(min(low, high), min(max(low, high), w[2]))
}

/// Pulls points that stray far from a running median of five back towards it.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn clip_spikes(values: &mut [f64], sigma: f64) -> bool {
    let n = values.len();
    let mut medians = vec![0.0; n];
    let fives = (0..n - 4).map(|start| &values[start..start + 5]);
    for (median, five) in medians[2..].iter_mut().zip(fives) {
        *median = median_of_five(five);
    }
    let (first, last) = (medians[2], medians[n - 3]);
    medians[..2].fill(first);
    medians[n - 2..].fill(last);
    // The few strays beyond the least limit are enough to find the one that is a share from the top.
    let (mut far, mut count) = (vec![0.0; n], 0);
    for (value, median) in values.iter().zip(&medians) {
        let stray = (value - median).abs();
        far[count] = stray;
        count += usize::from(stray > SPIKE_LIMIT * sigma);
    }
    far.truncate(count);
    let allowed = n - 1 - ((n - 1) as f64 * (1.0 - OUTLIER_SHARE)).round() as usize;
    let limit = match far.len() > allowed {
        true => *far.select_nth_unstable_by(allowed, |a, b| b.total_cmp(a)).1,
        false => SPIKE_LIMIT * sigma,
    };
    let mut changed = false;
    for (value, median) in values.iter_mut().zip(&medians) {
        let stray = *value - median;
        changed |= stray.abs() > limit;
        *value = if stray.abs() > limit { median + limit.copysign(stray) } else { *value };
    }
    changed
}

/// Closes the few lasting jumps that stand out from all the others.
fn close_jumps(values: &mut [f64], sigma: f64) -> bool {
    let n = values.len();
    let mut jumps: Vec<(usize, f64)> = (5..n.saturating_sub(4))
        .map(|at| (at, values[at] - values[at - 1]))
        .filter(|&(at, step)| {
            let shift = || median_of_five(&values[at..]) - median_of_five(&values[at - 5..]);
            step.abs() > JUMP_LIMIT * sigma && shift() / step > LASTING
        })
        .collect();
    jumps.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let ordinary = jumps.get(4 + n / 2000).map_or(0.0, |jump| jump.1.abs());
    jumps.retain(|jump| jump.1.abs() > JUMP_LEAD * ordinary);
    jumps.sort_by_key(|jump| jump.0);
    let mut shift = 0.0;
    for (i, &(at, step)) in jumps.iter().enumerate() {
        shift += step;
        let end = jumps.get(i + 1).map_or(n, |next| next.0);
        values[at..end].iter_mut().for_each(|value| *value -= shift);
    }
    !jumps.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::noise;

    fn sorted(values: &[f64]) -> Vec<f64> {
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        sorted
    }

    #[test]
    fn the_median_of_five_is_the_middle_one_in_any_order_and_with_any_ties() {
        for code in 0..5u32.pow(5) {
            let five = [0, 1, 2, 3, 4].map(|digit| f64::from(code / 5u32.pow(digit) % 5));
            assert_eq!(median_of_five(&five), sorted(&five)[2], "{five:?}");
        }
    }

    #[test]
    fn spikes_are_clipped_as_by_plain_sorting() {
        // The least sigma leaves the limit to the share of outliers, and the greatest clips nothing.
        for (n, sigma) in [5, 6, 37, 203].into_iter().flat_map(|n| [(n, 0.1), (n, 1.5), (n, 99.0)])
        {
            let mut values: Vec<f64> = noise(n as u64, n);
            (values[0], values[n / 2], values[n - 1]) = (9.0, -12.0, 15.0);
            let median = |i: usize| sorted(&values[i.clamp(2, n - 3) - 2..][..5])[2];
            let strays: Vec<f64> = (0..n).map(|i| (values[i] - median(i)).abs()).collect();
            let rank = ((n - 1) as f64 * (1.0 - OUTLIER_SHARE)).round() as usize;
            let limit = sorted(&strays)[rank].max(SPIKE_LIMIT * sigma);
            let mut clipped = values.clone();
            assert_eq!(clip_spikes(&mut clipped, sigma), strays.iter().any(|&stray| stray > limit));
            for (i, own) in clipped.into_iter().enumerate() {
                let plain = values[i].clamp(median(i) - limit, median(i) + limit);
                assert!((own - plain).abs() < 1e-12, "{i} of {n}, at {sigma}");
            }
        }
    }

    #[test]
    fn blocks_hold_plain_means_of_levels_and_steps() {
        let (low, scale) = (-4.0, 0.125);
        let is_near = |own: f32, plain: f64| (f64::from(own) - plain * scale).abs() < 1e-6;
        for (n, length) in [(4, 4), (5, 4), (48, 12), (49, 12), (203, 64)] {
            for spike in [0, n / 2, n - 1] {
                let mut values = noise(1, n);
                values[spike] = 20.0;
                let steps: Vec<f64> = values.windows(2).map(|w| (w[1] - w[0]).abs()).collect();
                let levels: Vec<f64> =
                    values.windows(2).map(|w| (w[0] + w[1]) / 2.0 - low).collect();
                let blocks = measure_blocks(&values, length, low, scale);
                assert!(is_near(blocks.largest_step, sorted(&steps)[n - 2]), "{spike} of {n}");
                for (own, plain) in [(blocks.levels, levels), (blocks.steps, steps)] {
                    assert_eq!(own.len(), plain.len() / length);
                    for (own, block) in own.into_iter().zip(plain.chunks(length)) {
                        assert!(is_near(own, block.iter().sum::<f64>() / length as f64));
                    }
                }
            }
        }
    }

    #[test]
    fn logarithms_and_their_cost_are_the_library_s_from_either_side() {
        let values: Vec<f64> = (0..37).map(|i| 5.0 + f64::from(i * 7 % 37) / 37.0).collect();
        let levels: Vec<f32> = values.iter().map(|value| (value - 5.0) as f32).collect();
        let steps: Vec<f32> = noise(1, 37).iter().map(|y| y.abs() as f32).collect();
        for origin in [-0.1, 1.3] {
            let distances = || values.iter().map(|value| (value - 5.0 - origin).abs());
            let mut logs = values.clone();
            take_logarithms(&mut logs, 5.0, origin);
            assert!(logs.iter().zip(distances()).all(|(log, d)| (log - d.ln()).abs() < 1e-12));

            let relative: f64 = steps.iter().zip(distances()).map(|(&s, d)| f64::from(s) / d).sum();
            let plain = (relative / 37.0).ln() + distances().map(f64::ln).sum::<f64>() / 37.0;
            assert!((f64::from(log_cost(&levels, &steps, origin as f32)) - plain).abs() < 1e-4);
        }
    }
}
