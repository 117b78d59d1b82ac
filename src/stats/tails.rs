//! Tail probabilities and intervals.

/// The normal quantile for a 95% interval, widened as Student's t is for `dof` degrees of freedom.
pub(crate) fn interval_factor(dof: f64) -> f64 {
    let dof = dof.max(1.0);
    1.96 + 2.4 / dof + 3.2 / (dof * dof)
}

/// The middle value, or the upper of the two. Reorders `values`, which must not be empty.
pub(crate) fn median(values: &mut [f64]) -> f64 {
    quantile(values, 0.5)
}

/// The value with `share` of the others below it. Reorders `values`, which must not be empty.
pub(crate) fn quantile(values: &mut [f64], share: f64) -> f64 {
    let rank = ((share * values.len() as f64) as usize).min(values.len() - 1);
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// The p-value for a surprisal, which is its negative logarithm.
pub(crate) fn p_value(surprisal: f64) -> f64 {
    (-surprisal).exp().min(1.0)
}

/// A lower bound on the surprisal of `hits` or more in `tries`, each with this `chance` (Chernoff's).
pub(crate) fn binomial_surprisal(hits: f64, tries: f64, chance: f64) -> f64 {
    if hits <= chance * tries {
        return 0.0;
    }
    let term = |count: f64, chance: f64| {
        if count > 0.0 { count * (count / (tries * chance)).ln() } else { 0.0 }
    };
    term(hits, chance) + term(tries - hits, 1.0 - chance)
}

/// The mean of `values`, and half the width of its 95% interval.
pub(crate) fn mean_and_error(values: &[f64]) -> (f64, f64) {
    let n = values.len() as f64;
    let mean = values.iter().sum::<f64>() / n;
    let variance =
        values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (n - 1.0).max(1.0);
    (mean, interval_factor(n - 1.0) * (variance / n).sqrt())
}
