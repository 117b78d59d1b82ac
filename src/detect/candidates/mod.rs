//! The sources of candidates, one for each kind of series.
//!
//! Each `find` tests periods against its own null hypothesis and gives `Findings`, never a verdict.

pub(crate) mod calendar;
mod estimate;
pub(crate) mod events;
pub(crate) mod harmonics;
pub(crate) mod numbers;
mod recurrence;
mod rings;
mod scope;
pub(super) mod spectral;
pub(crate) mod symbols;
pub(crate) mod uneven;
