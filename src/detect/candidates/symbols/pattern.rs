//! A pattern of a whole number of steps, repeated with some wrong entries.

use rustfft::num_complex::Complex32;

use super::Symbols;
use super::null::{cost_of_choice, cost_of_errors};
use crate::detect::Detector;
use crate::stats::fft;
use crate::stats::peaks::Peaks;

/// States share this many indicator series when lags are proposed.
const CHANNELS: usize = 8;

/// The commonest state at each phase.
pub(super) struct Pattern {
    pub states: Vec<u32>,
    /// The cost of the lag, the pattern and the wrong entries.
    pub cost: f64,
}

impl Pattern {
    /// How often the state changes in one cycle.
    pub fn changes(&self) -> usize {
        let next = self.states.iter().cycle().skip(1);
        self.states.iter().zip(next).filter(|(a, b)| a != b).count()
    }
}

/// The pattern that gives the shortest code, which a multiple of the period does not.
pub(super) fn cheapest(detector: &Detector, symbols: &Symbols) -> Option<Pattern> {
    /// A divisor within this many standard errors of the agreement does as well.
    const SIGMAS: f64 = 4.0;
    let n = symbols.states.len();
    let whole = detector.periods.iter().filter(|period| period.fract() == 0.0);
    let given = whole.map(|&period| period as usize);
    let lags = if detector.periods.is_empty() { proposals(symbols) } else { given.collect() };
    let cheapest_of = |lags: Vec<usize>| {
        let lags = lags.into_iter().filter(|lag| (2..=n / 2).contains(lag));
        let patterns = lags.map(|lag| fitted(symbols, lag));
        patterns.filter(|pattern| pattern.changes() > 0).min_by(|a, b| a.cost.total_cmp(&b.cost))
    };
    let lag = cheapest_of(lags)?.states.len();
    let divisors = |lag: usize| (2..=lag).filter(move |&divisor| lag.is_multiple_of(divisor));
    let best = cheapest_of(divisors(lag).collect())?;
    // Where states are near even odds, a multiple's code gains by following the noise.
    let lag = best.states.len();
    let agreement = |lag: usize| symbols.agreement(n as f64 / lag as f64);
    let (whole, noise) = (agreement(lag), (2.0 * lag as f64).sqrt() / n as f64);
    let least =
        divisors(lag).find(|&divisor| agreement(divisor) >= whole - SIGMAS * noise * (1.0 - whole));
    cheapest_of(vec![least.unwrap_or(lag)])
        .filter(|least| least.cost < best.cost + lag as f64)
        .or(Some(best))
}

fn fitted(symbols: &Symbols, lag: usize) -> Pattern {
    let mut votes = vec![0u32; symbols.shares.len()];
    let commonest = |phase: usize| {
        let column = || symbols.states[phase..].iter().step_by(lag).flatten();
        column().for_each(|&state| votes[state as usize] += 1);
        // States are numbered from the commonest, which wins a tie.
        let winner =
            column().min_by_key(|&&state| (u32::MAX - votes[state as usize], state)).copied();
        column().for_each(|&state| votes[state as usize] = 0);
        winner.unwrap_or(0)
    };
    let mut pattern = Pattern { states: (0..lag).map(commonest).collect(), cost: 0.0 };
    let entry_by_entry: f64 =
        pattern.states.iter().map(|&state| -symbols.shares[state as usize].ln()).sum();
    let changes = pattern.changes() as f64;
    let stay_by_stay =
        cost_of_choice(changes, lag as f64) + changes * (symbols.shares.len() as f64).ln();
    let expected = pattern.states.iter().cycle().zip(&symbols.states);
    let pairs = expected.filter_map(|(&expected, &seen)| Some((expected, seen?)));
    let of_lag = (lag as f64 * (symbols.states.len() as f64).ln()).ln();
    pattern.cost =
        of_lag + entry_by_entry.min(stay_by_stay) + cost_of_errors(pairs, &symbols.shares);
    pattern
}

/// The lags at which most entries agree, which favours short ones.
fn proposals(symbols: &Symbols) -> Vec<usize> {
    /// A lag under this share of the best agreement is not worth a fit.
    const LEAST_HEIGHT: f32 = 0.3;
    /// How many lags are fitted, which bounds the cost.
    const LAGS: usize = 8;
    let n = symbols.states.len();
    let len = fft::quick_size(n + n / 2 + 2);
    let (mut series, mut power) = (vec![0.0; len], vec![Complex32::ZERO; len / 2 + 1]);
    for channel in 0..CHANNELS.min(symbols.shares.len()) {
        let share = symbols.shares[channel..].iter().step_by(CHANNELS).sum::<f64>() as f32;
        series.fill(0.0);
        for (cell, state) in series.iter_mut().zip(&symbols.states) {
            *cell =
                state.map_or(0.0, |state| f32::from(state as usize % CHANNELS == channel) - share);
        }
        let spectrum = fft::forward(&series);
        power.iter_mut().zip(&spectrum).for_each(|(power, sum)| power.re += sum.norm_sqr());
    }
    let mut peaks = Peaks::new(LAGS);
    peaks.feed(&fft::inverse(power)[..n / 2 + 2]);
    peaks.positions(LEAST_HEIGHT).into_iter().map(|lag| lag.round() as usize).collect()
}
