//! What to look for in a series.

use crate::detect::Detector;
use crate::series::{Length, PeriodUnit, Zone};
use crate::{Error, Result};

/// The detector's options, with lengths that may be durations.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Options {
    pub alpha: f64,
    /// As in [`Detector`].
    pub screen_alpha: f64,
    pub min_period: Option<Length>,
    pub max_period: Option<Length>,
    /// Periods to test in place of a search.
    pub periods: Vec<Length>,
    /// Whether to fit a ring whatever the screen says.
    pub is_thorough: bool,
    /// The zone whose wall clock the series may follow, in place of the column's own.
    pub zone: Option<Zone>,
    /// Whether the values are a running total; `None` to guess.
    pub is_counter: Option<bool>,
    /// Whether to keep the spectrum and the runner-up's evidence.
    pub explains: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            alpha: Detector::default().alpha,
            screen_alpha: Detector::default().screen_alpha,
            min_period: None,
            max_period: None,
            periods: Vec::new(),
            is_thorough: false,
            zone: None,
            is_counter: None,
            explains: false,
        }
    }
}

impl Options {
    /// Checks that the options make sense for periods in `unit`.
    pub(crate) fn validate(&self, unit: PeriodUnit) -> Result<()> {
        if let (Some(min), Some(max)) = (self.min_period, self.max_period)
            && min.is_in_steps() == max.is_in_steps()
            && min.measured_in(unit)? > max.measured_in(unit)?
        {
            return Err(Error::usage(format!(
                "the minimum period ({min}) is above the maximum ({max})"
            )));
        }
        if let Some(zone) = self.zone.as_ref().filter(|_| unit != PeriodUnit::Seconds) {
            return Err(Error::usage(format!(
                "the time zone {} needs a time column of timestamps, dates or epochs",
                zone.name()
            )));
        }
        // One limit in steps and one in time can be compared only for a given series.
        Self { min_period: None, ..self.clone() }.detector(unit, 1.0)?.validate()?;
        Self { max_period: None, ..self.clone() }.detector(unit, 1.0)?.validate()
    }

    /// Every length that was given.
    pub(super) fn lengths(&self) -> impl Iterator<Item = Length> {
        self.min_period.iter().chain(&self.max_period).chain(&self.periods).copied()
    }

    /// A detector for samples that are `step` of `unit` apart.
    pub(crate) fn detector(&self, unit: PeriodUnit, step: f64) -> Result<Detector> {
        let samples = |length: Length| Ok(length.measured_in(unit)? / step);
        Ok(Detector {
            alpha: self.alpha,
            screen_alpha: self.screen_alpha,
            min_period: self.min_period.map(samples).transpose()?,
            max_period: self.max_period.map(samples).transpose()?,
            periods: self.periods.iter().copied().map(samples).collect::<Result<_>>()?,
            is_thorough: self.is_thorough,
            explains: self.explains,
            ..Detector::default()
        })
    }
}
