//! Values at uneven times.

use super::outcome::Findings;
use super::{Detection, Detector};

pub(super) fn judge(_detector: &Detector, _times: &[f64], values: &[f64]) -> Detection {
    Findings::new(values.len(), 0.0, 0.0).decide()
}
