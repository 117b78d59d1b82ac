//! What is expected at one time, and what that makes of a value.

use serde::{Deserialize, Serialize};

use super::noise::Measure;
use super::observations::Basis;
use super::transform::Transform;
use super::{Detail, MOST_COMPONENTS, Row};

/// What is expected at one time, on the model's scale.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Expectation {
    pub basis: Basis,
    pub level: f64,
    pub seasonal: f64,
    /// The usual size of a deviation.
    pub spread: f64,
    pub phase: Option<f64>,
    /// What each cycle after the strongest adds to `seasonal`.
    #[serde(default)]
    pub weaker: [f64; MOST_COMPONENTS - 1],
    /// Whether nothing at all is expected, as of a shop on its closed day.
    #[serde(default)]
    pub is_closed: bool,
}

impl Expectation {
    /// The same, with the level and the whole kept within `bounds`.
    pub(super) fn within(self, [least, most]: [f64; 2]) -> Self {
        let (level, whole) = (self.level, self.level + self.seasonal);
        let [level, held] = [level, whole].map(|x| x.max(least).min(most));
        match level == self.level && held == whole {
            true => self,
            false => Self { level, seasonal: held - level, ..self },
        }
    }
}

/// The first of `values` that an [`Expectation`] has room for.
pub(super) fn weaker(mut values: impl Iterator<Item = f64>) -> [f64; MOST_COMPONENTS - 1] {
    std::array::from_fn(|_| values.next().unwrap_or(0.0))
}

/// Turns the model's numbers into the user's.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scale {
    pub transform: Transform,
    pub measure: Measure,
    /// How many states the strongest cycle's orbit has.
    pub states: u32,
}

impl Scale {
    /// The quantity that is expected, in the user's unit.
    pub(super) fn expected(self, expectation: &Expectation) -> f64 {
        match expectation.is_closed {
            true => 0.0,
            false => self.transform.undo(expectation.level + expectation.seasonal),
        }
    }

    /// How far a quantity lies from what was expected, in the noise's measure.
    pub(super) fn deviation(self, expectation: &Expectation, quantity: f64) -> f64 {
        let Self { transform, measure, .. } = self;
        let expected = match (expectation.is_closed, measure) {
            // Zero has no logarithm, so a unit is worth what it is at the level.
            (true, Measure::Difference) => {
                return quantity / transform.stretch(expectation.level);
            }
            (true, Measure::Deviance) => transform.apply(0.0),
            (false, _) => expectation.level + expectation.seasonal,
        };
        measure.deviation(transform.apply(quantity), expected, transform)
    }

    pub(super) fn score(self, expectation: &Expectation, quantity: f64) -> f64 {
        self.deviation(expectation, quantity) / expectation.spread
    }

    pub(super) fn row(self, expectation: &Expectation, value: f64) -> Row {
        let value = if value.is_finite() { value } else { f64::NAN };
        let Expectation { basis: basis @ Basis { base, steps }, phase, .. } = *expectation;
        let (trend, seasonal, score) = if steps == 0.0 {
            (value, value * 0.0, value * 0.0)
        } else {
            let (level, rise) = self.level_and_rise(expectation);
            (base + steps * level, steps * rise, self.score(expectation, basis.quantity(value)))
        };
        // The nudge keeps a phase that is exactly on a boundary out of the state before it.
        let state =
            |phase: f64| (phase * f64::from(self.states) + 1e-9) as u32 % self.states.max(1);
        Row {
            trend,
            seasonal,
            residual: value - (trend + seasonal),
            score,
            phase: phase.unwrap_or(f64::NAN),
            state: phase.map(state),
        }
    }

    /// The level and what the cycles add to it, in the user's unit. Rounding takes neither the
    /// level nor their sum below zero.
    fn level_and_rise(self, expectation: &Expectation) -> (f64, f64) {
        let level = self.transform.undo(expectation.level);
        let rise = self.transform.rise(expectation.level, expectation.seasonal);
        let is_zero = |x: f64| x.abs() <= 1e-12 * self.transform.offset().abs().max(rise.abs());
        let level = if is_zero(level) { 0.0 } else { level };
        (level, if expectation.is_closed || is_zero(level + rise) { 0.0 - level } else { rise })
    }

