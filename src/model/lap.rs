//! Following a ring: the place in its lap, as the cheapest path through the knots of its shape.
//!
//! A path moves on at any pace, and may leave a lap early, as a heap is collected before it is full.

use serde::{Deserialize, Serialize};

use super::noise::{loss, robust_scale};
use super::shape::medians;
use crate::stats::{median, quantile};

/// A shape has two knots for each sample of a lap, but within these, and this many samples for each knot.
const KNOTS: (usize, usize) = (24, 128);
const SAMPLES_PER_KNOT: usize = 6;

/// A path moves at most this many times as fast as usual, and a few knots more.
const MOST_HASTE: (f64, usize) = (4.0, 2);

/// What it costs to leave a lap early. The path then lands within this share of the next.
const RESTART: f64 = 5.0;
const LANDING: f64 = 0.125;

/// No knot costs more than this beyond the best, so that a lost place is found again.
const MOST_COST: f64 = 60.0;

/// The level is the median of the floors of this many laps on each side, and its own.
const LEVELLED_LAPS: usize = 2;

/// The noise is at least this share of the shape's range, as a row falls between knots.
const LEAST_NOISE: f64 = 0.012;

/// A path is settled in pieces of this many observations, which bounds its memory.
const PIECE: usize = 1 << 16;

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
        self.pass(advance);
        self.see(shape, x, noise).0 as f64 / shape.len() as f64
    }

    /// Whether the latest row says anything of the level. On a slope it says only where the lap is.
    pub(super) fn shows_level(&self, shape: &[f64], noise: f64) -> bool {
        /// A shape is flat where the knots on each side differ by under this share of the noise.
        const FLAT: f64 = 0.5;
        let knot = self.best();
        shape
            .get(knot.wrapping_sub(1)..knot + 2)
            .is_none_or(|near| (near[2] - near[0]).abs() < FLAT * noise)
    }

    fn best(&self) -> usize {
        (0..self.costs.len()).fold(0, |a, b| if self.costs[b] < self.costs[a] { b } else { a })
    }

    /// Lets `advance` laps pass. Returns the knot that each one is best reached from.
    fn pass(&mut self, advance: f64) -> Vec<u8> {
        let (n, mean) = (self.costs.len(), (advance * self.pace).max(1e-9));
        let best = self.best();
        if 2.0 * mean >= n as f64 {
            self.costs.fill(0.0);
            return vec![best as u8; n];
        }
        // Poisson's deviance, of so many knots where `mean` are expected.
        let toll = |knots: usize| {
            mean + if knots > 0 { knots as f64 * ((knots as f64 / mean).ln() - 1.0) } else { 0.0 }
        };
        let tolls: Vec<f64> =
            (0..n.min((MOST_HASTE.0 * mean) as usize + MOST_HASTE.1 + 1)).map(toll).collect();
        let twice = self.costs.repeat(2);
        let restart = (self.costs[best] + RESTART, best + n);
        let reach = |knot: usize| {
            let moves = tolls
                .iter()
                .enumerate()
                .map(|(by, toll)| (twice[n + knot - by] + toll, n + knot - by));
            let start =
                if knot as f64 <= LANDING * n as f64 + mean { restart } else { (f64::MAX, 0) };
            let (cost, from) = moves.fold(start, |a, b| if b.0 < a.0 { b } else { a });
            (cost, (from % n) as u8)
        };
        let sources;
        (self.costs, sources) = (0..n).map(reach).unzip();
        sources
    }

    /// Charges each knot for `x`. Returns the best, and what it has cost.
    fn see(&mut self, shape: &[f64], x: f64, noise: f64) -> (usize, f64) {
        if x.is_finite() {
            self.costs
                .iter_mut()
                .zip(shape)
                .for_each(|(cost, height)| *cost += loss((x - height) / noise));
        }
        let best = self.best();
        let least = self.costs[best];
        self.costs.iter_mut().for_each(|cost| *cost = (*cost - least).min(MOST_COST));
        (best, least)
    }

    /// Viterbi's algorithm: each observation's phase, and the cost of the path.
    fn path(
        mut self,
        turns: &[f64],
        heights: &[f64],
        shape: &[f64],
        noise: f64,
    ) -> (Vec<f64>, f64) {
        let (mut phases, mut total) = (vec![0.0; turns.len()], 0.0);
        for first in (0..turns.len()).step_by(PIECE) {
            let (rows, mut knot) = (first..turns.len().min(first + PIECE), 0);
            let mut sources = Vec::with_capacity(rows.len());
            for i in rows.clone() {
                sources.push(self.pass((turns[i] - turns[i.saturating_sub(1)]).abs()));
                let cost;
                (knot, cost) = self.see(shape, heights[i], noise);
                total += cost + noise.ln() * f64::from(heights[i].is_finite());
            }
            for i in rows.rev() {
                phases[i] = knot as f64 / shape.len() as f64;
                knot = usize::from(sources[i - first][knot]);
            }
        }
        (phases, total)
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
        for _ in 0..ROUNDS {
            (phases, cost) = lap.clone().path(turns, &heights, &shape, noise);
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
    let mut raw = medians(phases, heights, knots);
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
    let mut sizes: Vec<f64> =
        phases.iter().zip(heights).map(miss).filter(|size| size.is_finite()).collect();
    robust_scale(&mut sizes).max(least_noise(shape))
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
