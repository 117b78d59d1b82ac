//! The single cycles of a periodic series: on a clock, round a ring, or from one beat to the next.

mod beats;
mod laps;
mod spaced;
mod unlike;

use std::ops::Range;

pub(crate) use laps::laps;
pub(crate) use spaced::Spaced;

use crate::Period;
use crate::axis::{Analysis, Samples, origin_of_cycles};
use crate::ring::FEWEST_LAPS;
use crate::series::{DAY, PeriodUnit, Series, Values, WEEK, YEAR};
use crate::stats::median;

/// A cycle on a clock is listed if it has this share of the samples that the usual one has.
const LEAST_FILLED: f64 = 0.5;

/// A cycle ends where the next begins, unless no row comes for this share of a cycle and a step more.
const LONGEST_PAUSE: f64 = 0.25;

/// Cycles with less jitter are near enough to a clock, if it is the calendar's or no ring follows them.
const STEADY: f64 = 0.1;

/// One completed cycle. NaN stands for null.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cycle {
    /// The places of its first sample, and of the sample at which it ends.
    pub start: usize,
    pub end: usize,
    pub duration: f64,
    pub low: f64,
    pub high: f64,
    pub unlike: f64,
}

/// Why a series has no cycles to list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lack {
    NoPeriod,
    TooFew,
}

/// The completed cycles of the strongest period, in order.
pub(crate) fn cycles(
    series: &Series<'_>,
    samples: &Samples,
    analysis: &Analysis,
) -> Result<Vec<Cycle>, Lack> {
    let Some(period) = analysis.detection.periods.first() else {
        return Err(if analysis.detection.kappa.is_none() { Lack::TooFew } else { Lack::NoPeriod });
    };
    let cycles = match series.values {
        Values::Events => between_beats(samples, analysis, period),
        kind => of_values(kind, samples, analysis, period),
    };
    if cycles.len() < FEWEST_LAPS { Err(Lack::TooFew) } else { Ok(cycles) }
}

fn between_beats(samples: &Samples, analysis: &Analysis, period: &Period) -> Vec<Cycle> {
    let mut turns = turns(samples, analysis, period.length);
    // A wall clock may be set back.
    (1..turns.len()).for_each(|event| turns[event] = turns[event].max(turns[event - 1]));
    let beats = match period.wanders {
        true => beats::drifting(&turns, period.jitter),
        false => beats::on_the_clock(&turns),
    };
    let waits: Vec<f64> =
        beats.windows(2).map(|pair| samples.at[pair[1]] - samples.at[pair[0]]).collect();
    let cycle = |((pair, &duration), unlike): ((&[usize], &f64), f64)| Cycle {
        start: pair[0],
        end: pair[1],
        duration,
        low: f64::NAN,
        high: f64::NAN,
        unlike,
    };
    beats.windows(2).zip(&waits).zip(unlike::of_waits(&waits)).map(cycle).collect()
}

fn of_values(
    kind: Values<'_>,
    samples: &Samples,
    analysis: &Analysis,
    period: &Period,
) -> Vec<Cycle> {
    let Some(spaced) = Spaced::new(samples, kind, &analysis.axis) else { return Vec::new() };
    let is_calendar =
        analysis.unit == PeriodUnit::Seconds && [DAY, WEEK, YEAR].contains(&period.length);
    let is_steady = period.jitter < STEADY;
    let is_followed = period.wanders && !(is_calendar && is_steady);
    let followed = is_followed.then(|| laps(&spaced, analysis, period.length)).flatten();
    if followed.is_none() && !is_steady {
        return Vec::new();
    }
    let (ranges, phases): (Vec<Range<usize>>, Vec<f64>) = match followed {
        Some(laps) => {
            let (at, mut phases) = (&samples.at, vec![0.0; samples.at.len()]);
            for &(start, end) in &laps {
                (start..end).for_each(|i| phases[i] = (at[i] - at[start]) / (at[end] - at[start]));
            }
            (laps.iter().map(|&(start, end)| start..end).collect(), phases)
        }
        None => {
            let per_cycle = period.length / spaced.step;
            let turns = match (kind, analysis.axis.step) {
                (Values::States(_), None) => {
                    spaced.slots.iter().map(|&slot| slot as f64 / per_cycle).collect()
                }
                _ => turns(samples, analysis, period.length),
            };
            on_the_clock(turns, per_cycle)
        }
    };
    let values = match analysis.axis.is_counter {
        true => spaced.slots.iter().map(|&slot| spaced.values[slot] * spaced.step).collect(),
        false => samples.values.clone(),
    };
    let is_whole = |range: &Range<usize>| !range.is_empty() && range.end < values.len();
    let ranges: Vec<_> = ranges.into_iter().filter(is_whole).collect();
    let cycle = |(range, unlike): (&Range<usize>, f64)| {
        let pause =
            (spaced.slots[range.end] - spaced.slots[range.end - 1] - 1) as f64 * spaced.step;
        let end = range.end - usize::from(pause > LONGEST_PAUSE * period.length);
        let is_number = |value: &f64| value.is_finite() && matches!(kind, Values::Numbers(_));
        let known = || values[range.clone()].iter().copied().filter(is_number);
        Cycle {
            start: range.start,
            end,
            duration: samples.at[end] - samples.at[range.start],
            low: known().fold(f64::NAN, f64::min),
            high: known().fold(f64::NAN, f64::max),
            unlike,
        }
    };
    let cycles = ranges.iter().zip(unlike::of_shapes(&values, &phases, &ranges)).map(cycle);
    // One with no value at all has no shape either.
    cycles.filter(|cycle| cycle.unlike.is_finite()).collect()
}

/// The samples of each cycle that the clock has seen from its start, and every sample's phase.
fn on_the_clock(turns: Vec<f64>, per_cycle: f64) -> (Vec<Range<usize>>, Vec<f64>) {
    // The nudge keeps a rounding error from carrying the start of a cycle back to the one before.
    let turns: Vec<f64> = turns.into_iter().map(|turn| turn + 1e-6 / per_cycle).collect();
    let mut start = 0;
    let range = |cycle: &[f64]| {
        start += cycle.len();
        start - cycle.len()..start
    };
    let mut ranges: Vec<_> = turns.chunk_by(|a, b| a.floor() == b.floor()).map(range).collect();
    let usual = median(&mut ranges.iter().map(|range| range.len() as f64).collect::<Vec<_>>());
    ranges.retain(|range| {
        let samples = range.len() as f64;
        let is_begun =
            range.start > 0 || samples >= usual || (turns[0] - turns[0].floor()) * per_cycle < 1.0;
        is_begun && samples >= (LEAST_FILLED * usual).max(2.0)
    });
    (ranges, turns.iter().map(|turn| turn - turn.floor()).collect())
}

/// Each sample's time in cycles: from midnight, Monday or New Year where the period is the
/// calendar's, and else from the first sample.
fn turns(samples: &Samples, analysis: &Analysis, length: f64) -> Vec<f64> {
    let (calendar, axis, first) = (&samples.line.calendar, &analysis.axis, samples.at[0]);
    let dated = origin_of_cycles(calendar, axis, length, first);
    let own = axis.clock_of(length);
    let (clock, zero) = dated
        .filter(|_| analysis.unit == PeriodUnit::Seconds)
        .unwrap_or_else(|| (own, calendar.read(own, first)));
    calendar.readings(clock, &samples.at).iter().map(|reading| (reading - zero) / length).collect()
}
