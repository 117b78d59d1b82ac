//! Real FFTs, with plans and scratch that each thread keeps.

use std::cell::RefCell;
use std::sync::Arc;

use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::num_complex::Complex32;

type Plan = (Arc<dyn RealToComplex<f32>>, Arc<dyn ComplexToReal<f32>>);

#[derive(Default)]
struct Workshop {
    planner: RealFftPlanner<f32>,
    /// Sorted by size. [`quick_size`] allows only four sizes an octave, so there are few.
    plans: Vec<(usize, Plan)>,
    scratch: Vec<Complex32>,
}

thread_local! {
    static WORKSHOP: RefCell<Workshop> = RefCell::default();
}

fn with_plan(size: usize, transform: impl FnOnce(&Plan, &mut [Complex32])) {
    WORKSHOP.with_borrow_mut(|Workshop { planner, plans, scratch }| {
        let at = plans.binary_search_by_key(&size, |plan| plan.0).unwrap_or_else(|at| {
            plans.insert(
                at,
                (size, (planner.plan_fft_forward(size), planner.plan_fft_inverse(size))),
            );
            at
        });
        let plan = &plans[at].1;
        let needed = plan.0.get_scratch_len().max(plan.1.get_scratch_len());
        if scratch.len() < needed {
            scratch.resize(needed, Complex32::ZERO);
        }
        transform(plan, scratch);
    });
}

/// The least size from `n` up that is 8, 9, 10 or 12 times a power of two, and a multiple of 4.
pub(crate) fn quick_size(n: usize) -> usize {
    let octave = n.max(64).next_power_of_two();
    [9, 10, 12].into_iter().map(|k| octave / 16 * k).find(|&size| size >= n).unwrap_or(octave)
}

/// The DFT up to the Nyquist frequency. The input is used as scratch.
pub(crate) fn forward(input: &mut [f32]) -> Vec<Complex32> {
    let mut spectrum = vec![Complex32::ZERO; input.len() / 2 + 1];
    with_plan(input.len(), |plan, scratch| {
        plan.0
            .process_with_scratch(input, &mut spectrum, scratch)
            .expect("the buffers are sized for the plan");
    });
    spectrum
}

/// The real series of even length with this spectrum, not divided by its length.
pub(crate) fn inverse(mut spectrum: Vec<Complex32>) -> Vec<f32> {
    let last = spectrum.len() - 1;
    (spectrum[0].im, spectrum[last].im) = (0.0, 0.0);
    let mut series = vec![0.0; 2 * last];
    with_plan(series.len(), |plan, scratch| {
        plan.1
            .process_with_scratch(&mut spectrum, &mut series, scratch)
            .expect("the buffers are sized for the plan");
    });
    series
}
