//! Values on a time axis.

mod calendar;
mod cells;
mod counter;
mod coverage;
mod fillers;
mod lattice;
mod length;
mod order;
mod picked;
mod strays;
#[cfg(test)]
pub(crate) mod testing;
mod time;
mod timeline;
mod zone;

pub(crate) use calendar::{Calendar, Clock, MONTH_SLOTS, Month, Weekdays};
pub(crate) use cells::Cells;
pub(crate) use counter::{Counter, increments, is_sparse};
pub(crate) use coverage::Coverage;
pub(crate) use fillers::Fillers;
pub(crate) use lattice::{Lattice, Merge, fill_grid};
pub use length::Length;
pub(crate) use length::{
    DAY, HOUR, MONTH, PeriodUnit, WEEK, YEAR, label_in_months, steps_as_duration,
};
pub(crate) use order::Order;
pub(crate) use strays::{note_on_strays, without_strays};
pub(crate) use time::{Spans, Time, TimeBase};
pub(crate) use timeline::{Anchor, Regular, Timeline, ordered_rows};
pub(crate) use zone::Zone;

/// The tick of a row that has no time.
pub(crate) const NO_TIME: i64 = i64::MIN;

/// One series as the user has it: in any order, with gaps and duplicates.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Series<'a> {
    pub times: Times<'a>,
    pub values: Values<'a>,
}

/// When each row was taken.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Times<'a> {
    /// The rows are in order, one step apart.
    Rows,
    /// Plain numbers; NaN where a row has no time.
    Numbers(&'a [f64]),
    /// Ticks since 1970, `per_second` to the second; [`NO_TIME`] where a row has no time.
    Instants { ticks: &'a [i64], per_second: i64, zone: Stamps<'a> },
}

/// What timestamps say about the clock on the wall.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stamps<'a> {
    /// Nothing: the ticks are the readings of an unnamed clock.
    Naive,
    /// The ticks are UTC, and the column names a zone.
    Zoned(&'a Zone),
    /// The ticks are UTC, and each row was written with this many seconds of offset.
    Offsets(&'a [i32]),
}

/// What each row holds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Values<'a> {
    /// Measurements; NaN and infinities are gaps.
    Numbers(&'a [f64]),
    /// Codes of text states.
    States(&'a [Option<u32>]),
    /// Nothing: each row is an event.
    Events,
}

impl Times<'_> {
    /// The unit in which periods on this axis are given.
    pub(crate) fn unit(&self) -> PeriodUnit {
        match self {
            Self::Rows => PeriodUnit::Rows,
            Self::Numbers(_) => PeriodUnit::Time,
            Self::Instants { .. } => PeriodUnit::Seconds,
        }
    }
}

impl Series<'_> {
    /// How many rows there are.
    pub(crate) fn rows(&self) -> usize {
        match (self.times, self.values) {
            (Times::Numbers(times), _) => times.len(),
            (Times::Instants { ticks, .. }, _) => ticks.len(),
            (Times::Rows, Values::Numbers(values)) => values.len(),
            (Times::Rows, Values::States(states)) => states.len(),
            (Times::Rows, Values::Events) => 0,
        }
    }
}
