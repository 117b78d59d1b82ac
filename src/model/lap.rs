//! Following a ring: the place in its lap, as the cheapest path through the knots of its shape.
//!
//! A path moves on at any pace, and may leave a lap early, as a heap is collected before it is full.

use serde::{Deserialize, Serialize};

use super::noise::robust_scale;
use super::shape::medians_at;
use super::trellis;
use crate::stats::{median, quantile};

/// A shape has two knots for each sample of a lap, but within these, and this many samples for each knot.
const KNOTS: (usize, usize) = (24, 128);
const SAMPLES_PER_KNOT: usize = 6;

/// A path moves at most this many times as fast as usual, and a few knots more.
const MOST_HASTE: (f64, usize) = (4.0, 2);

/// What it costs to leave a lap early. The path then lands within this share of the next.
const RESTART: f64 = 5.0;
const LANDING: f64 = 0.125;

/// The level is the median of the floors of this many laps on each side, and its own.
const LEVELLED_LAPS: usize = 2;

/// The noise is at least this share of the shape's range, as a row falls between knots.
const LEAST_NOISE: f64 = 0.012;

/// How unlikely each place in the lap is, given the rows so far.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Lap {
    /// Which of the model's cycles it follows.
    pub cycle: usize,
    /// The knots that are passed in a lap of the usual length. It is less than all of them
    /// if the shape is that of the longest laps.
    pace: f64,
    /// The negative log-likelihood of each knot.
    costs: Vec<f64>,
}

impl Lap {
    /// The same knots, with nothing known of them.
    pub(super) fn forgetting(&self) -> Self {
        Self { costs: vec![0.0; self.costs.len()], ..*self }
    }

    /// `knots` is the number that its cycle has, if there is such a cycle.
    pub(super) fn is_sound(&self, knots: Option<usize>) -> bool {
        knots == Some(self.costs.len())
            && (2..=KNOTS.1).contains(&self.costs.len())
            && (0.0..=2.0 * KNOTS.1 as f64).contains(&self.pace)
    }

    /// The phase of a row that comes `advance` laps after the last, and is `x` above the level.
    pub(super) fn follow(&mut self, shape: &[f64], advance: f64, x: f64, noise: f64) -> f64 {
        pass(&mut self.costs, &mut vec![0; shape.len()], advance * self.pace);
        trellis::charge(&mut self.costs, shape, x, noise);
        trellis::settle(&mut self.costs);
        trellis::best(&self.costs) as f64 / shape.len() as f64
    }

    /// Whether the latest row says anything of the level. On a slope it says only where the lap is.
    pub(super) fn shows_level(&self, shape: &[f64], noise: f64) -> bool {
        /// A shape is flat where the knots on each side differ by under this share of the noise.
        const FLAT: f64 = 0.5;
        let knot = trellis::best(&self.costs);
        shape
            .get(knot.wrapping_sub(1)..knot + 2)
            .is_none_or(|near| (near[2] - near[0]).abs() < FLAT * noise)
    }

    /// Viterbi's algorithm: each observation's phase, and the cost of the path.
    fn path(&self, turns: &[f64], heights: &[f64], shape: &[f64], noise: f64) -> (Vec<f64>, f64) {
        let mut total = noise.ln() * heights.iter().filter(|x| x.is_finite()).count() as f64;
        let knots = trellis::path(shape.len(), turns.len(), |i, costs, sources| {
            pass(costs, sources, (turns[i] - turns[i.saturating_sub(1)]).abs() * self.pace);
            trellis::charge_roughly(costs, shape, heights[i], noise);
            total += trellis::settle(costs);
        });
        (knots.into_iter().map(|knot| f64::from(knot) / shape.len() as f64).collect(), total)
    }
}

/// Lets the time pass in which so many `knots` usually do, and writes the knot that each one is
/// best reached from.
fn pass(costs: &mut [f64], sources: &mut [u8], knots: f64) {
    let (n, mean, best) = (costs.len(), knots.max(1e-9), trellis::best(costs));
    sources.fill(best as u8);
    if 2.0 * mean >= n as f64 {
        return costs.fill(0.0);
    }
    // Poisson's deviance, of so many knots where `mean` are expected.
    let toll = |knots: usize| {
        mean + if knots > 0 { knots as f64 * ((knots as f64 / mean).ln() - 1.0) } else { 0.0 }
    };
    let (before, landing) = (costs.to_vec(), (LANDING * n as f64 + mean) as usize);
    costs.fill(f64::MAX);
    costs[..=landing].fill(before[best] + RESTART);
    for by in 0..n.min((MOST_HASTE.0 * mean) as usize + MOST_HASTE.1 + 1) {
        trellis::relax(costs, sources, &before, n - by, toll(by));
    }
}

/// A series laid on a ring, with hindsight.
pub(super) struct Laid {
    pub lap: Lap,
    /// Each observation's phase, which is on a knot.
    pub phases: Vec<f64>,
    pub shape: Vec<f64>,
    cost: f64,
}

