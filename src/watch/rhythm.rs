//! When a series' cycle starts, stops or changes. `segment` decides, but costs too much to run
//! often, so it is called only when a look at the latest rows finds another cycle than the last did.

use serde::{Deserialize, Serialize};

use super::history::History;
use super::{Event, Setting};
use crate::Result;
use crate::axis::{self, Analysis, Options, Samples};
use crate::detect::Period;
use crate::ring::FEWEST_LAPS;
use crate::segment::{self, Stretch};
use crate::series::Series;

/// The rows that a look takes in. Each width is looked at again once a quarter of it is new.
const WIDTHS: [usize; 5] = [128, 512, 2048, 8192, 32_768];

/// `segment` is given this many widths of rows.
const SPAN: usize = 3;

/// A look sees no weaker cycle.
const LEAST_STRENGTH: f64 = 0.2;

/// A cycle is the same within these factors of its length and of its strength.
const SAME: (f64, f64) = (1.1, 2.0);

/// A difference is put to `segment` at this many looks, since the first may come too early. If
/// nothing comes of it, this many looks are left out.
const TRIES: (u8, u8) = (3, 8);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rhythm {
    /// The number of the row at which the latest stretch began.
    since: u64,
    /// For each width, once it has been looked at.
    looks: [Option<Look>; WIDTHS.len()],
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Look {
    /// The length and the strength of the strongest cycle.
    seen: Option<[f64; 2]>,
    tries: u8,
    rests: u8,
}

/// The start of a new stretch.
pub(super) struct Turn {
    /// The number of its first row, and that row's tick.
    pub first: (u64, i64),
    /// The lengths of the cycles that it lacks and the stretch before had.
    pub lost: Vec<f64>,
}

impl Look {
    fn of(periods: &[Period]) -> Self {
        let strongest = periods.first().filter(|period| period.strength >= LEAST_STRENGTH);
        Self { seen: strongest.map(|period| [period.length, period.strength]), ..Self::default() }
    }

    fn is_like(self, periods: &[Period]) -> bool {
        let within = |a: f64, b: f64, factor: f64| (a / b).max(b / a) <= factor;
        let Some([length, strength]) = self.seen else { return Self::of(periods).seen.is_none() };
        periods.iter().any(|period| {
            within(period.length, length, SAME.0 + period.jitter / 2.0)
                && within(period.strength, strength, SAME.1)
        })
    }
}

impl Rhythm {
    /// Looks at the rows up to the one just added, if it is time to. The series take `turn`s.
    pub(super) fn follow(
        &mut self,
        history: &History,
        turn: f64,
        setting: &Setting,
        search: &Options,
        events: &mut Vec<Event>,
    ) -> Result<Option<Turn>> {
        let (Setting { axis, are_events, .. }, rows) = (*setting, history.since(self.since));
        for (look, width) in self.looks.iter_mut().zip(WIDTHS) {
            let is_due = history.count % (width as u64 / 4) == (turn * width as f64) as u64 / 4;
            if !is_due || rows < width || look.is_some() && rows < width + width / 4 {
                continue;
            }
            if let Some(look) = look.as_mut().filter(|look| look.rests > 0) {
                look.rests -= 1;
                continue;
            }
            let periods = axis.with(&history.tail(width), are_events, |s| periods(s, search))?;
            let Some(look) = look else {
                *look = Some(Look::of(&periods));
                continue;
            };
            if look.is_like(&periods) {
                look.tries = 0;
                continue;
            }
            let latest = history.tail(rows.min(SPAN * width));
            let found = axis.with(&latest, are_events, |series| turns(series, search, events))?;
            if let Some((row, lost)) = found {
                let since = history.count - (latest.len() - row) as u64;
                *self = Self { since, ..Self::default() };
                return Ok(Some(Turn { first: (since, latest[row].tick), lost }));
            }
            look.tries = look.tries.saturating_add(1);
            if look.tries >= TRIES.0 {
                *look = Look { rests: TRIES.1, ..Look::of(&periods) };
            }
        }
        Ok(None)
    }
}

/// The periods that go round often enough for `segment` to follow them.
fn periods(series: &Series<'_>, search: &Options) -> Result<Vec<Period>> {
    let found = axis::analyse(series, search)?.detection;
    let span = found.cycles.zip(found.periods.first()).map(|(laps, first)| laps * first.length);
    let is_frequent = |period: &Period| span >= Some(FEWEST_LAPS as f64 * period.length);
    Ok(found.periods.into_iter().filter(is_frequent).collect())
}

/// Tells of every stretch but the first. Returns the row at which the last begins, and the cycles
/// that were lost on the way.
fn turns(
    series: &Series<'_>,
    search: &Options,
    events: &mut Vec<Event>,
) -> Result<Option<(usize, Vec<f64>)>> {
    let search = &Options { is_thorough: true, ..search.clone() };
    let samples = &Samples::new(series, search.zone.as_ref());
    let stretches = segment::segment(series, samples, axis::analyse(series, search)?, search)?;
    let [earlier @ .., last] = &stretches[..] else { return Ok(None) };
    let lengths = |analysis: &Analysis| -> Vec<f64> {
        analysis.detection.periods.iter().map(|period| period.length).collect()
    };
    let kept = lengths(&last.analysis);
    let mut lost: Vec<f64> = earlier.iter().flat_map(|before| lengths(&before.analysis)).collect();
    lost.retain(|&length| !kept.iter().any(|&other| is_same(length, other)));
    let turn = (!earlier.is_empty()).then(|| (samples.row_of(last.start), lost));
    let base = samples.line.base(series);
    for Stretch { start, end, change, analysis } in stretches {
        let [start, end] = [start, end].map(|place| base.time(samples.at[place]));
        let event = |change| Event::Cycle { start, end, change, analysis: Box::new(analysis) };
        events.extend(change.map(event));
    }
    Ok(turn)
}

pub(super) fn is_same(a: f64, b: f64) -> bool {
    (a / b).max(b / a) <= SAME.0
}
