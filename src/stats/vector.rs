//! Loops over slices, written so that they vectorise.
//!
//! Sums keep a fixed number of lanes, so every instruction set adds in the same order.

use multiversion::multiversion;

pub(crate) const LANES: usize = 16;

/// Σ term(aᵢ, bᵢ) over the shorter of two slices.
#[inline(always)]
pub(crate) fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let n = a.len().min(b.len());
    let ((a_blocks, a_rest), (b_blocks, b_rest)) =
        (a[..n].as_chunks::<LANES>(), b[..n].as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for i in 0..LANES {
            lanes[i] += term(a[i], b[i]);
        }
    }
    let mut total = 0.0;
    for (&a, &b) in a_rest.iter().zip(b_rest) {
        total += term(a, b);
    }
    // Without the barrier, the compiler lays the lanes out for this last sum and not for the loop.
    let lanes = std::hint::black_box(lanes);
    let quarter = |i: usize| (lanes[i] + lanes[i + 8]) + (lanes[i + 4] + lanes[i + 12]);
    total + ((quarter(0) + quarter(2)) + (quarter(1) + quarter(3)))
}

#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn sum(values: &[f32]) -> f32 {
    sum_pairs(values, values, |a, _| a)
}

/// The mean; 0 of nothing.
pub(crate) fn mean(values: &[f32]) -> f32 {
    sum(values) / values.len().max(1) as f32
}

#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum_pairs(a, b, |a, b| a * b)
}

/// Σ (aᵢ − bᵢ)².
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    sum_pairs(a, b, |a, b| (a - b) * (a - b))
}

/// The index and value of the first greatest element; `None` if there is none.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn peak(values: &[f32]) -> Option<(usize, f32)> {
    let (blocks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [f32::NEG_INFINITY; LANES];
    for block in blocks {
        for i in 0..LANES {
            lanes[i] = if block[i] > lanes[i] { block[i] } else { lanes[i] };
        }
    }
    let top =
        lanes.iter().chain(rest).fold(f32::NEG_INFINITY, |top, &v| if v > top { v } else { top });
    let holds_top = |block: &[f32; LANES]| block.iter().fold(false, |found, &v| found | (v == top));
    let start = LANES * blocks.iter().position(holds_top).unwrap_or(blocks.len());
    values[start..].iter().position(|&v| v == top).map(|at| (start + at, top))
}

/// The same up to `knee`, and growing as a square root beyond it.
#[inline(always)]
pub(crate) fn soften(value: f32, knee: f32) -> f32 {
    let bent = 0.5 * knee + (0.25 * knee * value).sqrt();
    if value > knee { bent } else { value }
}

/// `term` of each pair. Unlike `collect`, this is compiled with its caller's instruction set.
#[inline(always)]
pub(crate) fn combine<A: Copy, B: Copy>(a: &[A], b: &[B], term: impl Fn(A, B) -> f32) -> Vec<f32> {
    let len = a.len().min(b.len());
    let mut out = Vec::with_capacity(len);
    for ((out, &a), &b) in out.spare_capacity_mut().iter_mut().zip(a).zip(b) {
        out.write(term(a, b));
    }
    // SAFETY: the loop has written the first `len` elements.
    unsafe { out.set_len(len) };
    out
}

/// ln x for positive x, good to 2e-5.
#[inline(always)]
pub(crate) fn quick_ln(x: f32) -> f32 {
    let bits = x.to_bits();
    let exponent = (bits >> 23) as i32 - 127;
    let mantissa = f32::from_bits(bits & 0x007f_ffff | 0x3f80_0000);
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let z2 = z * z;
    exponent as f32 * std::f32::consts::LN_2
        + z * (2.0 + z2 * (2.0 / 3.0 + z2 * (0.4 + z2 * 0.305)))
}

/// The series less its moving average over about `window` samples, which narrows at the ends.
pub(crate) fn high_pass(values: &[f32], window: f64) -> Vec<f32> {
    less_moving_mean(values, &running_totals(values), window)
}

/// The same from the values' [`running_totals`], which several windows can share.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn less_moving_mean(values: &[f32], totals: &[f64], window: f64) -> Vec<f32> {
    let (n, mut passed) = (values.len(), values.to_vec());
    let half = ((window / 2.0) as usize).min(n / 2);
    for reach in 0..half {
        let scale = 1.0 / (2 * reach + 1) as i64 as f64;
        passed[reach] -= (totals[2 * reach + 1] * scale) as f32;
        passed[n - 1 - reach] -= ((totals[n] - totals[n - 1 - 2 * reach]) * scale) as f32;
    }
    let scale = 1.0 / (2 * half + 1) as f64;
    let sums = totals.iter().zip(totals.get(2 * half + 1..).unwrap_or_default());
    for (out, (before, after)) in passed[half..].iter_mut().zip(sums) {
        *out -= ((after - before) * scale) as f32;
    }
    passed
}

/// Entry i is the sum of the first i values.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn running_totals(values: &[f32]) -> Vec<f64> {
    let (mut totals, mut total) = (vec![0.0; values.len() + 1], 0.0);
    let (blocks, rest) = values.as_chunks::<4>();
    let (outs, last) = totals[1..].as_chunks_mut::<4>();
    // Only one sum in four has to wait for the one before.
    for (out, block) in outs.iter_mut().zip(blocks) {
        let [a, b, c, d] = [0, 1, 2, 3].map(|i| f64::from(block[i]));
        *out = [total + a, total + (a + b), total + (a + b + c), total + (a + b + (c + d))];
        total = out[3];
    }
    for (out, &value) in last.iter_mut().zip(rest) {
        total += f64::from(value);
        *out = total;
    }
    totals
}

/// How many equal spikes would have the same energy and fourth moment: a third of the length for Gaussian noise.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn effective_count(values: &[f32]) -> f32 {
    dot(values, values).powi(2) / sum_pairs(values, values, |a, _| (a * a) * (a * a))
}

/// The least and the greatest of some values.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn range(values: &[f64]) -> (f64, f64) {
    let (blocks, rest) = values.as_chunks::<8>();
    let (mut lows, mut highs) = ([values[0]; 8], [values[0]; 8]);
    for block in blocks {
        for i in 0..8 {
            lows[i] = if block[i] < lows[i] { block[i] } else { lows[i] };
            highs[i] = if block[i] > highs[i] { block[i] } else { highs[i] };
        }
    }
    let (lows, highs) = std::hint::black_box((lows, highs));
    let low = lows.iter().chain(rest).fold(f64::INFINITY, |a, &b| a.min(b));
    (low, highs.iter().chain(rest).fold(low, |a, &b| a.max(b)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::noise;

    #[test]
    fn the_high_pass_takes_off_a_plain_moving_mean() {
        for (n, window) in
            [(0, 4.0), (1, 4.0), (6, 1.0), (6, 6.0), (7, 30.0), (8, 30.0), (103, 11.0)]
        {
            let values: Vec<f32> = noise(1, n).into_iter().map(|value| value as f32).collect();
            let passed = high_pass(&values, window);
            assert_eq!(passed.len(), n);
            for i in 0..n {
                let reach = ((window / 2.0) as usize).min(i).min(n - 1 - i);
                let plain = values[i] - mean(&values[i - reach..=i + reach]);
                assert!((passed[i] - plain).abs() < 1e-5, "{i} of {n}, over {window}");
            }
        }
    }
}
