//! Text states.

use periodik::{Detection, Detector, StateKind, Verdict};

use super::dice::{Dice, assert_periods, assert_rare};

const WORKFLOW: [u32; 5] = [0, 1, 0, 2, 3];

fn judged(detector: &Detector, states: &[u32]) -> Detection {
    detector.detect_states(&states.iter().copied().map(Some).collect::<Vec<_>>()).unwrap()
}

fn spoiled(dice: &mut Dice, states: &[u32], share: f64) -> Vec<u32> {
    let count = states.iter().max().unwrap() + 1;
    states.iter().map(|&state| if dice.chance(share) { dice.below(count) } else { state }).collect()
}

/// A machine's three daily modes, each starting up to `jitter` steps early or late.
fn modes(dice: &mut Dice, days: u32, day: f64, jitter: f64) -> Vec<u32> {
    let starts =
        (0..days).flat_map(|d| [0.25, 0.4, 0.75].map(|phase| (f64::from(d) + phase) * day + 0.01));
    let starts: Vec<f64> = starts.map(|start| start + jitter * dice.between(-1.0, 1.0)).collect();
    let mode = |step| starts.partition_point(|&start| start <= f64::from(step)) as u32 % 3;
    (0..(f64::from(days) * day) as u32).map(mode).collect()
}

#[test]
fn an_exact_workflow_has_word_states_after_its_transient() {
    let detection = judged(&Detector::new(), &[vec![u32::MAX, 7], WORKFLOW.repeat(30)].concat());
    assert_eq!(detection.period(), Some(5.0));
    assert_eq!(detection.notes, ["repeats exactly after the first 2 values"]);
    assert_eq!(detection.evidence.unwrap().kind, StateKind::Value);
}

#[test]
fn wrong_entries_and_gaps_leave_the_least_period() {
    let mut dice = Dice::new(1);
    let labels: Vec<u32> = (0..50).collect();
    for (pattern, cycles, wrong) in [
        (&WORKFLOW[..], 30, 0.05),
        (&WORKFLOW, 80, 0.4),
        (&[0, 1], 80, 0.1),
        (&[0, 1, 0, 2, 0, 1, 0, 3], 30, 0.1),
        (&labels, 5, 0.1),
    ] {
        let states = spoiled(&mut dice, &pattern.repeat(cycles), wrong);
        let states: Vec<_> =
            states.into_iter().map(|state| (!dice.chance(0.1)).then_some(state)).collect();
        let detection = Detector::new().detect_states(&states).unwrap();
        assert_eq!(
            detection.periods.iter().map(|p| p.length).collect::<Vec<_>>(),
            [pattern.len() as f64]
        );
    }
}

#[test]
fn long_stays_give_their_period_whole_or_not() {
    let mut dice = Dice::new(2);
    for (days, day, jitter, wrong) in [
        (7, 288.0, 0.0, 0.05),
        (14, 288.0, 10.0, 0.1),
        (20, 100.4, 0.0, 0.02),
        (20, 100.4, 0.0, 0.0),
    ] {
        let states = modes(&mut dice, days, day, jitter);
        assert_periods(&judged(&Detector::new(), &spoiled(&mut dice, &states, wrong)), &[day]);
    }
}

#[test]
fn weekends_off_give_a_day_and_a_week() {
    let mut dice = Dice::new(3);
    let mut states = modes(&mut dice, 42, 24.0, 0.0);
    states.chunks_mut(168).for_each(|week| week[120..].fill(0));
    for wrong in [0.0, 0.05] {
        assert_periods(
            &judged(&Detector::new(), &spoiled(&mut dice, &states, wrong)),
            &[24.0, 168.0],
        );
    }
}

#[test]
fn stays_of_varying_length_in_a_fixed_order_wander() {
    let mut dice = Dice::new(4);
    let states: Vec<u32> =
        (0..240).flat_map(|stay| vec![stay % 3; 16 + dice.below(9) as usize]).collect();
    let detection = judged(&Detector::new(), &states);
    assert_periods(&detection, &[60.0]);
    assert!(detection.periods[0].wanders);
}

#[test]
fn options_are_obeyed() {
    for wrong in [0.0, 0.1] {
        let states = spoiled(&mut Dice::new(5), &WORKFLOW.repeat(40), wrong);
        let period = |detector: Detector| judged(&detector, &states).period();
        assert_eq!(period(Detector::new().periods([5.0, 7.0])), Some(5.0));
        assert_eq!(period(Detector::new().periods([10.0])), None);
        assert_eq!(period(Detector::new().min_period(6.0)), None);
        assert_eq!(period(Detector::new().max_period(4.0)), None);
        assert_eq!(period(Detector::new().alpha(1e-200)), None);
    }
    assert_eq!(judged(&Detector::new(), &[3; 20]).verdict, Verdict::Constant);
    assert_eq!(judged(&Detector::new(), &[]).verdict, Verdict::TooShort);
}

#[test]
fn chains_with_no_period_are_periodic_no_more_often_than_alpha() {
    type Step = fn(&mut Dice, u32) -> u32;
    let kinds: [(&str, Step, f64); 5] = [
        ("independent", |dice, _| dice.below(4), 0.0),
        ("sticky", |dice, state| if dice.chance(0.1) { dice.below(4) } else { state }, 0.0),
        (
            "sticky and spoiled",
            |dice, state| if dice.chance(0.03) { dice.below(3) } else { state },
            0.05,
        ),
        ("in order", |dice, state| (state + u32::from(dice.chance(0.5))) % 3, 0.0),
        ("never staying", |dice, state| (state + 1 + dice.below(2)) % 3, 0.0),
    ];
    let mut dice = Dice::new(6);
    for (alpha, (name, step, wrong)) in
        [0.01, 0.05].into_iter().flat_map(|alpha| kinds.map(|kind| (alpha, kind)))
    {
        assert_rare(name, alpha, 100, || {
            let chain = std::iter::successors(Some(0), |&state| Some(step(&mut dice, state)));
            let states: Vec<u32> = chain.take(200).collect();
            judged(&Detector::new().alpha(alpha), &spoiled(&mut dice, &states, wrong))
        });
    }
}
