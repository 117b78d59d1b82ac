//! Events exactly on a lattice, whose step is either their period or only the clock's resolution.

use super::keeps_going;
use crate::detect::candidates::estimate::Estimate;
use crate::stats::mean_and_variance;

/// Counts with more than this share of a Poisson count's variance are not a beat's.
const MOST_DISPERSION: f64 = 0.6;

/// The lattice's step as a period, if its ticks get a steadier number of events than rounding gives.
pub(super) fn step(times: &[f64], step: f64) -> Option<Estimate> {
    /// Keeps the surprisal of equal counts finite.
    const LEAST_DISPERSION: f64 = 0.02;
    if step <= 0.0 {
        return None;
    }
    let ticks: Vec<&[f64]> = times.chunk_by(|a, b| b - a < step / 2.0).collect();
    // Every beat may be logged several times.
    let copies = ticks.iter().map(|tick| tick.len()).fold(0, greatest_common_divisor);
    // Only the ticks just after an event count, so that a long silence does not.
    let next = |pair: &[&[f64]]| {
        if pair[1][0] - pair[0][0] < 1.5 * step { (pair[1].len() / copies) as f64 } else { 0.0 }
    };
    let counts: Vec<f64> = ticks.windows(2).map(next).collect();
    let n = counts.len() as f64;
    let (mean, variance) = mean_and_variance(&counts);
    let dispersion = (variance / mean).max(LEAST_DISPERSION);
    let following = counts.iter().filter(|&&count| count > 0.0).count() as f64 / n;
    // The step comes from the first and last times, each as far off its tick as any other.
    let off_tick = |tick: &&[f64]| (tick[0] / step - (tick[0] / step).round()).abs();
    let error = ticks.iter().map(off_tick).fold(0.0, f64::max);
    (mean > 0.0 && dispersion < MOST_DISPERSION && keeps_going(n * step, following)).then(|| {
        Estimate {
            frequency: 1.0 / step,
            error,
            strength: 1.0,
            surprisal: (n - 1.0) / 2.0 * (dispersion - 1.0 - dispersion.ln()),
            wanders: false,
        }
    })
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
