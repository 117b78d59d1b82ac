//! Phase states from runs of observations.
//!
//! A run's offset is the rotation of the cycle's shape that it matches best, the shape being
//! learned from all the other runs. Its states are the phases that this implies at reference
//! instants one state apart. Runs that agree on the offset step round a ring; others do not.

use crate::detect::{Evidence, StateKind};

/// Runs are lengthened until there are no more than this.
const MOST_RUNS: usize = 1024;

/// Runs are lengthened while fewer than this share of the moves follow the ring.
const CLEAR_RING: f64 = 0.6;

/// One observation, folded at the period.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub bin: u32,
    /// Which text state it is; 0 for numbers and events.
    pub channel: u32,
    pub weight: f64,
}

/// Observations in time order, folded at a period.
pub(crate) struct Runs {
    pub period: f64,
    pub cycles: f64,
    pub marks: Vec<Mark>,
    pub bins: usize,
    /// A mark also shapes this many bins on each side.
    pub smoothing: usize,
    /// Whether the shape is the number of marks in a bin, as for events, and not their mean.
    pub is_rate: bool,
}

/// The bin in which a phase falls, given in cycles.
pub(crate) fn bin_of(cycles: f64, bins: usize) -> u32 {
    (((cycles - cycles.floor()) * bins as f64) as u32).min(bins as u32 - 1)
}

/// Counts the moves between the states of successive runs, given each run's offset in states.
pub(crate) fn count_offsets(
    period: f64,
    offsets: impl Iterator<Item = Option<usize>>,
    state_count: usize,
    significant: bool,
) -> Evidence {
    // With one instant more than there are states, a move ends in the next run, one state on.
    let stride = state_count + 1;
    let instants = offsets.flat_map(|offset| std::iter::repeat_n(offset, stride));
    let states = instants.enumerate().map(|(i, offset)| Some(((i + offset?) % state_count) as u32));
    Evidence::count(StateKind::Phase, period, states.collect(), state_count, stride, significant)
}

/// Triples a window from `shortest` to `longest` until its states show a clear ring.
pub(crate) fn clearest(
    shortest: usize,
    longest: usize,
    count: impl Fn(usize) -> Evidence,
) -> Evidence {
    let mut length = shortest.min(longest).max(1);
    let mut best = count(length);
    while best.regularity < CLEAR_RING && length < longest {
        length = (3 * length).min(longest);
        let longer = count(length);
        if longer.regularity > best.regularity {
            best = longer;
        }
    }
    best
}

impl Runs {
    /// The states, moves and map, from runs of about a cycle or as many more as it takes.
    pub fn evidence(&self, significant: bool) -> Evidence {
        let n = self.marks.len();
        let channels = self.marks.iter().map(|mark| mark.channel as usize + 1).max().unwrap_or(1);
        let mut all = Tally::new(self.bins, channels);
        all.add(&self.marks, 1.0);
        let state_count = if self.bins < 8 { self.bins } else { 4 };
        let most_runs = MOST_RUNS.min((1 << 24) / (self.bins * self.bins)).max(8);
        let fewest = if self.is_rate { 1 } else { 3 };
        let shortest = ((n as f64 / self.cycles) as usize).max(n / most_runs).max(fewest);
        let longest = if significant { (n / 3).max(shortest) } else { shortest };
        clearest(shortest, longest.min(n / 2), |length| {
            let runs = self.marks.chunks_exact(length);
            let offsets = runs.map(|run| self.offset(run, &all, state_count));
            count_offsets(self.period, offsets, state_count, significant)
        })
    }

    /// The best rotation for `run`, in states; `None` where two states match equally well.
    fn offset(&self, run: &[Mark], all: &Tally, state_count: usize) -> Option<usize> {
        let bins = self.bins;
        let mut others = all.clone();
        others.add(run, -1.0);
        let mut shape = self.smoothed(&others.sums);
        let mut energy = vec![0.0; bins];
        if !self.is_rate {
            let counts = self.smoothed(&others.counts);
            for channel in shape.chunks_mut(bins) {
                for ((mean, count), energy) in channel.iter_mut().zip(&counts).zip(&mut energy) {
                    *mean /= count.max(0.25);
                    *energy -= 0.5 * *mean * *mean;
                }
            }
        }
        let mut own = Tally::new(bins, all.sums.len() / bins);
        own.add(run, 1.0);
        // Least squares, but for the terms that no rotation changes.
        let mut scores = vec![0.0; bins];
        let channels = own.sums.chunks(bins).zip(shape.chunks(bins));
        for (weights, shape) in channels.chain([(&own.counts[..], &energy[..])]) {
            for (bin, weight) in weights.iter().enumerate().filter(|(_, weight)| **weight != 0.0) {
                let rotated = shape[bin..].iter().chain(&shape[..bin]);
                scores.iter_mut().zip(rotated).for_each(|(score, mean)| *score += weight * mean);
            }
        }
        let best = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let mut winners = (0..bins)
            .filter(|&rotation| scores[rotation] >= best - 1e-12 * best.abs())
            .map(|rotation| (rotation * state_count + bins / 2) / bins % state_count);
        let state = winners.next()?;
        winners.all(|other| other == state).then_some(state)
    }

    /// Each channel under a circular triangle.
    fn smoothed(&self, table: &[f64]) -> Vec<f64> {
        let mut smooth = table.to_vec();
        for (smooth, raw) in smooth.chunks_mut(self.bins).zip(table.chunks(self.bins)) {
            for distance in 1..=self.smoothing {
                let share = 1.0 - distance as f64 / (self.smoothing + 1) as f64;
                for shift in [distance, self.bins - distance] {
                    let rotated = raw[shift..].iter().chain(&raw[..shift]);
                    smooth.iter_mut().zip(rotated).for_each(|(sum, raw)| *sum += share * raw);
                }
            }
        }
        smooth
    }
}

/// Marks by bin: their weights for each channel in turn, and their number.
#[derive(Clone)]
struct Tally {
    sums: Vec<f64>,
    counts: Vec<f64>,
}

impl Tally {
    fn new(bins: usize, channels: usize) -> Self {
        Self { sums: vec![0.0; bins * channels], counts: vec![0.0; bins] }
    }

    fn add(&mut self, marks: &[Mark], sign: f64) {
        let bins = self.counts.len();
        for mark in marks {
            self.sums[mark.channel as usize * bins + mark.bin as usize] += sign * mark.weight;
            self.counts[mark.bin as usize] += sign;
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// Whether states taken at a period of 1 form a ring, when the values have `true_period`.
    fn closes(true_period: f64, seed: u64) -> bool {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let marks = (0..600).map(|i| {
            let time = (f64::from(i) + rng.random::<f64>()) / 6.0;
            let weight = (std::f64::consts::TAU * time / true_period).sin() + rng.random::<f64>();
            Mark { bin: bin_of(time, 48), channel: 0, weight: weight - 0.5 }
        });
        let marks = marks.collect();
        let fold =
            Runs { period: 1.0, cycles: 100.0, marks, bins: 48, smoothing: 4, is_rate: false };
        let evidence = fold.evidence(true);
        evidence.map.successors() == [1, 2, 3, 0] && evidence.regularity > 0.9
    }

    #[test]
    fn the_ring_comes_from_the_values_and_not_from_the_clock() {
        assert!((0..10).all(|seed| closes(1.0, seed)));
        assert!((0..10).filter(|&seed| closes(0.377, seed)).count() <= 2);
    }
}
