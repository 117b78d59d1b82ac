//! Files, folders and streams as one table.

mod chunks;
mod content;
mod dataset;
mod find;
mod guard;
mod ipc;
mod ipc_schema;
mod json;
mod lakehouse;
mod options;
mod parquet;
mod partition;
mod prometheus;
mod schema;
mod stream;
#[cfg(test)]
mod tests;
mod text;
mod workbook;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::datatypes::Fields;
use rayon::prelude::*;

use self::content::Content;
pub(crate) use self::dataset::Dataset;
use self::find::Input;
pub(crate) use self::find::{extension, is_workbook};
pub(crate) use self::guard::silence_decoder_panics;
pub(crate) use self::options::{DecimalMark, InputFormat, NO_DELIMITER, ReadOptions, Role};
pub(crate) use self::prometheus::{Client, Query, Samples, TOKEN_VARIABLE};
pub(crate) use self::stream::{Line, Parsed, Parser, read_lines};
use super::paths::check_not_output;
use super::words::counted;
use crate::table::Batches;
use crate::{Error, Result};

/// The most rows in a batch of a columnar file.
const BATCH_ROWS: usize = 1 << 14;
/// Batches of wide tables and of long lists have fewer rows, to hold about this many values.
const BATCH_VALUES: usize = 1 << 22;
/// The most columns in a table.
const MAX_COLUMNS: usize = 200_000;
/// Remarks of one kind are given this many times, and then counted.
const REPEATS: usize = 3;

/// One file as a table. Its errors and remarks leave the file's name to the caller.
trait FileTable: Send + Sync {
    /// A column with nothing in it has the type `Null`.
    fn fields(&self) -> &Fields;

    /// How many rows each part holds, where that is known without reading it.
    fn part_rows(&self) -> Vec<Option<u64>>;

    /// Reads the columns, which ascend and do not repeat.
    fn read(&self, part: usize, columns: &[(usize, Reading)]) -> Result<Batches<'_>>;

    /// Such as "line 12".
    fn locate(&self, part: usize, row: usize) -> String;

    /// Whether every cell is stored as text.
    fn is_delimited(&self) -> bool {
        false
    }
}

/// How the cells of a text file are wanted. Files that store types have only the first way.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    Typed,
    /// As text, since the column is text in another file.
    Text,
    /// As text, with even the spaces around it.
    Verbatim,
}

/// What opening one file needs, and what it has to say.
struct Opening<'a> {
    options: &'a ReadOptions,
    /// Told of each further stretch of bytes examined.
    advance: &'a (dyn Fn(u64) + Sync),
    remarks: Vec<String>,
}

/// A file's table, or none if it is blank.
type Opened = Option<Box<dyn FileTable>>;

