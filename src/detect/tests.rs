//! The map as a second opinion: what it accepts and refuses, whatever the p-value says.

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::decide::count;
use super::map::Reading;
use super::states::Observations;

use super::{Detector, Evidence, Rejection, StateKind, detect};
use crate::series::Coverage;
use crate::series::testing::{noise, rng, wave};

fn even(values: &[f64], period: f64) -> Observations {
    let (coverage, values) = (Coverage::of(values), values.iter().map(|&v| v as f32).collect());
    Observations::Even { values, coverage, period, harmonics: 1, track: None }
}

/// `count` ascending times from 0 to `span`.
fn times(random: &mut ChaCha8Rng, count: usize, span: f64) -> Vec<f64> {
    let mut times: Vec<f64> = (0..count).map(|_| random.random_range(0.0..span)).collect();
    times.sort_by(f64::total_cmp);
    times
}

/// The evidence with the gate held open, as if the period had been significant.
fn ungated(observations: &Observations) -> Evidence {
    count(1.0, observations, true)
}

#[test]
fn with_the_gate_held_open_the_map_refuses_white_noise() {
    type Draw = fn(&mut ChaCha8Rng, usize) -> Observations;

    // Each kind, and the least share that is refused at any length. Two states have few ways to differ.
    let kinds: [(&str, f64, Draw); 8] = [
        ("period 2", 0.2, |random, cycles| even(&noise(random.random(), 2 * cycles), 2.0)),
        ("period 4", 0.65, |random, cycles| even(&noise(random.random(), 4 * cycles), 4.0)),
        ("period 7", 0.9, |random, cycles| even(&noise(random.random(), 7 * cycles), 7.0)),
        ("period 24", 0.8, |random, cycles| even(&noise(random.random(), 24 * cycles), 24.0)),
        ("uneven", 0.7, |random, cycles| Observations::Uneven {
            times: times(random, 8 * cycles, cycles as f64),
            values: noise(random.random(), 8 * cycles),
            harmonics: 1,
        }),
        ("locked events", 0.7, |random, cycles| Observations::Locked {
            times: times(random, 2 * cycles, cycles as f64),
            width: 0.25,
        }),
        ("drifting events", 0.7, |random, cycles| Observations::Drifting {
            times: times(random, 2 * cycles, cycles as f64),
        }),
        ("text states", 0.7, |random, cycles| Observations::Symbols {
            symbols: (0..12 * cycles).map(|_| Some(random.random_range(0..3))).collect(),
            period: 12.0,
            is_exact: false,
        }),
    ];
    let mut random = rng(1);
    for (name, least, draw) in kinds {
        let shares = [5, 20, 100].map(|cycles| {
            let refusals = (0..300).filter(|_| ungated(&draw(&mut random, cycles)).kappa == 0);
            refusals.count() as f64 / 300.0
        });
        println!("{name}: refused {shares:.2?} at 5, 20 and 100 cycles");
        assert!(shares.iter().all(|&share| share >= least), "{name}: {shares:?}");
    }
}

#[test]
fn a_significant_candidate_is_turned_down_for_having_no_ring() {
    // Every other cycle is a quarter early. The mean cycle is clear, but the states jump to and fro.
    let early = |t: usize| 6 * (t / 24 % 2);
    let value = |(t, noise): (usize, f64)| wave((t + early(t)) as f64, 24.0) + 0.3 * noise;
    let values: Vec<f64> = noise(1, 5 * 24).into_iter().enumerate().map(value).collect();
    let detection = Detector::new().periods([24.0]).detect(&values).unwrap();
    let candidate = &detection.rejected[0];
    assert_eq!((candidate.period, candidate.reason), (24.0, Rejection::NoRing));
    assert!(candidate.p_value < 0.01 && !detection.is_periodic());
    assert_eq!(detection.kappa, Some(0));
}

