//! The time that a stream's rows show to have passed.
//!
//! A series moves the clock only if no other has since its last row, and only by its own step. So
//! the fastest series leads, another takes over when it ends, and a wrong date moves nothing far.

use serde::{Deserialize, Serialize};

use super::Setting;
use super::gate::{Gate, LEAP};

/// A row shows the time if it comes within this many steps of the one before.
const ON_TIME: f64 = 2.0;

/// A much slower series whose times lie far ahead slows the clock by this factor a row. Its dates
/// are most likely wrong, but the clock may not stop for good if it is all that is left.
const WARY_GAIN: f64 = 1.05;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Clock {
    pub(super) elapsed: f64,
    /// The step of the series that leads, and the time of its latest row.
    pub(super) step: f64,
    shown: Option<f64>,
    /// The furthest time that is still believed, where the fleet resumes after an old series' rows.
    reached: Option<f64>,
    /// How many rows have come since silence was last sought.
    pub(super) rows: usize,
    /// The latest time that it was told is now.
    pub told: Option<f64>,
}

impl Clock {
    /// Takes in the times of a series' last two rows. It `leads` if no other has moved the clock since.
    pub(super) fn follow(
        &mut self,
        [before, at]: [f64; 2],
        step: f64,
        leads: bool,
        setting: &Setting,
    ) {
        let reach = setting.forget(step);
        let resumes = self.reached.is_some_and(|time| (before - time).abs() <= reach);
        let is_far_ahead = !resumes && self.shown.is_some_and(|shown| before - shown > reach);
        if is_far_ahead && self.step > 0.0 && step > LEAP * self.step {
            self.step *= if leads { WARY_GAIN } else { 1.0 };
            return;
        }
        // A much faster series takes over at once, but only with a row that bears its step out.
        let is_on_time = at - before <= ON_TIME * step;
        let leads = leads || is_on_time && LEAP * step <= self.step;
        if leads {
            // A much slower series takes over by degrees, since its step may come of wrong dates.
            self.step = if self.step > 0.0 { step.min(LEAP * self.step) } else { step };
            self.elapsed = (self.elapsed + (at - before).min(LEAP * self.step)).min(f64::MAX);
        }
        // Jobs run hours apart, so a missed one cannot wait for the leader's next run.
        if (leads || setting.are_events) && is_on_time {
            self.shown = Some(at);
            self.reached = Some(self.reached.map_or(at, |time| time.max(at)));
        }
    }

    /// Takes in the `latest` time of every series, once some dates have proved wrong.
    pub(super) fn take_back(&mut self, latest: impl Iterator<Item = f64> + Clone) {
        if self.reached.is_some_and(|reached| latest.clone().all(|time| time < reached)) {
            self.reached = latest.reduce(f64::max);
        }
    }

    /// How long a series has been silent, by the time that has elapsed and by its own times alike.
    pub(super) fn wait(&self, heard: f64, gate: &Gate, setting: &Setting) -> f64 {
        let elapsed = self.elapsed - heard + if setting.are_events { self.step } else { 0.0 };
        self.shown.map_or(0.0, |now| elapsed.min(now - gate.heard(now, setting.axis)))
    }
}
