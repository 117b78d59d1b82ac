//! Results that wait, within the memory budget, until the input is read again in its own order.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use ahash::AHashMap;
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use tempfile::SpooledTempFile;

use super::columns::{Cells, Columns};
use crate::model::Scores;
use crate::table::decode::row_id;
use crate::table::engine::RowIds;
use crate::table::parallel::{lock, unlock};
use crate::table::{Layout, RowId, RowStore, ScanOptions, Source};
use crate::{Error, Result};

/// A series is stored this many rows at a time, so that it is never copied whole.
const PIECE_ROWS: usize = 1 << 16;

/// A batch of lists is given out once it holds this many items.
const BATCH_ITEMS: usize = 1 << 18;

/// The annotations of a table.
pub(crate) struct Rows {
    pub(super) columns: Columns,
    pub(super) store: Store,
}

pub(super) struct Store {
    cells: Cells,
    values: usize,
    kept: Kept,
}

enum Kept {
    Cells(Box<RowStore>),
    Lists(Mutex<Lists>),
}

/// For tables in which each cell holds a whole series.
struct Lists {
    file: SpooledTempFile,
    /// Where the results for each row and value column start, and how many numbers they are.
    places: AHashMap<(RowId, usize), (u64, usize)>,
}

impl Store {
    pub(super) fn new(cells: Cells, layout: &Layout, options: &ScanOptions) -> Self {
        let values = layout.values.len();
        let kept = match layout.has_lists() {
            true => Kept::Lists(Mutex::new(Lists {
                file: SpooledTempFile::new(options.memory / 4),
                places: AHashMap::new(),
            })),
            false => Kept::Cells(Box::new(RowStore::new(values, cells.width, options))),
        };
        Self { cells, values, kept }
    }

    /// Stores the results for one series, in place of any that its rows had.
    pub(super) fn put(&self, column: usize, ids: &RowIds, scores: &Scores) -> Result<()> {
        let piece = |first: usize| first..ids.len().min(first + PIECE_ROWS);
        let mut pieces = (0..ids.len()).step_by(PIECE_ROWS).map(piece);
        let cells = |rows| self.cells.of(scores, rows);
        match &self.kept {
            Kept::Cells(store) => {
                pieces.try_for_each(|rows| store.put(column, &ids.at(rows.clone()), &cells(rows)))
            }
            Kept::Lists(lists) => lock(lists)
                .put(column, &ids.at(0..ids.len()), self.cells.width, pieces.map(cells))
                .map_err(spill_failure),
        }
    }
}

impl Rows {
    /// The columns of the output.
    pub(crate) fn schema(&self) -> SchemaRef {
        self.columns.schema.clone()
    }

    /// Gives the source's rows in order, with the added columns.
    pub(crate) fn replay(
        self,
        source: &dyn Source,
        mut emit: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let Self { columns, store: Store { cells: Cells { width }, values, kept } } = self;
        let mut lists = match kept {
            Kept::Lists(lists) => unlock(lists),
            Kept::Cells(store) => {
                return store.replay(source, |own, cells| {
                    let added = (0..values).flat_map(|column| {
                        columns.arrays(cells, values * width, column * width..(column + 1) * width)
                    });
                    emit(columns.batch(&own, added)?)
                });
            }
        };
        for part in 0..source.parts() {
            let mut before = 0;
            for batch in source.read_verbatim(part)? {
                let (batch, mut start) = (batch?, 0);
                while start < batch.num_rows() {
                    let mut held = vec![(Vec::new(), Vec::new()); values];
                    let mut end = start;
                    while end < batch.num_rows() && held[0].0.len() * values < BATCH_ITEMS * width {
                        for (column, (rows, lengths)) in held.iter_mut().enumerate() {
                            let taken = lists.take(row_id(part, before + end), column, rows);
                            lengths.push(taken.map_err(spill_failure)? / width);
                        }
                        end += 1;
                    }
                    let added = held
                        .iter()
                        .flat_map(|(cells, lengths)| columns.lists(cells, width, lengths));
                    emit(columns.batch(&batch.slice(start, end - start), added)?)?;
                    start = end;
                }
                before += batch.num_rows();
            }
        }
        Ok(())
    }
}

impl Lists {
    fn put(
        &mut self,
        column: usize,
        ids: &[RowId],
        width: usize,
        pieces: impl Iterator<Item = Vec<f64>>,
    ) -> io::Result<()> {
        let mut start = self.file.seek(SeekFrom::End(0))?;
        for piece in pieces {
            let bytes: Vec<u8> = piece.into_iter().flat_map(f64::to_ne_bytes).collect();
            self.file.write_all(&bytes)?;
        }
        for list in ids.chunk_by(|a, b| a == b) {
            self.places.insert((list[0], column), (start, list.len() * width));
            start += (list.len() * width * size_of::<f64>()) as u64;
        }
        Ok(())
    }

    /// Appends the results for one cell to `cells`, and returns how many numbers they are.
    fn take(&mut self, id: RowId, column: usize, cells: &mut Vec<f64>) -> io::Result<usize> {
        let Some((start, count)) = self.places.remove(&(id, column)) else { return Ok(0) };
        let mut bytes = vec![0; count * size_of::<f64>()];
        self.file.seek(SeekFrom::Start(start))?;
        self.file.read_exact(&mut bytes)?;
        cells.extend(bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes));
        Ok(count)
    }
}

fn spill_failure(cause: io::Error) -> Error {
    Error::io(
        format_args!("cannot use a temporary file in {}", std::env::temp_dir().display()),
        cause,
    )
}
