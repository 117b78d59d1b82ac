//! One series in, one [`Detection`] out.

mod detector;
mod even;
mod events;
mod evidence;
mod irregular;
mod kinds;
mod outcome;
mod recurrence;
mod symbols;
mod uneven;

pub use detector::Detector;
pub use even::stages::{each_stage, scanning};
pub use evidence::{Evidence, StateKind};
pub use outcome::{Candidate, Detection, Period, Rejection, Spectrum, Verdict};

use crate::Result;

/// Judges evenly spaced values with the default options. NaN and infinities are gaps.
pub fn detect(values: &[f64]) -> Detection {
    even::judge(&Detector::default(), values)
}

impl Detector {
    /// Judges evenly spaced values. NaN and infinities are gaps.
    ///
    /// # Errors
    /// If an option makes no sense.
    pub fn detect(&self, values: &[f64]) -> Result<Detection> {
        self.validate()?;
        Ok(even::judge(self, values))
    }
}
