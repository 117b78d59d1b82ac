//! The arguments that say where a table goes, and in which format.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::remark;
use crate::Result;
use crate::files::{Format, Output, TableWriter, WriteOptions};

#[derive(clap::Args)]
pub(crate) struct OutputArgs {
    /// Write to this file and not to standard output; a failed run leaves it as it was
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,

    /// [default: by the file's extension; else table at a terminal and csv in a pipe]
    #[arg(long, help_heading = "Output")]
    format: Option<Format>,

    /// In a CSV file, put no apostrophe before text that a spreadsheet would run as a formula
    #[arg(long, help_heading = "Output")]
    raw_text: bool,
}

impl OutputArgs {
    pub(crate) fn new(output: Option<PathBuf>, format: Option<Format>, raw_text: bool) -> Self {
        Self { output, format, raw_text }
    }

    /// The file to write, or none for standard output.
    pub(crate) fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    pub(crate) fn format(&self) -> Format {
        self.format.unwrap_or_else(|| match self.path() {
            Some(path) => Format::of_path(path).unwrap_or(Format::Csv),
            None if io::stdout().is_terminal() => Format::Table,
            None => Format::Csv,
        })
    }

    /// Fails now, and not after the work, if the output cannot be written.
    pub(crate) fn check(&self) -> Result<()> {
        self.options().validate()?;
        Output::check(self.path())
    }

    pub(crate) fn writer(&self, schema: SchemaRef) -> Result<TableWriter> {
        TableWriter::create(&self.options(), schema)
    }

    pub(crate) fn write_all(&self, batch: &RecordBatch) -> Result<()> {
        let mut writer = self.writer(batch.schema())?;
        writer.write(batch)?;
        writer.finish()
    }

    fn options(&self) -> WriteOptions<'_> {
        WriteOptions {
            path: self.path(),
            format: self.format(),
            format_is_guessed: self.format.is_none(),
            raw_text: self.raw_text,
            remark: |text| remark(text),
        }
    }
}
