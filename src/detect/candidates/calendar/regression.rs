//! The test of one period: a line and a season, against a line alone.
//!
//! The season is one harmonic, three, or all of them, which is a level for each step. Each is
//! fitted by generalised least squares under every noise of the ladder, and its F tests are
//! averaged by the noises' restricted likelihoods. The cost is O(n h²) for h harmonics.

use std::f64::consts::TAU;

use rustfft::num_complex::Complex64;

use super::noises::{LADDER, Noise};
use crate::detect::candidates::harmonics::LEAST_OWN_SHARE;
use crate::stats::tails::f_tail;
use crate::stats::{Gram, Nested, Regression};

/// The regressors before the harmonics: a level and a slope.
const LINE: usize = 2;

/// The smooth shapes' harmonics, each with its share of alpha. The full shape has the rest.
const SMOOTH: [(usize, f64); 2] = [(1, 0.2), (3, 0.2)];
const FULL_SHARE: f64 = 0.6;

/// A shape must leave this many degrees of freedom to weigh the noises by.
const LEAST_FREEDOM: usize = 3;

/// A noise with under this share of the likelihood is not worth an F test.
const NEGLIGIBLE: f64 = 1e-12;

/// More harmonics join a significant shape at this p-value.
const WORTH_ADDING: f64 = 0.05;

/// The harmonics that need the whole period are noise if their p-value is above the first figure
/// and they hold under the second's share of the evidence. In doubt, the expected period stays.
const ONLY_NOISE: (f64, f64) = (0.01, 0.2);

/// A season needs values in this share of its cycle. One that is mostly unseen could have any shape.
const LEAST_SEEN: f64 = 0.6;

/// A fit must draw on this share of the cycles, or on this many: more than one event gives.
const LEAST_SUPPORT: (f64, f64) = (0.6, 2.2);

/// A fitted season.
pub(super) struct Fit {
    pub p_value: f64,
    /// The cosine's and the sine's coefficient for each harmonic.
    pub harmonics: Vec<[f64; 2]>,
    /// How many times the shape repeats within the period; 1 if it needs its whole length.
    pub repeats: usize,
    /// What the season explains, in units of the noise's variance.
    pub evidence: f64,
}

/// The numbers of harmonics that are tried if there may be `most`, each with its share of alpha.
pub(super) fn shapes(most: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
    let smooth = SMOOTH.into_iter().filter(move |shape| shape.0 < most);
    let total = FULL_SHARE + smooth.clone().map(|shape| shape.1).sum::<f64>();
    smooth.chain([(most, FULL_SHARE)]).map(move |(order, share)| (order, share / total))
}

/// The cosine and the sine of each harmonic, at a position in cycles.
pub(super) fn waves(cycles: f64) -> impl Iterator<Item = [f64; 2]> {
    let turn = Complex64::cis(TAU * cycles);
    std::iter::successors(Some(turn), move |z| Some(z * turn)).map(|z| [z.re, z.im])
}

/// The series' cross products under one noise.
struct Whitened {
    noise: Noise,
    gram: Gram,
    regression: Regression,
    ln_determinant: f64,
}

