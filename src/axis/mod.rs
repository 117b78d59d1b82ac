//! One series in, all that a scan row needs out.
//!
//! `choice` picks the time axis and searches on it, and `decide` is then called once.

mod alpha;
mod choice;
mod clocks;
mod counters;
mod daylight;
mod derived;
mod grid;
mod months;
mod naming;
mod notes;
mod options;
mod origin;
mod peak;
mod profile;
mod report;
mod samples;
mod seasons;
mod steps;
#[cfg(test)]
mod tests;
mod tiers;

pub(crate) use options::Options;
pub(crate) use origin::origin_of_cycles;
pub(crate) use profile::Profile;
pub use report::{Report, Shape};
pub(crate) use samples::Samples;
pub(crate) use steps::resolved;

use crate::Result;
use crate::detect::{Detection, Findings, Period, decide};
use crate::series::{Clock, Lattice, PeriodUnit, Series, Values, Weekdays, Zone};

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
    /// The shape of the strongest cycle.
    pub profile: Option<Profile>,
    /// Which of the named periods could not be tested. It is among the notes too.
    pub advice: Vec<String>,
    pub axis: Axis,
    /// Whether the user said if it is a counter, so that nothing may guess otherwise.
    pub is_declared: bool,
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
    let options = &*resolved(series, options)?;
    let (mut findings, axis) = choice::search(series, options)?;
    naming::round_to_calendar(&mut findings, unit, options)?;
    let advice = notes::on_untestable(options, unit, &axis, &findings);
    findings.notes.extend_from_slice(&advice);
    let mut detection = decide(findings);
    detection.notes.extend(notes::on_refusal(&detection, unit, options.alpha));
    let strongest = detection.periods.first();
    let profile =
        strongest.map(|period| match detection.evidence.as_ref().and_then(|e| e.lap.as_ref()) {
            Some(lap) => Profile::of_lap(&lap.heights),
            None => Profile::new(series, options.zone.as_ref(), &axis, period),
        });
    let period_samples = detection.period().zip(axis.step).map(|(length, step)| length / step);
    let mut analysis = Analysis {
        detection,
        unit,
        label: None,
        period_samples,
        season_length: axis.step.map(|_| period_samples.map_or(1, |steps| steps.round() as u64)),
        profile,
        advice,
        axis,
        is_declared: options.is_counter.is_some(),
        zone: options.zone.clone(),
    };
    analysis.label = analysis.detection.periods.first().map(|period| analysis.label_of(period));
    Ok(analysis)
}

impl Analysis {
    /// One of the periods, for people.
    pub(crate) fn label_of(&self, period: &Period) -> String {
        naming::label(period, self.unit, naming::span(&self.detection), self.axis.step)
    }

    /// Every period in whole steps, shortest first; `None` for events and uneven times.
    pub(crate) fn season_lengths(&self) -> Option<Vec<u64>> {
        let step = self.axis.step?;
        let periods = self.detection.periods.iter();
        let mut lengths: Vec<u64> = periods.map(|p| (p.length / step).round() as u64).collect();
        lengths.sort_unstable();
        lengths.dedup();
        Some(lengths)
    }

    /// A small picture in `parts` heights: of the strongest cycle, or else of the whole series.
    pub(crate) fn thumbnail(&self, series: &Series<'_>, parts: usize) -> Vec<f64> {
        if let Some(profile) = &self.profile {
            return profile.outline(parts);
        }
        let Samples { at, values, .. } = Samples::new(series, self.zone.as_ref());
        match (series.values, at.as_slice()) {
            (Values::Events, [first, .., last]) => {
                let before = |part: usize| {
                    at.partition_point(|time| {
                        (time - first) / (last - first) < part as f64 / parts as f64
                    })
                };
                (0..parts).map(|part| (before(part + 1) - before(part)) as f64).collect()
            }
            _ => profile::outline(&values, parts),
        }
    }
}
