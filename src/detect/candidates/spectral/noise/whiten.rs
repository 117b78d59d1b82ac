//! First-order filters that flatten a steep spectrum, so that it does not leak.

use std::borrow::Cow;
use std::f64::consts::TAU;

use multiversion::multiversion;
use rustfft::num_complex::Complex32;

use crate::series::Coverage;
use crate::stats::vector;

/// The lag-1 autocorrelation above which the first and the second filter are used.
const THRESHOLDS: [f32; 2] = [0.3, 0.7];
/// A zero above this that leaves a correlation below this has differenced white noise, which gives −½.
const DIFFERENCED_NOISE: (f32, f32) = (0.9, -0.4);
/// A trend leads a series of at least this length if its four quarters' means hold this share of the variance.
const TREND_LED: (usize, f32) = (128, 0.3);

/// The filter `scale`·(1 − aB)(1 − bB), where B steps back one sample.
#[derive(Clone, Copy)]
pub(crate) struct Filter {
    zeros: [f32; 2],
    scale: f32,
}

impl Filter {
    /// Chooses the filter for a series with bridged gaps, and applies it. Gaps come out as zeros.
    pub fn whiten(values: &[f32], coverage: &Coverage) -> (Self, Vec<f32>) {
        let mut filter = Self { zeros: [0.0; 2], scale: 1.0 };
        let mut whitened = Cow::Borrowed(values);
        let mut correlation = 0.0;
        for (stage, threshold) in THRESHOLDS.into_iter().enumerate() {
            correlation = lag_one(&whitened, coverage);
            if correlation < threshold {
                break;
            }
            // Whatever a weaker filter left of a strong trend would leak into the long periods.
            let zero = if stage == 0 && is_trend_led(values) {
                correlation.max(1.0 - 2.0 / values.len() as f32)
            } else {
                correlation
            };
            filter.zeros[stage] = zero;
            whitened = filtered(&whitened, zero, stage + 1).into();
        }
        let mut whitened = whitened.into_owned();
        if filter.zeros[0] > DIFFERENCED_NOISE.0 && correlation < DIFFERENCED_NOISE.1 {
            anchor_ends(&mut whitened, values);
        }
        centre(&mut whitened, coverage);
        (filter, whitened)
    }

    pub fn scaled(self, scale: f32) -> Self {
        Self { scale, ..self }
    }

    /// How power varies with the frequency f, given s = 4 sin²(πf).
    #[inline(always)]
    pub fn gain(self, s: f32) -> f32 {
        let of = |a: f32| (1.0 - a) * (1.0 - a) + a * s;
        of(self.zeros[0]) * of(self.zeros[1])
    }

    /// The factor on a sinusoid's power, at a frequency from 0 to 0.5.
    #[inline]
    pub fn power(self, frequency: f64) -> f32 {
        self.gain(4.0 * vector::quick_sin_pi(frequency as f32).powi(2)) * self.scale * self.scale
    }

    /// The factor on a sinusoid's complex amplitude.
    pub fn response(self, frequency: f64) -> Complex32 {
        let (sin, cos) = ((TAU / 2.0 * frequency) as f32).sin_cos();
        self.zeros
            .iter()
            .map(|a| Complex32::new(1.0 - a + 2.0 * a * sin * sin, 2.0 * a * sin * cos))
            .product::<Complex32>()
            * self.scale
    }
}

/// The lag-1 autocorrelation, from the steps, which unlike the products carry no bias from the ends.
fn lag_one(values: &[f32], coverage: &Coverage) -> f32 {
    let steps = |run: &[f32]| vector::squared_distance(run, &run[1..]);
    let pairs = coverage.count - coverage.runs.len();
    let mean_square_step = if 2 * pairs >= coverage.count {
        coverage.runs.iter().map(|run| steps(&values[run.clone()])).sum::<f32>() / pairs as f32
    } else {
        steps(values) / coverage.count as f32
    };
    1.0 - mean_square_step
        / (2.0 * vector::dot(values, values) / values.len() as f32).max(f32::MIN_POSITIVE)
}

/// xₜ − a·xₜ₋₁ less its mean, with zeros for the first `unknown` samples.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn filtered(values: &[f32], a: f32, unknown: usize) -> Vec<f32> {
    let mut out = vec![0.0; values.len()];
    for ((out, now), before) in
        out[unknown..].iter_mut().zip(&values[unknown..]).zip(&values[unknown - 1..])
    {
        *out = now - a * before;
    }
    let mean = vector::sum(&out) / (out.len() - unknown) as f32;
    out[unknown..].iter_mut().for_each(|value| *value -= mean);
    out
}

fn centre(values: &mut [f32], coverage: &Coverage) {
    if coverage.has_gaps() {
        coverage.blank(values);
        let mean = vector::sum(values) / coverage.count as f32;
        values.iter_mut().for_each(|value| *value -= mean);
        coverage.blank(values);
    }
}

/// Whether much of the variance is slower than a quarter of the span.
fn is_trend_led(values: &[f32]) -> bool {
    let n = values.len();
    let slow: f32 = values
        .chunks(n.div_ceil(4))
        .map(|block| vector::sum(block).powi(2) / block.len() as f32)
        .sum();
    n >= TREND_LED.0 && slow > TREND_LED.1 * vector::dot(values, values)
}

/// Starts and ends the differences of noisy values at a local mean. The noise of a single end point
/// would spread over every frequency, and drown the lowest.
fn anchor_ends(differences: &mut [f32], values: &[f32]) {
    let (n, reach) = (values.len(), (values.len() / 64).clamp(1, 16));

    differences[0] += values[0] - vector::mean(&values[..reach]);
    differences[n - 1] += vector::mean(&values[n - reach..]) - values[n - 1];
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::singles;

    #[test]
    fn a_filter_gives_the_plain_differences_about_their_mean() {
        for (len, unknown) in [(3, 1), (3, 2), (64, 1), (203, 2)] {
            let values = singles(1, len);
            let plain: Vec<f32> = (unknown..len).map(|t| values[t] - 0.8 * values[t - 1]).collect();
            let mean = plain.iter().sum::<f32>() / plain.len() as f32;
            let own = filtered(&values, 0.8, unknown);
            assert_eq!((own.len(), &own[..unknown]), (len, &[0.0; 2][..unknown]));
            assert!(own[unknown..].iter().zip(plain).all(|(a, b)| (a + mean - b).abs() < 1e-5));
        }
    }
}
