//! The mean shape of some laps, by which two pieces of one pace are told apart.

use std::array::from_fn;
use std::ops::Range;

use crate::ring::Totals;

/// A shape is read at this many places, each the mean of this share of a lap around it.
const PLACES: usize = 64;
const BREADTH: f64 = 1.0 / 12.0;

/// A shape rests on at least this many laps before it may differ from another.
const FEWEST_LAPS: f64 = 8.0;

/// Two shapes differ if the variance between them is over this share of that of single laps.
const APART: f64 = 0.6;

/// Even with no noise, shapes must differ by this share of the greater one's variance.
const LEAST_DIFFERENCE: f64 = 0.02;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Shape {
    mean: [f64; PLACES],
    /// The variance of a lap about the mean.
    scatter: f64,
    laps: f64,
}

impl Shape {
    /// Laps with a gap at one of the places are left out.
    pub(super) fn of_laps(totals: &Totals, laps: impl Iterator<Item = (f64, f64)>) -> Self {
        let (mut sums, mut squares, mut count) = ([0.0; PLACES], 0.0, 0.0);
        for (start, end) in laps {
            let around = |place: usize| {
                let edge = |side: f64| {
                    start + (end - start) * (place as f64 / PLACES as f64 + side * BREADTH)
                };
                let from = (edge(0.0) as usize).min(totals.len() - 1);
                totals.mean(from..(edge(1.0) as usize).clamp(from + 1, totals.len()))
            };
            let heights: [f64; PLACES] = from_fn(around);
            let (level, variance) = crate::stats::mean_and_variance(&heights);
            if level.is_finite() {
                sums = from_fn(|place| sums[place] + heights[place] - level);
                (squares, count) = (squares + variance, count + 1.0);
            }
        }
        let laps = f64::max(count, 1.0);
        let shape = Self { mean: sums.map(|sum| sum / laps), scatter: 0.0, laps };
        Self { scatter: squares / laps - shape.variance(), ..shape }
    }

    pub(super) fn of_clock(totals: &Totals, samples: &Range<usize>, lap: f64) -> Self {
        /// More laps add nothing that matters, and a period's error would blur them.
        const MOST_LAPS: usize = 200;
        let count = ((samples.len() as f64 / lap) as usize).min(MOST_LAPS);
        let start = |turn: usize| samples.start as f64 + turn as f64 * lap;
        Self::of_laps(totals, (0..count).map(|turn| (start(turn), start(turn + 1))))
    }

    /// For laps that a clock has blurred: a shape with this `strength`, too vague to differ from any other.
    pub(super) fn unaligned(&self, strength: f64) -> Self {
        let all = self.variance() + self.scatter;
        let scale = (strength * all / self.variance().max(f64::MIN_POSITIVE)).sqrt();
        Self {
            mean: self.mean.map(|height| height * scale),
            scatter: (1.0 - strength) * all,
            laps: 1.0,
        }
    }

    pub(super) fn variance(&self) -> f64 {
        crate::stats::variance(&self.mean)
    }

    /// The share of the laps' variance that the mean explains.
    pub(super) fn strength(&self) -> f64 {
        self.variance() / (self.variance() + self.scatter)
    }

    /// The other's mean, turned to match this one best, and the variance of their difference.
    fn matched(&self, other: &Self) -> ([f64; PLACES], f64) {
        let turned = |turn: usize| {
            let mean: [f64; PLACES] = from_fn(|place| other.mean[(place + turn) % PLACES]);
            let squares = mean.iter().zip(&self.mean).map(|(a, b)| (a - b).powi(2));
            (mean, squares.sum::<f64>() / PLACES as f64)
        };
        (1..PLACES)
            .map(turned)
            .fold(turned(0), |best, next| if next.1 < best.1 { next } else { best })
    }

    /// Whether the two means are near each other, beside how far a lap is from its own.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let least = LEAST_DIFFERENCE * self.variance().max(other.variance());
        self.laps.min(other.laps) < FEWEST_LAPS
            || self.matched(other).1 < APART * self.scatter.midpoint(other.scatter) + least
    }

    pub(super) fn joined(&self, other: &Self) -> Self {
        let ((turned, apart), laps) = (self.matched(other), self.laps + other.laps);
        let share = other.laps / laps;
        let mix = |own: f64, theirs: f64| own + share * (theirs - own);
        Self {
            mean: from_fn(|place| mix(self.mean[place], turned[place])),
            scatter: mix(self.scatter, other.scatter) + share * (1.0 - share) * apart,
            laps,
        }
    }
}
