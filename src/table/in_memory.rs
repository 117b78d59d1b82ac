//! Batches in memory, as a source.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::{Batches, Source};
use crate::{Error, Result};

/// Batches are cut to this length, so that one large batch still spreads over the threads.
const PART_ROWS: usize = 1 << 16;

pub(crate) struct InMemory {
    schema: SchemaRef,
    /// Each part, after the number of rows before it.
    parts: Vec<(usize, RecordBatch)>,
}

impl InMemory {
    pub(crate) fn new(schema: SchemaRef, batches: &[RecordBatch]) -> Result<Self> {
        let (mut parts, mut before) = (Vec::new(), 0);
        for (index, batch) in batches.iter().enumerate() {
            let expected = schema.fields().iter().map(|field| field.data_type());
            if !expected.eq(batch.columns().iter().map(|column| column.data_type())) {
                return Err(Error::data(format!(
                    "batch {} does not have the columns of the schema",
                    index + 1
                )));
            }
            for start in (0..batch.num_rows()).step_by(PART_ROWS) {
                let rows = PART_ROWS.min(batch.num_rows() - start);
                parts.push((before + start, batch.slice(start, rows)));
            }
            before += batch.num_rows();
        }
        Ok(Self { schema, parts })
    }
}

impl Source for InMemory {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn rows(&self, part: usize) -> Option<u64> {
        Some(self.parts[part].1.num_rows() as u64)
    }

    fn read(&self, part: usize, columns: &[usize]) -> Result<Batches<'_>> {
        Ok(Box::new(std::iter::once(Ok(self.parts[part].1.project(columns)?))))
    }

    fn locate(&self, part: usize, row: usize) -> String {
        format!("row {}", self.parts[part].0 + row + 1)
    }
}
