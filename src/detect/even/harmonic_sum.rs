//! Sums a spectrum over the harmonics of every frequency at once.

use multiversion::multiversion;

use super::vector::{self, quick_ln};

/// The most harmonics summed.
const MOST: usize = 32;
/// Ratios above this grow only logarithmically, so that one huge line cannot decide a long comb.
const KNEE: f32 = 20.0;

/// For 1, 2, 4 … 32 harmonics: that number, and the fundamental's bin with the greatest sum among
/// those from `lowest` to `highest`.
///
/// Sums are indexed by the bin of the top harmonic, which gives a longer comb the finer grid that it
/// needs and lets each doubling reuse the sum before it.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn best_fundamentals(ratios: &[f32], lowest: f64, highest: f64) -> Vec<(usize, f64)> {
    let blocks = ratios.len().div_ceil(MOST);
    let mut compressed = Vec::with_capacity((blocks + 1) * MOST);
    compressed.extend(
        ratios.iter().map(|&r| if r > KNEE { KNEE * (1.0 + quick_ln(r / KNEE)) } else { r }),
    );
    compressed.resize((blocks + 1) * MOST, 0.0);
    let mut sums = compressed[..blocks * MOST].to_vec();
    let mut best = Vec::with_capacity(6);
    let mut record = |sums: &[f32], order: usize| {
        let first = (lowest * order as f64).ceil() as usize;
        let last = ((highest * order as f64) as usize).min(ratios.len() - 1);
        if let Some((at, _)) = sums.get(first..=last).and_then(vector::peak) {
            best.push((order, (first + at) as f64 / order as f64));
        }
    };
    macro_rules! add {
        ($($part:literal)*) => { $(add_stretched::<$part>(&mut sums, &compressed);)* };
    }
    record(&sums, 1);
    add!(16);
    record(&sums, 2);
    add!(8 24);
    record(&sums, 4);
    add!(4 12 20 28);
    record(&sums, 8);
    add!(2 6 10 14 18 22 26 30);
    record(&sums, 16);
    add!(1 3 5 7 9 11 13 15 17 19 21 23 25 27 29 31);
    record(&sums, 32);
    best
}

/// Adds to bin k the ratio nearest to k·`PART`/32. With `PART` constant, the look-ups become shuffles.
#[inline(always)]
fn add_stretched<const PART: usize>(sums: &mut [f32], ratios: &[f32]) {
    for (block, source) in
        sums.as_chunks_mut::<MOST>().0.iter_mut().zip(ratios.windows(MOST + 1).step_by(PART))
    {
        for k in 0..MOST {
            block[k] += source[(k * PART + MOST / 2) / MOST];
        }
    }
}
