//! From a batch of the user's columns to runs of rows in plain 64-bit words.

#[cfg(test)]
mod tests;
#[cfg(test)]
mod time_tests;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::buffer::{Buffer, ScalarBuffer};
use arrow::datatypes::ArrowNativeType;

use super::columns::cells::{self, UNREADABLE};
use super::columns::{KeyCodec, Projection, Runs, cell_text, unnest};
use super::flatten::Flattened;
use super::parallel::lock;
use super::{Layout, Source};
use crate::Result;

/// A row's place in a source: its part in the high bits, and its number in that part in the low.
pub(crate) type RowId = u64;

pub(super) const ROW_BITS: u32 = 40;

pub(super) fn row_id(part: usize, row: usize) -> RowId {
    (part as u64) << ROW_BITS | row as u64
}

/// Rows in lanes of one word a row: the time, its offset and the row's id where there are such,
/// and then each value column. Where it can be, a lane is the buffer that the source gave.
#[derive(Clone)]
pub(super) struct Block {
    pub lanes: Vec<Buffer>,
}

impl Block {
    pub(super) fn lane<W: ArrowNativeType>(&self, lane: usize) -> &[W] {
        self.lanes[lane].typed_data()
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Self {
        let cut = |lane: &Buffer| lane.slice_with_length(8 * rows.start, 8 * rows.len());
        Self { lanes: self.lanes.iter().map(cut).collect() }
    }

    /// The rows of `blocks`, of which there is at least one, end to end.
    pub(super) fn concat(blocks: &[Self]) -> Self {
        if let [only] = blocks {
            return only.clone();
        }
        let join = |lane: usize| {
            let pieces: Vec<&[u64]> = blocks.iter().map(|block| block.lane(lane)).collect();
            Buffer::from_vec(pieces.concat())
        };
        Self { lanes: (0..blocks[0].lanes.len()).map(join).collect() }
    }
}

/// One batch, decoded.
pub(super) struct Chunk {
    pub runs: Runs,
    pub block: Block,
    /// How many rows of the source it came from.
    pub source_rows: usize,
}

pub(super) struct Decoder<'a> {
    source: Flattened<'a>,
    pub layout: &'a Layout,
    pub keys: KeyCodec,
    projection: Projection,
    pub has_row_ids: bool,
    /// By lane, the first cell that could not be read: its part, row and text.
    unreadable: Mutex<BTreeMap<usize, (usize, usize, String)>>,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(
        source: &'a dyn Source,
        layout: &'a Layout,
        has_row_ids: bool,
    ) -> Result<Self> {
        let values = layout.values.iter().map(|value| &value.column);
        let columns = layout.ids.iter().chain(layout.time_columns()).chain(values).copied();
        Ok(Self {
            source: Flattened::new(source),
            layout,
            keys: KeyCodec::new(&layout.id_fields())?,
            projection: Projection::new(columns),
            has_row_ids,
            unreadable: Mutex::default(),
        })
    }

    pub(super) fn row_id_lane(&self) -> usize {
        self.layout.time.as_ref().map_or(0, |time| 1 + usize::from(time.reader.has_offsets()))
    }

    pub(super) fn value_lane(&self, value: usize) -> usize {
        self.row_id_lane() + usize::from(self.has_row_ids) + value
    }

    pub(super) fn lanes(&self) -> usize {
        self.value_lane(self.layout.values.len())
    }

    pub(super) fn chunks(&self, part: usize) -> Result<impl Iterator<Item = Result<Chunk>> + Send> {
        let mut first_row = 0;
        Ok(self.projection.read(&self.source, part)?.map(move |batch| {
            let chunk = self.decode(&batch?, part, first_row)?;
            first_row += chunk.source_rows;
            Ok(chunk)
        }))
    }

    fn decode(&self, batch: &RecordBatch, part: usize, first_row: usize) -> Result<Chunk> {
        let (layout, source_rows) = (self.layout, batch.num_rows());
        let mut ids = self.projection.columns(batch);
        let mut columns = ids.split_off(layout.ids.len());
        let mut runs = self.keys.runs(&ids, source_rows)?;
        let mut item_bounds = None;
        if layout.has_lists() {
            let unnested = unnest(&columns)?;
            runs.bounds.iter_mut().for_each(|bound| *bound = unnested.bounds[*bound]);
            (columns, item_bounds) = (unnested.columns, Some(unnested.bounds));
        }
        let source_row = |row: usize| {
            first_row + item_bounds.as_ref().map_or(row, |b| b.partition_point(|&s| s <= row) - 1)
        };
        let note_unreadable = |lanes: &[Buffer], lane: usize, columns: &[ArrayRef]| {
            let words = lanes[lane].typed_data::<u64>();
            let is_unread = |&word: &u64| {
                word == UNREADABLE || lane >= self.value_lane(0) && cells::is_word(word)
            };
            if let Some(row) = words.iter().position(is_unread) {
                let cells = columns.iter().filter_map(|c| cell_text(c, row));
                let found = (part, source_row(row), cells.collect::<Vec<_>>().join(" "));
                let mut firsts = lock(&self.unreadable);
                if firsts.get(&lane).is_none_or(|first| found < *first) {
                    firsts.insert(lane, found);
                }
            }
        };

        let (times, values) = columns.split_at(layout.time_columns().len());
        let mut lanes = Vec::with_capacity(self.lanes());
        if let Some(time) = &layout.time {
            let in_column = |error: crate::Error| error.context(layout.describe_time());
            lanes.extend(time.reader.read(times).map_err(in_column)?);
            if time.may_be_unreadable {
                note_unreadable(&lanes, 0, times);
            }
        }
        if self.has_row_ids {
            let rows = 0..runs.bounds[runs.len()];
            let ids: ScalarBuffer<RowId> = rows.map(|row| row_id(part, source_row(row))).collect();
            lanes.push(ids.into_inner());
        }
        for (value, column) in layout.values.iter().zip(values) {
            lanes.push(match value.is_states {
                true => cells::states(column)?.into_inner(),
                false if value.may_be_unreadable => cells::numbers_or_words(column)?.into_inner(),
                false => cells::numbers(column)?.into_inner(),
            });
            if value.may_be_unreadable {
                note_unreadable(&lanes, lanes.len() - 1, std::slice::from_ref(column));
            }
        }
        Ok(Chunk { runs, block: Block { lanes }, source_rows })
    }

    /// A sentence for each column that had cells which could not be read.
    pub(super) fn remarks(&self) -> Vec<String> {
        let remark = |(&lane, (part, row, text)): (&usize, &(usize, usize, String))| {
            let (place, text) = (self.source.locate(*part, *row), super::layout::quoted(text));
            match lane.checked_sub(self.value_lane(0)) {
                Some(value) => format!(
                    "{place}: {text} in column `{}` is not a number; such cells are gaps, and \
                     `note` counts them; a series of words alone is read as states",
                    self.layout.value_names()[value]
                ),
                None => format!(
                    "{place}: {text} in {} cannot be read as a time; such rows are left out, and \
                     `note` counts them (see --date-format)",
                    self.layout.describe_time()
                ),
            }
        };
        lock(&self.unreadable).iter().map(remark).collect()
    }
}