/// Lays `values` on a ring for the model's `cycle`. `laps` are the first observations of whole laps
/// and of those after them, and `turns` the times in usual laps.
pub(super) fn lay(cycle: usize, turns: &[f64], values: &[f64], laps: &[(usize, usize)]) -> Laid {
    /// The share of the laps that fit on the shape, if each runs at one pace and ends when it will.
    const NEARLY_ALL: f64 = 0.97;
    const ROUNDS: usize = 3;
    let heights = levelled(values, laps);
    let samples = median(&mut laps.iter().map(|lap| (lap.1 - lap.0) as f64).collect::<Vec<_>>());
    let knots =
        (2 * samples as usize).clamp(KNOTS.0, KNOTS.1).min(values.len() / SAMPLES_PER_KNOT).max(2);
    let length = |&(start, end): &(usize, usize)| turns[end] - turns[start];
    let longest = quantile(&mut laps.iter().map(length).collect::<Vec<_>>(), NEARLY_ALL);
    // Laps may differ in pace and end at one height, or keep one pace and end at any.
    let seeds = [None, Some(longest)].map(|span| {
        let (mut phases, mut known) = (Vec::new(), Vec::new());
        for lap in laps {
            let phase = |i: usize| (turns[i] - turns[lap.0]) / span.unwrap_or(length(lap));
            let inside = (lap.0..lap.1).filter(|&i| phase(i) < 1.0);
            for i in inside {
                phases.push((phase(i) * knots as f64).floor() / knots as f64);
                known.push(heights[i]);
            }
        }
        let mut shape = shape_of(&phases, &known, knots);
        let lap = Lap {
            cycle,
            pace: knots as f64 / span.unwrap_or(1.0).max(1.0),
            costs: vec![0.0; knots],
        };
        let (mut noise, mut cost) = (noise_of(&phases, &known, &shape), 0.0);
        drop(known);
        for _ in 0..ROUNDS {
            drop(phases);
            (phases, cost) = lap.path(turns, &heights, &shape, noise);
            shape = shape_of(&phases, &heights, knots);
            noise = noise_of(&phases, &heights, &shape);
        }
        Laid { lap, phases, shape, cost }
    });
    let [stretched, cut] = seeds;
    if cut.cost < stretched.cost { cut } else { stretched }
}

/// The median at each knot, and then of each three knots, which smooths it and keeps its edges.
fn shape_of(phases: &[f64], heights: &[f64], knots: usize) -> Vec<f64> {
    let mut seen = vec![false; knots];
    phases.iter().for_each(|phase| seen[(phase * knots as f64).round() as usize] = true);
    let mut raw = medians_at(phases, heights, knots);
    // A knot that no row is on would lie on the way across an edge, where no value belongs.
    let first = seen.iter().position(|&seen| seen).unwrap_or(0);
    let last = seen.iter().rposition(|&seen| seen).unwrap_or(0);
    let ends = (raw[first], raw[last]);
    raw[..first].fill(ends.0);
    raw[last..].fill(ends.1);
    let middle = |knot: usize| match raw.get(knot.wrapping_sub(1)..knot + 2) {
        Some(near) => median(&mut near.to_vec()),
        None => raw[knot],
    };
    (0..knots).map(middle).collect()
}

fn noise_of(phases: &[f64], heights: &[f64], shape: &[f64]) -> f64 {
    let miss = |(phase, height): (&f64, &f64)| {
        (height - shape[(phase * shape.len() as f64).round() as usize]).abs()
    };
    robust_scale(phases.iter().zip(heights).map(miss)).max(least_noise(shape))
}

pub(super) fn least_noise(shape: &[f64]) -> f64 {
    let (low, high) = crate::stats::vector::range(shape);
    (LEAST_NOISE * (high - low)).max(f64::MIN_POSITIVE)
}

/// The values less a level that follows the laps' floors. A moving mean would rise and fall with their lengths.
fn levelled(values: &[f64], laps: &[(usize, usize)]) -> Vec<f64> {
    /// A lap's floor is this quantile of it, which one low outlier does not move.
    const FLOOR: f64 = 0.1;
    let floor = |&(start, end): &(usize, usize)| {
        quantile(
            &mut values[start..end].iter().copied().filter(|x| x.is_finite()).collect::<Vec<_>>(),
            FLOOR,
        )
    };
    let floors: Vec<f64> = laps.iter().map(floor).collect();
    let level = |lap: usize| {
        let near =
            &floors[lap.saturating_sub(LEVELLED_LAPS)..floors.len().min(lap + LEVELLED_LAPS + 1)];
        median(&mut near.iter().copied().filter(|x| x.is_finite()).collect::<Vec<_>>())
    };
    let levels: Vec<f64> = (0..laps.len()).map(level).collect();
    let height = |(i, value): (usize, &f64)| {
        let next = laps.partition_point(|lap| lap.0 <= i).clamp(1, laps.len() - 1);
        let share =
            (i as f64 - laps[next - 1].0 as f64) / (laps[next].0 - laps[next - 1].0).max(1) as f64;
        value - levels[next - 1] - share.clamp(0.0, 1.0) * (levels[next] - levels[next - 1])
    };
    values.iter().enumerate().map(height).collect()
}
