//! One series in, all that a scan row needs out.
//!
//! `choice` picks the time axis and searches on it, and `decide` is then called once.

mod alpha;
mod choice;
mod clocks;
mod counters;
mod grid;
mod months;
mod naming;
mod options;
mod samples;
#[cfg(test)]
mod tests;

pub(crate) use options::Options;
pub(crate) use samples::Samples;

use crate::Result;
use crate::detect::{Detection, Findings, Period, decide};
use crate::series::{Clock, Lattice, PeriodUnit, Series, Weekdays, Zone};
use crate::stats::{Fold, bin_of, detrended};

/// How many cycles are folded for the shape of a beat that wanders; more would blur it.
const WANDERING_CYCLES: f64 = 3.0;

/// The findings in the series' own unit, and the axis on which they were made.
type Answer = (Findings, Axis);

/// What a series was found to be.
#[derive(Clone, Debug)]
pub(crate) struct Analysis {
    /// The detector's answer, with every length in `unit`.
    pub detection: Detection,
    pub unit: PeriodUnit,
    /// The strongest period, for people.
    pub label: Option<String>,
    /// The strongest period in sampling steps; `None` for events and uneven times too.
    pub period_samples: Option<f64>,
    /// `period_samples` rounded, or 1 with no period; `None` for events and uneven times.
    pub season_length: Option<u64>,
    pub axis: Axis,
    /// The zone that was asked for in place of the series' own.
    pub zone: Option<Zone>,
}

/// How a series was read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Axis {
    /// The clock on which it was judged.
    pub clock: Clock,
    /// Its sampling step on that clock; `None` for events and uneven times.
    pub step: Option<f64>,
    /// Whether its times fall on the steps, and not merely near them.
    pub is_exact: bool,
    /// The clock of its monthly cycle, if it has one that follows the calendar.
    pub month_clock: Option<Clock>,
    /// Whether it is a running total, and was judged by its increments.
    pub is_counter: bool,
}

impl Axis {
    const UNEVEN: Self = Self {
        clock: Clock::Elapsed,
        step: None,
        is_exact: false,
        month_clock: None,
        is_counter: false,
    };

    fn even(clock: Clock, lattice: Lattice) -> Self {
        Self { clock, step: Some(lattice.step), is_exact: lattice.is_exact, ..Self::UNEVEN }
    }

    /// The only days of the week that have rows, where the others were closed up.
    pub(crate) fn workdays(&self) -> Option<Weekdays> {
        match self.clock {
            Clock::Workdays(workdays) => Some(workdays),
            _ => None,
        }
    }

    /// The clock that a cycle of this length was found on.
    pub(crate) fn clock_of(&self, length: f64) -> Clock {
        self.month_clock.filter(|_| months::is_monthly(length)).unwrap_or(self.clock)
    }
}

/// Judges one series, whatever its times and values.
///
/// # Errors
/// If the options do not suit its time axis, or the detector refuses it.
pub(crate) fn analyse(series: &Series<'_>, options: &Options) -> Result<Analysis> {
    let unit = series.times.unit();
    let (mut findings, axis) = choice::search(series, options)?;
    naming::round_to_calendar(&mut findings, unit, options)?;
    let detection = decide(findings);
    let period_samples = detection.period().zip(axis.step).map(|(length, step)| length / step);
    let mut analysis = Analysis {
        detection,
        unit,
        label: None,
        period_samples,
        season_length: axis.step.map(|_| period_samples.map_or(1, |steps| steps.round() as u64)),
        axis,
        zone: options.zone.clone(),
    };
    analysis.label = analysis.detection.periods.first().map(|period| analysis.label_of(period));
    Ok(analysis)
}

impl Analysis {
    /// One of the periods, for people.
    pub(crate) fn label_of(&self, period: &Period) -> String {
        naming::label(period, self.unit, naming::span(&self.detection))
    }

    /// The series' mean in each of `bins` parts of its strongest cycle, with the trend taken out;
    /// for events, their number. Empty with no period.
    pub(crate) fn cycle_shape(&self, series: &Series<'_>, bins: usize) -> Vec<f64> {
        let Some(period) = self.detection.periods.first().filter(|_| bins > 0) else {
            return Vec::new();
        };
        let samples = Samples::new(series, self.zone.as_ref());
        let readings =
            samples.line.calendar.readings(self.axis.clock_of(period.length), &samples.at);
        let cycles: Vec<f64> = readings.iter().map(|reading| reading / period.length).collect();
        let middle = cycles[cycles.len() / 2];
        let is_folded = |at: f64| !period.wanders || (at - middle).abs() <= WANDERING_CYCLES / 2.0;
        let places = cycles.iter().map(|&at| is_folded(at).then(|| bin_of(at, bins)));
        if matches!(series.values, crate::series::Values::Events) {
            let mut counts = vec![0.0; bins];
            places.flatten().for_each(|bin| counts[bin] += 1.0);
            return counts;
        }
        let values = if self.axis.is_counter { samples.rates() } else { samples.values.clone() };
        let width = self.period_samples.map_or(values.len(), |steps| steps.round() as usize);
        let pairs = places.zip(detrended(&values, width));
        let fold = Fold::new(bins, pairs.filter_map(|(bin, value)| Some((bin?, value))));
        // A bin with no sample repeats the last that has one.
        let filled = |bin: usize| {
            let earlier = (0..bins).map(|back| fold.mean((bin + bins - back) % bins));
            earlier.into_iter().find(|mean| mean.is_finite()).unwrap_or(0.0)
        };
        (0..bins).map(filled).collect()
    }
}
