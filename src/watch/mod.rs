//! Series whose rows come one at a time, and the events that they give rise to.
//!
//! The [`Fleet`] takes rows in order. Each series' `gate` turns away late and stray ones, and the
//! rest go to its `member`, which judges them as `alerts` does, keeps them in its `history`, and
//! follows its `rhythm`. No step looks ahead, so it does not matter how the rows are cut into batches.

mod clock;
mod fleet;
mod forgotten;
mod gate;
mod history;
mod member;
mod rhythm;
mod row;
mod told;

pub(crate) use clock::Clock;
pub(crate) use fleet::{Count, Fleet, Tally};
pub(crate) use forgotten::Forgotten;
pub(crate) use member::Status;
pub(crate) use row::{Axis, MICROS, Row};

use crate::Length;
use crate::alerts::{Incident, Young};
use crate::axis::Analysis;
use crate::segment::Change;
use crate::series::{DAY, PeriodUnit, Time, WEEK};

/// What has happened to one series.
pub(crate) enum Event {
    Raised(Incident),
    Resolved(Incident),
    /// A new stretch, up to the latest row.
    Cycle {
        start: Time,
        end: Time,
        change: Change,
        analysis: Box<Analysis>,
    },
}

/// The lengths that the user may set.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Lengths {
    pub window: Option<Length>,
    pub refit: Option<Length>,
    pub forget: Option<Length>,
}

/// What holds for all the series of a fleet.
#[derive(Clone, Copy)]
pub(crate) struct Setting {
    pub axis: Axis,
    pub are_events: bool,
    pub lengths: Lengths,
    pub most_series: usize,
}

impl Setting {
    /// How much history is kept of a series with this `step`.
    fn window(&self, step: f64) -> f64 {
        let fewest = Young::next_fit(0) as f64 * step;
        self.measured(self.lengths.window, step, (4.0 * WEEK, 400.0), 10_000.0).max(fewest)
    }

    fn refit(&self, step: f64) -> f64 {
        self.measured(self.lengths.refit, step, (DAY, 10.0), 500.0)
    }

    fn forget(&self, step: f64) -> f64 {
        self.measured(self.lengths.forget, step, (WEEK, 10.0), 2500.0)
    }

    /// By default it is the longer of some seconds and some steps, or else some `undated` steps.
    fn measured(&self, given: Option<Length>, step: f64, dated: (f64, f64), undated: f64) -> f64 {
        let unit = self.axis.unit();
        let given = given.and_then(|length| length.with_step(step, unit).measured_in(unit).ok());
        given.unwrap_or(match unit {
            PeriodUnit::Seconds => dated.0.max(dated.1 * step),
            _ => undated * step,
        })
    }
}
