//! Incidents: the stretches of a series that someone would want to be woken for.
//!
//! A [`Follower`] holds all that is known of one series. With hindsight it is fitted to the whole
//! and then run from the first row, so a batch and a stream go through the same code.

mod follower;
mod gauges;
mod monitor;
mod rules;
mod schedule;
mod silence;
mod tail;
#[cfg(test)]
mod tests;
mod watch;
mod waveform;
mod young;

use serde::{Deserialize, Serialize};

pub(crate) use follower::{Followed, Follower, Task};
pub(crate) use rules::Rules;
pub use rules::{Change, Direction};
pub(crate) use watch::Watch;
pub(crate) use waveform::Library;
pub(crate) use young::Young;

use crate::series::{Time, TimeBase};

/// What names a series.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Key {
    pub id: Vec<Option<String>>,
    /// Empty for events.
    pub column: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    High,
    Low,
    /// A cycle unlike the others.
    Shape,
    /// A beat or a job did not come.
    Missed,
    /// Rows stopped coming.
    Silent,
}

impl Kind {
    pub(crate) const ALL: [Self; 5] =
        [Self::High, Self::Low, Self::Shape, Self::Missed, Self::Silent];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::High => "high",
            Self::Low => "low",
            Self::Shape => "shape",
            Self::Missed => "missed",
            Self::Silent => "silent",
        }
    }
}

/// Its times are on the series' own axis, or else [`Time`]s.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Incident<T = Time> {
    pub kind: Kind,
    pub start: T,
    pub end: T,
    pub raised: T,
    pub is_ongoing: bool,
    /// Its worst point, as a multiple of the threshold.
    pub severity: f64,
    /// The value at that point, and what was expected.
    pub worst: Option<[f64; 2]>,
}

impl<T> Incident<T> {
    /// The same, with its times in another form.
    pub(crate) fn map<U>(self, convert: impl Fn(T) -> U) -> Incident<U> {
        let [start, end, raised] = [self.start, self.end, self.raised].map(convert);
        let Self { kind, is_ongoing, severity, worst, .. } = self;
        Incident { kind, start, end, raised, is_ongoing, severity, worst }
    }
}

impl Incident<f64> {
    fn on(self, base: &TimeBase) -> Incident {
        self.map(|at| base.time(at))
    }
}
