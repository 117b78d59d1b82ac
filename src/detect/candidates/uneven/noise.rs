//! The null hypothesis at uneven times: white noise plus red noise, which never oscillates.
//!
//! The red part is rough (a damped random walk) or smooth (its critically damped second-order
//! kin). Both are Markov, so a Kalman filter whitens them exactly in O(n), whatever the gaps.

use crate::stats::quantile;

/// Log-likelihood that red noise must gain over white noise, for its parameters.
pub(super) const RED_NOISE_COST: f64 = 1.0;

/// Below this share of the sum of squares, what is left is rounding.
pub(super) const NOISE_FLOOR: f64 = 1e-11;

/// Above this many points, the search starts from fits to parts of the series.
const GRID_POINTS: usize = 600;
/// After this many memories, what is left of a state is below rounding.
pub(super) const FORGOTTEN: f64 = 40.0;

/// The red part. Its memory is in spans, and its variance in units of the white noise's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct RedNoise {
    /// 1 is rough; each higher order is once more differentiable.
    pub order: usize,
    pub ln_memory: f64,
    pub ln_variance: f64,
}

impl RedNoise {
    /// Hands each row's step of the filter to `visit`, and gives the model's cost.
    fn filter(self, times: &[f64], mut visit: impl FnMut(usize, Step)) -> f64 {
        /// The product moves into its logarithm before it can overflow.
        const LARGE: f64 = 1e200;
        let (rate, variance) = ((-self.ln_memory).exp(), self.ln_variance.exp());
        // How far the state's covariance [xx, xv, vv] is from its stationary value.
        let mut excess = [0.0; 3];
        let (mut previous, mut ln_determinant, mut product) = (times[0], 0.0, 1.0);
        for (row, &time) in times.iter().enumerate() {
            let gap = (time - std::mem::replace(&mut previous, time)) * rate;
            let decay = if gap < FORGOTTEN { (-gap).exp() } else { 0.0 };
            let carried =
                if self.order > 1 { [decay * (1.0 + gap), decay * gap] } else { [decay, 0.0] };
            let [a, b, c, d] = transition(carried);
            let [xx, xv, vv] = excess;
            let [xx, xv, vv] = [
                a * a * xx + 2.0 * a * b * xv + b * b * vv,
                a * c * xx + (a * d + b * c) * xv + b * d * vv,
                c * c * xx + 2.0 * c * d * xv + d * d * vv,
            ];
            let predicted = (xx + variance).max(0.0);
            let precision = 1.0 / (predicted + 1.0);
            let gain = [predicted * precision, xv * precision];
            excess = [gain[0] - variance, gain[1], vv - gain[1] * xv];
            product *= predicted + 1.0;
            if product > LARGE {
                ln_determinant += std::mem::replace(&mut product, 1.0).ln();
            }
            visit(row, Step { carried, gain, scale: precision.sqrt() });
        }
        0.5 * (ln_determinant + product.ln()) + RED_NOISE_COST
    }

    /// As `NoiseModel::likelihood`, in one pass that stores nothing.
    fn likelihood(self, times: &[f64], values: &[f64]) -> f64 {
        let (mut states, mut sums) = ([[0.0; 2]; 3], LineSums::default());
        let cost = self.filter(times, |row, step| {
            let [level, slope, value] = &mut states;
            sums.add([
                step.whiten(1.0, level),
                step.whiten(times[row] - 0.5, slope),
                step.whiten(values[row], value),
            ]);
        });
        sums.likelihood(times.len()) - cost
    }
}

/// The inner products of a whitened level, slope and values: all that the fit of a line needs.
#[derive(Default)]
pub(super) struct LineSums([f64; 6]);

impl LineSums {
    #[inline(always)]
    pub fn add(&mut self, [level, slope, value]: [f64; 3]) {
        let products = [
            level * level,
            level * slope,
            slope * slope,
            level * value,
            slope * value,
            value * value,
        ];
        self.0.iter_mut().zip(products).for_each(|(sum, product)| *sum += product);
    }

    /// As `Fitter::likelihood` for a line through so many points, before the noise model's cost.
    pub fn likelihood(&self, points: usize) -> f64 {
        let [level, both, slope, on_level, on_slope, total] = self.0;
        let (slope, on_slope) = (slope - both * both / level, on_slope - both * on_level / level);
        let residual = total - on_level * on_level / level - on_slope * on_slope / slope;
        -0.5 * ((points as f64 - 2.0) * residual.max(NOISE_FLOOR * total).ln()
            + (level * slope).ln())
    }
}

/// The transition of position and velocity, from its first row. In rough noise the velocity
/// starts at zero and stays there.
#[inline(always)]
fn transition([a, b]: [f64; 2]) -> [f64; 4] {
    [a, b, -b, a - 2.0 * b]
}

