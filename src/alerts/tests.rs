use std::ops::Range;

use rand::Rng;

use super::*;
use crate::Length;
use crate::axis::Options;
use crate::series::testing::*;
use crate::series::{Series, Stamps, Times, Values};

/// Three weeks in steps of ten minutes. The history ends after two.
const DAY: usize = 144;
const CUT: usize = 14 * DAY;
const STEP: i64 = 600;

fn times() -> Vec<i64> {
    steps("2024-05-06", STEP, 21 * DAY as i64)
}

fn traffic(change: impl Fn(usize, f64) -> f64) -> Vec<f64> {
    let rows: Vec<usize> = (0..21 * DAY).collect();
    let usual = noisy(&rows, 2.0, |row| 100.0 + 40.0 * wave(row as f64, DAY as f64));
    usual.into_iter().enumerate().map(|(row, value)| change(row, value)).collect()
}

fn with_task<T>(rules: &Rules, ignored: &[[Time; 2]], work: impl FnOnce(&Task<'_>) -> T) -> T {
    let search = &Options::default();
    work(&Task { search, own_zone: None, rules, ignored, scores: false, band: None, watches: true })
}

fn time(second: i64) -> Time {
    Time::Own(i128::from(second) * 1_000_000_000)
}

/// Each incident's kind, its first and last row, and whether it is ongoing.
fn told(incidents: &[Incident]) -> Vec<(Kind, usize, usize, bool)> {
    let row = |at: Time| {
        (0..1 << 20).find(|&row| time(midnight("2024-05-06") + row as i64 * STEP) >= at).unwrap()
    };
    incidents.iter().map(|i| (i.kind, row(i.start), row(i.end), i.is_ongoing)).collect()
}

fn causally(values: &[f64], rules: &Rules) -> Vec<(Kind, usize, usize, bool)> {
    let times = times();
    with_task(rules, &[], |task| {
        let mut follower = Follower::learn(&naive(&times[..CUT], &values[..CUT]), task).unwrap().0;
        told(&follower.follow(&naive(&times[CUT..], &values[CUT..]), task).unwrap().incidents)
    })
}

#[track_caller]
fn assert_incidents(values: &[f64], expected: &[(Kind, usize, usize, bool)]) {
    let whole =
        with_task(&Rules::DEFAULT, &[], |task| Follower::learn(&naive(&times(), values), task));
    assert_eq!(told(&whole.unwrap().1.incidents), expected, "with hindsight");
    assert_eq!(causally(values, &Rules::DEFAULT), expected, "on new rows");
}

fn shifted(rows: Range<usize>, by: f64) -> Vec<f64> {
    traffic(|row, value| value + by * f64::from(rows.contains(&row)))
}

#[test]
fn healthy_series_are_quiet_whatever_their_tails() {
    assert_incidents(&traffic(|_, value| value), &[]);
    let mut random = rng(2);
    let bursts: Vec<f64> =
        (0..21 * DAY).map(|_| 40.0 * f64::from(random.random_bool(0.02))).collect();
    assert_incidents(&traffic(|row, value| value + bursts[row]), &[]);
}

#[test]
fn an_outage_is_one_incident_however_long_and_its_recovery_is_none() {
    for rows in [1, 36, 3 * DAY] {
        let down = 2200..2200 + rows;
        let values = traffic(|row, value| if down.contains(&row) { 0.0 } else { value });
        assert_incidents(&values, &[(Kind::Low, down.start, down.end - 1, false)]);
    }
    assert_incidents(&shifted(2200..2240, -30.0), &[(Kind::Low, 2200, 2239, false)]);
}

#[test]
fn a_shift_is_the_new_level_after_the_hold_and_its_end_is_no_incident() {
    assert_incidents(&shifted(2200..2700, 30.0), &[(Kind::High, 2200, 2272, false)]);
    let rules = Rules { hold: Some("5d".parse().unwrap()), ..Rules::DEFAULT };
    assert_eq!(causally(&shifted(2200..2700, 30.0), &rules), [(Kind::High, 2200, 2699, false)]);
}

#[test]
fn a_leak_stays_open_while_it_grows() {
    let values = traffic(|row, value| value + 0.2 * row.saturating_sub(2200) as f64);
    let whole =
        with_task(&Rules::DEFAULT, &[], |task| Follower::learn(&naive(&times(), &values), task));
    for found in [causally(&values, &Rules::DEFAULT), told(&whole.unwrap().1.incidents)] {
        assert!(matches!(found[..], [(Kind::High, 2200..2270, 3023, true)]), "{found:?}");
    }
}

#[test]
fn the_rules_choose_among_incidents() {
    let values = traffic(|row, value| match row {
        2100..2112 => value - 25.0,
        2400..2412 | 2700 => value + 100.0,
        _ => value,
    });
    let starts =
        |rules: Rules| causally(&values, &rules).iter().map(|found| found.1).collect::<Vec<_>>();
    assert_eq!(starts(Rules::DEFAULT), [2100, 2400, 2700]);
    assert_eq!(starts(Rules { direction: Direction::Down, ..Rules::DEFAULT }), [2100]);
    assert_eq!(starts(Rules { direction: Direction::Up, ..Rules::DEFAULT }), [2400, 2700]);
    assert_eq!(starts(Rules { lasting: Some(Length::steps(3.0)), ..Rules::DEFAULT }), [2100, 2400]);
    assert_eq!(starts(Rules { min_change: Change::Amount(50.0), ..Rules::DEFAULT }), [2400, 2700]);
    assert_eq!(starts(Rules { min_change: Change::Share(0.6), ..Rules::DEFAULT }), [2400, 2700]);
    assert_eq!(starts(Rules { sensitivity: 0.15, ..Rules::DEFAULT }), [2400, 2700]);
}

#[test]
fn a_job_of_varying_length_is_healthy_until_it_fails_to_run() {
    let mut random = rng(4);
    let lengths: Vec<usize> = (0..21).map(|_| random.random_range(9..14)).collect();
    let runs = |row: usize| (12..12 + lengths[row / DAY]).contains(&(row % DAY)) && row / DAY != 18;
    let values =
        noisy(&(0..21 * DAY).collect::<Vec<_>>(), 1.0, |row| 10.0 + 60.0 * f64::from(runs(row)));
    let found = causally(&values, &Rules::DEFAULT);
    assert!(matches!(found[..], [(Kind::Missed, 2604..=2605, 2608..2618, false)]), "{found:?}");
}

#[test]
fn a_cycle_unlike_the_others_shows_in_a_signal() {
    let height = |row: usize| {
        wave(row as f64, 40.0).max(if (2600..2640).contains(&row) { -0.5 } else { -1.0 })
    };
    let values = noisy(&(0..3000).collect::<Vec<_>>(), 0.01, height);
    let found = with_task(&Rules::DEFAULT, &[], |task| Follower::learn(&in_rows(&values), task));
    let [Incident { kind: Kind::Shape, start: Time::Number(2560.0..2640.0), .. }] =
        found.unwrap().1.incidents[..]
    else {
        panic!("there is not one odd cycle, at the right time");
    };
}

#[test]
fn a_smooth_metric_with_a_short_cycle_keeps_its_spikes_and_shifts() {
    let change =
        |row: usize| 15.0 * f64::from(row == 2100) + 20.0 * f64::from((2600..2640).contains(&row));
    let rows: Vec<usize> = (0..21 * DAY).collect();
    let values = noisy(&rows, 1.0, |row| 100.0 + 30.0 * wave(row as f64, 36.0) + change(row));
    assert_incidents(&values, &[(Kind::High, 2100, 2100, false), (Kind::High, 2600, 2639, false)]);
    let period = |row: usize| if (2412..2448).contains(&row) { 18.0 } else { 36.0 };
    let found =
        causally(&noisy(&rows, 1.0, |row| 30.0 * wave(row as f64, period(row))), &Rules::DEFAULT);
    assert!(matches!(found[..], [(Kind::Shape, 2400..2420, 2440..2480, false)]), "{found:?}");
}

#[test]
fn neither_ignored_rows_nor_replayed_ones_change_what_comes_after() {
    let (times, values) = (times(), traffic(|_, value| value));
    let rows = |rows: Range<usize>| naive(&times[rows.clone()], &values[rows]);
    let mut follower =
        with_task(&Rules::DEFAULT, &[], |task| Follower::learn(&rows(0..CUT), task)).unwrap().0;
    with_task(&Rules::DEFAULT, &[[time(times[CUT]), time(times[2100])]], |task| {
        follower.follow(&rows(CUT..2100), task)
    })
    .unwrap();
    with_task(&Rules::DEFAULT, &[], |task| {
        assert_eq!(follower.follow(&rows(2100..2200), task).unwrap().incidents, []);
        let mut young = Follower::newborn();
        young.follow(&rows(0..60), task).unwrap();
        let before = young.clone();
        young.follow(&rows(0..60), task).unwrap();
        assert_eq!(young, before);
    });
}

#[test]
fn an_incident_that_spans_batches_keeps_its_start_and_is_told_once_more_when_it_ends() {
    let (times, values) = (times(), shifted(2200..2240, -30.0));
    with_task(&Rules::DEFAULT, &[], |task| {
        let mut follower = Follower::learn(&naive(&times[..CUT], &values[..CUT]), task).unwrap().0;
        let mut at_once = follower.clone();
        let mut batch = |rows: Range<usize>| {
            told(
                &follower
                    .follow(&naive(&times[rows.clone()], &values[rows]), task)
                    .unwrap()
                    .incidents,
            )
        };
        assert_eq!(batch(CUT..2210), [(Kind::Low, 2200, 2209, true)]);
        assert_eq!(batch(2210..2240), [(Kind::Low, 2200, 2239, true)]);
        assert_eq!(batch(2240..2250), [(Kind::Low, 2200, 2239, false)]);
        assert_eq!(batch(2250..21 * DAY), []);
        at_once.follow(&naive(&times[CUT..], &values[CUT..]), task).unwrap();
        assert_eq!(follower, at_once);
    });
}

#[test]
fn a_new_series_is_learnt_alike_however_its_rows_are_cut() {
    let (times, values) = (times(), shifted(1000..1010, -50.0));
    let follow = |rows: usize| {
        let mut follower = Follower::newborn();
        let mut batch = |(times, values)| {
            with_task(&Rules::DEFAULT, &[], |task| follower.follow(&naive(times, values), task))
        };
        let batches = times[..1200].chunks(rows).zip(values[..1200].chunks(rows));
        let incidents: Vec<_> = batches.flat_map(|rows| batch(rows).unwrap().incidents).collect();
        (told(&incidents), follower)
    };
    let whole = follow(1200);
    assert_eq!(whole.0.last(), Some(&(Kind::Low, 1000, 1009, false)));
    assert!(whole.0.len() <= 2, "{:?}", whole.0);
    assert_eq!(follow(7).1, whole.1);
}

#[test]
fn a_gap_is_a_silence_unless_it_is_a_closure_or_is_ignored() {
    let all = times();
    // An office is open from 8:00 to 18:00 on weekdays, and its feed fails on the second Tuesday.
    let is_open = |row: &usize| row / DAY % 7 < 5 && (48..108).contains(&(row % DAY));
    let rows = (0..all.len()).filter(is_open).filter(|row| !(1212..1240).contains(row));
    let times: Vec<i64> = rows.map(|row| all[row]).collect();
    let values = noisy(&times, 1.0, |_| 5.0);
    with_task(&Rules::DEFAULT, &[], |task| {
        let (follower, found) = Follower::learn(&naive(&times, &values), task).unwrap();
        assert_eq!(told(&found.incidents), [(Kind::Silent, 1212, 1239, false)]);
        let overdue = |hours: i64| {
            follower.watch.as_ref().unwrap().overdue(time(all[0] + 3600 * hours), task)
        };
        assert_eq!(overdue(21 * 24 + 8), None);
        assert_eq!(
            told(&[overdue(21 * 24 + 15).unwrap()]),
            [(Kind::Silent, 18 * DAY + 108, 21 * DAY + 90, true)]
        );
    });
    with_task(&Rules::DEFAULT, &[[time(all[1210]), time(all[1240])]], |task| {
        assert_eq!(Follower::learn(&naive(&times, &values), task).unwrap().1.incidents, []);
    });
}

#[test]
fn a_change_of_scale_or_a_noisy_outage_is_one_incident() {
    let found = causally(
        &traffic(|row, value| if row >= 2200 { 1.6 * value } else { value }),
        &Rules::DEFAULT,
    );
    assert!(matches!(found[..], [(Kind::High, 2200, ..)]), "{found:?}");
    let down = traffic(|row, value| if (2200..2500).contains(&row) { value % 1.0 } else { value });
    assert_eq!(causally(&down, &Rules::DEFAULT), [(Kind::Low, 2200, 2499, false)]);
}

/// The hours since the first Monday at which runs were missed, up to `now`.
fn missed(hours: impl Iterator<Item = i64>, now: i64) -> Vec<(usize, usize, bool)> {
    let monday = midnight("2024-05-06");
    let ticks: Vec<i64> = hours.map(|hour| monday + 3600 * hour + hour % 3).collect();
    let events = |ticks| Series {
        times: Times::Instants { ticks, per_second: 1, zone: Stamps::Naive },
        values: Values::Events,
    };
    let found = |history: usize| {
        with_task(&Rules::DEFAULT, &[], |task| {
            let (mut follower, mut found) =
                Follower::learn(&events(&ticks[..history]), task).unwrap();
            found
                .incidents
                .extend(follower.follow(&events(&ticks[history..]), task).unwrap().incidents);
            found
                .incidents
                .extend(follower.watch.unwrap().overdue(time(monday + 3600 * now), task));
            assert!(
                found.incidents.iter().all(|incident| incident.kind == Kind::Missed),
                "{found:?}"
            );
            told(&found.incidents)
                .iter()
                .map(|found| (found.1 / 6, found.2 / 6, found.3))
                .collect::<Vec<_>>()
        })
    };
    assert_eq!(found(ticks.len()), found(ticks.len() * 2 / 3));
    found(ticks.len())
}

#[test]
fn a_job_is_missed_at_the_runs_of_its_own_schedule() {
    let hourly = (0..504).filter(|hour| ![100, 101, 400].contains(hour));
    assert_eq!(missed(hourly, 504), [(100, 101, false), (400, 400, false)]);
    let weekdays = || (0..42).filter(|day| day % 7 < 5).map(|day| 24 * day + 9);
    assert_eq!(missed(weekdays(), 42 * 24), []);
    assert_eq!(
        missed(weekdays().filter(|&hour| hour != 36 * 24 + 9), 44 * 24),
        [(873, 873, false), (1017, 1041, true)]
    );
    let twice = (0..30).flat_map(|day| [24 * day + 2, 24 * day + 9]).filter(|&hour| hour != 609);
    assert_eq!(missed(twice, 30 * 24), [(609, 609, false)]);
}

#[test]
fn a_job_that_is_often_late_or_gets_a_new_schedule_soon_stops_alarming() {
    let (mut random, monday) = (rng(1), midnight("2024-05-06"));
    let mut late = |hour: i64| monday + 3600 * hour - (200.0 * random.random::<f64>().ln()) as i64;
    let ticks: Vec<i64> = (0..400).chain((400..800).step_by(2)).map(&mut late).collect();
    let events = |ticks| Series {
        times: Times::Instants { ticks, per_second: 1, zone: Stamps::Naive },
        values: Values::Events,
    };
    with_task(&Rules::DEFAULT, &[], |task| {
        let (mut follower, found) = Follower::learn(&events(&ticks[..400]), task).unwrap();
        assert_eq!(found.incidents, []);
        let batches =
            ticks[400..].chunks(20).map(|ticks| follower.follow(&events(ticks), task).unwrap());
        assert!((1..10).contains(&batches.map(|batch| batch.incidents.len()).sum::<usize>()));
        assert_eq!(
            follower.watch.unwrap().overdue(time(monday + 802 * 3600), task).unwrap().kind,
            Kind::Missed
        );
    });
}
