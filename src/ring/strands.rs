//! Frames as eight strands side by side, which are worked through together.
//!
//! Each frame of a chain must wait for the one before, so only separate stretches can share a vector.

use ndarray::Array2;

use super::frames::{Frame, TERMS};
use crate::stats::lanes::{Lanes, Vector, by_lanes};
use crate::stats::matrix::rows_mut;

const STRANDS: usize = 8;

/// A number for each strand.
pub(super) type Across = Vector<STRANDS>;

/// A number for each frame and state: a row for each step, and a column for each state.
pub(super) type Table = Array2<Across>;

/// One frame of each strand. Those that fill up the last strands are gaps.
#[derive(Clone, Copy, Default)]
pub(super) struct Step {
    pub terms: [Across; TERMS],
    /// 1 where a frame follows the one before it, and where the next one follows it; else 0.
    pub follows: Across,
    pub leads: Across,
}

impl Step {
    /// 1, or 0 in a gap.
    #[inline(always)]
    pub(super) fn presence(&self) -> Across {
        self.terms[TERMS - 1]
    }
}

pub(super) fn steps(frames: &[Frame]) -> Vec<Step> {
    let length = frames.len().div_ceil(STRANDS).max(1);
    let follows = |t: usize| f32::from(t > 0 && frames.get(t).is_some_and(|frame| !frame.is_first));
    let mut steps = vec![Step::default(); length];
    for (strand, own) in frames.chunks(length).enumerate() {
        for ((step, frame), t) in steps.iter_mut().zip(own).zip(strand * length..) {
            step.terms.iter_mut().zip(frame.terms).for_each(|(all, term)| all.0[strand] = term);
            (step.follows.0[strand], step.leads.0[strand]) = (follows(t), follows(t + 1));
        }
    }
    steps
}

/// The table of so many `steps` and `states` that holds each frame's `numbers`.
pub(super) fn table(
    steps: usize,
    states: usize,
    mut numbers: impl Iterator<Item = Lanes>,
) -> Table {
    let mut table = Table::default((steps, states));
    for strand in 0..STRANDS {
        for (row, numbers) in rows_mut(&mut table).zip(&mut numbers) {
            for (all, number) in row.iter_mut().zip(&numbers.0) {
                by_lanes();
                all.0[strand] = *number;
            }
        }
    }
    table
}

/// The numbers of one frame.
pub(super) fn at(table: &Table, frame: usize) -> Lanes {
    let (step, strand) = (frame % table.nrows(), frame / table.nrows());
    Lanes::of(table.ncols(), |state| table[[step, state]][strand])
}

/// Each strand's number, handed to the strand after it.
pub(super) fn handed_on(mut numbers: Across) -> Across {
    numbers.0.rotate_right(1);
    numbers
}

/// The same, to the strand before it.
pub(super) fn handed_back(mut numbers: Across) -> Across {
    numbers.0.rotate_left(1);
    numbers
}
