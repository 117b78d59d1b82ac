//! What uneven times, events and text states share.

pub(super) mod nufft;
pub(super) mod peaks;
pub(super) mod ring;
#[cfg(test)]
pub(super) mod testing;
pub(super) mod timeline;

use super::Detector;

/// The normal quantile for a 95% interval, widened as Student's t is for `dof` degrees of freedom.
pub(super) fn interval_factor(dof: f64) -> f64 {
    let dof = dof.max(1.0);
    1.96 + 2.4 / dof + 3.2 / (dof * dof)
}

/// The middle value, or the upper of the two. Reorders `values`, which must not be empty.
pub(super) fn median(values: &mut [f64]) -> f64 {
    quantile(values, 0.5)
}

/// The value with `share` of the others below it. Reorders `values`, which must not be empty.
pub(super) fn quantile(values: &mut [f64], share: f64) -> f64 {
    let rank = ((share * values.len() as f64) as usize).min(values.len() - 1);
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// The p-value for a surprise, which is its negative logarithm.
pub(super) fn p_value(surprise: f64) -> f64 {
    (-surprise).exp().min(1.0)
}

/// A lower bound on the surprise of `hits` or more in `tries`, each with this `chance` (Chernoff's).
pub(super) fn binomial_surprise(hits: f64, tries: f64, chance: f64) -> f64 {
    if hits <= chance * tries {
        return 0.0;
    }
    let term = |count: f64, chance: f64| {
        if count > 0.0 { count * (count / (tries * chance)).ln() } else { 0.0 }
    };
    term(hits, chance) + term(tries - hits, 1.0 - chance)
}

/// The mean of `values`, and half the width of its 95% interval.
pub(super) fn mean_and_error(values: &[f64]) -> (f64, f64) {
    let n = values.len() as f64;
    let mean = values.iter().sum::<f64>() / n;
    let variance =
        values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (n - 1.0).max(1.0);
    (mean, interval_factor(n - 1.0) * (variance / n).sqrt())
}

/// The length that `detector` reports for an estimate between `low` and `high`, if it reports one.
pub(super) fn length_asked_for(
    detector: &Detector,
    estimate: f64,
    low: f64,
    high: f64,
) -> Option<f64> {
    let (low, high) = (low * (1.0 - 1e-9), high * (1.0 + 1e-9));
    let (min, max) =
        (detector.min_period.unwrap_or(0.0), detector.max_period.unwrap_or(f64::INFINITY));
    let length = if detector.periods.is_empty() {
        estimate.max(min).min(max)
    } else {
        let distance = |period: &f64| (period - estimate).abs();
        detector.periods.iter().copied().min_by(|a, b| distance(a).total_cmp(&distance(b)))?
    };
    // A given period is allowed twice the interval, or one true period in twenty would be refused.
    let slack = if detector.periods.is_empty() { 0.0 } else { (high - low) / 2.0 };
    (low - slack..=high + slack).contains(&length).then_some(length)
}
