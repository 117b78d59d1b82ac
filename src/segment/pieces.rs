//! The pieces of a series in which one cycle is on at one pace, or is off.

use std::collections::BTreeMap;
use std::ops::Range;

use super::contest::Cycle;
use super::labels::label;
use super::shape::Shape;
use crate::Period;
use crate::ring::{FEWEST_LAPS, Laps, Totals};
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

    fn has_pace_of(&self, other: &Self) -> bool {
        let laps = self.laps + other.laps;
        let variance = (self.variance * self.laps + other.variance * other.laps) / laps;
        let error = (variance / self.laps + variance / other.laps).sqrt();
        // The cut was chosen from among all the laps, and the greatest of so many errors is about this.
        let errors = 0.5 + (2.0 * laps.ln()).sqrt();
        (self.ln_lap - other.ln_lap).abs() < SAME_PACE.max(errors * error)
    }

    fn joined(&self, other: &Self) -> Self {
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

/// Cuts the logarithms of laps' lengths where their level shifts, and says which parts have a level at all.
fn steady_parts(ln_laps: &[f64]) -> Vec<(Range<usize>, bool)> {
    /// What a shift costs in log-likelihood, beside the logarithm of the places that it could be at.
    const SHIFT: f64 = 4.0;
    /// The most that one odd lap costs.
    const ODD: f64 = 3.5;
    /// Laps vary by at least this share, as they are whole numbers of frames.
    const LEAST_NOISE: f64 = 0.03;
    /// A greater change from one lap to the next is a pause or a shift, and not noise.
    const MOST_CHANGE: f64 = 0.5;
    /// The standard deviation of normal noise, over the mean change from one value to the next and
    /// over the median change.
    const OVER_MEAN: f64 = 0.886;
    const OVER_MEDIAN: f64 = 1.048;
    /// The spread of laps that a ring draws through random events.
    const DISORDER: f64 = 0.6;
    let mut changes: Vec<f64> =
        ln_laps.windows(2).map(|pair| (pair[1] - pair[0]).abs().min(MOST_CHANGE)).collect();
    let overall = (OVER_MEAN * changes.iter().sum::<f64>() / changes.len() as f64).max(LEAST_NOISE);
    let usual = (OVER_MEDIAN * median(&mut changes)).max(LEAST_NOISE);
    let has_disorder = 2.0 * usual < overall;
    let noise = if has_disorder { usual } else { overall };
    let scores = |level: f64, spread: f64| -> Vec<f32> {
        let cost = |ln: &f64| {
            (((ln - level) / spread).powi(2) / 2.0).min(ODD) + (spread / noise).ln().min(ODD / 2.0)
        };
        ln_laps.iter().map(|ln| -cost(ln) as f32).collect()
    };
    let (low, high) = crate::stats::vector::range(ln_laps);
    let levels = 1 + (2.0 * (high - low) / noise) as usize;
    let steady = (0..levels).map(|step| scores(low + step as f64 * noise / 2.0, noise));
    let disorder = has_disorder.then(|| scores(median(&mut ln_laps.to_vec()), DISORDER));
    let scores: Vec<Vec<f32>> = steady.chain(disorder).collect();
    let shift = SHIFT + (ln_laps.len() as f64).ln();
    let runs = label(&scores.iter().map(Vec::as_slice).collect::<Vec<_>>(), shift as f32).1;
    runs.into_iter().map(|(run, label)| (run, label < levels)).collect()
}

/// The rules for joining pieces.
#[derive(Clone, Copy)]
pub(super) struct Tidying<'a> {
    pub totals: &'a Totals,
    /// Whether a new shape is a change. Events have none but that of the slots that they fall in.
    pub by_shape: bool,
}

impl Tidying<'_> {
    /// Merges neighbours of one rhythm, and gives each piece of too few laps to its neighbours, the shortest first.
    pub(super) fn tidied(self, mut pieces: Vec<Piece>) -> Vec<Piece> {
        for least in (1..=2 * FEWEST_LAPS).map(|halves| halves as f64 / 2.0) {
            let mut kept: Vec<Piece> = Vec::with_capacity(pieces.len());
            let mut rest = self.merged(pieces).into_iter().peekable();
            while let Some(piece) = rest.next() {
                let (before, after) = (kept.last_mut(), rest.peek_mut());
                let beside = [before.as_deref(), after.as_deref()]
                    .into_iter()
                    .flatten()
                    .filter_map(Piece::lap);
                let known = self.totals.count(piece.range.clone());
                let is_short =
                    piece.lap().or(beside.reduce(f64::max)).is_some_and(|lap| known < least * lap);
                match (before, after) {
                    (Some(before), Some(after)) if is_short => {
                        before.range.end = piece.range.start.midpoint(piece.range.end);
                        after.range.start = before.range.end;
                    }
                    (Some(before), None) if is_short => before.range.end = piece.range.end,
                    (None, Some(after)) if is_short => after.range.start = piece.range.start,
                    _ => kept.push(piece),
                }
            }
            pieces = kept;
        }
        self.merged(pieces)
    }

    fn merged(self, pieces: Vec<Piece>) -> Vec<Piece> {
        let mut kept: Vec<Piece> = Vec::with_capacity(pieces.len());
        for mut piece in pieces {
            while let Some(last) = kept.pop_if(|last| match (&last.rhythm, &piece.rhythm) {
                (Some(own), Some(other)) => {
                    own.has_pace_of(other) && (!self.by_shape || own.shape.is_like(&other.shape))
                }
                (own, other) => own.is_none() && other.is_none(),
            }) {
                let rhythm = last.rhythm.zip(piece.rhythm).map(|(own, other)| own.joined(&other));
                piece = Piece { range: last.range.start..piece.range.end, rhythm };
            }
            kept.push(piece);
        }
        kept
    }
}
