//! The steps of Viterbi's algorithm on a ring of at most 256 states, written so that they vectorise.

use multiversion::multiversion;

use super::noise::loss;
use crate::stats::vector::quick_ln;

/// No state costs more than this beyond the best, so that a lost place is found again.
const MOST_COST: f64 = 60.0;

/// A path is settled in pieces of this many observations, which bounds its memory.
const PIECE: usize = 1 << 15;

/// Lets each state be reached for a `toll` from the one that is `ahead` places further round and
/// cost so much `before`, if that is cheaper. `sources` then has that one.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(super) fn relax(
    costs: &mut [f64],
    sources: &mut [u8],
    before: &[f64],
    ahead: usize,
    toll: f64,
) {
    let (n, ahead) = (costs.len(), ahead % costs.len());
    for (state, first, count) in [(0, ahead, n - ahead), (n - ahead, 0, ahead)] {
        let (costs, sources) = (&mut costs[state..][..count], &mut sources[state..][..count]);
        let before = &before[first..][..count];
        for k in 0..count {
            let (cost, source, other) = (costs[k], sources[k], before[k] + toll);
            costs[k] = if other < cost { other } else { cost };
            sources[k] = if other < cost { (first + k) as u8 } else { source };
        }
    }
}

/// Charges each state for how far `x`, if it is known, lies from its height.
pub(super) fn charge(costs: &mut [f64], heights: &[f64], x: f64, noise: f64) {
    if x.is_finite() {
        costs
            .iter_mut()
            .zip(heights)
            .for_each(|(cost, height)| *cost += loss((x - height) / noise));
    }
}

/// The same to four decimals, with no call for a logarithm.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(super) fn charge_roughly(costs: &mut [f64], heights: &[f64], x: f64, noise: f64) {
    if x.is_finite() {
        let inverse = 1.0 / noise;
        for (cost, height) in costs.iter_mut().zip(heights) {
            let square = (((x - height) * inverse) as f32).powi(2);
            let far = 4.5 + 3.0 * quick_ln(square * (1.0 / 9.0));
            *cost += f64::from(if square <= 9.0 { square / 2.0 } else { far });
        }
    }
}

/// Takes the least cost off them all, and returns it.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(super) fn settle(costs: &mut [f64]) -> f64 {
    let least = least(costs);
    for cost in costs {
        *cost = lower(MOST_COST, *cost - least);
    }
    least
}

/// The first of the cheapest states.
pub(super) fn best(costs: &[f64]) -> usize {
    let least = least(costs);
    costs.iter().position(|&cost| cost == least).unwrap_or(0)
}

#[inline(always)]
fn least(costs: &[f64]) -> f64 {
    let (blocks, rest) = costs.as_chunks::<8>();
    let mut lows = [f64::INFINITY; 8];
    for block in blocks {
        for lane in 0..8 {
            lows[lane] = lower(lows[lane], block[lane]);
        }
    }
    lows.iter().chain(rest).copied().fold(f64::INFINITY, lower)
}

/// Unlike `min`, it is one instruction.
#[inline(always)]
fn lower(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

/// The state of each of so many `rows` on the cheapest path. `step` takes the costs on past a row,
/// and writes the state that each is best reached from.
pub(super) fn path(
    states: usize,
    rows: usize,
    mut step: impl FnMut(usize, &mut [f64], &mut [u8]),
) -> Vec<u8> {
    let (mut costs, mut path) = (vec![0.0; states], vec![0; rows]);
    let mut sources = vec![0; states * rows.min(PIECE)];
    for (first, piece) in (0..).step_by(PIECE).zip(path.chunks_mut(PIECE)) {
        let sources = &mut sources[..states * piece.len()];
        for (i, sources) in sources.chunks_exact_mut(states).enumerate() {
            step(first + i, &mut costs, sources);
        }
        let mut state = best(&costs) as u8;
        for (own, sources) in piece.iter_mut().zip(sources.chunks_exact(states)).rev() {
            (*own, state) = (state, sources[usize::from(state)]);
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::noise;

    #[test]
    fn a_move_is_taken_where_it_is_cheaper() {
        for (n, ahead) in [(1, 0), (5, 5), (37, 1), (37, 36), (256, 128)] {
            let (before, start) = (noise(1, n), noise(2, n));
            let (mut costs, mut sources) = (start.clone(), vec![7; n]);
            relax(&mut costs, &mut sources, &before, ahead, 0.25);
            for state in 0..n {
                let from = (state + ahead) % n;
                let moved = (before[from] + 0.25, from as u8);
                let plain = if moved.0 < start[state] { moved } else { (start[state], 7) };
                assert_eq!((costs[state], sources[state]), plain);
            }
        }
    }

    #[test]
    fn rough_charges_are_near_the_exact_ones_and_settle_at_zero() {
        let heights: Vec<f64> = noise(3, 101).into_iter().map(|x| (9.0 * x).sinh()).collect();
        let (mut exact, mut rough) = (vec![1.0; 101], vec![1.0; 101]);
        charge(&mut exact, &heights, 0.3, 0.5);
        charge_roughly(&mut rough, &heights, 0.3, 0.5);
        assert!(exact.iter().zip(&rough).all(|(a, b)| (a - b).abs() < 1e-4));
        let least = exact.iter().copied().fold(f64::MAX, f64::min);
        let plain: Vec<f64> = exact.iter().map(|cost| (cost - least).min(MOST_COST)).collect();
        assert_eq!((settle(&mut exact), &exact), (least, &plain));
        assert_eq!(exact[best(&exact)], 0.0);
    }

    #[test]
    fn a_path_is_traced_back_across_its_pieces() {
        let step = |i: usize, costs: &mut [f64], sources: &mut [u8]| {
            costs.fill(1.0);
            costs[i % 3] = 0.0;
            sources.copy_from_slice(&[2, 0, 1]);
        };
        assert!(
            path(3, PIECE + 9, step).into_iter().enumerate().all(|(i, s)| i % 3 == usize::from(s))
        );
    }
}
