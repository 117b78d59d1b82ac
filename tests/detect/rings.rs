//! Cycles with no steady clock, and the noise that looks like them.

use periodik::{Detection, Detector, StateKind, detect};
use rayon::prelude::*;

use super::dice::Dice;
use super::{autoregressive, noise, wave};

/// `shape` of the phase, in laps of about `lap` samples whose lengths vary by `jitter`, with noise.
fn laps(seed: u64, (lap, jitter): (f64, f64), len: usize, shape: fn(f64) -> f64) -> Vec<f64> {
    let (mut dice, mut phase, mut pace) = (Dice::new(seed), 0.0, 1.0 / lap);
    let sample = |_| {
        phase += pace;
        if phase >= 1.0 {
            (phase, pace) = (0.0, (-jitter * dice.normal()).exp() / lap);
        }
        shape(phase) + 0.08 * dice.normal()
    };
    (0..len).map(sample).collect()
}

fn saw(phase: f64) -> f64 {
    phase
}

fn is_ring(found: &Detection) -> bool {
    found.is_periodic() && found.evidence.as_ref().is_some_and(|e| e.kind == StateKind::Stage)
}

#[test]
fn laps_that_vary_by_a_third_are_found_with_their_jitter() {
    type Shape = fn(f64) -> f64;
    let shapes: [(&str, Shape); 4] = [
        ("sawtooth", saw),
        ("on and off", |phase| f64::from(phase < 0.4)),
        ("stages", |phase| [0.0, 1.0, 0.3, 0.7][(4.0 * phase) as usize]),
        ("beat", |phase| 2.0 * (-((phase - 0.2) / 0.04).powi(2)).exp()),
    ];
    for (name, shape) in shapes {
        let is_right = |&seed: &u64| {
            let found = detect(&laps(seed, (40.0, 0.33), 2400, shape));
            let is_near = |p: &periodik::Period| {
                (p.length / 42.0 - 1.0).abs() < 0.15
                    && (0.22..0.48).contains(&p.jitter)
                    && p.wanders
            };
            is_ring(&found) && found.periods.len() == 1 && is_near(&found.periods[0])
        };
        let right = (0..20).into_par_iter().filter(is_right).count();
        assert!(right >= 17, "{name}: {right} of 20");
    }
}

#[test]
fn a_ring_is_found_through_gaps_a_trend_and_a_wild_value() {
    let mut values = laps(1, (50.0, 0.3), 4000, saw);
    values.iter_mut().enumerate().for_each(|(t, value)| *value += t as f64 / 200.0);
    values.iter_mut().step_by(9).for_each(|value| *value = f64::NAN);
    values[1500..2100].fill(f64::NAN);
    values[3001] = 1e6;
    let found = detect(&values);
    assert!(is_ring(&found) && (45.0..58.0).contains(&found.period().unwrap()), "{found:?}");
}

#[test]
fn a_ring_keeps_to_the_range_and_its_multiples_are_not_reported() {
    let values = laps(2, (40.0, 0.3), 3000, saw);
    let period = |detector: Detector| detector.detect(&values).unwrap().period();
    assert!(period(Detector::new().min_period(30.0).max_period(60.0)).is_some());
    assert_eq!(period(Detector::new().max_period(30.0)), None);
    assert_eq!(period(Detector::new().min_period(60.0).thorough(true)), None);
}

#[test]
fn a_ring_and_a_slower_clock_are_both_reported() {
    let mut values = laps(3, (30.0, 0.3), 6000, saw);
    values.iter_mut().enumerate().for_each(|(t, value)| *value += 0.6 * wave(t as f64, 500.0));
    let found = detect(&values).periods;
    assert_eq!((found.len(), found[0].length.round(), found[0].jitter), (2, 500.0, 0.0));
    assert!((28.0..35.0).contains(&found[1].length) && found[1].wanders);
}

