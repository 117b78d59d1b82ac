//! Values with gaps, without their trend or with their outliers shrunk.

use super::quantile;

/// Each value less the mean of those within half of `width` of it. Windows keep their width at
/// the ends, so that a cycle of that length stays out of the mean.
pub(crate) fn detrended(values: &[f64], width: usize) -> Vec<f64> {
    detrended_with(values, width, |value| value)
}

/// The same, where a value counts in the means as `held` makes it.
pub(crate) fn detrended_with(values: &[f64], width: usize, held: impl Fn(f64) -> f64) -> Vec<f64> {
    let base = values.iter().copied().find(|value| value.is_finite()).map_or(0.0, &held);
    let term = |value: f64| if value.is_finite() { (held(value) - base, 1.0) } else { (0.0, 0.0) };
    let add = |(sum, count): (f64, f64), &value: &f64| (sum + term(value).0, count + term(value).1);
    let width = width.max(1).min(values.len());
    // The totals up to each end of the window. Unlike one sliding sum, they cancel exactly in a gap.
    let (mut before, mut after) = ((0.0, 0.0), values[..width].iter().fold((0.0, 0.0), add));
    let mut mean = after.0 / after.1;
    let (early, later) = values.split_at((width / 2 + 1).min(values.len()));
    let mut rest = Vec::with_capacity(values.len());
    rest.extend(early.iter().map(|value| value - base - mean));
    rest.extend(values.iter().zip(&values[width..]).zip(later).map(|((old, new), value)| {
        (before, after) = (add(before, old), add(after, new));
        mean = (after.0 - before.0) / (after.1 - before.1);
        value - base - mean
    }));
    let done = rest.len();
    rest.extend(values[done..].iter().map(|value| value - base - mean));
    rest
}

/// Shrinks the largest values, so that one outlier does not outweigh a cycle of spikes.
pub(crate) fn tamed(mut values: Vec<f64>) -> Vec<f64> {
    let mut sizes: Vec<f64> = values.iter().map(|v| v.abs()).filter(|v| v.is_finite()).collect();
    let usual = quantile(&mut sizes, 0.98);
    for value in values.iter_mut().filter(|value| usual > 0.0 && value.abs() > usual) {
        *value = value.signum() * usual * (1.0 + (value.abs() / usual).ln());
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::noise;

    #[test]
    fn detrending_keeps_a_cycle_and_its_gaps() {
        let rest = detrended(&[11.0, 9.0, 11.0, 9.0, 11.0, 9.0, f64::NAN], 2);
        assert_eq!(rest[..6], [1.0, -1.0, 1.0, -1.0, 1.0, -1.0]);
        assert!(rest[6].is_nan());
    }

    #[test]
    fn the_trend_is_the_plain_mean_of_each_window() {
        let mut values = noise(1, 40);
        values[10..16].fill(f64::NAN);
        for width in [0, 1, 2, 5, 8, 39, 40, 100] {
            let (own, width) = (detrended(&values, width), width.clamp(1, 40));
            assert_eq!(own.len(), 40);
            for (i, own) in own.into_iter().enumerate() {
                let window = &values[i.saturating_sub(width / 2).min(40 - width)..][..width];
                let known = || window.iter().filter(|value| value.is_finite());
                let plain = values[i] - known().sum::<f64>() / known().count() as f64;
                assert!(
                    (own - plain).abs() < 1e-12 || own.is_nan() && plain.is_nan(),
                    "{width} {i}"
                );
            }
        }
        assert!(detrended(&[], 3).is_empty());
    }
}
