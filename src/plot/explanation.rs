//! Why one series got its verdict.

use plotters::style::RGBColor;

use super::course::Course;
use super::scene::{CYCLE, DRIFT, MUTED};
use crate::axis::Analysis;
use crate::model::DEFAULT_THRESHOLD;
use crate::series::Series;
use crate::{Error, Result, Verdict};

/// One series with its analysis, ready to be told or drawn.
pub(crate) struct Explanation {
    pub(super) title: String,
    pub analysis: Analysis,
    pub(super) course: Course,
    pub(super) threshold: f64,
}

impl Explanation {
    pub(crate) fn new(title: &str, series: &Series<'_>, analysis: &Analysis) -> Self {
        Self {
            title: title.to_owned(),
            analysis: analysis.clone(),
            course: Course::new(series, analysis),
            threshold: DEFAULT_THRESHOLD,
        }
    }

    /// Marks the values whose score is beyond this.
    pub(crate) fn threshold(self, threshold: f64) -> Result<Self> {
        match threshold > 0.0 {
            true => Ok(Self { threshold, ..self }),
            false => Err(Error::usage(format!("--threshold must be above 0, not {threshold}"))),
        }
    }

    /// The colour of what was found: cycles are blue, drift is amber, and nothing is grey.
    pub(super) fn colour(&self) -> RGBColor {
        match self.analysis.detection.verdict {
            Verdict::Periodic => CYCLE,
            Verdict::Drift => DRIFT,
            _ => MUTED,
        }
    }
}
