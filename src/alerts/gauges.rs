//! How unusual a row is: three measures, each against its own tail.
//!
//! The score sees what is odd for its phase, the difference what is large in the user's unit, and
//! the departure from a slow level what the tracker would take for a trend.

use serde::{Deserialize, Serialize};

use super::tail::{BLOCK, Tail};
use crate::model::{Miss, Sighting, is_plausible};
use crate::stats::median;

/// The usual peak of a block of standard normal noise, and of its means of [`RECENT`] rows.
const NORMAL: (f64, f64) = (3.0, 1.35);

/// Each measure alone makes an incident at this many times its usual peak. They add up in squares.
const SCORE: f64 = 3.0;
const DIFFERENCE: f64 = 2.6;
const DEPARTURE: f64 = 2.4;

/// A shift lasts while it is this many times the usual peak of the drift from the slow level.
const LASTING: f64 = 3.0;

/// A departure is the mean of this many rows.
const RECENT: usize = 5;

/// A departure's usual peak is at least this share of a single row's, as it is not learnt in incidents.
const LEAST_SHARE: f64 = 0.2;

/// The slow level is the median of this many blocks.
const SLOW_BLOCKS: usize = 60;

/// With fewer blocks, one spike would be the tail. A departure needs more, as it moves slowly.
const FEWEST_BLOCKS: (usize, usize) = (3, 8);

/// The measures of one row, each as a share of its threshold.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    /// The score and the difference together.
    pub sudden: f64,
    pub departure: f64,
}

impl Reading {
    pub(super) fn ratio(self) -> f64 {
        self.sudden.hypot(self.departure)
    }
}

/// What of a block is remembered.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Learn {
    All,
    /// Within an incident: how rough single rows are, since that may be what has changed.
    Roughness,
    Nothing,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Gauges {
    score: Tail,
    difference: Tail,
    /// From the slow level, in the user's unit and as a score.
    departure: Tail,
    drift: Tail,
    /// The latest rows' departures, in the same two ways.
    recent: [[f64; 2]; RECENT],
    /// The level of each row of the block at hand, and of each earlier block.
    block: Vec<f32>,
    levels: Vec<f32>,
    /// The slow level, on the model's scale.
    pub slow: Option<f64>,
    /// How many coming blocks the tails already hold, from a look ahead.
    foreseen: usize,
}

impl Gauges {
    /// With the tails that these rows will give, ready for the first of them.
    pub(super) fn foreseeing<'a>(rows: impl Iterator<Item = &'a Sighting>) -> Self {
        let (mut all, mut count) = (Self::default(), 0);
        for row in rows {
            count += 1;
            all.read(row);
            all.learn(row, if row.is_stuck { Learn::Nothing } else { Learn::All });
        }
        let Self { mut score, mut difference, mut departure, mut drift, .. } = all;
        let incidents = drift.long_incidents();
        for tail in [&mut score, &mut difference, &mut departure, &mut drift] {
            tail.end_block(false);
            tail.forget(&incidents);
        }
        Self { score, difference, departure, drift, foreseen: count / BLOCK, ..Self::default() }
    }

    /// Takes in a row.
    pub(super) fn read(&mut self, row: &Sighting) -> Reading {
        let miss = row.miss();
        let slow = row.miss_from(*self.slow.get_or_insert(row.level()));
        self.recent.rotate_left(1);
        self.recent[RECENT - 1] = [slow.difference, slow.score].map(|x| x.clamp(-1e300, 1e300));
        let [departure, drift] = [0, 1].map(|way| {
            // A row that is back to normal is not blamed for those before it.
            let most = self.recent[RECENT - 1][way].abs();
            (self.recent.iter().map(|row| row[way].max(-most).min(most)).sum::<f64>()
                / RECENT as f64)
                .abs()
        });
        self.score.see(miss.score);
        self.difference.see(miss.difference);
        self.departure.see(departure);
        self.drift.see(drift);
        let usual = self.departure.usual.max(LEAST_SHARE * self.difference.usual);
        let departure = match self.departure.blocks() >= FEWEST_BLOCKS.1 {
            true => departure / usual.max(NORMAL.1 * row.noise()) / DEPARTURE,
            false => 0.0,
        };
        Reading { sudden: self.sudden(row, miss), departure }
    }

    /// The score and the difference of a miss, as a share of their threshold.
    pub(super) fn sudden(&self, row: &Sighting, miss: Miss) -> f64 {
        let usual = |tail: &Tail| if tail.blocks() >= FEWEST_BLOCKS.0 { tail.usual } else { 0.0 };
        // In a gap the level may have moved, which the score allows for.
        let noise = row.noise() * row.doubt();
        let score = miss.score / usual(&self.score).max(NORMAL.0) / SCORE;
        score.hypot(miss.difference / usual(&self.difference).max(NORMAL.0 * noise) / DIFFERENCE)
    }

    /// The score beyond which a lasting shift is more than the series' own wandering.
    pub(super) fn wandering(&self) -> f64 {
        LASTING * self.drift.usual.max(LEAST_SHARE * self.score.usual).max(NORMAL.1)
    }

    /// The score by which rows usually scatter about a level that holds.
    pub(super) fn scatter(&self) -> f64 {
        self.drift.usual.max(self.score.usual / 2.0).max(NORMAL.0 / 2.0)
    }

    /// Remembers the row that was just read.
    pub(super) fn learn(&mut self, row: &Sighting, what: Learn) {
        let own = Some(row.own_level()).filter(|level| level.is_finite());
        self.block.push(own.unwrap_or(row.level()) as f32);
        if self.block.len() < BLOCK {
            return;
        }
        let level = median(&mut self.block.drain(..).map(f64::from).collect::<Vec<_>>());
        if what == Learn::All {
            self.levels.push(level as f32);
            self.levels.drain(..self.levels.len().saturating_sub(SLOW_BLOCKS));
            self.slow =
                Some(median(&mut self.levels.iter().map(|&x| x.into()).collect::<Vec<_>>()));
        }
        let what = if self.foreseen > 0 { Learn::Nothing } else { what };
        self.foreseen = self.foreseen.saturating_sub(1);
        [&mut self.score, &mut self.difference]
            .into_iter()
            .for_each(|tail| tail.end_block(what != Learn::Nothing));
        [&mut self.departure, &mut self.drift]
            .into_iter()
            .for_each(|tail| tail.end_block(what == Learn::All));
    }

    /// Allows for later rows, which the shapes have not seen. A shape that is the mean of so many
    /// `cycles` has taken up part of their slow noise, and will add it to that of the next.
    pub(super) fn expect_unseen(&mut self, cycles: f64) {
        let cycles = cycles.max(2.0);
        let factor = ((cycles + 1.0) / (cycles - 1.0)).sqrt();
        [&mut self.difference, &mut self.departure, &mut self.drift]
            .into_iter()
            .for_each(|tail| tail.widen(factor));
    }

    /// Takes a new level as the usual one.
    pub(super) fn settle(&mut self, level: f64) {
        self.levels.fill(level as f32);
        self.block.fill(level as f32);
        [&mut self.departure, &mut self.drift].into_iter().for_each(|tail| tail.end_block(false));
        (self.slow, self.recent) = (Some(level), Default::default());
    }

    pub(super) fn is_sound(&self) -> bool {
        [&self.score, &self.difference, &self.departure, &self.drift]
            .into_iter()
            .all(Tail::is_sound)
            && self.slow.is_none_or(is_plausible)
            && self.block.len() < BLOCK
            && self.levels.len() <= SLOW_BLOCKS
    }
}