/// Tests `period` in `values`, in which NaN is a gap, with up to `most` harmonics. `None` if the
/// values are too few, or lie on a line.
pub(super) fn fit(values: &[f64], period: f64, most: usize) -> Option<Fit> {
    let places: Vec<usize> = (0..values.len()).filter(|&i| values[i].is_finite()).collect();
    let (count, width) = (places.len(), columns(most) + 1);
    let mut seen = vec![false; period.ceil() as usize];
    places.iter().for_each(|&place| seen[(place as f64 % period) as usize] = true);
    if (seen.iter().filter(|&&is_seen| is_seen).count() as f64) < LEAST_SEEN * period {
        return None;
    }
    let rows = design(values, &places, period, most)?;
    let ladder = LADDER.map(|noise| {
        let mut rows = rows.clone();
        let ln_determinant = noise.whiten(&mut rows, &places);
        let gram = Gram::of(&rows, width);
        Whitened { noise, regression: gram.regress(0..width - 1), gram, ln_determinant }
    });
    let is_testable = |shape: &(usize, f64)| {
        let rank = ladder[0].regression.first(columns(shape.0)).rank;
        rank > LINE && rank + LEAST_FREEDOM <= count
    };
    let tests: Vec<(usize, f64, &Whitened)> = shapes(most)
        .filter(is_testable)
        .map(|(order, share)| {
            let (p_value, likeliest) = averaged(&ladder, order, count);
            let least = if order == most { chance_of_pairs(values, period) } else { 0.0 };
            (order, p_value.max(least) / share, likeliest)
        })
        .collect();
    let (mut order, p_value, mut noise) = *tests.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
    for &(more, _, likeliest) in &tests {
        let by = |order: usize| likeliest.regression.first(columns(order));
        if more > order && f_test(by(order), by(more), count) < WORTH_ADDING {
            (order, noise) = (more, likeliest);
        }
    }
    let harmonics = noise.regression.coefficients(columns(order))[LINE..].as_chunks().0.to_vec();
    let (line, season) = (noise.regression.first(LINE), noise.regression.first(columns(order)));
    let only_repeats = |&times: &usize| {
        let kept = (times..=order).step_by(times).flat_map(|h| [columns(h) - 2, columns(h) - 1]);
        let part = noise.gram.regress((0..LINE).chain(kept)).first(columns(order / times));
        let own = (part.residual - season.residual) / (line.residual - season.residual);
        1.0 - share_of_multiples(&harmonics, times) < LEAST_OWN_SHARE
            || own < ONLY_NOISE.1 && f_test(part, season, count) > ONLY_NOISE.0
    };
    let needed = (LEAST_SUPPORT.0 * count as f64 / period).min(LEAST_SUPPORT.1);
    let recurs = support(&rows, &places, &harmonics, noise.noise, period) >= needed;
    Some(Fit {
        p_value: if recurs { p_value.min(1.0) } else { 1.0 },
        repeats: (2..=order).rev().find(only_repeats).unwrap_or(1),
        evidence: (line.residual / season.residual - 1.0) * (count - season.rank) as f64,
        harmonics,
    })
}

/// Among how many cycles the fit of these `harmonics` to the `design` is in effect shared. One
/// event may straddle the start of a cycle, so they are counted from its middle too.
fn support(
    design: &[f64],
    places: &[usize],
    harmonics: &[[f64; 2]],
    noise: Noise,
    period: f64,
) -> f64 {
    let row = |row: &[f64]| {
        let wave = row[LINE..].iter().zip(harmonics.as_flattened()).map(|(x, b)| x * b).sum();
        [row[0], row[1], wave, row[row.len() - 1]]
    };
    let mut rows: Vec<[f64; 4]> =
        design.chunks_exact(design.len() / places.len()).map(row).collect();
    noise.whiten(rows.as_flattened_mut(), places);
    let line = Gram::of(rows.as_flattened(), 4).regress(0..=LINE).coefficients(LINE + 1);
    let cycles = ((places[places.len() - 1] + 1) as f64 / period).round().max(2.0) as usize;
    let from = |start: f64| {
        let mut shares = vec![0.0; cycles];
        for ([level, slope, wave, value], &place) in rows.iter().zip(places) {
            let cycle = (place as f64 / period + start) as usize % cycles;
            shares[cycle] += wave * (value - line[0] * level - line[1] * slope);
        }
        shares.iter().sum::<f64>().powi(2) / shares.iter().map(|share| share * share).sum::<f64>()
    };
    from(0.0).min(from(0.5))
}

/// The share of a shape's variance that every `times`-th harmonic holds.
pub(super) fn share_of_multiples(harmonics: &[[f64; 2]], times: usize) -> f64 {
    let every = |times: usize| -> f64 {
        harmonics.iter().skip(times - 1).step_by(times).map(|[a, b]| a * a + b * b).sum()
    };
    every(times) / every(1)
}

