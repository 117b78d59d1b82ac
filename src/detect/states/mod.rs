//! The states of a series at one period, read from its own observations.

mod phase;
mod words;

use std::f64::consts::TAU;

use rustfft::num_complex::Complex64;

use super::map::{Lap, Reading, StateKind};
use crate::series::{Cells, Coverage};
use crate::stats::bin_of;
use phase::{Folded, Mark};

/// A cycle has this many phase states, unless it is under `SHORT_PERIOD` samples long.
const STATES: usize = 4;

/// A shorter period has one state for each sample, as a quarter of it would hold less than two.
const SHORT_PERIOD: usize = 2 * STATES;

/// The bins in a cycle of numbers, which are enough for 32 harmonics.
const MOST_EVEN_BINS: usize = 96;
/// At uneven times, for the 12 harmonics that a fit may have.
const UNEVEN_BINS: usize = 48;
/// For events, whose beats can be sharp.
const EVENT_BINS: usize = 128;
/// For text states, which are matched sample by sample up to this period.
const MOST_SYMBOL_BINS: usize = 512;

/// Symbols share this many channels, which bounds the cost of a reading.
const CHANNELS: u32 = 16;

/// Runs are lengthened until there are no more than this, which bounds the cost.
const MOST_RUNS: usize = 256;

/// Events with no clock cannot be read in longer runs, so only this many of them are read.
const MOST_DRIFTING_EVENTS: usize = 20_000;

/// A series as seen at one period, with its other cycles taken out.  `times` are in cycles.
pub(crate) enum Observations {
    /// Evenly spaced numbers, with their gaps bridged. `period` is in samples.
    Even {
        values: Vec<f32>,
        coverage: Coverage,
        period: f64,
        /// The highest harmonic that matters to the shape.
        harmonics: usize,
        /// Each sample's phase, if the beats wander. It lines up the cycles that the shape is learned from.
        track: Option<Vec<f64>>,
    },
    /// Numbers at uneven times.
    Uneven { times: Vec<f64>, values: Vec<f64>, harmonics: usize },
    /// Events on a clock, whose beats fall in this `width` of the cycle.
    Locked { times: Vec<f64>, width: f64 },
    /// Events that each follow the last after about one cycle.
    Drifting { times: Vec<f64> },
    /// Evenly spaced text states, or the levels of numbers that recur exactly. `period` is in samples.
    Symbols { symbols: Vec<Option<u32>>, period: f64, is_exact: bool },
    /// The stages of a cycle with no clock, which a ring has read.
    Stages { passed: Vec<Option<u32>>, lap: Lap },
}

impl Observations {
    /// The value states of a series that recurs exactly.
    pub(super) fn words(&self) -> Option<Reading> {
        let Self::Symbols { symbols, period, is_exact: true } = self else { return None };
        let (states, state_count) = words::words(symbols, *period as usize);
        Some(Reading { kind: StateKind::Value, states, state_count, stride: 1, window: 1 })
    }

    /// The observations by their place on the clock, from which phase states are read.
    ///
    /// # Panics
    /// For stages, which have no clock and are states already.
    pub(super) fn folded(&self) -> Folded {
        let event = |bins: usize| move |&time: &f64| Mark::new(bin_of(time, bins), 1.0);
        match self {
            Self::Stages { .. } => unreachable!("stages are counted as they are"),
            Self::Even { values, coverage, period, harmonics, track } => {
                fold_even(values, coverage, *period, *harmonics, track.as_deref())
            }
            Self::Uneven { times, values, harmonics } => {
                // Fewer values cannot tell a phase from a level and a size.
                const FEWEST: usize = 3;
                let bins = UNEVEN_BINS;
                let mark =
                    |(&time, &value): (&f64, &f64)| Mark::new(bin_of(time, bins), value as f32);
                // About a quarter of the highest harmonic's wave, and wide enough to hold a few values.
                let smoothing = (bins / (4 * harmonics + 2)).max(FEWEST * bins / values.len());
                Folded {
                    marks: times.iter().zip(values).map(mark).collect(),
                    run: per_cycle(times).max(FEWEST).max(times.len() / MOST_RUNS),
                    bins,
                    state_count: STATES,
                    smoothing: smoothing.min(bins / STATES),
                    is_mean: true,
                }
            }
            Self::Locked { times, width } => Folded {
                marks: times.iter().map(event(EVENT_BINS)).collect(),
                run: per_cycle(times).max(times.len() / MOST_RUNS),
                bins: EVENT_BINS,
                state_count: STATES,
                // A sharp beat among other events needs a sharp shape.
                smoothing: ((width * EVENT_BINS as f64) as usize)
                    .clamp(1, EVENT_BINS / (2 * STATES)),
                is_mean: false,
            },
            Self::Drifting { times } => {
                // Every event is a beat, so the shape is one broad peak, and a state is a mean phase.
                let bins = 4 * STATES;
                let marks = times.iter().take(MOST_DRIFTING_EVENTS).map(event(bins));
                Folded {
                    marks: marks.map(|mark| Mark { shape_bin: 0, ..mark }).collect(),
                    run: per_cycle(times),
                    bins,
                    state_count: STATES,
                    smoothing: bins / 2 - 1,
                    is_mean: false,
                }
            }
            Self::Symbols { symbols, period, .. } => fold_symbols(symbols, *period),
        }
    }
}

