//! The least lag at which the end of a series repeats.

/// Comparisons allowed for each value, which keeps the search linear on any input.
const BUDGET_PER_VALUE: usize = 48;

/// The part of a series that repeats.
#[derive(Debug, PartialEq)]
pub(super) struct Repeat {
    /// Where the transient ends.
    pub start: usize,
    /// The last cycle, newest value first. NaN where a phase was never seen.
    pub cycle: Vec<f64>,
}

impl Repeat {
    /// The value that the cycle gives to `position` in a series of `len` values.
    pub fn expected(&self, position: usize, len: usize) -> f64 {
        self.cycle[(len - 1 - position) % self.cycle.len()]
    }
}

/// Finds the repeat that reaches furthest back, at its least lag. The last value must be known.
pub(super) fn longest_repeat(values: &[f64], tolerance: f64) -> Option<Repeat> {
    let n = values.len();
    let last = values[n - 1];
    // In a mostly constant series only the latest departure tells lags apart quickly.
    let anchor = values.iter().rposition(|&value| differ(value, last, tolerance))?;
    let longest = anchor.min(n / 2);
    let mut budget = BUDGET_PER_VALUE * n;
    let mut best = None;
    let mut next_lag = 2;
    while next_lag <= longest {
        let earlier = &values[n - 1 - longest..n - next_lag];
        let Some(found) = last_match(earlier, last, tolerance) else { break };
        let lag = longest - found;
        next_lag = lag + 1;
        if differ(values[anchor], values[anchor - lag], tolerance) {
            continue;
        }
        let needed = tail_needed(n, lag);
        let pairs = values[n - needed..].iter().rev().zip(values[n - needed..n - lag].iter().rev());
        let mismatch = pairs.into_iter().position(|(&a, &b)| differ(a, b, tolerance));
        let Some(left) = budget.checked_sub(mismatch.unwrap_or(n)) else { break };
        budget = left;
        if mismatch.is_some() {
            continue;
        }
        let repeat = fold_back(values, lag, tolerance);
        if n - repeat.start >= needed && repeat.cycle.iter().any(|&v| differ(v, last, tolerance)) {
            // Any other lag that fits inside this tail is a multiple (Fine and Wilf).
            next_lag = next_lag.max(n - repeat.start - lag);
            if best.as_ref().is_none_or(|best: &Repeat| repeat.start + lag / 2 < best.start) {
                best = Some(repeat);
            }
        }
    }
    best
}

/// Whether two values are both known, and not the same.
pub(super) fn differ(a: f64, b: f64, tolerance: f64) -> bool {
    let distance = (a - b).abs();
    distance > tolerance && distance < f64::INFINITY
}

/// Two cycles and half the series, or five cycles and a quarter; more of a very short series.
fn tail_needed(n: usize, lag: usize) -> usize {
    /// A short series must repeat over three quarters of it, up to this many values.
    const SHORT: usize = 32;
    (5 * lag).min((2 * lag).max(n / 2)).max(n / 4).max((3 * n / 4).min(SHORT))
}

/// The last position that does not differ from `target`. Whole blocks are tested without a branch.
fn last_match(values: &[f64], target: f64, tolerance: f64) -> Option<usize> {
    let mut end = values.len();
    for block in values.rchunks(16) {
        end -= block.len();
        if block.iter().fold(false, |any, &value| any | !differ(value, target, tolerance)) {
            return Some(end + block.iter().rposition(|&value| !differ(value, target, tolerance))?);
        }
    }
    None
}

/// Compares every value with the newest of its phase, so that neither gaps nor a creep get through.
fn fold_back(values: &[f64], lag: usize, tolerance: f64) -> Repeat {
    let mut cycle = vec![f64::NAN; lag];
    let mut start = values.len();
    for block in values.rchunks(lag) {
        for (&value, newest) in block.iter().rev().zip(&mut cycle) {
            if differ(value, *newest, tolerance) {
                return Repeat { start, cycle };
            }
            if newest.is_nan() && value.is_finite() {
                *newest = value;
            }
            start -= 1;
        }
    }
    Repeat { start, cycle }
}
