//! A column's cells, read as the type that was settled for it.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanBuilder, Float64Builder, Int64Builder, NullArray, StringBuilder,
};

use super::column::{Kind, Nulls};
use super::measure::Suffixes;
use super::number;
use crate::files::DecimalMark;

/// Gathers the cells of one column into an array.
pub(crate) enum Builder {
    Empty(usize),
    Boolean(BooleanBuilder),
    Integer(Int64Builder),
    Float(Float64Builder, DecimalMark, Option<Suffixes>),
    Text(StringBuilder),
}

impl Builder {
    pub(crate) fn new(kind: Kind, rows: usize) -> Self {
        match kind {
            Kind::Empty => Self::Empty(0),
            Kind::Boolean => Self::Boolean(BooleanBuilder::with_capacity(rows)),
            Kind::Integer => Self::Integer(Int64Builder::with_capacity(rows)),
            Kind::Float(mark, suffixes) => {
                Self::Float(Float64Builder::with_capacity(rows), mark, suffixes)
            }
            Kind::Text => Self::Text(StringBuilder::with_capacity(rows, 20 * rows)),
        }
    }

    /// Unless the column is text, `cell` has no spaces around it.
    #[inline(always)]
    pub(crate) fn push(&mut self, cell: &str, nulls: &Nulls) {
        match self {
            Self::Empty(rows) => *rows += 1,
            Self::Text(texts) if cell.is_empty() => texts.append_null(),
            Self::Text(texts) => texts.append_value(cell),
            Self::Boolean(flags) => flags.append_option(number::boolean(cell)),
            Self::Integer(numbers) => {
                numbers.append_option(cell.parse().ok().filter(|_| !nulls.has(cell)));
            }
            Self::Float(numbers, mark, suffixes) => {
                let number = number::value(cell, *mark).or_else(|| (*suffixes)?.value(cell, *mark));
                numbers.append_option(number.filter(|_| !nulls.has(cell)));
            }
        }
    }

    pub(crate) fn finish(self) -> ArrayRef {
        match self {
            Self::Empty(rows) => Arc::new(NullArray::new(rows)),
            Self::Boolean(mut flags) => Arc::new(flags.finish()),
            Self::Integer(mut numbers) => Arc::new(numbers.finish()),
            Self::Float(mut numbers, ..) => Arc::new(numbers.finish()),
            Self::Text(mut texts) => Arc::new(texts.finish()),
        }
    }
}
