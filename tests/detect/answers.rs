//! The right periods for each kind of series.

use periodik::{Detector, ErrorKind, Rejection, Verdict, detect};

use rand::Rng;

use super::{autoregressive, lengths, noise, rng, series, wave};

#[track_caller]
fn assert_periods(values: &[f64], expected: &[f64]) {
    let found = lengths(&detect(values));
    let agrees =
        found.iter().zip(expected).all(|(found, expected)| (found / expected - 1.0).abs() < 0.02);
    assert!(agrees && found.len() == expected.len(), "found {found:?}, expected {expected:?}");
}

fn step(is_on: bool) -> f64 {
    f64::from(u8::from(is_on))
}

#[test]
fn each_verdict_has_its_series() {
    let verdict = |values: &[f64]| detect(values).verdict;
    assert_eq!(verdict(&noise(1, 600)), Verdict::Noise);
    assert_eq!(verdict(&autoregressive(noise(1, 600), 1.0)), Verdict::Drift);
    assert_eq!(verdict(&series(1, 300, 0.0, |t| 0.1 * t)), Verdict::Drift);
    assert_eq!(verdict(&series(1, 300, 1.0, |t| 9.0 * step(t > 120.0))), Verdict::Drift);
    assert_eq!(verdict(&[0.1; 50]), Verdict::Constant);
    assert_eq!(
        verdict(&[1.0, 2.0, f64::NAN, 4.0, 1.0, 2.0, f64::INFINITY, 4.0]),
        Verdict::TooShort
    );
    assert_eq!(verdict(&[]), Verdict::TooShort);
}

#[test]
fn the_fundamental_is_reported_and_not_a_stronger_harmonic() {
    assert_periods(
        &series(2, 900, 0.3, |t| 0.4 * wave(t, 30.0) + wave(t, 15.0) + wave(t, 10.0)),
        &[30.0],
    );
    assert_periods(&series(3, 3000, 1.0, |t| 10.0 * step(t % 211.0 == 5.0)), &[211.0]);
}

#[test]
fn several_periods_come_strongest_first() {
    assert_periods(&series(4, 1200, 0.4, |t| wave(t, 17.0) + 2.0 * wave(t, 41.5)), &[41.5, 17.0]);
    assert_periods(&series(5, 1200, 0.4, |t| 2.0 * wave(t, 40.0) + wave(t, 32.0)), &[40.0, 32.0]);
    let office = |t: f64| 6.0 * step((9.0..18.0).contains(&(t % 24.0)) && t % 168.0 < 120.0);
    assert_periods(&series(6, 1344, 1.0, office), &[24.0, 168.0]);
    assert_periods(&series(6, 1344, 0.0, office), &[24.0, 168.0]);
}

#[test]
fn periods_run_from_two_samples_to_half_the_span() {
    assert_periods(&series(7, 60, 0.2, |t| t % 2.0), &[2.0]);
    assert_periods(&series(8, 400, 0.2, |t| wave(t, 2.37)), &[2.37]);
    assert_periods(&series(9, 20_000, 0.2, |t| wave(t, 9000.0)), &[9000.0]);
    assert_eq!(detect(&series(10, 36, 0.1, |t| wave(t, 12.0))).notes, ["few cycles"]);
}

#[test]
fn a_sampled_edge_keeps_its_fractional_period() {
    for sigma in [0.0, 0.1] {
        assert_periods(&series(11, 900, sigma, |t| t / 7.5 % 1.0), &[7.5]);
        assert_periods(&series(12, 900, sigma, |t| step(t / 18.8 % 1.0 < 0.4)), &[18.8]);
    }
}

