//! Results for single rows, put series by series and given back in the order of the input.

use std::collections::BTreeMap;
use std::sync::Mutex;

use arrow::array::RecordBatch;

use super::buckets::Buckets;
use crate::Result;
use crate::table::decode::row_id;
use crate::table::parallel::lock;
use crate::table::{RowId, ScanOptions, Source};

/// About how many cells are laid out at a time.
const PAGE_CELLS: usize = 1 << 20;

/// So many words of one page are worth a write.
const SEGMENT_WORDS: usize = 1 << 13;

/// Records that wait until there are enough of them to be worth a write.
#[derive(Default)]
struct Staged {
    pages: BTreeMap<u64, Vec<u64>>,
    words: usize,
}

/// Holds `width` numbers for each row and value column, within a share of the memory budget.
pub(crate) struct RowStore {
    columns: usize,
    width: usize,
    /// A page is the rows whose ids differ only in this many low bits.
    page_bits: u32,
    most_staged_words: usize,
    staged: Mutex<Staged>,
    pages: Buckets,
}

impl RowStore {
    pub(crate) fn new(columns: usize, width: usize, options: &ScanOptions) -> Self {
        Self {
            columns,
            width,
            page_bits: (PAGE_CELLS / (columns * width).max(1)).max(1).ilog2(),
            most_staged_words: (options.memory / 16 / size_of::<u64>()).max(1 << 12),
            staged: Mutex::default(),
            pages: Buckets::new(options.memory / 4),
        }
    }

    /// Stores `width` cells for each of `rows`, in place of any that were put before.
    pub(crate) fn put(&self, column: usize, rows: &[RowId], cells: &[f64]) -> Result<()> {
        let mut cells = cells.chunks_exact(self.width);
        let mut staged = lock(&self.staged);
        for neighbours in rows.chunk_by(|a, b| a >> self.page_bits == b >> self.page_bits) {
            let page = neighbours[0] >> self.page_bits;
            let words = staged.pages.entry(page).or_default();
            words.reserve(neighbours.len() * (1 + self.width));
            for (row, cells) in neighbours.iter().zip(&mut cells) {
                words.push((row - (page << self.page_bits)) * self.columns as u64 + column as u64);
                words.extend(cells.iter().map(|cell| cell.to_bits()));
            }
            let full = (words.len() >= SEGMENT_WORDS).then(|| std::mem::take(words));
            staged.words += neighbours.len() * (1 + self.width);
            if let Some(words) = full {
                staged.words -= words.len();
                self.pages.put(page, 0, &words)?;
            }
            if staged.words > self.most_staged_words {
                self.flush(&mut staged)?;
            }
        }
        Ok(())
    }

    fn flush(&self, staged: &mut Staged) -> Result<()> {
        let pages = std::mem::take(staged).pages;
        let mut filled = pages.into_iter().filter(|page| !page.1.is_empty());
        filled.try_for_each(|(page, words)| self.pages.put(page, 0, &words))
    }

    /// Gives the source's rows as the user wrote them, in order, each batch with its cells:
    /// `cells[(row * columns + column) * width + k]`, NaN where nothing was put.
    pub(crate) fn replay(
        self,
        source: &dyn Source,
        mut emit: impl FnMut(RecordBatch, &[f64]) -> Result<()>,
    ) -> Result<()> {
        self.flush(&mut lock(&self.staged))?;
        let (page_rows, row_cells) = (1_usize << self.page_bits, self.columns * self.width);
        let (mut cells, mut loaded) = (Vec::new(), None);
        for part in 0..source.parts() {
            let mut row = 0;
            for batch in source.read_verbatim(part)? {
                let (batch, mut done) = (batch?, 0);
                while done < batch.num_rows() {
                    let page = row_id(part, row) >> self.page_bits;
                    if loaded.replace(page) != Some(page) {
                        self.lay_out(page, &mut cells)?;
                    }
                    let start = row % page_rows;
                    let rows = (page_rows - start).min(batch.num_rows() - done);
                    let wanted = start * row_cells..(start + rows) * row_cells;
                    cells.resize(cells.len().max(wanted.end), f64::NAN);
                    emit(batch.slice(done, rows), &cells[wanted])?;
                    (row, done) = (row + rows, done + rows);
                }
            }
        }
        Ok(())
    }

    fn lay_out(&self, page: u64, cells: &mut Vec<f64>) -> Result<()> {
        cells.clear();
        for segment in self.pages.take(page) {
            for record in segment?.chunks_exact(1 + self.width) {
                let start = record[0] as usize * self.width;
                cells.resize(cells.len().max(start + self.width), f64::NAN);
                for (cell, &bits) in cells[start..].iter_mut().zip(&record[1..]) {
                    *cell = f64::from_bits(bits);
                }
            }
        }
        Ok(())
    }
}
