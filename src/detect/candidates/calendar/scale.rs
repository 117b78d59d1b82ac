//! The scale on which a season is fitted.

use crate::stats::tails::ln;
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
    pub fn of(values: &[f64], whole: &[f64], period: f64) -> Self {
        let known = || values.iter().chain(whole).filter(|value| value.is_finite());
        let largest = known().fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs()));
        if known().any(|&value| value <= 0.0) {
            return Self::Plain(largest);
        }
        let pairs = values.iter().zip(&values[period.round() as usize..]);
        let pairs = pairs.filter(|(a, b)| a.is_finite() && b.is_finite());
        let (mut rises, mut growths, mut ln_level) = (Vec::new(), Vec::new(), 0.0);
        for (a, b) in pairs.map(|(a, b)| (a / largest, b / largest)) {
            let growth = (b / a).ln();
            rises.push(b - a);
            growths.push(growth);
            ln_level += ln(a) + growth / 2.0;
        }
        let ratio = unexplained(&growths) / unexplained(&rises);
        let gain = rises.len() as f64 / 2.0 * ratio.ln() + ln_level;
        if gain > LEAST_GAIN { Self::Plain(largest) } else { Self::Logarithm }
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
