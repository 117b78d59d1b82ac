//! How far a forecast may go: the damping of the slope, and the range of what is plausible.

use serde::{Deserialize, Serialize};

use super::transform::Transform;
use crate::stats::median;

/// What the slope has beyond the long run's fades over this many steps.
const FADING: f64 = 4.0;

/// The long run's pace fades over this share of the history.
const LASTING: f64 = 1.0 / 3.0;

/// The pace is the median of this many parts of the history, so that a shift is not taken for one.
const PARTS: usize = 5;

/// Where the trend goes while no value is believed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Outlook {
    /// The history's usual rise in a step.
    pub pace: f64,
    /// Over how many steps it fades.
    pub lasts: f64,
}

impl Outlook {
    /// For a trend whose points are `gaps` steps apart.
    pub(super) fn new(levels: &[f64], gaps: &[f32]) -> Self {
        let steps = |gaps: &[f32]| gaps.iter().copied().map(f64::from).sum::<f64>();
        let end = |part: usize| part * (levels.len() - 1) / PARTS;
        let pace = |part: usize| {
            let (first, last) = (end(part), end(part + 1));
            (levels[last] - levels[first]) / steps(&gaps[first + 1..=last])
        };
        let mut paces: Vec<f64> = (0..PARTS).map(pace).filter(|pace| pace.is_finite()).collect();
        let pace = Some(median(&mut paces)).filter(|pace| pace.is_finite()).unwrap_or(0.0);
        Self { pace, lasts: FADING.max(LASTING * steps(gaps)) }
    }
}

/// How much less the level rises in `steps` with no believed value than its `slope` would have it.
/// With no outlook, as in a version 1 model, it is only kept from running away.
pub(super) fn shortfall(
    outlook: Option<Outlook>,
    transform: Transform,
    slope: f64,
    steps: f64,
) -> f64 {
    let damped = |over: f64| match steps > 1.0 {
        true => 1.0 - over * ((1.0 - steps) / over).exp_m1(),
        false => steps,
    };
    let rise = outlook.map_or(slope * steps, |Outlook { pace, lasts }| {
        pace * damped(lasts) + (slope - pace) * damped(FADING)
    });
    let most = match transform {
        // Half of the history's range, unless the trend is steeper than that.
        Transform::Linear { .. } => (2.0 * slope.abs()).max(1.0),
        Transform::Log { .. } => 4f64.ln(),
    };
    slope * steps - rise.max(-most).min(most)
}

/// The least and the greatest quantity so far.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Extent(pub f64, pub f64);

impl Extent {
    /// Of the finite `quantities`, of which there is one at least.
    pub(super) fn of(quantities: &[f64]) -> Self {
        quantities.iter().copied().fold(Self(f64::MAX, f64::MIN), Self::with)
    }

    pub(super) fn with(self, quantity: f64) -> Self {
        match quantity.is_finite() {
            true => Self(self.0.min(quantity), self.1.max(quantity)),
            false => self,
        }
    }

    /// Whether a transform could have been chosen for such quantities.
    pub(super) fn suits(self, transform: Transform) -> bool {
        let most = 2.0 * self.0.abs().max(self.1.abs()).max(1.0);
        let (Transform::Linear { size, .. } | Transform::Log { floor: size, .. }) = transform;
        transform.offset().abs() <= most && size <= most
    }

    /// What may be expected, on the model's scale: half as much again on each side, but nothing
    /// below zero unless that has been seen.
    pub(super) fn bounds(self, transform: Transform) -> [f64; 2] {
        let margin = self.1 / 2.0 - self.0 / 2.0;
        let least = if self.0 >= 0.0 { (self.0 - margin).max(0.0) } else { self.0 - margin };
        [least.max(f64::MIN), (self.1 + margin).min(f64::MAX)].map(|end| transform.apply(end))
    }
}
