//! What uneven times, events and text states share.

pub(super) mod nufft;
pub(super) mod peaks;
pub(super) mod ring;
pub(super) mod timeline;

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
