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

/// The same for a `share` near 1, of at least one value and no NaN. It is quicker, as it first
/// rules out most of them: the k-th greatest is no less than the k-th of any groups' greatest.
pub(crate) fn upper_quantile(values: &[f32], share: f64) -> f32 {
    let above = values.len() - 1 - ((values.len() - 1) as f64 * share).round() as usize;
    let select =
        |values: &mut [f32]| *values.select_nth_unstable_by(above, |a, b| b.total_cmp(a)).1;
    let groups = (2 * above + 2).next_multiple_of(16).min(values.len());
    let mut tops = values[..groups].to_vec();
    for block in values[groups..].chunks(groups) {
        for (top, &value) in tops.iter_mut().zip(block) {
            *top = if value > *top { value } else { *top };
        }
    }
    let (least, mut count) = (select(&mut tops), 0);
    let mut greater = vec![0.0; values.len()];
    for &value in values {
        greater[count] = value;
        count += usize::from(value > least);
    }
    if count > above { select(&mut greater[..count]) } else { least }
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
    let mean = total(values, |value| value) / n;
    (mean, total(values, |value| (value - mean).powi(2)) / n)
}

/// Σ term(value), in several sums that need not wait for each other.
fn total(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (blocks, rest) = values.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for block in blocks {
        sums.iter_mut().zip(block).for_each(|(sum, &value)| *sum += term(value));
    }
    sums.into_iter().chain(rest.iter().map(|&value| term(value))).sum()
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
    fn upper_quantiles_are_the_usual_ones() {
        for (len, grain) in [(1, 1e3), (20, 1e3), (500, 1e3), (500, 1.0), (2000, 0.0)] {
            let noise = crate::series::testing::noise(1, len).into_iter();
            let mut exact: Vec<f64> = noise.map(|value| (grain * value).round()).collect();
            let values: Vec<f32> = exact.iter().map(|&value| value as f32).collect();
            for share in [0.3, 0.8, 0.96, 0.99, 1.0] {
                assert_eq!(f64::from(upper_quantile(&values, share)), quantile(&mut exact, share));
            }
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
