//! A cycle that has been found, and what else in the spectrum belongs to it.

use super::comb::significance::concentration;
use super::comb::{Comb, Harmonic, alias};
use super::false_alarm::Scope;
use super::noise::Periodogram;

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
        self.harmonics.iter().map(|harmonic| harmonic.variance).sum()
    }

    /// The charge, in tries, for the guess that this cycle is the `m`-th harmonic of another.
    pub fn trials_for_multiple(&self, m: usize) -> f64 {
        let is_lone_line = self.harmonics.iter().skip(1).all(|harmonic| harmonic.score < 6.0);
        match m {
            // A line too fast to have harmonics of its own is more often a harmonic than a cycle.
            2 if self.frequency > 0.3 => 0.1,
            _ if self.frequency > 0.3 => 2.0,
            5.. => 20.0,
            _ if is_lone_line => (m * m) as f64 / 2.0,
            _ => 10.0 * m as f64,
        }
    }

    /// Hides the cycle's lines, and the side bands of the strong ones, from further search.
    pub fn mask(&self, periodogram: &mut Periodogram) {
        let (bin, total) = (1.0 / periodogram.span(), self.variance());
        for harmonic in self.harmonics.iter().filter(|harmonic| harmonic.half_dof > 0.0) {
            let at = self.frequency * harmonic.number as f64;
            let reach = match (&self.track, harmonic.variance > 0.01 * total) {
                (Some(_), _) => (0.06 * at).max(1.5 * bin),
                (None, true) => (0.025 * self.frequency).max(1.2 * bin),
                (None, false) => 0.5 * bin,
            };
            periodogram.mask(alias(at), reach.min(0.25 * self.frequency));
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
        if comb.variance() >= 0.12 * self.variance() {
            return false;
        }
        let slopes: Vec<f32> = self
            .wave
            .windows(3)
            .map(|near| (near[2] - near[1]).abs() + (near[1] - near[0]).abs())
            .collect();
        concentration(&comb.wave(periodogram)[1..], &slopes, slopes.len()) > 2.0
    }

    /// The harmonic below which most of the evidence lies.
    pub fn telling_harmonics(&self) -> usize {
        let mut remaining = 0.9 * self.harmonics.iter().map(|harmonic| harmonic.score).sum::<f32>();
        let reaches = |harmonic: &&Harmonic| {
            remaining -= harmonic.score;
            remaining <= 0.0
        };
        self.harmonics.iter().find(reaches).map_or(1, |harmonic| harmonic.number)
    }

    /// Whether a comb is a side band or a stray harmonic of this cycle.
    pub fn echoes_as(&self, comb: &Comb, span: f64) -> bool {
        let variance = comb.variance();
        let is_side_band = self.harmonics.iter().any(|harmonic| {
            let at = self.frequency * harmonic.number as f64;
            (comb.frequency - at).abs() < (0.1 * self.frequency).max(2.5 / span)
                && variance < 0.25 * harmonic.variance
        });
        let envelope = self
            .harmonics
            .iter()
            .map(|harmonic| harmonic.variance * (harmonic.number as f32).powi(2))
            .fold(0.0, f32::max);
        let reach = ((3.0 * envelope / variance).sqrt() as usize).min(4096);
        let is_harmonic = (2..=reach)
            .any(|k| (alias(self.frequency * k as f64) - comb.frequency).abs() * span < 0.5);
        is_side_band || is_harmonic
    }
}
