//! What must hold for any series.

use periodik::dynamics::TransitionMap;
use periodik::{Detector, detect};
use rand::Rng;

use super::dice::Dice;
use super::{autoregressive, lengths, noise, rng, series, wave};

/// Noise, walks, waves and growing pulse trains, in turn.
fn any_series(seed: u64) -> Vec<f64> {
    let mut rng = rng(seed);
    let (len, period) = (rng.random_range(100..900), rng.random_range(5.0..20.0));
    match seed % 4 {
        0 => noise(seed, len),
        1 => autoregressive(noise(seed, len), 1.0),
        2 => series(seed, len, 0.5, |t| wave(t, period)),
        _ => series(seed, len, 0.1, |t| 3.0 * t / len as f64 + wave(t, period).powi(9))
            .iter()
            .map(|x| x.exp())
            .collect(),
    }
}

#[test]
fn scale_and_offset_change_nothing() {
    for seed in 0..60 {
        let values = any_series(seed);
        let plain = detect(&values);
        for (scale, offset) in [(1e-200, 0.0), (1e200, 0.0), (-3.0, 7.0), (1.0, -1e7)] {
            let moved =
                detect(&values.iter().map(|value| value * scale + offset).collect::<Vec<_>>());
            assert_eq!(
                (moved.verdict, moved.periods.len()),
                (plain.verdict, plain.periods.len()),
                "seed {seed}"
            );
            for (moved, plain) in moved.periods.iter().zip(&plain.periods) {
                assert!((moved.length / plain.length - 1.0).abs() < 1e-5, "seed {seed}");
                assert!((moved.strength - plain.strength).abs() < 1e-3, "seed {seed}");
            }
        }
    }
}

#[test]
fn a_tiled_pattern_gives_its_least_period() {
    for seed in 0..300 {
        let mut rng = rng(seed);
        let pattern: Vec<f64> =
            (0..rng.random_range(2..60)).map(|_| f64::from(rng.random_range(0..20))).collect();
        let tiled = pattern.repeat(rng.random_range(12..20));
        let least =
            (1..=pattern.len()).find(|&lag| tiled[lag..] == tiled[..tiled.len() - lag]).unwrap();
        let expected = if least > 1 { vec![least as f64] } else { vec![] };
        assert_eq!(lengths(&detect(&tiled)), expected, "{pattern:?}");
    }
}

#[test]
fn the_verdict_can_be_worked_out_again_from_the_states() {
    for seed in 0..80 {
        let detection = detect(&any_series(seed));
        let evidence = detection.evidence.as_ref().unwrap();
        let successors = evidence.map.successors();
        let mut counts = vec![vec![0; successors.len()]; successors.len()];
        for (from, to) in evidence.states.iter().zip(&evidence.states[evidence.stride..]) {
            from.zip(*to).inspect(|&(from, to)| counts[from as usize][to as usize] += 1);
        }
        assert_eq!(counts, evidence.counts());
        for (state, &next) in successors.iter().enumerate().filter(|(state, next)| state != *next) {
            assert_eq!(counts[state].iter().max(), Some(&counts[state][next]));
        }
        let kappa = TransitionMap::new(successors.to_vec()).unwrap().kappa();
        assert_eq!((detection.kappa, detection.is_periodic()), (Some(kappa), kappa > 0));
        assert_eq!(detection.is_periodic(), !detection.periods.is_empty());
    }
}

#[test]
fn awkward_values_and_options_give_well_formed_answers() {
    let awkward = [f64::NAN, f64::INFINITY, f64::MAX, f64::MIN, 5e-324, 0.0, 1.0];
    for seed in 0..400 {
        let mut rng = rng(seed);
        let mut values = any_series(seed);
        values.truncate(rng.random_range(0..200));
        let (share, replacement) =
            (rng.random::<f64>().powi(2), awkward[seed as usize % awkward.len()]);
        values.iter_mut().filter(|_| rng.random_bool(share)).for_each(|value| *value = replacement);
        let bound = rng.random_range(0.5..60.0);
        let detectors = [
            Detector::new(),
            Detector::new().min_period(bound),
            Detector::new().max_period(bound),
            Detector::new().periods([bound]),
        ];
        let detection = detectors[seed as usize % 4].detect(&values).unwrap();
        for period in &detection.periods {
            assert!(
                2.0 <= period.low && period.low <= period.length && period.length <= period.high,
                "seed {seed}"
            );
            assert!(
                period.p_value <= 0.01 && (0.0..=1.0).contains(&period.strength),
                "seed {seed}"
            );
        }
        assert!(detection.p_value.is_none_or(|p| (0.0..=1.0).contains(&p)), "seed {seed}");
        assert!(
            detection
                .spectrum
                .iter()
                .flat_map(|spectrum| &spectrum.drift)
                .all(|power| power.is_finite()),
            "seed {seed}"
        );
    }
}

#[test]
fn odd_input_gives_sound_answers_under_any_options() {
    let mut dice = Dice::new(1);
    for _ in 0..150 {
        let n = dice.below(60) as usize;
        let mut draw = |kind: u32| -> Vec<f64> {
            let number = |i: usize| match kind {
                0 => (i % 5) as f64,
                1 => (i + i / 7) as f64,
                2 => f64::from(dice.below(12)),
                3 => dice.normal() * 10f64.powi(dice.below(600) as i32 - 300),
                4 => {
                    [f64::MAX, f64::MIN, f64::NAN, 1.0, 5e-324][dice.below(5) as usize]
                        / (i + 1) as f64
                }
                5 => (i / 30) as f64 * 1e9 + dice.normal(),
                _ => 3.0 * i as f64 + 0.1 * dice.normal(),
            };
            (0..n).map(number).collect()
        };
        let (times, values) = (draw(n as u32 % 7), draw(n as u32 / 7 % 7));
        let length =
            10f64.powf(dice.between(-1.0, 2.5)) * if dice.chance(0.1) { 1e200 } else { 1.0 };
        let detector = match dice.below(4) {
            0 => Detector::new().alpha(0.9),
            1 => Detector::new()
                .min_period(length * (times.iter().fold(1.0, |a, b| b.abs().max(a)) / 1e3))
                .alpha(0.5),
            2 => Detector::new().max_period(length * 1e3).alpha(0.5),
            _ => Detector::new().periods([length, 3.0]),
        };
        let states: Vec<_> = values.iter().map(|v| v.is_finite().then_some(*v as u32)).collect();
        let answers = [
            detector.detect_uneven(&times, &values),
            detector.detect_events(&times),
            detector.detect_states(&states),
        ];
        for answer in answers.into_iter().flatten() {
            assert!(answer.p_value.is_none_or(|p| (0.0..=1.0).contains(&p)), "{answer:?}");
            for period in &answer.periods {
                let is_ordered =
                    0.0 < period.low && period.low <= period.length && period.length <= period.high;
                assert!(
                    is_ordered && period.high.is_finite() && (0.0..=1.0).contains(&period.strength),
                    "{period:?}"
                );
            }
        }
    }
}
