//! Parquet, by row group.

mod types;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Fields;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::basic::Type;
use parquet::column::page::{Page, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;

use super::content::Content;
use super::guard::damaged;
use super::{BATCH_ROWS, BATCH_VALUES, FileTable, Reading, check_width};
use crate::Result;
use crate::table::Batches;

/// A larger row group is read in pieces, so that several workers share it.
const PIECE_ROWS: usize = if cfg!(test) { 1 << 10 } else { 1 << 21 };
/// Each piece steps over the page headers of those before it, which bounds their number.
const MAX_PIECES: usize = 128;

struct Parquet {
    content: Content,
    metadata: ArrowReaderMetadata,
    fields: Fields,
    /// The leaves that are decoded as bytes, and then made intervals.
    intervals: Vec<usize>,
    pieces: Vec<Piece>,
}

struct Piece {
    group: usize,
    /// Within the row group.
    rows: Range<usize>,
    /// The rows of the file before this piece.
    offset: usize,
}

pub(super) fn open(content: Content) -> Result<Box<dyn FileTable>> {
    let (metadata, intervals) = types::load(&content)?;
    check_width(metadata.schema().fields().len())?;
    let mut schema = metadata.schema().clone();
    if !intervals.is_empty() {
        let is_interval = (0..).map(|leaf| intervals.contains(&leaf));
        schema = types::with_intervals(&RecordBatch::new_empty(schema), is_interval)?.schema();
    }
    let (mut pieces, mut offset) = (Vec::new(), 0);
    for (group, described) in metadata.metadata().row_groups().iter().enumerate() {
        let count = usize::try_from(described.num_rows()).map_err(damaged)?;
        let size = count.div_ceil((count / PIECE_ROWS).clamp(1, MAX_PIECES)).max(1);
        for start in (0..count).step_by(size) {
            pieces.push(Piece {
                group,
                rows: start..count.min(start + size),
                offset: offset + start,
            });
        }
        offset += count;
    }
    Ok(Box::new(Parquet { content, metadata, fields: schema.fields().clone(), intervals, pieces }))
}

fn refused(cause: ParquetError) -> crate::Error {
    match cause {
        ParquetError::NYI(what) => crate::Error::data(format!(
            "it uses what is not supported: {}",
            crate::error::shortened(&what)
        )),
        _ => damaged(cause),
    }
}

impl Parquet {
    fn batch_rows(&self, group: usize, leaves: &[usize]) -> usize {
        let group = self.metadata.metadata().row_group(group);
        // Long strings count as one value for every eight bytes.
        let size = |&leaf: &usize| {
            let chunk = group.column(leaf);
            (chunk.num_values() as f64).max(self.decoded_bytes(chunk) / 8.0)
        };
        let per_row = leaves.iter().map(size).sum::<f64>() / group.num_rows() as f64;
        ((BATCH_VALUES as f64 / per_row) as usize).clamp(1, BATCH_ROWS)
    }

    /// A dictionary stores a long text once, and it takes its full room in every row when decoded.
    fn decoded_bytes(&self, chunk: &ColumnChunkMetaData) -> f64 {
        let stored = chunk.uncompressed_size() as f64;
        let recorded = chunk.unencoded_byte_array_data_bytes().map(|bytes| bytes as f64);
        let at_most = || Some(self.longest_entry(chunk)? as f64 * chunk.num_values() as f64);
        match chunk.column_type() {
            Type::BYTE_ARRAY => recorded.or_else(at_most).unwrap_or(0.0).max(stored),
            _ => stored,
        }
    }

    /// The longest text in a chunk's dictionary. Damage is for the reading itself to report.
    fn longest_entry(&self, chunk: &ColumnChunkMetaData) -> Option<usize> {
        let file = Arc::new(self.content.open().ok()?);
        let mut pages = SerializedPageReader::new(file, chunk, 0, None).ok()?;
        pages.peek_next_page().ok()?.filter(|page| page.is_dict)?;
        let Page::DictionaryPage { buf, .. } = pages.get_next_page().ok()?? else { return None };
        let (mut rest, mut longest) = (&buf[..], 0);
        while let Some((length, entries)) = rest.split_first_chunk() {
            let length = u32::from_le_bytes(*length) as usize;
            (rest, longest) = (entries.get(length..)?, longest.max(length));
        }
        Some(longest)
    }
}

impl FileTable for Parquet {
    fn fields(&self) -> &Fields {
        &self.fields
    }

    fn part_rows(&self) -> Vec<Option<u64>> {
        self.pieces.iter().map(|piece| Some(piece.rows.len() as u64)).collect()
    }

    fn read(&self, part: usize, columns: &[(usize, Reading)]) -> Result<Batches<'_>> {
        let Piece { group, rows, .. } = &self.pieces[part];
        let roots = columns.iter().map(|&(column, _)| column);
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), roots);
        let leaves = 0..self.metadata.parquet_schema().num_columns();
        let leaves: Vec<_> = leaves.filter(|&leaf| mask.leaf_included(leaf)).collect();
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(
            self.content.open()?,
            self.metadata.clone(),
        )
        .with_row_groups(vec![*group])
        .with_batch_size(self.batch_rows(*group, &leaves))
        .with_projection(mask);
        if rows.len() as i64 != self.metadata.metadata().row_group(*group).num_rows() {
            builder = builder.with_offset(rows.start).with_limit(rows.len());
        }
        let (mut batches, mut left) = (builder.build().map_err(refused)?, rows.len());
        let miscounted = || damaged("a row group does not hold the rows that it declares");
        Ok(Box::new(std::iter::from_fn(move || match batches.next() {
            None => (left > 0).then(|| Err(miscounted())),
            Some(batch) => Some(batch.map_err(damaged).and_then(|batch| {
                left = left.checked_sub(batch.num_rows()).ok_or_else(miscounted)?;
                let is_interval = leaves.iter().map(|leaf| self.intervals.contains(leaf));
                match self.intervals.is_empty() {
                    true => Ok(batch),
                    false => types::with_intervals(&batch, is_interval),
                }
            })),
        })))
    }

    fn locate(&self, part: usize, row: usize) -> String {
        format!("row {}", self.pieces[part].offset + row + 1)
    }
}
