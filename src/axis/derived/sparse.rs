//! Coarse values on finer rows, with nothing in the rows between them.
//!
//! On the fine rows every cycle would have aliases, which no data can tell from it.

use super::filled::at_knots;
use super::{GLANCE, Source};
use crate::axis::grid::Grid;
use crate::detect::FEWEST_POINTS;

/// A value in every other row leaves half of them empty. This allows for a few more values.
const LEAST_EMPTY: f64 = 0.4;

/// The known values, if they are evenly spaced and two rows or more apart.
pub(super) fn source(grid: &Grid<'_>) -> Option<Source> {
    let values = &grid.values;
    let start = values.iter().position(|value| value.is_finite())?;
    let first = &values[start..values.len().min(start + GLANCE)];
    let empty = first.iter().filter(|value| !value.is_finite()).count();
    if (empty as f64) < LEAST_EMPTY * first.len() as f64 {
        return None;
    }
    let known: Vec<usize> = (start..values.len()).filter(|&row| values[row].is_finite()).collect();
    let varies = known.iter().any(|&row| values[row] != values[start]);
    (varies && known.len() >= FEWEST_POINTS)
        .then(|| at_knots(grid, known, 0.0, "empty rows between values"))?
}
