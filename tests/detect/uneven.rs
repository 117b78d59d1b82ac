//! Values at uneven times.

use periodik::{Detection, Detector, ErrorKind, Rejection, Verdict};

use super::dice::{Dice, assert_covers, assert_periods, assert_rare};
use super::wave;

/// Judges `signal` plus noise at `n` times spread over 400 days.
fn judged(
    detector: &Detector,
    dice: &mut Dice,
    n: usize,
    noise: f64,
    signal: impl Fn(f64) -> f64,
) -> Detection {
    let times = dice.times(n, 400.0);
    let values: Vec<f64> = times.iter().map(|&time| signal(time) + noise * dice.normal()).collect();
    detector.detect_uneven(&times, &values).unwrap()
}

fn walk(dice: &mut Dice, times: &[f64], memory: f64) -> Vec<f64> {
    let (mut level, mut previous) = (0.0, times[0]);
    let step = |&time: &f64| {
        let kept = (-(time - std::mem::replace(&mut previous, time)) / memory).exp();
        level = kept * level + (memory * (1.0 - kept * kept) / 2.0).sqrt() * dice.normal();
        level
    };
    times.iter().map(step).collect()
}

#[test]
fn a_period_shorter_than_the_spacing_is_found_only_when_asked_for() {
    let run = |detector: Detector| judged(&detector, &mut Dice::new(1), 150, 0.3, |t| wave(t, 1.3));
    assert_periods(&run(Detector::new()), &[]);
    let detection = run(Detector::new().min_period(1.0));
    assert_periods(&detection, &[1.3]);
    assert!((detection.strength - 0.85).abs() < 0.05);
    assert_eq!(detection.evidence.unwrap().map.successors(), [1, 2, 3, 0]);
}

#[test]
fn a_sawtooth_seen_only_at_night_is_told_from_its_daily_aliases() {
    let mut dice = Dice::new(2);
    for period in [0.37, 0.55, 0.62] {
        let times: Vec<f64> =
            (0..60).map(|_| f64::from(dice.below(600)) + dice.between(0.0, 0.25)).collect();
        let curve =
            |time: &f64| (1..5).map(f64::from).map(|h| wave(*time, period / h) / h).sum::<f64>();
        let values: Vec<f64> = times.iter().map(|time| curve(time) + 0.1 * dice.normal()).collect();
        assert_periods(
            &Detector::new().min_period(0.1).detect_uneven(&times, &values).unwrap(),
            &[period],
        );
    }
}

#[test]
fn shapes_give_their_fundamental_and_sums_each_period() {
    let mut dice = Dice::new(3);
    let mut check = |n, noise, signal: fn(f64) -> f64, periods: &[f64]| {
        assert_periods(&judged(&Detector::new(), &mut dice, n, noise, signal), periods);
    };
    check(300, 0.2, |t| 0.6 * wave(t, 24.0) + wave(t, 12.0) + 0.8 * wave(t, 8.0), &[24.0]);
    check(600, 0.15, |t| f64::from(t % 17.0 < 1.0), &[17.0]);
    check(300, 0.3, |t| wave(t, 13.0) + 0.7 * wave(t, 31.0), &[13.0, 31.0]);
    check(300, 0.3, |t| wave(t, 5.0) + f64::from(t % 35.0 > 25.0), &[5.0, 35.0]);
    check(200, 0.3, |t| wave(t, 170.0), &[170.0]);
    check(100, 0.0, |t| wave(t, 11.1), &[11.1]);
    check(150, 0.3, |t| wave(t, 9.0) + t / 5.0, &[9.0]);
    check(150, 0.3, |t| wave(t, 9.0) + if t.fract() < 0.03 { 1e6 } else { 0.0 }, &[9.0]);
}

#[test]
fn a_cycle_is_found_on_a_walk_that_dwarfs_it() {
    let mut dice = Dice::new(4);
    let times = dice.times(3000, 400.0);
    let mut values = walk(&mut dice, &times, 1e4);
    assert_eq!(Detector::new().detect_uneven(&times, &values).unwrap().verdict, Verdict::Drift);
    values.iter_mut().zip(&times).for_each(|(value, &time)| *value += 0.5 * wave(time, 2.7));
    assert_periods(&Detector::new().detect_uneven(&times, &values).unwrap(), &[2.7]);
}

