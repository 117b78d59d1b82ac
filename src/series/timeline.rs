//! A series' rows in the order of their times.

use std::ops::Range;
use std::sync::Arc;

use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use super::strays::without_strays;
use super::{Calendar, DAY, NO_TIME, Order, Series, Stamps, TimeBase, Times, Zone};

/// How timestamps are tied to the zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reading {
    /// They are taken as they stand, and no zone applies.
    Plain,
    /// They are UTC, and the zone gives the wall clock.
    Utc,
    /// They are the wall clock's, and the zone gives the elapsed time.
    Local,
}

/// What fixes a series' time axis, so that later rows can be put on the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Anchor {
    /// Time 0, in seconds since 1970. It lies near the data, to keep fine steps exact.
    pub origin: i64,
    pub reading: Reading,
}

/// The rows that have a time, in order.
#[derive(Clone, Debug)]
pub(crate) struct Timeline {
    /// Their places in the series. Rows of one time keep their order.
    pub rows: Order,
    /// Their elapsed times: seconds from the origin, plain numbers, or row numbers.
    pub at: Arc<Vec<f64>>,
    pub anchor: Anchor,
    pub calendar: Calendar,
    /// How many rows were left out for lying far from the rest.
    pub strays: usize,
}

impl Timeline {
    /// Orders the rows, and leaves out stray ones. `zone` overrides the series' own.
    pub(crate) fn new(series: &Series<'_>, zone: Option<&Zone>) -> Self {
        let rows = ordered_rows(series);
        let origin = match (series.times, rows.get(rows.len() / 2)) {
            (Times::Instants { ticks, per_second, .. }, Some(&middle)) => {
                midnight(ticks[middle], per_second)
            }
            _ => 0,
        };
        let mut line = Self::unzoned(series, rows, origin);
        let kept = without_strays(&line.at);
        line.strays = line.rows.len() - kept.len();
        line.keep(kept);
        if let Times::Instants { zone: stamps, .. } = series.times {
            line.calendar.offsets = line.offsets(stamps, zone);
            line.read_as(line.likely_reading(stamps));
        }
        line
    }

    /// Orders the rows on the axis of an earlier timeline, and keeps them all.
    pub(crate) fn anchored(series: &Series<'_>, zone: Option<&Zone>, anchor: Anchor) -> Self {
        let mut line = Self::unzoned(series, ordered_rows(series), anchor.origin);
        if let Times::Instants { zone: stamps, .. } = series.times {
            line.calendar.offsets = line.offsets(stamps, zone);
            line.read_as(anchor.reading);
        }
        line
    }

    /// What ties the times of `series`, whose timeline this is, to the user's.
    pub(crate) fn base(&self, series: &Series<'_>) -> TimeBase {
        let is_dated = matches!(series.times, Times::Instants { .. });
        TimeBase { anchor: self.anchor, calendar: self.calendar.clone(), is_dated }
    }

    /// Keeps only a stretch of the rows.
    pub(crate) fn keep(&mut self, stretch: Range<usize>) {
        if stretch.len() < self.at.len() {
            self.at = Arc::new(self.at[stretch.clone()].to_vec());
            self.rows = self.rows.within(stretch).into();
        }
    }

    fn unzoned(series: &Series<'_>, rows: Vec<usize>, origin: i64) -> Self {
        let at = Arc::new(match series.times {
            Times::Rows => rows.iter().map(|&row| row as f64).collect(),
            Times::Numbers(times) => rows.iter().map(|&row| times[row]).collect(),
            Times::Instants { ticks, per_second, .. } => {
                rows.iter().map(|&row| seconds_from(origin, ticks[row], per_second)).collect()
            }
        });
        let anchor = Anchor { origin, reading: Reading::Plain };
        let calendar = Calendar { origin, offsets: Vec::new() };
        Self { rows: rows.into(), at, anchor, calendar, strays: 0 }
    }

    fn ends(&self) -> (f64, f64) {
        (self.at.first().copied().unwrap_or(0.0), self.at.last().copied().unwrap_or(0.0))
    }

