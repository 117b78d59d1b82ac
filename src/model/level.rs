//! The trend, as a level and a slope that both may drift: a Kalman filter.
//!
//! Variances are in units of the noise's, and time is in sampling steps.

use serde::{Deserialize, Serialize};

/// The variance of a level of which nothing is known.
pub(super) const UNKNOWN: f64 = 1e8;

/// Across a longer gap, the level starts afresh.
pub(super) const LONGEST_GAP: f64 = 1e4;

/// The variance that the level and the slope gain in one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Drift {
    pub level: f64,
    pub slope: f64,
}

impl Drift {
    /// The same, but too stiff to follow a swing that lasts under `steps`.
    pub(super) fn slower_than(self, steps: f64) -> Self {
        let frequency = std::f64::consts::TAU / steps;
        Self { level: self.level.min(frequency.powi(2)), slope: self.slope.min(frequency.powi(4)) }
    }
}

/// What is believed of the trend at one time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Belief {
    pub level: f64,
    pub slope: f64,
    pub level_variance: f64,
    pub covariance: f64,
    pub slope_variance: f64,
}

impl Belief {
    /// The belief `steps` later.
    pub(super) fn after(self, steps: f64, drift: Drift) -> Self {
        if steps > LONGEST_GAP {
            self.moved(1.0, drift).loosened()
        } else {
            self.moved(steps, drift)
        }
    }

    /// The same, however long the gap.
    #[inline(always)]
    pub(super) fn moved(self, steps: f64, drift: Drift) -> Self {
        let carried = self.slope_variance * steps;
        let gained = drift.slope * steps;
        Self {
            level: self.level + self.slope * steps,
            slope: self.slope,
            level_variance: self.level_variance
                + steps * (2.0 * self.covariance + carried + drift.level + gained * steps / 3.0),
            covariance: self.covariance + carried + gained * steps / 2.0,
            slope_variance: self.slope_variance + gained,
        }
    }

    /// The belief once the level may have jumped by any amount.
    pub(super) fn loosened(self) -> Self {
        Self { level_variance: self.level_variance + UNKNOWN, ..self }
    }

    /// The belief after seeing `x`, whose variance is 1 / `weight`.
    pub(super) fn seeing(self, x: f64, weight: f64) -> Self {
        if weight <= 0.0 {
            return self;
        }
        let kept = 1.0 / (1.0 + self.level_variance * weight);
        let pull = (x - self.level) * weight * kept;
        let left = self.slope_variance - self.covariance.powi(2) * weight * kept;
        Self {
            level: self.level + self.level_variance * pull,
            slope: self.slope + self.covariance * pull,
            level_variance: self.level_variance * kept,
            covariance: self.covariance * kept,
            slope_variance: if left > 0.0 { left } else { 0.0 },
        }
    }
}
