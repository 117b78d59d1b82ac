//! Between bytes on disk and Arrow batches, both ways.

mod read;
mod scratch;
mod words;
mod write;

pub(crate) use read::{
    Dataset, DecimalMark, InputFormat, NO_DELIMITER, ReadOptions, Role, open,
    silence_decoder_panics,
};
pub(crate) use scratch::remove_scratch_and_exit;
pub(crate) use words::printable;
pub(crate) use write::{Format, Output, TableWriter, WriteOptions, stdout_closed, write_bytes};
