//! Some of a series' rows, as a series of their own.

use super::{NO_TIME, Series, Stamps, Times, Values};

impl Series<'_> {
    /// Runs `judge` on these `rows`. Those that are `blank` keep their place, with no time and no number.
    pub(crate) fn picked<T>(
        &self,
        rows: &[usize],
        blank: &dyn Fn(usize) -> bool,
        judge: impl FnOnce(Series<'_>) -> T,
    ) -> T {
        let picks = Picks { rows, blank };
        let zone = match self.times {
            Times::Instants { zone: Stamps::Offsets(offsets), .. } => {
                Stamps::Offsets(&picks.of(offsets, None))
            }
            Times::Instants { zone, .. } => zone,
            _ => Stamps::Naive,
        };
        let times = match self.times {
            Times::Rows => Times::Rows,
            Times::Numbers(times) => Times::Numbers(&picks.of(times, Some(f64::NAN))),
            Times::Instants { ticks, per_second, .. } => {
                Times::Instants { ticks: &picks.of(ticks, Some(NO_TIME)), per_second, zone }
            }
        };
        let values = match self.values {
            Values::Numbers(numbers) => Values::Numbers(&picks.of(numbers, Some(f64::NAN))),
            Values::States(states) => Values::States(&picks.of(states, None)),
            Values::Events => Values::Events,
        };
        judge(Series { times, values })
    }
}

struct Picks<'a> {
    rows: &'a [usize],
    blank: &'a dyn Fn(usize) -> bool,
}

impl Picks<'_> {
    /// The cells of the rows. Blank ones become `nothing`, if there is such a cell.
    fn of<T: Copy>(&self, cells: &[T], nothing: Option<T>) -> Vec<T> {
        let cell = |&row: &usize| nothing.filter(|_| (self.blank)(row)).unwrap_or(cells[row]);
        self.rows.iter().map(cell).collect()
    }
}
