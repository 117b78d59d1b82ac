//! One cycle's part in a fit with hindsight, and a first look at its shape.

use super::cycle::Cycle;
use super::places::Places;
use super::ranks::sample;
use super::shape;
use crate::stats::{detrended_with, median, quantile};

/// A beat of this many observations or fewer is too short to be missed as a whole.
const SHORT_BEAT: usize = 16;

/// A cycle and where the observations lie in it.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub cycle: Cycle,
    pub places: Places,
    /// How many observations one cycle holds, and how many a whole number of cycles that is wide
    /// enough to average over.
    pub samples: usize,
    pub window: usize,
    /// What the shape of the time adds to the usual one, at each observation. Empty if it holds still.
    pub change: Vec<f32>,
}

impl Part {
    pub(super) fn value(&self, i: usize) -> f64 {
        self.places.get(i).value(&self.cycle.shape) + self.change.get(i).map_or(0.0, |&x| x.into())
    }

    /// Adds its value at each observation, times `sign`.
    pub(super) fn add_to(&self, sums: &mut [f64], sign: f64) {
        self.places.zip_values(&self.cycle.shape, &mut *sums, |sum, value| *sum += sign * value);
        sums.iter_mut()
            .zip(&self.change)
            .for_each(|(sum, &change)| *sum += sign * f64::from(change));
    }

    /// How far its shape goes from zero.
    pub(super) fn height(&self) -> f64 {
        self.cycle.shape.iter().fold(0.0, |most, x| x.abs().max(most))
    }

    /// Takes the median shape of what `rest` holds, and subtracts it.
    pub(super) fn take_from(&mut self, rest: &mut [f64]) {
        let mut level = without_trend(rest, self.window);
        level.iter_mut().zip(&self.change).for_each(|(x, &change)| *x -= f64::from(change));
        self.cycle.shape = shape::medians(self.places.nearest(), &level, self.cycle.shape.len());
        self.add_to(rest, -1.0);
    }

    /// The cycles in which `rest` is the shape upside down, since the beat did not come. One would
    /// pass for a bend in the trend, or for two shifts.
    pub(super) fn missed_beats(&self, rest: &[f64]) -> Vec<bool> {
        let (width, mut missed) = (self.samples, vec![false; rest.len()]);
        if width <= SHORT_BEAT || rest.len() < 4 * width {
            return missed;
        }
        // Each window's loss, as a share of the shape, takes the place of its first value.
        let (mut losses, mut starts) = (without_trend(rest, width), Vec::new());
        let add = |totals: &mut [f64; 3], left: f64, i: usize| {
            if left.is_finite() {
                let shape = self.value(i);
                *totals =
                    [totals[0] + left * shape, totals[1] + shape * shape, totals[2] + left * left];
            }
        };
        let (mut behind, mut ahead) = ([0.0; 3], [0.0; 3]);
        (0..width - 1).for_each(|i| add(&mut ahead, losses[i], i));
        for first in 0..=rest.len() - width {
            add(&mut ahead, losses[first + width - 1], first + width - 1);
            let [both, own, left] = [0, 1, 2].map(|k| ahead[k] - behind[k]);
            add(&mut behind, losses[first], first);
            losses[first] = Some(-both / own).filter(|loss| loss.is_finite()).unwrap_or(0.0);
            if (0.6..1.5).contains(&losses[first]) && -both * losses[first] > 0.5 * left {
                starts.push(first);
            }
        }
        if starts.is_empty() {
            return missed;
        }
        losses.truncate(rest.len() - width + 1);
        let usual = median(&mut sample(losses.iter().map(|loss| loss.abs()))) / 0.6745;
        starts.retain(|&first| losses[first] >= 5.0 * usual);
        // A shift of the level can look the same from inside the window, but not from beside it.
        let level =
            |first: usize| median(&mut sample(rest.iter().skip(first).take(width / 2).copied()));
        let rise = |first: usize| level(first + width) - level(first.saturating_sub(width / 2));
        let mut usual_rise = None;
        for run in starts.chunk_by(|a, b| b - a < width) {
            let usual_rise = *usual_rise.get_or_insert_with(|| {
                median(&mut sample((0..losses.len()).step_by(width).map(rise)))
            });
            // Of a run of windows that all see the loss, the ends reach past it.
            let slack = ((run[run.len() - 1] - run[0]) / 2).min(width / 3);
            let is_shift = (rise(run[run.len() / 2]) - usual_rise).abs() > 0.7 * self.height();
            missed[run[0] + slack..run[run.len() - 1] + width - slack].fill(!is_shift);
        }
        missed
    }
}

/// The values less their moving mean, which wild ones are kept from moving far.
pub(super) fn without_trend(values: &[f64], window: usize) -> Vec<f64> {
    let mut known = sample(values.iter().copied());
    let [low, high] = [0.02, 0.98].map(|share| quantile(&mut known, share));
    let (least, most) = (2.0 * low - high, 2.0 * high - low);
    detrended_with(values, window, |x| if x < least { least } else { x.min(most) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::noise;

    #[test]
    fn tame_values_lose_a_plain_moving_mean() {
        for (count, window) in [(20, 1), (20, 2), (20, 7), (20, 20), (20, 50), (300, 24)] {
            let mut values: Vec<f64> = noise(1, count).into_iter().map(f64::tanh).collect();
            values[3..12].fill(f64::NAN);
            let width = window.min(count);
            for (row, found) in without_trend(&values, window).into_iter().enumerate() {
                let around = &values[row.saturating_sub(width / 2).min(count - width)..][..width];
                let known: Vec<f64> = around.iter().copied().filter(|x| !x.is_nan()).collect();
                let plain = values[row] - known.iter().sum::<f64>() / known.len() as f64;
                assert!((found - plain).abs() < 1e-12 || found.is_nan() && plain.is_nan());
            }
        }
    }

    #[test]
    fn a_wild_value_hardly_moves_the_mean() {
        let mut values: Vec<f64> = (0..300).map(|row| f64::from(row % 2)).collect();
        values[0] = 1e9;
        // It counts as 2, which is one range above the others, in a window that has five ones.
        assert!((without_trend(&values, 10)[1] - 0.3).abs() < 1e-12);
    }
}
