//! The scale on which a season is fitted.

use crate::stats::variance;

/// Plain values must be this much likelier than their logarithms, as a log-likelihood.
const LEAST_GAIN: f64 = 1.0;

#[derive(Clone, Copy)]
pub(super) enum Scale {
    Logarithm,
    /// The values over this, their largest.
    Plain(f64),
}

impl Scale {
    /// Seasons mostly multiply, so positive values are taken as logarithms, unless a few near zero
    /// would then be outliers. That is judged by the Box-Cox likelihood of the changes over one
    /// `period`, in which the season has no say. The scale must suit the `whole` values too.
    /// Gives the values on that scale as well.
    pub fn of(values: &[f64], whole: &[f64], period: f64) -> (Self, Vec<f64>) {
        let (mut is_positive, mut largest) = (true, f64::MIN_POSITIVE);
        for &value in values.iter().chain(whole).filter(|value| value.is_finite()) {
            is_positive &= value > 0.0;
            if value.abs() > largest {
                largest = value.abs();
            }
        }
        let plain = (Self::Plain(largest), Self::Plain(largest).apply(values));
        if !is_positive {
            return plain;
        }
        let (logs, lag) = (Self::Logarithm.apply(values), period.round() as usize);
        let changes = |of: &[f64]| {
            let mut changes: Vec<f64> = of.iter().zip(&of[lag..]).map(|(a, b)| b - a).collect();
            changes.retain(|change| change.is_finite());
            changes
        };
        let (rises, ln_largest) = (changes(&plain.1), largest.ln());
        let levels = logs.iter().zip(&logs[lag..]).map(|(a, b)| (a + b) / 2.0 - ln_largest);
        let ln_level: f64 = levels.filter(|level| level.is_finite()).sum();
        let ratio = unexplained(&changes(&logs)) / unexplained(&rises);
        let gain = rises.len() as f64 / 2.0 * ratio.ln() + ln_level;
        if gain > LEAST_GAIN { plain } else { (Self::Logarithm, logs) }
    }

    /// NaN in the gaps.
    pub fn apply(self, values: &[f64]) -> Vec<f64> {
        let scaled = |&value: &f64| match self {
            _ if !value.is_finite() => f64::NAN,
            Self::Logarithm => value.ln(),
            Self::Plain(largest) => value / largest,
        };
        values.iter().map(scaled).collect()
    }
}

/// The variance of some changes, or of their own changes if they drift.
fn unexplained(changes: &[f64]) -> f64 {
    let bends: Vec<f64> = changes.windows(2).map(|pair| pair[1] - pair[0]).collect();
    variance(changes).min(variance(&bends))
}
