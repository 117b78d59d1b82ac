//! A few jobs at fixed places in one cycle, such as 02:00 and 09:00.
//!
//! The wait from one job to the next looks like a beat, and is none.

use crate::detect::candidates::estimate::Estimate;
use crate::stats::tails::binomial_surprisal;
use crate::stats::{mean_and_error, median};

/// A cycle with more jobs is better told as a beat that pauses.
const MOST_JOBS: usize = 6;

/// A job keeps to this share of the cycle: three quarters of an hour in a day.
const WIDTH: f64 = 1.0 / 32.0;

/// A job runs in this share of the cycles; one on weekdays does in 0.71.
const LEAST_ATTENDANCE: f64 = 0.6;

/// The jobs account for this share of the events.
const LEAST_COVERED: f64 = 0.9;

/// With fewer cycles, the length that was read off the events would fit them anyway.
const FEWEST_CYCLES: f64 = 4.0;

/// A cycle with several jobs.
pub(super) struct Schedule {
    pub beat: Estimate,
    /// Each job's place in the cycle.
    places: Vec<f64>,
}

/// The shortest schedule of ascending times from 0 to 1 on a lattice of this `resolution`. The
/// lengths tried are the calendar's `units`, and the usual time from an event to a later one.
pub(super) fn find(times: &[f64], resolution: f64, units: &[f64]) -> Option<Schedule> {
    let tries = (units.len() + MOST_JOBS - 1) as f64;
    let mut lengths: Vec<(f64, f64)> = units.iter().map(|&unit| (unit, 0.0)).collect();
    lengths.extend((2..=MOST_JOBS.min(times.len() / 2)).map(|jobs| usual_wait(times, jobs)));
    lengths.sort_by(|a, b| a.0.total_cmp(&b.0));
    let holds = |&(length, error): &(f64, f64)| {
        let places = places(times, length)?;
        let chance = places.len() as f64 * WIDTH.max(resolution / length);
        // The places and the length were fitted, which costs an event each.
        let free = (times.len() - places.len() - 1) as f64;
        let surprisal = binomial_surprisal(LEAST_COVERED * free, free, chance) - tries.ln();
        let (frequency, error) = (1.0 / length, error / (length * length));
        Some(Schedule {
            beat: Estimate { frequency, error, strength: 1.0, surprisal, wanders: false },
            places,
        })
    };
    // One job is a plain beat, and evenly spaced ones are a faster one.
    let schedule = lengths.iter().find_map(holds)?;
    (schedule.places.len() > 1 && !schedule.has_beat(schedule.places.len())).then_some(schedule)
}

/// The usual time from an event to the one that is `jobs` later, and its error.
fn usual_wait(times: &[f64], jobs: usize) -> (f64, f64) {
    let mut waits: Vec<f64> = times.iter().zip(&times[jobs..]).map(|(a, b)| b - a).collect();
    let usual = median(&mut waits);
    waits.retain(|wait| (wait - usual).abs() <= WIDTH * usual);
    if waits.is_empty() { (usual, 0.0) } else { mean_and_error(&waits) }
}

/// The places of the jobs in a cycle of this `length`, if they account for the events.
fn places(times: &[f64], length: f64) -> Option<Vec<f64>> {
    let (cycles, count) = (1.0 / length, times.len() as f64);
    if cycles < FEWEST_CYCLES || count > (cycles + 1.0) * MOST_JOBS as f64 / LEAST_COVERED {
        return None;
    }
    let mut phases: Vec<f64> = times.iter().map(|time| (time * cycles).fract()).collect();
    phases.sort_by(f64::total_cmp);
    let mut places = Vec::new();
    while phases.len() as f64 > (1.0 - LEAST_COVERED) * count {
        let crowd = |&from: &f64| {
            let below = |end: f64| phases.partition_point(|&phase| phase < end);
            (below(from + WIDTH) - below(from) + below(from + WIDTH - 1.0), from)
        };
        let (runs, from) = phases.iter().map(crowd).max_by_key(|crowd| crowd.0)?;
        if (runs as f64) < LEAST_ATTENDANCE * cycles || places.len() == MOST_JOBS {
            return None;
        }
        places.push(from);
        phases.retain(|phase| (phase - from).rem_euclid(1.0) >= WIDTH);
    }
    (times.len() > places.len() + 1).then_some(places)
}

impl Schedule {
    /// Whether some of the jobs make up a beat that goes so many `times` into the cycle.
    fn has_beat(&self, times: usize) -> bool {
        let is_job =
            |at: f64| self.places.iter().any(|p| ((p - at) - (p - at).round()).abs() < WIDTH / 2.0);
        let starts = |&first: &f64| (1..times).all(|k| is_job(first + k as f64 / times as f64));
        times <= self.places.len() && self.places.iter().any(starts)
    }

    /// Whether a beat that was found by itself is only the spacing of the jobs.
    pub fn explains(&self, beat: &Estimate) -> bool {
        let times = beat.frequency / self.beat.frequency;
        let is_whole = (times - times.round()).abs() < WIDTH;
        times > 1.0 - WIDTH && !(is_whole && times > 1.5 && self.has_beat(times.round() as usize))
    }
}
