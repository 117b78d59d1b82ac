//! Where each element of a series came from.

use std::borrow::Cow;
use std::ops::Range;

use arrow::buffer::ScalarBuffer;

use crate::table::RowId;

/// A series with fewer rows saves too little by runs, and so does one whose runs are shorter.
const FEWEST_ROWS: usize = 1 << 16;
const SHORTEST_RUNS: usize = 16;

pub(crate) enum RowIds {
    Listed(ScalarBuffer<RowId>),
    /// For each run of consecutive rows: the place at which it ends, and the id after its last.
    Runs(Vec<(usize, RowId)>),
}

impl RowIds {
    pub(super) fn new(ids: ScalarBuffer<RowId>) -> Self {
        let runs = || ids.chunk_by(|a, b| a + 1 == *b);
        if ids.len() < FEWEST_ROWS || runs().nth(ids.len() / SHORTEST_RUNS).is_some() {
            return Self::Listed(ids);
        }
        let mut end = 0;
        let ended = |run: &[RowId]| {
            end += run.len();
            (end, run[0] + run.len() as RowId)
        };
        Self::Runs(runs().map(ended).collect())
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Listed(ids) => ids.len(),
            Self::Runs(runs) => runs.last().map_or(0, |run| run.0),
        }
    }

    pub(crate) fn at(&self, places: Range<usize>) -> Cow<'_, [RowId]> {
        let runs = match self {
            Self::Listed(ids) => return ids[places].into(),
            Self::Runs(runs) => runs,
        };
        let mut run = runs.partition_point(|run| run.0 <= places.start);
        let id = |place: usize| {
            run += usize::from(place == runs[run].0);
            runs[run].1 - (runs[run].0 - place) as RowId
        };
        places.map(id).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_give_back_the_ids_that_were_listed() {
        for (run, has_runs) in [(1, false), (1000, true)] {
            let listed: Vec<RowId> = (0..70_001).map(|row| row + 7 * (row / run)).collect();
            let ids = RowIds::new(listed.clone().into());
            assert_eq!((ids.len(), matches!(ids, RowIds::Runs(_))), (listed.len(), has_runs));
            for places in [0..70_001, 999..1001, 1000..3000, 70_001..70_001] {
                assert_eq!(ids.at(places.clone()), &listed[places]);
            }
        }
    }
}
