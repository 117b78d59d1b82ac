//! A column's cells, read as the type that was settled for it.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanBuilder, Float64Array, Int64Builder, NullArray, StringArray};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};

use super::column::{Kind, Nulls};
use super::measure::Suffixes;
use super::number;
use crate::files::DecimalMark;

/// Gathers the cells of one column into an array.
pub(crate) enum Builder {
    Empty(usize),
    Boolean(BooleanBuilder),
    Integer(Int64Builder),
    /// NaN is a null.
    Float(Vec<f64>, DecimalMark, Option<Suffixes>),
    /// The cells end to end, and where each starts and the last ends. An empty one is a null.
    /// Only [`Builder::extend`] may add to them, since they are not checked again.
    Text(Vec<u8>, Vec<i32>),
}

impl Builder {
    pub(crate) fn new(kind: Kind, rows: usize) -> Self {
        match kind {
            Kind::Empty => Self::Empty(0),
            Kind::Boolean => Self::Boolean(BooleanBuilder::with_capacity(rows)),
            Kind::Integer => Self::Integer(Int64Builder::with_capacity(rows)),
            Kind::Float(mark, suffixes) => Self::Float(Vec::with_capacity(rows), mark, suffixes),
            Kind::Text => {
                let mut offsets = Vec::with_capacity(rows + 1);
                offsets.push(0);
                Self::Text(Vec::with_capacity(20 * rows), offsets)
            }
        }
    }

    /// Unless the column is text, the `cells` have no spaces around them. A chunk is under 2 GiB.
    #[inline(always)]
    pub(crate) fn extend(&mut self, cells: impl Iterator<Item: AsRef<str>>, nulls: &Nulls) {
        match self {
            Self::Empty(rows) => *rows += cells.count(),
            Self::Text(bytes, offsets) => offsets.extend(cells.map(|cell| {
                bytes.extend_from_slice(cell.as_ref().as_bytes());
                bytes.len() as i32
            })),
            Self::Boolean(flags) => flags.extend(cells.map(|cell| number::boolean(cell.as_ref()))),
            Self::Integer(numbers) => numbers.extend(
                cells.map(|cell| cell.as_ref().parse().ok().filter(|_| !nulls.has(cell.as_ref()))),
            ),
            Self::Float(numbers, mark, suffixes) => numbers.extend(cells.map(|cell| {
                let cell = cell.as_ref();
                let number = number::value(cell, *mark).or_else(|| (*suffixes)?.value(cell, *mark));
                number.filter(|_| !nulls.has(cell)).unwrap_or(f64::NAN)
            })),
        }
    }

    pub(crate) fn finish(self) -> ArrayRef {
        match self {
            Self::Empty(rows) => Arc::new(NullArray::new(rows)),
            Self::Boolean(mut flags) => Arc::new(flags.finish()),
            Self::Integer(mut numbers) => Arc::new(numbers.finish()),
            Self::Float(numbers, ..) => {
                let nulls = nulls_of(numbers.iter().map(|number| !number.is_nan()));
                Arc::new(Float64Array::new(numbers.into(), nulls))
            }
            Self::Text(bytes, offsets) => {
                let nulls = nulls_of(offsets.iter().zip(&offsets[1..]).map(|(from, to)| from < to));
                let offsets = OffsetBuffer::new(offsets.into());
                // SAFETY: the bytes are whole strings end to end, and the offsets lie between them.
                Arc::new(unsafe { StringArray::new_unchecked(offsets, bytes.into(), nulls) })
            }
        }
    }
}

/// `None` if every cell is valid. That check has no early exit, so that it vectorises.
fn nulls_of(valid: impl Iterator<Item = bool> + Clone) -> Option<NullBuffer> {
    let is_whole = valid.clone().fold(true, |all, is_valid| all & is_valid);
    (!is_whole).then(|| valid.collect::<BooleanBuffer>().into())
}
