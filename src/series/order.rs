//! The places of a series' rows, in the order of their times.

use std::ops::Range;

/// Most series are in order already, and need no list.
#[derive(Clone, Debug)]
pub(crate) enum Order {
    InTurn(Range<usize>),
    Listed(Vec<usize>),
}

impl From<Vec<usize>> for Order {
    fn from(rows: Vec<usize>) -> Self {
        let first = rows.first().copied().unwrap_or(0);
        let in_turn = first..first + rows.len();
        if rows.iter().copied().eq(in_turn.clone()) {
            Self::InTurn(in_turn)
        } else {
            Self::Listed(rows)
        }
    }
}

impl Order {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::InTurn(rows) => rows.len(),
            Self::Listed(rows) => rows.len(),
        }
    }

    /// The row that comes at this `place`.
    pub(crate) fn row(&self, place: usize) -> usize {
        match self {
            Self::InTurn(rows) => rows.start + place,
            Self::Listed(rows) => rows[place],
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).map(|place| self.row(place))
    }

    /// The rows that come at these `places`.
    pub(crate) fn within(&self, places: Range<usize>) -> Vec<usize> {
        places.map(|place| self.row(place)).collect()
    }
}
