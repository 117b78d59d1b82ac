//! Pictures and pages of the evidence.

mod course;
mod dot;
mod explanation;
mod folded;
mod frame;
mod pages;
mod panels;
mod render;
mod scene;
mod sentences;
#[cfg(test)]
mod tests;
mod ticks;

pub(crate) use explanation::Explanation;
pub(crate) use pages::report;

use crate::axis::{Analysis, Axis, Options};
use crate::series::{Clock, PeriodUnit, Series, Times, Values};
use crate::{Detection, Result};

/// Draws the evidence for `detection`, which was made from these evenly spaced `values`: the
/// series with its fit, the folded cycle, the spectrum and the transition graph.
///
/// ```
/// let values: Vec<f64> = (0..120).map(|i| f64::from(i % 12)).collect();
/// let svg = periodik::plot::svg(&periodik::detect(&values), &values)?;
/// assert!(svg.starts_with("<svg") && svg.contains("periodic"));
/// # Ok::<(), periodik::Error>(())
/// ```
///
/// # Errors
/// If the picture cannot be drawn.
pub fn svg(detection: &Detection, values: &[f64]) -> Result<String> {
    let analysis = Analysis {
        detection: detection.clone(),
        unit: PeriodUnit::Rows,
        label: None,
        period_samples: detection.period(),
        season_length: None,
        profile: None,
        advice: Vec::new(),
        axis: Axis {
            clock: Clock::Elapsed,
            step: Some(1.0),
            is_exact: true,
            month_clock: None,
            is_counter: false,
        },
        is_declared: false,
        zone: None,
    };
    let series = Series { times: Times::Rows, values: Values::Numbers(values) };
    Explanation::new("The series", &series, &analysis, &Options::default()).svg()
}
