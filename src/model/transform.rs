//! The scale on which trend and cycles add up.

use serde::{Deserialize, Serialize};

use super::outlook::Extent;
use super::ranks::sample;
use crate::stats::quantile;

/// Transformed values stay within this, so that their squares are finite.
const LARGEST: f64 = 1e12;

/// Whether a number on the model's scale could have come from values. Sums of a few are allowed.
pub(crate) fn is_plausible(x: f64) -> bool {
    x.abs() <= 1e3 * LARGEST
}

/// From the user's values to the model's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Transform {
    /// `(value - centre) / size`.
    Linear { centre: f64, size: f64 },
    /// `ln(max(value + shift, floor))`, for cycles and noise that grow with the level.
    Log { shift: f64, floor: f64 },
}

impl Transform {
    /// The linear transform that gives `values` a range of about 1.
    pub(super) fn linear(values: &[f64]) -> Self {
        let (mut known, Extent(least, most)) = (sample(values.iter().copied()), Extent::of(values));
        let [low, centre, high] = [0.02, 0.5, 0.98].map(|share| quantile(&mut known, share));
        let sizes = [high / 2.0 - low / 2.0, (most / 2.0 - least / 2.0).max(0.0), centre.abs()];
        let size = sizes.into_iter().find(|size| size.is_normal()).unwrap_or(1.0);
        // Differences in the last digits of a large value are rounding.
        Self::Linear { centre, size: size.max(centre.abs() * 1e-10) }
    }

    /// The logarithms worth trying: none unless all but a few of `values` are above zero. Those few
    /// may be outages, which the plain one sets far apart, or merely the lowest of the low.
    pub(super) fn logs(values: &[f64]) -> Vec<Self> {
        let positive = || values.iter().copied().filter(|&value| value > 0.0);
        let others = values.iter().filter(|&&value| value <= 0.0).count();
        let floor = positive().fold(f64::INFINITY, f64::min) / 100.0;
        match others {
            _ if others * 50 > values.len() || !floor.is_normal() => Vec::new(),
            0 => vec![Self::Log { shift: 0.0, floor }],
            _ => vec![
                Self::Log { shift: 0.0, floor },
                Self::Log { shift: quantile(&mut sample(positive()), 0.05), floor },
            ],
        }
    }

    /// NaN for a value that is not finite.
    pub(super) fn apply(self, value: f64) -> f64 {
        match self {
            _ if !value.is_finite() => f64::NAN,
            Self::Linear { centre, size } => ((value - centre) / size).clamp(-LARGEST, LARGEST),
            Self::Log { shift, floor } => (value + shift).max(floor).ln(),
        }
    }

    pub(super) fn undo(self, x: f64) -> f64 {
        match self {
            Self::Linear { centre, size } => centre + size * x,
            Self::Log { shift, .. } => x.exp() - shift,
        }
    }

    /// What `seasonal` adds to `level`, in the user's unit.
    pub(super) fn rise(self, level: f64, seasonal: f64) -> f64 {
        match self {
            Self::Linear { size, .. } => size * seasonal,
            Self::Log { .. } => level.exp() * seasonal.exp_m1(),
        }
    }

    /// What is added to or taken from the user's values, and so sets the size of rounding errors.
    pub(super) fn offset(self) -> f64 {
        match self {
            Self::Linear { centre: offset, .. } | Self::Log { shift: offset, .. } => offset,
        }
    }

    /// How far the user's value moves for a unit of `x`.
    pub(super) fn stretch(self, x: f64) -> f64 {
        match self {
            Self::Linear { size, .. } => size,
            Self::Log { .. } => x.exp(),
        }
    }

    /// Its logarithm.
    pub(super) fn log_stretch(self, x: f64) -> f64 {
        match self {
            Self::Linear { size, .. } => size.ln(),
            Self::Log { .. } => x,
        }
    }

    pub(super) fn is_sound(self) -> bool {
        match self {
            Self::Linear { size: positive, .. } | Self::Log { floor: positive, .. } => {
                positive > 0.0
            }
        }
    }
}