    /// The band in which a score is within `threshold`, and what each cycle adds.
    pub(super) fn detail(self, expectation: &Expectation, threshold: f64) -> Detail {
        let Basis { base, steps } = expectation.basis;
        let edge = |score: f64| match steps == 0.0 {
            true => f64::NAN,
            false => base + steps * self.quantity_at(expectation, score),
        };
        let mut components = [0.0; MOST_COMPONENTS];
        // Cycles that multiply are each given what they add to the stronger ones.
        let mut stronger =
            expectation.level + expectation.seasonal - expectation.weaker.iter().sum::<f64>();
        for (component, own) in components[1..].iter_mut().zip(expectation.weaker) {
            *component =
                steps * self.transform.rise(stronger, own) * f64::from(!expectation.is_closed);
            stronger += own;
        }
        components[0] = steps * self.level_and_rise(expectation).1 - components.iter().sum::<f64>();
        Detail { lower: edge(-threshold), upper: edge(threshold), components, is_ignored: false }
    }

    /// The quantity that would get this score.
    fn quantity_at(self, expectation: &Expectation, score: f64) -> f64 {
        let (deviation, expected) = (score * expectation.spread, self.expected(expectation));
        match self.measure {
            Measure::Difference if expectation.is_closed => {
                deviation * self.transform.stretch(expectation.level)
            }
            Measure::Difference => {
                self.transform.undo(expectation.level + expectation.seasonal + deviation)
            }
            // The deviance has no inverse in closed form. No count is below zero.
            Measure::Deviance => {
                let far =
                    expected.max(0.0) + (deviation.abs() + expected.abs().sqrt() + 1.0).powi(2);
                let halve = |(low, high): (f64, f64), _| match low.midpoint(high) {
                    middle if self.deviation(expectation, middle) < deviation => (middle, high),
                    middle => (low, middle),
                };
                (0..40).fold((0.0, far), halve).0
            }
        }
    }
}

/// One row as the tracker met it, for judging it against other levels than the tracker's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sighting {
    pub at: f64,
    pub value: f64,
    /// Whether the value has stopped moving, in a series where it never does.
    pub is_stuck: bool,
    /// Whether a pulse was due, and the value stayed where it is between pulses.
    pub lacks_pulse: bool,
    pub(super) scale: Scale,
    /// Not yet kept within `bounds`.
    pub(super) expectation: Expectation,
    pub(super) bounds: [f64; 2],
    /// The spread if the level were known.
    pub(super) usual: f64,
}

/// How a row compares with an expectation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Miss {
    /// In the user's unit; for a counter, in each step.
    pub difference: f64,
    pub score: f64,
    /// The value that was expected.
    pub expected: f64,
}

impl Sighting {
    /// The tracker's level before this row, on the model's scale.
    pub(crate) fn level(&self) -> f64 {
        self.expectation.level
    }

    /// The level that this row alone shows; NaN where it is closed.
    pub(crate) fn own_level(&self) -> f64 {
        let x = self.scale.transform.apply(self.quantity());
        if self.expectation.is_closed { f64::NAN } else { x - self.expectation.seasonal }
    }

    /// The value, or a counter's rise in a step; NaN if there is none.
    pub(crate) fn quantity(&self) -> f64 {
        self.expectation.basis.quantity(self.value)
    }

    /// Whether it has a quantity that can be compared with anything.
    pub(crate) fn is_measured(&self) -> bool {
        /// Differences and squares of larger ones would overflow.
        const LARGEST: f64 = 1e150;
        self.quantity().abs() < LARGEST && self.level().is_finite()
    }

    pub(crate) fn has_cycles(&self) -> bool {
        self.expectation.phase.is_some()
    }

    /// By how much the doubt about the level widens the noise.
    pub(crate) fn doubt(&self) -> f64 {
        self.expectation.spread / self.usual
    }

    /// The size of the noise here, on the model's scale.
    pub(crate) fn level_noise(&self) -> f64 {
        self.noise() / self.scale.transform.stretch(self.level() + self.expectation.seasonal)
    }

    /// The size of the noise here, in the user's unit.
    pub(crate) fn noise(&self) -> f64 {
        let expectation = self.expectation.within(self.bounds);
        self.usual
            * match self.scale.measure {
                Measure::Deviance => self.scale.expected(&expectation).max(0.25).sqrt(),
                Measure::Difference => {
                    self.scale.transform.stretch(expectation.level + expectation.seasonal)
                }
            }
    }

    /// Against what the tracker expected.
    pub(crate) fn miss(&self) -> Miss {
        self.compared(self.expectation)
    }

    /// Against the same cycles on another level.
    pub(crate) fn miss_from(&self, level: f64) -> Miss {
        self.compared(Expectation { level, spread: self.usual, ..self.expectation })
    }

    fn compared(&self, expectation: Expectation) -> Miss {
        let expectation = expectation.within(self.bounds);
        let (level, rise) = self.scale.level_and_rise(&expectation);
        Miss {
            difference: self.quantity() - (level + rise),
            score: self.scale.score(&expectation, self.quantity()),
            expected: expectation.basis.base + expectation.basis.steps * (level + rise),
        }
    }
}
