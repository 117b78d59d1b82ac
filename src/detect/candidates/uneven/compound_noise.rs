//! Compound noise for a last check of a cycle: two time scales at once, or a very smooth one.
//!
//! Where one red part fits badly, harmonics take up the misfit and look significant. These
//! models are too slow to fit at every step, so they only get to dispute a cycle that has passed.

use super::noise::{FORGOTTEN, LineSums, RedNoise, climb, likelier};

/// States in all the parts of a model together.
const STATES: usize = 4;

/// Log-likelihood that a second part must gain, for its parameters.
const SECOND_PART_COST: f64 = 1.0;

type Matrix = [[f64; STATES]; STATES];

/// The log-likelihood of `values` in the best compound noise that grows out of `base`.
///
/// A second part is first tried with about this `memory` and `variance`.
pub(super) fn likelihood_beside(
    times: &[f64],
    values: &[f64],
    base: RedNoise,
    (memory, variance): (f64, f64),
) -> f64 {
    /// Of the climbs, in logarithms: coarse for a second part, whose steps are dear, and finer for one.
    const STRIDES: [&[f64]; 2] = [&[0.8], &[0.7, 0.25]];
    let paired = |extra: RedNoise| likelihood(times, values, &[base, extra]) - SECOND_PART_COST;
    let [rough, smooth] = [1, 2].map(|order| {
        let extra = RedNoise { order, ln_memory: memory.ln(), ln_variance: variance.ln() };
        (extra, paired(extra))
    });
    let mut best = climb(likelier(rough, smooth), STRIDES[0], paired).1;
    if base.order > 1 {
        let alone = |part: RedNoise| likelihood(times, values, &[part]);
        let smoother = RedNoise { order: STATES, ln_memory: base.ln_memory - 1.0, ..base };
        best = best.max(climb((smoother, alone(smoother)), STRIDES[1], alone).1);
    }
    best
}

/// As `NoiseModel::likelihood`, by a dense Kalman filter. A part is a chain of equal lags.
fn likelihood(times: &[f64], values: &[f64], parts: &[RedNoise]) -> f64 {
    let mut stationary = Matrix::default();
    let mut observed = [0.0; STATES];
    let mut first = 0;
    for part in parts {
        let last = part.order - 1;
        for (i, j) in (0..=last).flat_map(|i| (0..=last).map(move |j| (i, j))) {
            stationary[first + i][first + j] = part.ln_variance.exp()
                * chain_covariance(last - i, last - j)
                / chain_covariance(last, last);
        }
        observed[first] = 1.0;
        first += part.order;
    }
    let rates: Vec<f64> = parts.iter().map(|part| (-part.ln_memory).exp()).collect();
    let mut excess = Matrix::default();
    let mut states = [[0.0; STATES]; 3];
    let mut sums = LineSums::default();
    let (mut previous, mut ln_determinant) = (times[0], 0.0);
    for (&time, &value) in times.iter().zip(values) {
        let transition = transition(parts, &rates, time - std::mem::replace(&mut previous, time));
        let half: Matrix = std::array::from_fn(|i| apply(&excess, &transition[i]));
        excess = std::array::from_fn(|i| apply(&transition, &half[i]));
        let (fixed, moving) = (apply(&stationary, &observed), apply(&excess, &observed));
        let with_value: [f64; STATES] = std::array::from_fn(|i| fixed[i] + moving[i]);
        let variance = dot(&with_value, &observed).max(0.0) + 1.0;
        let gain = with_value.map(|covariance| covariance / variance);
        excess = std::array::from_fn(|i| {
            std::array::from_fn(|j| excess[i][j] - gain[i] * with_value[j])
        });
        ln_determinant += variance.ln();
        let mut innovations = [1.0, time - 0.5, value];
        for (innovation, state) in innovations.iter_mut().zip(&mut states) {
            let predicted = apply(&transition, state);
            *innovation -= dot(&predicted, &observed);
            *state = std::array::from_fn(|i| predicted[i] + gain[i] * *innovation);
        }
        let scale = variance.sqrt().recip();
        sums.add(innovations.map(|innovation| innovation * scale));
    }
    sums.likelihood(times.len()) - 0.5 * ln_determinant
}

/// The covariance of white noise after `a` + 1 and `b` + 1 equal lags, but for a constant.
fn chain_covariance(a: usize, b: usize) -> f64 {
    let binomial: f64 = (1..=a).map(|k| (b + k) as f64 / k as f64).product();
    binomial / f64::from(1 << (a + b))
}

fn transition(parts: &[RedNoise], rates: &[f64], gap: f64) -> Matrix {
    let mut transition = Matrix::default();
    let mut first = 0;
    for (part, rate) in parts.iter().zip(rates) {
        let lags = gap * rate;
        let mut term = if lags < FORGOTTEN { (-lags).exp() } else { 0.0 };
        for ahead in 0..part.order {
            (first..first + part.order - ahead).for_each(|i| transition[i][i + ahead] = term);
            term *= lags * ((ahead + 1) as f64).recip();
        }
        first += part.order;
    }
    transition
}

fn dot(a: &[f64; STATES], b: &[f64; STATES]) -> f64 {
    (a[0] * b[0] + a[1] * b[1]) + (a[2] * b[2] + a[3] * b[3])
}

fn apply(matrix: &Matrix, vector: &[f64; STATES]) -> [f64; STATES] {
    std::array::from_fn(|i| dot(&matrix[i], vector))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::detect::candidates::uneven::least_squares::Fitter;
    use crate::detect::candidates::uneven::noise::{Noise, RED_NOISE_COST};

    #[test]
    fn the_dense_filter_agrees_with_the_fast_one() {
        let times = [0.0, 0.01, 0.01, 0.2, 0.23, 0.7, 0.75, 1.0];
        let values = [1.0, -2.0, 0.5, 3.0, 2.5, -1.0, 0.3, 0.0];
        for order in [1, 2] {
            let whole = RedNoise { order, ln_memory: -1.0, ln_variance: 6f64.ln() };
            let half = RedNoise { ln_variance: 3f64.ln(), ..whole };
            let noise = Noise::new(&times, whole);
            let fitter = Fitter::new(&times, &values, &noise);
            let fast = fitter.likelihood(&fitter.fit(0.0, 0), 0);
            let dense = likelihood(&times, &values, &[half, half]);
            assert!((fast + RED_NOISE_COST - dense).abs() < 1e-9, "{fast} against {dense}");
        }
    }
}
