//! A first look at a series with its cycles taken out: where its level jumps, and which values
//! stand apart. Running medians keep edges sharp and pass over bursts.

use super::noise::robust_scale;
use crate::stats::median;

/// A jump is a shift if it is this many times the usual difference between neighbouring stretches.
const SHIFT: f64 = 5.0;

/// A rough trend that no burst of `reach` values or fewer can move.
pub(super) struct Outline {
    pub levels: Vec<f64>,
    /// How far the true trend may lie from `levels`, beyond the noise.
    pub doubts: Vec<f64>,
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
            return Self { levels: vec![level; n], doubts: vec![0.0; n], shifts: Vec::new() };
        }
        let mut levels = running_median(values, reach);
        let mut doubts = vec![0.0; n];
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
                doubts[place(k)] = (outer - inner).abs() * beyond;
            }
        }
        let mut sizes: Vec<f64> = values.windows(2).map(|v| (v[1] - v[0]).abs()).collect();
        let noise = (robust_scale(&mut sizes) / 2f64.sqrt()).max(floor);
        let (shifts, usual) = shifts(values, &levels, reach, noise);
        doubts.iter_mut().for_each(|doubt| *doubt += usual / 4.0);
        Self { levels, doubts, shifts }
    }
}

/// The median of the values within `reach` of each; near the ends, of the nearest whole window.
fn running_median(values: &[f64], reach: usize) -> Vec<f64> {
    let width = (2 * reach + 1).min(values.len());
    let mut window = values[..width].to_vec();
    window.sort_by(f64::total_cmp);
    let mut medians = vec![window[width / 2]; width / 2 + 1];
    for (old, new) in values.iter().zip(&values[width..]) {
        window.remove(window.partition_point(|value| value.total_cmp(old).is_lt()));
        window.insert(window.partition_point(|value| value.total_cmp(new).is_lt()), *new);
        medians.push(window[width / 2]);
    }
    medians.resize(values.len(), window[width / 2]);
    medians
}

/// The shifts, and the usual difference between neighbouring stretches.
fn shifts(values: &[f64], levels: &[f64], reach: usize, noise: f64) -> (Vec<usize>, f64) {
    let width = 2 * reach + 1;
    // `rises[k]` compares the stretches on either side of value `k + reach + 1`.
    let rises: Vec<f64> = levels.iter().zip(&levels[width..]).map(|(a, b)| b - a).collect();
    let slopes = running_median(&rises, 3 * width);
    let jumps: Vec<f64> = rises.iter().zip(&slopes).map(|(rise, slope)| rise - slope).collect();
    // In a short series one shift colours most of the comparisons, so take the usual one low.
    let mut sizes: Vec<f64> = jumps.iter().map(|jump| jump.abs()).collect();
    let usual = match sizes.len() < 4 * width {
        true => robust_scale(&mut sizes).min(noise),
        false => robust_scale(&mut sizes),
    };
    let least = SHIFT * usual.max(0.6 * noise);
    let side = |jump: &f64| (*jump > least, *jump < -least);
    let (mut found, mut start) = (Vec::<usize>::new(), 0);
    for run in jumps.chunk_by(|a, b| side(a) == side(b)) {
        let (from, to) = (start, start + run.len() + width);
        start += run.len();
        if run[0].abs() <= least {
            continue;
        }
        let middle = from + run.len() / 2;
        let slope = slopes[middle] / width as f64;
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

    #[test]
    fn the_running_median_matches_a_plain_one() {
        let values = noisy(&[0; 60], 1.0, f64::from);
        for (i, level) in running_median(&values, 4).into_iter().enumerate() {
            let from = i.saturating_sub(4).min(51);
            assert_eq!(level, median(&mut values[from..from + 9].to_vec()));
        }
    }
}
