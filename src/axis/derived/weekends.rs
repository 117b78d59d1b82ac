//! Daily rows whose days off repeat the last working day, as prices often do.

use super::Source;
use crate::axis::grid::Grid;
use crate::series::{DAY, PeriodUnit};

/// In fewer weeks, a day may equal the one before it by chance.
const FEWEST_WEEKS: usize = 4;

/// The working days' values, if two or three days of each week copy the day before them. One such
/// day is not enough: a shop that is shut on both has the same Saturday and Sunday.
pub(super) fn source(grid: &Grid<'_>) -> Option<Source> {
    let values = &grid.values;
    if grid.unit != PeriodUnit::Seconds
        || grid.lattice.step != DAY
        || values.len() < 7 * FEWEST_WEEKS
    {
        return None;
    }
    let changes = |day: usize| {
        let pairs = values.windows(2).skip((day + 6) % 7).step_by(7);
        pairs.map(|pair| pair[1] - pair[0]).filter(|change| change.is_finite())
    };
    let is_off: [bool; 7] = std::array::from_fn(|day| changes(day).all(|change| change == 0.0));
    let off = is_off.iter().filter(|&&is_off| is_off).count();
    // The copies must follow a value that changes from week to week, and not rest at one level.
    let moves = |day: usize| {
        let weeks = values.iter().zip(&values[7..]).skip(day).step_by(7);
        2 * weeks.filter(|(a, b)| (*a - *b).abs() > 0.0).count() > values.len() / 7
    };
    if !(2..=3).contains(&off) || !(0..7).all(moves) {
        return None;
    }
    let worked = values.iter().zip(is_off.iter().cycle()).filter(|day| !day.1);
    Some(Source {
        values: worked.map(|day| *day.0).collect(),
        first: 0.0,
        step: 7.0 / (7 - off) as f64,
        note: format!("days off forward-filled: judged on {} days a week", 7 - off),
    })
}
