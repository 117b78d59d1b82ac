//! What the commands have in common: input and output arguments, signals, remarks and progress.

mod input;
mod output;
mod prometheus;
mod signals;
mod stderr;

pub(super) use input::{InputArgs, ReadArgs};
pub(super) use output::OutputArgs;
pub(super) use prometheus::{PrometheusArgs, fetch, now, wait};
pub(super) use signals::{is_stopped, stop_gently, watch_signals};
pub(super) use stderr::{Progress, remark, report, set_quiet};
