//! Results that wait, within the memory budget, until the input is read again in its own order.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use ahash::AHashMap;
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use tempfile::SpooledTempFile;

use super::columns::{Columns, WIDTH, from_cells, to_cells};
use crate::model::Row;
use crate::table::decode::row_id;
use crate::table::parallel::{lock, unlock};
use crate::table::{Layout, RowId, RowStore, ScanOptions, Source};
use crate::{Error, Result};

/// A series is stored this many rows at a time, so that it is never copied whole.
const PIECE_ROWS: usize = 1 << 16;

/// A batch of lists is given out once it holds this many items.
const BATCH_ITEMS: usize = 1 << 18;

const ROW_BYTES: usize = WIDTH * size_of::<f64>();

/// The annotations of a table.
pub(crate) struct Rows {
    columns: Columns,
    values: usize,
    store: Store,
}

enum Store {
    Cells(Box<RowStore>),
    Lists(Mutex<Lists>),
}

/// For tables in which each cell holds a whole series.
struct Lists {
    file: SpooledTempFile,
    /// Where the results for each row and value column start, and how many there are.
    places: AHashMap<(RowId, usize), (u64, usize)>,
}

impl Rows {
    pub(super) fn new(columns: Columns, layout: &Layout, options: &ScanOptions) -> Self {
        let values = layout.values.len();
        let store = match layout.has_lists() {
            true => Store::Lists(Mutex::new(Lists {
                file: SpooledTempFile::new(options.memory / 4),
                places: AHashMap::new(),
            })),
            false => Store::Cells(Box::new(RowStore::new(values, WIDTH, options))),
        };
        Self { columns, values, store }
    }

    /// The columns of the output.
    pub(crate) fn schema(&self) -> SchemaRef {
        self.columns.schema.clone()
    }

    /// Stores the results for one series, in place of any that its rows had.
    pub(super) fn put(&self, column: usize, ids: &[RowId], rows: &[Row]) -> Result<()> {
        match &self.store {
            Store::Cells(store) => {
                ids.chunks(PIECE_ROWS).zip(rows.chunks(PIECE_ROWS)).try_for_each(|(ids, rows)| {
                    store.put(column, ids, &rows.iter().flat_map(to_cells).collect::<Vec<_>>())
                })
            }
            Store::Lists(lists) => lock(lists).put(column, ids, rows).map_err(spill_failure),
        }
    }

    /// Gives the source's rows in order, with the added columns.
    pub(crate) fn replay(
        self,
        source: &dyn Source,
        mut emit: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let Self { columns, values, store } = self;
        let mut lists = match store {
            Store::Lists(lists) => unlock(lists),
            Store::Cells(store) => {
                return store.replay(source, |own, cells| {
                    let added = (0..values).flat_map(|column| {
                        let cells = cells.chunks_exact(WIDTH).skip(column).step_by(values);
                        columns.arrays(&cells.map(from_cells).collect::<Vec<_>>())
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
                    while end < batch.num_rows() && held[0].0.len() * values < BATCH_ITEMS {
                        for (column, (rows, lengths)) in held.iter_mut().enumerate() {
                            let taken = lists.take(row_id(part, before + end), column, rows);
                            lengths.push(taken.map_err(spill_failure)?);
                        }
                        end += 1;
                    }
                    let added =
                        held.iter().flat_map(|(rows, lengths)| columns.lists(rows, lengths));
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
    fn put(&mut self, column: usize, ids: &[RowId], rows: &[Row]) -> io::Result<()> {
        let mut start = self.file.seek(SeekFrom::End(0))?;
        for piece in rows.chunks(PIECE_ROWS) {
            let bytes: Vec<u8> =
                piece.iter().flat_map(to_cells).flat_map(f64::to_ne_bytes).collect();
            self.file.write_all(&bytes)?;
        }
        for list in ids.chunk_by(|a, b| a == b) {
            self.places.insert((list[0], column), (start, list.len()));
            start += (list.len() * ROW_BYTES) as u64;
        }
        Ok(())
    }

    /// Appends the results for one cell to `rows`, and returns how many there were.
    fn take(&mut self, id: RowId, column: usize, rows: &mut Vec<Row>) -> io::Result<usize> {
        let Some((start, count)) = self.places.remove(&(id, column)) else { return Ok(0) };
        let mut bytes = vec![0; count * ROW_BYTES];
        self.file.seek(SeekFrom::Start(start))?;
        self.file.read_exact(&mut bytes)?;
        let cells: Vec<f64> = bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect();
        rows.extend(cells.chunks_exact(WIDTH).map(from_cells));
        Ok(count)
    }
}

fn spill_failure(cause: io::Error) -> Error {
    Error::io(
        format_args!("cannot use a temporary file in {}", std::env::temp_dir().display()),
        cause,
    )
}