/// One step of the filter.
pub(super) struct Step {
    /// The first row of the transition.
    carried: [f64; 2],
    gain: [f64; 2],
    /// One over the innovation's standard deviation.
    scale: f64,
}

impl Step {
    /// Turns `value` into its standardised innovation, and moves `state` on.
    #[inline(always)]
    pub fn whiten(&self, value: f64, state: &mut [f64; 2]) -> f64 {
        let [a, b, c, d] = transition(self.carried);
        let predicted = [a * state[0] + b * state[1], c * state[0] + d * state[1]];
        let innovation = value - predicted[0];
        *state =
            [predicted[0] + self.gain[0] * innovation, predicted[1] + self.gain[1] * innovation];
        innovation * self.scale
    }
}

/// A noise model: white noise, and perhaps a red part.
#[derive(Clone, Copy, Default)]
pub(super) struct NoiseModel {
    pub red: Option<RedNoise>,
}

impl NoiseModel {
    /// The likeliest model for `values` about a line.
    pub fn fit(times: &[f64], values: &[f64]) -> Self {
        let (red, likelihood) = search(times, values);
        Self { red: (likelihood > Self::default().likelihood(times, values)).then_some(red) }
    }

    /// The log-likelihood of `values` about a line, but for a constant.
    pub fn likelihood(self, times: &[f64], values: &[f64]) -> f64 {
        if let Some(red) = self.red {
            return red.likelihood(times, values);
        }
        let mut sums = LineSums::default();
        times.iter().zip(values).for_each(|(time, &value)| sums.add([1.0, time - 0.5, value]));
        sums.likelihood(times.len())
    }

    /// As [`Noise::whiten`] on each of `columns`, in one pass that stores no filter.
    pub fn whiten<const N: usize>(self, times: &[f64], mut columns: [&mut [f64]; N]) {
        let (Some(red), mut states) = (self.red, [[0.0; 2]; N]) else { return };
        red.filter(times, |row, step| {
            for (column, state) in columns.iter_mut().zip(&mut states) {
                column[row] = step.whiten(column[row], state);
            }
        });
    }

    pub fn is_white(self) -> bool {
        self.red.is_none()
    }

    pub fn at(self, times: &[f64]) -> Noise {
        self.red.map_or_else(Noise::default, |red| Noise::new(times, red))
    }
}

/// A model as the filter that whitens it at given times. It is large, so only one is held at a time.
#[derive(Default)]
pub(super) struct Noise {
    pub model: NoiseModel,
    /// Empty for white noise.
    pub steps: Vec<Step>,
    /// What the model takes off a log-likelihood: half its log-determinant, and its parameters.
    pub cost: f64,
}

impl Noise {
    /// The filter for a part of order 1 or 2.
    pub fn new(times: &[f64], red: RedNoise) -> Self {
        let mut steps = Vec::with_capacity(times.len());
        let cost = red.filter(times, |_, step| steps.push(step));
        Self { model: NoiseModel { red: Some(red) }, steps, cost }
    }

    /// Turns `values` into their standardised innovations.
    pub fn whiten(&self, values: &mut [f64]) {
        let mut state = [0.0; 2];
        for (step, value) in self.steps.iter().zip(values) {
            *value = step.whiten(*value, &mut state);
        }
    }

    /// C⁻¹·`values`, for the model's covariance C. Its Fourier sums score a sinusoid in this noise.
    pub fn weighted(&self, values: &[f64]) -> Vec<f64> {
        let mut weighted = values.to_vec();
        self.whiten(&mut weighted);
        // The same filter transposed, and so run backwards.
        let mut adjoint = [0.0; 2];
        for (step, value) in self.steps.iter().zip(&mut weighted).rev() {
            *value = *value * step.scale + step.gain[0] * adjoint[0] + step.gain[1] * adjoint[1];
            let [a, b, c, d] = transition(step.carried);
            let [x, v] = [adjoint[0] - *value, adjoint[1]];
            adjoint = [a * x + c * v, b * x + d * v];
        }
        weighted
    }
}

/// A red part and its log-likelihood.
type Scored = (RedNoise, f64);

pub(super) fn likelier(a: Scored, b: Scored) -> Scored {
    if b.1 > a.1 || a.1.is_nan() { b } else { a }
}

