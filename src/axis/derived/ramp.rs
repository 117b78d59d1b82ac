//! A smooth trend in rounded values, whose rounding errors are a perfect sawtooth.

use super::{GLANCE, bends, changes, largest};
use crate::detect::FEWEST_POINTS;
use crate::stats::Gram;

/// The trend is a polynomial with this many terms, which can follow growth that speeds up.
const TERMS: usize = 5;

/// Rounding errors have a twelfth of the squared unit as their variance. Noise of a quarter of a
/// unit adds the rest; more than that blurs the sawtooth away.
const MOST_VARIANCE: f64 = 0.15;

/// No value lies further from the trend than this many units.
const MOST_ERROR: f64 = 1.3;

/// Such errors bend a line by at most this many units.
const MOST_BEND: f64 = 4.01;

/// The trend covers this many units if it never turns back, and this many if noise makes it.
const LEAST_RISE: (f64, f64) = (1.99, 5.99);

/// Whether the values keep to a smooth trend but for their rounding.
pub(super) fn is_rounded(values: &[f64]) -> bool {
    let is_hopeless =
        |values| bend_sizes(values).is_some_and(|(unit, most)| most > MOST_BEND * unit);
    if is_hopeless(&values[..values.len().min(GLANCE)]) {
        return false;
    }
    let Some((unit, most)) = bend_sizes(values) else { return false };
    let moves = |sign: f64| changes(values).any(|change| sign * change > 0.0);
    let least_rise = if moves(1.0) && moves(-1.0) { LEAST_RISE.1 } else { LEAST_RISE.0 };
    let span = values.len() as f64;
    let known = || values.iter().enumerate().filter(|pair| pair.1.is_finite());
    let Some(((start, &first), (end, &last))) = known().next().zip(known().next_back()) else {
        return false;
    };
    // The polynomial passes near any few values.
    let is_short = known().nth(FEWEST_POINTS - 1).is_none();
    if is_short || most > MOST_BEND * unit || (last - first).abs() < least_rise * unit {
        return false;
    }
    let row = |(i, value): (usize, &f64)| {
        let chord = (last - first) * (i - start) as f64 / (end - start) as f64;
        let powers = (0..TERMS as i32).map(move |power| (2.0 * i as f64 / span - 1.0).powi(power));
        powers.chain([(value - first - chord) / unit])
    };
    let rows: Vec<f64> = known().flat_map(row).collect();
    let trend = Gram::of(&rows, TERMS + 1).regress(0..TERMS);
    let terms = trend.coefficients(TERMS);
    let error = |row: &[f64]| row[TERMS] - row.iter().zip(&terms).map(|(x, b)| x * b).sum::<f64>();
    trend.first(TERMS).residual <= MOST_VARIANCE * known().count() as f64
        && rows.chunks_exact(TERMS + 1).all(|row| error(row).abs() <= MOST_ERROR)
}

/// The least bend that is more than floating-point error, which is the unit, and the greatest.
fn bend_sizes(values: &[f64]) -> Option<(f64, f64)> {
    let least = 1e-12 * largest(values);
    let sizes = bends(values).map(f64::abs).filter(|&size| size > least);
    sizes.map(|size| (size, size)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}
