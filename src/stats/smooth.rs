//! Quantiles, moving means and folds of values with gaps.

/// The value below which `share` of `values` lie; NaN if there are none. Reorders them.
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

/// Values gathered by their place in a cycle.
#[derive(Clone, Debug)]
pub(crate) struct Fold {
    sums: Vec<f64>,
    counts: Vec<f64>,
    squares: f64,
}

impl Fold {
    /// Gathers each finite value in its bin, which is below `bins`.
    pub(crate) fn new(bins: usize, values: impl Iterator<Item = (usize, f64)>) -> Self {
        let mut fold = Self { sums: vec![0.0; bins], counts: vec![0.0; bins], squares: 0.0 };
        for (bin, value) in values.filter(|pair| pair.1.is_finite()) {
            fold.sums[bin] += value;
            fold.counts[bin] += 1.0;
            fold.squares += value * value;
        }
        fold
    }

    /// The mean of a bin; NaN if it is empty.
    pub(crate) fn mean(&self, bin: usize) -> f64 {
        self.sums[bin] / self.counts[bin]
    }

    /// The variance that the bins' means leave, allowing for their number.
    pub(crate) fn left(&self) -> f64 {
        let (explained, bins, count) = self.totals();
        (self.squares - explained).max(self.squares * 1e-12) / (count - bins).max(1.0)
    }

    /// How far the means stand out from what white noise would give, in standard deviations.
    pub(crate) fn prominence(&self) -> f64 {
        let (explained, bins, count) = self.totals();
        let ratio = explained / bins / self.left();
        let spread = (2.0 / bins + 2.0 / (count - bins)).sqrt();
        if ratio.is_finite() && count > bins { (ratio - 1.0) / spread } else { 0.0 }
    }

    fn totals(&self) -> (f64, f64, f64) {
        let filled = self.sums.iter().zip(&self.counts).filter(|bin| *bin.1 > 0.0);
        filled
            .fold((0.0, 0.0, 0.0), |all, (sum, n)| (all.0 + sum * sum / n, all.1 + 1.0, all.2 + n))
    }
}

/// The nearest of `bins` evenly spaced places in a cycle, for a position in cycles.
pub(crate) fn bin_of(cycles: f64, bins: usize) -> usize {
    ((cycles - cycles.floor()) * bins as f64 + 0.5) as usize % bins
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

    #[test]
    fn detrending_keeps_a_cycle_and_its_gaps() {
        let rest = detrended(&[11.0, 9.0, 11.0, 9.0, 11.0, 9.0, f64::NAN], 2);
        assert_eq!(rest[..6], [1.0, -1.0, 1.0, -1.0, 1.0, -1.0]);
        assert!(rest[6].is_nan());
    }
}
