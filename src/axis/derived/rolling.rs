//! Rolling means, sums and extremes, whose spectrum has humps that pass for lines.
//!
//! What enters a window leaves it one width later, so the changes oppose each other at that lag
//! and at no other. Windows that do not overlap are free of this.

use super::{Source, changes};
use crate::axis::grid::Grid;
use crate::detect::Findings;
use crate::detect::candidates::calendar::mean_cycle;
use crate::stats::vector::{self, dot};

/// Humps gave no smaller p-value in simulations. One period beyond it leaves the series as it is.
const BEYOND_DOUBT: f64 = 1e-8;

/// The slowest hump has a period of under this many widths.
const SLOWEST_HUMP: f64 = 6.0;

/// Fresh noise in each row gives neighbouring changes a correlation of −½. A window leaves none.
const LEAST_SMOOTHNESS: f32 = -0.25;

/// Neighbouring second differences have a correlation of −½ under a window, and −⅔ with fresh noise.
/// It must be under this, by so many over the root of their number.
const ROUGHEST_BENDS: f32 = -0.55;
const BEND_ERRORS: f32 = 0.8;

/// A rolling mean gives −½ at its width, and a rolling maximum somewhat less. The correlation must
/// be under the first figure, and the second number of standard errors from zero.
const OPPOSITION: (f32, f32) = (-0.25, 3.5);

/// A window's changes oppose each other at one lag alone, and a wave's about as much at the lags
/// beside it. Those must have under this share of the opposition.
const MOST_BESIDE: f32 = 0.5;

/// Changes that are this alike a period apart belong to a true cycle, such as a square wave.
const RECURRENCE: f32 = 0.3;

/// The narrowest window that makes humps, and the widest that is sought, which bounds the cost.
const WIDTHS: (usize, usize) = (3, 1500);

/// The windows that do not overlap, if the periods that were `found` may be a rolling window's.
pub(super) fn source(grid: &Grid<'_>, found: &Findings) -> Option<Source> {
    // A ring has been tested against rolling noise already.
    let is_doubtful =
        !found.has_ring() && found.periods().all(|period| period.p_value > BEYOND_DOUBT);
    let periods = || found.periods().map(|period| period.length / grid.lattice.step);
    let longest = periods().reduce(f64::max).filter(|_| is_doubtful)?;
    let steps = centred_changes(&grid.values);
    let smoothness = correlation(&steps, 1);
    if smoothness.is_nan() || smoothness < LEAST_SMOOTHNESS {
        return None;
    }
    // This finds fresh noise beneath a cycle that keeps no clock, and so cannot be subtracted.
    let bends = vector::combine(&steps[1..], &steps, |step, before| step - before);
    if correlation(&bends, 1) < ROUGHEST_BENDS - BEND_ERRORS / (bends.len() as f32).sqrt() {
        return None;
    }
    // A second window, or a walk under the first, leaves the changes smooth too.
    let white = vector::combine(&steps[1..], &steps, |step, before| step - smoothness * before);
    let lags = WIDTHS.0..=WIDTHS.1.min(white.len() / 3);
    let energy = dot(&white, &white);
    let opposition = |lag: usize| (lag, dot(&white, &white[lag..]) / energy);
    let (width, _) = lags.map(opposition).min_by(|a, b| a.1.total_cmp(&b.1))?;
    let bar = OPPOSITION.0.min(-OPPOSITION.1 / ((white.len() - width) as f32).sqrt());
    let recurs = |lag: usize| correlation(&white, lag) > RECURRENCE;
    let beside = correlation(&white, width - 1).midpoint(correlation(&white, width + 1));
    if correlation(&white, width) > bar
        || beside < MOST_BESIDE * correlation(&white, width)
        || longest > SLOWEST_HUMP * width as f64
        || periods().any(|period| recurs(period as usize) || recurs(period as usize + 1))
        || has_fresh_noise(&grid.values, periods())
    {
        return None;
    }
    let apart = grid.values.iter().copied().step_by(width).collect();
    Some(Source::new(
        grid,
        apart,
        (0.0, width as f64),
        &format!("a rolling window of {width} steps"),
    ))
}

/// Whether each row has noise of its own beneath the cycles. A smooth cycle hides that noise, and
/// opposes itself half a period later just as a window would.
fn has_fresh_noise(values: &[f64], periods: impl Iterator<Item = f64>) -> bool {
    let mut rest = values.to_vec();
    for period in periods {
        let cycle = mean_cycle(&rest, period);
        rest.iter_mut().zip(cycle).for_each(|(value, mean)| *value -= mean);
    }
    correlation(&centred_changes(&rest), 1) < LEAST_SMOOTHNESS
}

/// The changes less their mean. One across a gap counts as none.
fn centred_changes(values: &[f64]) -> Vec<f32> {
    let known = |change: f64| if change.is_finite() { change as f32 } else { 0.0 };
    let mut steps: Vec<f32> = changes(values).map(known).collect();
    let mean = vector::mean(&steps);
    steps.iter_mut().for_each(|step| *step -= mean);
    steps
}

/// The correlation of values about zero with those `lag` later.
fn correlation(values: &[f32], lag: usize) -> f32 {
    let later = values.get(lag..).unwrap_or_default();
    let earlier = &values[..later.len()];
    dot(earlier, later) / (dot(earlier, earlier).sqrt() * dot(later, later).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::{noise, wave};

    #[test]
    fn a_smooth_cycle_hides_fresh_noise_and_a_window_has_none() {
        let add = |(noise, i): (&f64, i32)| noise + 4.0 * wave(f64::from(i), 12.0);
        let cycle: Vec<f64> = noise(1, 600).iter().zip(0..).map(add).collect();
        assert!(!has_fresh_noise(&cycle, std::iter::empty()));
        assert!(has_fresh_noise(&cycle, std::iter::once(12.0)));
        let rolled: Vec<f64> = noise(2, 600).windows(6).map(|w| w.iter().sum()).collect();
        assert!(!has_fresh_noise(&rolled, std::iter::once(12.0)));
    }
}
