//! A quick and rough form of the test, which saves the proper one where it has no hope.

use multiversion::multiversion;

use super::regression::{shapes, waves};
use crate::series::Coverage;
use crate::stats::tails::gamma_surprisal;
use crate::stats::vector::{self, dot};

/// The surprisal of a season of up to `most` harmonics in noise that remembers one step.
/// NaN is a gap; the first and last values are known.
pub(super) fn surprisal(values: &[f64], period: f64, most: usize) -> f64 {
    let rest = about_line(values);
    let (count, bins) = (rest.len() as f32, period.round() as usize);
    let means = fold(&rest, period, bins);
    let repeats = count / bins as f32;
    let lagged = dot(&means, &means[1..]) + means[0] * means[bins - 1];
    let memory = (dot(&rest, &rest[1..]) - repeats * lagged)
        / (dot(&rest, &rest) - repeats * dot(&means, &means));
    let memory = if memory > 0.0 { memory.min(1.0) } else { 0.0 };
    let white = vector::combine(&rest[1..], &rest, |value, before| value - memory * before);

    let means = fold(&white, period, bins);
    let level = vector::mean(&means);
    let total = f64::from(dot(&white, &white) - count * level * level);
    let power = |harmonic: usize| {
        let turns = waves(harmonic as f64 / bins as f64).zip(&means);
        let add = |sum: [f64; 2], ([cos, sin], &mean): ([f64; 2], &f32)| {
            [sum[0] + cos * f64::from(mean), sum[1] + sin * f64::from(mean)]
        };
        let [a, b] = turns.fold([0.0; 2], add);
        2.0 * (a * a + b * b) / bins as f64
    };
    let test = |(order, share): (usize, f64)| {
        let (terms, squares) = match 2 * order + 1 >= bins {
            true => (bins - 1, f64::from(dot(&means, &means) - bins as f32 * level * level)),
            false => (2 * order, (1..=order).map(power).sum()),
        };
        let left = (1.0 - f64::from(repeats) * squares / total).max(f64::from(f32::EPSILON));
        let ratio = -(f64::from(count) - terms as f64 / 2.0 - 2.0) * left.ln();
        gamma_surprisal(terms as f64 / 2.0, ratio / 2.0) + share.ln()
    };
    shapes(most).map(test).fold(f64::NEG_INFINITY, f64::max)
}

/// The order of magnitude of some values, by which they are brought within single precision.
pub(super) fn size(values: &[f64]) -> f64 {
    let some =
        values.iter().step_by(values.len() / 8 + 1).chain(values.iter().find(|v| v.is_normal()));
    some.filter(|value| value.is_normal()).map(|value| value.abs()).reduce(f64::max).unwrap_or(1.0)
}

/// The values over their [`size`], less their least-squares line, with the gaps bridged.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(super) fn about_line(values: &[f64]) -> Vec<f32> {
    let scale = size(values).recip();
    let mut rest = vector::combine(values, values, |value, _| ((value - values[0]) * scale) as f32);
    if !vector::sum(&rest).is_finite() {
        Coverage::of(values).bridge(&mut rest);
    }
    let middle = (values.len() - 1) as f32 / 2.0;
    let mut ramp = vec![0.0; values.len()];
    for (time, i) in ramp.iter_mut().zip(0..values.len() as i32) {
        *time = i as f32 - middle;
    }
    let (mean, slope) = (vector::mean(&rest), dot(&rest, &ramp) / dot(&ramp, &ramp));
    rest.iter_mut().zip(&ramp).for_each(|(value, time)| *value -= mean + slope * time);
    rest
}

/// The mean at each of the first `bins` steps of a cycle.
#[multiversion(targets("x86_64+avx2"))]
fn fold(values: &[f32], period: f64, bins: usize) -> Vec<f32> {
    let (mut sums, share) = (vec![0.0; bins], bins as f32 / values.len() as f32);
    let starts = (0..).map(|cycle| (f64::from(cycle) * period + 0.5) as usize);
    for start in starts.take_while(|&start| start < values.len()) {
        sums.iter_mut().zip(&values[start..]).for_each(|(sum, value)| *sum += share * value);
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::testing::{less_line, noise, singles};

    #[test]
    fn values_about_their_line_are_those_of_a_plain_fit() {
        for (n, gap) in [(2, 0..0), (9, 4..5), (64, 0..0), (203, 0..0), (203, 30..47)] {
            let mut values: Vec<f64> =
                noise(1, n).iter().enumerate().map(|(i, y)| 1e6 + 0.1 * i as f64 + y).collect();
            values[gap].fill(f64::NAN);
            let mut bridged = values.clone();
            Coverage::of(&values).bridge(&mut bridged);
            let (rest, (plain, _)) = (about_line(&values), less_line(&bridged));
            assert_eq!(rest.len(), n);
            for (own, plain) in rest.into_iter().zip(plain) {
                assert!((f64::from(own) * size(&values) - plain).abs() < 1e-4, "{n} values");
            }
        }
    }

    #[test]
    fn a_fold_starts_each_cycle_at_the_nearest_sample() {
        for (len, period) in [(24, 12.0), (100, 7.0), (203, 52.18), (203, 11.6)] {
            let (values, bins) = (singles(1, len), f64::round(period) as usize);
            let means = fold(&values, period, bins);
            assert_eq!(means.len(), bins);
            for (bin, mean) in means.into_iter().enumerate() {
                let places = (0..len).map(|cycle| (cycle as f64 * period).round() as usize + bin);
                let sum: f32 = places.filter_map(|place| values.get(place)).sum();
                assert!((mean - sum * bins as f32 / len as f32).abs() < 1e-5, "{bin} of {period}");
            }
        }
    }
}
