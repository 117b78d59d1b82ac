//! The edge that graphs, cuts and flows share.

/// An edge between numbered nodes. Its weight is 1 in a graph without weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Link {
    pub from: usize,
    pub to: usize,
    pub weight: f64,
}

impl Link {
    pub(super) fn ends(&self) -> (usize, usize) {
        (self.from, self.to)
    }
}
