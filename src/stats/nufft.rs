//! Fourier sums over uneven times, a block of frequencies at a time.
//!
//! Each point is spread over a few cells of an even grid by a Gaussian, which is divided out after
//! the FFT (Greengard and Lee, 2004). Shifting the points' phases moves the block along the
//! frequency axis, so memory depends on the number of points and not on the range searched.

use std::cell::RefCell;
use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use rustfft::num_complex::{Complex32, Complex64};
use rustfft::{Fft, FftPlanner};

/// Cells that a point is spread over. Sums are then good to about 0.3%, enough to propose peaks.
const WIDTH: usize = 6;

/// The Gaussian's variance, in cells, that balances truncation and aliasing on a doubled grid.
const VARIANCE: f64 = WIDTH as f64 / (3.0 * PI);

thread_local! {
    static PLANNER: RefCell<FftPlanner<f32>> = RefCell::new(FftPlanner::new());
}

struct Point {
    first_cell: u32,
    /// A Gaussian off its centre is the centred one times the powers of one number, which this is.
    tilt: f32,
    /// The weight at the first cell, turned to the middle frequency of the next block.
    weight: Complex64,
    turn_per_block: Complex64,
}

/// Yields Σ wᵢ exp(−2πi·k·step·tᵢ) for k = first, first + 1, …
pub(crate) struct Sweep {
    points: Vec<Point>,
    fft: Arc<dyn Fft<f32>>,
    grid: Vec<Complex32>,
    scratch: Vec<Complex32>,
    gains: Vec<f32>,
    sums: Vec<Complex32>,
}

impl Sweep {
    /// Frequencies in a block: few enough to stay in cache, and enough to pay for the spreading.
    pub fn block_len(points: usize, frequencies: usize) -> usize {
        /// Enough to pay for the spreading, and few enough to bound the memory.
        const LIMITS: (usize, usize) = (1024, 1 << 20);
        (4 * points).clamp(LIMITS.0, LIMITS.1).min(frequencies.max(16)).next_power_of_two()
    }

    /// Starts a sweep over `(time, weight)` pairs.
    pub fn new(
        points: impl Iterator<Item = (f64, f64)>,
        step: f64,
        first: usize,
        block_len: usize,
    ) -> Self {
        let cells = 2 * block_len;
        let half = (block_len / 2) as f64;
        let turned = |turns: f64| {
            let (cos, sin) = cos_sin(turns);
            Complex64::new(cos, -sin)
        };
        let points = points.map(|(time, weight)| {
            let turns = (time * step).rem_euclid(1.0);
            let position = turns * cells as f64;
            let reach = WIDTH / 2 - 1;
            let offset = position.fract() + reach as f64;
            let share = (-offset * offset / (2.0 * VARIANCE)).exp();
            Point {
                first_cell: ((position as usize + cells - reach) & (cells - 1)) as u32,
                tilt: (offset / VARIANCE).exp() as f32,
                weight: weight * share * turned(turns * (first as f64 + half)),
                turn_per_block: turned(turns * block_len as f64),
            }
        });
        let gain = |k: usize| {
            let angle = TAU * (k as f64 - half) / cells as f64;
            ((VARIANCE * angle * angle / 2.0) as f32).exp() / (TAU * VARIANCE).sqrt() as f32
        };
        let fft = PLANNER.with_borrow_mut(|planner| planner.plan_fft_forward(cells));
        Self {
            points: points.collect(),
            grid: vec![Complex32::ZERO; cells + WIDTH],
            scratch: vec![Complex32::ZERO; fft.get_inplace_scratch_len()],
            gains: (0..block_len).map(gain).collect(),
            sums: vec![Complex32::ZERO; block_len],
            fft,
        }
    }

