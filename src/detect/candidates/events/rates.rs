//! Cycles in how many events come, which the detector for evenly spaced values finds in counts.

use super::locked::Arc;
use crate::detect::candidates::estimate::Estimate;
use crate::detect::candidates::numbers;
use crate::detect::{Detector, Period};

use crate::stats::tails::surprisal_of;

/// Fewer events show no cycle in their rate.
const FEWEST_EVENTS: usize = 64;

/// The most bins in which events are counted.
const MOST_BINS: usize = 1 << 15;

/// The cycles in the rate of ascending times from 0 to 1. The `detector`'s lengths are in spans.
pub(super) fn of_arrivals(detector: &Detector, times: &[f64], resolution: f64) -> Vec<Estimate> {
    if times.len() < FEWEST_EVENTS {
        return Vec::new();
    }
    let mut width = 1.0 / (times.len() / 2).min(MOST_BINS) as f64;
    if resolution > 0.0 {
        // Bins that held unequal numbers of ticks would beat against the lattice.
        width = (width / resolution).ceil() * resolution;
    }
    let mut counts = vec![0.0f64; ((1.0 + resolution / 2.0) / width) as usize];
    for time in times {
        if let Some(count) = counts.get_mut(((time + resolution / 2.0) / width) as usize) {
            *count += 1.0;
        }
    }
    // Square roots even out the variance of counts, and tame bursts.
    counts.iter_mut().for_each(|count| *count = count.sqrt());
    cycles_in(detector, &counts, width)
}

/// The cycles in which beats come and which are missed, and the share of beats that follow another.
pub(super) fn of_attendance(detector: &Detector, times: &[f64], arc: Arc) -> (Vec<Estimate>, f64) {
    /// The most slots for each beat, which bounds the cost.
    const SPARSEST: usize = 64;
    let beats = arc.widened(1.0).beats(times);
    let following = beats.windows(2).filter(|pair| pair[1] - pair[0] == 1.0).count();
    let slots = beats.last().map_or(0.0, |last| last - beats[0] + 1.0) as usize;
    if slots > SPARSEST * beats.len() || slots == beats.len() {
        return (Vec::new(), 1.0);
    }
    let mut came = vec![0.0; slots];
    beats.iter().for_each(|beat| came[(beat - beats[0]) as usize] = 1.0);
    let unlimited =
        Detector { min_period: None, max_period: None, periods: Vec::new(), ..detector.clone() };
    let cycles = cycles_in(&unlimited, &came, 1.0 / arc.frequency);
    let longest = cycles.iter().min_by(|a, b| a.frequency.total_cmp(&b.frequency));
    let jobs = longest.and_then(|&cycle| as_jobs(&came, cycle, arc.frequency));
    (jobs.unwrap_or(cycles), following as f64 / beats.len() as f64)
}

/// The plain jobs that make up `cycle`, where it is only the time that they take to fall together.
fn as_jobs(came: &[f64], cycle: Estimate, grid_frequency: f64) -> Option<Vec<Estimate>> {
    let slots = (grid_frequency / cycle.frequency).round() as usize;
    let is_usual = |slot: usize| {
        let column = came.iter().skip(slot).step_by(slots);
        2.0 * column.clone().sum::<f64>() > column.count() as f64
    };
    let usual: Vec<bool> = (0..slots).map(is_usual).collect();
    let mut left = usual.clone();
    let mut steps = Vec::new();
    for step in (2..slots).filter(|&step| slots.is_multiple_of(step)) {
        for first in 0..step {
            let own = (first..slots).step_by(step);
            if own.clone().all(|slot| usual[slot]) && own.clone().any(|slot| left[slot]) {
                own.for_each(|slot| left[slot] = false);
                steps.push(step as f64);
            }
        }
    }
    steps.dedup();
    let beats_per_slot: f64 = steps.iter().map(|step| 1.0 / step).sum();
    let job = |step: &f64| Estimate {
        frequency: grid_frequency / step,
        ..cycle.scaled(slots as f64 / step, 1.0 / (step * beats_per_slot))
    };
    (steps.len() > 1 && !left.contains(&true)).then(|| steps.iter().map(job).collect())
}

fn cycles_in(detector: &Detector, values: &[f64], step: f64) -> Vec<Estimate> {
    let beat = |period: &Period| Estimate {
        frequency: 1.0 / (period.length * step),
        error: (1.0 / period.low - 1.0 / period.high) / (2.0 * step),
        strength: period.strength,
        surprisal: surprisal_of(period.p_value),
        wanders: period.wanders,
    };
    let mut beats: Vec<Estimate> =
        numbers::find(&in_units_of(detector, step), values).periods().map(beat).collect();
    beats.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    beats
}

/// The same options, with lengths as multiples of `unit`.
pub(super) fn in_units_of(detector: &Detector, unit: f64) -> Detector {
    let scaled = |lengths: &[f64]| lengths.iter().map(|length| length / unit).collect();
    Detector {
        min_period: detector.min_period.map(|length| length / unit),
        max_period: detector.max_period.map(|length| length / unit),
        periods: scaled(&detector.periods),
        calendar_units: scaled(&detector.calendar_units),
        explains: false,
        ..detector.clone()
    }
}
