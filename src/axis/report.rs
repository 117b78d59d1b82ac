//! All that was found of one series, for callers outside the crate.

use serde::Serialize;

use super::{Analysis, Profile};
use crate::detect::{Detection, Period};
use crate::series::{Series, Values};

/// A period within this share of a whole fraction of another goes into it evenly.
const NESTED: f64 = 0.005;

/// What [`detect_series`](crate::detect_series) found: a row of a scan, with its evidence.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The verdict, the periods and the evidence, with every length in `period_unit`.
    pub detection: Detection,
    /// `s` for timestamps, `time` for plain numbers, or `rows`.
    pub period_unit: &'static str,
    /// The strongest period in sampling steps; `None` for uneven times too.
    pub period_samples: Option<f64>,
    /// `period_samples` rounded, or 1 with no period; `None` for uneven times.
    pub season_length: Option<u64>,
    /// Every period in whole steps, shortest first; `None` for uneven times.
    pub season_lengths: Option<Vec<u64>>,
    /// From trough to peak of the strongest cycle.
    pub amplitude: Option<f64>,
    /// When that cycle peaks, such as `Dec`, `Sat`, `14:30` or `25%`.
    pub peak: Option<String>,
    /// Whether the values were taken as a running total, and judged by their increments.
    pub is_counter: bool,
    /// One for each of `detection.periods`.
    pub shapes: Vec<Shape>,
}

/// The mean cycle of one period.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Shape {
    /// The period for people, such as `1d` or `37.02`.
    pub label: String,
    /// Its height above its mean in each of its equal parts, less any shorter period that goes
    /// into it evenly. It starts in January, on Monday or at midnight where it has one, and else
    /// with the series, or at the trough if its beats wander. Empty for text states.
    pub heights: Vec<f64>,
}

impl Report {
    pub(crate) fn new(series: &Series<'_>, analysis: Analysis) -> Self {
        let shape = |(rank, period): (usize, &Period)| {
            let folded = || Profile::new(series, analysis.zone.as_ref(), &analysis.axis, period);
            let profile = analysis.profile.clone().filter(|_| rank == 0).unwrap_or_else(folded);
            let heights = match series.values {
                Values::States(_) => Vec::new(),
                _ => own_heights(&profile, period, &analysis.detection.periods),
            };
            Shape { label: analysis.label_of(period), heights }
        };
        Self {
            shapes: analysis.detection.periods.iter().enumerate().map(shape).collect(),
            period_unit: analysis.unit.as_str(),
            period_samples: analysis.period_samples,
            season_length: analysis.season_length,
            season_lengths: analysis.season_lengths(),
            amplitude: analysis.profile.as_ref().and_then(|profile| profile.amplitude),
            peak: analysis.profile.as_ref().and_then(|profile| Some(profile.peak?.to_string())),
            is_counter: analysis.axis.is_counter,
            detection: analysis.detection,
        }
    }
}

/// A week's fold holds seven of the day's. Other periods average out of it by themselves.
fn own_heights(profile: &Profile, period: &Period, all: &[Period]) -> Vec<f64> {
    let times_in = |other: &Period| {
        let times = period.length / other.length;
        let is_whole = (times / times.round() - 1.0).abs() < NESTED;
        Some(times.round() as usize).filter(|&times| is_whole && times <= profile.parts())
    };

    let nested: Vec<usize> = all.iter().filter_map(times_in).filter(|&times| times > 1).collect();
    let divides = |parts: &usize| nested.iter().all(|times| parts.is_multiple_of(*times));
    let parts = (profile.parts()..=2 * profile.parts()).find(divides).unwrap_or(profile.parts());
    let mut heights = profile.outline(parts);
    // What repeats in every part is the mean.
    for times in nested.into_iter().chain([parts]).filter(|&times| parts.is_multiple_of(times)) {
        let length = (heights.len() / times).max(1);
        for part in 0..length.min(heights.len()) {
            let mean = heights[part..].iter().step_by(length).sum::<f64>() / times as f64;
            heights[part..].iter_mut().step_by(length).for_each(|height| *height -= mean);
        }
    }
    heights
}
