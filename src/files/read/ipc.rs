//! Arrow IPC: files (Feather version 2) by runs of record batches, and streams from end to end.

use std::ops::Range;

use arrow::array::RecordBatch;
use arrow::datatypes::{Fields, SchemaRef};
use arrow::error::ArrowError;
use arrow_ipc::reader::{FileReader, StreamReader};

use super::content::{ARROW_FILE, Content};
use super::guard::damaged;
use super::{BATCH_ROWS, FileTable, Reading, check_width};
use crate::Result;
use crate::table::Batches;

/// About how much of a file makes a part.
const PART_BYTES: u64 = if cfg!(test) { 1 << 10 } else { 16 << 20 };

struct Ipc {
    content: Content,
    schema: SchemaRef,
    /// The record batches of each part. A stream has no index, and is one part.
    parts: Vec<Option<Range<usize>>>,
}

type Stored = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>> + Send>;

pub(super) fn open(content: Content) -> Result<Box<dyn FileTable>> {
    let (schema, parts) = if content.head(ARROW_FILE.len())? == ARROW_FILE {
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
