//! The four panels of an explanation.

mod cycles;
mod ring;
mod series;
mod spectrum;

pub(super) use cycles::cycles;
pub(super) use ring::{Ring, ring};
pub(super) use series::series;
pub(super) use spectrum::spectrum;
