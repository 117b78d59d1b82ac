//! Turns a decoder's panic on a damaged file into an error.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

use crate::files::words::reason;
use crate::{Error, Result};

pub(super) const GAVE_UP: &str = "the decoder gave up";

thread_local! {
    static DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Keeps the panics that [`decoding`] catches off standard error. Others are still printed.
pub(crate) fn silence_decoder_panics() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !DECODING.get() {
            print(panic);
        }
    }));
}

/// Runs a library's decoder, which may index by lengths that it read from the file.
pub(super) fn decoding<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    let outer = DECODING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    DECODING.set(outer);
    outcome.unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        Err(damaged(format_args!("{GAVE_UP}: {}", text.lines().next().unwrap_or_default())))
    })
}

pub(super) fn damaged(cause: impl Display) -> Error {
    let cause = reason(&cause);
    let or_new = if cause.contains("supported") { ", or uses what cannot be read" } else { "" };
    Error::data(format!("the file is truncated or corrupt{or_new} ({cause})"))
}
