//! The detector's options.

use crate::{Error, Result};

/// The default for [`Detector::alpha`].
pub(crate) const DEFAULT_ALPHA: f64 = 0.01;

/// A detector with its options. Periods are in samples, or in the unit of the times where they are given.
#[derive(Clone, Debug, PartialEq)]
pub struct Detector {
    pub(crate) alpha: f64,
    /// Screens pass what may be significant at this, however small alpha is, so that p-values do
    /// not depend on alpha. It is the default alpha, times the share that the search has.
    pub(crate) screen_alpha: f64,
    pub(crate) min_period: Option<f64>,
    pub(crate) max_period: Option<f64>,
    pub(crate) periods: Vec<f64>,
    pub(crate) is_thorough: bool,
    /// Lengths of the day, week and year, where the series has a clock. One that divides a longer
    /// period is reported on its own; none is favoured in the search.
    pub(crate) calendar_units: Vec<f64>,
    /// Whether to keep the spectrum, and count the states of a candidate that noise explains.
    /// Neither changes the verdict, the periods or the p-value.
    pub(crate) explains: bool,
}

impl Default for Detector {
    fn default() -> Self {
        Self {
            alpha: DEFAULT_ALPHA,
            screen_alpha: DEFAULT_ALPHA,
            min_period: None,
            max_period: None,
            periods: Vec::new(),
            is_thorough: false,
            calendar_units: Vec::new(),
            explains: true,
        }
    }
}

impl Detector {
    /// A detector with the default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// The chance to allow of finding a period where there is none. Default: 0.01.
    #[must_use]
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// The shortest period to report. Default: two typical steps.
    #[must_use]
    pub fn min_period(self, period: f64) -> Self {
        Self { min_period: Some(period), ..self }
    }

    /// The longest period to report. Default: half the span.
    #[must_use]
    pub fn max_period(self, period: f64) -> Self {
        Self { max_period: Some(period), ..self }
    }

    /// Tests these periods, and searches for no others.
    #[must_use]
    pub fn periods(self, periods: impl IntoIterator<Item = f64>) -> Self {
        Self { periods: periods.into_iter().collect(), ..self }
    }

    /// Whether to fit a ring to every series, and not only where a cheap screen suggests one. Default: no.
    #[must_use]
    pub fn thorough(self, is_thorough: bool) -> Self {
        Self { is_thorough, ..self }
    }

    /// Whether laps of about this length bear on the periods that are asked for.
    pub(crate) fn may_have_lap(&self, lap: f64) -> bool {
        /// A lap this far outside the range must still be found, or its halves and doubles would be reported.
        const BEYOND_RANGE: f64 = 4.0;
        const NEAR_NAMED: f64 = 1.25;
        let is_near = |named: &f64| (lap / named).max(named / lap) < NEAR_NAMED;
        self.min_period.is_none_or(|min| lap * BEYOND_RANGE >= min)
            && self.max_period.is_none_or(|max| lap <= max * BEYOND_RANGE)
            && (self.periods.is_empty() || self.periods.iter().any(is_near))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if !(self.alpha > 0.0 && self.alpha < 1.0) {
            return Err(Error::usage(format!(
                "alpha must be above 0 and below 1, not {}",
                self.alpha
            )));
        }
        let mut lengths = self.min_period.iter().chain(&self.max_period).chain(&self.periods);
        if let Some(length) = lengths.find(|length| !(length.is_finite() && **length > 0.0)) {
            return Err(Error::usage(format!("a period must be a number above 0, not {length}")));
        }
        match (self.min_period, self.max_period) {
            (Some(min), Some(max)) if min > max => Err(Error::usage(format!(
                "the minimum period ({min}) is above the maximum ({max})"
            ))),
            _ => Ok(()),
        }
    }
}
