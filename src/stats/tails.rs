//! Tails of distributions, as surprisals.
//!
//! A surprisal is −ln of the number of results as good that chance is expected to give. Trying m
//! things takes ln m off it.

use std::f64::consts::{FRAC_1_PI, PI, TAU};

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::function::beta::checked_beta_reg;

use super::vector::quick_ln;

/// The standard errors on each side of an estimate that make a 95% interval.
pub(crate) const Z_95: f64 = 1.96;

/// The same where the standard error rests on `dof` degrees of freedom: Student's t.
pub(crate) fn interval_factor(dof: f64) -> f64 {
    // Beyond this, t is within 0.2% of the normal.
    const MANY: f64 = 1000.0;
    let student = StudentsT::new(0.0, 1.0, dof.max(1.0)).ok().filter(|_| dof < MANY);
    student.map_or(Z_95, |student| student.inverse_cdf(0.975))
}

/// The chance of at least one result as good.
pub(crate) fn p_value(surprisal: f64) -> f64 {
    -(-(-surprisal).exp()).exp_m1()
}

/// The inverse of [`p_value`].
pub(crate) fn surprisal_of(p_value: f64) -> f64 {
    -(-(-p_value).ln_1p()).ln()
}

/// A logarithm that is good enough for a surprisal.
#[inline]
pub(crate) fn ln(x: f64) -> f64 {
    f64::from(quick_ln(x as f32))
}

/// −ln P(Z > z) for a standard normal Z and z ≥ 0, by Börjesson and Sundberg's formula.
pub(crate) fn normal_surprisal(z: f64) -> f64 {
    z * z / 2.0 + ln(TAU.sqrt() * ((1.0 - 1.0 / PI) * z + (z * z + TAU).sqrt() / PI))
}

/// −ln P(G > x) for G ~ Gamma(`shape`). It is 0 up to the mean.
///
/// The tail is x times the density, over a continued fraction. That is taken in the form of
/// [`normal_surprisal`], which is exact for a shape of 1. The tails of statrs underflow at a
/// surprisal of 745, and strong cycles are ranked far beyond that.
#[inline]
pub(crate) fn gamma_surprisal(shape: f64, x: f64) -> f64 {
    /// The formula is poor at the mean, so it starts at this multiple of it.
    const FROM: f64 = 1.08;
    if !(shape > 0.0 && x > FROM * shape) {
        return 0.0;
    }
    let (excess, inverse) = (x - shape + 1.0, 1.0 / shape);
    let root = (excess * excess + TAU * (shape - 1.0)).max(1.0).sqrt();
    let fraction = (1.0 - FRAC_1_PI) * excess + FRAC_1_PI * root;
    x - shape - shape * ln(x * inverse)
        + ln(fraction * (TAU * inverse).sqrt())
        + inverse * (1.0 / 12.0)
}

/// The p-value of an F test: the chance that `added` regressors leave this `share` of the residual
/// sum of squares or less, where `free` degrees of freedom remain.
pub(crate) fn f_tail(added: usize, free: usize, share: f64) -> f64 {
    checked_beta_reg(free as f64 / 2.0, added as f64 / 2.0, share).unwrap_or(1.0)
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

#[cfg(test)]
mod tests {
    use statrs::function::gamma::gamma_ur;

    use super::*;

    #[test]
    fn the_gamma_tail_matches_the_incomplete_gamma_function() {
        for shape in [0.5_f64, 1.0, 1.5, 6.0, 32.0, 500.0] {
            for z in [2.0, 4.0, 10.0, 20.0] {
                let x = shape + z * shape.sqrt();
                let exact = -gamma_ur(shape, x).ln();
                assert!((gamma_surprisal(shape, x) - exact).abs() < 0.06, "shape {shape}, x {x}");
            }
        }
    }

    #[test]
    fn interval_factors_match_the_tables() {
        for (dof, factor) in
            [(0.0, 12.706), (1.0, 12.706), (5.0, 2.571), (999.0, 1.962), (1e9, 1.96)]
        {
            assert!((interval_factor(dof) - factor).abs() < 1e-3, "{dof} degrees of freedom");
        }
    }
}
