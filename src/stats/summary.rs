//! Quantiles and moments.

use super::tails::interval_factor;

/// The value below which `share` of `values` lie, by nearest rank; NaN if there are none. Reorders them.
pub(crate) fn quantile(values: &mut [f64], share: f64) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    let rank = ((values.len() - 1) as f64 * share).round() as usize;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// The median, midway between the two middle values where there are two. Reorders them.
pub(crate) fn median(values: &mut [f64]) -> f64 {
    let (upper, half) = (quantile(values, 0.5), values.len() / 2);
    match values[..half].iter().copied().reduce(f64::max) {
        Some(lower) if values.len().is_multiple_of(2) => lower.midpoint(upper),
        _ => upper,
    }
}

/// The mean of `values`, and their mean square about it.
pub(crate) fn mean_and_variance(values: &[f64]) -> (f64, f64) {
    let n = values.len() as f64;
    let mean = values.iter().sum::<f64>() / n;
    (mean, values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / n)
}

pub(crate) fn variance(values: &[f64]) -> f64 {
    mean_and_variance(values).1
}

/// The mean of `values`, and half the width of its 95% interval.
pub(crate) fn mean_and_error(values: &[f64]) -> (f64, f64) {
    let ((mean, variance), dof) = (mean_and_variance(values), values.len() as f64 - 1.0);
    (mean, interval_factor(dof) * (variance / dof.max(1.0)).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn medians_of_odd_and_even_counts() {
        assert_eq!(median(&mut [3.0, 1.0, 2.0]), 2.0);
        assert_eq!(median(&mut [4.0, 1.0, 3.0, 2.0]), 2.5);
        assert_eq!(median(&mut [4.0, 1.0]), 2.5);
        assert!(median(&mut []).is_nan());
    }
}
