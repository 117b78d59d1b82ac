//! Event times.

use periodik::{Detection, Detector, Verdict};

use super::dice::{Dice, assert_covers, assert_periods, assert_rare};
use super::wave;

const DAY: f64 = 86_400.0;

fn judged(times: &[f64]) -> Detection {
    Detector::new().detect_events(times).unwrap()
}

fn beacon(dice: &mut Dice, beats: u32, period: f64, jitter: f64, loss: f64) -> Vec<f64> {
    let beat =
        |i| (!dice.chance(loss)).then(|| f64::from(i) * period + jitter * dice.between(-1.0, 1.0));
    (0..beats).filter_map(beat).collect()
}

fn waits(n: usize, mut wait: impl FnMut() -> f64) -> Vec<f64> {
    std::iter::successors(Some(0.0), |time| Some(time + wait())).take(n).collect()
}

fn retried(times: &[f64], delays: &[f64]) -> Vec<f64> {
    times
        .iter()
        .flat_map(|time| [0.0].iter().chain(delays).map(move |delay| time + delay))
        .collect()
}

#[test]
fn a_beacon_is_found_through_jitter_losses_retries_and_other_events() {
    let mut dice = Dice::new(1);
    for (beats, jitter, loss) in
        [(8, 0.0, 0.0), (288, 0.0, 0.3), (288, 90.0, 0.1), (288, 20.0, 0.7)]
    {
        let times = beacon(&mut dice, beats, 300.0, jitter, loss);
        for delays in [&[][..], &[0.0, 0.0], &[0.2, 0.5]] {
            assert_periods(&judged(&retried(&times, delays)), &[300.0]);
        }
    }
    let mut times = retried(&beacon(&mut dice, 288, 300.0, 5.0, 0.1), &[1.0, 3.0, 7.0, 15.0]);
    assert_periods(&judged(&times), &[300.0]);
    times = [beacon(&mut dice, 288, 300.0, 5.0, 0.0), dice.times(1152, DAY)].concat();
    let detection = judged(&times);
    assert_periods(&detection, &[300.0]);
    assert!((detection.strength - 0.2).abs() < 0.03 && !detection.periods[0].wanders);
}

#[test]
fn a_beacon_that_sleeps_a_random_time_wanders() {
    let mut dice = Dice::new(2);
    for (jitter, others) in [(0.03, 0), (0.25, 0), (0.1, 150)] {
        let beats = waits(400, || 300.0 * dice.between(1.0 - jitter, 1.0 + jitter));
        let detection = judged(&[beats, dice.times(others, 120_000.0)].concat());
        assert_periods(&detection, &[300.0]);
        assert!(detection.periods[0].wanders);
    }
}

#[test]
fn schedules_give_each_of_their_periods() {
    let mut dice = Dice::new(3);
    let mut job = |beats, period| beacon(&mut dice, beats, period, 2.0, 0.0);
    assert_periods(&judged(&[job(288, 300.0), job(205, 420.0)].concat()), &[300.0, 420.0]);
    let mut office_hours = job(2880, 300.0);
    office_hours.retain(|time| (9.1..17.1).contains(&(time % DAY / 3600.0)));
    assert_periods(&judged(&office_hours), &[300.0, DAY]);
    for minutes in [10.0, 17.0] {
        assert_periods(&judged(&retried(&job(100, 3600.0), &[minutes * 60.0])), &[3600.0]);
    }
    let late: Vec<f64> = job(100, 300.0).iter().map(|time| time + 1e6).collect();
    assert_periods(&judged(&[job(100, 300.0), late].concat()), &[300.0]);
}

#[test]
fn arrivals_follow_the_day_and_the_week() {
    let mut dice = Dice::new(4);
    let mut times = dice.times(20_000, 56.0 * DAY);
    times.retain(|&time| dice.chance(0.55 + 0.4 * wave(time, DAY)));
    assert_periods(&judged(&times), &[DAY]);
    times.retain(|&time| time / DAY % 7.0 < 5.0 || dice.chance(0.3));
    assert_periods(&judged(&times), &[DAY, 7.0 * DAY]);
}

#[test]
fn options_are_obeyed() {
    let mut times = beacon(&mut Dice::new(5), 200, 300.0, 10.0, 0.1);
    times.extend([f64::NAN, -1.7e9]);
    let period = |detector: Detector| detector.detect_events(&times).unwrap().period();
    assert_eq!(period(Detector::new().periods([300.0, 700.0])), Some(300.0));
    assert_eq!(period(Detector::new().min_period(300.0).max_period(300.0)), Some(300.0));
    assert_eq!(period(Detector::new().periods([600.0])), None);
    assert_eq!(period(Detector::new().periods([150.0])), None);
    assert_eq!(period(Detector::new().min_period(400.0)), None);
    assert_eq!(period(Detector::new().max_period(200.0)), None);
    assert_eq!(period(Detector::new().alpha(1e-300)), None);
    assert_eq!(judged(&[1.0; 20]).verdict, Verdict::TooShort);
}

#[test]
fn the_interval_holds_the_period() {
    let mut dice = Dice::new(6);
    assert_covers(300.0, || judged(&beacon(&mut dice, 60, 300.0, 20.0, 0.2)));
    assert_covers(300.0, || judged(&waits(100, || dice.between(270.0, 330.0))));
}

#[test]
fn random_arrivals_are_periodic_no_more_often_than_alpha() {
    type Wait = fn(&mut Dice) -> f64;
    let kinds: [(&str, Wait); 4] = [
        ("Poisson", |dice| dice.exponential()),
        ("in whole seconds", |dice| (2.0 * dice.exponential()).floor()),
        ("heavy-tailed", |dice| (1.5 * dice.normal()).exp()),
        ("bursty", |dice| dice.exponential() * if dice.chance(0.15) { 500.0 } else { 1.0 }),
    ];
    let mut dice = Dice::new(7);
    for (alpha, (name, wait)) in
        [0.01, 0.05].into_iter().flat_map(|alpha| kinds.map(|kind| (alpha, kind)))
    {
        let detector = Detector::new().alpha(alpha);
        assert_rare(name, alpha, 150, || {
            detector.detect_events(&waits(100, || wait(&mut dice))).unwrap()
        });
    }
}
