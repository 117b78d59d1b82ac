//! Evenly spaced values.

use super::outcome::Findings;
use super::{Detection, Detector};

pub(super) fn judge(_detector: &Detector, values: &[f64]) -> Detection {
    let known = || values.iter().filter(|value| value.is_finite());
    let points = known().count();
    let missing = 1.0 - points as f64 / values.len().max(1) as f64;
    let is_constant = known().zip(known().skip(1)).all(|(a, b)| a == b);
    Findings::screen(points, missing, is_constant)
        .unwrap_or_else(|| Findings::new(points, missing, values.len() as f64).decide())
}
