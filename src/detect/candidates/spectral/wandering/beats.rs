//! Follows beats that run early and late, and fits one shape to them all.

use multiversion::multiversion;

use crate::detect::candidates::spectral::comb::Harmonic;
use crate::detect::candidates::spectral::cycle::Cycle;
use crate::series::{Cells, Coverage};
use crate::stats::quantile;
use crate::stats::{fft, vector};

/// A shorter beat, in samples, cannot be placed well enough to tell that it wanders.
const SHORTEST_PERIOD: f64 = 5.0;
/// A beat may be this much shorter or longer than the period.
const STRETCH: f64 = 0.3;
/// The cost of a beat that is off by the whole of `STRETCH`, in typical matches.
const STIFFNESS: f32 = 0.7;
/// Fewer beats have no two intervals to compare.
const FEWEST_BEATS: usize = 3;
/// A typical match is this quantile of each cycle's best, which leaves room for missed beats.
const TYPICAL_QUANTILE: f64 = 0.6;
/// An outlier is worth no more than this many typical matches.
const BEST_MATCH: f32 = 2.0;

/// Tracks the beats near `period`, in a series with bridged gaps. The cycle's p-value is left at 1.
pub(crate) fn follow(values: &[f32], coverage: &Coverage, period: f64) -> Option<Cycle> {
    let per_cycle = ((2.0 * period) as usize).clamp(16, 96).next_multiple_of(8);
    if period < SHORTEST_PERIOD || (values.len() as f64) < FEWEST_BEATS as f64 * period {
        return None;
    }
    let mut cells = Cells::new(values, coverage, period, per_cycle);
    let mut shape = exemplar(&cells.values, per_cycle)?;
    let mut beats = Vec::new();
    for pass in 0..3 {
        beats = best_beats(&matches(&cells.values, &shape), per_cycle);
        if beats.len() < FEWEST_BEATS {
            return None;
        }
        if pass == 0 {
            let phases = phases(&beats, cells.values.len());
            cells.whiten(&refit(&cells.values, &phases, per_cycle).1);
        }
        shape = mean_beat(&cells.values, &beats, per_cycle);
    }
    let beats: Vec<f64> = beats.into_iter().map(|beat| beat * cells.width - 0.5).collect();
    Some(cycle(values, coverage, &beats))
}

fn cycle(values: &[f32], coverage: &Coverage, beats: &[f64]) -> Cycle {
    let intervals = (beats.len() - 1) as f64;
    let period = (beats[beats.len() - 1] - beats[0]) / intervals;
    let scatter = beats.windows(2).map(|pair| (pair[1] - pair[0] - period).powi(2)).sum::<f64>()
        / (intervals - 1.0);
    let track = phases(beats, values.len());
    let mut levelled = vector::high_pass(values, period);
    coverage.blank(&mut levelled);
    let bins = ((period as usize).clamp(8, 256)).next_power_of_two();
    let (mut shape, wave) = refit(&levelled, &track, bins);
    let spectrum = fft::forward(&mut shape);
    let noise = vector::squared_distance(&levelled, &wave) / (values.len() as f32).powi(2);
    let harmonic = |number: usize| {
        let power = spectrum[number].norm_sqr() / (bins * bins) as f32;
        Harmonic { number, half_dof: 1.0, score: power / noise, variance: 2.0 * power }
    };
    let harmonics = (1..=(bins / 2).min(period as usize / 2)).map(harmonic).collect();
    let (frequency, error) = (period.recip(), (scatter / intervals).sqrt() / (period * period));
    let (estimate, track) = (frequency, Some(track));
    Cycle { frequency, estimate, error, p_value: 1.0, harmonics, wave, track, part: None }
}

/// A typical cycle that resembles the next one, centred on its greatest excursion.
fn exemplar(cells: &[f32], k: usize) -> Option<Vec<f32>> {
    let slack = k / 8;
    let centres = (k / 2..cells.len().checked_sub(5 * k / 2 + slack)?)
        .step_by(k.max(cells.len() / 32))
        .filter_map(|from| {
            let sizes: Vec<f32> = cells[from..from + k].iter().map(|cell| cell.abs()).collect();
            vector::peak(&sizes).map(|(at, _)| from + at - k / 2)
        });
    let resemblance = |start: usize| {
        let own = &cells[start..start + k];
        let with = |other: &[f32]| {
            2.0 * vector::dot(own, other)
                / (vector::dot(own, own) + vector::dot(other, other) + f32::MIN_POSITIVE)
        };
        cells[start + k - slack..start + 2 * k + slack].windows(k).map(with).fold(-1.0, f32::max)
    };
    let (start, _) =
        centres.map(|start| (start, resemblance(start))).max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(cells[start..start + k].to_vec())
}

/// How well the shape matches when centred on each cell, scaled so that a typical beat scores 1.
#[multiversion(targets("x86_64+avx2"))]
fn matches(cells: &[f32], shape: &[f32]) -> Vec<f32> {
    let k = shape.len();
    let mean = vector::mean(shape);
    let mut padded = vec![0.0; cells.len() + k];
    padded[k / 2..][..cells.len()].copy_from_slice(cells);
    let mut scores = vec![0.0; cells.len()];
    for (block, out) in scores.chunks_mut(1024).enumerate() {
        for (offset, weight) in shape.iter().enumerate() {
            out.iter_mut()
                .zip(&padded[1024 * block + offset..])
                .for_each(|(score, cell)| *score += (weight - mean) * cell);
        }
    }
    let mut tops: Vec<f64> =
        scores.chunks(k).filter_map(vector::peak).map(|(_, top)| f64::from(top)).collect();
    let scale = 1.0 / (quantile(&mut tops, TYPICAL_QUANTILE) as f32).max(f32::MIN_POSITIVE);
    scores.iter_mut().for_each(|score| *score = (*score * scale).clamp(-f32::MAX, BEST_MATCH));
    scores
}

