//! What the commands have in common: input and output arguments, remarks and progress.

mod input;
mod output;
mod stderr;

pub(super) use input::{InputArgs, ReadArgs};
pub(super) use output::OutputArgs;
pub(super) use stderr::{Progress, remark, report, set_quiet};
