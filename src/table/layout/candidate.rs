//! A column that may be an id.

use super::columns::{Column, Hint};
use crate::table::columns::cells::Kind;

/// Up to this share of the rows may repeat a time, and the ids still count as making times unique.
pub(super) const FEW_REPEATS: f64 = 0.1;

/// A column with shorter stretches of one value than this is not taken to mark series.
pub(in crate::table) const SHORTEST_SERIES: usize = 8;

/// A column that may be an id, as the sample shows it.
pub(super) struct Candidate<'a> {
    pub column: &'a Column,
    pub cells: Vec<u64>,
    pub distinct: usize,
    /// How many stretches of one value it has.
    pub runs: usize,
}

impl Candidate<'_> {
    /// Whether it reads as a label, and not as an amount.
    pub(super) fn is_label(&self) -> bool {
        matches!(self.column.kind, Kind::Text | Kind::Bytes)
            || self.column.id_hint() != Hint::None
            || self.column.is_from_path()
            || self.is_in_blocks()
    }

    pub(super) fn has_long_series(&self) -> bool {
        self.distinct > 1 && self.cells.len() >= SHORTEST_SERIES * self.distinct
    }

    pub(super) fn is_in_blocks(&self) -> bool {
        self.has_long_series() && self.runs == self.distinct
    }

    pub(super) fn is_file(&self) -> bool {
        self.column.marked("file").is_some()
    }
}
