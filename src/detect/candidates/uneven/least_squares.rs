//! Generalised least squares of a line plus the harmonics of one frequency.

use multiversion::multiversion;

use super::noise::{NOISE_FLOOR, Noise};
use crate::stats::nufft::cos_sin;

/// The most harmonics in a cycle's shape.
pub(super) const MOST_HARMONICS: usize = 12;

/// Level and slope, a cosine and a sine for each harmonic, and the values.
const MOST_COLUMNS: usize = 2 * MOST_HARMONICS + 3;

/// Rows of the design matrix that are held at once.
const ROWS: usize = 64;

type Square = [[f64; MOST_COLUMNS]; MOST_COLUMNS];

/// Values at times from 0 to 1, in a given noise. Frequencies are in cycles per span.
#[derive(Clone, Copy)]
pub(super) struct Fitter<'a> {
    pub times: &'a [f64],
    pub values: &'a [f64],
    pub noise: &'a Noise,
}

/// The fits at one frequency with every number of harmonics up to some limit.
pub(super) struct Fit {
    frequency: f64,
    /// The lower Cholesky factor of the columns' products.
    factor: Square,
    values_row: usize,
}

impl<'a> Fitter<'a> {
    pub fn new(times: &'a [f64], values: &'a [f64], noise: &'a Noise) -> Self {
        Self { times, values, noise }
    }

    /// Costs O(n·harmonics²).
    pub fn fit(&self, frequency: f64, harmonics: usize) -> Fit {
        /// A column with less than this share of its own, such as an aliased harmonic, is left out.
        const DEPENDENT: f64 = 1e-9;
        let values_row = 2 * harmonics + 2;
        let mut factor = products(*self, frequency, harmonics);
        let diagonal: [f64; MOST_COLUMNS] = std::array::from_fn(|i| factor[i][i]);
        for i in 0..=values_row {
            for j in 0..=i.min(values_row - 1) {
                let known: f64 =
                    factor[i][..j].iter().zip(&factor[j][..j]).map(|(a, b)| a * b).sum();
                let rest = factor[i][j] - known;
                let least = DEPENDENT * (diagonal[j] + diagonal[j ^ 1]);
                factor[i][j] = match factor[j][j] {
                    _ if i == j && rest > least => rest.sqrt(),
                    pivot if i != j && pivot > 0.0 => rest / pivot,
                    _ => 0.0,
                };
            }
        }
        Fit { frequency, factor, values_row }
    }

    /// The log-likelihood of the line and so many harmonics of `fit`, but for a constant.
    ///
    /// The line is integrated out, or slow red noise would be mistaken for it and underrated.
    pub fn likelihood(&self, fit: &Fit, harmonics: usize) -> f64 {
        let of_line = (fit.factor[0][0] * fit.factor[1][1]).max(f64::MIN_POSITIVE).ln();
        let dof = self.times.len() as f64 - 2.0;
        -0.5 * dof * fit.residual(harmonics).ln() - of_line - self.noise.cost
    }
}

impl Fit {
    /// The whitened sum of squares that the line and so many harmonics leave.
    pub fn residual(&self, harmonics: usize) -> f64 {
        let row = &self.factor[self.values_row];
        let explained: f64 = row[..2 * harmonics + 2].iter().map(|part| part * part).sum();
        let total = row[self.values_row];
        (total - explained).max(NOISE_FLOOR * total).max(f64::MIN_POSITIVE)
    }

    /// The coefficients of the fit with all its harmonics, in the order of the columns.
    fn coefficients(&self) -> [f64; MOST_COLUMNS] {
        let mut solved = [0.0; MOST_COLUMNS];
        for i in (0..self.values_row).rev().filter(|&i| self.factor[i][i] > 0.0) {
            let known: f64 = (i + 1..self.values_row).map(|j| self.factor[j][i] * solved[j]).sum();
            solved[i] = (self.factor[self.values_row][i] - known) / self.factor[i][i];
        }
        solved
    }

    /// The fitted line at each time.
    pub fn line(&self, times: &[f64]) -> impl Iterator<Item = f64> {
        let [level, slope, ..] = self.coefficients();
        times.iter().map(move |time| level + slope * (time - 0.5))
    }

    /// The sum of the fitted harmonics at each time, about its mean.
    pub fn cycle(&self, times: &[f64]) -> Vec<f64> {
        let solved = self.coefficients();
        let at = |time: &f64| {
            let (cos, sin) = cos_sin(time * self.frequency);
            let (mut sum, mut c, mut s) = (0.0, cos, sin);
            for pair in solved[2..self.values_row].chunks_exact(2) {
                sum += pair[0] * c + pair[1] * s;
                (c, s) = (c * cos - s * sin, s * cos + c * sin);
            }
            sum
        };
        let mut cycle: Vec<f64> = times.iter().map(at).collect();
        let mean = cycle.iter().sum::<f64>() / cycle.len() as f64;
        cycle.iter_mut().for_each(|value| *value -= mean);
        cycle
    }
}

