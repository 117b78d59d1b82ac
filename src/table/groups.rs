//! Series that a query engine has already grouped, as a table in long form.

use std::iter::{once, repeat_n};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use super::chunked::unequal;
use super::columns::cells::item_type;
use super::columns::{large_list, unnest};
use super::{Batches, Source};
use crate::{Error, Result};

/// The last column, which numbers the groups from 0.
pub(super) const ID: &str = "periodik:group";

/// A block ends once it has this many rows.
const BLOCK_ROWS: usize = 1 << 16;

/// Blocks are smaller where a share would else have fewer than this, so that the shares are even.
const BLOCKS_IN_A_SHARE: usize = 16;

#[derive(Clone)]
pub(crate) struct Groups {
    schema: SchemaRef,
    blocks: Vec<Block>,
    /// How many groups there are in all the shares.
    pub count: usize,
    shares: usize,
}

/// Whole groups that lie side by side.
#[derive(Clone)]
struct Block {
    first_group: usize,
    lengths: Vec<usize>,
    columns: Vec<ArrayRef>,
}

impl Groups {
    /// All the rows are one group.
    pub(crate) fn one(schema: &Schema, batches: &[RecordBatch]) -> Self {
        let block = |batch: &RecordBatch| Block {
            first_group: 0,
            lengths: vec![batch.num_rows()],
            columns: batch.columns().to_vec(),
        };
        let fields = schema.fields().iter().map(|field| Field::clone(field));
        let mut blocks: Vec<_> = batches.iter().map(block).collect();
        if blocks.is_empty() {
            blocks.push(block(&RecordBatch::new_empty(Arc::new(schema.clone()))));
        }
        Self { schema: with_id(fields), blocks, count: 1, shares: 1 }
    }

    /// Each row holds a group, with a list in every column. They are to be judged in `shares`.
    pub(crate) fn of_lists(
        schema: &Schema,
        batches: &[RecordBatch],
        shares: usize,
    ) -> Result<Self> {
        let item = |field: &Field| {
            let kind = item_type(field.data_type());
            let kind = kind.ok_or_else(|| Error::data("Polars gave no list for each group"))?;
            Ok(Field::new(field.name(), kind.clone(), true))
        };
        let fields = schema.fields().iter().map(|field| item(field)).collect::<Result<Vec<_>>>()?;
        let (mut blocks, mut count) = (Vec::new(), 0);
        for batch in batches {
            check_lengths(batch)?;
            let all = unnest(batch.columns())?;
            let (bounds, groups) = (&all.bounds, batch.num_rows());
            let most = (bounds[groups] / (shares * BLOCKS_IN_A_SHARE)).clamp(1, BLOCK_ROWS);
            let mut first = 0;
            while first < groups {
                let start = bounds[first];
                let end = bounds.partition_point(|&bound| bound < start + most).min(groups);
                blocks.push(Block {
                    first_group: count + first,
                    lengths: bounds[first..=end].windows(2).map(|ends| ends[1] - ends[0]).collect(),
                    columns: all
                        .columns
                        .iter()
                        .map(|c| c.slice(start, bounds[end] - start))
                        .collect(),
                });
                first = end;
            }
            count += groups;
        }
        Ok(Self { schema: with_id(fields), blocks, count, shares })
    }

    /// The blocks are dealt out in turn, since neighbours are often alike in their cost.
    pub(super) fn share(&self, share: usize) -> Self {
        let blocks = self.blocks.iter().skip(share).step_by(self.shares).cloned().collect();
        Self { schema: self.schema.clone(), blocks, ..*self }
    }

    /// The groups that are here but have no rows.
    pub(super) fn empty(&self) -> impl Iterator<Item = usize> {
        let all = self.blocks.iter().flat_map(|block| (block.first_group..).zip(&block.lengths));
        all.filter(|(_, rows)| **rows == 0).map(|(group, _)| group)
    }
}

fn with_id(fields: impl IntoIterator<Item = Field>) -> SchemaRef {
    let fields = fields.into_iter().chain([Field::new(ID, DataType::Int64, false)]);
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// `unnest` would pad a short list, and so hide that values and times do not pair up.
fn check_lengths(batch: &RecordBatch) -> Result<()> {
    let lists = batch.columns().iter().map(large_list).collect::<Result<Vec<_>>>()?;
    let length = |column: usize, row: usize| match lists[column].is_valid(row) {
        true => lists[column].value_length(row) as usize,
        false => 0,
    };
    let named = |column: usize, row| (batch.schema_ref().field(column), length(column, row));
    for column in 1..lists.len() {
        if let Some(row) = (0..batch.num_rows()).find(|&row| length(column, row) != length(0, row))
        {
            return Err(unequal(named(0, row), named(column, row)));
        }
    }
    Ok(())
}

impl Source for Groups {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn parts(&self) -> usize {
        self.blocks.len()
    }

    fn rows(&self, part: usize) -> Option<u64> {
        Some(self.blocks[part].lengths.iter().sum::<usize>() as u64)
    }

    fn read(&self, part: usize, columns: &[usize]) -> Result<Batches<'_>> {
        let block = &self.blocks[part];
        let mut ids = Vec::with_capacity(block.lengths.iter().sum());
        for (group, &rows) in (block.first_group..).zip(&block.lengths) {
            ids.extend(repeat_n(group as i64, rows));
        }
        let all = block.columns.iter().cloned().chain([Arc::new(Int64Array::from(ids)) as _]);
        let batch = RecordBatch::try_new(self.schema.clone(), all.collect())?;
        Ok(Box::new(once(Ok(batch.project(columns)?))))
    }

    fn locate(&self, _part: usize, _row: usize) -> String {
        "a group".to_owned()
    }
}