    /// The wall clock's offsets over the rows.
    fn offsets(&self, stamps: Stamps<'_>, zone: Option<&Zone>) -> Vec<(f64, f64)> {
        match (zone, stamps) {
            (Some(zone), _) | (None, Stamps::Zoned(zone)) => {
                // Local readings lie up to a day from the instants that they stand for.
                let margin = if matches!(stamps, Stamps::Naive) { DAY } else { 0.0 };
                let (first, last) = self.ends();
                zone_offsets(zone, self.anchor.origin, first - margin, last + margin)
            }
            (None, Stamps::Offsets(written)) => {
                let offsets = self.rows.iter().map(|row| f64::from(written[row]));
                let mut changes: Vec<_> = self.at.iter().copied().zip(offsets).collect();
                changes.dedup_by_key(|change| change.1);
                changes
            }
            (None, Stamps::Naive) => Vec::new(),
        }
    }

    /// Timestamps with no zone of their own are UTC, unless they skip or repeat the very hour that
    /// the wall clock does. Dates are dates in any zone.
    fn likely_reading(&self, stamps: Stamps<'_>) -> Reading {
        if self.at.iter().all(|at| at % DAY == 0.0) {
            return Reading::Plain;
        }
        if !matches!(stamps, Stamps::Naive) {
            return Reading::Utc;
        }
        let rows_in = |from: f64, to: f64| {
            self.at.partition_point(|&at| at < to) - self.at.partition_point(|&at| at < from)
        };
        let mut signs = 0;
        for pair in self.calendar.offsets.windows(2) {
            let (before, after) = (pair[1].0 + pair[0].1, pair[1].0 + pair[1].1);
            let (from, to) = (before.min(after), before.max(after));
            let (inside, usual) = (rows_in(from, to), rows_in(from - DAY, to - DAY));
            if after > before && inside > 0 {
                return Reading::Utc;
            }
            let is_odd = if after > before { to <= self.ends().1 } else { 2 * inside > 3 * usual };
            signs += usize::from(is_odd && usual > 0);
        }
        match (self.calendar.offsets.is_empty(), signs) {
            (true, _) => Reading::Plain,
            (_, 0) => Reading::Utc,
            _ => Reading::Local,
        }
    }

    fn read_as(&mut self, reading: Reading) {
        self.anchor.reading = reading;
        match reading {
            Reading::Plain => self.calendar.offsets.clear(),
            Reading::Utc => {}
            Reading::Local => self.unwind_wall_clock(),
        }
    }

    /// Turns readings of the wall clock into elapsed times. A reading in the hour that the clock
    /// repeats is taken from the first pass, and its twin from the second.
    fn unwind_wall_clock(&mut self) {
        let calendar = &self.calendar;
        let mut previous = f64::NAN;
        let unwind = |&wall: &f64| {
            let [early, late] = [-DAY, DAY].map(|shift| wall - calendar.offset(wall + shift));
            let shows = |at: f64| at + calendar.offset(at) == wall;
            let is_twin = std::mem::replace(&mut previous, wall) == wall;
            if shows(late) && (is_twin || !shows(early)) { late } else { early }
        };
        let mut pairs: Vec<_> = self.at.iter().map(unwind).zip(self.rows.iter()).collect();
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (at, rows): (_, Vec<_>) = pairs.into_iter().unzip();
        (self.at, self.rows) = (Arc::new(at), rows.into());
    }
}

/// Times that ascend by one step, under a wall clock that never changes: the common case, which
/// needs no copy.
#[derive(Clone, Debug)]
pub(crate) struct Regular {
    pub first: f64,
    pub step: f64,
    pub calendar: Calendar,
}

