//! Arrow batches to a file or to standard output, in any format.

mod aligned;
mod cells;
mod delimited;
mod output;
#[cfg(test)]
mod tests;

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow_json::writer::LineDelimited;
use flate2::write::GzEncoder;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use rayon::prelude::*;

pub(crate) use self::output::{Output, stdout_closed, write_bytes};
use self::{aligned::Aligned, delimited::Delimited, output::failure};
use super::words::{counted, printable};
use crate::{Error, Result};

/// Rows that one worker turns into text at a time.
const SLICE_ROWS: usize = 4096;
/// A row group is held in memory until it is written, so it is closed at about this size.
const ROW_GROUP_BYTES: usize = 64 << 20;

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
    /// The format that a file's extension stands for, looking past a last `.gz`.
    pub(crate) fn of_path(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        match name.trim_end_matches(".gz").rsplit_once('.')?.1 {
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
    Aligned(Sink, Aligned),
    Delimited(Sink, Delimited),
    JsonLines(Sink),
    JsonArray { sink: Sink, is_empty: bool },
    Parquet(Box<ArrowWriter<Sink>>),
    Arrow(Box<arrow_ipc::writer::FileWriter<Sink>>),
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
    fn start(output: Output, options: &WriteOptions, schema: SchemaRef) -> Result<Self, Failure> {
        let is_terminal = output.is_terminal();
        let extension = options.path.and_then(Path::extension).unwrap_or_default();
        let mut sink = if extension.eq_ignore_ascii_case("gz") {
            Sink::Gzip(Box::new(GzEncoder::new(output, flate2::Compression::default())))
        } else {
            Sink::Plain(output)
        };
        Ok(match options.format {
            Format::Table => Self::Aligned(sink, Aligned::new(&schema, is_terminal)),
            Format::Csv | Format::Tsv => {
                let delimiter = if options.format == Format::Csv { b',' } else { b'\t' };
                let guards_formulas = options.path.is_some() && !options.raw_text;
                let delimited = Delimited::new(delimiter, guards_formulas, is_terminal);
                sink.write_all(&delimited.header(&schema)?)?;
                Self::Delimited(sink, delimited)
            }
            Format::Jsonl => Self::JsonLines(sink),
            Format::Json => Self::JsonArray { sink, is_empty: true },
            Format::Parquet => {
                let properties =
                    WriterProperties::builder().set_compression(Compression::SNAPPY).build();
                Self::Parquet(Box::new(ArrowWriter::try_new(sink, schema, Some(properties))?))
            }
            Format::Arrow => {
                let schema = cells::schema_without_dictionaries(&schema);
                Self::Arrow(Box::new(arrow_ipc::writer::FileWriter::try_new(sink, &schema)?))
            }
        })
    }

    fn write(&mut self, batch: &RecordBatch) -> Result<(), Failure> {
        match self {
            Self::Aligned(sink, aligned) => aligned.write(sink, batch),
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
            Self::Parquet(writer) => {
                writer.write(batch)?;
                if writer.in_progress_size() > ROW_GROUP_BYTES {
                    writer.flush()?;
                }
                Ok(())
            }
            Self::Arrow(writer) => Ok(writer.write(&cells::without_dictionaries(batch)?)?),
        }
    }

    fn finish(self, closing: &str) -> Result<Output, Failure> {
        let sink = match self {
            Self::Aligned(mut sink, aligned) => {
                aligned.finish(&mut sink, closing)?;
                sink
            }
            Self::Delimited(sink, _) | Self::JsonLines(sink) => sink,
            Self::JsonArray { mut sink, is_empty } => {
                sink.write_all(if is_empty { b"[]\n" } else { b"\n]\n" })?;
                sink
            }
            Self::Parquet(writer) => writer.into_inner()?,
            Self::Arrow(writer) => writer.into_inner()?,
        };
        Ok(match sink {
            Sink::Plain(output) => output,
            Sink::Gzip(encoder) => encoder.finish()?,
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
        let texts: Result<Vec<_>, _> = starts.par_iter().map(|at| encode(&slice(at))).collect();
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
    if !is_terminal {
        return Ok(text);
    }
    // JSON escapes only the lowest control characters; a terminal obeys more.
    let mut escaped = Vec::with_capacity(text.len());
    for c in String::from_utf8(text)?.chars() {
        if c != '\n' && printable(c.encode_utf8(&mut [0; 4])).len() > c.len_utf8() {
            write!(escaped, "\\u{:04x}", u32::from(c))?;
        } else {
            write!(escaped, "{c}")?;
        }
    }
    Ok(escaped)
}

enum Sink {
    Plain(Output),
    Gzip(Box<GzEncoder<Output>>),
}

impl Sink {
    fn is_terminal(&self) -> bool {
        matches!(self, Self::Plain(output) if output.is_terminal())
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(output) => output.write(bytes),
            Self::Gzip(encoder) => encoder.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Plain(output) => output.flush(),
            Self::Gzip(encoder) => encoder.flush(),
        }
    }
}