/// The beats, in cells, that match best for the least stretching, by dynamic programming.
fn best_beats(scores: &[f32], k: usize) -> Vec<f64> {
    let slack = ((STRETCH * k as f64) as usize).next_multiple_of(2);
    let costs: Vec<f32> = (0..2 * slack)
        .map(|i| STIFFNESS * ((i as f32 - slack as f32) / slack as f32).powi(2))
        .collect();
    // Entry i is the best total for a last beat at cell i − (k + slack); beats before the start are free.
    let lead = k + slack;
    let mut totals = vec![0.0f32; scores.len() + lead];
    for (cell, score) in scores.iter().enumerate() {
        // Each beat costs half a typical match, so that crowding in more of them does not pay.
        totals[cell + lead] = score + best_total(&totals[cell..], &costs) - 0.5;
    }
    let Some((last, _)) = vector::peak(&totals[totals.len() - k..]) else { return Vec::new() };
    let mut at = totals.len() - k + last;
    let mut beats = Vec::new();
    while at >= lead {
        let cell = at - lead;
        beats.push(cell as f64);
        let options: Vec<f32> =
            totals[cell..].iter().zip(&costs).map(|(total, cost)| total - cost).collect();
        at = cell + vector::peak(&options).map_or(slack, |best| best.0);
    }
    beats.reverse();
    beats
}

fn best_total(totals: &[f32], costs: &[f32]) -> f32 {
    // Four running maxima, since one would make every comparison wait for the last.
    let mut best = [f32::NEG_INFINITY; 4];
    for (totals, costs) in totals.as_chunks::<4>().0.iter().zip(costs.as_chunks::<4>().0) {
        for i in 0..4 {
            let total = totals[i] - costs[i];
            best[i] = if total > best[i] { total } else { best[i] };
        }
    }
    best[0].max(best[1]).max(best[2].max(best[3]))
}

/// The mean of the cycles centred on the beats, each scaled so that none dominates.
fn mean_beat(cells: &[f32], beats: &[f64], k: usize) -> Vec<f32> {
    let mut shape = vec![0.0; k];
    for cycle in beats
        .iter()
        .filter_map(|beat| cells.get((beat.round() as usize).checked_sub(k / 2)?..)?.get(..k))
    {
        let scale = (vector::dot(cycle, cycle) + f32::MIN_POSITIVE).sqrt().recip();
        shape.iter_mut().zip(cycle).for_each(|(total, cell)| *total += cell * scale);
    }
    shape
}

/// The phase at each of `len` positions, with a whole number at each beat.
///
/// Near a beat the phase runs at the mean pace, so that a sharp feature keeps its width; the
/// stretching is taken up between beats.
fn phases(beats: &[f64], len: usize) -> Vec<f64> {
    let period = (beats[beats.len() - 1] - beats[0]) / (beats.len() - 1) as f64;
    let mut next = 0;
    (0..len)
        .map(|position| {
            let position = position as f64;
            next += beats[next..].iter().take_while(|&&beat| beat <= position).count();
            let since = |beat: usize| beat as f64 + (position - beats[beat]) / period;
            if next == 0 || next == beats.len() {
                return since(next.saturating_sub(1));
            }
            let part = (position - beats[next - 1]) / (beats[next] - beats[next - 1]);
            let blend = part * part * (3.0 - 2.0 * part);
            since(next - 1) * (1.0 - blend) + since(next) * blend
        })
        .collect()
}

/// The mean value in each of `bins` parts of the cycle, and that shape at each position.
fn refit(values: &[f32], phases: &[f64], bins: usize) -> (Vec<f32>, Vec<f32>) {
    let places: Vec<(usize, usize, f32)> = phases
        .iter()
        .map(|phase| {
            // The offset keeps a phase before the first beat positive.
            let position = (phase + 8.0) * bins as f64;
            let bin = position as usize;
            (bin % bins, (bin + 1) % bins, (position - bin as f64) as f32)
        })
        .collect();
    /// The weight of a bin with no value, which leaves its level at zero.
    const EMPTY: f32 = 1e-3;
    let mut shape = vec![0.0; bins];
    let mut fitted = vec![0.0; values.len()];
    // Sharing each value between two bins blurs the shape, and a second round sharpens it again.
    for _ in 0..2 {
        let mut sums = vec![(0.0f32, EMPTY); bins];
        for ((value, fit), &(low, high, part)) in values.iter().zip(&fitted).zip(&places) {
            sums[low] = (sums[low].0 + (value - fit) * (1.0 - part), sums[low].1 + 1.0 - part);
            sums[high] = (sums[high].0 + (value - fit) * part, sums[high].1 + part);
        }
        shape.iter_mut().zip(sums).for_each(|(level, (total, weight))| *level += total / weight);
        fitted.iter_mut().zip(&places).for_each(|(fit, &(low, high, part))| {
            *fit = shape[low] * (1.0 - part) + shape[high] * part
        });
    }
    (shape, fitted)
}