/// Opens files, folders, globs and `-` as one table. `progress` hears of bytes done and in all.
pub(crate) fn open(
    inputs: &[PathBuf],
    options: &ReadOptions,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Dataset> {
    let mut remarks = Vec::new();
    let mut inputs = find::expand(inputs, options.format.is_some(), &mut remarks)?;
    inputs.iter().try_for_each(|input| check_not_output(input.location(), &input.name))?;
    let warnings = lakehouse::warnings(&mut inputs);
    remarks.extend(warnings.iter().cloned());
    // Such a table's lists of deleted rows may be what cannot be read.
    open_all(inputs, options, progress, remarks).map_err(|error| match warnings.first() {
        Some(warning) => Error::new(error.kind(), format!("{error}. {warning}")),
        None => error,
    })
}

/// Calls `read` with the path of a file, or of an unpacked copy if it is compressed.
pub(crate) fn unpacked<T>(path: &Path, read: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let input = Input { name: path.display().to_string(), path: Some(path.into()), bytes: 0 };
    match path.is_file() {
        true => read(Content::unpack(&input).map_err(|e| unreadable(&input.name, e))?.path()),
        false => read(path),
    }
}

fn open_all(
    inputs: Vec<Input>,
    options: &ReadOptions,
    progress: &(dyn Fn(u64, u64) + Sync),
    mut remarks: Vec<String>,
) -> Result<Dataset> {
    let (done, total) = (AtomicU64::new(0), AtomicU64::new(inputs.iter().map(|i| i.bytes).sum()));
    let advance = |bytes| progress(done.fetch_add(bytes, Relaxed) + bytes, total.load(Relaxed));
    let open_one = |input: &Input| {
        let mut opening = Opening { options, advance: &advance, remarks: Vec::new() };
        let table = Content::unpack(input).and_then(|content| {
            total.fetch_add(content.len().saturating_sub(input.bytes), Relaxed);
            guard::decoding(|| open_content(content, input, &mut opening))
        });
        Ok((table.map_err(|error| unreadable(&input.name, error))?, opening.remarks))
    };
    // Gathered first, so that it is always the first bad file that is named.
    let opened: Vec<Result<_>> = inputs.par_iter().map(open_one).collect();

    let (mut members, mut empty, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    let mut header = None;
    for (input, opened) in inputs.into_iter().zip(opened) {
        let (table, said) = opened?;
        notes.extend(said.into_iter().map(|note| (input.name.clone(), note)));
        match table {
            Some(table) if table.part_rows().iter().any(|&rows| rows != Some(0)) => {
                members.push((input, table));
            }
            Some(table) => {
                empty.push(format!("{} has no rows", input.name));
                header.get_or_insert((input, table));
            }
            None => empty.push(format!("{} is empty", input.name)),
        }
    }
    remarks.extend(condensed(notes));
    if let Some(first) = empty.first() {
        let others = (empty.len() > 1).then(|| counted(empty.len() as u64 - 1, "other file"));
        let empty = others.map_or(first.clone(), |others| format!("{first}, like {others}"));
        members.extend(header.filter(|_| members.is_empty() && options.may_lack_rows));
        if members.is_empty() {
            return Err(Error::data(empty));
        }
        remarks.push(empty);
    }
    Dataset::new(members, remarks)
}

/// Puts each file's name before its remarks, and keeps a lake from saying one thing for every
/// file. Remarks are of a kind when they start with the same words, figures and names aside.
fn condensed(notes: Vec<(String, String)>) -> Vec<String> {
    let mut kinds: Vec<(String, Vec<String>)> = Vec::new();
    for (name, note) in notes {
        let words = note.split(' ').filter(|word| word.bytes().all(|b| b.is_ascii_alphabetic()));
        let kind: String = words.take(2).map(|word| word.trim_end_matches('s')).collect();
        let remark = format!("{name}: {note}");
        match kinds.iter_mut().find(|(known, _)| *known == kind) {
            Some((_, remarks)) => remarks.push(remark),
            None => kinds.push((kind, vec![remark])),
        }
    }
    let shortened = kinds.into_iter().flat_map(|(_, mut remarks)| {
        if remarks.len() > REPEATS {
            let untold = counted(remarks.split_off(REPEATS).len() as u64, "more such remark");
            remarks[REPEATS - 1].push_str(&format!(" (and {untold})"));
        }
        remarks
    });
    shortened.collect()
}

fn open_content(content: Content, input: &Input, opening: &mut Opening) -> Result<Opened> {
    let format = match opening.options.format {
        Some(format) => Some(format),
        None => content.binary_format(&input.name)?,
    };
    if opening.options.sheet.is_some() && format != Some(InputFormat::Excel) {
        opening.remarks.push("is no workbook, so --sheet does not apply to it".into());
    }
    let table = match format {
        _ if content.len() == 0 => None,
        Some(InputFormat::Parquet) => Some(parquet::open(content)?),
        Some(InputFormat::Arrow) => Some(ipc::open(content, &mut opening.remarks)?),
        Some(InputFormat::Excel) => workbook::open(&content, opening)?,
        _ => {
            let is_json = |content: &Content| match format {
                Some(format) => Ok(format == InputFormat::Jsonl),
                None => json::is_json(content, &input.name),
            };
            // JSON has no title lines to skip.
            let titles = if is_json(&content)? { None } else { opening.options.skip_rows };
            let content = content.into_utf8(titles.unwrap_or(0), opening)?;
            if is_json(&content)? {
                json::open(content, opening)?
            } else {
                text::open(content, opening)?
            }
        }
    };
    Ok(table)
}

fn unreadable(name: &str, error: Error) -> Error {
    error.context(format_args!("cannot read {name}"))
}

fn check_width(columns: usize) -> Result<()> {
    if columns > MAX_COLUMNS {
        return Err(Error::data(format!(
            "it has {columns} columns, and the limit is {MAX_COLUMNS}; put each value in a row of \
             its own, with an id"
        )));
    }
    Ok(())
}
