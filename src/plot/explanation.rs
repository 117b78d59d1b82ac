//! Why one series got its verdict.

use plotters::style::RGBColor;

use super::course::Course;
use super::panels;
use super::scene::{Area, CYCLE, DRIFT, GRID, INK, MUTED, Scene, Type};
use crate::axis::Analysis;
use crate::model::DEFAULT_THRESHOLD;
use crate::series::Series;
use crate::{Error, Result, Verdict};

const SIZE: (u32, u32) = (1100, 760);
const MARGIN: f64 = 32.0;
const GAP: f64 = 36.0;

/// Where the series' panel starts, and where the three under it do.
const ROWS: (f64, f64) = (96.0, 392.0);

/// A longer title would run off the picture.
const MOST_TITLE_CHARACTERS: usize = 72;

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

    pub(crate) fn svg(&self) -> Result<String> {
        self.scene().to_svg()
    }

    pub(crate) fn png(&self) -> Result<Vec<u8>> {
        self.scene().to_png()
    }

    /// The colour of what was found: cycles are blue, drift is amber, and nothing is grey.
    pub(super) fn colour(&self) -> RGBColor {
        match self.analysis.detection.verdict {
            Verdict::Periodic => CYCLE,
            Verdict::Drift => DRIFT,
            _ => MUTED,
        }
    }

    fn scene(&self) -> Scene {
        let mut scene = Scene { size: SIZE, marks: Vec::new() };
        let (left, right) = (MARGIN, f64::from(SIZE.0) - MARGIN);
        let mut title: String = self.title.chars().take(MOST_TITLE_CHARACTERS).collect();
        title.extend((title.len() < self.title.len()).then_some('…'));
        scene.text((left, 34.0), &title, Type { size: 22.0, ..Type::HEADING });
        let verdict = Type { size: 16.0, ..Type::HEADING.coloured(self.colour()) };
        scene.text((left, 62.0), &self.headline(), verdict);
        let figures = Type { size: 13.0, ..Type::SMALL.right().coloured(INK) };
        scene.text((right, 62.0), &self.figures(), figures);
        scene.line([(left, 80.0), (right, 80.0)], 1.0, GRID);

        panels::series(&mut scene, Area { left, top: ROWS.0, right, bottom: ROWS.1 - 20.0 }, self);
        let width = (right - left - 2.0 * GAP) / 3.0;
        for (column, panel) in [panels::cycles, panels::spectrum, panels::ring].iter().enumerate() {
            let left = left + column as f64 * (width + GAP);
            let bottom = f64::from(SIZE.1) - 20.0;
            panel(&mut scene, Area { left, top: ROWS.1, right: left + width, bottom }, self);
        }
        scene
    }
}
