//! Times that lie far from the rest, such as a zero among epochs.

use std::ops::Range;

/// With fewer distinct times than this, none is called stray.
const FEWEST_TO_CALL_STRAY: usize = 8;

/// At most this share of the times at each end are strays. More are a part of the series.
const MOST_STRAY_SHARE: f64 = 0.05;

/// The more times a gap would cut off, the wider it must be: this many spans of the rest for each.
const GAP_PER_STRAY: f64 = 0.75;

/// A gap of this many spans cuts off any number of strays.
const WIDEST_GAP: f64 = 6.0;

/// The ascending times that remain when a few at either end, cut off by a gap that rivals the span of the
/// rest, are left out.
pub(crate) fn without_strays(at: &[f64]) -> Range<usize> {
    let starts: Vec<usize> = (0..at.len()).filter(|&i| i == 0 || at[i] > at[i - 1]).collect();
    let n = starts.len();
    if n < FEWEST_TO_CALL_STRAY {
        return 0..at.len();
    }
    let time = |k: usize| at[starts[k]];
    let most = ((n as f64 * MOST_STRAY_SHARE) as usize).max(2);
    let span = (time(n - 1 - most) - time(most)) * n as f64 / (n - 2 * most) as f64;
    let cuts = |gap: f64, count: usize| gap > span * (count as f64 * GAP_PER_STRAY).min(WIDEST_GAP);
    let early = (1..=most).rev().find(|&k| cuts(time(k) - time(k - 1), k));
    let late = (1..=most).rev().find(|&k| cuts(time(n - k) - time(n - k - 1), k));
    early.map_or(0, |k| starts[k])..late.map_or(at.len(), |k| starts[n - k])
}

/// What to tell the user of this many strays.
pub(crate) fn note_on_strays(count: usize) -> Option<String> {
    let plural = if count == 1 { "" } else { "s" };
    (count > 0).then(|| format!("{count} stray time{plural} left out"))
}
