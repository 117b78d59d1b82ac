//! The noises that a season must beat, from white to twice integrated, and their Kalman filter.

/// A shock of `variance` enters a slope, which keeps `memory` of its last value. The level adds
/// the slope to `carry` of its own last value, and is seen through `white` noise.
#[derive(Clone, Copy, Debug)]
pub(super) struct Noise {
    variance: f64,
    memory: f64,
    carry: f64,
    white: f64,
}

const fn white_and_walk(variance: f64) -> Noise {
    Noise { variance, memory: 0.0, carry: 1.0, white: 1.0 }
}

const fn autoregressive(memory: f64) -> Noise {
    Noise { variance: 1.0, memory, carry: 0.0, white: 0.0 }
}

const fn integrated(memory: f64) -> Noise {
    Noise { carry: 1.0, ..autoregressive(memory) }
}

const fn twice_integrated(variance: f64) -> Noise {
    Noise { memory: 1.0, ..white_and_walk(variance) }
}

/// Neighbours are about as far apart as a few dozen values can tell. Without the integrated ones,
/// the bends of a smooth walk pass for a season.
pub(super) const LADDER: [Noise; 15] = [
    white_and_walk(0.0),
    white_and_walk(0.03),
    white_and_walk(0.15),
    white_and_walk(0.7),
    white_and_walk(4.0),
    integrated(0.0),
    autoregressive(0.35),
    autoregressive(0.65),
    integrated(0.35),
    integrated(0.6),
    integrated(0.85),
    integrated(0.98),
    twice_integrated(0.001),
    twice_integrated(0.03),
    twice_integrated(1.0),
];

/// The Kalman filter of a noise, for values at some places. It gives their standardised
/// innovations, which are white under that noise.
pub(super) struct Filter {
    pub noise: Noise,
    /// ln of the determinant of the noise's covariance at the places.
    pub ln_determinant: f64,
    gains: Vec<Gain>,
}

/// What the filter does at one place.
struct Gain {
    /// How far it is from the place before.
    steps: usize,
    /// The shares of the innovation that go to the level and to the slope, and one over its spread.
    level: f64,
    slope: f64,
    scale: f64,
}

impl Noise {
    /// `places` are ascending.
    pub fn filter(self, places: &[usize]) -> Filter {
        let Self { variance, memory, carry, white } = self;
        let steady = if memory < 1.0 { variance / (1.0 - memory * memory) } else { 0.0 };
        // The variances of the level and the slope, and their covariance.
        let (mut of_level, mut of_slope, mut shared) = (0.0, steady, 0.0);
        let (mut now, mut ln_determinant, mut product) = (0, 0.0, 1.0f64);
        let gain = |&place: &usize| {
            let steps = place + 1 - std::mem::replace(&mut now, place + 1);
            for _ in 0..steps {
                of_slope = memory * memory * of_slope + variance;
                of_level = carry * (carry * of_level + 2.0 * memory * shared) + of_slope;
                shared = carry * memory * shared + of_slope;
            }
            let spread = of_level + white;
            let (level, slope) = (of_level / spread, shared / spread);
            of_slope -= slope * shared;
            shared -= level * shared;
            of_level -= level * of_level;
            // One logarithm serves for as many spreads as a float can hold the product of.
            product *= spread;
            if !(1e-100..1e100).contains(&product) {
                ln_determinant += std::mem::replace(&mut product, 1.0).ln();
            }
            Gain { steps, level, slope, scale: spread.sqrt().recip() }
        };
        let gains = places.iter().map(gain).collect();
        Filter { noise: self, ln_determinant: ln_determinant + product.ln(), gains }
    }

    #[inline(always)]
    fn advance(self, level: &mut f64, slope: &mut f64) {
        *slope *= self.memory;
        *level = self.carry * *level + *slope;
    }
}

impl Gain {
    #[inline(always)]
    fn observe(&self, value: f64, level: &mut f64, slope: &mut f64) -> f64 {
        let innovation = value - *level;
        *level += self.level * innovation;
        *slope += self.slope * innovation;
        self.scale * innovation
    }
}

impl Filter {
    /// Whitens each column of `rows`, of which there is one for each place.
    pub fn whitened(&self, rows: &[f64]) -> Vec<f64> {
        let (mut rows, width) = (rows.to_vec(), rows.len() / self.gains.len());
        let (mut levels, mut slopes) = (vec![0.0; width], vec![0.0; width]);
        for (row, gain) in rows.chunks_exact_mut(width).zip(&self.gains) {
            for _ in 0..gain.steps {
                let both = levels.iter_mut().zip(&mut slopes);
                both.for_each(|(level, slope)| self.noise.advance(level, slope));
            }
            for ((cell, level), slope) in row.iter_mut().zip(&mut levels).zip(&mut slopes) {
                *cell = gain.observe(*cell, level, slope);
            }
        }
        rows
    }

    /// The same for one column, whose level and slope stay in registers.
    pub fn whitened_column(&self, values: &[f64]) -> Vec<f64> {
        let (mut level, mut slope, mut values) = (0.0, 0.0, values.to_vec());
        for (value, gain) in values.iter_mut().zip(&self.gains) {
            (0..gain.steps).for_each(|_| self.noise.advance(&mut level, &mut slope));
            *value = gain.observe(*value, &mut level, &mut slope);
        }
        values
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The covariance of two values, summed over the shocks that reach both.
    fn covariance(noise: Noise, a: usize, b: usize) -> f64 {
        let response = |shock: i32, at: usize| -> f64 {
            let through = |t: i32| noise.memory.powi(t - shock) * noise.carry.powi(at as i32 - t);
            (shock.max(0)..=at as i32).map(through).sum()
        };
        let earliest = if noise.memory < 1.0 { -2000 } else { 0 };
        let shared: f64 = (earliest..20).map(|shock| response(shock, a) * response(shock, b)).sum();
        noise.variance * shared + if a == b { noise.white } else { 0.0 }
    }

    #[test]
    fn the_filter_whitens_each_noise_across_gaps() {
        const N: usize = 6;
        let places = [0, 1, 4, 5, 6, 11];
        for noise in LADDER {
            let identity: Vec<f64> = (0..N * N).map(|i| f64::from(i / N == i % N)).collect();
            let own = noise.filter(&places);
            let (filter, ln_determinant) = (own.whitened(&identity), own.ln_determinant);
            let table: Vec<f64> =
                (0..N * N).map(|k| covariance(noise, places[k / N], places[k % N])).collect();
            for (i, j) in (0..N * N).map(|k| (k / N, k % N)) {
                let term = |k: usize| filter[i * N + k / N] * table[k] * filter[j * N + k % N];
                let whitened: f64 = (0..N * N).map(term).sum();
                assert!((whitened - f64::from(i == j)).abs() < 1e-8, "{noise:?}");
            }
            let diagonal: f64 = (0..N).map(|i| filter[i * N + i].ln()).sum();
            assert!((ln_determinant + 2.0 * diagonal).abs() < 1e-9, "{noise:?}");
        }
    }
}
