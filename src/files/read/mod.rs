//! Files, folders and streams as one table.

mod options;

use std::path::PathBuf;

pub(crate) use self::options::{DecimalMark, InputFormat, NO_DELIMITER, ReadOptions, Role};
use crate::table::{Batches, Source};
use crate::{Error, Result};

pub(crate) enum Dataset {}

impl Dataset {
    pub(crate) fn remarks(&self) -> &[String] {
        match *self {}
    }
}

impl Source for Dataset {
    fn schema(&self) -> arrow::datatypes::SchemaRef {
        match *self {}
    }
    fn parts(&self) -> usize {
        match *self {}
    }
    fn rows(&self, _: usize) -> Option<u64> {
        match *self {}
    }
    fn read(&self, _: usize, _: &[usize]) -> Result<Batches<'_>> {
        match *self {}
    }
    fn locate(&self, _: usize, _: usize) -> String {
        match *self {}
    }
}

pub(crate) fn silence_decoder_panics() {}

pub(crate) fn open(
    _: &[PathBuf],
    _: &ReadOptions,
    _: &(dyn Fn(u64, u64) + Sync),
) -> Result<Dataset> {
    Err(Error::data("no input format can be read yet"))
}
