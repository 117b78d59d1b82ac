//! Follows beats that run early and late, and fits one shape to them all.

use std::ops::Range;

use multiversion::multiversion;

use crate::detect::candidates::spectral::comb::Harmonic;
use crate::detect::candidates::spectral::cycle::Cycle;
use crate::series::{Cells, Coverage};
use crate::stats::lanes::{Vector, by_lanes};
use crate::stats::quantile;
use crate::stats::{fft, vector};

/// A shorter beat, in samples, cannot be placed well enough to tell that it wanders.
const SHORTEST_PERIOD: f64 = 5.0;
/// A beat may be this much shorter or longer than the period.
const STRETCH: f64 = 0.3;
/// The cost of a beat that is off by the whole of `STRETCH`, in typical matches.
const STIFFNESS: f32 = 0.7;
/// Each beat costs half a typical match, so that crowding in more of them does not pay.
const BEAT_COST: f32 = 0.5;
/// Fewer beats have no two intervals to compare.
const FEWEST_BEATS: usize = 3;
/// A typical match is this quantile of each cycle's best, which leaves room for missed beats.
const TYPICAL_QUANTILE: f64 = 0.6;
/// An outlier is worth no more than this many typical matches.
const BEST_MATCH: f32 = 2.0;

/// The most times that the beats are placed, each time by the shape that the last ones gave.
const PASSES: usize = 3;

/// The cells whose matches are summed at once, which is as many as the registers hold.
const BLOCK: usize = 64;

/// Tracks the beats near `period`, in a series with bridged gaps. The cycle's p-value is left at 1.
pub(crate) fn follow(values: &[f32], coverage: &Coverage, period: f64) -> Option<Cycle> {
    let per_cycle = ((2.0 * period) as usize).clamp(16, 96).next_multiple_of(8);
    if period < SHORTEST_PERIOD || (values.len() as f64) < FEWEST_BEATS as f64 * period {
        return None;
    }
    let mut cells = Cells::new(values, coverage, period, per_cycle);
    let mut shape = exemplar(&cells.values, per_cycle)?;
    let mut beats = Vec::new();
    for pass in 0..PASSES {
        let before =
            std::mem::replace(&mut beats, best_beats(&matches(&cells.values, &shape), per_cycle));
        if beats.len() < FEWEST_BEATS {
            return None;
        }
        if pass + 1 == PASSES || beats == before {
            break;
        }
        if pass == 0 {
            let (_, fitted) = refit(&cells.values, &phases(&beats, cells.values.len()), per_cycle);
            cells.whiten(fitted);
        }
        shape = mean_beat(&cells.values, &beats, per_cycle);
    }
    let beats: Vec<f64> = beats.into_iter().map(|beat| beat * cells.width - 0.5).collect();
    drop(cells);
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
    let (shape, wave) = refit(&levelled, &track, bins);
    let spectrum = fft::forward(&shape);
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
        let energy = vector::dot(own, own) + f32::MIN_POSITIVE;
        let with = |other: &[f32]| {
            let energies = energy + vector::dot(other, other);
            2.0 * vector::dot(own, other) / energies
        };
        cells[start + k - slack..start + 2 * k + slack].windows(k).map(with).fold(-1.0, f32::max)
    };
    let (start, _) =
        centres.map(|start| (start, resemblance(start))).max_by(|a, b| a.1.total_cmp(&b.1))?;
    Some(cells[start..start + k].to_vec())
}

/// How well the shape matches when centred on each cell, scaled so that a typical beat scores 1.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn matches(cells: &[f32], shape: &[f32]) -> Vec<f32> {
    let k = shape.len();
    let mean = vector::mean(shape);
    let mut scores = vec![0.0; cells.len().next_multiple_of(BLOCK)];
    let mut padded = vec![0.0; scores.len() + k];
    padded[k / 2..][..cells.len()].copy_from_slice(cells);
    for (block, out) in scores.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
        let mut sums = Vector::<BLOCK>::default();
        for (weight, cells) in shape.iter().zip(padded[BLOCK * block..].windows(BLOCK)) {
            by_lanes();
            sums += Vector::load(cells) * (weight - mean);
        }
        *out = sums.0;
    }
    scores.truncate(cells.len());
    let mut tops = Vec::with_capacity(scores.len() / k + 1);
    for cycle in scores.chunks(k) {
        tops.push(f64::from(vector::highest(cycle)));
    }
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
    let totals = best_totals(scores, &costs, lead);
    let Some((last, _)) = vector::peak(&totals[totals.len() - k..]) else { return Vec::new() };
    let mut at = totals.len() - k + last;
    let (mut beats, mut options) = (Vec::with_capacity(2 * scores.len() / k), costs.clone());
    while at >= lead {
        let cell = at - lead;
        beats.push(cell as f64);
        for ((option, total), cost) in options.iter_mut().zip(&totals[cell..]).zip(&costs) {
            *option = total - cost;
        }
        at = cell + vector::peak(&options).map_or(slack, |best| best.0);
    }
    beats.reverse();
    beats
}

