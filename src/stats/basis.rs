//! Least squares for many responses on the same regressors.

use ndarray::{Array1, Array2, ArrayView2, Axis};

use super::Nested;

/// A column adds nothing if the earlier ones leave under this share of its sum of squares.
const DEPENDENT: f64 = 1e-8;

/// A fit leaves at least this share of the response's sum of squares, which is rounding error.
const ROUNDING: f64 = 1e-13;

/// Regressors made orthonormal, in order. Each fit then costs one pass over them, where
/// [`Gram`](super::Gram) takes one for each regressor.
pub(crate) struct Basis {
    /// A row for each regressor; zeros for one that adds nothing.
    directions: Array2<f64>,
    /// The rank of the first so many, and ln of the determinant of their cross products.
    sizes: Vec<(usize, f64)>,
}

impl Basis {
    /// `regressors` has a column for each.
    pub(crate) fn new(regressors: ArrayView2<'_, f64>) -> Self {
        let mut directions = regressors.t().as_standard_layout().into_owned();
        let mut sizes = vec![(0, 0.0)];
        for next in 0..directions.nrows() {
            let (earlier, mut later) = directions.view_mut().split_at(Axis(0), next);
            let mut own = later.row_mut(0);
            let whole = own.dot(&own);
            for direction in earlier.outer_iter() {
                let part = direction.dot(&own);
                own.scaled_add(-part, &direction);
            }
            let (left, (rank, ln_determinant)) = (own.dot(&own), sizes[next]);
            if left > DEPENDENT * whole {
                own *= left.sqrt().recip();
                sizes.push((rank + 1, ln_determinant + left.ln()));
            } else {
                own.fill(0.0);
                sizes.push((rank, ln_determinant));
            }
        }
        Self { directions, sizes }
    }

    /// The fit of a `response` by any number of the first regressors.
    pub(crate) fn regress(&self, response: &Array1<f64>) -> impl Fn(usize) -> Nested + use<'_> {
        let (parts, total) = (self.directions.dot(response), response.dot(response));
        move |count| {
            let explained: f64 = parts.iter().take(count).map(|part| part * part).sum();
            let (rank, ln_determinant) = self.sizes[count];
            Nested { residual: (total - explained).max(ROUNDING * total), rank, ln_determinant }
        }
    }
}
