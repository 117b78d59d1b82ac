//! Finds the periods in time series, and says no when there are none.

#![warn(missing_docs)]
// Some of the crate's private items serve only the command line.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

pub use arrow;

mod analysis;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod detect;
pub mod dynamics;
mod error;
#[cfg(feature = "cli")]
mod files;
pub mod graph;
mod model;
#[cfg(feature = "plot")]
pub mod plot;
#[cfg(feature = "python")]
mod python;
mod series;
pub mod table;
pub mod verify;

pub use detect::{
    Candidate, Detection, Detector, Evidence, Period, Rejection, Spectrum, StateKind, Verdict,
    detect,
};
pub use error::{Error, ErrorKind, Result};
pub use series::Length;

/// For this crate's benchmarks. It is not part of the API.
#[doc(hidden)]
pub mod __bench {
    pub use crate::detect::{each_stage, scanning};
}
