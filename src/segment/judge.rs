//! A part of a series, judged as `scan` would judge it alone.

use std::ops::Range;

use crate::axis::{Analysis, Options, Samples, analyse};
use crate::cycles::Spaced;
use crate::series::Series;
use crate::{Period, Result};

/// A period bears a lap out if it is within this factor of it.
const NEAR: f64 = 1.3;

pub(super) struct Judge<'a> {
    pub series: &'a Series<'a>,
    pub samples: &'a Samples<'a>,
    pub spaced: &'a Spaced,
    pub options: &'a Options,
}

impl Judge<'_> {
    /// The analysis of some slots. If their cycle is known to have this `lap` and a search of all
    /// periods misses it, the search is narrowed to it.
    pub(super) fn analysis(&self, slots: Range<usize>, lap: Option<f64>) -> Result<Analysis> {
        let found = self.analyse(slots.clone(), self.options)?;
        let missed = lap.filter(|&lap| self.period_near(&found, lap).is_none());
        Ok(missed.and_then(|lap| self.near(slots, lap)).map_or(found, |narrowed| narrowed.0))
    }

    /// The analysis of some slots for periods near `lap`, and that period, if it finds one.
    pub(super) fn near(&self, slots: Range<usize>, lap: f64) -> Option<(Analysis, Period)> {
        let mut options = self.options.clone();
        if options.periods.is_empty() {
            let (length, unit) = (lap * self.spaced.step, self.series.times.unit());
            let asked = self.options.detector(unit, 1.0).ok()?;
            let shortest = asked.min_period.unwrap_or(0.0).max(length / NEAR);
            let longest = asked.max_period.unwrap_or(f64::INFINITY).min(length * NEAR);
            (options.min_period, options.max_period) =
                (Some(shortest.into()), Some(longest.into()));
        }
        let found = self.analyse(slots, &options).ok()?;
        self.period_near(&found, lap).map(|period| (found, period))
    }

    pub(super) fn is_near(a: f64, b: f64) -> bool {
        (a / b).max(b / a) <= NEAR
    }

    fn period_near(&self, found: &Analysis, lap: f64) -> Option<Period> {
        let mut periods = found.detection.periods.iter();
        periods.find(|period| Self::is_near(period.length, lap * self.spaced.step)).cloned()
    }

    fn analyse(&self, slots: Range<usize>, options: &Options) -> Result<Analysis> {
        let line = &self.samples.line;
        let place = |slot: usize| match self.samples.at.get(self.spaced.sample_at(slot)) {
            Some(&time) => line.at.partition_point(|&at| at < time),
            None => line.at.len(),
        };
        let rows = &line.rows.within(place(slots.start)..place(slots.end));
        self.series.picked(rows, &|_| false, |series| analyse(&series, options))
    }
}
