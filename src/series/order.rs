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
        debug_assert!(place < self.len());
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rows_in_turn_go_without_a_list() {
        for (rows, is_in_turn) in
            [(vec![], true), (vec![4, 5, 6], true), (vec![4, 6, 5], false), (vec![0, 2], false)]
        {
            let order = Order::from(rows.clone());
            assert_eq!(matches!(order, Order::InTurn(_)), is_in_turn);
            assert_eq!(order.iter().collect::<Vec<_>>(), rows);
            assert_eq!(order.within(rows.len() / 2..rows.len()), rows[rows.len() / 2..]);
        }
    }
}
