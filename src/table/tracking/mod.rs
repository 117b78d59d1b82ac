//! What `annotate` and `alerts` share: learning or following every series, and the saved model.

mod ignore;
mod job;
mod model;
mod saved;

pub(crate) use ignore::IGNORE_COLUMNS;
pub(super) use ignore::{Ignored, unused};
pub(crate) use job::Job;
pub(super) use job::{Run, Wants};
pub use model::Model;
pub(super) use model::{Table, misfit};
pub(super) use saved::Heading;

pub(super) use crate::alerts::Key;
