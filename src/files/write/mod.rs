//! Arrow batches to a file or to standard output, in any format.

mod aligned;
mod behind;
mod cells;
mod delimited;
mod output;
mod parquet;
#[cfg(test)]
mod tests;

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow_json::writer::LineDelimited;
use rayon::prelude::*;

pub(crate) use self::output::{Output, is_closed_pipe, stdout_closed, write_bytes};
use self::{aligned::Aligned, delimited::Delimited, output::failure, parquet::Parquet};
use super::read::extension;
use super::words::{counted, printable_json};
use crate::table::columns::spelled_batch;
use crate::{Error, Result};

/// Rows that one worker turns into text at a time.
const SLICE_ROWS: usize = 4096;

/// The formats in which a table can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    Table,
    Csv,
    Tsv,
    #[value(alias = "ndjson")]
    Jsonl,
    Json,
    Parquet,
    #[value(aliases = ["ipc", "feather"])]
    Arrow,
}

impl Format {
    /// The format that a file's extension stands for, looking past that of its compression.
    pub(crate) fn of_path(path: &Path) -> Option<Self> {
        match extension(&path.to_string_lossy())?.as_str() {
            "csv" | "txt" => Some(Self::Csv),
            "tsv" | "tab" => Some(Self::Tsv),
            "jsonl" | "ndjson" => Some(Self::Jsonl),
            "json" => Some(Self::Json),
            "parquet" | "pq" => Some(Self::Parquet),
            "arrow" | "ipc" | "feather" => Some(Self::Arrow),
            _ => None,
        }
    }
}

/// Where and how a table is written.
pub(crate) struct WriteOptions<'a> {
    /// None for standard output.
    pub(crate) path: Option<&'a Path>,
    pub(crate) format: Format,
    /// Whether the user left the format to us.
    pub(crate) format_is_guessed: bool,
    /// Leave formulas in a CSV file as they are.
    pub(crate) raw_text: bool,
    /// Told of anything that was changed on the way out.
    pub(crate) remark: fn(&str),
}

impl WriteOptions<'_> {
    pub(crate) fn validate(&self) -> Result<()> {
        let is_binary = matches!(self.format, Format::Parquet | Format::Arrow);
        match self.path {
            None if is_binary && io::stdout().is_terminal() => Err(Error::usage(
                "Parquet and Arrow cannot be shown at a terminal; name a file with -o",
            )),
            Some(path)
                if self.format_is_guessed
                    && path.extension().is_some()
                    && Format::of_path(path).is_none() =>
            {
                Err(Error::usage(format!(
                    "cannot tell a format from the name {}; end it in .csv, .tsv, .jsonl, .json, \
                     .parquet or .arrow, or give --format",
                    path.display()
                )))
            }
            _ => Ok(()),
        }
    }
}

/// Writes a table batch by batch. Nothing replaces an earlier file until [`TableWriter::finish`].
pub(crate) struct TableWriter {
    name: String,
    remark: fn(&str),
    encoder: Encoder,
}

enum Encoder {
    Aligned(Output, Aligned),
    Delimited(Output, Delimited),
    JsonLines(Output),
    JsonArray { sink: Output, is_empty: bool },
    Parquet(Box<Parquet>),
    Arrow(Box<arrow_ipc::writer::FileWriter<Output>>),
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

impl TableWriter {
    pub(crate) fn create(options: &WriteOptions, schema: SchemaRef) -> Result<Self> {
        options.validate()?;
        let output = Output::create(options.path)?;
        let name = output.name().to_owned();
        let encoder =
            Encoder::start(output, options, schema).map_err(|cause| failure(&name, cause))?;
        Ok(Self { name, remark: options.remark, encoder })
    }

    pub(crate) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.encoder.write(batch).map_err(|cause| failure(&self.name, cause))
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.finish_with("")
    }

    /// Finishes, with a closing line if the table is one for reading.
    pub(crate) fn finish_with(self, closing: &str) -> Result<()> {
        let neutralised = match &self.encoder {
            Encoder::Delimited(_, delimited) => delimited.neutralised(),
            _ => 0,
        };
        self.encoder.finish(closing).map_err(|cause| failure(&self.name, cause))?.commit()?;
        if neutralised > 0 {
            (self.remark)(&format!(
                "{}: put an apostrophe before {} that a spreadsheet would run as a formula; \
                 --raw-text turns this off",
                self.name,
                counted(neutralised, "cell")
            ));
        }
        Ok(())
    }
}

