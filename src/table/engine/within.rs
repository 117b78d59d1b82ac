//! A series without its rows outside `--since` and `--until`.

use super::Item;
use crate::series::{NO_TIME, Series, Stamps, Times, Values};
use crate::table::window::Window;

/// Runs `judge` on the rows of `item` that lie in `window`. Where a cell holds a whole series, its
/// results must be as many, so there the rows outside stay and lose their times.
pub(super) fn judge<T>(
    item: &Item<'_>,
    window: Option<&Window>,
    has_lists: bool,
    judge: impl Fn(&Item<'_>) -> T,
) -> T {
    let (Some(window), Ok(series)) = (window, &item.series) else { return judge(item) };
    let keeps_length = has_lists && !item.rows.is_empty();
    let rows = Rows { inside: window.holds(series.times), keeps_length };
    let (numbers, instants, offsets, measured, states);
    let times = match series.times {
        Times::Rows => return judge(item),
        Times::Numbers(times) => {
            numbers = rows.of(times, Some(f64::NAN));
            Times::Numbers(&numbers)
        }
        Times::Instants { ticks, per_second, mut zone } => {
            instants = rows.of(ticks, Some(NO_TIME));
            if let Stamps::Offsets(written) = zone {
                offsets = rows.of(written, None);
                zone = Stamps::Offsets(&offsets);
            }
            Times::Instants { ticks: &instants, per_second, zone }
        }
    };
    let values = match series.values {
        Values::Numbers(values) => {
            measured = rows.of(values, Some(f64::NAN));
            Values::Numbers(&measured)
        }
        Values::States(values) => {
            states = rows.of(values, None);
            Values::States(&states)
        }
        Values::Events => Values::Events,
    };
    judge(&item.with(Series { times, values }, &rows.of(item.rows, None)))
}

struct Rows {
    inside: Vec<bool>,
    keeps_length: bool,
}

impl Rows {
    /// The cells inside. Those outside, if they stay, become `blank` where there is one.
    fn of<T: Copy>(&self, cells: &[T], blank: Option<T>) -> Vec<T> {
        let keep = |(&cell, &is_inside): (&T, &bool)| match is_inside {
            true => Some(cell),
            false => self.keeps_length.then(|| blank.unwrap_or(cell)),
        };
        cells.iter().zip(&self.inside).filter_map(keep).collect()
    }
}
