//! Loops over slices, written so that they vectorise.
//!
//! Sums keep a fixed number of lanes, so every instruction set adds in the same order.

use multiversion::multiversion;

use super::lanes::{LANES, Lanes, Vector, by_lanes};

/// Σ term(aᵢ, bᵢ) over the shorter of two slices.
#[inline(always)]
pub(crate) fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let n = a.len().min(b.len());
    let ((a_blocks, a), (b_blocks, b)) = (a[..n].as_chunks::<32>(), b[..n].as_chunks::<32>());
    let mut lanes = Vector::<8>::default();
    if !a_blocks.is_empty() {
        let mut sums = Vector::<32>::default();
        for (a, b) in a_blocks.iter().zip(b_blocks) {
            by_lanes();
            sums += Vector(*a).with(Vector(*b), &term);
        }
        // Without the barrier, the compiler lays the lanes out for the last sum and not for the loop.
        let sums = std::hint::black_box(sums).0;
        let quarter = |i: usize| Vector::<8>::load(&sums[8 * i..]);
        lanes = (quarter(0) + quarter(2)) + (quarter(1) + quarter(3));
    }
    let ((a_blocks, a), (b_blocks, b)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        by_lanes();
        lanes += Vector(*a).with(Vector(*b), &term);
    }
    let mut total = 0.0;
    for (&a, &b) in a.iter().zip(b) {
        total += term(a, b);
    }
    total + std::hint::black_box(lanes).total()
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn sum(values: &[f32]) -> f32 {
    sum_pairs(values, values, |a, _| a)
}

/// The mean; 0 of nothing.
pub(crate) fn mean(values: &[f32]) -> f32 {
    sum(values) / values.len().max(1) as f32
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    sum_pairs(a, b, |a, b| a * b)
}

/// Σ (aᵢ − bᵢ)².
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    sum_pairs(a, b, |a, b| (a - b) * (a - b))
}

/// The greatest element; −∞ if there is none.
#[inline(always)]
pub(crate) fn highest(values: &[f32]) -> f32 {
    let greater = |top: f32, value: f32| if value > top { value } else { top };
    let Some(last) = values.last_chunk::<LANES>() else {
        return values.iter().copied().fold(f32::NEG_INFINITY, greater);
    };
    // What the blocks leave over is read as two more, which may overlap them.
    let mut even = Lanes::all(f32::NEG_INFINITY).max(Vector(*last));
    let mut odd = even.max(Lanes::load(&values[values.len().saturating_sub(2 * LANES)..]));
    for block in values.as_chunks::<{ 2 * LANES }>().0 {
        by_lanes();
        (even, odd) = (even.max(Lanes::load(block)), odd.max(Lanes::load(&block[LANES..])));
    }
    std::hint::black_box(even.max(odd)).reduce(greater)
}

/// The index and value of the first greatest element; `None` if there is none.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn peak(values: &[f32]) -> Option<(usize, f32)> {
    let (top, blocks) = (highest(values), values.as_chunks::<LANES>().0);
    let mut start = 0;
    while let Some(block) = blocks.get(start / LANES)
        && !block.iter().fold(false, |found, &value| found | (value == top))
    {
        start += LANES;
    }
    // The place within a block is too random for a branch.
    let mut bits = 0u32;
    for (bit, &value) in values[start..].iter().take(LANES).enumerate() {
        by_lanes();
        bits |= u32::from(value == top) << bit;
    }
    (bits != 0).then(|| (start + bits.trailing_zeros() as usize, top))
}

/// The positions of the values over `least`, where those are few.
#[inline(always)]
pub(crate) fn positions_over(values: &[f32], least: f32) -> Vec<usize> {
    let (mut found, (blocks, rest)) = (Vec::new(), values.as_chunks::<32>());
    let mut search = |start: usize, block: &[f32]| {
        found.extend((0..block.len()).filter(|&i| block[i] > least).map(|i| start + i));
    };
    for (index, block) in blocks.iter().enumerate() {
        if block.iter().fold(false, |any, &value| any | (value > least)) {
            search(32 * index, block);
        }
    }
    search(values.len() - rest.len(), rest);
    found
}

