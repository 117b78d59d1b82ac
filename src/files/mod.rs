//! Between bytes on disk and Arrow batches, both ways. The library alone only locks and replaces files.

mod lock;
#[cfg(feature = "cli")]
mod paths;
#[cfg(feature = "cli")]
mod read;
mod scratch;
mod staged;
#[cfg(feature = "cli")]
mod words;
#[cfg(feature = "cli")]
mod write;

pub(crate) use lock::Lock;
#[cfg(feature = "cli")]
pub(crate) use paths::is_same_file;
#[cfg(feature = "cli")]
pub(crate) use read::{
    Client, Dataset, DecimalMark, InputFormat, Line, NO_DELIMITER, Parsed, Parser, Query,
    ReadOptions, Role, Samples, TOKEN_VARIABLE, extension, is_workbook, open, read_lines,
    silence_decoder_panics, unpacked,
};
pub(crate) use scratch::remove_scratch_and_exit;
pub(crate) use staged::{Staged, is_device};
#[cfg(feature = "cli")]
pub(crate) use words::printable;
#[cfg(feature = "cli")]
pub(crate) use write::{
    Format, Output, TableWriter, WriteOptions, is_closed_pipe, stdout_closed, write_bytes,
};
