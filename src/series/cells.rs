//! A series resampled to a whole number of cells a cycle, with its slow movement removed.

use super::Coverage;
use crate::stats::quantile;
use crate::stats::vector;

pub(crate) struct Cells {
    pub values: Vec<f32>,

    /// Samples in a cell.
    pub width: f64,
}

impl Cells {
    /// `values` has its gaps bridged. A cell is scaled by the share of it that has data.
    pub fn new(values: &[f32], coverage: &Coverage, period: f64, per_cycle: usize) -> Self {
        let width = period / per_cycle as f64;
        let mut cells = level_off(&means(values, width), per_cycle);
        tame(&mut cells, per_cycle);
        if coverage.has_gaps() {
            let mut present = vec![1.0; values.len()];
            coverage.blank(&mut present);
            cells.iter_mut().zip(means(&present, width)).for_each(|(cell, share)| *cell *= share);
        }
        Self { values: cells, width }
    }

    /// Whitens the cells by the lag-1 autocorrelation of what `fitted` leaves of them.
    pub fn whiten(&mut self, fitted: &[f32]) {
        let residual: Vec<f32> =
            self.values.iter().zip(fitted).map(|(value, fit)| value - fit).collect();
        let correlation =
            vector::dot(&residual, &residual[1..]) / vector::dot(&residual, &residual);
        if correlation > 0.2 {
            let a = correlation.min(0.9);
            let steps = self.values.windows(2).map(|pair| pair[1] - a * pair[0]);
            self.values = std::iter::once(0.0).chain(steps).collect();
        }
    }
}

/// The mean of the series, read as a staircase, over successive stretches of `width` samples.
fn means(values: &[f32], width: f64) -> Vec<f32> {
    let totals = vector::running_totals(values);
    let total_at = |cell: usize| {
        let position = cell as f64 * width;
        let whole = (position as usize).min(values.len() - 1);
        totals[whole] + (position - whole as f64) * f64::from(values[whole])
    };
    let (mut before, scale) = (0.0, 1.0 / width);
    (1..=(values.len() as f64 / width + 1e-6) as usize)
        .map(|cell| {
            let total = total_at(cell);
            ((total - std::mem::replace(&mut before, total)) * scale) as f32
        })
        .collect()
}

/// Subtracts the mean over the cycle around each cell. Near the ends that mean is carried on in a straight line.
fn level_off(cells: &[f32], per_cycle: usize) -> Vec<f32> {
    let totals = vector::running_totals(cells);
    let scale = 1.0 / per_cycle as f64;
    let levels: Vec<f32> = totals
        .iter()
        .zip(&totals[per_cycle..])
        .map(|(from, to)| ((to - from) * scale) as f32)
        .collect();
    let (half, last) = (per_cycle / 2, levels.len() - 1);
    let reach = half.min(last).max(1);
    let slope = |from: usize, to: usize| (levels[to.min(last)] - levels[from]) / reach as f32;
    let (opening, closing) = (slope(0, reach), slope(last.saturating_sub(reach), last));
    let before = (0..half).map(|i| levels[0] - opening * (half - i) as f32);
    let after = (1..).map(|i| levels[last] + closing * i as f32);
    let mut levelled = Vec::with_capacity(cells.len());
    levelled.extend(cells.iter().zip(before).map(|(cell, level)| cell - level));
    levelled.extend(cells[half..].iter().zip(&levels).map(|(cell, level)| cell - level));
    levelled.extend(cells[levelled.len()..].iter().zip(after).map(|(cell, level)| cell - level));
    levelled
}

/// Removes the offset that a curved trend leaves, and scales down any cycle that would dominate the shape.
fn tame(cells: &mut [f32], per_cycle: usize) {
    let mut offsets: Vec<f64> =
        cells.chunks_exact(per_cycle).map(|cycle| f64::from(cycle.iter().sum::<f32>())).collect();
    let offset = quantile(&mut offsets, 0.5) as f32 / per_cycle as f32;
    cells.iter_mut().for_each(|cell| *cell -= offset);
    let energies: Vec<f64> = cells
        .chunks(per_cycle)
        .map(|cycle| f64::from(cycle.iter().map(|cell| cell * cell).sum::<f32>()))
        .collect();
    let limit = 3.0 * quantile(&mut energies.clone(), 0.6);
    for (cycle, energy) in
        cells.chunks_mut(per_cycle).zip(energies).filter(|cycle| cycle.1 > limit && limit > 0.0)
    {
        let scale = (limit / energy).sqrt() as f32;
        cycle.iter_mut().for_each(|cell| *cell *= scale);
    }
}
