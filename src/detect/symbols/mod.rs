//! Text states.

use super::outcome::Findings;
use super::{Detection, Detector, recurrence};

pub(super) fn judge(detector: &Detector, states: &[Option<u32>]) -> Detection {
    let known = || states.iter().flatten();
    let points = known().count();
    let missing = 1.0 - points as f64 / states.len().max(1) as f64;
    let is_constant = known().zip(known().skip(1)).all(|(a, b)| a == b);
    Findings::screen(points, missing, is_constant).unwrap_or_else(|| {
        recurrence::find_in_states(detector, states)
            .unwrap_or_else(|| Findings::new(points, missing, states.len() as f64))
            .decide()
    })
}