#[test]
fn a_strict_clock_stays_strict_when_a_ring_is_fitted_too() {
    let values = laps(4, (24.0, 0.0), 1200, saw);
    let found = Detector::new().thorough(true).detect(&values).unwrap();
    assert_eq!((found.periods.len(), found.periods[0].jitter), (1, 0.0));
}

#[test]
fn a_cycle_in_the_last_tenth_points_to_segment() {
    let late = |(t, noise): (usize, f64)| noise + 4.0 * f64::from(t >= 9000) * wave(t as f64, 24.4);
    let values: Vec<f64> = noise(5, 10_000).into_iter().enumerate().map(late).collect();
    let found = Detector::new().alpha(1e-300).detect(&values).unwrap();
    assert_eq!(found.notes, ["a part of it may repeat: see `segment`"]);
    assert!((0..100).filter(|&seed| !detect(&noise(seed, 1000)).notes.is_empty()).count() <= 2);
}

/// Levels in no order, each held for a memoryless time of about `mean` samples.
fn held(dice: &mut Dice, len: usize, mean: f64, levels: u32) -> Vec<f64> {
    let mut level = 0;
    let sample = |_| {
        level =
            (level + u32::from(dice.chance(1.0 / mean)) * (1 + dice.below(levels - 1))) % levels;
        f64::from(level) + 0.2 * dice.normal()
    };
    (0..len).map(sample).collect()
}

fn red(dice: &mut Dice, len: usize, scale: f64) -> Vec<f64> {
    let white = (0..len).map(|_| dice.normal() / scale.sqrt()).collect();
    autoregressive(white, 1.0 - 0.5 / scale)
}

#[test]
fn a_ring_s_false_alarms_stay_under_its_share_of_alpha() {
    type Kind = fn(&mut Dice, usize, f64) -> Vec<f64>;
    let kinds: [(&str, Kind); 8] = [
        ("red", red),
        ("smooth", |d, len, scale| autoregressive(red(d, len, scale), 1.0 - 1.0 / scale)),
        ("clipped", |d, len, scale| {
            red(d, len, scale).iter().map(|x| x.clamp(-0.5, 0.5)).collect()
        }),
        ("skewed", |d, len, scale| red(d, len, scale).iter().map(|x| x.exp()).collect()),
        ("on and off", |d, len, scale| held(d, len, 2.0 * scale, 2)),
        ("stages", |d, len, scale| held(d, len, 2.0 * scale, 4)),
        ("shots", |d, len, scale| {
            let shots = (0..len).map(|_| f64::from(d.chance(0.2 / scale)) + 0.02 * d.normal());
            autoregressive(shots.collect(), 1.0 - 1.0 / scale)
        }),
        ("restarts", |d, len, scale| {
            let mut age = 0.0;
            let older = |_| {
                age = if d.chance(0.3 / scale) { 0.0 } else { age + 1.0 };
                age / scale + 0.15 * d.normal()
            };
            (0..len).map(older).collect()
        }),
    ];
    const ALPHA: f64 = 0.05;
    const RUNS: u64 = 250;
    for (name, kind) in kinds {
        let is_alarm = |&seed: &u64| {
            let mut dice = Dice::new(seed);
            let (len, scale) = (60.0 * 30f64.powf(dice.between(0.0, 1.0)), dice.between(2.0, 12.0));
            let values = kind(&mut dice, len as usize, scale);
            is_ring(&Detector::new().alpha(ALPHA).thorough(true).detect(&values).unwrap())
        };
        let alarms = (0..RUNS).into_par_iter().filter(is_alarm).count() as f64;
        // Its share of alpha, but for the weakness that docs/rings.md states.
        let expected = RUNS as f64 * if name == "restarts" { 0.15 } else { 0.45 * ALPHA };
        println!("{name}: {alarms} alarms in {RUNS}");
        assert!(alarms <= expected + 2.0 * expected.sqrt(), "{name}: {alarms} alarms in {RUNS}");
    }
}
