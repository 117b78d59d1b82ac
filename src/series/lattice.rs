//! Finding the step at which a series was sampled, and putting its values on that grid.

use super::MONTH;
use crate::stats::quantile;

/// A gap between two times is a whole number of steps if it is within this share of a step of one.
const NEAR: f64 = 0.3;

/// A time further than this share of a step from its slot is jittered.
const ON_TIME: f64 = 0.01;

/// Counting steps from the row before is trusted until it is this many steps from the true time.
/// A slow slip of the sampling then costs one slot, and not a run of gaps and collisions.
const MOST_SLIP: f64 = 0.75;

/// Evenly spaced slots that most of the times fall in or near.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lattice {
    /// The time of the slot of the first row.
    pub start: f64,
    pub step: f64,
    /// Whether the times fall on the slots, or on the calendar's months, and not merely near.
    pub is_exact: bool,
}

/// How values that share a time or a slot become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Merge {
    Mean,
    /// For codes, which cannot be averaged.
    Least,
}

impl Merge {
    /// The merged value, whatever the order of `values`; NaN if none is finite.
    pub(crate) fn of(self, values: &[f64]) -> f64 {
        if let &[value] = values {
            return if value.is_finite() { value } else { f64::NAN };
        }
        let mut known: Vec<f64> = values.iter().copied().filter(|v| v.is_finite()).collect();
        known.sort_by(f64::total_cmp);
        let least = known.first().copied().unwrap_or(f64::NAN);
        match self {
            Self::Mean => {
                least + known.iter().map(|v| (v - least) / known.len() as f64).sum::<f64>()
            }
            Self::Least => least,
        }
    }
}

impl Lattice {
    /// The lattice of distinct times in order, if they have one with most neighbours one or two
    /// slots apart. With `in_seconds`, a step may be a number of calendar months.
    pub(crate) fn find(times: &[f64], in_seconds: bool) -> Option<Self> {
        let gaps: Vec<f64> = times.windows(2).map(|t| t[1] - t[0]).filter(|&g| g > 0.0).collect();
        let mut scratch = gaps.clone();
        let [typical, short] = [0.5, 0.1].map(|share| quantile(&mut scratch, share));
        let (guess, mean) = [typical, short]
            .into_iter()
            .find_map(|guess| Some((guess, mean_step(&gaps, guess)?)))
            .filter(|&(_, step)| typical < 2.5 * step || gaps.len() >= 32 && fills(&gaps, step))?;
        let slots = (times[times.len() - 1] - times[0]) / mean;
        let agrees = |step: f64, slip: f64| (step / mean - 1.0).abs() * slots < slip;
        let with = |step| Self::with_step(times, step);
        // The mean of rounded times is better than one rounded gap, which is better if it is exact.
        if let Some(exact) = [guess, mean].into_iter().map(with).find(|lattice| lattice.is_exact) {
            let is_monthly = in_seconds && months(exact.step).is_some_and(|m| agrees(m, 0.1));
            if !is_monthly || gaps.iter().all(|gap| gap % exact.step == 0.0) && slots > 3.0 {
                let is_rounded = (exact.step / mean - 1.0).abs() < 1e-6;
                return Some(if is_rounded { with(mean) } else { exact });
            }
        }
        if let Some(step) = months(mean).filter(|&step| in_seconds && agrees(step, NEAR)) {
            return Some(Self { is_exact: true, ..with(step) });
        }
        let is_usual = 2 * gaps.iter().filter(|&&gap| gap == guess).count() > gaps.len();
        let usual = (is_usual && (guess / mean - 1.0).abs() < 0.002).then_some(guess);
        let round = [60.0, 1.0, 0.01].map(|grain| (mean / grain).round() * grain);
        Some(with(usual.or(round.into_iter().find(|&step| agrees(step, NEAR))).unwrap_or(mean)))
    }

    fn with_step(times: &[f64], step: f64) -> Self {
        let off = |time: f64, start: f64| {
            let slots = (time - start) / step;
            slots - slots.round()
        };
        let mut early: Vec<f64> = times.iter().take(31).map(|&t| off(t, times[0])).collect();
        let start = times[0] + step * quantile(&mut early, 0.5);
        let late = times.iter().filter(|&&time| off(time, start).abs() > ON_TIME).count();
        Self { start, step, is_exact: late * 50 <= times.len() }
    }

