//! The series as the search sees it: detrended, and in a second view stabilised too.

mod robust;

use multiversion::multiversion;

use crate::series::Coverage;
use crate::stats::vector;

/// Detail finer than this share of the range is taken for rounding error.
const PRECISION: f64 = 3e-7;
/// A series drifts if its trend and slow movement hold this share of its variance, beyond chance.
const DRIFT_SHARE: f32 = 0.15;
/// F ratios that chance gives about once in a thousand: for the trend, and for it with eight blocks.
const CHANCE_RATIOS: (f32, f32) = (12.0, 3.5);
/// A bend is removed only with this share of the variance, or a walk would lose its slowest part.
const PURE_BEND: f32 = 0.999;
/// Two to this power is still a finite f64.
const MOST_DOUBLINGS: f64 = 1000.0;

/// A series with its gaps bridged and its trend removed, scaled by its range.
pub(crate) struct View {
    pub values: Vec<f32>,
    /// The least noise variance that may be assumed.
    pub floor: f32,
    /// The variance of the trend that was removed.
    trend: f32,
}

/// The plain view, and a robust one if the series grows, spikes or jumps. Both are needed, since
/// a pulse train is all spikes and a square wave all jumps.
pub(crate) fn views(values: &[f64], coverage: &Coverage) -> Vec<View> {
    let mut values = values.to_vec();
    coverage.bridge(&mut values);
    let (low, high) = vector::range(&values);
    // Halves keep the difference finite; a power of two keeps the scaling exact.
    let scale =
        (-(high / 2.0 - low / 2.0).log2().floor().clamp(-MOST_DOUBLINGS, MOST_DOUBLINGS)).exp2();
    values.iter_mut().for_each(|value| *value *= scale);
    let mut views = vec![View::new(&values, (low * scale, high * scale))];
    if robust::stabilise(&mut values, (low * scale, high * scale), coverage) {
        let (low, high) = vector::range(&values);
        views.extend((high > low).then(|| View::new(&values, (low, high))));
    }
    views
}

impl View {
    fn new(values: &[f64], (low, high): (f64, f64)) -> Self {
        let (middle, scale) = ((low + high) / 2.0, 1.0 / (high - low).max(f64::MIN_POSITIVE));
        let (values, trend) = detrended(values, middle, scale);
        let rounding = PRECISION.max(2.0 * f64::EPSILON * middle.abs() * scale).min(1.0);
        Self { values, floor: (rounding * rounding) as f32, trend }
    }

    /// Whether the level moves slowly by more than the faster scatter would make it.
    pub fn drifts(&self) -> bool {
        let n = self.values.len();
        let trend = self.trend;
        let rest = vector::dot(&self.values, &self.values) / n as f32;
        let variance_of_means = |blocks: usize| {
            let block = |i: usize| &self.values[i * n / blocks..(i + 1) * n / blocks];
            (0..blocks).map(|i| vector::sum(block(i)).powi(2) / block(i).len() as f32).sum::<f32>()
                / n as f32
        };
        let (coarse, fine) = (8.min(n / 4), 64.min(n));
        let slow = variance_of_means(coarse);
        let scatter = (variance_of_means(fine) - slow).max(0.0) / (fine - coarse) as f32;
        let stands_out = trend > CHANCE_RATIOS.0 * scatter
            || trend + slow > CHANCE_RATIOS.1 * scatter * coarse as f32;
        stands_out && trend + slow > DRIFT_SHARE * (trend + rest)
    }
}

/// The values, centred and scaled, less their least-squares trend; and that trend's variance.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn detrended(values: &[f64], middle: f64, scale: f64) -> (Vec<f32>, f32) {
    let n = values.len() as f32;
    let mut scaled = vector::combine(values, values, |value, _| ((value - middle) * scale) as f32);
    let step = 1.0 / n;
    let mut ramp = vec![0.0; values.len()];
    for (time, i) in ramp.iter_mut().zip(0..values.len() as i32) {
        *time = (i as f32 + 0.5) * step - 0.5;
    }
    let (mean, rise) = (vector::sum(&scaled) / n, vector::dot(&scaled, &ramp) * 12.0 / (n - step));
    scaled.iter_mut().zip(&ramp).for_each(|(value, time)| *value -= mean + rise * time);
    let bend = vector::combine(&ramp, &ramp, |time, _| time * time - (1.0 - step * step) / 12.0);
    let (overlap, norm) = (vector::dot(&scaled, &bend), vector::dot(&bend, &bend));
    if overlap * overlap / norm < PURE_BEND * vector::dot(&scaled, &scaled) {
        return (scaled, rise * rise / 12.0);
    }
    scaled.iter_mut().zip(&bend).for_each(|(value, bend)| *value -= overlap / norm * bend);
    (scaled, rise * rise / 12.0 + overlap * overlap / norm / n)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::{less_line, noise};

    #[test]
    fn detrending_takes_off_a_plain_line_and_only_a_pure_bend() {
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        for (n, is_pure) in [9, 64, 203].into_iter().flat_map(|n| [(n, false), (n, true)]) {
            let size = if is_pure { 1e-3 } else { 0.1 };
            let squares: Vec<f64> = (0..n).map(|i| (i as f64 / n as f64).powi(2)).collect();
            let scaled: Vec<f64> =
                squares.iter().zip(noise(1, n)).map(|(x, y)| x + size * y).collect();
            let ((mut plain, slope), (bend, _)) = (less_line(&scaled), less_line(&squares));
            // The line's variance is taken over the whole span, not at the samples.
            let mut variance = (slope * n as f64).powi(2) / 12.0;
            if is_pure {
                let weight = dot(&plain, &bend) / dot(&bend, &bend);
                plain.iter_mut().zip(&bend).for_each(|(value, bend)| *value -= weight * bend);
                variance += weight * weight * dot(&bend, &bend) / n as f64;
            }
            let values: Vec<f64> = scaled.iter().map(|value| 1e6 + 4.0 * value).collect();
            let (rest, trend) = detrended(&values, 1e6, 0.25);
            assert_eq!(rest.len(), n);
            assert!((0..n).all(|i| (f64::from(rest[i]) - plain[i]).abs() < 1e-5), "{n}, {is_pure}");
            assert!((f64::from(trend) / variance - 1.0).abs() < 1e-5, "{n}, {is_pure}");
        }
    }
}
