//! Least squares from the cross products of the columns.

use multiversion::multiversion;
use ndarray::Array2;

use super::lanes::by_lanes;

/// A column adds nothing if the earlier ones leave under this share of its sum of squares.
const DEPENDENT: f64 = 1e-8;

/// A fit leaves at least this share of the response's sum of squares, which is rounding error.
const ROUNDING: f64 = 1e-13;

/// The cross products of some regressors and of a response, which is the last column.
#[derive(Clone)]
pub(crate) struct Gram {
    /// Only the lower triangle is filled.
    products: Array2<f64>,
}

/// What the first few regressors make of the response.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Nested {
    /// The residual sum of squares.
    pub residual: f64,
    /// How many of the regressors are independent.
    pub rank: usize,
    /// ln of the determinant of their cross products.
    pub ln_determinant: f64,
}

/// The Cholesky factor of some regressors, in order, with the response as its last row.
pub(crate) struct Regression {
    factor: Array2<f64>,
    total: f64,
}

impl Gram {
    /// The cross products of `rows`, each `width` long.
    pub(crate) fn of(rows: &[f64], width: usize) -> Self {
        Self { products: cross_products(rows, width) }
    }

    /// Regresses the response on these columns.
    pub(crate) fn regress(&self, columns: impl IntoIterator<Item = usize>) -> Regression {
        let response = self.products.nrows() - 1;
        let columns: Vec<usize> = columns.into_iter().chain([response]).collect();
        let width = columns.len();
        let product = |a: usize, b: usize| self.products[[a.max(b), a.min(b)]];
        let mut factor = Array2::zeros((width, width));
        let mut above: Vec<&[f64]> = Vec::with_capacity(width);
        for (i, (&a, row)) in columns.iter().zip(rows_mut(&mut factor)).enumerate() {
            for (j, earlier) in above.iter().enumerate() {
                let known: f64 = row[..j].iter().zip(*earlier).map(|(x, y)| x * y).sum();
                if earlier[j] > 0.0 {
                    row[j] = (product(a, columns[j]) - known) / earlier[j];
                }
            }
            let left = product(a, a) - row[..i].iter().map(|x| x * x).sum::<f64>();
            if left > DEPENDENT * product(a, a) {
                row[i] = left.sqrt();
            }
            above.push(row);
        }
        Regression { factor, total: product(response, response) }
    }
}

/// The rows as slices, whose loops vectorise. Every row of a matrix from `zeros` is one.
fn rows_mut(matrix: &mut Array2<f64>) -> impl Iterator<Item = &mut [f64]> {
    let width = matrix.ncols();
    matrix.as_slice_mut().unwrap_or_default().chunks_exact_mut(width)
}

/// Each tile of the products is summed in registers, over as many rows as stay in the cache.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn cross_products(rows: &[f64], width: usize) -> Array2<f64> {
    const TILE: (usize, usize) = (4, 8);
    const BLOCK: usize = 128;
    let (mut products, mut padded) = (Array2::zeros((width, width)), Vec::new());
    for block in rows.chunks(BLOCK * width) {
        // A tile may reach past the end of a row. What it finds there is not kept.
        padded.clear();
        padded.extend_from_slice(block);
        padded.extend_from_slice(&[0.0; TILE.1]);
        for top in (0..width).step_by(TILE.0) {
            for left in (0..width.min(top + TILE.0)).step_by(TILE.1) {
                let mut sums = [[0.0; TILE.1]; TILE.0];
                for start in (0..block.len()).step_by(width) {
                    by_lanes();
                    let (a, b) =
                        (&padded[start + top..][..TILE.0], &padded[start + left..][..TILE.1]);
                    for i in 0..TILE.0 {
                        for j in 0..TILE.1 {
                            sums[i][j] += a[i] * b[j];
                        }
                    }
                }
                let tile = std::hint::black_box(sums);
                for ((i, row), sums) in rows_mut(&mut products).enumerate().skip(top).zip(&tile) {
                    row[left..=i].iter_mut().zip(sums).for_each(|(cell, sum)| *cell += sum);
                }
            }
        }
    }
    products
}

impl Regression {
    fn at(&self, row: usize, column: usize) -> f64 {
        self.factor[[row, column]]
    }

    fn response(&self, column: usize) -> f64 {
        self.at(self.factor.nrows() - 1, column)
    }

    /// The fit by the first `count` regressors.
    pub(crate) fn first(&self, count: usize) -> Nested {
        let pivots = || (0..count).map(|i| self.at(i, i)).filter(|&pivot| pivot > 0.0);
        let explained: f64 = (0..count).map(|i| self.response(i).powi(2)).sum();
        Nested {
            residual: (self.total - explained).max(ROUNDING * self.total),
            rank: pivots().count(),
            ln_determinant: 2.0 * pivots().map(f64::ln).sum::<f64>(),
        }
    }

    /// The coefficients in that fit; 0 for a regressor that adds nothing.
    pub(crate) fn coefficients(&self, count: usize) -> Vec<f64> {
        let mut coefficients = vec![0.0; count];
        for i in (0..count).rev().filter(|&i| self.at(i, i) > 0.0) {
            let later: f64 = (i + 1..count).map(|j| self.at(j, i) * coefficients[j]).sum();
            coefficients[i] = (self.response(i) - later) / self.at(i, i);
        }
        coefficients
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_give_the_plain_cross_products() {
        for (count, width) in [(1, 1), (5, 3), (300, 8), (129, 27)] {
            let rows = crate::series::testing::noise(1, count * width);
            for ((i, j), own) in cross_products(&rows, width).indexed_iter() {
                let plain: f64 = rows.chunks(width).map(|row| row[i] * row[j]).sum();
                assert!((own - if j <= i { plain } else { 0.0 }).abs() < 1e-9, "{i}, {j}");
            }
        }
    }

    #[test]
    fn a_line_is_fitted_and_a_repeated_column_adds_nothing() {
        let points = [(0.0, 1.0), (1.0, 4.0), (2.0, 5.0), (3.0, 8.0)];
        let rows: Vec<f64> = points.iter().flat_map(|&(x, y)| [1.0, x, 2.0 * x, y]).collect();
        let regression = Gram::of(&rows, 4).regress(0..3);
        let (mean, line) = (regression.first(1), regression.first(3));
        assert!((mean.residual - 25.0).abs() < 1e-9 && (line.residual - 0.8).abs() < 1e-9);
        assert_eq!(line.rank, 2);
        assert!((line.ln_determinant - 20f64.ln()).abs() < 1e-9);
        let expected = [1.2, 2.2, 0.0];
        assert!(regression.coefficients(3).iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9));
    }
}
