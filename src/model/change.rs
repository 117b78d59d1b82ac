//! Shapes that change over the history: what the neighbouring cycles have at each phase.

use super::part::{Part, without_trend};
use super::ranks::{Groups, sample};
use crate::stats::{bin_of, median, quantile};

/// A row is compared with this many cycles on each side.
const REACH: usize = 4;

/// A change is sought if misses two cycles apart correlate by this much. Under it, the noise in
/// the neighbours' median would outweigh what it gains.
const LEAST_CORRELATION: f64 = 0.25;

/// What to add to the part's shape at each observation, if `residuals` show that it changes. No
/// observation has a say in its own, so a spike stays one and the fit's cost is honest.
pub(super) fn of(part: &Part, residuals: &[f64]) -> Option<Vec<f32>> {
    if residuals.len() < (2 * REACH + 2) * part.samples {
        return None;
    }
    let misses = without_trend(residuals, part.window);
    let bins = if part.cycle.is_stepped { part.cycle.shape.len() } else { part.samples };
    let bin = |i: usize| bin_of(part.places.phase(i), bins);
    if correlation(&misses, bins, bin) < LEAST_CORRELATION {
        return None;
    }
    let mut members = Groups::new(bins, (0..misses.len()).map(|i| (bin(i), i)));
    let (mut change, mut known) = (vec![0.0; misses.len()], Vec::new());
    for bin in 0..bins {
        let (rows, mut place) = (members.get(bin), 0);
        known.clear();
        known.extend(rows.iter().map(|&i| misses[i]).filter(|x| x.is_finite()));
        for &i in rows.iter().filter(|_| known.len() > 2 * REACH) {
            change[i] = from_neighbours(&known, place.min(known.len() - 1)) as f32;
            place += usize::from(misses[i].is_finite());
        }
    }
    Some(change)
}

/// Between the misses two places apart in each bin, with the wildest held in.
fn correlation(misses: &[f64], bins: usize, bin: impl Fn(usize) -> usize) -> f64 {
    let most = quantile(&mut sample(misses.iter().map(|x| x.abs())), 0.99);
    let (mut latest, mut both, mut own) = (vec![[f64::NAN; 2]; bins], 0.0, f64::MIN_POSITIVE);
    for (i, &miss) in misses.iter().enumerate() {
        let held = if miss.abs() > most { most.copysign(miss) } else { miss };
        let latest = &mut latest[bin(i)];
        let [earlier, _] = std::mem::replace(latest, [latest[1], held]);
        if (earlier + held).is_finite() {
            (both, own) = (both + earlier * held, own + (earlier * earlier + held * held) / 2.0);
        }
    }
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
