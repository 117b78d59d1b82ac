//! Beats that each follow the last after about the same wait, and so keep to no clock.
//!
//! In Poisson arrivals, bursty or not, a lag is never commoner than a shorter one. A beacon's lags
//! have a mode, which is tested against the stretch just below it.

use super::{Beat, keeps_going};
use crate::detect::Evidence;
use crate::detect::irregular::nufft::cos_sin;
use crate::detect::irregular::ring::{clearest, count_offsets};
use crate::detect::irregular::{binomial_surprise, mean_and_error};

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

/// The most windows whose states are counted.
const MOST_WINDOWS: usize = 20_000;

#[derive(Clone, Copy)]
struct Mode {
    lag: f64,
    half_width: f64,
    cover: f64,
    surprise: f64,
    reach: usize,
}

/// The clearest drifting beat among ascending times from 0 to 1, on a lattice of `resolution`.
pub(super) fn best(times: &[f64], resolution: f64) -> Option<Beat> {
    let mode = [1, REACH].into_iter().filter_map(|reach| clearest_mode(times, resolution, reach));
    let mode = mode.reduce(|next, far| {
        // Lags further ahead find the multiples of a plain beacon too.
        if next.surprise < 10.0 && far.surprise > next.surprise { far } else { next }
    })?;
    let (mut lag, mut error) = (mode.lag, 0.0);
    let starts = burst_starts(times, if mode.reach == 1 { lag / 8.0 } else { 0.0 });
    let most =
        if mode.reach == 1 { (4.0 * mode.half_width).min(0.55) } else { 1.5 * mode.half_width };
    for round in 0..4 {
        // Retries shorten the gaps, so the wait from burst to burst may lie well above the mode.
        let most = if round == 0 && mode.reach == 1 { 0.5 } else { most };
        let near: Vec<f64> = lags(&starts, mode.reach)
            .filter(|wait| (wait - lag).abs() <= most * lag + resolution)
            .collect();
        if near.len() >= 3 {
            (lag, error) = mean_and_error(&near);
        }
    }
    let widening = if mode.reach == 1 { 1.0 } else { 1.5 };
    Some(Beat {
        frequency: 1.0 / lag,
        error: widening * error / (lag * lag),
        strength: mode.cover.min(1.0),
        surprise: mode.surprise,
        wanders: true,
    })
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
            let share = near / between(centre - flank, bins);
            (
                1.0,
                near * lag,
                near * lag >= LEAST_COVER || (share > 0.6 && keeps_going(near * lag, share)),
            )
        } else {
            // A pair of bursts puts many lags in one place.
            let close = below[edges.partition_point(|&edge| edge < width)];
            let dispersion = (1.0 + 2.0 * close / n).powi(2);
            let cover = (inside - chance * tries) / (1.0 - chance) * lag / dispersion.sqrt();
            (dispersion, cover, cover >= LEAST_COVER)
        };
        let ln_trials = (2.0 * (half_widths.len() as f64) * n.ln() / (half as f64 * BIN)).ln();
        let surprise = binomial_surprise(inside, tries, chance) / dispersion - ln_trials;
        is_kept_up.then_some(Mode { lag, half_width: half as f64 * BIN, cover, surprise, reach })
    };
    let centres = flank..bins - 70;
    let modes = centres.flat_map(|centre| half_widths.iter().map(move |&half| (centre, half)));
    let modes: Vec<Mode> = modes.filter_map(|(centre, half)| mode_at(centre, half)).collect();
    let clearest_of = |longest: f64| {
        let short = modes.iter().filter(|mode| mode.lag <= longest);
        short.max_by(|a, b| a.surprise.total_cmp(&b.surprise)).copied()
    };
    let mut best = clearest_of(1.0)?;
    while let Some(divisor) = clearest_of(0.7 * best.lag)
        .filter(|mode| reach > 1 && mode.surprise > 0.3 * best.surprise.max(10.0))
    {
        best = divisor;
    }
    Some(best)
}

/// States from windows of whole cycles: the mean phase of the events in each.
pub(in crate::detect) fn evidence(
    times: &[f64],
    frequency: f64,
    period: f64,
    significant: bool,
) -> Evidence {
    let longest = if significant { (frequency / 8.0).min(27.0) as usize } else { 1 };
    clearest(1, longest.max(1), |cycles| {
        let window_of = |time: &f64| (time * frequency / cycles as f64) as i64;
        let mut last = -1;
        let windows = times.chunk_by(|a, b| window_of(a) == window_of(b)).take(MOST_WINDOWS);
        let offsets = windows.flat_map(|events| {
            let phases = events.iter().map(|time| cos_sin(time * frequency));
            let (x, y) = phases.fold((0.0, 0.0), |sum, (cos, sin)| (sum.0 + cos, sum.1 + sin));
            let quarter =
                (y.atan2(x) / std::f64::consts::FRAC_PI_2).round().rem_euclid(4.0) as usize;
            let window = window_of(&events[0]);
            let is_after_silence = window > std::mem::replace(&mut last, window) + 1;
            is_after_silence.then_some(None).into_iter().chain([Some(quarter)])
        });
        count_offsets(period, offsets, 4, significant)
    })
}
