//! One cycle of a series: its clock, its length and its shape.

use serde::{Deserialize, Serialize};

use super::edges::MOST_EDGES;
use super::learning::Learning;
use super::shape;
use super::transform::is_plausible;
use crate::axis::Axis;
use crate::detect::Period;
use crate::packed;
use crate::series::{Calendar, Clock, DAY, HOUR, MONTH, MONTH_SLOTS, PeriodUnit, WEEK};
use crate::stats::bin_of;

/// A shape has no more knots than this.
const MOST_KNOTS: usize = 20_160;

/// Where samples fall between knots, each knot has about this many.
const SAMPLES_PER_KNOT: usize = 4;

/// The share of a step by which a row's place in a cycle may be wrong.
const TIMING: f64 = 0.2;

/// A shape that repeats on a clock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Cycle {
    pub clock: Clock,
    pub length: f64,
    /// A reading of the clock at which the phase is 0.
    pub start: f64,
    /// Whether each row falls on a knot.
    pub is_stepped: bool,
    /// How far from its phase a row may truly lie, in cycles, when rows fall between knots.
    pub slack: f64,
    #[serde(with = "packed::grained")]
    pub shape: Vec<f64>,
    /// The first knot and the length of each stretch in which an edge comes early or late.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loose: Vec<[usize; 2]>,
    /// For each knot, 0 if it is open, and else how many values would open it. Empty if all are open.
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "packed::whole")]
    pub closed: Vec<u8>,
    /// With none, the shape stays as it is.
    #[serde(default)]
    pub learning: Option<Learning>,
}

impl Cycle {
    /// How many cycles have passed at a time.
    pub(super) fn turns(&self, calendar: &Calendar, at: f64) -> f64 {
        (calendar.read(self.clock, at) - self.start) / self.length
    }

    /// The phase after so many turns, from 0 up to 1.
    pub(super) fn phase(&self, turns: f64) -> f64 {
        match self.is_stepped {
            true => bin_of(turns, self.shape.len()) as f64 / self.shape.len() as f64,
            false => Some(turns - turns.floor()).filter(|&phase| phase < 1.0).unwrap_or(0.0),
        }
    }

    pub(super) fn value(&self, phase: f64) -> f64 {
        shape::value_at(&self.shape, phase)
    }

    /// The mean value over the `steps` steps up to a time, as a counter gathers it.
    pub(super) fn mean_before(&self, turns: f64, step: f64, steps: f64) -> f64 {
        const MOST_TERMS: f64 = 1000.0;
        let terms = steps.round().clamp(1.0, MOST_TERMS);
        let back = |k: usize| k as f64 * steps / terms * step / self.length;
        (0..terms as usize).map(|k| self.value(self.phase(turns - back(k)))).sum::<f64>() / terms
    }

    /// How far the value at a phase may give way to a `residual` because it lies on an edge.
    pub(super) fn give(&self, phase: f64, residual: f64, noise: f64) -> f64 {
        if !self.may_give() || residual.is_nan() {
            return 0.0;
        }
        let value = self.value(phase);
        let held = |(least, most): (f64, f64)| (value + residual).max(least).min(most);
        if let Some(ends) = self.loose_edge(phase) {
            // A row at either end keeps its noise, or that would seem to vanish here.
            let is_near = |end: &f64| (end - held(ends)).abs() < 3.0 * noise;
            return [ends.0, ends.1].into_iter().find(is_near).unwrap_or(held(ends)) - value;
        }
        if self.is_stepped || residual.abs() < 2.0 * noise {
            return 0.0;
        }
        shape::edge_at(&self.shape, phase, self.slack, 3.0 * noise)
            .map_or(0.0, |ends| held(ends) - value)
    }

    pub(super) fn may_give(&self) -> bool {
        !self.is_stepped || !self.loose.is_empty()
    }

    /// The least and the greatest value across the loose edge that a phase lies on.
    fn loose_edge(&self, phase: f64) -> Option<(f64, f64)> {
        let knots = self.shape.len();
        let knot = bin_of(phase, knots) + knots;
        let &[first, count] = self.loose.iter().find(|edge| (knot - edge[0]) % knots < edge[1])?;
        let across =
            (first + knots - 1..=first + knots + count).map(|knot| self.shape[knot % knots]);
        Some(across.fold((f64::MAX, f64::MIN), |all, value| (all.0.min(value), all.1.max(value))))
    }

    pub(super) fn is_closed(&self, phase: f64) -> bool {
        !self.closed.is_empty() && self.closed[bin_of(phase, self.closed.len())] > 0
    }

