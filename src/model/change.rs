//! Shapes that change over the history: what the neighbouring cycles have at each phase.

use super::decompose::{Part, without_trend};
use crate::stats::{bin_of, median, quantile};

/// A row is compared with this many cycles on each side.
const REACH: usize = 4;

/// A change is sought if misses two cycles apart correlate by this much. Under it, the noise in
/// the neighbours' median would outweigh what it gains.
const LEAST_CORRELATION: f64 = 0.25;

/// What to add to the part's shape at each observation, if `residuals` show that it changes. No
/// observation has a say in its own, so a spike stays one and the fit's cost is honest.
pub(super) fn of(part: &Part, residuals: &[f64]) -> Option<Vec<f64>> {
    if residuals.len() < (2 * REACH + 2) * part.samples {
        return None;
    }
    let misses = without_trend(residuals, part.window);
    let bins = if part.cycle.is_stepped { part.cycle.shape.len() } else { part.samples };
    let mut members = vec![Vec::new(); bins];
    for (i, &phase) in part.phases.iter().enumerate() {
        members[bin_of(phase, bins)].push(i);
    }
    if correlation(&members, &misses) < LEAST_CORRELATION {
        return None;
    }
    let mut change = vec![0.0; misses.len()];
    for rows in &members {
        let known: Vec<f64> = rows.iter().map(|&i| misses[i]).filter(|x| x.is_finite()).collect();
        let mut place = 0;
        for &i in rows.iter().filter(|_| known.len() > 2 * REACH) {
            change[i] = from_neighbours(&known, place.min(known.len() - 1));
            place += usize::from(misses[i].is_finite());
        }
    }
    Some(change)
}

/// Between the misses two places apart in each list of rows, with the wildest held in.
fn correlation(members: &[Vec<usize>], misses: &[f64]) -> f64 {
    let mut sizes: Vec<f64> = misses.iter().map(|x| x.abs()).filter(|x| x.is_finite()).collect();
    let most = quantile(&mut sizes, 0.99);
    let held = |i: usize| misses[i].abs().min(most).copysign(misses[i]);
    let pairs = members.iter().flat_map(|rows| rows.iter().zip(rows.iter().skip(2)));
    let pairs = pairs.filter(|(a, b)| (misses[**a] + misses[**b]).is_finite());
    let (both, own) = pairs.fold((0.0, f64::MIN_POSITIVE), |sums, (&a, &b)| {
        (sums.0 + held(a) * held(b), sums.1 + held(a).hypot(held(b)).powi(2) / 2.0)
    });
    both / own
}

/// The median of the others around a place. At the ends they lie on one side, so their slope is
/// allowed for.
fn from_neighbours(values: &[f64], place: usize) -> f64 {
    let first = place.saturating_sub(REACH).min(values.len() - 2 * REACH - 1);
    let others: [usize; 2 * REACH] =
        std::array::from_fn(|k| first + k + usize::from(first + k >= place));
    let rise = |k: usize| {
        let (from, to) = (others[k], others[k + REACH]);
        (values[to] - values[from]) / (to - from) as f64
    };
    let slope = match first + REACH == place {
        true => 0.0,
        false => median(&mut std::array::from_fn::<_, REACH, _>(rise)),
    };
    median(&mut others.map(|other| values[other] + slope * (place as f64 - other as f64)))
}
