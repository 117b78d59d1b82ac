//! Sums a spectrum over the harmonics of every frequency at once.

use multiversion::multiversion;

use crate::stats::vector::{self, soften};

/// The most harmonics summed.
const MOST: usize = 32;
/// Ratios above this are softened, so that one huge line cannot decide a long comb.
const KNEE: f32 = 20.0;
/// The range is widened by this share of a bin, so that a peak on its edge is found.
const BIN_SLACK: f64 = 0.25;

/// For 1, 2, 4 … 32 harmonics: that number, and the fundamental's bin with the greatest sum among
/// those from `lowest` to `highest`, and that sum.
///
/// Sums are indexed by the bin of the top harmonic, which gives a longer comb the finer grid that it
/// needs and lets each doubling reuse the sum before it.
pub(crate) fn best_fundamentals(
    ratios: &[f32],
    lowest: f64,
    highest: f64,
) -> Vec<(usize, f64, f32)> {
    let len = ratios.len().next_multiple_of(MOST);
    let softened = softened(ratios, len + MOST);
    let mut sums = softened[..len].to_vec();
    let mut best = Vec::with_capacity(6);
    for order in [1, 2, 4, 8, 16, MOST] {
        add_odd_harmonics(&mut sums, &softened, order);
        let first = ((lowest - BIN_SLACK) * order as f64).ceil() as usize;
        let last = (((highest + BIN_SLACK) * order as f64) as usize).min(ratios.len() - 1);
        if let Some((at, sum)) = sums.get(first..=last).and_then(vector::peak) {
            best.push((order, (first + at) as f64 / order as f64, sum));
        }
    }
    best
}

#[multiversion(targets("x86_64+avx2"))]
fn softened(ratios: &[f32], len: usize) -> Vec<f32> {
    let mut softened = vec![0.0; len];
    for (out, &ratio) in softened.iter_mut().zip(ratios) {
        *out = soften(ratio, KNEE);
    }
    softened
}

/// Adds to bin k the ratio nearest to k·h/`order`, for each odd h below `order`.
fn add_odd_harmonics(sums: &mut [f32], ratios: &[f32], order: usize) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { add_by_shuffles(sums, ratios, order) };
    }
    add_plainly(sums, ratios, order);
}

fn add_plainly(sums: &mut [f32], ratios: &[f32], order: usize) {
    let shift = order.trailing_zeros();
    for harmonic in (1..order).step_by(2) {
        for (k, sum) in sums.iter_mut().enumerate() {
            *sum += ratios[(k * harmonic + order / 2) >> shift];
        }
    }
}

/// Eight successive sums read at most eight successive ratios, in a pattern that repeats every 32 sums.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn add_by_shuffles(sums: &mut [f32], ratios: &[f32], order: usize) {
    use std::arch::x86_64::*;

    assert!(ratios.len() >= sums.len() + 8);
    let mut patterns = [(0, [(0, _mm256_setzero_si256()); 4]); MOST / 2];
    let patterns = &mut patterns[..order / 2];
    for (index, (stride, parts)) in patterns.iter_mut().enumerate() {
        *stride = MOST / order * (2 * index + 1);
        let lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
        let lanes = _mm256_mullo_epi32(lanes, _mm256_set1_epi32(*stride as i32));
        for (part, (start, pick)) in parts.iter_mut().enumerate() {
            let first = 8 * part * *stride + MOST / 2;
            *start = first / MOST;
            *pick = _mm256_srli_epi32::<5>(_mm256_add_epi32(
                lanes,
                _mm256_set1_epi32((first % MOST) as i32),
            ));
        }
    }
    for (index, block) in sums.as_chunks_mut::<MOST>().0.iter_mut().enumerate() {
        // SAFETY: a block is four vectors. Since `stride` < 32, the ratios read start no later than
        // the sums do, and the assertion above leaves room for eight.
        unsafe {
            let mut totals = block.as_ptr().cast::<[__m256; 4]>().read_unaligned();
            for (stride, parts) in patterns.iter() {
                for (total, &(start, pick)) in totals.iter_mut().zip(parts) {
                    let near = _mm256_loadu_ps(ratios.as_ptr().add(index * stride + start));
                    *total = _mm256_add_ps(*total, _mm256_permutevar8x32_ps(near, pick));
                }
            }
            block.as_mut_ptr().cast::<[__m256; 4]>().write_unaligned(totals);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::singles;

    #[test]
    fn shuffles_add_what_plain_look_ups_do() {
        let ratios = singles(1, 352);
        for order in [2, 4, 8, 16, 32] {
            let (mut tuned, mut plain) = (vec![1.0; 320], vec![1.0; 320]);
            add_odd_harmonics(&mut tuned, &ratios, order);
            add_plainly(&mut plain, &ratios, order);
            assert_eq!(tuned, plain, "{order} harmonics");
        }
    }

    #[test]
    fn a_comb_of_weak_lines_is_found_at_its_fundamental() {
        let mut ratios = vec![1.0; 1025];
        (1..=16).for_each(|harmonic| ratios[(23.25 * f64::from(harmonic) + 0.5) as usize] = 4.0);
        ratios[700] = 9.0;
        let best = best_fundamentals(&ratios, 4.0, 1024.0);
        assert_eq!((best[0], best[4]), ((1, 700.0, 9.0), (16, 23.25, 64.0)));
    }

    #[test]
    fn ratios_over_the_knee_grow_as_a_square_root() {
        let padded = [[3.0, 20.0, 30.0, 50.0].repeat(9), vec![0.0; 28]].concat();
        assert_eq!(softened(&[3.0, 20.0, 80.0, 320.0].repeat(9), 64), padded);
    }
}