    /// Whether the cycle would keep its times of day.
    pub(super) fn keeps_times_of_day(&self) -> bool {
        let ratio = (self.length / DAY).max(DAY / self.length);
        (ratio - ratio.round()).abs() < 1e-9
    }

    pub(super) fn is_sound(&self) -> bool {
        let knots = self.shape.len();
        self.length > 0.0
            && (0.0..=0.5).contains(&self.slack)
            && (1..=MOST_KNOTS).contains(&knots)
            && self.shape.iter().copied().all(is_plausible)
            && self.loose.len() <= MOST_EDGES
            && self.loose.as_flattened().iter().all(|&knot| knot < knots)
            && [0, knots].contains(&self.closed.len())
            && self.learning.as_ref().is_none_or(|learning| learning.is_sound(knots))
            && self.clock.is_sound()
    }
}

/// Chooses how to lay out the cycles of one series.
pub(super) struct Planner<'a> {
    pub calendar: &'a Calendar,
    pub at: &'a [f64],
    pub axis: &'a Axis,

    pub unit: PeriodUnit,
}

impl Planner<'_> {
    /// The period on the clock that it was found on, with the knots that suit `values`, which have
    /// no trend, and of which so many are `known`. The shape is flat.
    pub(super) fn plan(
        &self,
        period: &Period,
        known: usize,
        values: impl FnOnce() -> Vec<f64>,
    ) -> Cycle {
        let (clock, length) = (self.axis.clock_of(period.length), period.length);
        self.stepped(clock, length, known)
            .unwrap_or_else(|| self.free(clock, length, known, &values()))
    }

    pub(super) fn is_round_length(&self, length: f64) -> bool {
        self.unit == PeriodUnit::Seconds && (length % HOUR == 0.0 || length % (MONTH / 2.0) == 0.0)
    }

    /// A cycle whose samples may fall anywhere between its knots. It has no more knots than its shape
    /// needs, so that each rests on many samples.
    fn free(&self, clock: Clock, length: f64, known: usize, values: &[f64]) -> Cycle {
        let finest = self.axis.step.map_or(256.0, |step| 8.0 * length / step) as usize;
        let per_step = self.axis.step.map_or(0.0, |step| length / step) as usize;
        let knots = (known / SAMPLES_PER_KNOT).max(per_step.min(known / 2)).min(finest);
        let cycle = self.laid(clock, length, knots.clamp(2, MOST_KNOTS), false);
        let phases: Vec<f64> =
            self.at.iter().map(|&at| cycle.phase(cycle.turns(self.calendar, at))).collect();
        Cycle { shape: vec![0.0; shape::best_knots(&phases, values, cycle.shape.len())], ..cycle }
    }

    /// A cycle whose samples keep falling on the same few phases, if its length has that.
    fn stepped(&self, clock: Clock, length: f64, known: usize) -> Option<Cycle> {
        let step = self.axis.step.filter(|_| self.axis.is_exact)?;
        let step = match clock {
            Clock::Elapsed | Clock::Wall | Clock::Workdays(_) => step,
            _ => step.min(DAY) / DAY * MONTH / MONTH_SLOTS as f64,
        };
        // After `laps` turns the samples are back where they began.
        (1..=10).find_map(|laps| {
            let (laps, steps) = (f64::from(laps), length / step);
            let knots = (steps * laps).round();
            let is_near = (knots / laps - steps).abs() <= 1e-9 * steps;
            let is_filled =
                knots as usize <= MOST_KNOTS && (laps == 1.0 || 3 * knots as usize <= known);

            (is_near && is_filled && knots >= 2.0)
                .then(|| self.laid(clock, length, knots as usize, true))
        })
    }

    /// Puts a knot on the first sample, and phase 0 at midnight, Monday or New Year where it can.
    fn laid(&self, clock: Clock, length: f64, knots: usize, is_stepped: bool) -> Cycle {
        let first = self.calendar.read(clock, self.at[0]);
        let monday = if length % WEEK == 0.0 { 4.0 * DAY } else { 0.0 };
        let zero = match clock {
            _ if !self.is_round_length(length) => first,
            Clock::Elapsed | Clock::Wall => monday - self.calendar.origin as f64,
            _ => 0.0,
        };
        let spacing = length / knots as f64;
        // The first of a month may come a little before the mean month begins.
        let knot = ((first - zero) / spacing + if length >= MONTH { 0.1 } else { 1e-6 }).floor();
        let start = first - knot.rem_euclid(knots as f64) * spacing;
        let slack = self.axis.step.map_or(0.0, |step| (TIMING * step / length).min(0.5));
        let (shape, loose, closed) = (vec![0.0; knots], Vec::new(), Vec::new());
        Cycle { clock, length, start, is_stepped, slack, shape, loose, closed, learning: None }
    }
}
