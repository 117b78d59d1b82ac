//! A series' trend, cycles and noise: fitted to its history, and applied to later rows.

mod beat;
mod change;
mod course;
mod cycle;
mod decompose;
mod edges;
mod expectation;
mod fit;
mod lap;
mod learning;
mod level;
mod noise;
mod observations;
mod outlook;
mod part;
mod places;
mod ranks;
mod shape;
mod shifts;
mod swing;
#[cfg(test)]
mod tests;
mod tracker;
mod transform;
mod trellis;

pub(crate) use expectation::{Miss, Sighting};
pub(crate) use fit::Fit;
pub(crate) use tracker::Tracker;
pub(crate) use transform::is_plausible;

use expectation::{Expectation, Scale};

use crate::series::{Series, Values};
use crate::{Error, Result};

/// A score beyond this is an anomaly, unless another threshold is asked for.
pub(crate) const DEFAULT_THRESHOLD: f64 = 5.0;

/// This many cycles are told apart. Any weaker ones are counted with the strongest.
pub(crate) const MOST_COMPONENTS: usize = 6;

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

/// What more can be said of a row. NaN stands for null.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Detail {
    /// The values beyond which it would be an anomaly.
    pub lower: f64,
    pub upper: f64,
    /// What each cycle adds, strongest first.
    pub components: [f64; MOST_COMPONENTS],
    pub is_ignored: bool,
}

impl Detail {
    const BLANK: Self = Self {
        lower: f64::NAN,
        upper: f64::NAN,
        components: [f64::NAN; MOST_COMPONENTS],
        is_ignored: false,
    };
}

/// What the model says of each row of a series, in the series' order.
#[derive(Debug, Default)]
pub(crate) struct Scores {
    pub rows: Vec<Row>,
    /// Empty unless there is a threshold for their band.
    pub details: Vec<Detail>,
    threshold: Option<f64>,
    /// How many rows are older than the latest that the model had seen.
    pub late: usize,
}

impl Scores {
    pub(crate) fn blank(rows: usize, threshold: Option<f64>) -> Self {
        let details = vec![Detail::BLANK; if threshold.is_some() { rows } else { 0 }];
        Self { rows: vec![Row::BLANK; rows], details, threshold, late: 0 }
    }

    /// Takes the scores of some of the rows, which have these `places`.
    pub(crate) fn fill(&mut self, places: &[usize], some: Self) {
        places.iter().zip(some.rows).for_each(|(&place, row)| self.rows[place] = row);
        places.iter().zip(some.details).for_each(|(&place, detail)| self.details[place] = detail);
        self.late += some.late;
    }

    /// How many rows are beyond `threshold` and not ignored.
    pub(crate) fn anomalies(&self, threshold: f64) -> usize {
        let is_ignored = |row: usize| self.details.get(row).is_some_and(|detail| detail.is_ignored);
        (0..self.rows.len())
            .filter(|&i| self.rows[i].is_anomaly(threshold) && !is_ignored(i))
            .count()
    }

    fn set(
        &mut self,
        row: usize,
        scale: Scale,
        expected: &Expectation,
        value: f64,
        is_ignored: bool,
    ) {
        self.rows[row] = scale.row(expected, value);
        if let Some(threshold) = self.threshold {
            self.details[row] = Detail { is_ignored, ..scale.detail(expected, threshold) };
        }
    }
}

fn numbers<'a>(series: &Series<'a>) -> Result<&'a [f64]> {
    match series.values {
        Values::Numbers(values) => Ok(values),
        _ => Err(Error::usage("only a series of numbers has a trend and residuals")),
    }
}
