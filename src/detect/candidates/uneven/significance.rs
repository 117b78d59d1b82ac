//! How surprising a fit is under the null hypothesis.

/// The numbers of harmonics that are tried, each with its share of the false alarms.
pub(super) const SHAPES: [(usize, f64); 8] =
    [(1, 0.4), (2, 0.2), (3, 0.1), (4, 0.1), (5, 0.05), (6, 0.05), (8, 0.05), (12, 0.05)];

/// What was searched.
#[derive(Clone, Copy)]
pub(super) enum Trials {
    /// A scope this many peaks wide.
    Search(f64),
    /// This many given frequencies.
    Fixed(usize),
}

/// The most harmonics that `points` can bear.
pub(super) fn most_harmonics(points: usize) -> usize {
    let mut shapes = SHAPES.iter().map(|shape| shape.0);
    shapes.rfind(|harmonics| 4 * harmonics + 6 <= points).unwrap_or(1)
}

/// The surprisal of a log-likelihood `gain` from so many harmonics, allowing for the search.
///
/// At one frequency the share of variance left has a beta distribution. Over a scope, the chance is
/// the expected number of times that the statistic rises through its value (Rice's formula).
pub(super) fn surprisal(gain: f64, points: usize, harmonics: usize, trials: Trials) -> f64 {
    let ln_left = (-2.0 * gain / (points as f64 - 2.0)).min(0.0);
    let explained = -ln_left.exp_m1();
    let half_dof = (points as f64 - 2.0) / 2.0 - harmonics as f64;
    let (mut term, mut sum) = (1.0, 1.0);
    for j in 1..harmonics {
        term *= (half_dof + j as f64 - 1.0) * explained / j as f64;
        sum += term;
    }
    let ln_trials = match trials {
        Trials::Fixed(count) => (count as f64).ln(),
        Trials::Search(width) => {
            let h = harmonics as f64;
            let mean_square_harmonic = (h + 1.0) * (2.0 * h + 1.0) / 6.0;
            let sharpness = (half_dof * explained * mean_square_harmonic).max(1.0);
            width.max(1.0).ln() + 0.5 * (sharpness.ln() - ln_left)
        }
    };
    let share = SHAPES.iter().find(|shape| shape.0 >= harmonics).map_or(1.0, |shape| shape.1);
    -half_dof * ln_left - f64::ln(sum) - ln_trials + share.ln()
}

/// The surprisal to take off where red noise explains much of what the harmonics do.
///
/// Each parameter costs by how finely it is tuned. That goes with `own_gain`, which the harmonics
/// make in the noise that they leave, and not with the smaller `gain` over the null hypothesis.
pub(super) fn tuning_cost(gain: f64, own_gain: f64, points: usize, harmonics: usize) -> f64 {
    /// Keeps the exponential finite.
    const MOST_EXPONENT: f64 = 600.0;
    let ln_sharpness =
        |gain: f64| (2.0 * gain.max(1.0) / (points as f64 - 2.0)).min(MOST_EXPONENT).exp_m1().ln();
    (harmonics as f64 + 0.5) * (ln_sharpness(own_gain) - ln_sharpness(gain)).max(0.0)
}

/// Discounts a gain for lopsided values, a few of which can line up with a lopsided shape by chance.
///
/// Their match has a tail like a Poisson count's and not a Gaussian's (Bennett's inequality).
pub(super) fn allowing_for_skew(gain: f64, values: &[f64], cycle: &[f64]) -> f64 {
    /// Below this the discount is nil, and its formula is lost in rounding.
    const LEAST_EXCESS: f64 = 1e-3;
    let skew = skewness(values) * skewness(cycle) / (values.len() as f64).sqrt();
    let excess = skew * (2.0 * gain).sqrt();
    if excess > LEAST_EXCESS {
        ((1.0 + excess) * excess.ln_1p() - excess) / (skew * skew)
    } else {
        gain
    }
}

fn skewness(centred: &[f64]) -> f64 {
    let moment = |power| centred.iter().map(|x| x.powi(power)).sum::<f64>() / centred.len() as f64;
    moment(3) / moment(2).powf(1.5)
}