/// The same up to `knee`, and growing as a square root beyond it.
#[inline(always)]
pub(crate) fn soften(value: f32, knee: f32) -> f32 {
    let bent = 0.5 * knee + (0.25 * knee * value).sqrt();
    if value > knee { bent } else { value }
}

/// `term` of each pair.
#[inline(always)]
pub(crate) fn combine<A: Copy, B: Copy>(a: &[A], b: &[B], term: impl Fn(A, B) -> f32) -> Vec<f32> {
    filled(a.len().min(b.len()), a.iter().zip(b).map(|(&a, &b)| term(a, b)))
}

/// Up to `len` items. Unlike `collect`, this is compiled with its caller's instruction set.
#[inline(always)]
pub(crate) fn filled<T>(len: usize, items: impl Iterator<Item = T>) -> Vec<T> {
    let (mut out, mut written) = (Vec::with_capacity(len), 0);
    for (out, item) in out.spare_capacity_mut()[..len].iter_mut().zip(items) {
        out.write(item);
        written += 1;
    }
    // SAFETY: the loop has written so many elements.
    unsafe { out.set_len(written) };
    out
}

/// The nearest whole number, or the even one of two, for sizes under 2⁵¹. `round` is a call.
#[inline(always)]
pub(crate) fn nearest(x: f64) -> f64 {
    const NO_FRACTION: f64 = 1.5 * (1u64 << 52) as f64;
    (x + NO_FRACTION) - NO_FRACTION
}

/// A whole number under 2²³ as an integer. Unlike a cast, which saturates, this vectorises.
#[inline(always)]
pub(crate) fn whole(x: f32) -> u32 {
    (x + (1 << 23) as f32).to_bits() & ((1 << 23) - 1)
}

/// sin πx for x from 0 to ½, good to single precision.
#[inline(always)]
pub(crate) fn quick_sin_pi(x: f32) -> f32 {
    let angle = std::f32::consts::PI * x;
    let (z, z2) = (angle * angle, (angle * angle) * (angle * angle));
    let high = (1.0 / 362_880.0 - z * (1.0 / 40_525_000.0)) * z2;
    angle * ((1.0 - z * (1.0 / 6.0)) + z2 * ((1.0 / 120.0 - z * (1.0 / 5040.0)) + high))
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

/// ln x for positive, normal x, good to 1e-12. Unlike the library's, it vectorises.
#[inline(always)]
pub(crate) fn fine_ln(x: f64) -> f64 {
    use std::f64::consts::{FRAC_1_SQRT_2, LN_2};
    const TWO_52: f64 = (1u64 << 52) as f64;
    // The mantissa is taken from √½ to √2, where the series is quickest.
    let bits = x.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let exponent = f64::from_bits(TWO_52.to_bits() | bits >> 52) - (TWO_52 + 1023.0);
    let mantissa = f64::from_bits((bits & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let w = z * z;
    let high = 2.0 / 7.0 + w * (2.0 / 9.0 + w * (2.0 / 11.0 + w * (2.0 / 13.0)));
    exponent * LN_2 + z * (2.0 + w * (2.0 / 3.0 + w * (0.4 + w * high)))
}

/// The series less its moving average over about `window` samples, which narrows at the ends.
pub(crate) fn high_pass(values: &[f32], window: f64) -> Vec<f32> {
    less_moving_mean(values, &running_totals(values), window)
}

/// The same from the values' [`running_totals`], which several windows can share.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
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
        let sums = [a, a + b, a + b + c, a + b + (c + d)];
        for (out, sum) in out.iter_mut().zip(sums) {
            by_lanes();
            *out = total + sum;
        }
        total += sums[3];
    }
    for (out, &value) in last.iter_mut().zip(rest) {
        total += f64::from(value);
        *out = total;
    }
    totals
}

/// How many equal spikes would have the same energy and fourth moment: a third of the length for Gaussian noise.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn effective_count(values: &[f32]) -> f32 {
    dot(values, values).powi(2) / sum_pairs(values, values, |a, _| (a * a) * (a * a))
}

