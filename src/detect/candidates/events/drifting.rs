//! Beats that each follow the last after about the same wait, and so keep to no clock.
//!
//! In Poisson arrivals, bursty or not, a lag is never commoner than a shorter one. A beacon's lags
//! have a mode, which is tested against the stretch just below it.

use std::f64::consts::LN_2;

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
/// Events closer than one part in this many of the wait are one burst.
const BURSTS: f64 = 8.0;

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
    /// Lags further ahead must cover this many times as much, at less than a double.
    const MORE_COVER: f64 = 1.3;
    let next = clearest_mode(times, resolution, 1);
    let clear = next.filter(|next| next.surprisal > CLEAR);
    let starts = burst_starts(times, clear.map_or(0.0, |next| next.lag / BURSTS));
    let far = clearest_mode(&starts, resolution, REACH).filter(|far| match clear {
        // Lags further ahead find a plain beacon and its multiples too, and add nothing there.
        Some(next) => {
            far.surprisal > CLEAR && far.cover > MORE_COVER * next.cover && far.lag < 1.5 * next.lag
        }
        None => next.is_none_or(|next| far.surprisal > next.surprisal),
    });
    let mode = far.or(next)?;
    let starts = if far.is_some() { starts } else { burst_starts(times, mode.lag / BURSTS) };
    let beats = mode.cover / mode.lag;
    let strength = (beats / starts.len() as f64).min(1.0);
    Some((Estimate::of_wait(mean_wait(&starts, mode, resolution), strength, mode.surprisal), beats))
}

/// The middle of a mode and its error. Lags to other events spread evenly, so they shift nothing.
fn mean_wait(starts: &[f64], mode: Mode, resolution: f64) -> (f64, f64) {
    /// A mode with a greater half-width runs into its own double.
    const BROAD: f64 = 0.35;
    /// The mean moves its window this often. Halfway, the window narrows to the mode.
    const ROUNDS: usize = 16;
    /// The share of the wait that is averaged on each side: for a broad mode, and short of its half.
    const REACHES: (f64, f64) = (0.6, 0.45);
    /// Once narrowed, it reaches this many interquartile ranges, and at least this share of the wait.
    const NARROWED: (f64, f64) = (2.5, 0.02);
    /// Waits under this share of the mode are left out, or bursts would draw the mean down.
    const SHORTEST: f64 = 0.3;
    let is_broad = mode.half_width > BROAD;
    let around = |wait: &f64| (SHORTEST * mode.lag..2.0 * mode.lag).contains(wait);
    let mut waits: Vec<f64> =
        lags(starts, if is_broad { 1 } else { REACH }).filter(around).collect();
    waits.sort_unstable_by(f64::total_cmp);
    let within = |centre: f64, reach: f64| {
        let [start, end] =
            [centre - reach, centre + reach].map(|edge| waits.partition_point(|&wait| wait < edge));
        &waits[start..end]
    };
    let (mut lag, mut error) = (mode.lag, mode.lag * mode.half_width);
    let share = if mode.reach == 1 { REACHES.1 } else { 2.0 * mode.half_width };
    let mut reach = lag * if is_broad { REACHES.0 } else { share };
    for round in 0..ROUNDS {
        let near = within(lag, reach + resolution);
        if near.len() < 3 {
            break;
        }
        (lag, error) = mean_and_error(near);
        error *= (near.len() as f64 * lag).max(1.0);
        if round == ROUNDS / 2 {
            let between_quartiles = near[3 * near.len() / 4] - near[near.len() / 4];
            reach = (NARROWED.0 * between_quartiles).max(NARROWED.1 * lag).min(reach);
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
    /// Fewer lags are no mode.
    const FEWEST_LAGS: f64 = 5.0;
    /// At fewer ticks of the lattice, rounding makes modes of its own.
    const FEWEST_TICKS: f64 = 4.0;
    /// In bins. Where multiples are counted, the flank stops short of half the lag.
    const FLANK: usize = 55;
    /// In bins from a mode: its own lags, the valley before its double, and its triple.
    const NEAR: usize = 25;
    const VALLEY: (usize, usize) = (30, 50);
    const TRIPLE: usize = 120;
    /// A valley holds less than this share of what the mode does.
    const DEEP: f64 = 0.1;
    let bins = (DEPTH / BIN) as usize;
    let edges: Vec<f64> = (0..=bins).map(|bin| (bin as f64 * BIN - DEPTH).exp()).collect();
    let mut below = vec![0.0; bins + 1];
    for lag in lags(times, reach) {
        below[(((lag.ln() + DEPTH) / BIN) as usize).min(bins - 1) + 1] += 1.0;
    }
    (1..=bins).for_each(|bin| below[bin] += below[bin - 1]);
    let between = |start: usize, end: usize| below[end.min(bins)] - below[start];
    // Plain gaps are tested against all the shorter ones that are not within a burst.
    let to_burst = (BURSTS.ln() / BIN).round() as usize;
    let (flank, half_widths) =
        if reach == 1 { (to_burst, &HALF_WIDTHS[..]) } else { (FLANK, &HALF_WIDTHS[..5]) };
    let n = times.len() as f64;
    let mode_at = |centre: usize, half: usize| {
        let (start, end, lag) = (centre - half, centre + half, edges[centre]);
        let (inside, tries) = (between(start, end), between(centre - flank, end));
        if inside < FEWEST_LAGS || lag < FEWEST_TICKS * resolution {
            return None;
        }
        let width = edges[end] - edges[start];
        let chance = (width + resolution) / (edges[end] - edges[centre - flank]);
        let (dispersion, cover, is_kept_up) = if reach == 1 {
            let near = between(centre - NEAR, centre + NEAR);
            // Between outages, or losses, a beacon's gaps are whole numbers of beats.
            let all = between(centre - flank, bins);
            let valley = between(centre + VALLEY.0, centre + VALLEY.1);
            let has_valley = valley < DEEP * near && near > 0.5 * all;
            let runs_on = has_valley && between(centre - NEAR, centre + TRIPLE) >= LONG_RUNS * all;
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
    let centres = flank..((DEPTH - LN_2) / BIN) as usize;
    let modes = centres.flat_map(|centre| half_widths.iter().map(move |&half| (centre, half)));
    let modes = modes.filter_map(|(centre, half)| mode_at(centre, half));
    modes.max_by(|a, b| a.surprisal.total_cmp(&b.surprisal))
}
