//! Parquet, by row group.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, Schema, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetStatisticsPolicy;

use super::content::Content;
use super::guard::damaged;
use super::{BATCH_ROWS, FileTable, Reading, check_width};
use crate::Result;
use crate::table::Batches;

/// A larger row group is read in pieces, so that several workers share it.
const PIECE_ROWS: usize = if cfg!(test) { 1 << 10 } else { 1 << 21 };
/// Each piece steps over the page headers of those before it, which bounds their number.
const MAX_PIECES: usize = 128;
/// Batches of wide tables and of long lists have fewer rows, to hold about this many values.
const BATCH_VALUES: usize = 1 << 22;

struct Parquet {
    content: Content,
    metadata: ArrowReaderMetadata,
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
    let metadata = load(&content)?;
    check_width(metadata.schema().fields().len())?;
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
    Ok(Box::new(Parquet { content, metadata, pieces }))
}

fn load(content: &Content) -> Result<ArrowReaderMetadata> {
    let options = ArrowReaderOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let metadata = ArrowReaderMetadata::load(&content.open()?, options.clone()).map_err(refused)?;

    // INT96 is an instant, and may lie outside the years that nanoseconds reach.
    let roots = metadata.parquet_schema().root_schema().get_fields();
    let is_int96 =
        |root: usize| roots[root].is_primitive() && roots[root].get_physical_type() == Type::INT96;
    if !(0..roots.len()).any(is_int96) {
        return Ok(metadata);
    }
    let has_arrow_schema = (metadata.metadata().file_metadata().key_value_metadata())
        .is_some_and(|pairs| pairs.iter().any(|pair| pair.key == "ARROW:schema"));
    let fields = metadata.schema().fields().iter().enumerate().map(|(root, field)| {
        let field = Field::clone(field);
        match field.data_type() {
            DataType::Timestamp(_, zone) if is_int96(root) => {
                let zone = if has_arrow_schema { zone.clone() } else { Some("UTC".into()) };
                field.with_data_type(DataType::Timestamp(TimeUnit::Microsecond, zone))
            }
            _ => field,
        }
    });
    let options = options.with_schema(Arc::new(Schema::new(fields.collect::<Fields>())));
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), options).map_err(refused)
}

fn refused(cause: ParquetError) -> crate::Error {
    match cause {
        ParquetError::NYI(what) => {
            crate::Error::data(format!("it uses what is not supported: {what}"))
        }
        _ => damaged(cause),
    }
}

impl Parquet {
    fn batch_rows(&self, group: usize, mask: &ProjectionMask) -> usize {
        let group = self.metadata.metadata().row_group(group);
        let leaves =
            group.columns().iter().enumerate().filter(|&(leaf, _)| mask.leaf_included(leaf));
        // Long strings count as one value for every eight bytes.
        let size = |(_, leaf): (_, &parquet::file::metadata::ColumnChunkMetaData)| {
            leaf.num_values().max(leaf.uncompressed_size() / 8) as f64
        };
        let per_row = leaves.map(size).sum::<f64>() / group.num_rows() as f64;
        ((BATCH_VALUES as f64 / per_row) as usize).clamp(1, BATCH_ROWS)
    }
}

impl FileTable for Parquet {
    fn fields(&self) -> &Fields {
        self.metadata.schema().fields()
    }

    fn part_rows(&self) -> Vec<Option<u64>> {
        self.pieces.iter().map(|piece| Some(piece.rows.len() as u64)).collect()
    }

    fn read(&self, part: usize, columns: &[(usize, Reading)]) -> Result<Batches<'_>> {
        let Piece { group, rows, .. } = &self.pieces[part];
        let roots = columns.iter().map(|&(column, _)| column);
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), roots);
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(
            self.content.open()?,
            self.metadata.clone(),
        )
        .with_row_groups(vec![*group])
        .with_batch_size(self.batch_rows(*group, &mask))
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
                Ok(batch)
            })),
        })))
    }

    fn locate(&self, part: usize, row: usize) -> String {
        format!("row {}", self.pieces[part].offset + row + 1)
    }
}
