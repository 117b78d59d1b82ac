//! Running totals, which only rise until they are reset.

use crate::stats::median;

/// A counter has at least this many rises in all, and for each reset.
const FEWEST_RISES: usize = 8;

/// A fall of more than this many mean rises is no slip of a meter.
const LARGE_FALL: f64 = 8.0;

/// What marks a series as a running total.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Counter {
    /// The positions of the first values after each reset.
    pub resets: Vec<usize>,
    /// Whether it is reset each time that it reaches one height, as a heap is collected when full.
    pub is_capped: bool,
}

impl Counter {
    /// The counter that the user has `declared` the values to be or not to be, or else a guess.
    pub(crate) fn of(values: &[f64], declared: Option<bool>) -> Option<Self> {
        let Some(is_counter) = declared else { return Self::find(values) };
        let falls = (1..values.len()).filter(|&i| values[i] < values[i - 1] / 2.0);
        is_counter.then(|| Self { resets: falls.collect(), is_capped: false })
    }

    /// Recognises a counter among values in time order. Ramps, and teeth that repeat exactly, are
    /// not counters: their increments say nothing. Nor is a level that is cut back again and again.
    fn find(values: &[f64]) -> Option<Self> {
        let (mut resets, mut peaks) = (Vec::new(), Vec::new());
        let (mut rises, mut dips, mut cuts, mut risen) = (0, 0, 0, 0.0);
        let (mut least, mut most) = (f64::INFINITY, 0.0f64);
        let mut previous: Option<(usize, f64)> = None;
        for (i, &value) in values.iter().enumerate().filter(|pair| pair.1.is_finite()) {
            if value < 0.0
                || dips > values.len() / 500
                || resets.len() > values.len() / FEWEST_RISES
            {
                return None;
            }
            let Some((j, before)) = previous.replace((i, value)) else { continue };
            if value >= before {
                rises += usize::from(value > before);
                risen += value - before;
                let rate = (value - before) / (i - j) as f64;
                (least, most) = (least.min(rate), most.max(rate));
            } else if value < before / 2.0 {
                resets.push(i);
                peaks.push(before);
            } else {
                dips += 1;
                let lasts = values.get(i + 1).is_some_and(|&next| next < before.midpoint(value));
                cuts += usize::from(lasts && before - value > LARGE_FALL * risen / rises as f64);
            }
        }
        let is_ramp = most - least <= most * 0.02;
        let repeats = peaks.len() >= 2 && peaks.iter().all(|p| (p / peaks[0] - 1.0).abs() < 1e-9);
        let rises_enough = rises >= FEWEST_RISES * resets.len().max(1) && rises >= 50 * dips;
        (rises_enough && !is_ramp && !repeats && cuts < 2)
            .then(|| Self { resets, is_capped: is_capped(peaks) })
    }

    /// Whether the resets come on a schedule throughout a series of `length` values.
    pub(crate) fn resets_regularly(&self, length: usize) -> bool {
        let &[first, .., last] = self.resets.as_slice() else { return false };
        let mean = (last - first) as f64 / (self.resets.len() - 1) as f64;
        let is_usual = |pair: &[usize]| ((pair[1] - pair[0]) as f64 / mean - 1.0).abs() < 0.15;
        let usual = self.resets.windows(2).filter(|pair| is_usual(pair)).count();
        4 * usual >= 3 * (self.resets.len() - 1) && first.max(length - last) as f64 <= 1.15 * mean
    }
}

/// Whether there are several `peaks`, and most are near their median.
fn is_capped(mut peaks: Vec<f64>) -> bool {
    const FEWEST: usize = 5;
    const NEAR: f64 = 0.15;
    let usual = median(&mut peaks);
    let near = peaks.iter().filter(|&&peak| (peak / usual - 1.0).abs() < NEAR).count();
    near >= FEWEST && 4 * near >= 3 * peaks.len()
}

/// Whether most values follow a gap.
pub(crate) fn is_sparse(values: &[f64]) -> bool {
    let paired =
        values.windows(2).filter(|pair| pair[0].is_finite() && pair[1].is_finite()).count();
    2 * (paired + 1) < values.iter().filter(|value| value.is_finite()).count()
}

/// Each value's rise over the one before; NaN for the first, after a gap and at a reset. Where
/// most values follow a gap, it is the mean rise in a row since the last.
pub(crate) fn increments(values: &[f64]) -> Vec<f64> {
    let rise = |before: f64, now: f64| if now >= before { now - before } else { f64::NAN };
    let mut rises = vec![f64::NAN; values.len()];
    let has_neighbours = !is_sparse(values);
    let rows = || (0..values.len()).filter(|&row| has_neighbours || values[row].is_finite());
    for (before, row) in rows().zip(rows().skip(1)) {
        rises[row] = rise(values[before], values[row]) / (row - before) as f64;
    }
    rises
}