#[test]
fn options_are_obeyed() {
    let run = |detector: Detector| {
        judged(&detector, &mut Dice::new(5), 200, 0.3, |t| wave(t, 13.0) + wave(t, 31.0))
    };
    assert_periods(&run(Detector::new().max_period(20.0)), &[13.0]);
    assert_periods(&run(Detector::new().min_period(20.0)), &[31.0]);
    assert_periods(&run(Detector::new().min_period(13.0).max_period(31.0)), &[13.0, 31.0]);
    assert_periods(&run(Detector::new().alpha(1e-200)), &[]);
    assert_eq!(run(Detector::new().periods([13.0, 17.0, 1e9])).period(), Some(13.0));
    assert_eq!(run(Detector::new().periods([26.0])).rejected[0].reason, Rejection::Multiple);
}

#[test]
fn order_scale_offset_and_a_stray_time_change_nothing() {
    let mut dice = Dice::new(6);
    let times = dice.times(120, 400.0);
    let values: Vec<f64> =
        times.iter().map(|&time| wave(time, 19.0) + 0.3 * dice.normal()).collect();
    let period = |times: &[f64], values: &[f64]| {
        Detector::new().detect_uneven(times, values).unwrap().period().unwrap()
    };
    let plain = period(&times, &values);
    for (scale, offset) in [(1e300, 0.0), (-1e-300, 0.0), (1.0, 1e9)] {
        let mut times: Vec<f64> = times.iter().rev().map(|time| 60.0 * time + 1.7e9).collect();
        let mut values: Vec<f64> =
            values.iter().rev().map(|value| value * scale + offset).collect();
        times.extend([0.0, f64::NAN, 1.7e9]);
        values.extend([offset, offset, f64::INFINITY]);
        assert!((period(&times, &values) / (60.0 * plain) - 1.0).abs() < 1e-6);
    }
}

#[test]
fn series_with_nothing_to_search_get_their_verdicts() {
    let verdict = |n, signal: fn(f64) -> f64| {
        judged(&Detector::new(), &mut Dice::new(7), n, 0.0, signal).verdict
    };
    assert_eq!(verdict(0, |t| t), Verdict::TooShort);
    assert_eq!(verdict(7, |t| t), Verdict::TooShort);
    assert_eq!(verdict(50, |_| 0.1), Verdict::Constant);
    assert_eq!(verdict(50, |t| 3.0 * t), Verdict::Drift);
    assert_eq!(verdict(300, |t| (t - 150.0).powi(2)), Verdict::Drift);
    assert_eq!(
        judged(&Detector::new(), &mut Dice::new(7), 200, 1.0, |_| 0.0).verdict,
        Verdict::Noise
    );
    assert_eq!(Detector::new().detect_uneven(&[1.0], &[]).unwrap_err().kind(), ErrorKind::Usage);
}

#[test]
fn the_interval_holds_the_period() {
    let mut dice = Dice::new(8);
    assert_covers(23.0, || judged(&Detector::new(), &mut dice, 60, 0.4, |t| wave(t, 23.0)));
}

#[test]
fn noise_is_periodic_no_more_often_than_alpha() {
    type Noise = fn(&mut Dice, &[f64]) -> Vec<f64>;
    let kinds: [(&str, Noise); 4] = [
        ("white", |dice, times| times.iter().map(|_| dice.normal()).collect()),
        ("skewed", |dice, times| times.iter().map(|_| dice.normal().exp()).collect()),
        ("red", |dice, times| walk(dice, times, 15.0)),
        ("walk", |dice, times| walk(dice, times, 1e5)),
    ];
    let mut dice = Dice::new(9);
    for (alpha, (name, noise)) in
        [0.01, 0.05].into_iter().flat_map(|alpha| kinds.map(|kind| (alpha, kind)))
    {
        assert_rare(name, alpha, 100, || {
            let times = dice.times(60, 400.0);
            Detector::new().alpha(alpha).detect_uneven(&times, &noise(&mut dice, &times)).unwrap()
        });
    }
}
