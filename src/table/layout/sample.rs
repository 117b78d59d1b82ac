//! Some rows from the start, the middle and the end of a table.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, UInt64Array, new_empty_array};
use arrow::compute::{cast, concat, take};
use arrow::datatypes::{DataType, Field};
use rayon::prelude::*;

use super::columns::Column;
use crate::Result;
use crate::table::Source;
use crate::table::columns::cells::{self, Kind, item_type, plain, plain_type};
use crate::table::columns::{Projection, map_leaves, unnest};

/// The most rows taken from one part, and the least taken in all.
const ROWS: usize = 1 << 15;

/// A sample of many columns has fewer rows, to hold about this many cells of each part.
const CELLS: usize = 1 << 22;

/// How many cells are enough to tell how a column is written.
const SPREAD_CELLS: usize = 2000;

/// A cell with more bytes than this is kept only as its start and a hash.
const LONG_CELL: usize = 512;

pub(super) struct Sample {
    /// By column: its cells, with no dictionary. For a list, its items.
    cells: BTreeMap<usize, ArrayRef>,
    pub rows: usize,
    /// Whether these are all the table's rows.
    pub is_whole: bool,
}

impl Sample {
    pub(super) fn take(source: &dyn Source, columns: &[&Column]) -> Result<Self> {
        let projection = Projection::new(columns.iter().map(|column| column.index));
        let most = (CELLS / columns.len().max(1)).clamp(SPREAD_CELLS, ROWS);
        let read = |part: usize| -> Result<(usize, Head)> {
            Ok((part, Head::read(source, &projection, part, most)?))
        };
        let parts = if columns.is_empty() { 0 } else { source.parts() };
        let mut spread = vec![0, parts / 2, parts.saturating_sub(1)];
        spread.dedup();
        spread.truncate(parts);
        let heads: Vec<_> = spread.into_par_iter().map(read).collect();
        let mut heads: BTreeMap<usize, Head> = heads.into_iter().collect::<Result<_>>()?;
        let mut rows: usize = heads.values().map(|head| head.rows).sum();
        for part in 0..parts {
            if rows < most && !heads.contains_key(&part) {
                let (_, head) = read(part)?;
                rows += head.rows;
                heads.insert(part, head);
            }
        }

        let join = |(place, column): (usize, &&Column)| -> Result<(usize, ArrayRef)> {
            let pieces =
                heads.values().flat_map(|head| &head.batches).map(|batch| match column.is_list() {
                    true => plain(&unnest(&batch[place..=place])?.columns[0]),
                    false => plain(&batch[place]),
                });
            let pieces = pieces.collect::<Result<Vec<_>>>()?;
            let own = column.field.data_type();
            let cells = match pieces.is_empty() {
                true => new_empty_array(plain_type(item_type(own).unwrap_or(own))),
                false => concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?,
            };
            Ok((column.index, cells))
        };
        let is_whole = heads.len() == source.parts() && heads.values().all(|head| head.is_whole);
        let cells = columns.iter().enumerate().map(join).collect::<Result<_>>()?;
        Ok(Self { cells, rows, is_whole })
    }

    pub(super) fn has(&self, column: &Column) -> bool {
        self.cells.contains_key(&column.index)
    }

    /// The cells of a column that was sampled.
    pub(super) fn cells(&self, column: &Column) -> &ArrayRef {
        &self.cells[&column.index]
    }

    /// Some cells from all over the sample, as text, without the blank ones.
    pub(super) fn texts(&self, column: &Column) -> Result<Vec<String>> {
        let all = self.cells(column);
        let valid: Option<Vec<usize>> = all.nulls().map(|nulls| nulls.valid_indices().collect());
        let filled = valid.as_ref().map_or(all.len(), Vec::len);
        let count = filled.min(SPREAD_CELLS);
        let places = (0..count).map(|place| place * filled / count);
        let rows = places.map(|place| valid.as_ref().map_or(place, |rows| rows[place]) as u64);
        let texts = cells::text(&take(all, &UInt64Array::from_iter_values(rows), None)?)?;
        let texts = texts.iter().flatten().filter(|text| !cells::is_blank(text));
        Ok(texts.map(|text| text.trim().to_owned()).collect())
    }

    /// Whether most of its cells are too long to be names.
    pub(super) fn is_long(&self, column: &Column) -> bool {
        let cells = as_bytes(self.cells(column));
        cells
            .is_some_and(|cells| share(cells.iter().flatten(), |cell| cell.len() > LONG_CELL) > 0.5)
    }

    /// The cells of a column that are finite numbers, in order.
    pub(super) fn numbers(&self, column: &Column) -> Result<Vec<f64>> {
        let mut numbers = cells::numbers(self.cells(column))?.to_vec();
        numbers.retain(|number| number.is_finite());
        Ok(numbers)
    }
}

/// The first rows of a part.
#[derive(Default)]
struct Head {
    batches: Vec<Vec<ArrayRef>>,
    rows: usize,
    is_whole: bool,
}

impl Head {
    fn read(
        source: &dyn Source,
        projection: &Projection,
        part: usize,
        most: usize,
    ) -> Result<Self> {
        let mut head = Self::default();
        for batch in projection.read(source, part)? {
            let batch = batch?;
            let rows = batch.num_rows().min(most - head.rows);
            let columns = projection.columns(&batch.slice(0, rows));
            head.batches.push(columns.iter().map(shortened).collect::<Result<_>>()?);
            head.rows += rows;
            if head.rows == most {
                return Ok(head);
            }
        }
        Ok(Self { is_whole: true, ..head })
    }
}

/// Text and bytes, without a copy.
fn as_bytes(cells: &ArrayRef) -> Option<BinaryViewArray> {
    matches!(Kind::of(cells.data_type()), Kind::Text | Kind::Bytes).then_some(())?;
    Some(cast(cells, &DataType::BinaryView).ok()?.as_binary_view().clone())
}

/// Cuts long cells short, so that they take little room and are still equal where they were.
fn shortened(column: &ArrayRef) -> Result<ArrayRef> {
    let short = |cell: &[u8]| match cell.get(..LONG_CELL).filter(|_| cell.len() > LONG_CELL) {
        Some(start) => {
            format!("{}…{:x}", String::from_utf8_lossy(start), cells::hash(cell)).into_bytes()
        }
        None => cell.to_vec(),
    };
    let mut shorten = |_: &Field, cells: &ArrayRef| {
        let has_long =
            |bytes: &BinaryViewArray| bytes.lengths().any(|length| length as usize > LONG_CELL);
        let is_fixed = matches!(cells.data_type(), DataType::FixedSizeBinary(_));
        let Some(bytes) = as_bytes(cells).filter(|bytes| !is_fixed && has_long(bytes)) else {
            return Ok(None);
        };
        let cut: ArrayRef =
            Arc::new(bytes.iter().map(|cell| cell.map(short)).collect::<BinaryViewArray>());
        Ok(Some(cast(&cut, cells.data_type())?))
    };
    let field = Field::new("", column.data_type().clone(), true);
    Ok(map_leaves(&field, column, &mut shorten)?.unwrap_or_else(|| column.clone()))
}

/// The share of `items` for which `test` holds; 0 if there are none.
pub(super) fn share<T>(items: impl IntoIterator<Item = T>, test: impl Fn(T) -> bool) -> f64 {
    let count = |(hits, all): (usize, usize), item| (hits + usize::from(test(item)), all + 1);
    let (hits, all) = items.into_iter().fold((0, 0), count);
    hits as f64 / all.max(1) as f64
}

/// How many different items there are.
pub(super) fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> usize {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort_unstable();
    items.dedup();
    items.len()
}
