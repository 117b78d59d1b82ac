//! The sources of candidate periods.

mod band;
pub(super) mod events;
pub(super) mod recurrence;
pub(super) mod spectral;
pub(super) mod symbols;
pub(super) mod uneven;
