//! Beats that each follow the last after about the same wait, and so keep to no clock.
//!
//! In Poisson arrivals, bursty or not, a lag is never commoner than a shorter one. A beacon's lags
//! have a mode, which is tested against the stretch just below it.

use super::LONG_RUNS;
use crate::detect::candidates::estimate::Estimate;
use crate::stats::mean_and_error;
use crate::stats::tails::binomial_surprisal;

/// Lags are counted in bins this wide in their logarithm.
const BIN: f64 = 0.01;

/// Half the widths of a mode, in bins. Among background events only the first five are tried.
const HALF_WIDTHS: [usize; 7] = [1, 2, 4, 8, 16, 28, 45];

/// The shortest lag that is counted, in spans, is e to minus this.
const DEPTH: f64 = 22.0;

/// Among background events, the next beat is sought this many events ahead.
const REACH: usize = 8;

/// The share of the span that the lags near a mode must cover.
const LEAST_COVER: f64 = 0.42;

/// The surprisal of a mode that is beyond doubt.
const CLEAR: f64 = 10.0;

#[derive(Clone, Copy)]
struct Mode {
    lag: f64,
    half_width: f64,
    cover: f64,
    surprisal: f64,
    reach: usize,
}

/// The clearest drifting beat among ascending times from 0 to 1, on a lattice of `resolution`.
/// Also gives the number of cycles that have the beat.
pub(super) fn best(times: &[f64], resolution: f64) -> Option<(Estimate, f64)> {
    let next = clearest_mode(times, resolution, 1);
    let clear = next.filter(|next| next.surprisal > CLEAR);
    let starts = burst_starts(times, clear.map_or(0.0, |next| next.lag / 8.0));
    let far = clearest_mode(&starts, resolution, REACH).filter(|far| match clear {
        // Lags further ahead find a plain beacon and its multiples too, and add nothing there.
        Some(next) => {
            far.surprisal > CLEAR && far.cover > 1.3 * next.cover && far.lag < 1.5 * next.lag
        }
        None => next.is_none_or(|next| far.surprisal > next.surprisal),
    });
    let mode = far.or(next)?;
    let starts = if far.is_some() { starts } else { burst_starts(times, mode.lag / 8.0) };
    let beats = mode.cover / mode.lag;
    let strength = (beats / starts.len() as f64).min(1.0);
    Some((Estimate::of_wait(mean_wait(&starts, mode, resolution), strength, mode.surprisal), beats))
}

/// The middle of a mode and its error. Lags to other events spread evenly, so they shift nothing.
fn mean_wait(starts: &[f64], mode: Mode, resolution: f64) -> (f64, f64) {
    // A broad mode runs into its own double.
    let is_broad = mode.half_width > 0.35;
    let around = |wait: &f64| (0.3 * mode.lag..2.0 * mode.lag).contains(wait);
    let mut waits: Vec<f64> =
        lags(starts, if is_broad { 1 } else { REACH }).filter(around).collect();
    waits.sort_unstable_by(f64::total_cmp);
    let within = |centre: f64, reach: f64| {
        let [start, end] =
            [centre - reach, centre + reach].map(|edge| waits.partition_point(|&wait| wait < edge));
        &waits[start..end]
    };
    let (mut lag, mut error) = (mode.lag, mode.lag * mode.half_width);
    let mut reach = lag
        * if is_broad {
            0.6
        } else if mode.reach == 1 {
            0.45
        } else {
            2.0 * mode.half_width
        };
    for round in 0..16 {
        let near = within(lag, reach + resolution);
        if near.len() < 3 {
            break;
        }
        (lag, error) = mean_and_error(near);
        error *= (near.len() as f64 * lag).max(1.0);
        if round == 8 {
            let between_quartiles = near[3 * near.len() / 4] - near[near.len() / 4];
            reach = (2.5 * between_quartiles).max(0.02 * lag).min(reach);
        }
    }
    (lag, error)
}

fn burst_starts(times: &[f64], pause: f64) -> Vec<f64> {
    times.chunk_by(|a, b| b - a <= pause).map(|burst| burst[0]).collect()
}

/// The lags from each event to the next `reach` events.
fn lags(times: &[f64], reach: usize) -> impl Iterator<Item = f64> {
    (1..=reach).flat_map(move |ahead| times.windows(ahead + 1).map(move |run| run[ahead] - run[0]))
}

fn clearest_mode(times: &[f64], resolution: f64, reach: usize) -> Option<Mode> {
    let bins = (DEPTH / BIN) as usize;
    let edges: Vec<f64> = (0..=bins).map(|bin| (bin as f64 * BIN - DEPTH).exp()).collect();
    let mut below = vec![0.0; bins + 1];
    for lag in lags(times, reach) {
        below[(((lag.ln() + DEPTH) / BIN) as usize).min(bins - 1) + 1] += 1.0;
    }
    (1..=bins).for_each(|bin| below[bin] += below[bin - 1]);
    let between = |start: usize, end: usize| below[end.min(bins)] - below[start];
    // The flank runs down to an eighth of the lag, or short of half if multiples are counted.
    let (flank, half_widths) =
        if reach == 1 { (208, &HALF_WIDTHS[..]) } else { (55, &HALF_WIDTHS[..5]) };
    let n = times.len() as f64;
    let mode_at = |centre: usize, half: usize| {
        let (start, end, lag) = (centre - half, centre + half, edges[centre]);
        let (inside, tries) = (between(start, end), between(centre - flank, end));
        if inside < 5.0 || lag < 4.0 * resolution {
            return None;
        }
        let width = edges[end] - edges[start];
        let chance = (width + resolution) / (edges[end] - edges[centre - flank]);
        let (dispersion, cover, is_kept_up) = if reach == 1 {
            let near = between(centre - 25, centre + 25);
            // Between outages, or losses, a beacon's gaps are whole numbers of beats.
            let all = between(centre - flank, bins);
            let has_valley = between(centre + 30, centre + 50) < 0.1 * near && near > 0.5 * all;
            let runs_on = has_valley && between(centre - 25, centre + 120) >= LONG_RUNS * all;
            (1.0, near * lag, near * lag >= LEAST_COVER || runs_on)
        } else {
            // A pair of bursts puts many lags in one place.
            let close = below[edges.partition_point(|&edge| edge < width)];
            let per_cycle = (inside - chance * tries) / (1.0 - chance) * lag;
            let burst = (1.0 + 2.0 * close / n).max(per_cycle);
            (burst * burst, per_cycle / burst, per_cycle / burst >= LEAST_COVER)
        };
        let ln_trials = (2.0 * (half_widths.len() as f64) * n.ln() / (half as f64 * BIN)).ln();
        let surprisal = binomial_surprisal(inside, tries, chance) / dispersion - ln_trials;
        is_kept_up.then_some(Mode { lag, half_width: half as f64 * BIN, cover, surprisal, reach })
    };
    let centres = flank..bins - 70;
    let modes = centres.flat_map(|centre| half_widths.iter().map(move |&half| (centre, half)));
    let modes: Vec<Mode> = modes.filter_map(|(centre, half)| mode_at(centre, half)).collect();
    let clearest_of = |longest: f64| {
        let short = modes.iter().filter(|mode| mode.lag <= longest);
        short.max_by(|a, b| a.surprisal.total_cmp(&b.surprisal)).copied()
    };
    let mut best = clearest_of(1.0)?;
    while let Some(divisor) = clearest_of(0.7 * best.lag)
        .filter(|mode| reach > 1 && mode.surprisal > 0.3 * best.surprisal.max(10.0))
    {
        best = divisor;
    }
    Some(best)
}
