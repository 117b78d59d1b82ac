//! The test of one period: a line and a season, against a line alone.
//!
//! The season is one harmonic, three, or all of them, which is a level for each step. Each is
//! fitted by generalised least squares under every noise of the ladder, and its F tests are
//! averaged by the noises' restricted likelihoods. The cost is O(n h²) for h harmonics.

use std::f64::consts::TAU;

use rustfft::num_complex::Complex64;

use super::ladder::{Design, Rung};
use super::noises::Filter;
use crate::detect::candidates::harmonics::LEAST_OWN_SHARE;
use crate::stats::tails::f_tail;
use crate::stats::{Gram, Nested};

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

/// Tests `period` in `values`, in which NaN is a gap, with up to `most` harmonics. `None` if the
/// values are too few, or lie on a line.
pub(super) fn fit(values: &[f64], period: f64, most: usize) -> Option<Fit> {
    let places: Vec<usize> = (0..values.len()).filter(|&i| values[i].is_finite()).collect();
    let count = places.len();
    let mut seen = vec![false; period.ceil() as usize];
    places.iter().for_each(|&place| seen[(place as f64 % period) as usize] = true);
    if (seen.iter().filter(|&&is_seen| is_seen).count() as f64) < LEAST_SEEN * period {
        return None;
    }
    let design = design(values, places, period, most)?;
    let ladder = design.climb();
    let (order, p_value, rung) = best_shape(&ladder, values, &design)?;
    let filter = rung.noise.filter(&design.places);
    let gram = design.gram(&filter);
    let regression = gram.regress(0..columns(order));
    let harmonics = regression.coefficients(columns(order))[LINE..].as_chunks().0.to_vec();
    let (line, season) = (regression.first(LINE), regression.first(columns(order)));
    let only_repeats = |&times: &usize| {
        let kept = (times..=order).step_by(times).flat_map(|h| [columns(h) - 2, columns(h) - 1]);
        let part = gram.regress((0..LINE).chain(kept)).first(columns(order / times));
        let own = (part.residual - season.residual) / (line.residual - season.residual);
        1.0 - share_of_multiples(&harmonics, times) < LEAST_OWN_SHARE
            || own < ONLY_NOISE.1 && f_test(part, season, count) > ONLY_NOISE.0
    };
    let needed = (LEAST_SUPPORT.0 * count as f64 / period).min(LEAST_SUPPORT.1);
    let recurs = support(&design, &harmonics, &filter) >= needed;
    Some(Fit {
        p_value: if recurs { p_value.min(1.0) } else { 1.0 },
        repeats: (2..=order).rev().find(only_repeats).unwrap_or(1),
        evidence: (line.residual / season.residual - 1.0) * (count - season.rank) as f64,
        harmonics,
    })
}

/// The harmonics that the season needs, the least p-value of any shape, and the likeliest noise.
fn best_shape<'a>(
    ladder: &'a [Rung],
    values: &[f64],
    design: &Design,
) -> Option<(usize, f64, &'a Rung)> {
    let (count, most) = (design.places.len(), design.most);
    let is_testable = |shape: &(usize, f64)| {
        let rank = ladder[0].by(shape.0).rank;
        rank > LINE && rank + LEAST_FREEDOM <= count
    };
    let test = |(order, share): (usize, f64)| {
        let (p_value, likeliest) = averaged(ladder, order, count);
        let least = if order == most { chance_of_pairs(values, design.period) } else { 0.0 };
        (order, p_value.max(least) / share, likeliest)
    };
    let tests: Vec<_> = shapes(most).filter(is_testable).map(test).collect();
    let (mut order, p_value, mut rung) = *tests.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
    for &(more, _, likeliest) in &tests {
        if more > order && f_test(likeliest.by(order), likeliest.by(more), count) < WORTH_ADDING {
            (order, rung) = (more, likeliest);
        }
    }
    Some((order, p_value, rung))
}

/// Among how many cycles the fit of these `harmonics` to the `design` is in effect shared. One
/// event may straddle the start of a cycle, so they are counted from its middle too.
fn support(design: &Design, harmonics: &[[f64; 2]], filter: &Filter) -> f64 {
    let (places, period) = (&design.places, design.period);
    let row = |row: &[f64]| {
        let wave = row[LINE..].iter().zip(harmonics.as_flattened()).map(|(x, b)| x * b).sum();
        [row[0], row[1], wave, row[row.len() - 1]]
    };
    let rows: Vec<[f64; 4]> = design.rows.chunks_exact(design.width()).map(row).collect();
    let cells = filter.whitened(rows.as_flattened());
    let (rows, _) = cells.as_chunks::<4>();
    let line = Gram::of(&cells, 4).regress(0..=LINE).coefficients(LINE + 1);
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

pub(super) fn columns(harmonics: usize) -> usize {
    LINE + 2 * harmonics
}

/// For each of `places`: the line, the harmonics and the value.
pub(super) fn design(
    values: &[f64],
    places: Vec<usize>,
    period: f64,
    most: usize,
) -> Option<Design> {
    /// Values within this share of their spread of a line lie on it, but for rounding.
    const STRAIGHT: f64 = 1e-10;
    /// At the Nyquist frequency a sine is rounding error, which must not pass for a regressor.
    const ZERO: f64 = 1e-9;
    let (first, span) = (values[*places.first()?], values.len() as f64);
    let line: Vec<_> = places.iter().map(|&i| [1.0, i as f64 / span, values[i] - first]).collect();
    let trend = Gram::of(line.as_flattened(), LINE + 1).regress(0..LINE);
    let mut rows = Vec::with_capacity(places.len() * (columns(most) + 1));
    for (&[level, slope, value], &i) in line.iter().zip(&places) {
        rows.extend([level, slope]);
        for pair in waves((i as f64 % period) / period).take(most) {
            rows.extend(pair.map(|wave| if wave.abs() < ZERO { 0.0 } else { wave }));
        }
        rows.push(value);
    }
    (trend.first(LINE).residual > STRAIGHT * trend.first(0).residual).then_some(Design {
        rows,
        places,
        span: values.len(),
        period,
        most,
    })
}

/// The p-value of `order` harmonics averaged over the noises, and the likeliest of these.
fn averaged(ladder: &[Rung], order: usize, count: usize) -> (f64, &Rung) {
    let restricted = |rung: &Rung| {
        let fit = rung.by(order);
        let misfit = count.saturating_sub(fit.rank) as f64 * fit.residual.ln();
        -(rung.ln_determinant + fit.ln_determinant + misfit) / 2.0
    };
    let likelihoods: Vec<f64> = ladder.iter().map(restricted).collect();
    let best = (0..ladder.len()).max_by(|&a, &b| likelihoods[a].total_cmp(&likelihoods[b]));
    let best = best.unwrap_or(0);
    let (mut sum, mut total) = (0.0, 0.0);
    for (rung, likelihood) in ladder.iter().zip(&likelihoods) {
        let weight = (likelihood - likelihoods[best]).exp();
        if weight > NEGLIGIBLE {
            sum += weight * f_test(rung.by(0), rung.by(order), count);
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
