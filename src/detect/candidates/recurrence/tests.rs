use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::detect::{Verdict, decide};

fn period_of(values: &[f64]) -> Option<f64> {
    decide(find(&Detector::new(), values)?).period()
}

fn logistic(r: f64, n: usize) -> Vec<f64> {
    std::iter::successors(Some(0.2), |x| Some(r * x * (1.0 - x))).take(n).collect()
}

fn tiled(pattern: &[f64], n: usize) -> Vec<f64> {
    pattern.iter().copied().cycle().take(n).collect()
}

#[test]
fn logistic_map_has_its_known_periods_at_any_scale_and_offset() {
    let known = [(3.2, 2.0), (3.5, 4.0), (3.55, 8.0), (3.566, 16.0), (3.63, 6.0), (3.835, 3.0)];
    for (r, period) in known {
        for (scale, offset) in [(1.0, 0.0), (-1e-200, 0.0), (1e200, 0.0), (1.0, 1e9)] {
            let values: Vec<f64> = logistic(r, 600).iter().map(|x| x * scale + offset).collect();
            assert_eq!(period_of(&values), Some(period), "r {r}, scale {scale}, offset {offset}");
        }
    }
    assert!(find(&Detector::new(), &logistic(4.0, 600)).is_none());
}

#[test]
fn a_slowly_neared_orbit_is_never_doubled() {
    for n in (100..3000).step_by(10) {
        let period = period_of(&logistic(3.445, n));
        assert!(period.is_none_or(|period| period == 2.0), "{n} values gave {period:?}");
    }
}

#[test]
fn a_fixed_point_has_no_period_but_a_series_that_stops_is_left_open() {
    for r in [1.5, 2.6, 2.8, 2.95] {
        let detection = decide(find(&Detector::new(), &logistic(r, 600)).unwrap());
        assert_eq!(detection.verdict, Verdict::Drift, "r {r}");
    }
    let mut stopped = tiled(&[1.0, 5.0, 2.0], 300);
    stopped.resize(600, 0.0);
    assert!(find(&Detector::new(), &stopped).is_none());
}

#[test]
fn a_tiled_pattern_gives_its_least_period_through_gaps_and_a_transient() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..300 {
        let pattern: Vec<f64> =
            (0..rng.random_range(2..60)).map(|_| rng.random_range(0..3).into()).collect();
        let p = pattern.len();
        let least = (1..=p).find(|&d| (0..p).all(|i| pattern[i] == pattern[(i + d) % p])).unwrap();
        let mut values: Vec<f64> = (0..rng.random_range(0..20)).map(|_| rng.random()).collect();
        values.extend(tiled(&pattern, 8 * p + rng.random_range(60..90)));
        values.iter_mut().filter(|_| rng.random_bool(0.1)).for_each(|value| *value = f64::NAN);
        assert_eq!(period_of(&values), (least > 1).then_some(least as f64), "{pattern:?}");
    }
}

#[test]
fn a_rare_exception_lengthens_the_period() {
    let mut pattern = tiled(&[0.0, 1.0, 2.0], 300);
    pattern[10] = 7.0;
    assert_eq!(period_of(&tiled(&pattern, 900)), Some(300.0));
}

#[test]
fn two_glitches_are_no_longer_period() {
    let mut values = tiled(&[0.0, 1.0], 100);
    (values[30], values[66], values[90]) = (1.0, 1.0, 1.0);
    assert_eq!(period_of(&values), None);
}

#[test]
fn the_ring_is_as_long_as_the_period() {
    let spikes: Vec<f64> = (0..2000).map(|i| f64::from(i % 97 == 13)).collect();
    let detection = decide(find(&Detector::new(), &spikes).unwrap());
    assert_eq!((detection.strength, detection.regularity()), (1.0, Some(1.0)));
    assert_eq!(detection.evidence.unwrap().map.orbits()[0].len(), 97);
}

#[test]
fn options_are_obeyed() {
    let values = tiled(&[3.0, 1.0, 4.0, 1.0, 5.0], 50);
    let period = |detector: Detector| find(&detector, &values).map(|found| decide(found).period());
    assert_eq!(period(Detector::new().min_period(5.0).max_period(5.0)), Some(Some(5.0)));
    assert_eq!(period(Detector::new().periods([5.0, 7.0])), Some(Some(5.0)));
    assert_eq!(period(Detector::new().min_period(6.0)), Some(None));
    assert_eq!(period(Detector::new().max_period(4.0)), None);
    assert_eq!(period(Detector::new().periods([7.0])), None);
    assert_eq!(period(Detector::new().alpha(1e-40)), None);
}

#[test]
fn a_creep_below_the_tolerance_is_no_recurrence() {
    let ramp: Vec<f64> = (0..1_000_000).map(f64::from).collect();
    assert_eq!(period_of(&ramp), None);
}

#[test]
fn few_valued_noise_recurs_less_often_than_alpha() {
    type Step = fn(f64, &mut ChaCha8Rng) -> f64;
    let kinds: [(&str, Step); 5] = [
        ("coin", |_, rng| rng.random_range(0..2).into()),
        ("sparse", |_, rng| rng.random_bool(0.02).into()),
        ("on and off", |x, rng| if rng.random_bool(0.05) { 1.0 - x } else { x }),
        ("walk", |x, rng| x + if rng.random() { 1.0 } else { -1.0 }),
        ("fading bumps", |x, rng| if rng.random_bool(0.01) { 4.0 } else { (x - 1.0).max(0.0) }),
    ];
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for (name, step) in kinds {
        for n in [12, 30, 100, 400] {
            let mut draw = || -> Vec<f64> {
                std::iter::successors(Some(0.0), |&x| Some(step(x, &mut rng))).take(n).collect()
            };
            let alarms = (0..2000).filter(|_| period_of(&draw()).is_some()).count();
            assert!(alarms <= 20, "{name}, {n} values: {alarms} of 2000");
        }
    }
}
