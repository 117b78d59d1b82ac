use super::*;
use crate::detect::{Detection, decide};
use crate::series::testing::{noise, wave};

/// The answer from this test alone, on the whole of alpha.
fn judged(values: &[f64], period: f64, alpha: f64) -> Detection {
    let detector = Detector::new().alpha(alpha);
    let seasons = [Season::new(period, 0.0)];
    let mut findings = Findings::new(values.len(), 0.0, values.len() as f64);
    Seasons {
        detector: &detector,
        values,
        whole: values,
        seasons: &seasons,
        share: 1.0,
        step: 1.0,
    }
    .extend(&mut findings);
    decide(findings)
}

fn summed(values: Vec<f64>) -> Vec<f64> {
    let add = |total: &mut f64, value: f64| {
        *total += value;
        Some(*total)
    };
    values.into_iter().scan(0.0, add).collect()
}

fn with_noise(seed: u64, len: usize, shape: impl Fn(usize) -> f64) -> Vec<f64> {
    noise(seed, len).into_iter().enumerate().map(|(i, noise)| shape(i) + noise).collect()
}

#[test]
fn noise_of_any_smoothness_keeps_to_alpha() {
    const SEEDS: u64 = 200;
    for sums in 0..3 {
        let is_significant = |&seed: &u64| {
            let values = (0..sums).fold(noise(seed, 24), |values, _| summed(values));
            regression::fit(&values, 12.0, 6).unwrap().p_value <= 0.05
        };
        let alarms = (0..SEEDS).filter(is_significant).count();
        assert!(alarms <= 16, "{alarms} of {SEEDS}, summed {sums} times");
    }
}

#[test]
fn two_decembers_are_a_year_on_a_walk_and_with_gaps() {
    for seed in 0..10 {
        let mut values = summed(noise(seed, 24));
        values.iter_mut().skip(11).step_by(12).for_each(|value| *value += 15.0);
        assert_eq!(judged(&values, 12.0, 0.01).period(), Some(12.0), "seed {seed}");
        values[4] = f64::NAN;
        assert_eq!(judged(&values, 12.0, 0.01).period(), Some(12.0), "seed {seed}, with a gap");
    }
}

#[test]
fn one_event_is_no_season() {
    let rise = |i: usize| 500.0 * ((i as f64 - 55.0) / 6.0).tanh();
    for seed in 0..5 {
        assert!(!judged(&with_noise(seed, 110, rise), 52.0, 0.01).is_periodic(), "seed {seed}");
    }
}

#[test]
fn two_orders_that_fall_in_one_month_are_no_season() {
    let orders: Vec<f64> = (0..24).map(|month| if month % 12 == 3 { 7.0 } else { 0.0 }).collect();
    let p_value = judged(&orders, 12.0, 0.01).p_value.unwrap();
    assert!((p_value - 1.0 / 23.0 / 0.6).abs() < 1e-9, "{p_value}");
}

#[test]
fn a_shape_that_repeats_within_the_season_has_the_shorter_period() {
    let values = with_noise(3, 48, |i| 5.0 * wave(i as f64, 6.0));
    assert_eq!(judged(&values, 12.0, 0.01).period(), Some(6.0));
}

#[test]
fn the_scale_of_the_values_changes_nothing() {
    let values = with_noise(4, 60, |i| 1.5 * wave(i as f64, 12.0));
    let p_value = |scale: f64| {
        let scaled: Vec<f64> = values.iter().map(|value| value * scale).collect();
        judged(&scaled, 12.0, 0.01).periods[0].p_value
    };
    for scale in [1e-200, 1e200] {
        assert!((p_value(scale) / p_value(1.0) - 1.0).abs() < 1e-6, "{scale}");
    }
}
