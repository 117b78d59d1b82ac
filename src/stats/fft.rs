//! Real FFTs, with plans and scratch that each thread keeps.
//!
//! A real series is transformed as a complex one of half the length. `realfft` does the same, and
//! is the oracle in the tests, but its step between the two spectra takes as long as the transform.

use std::cell::RefCell;
use std::f64::consts::PI;
use std::sync::Arc;

use multiversion::multiversion;
use rustfft::num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use super::vector::filled;

struct Plan {
    forward: Arc<dyn Fft<f32>>,
    inverse: Arc<dyn Fft<f32>>,
    /// (1 − i·exp(−2πik / size)) / 2, for each k up to the Nyquist frequency.
    twiddles: Vec<Complex32>,
    scratch_len: usize,
}

struct Workshop {
    planner: FftPlanner<f32>,
    /// Sorted by size. [`quick_size`] allows only four sizes an octave, so there are few.
    plans: Vec<Plan>,
    buffer: Vec<Complex32>,
}

thread_local! {
    static WORKSHOP: RefCell<Workshop> =
        RefCell::new(Workshop { planner: FftPlanner::new(), plans: Vec::new(), buffer: Vec::new() });
}

impl Plan {
    fn new(planner: &mut FftPlanner<f32>, half: usize) -> Self {
        let twiddle = |k: usize| {
            let (sin, cos) = (PI * k as f64 / half as f64).sin_cos();
            Complex32::new((0.5 - 0.5 * sin) as f32, (-0.5 * cos) as f32)
        };
        let (forward, inverse) = (planner.plan_fft_forward(half), planner.plan_fft_inverse(half));
        let scratch_len = forward.get_inplace_scratch_len().max(inverse.get_inplace_scratch_len());
        Self { forward, inverse, twiddles: (0..=half).map(twiddle).collect(), scratch_len }
    }
}

/// Calls `work` with the plan for `half` complex values, room for them and one more, and scratch.
fn with_plan<T>(
    half: usize,
    work: impl FnOnce(&Plan, &mut [Complex32], &mut [Complex32]) -> T,
) -> T {
    WORKSHOP.with_borrow_mut(|Workshop { planner, plans, buffer }| {
        let found = plans.binary_search_by_key(&(half + 1), |plan| plan.twiddles.len());
        let at = found.unwrap_or_else(|at| {
            let plan = Plan::new(planner, half);
            buffer.resize(buffer.len().max(half + 1 + plan.scratch_len), Complex32::ZERO);
            plans.insert(at, plan);
            at
        });
        let (scratch, packed) = buffer.split_at_mut(plans[at].scratch_len);
        work(&plans[at], &mut packed[..=half], scratch)
    })
}

/// The least size from `n` up that is 8, 9, 10 or 12 times a power of two, and a multiple of 4.
pub(crate) fn quick_size(n: usize) -> usize {
    let octave = n.max(64).next_power_of_two();
    [9, 10, 12].into_iter().map(|k| octave / 16 * k).find(|&size| size >= n).unwrap_or(octave)
}

/// The DFT of a series of even length, up to the Nyquist frequency.
pub(crate) fn forward(values: &[f32]) -> Vec<Complex32> {
    with_plan(values.len() / 2, |plan, packed, scratch| {
        transform(plan, values, packed, scratch);
        unpacked(packed, &plan.twiddles)
    })
}

/// |DFT|² / `count` + `floor`, after padding to an even `size`.
pub(crate) fn power_spectrum(values: &[f32], size: usize, count: usize, floor: f32) -> Vec<f32> {
    with_plan(size / 2, |plan, packed, scratch| {
        transform(plan, values, packed, scratch);
        unpacked_power(packed, &plan.twiddles, 1.0 / count as f32, floor)
    })
}

/// The real series of even length with this spectrum, not divided by its length.
pub(crate) fn inverse(mut spectrum: Vec<Complex32>) -> Vec<f32> {
    let half = spectrum.len() - 1;
    (spectrum[0].im, spectrum[half].im) = (0.0, 0.0);
    with_plan(half, |plan, packed, scratch| {
        let packed = &mut packed[..half];
        pack(&spectrum, &plan.twiddles, packed);
        plan.inverse.process_with_scratch(packed, scratch);
        filled(half, packed.iter().map(|z| [z.re, z.im])).into_flattened()
    })
}

/// Leaves in `packed` the DFT of the values taken in pairs, and then its first term again.
fn transform(plan: &Plan, values: &[f32], packed: &mut [Complex32], scratch: &mut [Complex32]) {
    let ((pairs, odd), half) = (values.as_chunks::<2>(), packed.len() - 1);
    packed.iter_mut().zip(pairs).for_each(|(z, &[re, im])| *z = Complex32::new(re, im));
    packed[pairs.len()..].fill(Complex32::ZERO);
    packed[pairs.len()].re = odd.first().copied().unwrap_or(0.0);
    plan.forward.process_with_scratch(&mut packed[..half], scratch);
    packed[half] = packed[0];
}

/// Each term of the one spectrum, from a term of the other and its mirror image.
#[inline(always)]
fn butterflies(
    terms: &[Complex32],
    twiddles: impl Iterator<Item = Complex32>,
) -> impl Iterator<Item = Complex32> {
    let pairs = terms.iter().zip(terms.iter().rev());
    pairs.zip(twiddles).map(|((z, mirror), twiddle)| mirror.conj() + twiddle * (z - mirror.conj()))
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn unpacked(packed: &[Complex32], twiddles: &[Complex32]) -> Vec<Complex32> {
    filled(packed.len(), butterflies(packed, twiddles.iter().copied()))
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn unpacked_power(
    packed: &[Complex32],
    twiddles: &[Complex32],
    scale: f32,
    floor: f32,
) -> Vec<f32> {
    let spectrum = butterflies(packed, twiddles.iter().copied());
    filled(packed.len(), spectrum.map(|z| z.norm_sqr() * scale + floor))
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn pack(spectrum: &[Complex32], twiddles: &[Complex32], packed: &mut [Complex32]) {
    let terms = butterflies(spectrum, twiddles.iter().map(Complex32::conj));
    for (out, z) in packed.iter_mut().zip(terms) {
        *out = z + z;
    }
}

#[cfg(test)]
mod tests {
    use realfft::RealFftPlanner;

    use super::*;
    use crate::series::testing::noise;

    #[test]
    fn transforms_are_those_of_realfft() {
        for (len, size) in [(8, 8), (33, 72), (128, 128), (100, 200), (1023, 2304), (5, 64)] {
            let values: Vec<f32> = noise(1, len).into_iter().map(|value| value as f32).collect();
            let mut padded = values.clone();
            padded.resize(size, 0.0);
            let plan = RealFftPlanner::new().plan_fft_forward(size);
            let mut plain = plan.make_output_vec();
            plan.process(&mut padded.clone(), &mut plain).unwrap();

            let (own, power) = (forward(&padded), power_spectrum(&values, size, len, 0.5));
            assert_eq!([own.len(), power.len()], [plain.len(); 2]);
            for ((own, power), plain) in own.iter().zip(power).zip(&plain) {
                assert!((own - plain).norm() < 1e-4, "{own} for {plain}");
                assert!((power - plain.norm_sqr() / len as f32 - 0.5).abs() < 1e-4);
            }
            let back = inverse(plain);
            assert_eq!(back.len(), size);
            assert!(back.iter().zip(padded).all(|(own, y)| (own / size as f32 - y).abs() < 1e-5));
        }
    }
}
