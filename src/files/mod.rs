//! Between bytes on disk and Arrow batches, both ways.

mod paths;
mod read;
mod scratch;
mod words;
mod write;

pub(crate) use paths::is_same_file;
pub(crate) use read::{
    Dataset, DecimalMark, InputFormat, NO_DELIMITER, ReadOptions, Role, extension, open,
    silence_decoder_panics, unpacked,
};
pub(crate) use scratch::remove_scratch_and_exit;
pub(crate) use words::printable;
pub(crate) use write::{Format, Output, TableWriter, WriteOptions, stdout_closed, write_bytes};