fn columns(harmonics: usize) -> usize {
    LINE + 2 * harmonics
}

/// For each of `places`: the line, the harmonics and the value.
fn design(values: &[f64], places: &[usize], period: f64, most: usize) -> Option<Vec<f64>> {
    /// Values within this share of their spread of a line lie on it, but for rounding.
    const STRAIGHT: f64 = 1e-10;
    /// At the Nyquist frequency a sine is rounding error, which must not pass for a regressor.
    const ZERO: f64 = 1e-9;
    let (first, span) = (values[*places.first()?], values.len() as f64);
    let line: Vec<_> = places.iter().map(|&i| [1.0, i as f64 / span, values[i] - first]).collect();
    let trend = Gram::of(line.as_flattened(), LINE + 1).regress(0..LINE);
    let mut rows = Vec::with_capacity(places.len() * (columns(most) + 1));
    for (&[level, slope, value], &i) in line.iter().zip(places) {
        rows.extend([level, slope]);
        for pair in waves((i as f64 % period) / period).take(most) {
            rows.extend(pair.map(|wave| if wave.abs() < ZERO { 0.0 } else { wave }));
        }
        rows.push(value);
    }
    (trend.first(LINE).residual > STRAIGHT * trend.first(0).residual).then_some(rows)
}

/// The p-value of `order` harmonics averaged over the noises, and the likeliest of these.
fn averaged(ladder: &[Whitened], order: usize, count: usize) -> (f64, &Whitened) {
    let restricted = |noise: &Whitened| {
        let fit = noise.regression.first(columns(order));
        let misfit = count.saturating_sub(fit.rank) as f64 * fit.residual.ln();
        -(noise.ln_determinant + fit.ln_determinant + misfit) / 2.0
    };
    let likelihoods: Vec<f64> = ladder.iter().map(restricted).collect();
    let best = (0..ladder.len()).max_by(|&a, &b| likelihoods[a].total_cmp(&likelihoods[b]));
    let best = best.unwrap_or(0);
    let (mut sum, mut total) = (0.0, 0.0);
    for (Whitened { regression, .. }, likelihood) in ladder.iter().zip(&likelihoods) {
        let weight = (likelihood - likelihoods[best]).exp();
        if weight > NEGLIGIBLE {
            sum += weight * f_test(regression.first(LINE), regression.first(columns(order)), count);
            total += weight;
        }
    }
    (if total > 0.0 { sum / total } else { 1.0 }, &ladder[best])
}

/// The p-value of what the `larger` fit of `count` values adds to the `smaller`.
fn f_test(smaller: Nested, larger: Nested, count: usize) -> f64 {
    let (added, free) =
        (larger.rank.saturating_sub(smaller.rank), count.saturating_sub(larger.rank));
    f_tail(added, free, larger.residual / smaller.residual)
}

/// For a series that mostly rests at its least value, as intermittent demand does, the chance that
/// so many of its few events share a place in the cycle. Two alike would satisfy an F test.
fn chance_of_pairs(values: &[f64], period: f64) -> f64 {
    /// With events in a larger share of the steps, the F test holds.
    const SPARSE: f64 = 0.25;
    let rest = values.iter().copied().fold(f64::INFINITY, f64::min);
    let events = (0..values.len()).filter(|&i| values[i] > rest);
    let mut places: Vec<usize> = events.map(|i| (i as f64 % period) as usize).collect();
    let (count, steps) = (places.len() as f64, values.len() as f64);
    if count > SPARSE * steps {
        return 0.0;
    }
    places.sort_unstable();
    places.dedup();
    let pairs = count * (count - 1.0) / 2.0 * (steps / period - 1.0) / (steps - 1.0);
    // This bounds the Poisson tail.
    let shared = count as usize - places.len();
    let bound: f64 = (1..=shared).map(|k| (pairs / k as f64).ln()).sum();
    // With many events the bound says nothing, and their sizes no longer matter one by one.
    if pairs < 1.0 { bound.exp() } else { 0.0 }
}
