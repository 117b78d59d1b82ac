//! A cycle that has been found, and what else in the spectrum belongs to it.

use super::comb::significance::concentration;
use super::comb::{Comb, Harmonic, alias};
use super::false_alarm::Scope;
use super::noise::Periodogram;

/// A faster line has no harmonic below the Nyquist frequency, and is more often one itself.
const FASTEST_WITH_HARMONICS: f64 = 0.3;
/// The odds against such a line being a second harmonic, as in most quarterly series, or a higher one.
const FAST_LINE_ODDS: (f64, f64) = (0.1, 2.0);
/// The odds against a cycle with harmonics of its own being an m-th harmonic are m times this.
const SHAPE_ODDS: f64 = 10.0;
/// A line with no harmonic above this score is alone; noise gives it once in 400.
const OVERTONE_SCORE: f32 = 6.0;
/// Beats that wander widen a line by this share of its frequency, and at least this many bins.
const WANDERING_WIDTH: (f64, f64) = (0.06, 1.5);
/// A mask reaches at most this share of the way to the next harmonic.
const WIDEST_MASK: f64 = 0.25;
/// What a cycle's edges leave behind has under this share of its variance.
const LEFTOVER_SHARE: f32 = 0.12;
/// And it is this many times as large on those edges as it is on average.
const EDGE_CONCENTRATION: f64 = 2.0;
/// The share of the score that the harmonics for phase states must hold.
const TELLING_SHARE: f32 = 0.9;
/// Side bands lie within this share of the frequency, or this many bins, of their line.
const SIDE_BAND_REACH: (f64, f64) = (0.1, 2.5);
/// A side band has this share of its line's variance when the cycle swings from full to nothing.
const SIDE_BAND_SHARE: f32 = 0.25;
/// A stray harmonic may be this many times above the 1/k² envelope of an edge.
const ENVELOPE_MARGIN: f32 = 3.0;
/// Stray harmonics are sought up to this one, which bounds the cost.
const HIGHEST_STRAY: usize = 4096;

/// A significant cycle.
pub(super) struct Cycle {
    pub frequency: f64,
    /// The frequency that fits best, and its standard error.
    pub estimate: f64,
    pub error: f64,
    pub p_value: f64,
    pub harmonics: Vec<Harmonic>,
    /// The cycle at each sample.
    pub wave: Vec<f32>,
    /// The phase at each sample, in cycles, if the beats wander.
    pub track: Option<Vec<f64>>,
    /// The shorter cycle that this one absorbed as a harmonic.
    pub part: Option<Box<Cycle>>,
}

impl Cycle {
    pub fn variance(&self) -> f32 {
        self.harmonics.iter().map(|h| h.variance).sum()
    }

    /// The trials that the guess counts as, that this cycle is the `m`-th harmonic of another.
    pub fn trials_for_multiple(&self, m: usize) -> f64 {
        let is_fast = self.frequency > FASTEST_WITH_HARMONICS;
        let is_lone_line = self.harmonics.iter().skip(1).all(|h| h.score < OVERTONE_SCORE);
        // Prior odds against it: a low harmonic is likelier than a high one, and a lone line than a shape.
        match m {
            2 if is_fast => FAST_LINE_ODDS.0,
            _ if is_fast => FAST_LINE_ODDS.1,
            5.. => 2.0 * SHAPE_ODDS,
            _ if is_lone_line => (m * m) as f64 / 2.0,
            _ => SHAPE_ODDS * m as f64,
        }
    }

    /// Hides the cycle's lines from further search.
    pub fn mask(&self, periodogram: &mut Periodogram) {
        let bin = 1.0 / periodogram.span();
        for h in self.harmonics.iter().filter(|h| h.half_dof > 0.0) {
            let at = self.frequency * h.number as f64;
            let widened = (WANDERING_WIDTH.0 * at).max(WANDERING_WIDTH.1 * bin);
            let reach = if self.track.is_some() { widened } else { bin };
            periodogram.mask(alias(at), reach.min(WIDEST_MASK * self.frequency));
        }
    }

    /// Whether the cycle lies in `scope`, or cannot be told from one that does.
    pub fn is_within(&self, scope: Scope) -> bool {
        let nearest = self.frequency.max(scope.lowest).min(scope.highest);
        scope.holds(self.frequency)
            || scope.holds(nearest) && (nearest - self.estimate).abs() <= 2.0 * self.error
    }

    /// Whether a comb is what is left of the cycle's sharp edges, which are sampled or timed a little
    /// differently each time round.
    pub fn leaves(&self, comb: &Comb, periodogram: &Periodogram) -> bool {
        if comb.variance() >= LEFTOVER_SHARE * self.variance() {
            return false;
        }
        let slope = |near: &[f32]| (near[2] - near[1]).abs() + (near[1] - near[0]).abs();
        let slopes: Vec<f32> = self.wave.windows(3).map(slope).collect();
        concentration(&comb.wave(periodogram)[1..], &slopes, slopes.len()) > EDGE_CONCENTRATION
    }

    /// The harmonic below which most of the evidence lies.
    pub fn telling_harmonics(&self) -> usize {
        let mut remaining = TELLING_SHARE * self.harmonics.iter().map(|h| h.score).sum::<f32>();
        let reaches = |h: &&Harmonic| {
            remaining -= h.score;
            remaining <= 0.0
        };
        self.harmonics.iter().find(reaches).map_or(1, |h| h.number)
    }

    /// Whether a comb is a side band or a stray harmonic of this cycle.
    pub fn echoes_as(&self, comb: &Comb, span: f64) -> bool {
        let variance = comb.variance();
        let side = (SIDE_BAND_REACH.0 * self.frequency).max(SIDE_BAND_REACH.1 / span);
        let is_side_band = self.harmonics.iter().any(|h| {
            let at = self.frequency * h.number as f64;
            (comb.frequency - at).abs() < side && variance < SIDE_BAND_SHARE * h.variance
        });
        let scaled = self.harmonics.iter().map(|h| h.variance * (h.number as f32).powi(2));
        let envelope = scaled.fold(0.0, f32::max);
        let reach = ((ENVELOPE_MARGIN * envelope / variance).sqrt() as usize).min(HIGHEST_STRAY);
        let is_harmonic = (2..=reach)
            .any(|k| (alias(self.frequency * k as f64) - comb.frequency).abs() * span < 0.5);
        is_side_band || is_harmonic
    }
}
