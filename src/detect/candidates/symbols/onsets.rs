//! Periods in the moments at which states begin, for stays whose lengths vary.

use ahash::AHashMap;

use crate::detect::Detector;
use crate::detect::candidates::estimate::Estimate;
use crate::detect::candidates::events::locked::{ArcSearch, MOST_CYCLES};
use crate::detect::candidates::scope::{self, SpanScope};
use crate::stats::tails::binomial_surprisal;
use crate::stats::{mean_and_error, median};

/// The most states whose onsets are searched for a clock.
const MOST_STATES: usize = 4;

/// The most runs of stays whose returns are timed.
const MOST_WORDS: usize = 32;

/// A return is on time within this share of the usual wait.
const PUNCTUAL: f64 = 0.15;

/// With no period, at most this share of returns is on time.
const PUNCTUAL_BY_CHANCE: f64 = 0.5;

/// With a period, at least this share is.
const PUNCTUAL_IN_A_CYCLE: f64 = 0.7;

/// The start of a stay, from 0 to 1.
pub(super) struct Onset {
    pub time: f64,
    pub state: u32,
}

/// For each of the states that begin most often, the clock that its onsets keep best.
pub(super) fn locked(detector: &Detector, onsets: &[Onset], span: f64) -> Vec<Estimate> {
    let trains = commonest_words(onsets, 1, MOST_STATES);
    let Some(given) = scope::given(detector, span, span / 2.0) else { return Vec::new() };
    let best = |times: &Vec<f64>| {
        let limits = (2.0 * times.len() as f64, MOST_CYCLES);
        let scope = SpanScope::new(detector, span, 1.0, limits, &mut Vec::new());
        Some(ArcSearch { times, scope, given: &given }.best(None)?.0.among(trains.len() as f64))
    };
    trains.iter().filter_map(best).collect()
}

/// The longest wait after which a state, or a run of states, comes back on time; and its onsets.
pub(super) fn returning(onsets: &[Onset], enough: f64) -> Option<(Estimate, Vec<f64>)> {
    /// Returns on time must fill this share of the span.
    const LEAST_COVER: f64 = 0.5;
    /// Frequencies within this factor are estimates of one cycle.
    const SAME_CYCLE: f64 = 1.2;
    let trains: Vec<_> = [1, 4]
        .into_iter()
        .flat_map(|length| commonest_words(onsets, length, MOST_WORDS / 2))
        .collect();
    let tests = trains.len() as f64;
    let timed = |times: Vec<f64>| {
        let mut waits: Vec<f64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let (usual, returns) = (median(&mut waits), waits.len() as f64);
        let on_time =
            waits.iter().filter(|wait| (*wait - usual).abs() <= PUNCTUAL * usual).count() as f64;
        // A return that is a step early or late counts in the mean; one after a missed onset does not.
        waits.retain(|wait| (wait - usual).abs() <= 2.0 * PUNCTUAL * usual);
        let surprisal = binomial_surprisal(on_time, returns, PUNCTUAL_BY_CHANCE);
        let beat =
            Estimate::of_wait(mean_and_error(&waits), on_time * usual, surprisal).among(tests);
        let is_cycle = on_time >= PUNCTUAL_IN_A_CYCLE * returns && beat.strength >= LEAST_COVER;
        (is_cycle && beat.surprisal >= enough).then_some((beat, times))
    };
    let cycles: Vec<(Estimate, Vec<f64>)> = trains.into_iter().filter_map(timed).collect();
    let slowest = cycles.iter().map(|cycle| cycle.0.frequency).fold(f64::INFINITY, f64::min);
    let slow = cycles.into_iter().filter(|cycle| cycle.0.frequency < SAME_CYCLE * slowest);
    slow.max_by(|a, b| a.0.surprisal.total_cmp(&b.0.surprisal))
}

/// The times of the commonest runs of `length` stays, among those that come four times or more.
fn commonest_words(onsets: &[Onset], length: usize, most: usize) -> Vec<Vec<f64>> {
    /// Fewer onsets give too few waits to compare.
    const FEWEST: usize = 4;
    let mut trains: AHashMap<[u32; 4], Vec<f64>> = AHashMap::new();
    for word in onsets.windows(length) {
        let key = std::array::from_fn(|i| word.get(i).map_or(0, |onset| onset.state));
        trains.entry(key).or_default().push(word[0].time);
    }
    let mut trains: Vec<Vec<f64>> =
        trains.into_values().filter(|times| times.len() >= FEWEST).collect();
    trains.sort_by(|a, b| b.len().cmp(&a.len()).then(a[0].total_cmp(&b[0])));
    trains.truncate(most);
    trains
}
