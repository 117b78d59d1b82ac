//! What `annotate` and `alerts` share: learning or following every series, and the saved model.

mod ignore;
mod job;
mod model;
mod saved;

pub(crate) use ignore::IGNORE_COLUMNS;
pub(crate) use job::Job;
pub(super) use job::{Run, Wants};
pub(super) use model::Key;
pub use model::Model;
