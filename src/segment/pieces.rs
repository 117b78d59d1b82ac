//! The pieces of a series in which one cycle is on at one pace, or is off.

use std::collections::BTreeMap;
use std::ops::Range;

use super::contest::Cycle;
use super::pace::steady_parts;
use super::shape::Shape;
use crate::Period;
use crate::ring::{Laps, Totals};
use crate::stats::median;

/// Paces within this share of each other are the same.
const SAME_PACE: f64 = 0.15;

/// A ring that takes this many usual laps over one is off.
const IDLE_LAPS: f64 = 6.0;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Piece {
    /// In samples.
    pub range: Range<usize>,
    pub rhythm: Option<Rhythm>,
}

/// The length and the shape of a piece's laps.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Rhythm {
    /// The logarithm of the usual lap in samples, and the variance of its estimate from one lap.
    ln_lap: f64,
    variance: f64,
    laps: f64,
    pub shape: Box<Shape>,
}

impl Piece {
    pub(super) fn lap(&self) -> Option<f64> {
        self.rhythm.as_ref().map(|rhythm| rhythm.ln_lap.exp())
    }
}

impl Rhythm {
    fn of_clock(totals: &Totals, samples: &Range<usize>, lap: f64) -> Self {
        let (laps, shape) =
            ((samples.len() as f64 / lap).max(1.0), Shape::of_clock(totals, samples, lap));
        Self { ln_lap: lap.ln(), variance: 0.0, laps, shape: Box::new(shape) }
    }

    /// For a `period` that a test found, whose length is `lap` samples.
    pub(super) fn of_period(
        totals: &Totals,
        samples: &Range<usize>,
        lap: f64,
        period: &Period,
    ) -> Self {
        let clocked = Self::of_clock(totals, samples, lap);
        if !period.wanders {
            return clocked;
        }
        Self {
            variance: period.jitter.powi(2),
            shape: Box::new(clocked.shape.unaligned(period.strength)),
            ..clocked
        }
    }

    fn of_laps(totals: &Totals, laps: &[(usize, usize)]) -> Self {
        /// The standard error of a median, over the median absolute deviation and the root of the count.
        const ERROR: f64 = 1.86;
        let mut ln_laps = ln_lengths(laps);
        let ln_lap = median(&mut ln_laps);
        let spread = median(&mut ln_laps.iter().map(|ln| (ln - ln_lap).abs()).collect::<Vec<_>>());
        let shape =
            Shape::of_laps(totals, laps.iter().map(|&(start, end)| (start as f64, end as f64)));
        Self {
            ln_lap,
            variance: (ERROR * spread).powi(2),
            laps: laps.len() as f64,
            shape: Box::new(shape),
        }
    }

    pub(super) fn has_pace_of(&self, other: &Self) -> bool {
        let laps = self.laps + other.laps;
        let variance = (self.variance * self.laps + other.variance * other.laps) / laps;
        let error = (variance / self.laps + variance / other.laps).sqrt();
        // The cut was chosen from among all the laps, and the greatest of so many errors is about this.
        let errors = 0.5 + (2.0 * laps.ln()).sqrt();
        (self.ln_lap - other.ln_lap).abs() < SAME_PACE.max(errors * error)
    }

    pub(super) fn joined(&self, other: &Self) -> Self {
        let laps = self.laps + other.laps;
        let mean = |own: f64, theirs: f64| (own * self.laps + theirs * other.laps) / laps;
        Self {
            ln_lap: mean(self.ln_lap, other.ln_lap),
            variance: mean(self.variance, other.variance),
            laps,
            shape: Box::new(self.shape.joined(&other.shape)),
        }
    }
}

fn ln_lengths(laps: &[(usize, usize)]) -> Vec<f64> {
    laps.iter().map(|(start, end)| ((end - start) as f64).ln()).collect()
}

/// The pieces of a run of samples that one model has won.
pub(super) fn of_run(totals: &Totals, run: Range<usize>, cycle: Cycle) -> Vec<Piece> {
    let changes = match cycle {
        Cycle::None => vec![(run.start, None)],
        Cycle::Clock(lap) => vec![(run.start, Some(Rhythm::of_clock(totals, &run, lap)))],
        Cycle::Ring(laps) => rhythms(totals, &laps, &run),
    };
    let ends: Vec<usize> = changes.iter().skip(1).map(|next| next.0).chain([run.end]).collect();
    let pieces = changes
        .into_iter()
        .zip(ends)
        .map(|((start, rhythm), end)| Piece { range: start..end, rhythm });
    pieces.filter(|piece| !piece.range.is_empty()).collect()
}

/// The samples at which a ring takes up a new pace, or idles.
fn rhythms(totals: &Totals, laps: &Laps, run: &Range<usize>) -> Vec<(usize, Option<Rhythm>)> {
    const FEWEST: usize = 3;
    let whole: Vec<(usize, usize)> = laps.whole().collect();
    if whole.len() < FEWEST {
        return vec![(run.start, None)];
    }
    let paced = |(part, is_steady): (Range<usize>, bool)| {
        let start = if part.start == 0 { run.start } else { whole[part.start].0 };
        (start, is_steady.then(|| Rhythm::of_laps(totals, &whole[part])))
    };
    let moving: Vec<_> = steady_parts(&ln_lengths(&whole)).into_iter().map(paced).collect();
    let rhythm_at =
        |sample: usize| moving[moving.partition_point(|change| change.0 <= sample) - 1].1.clone();

    // A lap that was not seen is a gap, and no sign that the ring has stopped.
    let ends = [(run.start, laps.starts[0]), (laps.starts[laps.starts.len() - 1], run.end)];
    let usual = median(&mut laps.lengths());
    let is_idle = |lap: &(usize, usize)| (lap.1 - lap.0) as f64 > IDLE_LAPS * usual;
    let mut changes: BTreeMap<usize, Option<Rhythm>> = moving.iter().cloned().collect();
    for (start, end) in whole.iter().copied().chain(ends).filter(is_idle) {
        let half = |is_inside: bool| (usual / 2.0) as usize * usize::from(is_inside);
        let (from, to) = (start + half(start > run.start), end - half(end < run.end));
        changes.extend([(from, None), (to, rhythm_at(end))]);
    }
    changes.into_iter().collect()
}
