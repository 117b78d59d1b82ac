//! Why one series got its verdict.

use plotters::style::RGBColor;

use super::course::Course;
use super::scene::{CYCLE, DRIFT, MUTED};
use crate::axis::{Analysis, Options};
use crate::cycles::{Cycle, cycles};
use crate::segment::{Stretch, segment};
use crate::series::Series;
use crate::{Error, Result, Verdict};

/// The stretches of a longer series would take too long to find for a picture.
const MOST_SEGMENTED: usize = 1_000_000;

/// One series with its analysis, ready to be told or drawn.
pub(crate) struct Explanation {
    pub(super) title: String,
    pub analysis: Analysis,
    pub(super) course: Course,
    /// The score beyond which values are marked, in place of the incidents.
    pub(super) threshold: Option<f64>,
    /// The cycles of a period that wanders.
    pub(super) laps: Vec<Cycle>,
    /// The stretches, if there are several.
    pub(super) stretches: Vec<Stretch>,
}

impl Explanation {
    /// `analysis` was made with these `options`.
    pub(crate) fn new(
        title: &str,
        series: &Series<'_>,
        analysis: &Analysis,
        options: &Options,
    ) -> Self {
        let uncut = Self::uncut(title, series, analysis);
        let options = Options { is_thorough: true, explains: false, ..options.clone() };
        let cut = || segment(series, &uncut.course.samples, analysis.clone(), &options).ok();
        let stretches = (uncut.course.times.len() <= MOST_SEGMENTED).then(cut).flatten();
        Self { stretches: stretches.filter(|all| all.len() > 1).unwrap_or_default(), ..uncut }
    }

    /// The same with no stretches, which are slow to find.
    pub(crate) fn uncut(title: &str, series: &Series<'_>, analysis: &Analysis) -> Self {
        let course = Course::new(series, analysis);
        let wanders = analysis.detection.periods.first().is_some_and(|period| period.wanders);
        let laps = wanders.then(|| cycles(series, &course.samples, analysis).ok()).flatten();
        Self {
            title: title.to_owned(),
            analysis: analysis.clone(),
            threshold: None,
            laps: laps.unwrap_or_default(),
            stretches: Vec::new(),
            course,
        }
    }

    /// Marks the values whose score is beyond this.
    pub(crate) fn threshold(self, threshold: f64) -> Result<Self> {
        match threshold > 0.0 {
            true => Ok(Self { threshold: Some(threshold), ..self }),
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
