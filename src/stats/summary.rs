//! Quantiles and moments.

use super::tails::interval_factor;

/// The value below which `share` of `values` lie, by nearest rank; NaN if there are none. Reorders them.
pub(crate) fn quantile(values: &mut [f64], share: f64) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    let rank = ((values.len() - 1) as f64 * share).round() as usize;
    // `total_cmp` would turn each value into an integer at every comparison, and this does it once.
    let turn = |values: &mut [f64]| {
        for value in values {
            let bits = value.to_bits();
            *value = f64::from_bits(bits ^ ((bits as i64 >> 63) as u64 >> 1));
        }
    };
    turn(values);
    values.select_nth_unstable_by_key(rank, |value| value.to_bits() as i64);
    turn(values);
    values[rank]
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
    fn quantiles_are_those_of_a_plain_sort() {
        let mut values = crate::series::testing::noise(1, 98);
        values.extend([f64::NEG_INFINITY, -0.0, f64::INFINITY]);
        let mut sorted = values.clone();
        sorted.sort_by(f64::total_cmp);
        for (rank, &expected) in sorted.iter().enumerate() {
            assert_eq!(quantile(&mut values, rank as f64 / 100.0), expected);
        }
    }

    #[test]
    fn medians_of_odd_and_even_counts() {
        assert_eq!(median(&mut [3.0, 1.0, 2.0]), 2.0);
        assert_eq!(median(&mut [4.0, 1.0, 3.0, 2.0]), 2.5);
        assert_eq!(median(&mut [4.0, 1.0]), 2.5);
        assert!(median(&mut []).is_nan());
    }
}