/// After `lead` zeros, each score plus the best of the totals from `lead` before it, less their `costs`.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn best_totals(scores: &[f32], costs: &[f32], lead: usize) -> Vec<f32> {
    // No cell of a block may follow another, so a block is no longer than the shortest beat.
    match lead - costs.len() {
        ..16 => totals_in_blocks::<8>(scores, costs, lead),
        _ => totals_in_blocks::<16>(scores, costs, lead),
    }
}

#[inline(always)]
fn totals_in_blocks<const N: usize>(scores: &[f32], costs: &[f32], lead: usize) -> Vec<f32> {
    let mut totals = vec![0.0f32; lead + scores.len().next_multiple_of(N)];
    totals[lead..][..scores.len()].copy_from_slice(scores);
    for cell in (0..scores.len()).step_by(N) {
        let mut best = [Vector::<N>::all(f32::NEG_INFINITY); 4];
        let earlier = &totals[cell..][..costs.len() + N];
        for (index, costs) in costs.as_chunks::<4>().0.iter().enumerate() {
            by_lanes();
            let before = &earlier[4 * index..][..N + 4];
            for i in 0..4 {
                best[i] = best[i].max(Vector::load(&before[i..]) - costs[i]);
            }
        }
        let (best, own) =
            (best[0].max(best[1]).max(best[2].max(best[3])), &mut totals[cell + lead..][..N]);
        own.copy_from_slice(&(Vector::load(own) + best - BEAT_COST).0);
    }
    totals.truncate(lead + scores.len());
    totals
}

/// The mean of the cycles centred on the beats, each scaled so that none dominates.
fn mean_beat(cells: &[f32], beats: &[f64], k: usize) -> Vec<f32> {
    let mut shape = vec![0.0; k];
    for cycle in
        beats.iter().filter_map(|beat| cells.get((*beat as usize).checked_sub(k / 2)?..)?.get(..k))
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
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn phases(beats: &[f64], len: usize) -> Vec<f64> {
    const BLOCK: usize = 8;
    let period = (beats[beats.len() - 1] - beats[0]) / (beats.len() - 1) as f64;
    let (pace, mut phases) = (period.recip(), vec![0.0; len + BLOCK]);
    let until = |beat: f64| (beat.ceil() as usize).min(len);
    // Whole blocks may overshoot: the next stretch writes over the excess.
    let mut fill = |stretch: Range<usize>, beat: usize, own_pace: f64, slip: f64| {
        let mut since = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0];
        since.iter_mut().for_each(|since| *since += stretch.start as f64 - beats[beat]);
        for block in phases[stretch.start..stretch.end + BLOCK - 1].as_chunks_mut::<BLOCK>().0 {
            by_lanes();
            for (phase, since) in block.iter_mut().zip(&mut since) {
                let part = *since * own_pace;
                *phase = beat as f64 + *since * pace + slip * part * part * (3.0 - 2.0 * part);
                *since += BLOCK as f64;
            }
        }
    };
    fill(0..until(beats[0]), 0, 0.0, 0.0);
    for (beat, pair) in beats.windows(2).enumerate() {
        let length = pair[1] - pair[0];
        fill(until(pair[0])..until(pair[1]), beat, length.recip(), 1.0 - length * pace);
    }
    fill(until(beats[beats.len() - 1])..len, beats.len() - 1, 0.0, 0.0);
    phases.truncate(len);
    phases
}