#[test]
fn phase_states_earn_only_the_arrow_to_the_next_state() {
    let kappa = |kind: StateKind, cycle: &[u32]| {
        let states = cycle.repeat(20).into_iter().map(Some).collect();
        let reading = Reading { kind, states, state_count: 4, stride: 1, window: 1 };
        Evidence::count(reading, 1.0, true).kappa
    };
    assert_eq!(kappa(StateKind::Phase, &[0, 1, 2, 3]), 1);
    for cycle in [&[3, 2, 1, 0][..], &[0, 2], &[0, 1, 2]] {
        assert_eq!((kappa(StateKind::Phase, cycle), kappa(StateKind::Value, cycle)), (0, 1));
    }
}

#[test]
fn phase_states_come_from_the_values_and_not_from_the_clock() {
    let mut values: Vec<f64> = (0..2400).map(|t| wave(f64::from(t), 24.0)).collect();
    let clean = ungated(&even(&values, 24.0));
    assert_eq!((clean.map.successors(), clean.kappa), ([1, 2, 3, 0].as_slice(), 1));

    values[1200..1440].iter_mut().for_each(|value| *value = -*value);
    let turned = ungated(&even(&values, 24.0));
    assert_eq!(turned.states[210], clean.states[210].map(|state| (state + 2) % 4));
    assert!(ungated(&even(&noise(7, 2400), 24.0)).regularity < 0.45);
}

#[test]
fn uneven_values_close_a_ring_only_at_their_own_period() {
    let closes = |period: f64, seed: u64| {
        let mut random = rng(seed);
        let times = times(&mut random, 600, 100.0);
        let values =
            times.iter().map(|&t| wave(t, period) + random.random_range(-0.5..0.5)).collect();
        let evidence = ungated(&Observations::Uneven { times, values, harmonics: 1 });
        evidence.kappa == 1 && evidence.regularity > 0.9
    };
    assert!((0..10).all(|seed| closes(1.0, seed)));
    assert!((0..10).filter(|&seed| closes(0.377, seed)).count() <= 2);
}

#[test]
fn value_states_are_unknown_where_no_value_was_observed() {
    let mut values = [3.0, 1.0, 4.0, 2.0, 5.0].repeat(20);
    values[52] = f64::NAN;
    let evidence = detect(&values).evidence.unwrap();
    assert_eq!((evidence.kind, evidence.kappa), (StateKind::Value, 1));
    assert_eq!(evidence.states[50..55], [Some(2), Some(0), None, Some(1), Some(4)]);
}

#[test]
fn a_recurrence_with_a_phase_that_is_never_observed_has_phase_states() {
    let detection = detect(&[3.0, 1.0, 4.0, f64::NAN, 2.0, 5.0].repeat(20));
    assert_eq!(detection.period(), Some(6.0));
    assert_eq!(detection.evidence.unwrap().kind, StateKind::Phase);
}

#[test]
fn a_long_exact_pulse_train_keeps_its_ring_through_gaps() {
    let mut values: Vec<f64> = (0..6 * 43_200).map(|t| f64::from(t % 43_200 == 7)).collect();
    values.iter_mut().skip(1000).step_by(23_000).for_each(|value| *value = f64::NAN);
    assert_eq!(detect(&values).period(), Some(43_200.0));
}

#[test]
fn pulses_that_fall_in_gaps_leave_the_ring_whole() {
    let mut values: Vec<f64> = (0..42).map(|t| f64::from(t % 7 == 3)).collect();
    (values[17], values[24]) = (f64::NAN, f64::NAN);
    assert_eq!(detect(&values).period(), Some(7.0));
}

#[test]
fn where_the_tracked_beats_start_does_not_change_the_map() {
    let jitter = noise(1, 540);
    let values: Vec<f64> = (0..540).map(|i| (i % 20) as f64 + 0.3 * jitter[i]).collect();
    let (coverage, values) = (Coverage::of(&values), values.iter().map(|&v| v as f32));
    for start in (0..80).map(|eightieths| f64::from(eightieths) / 80.0) {
        let track = Some((0..540).map(|i| start + i as f64 / 20.0 + 0.002 * jitter[i]).collect());
        let (values, coverage) = (values.clone().collect(), coverage.clone());
        let tracked = Observations::Even { values, coverage, period: 20.0, harmonics: 10, track };
        assert_eq!(ungated(&tracked).regularity, 1.0, "{start}");
    }
}
