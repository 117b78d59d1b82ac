//! The trend, as a level and a slope that both may drift: a Kalman filter and its smoother.
//!
//! Variances are in units of the noise's, and time is in sampling steps.

use serde::{Deserialize, Serialize};

/// The variance of a level of which nothing is known.
pub(super) const UNKNOWN: f64 = 1e8;

/// Across a longer gap, the level starts afresh.
pub(super) const LONGEST_GAP: f64 = 1e4;

/// The drifts that are tried. Larger ones would follow the noise, and leave no residual.
const LEVEL_DRIFTS: [f64; 6] = [1e-4, 1e-3, 5e-3, 0.02, 0.08, 0.25];
const SLOPE_DRIFTS: [f64; 7] = [1e-12, 1e-10, 1e-8, 1e-6, 3e-5, 1e-3, 0.02];

/// What a livelier trend must gain in log-likelihood.
const LEAST_GAIN: f64 = 2.0;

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
            return self.after(1.0, drift).loosened();
        }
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
        Self {
            level: self.level + self.level_variance * pull,
            slope: self.slope + self.covariance * pull,
            level_variance: self.level_variance * kept,
            covariance: self.covariance * kept,
            slope_variance: (self.slope_variance - self.covariance.powi(2) * weight * kept)
                .max(0.0),
        }
    }
}

/// Values to draw a trend through.
pub(super) struct Course<'a> {
    /// The steps from the observation before.
    pub gaps: &'a [f64],
    pub values: &'a [f64],
    /// 0 for a value that is missing or not believed.
    pub weights: &'a [f64],
    /// The observations at which the level jumps, ascending.
    pub shifts: &'a [usize],
}

impl Course<'_> {
    /// Calls `visit` with each observation's place, and the beliefs before and after it.
    fn filter(&self, drift: Drift, mut visit: impl FnMut(usize, Belief, Belief)) {
        let first = self.values.iter().zip(self.weights).find(|pair| *pair.1 > 0.0);
        let mut belief = Belief {
            level: first.map_or(0.0, |pair| *pair.0),
            slope: 0.0,
            level_variance: UNKNOWN,
            covariance: 0.0,
            slope_variance: UNKNOWN.sqrt(),
        };
        let mut shifts = self.shifts.iter().peekable();
        for (i, &gap) in self.gaps.iter().enumerate() {
            let mut before = belief.after(gap, drift);
            if shifts.next_if_eq(&&i).is_some() {
                before = before.loosened();
            }
            belief = before.seeing(self.values[i], self.weights[i]);
            visit(i, before, belief);
        }
    }

    /// The negative log-likelihood of the values, whose noise has at least the size `floor`.
    fn cost(&self, drift: Drift, floor: f64) -> f64 {
        let (mut squares, mut count, mut logs, mut product) = (0.0, 0.0, 0.0, 1.0);
        self.filter(drift, |i, before, _| {
            let weight = self.weights[i];
            if weight > 0.0 {
                let inflation = 1.0 + before.level_variance * weight;
                squares += (self.values[i] - before.level).powi(2) * weight / inflation;
                count += 1.0;
                // One logarithm for many factors.
                product *= inflation;
                if product > 1e100 {
                    logs += std::mem::replace(&mut product, 1.0f64).ln();
                }
            }
        });
        let free = f64::max(count - 2.0 - self.shifts.len() as f64, 1.0);
        (free * (squares / free + floor * floor).ln() + logs + product.ln()) / 2.0
    }

    /// The stiffest drift that explains the values about as well as any.
    pub(super) fn best_drift(&self, floor: f64) -> Drift {
        let better = |best: (Drift, f64), drift: Drift| {
            let cost = self.cost(drift, floor);
            if cost < best.1 - LEAST_GAIN { (drift, cost) } else { best }
        };
        let straight = (Drift::default(), self.cost(Drift::default(), floor));
        let over_slopes = |start: (Drift, f64)| {
            SLOPE_DRIFTS.map(|slope| Drift { slope, ..start.0 }).into_iter().fold(start, better)
        };
        let smooth = over_slopes(straight);
        let walks = LEVEL_DRIFTS.map(|level| Drift { level, slope: 0.0 });
        let walk = walks.into_iter().fold(straight, better);
        let rough = if walk == straight { walk } else { over_slopes(walk) };
        if rough.1 < smooth.1 - LEAST_GAIN { rough.0 } else { smooth.0 }
    }

    /// The belief at each observation, given them all (Rauch, Tung and Striebel).
    pub(super) fn smooth(&self, drift: Drift) -> Vec<Belief> {
        let (mut priors, mut beliefs) = (Vec::new(), Vec::new());
        self.filter(drift, |_, before, after| {
            priors.push(before);
            beliefs.push(after);
        });
        for i in (1..beliefs.len()).rev() {
            let steps = if self.gaps[i] > LONGEST_GAP { 1.0 } else { self.gaps[i] };
            beliefs[i - 1] = revised(beliefs[i - 1], steps, priors[i], beliefs[i]);
        }
        beliefs
    }
}

/// Revises `earlier`, from which `prior` was foreseen `steps` ahead where `later` came true.
fn revised(earlier: Belief, steps: f64, prior: Belief, later: Belief) -> Belief {
    let determinant = prior.level_variance * prior.slope_variance - prior.covariance.powi(2);
    if determinant <= 0.0 {
        return earlier;
    }
    let gain = |with_level: f64, with_slope: f64| {
        let ahead = with_level + steps * with_slope;
        [
            (ahead * prior.slope_variance - with_slope * prior.covariance) / determinant,
            (with_slope * prior.level_variance - ahead * prior.covariance) / determinant,
        ]
    };
    let on_level = gain(earlier.level_variance, earlier.covariance);
    let on_slope = gain(earlier.covariance, earlier.slope_variance);
    let moved =
        |g: [f64; 2]| g[0] * (later.level - prior.level) + g[1] * (later.slope - prior.slope);
    let learnt = |a: [f64; 2], b: [f64; 2]| {
        a[0] * b[0] * (later.level_variance - prior.level_variance)
            + (a[0] * b[1] + a[1] * b[0]) * (later.covariance - prior.covariance)
            + a[1] * b[1] * (later.slope_variance - prior.slope_variance)
    };
    Belief {
        level: earlier.level + moved(on_level),
        slope: earlier.slope + moved(on_slope),
        level_variance: (earlier.level_variance + learnt(on_level, on_level)).max(0.0),
        covariance: earlier.covariance + learnt(on_level, on_slope),
        slope_variance: (earlier.slope_variance + learnt(on_slope, on_slope)).max(0.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_no_drift_the_smoother_is_least_squares() {
        let values = [1.0, 3.0, 2.0, 100.0, 6.0];
        let weights = [1.0, 1.0, 1.0, 0.0, 1.0];
        let course = Course { gaps: &[1.0; 5], values: &values, weights: &weights, shifts: &[] };
        for (i, belief) in course.smooth(Drift::default()).iter().enumerate() {
            let from_mean = i as f64 - 1.75;
            assert!((belief.level - (3.0 + from_mean * 10.0 / 8.75)).abs() < 1e-3);
            assert!((belief.level_variance - (0.25 + from_mean.powi(2) / 8.75)).abs() < 1e-3);
        }
    }
}
