//! One series in, one [`Detection`] out.
//!
//! 1. `candidates` finds the periods that noise does not explain, and gives `findings`.
//! 2. `states` reads the series' own observations as states, at each of those periods.
//! 3. `map` counts the moves between the states, and keeps each state's dominant successor.
//! 4. `decide` runs steps 2 and 3, and calls the series periodic exactly when a map has κ > 0.

pub(crate) mod candidates;
mod decide;
mod detector;
mod findings;
mod kinds;
mod map;
mod outcome;
mod stages;
mod states;

#[cfg(test)]
mod tests;

pub(crate) use decide::decide;
pub use detector::Detector;
pub(crate) use findings::{Background, FEWEST_POINTS, Findings};
pub use map::{Evidence, StateKind};
pub use outcome::{Candidate, Detection, Period, Rejection, Spectrum, Verdict};
pub use stages::{each_stage, scanning};

/// Judges evenly spaced values with the default options. NaN and infinities are gaps.
pub fn detect(values: &[f64]) -> Detection {
    decide(candidates::numbers::find(&Detector::default(), values))
}
