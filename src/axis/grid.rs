//! Judging values that sit in evenly spaced slots.

use std::borrow::Cow;

use super::naming::rescaled;
use super::{Axis, Options, months};
use crate::Result;
use crate::detect::{Detection, Detector, Verdict};
use crate::series::{Calendar, Clock, Counter, DAY, Lattice, PeriodUnit, WEEK, YEAR, increments};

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
    Ok(detector)
}

impl Grid<'_> {
    /// Judges the values as codes of states.
    pub(super) fn judge_states(&self, options: &Options) -> Result<(Detection, Axis)> {
        let states: Vec<_> =
            self.values.iter().map(|v| v.is_finite().then_some(*v as u32)).collect();
        let detection = detector(options, self.unit, self.lattice.step)?.detect_states(&states)?;
        Ok((rescaled(detection, self.lattice.step), Axis::even(self.clock, self.lattice)))
    }

    /// Judges the values, or a counter's increments.
    pub(super) fn judge_numbers(&self, options: &Options) -> Result<(Detection, Axis)> {
        let Some(counter) = Counter::find(&self.values) else {
            return self.judge(&self.values, options);
        };
        let (mut detection, axis) = self.judge(&self.increments(), options)?;
        let is_sawtooth = !detection.is_periodic() && counter.resets_regularly(self.values.len());
        if is_sawtooth || matches!(detection.verdict, Verdict::TooShort | Verdict::Constant) {
            return self.judge(&self.values, options);
        }
        detection.points = self.values.iter().filter(|value| value.is_finite()).count();
        detection.missing = 1.0 - detection.points as f64 / self.values.len() as f64;
        Ok((as_counter(detection, &counter), Axis { is_counter: true, ..axis }))
    }

    /// Judges other values in the same slots, on this clock alone.
    pub(super) fn detect(&self, values: &[f64], options: &Options) -> Result<Detection> {
        let step = self.lattice.step;
        Ok(rescaled(detector(options, self.unit, step)?.detect(values)?, step))
    }

    fn judge(&self, values: &[f64], options: &Options) -> Result<(Detection, Axis)> {
        let axis = Axis::even(self.clock, self.lattice);
        let detection = self.detect(values, options)?;
        Ok(match months::judge(self, values, &detection, options)? {
            Some((detection, clock)) => (detection, Axis { month_clock: Some(clock), ..axis }),
            None => (detection, axis),
        })
    }

    /// A late scrape has counted for longer, so its increment is scaled to one step.
    fn increments(&self) -> Vec<f64> {
        let mut rises = increments(&self.values);
        let intervals = self.times.iter().flat_map(|times| times.windows(2));
        for (rise, times) in rises.iter_mut().skip(1).zip(intervals) {
            *rise *= self.lattice.step / (times[1] - times[0]);
        }
        rises
    }
}

/// The answer for a counter, from that for its increments. A total that only rises is not noise.
pub(super) fn as_counter(mut detection: Detection, counter: &Counter) -> Detection {
    if detection.verdict == Verdict::Noise {
        detection.verdict = Verdict::Drift;
    }
    detection.notes.push(match counter.resets.len() {
        0 => "counter: judged by its increments".to_owned(),
        1 => "counter with 1 reset: judged by its increments".to_owned(),
        resets => format!("counter with {resets} resets: judged by its increments"),
    });
    detection
}