impl Encoder {
    fn start(mut sink: Output, options: &WriteOptions, schema: SchemaRef) -> Result<Self, Failure> {
        let is_terminal = sink.is_terminal();
        Ok(match options.format {
            Format::Table => Self::Aligned(sink, Aligned::new(&schema, is_terminal)),
            Format::Csv | Format::Tsv => {
                let delimiter = if options.format == Format::Csv { b',' } else { b'\t' };
                let guards_formulas = options.path.is_some() && !options.raw_text;
                let delimited = Delimited::new(delimiter, guards_formulas, is_terminal);
                sink.write_all(&delimited.header(&schema))?;
                Self::Delimited(sink, delimited)
            }
            Format::Jsonl => Self::JsonLines(sink),
            Format::Json => Self::JsonArray { sink, is_empty: true },
            Format::Parquet => Self::Parquet(Box::new(Parquet::start(sink, schema)?)),
            Format::Arrow => {
                let schema = cells::schema_without_dictionaries(&schema);
                Self::Arrow(Box::new(arrow_ipc::writer::FileWriter::try_new(sink, &schema)?))
            }
        })
    }

    fn write(&mut self, batch: &RecordBatch) -> Result<(), Failure> {
        match self {
            Self::Aligned(sink, aligned) => aligned.write(sink, &spelled_batch(batch)?),
            Self::Delimited(sink, delimited) => {
                in_slices(batch, |slice| delimited.rows(slice), |text| sink.write_all(text))
            }
            Self::JsonLines(sink) => {
                let is_terminal = sink.is_terminal();
                in_slices(batch, |rows| json_lines(rows, is_terminal), |text| sink.write_all(text))
            }
            Self::JsonArray { sink, is_empty } => {
                let is_terminal = sink.is_terminal();
                let emit = |text: &[u8]| {
                    text.split(|&byte| byte == b'\n').filter(|row| !row.is_empty()).try_for_each(
                        |row| {
                            sink.write_all(if std::mem::take(is_empty) { b"[\n" } else { b",\n" })?;
                            sink.write_all(row)
                        },
                    )
                };
                in_slices(batch, |rows| json_lines(rows, is_terminal), emit)
            }
            Self::Parquet(writer) => writer.write(batch),
            Self::Arrow(writer) => Ok(writer.write(&cells::without_dictionaries(batch)?)?),
        }
    }

    fn finish(self, closing: &str) -> Result<Output, Failure> {
        Ok(match self {
            Self::Aligned(mut sink, aligned) => {
                aligned.finish(&mut sink, closing)?;
                sink
            }
            Self::Delimited(sink, _) | Self::JsonLines(sink) => sink,
            Self::JsonArray { mut sink, is_empty } => {
                sink.write_all(if is_empty { b"[]\n" } else { b"\n]\n" })?;
                sink
            }
            Self::Parquet(writer) => writer.finish()?,
            Self::Arrow(writer) => writer.into_inner()?,
        })
    }
}

/// Turns rows into text in parallel, a few slices at a time, and emits the text in order.
fn in_slices(
    batch: &RecordBatch,
    encode: impl Fn(&RecordBatch) -> Result<Vec<u8>, Failure> + Sync,
    mut emit: impl FnMut(&[u8]) -> io::Result<()>,
) -> Result<(), Failure> {
    let starts: Vec<usize> = (0..batch.num_rows()).step_by(SLICE_ROWS).collect();
    for starts in starts.chunks(8 * rayon::current_num_threads()) {
        let slice = |&start: &usize| batch.slice(start, SLICE_ROWS.min(batch.num_rows() - start));
        let text = |start| encode(&spelled_batch(&slice(start))?);
        let texts: Result<Vec<_>, _> = starts.par_iter().map(text).collect();
        texts?.iter().try_for_each(|text| emit(text))?;
    }
    Ok(())
}

fn json_lines(batch: &RecordBatch, is_terminal: bool) -> Result<Vec<u8>, Failure> {
    let builder = arrow_json::WriterBuilder::new().with_explicit_nulls(true);
    let mut writer = builder.build::<_, LineDelimited>(Vec::new());
    writer.write(batch)?;
    writer.finish()?;
    let text = writer.into_inner();
    Ok(if is_terminal { printable_json(&String::from_utf8(text)?).into_bytes() } else { text })
}
