//! Output that is one document and not a table of rows.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde::Serialize;

use crate::files::{self, Output};
use crate::{Error, Result};

#[derive(clap::Args)]
pub(super) struct DocumentArgs<F: DocumentFormat> {
    /// Write to this file and not to standard output; a failed run leaves it as it was
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,

    /// [default: by the file's extension; else table]
    #[arg(long, value_enum, help_heading = "Output")]
    format: Option<F>,
}

/// The formats of one command. Each has the name of its extension, but for the default, `table`.
pub(super) trait DocumentFormat: ValueEnum + Copy + Default + Send + Sync + 'static {}

impl<F: ValueEnum + Copy + Default + Send + Sync + 'static> DocumentFormat for F {}

impl<F: DocumentFormat> DocumentArgs<F> {
    pub(super) fn new(output: Option<PathBuf>, format: Option<F>) -> Self {
        Self { output, format }
    }

    pub(super) fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    /// The format. This fails now, and not after the work, if the output cannot be written.
    pub(super) fn format(&self) -> Result<F> {
        Output::check(self.path())?;
        let extension = self.path().and_then(|path| files::extension(&path.to_string_lossy()));
        match (self.format, extension.as_deref()) {
            (Some(format), _) => Ok(format),
            (None, None | Some("txt")) => Ok(F::default()),
            (None, Some(extension)) => F::from_str(extension, true).map_err(|_| {
                let formats = F::value_variants().iter().filter_map(F::to_possible_value);
                let names: Vec<String> = formats.map(|format| format.get_name().into()).collect();
                Error::usage(format!(
                    "this command writes no .{extension} file; choose a --format among {}",
                    names.join(", ")
                ))
            }),
        }
    }

    pub(super) fn write(&self, document: impl AsRef<[u8]>) -> Result<()> {
        files::write_bytes(self.path(), document.as_ref())
    }

    pub(super) fn write_json(&self, document: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string(document);
        let json = json.map_err(|cause| Error::io("cannot write JSON", cause))? + "\n";
        let mut output = Output::create(self.path())?;
        output.write_json(&json)?;
        output.commit()
    }
}

/// Rows of cells in columns. The last column is aligned left, and the others right.
pub(super) fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let mut text = String::new();
    for row in rows {
        let Some((last, others)) = row.split_last() else { continue };
        for (column, cell) in others.iter().enumerate() {
            text += &format!("{cell:>0$}  ", width(column).unwrap_or(0));
        }
        text += &format!("{last}\n");
    }
    text
}

/// The first `most` of `items` with `joint` between them, and a count of the rest.
pub(super) fn some_of(
    items: impl ExactSizeIterator<Item = impl AsRef<str>>,
    most: usize,
    joint: &str,
) -> String {
    let rest = items.len().saturating_sub(most) as u64;
    let shown = items.take(most).map(|item| files::printable(item.as_ref()).into_owned());
    let shown = shown.collect::<Vec<_>>().join(joint);
    if rest == 0 { shown } else { format!("{shown} and {} more", grouped(rest)) }
}

/// 1,926,351.
pub(super) fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// "1 node" or "2,000 nodes".
pub(super) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}
