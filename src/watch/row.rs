//! One row of a stream, in the one form that is kept whatever the input's was.

use serde::{Deserialize, Serialize};

use crate::series::{PeriodUnit, Series, Stamps, Time, Times, Values};

/// Ticks in a second.
pub(crate) const MICROS: i64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "(i64, i32, f64)", into = "(i64, i32, f64)")]
pub(crate) struct Row {
    /// Microseconds since 1970, or the bits of a plain number.
    pub tick: i64,
    /// The seconds of offset that the time was written with.
    pub offset: i32,
    /// Finite, and 0 for an event.
    pub value: f64,
}

impl From<(i64, i32, f64)> for Row {
    fn from((tick, offset, value): (i64, i32, f64)) -> Self {
        Self { tick, offset, value }
    }
}

impl From<Row> for (i64, i32, f64) {
    fn from(row: Row) -> Self {
        (row.tick, row.offset, row.value)
    }
}

/// What a stream's times are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Axis {
    Numbers,
    /// Timestamps with no zone.
    Naive,
    Utc,
}

impl Axis {
    pub(super) fn unit(self) -> PeriodUnit {
        if self == Self::Numbers { PeriodUnit::Time } else { PeriodUnit::Seconds }
    }

    /// A tick in seconds, or as its plain number.
    pub(crate) fn at(self, tick: i64) -> f64 {
        match self {
            Self::Numbers => f64::from_bits(tick as u64),
            _ => tick as f64 / MICROS as f64,
        }
    }

    pub(super) fn time(self, tick: i64) -> Time {
        self.after(tick, 0.0)
    }

    /// The time that is so much later than a tick.
    pub(super) fn after(self, tick: i64, wait: f64) -> Time {
        match self {
            Self::Numbers => Time::Number(self.at(tick) + wait),
            _ => Time::Own(1000 * i128::from(tick.saturating_add((wait * 1e6).round() as i64))),
        }
    }

    pub(crate) fn tick(time: Time) -> i64 {
        match time {
            Time::Number(at) => at.to_bits() as i64,
            Time::Own(nanos) | Time::Wall(nanos) => (nanos + 500).div_euclid(1000) as i64,
        }
    }

    /// Calls `work` with these rows as a series.
    pub(super) fn with<T>(
        self,
        rows: &[Row],
        are_events: bool,
        work: impl FnOnce(&Series<'_>) -> T,
    ) -> T {
        let ticks: Vec<i64> = rows.iter().map(|row| row.tick).collect();
        let values: Vec<f64> = rows.iter().map(|row| row.value).collect();
        let (numbers, offsets): (Vec<f64>, Vec<i32>);
        let instants = |zone| Times::Instants { ticks: &ticks, per_second: MICROS, zone };
        let times = match self {
            Self::Numbers => {
                numbers = ticks.iter().map(|&tick| self.at(tick)).collect();
                Times::Numbers(&numbers)
            }
            Self::Naive => instants(Stamps::Naive),
            Self::Utc => {
                offsets = rows.iter().map(|row| row.offset).collect();
                instants(Stamps::Offsets(&offsets))
            }
        };
        let values = if are_events { Values::Events } else { Values::Numbers(&values) };
        work(&Series { times, values })
    }
}
