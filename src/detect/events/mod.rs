//! Event times.

use super::outcome::Findings;
use super::{Detection, Detector};

pub(super) fn judge(_detector: &Detector, times: &[f64]) -> Detection {
    Findings::new(times.len(), 0.0, 0.0).decide()
}
