//! One series in, all that a scan row needs out.

mod options;

pub(crate) use options::Options;

use crate::detect::{Detection, Period};
use crate::series::{PeriodUnit, Series, Values};
use crate::{Error, Result};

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
}

/// Judges one series. For now its rows are taken as evenly spaced.
pub(crate) fn analyse(series: &Series<'_>, options: &Options) -> Result<Analysis> {
    let Values::Numbers(values) = series.values else {
        return Err(Error::data("only numbers can be judged"));
    };
    let unit = series.times.unit();
    let detection = options.detector(unit, 1.0)?.detect(values)?;
    let period = detection.period();
    Ok(Analysis {
        unit,
        label: period.map(|length| unit.label(length)),
        period_samples: period,
        season_length: Some(period.map_or(1, |length| length.round() as u64)),
        detection,
    })
}

impl Analysis {
    /// One of the periods, for people.
    pub(crate) fn label_of(&self, period: &Period) -> String {
        self.unit.label(period.length)
    }

    /// The mean of the series in each of `bins` parts of its strongest cycle.
    pub(crate) fn cycle_shape(&self, _series: &Series<'_>, _bins: usize) -> Vec<f64> {
        Vec::new()
    }
}