#[test]
fn trends_shifts_outliers_and_gaps_do_not_hide_a_period() {
    let troubles: [fn(f64, f64) -> f64; 7] = [
        |t, x| x + 0.01 * t * t,
        |t, x| x + 40.0 * step(t > 333.0) - 25.0 * step(t > 700.0),
        |t, x| if rng(t as u64).random_bool(0.02) { x + 80.0 } else { x },
        |t, x| if t == 444.0 { -1e30 } else { x },
        |t, x| {
            if rng(t as u64).random_bool(0.2) || (300.0..600.0).contains(&t) { f64::NAN } else { x }
        },
        |t, x| (t / 150.0 + 0.2 * x).exp(),
        |_, x| x + 1e12,
    ];
    for trouble in troubles {
        let clean = series(13, 1000, 0.4, |t| wave(t, 28.0));
        assert_periods(
            &clean.iter().enumerate().map(|(t, &x)| trouble(t as f64, x)).collect::<Vec<_>>(),
            &[28.0],
        );
    }
}

#[test]
fn a_wandering_beat_outranks_a_steady_hum() {
    let mut beats = vec![40.0];
    noise(14, 24)
        .iter()
        .for_each(|jitter| beats.push(beats[beats.len() - 1] + 200.0 * (1.0 + 0.04 * jitter)));
    let pulses =
        |t: f64| beats.iter().map(|beat| 8.0 * (-((t - beat) / 4.0).powi(2)).exp()).sum::<f64>();
    let detection = detect(&series(15, 4800, 0.1, |t| pulses(t) + 0.3 * wave(t, 6.0)));
    let beat = &detection.periods[0];
    assert!(
        beat.wanders && (beat.low..=beat.high).contains(&((beats[23] - beats[0]) / 23.0)),
        "{beat:?}"
    );
}

#[test]
fn the_range_is_inclusive_and_hides_no_fundamental() {
    let values = series(16, 1500, 0.3, |t| wave(t, 24.0) + wave(t, 12.0) + wave(t, 110.0));
    let within = |detector: Detector| detector.detect(&values).unwrap();
    assert_eq!(lengths(&within(Detector::new().min_period(24.0).max_period(24.0))), [24.0]);
    assert_eq!(lengths(&within(Detector::new().min_period(30.0))), [110.0]);
    let narrow = within(Detector::new().max_period(20.0));
    assert_eq!(narrow.periods, []);
    assert!(
        narrow
            .rejected
            .iter()
            .any(|candidate| candidate.period == 24.0 && candidate.reason == Rejection::OutOfRange)
    );
}

#[test]
fn named_periods_are_the_only_ones_tested() {
    let values = series(17, 1500, 1.0, |t| wave(t, 24.0) + 2.0 * wave(t, 110.0));
    let detection = Detector::new().periods([24.0, 37.0, 48.0]).detect(&values).unwrap();
    assert_eq!(lengths(&detection), [24.0]);
    assert_eq!(detection.rejected.len(), 2);
}

#[test]
fn nonsensical_options_are_refused() {
    let new = Detector::new;
    for detector in [
        new().alpha(0.0),
        new().alpha(f64::NAN),
        new().min_period(-1.0),
        new().min_period(9.0).max_period(8.0),
        new().periods([0.0]),
    ] {
        assert_eq!(detector.detect(&noise(18, 50)).unwrap_err().kind(), ErrorKind::Usage);
    }
}

#[test]
fn two_missed_cycles_are_not_a_second_period() {
    for seed in 0..12 {
        let missed = [3.0, 12.0 + seed as f64];
        let signal = |t: f64| wave(t, 48.0) * step(!missed.contains(&(t / 48.0).floor()));
        assert_periods(&series(seed, 1344, 0.1, signal), &[48.0]);
    }
}

#[test]
fn a_harmonic_of_a_spike_train_is_no_period_of_its_own() {
    let has_another = |seed: &u64| {
        let period = f64::from(rng(*seed).random_range(90..130));
        let spikes = series(*seed, 2000, 0.3, |t| 10.0 * step(t % period == 13.0));
        let found = lengths(&detect(&spikes));
        found.len() > 1 && found.iter().any(|length| (length / period - 1.0).abs() < 0.01)
    };
    let wrong = (0..100).filter(has_another).count();
    assert!(wrong <= 14, "{wrong} of 100");
}