/// The least and the greatest of some values.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn range(values: &[f64]) -> (f64, f64) {
    let (blocks, rest) = values.as_chunks::<16>();
    let (mut lows, mut highs) = ([values[0]; 16], [values[0]; 16]);
    let lesser = |low: f64, value: f64| if value < low { value } else { low };
    let greater = |high: f64, value: f64| if value > high { value } else { high };
    for block in blocks {
        by_lanes();
        for i in 0..16 {
            (lows[i], highs[i]) = (lesser(lows[i], block[i]), greater(highs[i], block[i]));
        }
    }
    let (lows, highs) = std::hint::black_box((lows, highs));
    let low = lows.iter().chain(rest).copied().fold(f64::INFINITY, lesser);
    (low, highs.iter().chain(rest).copied().fold(low, greater))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::{noise, singles};

    #[test]
    fn sums_peaks_and_ranges_are_those_of_plain_loops() {
        for n in (1..80).chain([1000]) {
            let exact: Vec<f64> = noise(n as u64, n).iter().map(|y| (4.0 * y).round()).collect();
            let values: Vec<f32> = exact.iter().map(|&value| value as f32).collect();
            assert_eq!(dot(&values, &values), values.iter().map(|y| y * y).sum::<f32>());
            let low = exact.iter().copied().fold(f64::MAX, f64::min);
            let top = values.iter().copied().fold(f32::MIN, f32::max);
            assert_eq!(range(&exact), (low, top.into()));
            assert_eq!(peak(&values), values.iter().position(|&y| y == top).map(|at| (at, top)));
            let over: Vec<usize> = (0..n).filter(|&i| values[i] > 7.0).collect();
            assert_eq!(positions_over(&values, 7.0), over);
        }
        assert_eq!([peak(&[]), peak(&[f32::NAN; 20])], [None; 2]);
    }

    #[test]
    fn quick_functions_match_the_library() {
        for x in (1..=500).map(|step| f64::from(step) / 1000.0) {
            let sine = (std::f64::consts::PI * x).sin();
            assert!((f64::from(quick_sin_pi(x as f32)) / sine - 1.0).abs() < 4e-7, "{x}");
            assert!((fine_ln(x.powi(5) * 99.0) - (x.powi(5) * 99.0).ln()).abs() < 1e-12, "{x}");
            assert_eq!(nearest(3e3 * x * x - 40.0), (3e3 * x * x - 40.0).round_ties_even());
        }
    }

    #[test]
    fn the_high_pass_takes_off_a_plain_moving_mean() {
        for (n, window) in
            [(0, 4.0), (1, 4.0), (6, 1.0), (6, 6.0), (7, 30.0), (8, 30.0), (103, 11.0)]
        {
            let values = singles(1, n);
            let passed = high_pass(&values, window);
            assert_eq!(passed.len(), n);
            for i in 0..n {
                let reach = ((window / 2.0) as usize).min(i).min(n - 1 - i);
                let plain = values[i] - mean(&values[i - reach..=i + reach]);
                assert!((passed[i] - plain).abs() < 1e-5, "{i} of {n}, over {window}");
            }
        }
    }

    #[test]
    fn equal_spikes_count_as_their_number_and_noise_as_a_third_of_its_length() {
        for n in [1, 15, 16, 17, 100] {
            let spikes: Vec<f32> = (0..3 * n).map(|i| [2.0, 0.0, -2.0][i % 3]).collect();
            assert_eq!(effective_count(&spikes), 2.0 * n as f32);
        }
        assert!((effective_count(&singles(1, 30_000)) / 1e4 - 1.0).abs() < 0.03);
    }
}
