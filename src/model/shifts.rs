//! A first look at a series with its cycles taken out: where its level jumps, and which values
//! stand apart. Running medians keep edges sharp and pass over bursts.

use super::noise::robust_scale;
use super::ranks::running_median;
use crate::stats::median;

/// A jump is a shift if it is this many times the usual difference between neighbouring stretches.
const SHIFT: f64 = 5.0;

/// A rough trend that no burst of `reach` values or fewer can move.
pub(super) struct Outline {
    pub levels: Vec<f64>,
    /// How far the true trend may lie from `levels`, beyond the noise: anywhere, and further for
    /// each value by which the start and the end are extended over their `reach`.
    doubts: (f64, [f64; 2]),
    reach: usize,
    /// The first value at each new level.
    pub shifts: Vec<usize>,
}

impl Outline {
    /// Outlines finite values. The noise is taken to be no smaller than `floor`.
    pub(super) fn of(values: &[f64], reach: usize, floor: f64) -> Self {
        let n = values.len();
        let reach = reach.min(n.saturating_sub(1) / 4);
        if reach < 2 {
            let level = median(&mut values.to_vec());
            return Self {
                levels: vec![level; n],
                doubts: (0.0, [0.0; 2]),
                reach,
                shifts: Vec::new(),
            };
        }
        let mut levels = running_median(values, reach);
        let mut at_ends = [0.0; 2];
        for is_end in [false, true] {
            let place = |inward: usize| if is_end { n - 1 - inward } else { inward };
            let slope = |from: usize| {
                let rises = (from..from + reach).map(|k| levels[place(k + 1)] - levels[place(k)]);
                median(&mut rises.collect::<Vec<_>>())
            };
            let (outer, inner) = (slope(reach), slope(2 * reach));
            for k in 0..reach {
                let beyond = (reach - k) as f64;
                levels[place(k)] = levels[place(reach)] - outer * beyond;
            }
            at_ends[usize::from(is_end)] = (outer - inner).abs();
        }
        let noise = (robust_scale(values.windows(2).map(|v| v[1] - v[0])) / 2f64.sqrt()).max(floor);
        let (shifts, usual) = shifts(values, &levels, reach, noise);
        Self { levels, doubts: (usual / 4.0, at_ends), reach, shifts }
    }

    /// How far the true trend may lie from one of the levels, beyond the noise.
    pub(super) fn doubt(&self, i: usize) -> f64 {
        let (anywhere, [start, end]) = self.doubts;
        match i.min(self.levels.len() - 1 - i) {
            inward if inward >= self.reach => anywhere,
            inward => {
                anywhere + (self.reach - inward) as f64 * if inward == i { start } else { end }
            }
        }
    }
}

/// The shifts, and the usual difference between neighbouring stretches.
fn shifts(values: &[f64], levels: &[f64], reach: usize, noise: f64) -> (Vec<usize>, f64) {
    let width = 2 * reach + 1;
    // `rise(k)` compares the stretches on either side of value `k + reach + 1`.
    let (rise, count) = (|k: usize| levels[k + width] - levels[k], levels.len() - width);
    // Neighbouring rises share most of their values, so a few tell the slope as well as all.
    let stride = (reach / 4).max(1);
    let some: Vec<f64> = (0..count).step_by(stride).map(rise).collect();
    let slopes = running_median(&some, 3 * width / stride);
    let mut jumps: Vec<f32> = Vec::with_capacity(count);
    for (first, slope) in (0..count).step_by(stride).zip(&slopes) {
        jumps.extend((first..count.min(first + stride)).map(|k| (rise(k) - slope) as f32));
    }
    // In a short series one shift colours most of the comparisons, so take the usual one low.
    let usual = robust_scale(jumps.iter().map(|&jump| jump.into()));
    let usual = if count < 4 * width { usual.min(noise) } else { usual };
    let least = (SHIFT * usual.max(0.6 * noise)) as f32;
    let side = |jump: &f32| (*jump > least, *jump < -least);
    let (mut found, mut start) = (Vec::<usize>::new(), 0);
    for run in jumps.chunk_by(|a, b| side(a) == side(b)) {
        let (from, to) = (start, start + run.len() + width);
        start += run.len();
        if run[0].abs() <= least {
            continue;
        }
        let middle = from + run.len() / 2;
        let slope = slopes[middle / stride] / width as f64;
        let line = |through: usize, i: usize| levels[through] + slope * (i as f64 - through as f64);
        let (mut cost, mut best) = (0.0, (f64::INFINITY, from));
        for (i, value) in values.iter().enumerate().take(to - 1).skip(from) {
            cost += (value - line(middle, i)).abs() - (value - line(middle + width, i)).abs();
            if cost < best.0 {
                best = (cost, i + 1);
            }
        }
        let is_clear = best.1 > found.last().unwrap_or(&0) + reach / 2;
        if is_clear && best.1 + reach / 2 < values.len() {
            found.push(best.1);
        }
    }
    (found, usual)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::noisy;

    #[test]
    fn a_shift_is_placed_exactly_and_a_burst_is_not_one() {
        let rows: Vec<usize> = (0..400).collect();
        let values = noisy(&rows, 1.0, |row| {
            0.2 * row as f64 + 12.0 * f64::from(row >= 137)
                - 30.0 * f64::from((300..305).contains(&row))
        });
        assert_eq!(Outline::of(&values, 12, 0.0).shifts, [137]);
    }
}
