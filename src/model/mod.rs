//! A series' trend, cycles and noise: fitted to its history, and applied to later rows.

mod beat;
mod cycle;
mod decompose;
mod fit;
mod lap;
mod level;
mod noise;
mod observations;
mod shape;
mod shifts;
#[cfg(test)]
mod tests;
mod tracker;
mod transform;

pub(crate) use fit::fit;
pub(crate) use tracker::Tracker;

use crate::axis::Analysis;
use crate::series::{Series, Values};
use crate::{Error, Result};

/// A score beyond this is an anomaly, unless another threshold is asked for.
pub(crate) const DEFAULT_THRESHOLD: f64 = 5.0;

/// What the model says of one row. NaN stands for null.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub trend: f64,
    pub seasonal: f64,
    pub residual: f64,
    pub score: f64,
    pub phase: f64,
    pub state: Option<u32>,
}

impl Row {
    /// A row of which nothing can be said.
    pub(crate) const BLANK: Self = Self {
        trend: f64::NAN,
        seasonal: f64::NAN,
        residual: f64::NAN,
        score: f64::NAN,
        phase: f64::NAN,
        state: None,
    };

    pub(crate) fn expected(&self) -> f64 {
        self.trend + self.seasonal
    }

    pub(crate) fn is_anomaly(&self, threshold: f64) -> bool {
        self.score.abs() > threshold
    }
}

/// Fits a series with hindsight: one [`Row`] for each of its own, in its order.
pub(crate) fn annotate_series(series: &Series<'_>, analysis: &Analysis) -> Result<Vec<Row>> {
    Ok(fit(series, analysis, false)?.0)
}

fn numbers<'a>(series: &Series<'a>) -> Result<&'a [f64]> {
    match series.values {
        Values::Numbers(values) => Ok(values),
        _ => Err(Error::usage("only a series of numbers has a trend and residuals")),
    }
}
