//! One series in, one [`Detection`] out.

mod candidates;
mod detector;
mod kinds;
mod map;
mod outcome;
mod states;
#[cfg(test)]
mod testing;

pub use candidates::spectral::stages::{each_stage, scanning};
pub use detector::Detector;
pub use map::{Evidence, StateKind};
pub use outcome::{Candidate, Detection, Period, Rejection, Spectrum, Verdict};

use crate::Result;
use candidates::spectral;

/// Judges evenly spaced values with the default options. NaN and infinities are gaps.
pub fn detect(values: &[f64]) -> Detection {
    spectral::judge(&Detector::default(), values)
}

impl Detector {
    /// Judges evenly spaced values. NaN and infinities are gaps.
    ///
    /// # Errors
    /// If an option makes no sense.
    ///
    /// # Example
    /// ```
    /// let values: Vec<f64> = (0..700).map(|day| if day % 7 < 5 { 10.0 } else { 2.0 }).collect();
    /// let detection = periodik::Detector::new().alpha(0.001).max_period(30.0).detect(&values)?;
    /// assert_eq!((detection.period(), detection.kappa), (Some(7.0), Some(1)));
    /// # Ok::<(), periodik::Error>(())
    /// ```
    pub fn detect(&self, values: &[f64]) -> Result<Detection> {
        self.validate()?;
        Ok(spectral::judge(self, values))
    }
}
