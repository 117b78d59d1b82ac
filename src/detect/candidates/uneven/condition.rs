//! Values made ready for a search: of unit size, detrended, and with outliers pulled in.

use super::least_squares::Fitter;
use super::noise::Noise;
use crate::stats::{median, quantile, variance};

/// Values further than this many robust standard deviations from the median are pulled in to it.
const OUTLIER_SIGMAS: f64 = 3.5;

/// Values about their line, with unit variance.
pub(super) struct Conditioned {
    /// Empty where the line leaves nothing but rounding.
    pub values: Vec<f64>,
    /// The share of the variance that the line took.
    pub trend_share: f64,
}

pub(super) fn conditioned(times: &[f64], raw: &[f64]) -> Conditioned {
    /// Values this many usual ranges out would tilt the line, so they go before it is fitted.
    const WILD: f64 = 4.0;
    /// The share of the variance that rounding in the line's fit can leave.
    const FIT_ROUNDING: f64 = 1e-20;
    // Halves first, so that no difference overflows.
    let centre = median(&mut raw.to_vec()) / 2.0;
    let reach = raw.iter().map(|value| (value / 2.0 - centre).abs()).fold(0.0, f64::max);
    let mut values: Vec<f64> = raw.iter().map(|value| (value / 2.0 - centre) / reach).collect();
    pull_in(&mut values, WILD);
    let total = variance(&values);
    detrend(times, &mut values);
    let trend_share = (1.0 - variance(&values) / total).max(0.0);
    pull_in(&mut values, 1.0);
    detrend(times, &mut values);
    let left = variance(&values);
    let rounding = (f64::EPSILON * centre / reach).powi(2) + FIT_ROUNDING * total;
    if left.is_nan() || left <= rounding {
        return Conditioned { values: Vec::new(), trend_share: 1.0 };
    }
    values.iter_mut().for_each(|value| *value /= left.sqrt());
    Conditioned { values, trend_share }
}

/// Clamps to `slack` times the usual range.
fn pull_in(values: &mut [f64], slack: f64) {
    /// A normal distribution's standard deviation over its median absolute deviation.
    const SIGMAS_PER_MAD: f64 = 1.4826;
    /// The usual range is twice that of this share, to leave room for pulses in the rest.
    const BULK: f64 = 0.9;
    let mut sorted = values.to_vec();
    let centre = median(&mut sorted);
    sorted.iter_mut().for_each(|value| *value = (*value - centre).abs());
    let sigma = SIGMAS_PER_MAD * median(&mut sorted);
    let reach = slack * (OUTLIER_SIGMAS * sigma).max(2.0 * quantile(&mut sorted, BULK));
    // In a mostly constant series the few other values are all that there is.
    if reach > 0.0 {
        values.iter_mut().for_each(|value| *value = value.clamp(centre - reach, centre + reach));
    }
}

fn detrend(times: &[f64], values: &mut [f64]) {
    let fit = Fitter::new(times, values, &Noise::default()).fit(0.0, 0);
    values.iter_mut().zip(fit.line(times)).for_each(|(value, line)| *value -= line);
}