impl Regular {
    pub(crate) fn find(series: &Series<'_>, zone: Option<&Zone>) -> Option<Self> {
        let plain = |first, step| Self { first, step, calendar: Calendar::default() };
        match series.times {
            Times::Rows => Some(plain(0.0, 1.0)),
            Times::Numbers(times) => {
                let (&first, &last) = (times.first()?, times.last()?);
                let step = (last - first) / (times.len() - 1) as f64;
                let is_step = |(a, b): (&f64, &f64)| (b - a - step).abs() <= step * 1e-6;
                let is_even =
                    times.iter().zip(&times[1..]).fold(true, |all, pair| all & is_step(pair));
                (step > 0.0 && step.is_finite() && is_even).then(|| plain(first, step))
            }
            Times::Instants { ticks, per_second, zone: stamps } => {
                let (&first, &last) = (ticks.first()?, ticks.last()?);
                let step = ticks.get(1)?.checked_sub(first).filter(|&step| step > 0)?;
                if !has_step(ticks, step) || first == NO_TIME || last < first {
                    return None;
                }
                let origin = midnight(first, per_second);
                let [first, last] = [first, last].map(|at| seconds_from(origin, at, per_second));
                let step = step as f64 / per_second as f64;
                let offsets = match (zone, stamps) {
                    (Some(zone), _) | (None, Stamps::Zoned(zone)) => {
                        zone_offsets(zone, origin, first, last)
                    }
                    (None, Stamps::Offsets(written)) => {
                        let is_fixed = written.iter().all(|offset| *offset == written[0]);
                        is_fixed.then(|| vec![(first, written[0].into())])?
                    }
                    (None, Stamps::Naive) => Vec::new(),
                };
                let mut calendar = Calendar { origin, offsets };
                if first == 0.0 && step % DAY == 0.0 {
                    calendar.offsets.clear();
                }
                (!calendar.changes()).then_some(Self { first, step, calendar })
            }
        }
    }
}

/// There is no early exit, so that the loop is vectorised.
#[multiversion(targets("x86_64+avx2"))]
fn has_step(ticks: &[i64], step: i64) -> bool {
    let mut slips = 0;
    for (before, after) in ticks.iter().zip(&ticks[1..]) {
        slips |= after.wrapping_sub(*before) ^ step;
    }
    slips == 0
}

fn midnight(tick: i64, per_second: i64) -> i64 {
    let second = tick.div_euclid(per_second);
    second.saturating_sub(second.rem_euclid(DAY as i64))
}

fn seconds_from(origin: i64, tick: i64, per_second: i64) -> f64 {
    match origin.checked_mul(per_second).and_then(|origin| tick.checked_sub(origin)) {
        Some(ticks) => ticks as f64 / per_second as f64,
        None => tick as f64 / per_second as f64 - origin as f64,
    }
}

pub(super) fn zone_offsets(zone: &Zone, origin: i64, first: f64, last: f64) -> Vec<(f64, f64)> {
    let [first, last] = [first, last].map(|at| origin.saturating_add(at.floor() as i64));
    let changes = std::iter::once((first, zone.offset_at(first))).chain(zone.changes(first, last));
    changes.map(|(second, offset)| (second as f64 - origin as f64, offset.into())).collect()
}

/// The rows that have a time, in its order.
pub(crate) fn ordered_rows(series: &Series<'_>) -> Vec<usize> {
    let rows = 0..series.rows();
    match series.times {
        Times::Rows => rows.collect(),
        Times::Numbers(times) => {
            let mut rows: Vec<_> = rows.filter(|&row| times[row].is_finite()).collect();
            rows.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
            rows
        }
        Times::Instants { ticks, .. } => {
            let mut rows: Vec<_> = rows.filter(|&row| ticks[row] != NO_TIME).collect();
            if !rows.is_sorted_by_key(|&row| ticks[row]) {
                rows.sort_unstable_by_key(|&row| (ticks[row], row));
            }
            rows
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_tick_out_of_step_is_seen_wherever_it_is() {
        for len in [2, 5, 17, 70] {
            let ticks: Vec<i64> = (0..len).map(|i| 60 * i - 100).collect();
            assert!(has_step(&ticks, 60) && !has_step(&ticks, 61));
            for place in 0..ticks.len() {
                let mut slipped = ticks.clone();
                slipped[place] += 1;
                assert!(!has_step(&slipped, 60), "{place} of {len}");
            }
        }
    }
}