    /// The sums at the next block of frequencies.
    pub fn next_block(&mut self) -> &[Complex32] {
        self.grid.fill(Complex32::ZERO);
        let centred: [f32; WIDTH] =
            std::array::from_fn(|cell| ((cell * cell) as f64 / (-2.0 * VARIANCE)).exp() as f32);
        for point in &mut self.points {
            let weight = Complex32::new(point.weight.re as f32, point.weight.im as f32);
            let cells = &mut self.grid[point.first_cell as usize..][..WIDTH];
            for (power, (cell, share)) in (0..).zip(cells.iter_mut().zip(centred)) {
                *cell += weight * (share * point.tilt.powi(power));
            }
            point.weight *= point.turn_per_block;
        }
        let half = self.sums.len() / 2;
        let (grid, overhang) = self.grid.split_at_mut(4 * half);
        grid.iter_mut().zip(overhang).for_each(|(cell, wrapped)| *cell += *wrapped);
        self.fft.process_with_scratch(grid, &mut self.scratch);
        let halves = self.sums.chunks_mut(half).zip(self.gains.chunks(half));
        for ((sums, gains), cells) in halves.zip([&grid[3 * half..], &grid[..half]]) {
            for ((sum, gain), cell) in sums.iter_mut().zip(gains).zip(cells) {
                *sum = cell * gain;
            }
        }
        &self.sums
    }
}

/// Hands `visit` each block of `count` powers, with its first index, as a [`Sweep`] gives them.
pub(crate) fn periodogram(
    points: impl ExactSizeIterator<Item = (f64, f64)>,
    step: f64,
    (first, count): (usize, usize),
    mut visit: impl FnMut(usize, &mut [f32]),
) {
    let block_len = Sweep::block_len(points.len(), count);
    let mut sweep = Sweep::new(points, step, first, block_len);
    for start in (0..count).step_by(block_len) {
        let sums = sweep.next_block().iter().take(count - start);
        visit(first + start, &mut sums.map(Complex32::norm_sqr).collect::<Vec<_>>());
    }
}

/// The cosine and sine of an angle in turns, to 1e-12, without a branch so that loops vectorise.
#[inline(always)]
pub(crate) fn cos_sin(turns: f64) -> (f64, f64) {
    // Adding and removing this number rounds to a whole one.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    let quarter = (turns - ((turns + ROUNDER) - ROUNDER)) * (PI / 2.0);
    let square = quarter * quarter;
    let term = |rest: f64, factors: f64| 1.0 - square * (1.0 / factors) * rest;
    let series =
        |[a, b, c, d, e, f]: [f64; 6]| term(term(term(term(term(term(1.0, f), e), d), c), b), a);
    let cos = series([2.0, 12.0, 30.0, 56.0, 90.0, 132.0]);
    let sin = quarter * series([6.0, 20.0, 42.0, 72.0, 110.0, 156.0]);
    let doubled = |(cos, sin): (f64, f64)| (cos * cos - sin * sin, 2.0 * cos * sin);
    doubled(doubled((cos, sin)))
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn every_block_matches_the_plain_sums() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut points: Vec<(f64, f64)> =
            (0..50).map(|_| (rng.random_range(0.0..900.0), rng.random_range(-1.0..1.0))).collect();
        points.extend([(0.0, 1.0), (999.999, -1.0)]);
        for (step, first, block_len) in [(1e-3, 0, 16), (7e-3, 123_456, 256)] {
            let mut sweep = Sweep::new(points.iter().copied(), step, first, block_len);
            let sums: Vec<_> = (0..5).flat_map(|_| sweep.next_block().to_vec()).collect();
            for (k, sum) in sums.into_iter().enumerate() {
                let angle = -TAU * (first + k) as f64 * step;
                let plain: Complex64 =
                    points.iter().map(|&(t, w)| Complex64::from_polar(w, angle * t)).sum();
                let error = (plain - Complex64::new(sum.re.into(), sum.im.into())).norm();
                // A typical sum is about 4.
                assert!(error < 0.04, "frequency {k}: off by {error}");
            }
        }
    }

    #[test]
    fn cos_sin_matches_the_standard_library() {
        for turns in (-2000..2000).map(|i| f64::from(i) * 0.00125) {
            let (cos, sin) = cos_sin(turns);
            assert!((cos - (TAU * turns).cos()).abs() + (sin - (TAU * turns).sin()).abs() < 1e-11);
        }
    }
}
