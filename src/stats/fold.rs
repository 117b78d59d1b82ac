//! Values gathered by their place in a cycle.

/// The count and the sum of the values in each bin.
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

    /// The share of the variance that the bins' means explain, allowing for their number.
    pub(crate) fn explained(&self) -> f64 {
        let total = |of: &[f64]| vec![of.iter().sum()];
        let pooled = Self { sums: total(&self.sums), counts: total(&self.counts), ..*self };
        (1.0 - self.left() / pooled.left()).max(0.0)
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
    // `floor` is a call, and `%` a division.
    let part = cycles - cycles as i64 as f64;
    let part = if part < 0.0 { part + 1.0 } else { part };
    let bin = (part * bins as i64 as f64 + 0.5) as i64 as usize;
    if bin < bins { bin } else { 0 }
}
