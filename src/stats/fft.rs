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

/// A thread keeps only one plan for more complex values than this, though each is slow to make.
const LONG: usize = 1 << 20;

/// It keeps no buffer for a transform of more complex values than this.
const MOST_BUFFERED: usize = 1 << 17;

struct Plan {
    forward: Arc<dyn Fft<f32>>,
    /// (1 − i·exp(−2πik / size)) / 2, for each k up to the Nyquist frequency.
    twiddles: Vec<Complex32>,
}

#[derive(Default)]
struct Workshop {
    /// Sorted by size. [`quick_size`] allows only four sizes an octave, so there are few.
    plans: Vec<Plan>,
    buffer: Vec<Complex32>,
}

thread_local! {
    static WORKSHOP: RefCell<Workshop> = RefCell::default();
}

impl Plan {
    fn new(half: usize) -> Self {
        let twiddle = |k: usize| {
            let (sin, cos) = (PI * k as f64 / half as f64).sin_cos();
            Complex32::new((0.5 - 0.5 * sin) as f32, (-0.5 * cos) as f32)
        };
        let mut twiddles = Vec::with_capacity(half + 1);
        twiddles.extend((0..=half / 2).map(twiddle));
        (half / 2 + 1..=half).for_each(|k| twiddles.push(twiddles[half - k].conj()));
        // A planner keeps all that it has made.
        Self { forward: FftPlanner::new().plan_fft_forward(half), twiddles }
    }

    fn half(&self) -> usize {
        self.twiddles.len() - 1
    }
}

/// Frees this thread's plan for a long series.
pub(crate) fn forget_long_plan() {
    WORKSHOP.with_borrow_mut(|shop| shop.plans.retain(|plan| plan.half() <= LONG));
}

/// Calls `work` with the plan for `half` complex values, and a buffer.
fn with_plan<T>(half: usize, work: impl FnOnce(&Plan, &mut Vec<Complex32>) -> T) -> T {
    WORKSHOP.with_borrow_mut(|Workshop { plans, buffer }| {
        if half > LONG {
            plans.retain(|plan| plan.half() <= LONG || plan.half() == half);
        }
        let at = plans.binary_search_by_key(&half, Plan::half).unwrap_or_else(|at| {
            plans.insert(at, Plan::new(half));
            at
        });
        let mut own = Vec::new();
        work(&plans[at], if half > MOST_BUFFERED { &mut own } else { buffer })
    })
}

/// The least size from `n` up that is 8, 9, 10 or 12 times a power of two, and a multiple of 4.
pub(crate) fn quick_size(n: usize) -> usize {
    let octave = n.max(64).next_power_of_two();
    [9, 10, 12].into_iter().map(|k| octave / 16 * k).find(|&size| size >= n).unwrap_or(octave)
}

/// The DFT of a series of even length, up to the Nyquist frequency.
pub(crate) fn forward(values: &[f32]) -> Vec<Complex32> {
    with_plan(values.len() / 2, |plan, buffer| {
        unpacked(transform(plan, values, buffer), &plan.twiddles)
    })
}

/// |DFT|² / `count` + `floor`, after padding to an even `size`.
pub(crate) fn power_spectrum(values: &[f32], size: usize, count: usize, floor: f32) -> Vec<f32> {
    with_plan(size / 2, |plan, buffer| {
        unpacked_power(transform(plan, values, buffer), &plan.twiddles, 1.0 / count as f32, floor)
    })
}

/// The real series of even length with this spectrum, not divided by its length.
pub(crate) fn inverse(mut spectrum: Vec<Complex32>) -> Vec<f32> {
    let half = spectrum.len() - 1;
    (spectrum[0].im, spectrum[half].im) = (0.0, 0.0);
    with_plan(half, |plan, buffer| {
        let packed = room(buffer, half);
        pack(&spectrum, &plan.twiddles, packed);
        // The conjugate's forward transform is the conjugate of the inverse, so one plan serves.
        let scratch = room(&mut spectrum, plan.forward.get_inplace_scratch_len());
        plan.forward.process_with_scratch(packed, scratch);
        drop(spectrum);
        filled(half, packed.iter().map(|z| [z.re, -z.im])).into_flattened()
    })
}

/// The first `len` of a buffer, which grows to that if need be.
fn room(buffer: &mut Vec<Complex32>, len: usize) -> &mut [Complex32] {
    if buffer.len() < len {
        *buffer = Vec::new();
        buffer.resize(len, Complex32::ZERO);
    }
    &mut buffer[..len]
}

/// The DFT of the values taken in pairs, and then its first term again.
fn transform<'a>(plan: &Plan, values: &[f32], buffer: &'a mut Vec<Complex32>) -> &'a [Complex32] {
    let ((pairs, odd), half) = (values.as_chunks::<2>(), plan.half());
    let scratch_len = plan.forward.get_inplace_scratch_len();
    let (scratch, packed) = room(buffer, scratch_len + half + 1).split_at_mut(scratch_len);
    packed.iter_mut().zip(pairs).for_each(|(z, &[re, im])| *z = Complex32::new(re, im));
    packed[pairs.len()..].fill(Complex32::ZERO);
    packed[pairs.len()].re = odd.first().copied().unwrap_or(0.0);
    plan.forward.process_with_scratch(&mut packed[..half], scratch);
    packed[half] = packed[0];
    packed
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
        *out = (z + z).conj();
    }
}

#[cfg(test)]
mod tests {
    use realfft::RealFftPlanner;

    use super::*;
    use crate::series::testing::singles;

    #[test]
    fn transforms_are_those_of_realfft() {
        for (len, size) in
            [(8, 8), (9, 18), (33, 72), (128, 128), (100, 200), (1023, 2304), (5, 64)]
        {
            let values = singles(1, len);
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

    #[test]
    fn a_thread_keeps_one_long_plan_and_no_long_buffer() {
        let kept = || -> Vec<usize> {
            WORKSHOP.with_borrow(|shop| {
                assert!(shop.buffer.len() < MOST_BUFFERED);
                shop.plans.iter().map(Plan::half).filter(|&half| half == 8 || half > LONG).collect()
            })
        };
        for half in [8, LONG / 4 * 5, LONG / 8 * 9] {
            let power = power_spectrum(&[0.0, 2.0], 2 * half, 1, 0.0);
            assert!(power.iter().all(|power| (power - 4.0).abs() < 1e-3));
        }
        assert_eq!(kept(), [8, LONG / 8 * 9]);
        let mut pulse = vec![0.0; 4 * MOST_BUFFERED];
        pulse[3] = 1.0 / pulse.len() as f32;
        let back = inverse(forward(&pulse));
        assert!(back.iter().enumerate().all(|(i, y)| (y - f32::from(i == 3)).abs() < 1e-4));
        forget_long_plan();
        assert_eq!(kept(), [8]);
    }
}
