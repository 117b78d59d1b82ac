//! The arguments that say what to read, and how.

use std::path::{Path, PathBuf};

use encoding_rs::Encoding;

use super::{Progress, remark};
use crate::Result;
use crate::files::{self, Dataset, DecimalMark, InputFormat, ReadOptions, Role};

#[derive(clap::Args)]
pub(crate) struct InputArgs {
    /// CSV, TSV, JSON Lines, Parquet, Arrow or Excel files, folders or globs; - for standard input
    #[arg(value_name = "INPUT", required_unless_present = "prometheus")]
    pub(crate) inputs: Vec<PathBuf>,

    #[command(flatten)]
    read: ReadArgs,
}

impl InputArgs {
    /// Whether the input holds more than the table: other sheets, formulas, or lines to skip.
    pub(crate) fn is_read_in_part(&self) -> bool {
        self.read.sheet.is_some()
            || self.read.skip_rows.is_some_and(|rows| rows > 0)
            || self.inputs.iter().any(|input| files::is_workbook(input))
    }

    /// Opens the input knowing which columns were named as ids and which as values.
    pub(crate) fn open_for(&self, ids: &[String], values: &[String]) -> Result<Dataset> {
        self.read.open_with_roles(&self.inputs, roles(ids, values), false)
    }

    /// The same for the next rows of a stream, of which there may be none.
    pub(crate) fn open_batch(&self, ids: &[String], values: &[String]) -> Result<Dataset> {
        self.read.open_with_roles(&self.inputs, roles(ids, values), true)
    }

    /// How to read a stream with such columns.
    pub(crate) fn options_for(&self, ids: &[String], values: &[String]) -> ReadOptions {
        self.read.options(roles(ids, values), true)
    }

    /// Opens a second table, which may have no rows, with the named columns as text.
    pub(crate) fn open_aside(&self, path: &Path, columns: &[&str]) -> Result<Dataset> {
        self.read.spelling_only().open_with_roles(&[path.into()], as_text(columns), true)
    }
}

fn roles(ids: &[String], values: &[String]) -> Vec<(String, Role)> {
    let ids = ids.iter().map(|name| (name.clone(), Role::Id));
    ids.chain(values.iter().map(|name| (name.clone(), Role::Value))).collect()
}

fn as_text(columns: &[&str]) -> Vec<(String, Role)> {
    columns.iter().map(|name| (name.to_string(), Role::Text)).collect()
}

#[derive(Default, clap::Args)]
pub(crate) struct ReadArgs {
    /// The format of the input [default: told from its content]
    #[arg(long, value_name = "FORMAT", help_heading = HEADING)]
    input_format: Option<InputFormat>,

    /// A workbook's sheet, by name or by number from 1 [default: the only one with a table]
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    sheet: Option<String>,

    /// What separates cells: one character, a code such as `\x01`, `tab`, `space` or `none` [default: inferred]
    #[arg(long, value_name = "CHAR", value_parser = delimiter, help_heading = HEADING)]
    delimiter: Option<u8>,

    /// The decimal mark; the other one then groups thousands [default: inferred]
    #[arg(long, value_name = "MARK", help_heading = HEADING)]
    decimal: Option<DecimalMark>,

    /// The text encoding, such as shift_jis [default: UTF-8, UTF-16 or Windows-1252]
    #[arg(long, value_name = "NAME", value_parser = encoding, help_heading = HEADING)]
    encoding: Option<&'static Encoding>,

    /// The first line, after --skip-rows, names the columns
    #[arg(long, conflicts_with = "no_header", help_heading = HEADING)]
    header: bool,

    /// No line names the columns: call them column_1, column_2, ...
    #[arg(long, help_heading = HEADING)]
    no_header: bool,

    /// Lines to skip above the table [default: its title rows]
    #[arg(long, value_name = "N", help_heading = HEADING)]
    skip_rows: Option<usize>,

    /// More spellings of a missing number in text files, such as -999
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        allow_hyphen_values = true,
        help_heading = HEADING
    )]
    null: Vec<String>,
}

const HEADING: &str = "Reading";

impl ReadArgs {
    /// For a second table, whose cells are spelled alike but whose layout is its own.
    pub(crate) fn spelling_only(&self) -> Self {
        let Self { decimal, encoding, .. } = *self;
        Self { decimal, encoding, null: self.null.clone(), ..Self::default() }
    }

    /// Keeps the named columns of text files as they were written, whatever they look like.
    pub(crate) fn open_with_text(&self, inputs: &[PathBuf], columns: &[&str]) -> Result<Dataset> {
        self.open_with_roles(inputs, as_text(columns), false)
    }

    fn options(&self, roles: Vec<(String, Role)>, may_lack_rows: bool) -> ReadOptions {
        ReadOptions {
            format: self.input_format,
            sheet: self.sheet.clone(),
            delimiter: self.delimiter,
            decimal: self.decimal,
            encoding: self.encoding,
            header: (self.header || self.no_header).then_some(self.header),
            skip_rows: self.skip_rows,
            nulls: self.null.clone(),
            roles,
            may_lack_rows,
        }
    }

    fn open_with_roles(
        &self,
        inputs: &[PathBuf],
        roles: Vec<(String, Role)>,
        may_lack_rows: bool,
    ) -> Result<Dataset> {
        let options = self.options(roles, may_lack_rows);
        let progress = Progress::new("reading", 0);
        let dataset = files::open(inputs, &options, &|done, total| progress.set(done, total))?;
        drop(progress);
        dataset.remarks().iter().for_each(remark);
        Ok(dataset)
    }
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    let code = text.strip_prefix("\\x").and_then(|hex| u8::from_str_radix(hex, 16).ok());
    match code.filter(u8::is_ascii).as_ref().map_or(text.as_bytes(), std::slice::from_ref) {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        b"none" => Ok(files::NO_DELIMITER),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("expected one ASCII character other than a quote, or tab, space or none"),
    }
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("expected a name such as utf-8, utf-16le, windows-1250 or shift_jis")
}
