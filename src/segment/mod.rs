//! The stretches of a series in which a cycle is on, is off, or has another period.
//!
//! Windows make `proposals`. For each family of like periods, models `contest` the frames, and the
//! winners are cut into `pieces`. The `judge` then tests each piece as a series of its own, which
//! leaves that family's `track`.

mod contest;
mod judge;
mod labels;
mod pace;
mod pieces;
mod proposals;
mod shape;
mod tidying;
mod track;

use crate::axis::{Analysis, Options, Samples, resolved};
use crate::cycles::Spaced;
use crate::ring::FEWEST_LAPS;
use crate::series::Series;
use crate::{Period, Result};
use judge::Judge;
use pieces::Piece;

/// A cycle that comes on this often beside a slower one is a part of that one's shape.
const RECURRING: usize = 3;

/// How a stretch differs from the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Started,
    Stopped,
    Changed,
}

impl Change {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Started => "started",
            Self::Stopped => "stopped",
            Self::Changed => "changed",
        }
    }
}

pub(crate) struct Stretch {
    /// The places of its first sample, and of the next stretch's first or else the series' last.
    pub start: usize,
    pub end: usize,
    pub change: Option<Change>,
    pub analysis: Analysis,
}

/// The stretches of a series. `whole` is its analysis by these `options`.
pub(crate) fn segment(
    series: &Series<'_>,
    samples: &Samples,
    whole: Analysis,
    options: &Options,
) -> Result<Vec<Stretch>> {
    let last = samples.at.len().saturating_sub(1);
    let steady = |analysis| Ok(vec![Stretch { start: 0, end: last, change: None, analysis }]);
    let Some(spaced) = Spaced::new(samples, series.values, &whole.axis) else {
        return steady(whole);
    };
    // A part is read as the whole is, whatever it looks like alone.
    let options = &Options {
        is_counter: Some(whole.axis.is_counter),
        ..resolved(series, options)?.into_owned()
    };
    let judge = Judge { series, samples, spaced: &spaced, options };
    let tracks = track::tracks(&judge, &whole.detection.periods)?;
    let mut changes = changes(&tracks);
    if changes.is_empty() {
        return steady(whole);
    }
    let mut stretches = judged(&judge, &tracks, &changes)?;
    // Nothing has started or stopped where both sides have the same periods.
    let mut pairs = stretches.windows(2);
    changes.retain(|change| {
        pairs
            .next()
            .is_none_or(|pair| change.1 == Change::Changed || !share_periods(&pair[0], &pair[1]))
    });
    if changes.is_empty() {
        return steady(whole);
    } else if changes.len() + 1 < stretches.len() {
        stretches = judged(&judge, &tracks, &changes)?;
    }
    Ok(stretches)
}

/// The stretches between the `changes`, each with its analysis.
fn judged(
    judge: &Judge<'_>,
    tracks: &[Vec<Piece>],
    changes: &[(usize, Change)],
) -> Result<Vec<Stretch>> {
    let (spaced, last) = (judge.spaced, judge.samples.at.len() - 1);
    let starts = std::iter::once((0, None))
        .chain(changes.iter().map(|&(slot, change)| (slot, Some(change))));
    let ends = changes.iter().map(|change| change.0).chain([spaced.values.len()]);
    let stretch = |((start, change), end): ((usize, Option<Change>), usize)| {
        let lap = |track: &Vec<Piece>| {
            track[track.partition_point(|piece| piece.range.end <= start.midpoint(end))].lap()
        };
        let analysis = judge.analysis(start..end, tracks.iter().find_map(lap))?;
        let first = spaced.sample_at(start);
        // A silence begins at the last sample before it, and not at the first after it.
        let is_silence = change == Some(Change::Stopped)
            && first > 0
            && spaced.slots[first] - start > start - spaced.slots[first - 1];
        Ok(Stretch { start: first - usize::from(is_silence), end: last, change, analysis })
    };
    let mut stretches: Vec<Stretch> = starts.zip(ends).map(stretch).collect::<Result<_>>()?;
    (1..stretches.len()).for_each(|next| stretches[next - 1].end = stretches[next].start);
    Ok(stretches)
}

fn share_periods(a: &Stretch, b: &Stretch) -> bool {
    let (a, b) = (&a.analysis.detection.periods, &b.analysis.detection.periods);
    let is_in_b = |own: &Period| b.iter().any(|other| Judge::is_near(own.length, other.length));
    !a.is_empty() && a.len() == b.len() && a.iter().all(is_in_b)
}

/// The slots at which any family starts, stops or changes, in order. Those that nearly coincide are one.
fn changes(tracks: &[Vec<Piece>]) -> Vec<(usize, Change)> {
    let slowest = |track: &[Piece]| track.iter().filter_map(Piece::lap).fold(0.0, f64::max);
    let mut changes: Vec<(usize, Change)> = Vec::new();
    for track in tracks {
        let lap = slowest(track);
        let episodes =
            track.split(|piece| piece.rhythm.is_none()).filter(|on| !on.is_empty()).count();
        let is_slower = |other: &Vec<Piece>| other.len() == 1 && slowest(other) > lap;
        if episodes >= RECURRING && tracks.iter().any(is_slower) {
            continue;
        }
        let (earlier, reach) = (changes.len(), (FEWEST_LAPS as f64 * lap) as usize);
        for pair in track.windows(2) {
            let change = match (&pair[0].rhythm, &pair[1].rhythm) {
                (None, _) => Change::Started,
                (_, None) => Change::Stopped,
                _ => Change::Changed,
            };
            let slot = pair[1].range.start;
            let first = changes[..earlier].partition_point(|other| other.0 + reach < slot);
            match changes[..earlier].get_mut(first).filter(|other| other.0 <= slot + reach) {
                Some(other) if other.1 != change => other.1 = Change::Changed,
                Some(_) => {}
                None => changes.push((slot, change)),
            }
        }
        changes.sort_by_key(|change| change.0);
    }
    changes
}
