//! The rates that the detector states are the rates observed.

use periodik::{Detector, detect};
use rand::Rng;
use rayon::prelude::*;

use super::{autoregressive, noise, rng, series, wave};

/// Ten kinds of series with no period, in turn.
fn aperiodic(seed: u64) -> Vec<f64> {
    let len = (40.0 * 25f64.powf(rng(seed).random())) as usize;
    let white = noise(seed, len);
    match seed % 10 {
        0 => white,
        1 => autoregressive(white, 0.6),
        2 => autoregressive(white, 0.95),
        3 => autoregressive(white, 1.0),
        4 => autoregressive(autoregressive(white, 1.0), 1.0),
        5 => white.iter().zip(noise(!seed, len)).map(|(above, below)| above / below).collect(),
        6 => white.iter().map(|&value| f64::from(u8::from(value > 1.8))).collect(),
        7 => white.windows(6).map(|window| window.iter().sum()).collect(),
        8 => series(seed, len, 0.1, |t| 4.0 * t / len as f64)
            .iter()
            .map(|value| value.exp())
            .collect(),
        _ => series(seed, len, 1.0, |t| if t > 0.4 * len as f64 { 9.0 } else { 0.0 }),
    }
}

#[test]
fn false_alarms_stay_under_alpha_and_are_not_far_below_it() {
    const SERIES: u64 = 5000;
    for alpha in [0.05, 0.01] {
        let detector = Detector::new().alpha(alpha);
        let alarms = (0..SERIES)
            .into_par_iter()
            .filter(|&seed| detector.detect(&aperiodic(seed)).unwrap().is_periodic());
        let rate = alarms.count() as f64 / SERIES as f64;
        let sampling_error = (alpha * (1.0 - alpha) / SERIES as f64).sqrt();
        assert!(
            rate < alpha + 2.0 * sampling_error && rate > alpha / 5.0,
            "{rate} at alpha {alpha}"
        );
    }
}

#[test]
fn the_interval_holds_the_period_about_19_times_in_20() {
    const SERIES: u64 = 600;
    let covers = |&seed: &u64| {
        let (period, shift) =
            (rng(seed).random_range(8.0..60.0), rng(!seed).random_range(0.0..60.0));
        let red = autoregressive(noise(seed, 700), 0.3 * (seed % 3) as f64);
        let values: Vec<f64> = red
            .iter()
            .enumerate()
            .map(|(t, red)| wave(t as f64 + shift, period) + 0.5 * red)
            .collect();
        detect(&values)
            .periods
            .first()
            .is_some_and(|found| (found.low..=found.high).contains(&period))
    };
    let coverage = (0..SERIES).into_par_iter().filter(covers).count() as f64 / SERIES as f64;
    assert!((0.92..0.985).contains(&coverage), "{coverage}");
}
