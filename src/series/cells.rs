//! A series resampled to a whole number of cells a cycle, with its slow movement removed.

use multiversion::multiversion;

use super::Coverage;
use crate::stats::vector;

/// A lag-1 autocorrelation below this is not worth removing.
const LEAST_WHITENED: f32 = 0.2;
/// Removing more than this would leave little of a slow shape.
const MOST_WHITENED: f32 = 0.9;
/// A last cell that falls short by this share does so by rounding, and is kept.
const ROUNDING: f64 = 1e-6;

pub(crate) struct Cells {
    pub values: Vec<f32>,
    /// Samples in a cell.
    pub width: f64,
}

impl Cells {
    /// `values` has its gaps bridged. A cell is scaled by the share of it that has data.
    pub fn new(values: &[f32], coverage: &Coverage, period: f64, per_cycle: usize) -> Self {
        let width = period / per_cycle as f64;
        let mut cells = level_off(means(values, width), per_cycle);
        if coverage.has_gaps() {
            let mut present = vec![1.0; values.len()];
            coverage.blank(&mut present);
            cells.iter_mut().zip(means(&present, width)).for_each(|(cell, share)| *cell *= share);
        }
        Self { values: cells, width }
    }

    /// Whitens the cells by the lag-1 autocorrelation of what `fitted` leaves of them.
    pub fn whiten(&mut self, fitted: Vec<f32>) {
        let mut rest = fitted;
        rest.iter_mut().zip(&self.values).for_each(|(fit, value)| *fit = value - *fit);
        let correlation = vector::dot(&rest, &rest[1..]) / vector::dot(&rest, &rest);
        if correlation > LEAST_WHITENED {
            let (a, pairs) =
                (correlation.min(MOST_WHITENED), self.values.iter().zip(&self.values[1..]));
            rest[0] = 0.0;
            rest[1..].iter_mut().zip(pairs).for_each(|(step, (last, now))| *step = now - a * last);
            self.values = rest;
        }
    }
}

/// The mean of the series, read as a staircase, over successive stretches of `width` samples.
#[multiversion(targets("x86_64+avx2"))]
fn means(values: &[f32], width: f64) -> Vec<f32> {
    let totals = vector::running_totals(values);
    let (mut before, scale, last) = (0.0, 1.0 / width, values.len() as i64 - 1);
    let mut means = vec![0.0; (values.len() as f64 / width + ROUNDING) as usize];
    // Signed integers convert to floats and back in one instruction.
    for (mean, cell) in means.iter_mut().zip(1i64..) {
        let position = cell as f64 * width;
        let whole = (position as i64).min(last);
        let part = (position - whole as f64) * f64::from(values[whole as usize]);
        let total = totals[whole as usize] + part;
        *mean = ((total - std::mem::replace(&mut before, total)) * scale) as f32;
    }
    means
}

/// Subtracts the mean over the cycle around each cell, or over the nearest whole cycle at the ends.
#[multiversion(targets("x86_64+avx2"))]
fn level_off(mut cells: Vec<f32>, per_cycle: usize) -> Vec<f32> {
    let (totals, scale) = (vector::running_totals(&cells), 1.0 / per_cycle as f64);
    let later = totals.get(per_cycle..).unwrap_or_default();
    let means = vector::combine(&totals, later, |before, after| ((after - before) * scale) as f32);
    let Some((first, last)) = means.first().zip(means.last()) else { return cells };
    let (start, rest) = cells.split_at_mut(per_cycle / 2);
    let (inner, end) = rest.split_at_mut(means.len());
    start.iter_mut().for_each(|cell| *cell -= first);
    inner.iter_mut().zip(&means).for_each(|(cell, mean)| *cell -= mean);
    end.iter_mut().for_each(|cell| *cell -= last);
    cells
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::singles;

    #[test]
    fn means_weigh_each_sample_by_its_overlap_with_the_cell() {
        // The last case's 21st cell ends past the series, by rounding alone.
        for (n, width, count) in [
            (3, 4.5, 0),
            (10, 0.3, 33),
            (37, 1.0, 37),
            (103, 2.7, 38),
            (50, 50.000_000_1 / 21.0, 21),
        ] {
            let values = singles(1, n);
            let cells = means(&values, width);
            assert_eq!(cells.len(), count);
            for (cell, own) in cells.into_iter().enumerate() {
                let (start, end) = (cell as f64 * width, (cell + 1) as f64 * width);
                let overlap = |i: usize| (end.min(i as f64 + 1.0) - start.max(i as f64)).max(0.0);
                let total: f64 = (0..n).map(|i| overlap(i) * f64::from(values[i])).sum();
                assert!((f64::from(own) - total / width).abs() < 1e-5, "{cell} at width {width}");
            }
        }
    }

    #[test]
    fn levelling_takes_off_a_plain_mean_over_a_cycle() {
        for (n, per_cycle) in [(7, 7), (8, 8), (9, 8), (103, 1), (103, 7), (103, 16)] {
            let cells = singles(1, n);
            let levelled = level_off(cells.clone(), per_cycle);
            assert_eq!(levelled.len(), n);
            for (i, own) in levelled.into_iter().enumerate() {
                let start = i.saturating_sub(per_cycle / 2).min(n - per_cycle);
                let mean = cells[start..][..per_cycle].iter().sum::<f32>() / per_cycle as f32;
                assert!((own - (cells[i] - mean)).abs() < 1e-5, "{i} of {n}, by {per_cycle}");
            }
        }
        assert_eq!(level_off(singles(1, 7), 8), singles(1, 7));
    }
}