    /// The slot of each time, from 0. Times of the wall clock may step back.
    pub(crate) fn slots(&self, times: &[f64]) -> Vec<usize> {
        let (mut slot, mut previous) = (0.0, 0.0);
        let place = |time: &f64| {
            let position = (time - self.start) / self.step;
            slot += (position - std::mem::replace(&mut previous, position)).round();
            if (slot - position).abs() > MOST_SLIP {
                slot = position.round();
            }
            slot.max(0.0) as usize
        };
        times.iter().map(place).collect()
    }
}

/// The mean step, if nine gaps in ten are near a whole number of steps of about `guess`.
fn mean_step(gaps: &[f64], guess: f64) -> Option<f64> {
    let mean = |step: f64, most: f64| {
        let counted = gaps.iter().map(|gap| (gap, (gap / step).round())).filter(|g| g.1 <= most);
        let (time, steps) = counted.fold((0.0, 0.0), |sum, g| (sum.0 + g.0, sum.1 + g.1));
        time / steps
    };
    let step = mean(mean(guess, 2.0), f64::INFINITY);
    let is_near = |gap: &&f64| {
        let steps = *gap / step;
        steps > 0.5 && (steps - steps.round()).abs() < NEAR
    };
    (step.is_finite() && 10 * gaps.iter().filter(is_near).count() >= 9 * gaps.len()).then_some(step)
}

/// Whether one slot in four has a row.
fn fills(gaps: &[f64], step: f64) -> bool {
    gaps.iter().sum::<f64>() <= 4.0 * step * gaps.len() as f64
}

/// The whole number of months, or the half month, that `step` is nearest to.
fn months(step: f64) -> Option<f64> {
    let count = if step < 0.75 * MONTH { 0.5 } else { (step / MONTH).round() };
    ((count * MONTH / step - 1.0).abs() < 0.05).then_some(count * MONTH)
}

/// The values in their slots, with NaN where there is none.
pub(crate) fn fill_grid(slots: &[usize], values: &[f64], merge: Merge) -> Vec<f64> {
    let length = slots.iter().max().map_or(0, |last| last + 1);
    let (mut grid, mut counts) = (vec![f64::NAN; length], vec![0u32; length]);
    for (&slot, &value) in slots.iter().zip(values).filter(|pair| pair.1.is_finite()) {
        counts[slot] += 1;
        grid[slot] = match (counts[slot], merge) {
            (1, _) => value,
            (count, Merge::Mean) => grid[slot] + (value - grid[slot]) / f64::from(count),
            (_, Merge::Least) => grid[slot].min(value),
        };
    }
    grid
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::series::DAY;

    #[test]
    fn the_step_survives_the_loss_of_most_rows() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let times: Vec<f64> =
            (0..2000).map(|i| f64::from(i) * 60.0).filter(|_| rng.random_bool(0.4)).collect();
        let lattice = Lattice::find(&times, true).unwrap();
        assert_eq!((lattice.step, lattice.is_exact), (60.0, true));
    }

    #[test]
    fn jittered_rows_keep_their_own_slots() {
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        let times: Vec<f64> =
            (0..1000).map(|i| f64::from(i) * 15.0 + rng.random_range(-2.5..2.5)).collect();
        let lattice = Lattice::find(&times, true).unwrap();
        assert_eq!((lattice.step, lattice.is_exact), (15.0, false));
        assert_eq!(lattice.slots(&times), (0..1000).collect::<Vec<_>>());
    }

    #[test]
    fn random_times_have_no_lattice() {
        for seed in 0..50 {
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            let mut times: Vec<f64> = (0..40).map(|_| rng.random()).collect();
            times.sort_by(f64::total_cmp);
            assert_eq!(Lattice::find(&times, false), None, "seed {seed}");
        }
    }

    #[test]
    fn thirty_days_and_four_weeks_are_not_months() {
        for days in [28.0, 30.0, 91.0, 365.0] {
            let times: Vec<f64> = (0..40).map(|i| f64::from(i) * days * DAY).collect();
            assert_eq!(Lattice::find(&times, true).unwrap().step, days * DAY);
        }
    }

    #[test]
    fn a_mean_does_not_depend_on_order() {
        assert_eq!(Merge::Mean.of(&[0.1, 1e9, f64::NAN, 0.3]), Merge::Mean.of(&[1e9, 0.3, 0.1]));
        assert_eq!(Merge::Mean.of(&[0.1, 0.1, 0.1]), 0.1);
    }
}
