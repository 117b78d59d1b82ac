//! Arrow batches in, Arrow batches out.

mod source;

pub(crate) use source::{Batches, Source};
