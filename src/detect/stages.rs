//! The stages of the detector one at a time, for the benchmarks.

use std::hint::black_box;

use super::candidates::{numbers, spectral};
use super::{Detector, decide};

/// Calls `measure` with each stage's name and a closure that runs it on `values`, which have this `period`.
pub fn each_stage(values: &[f64], period: f64, mut measure: impl FnMut(&str, &dyn Fn())) {
    spectral::stages::each_stage(values, period, &mut measure);
    for found in numbers::find(&scanning(), values).significant.iter().take(1) {
        measure("states", &|| drop(black_box(decide::count(period, &found.observations, true))));
    }
}

/// The detector as `scan` runs it, which keeps no spectrum.
pub fn scanning() -> Detector {
    Detector { explains: false, ..Detector::default() }
}