/// The mean value in each of `bins` parts of the cycle, and that shape at each position.
#[multiversion(targets("x86_64+avx2"))]
fn refit(values: &[f32], phases: &[f64], bins: usize) -> (Vec<f32>, Vec<f32>) {
    /// The weight of a bin with no value, which leaves its level at zero.
    const EMPTY: f32 = 1e-3;
    // For the values between each bin and the next: their sum and weight in each of the two, and
    // the product of those weights.
    let (mut between, mut overlaps) = (vec![[0.0f32; 4]; bins], vec![0.0; bins]);
    let mut places =
        vector::combine(phases, phases, |phase, _| (phase - phase.floor()) as f32 * bins as f32);
    let top = bins as f32 - 1.0;
    let split = |place: f32| {
        let bin = if place < top { place.floor() } else { top };
        (vector::whole(bin), place - bin)
    };
    // The terms of a block are made at once, which vectorises as their sums cannot.
    let (mut firsts, mut terms) = ([0; BLOCK], [[0.0f32; 4]; BLOCK]);
    for (places, values) in places.chunks(BLOCK).zip(values.chunks(BLOCK)) {
        for ((first, terms), (&place, &value)) in
            firsts.iter_mut().zip(&mut terms).zip(places.iter().zip(values))
        {
            let (bin, part) = split(place);
            (*first, *terms) = (bin, [value * (1.0 - part), value * part, 1.0 - part, part]);
        }
        for (&bin, terms) in firsts[..places.len()].iter().zip(&terms) {
            let sums = &mut between[bin as usize];
            *sums = std::array::from_fn(|k| sums[k] + terms[k]);
            overlaps[bin as usize] += terms[3] * terms[2];
        }
    }
    let last = |bin: usize| if bin == 0 { bins - 1 } else { bin - 1 };
    let next = |bin: usize| if bin + 1 == bins { 0 } else { bin + 1 };
    let weight = |bin: usize| between[bin][2] + between[last(bin)][3] + EMPTY;
    let level = |bin: usize| (between[bin][0] + between[last(bin)][1]) / weight(bin);
    let blurred: Vec<f32> = (0..bins).map(level).collect();
    // Sharing each value between two bins blurs the shape, and a fit to what it leaves sharpens it again.
    let sharpened = |bin: usize| {
        let own = blurred[bin];
        let (above, below) = (own - blurred[next(bin)], own - blurred[last(bin)]);
        own + (overlaps[bin] * above + overlaps[last(bin)] * below + EMPTY * own) / weight(bin)
    };
    let mut shape: Vec<f32> = (0..bins).chain([0]).map(sharpened).collect();
    for place in &mut places {
        let (bin, part) = split(*place);
        *place = shape[bin as usize] * (1.0 - part) + shape[bin as usize + 1] * part;
    }
    shape.pop();
    (shape, places)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::singles;

    #[test]
    fn totals_in_blocks_are_those_found_one_by_one() {
        for (k, slack) in [(16, 4), (24, 8), (96, 28)] {
            let (scores, costs, lead) = (singles(1, 301), singles(2, 2 * slack), k + slack);
            let mut plain = vec![0.0; lead];
            for (cell, score) in scores.iter().enumerate() {
                let options = plain[cell..].iter().zip(&costs).map(|(total, cost)| total - cost);
                plain.push(score + options.fold(f32::MIN, f32::max) - BEAT_COST);
            }
            assert_eq!(best_totals(&scores, &costs, lead), plain);
        }
    }

    #[test]
    fn matches_are_in_proportion_to_a_plain_correlation() {
        let (cells, shape) = (singles(1, 150), singles(2, 24));
        let centred: Vec<f32> = shape.iter().map(|cell| cell - vector::mean(&shape)).collect();
        let scores = matches(&cells, &shape);
        let ratios = cells.windows(24).zip(&scores[12..]).filter(|pair| *pair.1 < BEST_MATCH);
        let ratios: Vec<f32> =
            ratios.map(|(near, own)| own / vector::dot(near, &centred)).collect();
        assert!(ratios.iter().all(|ratio| (ratio / ratios[0] - 1.0).abs() < 1e-3));
    }

    #[test]
    fn the_shape_is_that_of_two_plain_rounds() {
        const BINS: usize = 8;
        let (values, phases) = (singles(1, 60), phases(&[4.5, 15.0, 29.0, 40.2, 52.0], 60));
        assert!((phases[15] - 1.0).abs() < 1e-9 && (phases[52] - 4.0).abs() < 1e-9);
        let weight = |t: usize, bin: usize| {
            let off = (phases[t] * BINS as f64 - bin as f64 + 1.0).rem_euclid(BINS as f64) - 1.0;
            (1.0 - off.abs()).max(0.0) as f32
        };
        let at = |shape: &[f32; BINS], t| (0..BINS).map(|b| shape[b] * weight(t, b)).sum::<f32>();
        let round = |shape: [f32; BINS]| {
            std::array::from_fn(|bin| {
                let left: f32 = (0..60).map(|t| (values[t] - at(&shape, t)) * weight(t, bin)).sum();
                shape[bin] + left / ((0..60).map(|t| weight(t, bin)).sum::<f32>() + 1e-3)
            })
        };
        let (plain, (shape, fitted)) = (round(round([0.0; BINS])), refit(&values, &phases, BINS));
        assert!(shape.iter().zip(plain).all(|(own, plain)| (own - plain).abs() < 1e-4));
        assert!((0..60).all(|t| (fitted[t] - at(&plain, t)).abs() < 1e-4));
    }

    #[test]
    fn phases_in_blocks_are_those_found_one_by_one() {
        for beats in [[4.5, 15.0, 29.0, 40.2, 52.0], [-0.5, 3.1, 3.9, 27.0, 44.0]] {
            let period = (beats[4] - beats[0]) / 4.0;
            for len in [1, 30, 52, 53, 64, 75] {
                let phases = phases(&beats, len);
                assert_eq!(phases.len(), len);
                for (t, own) in phases.into_iter().enumerate() {
                    let beat = beats.iter().rposition(|&beat| beat <= t as f64).unwrap_or(0);
                    let since = t as f64 - beats[beat];
                    let mut plain = beat as f64 + since / period;
                    if since >= 0.0 && beat < 4 {
                        let length = beats[beat + 1] - beats[beat];
                        let part = since / length;
                        plain +=
                            (1.0 - length / period) * (3.0 * part.powi(2) - 2.0 * part.powi(3));
                    }
                    assert!((own - plain).abs() < 1e-12, "{t} of {len}");
                }
            }
        }
    }
}
