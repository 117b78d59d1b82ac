//! Finds the periods in time series, and says no when there are none.
//!
//! A series is turned into states, and is periodic exactly when the map from each state to its
//! dominant successor has κ > 0.
//!
//! ```
//! let values: Vec<f64> = (0..500).map(|t| (f64::from(t) / 4.0).sin()).collect();
//! let period = periodik::detect(&values).period().unwrap();
//! assert!((period - 25.13).abs() < 0.01);
//! ```
//!
//! | For | See |
//! |---|---|
//! | One series | [`detect()`], and [`Detector`] for options, uneven times, events and states |
//! | One series with timestamps, calendars and counters | [`detect_series`] |
//! | A matrix of series | [`Detector::detect_rows`] |
//! | A Polars `DataFrame` | `periodik::polars`, with the feature `polars` |
//! | Tables of series, with clocks and anomalies | [`table`] |
//! | κ of a map or of any directed graph | [`dynamics`], [`graph`] |
//! | The exhaustive check of the theorem | [`verify`] |
//!
//! Name the types of Arrow and ndarray as `periodik::arrow` and `periodik::ndarray`, since their
//! versions change with this crate's.

#![warn(missing_docs)]
// Some of the crate's private items serve only the command line.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

pub use {arrow, ndarray};

mod alerts;
// A program has one allocator, and with `cli` the binary chooses it.
#[cfg(all(feature = "python", not(feature = "cli")))]
mod allocator;
mod axis;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod cycles;
mod detect;
pub mod dynamics;
mod error;
mod files;
pub mod graph;
mod model;
mod packed;
#[cfg(feature = "plot")]
pub mod plot;
#[cfg(feature = "polars")]
pub mod polars;
#[cfg(feature = "python")]
mod python;
mod ring;
mod segment;
mod series;
mod stats;
pub mod table;
pub mod verify;
mod watch;

pub use axis::{Report, Shape};
pub use detect::{
    Candidate, Detection, Detector, Evidence, Period, Rejection, Spectrum, StateKind, Verdict,
    detect,
};
pub use error::{Error, ErrorKind, Result};
pub use series::Length;
pub use table::{Times, detect_series};

/// For this crate's benchmarks. It is not part of the API.
#[doc(hidden)]
pub mod __bench {
    pub use crate::detect::{each_stage, scanning};
}