/// How many of the ascending `times` a cycle holds, if it holds any. One cycle counts as two.
fn per_cycle(times: &[f64]) -> usize {
    let cycles = times.chunk_by(|a, b| a.floor() == b.floor()).count();
    ((times.len() as f64 / cycles.max(2) as f64).round() as usize).max(1)
}

fn fold_even(
    values: &[f32],
    coverage: &Coverage,
    period: f64,
    harmonics: usize,
    track: Option<&[f64]>,
) -> Folded {
    let samples = period.ceil() as usize;
    let (state_count, bins) = if period < SHORT_PERIOD as f64 {
        (samples, samples)
    } else {
        let wanted = (3 * harmonics).min(samples).clamp(SHORT_PERIOD, MOST_EVEN_BINS);
        (STATES, wanted.next_multiple_of(STATES))
    };
    let mut cells = Cells::new(values, coverage, period, bins);
    let cycle: Vec<Mark> = (0..bins).map(|bin| Mark::new(bin, 0.0)).collect();
    let mut marks = cycle.repeat(cells.values.len().div_ceil(bins));
    marks.truncate(cells.values.len());
    if let Some(track) = track {
        let phase = |cell: usize| {
            track[(((cell as f64 + 0.5) * cells.width) as usize).min(track.len() - 1)]
        };
        let lead = |cell: usize| phase(cell) - cell as f64 / bins as f64;
        let usual = steady_lead((0..marks.len()).step_by(bins + 1).map(lead)).unwrap_or(0.0);
        for (cell, mark) in marks.iter_mut().enumerate() {
            mark.shape_bin = bin_of(phase(cell) - usual, bins) as u16;
        }
    }
    let (mut shape, share) = (vec![0.0; bins], bins as f32 / marks.len() as f32);
    for (mark, value) in marks.iter().zip(&cells.values) {
        shape[usize::from(mark.shape_bin)] += share * value;
    }
    cells.whiten(marks.iter().map(|mark| shape[usize::from(mark.shape_bin)]).collect());
    marks.iter_mut().zip(cells.values).for_each(|(mark, value)| mark.weight = value);
    Folded { marks, run: bins, bins, state_count, smoothing: 0, is_mean: false }
}

/// The mean of the beats' leads over the clock, in cycles, if they keep within about half a state of it.
///
/// A track starts anywhere, and steady beats on the border of two states would flit between them.
fn steady_lead(leads: impl ExactSizeIterator<Item = f64>) -> Option<f64> {
    let count = leads.len() as f64;
    let mean = leads.map(|lead| Complex64::cis(TAU * lead)).sum::<Complex64>() / count;
    (mean.norm() > (TAU / (2 * STATES) as f64).cos()).then(|| mean.arg() / TAU)
}

fn fold_symbols(symbols: &[Option<u32>], period: f64) -> Folded {
    let bins = (period.round() as usize).clamp(2, MOST_SYMBOL_BINS);
    let state_count = if bins < SHORT_PERIOD { bins } else { STATES };
    let known = symbols.iter().enumerate().filter_map(|(i, symbol)| Some((i as f64, (*symbol)?)));
    let mark = |(position, symbol): (f64, u32)| Mark {
        channel: (symbol % CHANNELS) as u16,
        ..Mark::new(bin_of(position / period, bins), 1.0)
    };
    let times: Vec<f64> = known.clone().map(|(position, _)| position / period).collect();
    // A reading costs the square of the bins, so the most bins get an eighth of the runs.
    let most_runs = MOST_RUNS.min(MOST_RUNS * MOST_SYMBOL_BINS / (8 * bins));
    Folded {
        marks: known.map(mark).collect(),
        run: per_cycle(&times).max(times.len() / most_runs),
        bins,
        state_count,
        smoothing: 0,
        is_mean: true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_leads_within_half_a_state_are_steady() {
        let lead = |swing: f64| steady_lead([3.3 - swing, 0.3 + swing].into_iter());
        assert!((lead(0.12).unwrap() - 0.3).abs() < 1e-9);
        assert_eq!(lead(0.13), None);
    }
}
