//! A season's fits under each noise of the ladder.

use std::cell::RefCell;

use ndarray::{ArrayView2, s};

use super::noises::{Filter, LADDER, Noise};
use super::regression::{columns, shapes};
use crate::stats::{Basis, Gram, Nested};

/// Series of one length with no gaps share their regressors. A thread keeps this many sets of them,
/// each of up to this many cells, which is 2 MB under all the noises.
const MOST_KEPT: usize = 3;
const MOST_CELLS: usize = 16_384;

/// The fits under one noise.
pub(super) struct Rung {
    pub noise: Noise,
    /// ln of the determinant of the noise's covariance.
    pub ln_determinant: f64,
    /// By the line alone, and with the harmonics of each shape.
    fits: Vec<(usize, Nested)>,
}

impl Rung {
    fn new(filter: &Filter, most: usize, first: impl Fn(usize) -> Nested) -> Self {
        let orders = std::iter::once(0).chain(shapes(most).map(|shape| shape.0));
        let fits = orders.map(|order| (order, first(columns(order)))).collect();
        Self { noise: filter.noise, ln_determinant: filter.ln_determinant, fits }
    }

    /// The fit by the shape of so many harmonics, or by the line for 0.
    pub fn by(&self, order: usize) -> Nested {
        self.fits[self.fits.partition_point(|fit| fit.0 < order)].1
    }
}

/// The regressors and the value at each of some places.
pub(super) struct Design {
    pub rows: Vec<f64>,
    pub places: Vec<usize>,
    /// The length of the series with its gaps, the period, and the harmonics among the regressors.
    pub span: usize,
    pub period: f64,
    pub most: usize,
}

/// The regressors of a design with no gaps, under each noise.
struct Shared {
    key: (usize, f64, usize),
    bases: [(Filter, Basis); LADDER.len()],
}

thread_local! {
    /// The latest used comes last.
    static SHARED: RefCell<Vec<Shared>> = RefCell::default();
}

impl Design {
    pub fn width(&self) -> usize {
        columns(self.most) + 1
    }

    /// Which way is taken depends on the design alone, so that no result depends on what came before.
    pub fn climb(&self) -> Vec<Rung> {
        match self.places.len() == self.span && self.rows.len() <= MOST_CELLS {
            true => self.on_shared_regressors(),
            false => self.plainly(),
        }
    }

    /// The cross products under a noise.
    pub fn gram(&self, filter: &Filter) -> Gram {
        Gram::of(&filter.whitened(&self.rows), self.width())
    }

    pub(super) fn plainly(&self) -> Vec<Rung> {
        let rung = |noise: &Noise| {
            let filter = noise.filter(&self.places);
            let regression = self.gram(&filter).regress(0..columns(self.most));
            Rung::new(&filter, self.most, |count| regression.first(count))
        };
        LADDER.iter().map(rung).collect()
    }

    fn on_shared_regressors(&self) -> Vec<Rung> {
        let values: Vec<f64> =
            self.rows.chunks(self.width()).map(|row| row[row.len() - 1]).collect();
        let rung = |(filter, basis): &(Filter, Basis)| {
            Rung::new(filter, self.most, basis.regress(&filter.whitened_column(&values).into()))
        };
        let key = (self.span, self.period, self.most);
        SHARED.with_borrow_mut(|kept| {
            let shared = match kept.iter().position(|shared| shared.key == key) {
                Some(place) => kept.remove(place),
                None => Shared { key, bases: LADDER.map(|noise| self.basis(noise)) },
            };
            let rungs = shared.bases.iter().map(rung).collect();
            kept.drain(..kept.len().saturating_sub(MOST_KEPT - 1));
            kept.push(shared);
            rungs
        })
    }

    fn basis(&self, noise: Noise) -> (Filter, Basis) {
        let filter = noise.filter(&self.places);
        let rows = filter.whitened(&self.rows);
        let table = ArrayView2::from_shape((self.span, self.width()), &rows);
        let basis = Basis::new(table.expect("there is a row for each place").slice(s![.., ..-1]));
        (filter, basis)
    }
}

#[cfg(test)]
mod tests {
    use crate::detect::candidates::calendar::regression::design;
    use crate::series::testing::noise;

    #[test]
    fn shared_regressors_fit_as_fresh_ones_do() {
        let seasons = [(24, 12.0, 6), (24, 12.0, 6), (43, 7.0, 3), (105, 52.18, 26), (9, 4.0, 2)];
        for (seed, (len, period, most)) in (0..12).zip(seasons.into_iter().cycle()) {
            let design = design(&noise(seed, len), (0..len).collect(), period, most).unwrap();
            for (shared, plain) in design.on_shared_regressors().iter().zip(design.plainly()) {
                for ((_, own), (_, plain)) in shared.fits.iter().zip(plain.fits) {
                    assert_eq!(own.rank, plain.rank);
                    assert!((own.residual / plain.residual - 1.0).abs() < 1e-7);
                    assert!((own.ln_determinant - plain.ln_determinant).abs() < 1e-6);
                }
            }
        }
    }
}
