//! Phase states: where in its cycle each window of the series says it is, by its values alone.

use crate::detect::{Evidence, StateKind};
use crate::series::{Cells, Coverage};

/// A cycle has this many states, unless it is shorter than eight samples.
const STATES: usize = 4;
/// With fewer cycles, windows that share no sample are too few to visit every state.
const FEW_CYCLES: f64 = 3.5;

/// With fewer moves from each state, overlapping windows are the last resort.
const FEW_MOVES: usize = 6;

/// What is needed to take the states of one cycle.
pub(crate) struct Subject<'a> {
    /// The series with the other cycles subtracted and the gaps bridged.
    pub values: &'a [f32],
    pub coverage: &'a Coverage,
    pub period: f64,
    /// The highest harmonic that matters to the shape.
    pub harmonics: usize,
    /// The phase of each sample, if the beats wander. It lines up the cycles that the shape is learned from.
    pub track: Option<&'a [f64]>,
}

/// Counts the moves between states with windows of one cycle, then of three, nine and so on until a ring closes.
pub(crate) fn count(subject: &Subject, significant: bool) -> Evidence {
    let period = subject.period;
    let (states, per_cycle) = if period < 8.0 {
        let samples = (period - 1e-6).ceil() as usize;
        (samples, samples)
    } else {
        let wanted = (3 * subject.harmonics).min(period.ceil() as usize).clamp(8, 96);
        (STATES, wanted.next_multiple_of(STATES))
    };
    let mut cells = Cells::new(subject.values, subject.coverage, period, per_cycle);
    let bins = phase_bins(&cells, subject.track);
    let cycles = cells.values.len() as f64 / per_cycle as f64;
    let mean_shape = fold(&cells.values, &bins, per_cycle);
    cells.whiten(
        &bins.iter().map(|&bin| mean_shape[bin as usize] / cycles as f32).collect::<Vec<_>>(),
    );

    let mut window = 1;
    loop {
        let sequence = read_states(&cells, &bins, window, states);
        let stride = if cycles < FEW_CYCLES { 1 } else { window * states + 1 };
        let evidence =
            Evidence::count(StateKind::Phase, period, sequence, states, stride, significant);
        window *= 3;
        if evidence.kappa > 0 || !significant {
            return evidence;
        }
        if subject.track.is_some() || cycles < 2.0 * window as f64 + 1.5 {
            // With two or three moves from each state, one misread window would break the ring.
            let overlapping = (evidence.moves.iter().map(|moved| moved.2).sum::<usize>()
                < FEW_MOVES * states
                && window == 3
                && stride > 1)
                .then(|| {
                    Evidence::count(
                        StateKind::Phase,
                        period,
                        evidence.states.clone(),
                        states,
                        1,
                        true,
                    )
                });
            return overlapping.filter(|overlapping| overlapping.kappa > 0).unwrap_or(evidence);
        }
    }
}

/// The part of the cycle that each cell belongs to when the shape is learned.
fn phase_bins(cells: &Cells, track: Option<&[f64]>) -> Vec<u16> {
    let per_cycle = cells.per_cycle;
    match track {
        None => (0..per_cycle as u16).cycle().take(cells.values.len()).collect(),
        Some(track) => (0..cells.values.len())
            .map(|cell| {
                let phase =
                    track[(((cell as f64 + 0.5) * cells.width) as usize).min(track.len() - 1)];
                (((phase - phase.floor()) * per_cycle as f64) as usize).min(per_cycle - 1) as u16
            })
            .collect(),
    }
}

fn fold(values: &[f32], bins: &[u16], per_cycle: usize) -> Vec<f32> {
    let mut totals = vec![0.0; per_cycle];
    values.iter().zip(bins).for_each(|(value, &bin)| totals[bin as usize] += value);
    totals
}

/// For windows of `window` cycles, one state apart: the rotation of the shape that each matches best.
/// The shape is learned from the cells outside the window.
fn read_states(cells: &Cells, bins: &[u16], window: usize, states: usize) -> Vec<Option<u32>> {
    let (k, values) = (cells.per_cycle, &cells.values);
    let (hop, length) = (k / states, window * k);
    let everything = fold(values, bins, k);
    let mut cumulative = vec![0.0; values.len() + k];
    for (i, value) in values.iter().enumerate() {
        cumulative[i + k] = cumulative[i] + value;
    }
    let filled = cells.shares.as_ref().map(|shares| crate::stats::vector::running_totals(shares));
    let is_seen = |start: usize| {
        filled.as_ref().is_none_or(|filled| {
            (filled[start + length] - filled[start]) / length as f64
                > 0.5 * filled[values.len()] / values.len() as f64
        })
    };
    let lanes = k.next_multiple_of(8);
    let (mut own, mut shape, mut matches) =
        (vec![0.0; k], vec![0.0; k + lanes], vec![0.0f32; lanes]);
    let mut readings: Vec<(usize, f32)> = Vec::with_capacity(values.len() / hop + 1);
    for start in (0..(values.len() + 1).saturating_sub(length)).step_by(hop) {
        let (from, to) =
            (&cumulative[start..start + k], &cumulative[start + length..start + length + k]);
        own.iter_mut().zip(to.iter().zip(from)).for_each(|(sum, (to, from))| *sum = to - from);
        shape[..k].copy_from_slice(&everything);
        for (value, &bin) in own.iter().zip(&bins[start..]) {
            shape[bin as usize] -= value;
        }
        shape.copy_within(..k, k);
        for (block, out) in matches.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            let mut sums = [0.0; 8];
            for (value, turned) in own.iter().zip(shape[8 * block..].windows(8)) {
                for (sum, turned) in sums.iter_mut().zip(turned) {
                    *sum += value * turned;
                }
            }
            *out = sums;
        }
        let (rotation, best) = (1..k)
            .fold((0, matches[0]), |top, r| if matches[r] > top.1 { (r, matches[r]) } else { top });
        readings.push((rotation, if is_seen(start) { best } else { 0.0 }));
    }
    // A window that matches no rotation at all, as in a silent stretch, has no state.
    let least = 0.3 * readings.iter().map(|reading| reading.1.max(0.0)).sum::<f32>()
        / readings.len() as f32;
    let state_of: Vec<u32> =
        (0..k).map(|rotation| ((rotation + hop / 2) % k / hop) as u32).collect();
    readings
        .into_iter()
        .map(|(rotation, best)| (best > least).then_some(state_of[rotation]))
        .collect()
}
