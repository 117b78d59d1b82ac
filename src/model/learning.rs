//! How a saved shape goes on learning from later rows, and is kept small enough to save.

use serde::{Deserialize, Serialize};

use super::cycle::Cycle;
use super::noise::trust;
use super::swing::Swing;
use super::transform::is_plausible;
use crate::packed::{self, grained};
use crate::series::DAY;
use crate::stats::bin_of;

/// A row with a score beyond this speaks against its knot.
const ASIDE: f64 = 2.0;

/// A knot that has been spoken against for its patience takes up this share of each miss.
const LEAP: f64 = 0.6;

/// A row counts for at most this many times the usual distance from the cycle's mean level, and
/// this many times the noise.
const MOST_PULL: (f64, f64) = (3.0, 6.0);

/// A closed knot opens after this many values in a row that are not zero.
pub(super) const REOPENING: u8 = 3;

/// How fast a shape learns.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    /// The share of each cycle's misses that it takes up.
    rate: f64,
    /// After this many cycles that miss on one side, the shape has changed.
    cycles: f64,
}

impl Pace {
    /// For a shape that held still in the history. A long weekend is not yet a change.
    pub(super) const SLOW: Self = Self { rate: 0.05, cycles: 4.0 };
    /// For one that changed.
    pub(super) const BRISK: Self = Self { rate: 0.2, cycles: 2.0 };
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Learning {
    /// The share of a believed row's residual that its knot takes up.
    rate: f64,
    /// How many rows in a row on one side make a knot leap.
    patience: i16,
    /// The rows in a cycle, over which the next three are averaged.
    samples: f64,
    /// The level. The tracker's follows part of any error in the shape and so runs out of step
    /// with it: a shape that learnt from that alone would swing ever wider.
    level: Option<f64>,
    /// How far rows lie above that level, as they do on a trend, and how far from it.
    lag: f64,
    size: f64,
    swing: Swing,
    /// The shape is kept to multiples of this; 0 for one short enough to be saved as it is.
    pub grain: f64,
    /// For each knot, how many rows in a row have been above it, or below it if negative.
    #[serde(with = "packed::whole")]
    streaks: Vec<i16>,
}

impl Learning {
    pub(super) fn is_sound(&self, knots: usize) -> bool {
        (0.0..=1.0).contains(&self.rate)
            && (0.0..=1.0).contains(&self.grain)
            && self.patience > 0
            && self.samples >= 1.0
            && self.level.into_iter().chain([self.lag, self.size]).all(is_plausible)
            && self.streaks.len() == knots
    }

    /// Takes in the level that a row shows, with this much `trust`. Returns how far it lies from
    /// the cycle's mean level.
    fn departure(&mut self, shown: f64, trust: f64) -> f64 {
        let (level, share) = (self.level.get_or_insert(shown), trust / self.samples);
        let above = shown - *level;
        let departure = above - self.lag;
        *level += share * above;
        self.lag += share * departure;
        self.size += share * (departure.abs() - self.size);
        departure
    }

    fn rounded(&self, value: f64) -> f64 {
        // Adding zero leaves no minus sign on a zero, which would not read back.
        if self.grain > 0.0 { (value / self.grain).round() * self.grain + 0.0 } else { value }
    }
}

impl Cycle {
    /// Makes the shape ready to learn. A cycle holds `samples` rows, and its noise is nowhere
    /// under `quietest`.
    pub(super) fn start_learning(
        &mut self,
        pace: Pace,
        samples: f64,
        is_dated: bool,
        quietest: f64,
    ) {
        /// A short cycle counts in runs of this many rows, or in days, lest an incident be learnt.
        const FEWEST_ROWS: f64 = 24.0;
        let knots = self.shape.len();
        let run = if is_dated { DAY / self.length } else { FEWEST_ROWS / samples };
        let visits = run.max(1.0) * (samples / knots as f64).max(1.0);
        let learning = Learning {
            rate: pace.rate / visits,
            patience: (pace.cycles * visits).ceil() as i16,
            samples,
            level: None,
            lag: 0.0,
            size: 0.0,
            swing: Swing::default(),
            grain: grain(&self.shape, quietest),
            streaks: vec![0; knots],
        };
        self.shape.iter_mut().for_each(|value| *value = learning.rounded(*value));
        self.learning = Some(learning);
    }

    /// Learns from a row that lies `residual` from the tracker's `level`, with this score. Returns
    /// how much of the residual was taken up.
    pub(super) fn learn(
        &mut self,
        phase: f64,
        level: f64,
        residual: f64,
        score: f64,
        noise: f64,
    ) -> f64 {
        let Some(learning) = &mut self.learning else { return 0.0 };
        let departure = learning.departure(level + residual, trust(score));
        let knot = bin_of(phase, self.shape.len());
        let rows_per_knot = (learning.samples / self.shape.len() as f64).max(1.0);
        let cycles = (f64::from(learning.patience) / rows_per_knot) as i16;
        if let Some(factor) =
            learning.swing.see(self.shape[knot], departure, learning.samples, cycles)
        {
            self.shape.iter_mut().for_each(|value| *value = learning.rounded(*value * factor));
            learning.streaks.fill(0);
            return 0.0;
        }
        let side = i16::from(score > ASIDE) - i16::from(score < -ASIDE);
        let streak = &mut learning.streaks[knot];
        *streak = if streak.signum() == side { streak.saturating_add(side) } else { side };
        let has_changed = streak.saturating_abs() >= learning.patience;
        let most = (MOST_PULL.0 * learning.size).min(MOST_PULL.1 * noise);
        let step = match has_changed && departure * residual > 0.0 {
            true => LEAP * residual.abs().min(departure.abs()).copysign(residual),
            false => learning.rate * trust(score) * departure.max(-most).min(most),
        };
        let before = self.shape[knot];
        self.shape[knot] = learning.rounded(before + step);
        self.shape[knot] - before
    }

    /// Follows the level that a row shows, and leaves the shape as it is.
    pub(super) fn note(&mut self, shown: f64, score: f64) {
        self.learning.iter_mut().for_each(|learning| _ = learning.departure(shown, trust(score)));
    }

    /// Counts a row at a knot that may be closed. A knot that opens takes up the `residual`.
    pub(super) fn learn_closed(&mut self, phase: f64, is_zero: bool, residual: f64) {
        let knot = bin_of(phase, self.shape.len());
        let Some(left) = self.closed.get_mut(knot).filter(|left| **left > 0) else { return };
        *left = if is_zero { REOPENING } else { *left - 1 };
        if let (0, Some(learning)) = (*left, &self.learning) {
            self.shape[knot] = learning.rounded(self.shape[knot] + residual);
        }
    }
}

/// A power of two that is fine beside the noise, but leaves about half a character to each knot.
fn grain(shape: &[f64], quietest: f64) -> f64 {
    /// A longer shape has no room for steps so fine that single rows would move it.
    const LONG: usize = 2016;
    const SPARE_CHARACTERS: usize = 1500;
    if shape.len() < grained::SHORTEST {
        return 0.0;
    }
    let finest = quietest / if shape.len() > LONG { 2.0 } else { 16.0 };
    let powers = (finest.log2().floor().clamp(-30.0, 0.0) as i32..=0).map(|power| 2f64.powi(power));
    let fits = |grain: &f64| grained::size(shape, *grain) <= SPARE_CHARACTERS + shape.len() / 2;
    powers.into_iter().find(fits).unwrap_or(1.0)
}
