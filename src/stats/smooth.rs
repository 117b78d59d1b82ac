//! Values with gaps, without their trend or with their outliers shrunk.

use super::quantile;

/// Each value less the mean of those within half of `width` of it. Windows keep their width at
/// the ends, so that a cycle of that length stays out of the mean.
pub(crate) fn detrended(values: &[f64], width: usize) -> Vec<f64> {
    let base = values.iter().copied().find(|value| value.is_finite()).unwrap_or(0.0);
    let mut totals = Vec::with_capacity(values.len() + 1);
    let mut total = (0.0, 0.0);
    totals.push(total);
    for value in values {
        if value.is_finite() {
            total = (total.0 + (value - base), total.1 + 1.0);
        }
        totals.push(total);
    }
    let width = width.max(1).min(values.len());
    let rest = |(i, value): (usize, &f64)| {
        let from = i.saturating_sub(width / 2).min(values.len() - width);
        let (before, after) = (totals[from], totals[from + width]);
        value - base - (after.0 - before.0) / (after.1 - before.1)
    };
    values.iter().enumerate().map(rest).collect()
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

    #[test]
    fn detrending_keeps_a_cycle_and_its_gaps() {
        let rest = detrended(&[11.0, 9.0, 11.0, 9.0, 11.0, 9.0, f64::NAN], 2);
        assert_eq!(rest[..6], [1.0, -1.0, 1.0, -1.0, 1.0, -1.0]);
        assert!(rest[6].is_nan());
    }
}
