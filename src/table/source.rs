//! Where rows come from: files, or batches in memory.

use std::ops::Range;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use crate::Result;

/// The batches of one part, in row order.
pub(crate) type Batches<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + Send + 'a>;

/// A table in parts (row groups, chunks of text, files) that can be read in parallel, and again.
pub(crate) trait Source: Sync {
    /// The columns, the same for every part.
    fn schema(&self) -> SchemaRef;

    /// How many parts there are. The table's rows are those of its parts, in order.
    fn parts(&self) -> usize;

    /// How many rows a part holds, where that is known without reading it.
    fn rows(&self, part: usize) -> Option<u64>;

    /// How many rows these parts hold, even if they must be read to tell.
    fn count_rows(&self, parts: Range<usize>) -> Result<u64> {
        let counted = |part| self.read(part, &[])?.map(|batch| Ok(batch?.num_rows() as u64)).sum();
        parts.map(|part| self.rows(part).map_or_else(|| counted(part), Ok)).sum()
    }

    /// Reads the given columns of a part, in the order given.
    fn read(&self, part: usize, columns: &[usize]) -> Result<Batches<'_>>;

    /// The columns that [`Source::read_verbatim`] gives.
    fn verbatim_schema(&self) -> SchemaRef {
        self.schema()
    }

    /// Reads every column as the user wrote it, for output that repeats the user's rows.
    fn read_verbatim(&self, part: usize) -> Result<Batches<'_>> {
        self.read(part, &(0..self.schema().fields().len()).collect::<Vec<_>>())
    }

    /// Names a row of a part for a message, such as "sales.csv, line 12".
    fn locate(&self, part: usize, row: usize) -> String;
}
