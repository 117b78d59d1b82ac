//! Arrow IPC: files (Feather version 2) by runs of record batches, and streams from end to end.

use std::io::Write;
use std::ops::Range;

use arrow::array::RecordBatch;
use arrow::datatypes::{Fields, SchemaRef};
use arrow::error::ArrowError;
use arrow_ipc::reader::{FileReader, StreamReader, read_footer_length};

use super::content::{ARROW_FILE, Content, failed};
use super::guard::damaged;
use super::ipc_schema::{mend_footer, mend_message};
use super::{BATCH_ROWS, FileTable, Reading, check_width};
use crate::Result;
use crate::table::Batches;

/// About how much of a file makes a part.
const PART_BYTES: u64 = if cfg!(test) { 1 << 10 } else { 16 << 20 };
/// Enough for the schema of the widest table.
const MAX_SCHEMA_BYTES: usize = 32 << 20;

struct Ipc {
    content: Content,
    schema: SchemaRef,
    /// The record batches of each part. A stream has no index, and is one part.
    parts: Vec<Option<Range<usize>>>,
}

type Stored = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;

pub(super) fn open(content: Content, remarks: &mut Vec<String>) -> Result<Box<dyn FileTable>> {
    let is_file = content.head(ARROW_FILE.len())? == ARROW_FILE;
    open_as(content.clone(), is_file).or_else(|error| match mended(&content, is_file, remarks)? {
        Some(copy) => open_as(copy, is_file),
        None => Err(error),
    })
}

/// A copy whose 128-bit integers are labelled as bytes, if there are any.
fn mended(content: &Content, is_file: bool, remarks: &mut Vec<String>) -> Result<Option<Content>> {
    let (start, mut bytes) = match is_file {
        true => {
            let end = content.len().saturating_sub(10);
            let tail = content.bytes(end..content.len())?.try_into().unwrap_or_default();
            let length = read_footer_length(tail).unwrap_or(0).min(MAX_SCHEMA_BYTES);
            let start = end.saturating_sub(length as u64);
            (start as usize, content.bytes(start..end)?)
        }
        false => (0, content.head(MAX_SCHEMA_BYTES)?),
    };
    let names = if is_file { mend_footer(&mut bytes) } else { mend_message(&mut bytes) };
    let Some(name) = names.last() else { return Ok(None) };
    remarks.push(format!("read as bytes the 128-bit integers in column `{name}`"));
    let mut at = 0;
    let copy = Content::rewrite(content.open()?, failed, |stretch, to| {
        let mut stretch = stretch.to_vec();
        let patch = bytes.iter().skip(usize::saturating_sub(at, start));
        let patched = stretch.iter_mut().skip(start.saturating_sub(at));
        patched.zip(patch).for_each(|(byte, new)| *byte = *new);
        at += stretch.len();
        to.write_all(&stretch)
    });
    copy.map(Some)
}

fn open_as(content: Content, is_file: bool) -> Result<Box<dyn FileTable>> {
    let (schema, parts) = if is_file {
        let reader = FileReader::try_new_buffered(content.open()?, None).map_err(damaged)?;
        let count = reader.num_batches();
        let size = count.div_ceil((content.len() / PART_BYTES).max(1) as usize).max(1);
        let parts = (0..count).step_by(size).map(|start| Some(start..count.min(start + size)));
        (reader.schema(), parts.collect())
    } else {
        let mut reader = StreamReader::try_new_buffered(content.open()?, None).map_err(damaged)?;
        let has_rows = reader.any(|batch| !batch.is_ok_and(|batch| batch.num_rows() == 0));
        (reader.schema(), if has_rows { vec![None] } else { Vec::new() })
    };
    check_width(schema.fields().len())?;
    Ok(Box::new(Ipc { content, schema, parts }))
}

impl Ipc {
    fn stored(&self, part: usize, columns: Vec<usize>) -> Result<Stored> {
        let file = self.content.open()?;
        let Some(batches) = &self.parts[part] else {
            return Ok(Box::new(
                StreamReader::try_new_buffered(file, Some(columns)).map_err(damaged)?,
            ));
        };
        let mut reader = FileReader::try_new_buffered(file, Some(columns)).map_err(damaged)?;
        reader.set_index(batches.start).map_err(damaged)?;
        Ok(Box::new(reader.take(batches.len())))
    }
}

impl FileTable for Ipc {
    fn fields(&self) -> &Fields {
        self.schema.fields()
    }

    fn part_rows(&self) -> Vec<Option<u64>> {
        vec![None; self.parts.len()]
    }

    fn read(&self, part: usize, columns: &[(usize, Reading)]) -> Result<Batches<'_>> {
        let stored = self.stored(part, columns.iter().map(|&(column, _)| column).collect())?;
        Ok(Box::new(stored.flat_map(|batch| {
            match batch {
                Err(cause) => vec![Err(damaged(cause))],
                Ok(batch) => (0..batch.num_rows())
                    .step_by(BATCH_ROWS)
                    .map(|start| Ok(batch.slice(start, BATCH_ROWS.min(batch.num_rows() - start))))
                    .collect(),
            }
        })))
    }

    fn locate(&self, part: usize, row: usize) -> String {
        let earlier = (0..part).filter_map(|part| self.stored(part, Vec::new()).ok()).flatten();
        let before: usize = earlier.map_while(Result::ok).map(|batch| batch.num_rows()).sum();
        format!("row {}", before + row + 1)
    }
}
