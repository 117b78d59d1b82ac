//! A series' cycles laid on top of each other.

use super::course::{Course, Quantity};
use super::scene::Point;
use super::ticks::{self, FIRST_MONDAY, Tick};
use crate::axis::Analysis;
use crate::series::{Clock, DAY, WEEK, YEAR};
use crate::stats::{detrended, median};

/// Up to this many samples in a cycle, the typical shape has a point for each.
const MOST_SLOTS: f64 = 200.0;

const EVENT_BINS: usize = 48;

/// Phases run from 0 to 1.
pub(super) struct Folded {
    /// Each value, less the trend, at its phase. Empty for events.
    pub points: Vec<Point>,
    /// The median at each phase; for events, their number.
    pub shape: Vec<Point>,
    pub ticks: Vec<Tick>,
    /// What the shape leaves of the value at each time.
    rest: Vec<f64>,
}

impl Folded {
    /// `follows_beats` takes the phases from the model, for a cycle that wanders. The shape of
    /// `stronger` is taken out of the values first.
    pub(super) fn new(
        course: &Course,
        analysis: &Analysis,
        length: f64,
        follows_beats: bool,
        stronger: Option<&Self>,
    ) -> Self {
        let elapsed_ticks = || {
            let ticks = ticks::lengths(length, analysis.unit, 6).into_iter();
            ticks.map(|(at, label)| (at / length, label)).collect()
        };
        let (cycles, ticks) = match course.origin.zip(calendar_cycle(length)) {
            _ if follows_beats && course.phases.iter().any(|phase| phase.is_finite()) => {
                (course.phases.clone(), elapsed_ticks())
            }
            Some((origin, (start, ticks))) => {
                let cycles = |at: f64| (origin - start + at) / length;
                (calendar_times(course, analysis).into_iter().map(cycles).collect(), ticks)
            }
            None => {
                let (calendar, at) = (&course.samples.line.calendar, &course.samples.at);
                let readings = calendar.readings(analysis.axis.clock_of(length), at);
                let is_monthly = analysis.axis.clock_of(length) != analysis.axis.clock;
                // Events gather round the phase of the first, so that goes in the middle.
                let lead = if course.quantity == Quantity::Event { length / 2.0 } else { 0.0 };
                let start = readings.first().filter(|_| !is_monthly).map_or(0.0, |at| at - lead);
                (readings.iter().map(|at| (at - start) / length).collect(), elapsed_ticks())
            }
        };
        // The nudge keeps a rounding error from carrying the start of a cycle round to its end.
        let phases = cycles.into_iter().map(|at: f64| (at + 1e-9).rem_euclid(1.0));
        if course.quantity == Quantity::Event {
            return Self {
                points: Vec::new(),
                shape: outline(phases, EVENT_BINS),
                ticks,
                rest: Vec::new(),
            };
        }
        let slots = analysis.axis.step.map(|step| length / step);
        let heights =
            stronger.map_or_else(|| without_trend(course, analysis, slots), |s| s.rest.clone());
        let all: Vec<Point> = phases.zip(heights).collect();
        let is_known = |point: &&Point| point.0.is_finite() && point.1.is_finite();
        let points: Vec<Point> = all.iter().filter(is_known).copied().collect();
        let bins = match slots.filter(|slots| (slots - slots.round()).abs() < 1e-3) {
            // Several bins to a slot, so that neighbours never share one.
            Some(slots @ ..=MOST_SLOTS) if !follows_beats => 3 * slots.round() as usize,
            _ => points.len().isqrt().clamp(6, 120),
        };
        let mut shape = medians(&points, bins.max(1));
        let rest = all.iter().map(|&(phase, y)| y - shape[bin(phase, shape.len())].1).collect();
        shape.retain(|point| point.1.is_finite());
        Self { points, shape, ticks, rest }
    }
}

fn without_trend(course: &Course, analysis: &Analysis, slots: Option<f64>) -> Vec<f64> {
    match (course.quantity, analysis.detection.is_periodic()) {
        (Quantity::State, _) => course.values.clone(),
        (_, true) => course.values.iter().zip(&course.trend).map(|(y, trend)| y - trend).collect(),
        // With no period the model's trend follows every wiggle, and would hide the candidate's.
        (_, false) => {
            let width = slots.map_or(course.values.len(), |slots| slots.round() as usize);
            detrended(&course.values, width)
        }
    }
}

/// For a day, a week or a year: when one starts, in seconds since 1970, and the names of its parts.
fn calendar_cycle(length: f64) -> Option<(f64, Vec<Tick>)> {
    let (start, names) = match length {
        DAY => (0.0, "00:00 06:00 12:00 18:00"),
        WEEK => (FIRST_MONDAY, "Mon Tue Wed Thu Fri Sat Sun"),
        // Leap days move the new year about its mean date.
        YEAR => (-1.5 * DAY, "Jan Mar May Jul Sep Nov"),
        _ => return None,
    };
    let parts = names.split(' ').count() as f64;
    let tick = |(part, name): (usize, &str)| (part as f64 / parts, name.to_owned());
    Some((start, names.split(' ').enumerate().map(tick).collect()))
}

/// The wall clock, which is held at its first offset for a series that ignores daylight saving.
fn calendar_times(course: &Course, analysis: &Analysis) -> Vec<f64> {
    match (analysis.axis.clock, course.times.first().zip(course.samples.at.first())) {
        (Clock::Elapsed, Some((wall, elapsed))) => {
            course.samples.at.iter().map(|at| at + (wall - elapsed)).collect()
        }
        _ => course.times.clone(),
    }
}

fn bin(phase: f64, bins: usize) -> usize {
    ((phase * bins as f64) as usize).min(bins - 1)
}

/// NaN for an empty bin.
fn medians(points: &[Point], bins: usize) -> Vec<Point> {
    let mut groups = vec![(Vec::new(), Vec::new()); bins];
    for &(phase, value) in points {
        let (phases, values) = &mut groups[bin(phase, bins)];
        phases.push(phase);
        values.push(value);
    }
    groups.iter_mut().map(|(phases, values)| (median(phases), median(values))).collect()
}

/// The outline of a histogram of places from 0 to 1.
pub(super) fn outline(places: impl Iterator<Item = f64>, bins: usize) -> Vec<Point> {
    let mut counts = vec![0.0; bins];
    places.for_each(|place| counts[bin(place, bins)] += 1.0);
    let top = |(bin, count): (usize, f64)| [bin, bin + 1].map(|x| (x as f64 / bins as f64, count));
    counts.into_iter().enumerate().flat_map(top).collect()
}
