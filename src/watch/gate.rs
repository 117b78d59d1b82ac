//! Which rows of a series are believed: not those that are late, nor one that lies far ahead alone.

use serde::{Deserialize, Serialize};

use super::{Axis, Row, Setting};

/// A value more than this many steps ahead waits for the next row to bear it out.
pub(super) const LEAP: f64 = 5.0;

/// Each row moves the step by at most this factor, so that it follows the median gap.
const STEP_GAIN: f64 = 1.25;

/// A leap is undone when this many rows in a row fall into its gap. No replay does that.
const DOUBTS: u8 = 3;

/// Only so many leaps can be undone: the longest.
const MOST_GAPS: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Gate {
    /// The tick of the latest row that was believed.
    pub latest: Option<i64>,
    /// The usual time between rows, once there are two.
    pub step: Option<f64>,
    /// A first row or a leap, which may yet prove a stray.
    pub held: Option<Row>,
    /// Those of the leaps, in order, each until as much time has passed again.
    gaps: Vec<Gap>,
}

/// The ticks on both sides of a leap, and how many rows in a row have since fallen between.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Gap {
    from: i64,
    to: i64,
    rows: u8,
}

impl Gap {
    fn length(&self, axis: Axis) -> f64 {
        axis.at(self.to) - axis.at(self.from)
    }
}

/// What became of a row, and of the one that was held.
#[derive(Default)]
pub(super) struct Passed {
    /// The held row, now that it is borne out.
    pub leap: Option<Row>,
    /// The row itself, unless it is late or is held in its turn.
    pub row: Option<Row>,
    pub is_late: bool,
    /// Whether the held row was dropped.
    pub had_stray: bool,
    /// The tick of the last row that is still believed, if later ones no longer are.
    pub rewound: Option<i64>,
}

impl Gate {
    pub(super) fn pass(&mut self, row: Row, setting: &Setting) -> Passed {
        let (axis, mut passed) = (setting.axis, Passed::default());
        let after = |tick: i64| axis.at(row.tick) - axis.at(tick);
        if self.latest.is_some_and(|latest| after(latest) <= 0.0) {
            // Or two strays would bear each other out when the rows between them are replayed.
            passed.had_stray = self.held.take().is_some();
            passed.rewound = self.doubt(row, axis);
            match passed.rewound {
                Some(tick) => {
                    (self.latest, self.step) =
                        (Some(tick), self.step.map(|step| step.min(after(tick))));
                }
                None => return Passed { is_late: true, ..passed },
            }
        }
        self.gaps.retain(|gap| after(gap.to) < gap.length(axis));
        self.gaps.iter_mut().for_each(|gap| gap.rows = 0);
        match self.held.take() {
            Some(held) if after(held.tick) > 0.0 => {
                self.note_gap(held.tick, axis);
                passed.leap = Some(self.believe(held, axis));
            }
            Some(held) if after(held.tick) == 0.0 => {
                self.held = Some(held);
                return Passed { is_late: true, ..passed };
            }
            held => passed.had_stray |= held.is_some(),
        }
        // A second row is believed whatever its time.
        if self.step.is_none() {
            self.note_gap(row.tick, axis);
        }
        // Events keep no pace, so only a gap in which they would be forgotten is a leap.
        let reach = |step| if setting.are_events { setting.forget(step) } else { LEAP * step };
        let is_near = |latest| self.step.is_none_or(|step| after(latest) <= reach(step));
        match self.latest.is_some_and(is_near) {
            true => passed.row = Some(self.believe(row, axis)),
            false => self.held = Some(row),
        }
        passed
    }

    fn note_gap(&mut self, to: i64, axis: Axis) {
        self.gaps.extend(self.latest.map(|from| Gap { from, to, rows: 0 }));
        let length = |place: &usize| self.gaps[*place].length(axis);
        let shortest = (0..self.gaps.len()).min_by(|a, b| length(a).total_cmp(&length(b)));
        if let Some(shortest) = shortest.filter(|_| self.gaps.len() > MOST_GAPS) {
            self.gaps.remove(shortest);
        }
    }

    fn believe(&mut self, row: Row, axis: Axis) -> Row {
        if let Some(before) = self.latest.replace(row.tick) {
            let gap = (axis.at(row.tick) - axis.at(before)).min(f64::MAX);
            let near = |step: f64| gap.clamp(step / STEP_GAIN, step * STEP_GAIN);
            self.step = Some(self.step.map_or(gap, near));
        }
        row
    }

    /// The time of the latest row that has come by `now`.
    pub(super) fn heard(&self, now: f64, axis: Axis) -> f64 {
        let ticks = self.latest.into_iter().chain(self.held.map(|row| row.tick));
        ticks.map(|tick| axis.at(tick)).filter(|&at| at <= now).reduce(f64::max).unwrap_or(now)
    }

    /// Takes in a late row. Gives the tick to go back to, if it shows that a leap was wrong.
    fn doubt(&mut self, row: Row, axis: Axis) -> Option<i64> {
        for gap in &mut self.gaps {
            let ticks = [gap.from, row.tick, gap.to];
            let is_inside = ticks.is_sorted_by(|&a, &b| axis.at(a) < axis.at(b));
            gap.rows = if is_inside { gap.rows.saturating_add(1) } else { 0 };
        }
        let wrong = self.gaps.iter().position(|gap| gap.rows >= DOUBTS)?;
        self.gaps.drain(wrong..).next().map(|gap| gap.from)
    }

    pub(super) fn is_sound(&self) -> bool {
        self.step.is_none_or(|step| step > 0.0) && self.step.is_some() <= self.latest.is_some()
    }
}