/// Climbs from `best` by a pattern search, with each of the `strides` in turn.
pub(super) fn climb(
    mut best: Scored,
    strides: &[f64],
    likelihood: impl Fn(RedNoise) -> f64,
) -> Scored {
    /// From white noise to a walk.
    const LN_MEMORY: (f64, f64) = (-25.0, 1.0);
    /// From no red noise to no white noise.
    const LN_VARIANCE: (f64, f64) = (-12.0, 22.0);
    /// A smaller gain in log-likelihood hardly moves a p-value.
    const LEAST_GAIN: f64 = 0.05;
    /// Bounds the cost of a walk in one direction.
    const MOST_STEPS: usize = 6;
    // A walk's likelihood has a ridge along which memory and variance grow together.
    let ridge = (2 * best.0.order - 1) as f64;
    let mut walk = |memory: f64, variance: f64| {
        let before = best.1;
        for _ in 0..MOST_STEPS {
            let next = RedNoise {
                ln_memory: (best.0.ln_memory + memory).clamp(LN_MEMORY.0, LN_MEMORY.1),
                ln_variance: (best.0.ln_variance + variance).clamp(LN_VARIANCE.0, LN_VARIANCE.1),
                ..best.0
            };
            let so_far = best.1;
            best = likelier(best, (next, likelihood(next)));
            if best.1 < so_far + LEAST_GAIN {
                break;
            }
        }
        best.1 > before
    };
    for stride in strides {
        for (memory, variance) in [(0.0, 1.5), (1.0, 0.0), (1.0, ridge), (0.0, 1.5)] {
            if !walk(stride * memory, stride * variance) {
                walk(-stride * memory, -stride * variance);
            }
        }
    }
    best
}

/// The likeliest red part: a coarse start, then a climb.
fn search(times: &[f64], values: &[f64]) -> Scored {
    /// The grid of memories starts at this quantile of the gaps; a shorter memory looks white.
    const SHORT: f64 = 0.2;
    /// Red noise that is weaker than the white, stronger, and dominant.
    const LN_VARIANCES: [f64; 3] = [-1.5, 1.5, 5.0];
    /// Of the climb: from the grid, from fits to parts, and from fits to parts of many points.
    const STRIDES: [&[f64]; 3] = [&[1.0, 0.35], &[0.7, 0.2], &[0.3]];
    /// In spans. Keeps the logarithms finite where times coincide.
    const SHORTEST: f64 = 1e-7;
    let likelihood = |red: RedNoise| red.likelihood(times, values);
    let scored = |red: RedNoise| (red, likelihood(red));
    let n = times.len();
    if n > GRID_POINTS {
        // Every eighth point shows slow red noise, and a run of neighbours shows fast.
        let thinned = |all: &[f64]| all.iter().copied().step_by(8).collect::<Vec<_>>();
        let run = n / 2..n / 2 + n / 8;
        let slow = search(&thinned(times), &thinned(values)).0;
        let fast = search(&times[run.clone()], &values[run]).0;
        let strides = STRIDES[if n > 50 * GRID_POINTS { 2 } else { 1 }];
        return climb(likelier(scored(slow), scored(fast)), strides, likelihood);
    }
    let span = (times[n - 1] - times[0]).max(SHORTEST);
    let mut gaps: Vec<f64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let short_gap = quantile(&mut gaps, SHORT).max(SHORTEST * span);
    let best_of_order = |order: usize| {
        let memories =
            (0..5).map(|i| short_gap.ln() + (span / short_gap).ln() * f64::from(i) / 4.5);
        let grid = memories.flat_map(|ln_memory| {
            LN_VARIANCES.map(|ln_variance| RedNoise { order, ln_memory, ln_variance })
        });
        let start = grid.map(scored).reduce(likelier).expect("the grid is not empty");
        climb(start, STRIDES[0], likelihood)
    };
    likelier(best_of_order(1), best_of_order(2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weighting_inverts_the_covariance_written_out() {
        let times = [0.0, 0.01, 0.01, 0.2, 0.23, 0.7, 1.0];
        let values = [1.0, -2.0, 0.5, 3.0, 2.5, -1.0, 0.0];
        for order in [1, 2] {
            let red = RedNoise { order, ln_memory: 0.3f64.ln(), ln_variance: 5f64.ln() };
            let weighted = Noise::new(&times, red).weighted(&values);
            for i in 0..times.len() {
                let covariance = |j: usize| {
                    let lag = f64::abs(times[i] - times[j]) / 0.3;
                    5.0 * (-lag).exp() * if order == 2 { 1.0 + lag } else { 1.0 }
                        + f64::from(i == j)
                };
                let restored: f64 = (0..times.len()).map(|j| covariance(j) * weighted[j]).sum();
                assert!((restored - values[i]).abs() < 1e-9, "{restored} for {}", values[i]);
            }
        }
    }

    #[test]
    fn one_pass_whitens_as_the_stored_filter_does() {
        let times = [0.0, 0.01, 0.2, 0.23, 0.7, 1.0];
        let columns = [[1.0, -2.0, 3.0, 2.5, -1.0, 0.3], [0.0, 1.0, 1.0, 4.0, 2.0, -3.0]];
        let red = |order| Some(RedNoise { order, ln_memory: -1.0, ln_variance: 1.5 });
        for model in [None, red(1), red(2)].map(|red| NoiseModel { red }) {
            let (mut stored, [mut a, mut b]) = (columns, columns);
            stored.iter_mut().for_each(|column| model.at(&times).whiten(column));
            model.whiten(&times, [&mut a, &mut b]);
            assert_eq!([a, b], stored);
        }
    }
}
