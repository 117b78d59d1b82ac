//! Values that sit in evenly spaced slots.

use std::borrow::Cow;

use super::{Answer, Axis, Options};
use crate::Result;
use crate::detect::candidates::{numbers, symbols};
use crate::detect::{Detector, Findings};
use crate::series::{Calendar, Clock, DAY, Lattice, PeriodUnit, WEEK, YEAR, increments};

/// A series on one of its clocks, with NaN in the slots that have no value.
pub(super) struct Grid<'a> {
    pub values: Cow<'a, [f64]>,
    /// For jittered rows, the time of the row in each slot.
    pub times: Option<Vec<f64>>,
    pub lattice: Lattice,
    pub clock: Clock,
    pub calendar: &'a Calendar,
    pub unit: PeriodUnit,
}

/// The detector for samples that are `step` of `unit` apart.
pub(super) fn detector(options: &Options, unit: PeriodUnit, step: f64) -> Result<Detector> {
    let mut detector = options.detector(unit, step)?;
    if unit == PeriodUnit::Seconds {
        detector.calendar_units = [DAY, WEEK, YEAR].map(|length| length / step).to_vec();
    }
    detector.validate()?;
    Ok(detector)
}

impl Grid<'_> {
    /// Searches `values`, which are in the grid's slots, on its clock alone.
    pub(super) fn search(&self, values: &[f64], options: &Options) -> Result<Answer> {
        let step = self.lattice.step;
        let findings = numbers::find(&detector(options, self.unit, step)?, values);
        Ok((
            findings.rescaled(step).delayed(self.lattice.start),
            Axis::even(self.clock, self.lattice),
        ))
    }

    /// Searches the grid's values as codes of text states.
    pub(super) fn search_states(&self, options: &Options) -> Result<Answer> {
        let states: Vec<_> =
            self.values.iter().map(|v| v.is_finite().then_some(*v as u32)).collect();
        let findings = symbols::find(&detector(options, self.unit, self.lattice.step)?, &states);
        Ok((findings.rescaled(self.lattice.step), Axis::even(self.clock, self.lattice)))
    }

    /// Findings that were made in values derived from the grid's, with the grid's own count.
    pub(super) fn counted(&self, findings: Findings) -> Findings {
        let points = self.values.iter().filter(|value| value.is_finite()).count();
        Findings { points, missing: 1.0 - points as f64 / self.values.len() as f64, ..findings }
    }

    /// A late scrape has counted for longer, so its increment is scaled to one step.
    pub(super) fn increments(&self) -> Vec<f64> {
        let mut rises = increments(&self.values);
        let intervals = self.times.iter().flat_map(|times| times.windows(2));
        for (rise, times) in rises.iter_mut().skip(1).zip(intervals) {
            *rise *= self.lattice.step / (times[1] - times[0]);
        }
        rises
    }
}