/// The lower triangle of the whitened columns' inner products.
#[multiversion(targets("x86_64+avx2"))]
fn products(fitter: Fitter<'_>, frequency: f64, harmonics: usize) -> Square {
    let count = 2 * harmonics + 3;
    let mut products = [[0.0; MOST_COLUMNS]; MOST_COLUMNS];
    let mut states = [[0.0; 2]; MOST_COLUMNS];
    let mut columns = vec![[0.0; ROWS]; count];
    let mut steps = fitter.noise.steps.chunks(ROWS);
    for (times, values) in fitter.times.chunks(ROWS).zip(fitter.values.chunks(ROWS)) {
        let rows = times.len();
        let [level, slope, waves @ .., last] = &mut columns[..] else { break };
        level.fill(1.0);
        slope.iter_mut().zip(times).for_each(|(cell, time)| *cell = time - 0.5);
        last[..rows].copy_from_slice(values);
        if let [cos, sin, higher @ ..] = waves {
            for ((cos, sin), time) in cos.iter_mut().zip(sin.iter_mut()).zip(times) {
                (*cos, *sin) = cos_sin(time * frequency);
            }
            let (mut c, mut s) = (&*cos, &*sin);
            for [next_c, next_s] in higher.as_chunks_mut().0 {
                for i in 0..ROWS {
                    next_c[i] = c[i] * cos[i] - s[i] * sin[i];
                    next_s[i] = s[i] * cos[i] + c[i] * sin[i];
                }
                (c, s) = (next_c, next_s);
            }
        }
        for (row, step) in steps.next().unwrap_or_default().iter().enumerate() {
            for (column, state) in columns.iter_mut().zip(&mut states) {
                column[row] = step.whiten(column[row], state);
            }
        }
        columns.iter_mut().for_each(|column| column[rows..].fill(0.0));
        for (i, a) in columns.iter().enumerate() {
            for (product, b) in products[i].iter_mut().zip(&columns[..=i]) {
                let mut lanes = [0.0; 8];
                for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
                    for lane in 0..8 {
                        lanes[lane] += a[lane] * b[lane];
                    }
                }
                let [a, b, c, d, e, f, g, h] = lanes;
                *product += ((a + e) + (c + g)) + ((b + f) + (d + h));
            }
        }
    }
    products
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;
    use crate::detect::candidates::uneven::noise::RedNoise;
    use crate::series::testing;

    #[test]
    fn a_line_and_three_harmonics_are_taken_apart() {
        let times: Vec<f64> = (0..150).map(|i| (f64::from(i) / 149.0).powf(1.3)).collect();
        let wave = |t: f64| (TAU * 9.3 * t).sin() + 0.5 * (3.0 * TAU * 9.3 * t + 1.0).cos();
        let values: Vec<f64> = times.iter().map(|&t| 4.0 - 2.0 * t + wave(t)).collect();
        let noise = Noise::default();
        let fit = Fitter::new(&times, &values, &noise).fit(9.3, 3);
        assert!(fit.residual(2) > 15.0 && fit.residual(3) < 1e-6);
        let cycle = fit.cycle(&times);
        for (i, line) in fit.line(&times).enumerate() {
            assert!((line - (4.0 - 2.0 * times[i])).abs() < 1e-8);
            assert!((cycle[i] - cycle[0] - (wave(times[i]) - wave(0.0))).abs() < 1e-8);
        }
    }

    #[test]
    fn products_in_red_noise_are_those_of_whole_whitened_columns() {
        for (n, order, harmonics) in
            [(5, 1, 0), (ROWS, 2, 1), (ROWS + 1, 1, 3), (150, 2, MOST_HARMONICS)]
        {
            let times: Vec<f64> = (0..n).map(|i| (i as f64 / (n - 1) as f64).powf(1.3)).collect();
            let values = testing::noise(1, n);
            let noise = Noise::new(&times, RedNoise { order, ln_memory: -2.0, ln_variance: 1.5 });
            let mut columns = vec![vec![1.0; n], times.iter().map(|t| t - 0.5).collect()];
            for harmonic in 1..=harmonics {
                let angles = || times.iter().map(|t| TAU * 9.3 * harmonic as f64 * t);
                columns.push(angles().map(f64::cos).collect());
                columns.push(angles().map(f64::sin).collect());
            }
            columns.push(values.clone());
            columns.iter_mut().for_each(|column| noise.whiten(column));
            let products = products(Fitter::new(&times, &values, &noise), 9.3, harmonics);
            for (i, a) in columns.iter().enumerate() {
                for (own, b) in products[i].iter().zip(&columns[..=i]) {
                    let plain: f64 = a.iter().zip(b).map(|(a, b)| a * b).sum();
                    assert!(
                        (own - plain).abs() < 1e-7,
                        "{own} for {plain}, in row {i} of {n} points"
                    );
                }
            }
        }
    }
}
