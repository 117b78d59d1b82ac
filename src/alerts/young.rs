//! The rows of a series that is new to a model, kept until there are enough to learn it well.

use std::ops::Range;

use ahash::AHashSet;
use serde::{Deserialize, Serialize};

use crate::packed;
use crate::series::{Series, Stamps, Times, Values, WEEK};

/// A series is first fitted at this many rows, and again each time that it has grown by half.
const FIRST_FIT: usize = 16;

/// Its rows are let go once it has this many and they span this long, or once it has this many.
const GROWN: (usize, f64, usize) = (1000, 3.0 * WEEK, 50_000);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Young {
    /// At how many rows it is next fitted.
    next_fit: usize,
    /// How many ticks make a second; 0 if the times are not dated.
    per_second: i64,
    /// Ticks since 1970, or the bits of plain numbers.
    #[serde(with = "packed::whole")]
    times: Vec<i64>,
    /// The seconds of offset that each was written with.
    #[serde(with = "packed::whole")]
    offsets: Vec<i32>,
    /// The values' bits.
    #[serde(with = "packed::whole")]
    values: Vec<i64>,
}

impl Young {
    pub(super) fn new() -> Self {
        Self { next_fit: FIRST_FIT, per_second: 0, times: vec![], offsets: vec![], values: vec![] }
    }

    /// At how many rows a series is fitted again, after a fit to so many.
    pub(crate) fn next_fit(rows: usize) -> usize {
        rows.saturating_add(rows / 2).max(FIRST_FIT)
    }

    /// Whether a series of so many rows is young no more. Its `span` is in seconds, if it is dated.
    pub(crate) fn is_enough(rows: usize, span: Option<f64>) -> bool {
        rows >= GROWN.0 && span.is_none_or(|span| span >= GROWN.1) || rows >= GROWN.2
    }

    pub(super) fn rows(&self) -> usize {
        self.times.len()
    }

    /// How many more rows it takes before it is fitted.
    pub(super) fn room(&self) -> usize {
        self.next_fit.saturating_sub(self.rows())
    }

    /// Puts the next fit off by so many rows.
    pub(super) fn wait(&mut self, rows: usize) {
        self.next_fit = self.rows().saturating_add(rows);
    }

    /// Whether its rows are no longer needed once it has been fitted.
    pub(super) fn is_grown(&self) -> bool {
        let span =
            |(first, last): (&i64, &i64)| (*last as f64 - *first as f64) / self.per_second as f64;
        let ends = self.times.first().zip(self.times.last()).filter(|_| self.per_second > 0);
        Self::is_enough(self.rows(), ends.map(span))
    }

    pub(super) fn is_full(&self) -> bool {
        self.rows() >= GROWN.2
    }

    /// Adds these rows of a series. Returns their places among its own.
    pub(super) fn add(&mut self, series: &Series<'_>, rows: &[usize]) -> Range<usize> {
        let before = self.rows();
        if let Times::Instants { per_second, .. } = series.times
            && per_second > self.per_second
        {
            let finer = per_second / self.per_second.max(1);
            self.times.iter_mut().for_each(|tick| *tick = tick.saturating_mul(finer));
            self.per_second = per_second;
        }
        for &row in rows {
            let (time, offset) = match series.times {
                Times::Rows => (0, 0),
                Times::Numbers(times) => (times[row].to_bits() as i64, 0),
                Times::Instants { ticks, per_second, zone } => (
                    ticks[row].saturating_mul(self.per_second / per_second),
                    if let Stamps::Offsets(offsets) = zone { offsets[row] } else { 0 },
                ),
            };
            let value = if let Values::Numbers(values) = series.values { values[row] } else { 0.0 };
            self.times.push(time);
            self.offsets.push(offset);
            self.values.push(value.to_bits() as i64);
        }
        before..self.rows()
    }

    /// Parts rows of a series into those whose times it already has, and the others.
    pub(super) fn part(
        &mut self,
        series: &Series<'_>,
        rows: Vec<usize>,
    ) -> (Vec<usize>, Vec<usize>) {
        let added = self.add(series, &rows);
        let known: AHashSet<&i64> = self.times[..added.start].iter().collect();
        let mut are_known = self.times[added.clone()].iter().map(|time| known.contains(time));
        let has_times = !matches!(series.times, Times::Rows);
        let parts = rows.into_iter().partition(|_| are_known.next() == Some(true) && has_times);
        self.keep(added.start);
        parts
    }

    /// Keeps only so many of its first rows.
    pub(super) fn keep(&mut self, rows: usize) {
        self.times.truncate(rows);
        self.offsets.truncate(rows);
        self.values.truncate(rows);
    }

    /// Calls `work` with some of its rows, as a series of the same kind as `like`.
    pub(super) fn with<T>(
        &self,
        rows: Range<usize>,
        like: &Series<'_>,
        work: impl FnOnce(&Series<'_>) -> T,
    ) -> T {
        let floats =
            |bits: &[i64]| bits.iter().map(|&bits| f64::from_bits(bits as u64)).collect::<Vec<_>>();
        let (numbers, values) =
            (floats(&self.times[rows.clone()]), floats(&self.values[rows.clone()]));
        let times = match like.times {
            Times::Rows => Times::Rows,
            Times::Numbers(_) => Times::Numbers(&numbers),
            Times::Instants { zone, .. } => Times::Instants {
                ticks: &self.times[rows.clone()],
                per_second: self.per_second,
                zone: if let Stamps::Offsets(_) = zone {
                    Stamps::Offsets(&self.offsets[rows])
                } else {
                    zone
                },
            },
        };
        let values = if let Values::Events = like.values {
            Values::Events
        } else {
            Values::Numbers(&values)
        };
        work(&Series { times, values })
    }

    pub(super) fn is_sound(&self) -> bool {
        [self.offsets.len(), self.values.len()] == [self.rows(); 2]
            && [0, 1, 1_000, 1_000_000, 1_000_000_000].contains(&self.per_second)
            && self.next_fit <= 2 * GROWN.2
    }
}
