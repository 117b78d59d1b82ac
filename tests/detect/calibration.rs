//! The rates that the detector states are the rates observed.

use periodik::{Detector, detect};
use rand::Rng;
use rayon::prelude::*;

use super::{autoregressive, noise, rng, series, wave};

/// Makes a series with no period out of white noise. The seed is for any further noise.
type Kind = fn(Vec<f64>, u64) -> Vec<f64>;

const KINDS: [(&str, Kind); 10] = [
    ("white", |white, _| white),
    ("red", |white, _| autoregressive(white, 0.6)),
    ("nearly a walk", |white, _| autoregressive(white, 0.95)),
    ("walk", |white, _| autoregressive(white, 1.0)),
    ("summed walk", |white, _| autoregressive(autoregressive(white, 1.0), 1.0)),
    ("Cauchy", |white, seed| {
        white.iter().zip(noise(!seed, white.len())).map(|(above, below)| above / below).collect()
    }),
    ("rare spikes", |white, _| white.iter().map(|&value| f64::from(value > 1.8)).collect()),
    ("rolling sum", |white, _| white.windows(6).map(|window| window.iter().sum()).collect()),
    ("growth", |white, seed| {
        let logs = series(seed, white.len(), 0.1, |t| 4.0 * t / white.len() as f64);
        logs.into_iter().map(f64::exp).collect()
    }),
    ("level shift", |white, seed| {
        series(seed, white.len(), 1.0, |t| 9.0 * f64::from(t > 0.4 * white.len() as f64))
    }),
];

/// The share of `count` series of a kind, of 40 to 1,000 points, that are called periodic.
fn false_alarm_rate(kind: usize, count: u64, alpha: f64) -> f64 {
    let is_alarm = |&draw: &u64| {
        let seed = draw * KINDS.len() as u64 + kind as u64;
        let len = (40.0 * 25f64.powf(rng(seed).random())) as usize;
        let values = KINDS[kind].1(noise(seed, len), seed);
        Detector::new().alpha(alpha).detect(&values).unwrap().is_periodic()
    };
    (0..count).into_par_iter().filter(is_alarm).count() as f64 / count as f64
}

/// The highest rate in `count` series that sampling error explains.
fn ceiling(alpha: f64, count: u64) -> f64 {
    alpha + 2.0 * (alpha * (1.0 - alpha) / count as f64).sqrt()
}

#[test]
fn false_alarms_stay_under_alpha_for_each_kind() {
    // The drift model cannot follow the notches in a rolling sum's spectrum: see docs/accuracy.md.
    for (alpha, of_rolling_sums) in [(0.05, 0.08), (0.01, 0.035)] {
        for (kind, (name, _)) in KINDS.iter().enumerate() {
            let rate = false_alarm_rate(kind, 1000, alpha);
            let stated = if *name == "rolling sum" { of_rolling_sums } else { alpha };
            assert!(rate < ceiling(stated, 1000), "{name}: {rate} at alpha {alpha}");
        }
    }
}

#[test]
fn false_alarms_stay_under_alpha_and_are_not_far_below_it() {
    for alpha in [0.05, 0.01] {
        let rates = (0..KINDS.len()).map(|kind| false_alarm_rate(kind, 500, alpha));
        let rate = rates.sum::<f64>() / KINDS.len() as f64;
        assert!(rate < ceiling(alpha, 5000) && rate > alpha / 5.0, "{rate} at alpha {alpha}");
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
