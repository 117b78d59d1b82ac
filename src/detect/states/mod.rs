//! The states of a series.

pub(super) mod phase;
pub(super) mod runs;
